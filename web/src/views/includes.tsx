// The include graph. All files are ranked by their inclusive cost, and the selected one is drawn
// between the files that include it and those that it includes, so a graph of any size is readable.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Answers } from "../answers";
import { useAnswer } from "../ask";
import { basename, count, counted, duration, percent } from "../format";
import { useTitle } from "../hooks";
import { Choice, FilterField } from "../parts/controls";
import { useCommand } from "../parts/patch";
import { Ranked } from "../parts/ranked";
import { Empty, Pending, Warnings } from "../parts/states";
import { amend, amended, whole, type Given } from "../route";

const NEIGHBOURS = 12;
const NODE_HEIGHT = 50; // with the gap below it

type Answer = Answers["header-graph"];
type File = Answer["rows"][number];

interface Edge {
  from: File;
  to: File;
  line: number;
  ns: number;
  /** What would no longer be parsed without the line; negative if the line is a library's. */
  wouldGo: number;
}

/** The edges into the file and out of it, the costliest first. */
function edgesOf(answer: Answer, byId: Map<number, File>, file: File): [Edge[], Edge[]] {
  const edges: Edge[] = [];
  const numbers = answer.edges;
  for (let at = 0; at < numbers.length; at += 5) {
    if (numbers[at] !== file.id && numbers[at + 1] !== file.id) continue;
    const [fromId = 0, toId = 0, line = 0, ns = 0, wouldGo = 0] = numbers.slice(at, at + 5);
    const [from, to] = [byId.get(fromId), byId.get(toId)];
    if (from && to) edges.push({ from, to, line, ns, wouldGo });
  }
  edges.sort((a, b) => b.ns - a.ns || b.wouldGo - a.wouldGo);
  return [edges.filter(({ to }) => to === file), edges.filter(({ from }) => from === file)];
}

function Neighbour({ edge, file }: { edge: Edge; file: File }): JSX.Element {
  const line = edge.line ? `line ${edge.line}` : "";
  const place = `${edge.from.file}${edge.line ? `:${edge.line}` : ""}`;
  const saving = edge.wouldGo > 0 ? `${duration(edge.wouldGo)} would go` : "others include it too";
  return (
    <a
      class={`node ${file.kind}`}
      href={amended({ file: file.file, shown: null })}
      title={`${place} includes ${edge.to.file}`}
    >
      <span>
        <span class="cut">{basename(file.file)}</span>
        <b class="figure">{duration(edge.ns)}</b>
      </span>
      <small class="cut">{[line, edge.wouldGo >= 0 && saving].filter(Boolean).join(", ")}</small>
    </a>
  );
}

/** Curves from the top of one side to each node on the other. The thickest has the file's time. */
function Curves(props: { edges: Edge[]; file: File; isMirrored: boolean }): JSX.Element {
  const [near, far] = props.isMirrored ? [100, 0] : [0, 100];
  const height = props.edges.length * NODE_HEIGHT;
  return (
    <svg viewBox={`0 0 100 ${height}`} height={height} preserveAspectRatio="none" aria-hidden>
      {props.edges.map(({ ns }, index) => {
        const y = 22 + index * NODE_HEIGHT;
        return (
          <path
            d={`M${near} 22 C50 22 50 ${y} ${far} ${y}`}
            stroke-width={1 + 13 * Math.min(1, ns / props.file.total_ns)}
          />
        );
      })}
    </svg>
  );
}

function Graph(props: { answer: Answer; file: File; given: Given }): JSX.Element {
  const { answer, file } = props;
  const byId = useMemo(() => new Map(answer.rows.map((row) => [row.id, row])), [answer]);
  const [into, outOf] = useMemo(() => edgesOf(answer, byId, file), [answer, file]);
  const shown = whole(props.given.shown) ?? NEIGHBOURS;
  const side = (title: string, edges: Edge[], end: "from" | "to"): JSX.Element => (
    <section aria-label={title}>
      <h3>
        {title} <span class="muted">{count(edges.length)}</span>
      </h3>
      {edges.slice(0, shown).map((edge) => (
        <Neighbour edge={edge} file={edge[end]} />
      ))}
      {edges.length > shown && (
        <button
          class="link"
          onClick={() => {
            amend({ shown: 4 * shown });
          }}
        >
          {count(edges.length - shown)} more
        </button>
      )}
    </section>
  );
  return (
    <div class="include-graph">
      {side("Included by", into, "from")}
      <Curves edges={into.slice(0, shown)} file={file} isMirrored />
      <section class={`node middle ${file.kind}`} aria-label="Selected file">
        <b>{basename(file.file)}</b>
        <small>{file.file}</small>
        <p>
          <b>{duration(file.total_ns)}</b> with all that it includes,{" "}
          {percent(file.total_ns / answer.build_ns)} of the build
        </p>
        {file.kind !== "source" && <p>{duration(file.self_ns)} in itself</p>}
        <p>
          in {count(file.compiles)} of {counted(answer.compiles, "compile")}
        </p>
      </section>
      <Curves edges={outOf.slice(0, shown)} file={file} isMirrored={false} />
      {side("Includes", outOf, "to")}
    </div>
  );
}

const KINDS: [string, string][] = [
  ["headers", "Headers"],
  ["yours", "Yours"],
  ["source", "Sources"],
];

export function Includes({ given }: { given: Given }): JSX.Element {
  useTitle("Includes");
  const asked = useAnswer("header-graph");
  const command = useCommand("why --build");
  const answer = asked.value;
  const files = useMemo(() => {
    const wanted = given.q?.toLowerCase() ?? "";
    return (answer?.rows ?? []).filter(
      ({ kind, file }) =>
        (given.kind ? kind === given.kind : kind !== "source") &&
        file.toLowerCase().includes(wanted),
    );
  }, [answer, given.q, given.kind]);
  if (!answer) return <Pending asked={asked} />;
  if (!answer.compiles)
    return (
      <Empty
        title="The recording has no times of headers"
        command={`${command}\noptscope record --collect +frontend -- make`}
      >
        clang reports them only when it is asked. Run either of these, and then reload the page:
      </Empty>
    );
  if (!answer.rows.length) return <Empty title="No header took half a millisecond" />;
  const file = answer.rows.find((row) => row.file === given.file) ?? files[0];
  return (
    <>
      <div class="toolbar">
        <h2>Includes</h2>
        <span class="muted cut">
          A file's time has all that it includes, as if it came first in each compile.
        </span>
        <span class="grow" />
        <Choice name="kind" value={given.kind} options={KINDS} />
        <FilterField value={given.q} />
      </div>
      <Warnings of={answer.warnings} />
      <div class="includes">
        <div class="column">
          {files.length ? (
            <Ranked
              label="Files by inclusive time"
              items={files}
              current={file ? files.indexOf(file) : -1}
              select={(row) => {
                amend({ file: row.file, shown: null });
              }}
              bar={(row) => row.total_ns / (files[0]?.total_ns ?? 1)}
              cells={(row) => (
                <>
                  <span class="figure">{duration(row.total_ns)}</span>
                  <span class="grow cut" title={row.file}>
                    <span class={row.kind === "library" ? "path muted" : "path"}>{row.file}</span>
                  </span>
                  <small>×{count(row.compiles)}</small>
                </>
              )}
            />
          ) : (
            <Empty title="No file matches" />
          )}
        </div>
        {file && <Graph answer={answer} file={file} given={given} />}
      </div>
    </>
  );
}
