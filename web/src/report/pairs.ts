// A report's functions, and the time of each pass on each: include_pairs() in src/front/html/html.c.
import type { AnyRow, Answers, FunctionRow } from "../answers";
import type { RowSource } from "../arrange";
import { count } from "../format";
import { stored, unpack } from "./stored";

export const allFunctions = (): Promise<Answers["functions"]> => stored("functions", { all: 1 });

function readVarints(bytes: Uint8Array): Float64Array {
  const numbers = new Float64Array(bytes.reduce((ends, byte) => ends + Number(byte < 128), 0));
  let [at, scale] = [0, 1];
  for (const byte of bytes) {
    numbers[at] = (numbers[at] as number) + (byte % 128) * scale;
    scale = byte < 128 ? 1 : scale * 128;
    if (byte < 128) at++;
  }
  return numbers;
}

/** Pairs go by their numbers, from the slowest. */
export interface Pairs {
  /** The pairs for which this holds. */
  where: (test: (owner: FunctionRow, pass: AnyRow) => boolean) => number[];
  rowOf: (pair: number) => AnyRow;
  sourceOf: (pairs: number[]) => RowSource;
  /** A warning, if the report holds only some. */
  warnings: string[];
}

async function load(): Promise<Pairs> {
  const [packed, functions, passes, summary] = await Promise.all([
    unpack("pairs", {}),
    allFunctions(),
    stored("top", { by: "pass" }),
    stored("summary"),
  ]);
  const numbers = readVarints(packed.value as Uint8Array);
  const held = numbers.length / 4;
  const [owners, passIds, runs, times] = [0, 1, 2, 3].map((index) =>
    numbers.subarray(index * held, (index + 1) * held),
  ) as [Float64Array, Float64Array, Float64Array, Float64Array];
  for (let pair = held - 2; pair >= 0; pair--)
    times[pair] = (times[pair] as number) + (times[pair + 1] as number);

  const functionsById = new Map(functions.rows.map((row) => [row.function_id, row]));
  const ownerOf = (pair: number): FunctionRow =>
    functionsById.get(owners[pair] as number) as FunctionRow;
  const passOf = (pair: number): AnyRow => passes.rows[passIds[pair] as number] ?? {};
  const figures: Partial<Record<string, (pair: number) => number>> = {
    self_ns: (pair) => times[pair] as number,
    share: (pair) => (times[pair] as number) / summary.cpu_ns,
    runs: (pair) => runs[pair] as number,
  };
  const column: RowSource["column"] = (key) =>
    figures[key] ??
    ((pair: number) => (key === "pass" ? passOf(pair) : (ownerOf(pair) as AnyRow))[key]);
  const lack = `This report holds the slowest ${count(held)} of ${count(summary.pairs)} pairs of pass and function. \`optscope view\` has all.`;
  return {
    where: (test) => {
      const found = [];
      for (let pair = 0; pair < held; pair++)
        if (functionsById.has(owners[pair] as number) && test(ownerOf(pair), passOf(pair)))
          found.push(pair);
      return found;
    },
    rowOf: (pair) => ({
      ...ownerOf(pair),
      ...passOf(pair),
      ...Object.fromEntries(Object.keys(figures).map((key) => [key, column(key)(pair)])),
    }),
    sourceOf: (pairs) => ({
      count: pairs.length,
      column: (key) => {
        const cellOf = column(key);
        return (row) => cellOf(pairs[row] as number);
      },
    }),
    warnings: held < summary.pairs ? [lack] : [],
  };
}

let loaded: Promise<Pairs> | undefined;

export const allPairs = (): Promise<Pairs> => (loaded ??= load());
