// A report's tables, in any order and with any filter, from rows that it stores once.
import type { AnyRow, Rows } from "../answers";
import { arrange, sourceOf, type RowSource } from "../arrange";
import { count } from "../format";
import type { Given } from "../route";
import { allFunctions, allPairs } from "./pairs";
import { holds, stored } from "./stored";

export type TableName = "functions" | "top" | "remarks" | "size" | "hot" | "files";

const USUAL_LIMIT = 2000;

/** All rows that the question's own parameters select. */
interface Selected extends Omit<Rows<AnyRow>, "rows" | "omitted"> {
  source: RowSource;
  rowAt: (index: number) => AnyRow;
}

/** `rows` come from `table`, which may itself be only the start of what the recording has. */
function select(table: Rows<AnyRow>, rows: AnyRow[], ...notes: string[]): Selected {
  const { length } = table.rows;
  const lack = `This report holds the first ${count(length)} of ${count(length + table.omitted)} rows. \`optscope view\` has all.`;
  return {
    ...table,
    warnings: [...(table.omitted ? [lack] : []), ...notes, ...table.warnings],
    source: sourceOf(rows),
    rowAt: (index) => rows[index] as AnyRow,
  };
}

/** The rows whose cells have these values. A value that is undefined selects all. */
function having(rows: AnyRow[], values: Given): AnyRow[] {
  const wanted = Object.entries(values).filter(([, value]) => value !== undefined);
  return rows.filter((row) => wanted.every(([key, value]) => String(row[key]) === value));
}

/** One row for each value of `key`, with the sums of some columns. The first of those decides the order. */
function addUp(rows: AnyRow[], key: string, summed: [string, ...string[]]): AnyRow[] {
  const groups = new Map<unknown, AnyRow>();
  for (const row of rows) {
    const sums = groups.get(row[key]);
    if (!sums) groups.set(row[key], { ...row });
    else for (const each of summed) sums[each] = Number(sums[each]) + Number(row[each]);
  }
  return [...groups.values()].sort((a, b) => Number(b[summed[0]]) - Number(a[summed[0]]));
}

async function selectFunctions({ module, template }: Given): Promise<Selected> {
  const table = await allFunctions();
  const functions = table.rows.filter((row) => row.symbol !== null);
  return select(table, having(functions, { module_id: module, template }));
}

async function selectPairs({ module, pass }: Given): Promise<Selected> {
  const pairs = await allPairs();
  const found = pairs.where(
    (owner, row) => (!module || owner.module_id === Number(module)) && (!pass || row.pass === pass),
  );
  const { warnings } = await stored("top", { by: "pass" });
  return {
    hidden: 0,
    title: null,
    warnings: [...pairs.warnings, ...warnings],
    source: pairs.sourceOf(found),
    rowAt: (index) => pairs.rowOf(found[index] as number),
  };
}

async function selectOfModule(
  name: "top" | "size" | "hot",
  by: string,
  module: string,
): Promise<Selected> {
  if (holds(name, { by, module })) {
    const own = await stored(name, { by, module });
    return select(own, own.rows);
  }
  const [table, summary] = await Promise.all([stored(name, { by }), stored("summary")]);
  if (name === "hot" || by === "module")
    return select(table, having(table.rows, { module_id: module }));
  if (by === "package") {
    const rows = having((await stored("top", { by: "module" })).rows, { module_id: module });
    return select(
      table,
      rows.map((row) => ({ ...row, modules: 1 })),
    );
  }
  if (by === "pass") {
    const pairs = await allPairs();
    const rows = pairs.where((owner) => owner.module_id === Number(module)).map(pairs.rowOf);
    return select(table, addUp(rows, "pass", ["self_ns", "share", "runs"]), ...pairs.warnings);
  }
  if (by === "template") {
    const functions = await allFunctions();
    const templates = new Set(table.rows.map((row) => row.template));
    const rows = having(functions.rows, { module_id: module }).map((row) => ({
      ...row,
      template: templates.has(row.template) ? row.template : "(not a template)",
      share: Number(row.self_ns) / summary.cpu_ns,
      copies: Number(row.symbol !== null),
    }));
    const summed = ["share", "copies", "instructions_before", "code_bytes"];
    return select(functions, addUp(rows, "template", ["self_ns", ...summed]));
  }
  const lack =
    "This report has this table only for the costliest modules, so these rows are of the whole build.";
  return summary.modules > 1 ? select(table, table.rows, lack) : select(table, table.rows);
}

async function selectRemarks({ by, pass, name, kind, module, symbol }: Given): Promise<Selected> {
  const table = await stored("remarks", { by });
  if (by && !(kind ?? module ?? symbol)) return select(table, table.rows);
  const all = having((await stored("remarks")).rows, { pass, name, kind, module_id: module });
  const rows = all.filter((row) => !symbol || row.symbol === symbol || row.function === symbol);
  if (!by) {
    const folded =
      "A report lists each remark once, under the first function that has a copy of it, and counts the copies in the whole build.";
    return (module ?? symbol) ? select(table, rows, folded) : select(table, rows);
  }
  const keyOf = (row: AnyRow): string => `${String(row.pass)} ${String(row.name)}`;
  const names = new Map(table.rows.map((row) => [keyOf(row), row]));
  const counted = rows.map((row) => ({
    ...names.get(keyOf(row)),
    count: row.count,
    key: keyOf(row),
  }));
  return select(table, addUp(counted, "key", ["count"]));
}

async function selectRows(name: TableName, given: Given): Promise<Selected> {
  const { by, module } = given;
  if (name === "functions") return selectFunctions(given);
  if (name === "remarks") return selectRemarks(given);
  if (name === "top" && by === "pair") return selectPairs(given);
  if (name !== "files" && by && module) return selectOfModule(name, by, module);
  const table = await stored(name, { by });
  return select(table, table.rows);
}

// A table asks for page after page of the same rows.
let latest: { key: string; arranged: Promise<[Selected, number[]]> } | undefined;

export async function answerTable(name: TableName, given: Given): Promise<Rows<AnyRow>> {
  const { offset, limit, ...others } = given;
  const key = JSON.stringify([name, others]);
  if (latest?.key !== key)
    latest = {
      key,
      arranged: selectRows(name, others).then((all) => [all, arrange(all.source, others)]),
    };
  const [{ rowAt, hidden, title, warnings }, order] = await latest.arranged;
  const first = Number(offset ?? 0);
  const rows = order.slice(first, first + (Number(limit ?? USUAL_LIMIT) || Infinity)).map(rowAt);
  return { rows, omitted: order.length - rows.length, hidden, title, warnings };
}
