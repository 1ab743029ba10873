// A list of any length, of which only the visible rows exist.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSize } from "../hooks";
import { recall, remember } from "../route";

const TALLEST = 8e6; // browsers cannot lay out much more, so a longer list scrolls faster
const SPARE_ROWS = 6;

interface Props {
  count: number;
  rowHeight: number;
  row: (index: number) => ComponentChildren;
  label: string;
  /** A row to bring into view whenever this, or `content`, changes. */
  reveal?: number | undefined;
  content?: unknown;
  /** Whether Back and reloading return to where it was scrolled. */
  keepsPlace?: boolean;
  onRange?: (first: number, last: number) => void;
  class?: string;
}

export function Virtual(props: Props): JSX.Element {
  const { count, rowHeight, reveal, label } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const [scrolled, setScrolled] = useState(0);
  const total = count * rowHeight;
  const extent = Math.min(total, TALLEST);
  const scale = total > extent ? (total - height) / (extent - height) : 1;
  const top = Math.min(scrolled * scale, Math.max(0, total - height));

  const isPlaced = useRef(false);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || !height || !count) return;
    const kept = isPlaced.current || !props.keepsPlace ? undefined : recall(label);
    if (kept !== undefined) element.scrollTop = kept;
    const isFresh = !isPlaced.current && kept === undefined;
    isPlaced.current = true;
    if (reveal !== undefined && reveal >= 0) {
      const y = reveal * rowHeight;
      const now = element.scrollTop * scale;
      const isNear = !isFresh && y >= now - rowHeight - scale && y <= now + height + scale;
      const nearest = Math.max(y + rowHeight - height, Math.min(now, y));
      element.scrollTop = (isNear ? nearest : y - Math.round(height / 3)) / scale;
    }
    setScrolled(element.scrollTop);
  }, [reveal, props.content, height > 0, count > 0]);

  const first = Math.max(0, Math.floor(top / rowHeight) - SPARE_ROWS);
  const end = height ? Math.min(count, Math.ceil((top + height) / rowHeight) + SPARE_ROWS) : first;
  useLayoutEffect(() => props.onRange?.(first, Math.max(first, end - 1)), [first, end]);
  return (
    <div
      ref={scroller}
      class={`virtual ${props.class ?? ""}`}
      tabIndex={0}
      role="group"
      aria-label={label}
      onScroll={({ currentTarget: { scrollTop } }) => {
        setScrolled(scrollTop);
        if (props.keepsPlace) remember(label, scrollTop);
      }}
    >
      <div class="extent" style={{ height: extent }}>
        <div class="window" style={{ top: Math.round(top / scale - top + first * rowHeight) }}>
          {Array.from({ length: end - first }, (_, i) => (
            <div key={first + i} style={{ height: rowHeight }}>
              {props.row(first + i)}
            </div>
          ))}
        </div>
      </div>
    </div>
  );
}
