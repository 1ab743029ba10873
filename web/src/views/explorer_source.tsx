// The source below a function's instructions, with how many of them each line has.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { useAnswer } from "../ask";
import { counted } from "../format";
import { useSummary } from "../hooks";
import { toPlace } from "../links";
import { isStored, type Frame, type Listing, type SourceLine } from "../listing";
import { Code, hasBlockComments, languageOf } from "../parts/code";
import { Pending, Prose } from "../parts/states";
import { Virtual } from "../parts/virtual";
import { amend } from "../route";
import { sourceText } from "../source_text";

export function selectLine({ file, line }: SourceLine): void {
  amend({ file, line });
}

/** The way from the function's own line down to an instruction that was inlined. */
function Trail({ frames, place }: { frames: Frame[]; place: SourceLine }): JSX.Element {
  return (
    <span class="inlined-calls cut" role="group" aria-label="Inlined calls">
      {[...frames].reverse().map((frame, depth) => (
        <>
          {depth > 0 && " › "}
          {isStored(frame) ? (
            <button
              class="link"
              aria-current={frame.file === place.file && frame.line === place.line}
              onClick={() => {
                selectLine(frame);
              }}
            >
              {frame.name}:{frame.line}
            </button>
          ) : (
            <span title="The recording lacks the text of this file">
              {frame.name}:{frame.line}
            </span>
          )}
        </>
      ))}
    </span>
  );
}

interface Props {
  listing: Listing;
  place: SourceLine;
  isSelected: boolean;
  /** Those of the instruction that was clicked last. */
  picked: Frame[];
}

function Header({ place, isSelected, picked, count }: Props & { count: number }): JSX.Element {
  const isOnTrail = picked.some(({ file, line }) => file === place.file && line === place.line);
  return (
    <header>
      <span class="cut">{place.file}</span>
      <span class="muted cut about-line">
        {!isSelected
          ? "Select a line or an instruction to follow it through the passes."
          : count
            ? `Line ${place.line} has ${counted(count, "instruction")} here.`
            : `Line ${place.line} has no instructions here. Press ] for the next line that has.`}
      </span>
      {isSelected && isOnTrail && picked.length > 1 && <Trail frames={picked} place={place} />}
      <span class="grow" />
      <a href={toPlace(place)}>Open with remarks</a>
    </header>
  );
}

function Lines(props: Props): JSX.Element {
  const { listing, place, isSelected } = props;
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
          selectLine({ file, line });
        }}
      >
        <span class="margin">
          <span class="bytes" title="Instructions here, with those that were inlined at this line">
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
      <Header {...props} count={counts.get(place.line) ?? 0} />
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

/** Says why there is no source to show. */
function NoSource({ listing }: { listing: Listing }): JSX.Element {
  const { warnings } = useSummary();
  const name = listing.lines.map((_, index) => listing.frames(index).at(-1)?.name).find(Boolean);
  const reason = name
    ? `The recording lacks the text of ${name}. Point at the margin for an instruction's line.`
    : (warnings.find((warning) => warning.includes("no source locations")) ??
      "These instructions have no source lines. The compiler may have made the function itself.");
  return (
    <p class="no-source muted">
      <b>No source.</b> <Prose text={reason} />
    </p>
  );
}

export function SourcePane(
  props: Omit<Props, "place"> & { place: SourceLine | undefined },
): JSX.Element {
  const { listing, place } = props;
  return place ? <Lines {...props} place={place} /> : <NoSource listing={listing} />;
}
