// What to do, where the time went, and what is most worth a look.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { AnyRow, Named, Summary } from "../answers";
import { useAnswer, type Asked } from "../ask";
import { basename, bytes, count, counted, duration, percent } from "../format";
import { useSummary, useTitle } from "../hooks";
import { toFunction, toPass } from "../links";
import { isReport } from "../offline";
import { Bars, type Bar } from "../parts/controls";
import { Empty, Pending, Warnings } from "../parts/states";
import { Timeline } from "../parts/timeline";
import { Treemap } from "../parts/treemap";
import { address, recall, remember, type Given } from "../route";
import { OtherFindings, Plan } from "./plan";

const RANKED = 8;

function Headline({ summary }: { summary: Summary }): JSX.Element {
  const hosts = summary.hosts.map(({ host, llvm_version: version }) =>
    version ? `${host} on LLVM ${version}` : host,
  );
  const facts: [number | null, string, string][] = [
    [summary.wall_ns, duration(summary.wall_ns ?? 0), "wall time"],
    [
      summary.cpu_ns,
      duration(summary.cpu_ns),
      summary.clock === "wall" ? "wall time in compilers" : "CPU",
    ],
    [summary.peak_bytes, bytes(summary.peak_bytes ?? 0), "peak memory"],
    [summary.modules, count(summary.modules), summary.modules === 1 ? "module" : "modules"],
    [summary.functions, count(summary.functions), "functions"],
    [summary.remarks, count(summary.remarks), "remarks"],
    [summary.samples, count(summary.samples), "samples"],
  ];
  return (
    <div class="headline">
      <div>
        <h1 class="cut" title={summary.command ?? undefined}>
          {summary.command ?? "Imported files"}
        </h1>
        <p class="muted cut">{hosts.join(", ")}</p>
      </div>
      {facts.map(
        ([amount, figure, name]) =>
          (amount ?? 0) > 0 && (
            <div class="fact">
              <b>{figure}</b>
              <span>{name}</span>
            </div>
          ),
      )}
    </div>
  );
}

function Split({ summary }: { summary: Summary }): JSX.Element {
  const parts: [string, string, number][] = [
    ["frontend", "Front end and other", summary.frontend_ns],
    ["optimizer", "Optimizer", summary.optimizer_ns],
    ["codegen", "Code generation", summary.codegen_ns],
  ];
  return (
    <div class="split">
      <div>
        {parts.map(([name, , ns]) => (
          <i class={name} style={{ flexGrow: ns / summary.cpu_ns }} />
        ))}
      </div>
      <p>
        {parts.map(([name, label, ns]) => (
          <span>
            <b class={`dot ${name}`} />
            {label} <b>{duration(ns)}</b> <span class="muted">{percent(ns / summary.cpu_ns)}</span>
          </span>
        ))}
      </p>
    </div>
  );
}

interface RankingProps {
  title: string;
  by: string;
  asked: Asked<{ rows: AnyRow[] }>;
  bar: (row: AnyRow) => Omit<Bar, "figure">;
  format?: (amount: number) => string;
}

function Ranking({ title, by, asked, bar, format = duration }: RankingProps): JSX.Element {
  const bars = asked.value?.rows.slice(0, RANKED).map(bar);
  return (
    <section class="card ranking" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="grow" />
        <a href={address("tables", { by })}>All</a>
      </header>
      {bars ? (
        <Bars bars={bars.map((each) => ({ ...each, figure: format(each.value) }))} />
      ) : (
        <Pending asked={asked} />
      )}
    </section>
  );
}

const limit = isReport ? null : RANKED;

const functionBar = (row: AnyRow, value: unknown): Omit<Bar, "figure"> => ({
  label: String(row.last_name) + (String(row.phase).endsWith("-lto") ? " (LTO)" : ""),
  title: `${String(row.function)}\nin ${String(row.module ?? "code that was not recorded")}`,
  href: row.module_id ? toFunction(row as Named) : address("tables", { by: "hot" }),
  value: Number(value),
});

function Rankings(): JSX.Element {
  return (
    <div class="rankings">
      <Ranking
        title="Slowest functions"
        by="function"
        asked={useAnswer("functions", { limit })}
        bar={(row) => functionBar(row, row.self_ns)}
      />
      <Ranking
        title="Slowest passes"
        by="pass"
        asked={useAnswer("top", { by: "pass", limit })}
        bar={(row) => ({
          label: String(row.pass),
          href: toPass(String(row.pass)),
          value: Number(row.self_ns),
          colour: String(row.stage),
        })}
      />
    </div>
  );
}

function FrontEnd({ by, title }: { by: "header" | "instantiation"; title: string }): JSX.Element {
  const above = useAnswer("compilers"); // which it must not hold up
  return (
    <Ranking
      title={title}
      by={by}
      asked={useAnswer("top", Boolean(above.value ?? above.error) && { by, limit })}
      bar={(row) => ({
        label: `${by === "header" ? basename(String(row[by])) : String(row[by])}  ×${count(Number(row.count))}`,
        title: `${String(row[by])}\n${counted(Number(row.count), "time")}, with all that is nested in it`,
        href: address("tables", { by, q: String(row[by]) }),
        value: Number(row.total_ns),
        colour: "frontend",
      })}
    />
  );
}

function Hottest(): JSX.Element {
  return (
    <Ranking
      title="Hottest at run time"
      by="hot"
      asked={useAnswer("hot", { by: "function", limit })}
      bar={(row) => ({ ...functionBar(row, row.share), colour: "hot" })}
      format={percent}
    />
  );
}

function Scrolling({ children }: { children: ComponentChildren }): JSX.Element {
  const page = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const top = recall("overview") ?? 0;
    requestAnimationFrame(() => page.current?.scrollTo({ top }));
  }, []);
  return (
    <div
      ref={page}
      class="overview"
      onScroll={(event) => {
        remember("overview", event.currentTarget.scrollTop);
      }}
    >
      {children}
    </div>
  );
}

export function Overview({ given }: { given: Given }): JSX.Element {
  const summary = useSummary();
  useTitle("Overview");
  const hasFrontEnd = summary.traced_modules > 0;
  return (
    <Scrolling>
      <Headline summary={summary} />
      <Warnings of={summary.warnings} />
      <Plan given={given} />
      {summary.cpu_ns > 0 && <Split summary={summary} />}
      {summary.llvm_ns > 0 ? (
        <>
          <div class="where">
            <Treemap given={given} />
            <Rankings />
          </div>
          <Timeline given={given}>
            <a href={address("timeline")}>Critical path</a>
          </Timeline>
        </>
      ) : (
        <section class="card">
          <Empty title="The recording has no times of passes" command="optscope record -- make">
            They come from a recorded build:
          </Empty>
        </section>
      )}
      {(hasFrontEnd || summary.samples > 0) && (
        <div class="side-by-side">
          {summary.samples > 0 && <Hottest />}
          {hasFrontEnd && <FrontEnd by="header" title="Slowest headers" />}
          {hasFrontEnd && <FrontEnd by="instantiation" title="Slowest instantiations" />}
        </div>
      )}
      <OtherFindings given={given} />
    </Scrolling>
  );
}
