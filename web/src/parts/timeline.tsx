// When each compiler ran, its long passes, and the critical path. Drag to zoom in.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Compiler, LongPass, PathStep } from "../answers";
import { useAnswer } from "../ask";
import { basename, duration } from "../format";
import { prepare, themeColour, useSettled, useSize } from "../hooks";
import { toFunction, toModule } from "../links";
import { isReport } from "../offline";
import { address, amend, go, whole, type Given } from "../route";
import { Empty, Pending } from "./states";

const PATH_TOP = 18; // below the axis is a strip with the critical path
const LANES_TOP = 32;

interface Bar {
  lane: number;
  start: number;
  end: number;
  compiler: Compiler;
  passes: LongPass[];
}

/** A bar for each compiler, and one more for each further thread of it that has long passes. */
function makeBars(compilers: Compiler[], passes: LongPass[]): Bar[] {
  const threads = new Map<number, Map<number, LongPass[]>>();
  for (const pass of passes) {
    const own = threads.get(pass.process_id) ?? new Map<number, LongPass[]>();
    const list = own.get(pass.thread) ?? [];
    list.push(pass);
    threads.set(pass.process_id, own.set(pass.thread, list));
  }
  const bars = compilers.flatMap((compiler): Bar[] => {
    const [first = [], ...others] = threads.get(compiler.process_id)?.values() ?? [];
    const { start_ns: start, wall_ns: wall } = compiler;
    return [
      { lane: 0, start, end: start + wall, compiler, passes: first },
      ...others.map((own) => ({
        lane: 0,
        start: Math.min(...own.map((pass) => pass.start_ns)),
        end: Math.max(...own.map((pass) => pass.start_ns + pass.wall_ns)),
        compiler,
        passes: own,
      })),
    ];
  });
  const ends: number[] = [];
  for (const bar of bars.sort((a, b) => a.start - b.start)) {
    const free = ends.findIndex((end) => end <= bar.start);
    ends[(bar.lane = free < 0 ? ends.length : free)] = bar.end;
  }
  return bars;
}

interface Frame {
  from: number;
  to: number;
  width: number;
  height: number;
  laneHeight: number;
}

function drawAxis(context: CanvasRenderingContext2D, { from, to, width, height }: Frame): void {
  const rough = ((to - from) * 110) / width;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const [unit, name] = to >= 1e9 ? [1e9, "s"] : [1e6, "ms"];
  const digits = Math.max(0, -Math.floor(Math.log10(step / unit)));
  for (let time = Math.ceil(from / step) * step; time < to; time += step) {
    const x = Math.round(((time - from) * width) / (to - from));
    context.fillStyle = themeColour("line");
    context.fillRect(x, 0, 1, height);
    context.fillStyle = themeColour("muted");
    const label = `${(time / unit).toFixed(digits)} ${name}`;
    if (x + 4 + context.measureText(label).width < width) context.fillText(label, x + 4, 11);
  }
}

interface Scene {
  bars: Bar[];
  path: PathStep[];
  selected: PathStep | undefined;
}

