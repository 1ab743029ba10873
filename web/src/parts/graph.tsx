// The control-flow graph of a function.
import { Graph, layout, type EdgeLabel, type GraphLabel, type NodeLabel } from "@dagrejs/dagre";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { count, counted } from "../format";
import type { Block, Listing, SourceLine } from "../listing";
import { Code } from "./code";
import { Empty } from "./states";

const MOST_BLOCKS = 100;
const MOST_DETAILED = 16; // blocks, for their instructions to be shown
const MOST_LINES = 12;
const MOST_COLUMNS = 60;
const LINE = 17;

/** The first lines, and the last, which says where it goes. -1 stands for those between. */
const excerpt = ({ lines }: Block): number[] =>
  lines.length > MOST_LINES ? [...lines.slice(0, MOST_LINES - 2), -1, ...lines.slice(-1)] : lines;

function arrange(blocks: Block[], listing: Listing): Graph<GraphLabel, NodeLabel, EdgeLabel> {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ nodesep: 22, ranksep: 30, edgesep: 12, marginx: 16, marginy: 16 });
  blocks.forEach((block, index) => {
    const lines = blocks.length <= MOST_DETAILED ? excerpt(block) : [];
    const lengths = lines.map((line) => listing.lines[line]?.length ?? 20);
    const columns = Math.min(MOST_COLUMNS, Math.max(block.name.length + 12, ...lengths));
    const height = 24 + (lines.length ? LINE * lines.length + 4 : 0);
    graph.setNode(`n${index}`, { width: 7.3 * columns + 14, height });
  });
  blocks.forEach((block, index) => {
    for (const name of block.successors) {
      const target = blocks.findIndex((other) => other.name === name);
      if (target >= 0) graph.setEdge(`n${index}`, `n${target}`, {});
    }
  });
  layout(graph);
  return graph;
}

function curve(points: { x: number; y: number }[]): string {
  return points
    .map(({ x, y }, i) => {
      const next = points[i + 1];
      if (!i || !next) return `${i ? "L" : "M"}${x},${y}`;
      return `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
    })
    .join("");
}

interface Props {
  listing: Listing;
  isNew: (line: number) => boolean;
  selected: SourceLine | undefined;
  select: (place: SourceLine | undefined) => void;
}

function Box({ block, node, isDetailed, ...props }: Props & BoxProps): JSX.Element {
  const { listing, isNew, selected, select } = props;
  const { x = 0, y = 0, width, height } = node;
  const isMarked = block.lines.some((line) => listing.isFrom(line, selected));
  return (
    <div
      class={`block ${isMarked ? "marked" : ""} ${block.lines.some(isNew) ? "changed" : ""}`}
      style={{ left: x - width / 2, top: y - height / 2, width, height }}
      title={block.lines.map((line) => listing.lines[line]?.trim()).join("\n")}
    >
      <header
        onClick={() => {
          select(block.lines.map((line) => listing.place(line)).find(Boolean));
        }}
      >
        <b>{block.name}:</b> <span class="muted">{block.lines.length} instr.</span>
      </header>
      {(isDetailed ? excerpt(block) : []).map((line) => (
        <div
          class={`cut ${listing.isFrom(line, selected) ? "marked" : line >= 0 && isNew(line) ? "added" : ""}`}
          onClick={() => {
            select(listing.place(line));
          }}
        >
          {line < 0 ? (
            <span class="muted">{count(block.lines.length - MOST_LINES + 1)} more</span>
          ) : (
            <Code text={listing.lines[line] ?? ""} language={listing.version.form} from={2} />
          )}
        </div>
      ))}
    </div>
  );
}

interface BoxProps {
  block: Block;
  node: NodeLabel;
  isDetailed: boolean;
}

export function FlowGraph(props: Props): JSX.Element {
  const { listing } = props;
  const blocks = useMemo(() => listing.blocks(), [listing]);
  const graph = useMemo(
    () => blocks.length > 0 && blocks.length <= MOST_BLOCKS && arrange(blocks, listing),
    [blocks],
  );
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const first = frame.current?.querySelector(".block.marked");
    (first ?? frame.current?.querySelector(".block"))?.scrollIntoView({
      block: "nearest",
      inline: "center",
    });
  }, [graph, props.selected?.line]);
  if (!graph)
    return (
      <Empty title={blocks.length ? "Too large to draw" : "The function is gone at this step"}>
        {blocks.length > 0 &&
          `It has ${counted(blocks.length, "block")} here, and a graph is drawn for up to ${MOST_BLOCKS}.`}
      </Empty>
    );
  const { width, height } = graph.graph();
  return (
    <div ref={frame} class="graph" tabIndex={0} role="group" aria-label="Control-flow graph">
      <div style={{ width, height }}>
        <svg width={width} height={height}>
          <marker
            id="arrow"
            viewBox="0 0 8 8"
            refX={8}
            refY={4}
            markerWidth={6}
            markerHeight={6}
            orient="auto"
          >
            <path d="M0,0L8,4L0,8z" />
          </marker>
          {graph.edges().map((edge) => (
            <path
              class={
                (graph.node(edge.w).y ?? 0) <= (graph.node(edge.v).y ?? 0) ? "edge back" : "edge"
              }
              d={curve(graph.edge(edge).points ?? [])}
              marker-end="url(#arrow)"
            />
          ))}
        </svg>
        {blocks.map((block, index) => (
          <Box
            {...props}
            block={block}
            node={graph.node(`n${index}`)}
            isDetailed={blocks.length <= MOST_DETAILED}
          />
        ))}
      </div>
    </div>
  );
}
