// What changed between two builds, down to both sides' source and IR.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Annotations, weightiestFirst } from "../annotations";
import type { Answers, Change, Divergence } from "../answers";
import { useAnswer, type Asked } from "../ask";
import { count, duration, recordingNames, signed } from "../format";
import { useKeys, useSettled, useSummary, useTitle } from "../hooks";
import { functionKey, shown, toFunction, toPlace } from "../links";
import { hasBlockComments, languageOf } from "../parts/code";
import { Footer } from "../parts/columns";
import { Choice, FilterField } from "../parts/controls";
import { Diff, type Side } from "../parts/diff";
import { Empty, Pending, Progress, Prose, Warnings } from "../parts/states";
import { Table, useArranged, useArrangement, type Column } from "../parts/table";
import { amend, amended, type Given } from "../route";
import { sourceText, type SourceText } from "../source_text";
import { sideOf, useListings } from "./explorer";
import { NoteCard } from "./source_panel";

/** A change as the table shows it, which is also how it is sorted and filtered. */
type Row = Change & { label: string; stable_key: string };

const USUAL_LIMIT = 300;

const amount = (value: Change["old"], unit: string | null): string =>
  typeof value !== "number" ? "" : unit === "ns" ? duration(value) : count(value);

// An optimization's figures are the run time of its loop or function.
function figuresOf(change: Change): Partial<Change> {
  const { run_old: old, run_new: now, run_unit: unit } = change;
  if (old !== null && now !== null) return { old, new: now, by: now - old, unit };
  return change.unit ? {} : { old: null, new: null };
}

function toRows(changes: Change[]): Row[] {
  const seen = new Map<string, number>();
  return changes.map((change) => {
    const { direction, optimization, symbol, location, callee } = change;
    const label = optimization
      ? `${direction}: ${String(direction === "lost" ? change.old : change.new)}`
      : change.change;
    const subject = symbol ? functionKey(change).symbol : change.function;
    // The place on the old side stays while the user edits the new one.
    const place = [
      location?.replace(/:\d+$/, ""),
      optimization && (change.old_line ?? change.line),
    ];
    const key = [optimization ?? change.change, subject, ...place, callee]
      .filter(Boolean)
      .join(" ");
    const earlier = seen.get(key) ?? 0;
    seen.set(key, earlier + 1);
    const numbered = earlier ? `${key} (${earlier + 1})` : key;
    return { ...change, ...figuresOf(change), label, stable_key: numbered };
  });
}

function difference({ by, unit }: Row): string {
  if (!by) return "";
  return unit === "ns"
    ? `${by < 0 ? "−" : "+"}${duration(Math.abs(by))}`
    : `${signed(by)}${unit === "bytes" ? " B" : ""}`;
}

const tone = ({ direction }: Change): string =>
  ["up", "lost"].includes(direction) ? "missed" : direction === "changed" ? "analysis" : "passed";

const columns: Column<Row>[] = [
  {
    key: "label",
    label: "Change",
    width: 190,
    show: (row) => (
      <>
        <b class={`dot ${tone(row)}`} />
        {row.label}
      </>
    ),
  },
  { key: "short_name", fullKey: "function", label: "Function", width: 1.3 },
  {
    key: "location",
    otherKey: "module",
    label: "Place",
    width: 1,
    show: (row) => <span class="path muted">{row.location}</span>,
  },
  ...(["old", "new"] as const).map((key) => ({
    key,
    label: key === "old" ? "Old" : "New",
    width: 80,
    isFigure: true,
    show: (row: Row) => amount(row[key], row.unit),
  })),
  { key: "by", label: "By", width: 92, isFigure: true, show: difference },
  { key: "cause", label: "Cause", width: 3.5, show: (row) => <Prose text={row.cause ?? ""} /> },
];

function RemarksOn({
  file,
  line,
  side,
}: {
  file: string;
  line: number | null;
  side: string;
}): JSX.Element {
  const packed = useAnswer(
    "annotations",
    line !== null && { file, first: line, last: line, side },
  ).value;
  const notes = packed && line ? new Annotations(packed).on(line) : [];
  return (
    <div>
      {notes
        .filter((note) => note.topic.weight)
        .sort(weightiestFirst)
        .slice(0, 20)
        .map((note) => (
          <NoteCard note={side === "old" ? { ...note, related: undefined } : note} />
        ))}
    </div>
  );
}

