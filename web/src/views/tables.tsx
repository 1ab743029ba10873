import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { AnyRow } from "../answers";
import { useAnswer } from "../ask";
import { bytes, count, counted } from "../format";
import { useSettled, useSummary, useTitle } from "../hooks";
import { isReport } from "../offline";
import { figure, Footer, largest, measure, placeColumn, quiet } from "../parts/columns";
import { Chip, Choice, FilterField } from "../parts/controls";
import { Pending, Warnings } from "../parts/states";
import { sortParameter, Table, useArrangement, useRowParameters, WholeTable } from "../parts/table";
import { address, type Given } from "../route";
import { NoRemarks } from "./findings";
import { tableKinds, type TableKind } from "./table_kinds";

const PAGE = 200;

interface Props {
  kind: TableKind;
  given: Given;
}

/** There may be millions of functions, so the program orders them, and sends what is in view. */
function Paged({ kind, given }: Props): JSX.Element {
  const summary = useSummary();
  const [range, setRange] = useState([0, 0]);
  const { module, template, sort, up, q } = given;
  const page = (index: number): Record<string, string | number | undefined> => ({
    ...{ module, template, sort: sortParameter(given), filter: q },
    ...{ offset: index * PAGE, limit: PAGE },
  });
  const [low = 0, high = 0] = range.map((row) => Math.floor(row / PAGE));
  const first = useAnswer("functions", page(0));
  const pages = new Map([
    [low, useAnswer("functions", first.value !== undefined && page(low)).value],
    [high, useAnswer("functions", first.value !== undefined && page(high)).value],
  ]);
  const slowest = useAnswer("functions", { module, offset: 0, limit: PAGE }).value?.rows ?? [];
  if (!first.value) return <Pending asked={first} />;
  const total = first.value.rows.length + first.value.omitted;
  return (
    <>
      <Table<AnyRow>
        label={kind.label}
        columns={kind.columns(slowest, given, summary)}
        count={total}
        rowAt={(index) => pages.get(Math.floor(index / PAGE))?.rows[index % PAGE]}
        sort={sort ?? kind.order}
        isAscending={Boolean(up)}
        onRange={(from, to) => {
          setRange([from, to]);
        }}
      />
      <footer>{counted(total, "function")}</footer>
    </>
  );
}

function AllFunctions({ kind, given }: Props): JSX.Element {
  const q = useSettled(given.q, 150);
  const settled = { ...given, q };
  return <Paged key={useArrangement(kind.label, settled)} kind={kind} given={settled} />;
}

function Listed({ kind, given }: Props): JSX.Element {
  const summary = useSummary();
  const by = kind.question === "functions" ? null : (kind.by ?? given.by);
  const { module } = given;
  const pass = kind.question === "top" ? given.pass : null;
  const asked = useAnswer(kind.question, { by, module, pass, ...useRowParameters(given) });
  if (!asked.latest) return <Pending asked={asked} />;
  const rows: AnyRow[] = asked.latest.rows;
  return (
    <>
      <Warnings of={asked.latest.warnings} />
      <WholeTable
        isFromQuestion
        label={kind.label}
        columns={kind.columns(rows, given, summary)}
        rows={rows}
        given={given}
        order={kind.order}
      />
      <Footer table={asked.latest} />
    </>
  );
}

export function ModuleChip({ module }: { module: string }): JSX.Element {
  const name = useAnswer("top", { by: "module", module }).value?.rows[0]?.module;
  return <Chip lifts={["module"]}>in {name ?? `module ${module}`}</Chip>;
}

export function Tables({ given }: { given: Given }): JSX.Element {
  const summary = useSummary();
  const kinds = Object.entries(tableKinds);
  const by = given.by && Object.hasOwn(tableKinds, given.by) ? given.by : "function";
  const kind = tableKinds[by] as TableKind;
  useTitle(kind.label);
  const Body = kind.question === "functions" && !isReport ? AllFunctions : Listed;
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
          {given.pass && <Chip lifts={["pass"]}>{given.pass}</Chip>}
          {given.module && summary.remarks > 0 && (
            <a href={address("remarks", { module: given.module })}>Its remarks</a>
          )}
          <span class="grow" />
          <FilterField value={given.q} />
        </div>
        {kind.lack?.(summary) || <Body kind={kind} given={{ ...given, by }} />}
      </div>
    </div>
  );
}

function FilesWithRemarks({ given }: { given: Given }): JSX.Element {
  const asked = useAnswer("remarks", { by: "file", ...useRowParameters(given) });
  if (!asked.latest) return <Pending asked={asked} />;
  const { rows } = asked.latest;
  const columns = [
    placeColumn("File"),
    measure("count", "Remarks", largest(rows, "count"), count),
    figure("missed", "Missed"),
    figure("analysis", "Analysis"),
    figure("passed", "Passed"),
  ];
  return (
    <>
      <Warnings of={asked.latest.warnings} />
      <WholeTable
        isFromQuestion
        label="Files"
        columns={columns}
        rows={rows}
        given={given}
        order="count"
      />
      <Footer table={asked.latest} note="Routine remarks are not counted." />
    </>
  );
}

function AllFiles({ given }: { given: Given }): JSX.Element {
  const asked = useAnswer("files", useRowParameters(given));
  if (!asked.latest) return <Pending asked={asked} />;
  const columns = [
    {
      ...placeColumn("File"),
      key: "location",
      href: ({ location }: AnyRow) => address("source", { file: String(location) }),
    },
    {
      ...quiet("own", "Whose", 180),
      show: (row: AnyRow) => (row.own ? "yours" : "a dependency's"),
    },
    figure("bytes", "Text", bytes),
  ];
  return (
    <>
      <WholeTable<AnyRow>
        isFromQuestion
        label="All files"
        columns={columns}
        rows={asked.latest.rows}
        given={given}
      />
      <Footer table={asked.latest} />
    </>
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
