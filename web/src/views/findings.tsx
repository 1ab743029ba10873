// The overview's part of `why` and `why --slow`.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Slow } from "../answers";
import { useAnswer } from "../ask";
import { count, duration, percent } from "../format";
import { useSummary } from "../hooks";
import { placeName, toFunction, toPlace, toTemplate } from "../links";
import { isReport } from "../offline";
import { FirstFew } from "../parts/ranked";
import { Empty, Pending, Prose } from "../parts/states";
import { subjectOf } from "../parts/verdict";
import { address, amend, type Given } from "../route";

const SHOWN = 6;
const MOST = 20;
const MOST_READ_UNASKED = 3e6; // pairs or remarks, which take about a second

export function OnRequest({ name, what }: { name: string; what: string }): JSX.Element {
  return (
    <div class="state">
      <p>This reads all {what}.</p>
      <button
        class="button"
        onClick={() => {
          amend({ [name]: 1 });
        }}
      >
        Find them
      </button>
    </div>
  );
}

const titleOf = (row: Slow): string =>
  row.kind === "constant"
    ? (row.variable ?? "a constant")
    : row.kind === "template"
      ? (row.template ?? "")
      : row.kind === "front-end"
        ? (row.module ?? "")
        : row.last_name;

const PARTS: Record<string, string> = {
  constant: "a constant",
  library: "library code",
  template: "all copies",
  function: "all passes",
  "front-end": "front end",
};

function toPart(row: Slow): string {
  if (row.kind === "template") return toTemplate(row.template ?? "");
  if (row.kind === "pass" || row.kind === "function") return toFunction(row, { pass: row.pass });
  return address("tables", { by: "module", module: row.module_id });
}

/** One for each function: its other pairs would mostly repeat it. */
function distinct(rows: Slow[]): Slow[] {
  const explained = rows.filter((row) => row.advice ?? row.kind === "front-end");
  const subjects = explained.map((row) => row.template ?? row.symbol ?? titleOf(row));
  const firsts = explained.filter((_, at) => subjects.indexOf(subjects[at] ?? "") === at);
  return firsts.length ? firsts : rows;
}

interface Props {
  given: Given;
  shown?: number;
}

const wants = (amount: number, given: string | undefined): boolean =>
  isReport || amount <= MOST_READ_UNASKED || Boolean(given);

/** False at first: these are the dearest part of the overview, and must not hold up the rest. */
function useIsDue(): boolean {
  const [isDue, setDue] = useState(false);
  useEffect(() => {
    const timer = setTimeout(setDue, 150, true);
    return () => {
      clearTimeout(timer);
    };
  }, []);
  return isDue;
}

export function SlowFindings({ given, shown = SHOWN }: Props): JSX.Element {
  const { pairs } = useSummary();
  const [isWanted, isDue] = [wants(pairs, given.slow), useIsDue()];
  const asked = useAnswer("slow", isWanted && isDue && pairs > 0 && { try: 0 });
  if (!pairs) return <Empty title="No pass was timed" />;
  if (!isWanted)
    return <OnRequest name="slow" what={`${count(pairs)} pairs of pass and function`} />;
  if (!asked.value) return <Pending asked={asked} />;
  if (!asked.value.rows.length) return <Empty title="Nothing stands out in this build" />;
  return (
    <div class="findings">
      <FirstFew shown={shown}>
        {distinct(asked.value.rows)
          .slice(0, MOST)
          .map((row) => (
            <a href={toPart(row)}>
              <header>
                <b class="cut">{titleOf(row)}</b>
                <span class="muted cut">{row.pass ?? PARTS[row.kind]}</span>
                <span class="figure">{duration(row.self_ns)}</span>
              </header>
              <p>
                <Prose
                  text={[row.cause, row.advice && `Try: ${row.advice}`].filter(Boolean).join(". ")}
                />
              </p>
            </a>
          ))}
      </FirstFew>
    </div>
  );
}

export function Misses({ given, shown = SHOWN }: Props): JSX.Element {
  const { remarks, samples } = useSummary();
  const [isWanted, isDue] = [wants(remarks, given.why), useIsDue()];
  const asked = useAnswer("why", isWanted && isDue && remarks > 0 && { try: 0 });
  if (!remarks) return <NoRemarks />;
  if (!isWanted) return <OnRequest name="why" what={`${count(remarks)} remarks`} />;
  if (!asked.value) return <Pending asked={asked} />;
  if (!asked.value.rows.length)
    return <Empty title="No loop or call in your own code was missed" />;
  return (
    <div class="findings">
      <FirstFew shown={shown}>
        {asked.value.rows.slice(0, MOST).map((row) => (
          <a href={toPlace(row) ?? toFunction(row)}>
            <header>
              <b class="cut">{subjectOf(row)}</b>
              <span class="muted cut">in {row.last_name}</span>
              <span class="figure">
                {placeName(row).split("/").at(-1)}
                {row.samples ? <b> {percent(row.samples / samples)}</b> : null}
              </span>
            </header>
            <p>
              <Prose text={row.cause ?? ""} />
            </p>
          </a>
        ))}
      </FirstFew>
    </div>
  );
}

export function NoRemarks(): JSX.Element {
  return (
    <Empty
      title="The recording has no remarks"
      command="optscope record --collect +remarks -- make"
    >
      LLVM makes them when it optimizes, as with -O2. To record them:
    </Empty>
  );
}
