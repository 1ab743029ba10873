// The top of the overview: what to do. It shows the saved answers of `why --build`, `tune` and
// `bisect`, and until there are any, what the recording alone can tell. Build time and run time are
// different gains, so each has its own ranking.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Result, Results, SavedAnswer } from "../answers";
import { useAnswer } from "../ask";
import { counted, duration, percent } from "../format";
import { useSummary } from "../hooks";
import { isReport } from "../offline";
import { FirstFew } from "../parts/ranked";
import { Apply, Command, DiffText, useCommand } from "../parts/patch";
import { Pending, Prose, Warnings } from "../parts/states";
import { address, type Given } from "../route";
import { Misses, OnRequest, SlowFindings } from "./findings";

const SHOWN = 3;
const MOST_MODULES_UNASKED = 3000; // their estimates take about a second

const STATES: Partial<Record<string, string>> = {
  applied: "Its files have this change now. Record the build again to see what is left.",
  outdated: "Its files have changed since, so the patch may not apply, or may gain less.",
};

export const answerOf = (results: Results | undefined, command: string): SavedAnswer | undefined =>
  results?.answers.find((answer) => answer.command === command);

export const resultsOf = (results: Results, command: string): Result[] =>
  results.rows.filter((row) => row.command === command);

export function Fact({ label, text }: { label?: string; text: string | null }): JSX.Element | null {
  return text ? (
    <p>
      {label && <span class="muted">{label} </span>}
      <Prose text={text} />
    </p>
  ) : null;
}

/** The command that gave an answer, and when. */
export function Origin({ answer }: { answer: SavedAnswer }): JSX.Element {
  const style = { dateStyle: "medium", timeStyle: "short" } as const;
  const time = new Date(1000 * answer.time).toLocaleString(undefined, style);
  return (
    <span class="muted cut origin" title={`${answer.command_line}\n${time}`}>
      <code>{answer.command_line}</code> · {time}
    </span>
  );
}

// ---- One change

function gainOf(row: Result): [figure: string, of: string] {
  if (row.wall_saving_ns) return [duration(row.wall_saving_ns), "less waiting"];
  if (row.saving_ns !== null) return [duration(row.saving_ns), `${percent(row.share ?? 0)} of CPU`];
  const times = (factor: number | null): string => `${factor?.toFixed(2) ?? ""}×`;
  return row.speedup
    ? [times(row.speedup), `${times(row.speedup_low)} to ${times(row.speedup_high)}`]
    : ["", "not timed"];
}

function statusOf(row: Result): [word: string, colour: string] {
  if (row.state !== "current") return [row.state, "frontend"];
  if (row.kept) return ["measured", "verified"];
  return row.command === "tune"
    ? [row.kind?.replace("-", " ") ?? "", "frontend"]
    : ["estimate", "untried"];
}

function Change({ row, answer }: { row: Result; answer: SavedAnswer }): JSX.Element {
  const [figure, of] = gainOf(row);
  const [status, colour] = statusOf(row);
  const [isOpen, setOpen] = useState(false); // a patch is laid out only when it is looked at
  const isAdvised = row.command !== "tune" || row.kept;
  // The flags of `tune` are written to the build files only in its whole patch.
  const needsFlags = row.flags && row.kept ? `${row.flags}, which the whole patch adds` : row.flags;
  return (
    <details
      class="change"
      onToggle={({ currentTarget }) => {
        setOpen(currentTarget.open);
      }}
    >
      <summary>
        <span class="gain">
          <b>{figure}</b>
          <small>{of}</small>
        </span>
        <span class="what">
          <span>
            <Prose text={row.advice ?? ""} />
          </span>
          <small>
            {row.location}
            {row.cause && ": "}
            <Prose text={row.cause ?? ""} />
          </small>
        </span>
        <span class={`badge ${colour}`}>{status}</span>
      </summary>
      {isOpen && (
        <div>
          <Fact label="Promise:" text={row.promise} />
          <Fact label="Flags:" text={answer.flags ? row.flags : needsFlags} />
          <Fact label="Note:" text={row.note} />
          <Fact text={STATES[row.state] ?? null} />
          {!row.patch && !row.flags && !row.note && (
            <p class="muted">There is no patch for this change.</p>
          )}
          {row.kind === "schedule" && <a href={address("timeline")}>See it on the timeline</a>}
          {row.patch && <DiffText text={row.patch} />}
          {row.patch && isAdvised && row.state !== "applied" && (
            <Apply patch={row.patch} apply={row.apply} folder={answer.patch_folder} name="change" />
          )}
        </div>
      )}
    </details>
  );
}

