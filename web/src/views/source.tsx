// One source file with its remarks.
import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Annotations, family, weightiestFirst, type Filter } from "../annotations";
import type { Kind } from "../answers";
import { useAnswer, type Asked } from "../ask";
import { basename, count, percent } from "../format";
import {
  listKeys,
  prepare,
  themeColour,
  useKeys,
  useSettled,
  useSize,
  useSummary,
  useTitle,
} from "../hooks";
import { toFunction } from "../links";
import { isReport } from "../offline";
import { ownersOf } from "../owners";
import { Code, hasBlockComments, languageOf, markAt, marksOfFound } from "../parts/code";
import { Field } from "../parts/controls";
import { Pending, Warnings } from "../parts/states";
import { Virtual } from "../parts/virtual";
import { amend, go, whole, type Given } from "../route";
import { sourceText, type SourceText } from "../source_text";
import { Panel } from "./source_panel";

const KINDS: Kind[] = ["missed", "analysis", "passed"];
const NEAR_LINES = 150;

export interface Document {
  file: string;
  text: SourceText | undefined;
  annotations: Annotations;
  filter: Filter;
  bytes: Map<number, number>;
  hottest: { samples: number; hotness: number };
}

/** The remarks near the line come first: those of a whole large file take a moment. */
function useAnnotations(file: string, line: number): Asked<Annotations> & { isWhole: boolean } {
  const [around] = useState({ first: Math.max(1, line - NEAR_LINES), last: line + NEAR_LINES });
  const near = useAnswer("annotations", !isReport && { file, ...around });
  const isDue = useSettled(Boolean(near.value ?? near.error), 50) || isReport;
  const all = useAnswer("annotations", isDue && { file });
  const packed = all.value ?? near.value;
  const value = useMemo(() => packed && new Annotations(packed), [packed]);
  return { value, latest: value, error: all.error ?? near.error, isWhole: Boolean(all.value) };
}

function useBytes(file: string, isDue: boolean): Map<number, number> {
  const { has_byte_origins: known } = useSummary();
  const rows = useAnswer("size", known && isDue && { by: "line", file, limit: 0 }).value?.rows;
  return useMemo(() => new Map(rows?.map((row) => [Number(row.line), Number(row.bytes)])), [rows]);
}

function Line({
  page,
  line,
  isSelected,
  wanted,
}: {
  page: Document;
  line: number;
  isSelected: boolean;
  wanted: string;
}): JSX.Element {
  const { samples: allSamples, has_byte_origins: hasBytes } = useSummary();
  const { text, annotations, hottest } = page;
  const language = languageOf(page.file);
  const all = annotations.on(line);
  const notes = all.filter((note) => page.filter(note.topic)).sort(weightiestFirst);
  const code = text?.line(line) ?? "";
  const marks = notes
    .filter((note) => note.column)
    .map((note) =>
      markAt(code, text?.offset(line, note.column) ?? 0, `at ${family(note.topic.kind)}`),
    );
  const heat = hottest.samples
    ? (annotations.samples.get(line) ?? 0)
    : all.reduce((most, note) => Math.max(most, note.hotness), 0);
  const most = hottest.samples || hottest.hotness;
  const [first] = notes;
  return (
    <div
      class={isSelected ? "line selected" : "line"}
      data-line={line}
      onClick={() => {
        amend({ line });
      }}
    >
      <span class="margin">
        {most > 0 && (
          <span class="heat" title={hottest.samples ? "Share of all samples" : "Hotness"}>
            <i style={{ width: `${(100 * heat) / most}%` }} />
            {heat > 0 && (hottest.samples ? percent(heat / allSamples) : count(heat))}
          </span>
        )}
        {hasBytes && (
          <span
            class="bytes"
            title="Bytes of this line's own machine code in all its copies, without its callees'"
          >
            {page.bytes.has(line) && `${count(page.bytes.get(line) ?? 0)} B`}
          </span>
        )}
        <span class="number">{line}</span>
        <b class={first ? `dot ${family(first.topic.kind)}` : "dot"} />
      </span>
      <Code
        text={code}
        language={language}
        inComment={hasBlockComments(language) && text?.startsInComment(line)}
        marks={[...marks.reverse(), ...marksOfFound(code, wanted)]}
        to={5000}
      />
      {first && (
        <span class={`aside ${family(first.topic.kind)}`} title={first.text}>
          <span class="cut">{first.shortText}</span>
          {notes.length > 1 && <b>+{notes.length - 1}</b>}
        </span>
      )}
    </div>
  );
}

