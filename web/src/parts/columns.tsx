// The columns that several tables have.
import type { JSX } from "preact";
import type { AnyRow, Named, Place, Rows } from "../answers";
import { count, counted, duration, percent } from "../format";
import { shown, toFunction, toModule, toPass, toPlace } from "../links";
import { amend } from "../route";
import type { Column } from "./table";

export function figure(key: string, label: string, format = count, width = 92): Column {
  const show = (row: AnyRow): string => (typeof row[key] === "number" ? format(row[key]) : "");
  return { key, label, width, isFigure: true, show };
}

/** With a bar that is full at `largest`. */
export function measure(key: string, label: string, largest: number, format = duration): Column {
  return { ...figure(key, label, format, 124), bar: (row) => Number(row[key]) / (largest || 1) };
}

export const largest = (rows: AnyRow[], key: string): number =>
  rows.reduce((most, row) => Math.max(most, Number(row[key] ?? 0)), 0);

export const quiet = (key: string, label: string, width: number): Column => ({
  key,
  label,
  width,
  show: (row) => <span class="muted">{row[key]}</span>,
});

export const shareOf = (whole: string): Column => figure("share", `Of ${whole}`, percent, 92);

export const functionColumn: Column = {
  key: "short_name",
  fullKey: "function",
  label: "Function",
  width: 3,
  href: (row) => (row.module_id ? toFunction(row as Named) : undefined),
};

export const moduleColumn: Column = {
  key: "module",
  otherKey: "lto_phase",
  label: "Module",
  width: 1.6,
  // A path is known by its end, and one of rustc's modules by the crate at its start.
  show: ({ module, lto_phase: phase }) => (
    <span class="module">
      <span class={String(module).includes("/") ? "cut path" : "cut"}>{module}</span>
      {phase && <span class="muted">{phase}</span>}
    </span>
  ),
  href: (row) => (row.module_id ? toModule(Number(row.module_id)) : undefined),
};

export const passColumn = (module: string | undefined): Column => ({
  key: "pass",
  label: "Pass",
  width: 2,
  show: (row) => (
    <>
      <b class={`dot ${String(row.stage)}`} />
      {row.pass}
    </>
  ),
  href: (row) => toPass(String(row.pass), module),
});

const placeOf = (row: AnyRow): Place => ({
  file: typeof row.file === "string" ? row.file : null,
  line: typeof row.line === "number" ? row.line : null,
});

export const placeColumn = (label: string, width = 2): Column => ({
  key: "location",
  label,
  width,
  show: (row) => <span class="path">{row.location && shown(String(row.location))}</span>,
  href: (row) => toPlace(placeOf(row)),
});

/** How many rows there are, or how many the filter lets through. */
export const rowCount = (rows: number, noun: string, filter: string | undefined): string =>
  counted(rows, noun) + (filter ? ` with “${filter}”` : "");

interface FooterProps {
  table: Rows<unknown>;
  filter?: string | undefined;
  note?: string | undefined;
}

/** Under a table that has only the first rows of its query. */
export function Footer({ table, filter, note }: FooterProps): JSX.Element {
  const { length } = table.rows;
  const more = Math.min(10 * length, 1e6);
  return (
    <footer>
      {table.omitted > 0 && `The first ${count(length)} of `}
      {rowCount(length + table.omitted, "row", filter)}
      {table.omitted > 0 && more > length && (
        <button
          class="link"
          onClick={() => {
            amend({ limit: more });
          }}
        >
          {more >= length + table.omitted ? "Load all" : `Load ${count(more)}`}
        </button>
      )}
      <span class="cut">{note ?? table.title}</span>
    </footer>
  );
}
