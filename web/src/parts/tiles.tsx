// Two levels of a tree as nested areas, which fill the space that they are given.
import { hierarchy, treemap, type HierarchyRectangularNode } from "d3-hierarchy";
import type { ComponentChildren, CSSProperties, JSX } from "preact";
import { useRef } from "preact/hooks";
import { useKeys, useSize } from "../hooks";

const HEADING = 19;
const TABBED = 20; // how many of the largest tiles the Tab key stops at
export const HUES = 6;

export interface Tile {
  value: number;
  label: string;
  /** For where the label does not fit. */
  shortLabel?: string | undefined;
  title: string;
  /** Class names. An inner tile has the hue of its outer one. */
  hue?: string;
  colour: string;
  href?: string | undefined;
  inner?: Tile[] | undefined;
}

type Placed = HierarchyRectangularNode<Partial<Tile>>;

const hasHeading = (tile: Placed): boolean => tile.y1 - tile.y0 > 44 && tile.x1 - tile.x0 > 50;

function layOut(tiles: Tile[], width: number, height: number): Placed[] {
  const root = hierarchy<Partial<Tile>>({ inner: tiles }, ({ inner }) => inner).sum(
    ({ value, inner }) => (inner?.length ? 0 : (value ?? 0)),
  );
  const layout = treemap<Partial<Tile>>()
    .size([width, height])
    .round(true)
    .paddingInner((tile) => (tile.depth ? 1 : 3))
    .paddingTop((tile) => (tile.depth && hasHeading(tile) ? HEADING : 0));
  return layout(root).children ?? [];
}

type Format = (amount: number) => string;

function Label({ placed, format }: { placed: Placed; format: Format }): JSX.Element | null {
  const { label, shortLabel, value } = placed.data as Tile;
  const [width, height] = [placed.x1 - placed.x0, placed.y1 - placed.y0];
  if (width < 44 || height < 17) return null;
  const isHeading = placed.children && hasHeading(placed);
  const wraps = !isHeading && height > 48;
  const hasRoom = isHeading ? width > 130 : height > 33 && width > 54;
  return (
    <span class="label">
      <span class={wraps ? "wraps" : "cut"}>{width < 76 ? (shortLabel ?? label) : label}</span>
      {hasRoom && <small>{format(value)}</small>}
    </span>
  );
}

const box = ({ x0, x1, y0, y1 }: Placed, left = 0, top = 0): CSSProperties => ({
  left: x0 - left,
  top: y0 - top,
  width: x1 - x0,
  height: y1 - y0,
});

function Area(props: { placed: Placed; index: number; format: Format }): JSX.Element {
  const { placed, format } = props;
  const { hue, colour, href, title } = placed.data as Tile;
  const isOpen = placed.children !== undefined && hasHeading(placed);
  return (
    <a
      class={`tile ${hue ?? ""} ${isOpen ? "open" : colour}`}
      style={box(placed)}
      href={href}
      title={title}
      tabIndex={props.index < TABBED || colour === "rest" ? 0 : -1}
    >
      <Label placed={placed} format={format} />
      {isOpen &&
        placed.children?.map((inner) => (
          <span
            class={`tile ${inner.data.colour ?? ""}`}
            style={box(inner, placed.x0, placed.y0)}
            title={inner.data.title}
          >
            <Label placed={inner} format={format} />
          </span>
        ))}
    </a>
  );
}

/** The left and right arrows move through all tiles, from the largest to the smallest. */
function moveFocus(frame: HTMLElement | null, by: number): void {
  const tiles = [...(frame?.querySelectorAll<HTMLElement>(":scope > .tile") ?? [])];
  const at = tiles.findIndex((tile) => tile === document.activeElement);
  tiles[at < 0 ? 0 : at + by]?.focus();
}

interface Props {
  tiles: Tile[];
  format: Format;
  /** What stands in place of the tiles if there are none. */
  children?: ComponentChildren;
}

export function Tiles({ tiles, format, children }: Props): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const move = (by: number) => () => {
    moveFocus(frame.current, by);
  };
  useKeys({ ArrowLeft: move(-1), ArrowRight: move(1) });
  return (
    <div ref={frame} class="treemap">
      {tiles.length
        ? layOut(tiles, width, height).map((placed, index) => (
            <Area placed={placed} index={index} format={format} />
          ))
        : children}
    </div>
  );
}
