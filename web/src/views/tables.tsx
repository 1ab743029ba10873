import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { AnyRow } from "../answers";
import { useAnswer } from "../ask";
import { bytes, count } from "../format";
import { useSettled, useSummary, useTitle } from "../hooks";
import { toPlace } from "../links";
import { AnswerTable } from "../parts/answer_table";
import { figure, largest, measure, placeColumn, rowCount } from "../parts/columns";
import { Chip, Choice, FilterField } from "../parts/controls";
import { Pending, Warnings } from "../parts/states";
import { arrangementOf, Table, useArrangement, type Column } from "../parts/table";
import { address, type Given, type Parameters } from "../route";
import { NoRemarks } from "./findings";
import { tableKinds, type TableKind } from "./table_kinds";

const PAGE = 200;

interface Props {
  kind: TableKind;
  given: Given;
}

function hintFor(kind: TableKind, { module, pass, template }: Given): string {
  if (module ?? pass ?? template)
    return "Remove a filter above, with its ×, to see more of the build.";
  return (
    kind.hint ?? "Nothing of this kind was recorded. The overview says what the build compiled."
  );
}

/** There may be millions of functions, so the program orders them, and sends what is in view. */
function Paged({ kind, given, isTyping }: Props & { isTyping: boolean }): JSX.Element {
  const summary = useSummary();
  const [range, setRange] = useState([0, 0]);
  const { module, template } = given;
  const page = (index: number, of = given): Parameters => ({
    ...{ module, template, offset: index * PAGE, limit: PAGE },
    ...arrangementOf(of, kind.columns([], given, summary)),
  });
  const [low = 0, high = 0] = range.map((row) => Math.floor(row / PAGE));
  const first = useAnswer("functions", page(0));
  const pages = new Map([
    [low, useAnswer("functions", first.value !== undefined && page(low)).value],
    [high, useAnswer("functions", first.value !== undefined && page(high)).value],
  ]);
  const slowest =
    useAnswer("functions", first.value !== undefined && page(0, {})).value?.rows ?? [];
  if (!first.value) return <Pending asked={first} />;
  const total = first.value.rows.length + first.value.omitted;
  return (
    <>
      <Warnings of={first.value.warnings} />
      <Table<AnyRow>
        label={kind.label}
        columns={kind.columns([...slowest, ...first.value.rows], given, summary)}
        count={total}
        rowAt={(index) => pages.get(Math.floor(index / PAGE))?.rows[index % PAGE]}
        given={given}
        order={kind.order}
        hint={hintFor(kind, given)}
        isBusy={isTyping}
        onRange={(from, to) => {
          setRange([from, to]);
        }}
      />
      <footer>{rowCount(total, "function", given.q)}</footer>
    </>
  );
}

function AllFunctions({ kind, given }: Props): JSX.Element {
  const settled = { ...given, q: useSettled(given.q, 150) };
  const arrangement = useArrangement(kind.label, settled);
  return <Paged key={arrangement} kind={kind} given={settled} isTyping={settled.q !== given.q} />;
}

function Listed({ kind, given }: Props): JSX.Element {
  const summary = useSummary();
  const { module, pass } = given;
  return (
    <AnswerTable
      label={kind.label}
      question={kind.question}
      parameters={{ by: kind.by ?? given.by, module, pass }}
      columns={(rows) => kind.columns(rows, given, summary)}
      given={given}
      order={kind.order}
      hint={hintFor(kind, given)}
    />
  );
}

export function ModuleChip({ module }: { module: string }): JSX.Element {
  return <Chip lifts={["module"]}>in {module}</Chip>;
}

export function Tables({ given }: { given: Given }): JSX.Element {
  const summary = useSummary();
  const kinds = Object.entries(tableKinds);
  const by = given.by && Object.hasOwn(tableKinds, given.by) ? given.by : "function";
  const kind = tableKinds[by] as TableKind;
  useTitle(kind.label);
  const Body = kind.question === "functions" ? AllFunctions : Listed;
  const pass = by === "pair" ? given.pass : undefined;
  const template = by === "function" ? given.template : undefined;
  return (
    <div class="with-menu">
      <nav class="menu" aria-label="Tables">
        {kinds.map(([name, each], index) => (
          <>
            {each.group !== kinds[index - 1]?.[1].group && <h2>{each.group}</h2>}
            <a
              class={each.lack?.(summary) ? "muted" : undefined}
              href={address("tables", { by: name, module: given.module })}
              aria-current={name === by}
            >
              {each.label}
            </a>
          </>
        ))}
      </nav>
      <div class="column">
        <div class="toolbar">
          <h1>{kind.label}</h1>
          {given.module && <ModuleChip module={given.module} />}
          {pass && <Chip lifts={["pass"]}>{pass}</Chip>}
          {template && <Chip lifts={["template"]}>copies of {template}</Chip>}
          {given.module && summary.remarks > 0 && (
            <a href={address("remarks", { module: given.module })}>Its remarks</a>
          )}
          <span class="grow" />
          <FilterField value={given.q} />
        </div>
        {kind.lack?.(summary) || <Body kind={kind} given={{ ...given, by, pass, template }} />}
      </div>
    </div>
  );
}

function FilesWithRemarks({ given }: { given: Given }): JSX.Element {
  return (
    <AnswerTable
      label="Files"
      question="remarks"
      parameters={{ by: "file" }}
      columns={(rows) => [
        placeColumn("File"),
        measure("count", "Remarks", largest(rows, "count"), count),
        figure("missed", "Missed"),
        figure("analysis", "Analysis"),
        figure("passed", "Passed"),
      ]}
      given={given}
      order="count"
      hint="Your own files have only routine remarks. Choose All, above, to see every file."
      note={() => "Routine remarks are not counted."}
    />
  );
}

const fileColumns: Column[] = [
  {
    ...placeColumn("File"),
    href: ({ location }) => toPlace({ file: String(location), line: null }),
  },
  { key: "own", label: "Whose", width: 180, show: (row) => (row.own ? "yours" : "a dependency's") },
  figure("bytes", "Text", bytes),
];

function AllFiles({ given }: { given: Given }): JSX.Element {
  return (
    <AnswerTable
      label="All files"
      question="files"
      parameters={{}}
      columns={() => fileColumns}
      given={given}
      hint="No remark has a place in the source. Build with line tables, such as clang's -gline-tables-only."
    />
  );
}

export function Files({ given }: { given: Given }): JSX.Element {
  const { remarks } = useSummary();
  useTitle("Source files");
  if (!remarks) return <NoRemarks />;
  return (
    <div class="column">
      <div class="toolbar">
        <h1>Source files</h1>
        <Choice
          name="show"
          value={given.show}
          options={[
            ["own", "Yours"],
            ["all", "All"],
          ]}
        />
        <span class="grow" />
        <FilterField value={given.q} />
      </div>
      {given.show ? <AllFiles given={given} /> : <FilesWithRemarks given={given} />}
    </div>
  );
}
