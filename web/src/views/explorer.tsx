// What one step did to a function, above the source that its instructions came from.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Step, TwoVersions } from "../answers";
import { useAnswer } from "../ask";
import { useKeys, useSummary } from "../hooks";
import { toPlace } from "../links";
import { Listing, type SourceLine } from "../listing";
import { Code, hasBlockComments, languageOf } from "../parts/code";
import { Choice } from "../parts/controls";
import { Diff, type Side } from "../parts/diff";
import { FlowGraph } from "../parts/graph";
import { Empty, Pending, Progress } from "../parts/states";
import { Virtual } from "../parts/virtual";
import { amend, whole, type Given, type Parameters } from "../route";
import { printable, sourceText } from "../source_text";

export function selectedLine({ file, line }: Given): SourceLine | undefined {
  return file && whole(line) ? { file, line: Number(line) } : undefined;
}

const select = (place: SourceLine | undefined): void => {
  amend({ file: place?.file, line: place?.line });
};

/** The margin has each instruction's line in the source. */
export function sideOf(listing: Listing, heading: string, selected?: SourceLine): Side {
  return {
    heading,
    language: listing.version.form,
    count: listing.lines.length,
    text: (index) => printable(listing.lines[index] ?? ""),
    label: (index) => listing.place(index)?.line,
    isMarked: (index) => listing.isFrom(index, selected),
  };
}

export function useListings(answer: TwoVersions | undefined): [Listing, Listing] | undefined {
  return useMemo(() => answer && [new Listing(answer.before), new Listing(answer.after)], [answer]);
}

function Assembly({ subject }: { subject: Parameters }): JSX.Element {
  const asked = useAnswer("ir", { ...subject, asm: 1 });
  const lines = useMemo(() => asked.value?.rows[0]?.text.trimEnd().split("\n"), [asked.value]);
  if (!lines)
    return asked.error ? <Pending asked={asked} /> : <Progress title="Generating assembly" />;
  const row = (at: number): JSX.Element => (
    <div class="line plain">
      <Code text={printable(lines[at] ?? "")} language="assembly" />
    </div>
  );
  return (
    <Virtual class="code wide" label="Assembly" count={lines.length} rowHeight={19} row={row} />
  );
}

function SourcePane({
  listing,
  place,
  isSelected,
}: {
  listing: Listing;
  place: SourceLine;
  isSelected: boolean;
}): JSX.Element {
  const { file } = place;
  const asked = useAnswer("text", { file });
  const text = asked.value && sourceText(asked.value);
  const counts = useMemo(() => listing.instructionsBy(file), [listing, file]);
  const language = languageOf(file);
  const row = (index: number): JSX.Element => {
    const line = index + 1;
    return (
      <div
        class={`line ${isSelected && line === place.line ? "marked" : ""}`}
        data-line={line}
        onClick={() => {
          select({ file, line });
        }}
      >
        <span class="margin">
          <span class="bytes" title="Instructions after this step">
            {counts.get(line)}
          </span>
          <span class="number">{line}</span>
        </span>
        <Code
          text={text?.line(line) ?? ""}
          language={language}
          inComment={hasBlockComments(language) && text?.startsInComment(line)}
          to={5000}
        />
      </div>
    );
  };
  return (
    <section class="source-pane" style={{ "--digits": String(text?.count).length }}>
      <header>
        <span class="cut">{file}</span>
        <span class="muted cut">
          Select a line or an instruction to follow it through the passes.
        </span>
        <span class="grow" />
        <a href={toPlace(place)}>Open with remarks</a>
      </header>
      {text ? (
        <Virtual
          class="code wide"
          label="Source"
          count={text.count}
          rowHeight={19}
          row={row}
          reveal={place.line - 1}
          content={file}
        />
      ) : (
        <Pending asked={asked} />
      )}
    </section>
  );
}

interface Props {
  subject: Parameters;
  steps: Step[];
  current: number;
  given: Given;
}

