// One function: what each pass cost, and what each did to it.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Answers, FunctionRow, Step } from "../answers";
import { useAnswer } from "../ask";
import { count, counted, duration, percent, signed } from "../format";
import { listKeys, useKeys, useSettled, useSummary, useTitle } from "../hooks";
import { findStep, stepKey, toModule, toPass, toRemarks } from "../links";
import { isReport } from "../offline";
import { Bars } from "../parts/controls";
import { SizeChart } from "../parts/size_chart";
import { Empty, NeedsServer, Pending, Progress, Warnings } from "../parts/states";
import { Virtual } from "../parts/virtual";
import { amend, amended, type Given } from "../route";
import { Explorer, selectedLine } from "./explorer";

function Heading({ row }: { row: FunctionRow }): JSX.Element {
  const summary = useSummary();
  const { instructions_before: before, instructions_after: after } = row;
  const facts: [string | false, string][] = [
    [
      row.self_ns !== null && duration(row.self_ns),
      row.clock === "wall" ? "wall time in LLVM" : "CPU time in LLVM",
    ],
    [before !== null && `${count(before)} → ${count(after ?? 0)}`, "IR instructions"],
    [row.code_bytes !== null && count(row.code_bytes), "bytes"],
    [row.samples !== null && percent(row.samples / summary.samples), "of samples"],
  ];
  return (
    <div class="headline">
      <div>
        <h1 class="cut" title={`${row.function ?? ""}\n${row.symbol ?? ""}`}>
          {row.short_name}
        </h1>
        <p class="facts">
          <a class="cut" href={toModule(row.module_id)}>
            {row.module}
          </a>
          <a href={toRemarks(row)}>Remarks</a>
          {row.phase !== "compile" && <span class="muted">{row.phase}</span>}
          {row.fate && row.fate !== "kept" && <span class="muted">{row.fate}</span>}
          {row.short_name !== row.function && <span class="muted cut">{row.function}</span>}
        </p>
      </div>
      {facts.map(
        ([figure, name]) =>
          figure && (
            <div class="fact">
              <b>{figure}</b>
              <span>{name}</span>
            </div>
          ),
      )}
    </div>
  );
}

function withInput(rows: Step[], row: FunctionRow): Step[] {
  const [first] = rows;
  const instructions = first ? first.instructions - first.change : (row.instructions_before ?? 0);
  const nothing = { change: 0, blocks: null, run: null, note: null };
  const stage = { phase: first?.phase ?? row.phase, stage: "frontend", form: "ir" };
  return [{ step: 0, pass: "(input)", instructions, ...nothing, ...stage }, ...rows];
}

/** The step that the address names, or that pass's largest change. */
function chooseStep(steps: Step[], given: Given): number {
  const ofPass = steps.filter((step) => step.pass === given.pass);
  const largest = ofPass.sort((a, b) => Math.abs(b.change) - Math.abs(a.change))[0];
  return findStep(steps, given.step ?? "") ?? largest?.step ?? Math.min(1, steps.length - 1);
}

const stepSelector = (steps: Step[]) => (index: number) => {
  amend({ step: stepKey(steps, index), pass: null });
};

/** Why the step that is shown is not the one that the address names. */
function explainStep(steps: Step[], { pass, step }: Given): string[] {
  if (step && findStep(steps, step) === undefined)
    return [`The step \`${step}\` is gone: in this recording it does not change this function.`];
  return pass && !steps.some((each) => each.pass === pass)
    ? [`${pass} did not change this function.`]
    : [];
}

function Steps({
  steps,
  current,
  ofLine,
}: {
  steps: Step[];
  current: number;
  ofLine: number[] | undefined;
}): JSX.Element {
  const selectStep = stepSelector(steps);
  useKeys(listKeys(current, 0, steps.length - 1, selectStep));
  const row = (at: number): JSX.Element => {
    const { pass, run, stage, change, note, phase } = steps[at] as Step;
    const own = ofLine?.[at] ?? 0;
    const shift = own - (ofLine?.[at - 1] ?? 0);
    return (
      <div
        class="step"
        aria-current={at === current}
        title={[`${pass}${run ? `, run ${run}` : ""} (${phase})`, note].join("\n")}
        onClick={() => {
          selectStep(at);
        }}
      >
        <small>{at}</small>
        <b class={`dot ${stage}`} />
        <span class="cut">{pass}</span>
        {shift !== 0 && (
          <mark title={`The selected line now has ${counted(own, "instruction")}`}>{own}</mark>
        )}
        <small class={change > 0 ? "grew" : "shrank"}>{signed(change)}</small>
      </div>
    );
  };
  return (
    <section class="steps">
      <h2>{counted(steps.length - 1, "change")}</h2>
      <Virtual
        label="Passes that changed it"
        count={steps.length}
        rowHeight={24}
        row={row}
        reveal={current}
      />
    </section>
  );
}

function PassTimes({
  about,
  current,
}: {
  about: Answers["function"];
  current: string | undefined;
}): JSX.Element {
  const bars = about.passes.map(({ pass, self_ns: ns, runs, stage }) => ({
    label: pass,
    title: `${pass}: ${counted(runs, "run")}`,
    href: isReport ? toPass(pass) : amended({ pass, step: null }),
    value: ns,
    figure: duration(ns),
    colour: stage,
    current: pass === current,
  }));
  return (
    <section class="pass-times" aria-label="Time per pass">
      <h2>Time per pass</h2>
      {bars.length ? <Bars bars={bars} /> : <Empty title="No pass was timed" />}
    </section>
  );
}

function Pipeline({
  about,
  row,
  given,
}: {
  about: Answers["function"];
  row: FunctionRow;
  given: Given;
}): JSX.Element {
  const subject = { symbol: row.symbol, module: row.module_id };
  const history = useAnswer("history", !isReport && subject);
  const steps = useMemo(() => history.value && withInput(history.value.rows, row), [history.value]);
  const selected = selectedLine(given);
  const isDue = useSettled(selected?.line, 200) === selected?.line;
  const ofLine = useAnswer("line", steps && selected && isDue ? { ...subject, ...selected } : false)
    .value?.instructions;
  const current = steps ? chooseStep(steps, given) : 0;
  const ofStep = steps ? explainStep(steps, given) : [];
  return (
    <div class="pipeline">
      <div class="column left">
        {steps && <Steps steps={steps} current={current} ofLine={ofLine} />}
        <PassTimes about={about} current={given.pass ?? steps?.[current]?.pass} />
      </div>
      <div class="column">
        <Warnings
          of={[...ofStep, ...(isReport ? about.warnings : []), ...(history.value?.warnings ?? [])]}
        />
        {steps ? (
          <>
            <SizeChart
              steps={steps}
              current={current}
              ofLine={ofLine}
              select={stepSelector(steps)}
            />
            <Explorer subject={subject} steps={steps} current={current} given={given} />
          </>
        ) : isReport ? (
          <NeedsServer what="The pipeline" />
        ) : history.error ? (
          <Pending asked={history} />
        ) : (
          <Progress title={`Replaying ${row.module}`} expectedNs={about.replay_ns} />
        )}
      </div>
    </div>
  );
}

export function FunctionView({ given }: { given: Given }): JSX.Element {
  const asked = useAnswer("function", { symbol: given.symbol, module: given.module });
  const row = asked.value?.function[0];
  useTitle(row?.short_name ?? "Function");
  if (!asked.value || !row) return <Pending asked={asked} />;
  return (
    <div class="column function">
      <Heading row={row} />
      <Pipeline about={asked.value} row={row} given={given} />
    </div>
  );
}