function Sources({ change, isWhole }: { change: Change; isWhole: boolean }): JSX.Element {
  const file = shown(change.file ?? "");
  const [old, now] = [useAnswer("text", { file, side: "old" }), useAnswer("text", { file })];
  const pairs = useAnswer("line-pairs", { file });
  const language = languageOf(file);
  const side = (text: SourceText, heading: string, line: number | null): Side => ({
    heading: `${heading} ${file}`,
    language,
    count: text.count,
    text: (index) => text.line(index + 1),
    label: (index) => index + 1,
    isMarked: (index) => index + 1 === line,
    inComment: (index) => hasBlockComments(language) && text.startsInComment(index + 1),
  });
  if (!old.value || !now.value || !pairs.value) return <Pending asked={pairs} />;
  return (
    <>
      <Diff
        before={side(sourceText(old.value), "Old", change.old_line)}
        after={side(sourceText(now.value), "New", change.line)}
        partners={pairs.value.partners}
        isWhole={isWhole}
        marking={`${change.old_line ?? ""} ${change.line ?? ""}`}
      />
      <div class="both-remarks">
        <RemarksOn file={file} line={change.old_line} side="old" />
        <RemarksOn file={file} line={change.line} side="new" />
      </div>
    </>
  );
}

const LAST = 1e9;

/** The parameter `at`, such as "size GVNPass". */
function momentKey(rows: Divergence[], index: number): string {
  const keys = rows.slice(0, index + 1).map(({ change, pass }) => `${change} ${pass}`);
  const key = keys.at(-1) ?? "optimized";
  const copies = keys.filter((each) => each === key).length;
  return copies > 1 ? `${key} (${copies})` : key;
}

function Moments({ rows, at }: { rows: Divergence[]; at: string }): JSX.Element {
  const item = (value: string, label: string, detail = "", title?: string): JSX.Element => (
    <a href={amended({ at: value })} aria-current={at === value} title={title}>
      <span class="cut">{label}</span>
      <small>{detail}</small>
    </a>
  );
  const ofKind = (kind: Divergence["change"]): JSX.Element[] =>
    rows.flatMap((row, index) =>
      row.change === kind
        ? item(momentKey(rows, index), row.pass, signed(row.effect), row.cause ?? undefined)
        : [],
    );
  return (
    <nav class="menu wide" aria-label="Moments">
      <h2>Results</h2>
      {item("optimized", "After the optimizer")}
      {item("last", "After code generation")}
      {rows.length > 0 && <h2>Where they part</h2>}
      {ofKind("parting")}
      {rows.some((row) => row.change === "size") && <h2>Most effect on size</h2>}
      {ofKind("size")}
    </nav>
  );
}

function Histories({ change, given }: { change: Change; given: Given }): JSX.Element {
  const subject = { symbol: change.symbol, module: change.module_id };
  const isDue = useSettled(change, 200) === change;
  const divergences = useAnswer("diff-function", isDue && subject);
  const moments = divergences.value?.rows ?? [];
  const at = given.at ?? momentKey(moments, 0);
  const divergence = moments.find((_, index) => momentKey(moments, index) === at);
  const isGone = !divergence && at !== "last" && at !== "optimized";
  const end = at === "last" ? LAST : null;
  const steps = { old_step: divergence?.old_step ?? end, new_step: divergence?.new_step ?? end };
  const pair = useAnswer("step-pair", divergences.value !== undefined && { ...subject, ...steps });
  const listings = useListings(pair.value);
  if (divergences.error) return <Pending asked={divergences} />;
  if (!divergences.value) return <Progress title="Replaying both builds" />;
  const when = divergence
    ? `after ${divergence.pass}`
    : end
      ? "after code generation"
      : "after the optimizer";
  return (
    <div class="with-menu">
      <Moments rows={divergences.value.rows} at={at} />
      <div class="column">
        <Warnings
          of={[
            ...(isGone ? [`These builds do not differ at “${at}”.`] : []),
            ...divergences.value.warnings,
          ]}
        />
        {listings && pair.value ? (
          <Diff
            before={sideOf(listings[0], `Old, ${when}`)}
            after={sideOf(
              listings[1],
              `New, ${when}${divergence?.cause ? `: ${divergence.cause}` : ""}`,
            )}
            partners={pair.value.partners}
            isWhole={Boolean(given.whole)}
            marking=""
          />
        ) : (
          <Pending asked={pair} />
        )}
      </div>
    </div>
  );
}

