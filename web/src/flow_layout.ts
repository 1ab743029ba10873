// Where the blocks and edges of a control-flow graph go.
import { Graph, layout, type EdgeLabel, type GraphLabel, type NodeLabel } from "@dagrejs/dagre";

export interface Size {
  width: number;
  height: number;
}

export interface Box extends Size {
  left: number;
  top: number;
}

/** From one block to another, by their indexes. */
export type Link = [from: number, to: number];

export interface Edge {
  link: Link;
  points: Point[];
  isBack: boolean;
}

interface Point {
  x: number;
  y: number;
}

export interface Drawing extends Size {
  boxes: Box[];
  edges: Edge[];
}

// dagre's time grows faster than the graph, and past this many blocks and edges it takes seconds.
const MOST_IN_LAYERS = 400;
const MARGIN = 16;
const LOOP = 26; // how far a block's edge to itself reaches out
const [GAP, LANE] = [12, 9];

/** An edge that leaves one box and enters another at their sides, and runs along `x` in between. */
function besideBoxes(from: Box, to: Box, x: number): Point[] {
  const side = ({ left, width }: Box): number => (x < left ? left : left + width);
  const [start, end] = [from.top + from.height - 6, to.top + 6];
  return [
    { x: side(from), y: start },
    { x, y: start },
    { x, y: end },
    { x: side(to), y: end },
  ];
}

function inLayers(sizes: Size[], links: Link[]): Pick<Drawing, "boxes" | "edges"> {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ nodesep: 22, ranksep: 30, edgesep: 12 });
  const loops = new Set(links.flatMap(([from, to]) => (from === to ? from : [])));
  sizes.forEach(({ width, height }, index) => {
    graph.setNode(`n${index}`, { width: width + (loops.has(index) ? 2 * LOOP : 0), height });
  });
  for (const [from, to] of links) if (from !== to) graph.setEdge(`n${from}`, `n${to}`, {});
  layout(graph);
  const boxes = sizes.map((size, index) => {
    const { x = 0, y = 0 } = graph.node(`n${index}`);
    return { ...size, left: x - size.width / 2, top: y - size.height / 2 };
  });
  // dagre ends an edge at the room that was left for a loop, or at the side of a wide box.
  const meet = ({ left, top, width, height }: Box, end: Point, near: Point): Point => ({
    x: Math.max(left + 8, Math.min(left + width - 8, end.x)),
    y: near.y < top + height / 2 ? top : top + height,
  });
  const edges = links.map((link): Edge => {
    const [from, to] = link.map((index) => boxes[index]) as [Box, Box];
    if (from === to)
      return { link, points: besideBoxes(to, to, to.left + to.width + LOOP), isBack: true };
    const points = graph.edge(`n${link[0]}`, `n${link[1]}`).points ?? [];
    const [first, second] = points as [Point, Point];
    const [nextToLast, last] = points.slice(-2) as [Point, Point];
    return {
      link,
      points: [meet(from, first, second), ...points.slice(1, -1), meet(to, last, nextToLast)],
      isBack: to.top < from.top,
    };
  });
  return { boxes, edges };
}

/**
 * Gives each edge a lane, from 1, so that edges in one lane do not meet. The edges of a block that has
 * many, as that of a switch, share one.
 */