function Texts({
  answer,
  shown,
  steps,
  given,
}: { answer: TwoVersions; shown: number } & Omit<Props, "subject" | "current">): JSX.Element {
  const [before, after] = useListings(answer) as [Listing, Listing];
  const kept = useMemo(() => new Set(answer.partners), [answer]);
  const selected = selectedLine(given);
  if (given.mode === "graph")
    return (
      <FlowGraph
        listing={after}
        isNew={(line) => !kept.has(line)}
        selected={selected}
        select={select}
      />
    );
  const side = (listing: Listing, heading: string): Side => ({
    ...sideOf(listing, heading, selected),
    select: (index) => {
      if (listing.place(index)) select(listing.place(index));
    },
  });
  const form = ({ version }: Listing): string =>
    version.form === "deleted" ? "deleted" : version.form.toUpperCase();
  const pass = steps[shown]?.pass ?? "";
  if (
    shown &&
    !given.mode &&
    answer.partners.length === after.lines.length &&
    !answer.partners.includes(-1)
  )
    return (
      <Empty title={`${pass} only renumbered values`}>The whole text is one key away: w.</Empty>
    );
  return (
    <Diff
      before={shown ? side(before, `Before (${form(before)})`) : undefined}
      after={side(after, shown ? `After ${pass} (${form(after)})` : "As the front end made it")}
      partners={answer.partners}
      isWhole={given.mode === "whole"}
      marking={`${selected?.file ?? ""}:${selected?.line ?? ""}`}
    />
  );
}

const MODES: [string, string][] = [
  ["diff", "Difference"],
  ["whole", "Whole"],
  ["graph", "Graph"],
  ["assembly", "Assembly"],
];

function useExplorerKeys(
  given: Given,
  listing: Listing | undefined,
  place: SourceLine | undefined,
): void {
  const set = (parameters: Parameters) => () => {
    amend(parameters);
  };
  const move = (direction: number) => () => {
    if (!place || !listing) return;
    const lines = [...listing.instructionsBy(place.file).keys()].sort(
      (a, b) => direction * (a - b),
    );
    const line = given.line
      ? lines.find((each) => direction * (each - place.line) > 0)
      : place.line;
    if (line) select({ file: place.file, line });
  };
  useKeys({
    d: set({ mode: null }),
    w: set({ mode: "whole" }),
    g: set({ mode: "graph" }),
    a: set({ mode: "assembly" }),
    s: set({ source: given.source ? null : "hidden" }),
    Escape: set({ file: null, line: null }),
    "]": move(1),
    "[": move(-1),
  });
}

export function Explorer({ subject, steps, current, given }: Props): JSX.Element {
  const { warnings } = useSummary();
  const asked = useAnswer("step", { ...subject, step: current });
  useAnswer(
    "step",
    asked.value && current + 1 < steps.length ? { ...subject, step: current + 1 } : false,
  );
  // The last step stays until the next has come, so that stepping does not flicker.
  const answer = asked.latest;
  const shown = useMemo(() => current, [answer]);
  const listings = useListings(answer);
  const place = selectedLine(given) ?? listings?.[0].firstPlace() ?? listings?.[1].firstPlace();
  useExplorerKeys(given, listings?.[1], place);
  const { pass, run, note } = steps[current] as Step;
  const advice = warnings.find((warning) => warning.includes("no source locations"));
  return (
    <>
      <div class="toolbar">
        <h2>
          {pass}
          {run !== null && run > 1 && <span class="muted"> run {run}</span>}
        </h2>
        <span class="muted cut" title={note ?? advice}>
          {note ?? (listings && !place ? (advice ?? "Its instructions have no source lines.") : "")}
        </span>
        <span class="grow" />
        <Choice name="mode" value={given.mode} options={MODES} />
        <label>
          <input
            type="checkbox"
            checked={!given.source}
            onChange={() => {
              amend({ source: given.source ? null : "hidden" });
            }}
          />
          Source
        </label>
      </div>
      <div class={asked.value ? "column texts" : "column texts stale"}>
        {given.mode === "assembly" ? (
          <Assembly subject={subject} />
        ) : answer ? (
          <Texts answer={answer} shown={shown} steps={steps} given={given} />
        ) : (
          <Pending asked={asked} />
        )}
      </div>
      {listings && place && !given.source && (
        <SourcePane listing={listings[1]} place={place} isSelected={Boolean(given.line)} />
      )}
    </>
  );
}