/** The whole file at a glance: where its remarks are, and the selected line. */
function Ruler({
  page,
  lines,
  line,
}: {
  page: Document;
  lines: number;
  line: number;
}): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(holder);
  useEffect(() => {
    const context = prepare(canvas.current, width, height);
    if (!context) return;
    const density = KINDS.map(() => new Uint32Array(height + 1));
    page.annotations.each((at, topic) => {
      const counts = density[KINDS.indexOf(family(topic.kind))];
      const y = Math.floor((at * height) / lines);
      if (counts && at && page.filter(topic)) counts[y] = (counts[y] ?? 0) + 1;
    });
    density.forEach((counts, kind) => {
      const most = Math.max(...counts);
      context.fillStyle = themeColour(KINDS[kind] ?? "");
      counts.forEach((amount, y) => {
        context.globalAlpha = amount ? 0.15 + (0.85 * amount) / most : 0;
        context.fillRect(1 + 4 * kind, y, 4, lines > 10 * height ? 1 : 2);
      });
    });
  }, [page, lines, width, height, document.documentElement.dataset.theme]);
  return (
    <div
      ref={holder}
      class="ruler"
      onClick={({ offsetY }) => {
        amend({ line: Math.max(1, Math.round((offsetY * lines) / height)) });
      }}
    >
      <canvas ref={canvas} style={{ width, height }} />
      {line > 0 && <i style={{ top: `${(100 * line) / lines}%` }} />}
    </div>
  );
}

function Filters({ annotations, given }: { annotations: Annotations; given: Given }): JSX.Element {
  const { kinds, passes } = useMemo(() => {
    const tally = { kinds: new Map<string, number>(), passes: new Map<string, number>() };
    annotations.each((_, { kind, pass, weight }) => {
      tally.passes.set(pass, (tally.passes.get(pass) ?? 0) + 1);
      if (given.pass ? pass === given.pass : weight || given.routine)
        tally.kinds.set(family(kind), (tally.kinds.get(family(kind)) ?? 0) + 1);
    });
    return tally;
  }, [annotations, given.pass, given.routine]);
  const hidden = given.hide?.split(",") ?? [];
  return (
    <>
      <div class="choice">
        {KINDS.map((kind) => (
          <button
            aria-pressed={!hidden.includes(kind)}
            onClick={() => {
              amend({
                hide: KINDS.filter((each) => hidden.includes(each) !== (each === kind)).join(),
              });
            }}
          >
            <b class={`dot ${kind}`} />
            {kind} <span class="muted">{count(kinds.get(kind) ?? 0)}</span>
          </button>
        ))}
      </div>
      <select
        aria-label="Pass"
        value={given.pass ?? ""}
        onChange={(event) => {
          amend({ pass: event.currentTarget.value });
          event.currentTarget.blur();
        }}
      >
        <option value="">All passes</option>
        {[...passes.keys()].sort().map((pass) => (
          <option value={pass}>{pass}</option>
        ))}
      </select>
      <label title="What LLVM says of nearly everything">
        <input
          type="checkbox"
          checked={Boolean(given.routine)}
          onChange={() => {
            amend({ routine: given.routine ? null : 1 });
          }}
        />
        Routine
      </label>
    </>
  );
}

/** The line that a search such as ":120" asks for. Digits alone are text like any other. */
const lineAskedFor = (wanted: string): number | undefined => whole(/^:(\d+)$/.exec(wanted)?.[1]);