function draw(
  context: CanvasRenderingContext2D,
  { bars, path, selected }: Scene,
  frame: Frame,
): void {
  const { from, to, width, laneHeight } = frame;
  const [plain, ink, optimizer, codegen] = ["bar", "text", "optimizer", "codegen"].map(themeColour);
  context.font = `11px ${themeColour("sans")}`;
  drawAxis(context, frame);
  const x = (time: number): number => Math.max(0, ((time - from) * width) / (to - from));
  const fill = (colour = "", start: number, end: number, y: number, height: number): void => {
    const wide = Math.min(width, x(end)) - x(start);
    context.fillStyle = colour;
    context.fillRect(x(start), y, wide > 3 ? wide - 1 : Math.max(wide, 0.5), height);
  };
  const label = (text: string, start: number, end: number, y: number, colour = ""): void => {
    const room = Math.min(width, x(end)) - x(start) - 8;
    context.fillStyle = colour;
    if (room > 20 && context.measureText(text).width < room)
      context.fillText(text, x(start) + 4, y);
  };
  const [critical, waiting, tint] = ["missed", "frontend", "removed-word"].map(themeColour);
  if (selected) {
    const { start_ns: start, path_ns: ns } = selected;
    context.fillStyle = themeColour("mark");
    context.fillRect(x(start), PATH_TOP - 3, Math.max(2, x(start + ns) - x(start)), frame.height);
  }
  for (const { host, start_ns: start, path_ns: ns } of path)
    if (start + ns >= from && start <= to)
      fill(host ? critical : waiting, start, start + ns, PATH_TOP, LANES_TOP - PATH_TOP - 6);
  const onPath = new Set(path.map((step) => step.process_id));
  const height = laneHeight > 4 ? laneHeight - 2 : laneHeight;
  const heading = height >= 24 ? 16 : 0;
  for (const { lane, start, end, compiler, passes } of bars) {
    if (end < from || start > to) continue;
    const y = LANES_TOP + lane * laneHeight;
    fill(onPath.has(compiler.process_id) ? tint : plain, start, end, y, height);
    for (const { stage, start_ns: begin, wall_ns: wall, pass } of passes) {
      if (begin + wall < from || begin > to) continue;
      const colour = stage === "codegen" ? codegen : optimizer;
      fill(colour, begin, begin + wall, y + heading, height - heading);
      if (height - heading >= 15) label(pass, begin, begin + wall, y + height - 5, "#fff");
    }
    if (heading) label(basename(compiler.subject ?? compiler.host), start, end, y + 12, ink);
  }
}

interface Spot {
  bar: Bar | undefined;
  pass: LongPass | undefined;
  step: PathStep | undefined;
}

/** What is under the pointer. A lane below 0 is the strip, and `pixel` the time that one takes. */
function spotAt(
  { bars, path }: Scene,
  lane: number | undefined,
  time: number,
  pixel: number,
): Spot {
  const covers = (start: number, length: number): boolean =>
    start <= time && time <= start + length;
  const bar = bars.find((each) => each.lane === lane && covers(each.start, each.end - each.start));
  return {
    bar,
    pass: bar?.passes.findLast((each) => covers(each.start_ns, each.wall_ns + pixel)),
    step: (lane ?? 0) < 0 ? path.find((each) => covers(each.start_ns, each.path_ns)) : undefined,
  };
}

function describe({ bar, pass, step }: Spot): string {
  if (step) return `${step.subject}: ${duration(step.path_ns)} of the critical path`;
  if (pass) return `${pass.pass} on ${pass.short_name}: ${duration(pass.cpu_ns)}`;
  if (!bar) return "The critical path is red. Drag to zoom in; click to open.";
  const { subject, host, wall_ns: wall, cpu_ns: cpu } = bar.compiler;
  return `${host} on ${subject ?? "?"}: ${duration(wall)}, ${duration(cpu)} of CPU`;
}

function open({ bar, pass, step }: Spot, { from, to }: Given): void {
  if (step) go(address("timeline", { at: step.start_ns, from, to }));
  else if (pass) go(toFunction(pass, { pass: pass.pass }));
  else if (bar?.compiler.module_id) go(toModule(bar.compiler.module_id));
}

/** What a key does to the start and the end of what is shown, in parts of its length. */
function moveOf(key: string, hasEarlier: boolean, hasLater: boolean): [number, number] | undefined {
  const moves: Partial<Record<string, [number, number]>> = {
    "+": [0.25, -0.25],
    "-": [-0.5, 0.5],
    ArrowLeft: hasEarlier ? [-0.25, -0.25] : [0, 0],
    ArrowRight: hasLater ? [0.25, 0.25] : [0, 0],
  };
  return moves[key];
}

