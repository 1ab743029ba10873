// What changed between two builds, down to both sides' source and IR.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Annotations, weightiestFirst } from "../annotations";
import type { Change, Divergence } from "../answers";
import { useAnswer } from "../ask";
import { brief, count, duration, recordingNames, signed } from "../format";
import { useKeys, useSettled, useSummary, useTitle } from "../hooks";
import { shown, toFunction, toPlace } from "../links";
import { hasBlockComments, languageOf } from "../parts/code";
import { Footer } from "../parts/columns";
import { Choice, FilterField } from "../parts/controls";
import { Diff, type Side } from "../parts/diff";
import { Empty, Pending, Progress, Prose, Warnings } from "../parts/states";
import { WholeTable, type Column } from "../parts/table";
import { amend, amended, whole, type Given } from "../route";
import { sourceText, type SourceText } from "../source_text";
import { sideOf, useListings } from "./explorer";
import { NoteCard } from "./source_panel";

type Row = Change & { rank: number };

const amount = (value: Change["old"], unit: string | null): string =>
  typeof value !== "number" ? (value ?? "") : unit === "ns" ? duration(value) : count(value);

// An optimization's figures are the run time of its loop or function.
const withFigures = (row: Row): Row =>
  row.run_old === null || row.run_new === null
    ? row
    : {
        ...row,
        old: row.run_old,
        new: row.run_new,
        by: row.run_new - row.run_old,
        unit: row.run_unit,
      };

function difference(row: Row): string {
  const { by, unit } = withFigures(row);
  if (!by) return "";
  return unit === "ns"
    ? `${by < 0 ? "−" : "+"}${duration(Math.abs(by))}`
    : `${signed(by)}${unit === "bytes" ? " B" : ""}`;
}

const tone = ({ direction }: Change): string =>
  ["up", "lost"].includes(direction) ? "missed" : direction === "changed" ? "analysis" : "passed";

const columns: Column<Row>[] = [
  {
    key: "change",
    label: "Change",
    width: 190,
    show: (row) => (
      <>
        <b class={`dot ${tone(row)}`} />
        {row.change === "optimization"
          ? `${row.direction}: ${String(row.direction === "lost" ? row.old : row.new)}`
          : row.change}
      </>
    ),
  },
  { key: "function", label: "Function", width: 1.3, show: (row) => brief(row.function ?? "") },
  {
    key: "location",
    label: "Place",
    width: 1,
    show: (row) => <span class="path muted">{row.location}</span>,
  },
  ...(["old", "new"] as const).map((key) => ({
    key,
    label: key === "old" ? "Old" : "New",
    width: 80,
    isFigure: true,
    show: (row: Row) => {
      const figures = withFigures(row);
      return figures.unit ? amount(figures[key], figures.unit) : "";
    },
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
        ? item(String(index), row.pass, signed(row.effect), row.cause ?? undefined)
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
  const at = given.at ?? (divergences.value?.rows.length ? "0" : "optimized");
  const divergence = divergences.value?.rows[whole(at) ?? -1];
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
        <Warnings of={divergences.value.warnings} />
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
        <h2 class="cut">{brief(change.function ?? "")}</h2>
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

export function Compare({ given }: { given: Given }): JSX.Element {
  const { old_recording: old, recording } = useSummary();
  useTitle("Compare");
  const asked = useAnswer("diff", old !== null && { limit: given.limit ?? 300 });
  const rows = useMemo(
    () =>
      asked.value?.rows.map((row, rank) => ({
        ...row,
        rank,
      })),
    [asked.value],
  );
  if (!old)
    return (
      <Empty
        title="Comparing takes two recordings"
        command="optscope view optscope.db.old optscope.db"
      >
        Each recording keeps the one before it, so this shows what your last change did:
      </Empty>
    );
  if (!asked.value || !rows) return <Pending asked={asked} />;
  const current = rows[whole(given.change) ?? 0];
  const select = (row: Row): void => {
    amend({ change: row.rank, at: null });
  };
  return (
    <div class="column compare">
      <div class="toolbar">
        <h1 class="cut">{recordingNames(old, recording)}</h1>
        <span class="muted cut">{asked.value.title?.replaceAll("->", "→")}</span>
        <span class="grow" />
        <FilterField value={given.q} />
      </div>
      <Warnings of={asked.value.warnings} />
      {rows.length ? (
        <div class="column changes" style={{ height: 28 + 26 * rows.length + 29 }}>
          <WholeTable
            label="Changes"
            columns={columns}
            rows={rows}
            given={given}
            selection={{ row: current, select }}
          />
          <Footer table={asked.value} note="" />
        </div>
      ) : (
        <Empty title="No changes">
          Sizes and optimizations are the same, and times within noise.
        </Empty>
      )}
      {current && <Detail change={current} given={given} />}
    </div>
  );
}
