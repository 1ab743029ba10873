// What one step did to a function, above the source that its instructions came from.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Step, TwoVersions } from "../answers";
import { useAnswer } from "../ask";
import { useKeys } from "../hooks";
import { Listing, type Frame, type SourceLine } from "../listing";
import { Choice, CopyButton, Field } from "../parts/controls";
import { Diff, type Find, type Side } from "../parts/diff";
import { FlowGraph } from "../parts/graph";
import { Empty, Pending, Progress, Warnings } from "../parts/states";
import { amend, whole, type Given, type Parameters } from "../route";
import { selectLine, SourcePane } from "./explorer_source";

export function selectedLine({ file, line }: Given): SourceLine | undefined {
  return file && whole(line) ? { file, line: Number(line) } : undefined;
}

/** The margin has each instruction's line in the file that is shown, and its tooltip has all. */
export function sideOf(listing: Listing, heading: string, selected?: SourceLine): Side {
  const file = selected?.file ?? listing.file;
  return {
    heading,
    language: listing.version.form,
    count: listing.lines.length,
    text: (index) => listing.text(index),
    label: (index) =>
      listing.frames(index).find((frame) => frame.file && frame.file === file)?.line,
    explain: (index) =>
      listing
        .frames(index)
        .map(({ name, line }) => `${name}:${line}`)
        .join("\ninlined at "),
    isMarked: (index) => listing.isFrom(index, selected),
  };
}

export function useListings(answer: TwoVersions | undefined): [Listing, Listing] | undefined {
  return useMemo(() => answer && [new Listing(answer.before), new Listing(answer.after)], [answer]);
}

/** What the panes of instructions have in common. */
interface Viewing {
  mode: string | undefined;
  selected: SourceLine | undefined;
  find: Find;
  /** Selects the source line of an instruction. */
  pick: (listing: Listing, index: number) => void;
}

function pickableSide(listing: Listing, heading: string, { selected, pick }: Viewing): Side {
  return {
    ...sideOf(listing, heading, selected),
    select: (index) => {
      pick(listing, index);
    },
  };
}

const markingOf = ({ selected }: Viewing): string => JSON.stringify(selected ?? null);

interface StepProps {
  answer: TwoVersions;
  listings: [Listing, Listing];
  /** Undefined for the function's input. */
  pass: string | undefined;
  viewing: Viewing;
}

function StepTexts({ answer, listings: [before, after], pass, viewing }: StepProps): JSX.Element {
  const isTranslation = before.version.form === "ir" && after.version.form === "mir";
  const partners = useMemo(
    () => (isTranslation ? before.blockPartners(after) : answer.partners),
    [answer],
  );
  const kept = useMemo(() => new Set(partners), [partners]);
  const { mode, selected, find, pick } = viewing;
  if (after.version.form === "deleted" && mode === "graph")
    return (
      <Empty title={`${pass ?? "A pass"} deleted the function`}>
        Press k for the step before, or d for what it held.
      </Empty>
    );
  if (mode === "graph")
    return (
      <FlowGraph
        listing={after}
        isNew={(line) => !isTranslation && !kept.has(line)}
        selected={selected}
        pick={(line) => {
          pick(after, line);
        }}
      />
    );
  const isSame = partners.length === after.lines.length && !partners.includes(-1);
  if (pass && !mode && !find.text && isSame)
    return (
      <Empty title={`${pass} changed no instruction`}>
        At most it renumbered values, or reordered the predecessors of a block. Press w for the
        whole text.
      </Empty>
    );
  const form = ({ version }: Listing): string =>
    version.form === "deleted" ? "deleted" : version.form.toUpperCase();
  const heading = pass ? `After ${pass} (${form(after)})` : "As the front end made it";
  return (
    <Diff
      before={pass ? pickableSide(before, `Before (${form(before)})`, viewing) : undefined}
      after={pickableSide(after, isTranslation ? `${heading}, block by block` : heading, viewing)}
      partners={partners}
      isWhole={mode === "whole"}
      isTranslation={isTranslation}
      marking={markingOf(viewing)}
      find={find}
    />
  );
}

interface Props {
  subject: Parameters;
  steps: Step[];
  current: number;
  given: Given;
}

/** What a mode shows: the listings, of which the last is the newest, and the pane that has them. */
interface Shown {
  listings: Listing[];
  isStale: boolean;
  pane: JSX.Element;
}

