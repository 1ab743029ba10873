// Two texts side by side, with what is the same folded away and long lines wrapped.
import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { align, changedWords, type Row } from "../align";
import { counted } from "../format";
import { useKeys, useSize } from "../hooks";
import { Code } from "./code";
import { Virtual } from "./virtual";

const CONTEXT = 3;
const GUTTER = 64;

export interface Side {
  heading: string;
  language: string;
  count: number;
  text: (index: number) => string;
  label: (index: number) => string | number | undefined;
  isMarked: (index: number) => boolean;
  inComment?: (index: number) => boolean;
  select?: (index: number) => void;
}

/** A row or, if it is long, one part of it; or else `folded` rows from that one on. */
interface Strip {
  row: number;
  part: number;
  folded?: number;
}

function layOut(
  rows: Row[],
  isWanted: (row: Row) => boolean,
  opened: Set<number>,
  parts: (row: Row) => number,
): Strip[] {
  const shown = new Uint8Array(rows.length);
  rows.forEach((row, at) => {
    if (isWanted(row)) shown.fill(1, Math.max(0, at - CONTEXT), at + CONTEXT + 1);
  });
  const strips: Strip[] = [];
  for (let at = 0; at < rows.length;) {
    let end = at + 1;
    while (!shown[at] && end < rows.length && !shown[end]) end++;
    if (end - at > 2 && !opened.has(at)) {
      strips.push({ row: at, part: 0, folded: end - at });
      at = end;
    }
    for (; at < end; at++)
      for (let part = 0, all = parts(rows[at] as Row); part < all; part++)
        strips.push({ row: at, part });
  }
  return strips;
}

let characterWidth = 0;

function columnsIn(pixels: number): number {
  const context = characterWidth ? null : document.createElement("canvas").getContext("2d");
  if (context) {
    context.font = `12px ${getComputedStyle(document.body).getPropertyValue("--mono")}`;
    characterWidth = context.measureText("0".repeat(100)).width / 100;
  }
  return Math.max(24, Math.floor((pixels - GUTTER - 16) / Math.max(characterWidth, 7)));
}

const INDENT = 4; // of the later parts of a line

interface HalfProps {
  side: Side;
  index: number;
  change: string;
  words: [number, number][];
  part: number;
  columns: number;
}

function Half({ side, index, change, words, part, columns }: HalfProps): JSX.Element {
  if (index < 0) return <div class="half absent" />;
  const from = part ? columns + (part - 1) * (columns - INDENT) : 0;
  return (
    <div
      class={`half ${change} ${side.isMarked(index) ? "marked" : ""} ${part ? "wrapped" : ""}`}
      onClick={() => {
        if (getSelection()?.isCollapsed) side.select?.(index);
      }}
    >
      <span class="number">{part ? "" : side.label(index)}</span>
      <Code
        text={side.text(index)}
        language={side.language}
        inComment={side.inComment?.(index)}
        marks={words.map(([start, end]) => ({ start, end, name: "word-change" }))}
        from={from}
        to={columns + part * (columns - INDENT)}
      />
    </div>
  );
}

interface Props {
  /** Without it, `after` is shown alone. */
  before?: Side | undefined;
  after: Side;
  partners: number[];
  isWhole: boolean;
  /** Changes when what is marked does. */
  marking: string;
}

export function Diff({ before, after, partners, isWhole, marking }: Props): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  const columns = columnsIn(before ? width / 2 - 8 : width - 16);
  const rows = useMemo(
    (): Row[] =>
      before
        ? align(before, after, partners)
        : Array.from({ length: after.count }, (_, right) => ({ left: -1, right, kind: "same" })),
    [partners, !before],
  );
  const opened = useMemo(() => new Set<number>(), [rows]);
  const [, setOpened] = useState<{ row: number }>();
  const isMarked = ({ left, right }: Row): boolean =>
    (left >= 0 && before?.isMarked(left) === true) || (right >= 0 && after.isMarked(right));
  const strips = useMemo(() => {
    const length = (side: Side | undefined, at: number): number =>
      side && at >= 0 ? side.text(at).length : 0;
    const excess = ({ left, right }: Row): number =>
      Math.max(columns, length(before, left), length(after, right)) - columns;
    return layOut(
      rows,
      (row) => isWhole || !before || row.kind !== "same" || isMarked(row),
      opened,
      (row) => 1 + Math.ceil(excess(row) / (columns - INDENT)),
    );
  }, [rows, isWhole, marking, columns, opened.size]);

  const rowAt = (at: number): Row | undefined =>
    strips[at] && !strips[at].folded ? rows[strips[at].row] : undefined;
  const isChange = (at: number): boolean => (rowAt(at)?.kind ?? "same") !== "same";
  // What was clicked is in view already, and must not move from under the pointer.
  const clicked = useRef<Row>();
  const [cursor, setCursor] = useState<{ strips: Strip[]; at: number }>();
  const start = useMemo(() => {
    const find = (test: (row: Row) => boolean): number =>
      strips.findIndex((strip) => !strip.folded && test(rows[strip.row] as Row));
    const found = [
      find((row) => row === clicked.current && isMarked(row)),
      find(isMarked),
      find((row) => row.kind !== "same"),
    ];
    return found.find((at) => at >= 0) ?? 0;
  }, [rows, isWhole, marking, columns]);
  const at = cursor?.strips === strips ? cursor.at : start;
  const jump = (direction: number) => () => {
    let next = at + direction;
    while (strips[next] && !(isChange(next) && !isChange(next - 1))) next += direction;
    if (strips[next]) setCursor({ strips, at: next });
  };
  useKeys({ n: jump(1), p: jump(-1) });

  const show = (index: number): JSX.Element => {
    const { row: number, part, folded } = strips[index] as Strip;
    const row = rows[number] as Row;
    if (folded)
      return (
        <button
          class="fold"
          onClick={() => {
            opened.add(number);
            setOpened({ row: number });
          }}
        >
          {counted(folded, "unchanged line")}
        </button>
      );
    const isSame = row.kind === "same";
    const [lost, gained] =
      row.kind === "edited" && before
        ? changedWords(before.text(row.left), after.text(row.right))
        : [[], []];
    const shared = { part, columns };
    return (
      <div
        class={`strip ${cursor?.strips === strips && index === at ? "current" : ""}`}
        onClickCapture={() => (clicked.current = row)}
      >
        {before && (
          <Half
            side={before}
            index={row.left}
            change={isSame ? "" : "removed"}
            words={lost}
            {...shared}
          />
        )}
        <Half
          side={after}
          index={row.right}
          change={isSame ? "" : "added"}
          words={gained}
          {...shared}
        />
      </div>
    );
  };
  return (
    <div ref={frame} class="diff">
      <div class="headings">
        {before && <span class="cut">{before.heading}</span>}
        <span class="cut">{after.heading}</span>
      </div>
      <Virtual
        class="code"
        label="Difference"
        count={width ? strips.length : 0}
        rowHeight={19}
        row={show}
        reveal={at}
        content={rows}
      />
    </div>
  );
}