interface ChangesProps {
  rows: Result[];
  answer: SavedAnswer;
  shown?: number;
  more?: string;
}

export function Changes({ rows, answer, shown = SHOWN, more }: ChangesProps): JSX.Element {
  return (
    <FirstFew shown={shown} more={more ?? counted(rows.length - shown, "smaller change")}>
      {rows.map((row) => (
        <Change row={row} answer={answer} />
      ))}
    </FirstFew>
  );
}

const byGain = (rows: Result[], key: "saving_ns" | "wall_saving_ns" | "speedup"): Result[] =>
  [...rows].sort((a, b) => (b[key] ?? 0) - (a[key] ?? 0));

// ---- The cards

function Card(props: {
  title: string;
  saved: SavedAnswer | undefined;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card plan" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        <span class="grow" />
        {props.saved ? (
          <Origin answer={props.saved} />
        ) : (
          <span class="muted">not measured yet</span>
        )}
      </header>
      {props.children}
    </section>
  );
}

function WholePatch({ answer, name }: { answer: SavedAnswer; name: string }): JSX.Element {
  const { patch, state, flags } = answer;
  return (
    <div class="next">
      <Warnings of={answer.warnings} />
      <Fact text={answer.note} />
      <Fact text={STATES[state]?.replace("this change", "the measured changes") ?? null} />
      {flags && <Command text={flags} />}
      {patch && state !== "applied" && (
        <>
          <details>
            <summary>One patch has all measured changes. To apply it:</summary>
            <DiffText text={patch} />
          </details>
          <Apply patch={patch} apply={answer.apply} folder={answer.patch_folder} name={name} />
        </>
      )}
    </div>
  );
}

function Next({ text, command }: { text: string; command: string }): JSX.Element {
  return (
    <div class="next">
      <p class="muted">
        {text} {isReport ? "Run this in the project:" : "Run this, and then reload the page:"}
      </p>
      <Command text={command} />
    </div>
  );
}

function BuildChanges({ results }: { results: Results }): JSX.Element | null {
  const answer = answerOf(results, "why --build");
  const rows = resultsOf(results, "why --build");
  const ofWait = rows.filter((row) => row.wall_saving_ns);
  const ofWork = rows.filter((row) => !row.wall_saving_ns);
  return answer ? (
    <>
      <Changes rows={byGain(ofWork, "saving_ns")} answer={answer} />
      <Changes rows={byGain(ofWait, "wall_saving_ns")} answer={answer} shown={1} />
    </>
  ) : null;
}

function useWantsEstimates(given: Given): boolean {
  return useSummary().modules <= MOST_MODULES_UNASKED || isReport || Boolean(given.estimates);
}

function Estimates({ given }: { given: Given }): JSX.Element {
  const { modules } = useSummary();
  const isWanted = useWantsEstimates(given);
  const asked = useAnswer("estimates", isWanted && {});
  if (!isWanted)
    return (
      <>
        <p class="muted">Changes that can be estimated from the recording alone.</p>
        <OnRequest name="estimates" what={counted(modules, "module")} />
      </>
    );
  if (!asked.value) return <Pending asked={asked} />;
  const { rows, lacks_trace: lacksTrace } = asked.value;
  return (
    <>
      <p class="muted">
        {rows.length
          ? "Estimates from the recording alone."
          : "The recording alone suggests no change. This is where its time goes."}
        {lacksTrace && " It has no times of headers and templates."}
      </p>
      {rows.length ? (
        <BuildChanges results={asked.value} />
      ) : (
        <SlowFindings given={given} shown={SHOWN} />
      )}
    </>
  );
}

