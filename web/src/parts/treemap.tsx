// Modules, functions and passes as nested areas. Each click goes one level in.
import type { JSX } from "preact";
import type { Answers, Part } from "../answers";
import { useAnswer } from "../ask";
import { basename, bytes, count, duration, percent } from "../format";
import { useSummary } from "../hooks";
import { functionKey, toFunction, toModule, toPass } from "../links";
import { address, amended, type Given } from "../route";
import { Choice } from "./controls";
import { Empty, Pending } from "./states";
import { HUES, Tiles, type Tile } from "./tiles";

function nameOf(part: Part, isShort: boolean): string {
  if (part.kind === "rest")
    return `${count(part.count)} more ${part.name}${part.count === 1 ? "" : part.name === "pass" ? "es" : "s"}`;
  if (!isShort || part.kind === "frontend") return part.name;
  return part.kind === "module" ? basename(part.name) : part.last_name || part.name;
}

interface Scene {
  answer: Answers["breakdown"];
  given: Given;
  /** What shares are of. */
  whole: number;
  wholeName: string;
  format: (amount: number) => string;
}

function target(part: Part, { answer, given }: Scene): string {
  const within = answer.function[0];
  const shown = answer.rows.filter((row) => !row.level).length - 1;
  if (part.kind === "rest") return amended({ skip: Number(given.skip ?? 0) + shown });
  if (part.kind === "pass")
    return within?.symbol
      ? toFunction(within, { pass: part.name })
      : toPass(part.name, given.module);
  if (part.kind === "frontend") return address("tables", { by: "header", module: given.module });
  if (part.kind === "module") return amended({ module: part.id, skip: null });
  if (given.by === "bytes" || !part.symbol) return toFunction(part);
  return amended({ ...functionKey(part), skip: null });
}

function toTiles(scene: Scene): Tile[] {
  const tiles: Tile[] = [];
  for (const part of scene.answer.rows) {
    const share = `${percent(part.value / scene.whole)} of ${scene.wholeName}`;
    const tile = {
      value: part.value,
      label: nameOf(part, true),
      shortLabel: part.kind === "rest" ? `+${count(part.count)}` : undefined,
      title: `${nameOf(part, false)}\n${scene.format(part.value)}, ${share}`,
      colour: part.kind === "rest" ? "rest" : (part.stage ?? ""),
    };
    const outer = tiles.at(-1);
    const hue = `hue-${scene.answer.module === undefined ? tiles.length % HUES : "plain"}`;
    if (part.level && outer) (outer.inner ??= []).push(tile);
    else tiles.push({ ...tile, hue, href: target(part, scene) });
  }
  return tiles;
}

function Trail({ answer, given }: { answer: Answers["breakdown"]; given: Given }): JSX.Element {
  const within = answer.function[0];
  const out = { symbol: null, skip: null };
  return (
    <div class="trail">
      <a href={amended({ module: null, ...out })}>Build</a>
      {answer.module !== undefined && (
        <a class="cut" href={amended(out)}>
          {answer.module}
        </a>
      )}
      {within && (
        <a class="cut" href={amended({ skip: null })}>
          {within.short_name}
        </a>
      )}
      {given.skip && <span>after the largest {given.skip}</span>}
    </div>
  );
}

export function Treemap({ given }: { given: Given }): JSX.Element {
  const summary = useSummary();
  const byBytes = given.by === "bytes";
  // The one module of a small build would only be a frame.
  const only = useAnswer("top", summary.modules === 1 && { by: "module" }).value?.rows[0];
  const module = given.module ?? (only?.module_id as number | undefined);
  const asked = useAnswer(
    "breakdown",
    (summary.modules !== 1 || module !== undefined) && {
      by: byBytes ? "bytes" : "time",
      module,
      symbol: byBytes ? null : given.symbol,
      skip: given.skip,
    },
  );
  const answer = asked.value;
  const total = answer?.rows.reduce((sum, part) => sum + (part.level ? 0 : part.value), 0) ?? 0;
  const format = byBytes ? bytes : duration;
  const within = answer?.function[0];
  const [whole, wholeName] = byBytes ? [total, "the code shown"] : [summary.cpu_ns, "the build"];
  return (
    <section class="card breakdown">
      <header>
        {answer && <Trail answer={answer} given={given} />}
        {total > 0 && <span class="muted figure">{format(total)}</span>}
        <span class="grow" />
        {within?.symbol ? (
          <a href={toFunction(within)}>Open the function</a>
        ) : (
          module && <a href={toModule(module)}>List its functions</a>
        )}
        <Choice
          name="by"
          value={given.by}
          options={[
            ["time", "Time"],
            ["bytes", "Object bytes"],
          ]}
        />
      </header>
      <Tiles
        tiles={answer ? toTiles({ answer, given, whole, wholeName, format }) : []}
        format={format}
      >
        {answer ? (
          <Empty title={byBytes ? "No machine code here" : "No time was recorded here"}>
            {byBytes && "Sizes come from compilers that write an object file, or link with LTO."}
          </Empty>
        ) : (
          <Pending asked={asked} />
        )}
      </Tiles>
    </section>
  );
}
