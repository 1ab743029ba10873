// The control-flow graph of a function.
import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { arrange, fitsInLayers, pathOf, type Box, type Drawing, type Link } from "../flow_layout";
import { count } from "../format";
import type { Block, Listing, SourceLine } from "../listing";
import { Code } from "./code";

const MOST_DETAILED = 24; // blocks, for their instructions to be shown
const MOST_LINES = 12;
const MOST_COLUMNS = 60;
const LINE = 17;

/** The first lines, and the last, which says where it goes. -1 stands for those between. */
const excerpt = ({ lines }: Block): number[] =>
  lines.length > MOST_LINES ? [...lines.slice(0, MOST_LINES - 2), -1, ...lines.slice(-1)] : lines;

interface Plan {
  blocks: Block[];
  /** For each block, the lines that it shows. */
  shown: number[][];
  drawing: Drawing;
}

function plan(listing: Listing): Plan {
  const blocks = listing.blocks();
  const indexes = new Map(blocks.map(({ name }, index) => [name, index]));
  const links = blocks.flatMap(({ successors }, from) =>
    successors.flatMap((name): Link[] => {
      const to = indexes.get(name);
      return to === undefined ? [] : [[from, to]];
    }),
  );
  // In one column the edges are hard to follow, so there each block shows its branch.
  const isColumn = !fitsInLayers(blocks.length, links.length);
  const shown = blocks.map((block) =>
    blocks.length <= MOST_DETAILED ? excerpt(block) : isColumn ? block.lines.slice(-1) : [],
  );
  const sizes = blocks.map(({ name }, index) => {
    const lengths = (shown[index] ?? []).map((line) => listing.lines[line]?.length ?? 20);
    const columns = Math.min(MOST_COLUMNS, Math.max(name.length + 12, ...lengths));
    const height = 24 + (lengths.length ? LINE * lengths.length + 4 : 0);
    return { width: 7.3 * columns + 14, height };
  });
  return { blocks, shown, drawing: arrange(sizes, links) };
}

interface Props {
  listing: Listing;
  isNew: (line: number) => boolean;
  selected: SourceLine | undefined;
  /** Selects the source of the instruction on that line. */
  pick: (line: number) => void;
}

interface BlockProps extends Props {
  block: Block;
  box: Box;
  shown: number[];
  isMarked: boolean;
}

function BlockBox({ block, box, shown, isMarked, ...props }: BlockProps): JSX.Element {
  const { listing, isNew, selected, pick } = props;
  return (
    <div
      class={`block ${isMarked ? "marked" : ""} ${block.lines.some(isNew) ? "changed" : ""}`}
      style={{ ...box }}
      onPointerEnter={({ currentTarget }) => {
        currentTarget.title = block.lines.map((line) => listing.lines[line]?.trim()).join("\n");
      }}
    >
      <header
        onClick={() => {
          pick(block.lines.find((line) => listing.place(line)) ?? -1);
        }}
      >
        <b>{block.name}:</b> <span class="muted">{block.lines.length} instr.</span>
      </header>
      {shown.map((line) => (
        <div
          class={`cut ${listing.isFrom(line, selected) ? "marked" : line >= 0 && isNew(line) ? "added" : ""}`}
          onClick={() => {
            pick(line);
          }}
        >
          {line < 0 ? (
            <span class="muted">{count(block.lines.length - MOST_LINES + 1)} more</span>
          ) : (
            <Code
              text={listing.text(line)}
              language={listing.version.form}
              from={2}
              to={2 * MOST_COLUMNS}
            />
          )}
        </div>
      ))}
    </div>
  );
}

export function FlowGraph(props: Props): JSX.Element {
  const { listing, selected } = props;
  const { blocks, shown, drawing } = useMemo(() => plan(listing), [listing]);
  const marked = blocks.map(({ lines }) => lines.some((line) => listing.isFrom(line, selected)));
  const frame = useRef<HTMLDivElement>(null);
  // What was clicked is in view already, and must not move from under the pointer.
  const wasClicked = useRef(false);
  useEffect(() => {
    const first = [".block.marked", ".block.changed", ".block"]
      .map((selector) => frame.current?.querySelector(selector))
      .find(Boolean);
    if (!wasClicked.current) first?.scrollIntoView({ block: "nearest", inline: "center" });
    wasClicked.current = false;
  }, [drawing, selected?.file, selected?.line]);
  const pick = (line: number): void => {
    const place = listing.place(line, selected?.file);
    wasClicked.current = place !== undefined && JSON.stringify(place) !== JSON.stringify(selected);
    props.pick(line);
  };
  const { width, height, boxes, edges } = drawing;
  return (
    <div ref={frame} class="graph" tabIndex={0} role="group" aria-label="Control-flow graph">
      <div style={{ width, height }}>
        <svg width={width} height={height}>
          <marker
            id="arrow"
            viewBox="0 0 8 8"
            refX={8}
            refY={4}
            markerWidth={7}
            markerHeight={7}
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0,0L8,4L0,8z" />
          </marker>
          {edges.map(({ link, points, isBack }) => (
            <path
              class={`edge ${isBack ? "back" : ""} ${link.some((end) => marked[end]) ? "marked" : ""}`}
              d={pathOf(points)}
              marker-end="url(#arrow)"
            >
              <title>{link.map((end) => blocks[end]?.name).join(" → ")}</title>
            </path>
          ))}
        </svg>
        {blocks.map((block, index) => (
          <BlockBox
            {...props}
            pick={pick}
            block={block}
            box={boxes[index] as Box}
            shown={shown[index] ?? []}
            isMarked={marked[index] ?? false}
          />
        ))}
      </div>
    </div>
  );
}
