// The remarks of the whole build, ranked as by `optscope remarks`.
import type { JSX } from "preact";
import type { AnyRow } from "../answers";
import { useAnswer } from "../ask";
import { count } from "../format";
import { useSummary, useTitle } from "../hooks";
import { isReport } from "../offline";
import { AnswerTable } from "../parts/answer_table";
import { figure, functionColumn, placeColumn, quiet } from "../parts/columns";
import { Chip, Choice, FilterField } from "../parts/controls";
import { Prose } from "../parts/states";
import type { Column } from "../parts/table";
import { amend, amended, type Given } from "../route";
import { NoRemarks } from "./findings";
import { ModuleChip } from "./tables";

const remarkColumn: Column = {
  key: "short_text",
  fullKey: "text",
  label: "Remark",
  width: 4,
  show: (row) => (
    <>
      <b class={`dot ${String(row.kind)}`} title={String(row.kind)} />
      {row.short_text}
    </>
  ),
};

function Names({ rows, given }: { rows: AnyRow[]; given: Given }): JSX.Element {
  const passes = new Map<unknown, AnyRow[]>();
  for (const row of rows) passes.set(row.pass, [...(passes.get(row.pass) ?? []), row]);
  const to = (pass: unknown, name?: unknown): string =>
    amended({ pass: pass as string, name: name as string, limit: null });
  return (
    <nav class="menu wide" aria-label="Names of remarks">
      <a href={to(null)} aria-current={!given.pass && !given.name}>
        All
      </a>
      {[...passes].map(([pass, names]) => (
        <>
          <a class="group" href={to(pass)} aria-current={given.pass === pass && !given.name}>
            {String(pass) || "(no pass)"}
          </a>
          {names.map((row) => (
            <a
              href={to(pass, row.name)}
              title={String(row.meaning ?? row.name)}
              aria-current={given.pass === (pass || undefined) && given.name === row.name}
            >
              <b class={`dot ${row.passed ? "passed" : row.analysis ? "analysis" : "missed"}`} />
              <span class="cut">{row.name}</span>
              <small>{count(Number(row.count))}</small>
            </a>
          ))}
        </>
      ))}
    </nav>
  );
}

function columnsFor(rows: AnyRow[]): Column[] {
  const has = (key: string): boolean => rows.some((row) => row[key] !== null);
  return [
    placeColumn("Place", 1.5),
    remarkColumn,
    { ...functionColumn, key: "last_name", otherKey: "short_name", width: 1.3 },
    quiet("pass", "Pass", 116),
    ...(has("samples") ? [figure("samples", "Samples", count, 84)] : []),
    ...(has("hotness") ? [figure("hotness", "Hotness")] : []),
    figure("count", "Copies", count, 72),
  ];
}

function List({ given }: { given: Given }): JSX.Element {
  const { pass, name, kind, module, symbol, hidden, q } = given;
  const unseen = "routine remarks, and those of dependencies,";
  const toSee = isReport ? "are not in a report." : "are hidden until you tick the box above.";
  return (
    <AnswerTable
      label="Remarks"
      question="remarks"
      parameters={{ pass, name, kind, module, symbol, hidden }}
      columns={columnsFor}
      given={given}
      hint={`LLVM made none that fit the choices above.${hidden ? "" : ` The ${unseen} ${toSee}`}`}
      note={({ hidden: left }) =>
        !left ? "" : q ? `The ${unseen} were not searched.` : `${count(left)} ${unseen} are hidden.`
      }
    />
  );
}

function FunctionChip({ given: { symbol, module } }: { given: Given }): JSX.Element {
  const name = useAnswer("function", { symbol, module }).value?.function[0]?.short_name;
  return <Chip lifts={["symbol", "module"]}>in {name ?? symbol}</Chip>;
}

export function Remarks({ given }: { given: Given }): JSX.Element {
  const { remarks } = useSummary();
  const { kind, module, symbol, hidden } = given;
  useTitle("Remarks");
  const names = useAnswer("remarks", remarks > 0 && { by: "name", kind, module, symbol, hidden })
    .latest?.rows;
  if (!remarks) return <NoRemarks />;
  const chosen = names?.find((row) => row.name === given.name && row.pass === given.pass);
  return (
    <div class="with-menu">
      <Names rows={names ?? []} given={given} />
      <div class="column">
        <div class="toolbar">
          <h1>Remarks</h1>
          <Choice
            name="kind"
            value={kind}
            options={[
              ["", "All"],
              ["missed", "Missed"],
              ["analysis", "Analysis"],
              ["passed", "Passed"],
            ]}
          />
          {symbol && <FunctionChip given={given} />}
          {module && !symbol && <ModuleChip module={module} />}
          {!isReport && (
            <label>
              <input
                type="checkbox"
                checked={Boolean(hidden)}
                onChange={() => {
                  amend({ hidden: hidden ? null : 1 });
                }}
              />
              Routine and dependencies
            </label>
          )}
          <span class="grow" />
          <FilterField value={given.q} />
        </div>
        {chosen?.meaning && (
          <p class="explanation">
            <b>{chosen.name}: </b>
            <Prose
              text={`${String(chosen.meaning)}.${chosen.advice ? ` Try: ${String(chosen.advice)}.` : ""}`}
            />
          </p>
        )}
        <List key={[given.pass, given.name, kind, module, symbol, hidden].join()} given={given} />
      </div>
    </div>
  );
}
