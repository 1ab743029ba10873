// Answering questions in an exported report, which has no server.
import type { AnyRow, Answers } from "./answers";
import type { Reply } from "./reply";
import { answerBreakdown, answerFunction } from "./report/breakdown";
import { allFunctions } from "./report/pairs";
import { holds, isReport, stored, unpack } from "./report/stored";
import { answerTable } from "./report/tables";
import { present, type Given, type Parameters } from "./route";

export { isReport };

/** A report has only the user's own source files. */
export const canShowFile = (file: string): boolean => !isReport || holds("annotations", { file });

async function search(text: string): Promise<object> {
  const has = (name: unknown): boolean => String(name).toLowerCase().includes(text.toLowerCase());
  const matches = async (by: string): Promise<AnyRow[]> =>
    (await stored("top", { by })).rows
      .filter((row) => has(row[by]))
      .map((row) => ({ id: row.module_id, name: row[by], self_ns: row.self_ns }));
  const isWhole = ({ short_name: name }: AnyRow): number => Number(name === text);
  const functions = (await allFunctions()).rows
    .filter((row) => row.symbol && [row.function, row.short_name, row.symbol].some(has))
    .sort((a, b) => isWhole(b) - isWhole(a));
  return {
    functions,
    function_count: functions.length,
    passes: await matches("pass"),
    modules: await matches("module"),
    files: (await stored("files")).rows.filter(
      (row) => has(row.location) && canShowFile(row.location),
    ),
  };
}

function compute(name: keyof Answers, given: Given): Promise<object> | undefined {
  if (name === "search") return search(given.q ?? "");
  if (name === "function") return answerFunction(given);
  if (name === "breakdown") return holds(name, given) ? undefined : answerBreakdown(given);
  if (name === "size" && given.by === "line") return undefined;
  if (
    name === "functions" ||
    name === "top" ||
    name === "remarks" ||
    name === "size" ||
    name === "hot" ||
    name === "files"
  )
    return answerTable(name, given);
  return undefined;
}

export async function askReport(name: keyof Answers, parameters: Parameters): Promise<Reply> {
  const computed = compute(name, Object.fromEntries(present(parameters)));
  return computed ? { value: await computed, bytes: 0 } : unpack(name, parameters);
}