interface FinderProps {
  text: SourceText;
  line: number;
  wanted: string;
  setWanted: (wanted: string) => void;
}

function Finder({ text, line, wanted, setWanted }: FinderProps): JSX.Element {
  const [missing, setMissing] = useState<string>();
  const find = (backwards: boolean): void => {
    const found = lineAskedFor(wanted) ?? text.find(wanted, line, backwards ? -1 : 1);
    if (found) amend({ line: Math.min(found, text.count) });
    else setMissing(wanted);
  };
  return (
    <Field
      label="Find text, or :line (f)"
      value={wanted}
      invalid={wanted === missing}
      onInput={setWanted}
      onEnter={find}
    />
  );
}

function useDocument(
  given: Given,
  text: SourceText | undefined,
  annotations: Annotations | undefined,
  bytes: Map<number, number>,
): Document | undefined {
  const { file = "", hide, pass, routine } = given;
  return useMemo(() => {
    if (!annotations) return undefined;
    const hottest = { samples: 0, hotness: 0 };
    for (const samples of annotations.samples.values())
      hottest.samples = Math.max(hottest.samples, samples);
    annotations.each(
      (_line, _topic, hotness) => (hottest.hotness = Math.max(hottest.hotness, hotness)),
    );
    const filter: Filter = (topic) =>
      !hide?.includes(family(topic.kind)) &&
      (pass ? topic.pass === pass : topic.weight > 0 || Boolean(routine));
    return { file, text, annotations, filter, bytes, hottest };
  }, [text, annotations, bytes, hide, pass, routine]);
}

export function Source({ given }: { given: Given }): JSX.Element {
  const { file = "" } = given;
  const line = whole(given.line) ?? 0;
  useTitle(basename(file) + (line ? `:${line}` : ""));
  const stored = useAnswer("text", { file });
  const { warnings } = useSummary();
  const [wanted, setWanted] = useState("");
  const annotations = useAnnotations(file, line);
  const text = stored.value && sourceText(stored.value);
  const page = useDocument(given, text, annotations.value, useBytes(file, annotations.isWhole));
  const lastNoted = page?.annotations.next(Infinity, -1, () => true)?.line ?? 0;
  const lines = text?.count ?? lastNoted;
  const select = (to: number | undefined): void => {
    if (to) amend({ line: to });
  };
  useKeys({
    ...listKeys(line, 1, lines, select),
    n: () => {
      select(page?.annotations.next(line, 1, page.filter)?.line);
    },
    p: () => {
      select(page?.annotations.next(line, -1, page.filter)?.line);
    },
    Escape: () => {
      amend({ line: null });
    },
    Enter: () => {
      const owner = page && ownersOf(page.text, page.annotations, line)[0];
      if (owner) go(toFunction(owner, { file, line }));
    },
  });
  if (!page || !(text ?? stored.error)) return <Pending asked={annotations} />;
  const lack =
    "The recording lacks the text of this file. Record without `--no-sources`, or import with `--source-root`.";
  return (
    <div class="column">
      <div class="toolbar">
        <h1 class="cut" title={file}>
          <span class="path">{file}</span>
        </h1>
        <span class="grow" />
        <Filters annotations={page.annotations} given={given} />
        {text && <Finder text={text} line={line} wanted={wanted} setWanted={setWanted} />}
      </div>
      <Warnings of={text ? warnings : [lack, ...warnings]} />
      <div class="source" style={{ "--digits": String(lines).length }}>
        <Virtual
          class="code wide"
          label="Source"
          count={lines}
          rowHeight={19}
          reveal={line - 1}
          keepsPlace
          row={(index) => (
            <Line page={page} line={index + 1} isSelected={index + 1 === line} wanted={wanted} />
          )}
        />
        <Ruler page={page} lines={lines} line={line} />
        <Panel page={page} line={line} isWhole={annotations.isWhole} />
      </div>
    </div>
  );
}