function BuildPlan({ results, given }: { results: Results; given: Given }): JSX.Element {
  const saved = answerOf(results, "why --build");
  const command = useCommand("why --build", useSummary().command ? "" : "--with YOUR_BUILD");
  return (
    <Card title="Make the build faster" saved={saved}>
      {saved ? (
        <>
          <p>{saved.summary}</p>
          <BuildChanges results={results} />
        </>
      ) : (
        <Estimates given={given} />
      )}
      {saved && !saved.only_estimates ? (
        <WholePatch answer={saved} name="faster-build" />
      ) : (
        <Next text="Trial builds find more, and measure each saving." command={command} />
      )}
    </Card>
  );
}

function RunPlan({ results, given }: { results: Results; given: Given }): JSX.Element {
  const saved = answerOf(results, "tune");
  const { samples, remarks, command: build } = useSummary();
  const command = useCommand("tune", `${build ? "" : "--with YOUR_BUILD "}-- YOUR_BENCHMARK`);
  const rows = byGain(resultsOf(results, "tune"), "speedup");
  const others = rows.filter((row) => !row.kept);
  return (
    <Card title="Make the program faster" saved={saved}>
      {saved ? (
        <>
          <Fact text={saved.summary} />
          <Changes rows={rows.filter((row) => row.kept)} answer={saved} />
          <Changes
            rows={others}
            answer={saved}
            shown={0}
            more={`${counted(others.length, "change")} that did not pass`}
          />
          <WholePatch answer={saved} name="faster-program" />
        </>
      ) : (
        <>
          {remarks > 0 && (
            <p class="muted">
              {samples
                ? "Missed optimizations, the hottest first. What a fix would gain is not known."
                : "Missed optimizations. Without a profile, it is not known which of them matter."}{" "}
              <a href={address("remarks")}>All remarks</a>
            </p>
          )}
          <section aria-label="Missed optimizations">
            <Misses given={given} shown={SHOWN} />
          </section>
          <Next text="A benchmark shows which fixes and flags pay." command={command} />
        </>
      )}
    </Card>
  );
}

function Failure({ results }: { results: Results }): JSX.Element | null {
  const saved = answerOf(results, "bisect");
  return saved ? (
    <Card title="Fix the failing test" saved={saved}>
      <div class="findings">
        {resultsOf(results, "bisect")
          .slice(0, SHOWN)
          .map((row, index) => (
            <a href={address("bisect", { finding: index || null })}>
              <header>
                <b class="cut">{row.location}</b>
                <span class="muted cut">
                  {row.function && `in ${row.short_name}`}
                  {row.state === "outdated" && "; the file has changed since"}
                </span>
                <span class="figure cut">{row.pass}</span>
              </header>
              <p>
                <Prose text={row.cause ?? row.evidence ?? ""} />
              </p>
            </a>
          ))}
      </div>
    </Card>
  ) : null;
}

export function Plan({ given }: { given: Given }): JSX.Element {
  const asked = useAnswer("results");
  const results = asked.value;
  if (!results) return <Pending asked={asked} />;
  return (
    <>
      <Failure results={results} />
      <div class="side-by-side">
        <BuildPlan results={results} given={given} />
        <RunPlan results={results} given={given} />
      </div>
    </>
  );
}

/** The findings of `why` that the plan has no place for. */
export function OtherFindings({ given }: { given: Given }): JSX.Element | null {
  const results = useAnswer("results").value;
  const wantsEstimates = useWantsEstimates(given);
  const isEstimated = results !== undefined && !answerOf(results, "why --build") && wantsEstimates;
  const estimates = useAnswer("estimates", isEstimated && {});
  if (!results) return null;
  return (
    <div class="side-by-side">
      {(!isEstimated || Boolean(estimates.error ?? estimates.value?.rows.length)) && (
        <section class="card" aria-label="Why it is slow to compile">
          <header>
            <h2>Why it is slow to compile</h2>
          </header>
          <SlowFindings given={given} />
        </section>
      )}
      {answerOf(results, "tune") && (
        <section class="card" aria-label="Missed optimizations">
          <header>
            <h2>Missed optimizations</h2>
            <span class="grow" />
            <a href={address("remarks")}>All remarks</a>
          </header>
          <Misses given={given} />
        </section>
      )}
    </div>
  );
}
