// A sortable table of any length. Its order and filter are in the address.
import type { ComponentChildren, JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { AnyRow } from "../answers";
import { listKeys, useKeys, useSettled } from "../hooks";
import { isReport } from "../offline";
import { amend, go, recall, remember, type Given, type Parameters } from "../route";
import { Empty } from "./states";
import { Virtual } from "./virtual";

export interface Column<Row = AnyRow> {
  key: string;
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
  sort: string | undefined;
  isAscending: boolean;
  onRange?: (first: number, last: number) => void;
  /** For a table whose current row is shown elsewhere. */
  selection?: { index: number; select: (index: number) => void } | undefined;
}

function Cell<Row extends AnyRow>({ column, row }: { column: Column<Row>; row: Row }): JSX.Element {
  const value = row[column.key];
  const content = column.show ? column.show(row) : value;
  const href = column.href?.(row);
  return (
    <div
      role="cell"
      class={column.isFigure ? "figure" : "cut"}
      title={typeof value === "string" ? value : undefined}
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
  const isSorted = column.key === table.sort;
  const up = isSorted ? !table.isAscending : !column.isFigure;
  return (
    <div
      role="columnheader"
      class={column.isFigure ? "figure" : "cut"}
      aria-sort={isSorted ? (table.isAscending ? "ascending" : "descending") : undefined}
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
    const row = rowAt(current);
    const href = row && columns.map((column) => column.href?.(row)).find(Boolean);
    if (href) go(href);
  };
  useKeys({ ...listKeys(current, 0, count - 1, move), Enter: open });
  const style = {
    gridTemplateColumns: columns
      .map(({ width }) => (width < 10 ? `minmax(60px, ${width}fr)` : `${width}px`))
      .join(" "),
  };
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
    <div class="table" role="table" aria-label={label} aria-rowcount={count + 1}>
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
        <Empty title="No row matches" />
      )}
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

/** The "sort" parameter of a question, from the address. */
export const sortParameter = ({ sort, up }: Given): string | undefined =>
  sort && `${sort}:${up ? "asc" : "desc"}`;

/** The parameters that have the server sort and filter all rows of a table, and not just the first. */
export function useRowParameters(given: Given): Parameters {
  const filter = useSettled(given.q, 150);
  return isReport ? {} : { sort: sortParameter(given), filter, limit: given.limit };
}

/** For a report, which has no server, and for a table that is made in the page. */
function arrange<Row extends AnyRow>(rows: Row[], columns: Column<Row>[], given: Given): Row[] {
  const wanted = given.q?.toLowerCase();
  const has = (cell: unknown): boolean =>
    typeof cell === "string" && cell.toLowerCase().includes(wanted ?? "");
  const kept = wanted ? rows.filter((row) => columns.some(({ key }) => has(row[key]))) : rows;
  const { sort } = given;
  if (!sort) return kept;
  const sign = given.up ? 1 : -1;
  return kept
    .map((row) => {
      const cell = row[sort] ?? null;
      return { row, key: typeof cell === "string" ? cell.toLowerCase() : cell };
    })
    .sort(({ key: a }, { key: b }) =>
      a === b ? 0 : a === null ? 1 : b === null ? -1 : a < b ? -sign : sign,
    )
    .map(({ row }) => row);
}

interface WholeProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  given: Given;
  /** The key that the rows come ordered by, if they do. */
  order?: string | undefined;
  /** The rows were asked for with useRowParameters(). */
  isFromQuestion?: boolean;
  selection?: { row: Row | undefined; select: (row: Row) => void };
}

/** A table whose rows are all here. */
export function WholeTable<Row extends AnyRow>(props: WholeProps<Row>): JSX.Element {
  const { given, label, selection } = props;
  const arrangement = useArrangement(label, given);
  const rows = useMemo(
    () =>
      props.isFromQuestion && !isReport ? props.rows : arrange(props.rows, props.columns, given),
    [props.rows, arrangement],
  );
  const select = (index: number): void => {
    if (rows[index]) selection?.select(rows[index]);
  };
  return (
    <Table
      key={arrangement}
      label={label}
      columns={props.columns}
      count={rows.length}
      rowAt={(index) => rows[index]}
      sort={given.sort ?? props.order}
      isAscending={Boolean(given.up)}
      selection={selection && { index: selection.row ? rows.indexOf(selection.row) : -1, select }}
    />
  );
}