function assignLanes(links: Link[], blocks: number): Map<Link, number> {
  const degrees = new Map<number, number>();
  const endsOf = ([from, to]: Link): Link => [from, blocks + to];
  const degree = (end: number): number => degrees.get(end) ?? 0;
  for (const end of links.flatMap(endsOf)) degrees.set(end, degree(end) + 1);
  const bundles = new Map<number, { links: Link[]; first: number; last: number }>();
  for (const link of links) {
    const [from, to] = endsOf(link);
    const hub = degree(from) > degree(to) ? from : to;
    const bundle = bundles.get(hub) ?? { links: [], first: blocks, last: 0 };
    bundle.links.push(link);
    bundle.first = Math.min(bundle.first, ...link);
    bundle.last = Math.max(bundle.last, ...link);
    bundles.set(hub, bundle);
  }
  // The shortest come first, and so lie nearest to the blocks.
  const taken: Uint8Array[] = [];
  const lanes = new Map<Link, number>();
  const byLength = [...bundles.values()].sort((a, b) => a.last - a.first - (b.last - b.first));
  for (const { links: own, first, last } of byLength) {
    const free = taken.findIndex((rows) => !rows.subarray(first, last + 1).includes(1));
    const lane = free < 0 ? taken.push(new Uint8Array(blocks)) - 1 : free;
    taken[lane]?.fill(1, first, last + 1);
    for (const link of own) lanes.set(link, lane + 1);
  }
  return lanes;
}

/** The blocks in the order of the text, with jumps forward on the right and back on the left. */
function inColumn(sizes: Size[], links: Link[]): Pick<Drawing, "boxes" | "edges"> {
  const width = sizes.reduce((widest, size) => Math.max(widest, size.width), 0);
  let bottom = 0;
  const boxes = sizes.map(({ height }) => {
    bottom += GAP + height;
    return { left: 0, top: bottom - height, width, height };
  });
  const lanes = new Map([
    ...assignLanes(
      links.filter(([from, to]) => to > from + 1),
      sizes.length,
    ),
    ...assignLanes(
      links.filter(([from, to]) => to <= from),
      sizes.length,
    ),
  ]);
  const edges = links.map((link): Edge => {
    const [from, to] = link.map((index) => boxes[index]) as [Box, Box];
    const lane = lanes.get(link);
    const isBack = link[1] <= link[0];
    const reach = GAP + LANE * (lane ?? 0);
    const points = lane
      ? besideBoxes(from, to, isBack ? -reach : width + reach)
      : [from.top + from.height, to.top].map((y) => ({ x: width / 2, y }));
    return { link, points, isBack };
  });
  return { boxes, edges };
}

export const fitsInLayers = (blocks: number, links: number): boolean =>
  blocks + links <= MOST_IN_LAYERS;

/** The drawing holds all boxes and edges, with a margin. */
export function arrange(sizes: Size[], links: Link[]): Drawing {
  const { boxes, edges } = (fitsInLayers(sizes.length, links.length) ? inLayers : inColumn)(
    sizes,
    links,
  );
  const corners = boxes.flatMap(({ left, top, width, height }) => [
    { x: left, y: top },
    { x: left + width, y: top + height },
  ]);
  const points = [...corners, ...edges.flatMap((edge) => edge.points)];
  const extreme = (pick: typeof Math.min, axis: keyof Point): number =>
    points.reduce((most, point) => pick(most, point[axis]), points[0]?.[axis] ?? 0);
  const [dx, dy] = [MARGIN - extreme(Math.min, "x"), MARGIN - extreme(Math.min, "y")];
  return {
    width: extreme(Math.max, "x") + dx + MARGIN,
    height: extreme(Math.max, "y") + dy + MARGIN,
    boxes: boxes.map((box) => ({ ...box, left: box.left + dx, top: box.top + dy })),
    edges: edges.map((edge) => ({
      ...edge,
      points: edge.points.map(({ x, y }) => ({ x: x + dx, y: y + dy })),
    })),
  };
}

/** An SVG path through the points, with rounded corners. */
export function pathOf(points: Point[]): string {
  const toward = (from: Point, to: Point): string => {
    const share = Math.min(0.5, 14 / Math.hypot(to.x - from.x, to.y - from.y));
    return `${from.x + share * (to.x - from.x)},${from.y + share * (to.y - from.y)}`;
  };
  return points
    .map((point, i) => {
      const [previous, next] = [points[i - 1], points[i + 1]];
      return previous && next
        ? `L${toward(point, previous)}Q${point.x},${point.y} ${toward(point, next)}`
        : `${previous ? "L" : "M"}${point.x},${point.y}`;
    })
    .join("");
}
