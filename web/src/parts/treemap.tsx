// Modules, functions and passes as nested areas. Each click goes one level in.
import { hierarchy, treemap, type HierarchyRectangularNode } from "d3-hierarchy";
import type { CSSProperties, JSX } from "preact";
import { useMemo, useRef } from "preact/hooks";
import type { Answers, Part } from "../answers";
import { useAnswer } from "../ask";
import { basename, bytes, count, duration, percent } from "../format";
import { useSize, useSummary } from "../hooks";
import { functionKey, toFunction, toModule, toPass } from "../links";
import { address, amended, type Given } from "../route";
import { Choice } from "./controls";
import { Empty, Pending } from "./states";

const HEADING = 19;
const HUES = 6;

interface Branch {
  part?: Part;
  children?: Branch[];
}

type Tile = HierarchyRectangularNode<Branch>;

const hasHeading = (tile: Tile): boolean => tile.y1 - tile.y0 > 44 && tile.x1 - tile.x0 > 50;

function layOut(parts: Part[], width: number, height: number): Tile[] {
  const outer: Branch[] = [];
  for (const part of parts) {
    const parent = outer.at(-1);
    if (part.level && parent) (parent.children ??= []).push({ part });
    else outer.push({ part });
  }
  const root = hierarchy<Branch>({ children: outer }).sum(({ part, children }) =>
    children ? 0 : (part?.value ?? 0),
  );
  const layout = treemap<Branch>()
    .size([width, height])
    .round(true)
    .paddingInner((tile) => (tile.depth ? 1 : 3))
    .paddingTop((tile) => (tile.depth && hasHeading(tile) ? HEADING : 0));
  return layout(root).children ?? [];
}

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

function Label({ tile, scene }: { tile: Tile; scene: Scene }): JSX.Element | null {
  const { part } = tile.data;
  const [width, height] = [tile.x1 - tile.x0, tile.y1 - tile.y0];
  if (!part || width < 44 || height < 17) return null;
  const isHeading = tile.children && hasHeading(tile);
  const wraps = !isHeading && height > 48;
  const hasRoom = isHeading ? width > 130 : height > 33 && width > 54;
  return (
    <span class="label">
      <span class={wraps ? "wraps" : "cut"}>
        {part.kind === "rest" && width < 76 ? `+${count(part.count)}` : nameOf(part, true)}
      </span>
      {hasRoom && <small>{scene.format(part.value)}</small>}
    </span>
  );
}

function Area({ tile, index, scene }: { tile: Tile; index: number; scene: Scene }): JSX.Element {
  const part = tile.data.part as Part;
  const isOpen = tile.children !== undefined && hasHeading(tile);
  const hue = `hue-${scene.answer.module === undefined ? index % HUES : "plain"}`;
  const colour = ({ kind, stage }: Part): string => (kind === "rest" ? "rest" : (stage ?? ""));
  const box = ({ x0, x1, y0, y1 }: Tile, left = 0, top = 0): CSSProperties => ({
    left: x0 - left,
    top: y0 - top,
    width: x1 - x0,
    height: y1 - y0,
  });
  const title = (of: Part): string =>
    `${nameOf(of, false)}\n${scene.format(of.value)}, ${percent(of.value / scene.whole)} of ${scene.wholeName}`;
  return (
    <a
      class={`tile ${hue} ${isOpen ? "open" : colour(part)}`}
      style={box(tile)}
      href={target(part, scene)}
      title={title(part)}
      tabIndex={index < 20 ? 0 : -1}
    >
      <Label tile={tile} scene={scene} />
      {isOpen &&
        tile.children?.map((inner) => (
          <span
            class={`tile ${colour(inner.data.part as Part)}`}
            style={box(inner, tile.x0, tile.y0)}
            title={title(inner.data.part as Part)}
          >
            <Label tile={inner} scene={scene} />
          </span>
        ))}
    </a>
  );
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
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const answer = asked.value;
  const tiles = useMemo(() => layOut(answer?.rows ?? [], width, height), [answer, width, height]);
  const total = tiles.reduce((sum, tile) => sum + (tile.value ?? 0), 0);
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
            ["bytes", "Bytes"],
          ]}
        />
      </header>
      <div ref={frame} class="treemap">
        {answer ? (
          tiles.map((tile, index) => (
            <Area tile={tile} index={index} scene={{ answer, given, whole, wholeName, format }} />
          ))
        ) : (
          <Pending asked={asked} />
        )}
        {answer?.rows.length === 0 && (
          <Empty title={byBytes ? "No machine code here" : "No time was recorded here"}>
            {byBytes && "Sizes come from compilers that write an object file, or link with LTO."}
          </Empty>
        )}
      </div>
    </section>
  );
}
