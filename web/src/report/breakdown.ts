// The treemap of a report, and its page for one function. src/ask/breakdown.c answers these for a
// recording, and explains the rows.
import type { AnyRow, FunctionRow } from "../answers";
import { count } from "../format";
import type { Given } from "../route";
import { allFunctions, allPairs } from "./pairs";
import { stored } from "./stored";

const MOST_PARTS = 150;
const INNER_PARTS = 400;
const NO_NOTES = { omitted: 0, hidden: 0, title: null, warnings: [] };

const withoutPromotion = (symbol: string | null | undefined): string =>
  (symbol ?? "").replace(/\.llvm\.\d+$/, "");

/** Rust's legacy symbols end in a hash, and its newer ones have one for each crate. */
const withoutHashes = (symbol: string | null | undefined): string =>
  withoutPromotion(symbol).replace(/17h[\da-f]{16}E$|(?<=^_R.*)Cs[\da-zA-Z]+_/g, "");

/** The copies of the one function whose symbol differs only in its hashes, if there is just one. */
function findRehashed(rows: FunctionRow[], { symbol, module }: Given): FunctionRow[] {
  const wanted = withoutHashes(symbol);
  const alike = rows.filter((row) => row.symbol && withoutHashes(row.symbol) === wanted);
  const inModule = alike.filter((row) => row.module_id === Number(module));
  const found = inModule.length ? inModule : alike;
  return new Set(found.map((row) => withoutPromotion(row.symbol))).size === 1 ? found : [];
}

async function findFunction(given: Given): Promise<FunctionRow> {
  const { symbol, module } = given;
  const { rows, omitted } = await allFunctions();
  const same = rows.filter((row) => row.symbol === symbol || row.function === symbol);
  const copies = same.length ? same : findRehashed(rows, given);
  const others = copies.filter((row) => module === undefined || row.linkage !== "local");
  const found =
    copies.find((row) => row.module_id === Number(module)) ??
    others.find((row) => row.linkage !== "imported") ??
    others[0];
  if (found) return found;
  throw new Error(
    omitted
      ? `This report holds the slowest ${count(rows.length)} functions, and \`${symbol ?? ""}\` is not among them. \`optscope view\` has all.`
      : `This report has no function \`${symbol ?? ""}\`. If the link is from an earlier report, the function has since been renamed or removed.`,
  );
}

async function passesOf(functions: Set<unknown>): Promise<AnyRow[]> {
  const pairs = await allPairs();
  return pairs.where((owner) => functions.has(owner.function_id)).map(pairs.rowOf);
}

export async function answerFunction(given: Given): Promise<object> {
  const row = await findFunction(given);
  const passes = await passesOf(new Set([row.function_id]));
  const { warnings } = await allPairs();
  return { ...NO_NOTES, warnings, function: [row], passes, replay_ns: 0 };
}

type Part = AnyRow & { value: number };

const total = (parts: Part[]): number => parts.reduce((sum, part) => sum + part.value, 0);

const largestFirst = (parts: Part[]): Part[] =>
  parts.filter((part) => part.value > 0).sort((a, b) => b.value - a.value);

function groupBy<Row extends AnyRow>(rows: Row[], key: string): Map<unknown, Row[]> {
  const groups = new Map<unknown, Row[]>();
  for (const row of rows) if (!groups.get(row[key])?.push(row)) groups.set(row[key], [row]);
  return groups;
}

/** The first `most` parts, and one for the rest. */
function level(depth: number, kind: string, parts: Part[], most: number): Part[] {
  const rest = parts.slice(most);
  const last = { kind: "rest", id: 0, value: total(rest), count: rest.length, name: kind };
  return [...parts.slice(0, most), ...(rest.length ? [last] : [])].map((part) => ({
    ...{ level: depth, kind, count: 1, symbol: null, stage: null },
    ...part,
  }));
}

const passParts = (pairs: AnyRow[] = []): Part[] =>
  largestFirst(
    pairs.map(({ pass, stage, self_ns: ns }) => ({ name: pass, stage, value: Number(ns) })),
  );

export async function answerBreakdown(given: Given): Promise<object> {
  const byBytes = given.by === "bytes";
  const modules = groupBy((await stored("top", { by: "module" })).rows, "module_id");
  const functions = groupBy((await allFunctions()).rows, "module_id");
  const within = given.symbol ? await findFunction(given) : undefined;
  const module = modules.get(within?.module_id ?? Number(given.module))?.[0];

  const functionParts = (id: unknown): Part[] => {
    const frontEnd = byBytes ? 0 : Number(modules.get(id)?.[0]?.frontend_ns);
    return largestFirst([
      ...(functions.get(id) ?? []).map((row) => ({
        ...row,
        ...{ id: row.function_id, name: row.function },
        value: Number(byBytes ? row.code_bytes : row.self_ns),
      })),
      { kind: "frontend", id: 0, name: "(front end)", stage: "frontend", value: frontEnd },
    ]);
  };
  const moduleParts = (): Part[] =>
    largestFirst(
      [...modules.values()]
        .flat()
        .map(({ module_id: id, module: name, lto_phase: phase, cpu_ns: ns }) => ({
          ...{ id, module_id: id, name: phase ? `${String(name)} (${String(phase)})` : name },
          value: byBytes ? total(functionParts(id)) : Number(ns),
        })),
    );

  const [kind, innerKind] = within
    ? ["pass"]
    : module
      ? ["function", "pass"]
      : ["module", "function"];
  const all = within
    ? passParts(await passesOf(new Set([within.function_id])))
    : module
      ? functionParts(module.module_id)
      : moduleParts();
  const outer = level(0, kind, all.slice(Number(given.skip ?? 0)), MOST_PARTS);
  const hasPasses = innerKind === "pass" && !byBytes;
  const pairs = groupBy(
    hasPasses ? await passesOf(new Set(outer.map(({ id }) => id))) : [],
    "function_id",
  );
  const whole = total(outer);
  const rows = outer.flatMap((part) => {
    const room = Math.min(MOST_PARTS, Math.floor((INNER_PARTS * part.value) / whole));
    if (!innerKind || room < 2 || !part.id) return [part];
    const inner = innerKind === "pass" ? passParts(pairs.get(part.id)) : functionParts(part.id);
    return [part, ...level(1, innerKind, inner, room)];
  });
  return { ...NO_NOTES, rows, module: module?.module, function: within ? [within] : [] };
}