function useStep({ subject, steps, current }: Props, viewing: Viewing): Shown {
  const isDue = viewing.mode !== "assembly";
  const asked = useAnswer("step", isDue && { ...subject, step: current });
  useAnswer(
    "step",
    asked.value && current + 1 < steps.length ? { ...subject, step: current + 1 } : false,
  );
  // The last step stays until the next has come, so that stepping does not flicker.
  const answer = asked.latest;
  const pass = useMemo(() => (current ? steps[current]?.pass : undefined), [answer]);
  const listings = useListings(answer);
  const pane =
    answer && listings ? (
      <StepTexts answer={answer} listings={listings} pass={pass} viewing={viewing} />
    ) : (
      <Pending asked={asked} />
    );
  return { listings: listings ?? [], isStale: !asked.value, pane };
}

/** A JIT's assembly cannot be made again, so its machine code after the last pass stands in. */
function useAssembly({ subject, steps }: Props, viewing: Viewing): Shown {
  const isDue = viewing.mode === "assembly";
  const last = steps.findLast((step) => step.form === "mir");
  const standIn = last?.phase === "jit" ? last.step : undefined;
  const assembly = useAnswer("assembly", isDue && !standIn && subject);
  const machine = useAnswer("step", isDue && standIn ? { ...subject, step: standIn } : false);
  const version = assembly.value?.assembly ?? machine.value?.after;
  const listing = useMemo(() => version && new Listing(version), [version]);
  const partners = useMemo(() => [], [listing]);
  const asked = standIn ? machine : assembly;
  const heading = standIn
    ? "Machine instructions after the last pass, since a JIT's assembly cannot be made again"
    : "As emitted, after all passes";
  const pane = listing ? (
    <>
      <Warnings of={assembly.value?.warnings} />
      <Diff
        label="Assembly"
        after={pickableSide(listing, heading, viewing)}
        partners={partners}
        isWhole
        marking={markingOf(viewing)}
        find={viewing.find}
      />
    </>
  ) : asked.error ? (
    <Pending asked={asked} />
  ) : (
    <Progress title="Generating assembly" />
  );
  return { listings: listing ? [listing] : [], isStale: false, pane };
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
    if (line) selectLine({ file: place.file, line });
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

interface ToolbarProps extends Pick<Props, "given"> {
  step: Step;
  listings: Listing[];
  find: Find;
  setFind: (find: Find) => void;
}

function Toolbar({ step, given, listings, find, setFind }: ToolbarProps): JSX.Element {
  const { pass, run, note } = step;
  const wanted = find.text.toLowerCase();
  const isMissing = useMemo(
    () =>
      !listings.some((each) =>
        each.lines.some((_, at) => each.text(at).toLowerCase().includes(wanted)),
      ),
    [listings.at(-1), wanted],
  );
  return (
    <div class="toolbar explorer">
      <h2 class="cut">
        {given.mode === "assembly" ? "Assembly" : pass}
        {given.mode !== "assembly" && run !== null && run > 1 && (
          <span class="muted"> run {run}</span>
        )}
      </h2>
      <span class="muted cut note-of-step" title={note ?? undefined}>
        {given.mode !== "assembly" && note}
      </span>
      {given.mode !== "graph" && (
        <Field
          label="Find (f)"
          value={find.text}
          invalid={Boolean(wanted) && isMissing}
          onInput={(text) => {
            setFind({ text, turn: 0 });
          }}
          onEnter={(backwards) => {
            setFind({ ...find, turn: find.turn + (backwards ? -1 : 1) });
          }}
        />
      )}
      {listings.at(-1)?.lines.length ? (
        <CopyButton class="button" label="Copy" text={listings.at(-1)?.version.text ?? ""} />
      ) : null}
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
  );
}

export function Explorer(props: Props): JSX.Element {
  const { steps, current, given } = props;
  const [find, setFind] = useState<Find>({ text: "", turn: 0 });
  const [picked, setPicked] = useState<Frame[]>([]);
  const selected = selectedLine(given);
  const pick = (listing: Listing, index: number): void => {
    const place = listing.place(index, selected?.file);
    setPicked(listing.frames(index));
    if (place) selectLine(place);
  };
  const viewing = { mode: given.mode, selected, find, pick };
  const [ofStep, ofAssembly] = [useStep(props, viewing), useAssembly(props, viewing)];
  const { listings, isStale, pane } = given.mode === "assembly" ? ofAssembly : ofStep;
  const newest = listings.at(-1);
  const place = selected ?? listings[0]?.firstPlace() ?? newest?.firstPlace();
  useExplorerKeys(given, newest, place);
  const step = steps[current] as Step;
  return (
    <>
      <Toolbar step={step} given={given} listings={listings} find={find} setFind={setFind} />
      <div class={isStale ? "column texts stale" : "column texts"}>{pane}</div>
      {newest && !given.source && (
        <SourcePane listing={newest} place={place} isSelected={Boolean(selected)} picked={picked} />
      )}
    </>
  );
}
