// Sorting and filtering rows that are all in the page. The rules are those of src/ask/arrange.c.
import type { AnyRow, Cell } from "./answers";

/** Rows by their numbers, so that a million of them need not be a million objects. */
export interface RowSource {
  count: number;
  column: (key: string) => (row: number) => Cell | undefined;
}

export const sourceOf = (rows: AnyRow[]): RowSource => ({
  count: rows.length,
  column: (key) => (row) => rows[row]?.[key],
});

export interface Arrangement {
  /** A key and a direction, as in "self_ns:desc". */
  sort?: string | undefined;
  filter?: string | undefined;
  /** The keys that the filter looks at, with spaces between. */
  "filter-in"?: string | undefined;
}

function filtered(source: RowSource, rows: number[], text: string, keys: string[]): number[] {
  const wanted = text.toLowerCase();
  const known = new Map<string, boolean>(); // most texts are in many rows
  const matches = (cell: Cell | undefined): boolean => {
    if (typeof cell !== "string") return false;
    let has = known.get(cell);
    if (has === undefined) known.set(cell, (has = cell.toLowerCase().includes(wanted)));
    return has;
  };
  const columns = keys.map(source.column);
  return rows.filter((row) => columns.some((cell) => matches(cell(row))));
}

/** "a.c:9" comes before "a.c:10", and both before "a.cpp". */
const placeToSort = (place: string): string =>
  place.replace(/(:\d+)+$/, (numbers) =>
    numbers.replace(/:(\d+)/g, (_, number: string) => `\0${number.padStart(10, "0")}`),
  );

/** A number for each row that orders it as its cell does. NaN stands for an empty cell. */
function sortKeys(source: RowSource, rows: number[], key: string): Float64Array {
  const cellOf = source.column(key);
  const comparable = new Map<string, string>();
  for (const row of rows) {
    const cell = cellOf(row);
    if (typeof cell === "string" && !comparable.has(cell))
      comparable.set(cell, (key === "location" ? placeToSort(cell) : cell).toLowerCase());
  }
  const ranks = new Map([...comparable.values()].sort().map((text, rank) => [text, rank]));
  const keys = new Float64Array(source.count);
  for (const row of rows) {
    const cell = cellOf(row) ?? NaN;
    keys[row] = Number(typeof cell === "string" ? ranks.get(comparable.get(cell) ?? "") : cell);
  }
  return keys;
}

function sorted(source: RowSource, rows: number[], key: string, sign: number): number[] {
  const keys = sortKeys(source, rows, key);
  const isEmpty = (row: number): boolean => Number.isNaN(keys[row]);
  return rows
    .filter((row) => !isEmpty(row))
    .sort((a, b) => sign * ((keys[a] as number) - (keys[b] as number)))
    .concat(rows.filter(isEmpty));
}

/** The numbers of the rows that pass the filter, in order. Equal rows keep their order. */
export function arrange(source: RowSource, wanted: Arrangement): number[] {
  let rows = Array.from({ length: source.count }, (_, row) => row);
  if (wanted.filter)
    rows = filtered(source, rows, wanted.filter, wanted["filter-in"]?.split(" ") ?? []);
  const [key, direction] = wanted.sort?.split(":") ?? [];
  if (!key) return rows;
  rows = sorted(source, rows, key, direction === "asc" ? 1 : -1);
  // Nanoseconds are not ranked against bytes.
  return ["old", "new", "by"].includes(key) ? sorted(source, rows, "unit", 1) : rows;
}