function Detail({ change, given }: { change: Change; given: Given }): JSX.Element {
  const isFunction = change.symbol !== null && change.module_id !== null;
  const isOnBoth = !["added", "removed"].includes(change.change) && isFunction;
  const toggleWhole = (): void => {
    amend({ whole: given.whole ? null : 1 });
  };
  useKeys({
    w: toggleWhole,
    s: () => {
      amend({ show: given.show ? null : "ir" });
    },
  });
  return (
    <div class="column detail">
      <div class="toolbar">
        <h2 class="cut">{change.short_name}</h2>
        {change.change !== "removed" && isFunction && <a href={toFunction(change)}>Pipeline</a>}
        {change.change !== "removed" && change.file && (
          <a href={toPlace(change)}>Source and verdict</a>
        )}
        <span class="grow" />
        <label>
          <input type="checkbox" checked={Boolean(given.whole)} onChange={toggleWhole} />
          Whole
        </label>
        <Choice
          name="show"
          value={given.show}
          options={[
            ["source", "Source"],
            ["ir", "IR"],
          ]}
        />
      </div>
      {change.cause && (
        <p class="explanation">
          <Prose text={change.cause} />
        </p>
      )}
      {!given.show && change.file && <Sources change={change} isWhole={Boolean(given.whole)} />}
      {!given.show && !change.file && <Empty title="This change has no place in the source" />}
      {given.show && isOnBoth && <Histories change={change} given={given} />}
      {given.show && !isOnBoth && <Empty title="This is not a function that both builds have" />}
    </div>
  );
}

const ASPECTS = ["sizes", "optimizations", "times"];

function NoChanges({ compared }: { compared: string[] }): JSX.Element {
  const list = new Intl.ListFormat("en");
  const others = ASPECTS.filter((aspect) => !compared.includes(aspect));
  if (!compared.length)
    return <Empty title="Nothing could be compared">The warnings above say why.</Empty>;
  return others.length ? (
    <Empty title={`No changes in ${list.format(compared)}`}>
      The {list.format(others)} could not be compared.
    </Empty>
  ) : (
    <Empty title="No changes">
      In the modules that were compared, sizes and optimizations are the same, and times within
      noise.
    </Empty>
  );
}

/** Only the first changes are asked for at once, since finding the cause of each takes time. */
function useChanges(given: Given, isWanted: boolean): Asked<Answers["diff"]> & { rows: Row[] } {
  const first = useAnswer("diff", isWanted && { limit: given.limit ?? USUAL_LIMIT });
  const firstRows = useMemo(() => toRows(first.value?.rows ?? []), [first.value]);
  const isBeyond = given.change && !firstRows.some((row) => row.stable_key === given.change);
  const needsAll = Boolean(first.value?.omitted && (given.q ?? given.sort ?? isBeyond));
  const all = useAnswer("diff", needsAll && { limit: 0 });
  const allRows = useMemo(() => toRows(all.value?.rows ?? []), [all.value]);
  if (!needsAll) return { ...first, rows: firstRows };
  return {
    ...all,
    latest: all.error ? undefined : (all.value ?? first.value),
    rows: all.value ? allRows : firstRows,
  };
}

export function Compare({ given }: { given: Given }): JSX.Element {
  const { old_recording: old, recording } = useSummary();
  useTitle("Compare");
  const asked = useChanges(given, old !== null);
  const rows = useArranged(asked.rows, columns, given);
  const arrangement = useArrangement("Changes", given);
  if (!old)
    return (
      <Empty
        title="Comparing takes two recordings"
        command="optscope view optscope.db.old optscope.db"
      >
        Each recording keeps the one before it, so this shows what your last change did:
      </Empty>
    );
  const answer = asked.latest;
  if (!answer) return <Pending asked={asked} />;
  const named = asked.rows.find((row) => row.stable_key === given.change);
  const isGone = given.change !== undefined && !named;
  const current = isGone ? undefined : named && rows.includes(named) ? named : rows[0];
  const select = (index: number): void => {
    amend({ change: rows[index]?.stable_key, at: null });
  };
  return (
    <div class="column compare">
      <div class="toolbar">
        <h1 class="cut">{recordingNames(old, recording)}</h1>
        <span class="grow" />
        <FilterField value={given.q} />
      </div>
      {answer.title && <p class="explanation">{answer.title.replaceAll("->", "→")}</p>}
      <Warnings of={answer.warnings} />
      {asked.rows.length ? (
        <div class="column changes" style={{ height: 28 + 26 * (rows.length || 6) + 29 }}>
          <Table
            key={arrangement}
            label="Changes"
            columns={columns}
            count={rows.length}
            rowAt={(index) => rows[index]}
            given={given}
            isBusy={!asked.value}
            selection={{ index: current ? rows.indexOf(current) : -1, select }}
          />
          <Footer table={{ ...answer, rows }} filter={given.q} note="" />
        </div>
      ) : (
        <NoChanges compared={answer.compared} />
      )}
      {isGone && asked.value && (
        <Empty title="The change that this link names is gone">
          These two recordings do not have “{given.change}”.
        </Empty>
      )}
      {current && <Detail change={current} given={given} />}
    </div>
  );
}
