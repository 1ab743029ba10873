// What `why` says of one loop or call.
import type { JSX } from "preact";
import type { Verdict } from "../answers";
import { counted } from "../format";
import { placeName, toFunction, toPlace } from "../links";
import { printable } from "../source_text";
import { Code, languageOf, markAt } from "./code";
import { CopyButton } from "./controls";
import { Progress, Prose } from "./states";

export const subjectOf = (verdict: Verdict): string =>
  `${verdict.callee ? `Call of ${verdict.callee}` : "Loop"} ${verdict.outcome.replace("-", " ")}`;

/** Where in the text the byte of that column is. */
function offsetOf(text: string, column: number): number {
  const before = new TextEncoder().encode(text).subarray(0, column - 1);
  return printable(new TextDecoder().decode(before)).length;
}

function Exhibit({ exhibit }: { exhibit: Verdict["blame"][number] }): JSX.Element {
  const text = printable(exhibit.source ?? "");
  const at = exhibit.column ? offsetOf(exhibit.source ?? "", exhibit.column) : 0;
  return (
    <a class="exhibit" href={toPlace(exhibit)}>
      <small>
        <span class="cut">{exhibit.role}</span>
        <span class="cut">{placeName(exhibit).split("/").at(-1)}</span>
      </small>
      <Code
        text={text}
        language={languageOf(exhibit.file ?? "")}
        marks={exhibit.column ? [markAt(text, at, "culprit")] : []}
        from={text.length - text.trimStart().length}
      />
    </a>
  );
}

function Patch({ patch, folder }: { patch: string; folder: string | null }): JSX.Element {
  const names: Partial<Record<string, string>> = { "+": "added", "-": "removed" };
  const lines = patch.trimEnd().split("\n");
  return (
    <div class="patch">
      <CopyButton label="Copy the patch" text={patch} />
      {folder && (
        <p class="muted">
          Apply it with <code class="word">patch -p1</code> in <code class="word">{folder}</code>
        </p>
      )}
      <pre>
        {lines
          .filter((line) => !/^(?:---|\+\+\+) /.test(line))
          .map((line) => (
            <div class={names[line.charAt(0)] ?? "muted"}>{printable(line)}</div>
          ))}
      </pre>
    </div>
  );
}

function Fact({ label, text }: { label: string; text: string | null }): JSX.Element | null {
  return text ? (
    <p>
      <span class="muted">{label} </span>
      <Prose text={text} />
    </p>
  ) : null;
}

function Advice({ verdict }: { verdict: Verdict }): JSX.Element {
  const { status, experiments } = verdict;
  const without = verdict.tried
    ? `nothing that was tried works: ${verdict.tried}`
    : "none of the changes that can be tried applies";
  return (
    <div class={`advice ${status ?? ""}`}>
      <p>
        <span class={`badge ${status ?? ""}`}>{status?.replace("-", " ")}</span>{" "}
        <Prose text={verdict.advice ?? without} />
      </p>
      {verdict.patch && <Patch patch={verdict.patch} folder={verdict.patch_folder} />}
      <Fact label="Gives" text={verdict.result} />
      <Fact label="You promise that" text={verdict.promise} />
      <Fact label="Idea:" text={verdict.hint} />
      <Fact label="Note:" text={verdict.caveat?.startsWith("--try") ? null : verdict.caveat} />
      {experiments.length > 0 && (
        <details open={experiments.length <= 4}>
          <summary>{counted(experiments.length, "experiment")}</summary>
          {experiments.map(({ works, change, scope, result }) => (
            <p class="experiment" title={result ?? undefined}>
              <b class={works ? "passed" : "muted"}>{works ? "✓" : "✗"}</b>
              <span>
                <Prose text={change === "nothing" ? `no change: ${result ?? ""}` : change} />{" "}
                <span class="muted">(on the {scope})</span>
              </span>
            </p>
          ))}
        </details>
      )}
    </div>
  );
}

export function VerdictCard(props: { verdict: Verdict; isTrying: boolean }): JSX.Element {
  const { verdict } = props;
  return (
    <article class="verdict">
      <h3 class={verdict.status ? "missed" : "passed"}>{subjectOf(verdict)}</h3>
      <p class="muted">
        in <a href={toFunction(verdict)}>{verdict.short_name || "?"}</a>
        {verdict.copies > 1 && `, ${verdict.copies} copies`}
      </p>
      {verdict.cause && (
        <p>
          <Prose text={verdict.cause} />
        </p>
      )}
      {verdict.blame.map((exhibit) => (
        <Exhibit exhibit={exhibit} />
      ))}
      {verdict.status &&
        (props.isTrying ? <Progress title="Trying fixes" /> : <Advice verdict={verdict} />)}
    </article>
  );
}
