// What the program answers to each question: src/server/answer_*.c. Rows have the keys that the
// same query has on the command line.

export interface Notes {
  omitted: number;
  hidden: number;
  title: string | null;
  warnings: string[];
}

export type Rows<Row> = Notes & { rows: Row[] };
export type Cell = string | number | boolean | null;
export type AnyRow = Partial<Record<string, Cell>>;
export type Kind = "passed" | "missed" | "analysis" | "failure";

export interface Summary extends Notes {
  modules: number;
  functions: number;
  remarks: number;
  pairs: number;
  traced_modules: number;
  samples: number;
  wall_ns: number | null;
  cpu_ns: number;
  llvm_ns: number;
  frontend_ns: number;
  optimizer_ns: number;
  codegen_ns: number;
  peak_bytes: number | null;
  command: string | null;
  root: string;
  recording: string;
  old_recording: string | null;
  has_byte_origins: boolean;
  hosts: { host: string; llvm_version: string }[];
}

export type Named = {
  function: string | null;
  symbol: string | null;
  module_id: number | null;
};

export type FunctionRow = Named & {
  module: string;
  phase: string;
  self_ns: number | null;
  instructions_before: number | null;
  instructions_after: number | null;
  code_bytes: number | null;
  fate: string | null;
  samples: number | null;
};

export interface PassTime {
  pass: string;
  stage: string;
  kind: string;
  self_ns: number;
  runs: number;
}

export interface Part {
  level: number;
  kind: "module" | "function" | "pass" | "rest";
  id: number;
  value: number;
  count: number;
  name: string;
  symbol: string | null;
  module_id: number | null;
  stage: string | null;
}

export interface Compiler {
  process_id: number;
  subject: string | null;
  host: string;
  start_ns: number;
  wall_ns: number;
  cpu_ns: number;
  module_id: number | null;
}

export interface LongPass extends Named {
  process_id: number;
  thread: number;
  start_ns: number;
  wall_ns: number;
  cpu_ns: number;
  pass: string;
  stage: string;
}

export interface Slow extends Named {
  self_ns: number;
  share: number;
  pass: string | null;
  template: string | null;
  cause: string | null;
  advice: string | null;
}

export interface Place {
  file: string | null;
  line: number | null;
  column?: number | null;
}

export interface Verdict extends Named, Place {
  callee: string | null;
  outcome: string;
  cause: string | null;
  advice: string | null;
  status: "verified" | "no-fix" | "untried" | null;
  result: string | null;
  promise: string | null;
  hint: string | null;
  caveat: string | null;
  patch: string | null;
  tried: string | null;
  copies: number;
  blame: (Place & { source: string | null; role: string })[];
  experiments: { change: string; scope: string; works: boolean; result: string | null }[];
}

export interface Topic {
  kind: Kind;
  pass: string;
  name: string;
  weight: number;
  meaning: string | null;
  advice: string | null;
}

export interface PackedAnnotations extends Notes {
  file: string;
  notes: number[];
  samples: number[];
  topics: Topic[];
  texts: string[];
  functions: Named[];
}

export interface Step {
  step: number;
  phase: string;
  form: string;
  instructions: number;
  change: number;
  blocks: number | null;
  run: number | null;
  pass: string;
  note: string | null;
  stage: string;
}

export interface Version {
  form: string;
  text: string;
  files: (string | null)[];
  places: number[];
}

export interface TwoVersions extends Notes {
  before: Version;
  after: Version;
  partners: number[];
}

export type Change = Named & {
  change: string;
  direction: string;
  file: string | null;
  line: number | null;
  old_line: number | null;
  by: number | null;
  location: string | null;
  pass: string | null;
  callee: string | null;
  old: string | number | null;
  new: string | number | null;
  unit: string | null;
  cause: string | null;
};

export interface Divergence {
  change: "parting" | "size";
  effect: number;
  old_step: number;
  new_step: number;
  pass: string;
  cause: string | null;
}

export type FileRow = { location: string; bytes: number | null; own: boolean };
type Match = { id: number; name: string; self_ns: number };

export interface Answers {
  summary: Summary;
  top: Rows<AnyRow>;
  size: Rows<AnyRow>;
  hot: Rows<AnyRow>;
  remarks: Rows<AnyRow>;
  functions: Rows<FunctionRow>;
  slow: Rows<Slow>;
  breakdown: Rows<Part> & { module?: string; function: FunctionRow[] };
  compilers: Rows<Compiler>;
  "long-passes": Rows<LongPass>;
  search: Notes & {
    functions: FunctionRow[];
    function_count: number;
    passes: Match[];
    modules: Match[];
    files: FileRow[];
  };
  files: Rows<FileRow>;
  text: Uint8Array;
  annotations: PackedAnnotations;
  why: Rows<Verdict>;
  function: Notes & { function: FunctionRow[]; replay_ns: number; passes: PassTime[] };
  history: Rows<Step>;
  step: TwoVersions;
  line: Notes & { instructions: number[] };
  ir: Rows<{ text: string }>;
  diff: Rows<Change>;
  "diff-function": Rows<Divergence>;
  "step-pair": TwoVersions;
  "line-pairs": Notes & { partners: number[] };
}
