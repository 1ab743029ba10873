// What `bisect` found, above the step of the function's pipeline at which it happens.
import type { JSX } from "preact";
import type { Result, Step } from "../answers";
import { useAnswer } from "../ask";
import { useTitle } from "../hooks";
import { placeName, shown, stepKey } from "../links";
import { isReport } from "../offline";
import { Code, languageOf } from "../parts/code";
import { Choice } from "../parts/controls";
import { DiffText, useCommand } from "../parts/patch";
import { Empty, Pending, Progress, Prose, Warnings } from "../parts/states";
import { address, amended, whole, type Given } from "../route";
import { printable } from "../source_text";
import { FunctionView } from "./function";
import { answerOf, Fact, Origin, resultsOf } from "./plan";

interface Line {
  file: string;
  line: number;
  role: string | null;
  text: string;
}

function Lines({ lines }: { lines: Line[] }): JSX.Element {
  return (
    <div class="culprit-lines">
      {lines.map((line) => (
        <p>
          <small class="path">{placeName(line)}</small>
          <Code text={printable(line.text)} language={languageOf(line.file)} />
          <small>{line.role}</small>
        </p>
      ))}
    </div>
  );
}

/** The index of the finding's pass run among the changes of the recorded build, or -1. */
function findRun(steps: Step[], { pass, pass_run: run, phase }: Result): number {
  const isInLink = (step: Step): boolean => step.phase.endsWith("-lto");
  const ofPass = steps.filter((step) => step.pass === pass && (phase !== "link" || isInLink(step)));
  // A history counts on through the link, where bisect starts again.
  const found =
    run && phase !== "link"
      ? ofPass.find((step) => step.run === run)
      : ofPass.length === 1 && ofPass[0];
  return found ? steps.indexOf(found) : -1;
}

function Trial({ finding, why }: { finding: Result; why?: string }): JSX.Element {
  return (
    <div class="column trial">
      <Warnings of={why ? [why] : []} />
      {finding.ir_diff ? (
        <DiffText text={finding.ir_diff} />
      ) : (
        <Empty
          title={finding.pass ? "There is no IR of this pass run" : "No one pass is to blame"}
        />
      )}
    </div>
  );
}

function AtStep({ finding, given }: { finding: Result; given: Given }): JSX.Element {
  const subject = { symbol: finding.pass_symbol ?? "", module: finding.module ?? "" };
  const isInRecording = !isReport && Boolean(finding.pass && finding.pass_symbol);
  const history = useAnswer("history", isInRecording && subject);
  if (isReport && finding.pass)
    return (
      <Empty title={`What ${finding.pass} did is not in this report`} command="optscope view">
        A report holds no IR. Open the recording itself:
      </Empty>
    );
  if (!isInRecording || given.of) return <Trial finding={finding} />;
  if (history.error) return <Trial finding={finding} why={history.error} />;
  if (!history.value) return <Progress title={`Replaying ${subject.module}`} />;
  const { rows } = history.value;
  const index = findRun(rows, finding);
  const why = "The recorded build has no such change, so this is the IR of bisect's own build.";
  if (index < 0) return <Trial finding={finding} why={why} />;
  const number = String(rows[index]?.step);
  const step = given.step ?? (given.pass ? undefined : number);
  const place = finding.file &&
    !given.file && { file: shown(finding.file), line: String(finding.line) };
  return (
    <>
      {step !== number && step !== stepKey(rows, index) && (
        <a class="explanation" href={amended({ step: null, pass: null })}>
          Back to the step that bisect found, {finding.pass}
        </a>
      )}
      <FunctionView given={{ ...given, ...subject, ...place, step }} />
    </>
  );
}

export function Bisect({ given }: { given: Given }): JSX.Element {
  useTitle("Bisect");
  const asked = useAnswer("results");
  const command = useCommand("bisect", "-- YOUR_TEST");
  if (!asked.value) return <Pending asked={asked} />;
  const answer = answerOf(asked.value, "bisect");
  const findings = resultsOf(asked.value, "bisect");
  const finding = findings[whole(given.finding) ?? 0] ?? findings[0];
  if (!answer || !finding)
    return (
      <Empty title="bisect has not been run on this recording" command={command}>
        If a test fails only when the program is optimized, it finds the function, the pass and the
        line. Run this, and then reload the page:
      </Empty>
    );
  const outdated = finding.state === "outdated" ? ["The file has changed since."] : [];
  return (
    <>
      <div class="toolbar">
        <h2 class="cut">
          {finding.location}
          {finding.pass && <span class="muted"> after </span>}
          {finding.pass}
        </h2>
        <span class="grow" />
        <Origin answer={answer} />
        {finding.ir_diff && finding.pass_symbol && (
          <Choice
            name="of"
            value={given.of}
            options={[
              ["recording", "Recorded build"],
              ["trial", "Trial build"],
            ]}
          />
        )}
      </div>
      <Warnings of={[...outdated, ...answer.warnings]} />
      <section class="culprit-box" aria-label="Cause" tabIndex={0}>
        {finding.cause && (
          <b>
            <Prose text={finding.cause} />
          </b>
        )}
        <Lines lines={(finding.lines ?? []) as Line[]} />
        <Fact text={`${answer.summary} ${finding.evidence ?? ""}`} />
        {findings.length > 1 && (
          <p class="facts">
            <span class="muted">It takes all of:</span>
            {findings.map((other, index) => (
              <a
                href={address("bisect", { finding: index || null })}
                aria-current={other === finding}
              >
                {other.location}
              </a>
            ))}
          </p>
        )}
      </section>
      <AtStep key={given.finding} finding={finding} given={given} />
    </>
  );
}
