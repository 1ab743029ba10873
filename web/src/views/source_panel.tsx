// Beside the source: all that is known of the selected line.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { family, weightiestFirst, type Note } from "../annotations";
import { useAnswer } from "../ask";
import { count, counted } from "../format";
import { useSettled } from "../hooks";
import { placeName, shown, toFunction, toPlace } from "../links";
import { isReport } from "../offline";
import { ownersOf } from "../owners";
import { Prose } from "../parts/states";
import { VerdictCard } from "../parts/verdict";
import { amended } from "../route";
import type { Document } from "./source";

const MOST_NOTES = 100;
const TRIES = 4;

const ROLES: Partial<Record<string, string>> = {
  Callee: "the callee",
  ClobberedBy: "the clobber",
  OtherAccess: "the other access",
  InfavorOfValue: "the value kept",
};

export function NoteCard({ note, explains }: { note: Note; explains?: boolean }): JSX.Element {
  const { topic, related } = note;
  return (
    <div class={`note ${family(topic.kind)}`}>
      <p title={note.text}>{note.shortText}</p>
      <small>
        <span title={`${topic.kind}: ${topic.name}`}>{topic.pass}</span>
        {note.column > 0 && <span>column {note.column}</span>}
        {note.count > 1 && <span>{count(note.count)} copies</span>}
        {note.hotness >= 0 && <span>hotness {count(note.hotness)}</span>}
        {related && (
          <a href={toPlace(related)} title={placeName(related)}>
            {ROLES[related.role] ?? related.role}: {placeName(related).split("/").at(-1)}
          </a>
        )}
      </small>
      {explains && topic.meaning && (
        <p class="muted">
          <Prose text={topic.meaning + (topic.advice ? `. Try: ${topic.advice}` : "")} />
        </p>
      )}
    </div>
  );
}

/** What a name means is said once, after the last remark of it. */
function Notes({ notes }: { notes: Note[] }): JSX.Element {
  return (
    <>
      {notes.slice(0, MOST_NOTES).map((note, at) => (
        <NoteCard note={note} explains={note.topic !== notes[at + 1]?.topic} />
      ))}
      {notes.length > MOST_NOTES && (
        <p class="muted">and {count(notes.length - MOST_NOTES)} more</p>
      )}
    </>
  );
}

/** The cause is shown at once, and the experiments when they are done. */
function Verdicts({ file, line }: { file: string; line: number }): JSX.Element {
  const isDue = useSettled(line, 120) === line;
  const subject = `${file}:${line}`;
  const quick = useAnswer("why", isReport ? { try: 0 } : isDue && { subject, try: 0 });
  const isOpen = !isReport && Boolean(quick.value?.rows.some((row) => row.status === "untried"));
  const tried = useAnswer("why", isOpen && { subject, try: TRIES });
  const answer = tried.value ?? quick.value;
  const verdicts = (answer?.rows ?? []).filter(
    (row) => !isReport || (shown(row.file ?? "") === file && row.line === line),
  );
  return (
    <>
      {answer?.title && <p class="muted">{answer.title}</p>}
      {verdicts
        .filter((row) => row.outcome !== "inlined") // of which the remark says all
        .map((verdict) => (
          <VerdictCard verdict={verdict} isTrying={isOpen && !tried.value && !tried.error} />
        ))}
      {tried.error && <p class="muted">{tried.error}</p>}
    </>
  );
}

function Owners({ page, line }: { page: Document; line: number }): JSX.Element | null {
  const owners = useMemo(() => ownersOf(page.text, page.annotations, line), [page, line]);
  return owners.length ? (
    <p class="owners">
      <span class="muted">{isReport ? "Compiled in" : "Follow it through the passes in"}</span>
      {owners.slice(0, 6).map((owner) => (
        <a
          class="cut"
          href={toFunction(owner, { file: page.file, line })}
          title={owner.function ?? ""}
        >
          {owner.last_name}
        </a>
      ))}
      {owners.length > 6 && <span class="muted">and {owners.length - 6} more</span>}
    </p>
  ) : null;
}

function Notable({ page }: { page: Document }): JSX.Element {
  const notes = useMemo(() => page.annotations.notable(page.filter, 40), [page]);
  const unplaced = page.annotations.on(0);
  return (
    <>
      <p class="muted">Select a line for its remarks, and for why its loop or call was missed.</p>
      <h2>Worth a look</h2>
      {notes.map((note) => (
        <a class={`note ${family(note.topic.kind)}`} href={amended({ line: note.line })}>
          <p>{note.shortText}</p>
          <small>
            <span>line {note.line}</span>
            <span class="cut">{note.owner.last_name}</span>
          </small>
        </a>
      ))}
      {!notes.length && <p class="muted">No remark in this file passes the filters.</p>}
      {unplaced.length > 0 && (
        <details>
          <summary>{counted(unplaced.length, "remark")} without a line</summary>
          <Notes notes={unplaced} />
        </details>
      )}
    </>
  );
}

export function Panel({
  page,
  line,
  isWhole,
}: {
  page: Document;
  line: number;
  isWhole: boolean;
}): JSX.Element {
  if (!line) return <aside class="panel">{isWhole && <Notable page={page} />}</aside>;
  const notes = page.annotations
    .on(line)
    .sort((a, b) => weightiestFirst(a, b) || a.topic.name.localeCompare(b.topic.name));
  const passing = notes.filter((note) => page.filter(note.topic));
  const folded = notes.filter((note) => !page.filter(note.topic));
  return (
    <aside class="panel">
      <h2>Line {line}</h2>
      <Owners page={page} line={line} />
      {isWhole && <Verdicts file={page.file} line={line} />}
      {passing.length > 0 && <h2>{counted(passing.length, "remark")}</h2>}
      <Notes notes={passing} />
      {!notes.length && isWhole && <p class="muted">LLVM made no remark on this line.</p>}
      {folded.length > 0 && (
        <details key={line}>
          <summary>{count(folded.length)} routine or filtered out</summary>
          <Notes notes={folded} />
        </details>
      )}
    </aside>
  );
}
