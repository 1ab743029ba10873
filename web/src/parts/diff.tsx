// Two texts side by side, with what is the same folded away and long lines wrapped.
import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { align, alignPartners, changedWords, type Row } from "../align";
import { counted } from "../format";
import { useKeys, useSize } from "../hooks";
import { Code, marksOfFound } from "./code";
import { Virtual } from "./virtual";

const CONTEXT = 3;
const GUTTER = 64;

export interface Side {
  heading: string;
  language: string;
  count: number;
  text: (index: number) => string;
  label: (index: number) => string | number | undefined;
  /** A tooltip for the label. */
  explain?: (index: number) => string;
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

/** Where each part of a wrapped line ends: after a space, unless that leaves half of it empty. */
function partEnds(text: string, columns: number): number[] {
  const ends: number[] = [];
  for (let start = 0, room = columns; text.length - start > room; room = columns - INDENT) {
    const length = text.slice(start, start + room).lastIndexOf(" ") + 1;
    ends.push((start += length > room / 2 ? length : room));
  }
  return [...ends, text.length];
}

interface HalfProps {
  side: Side;
  index: number;
  change: string;
  words: [number, number][];
  wanted: string;
  part: number;
  columns: number;
}

function Half({ side, index, change, words, wanted, part, columns }: HalfProps): JSX.Element {
  if (index < 0) return <div class="half absent" />;
  const text = side.text(index);
  const ends = partEnds(text, columns);
  return (
    <div
      class={`half ${change} ${side.isMarked(index) ? "marked" : ""} ${part ? "wrapped" : ""}`}
      onClick={() => {
        if (getSelection()?.isCollapsed) side.select?.(index);
      }}
    >
      <span class="number" title={side.explain?.(index)}>
        {part ? "" : side.label(index)}
      </span>
      <Code
        text={text}
        language={side.language}
        inComment={side.inComment?.(index)}
        marks={[
          ...words.map(([start, end]) => ({ start, end, name: "word-change" })),
          ...marksOfFound(text, wanted),
        ]}
        from={part ? (ends[part - 1] ?? text.length) : 0}
        to={ends[part]}
      />
    </div>
  );
}

/** What is searched for, and how many matches the user has gone forward from the first. */
export interface Find {
  text: string;
  turn: number;
}

interface Props {
  /** Without it, `after` is shown alone. */
  before?: Side | undefined;
  after: Side;
  label?: string;
  partners: number[];
  isWhole: boolean;
  /** The sides are in two languages, so only the partners line up, and nothing is a change. */
  isTranslation?: boolean;
  find?: Find;
  /** Changes when what is marked does. */
  marking: string;
}

function isMarked({ before, after }: Props, { left, right }: Row): boolean {
  return (left >= 0 && before?.isMarked(left) === true) || (right >= 0 && after.isMarked(right));
}

function isFound({ before, after, find }: Props, { left, right }: Row): boolean {
  const wanted = find?.text.toLowerCase();
  const holds = (side: Side | undefined, at: number): boolean =>
    side !== undefined &&
    at >= 0 &&
    side
      .text(at)
      .toLowerCase()
      .includes(wanted ?? "");
  return Boolean(wanted) && (holds(before, left) || holds(after, right));
}

interface Layout {
  rows: Row[];
  strips: Strip[];
  unfold: (row: number) => void;
}

function useLayout(props: Props, columns: number): Layout {
  const { before, after, partners, isTranslation, marking, find } = props;
  const isWhole = props.isWhole || !before || isTranslation;
  const rows = useMemo(
    (): Row[] =>
      before
        ? (isTranslation ? alignPartners : align)(before, after, partners)
        : Array.from({ length: after.count }, (_, right) => ({ left: -1, right, kind: "same" })),
    [partners, !before],
  );
  const opened = useMemo(() => new Set<number>(), [rows]);
  const [, setOpened] = useState<{ row: number }>();
  const strips = useMemo(() => {
    const parts = (side: Side | undefined, at: number): number =>
      side && at >= 0 ? partEnds(side.text(at), columns).length : 1;
    return layOut(
      rows,
      (row) => isWhole || row.kind !== "same" || isMarked(props, row) || isFound(props, row),
      opened,
      ({ left, right }) => Math.max(parts(before, left), parts(after, right)),
    );
  }, [rows, isWhole, marking, find?.text, columns, opened.size]);
  const unfold = (row: number): void => {
    opened.add(row);
    setOpened({ row });
  };
  return { rows, strips, unfold };
}

/** The strip to have in view: at first what is marked or changed, and then where keys lead. */
function useCursor(
  props: Props,
  { rows, strips }: Layout,
  columns: number,
  clicked: RefObject<Row | undefined>,
): { at: number; isMoved: boolean } {
  const rowAt = (at: number): Row | undefined =>
    strips[at] && !strips[at].folded ? rows[strips[at].row] : undefined;
  const isChange = (at: number): boolean => (rowAt(at)?.kind ?? "same") !== "same";
  const [cursor, setCursor] = useState<{ strips: Strip[]; at: number }>();
  // Selecting a line while a search is open goes to that line, and searching goes to the match.
  const searched = useMemo(() => props.marking, [props.find]);
  const start = useMemo(() => {
    const all = (test: (row: Row) => boolean): number[] =>
      strips.flatMap(({ row, part, folded }, at) =>
        !folded && !part && test(rows[row] as Row) ? at : [],
      );
    const found = searched === props.marking ? all((row) => isFound(props, row)) : [];
    const match = found.at((props.find?.turn ?? 0) % found.length);
    const marked = all((row) => isMarked(props, row));
    const at =
      match ??
      marked.find((each) => rowAt(each) === clicked.current) ??
      marked[0] ??
      all((row) => row.kind !== "same")[0];
    return { at: at ?? 0, isMoved: match !== undefined };
  }, [rows, props.isWhole, props.marking, props.find, columns]);
  useLayoutEffect(() => {
    setCursor(undefined);
  }, [props.find]);
  const { at, isMoved } = cursor?.strips === strips ? { at: cursor.at, isMoved: true } : start;
  const jump = (direction: number) => () => {
    let next = at + direction;
    while (strips[next] && !(isChange(next) && !isChange(next - 1))) next += direction;
    if (strips[next]) setCursor({ strips, at: next });
  };
  useKeys({ n: jump(1), p: jump(-1) });
  return { at, isMoved };
}

interface HalvesProps extends Pick<Props, "before" | "after"> {
  row: Row;
  wanted: string;
  part: number;
  columns: number;
}

function Halves({ before, after, row, ...shared }: HalvesProps): JSX.Element {
  const [removed, added] = row.kind === "same" ? ["", ""] : ["removed", "added"];
  const [lost, gained] =
    row.kind === "edited" && before
      ? changedWords(before.text(row.left), after.text(row.right))
      : [[], []];
  return (
    <>
      {before && <Half side={before} index={row.left} change={removed} words={lost} {...shared} />}
      <Half side={after} index={row.right} change={added} words={gained} {...shared} />
    </>
  );
}

export function Diff(props: Props): JSX.Element {
  const { before, after } = props;
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  const columns = columnsIn(before ? width / 2 - 8 : width - 16);
  const layout = useLayout(props, columns);
  const { rows, strips, unfold } = layout;
  // What was clicked is in view already, and must not move from under the pointer.
  const clicked = useRef<Row>();
  const { at, isMoved } = useCursor(props, layout, columns, clicked);
  const show = (index: number): JSX.Element => {
    const { row: number, part, folded } = strips[index] as Strip;
    const row = rows[number] as Row;
    return folded ? (
      <button
        class="fold"
        onClick={() => {
          unfold(number);
        }}
      >
        {strips.length === 1 && "No difference: "}
        {counted(folded, "unchanged line")}
      </button>
    ) : (
      <div
        class={`strip ${isMoved && index === at ? "current" : ""}`}
        onClickCapture={() => (clicked.current = row)}
      >
        <Halves
          before={before}
          after={after}
          row={row}
          wanted={props.find?.text ?? ""}
          part={part}
          columns={columns}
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
        label={props.label ?? "Difference"}
        count={width ? strips.length : 0}
        rowHeight={19}
        row={show}
        reveal={at}
        content={rows}
      />
    </div>
  );
}