function Chart({ scene, given }: { scene: Scene; given: Given }): JSX.Element {
  const { bars, path, selected } = scene;
  const holder = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width } = useSize(holder);
  const [pointer, setPointer] = useState<{ x: number; y: number; dragged?: number }>();
  const last = Math.max(
    bars.reduce((end, bar) => Math.max(end, bar.end), 1),
    path.reduce((sum, step) => sum + step.path_ns, 0),
  );
  const lanes = bars.reduce((most, bar) => Math.max(most, bar.lane + 1), 1);
  const laneHeight = Math.max(2, Math.min(38, Math.floor(260 / lanes)));
  const from = Math.min(whole(given.from) ?? 0, last - 1);
  const to = Math.max(whole(given.to) ?? last, from + 1);
  const frame = { from, to, width, laneHeight, height: LANES_TOP + lanes * laneHeight };
  useEffect(() => {
    const context = width ? prepare(canvas.current, width, frame.height) : null;
    if (context) draw(context, scene, frame);
  }, [bars, path, selected, from, to, width, document.documentElement.dataset.theme]);

  const span = to - from;
  const timeAt = (x: number): number => from + (x * span) / width;
  const zoom = (start: number, end: number): void => {
    const [a, b] = [Math.round(Math.max(0, start)), Math.round(Math.min(last, end))];
    if (b - a > 1e5) amend(a || b < last ? { from: a, to: b } : { from: null, to: null });
  };
  const lane = pointer && Math.floor((pointer.y - LANES_TOP) / laneHeight);
  const spot = spotAt(scene, lane, timeAt(pointer?.x ?? 0), span / width);
  const [left, right] = [pointer?.x ?? 0, pointer?.dragged ?? pointer?.x ?? 0].sort(
    (a, b) => a - b,
  );
  const release = (): void => {
    if (pointer?.dragged === undefined || left === undefined || right === undefined) return;
    setPointer({ x: pointer.x, y: pointer.y });
    if (right - left > 4) zoom(timeAt(left), timeAt(right));
    else open(spot, given);
  };
  return (
    <div ref={holder} class="timeline">
      <canvas
        ref={canvas}
        style={{ width, height: frame.height }}
        tabIndex={0}
        role="img"
        aria-label="Timeline. Plus and minus zoom, and the arrows move."
        onKeyDown={({ key }) => {
          const move = moveOf(key, from > 0, to < last);
          if (move) zoom(from + move[0] * span, to + move[1] * span);
        }}
        onPointerDown={({ offsetX: x, offsetY: y, currentTarget, pointerId }) => {
          currentTarget.setPointerCapture(pointerId);
          setPointer({ x, y, dragged: x });
        }}
        onPointerMove={({ offsetX: x, offsetY: y }) => {
          setPointer((old) => ({ ...old, x, y }));
        }}
        onPointerUp={release}
        onPointerLeave={() => {
          setPointer(undefined);
        }}
      />
      {pointer?.dragged !== undefined && (
        <div class="drag" style={{ left, width: (right ?? 0) - (left ?? 0) }} />
      )}
      <p class="cut muted">{describe(spot)}</p>
    </div>
  );
}

const NO_PATH: PathStep[] = [];

export function Timeline(props: {
  given: Given;
  selected?: PathStep | undefined;
  children?: ComponentChildren;
}): JSX.Element {
  const { given, selected } = props;
  const path = useAnswer("critical-path", { limit: 0 }).value?.rows ?? NO_PATH;
  const compilers = useAnswer("compilers");
  const [from, to] = useSettled(`${given.from ?? ""} ${given.to ?? ""}`, 150).split(" ");
  const passes = useAnswer("long-passes", isReport ? {} : { from, to }).latest;
  const bars = useMemo(
    () => makeBars(compilers.value?.rows ?? [], passes?.rows ?? []),
    [compilers.value, passes],
  );
  return (
    <section class="card">
      <header>
        <h2>Compilers and their longest passes</h2>
        <span class="grow" />
        {given.to && (
          <button
            class="link"
            onClick={() => {
              amend({ from: null, to: null });
            }}
          >
            Zoom out
          </button>
        )}
        {props.children}
      </header>
      {!compilers.value ? (
        <Pending asked={compilers} />
      ) : bars.length ? (
        <Chart scene={{ bars, path, selected }} given={given} />
      ) : (
        <Empty title="No timeline" command="optscope record -- make">
          Imported files do not say when a compiler ran. A recorded build does:
        </Empty>
      )}
    </section>
  );
}
