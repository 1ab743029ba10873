// The tables: the question behind each, and its columns.
import type { JSX } from "preact";
import type { AnyRow, Named, Summary } from "../answers";
import { count, duration } from "../format";
import { toFunction, toTemplate } from "../links";
import {
  figure,
  functionColumn,
  largest,
  measure,
  moduleColumn,
  passColumn,
  placeColumn,
  quiet,
  shareOf,
} from "../parts/columns";
import { Empty } from "../parts/states";
import type { Column } from "../parts/table";
import type { Given } from "../route";

export interface TableKind {
  label: string;
  group: string;
  question: "top" | "size" | "hot" | "functions";
  by?: string;
  order: string;
  columns: (rows: AnyRow[], given: Given, summary: Summary) => Column[];
  /** Why it may have no rows. */
  hint?: string;
  /** What to show in its place, if the recording lacks what it needs. */
  lack?: (summary: Summary) => JSX.Element | false;
}

const share = shareOf("build");

/** Imported files have only wall times. Where they are mixed with CPU times, each is marked. */
function time(rows: AnyRow[], summary: Summary, key = "self_ns"): Column {
  const isWall = summary.clock === "wall";
  const column = measure(key, isWall ? "Wall time" : "CPU time", largest(rows, key));
  const mark = (row: AnyRow): string => (!isWall && row.clock === "wall" ? " wall" : "");
  return { ...column, show: (row) => [column.show?.(row), mark(row)] };
}

const size = (rows: AnyRow[], key = "bytes", label = "Bytes"): Column =>
  measure(key, label, largest(rows, key), count);
const text = (key: string, label: string): Column => ({ key, label, width: 3 });
const path = (key: string, label: string): Column => ({
  ...text(key, label),
  show: (row) => <span class="path">{row[key]}</span>,
});

const lacksTime: TableKind["lack"] = (summary) =>
  !summary.llvm_ns && (
    <Empty title="The recording has no times of passes" command="optscope record -- make" />
  );

const lacksOrigins: TableKind["lack"] = (summary) =>
  !summary.has_byte_origins && (
    <Empty
      title="The recording does not say where bytes came from"
      command="optscope record --collect +bytes -- make"
    />
  );

const timed = (label: string, order: string, columns: TableKind["columns"]): TableKind => ({
  label,
  group: "Time in LLVM",
  question: "top",
  order,
  columns,
  lack: lacksTime,
});

const whole = (label: string, columns: TableKind["columns"]): TableKind => ({
  label,
  group: "Whole compiles",
  question: "top",
  order: "cpu_ns",
  columns,
});

const wholeTimes = (rows: AnyRow[], summary: Summary): Column[] => [
  time(rows, summary, "cpu_ns"),
  share,
  figure("frontend_ns", "Front end", duration),
];

const ofFrontEnd = (label: string, key: string, heading: string): TableKind => ({
  label,
  group: "Front end",
  question: "top",
  order: "total_ns",
  hint: "Clang reports only what takes it half a millisecond or more.",
  columns: (rows, _, summary) => [
    ...(key === "header"
      ? [path(key, heading), path("parent", "Mostly through")]
      : [text(key, heading)]),
    time(rows, summary, "total_ns"),
    share,
    figure("self_ns", "Self", duration),
    figure("count", "Count"),
  ],
  lack: (summary) =>
    !summary.traced_modules && (
      <Empty
        title="The recording has no times of clang's front end"
        command="optscope record --collect +frontend -- make"
      />
    ),
});

const hot = (label: string, by: string, first: Column[]): TableKind => ({
  label,
  group: "Run time",
  question: "hot",
  by,
  order: "samples",
  columns: (rows) => [...first, size(rows, "samples", "Samples"), shareOf("samples")],
  lack: (summary) =>
    !summary.samples && (
      <Empty title="The recording has no samples" command="optscope profile -- ./program">
        Run the program that was built:
      </Empty>
    ),
});

export const tableKinds: Record<string, TableKind> = {
  function: {
    ...timed("Functions", "self_ns", (rows, _, summary) => [
      functionColumn,
      moduleColumn,
      time(rows, summary),
      figure("instructions_before", "IR before"),
      figure("instructions_after", "IR after"),
      figure("code_bytes", "Bytes"),
      ...(summary.samples ? [figure("samples", "Samples")] : []),
    ]),
    question: "functions",
    lack: () => false,
  },
  pass: timed("Passes", "self_ns", (rows, given, summary) => [
    passColumn(given.module),
    quiet("pipeline_name", "In options", 1.2),
    quiet("kind", "Kind", 90),
    time(rows, summary),
    share,
    figure("runs", "Runs"),
  ]),
  pair: timed("Passes on functions", "self_ns", (rows, given, summary) => [
    {
      ...functionColumn,
      href: (row) => toFunction(row as Named, { pass: String(row.pass) }),
    },
    passColumn(given.module),
    moduleColumn,
    time(rows, summary),
    share,
    figure("runs", "Runs", count, 70),
  ]),
  template: timed("Templates", "self_ns", (rows, given, summary) => [
    {
      ...text("template", "Template"),
      href: ({ template }) =>
        template === "(not a template)" ? undefined : toTemplate(String(template), given.module),
    },
    time(rows, summary),
    share,
    figure("copies", "Copies"),
    figure("instructions_before", "IR before"),
    figure("code_bytes", "Bytes"),
  ]),
  module: whole("Modules", (rows, _, summary) => [
    moduleColumn,
    quiet("host", "Host", 80),
    quiet("opt_level", "Level", 66),
    ...wholeTimes(rows, summary),
    figure("optimizer_ns", "Optimizer", duration),
    figure("codegen_ns", "Codegen", duration),
    figure("functions", "Functions"),
  ]),
  package: whole("Packages", (rows, _, summary) => [
    text("package", "Package"),
    ...wholeTimes(rows, summary),
    figure("self_ns", "LLVM", duration),
    figure("modules", "Modules"),
  ]),
  header: ofFrontEnd("Headers", "header", "Header"),
  instantiation: ofFrontEnd("Instantiations", "instantiation", "Instantiation"),
  "template-set": ofFrontEnd("Template sets", "template", "Template"),
  file: {
    label: "Files",
    group: "Code size",
    question: "size",
    order: "bytes",
    columns: (rows) => [placeColumn("File"), size(rows), shareOf("code")],
    lack: lacksOrigins,
  },
  inlinee: {
    label: "Inlined functions",
    group: "Code size",
    question: "size",
    order: "excess_bytes",
    hint: "No function was inlined, or the build has no line tables to show it.",
    columns: (rows) => [
      { ...text("short_name", "Function"), fullKey: "inlinee" },
      placeColumn("Defined at"),
      size(rows, "excess_bytes", "Excess"),
      figure("total_bytes", "With callees"),
      figure("bytes", "Own bytes"),
      figure("places", "Places"),
    ],
    lack: lacksOrigins,
  },
  hot: hot("Hot functions", "function", [
    functionColumn,
    moduleColumn,
    figure("self_ns", "Compile time", duration, 110),
  ]),
  "hot-line": hot("Hot lines", "line", [placeColumn("Line"), functionColumn]),
};
