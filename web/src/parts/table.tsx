// A sortable table of any length. Its order and filter are in the address.
import type { ComponentChildren, JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { AnyRow } from "../answers";
import { arrange, sourceOf, type Arrangement } from "../arrange";
import { listKeys, useKeys } from "../hooks";
import { amend, amended, go, recall, remember, type Given } from "../route";
import { Empty } from "./states";
import { Virtual } from "./virtual";

const NARROWEST = 70; // pixels for each share of the width that is left
const [GAP, PADDING] = [14, 44]; // those of `.row` in parts.css, with room for a scroll bar

export interface Column<Row = AnyRow> {
  /** What it shows, and is sorted and filtered by. */
  key: string;
  /** The key of the text in full, if the one shown is short. The filter looks at both. */
  fullKey?: string;
  /** The key of some other text that it shows. */
  otherKey?: string;
  label: string;
  /** In pixels; a fraction under 10 shares out what is left. */
  width: number;
  show?: (row: Row) => ComponentChildren;
  href?: (row: Row) => string | undefined;
  isFigure?: boolean;
  /** From 0 to 1: the length of a bar behind it. */
  bar?: (row: Row) => number;
  isFixed?: boolean;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  count: number;
  rowAt: (index: number) => Row | undefined;
  given: Given;
  /** The key that the rows are ordered by, unless the address has another. */
  order?: string | undefined;
  /** Why there may be no rows. */
  hint?: ComponentChildren;
  /** The rows are still those of the order or filter before. */
  isBusy?: boolean;
  onRange?: (first: number, last: number) => void;
  /** For a table whose current row is shown elsewhere. */
  selection?: { index: number; select: (index: number) => void } | undefined;
}

function Cell<Row extends AnyRow>({ column, row }: { column: Column<Row>; row: Row }): JSX.Element {
  const value = row[column.key];
  const content = column.show ? column.show(row) : value;
  const href = column.href?.(row);
  const title = row[column.fullKey ?? column.key];
  return (
    <div
      role="cell"
      class={column.isFigure ? "figure" : "cut"}
      title={typeof title === "string" ? title : undefined}
    >
      {column.bar && <i style={{ width: `${100 * Math.min(1, column.bar(row))}%` }} />}
      {href ? (
        <a href={href} tabIndex={-1}>
          {content}
        </a>
      ) : (
        <span>{content}</span>
      )}
    </div>
  );
}

function Heading<Row>(props: { column: Column<Row>; table: Props<Row> }): JSX.Element {
  const { column, table } = props;
  const isSorted = column.key === (table.given.sort ?? table.order);
  const isAscending = Boolean(table.given.up);
  const up = isSorted ? !isAscending : !column.isFigure;
  return (
    <div
      role="columnheader"
      class={column.isFigure ? "figure" : "cut"}
      aria-sort={isSorted ? (isAscending ? "ascending" : "descending") : undefined}
    >
      <button
        disabled={column.isFixed}
        onClick={() => {
          amend({ sort: column.key, up: up ? 1 : null });
        }}
      >
        {column.label}
      </button>
    </div>
  );
}

function NoRows({
  filter,
  hint,
}: {
  filter: string | undefined;
  hint: ComponentChildren;
}): JSX.Element {
  return filter ? (
    <Empty title={`No row has “${filter}”`}>
      The filter looks for that text, in any case, in names and places.{" "}
      <a href={amended({ q: null })}>Show all rows</a>
    </Empty>
  ) : (
    <Empty title="No rows">{hint}</Empty>
  );
}

/** In a window that is narrower than `minWidth`, the table scrolls sideways. */
function layOut(columns: { width: number }[]): { minWidth: number; gridTemplateColumns: string } {
  const narrowest = (width: number): number =>
    width < 10 ? Math.max(1.3, width) * NARROWEST : width;
  return {
    minWidth: columns.reduce((sum, { width }) => sum + narrowest(width) + GAP, PADDING - GAP),
    gridTemplateColumns: columns
      .map(({ width }) => (width < 10 ? `minmax(${narrowest(width)}px, ${width}fr)` : `${width}px`))
      .join(" "),
  };
}

export function Table<Row extends AnyRow>(props: Props<Row>): JSX.Element {
  const { columns, count, rowAt, label } = props;
  const [cursor, setCursor] = useState(recall(`${label} row`) ?? -1);
  const current = props.selection?.index ?? cursor;
  const move =
    props.selection?.select ??
    ((index: number): void => {
      setCursor(index);
      remember(`${label} row`, index);
    });
  const open = (): void => {
    const row = rowAt(Math.max(0, current));
    const href = row && columns.map((column) => column.href?.(row)).find(Boolean);
    if (href) go(href);
  };
  useKeys({ ...listKeys(current, 0, count - 1, move), Enter: open });
  const { minWidth, ...style } = layOut(columns);
  const line = (index: number): JSX.Element => {
    const row = rowAt(index);
    return (
      <div
        role="row"
        class="row"
        style={style}
        aria-rowindex={index + 2}
        aria-selected={index === current}
        onMouseDown={() => {
          move(index);
        }}
      >
        {row && columns.map((column) => <Cell column={column} row={row} />)}
      </div>
    );
  };
  return (
    <div class="table-frame">
      <div
        class="table"
        role="table"
        style={{ minWidth: count ? minWidth : 0 }}
        aria-label={label}
        aria-rowcount={count + 1}
        aria-busy={Boolean(props.isBusy)}
      >
        <div role="row" class="row head" style={style}>
          {columns.map((column) => (
            <Heading column={column} table={props} />
          ))}
        </div>
        {count ? (
          <Virtual
            label={label}
            count={count}
            rowHeight={26}
            row={line}
            reveal={current}
            onRange={props.onRange}
            keepsPlace
          />
        ) : (
          <NoRows filter={props.given.q} hint={props.hint} />
        )}
      </div>
    </div>
  );
}

/** Makes a table start at its top again when its order or filter changes. */
export function useArrangement(label: string, given: Given): string {
  const key = [given.sort, given.up, given.q].join("\n");
  const last = useRef(key);
  if (last.current !== key) {
    remember(label, 0);
    remember(`${label} row`, -1);
  }
  return (last.current = key);
}

/** The parameters that sort and filter a table's rows as the address says. */
export function arrangementOf<Row>({ sort, up, q }: Given, columns: Column<Row>[]): Arrangement {
  const filter = q?.trim();
  const keys = columns
    .filter((column) => !column.isFigure)
    .flatMap(({ key, fullKey, otherKey }) => [key, fullKey, otherKey])
    .concat(filter?.startsWith("_") ? "symbol" : []) // a mangled name was pasted
    .filter(Boolean);
  return {
    sort: sort && `${sort}:${up ? "asc" : "desc"}`,
    ...(filter && { filter, "filter-in": keys.join(" ") }),
  };
}

/** Sorts and filters rows that are all in the page. */
export function useArranged<Row extends AnyRow>(
  rows: Row[],
  columns: Column<Row>[],
  given: Given,
): Row[] {
  return useMemo(
    () => arrange(sourceOf(rows), arrangementOf(given, columns)).map((index) => rows[index] as Row),
    [rows, given.sort, given.up, given.q],
  );
}
