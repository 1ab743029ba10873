// The build's timeline, above the compilers that its end waited for.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { PathStep } from "../answers";
import { useAnswer } from "../ask";
import { counted, duration, percent } from "../format";
import { useKeys, useTitle } from "../hooks";
import { toModule } from "../links";
import { Choice } from "../parts/controls";
import { Ranked } from "../parts/ranked";
import { Empty, Pending, Warnings } from "../parts/states";
import { Timeline } from "../parts/timeline";
import { amend, go, whole, type Given } from "../route";
import { answerOf, Changes } from "./plan";

/** What `why --build` says of the schedule, if it has been run. */
function Advice(): JSX.Element | null {
  const results = useAnswer("results").value;
  const answer = answerOf(results, "why --build");
  const rows = results?.rows.filter((row) => row.wall_saving_ns);
  return answer && rows?.length ? (
    <section class="card plan" aria-label="To wait less">
      <header>
        <h2>To wait less</h2>
      </header>
      <Changes rows={rows} answer={answer} />
    </section>
  ) : null;
}

const cells = (step: PathStep): JSX.Element => (
  <>
    <span class="figure">{duration(step.path_ns)}</span>
    <span class="figure muted">{percent(step.share)}</span>
    <span class="grow cut" title={step.subject}>
      {step.module_id ? (
        <a class="path" href={toModule(step.module_id)} tabIndex={-1}>
          {step.subject}
        </a>
      ) : (
        <span class={step.host ? "path" : "muted"}>{step.subject}</span>
      )}
    </span>
    <span class="muted wide-only">{step.waited_for && `waited for ${step.waited_for}`}</span>
    <span class="figure muted">at {duration(step.start_ns)}</span>
  </>
);

function summarize(steps: PathStep[], wallNs: number): string {
  const compiles = steps.filter((step) => step.host);
  const ns = compiles.reduce((sum, step) => sum + step.path_ns, 0);
  const others = `${duration(wallNs - ns)} in other programs`;
  return `${duration(wallNs)} of wall time: ${duration(ns)} in ${counted(compiles.length, "compile")}, and ${others}`;
}

export function CriticalPath({ given }: { given: Given }): JSX.Element {
  useTitle("Timeline");
  const asked = useAnswer("critical-path", { limit: 0 });
  const path = asked.value;
  const steps = useMemo(() => {
    const rows = path?.rows ?? [];
    return given.order ? [...rows].sort((a, b) => a.start_ns - b.start_ns) : rows;
  }, [path, given.order]);
  const current = steps.findIndex((step) => step.start_ns === whole(given.at));
  const step = steps[current];
  useKeys({
    Enter: () => {
      if (step?.module_id) go(toModule(step.module_id));
    },
    z: () => {
      const isAll = !step || given.to;
      amend({
        from: isAll ? null : Math.max(0, step.start_ns - step.path_ns),
        to: isAll ? null : Math.min(path?.wall_ns ?? 0, step.start_ns + 2 * step.path_ns),
      });
    },
  });
  if (!path) return <Pending asked={asked} />;
  if (!steps.length)
    return (
      <Empty title="No timeline" command="optscope record -- make">
        Imported files do not say when a compiler ran. A recorded build does:
      </Empty>
    );
  const longest = path.rows[0]?.path_ns ?? 1;
  return (
    <div class="overview">
      <Warnings of={path.warnings} />
      <Timeline given={given} selected={step} />
      <Advice />
      <section class="card filling" aria-label="Critical path">
        <header>
          <h2>Critical path</h2>
          <span class="muted cut">{summarize(steps, path.wall_ns)}</span>
          <span class="grow" />
          <Choice
            name="order"
            value={given.order}
            options={[
              ["longest", "Longest first"],
              ["time", "In order"],
            ]}
          />
        </header>
        <Ranked
          label="Steps of the critical path"
          items={steps}
          current={current}
          select={({ start_ns: at }) => {
            amend({ at });
          }}
          bar={(each) => each.path_ns / longest}
          cells={cells}
        />
        <p class="muted hint">
          Each compile started when the one before it had made its input, or had freed a job slot
          (its turn). <kbd>z</kbd> zooms to the selected one.
        </p>
      </section>
    </div>
  );
}
