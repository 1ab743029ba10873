// Names for parts of the answers. Their types come from the table of questions in src/ask:
// scripts/lint writes generated/questions.d.ts with `optscope --generate typescript`.
import type { Answers as Generated, Notes, Row } from "../generated/questions";

export type Rows<Item> = Notes & { rows: Item[] };
export type Cell = string | number | boolean | null;
export type AnyRow = Partial<Record<string, Cell>>;

/** The page reads these by key, since their columns depend on the parameter "by". */
type Grouped = "top" | "hot" | "size" | "remarks";

export type Answers = Omit<Generated, Grouped | "why"> &
  Record<Grouped, Rows<AnyRow>> & { why: Rows<Verdict> };

export type Named = Pick<Row<"slow">, "function" | "symbol" | "module_id">;
export type Place = Pick<Row<"why">, "file" | "line"> & { column?: number | null };

export type Summary = Answers["summary"];
export type FunctionRow = Row<"functions">;
export type Part = Row<"breakdown">;
export type Compiler = Row<"compilers">;
export type LongPass = Row<"long-passes">;
export type PathStep = Row<"critical-path">;
export type Results = Answers["results"];
export type Result = Row<"results">;
export type SavedAnswer = Results["answers"][number];
export type Slow = Row<"slow">;
export type Change = Row<"diff">;
export type Divergence = Row<"diff-function">;
export type Step = Pick<
  Row<"history">,
  "step" | "phase" | "form" | "instructions" | "change" | "run" | "pass" | "note" | "stage"
> & { blocks: number | null };
export type TwoVersions = Answers["step"];
export type Version = TwoVersions["before"];
export type PackedAnnotations = Answers["annotations"];
export type Topic = PackedAnnotations["topics"][number];
export type Kind = Topic["kind"];

/** With what two of its JSON columns hold. */
export type Verdict = Row<"why"> & {
  blame: (Place & { source: string | null; role: string })[];
  experiments: { change: string; scope: string; works: boolean; result: string | null }[];
};
