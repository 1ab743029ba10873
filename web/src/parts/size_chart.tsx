// A function's instructions at each step of the pipeline.
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Step } from "../answers";
import { count, counted } from "../format";
import { useSize } from "../hooks";

const TOP = 20;

interface Props {
  steps: Step[];
  current: number;
  /** Those of the selected source line, at each step. */
  ofLine: number[] | undefined;
  select: (step: number) => void;
}

export function SizeChart({ steps, current, ofLine, select }: Props): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [pointed, point] = useState<number>();
  const most = steps.reduce((peak, step) => Math.max(peak, step.instructions), 1);
  const pitch = width / steps.length;
  const tall = (instructions: number): number => ((height - TOP) * instructions) / most;
  const stepAt = (event: MouseEvent): number => {
    const x = event.clientX - (frame.current?.getBoundingClientRect().left ?? 0);
    return Math.max(0, Math.min(steps.length - 1, Math.floor(x / pitch)));
  };
  const column = (name: string, at: number, size: number): JSX.Element => (
    <rect
      class={name}
      x={at * pitch}
      y={height - size}
      width={pitch - (pitch > 4 ? 1 : 0)}
      height={size}
    />
  );
  const told = steps[pointed ?? current];
  return (
    <div
      ref={frame}
      class="size-chart"
      onMouseMove={(event) => {
        point(stepAt(event));
        if (event.buttons) select(stepAt(event));
      }}
      onMouseLeave={() => {
        point(undefined);
      }}
      onMouseDown={(event) => {
        select(stepAt(event));
      }}
    >
      {width > 0 && (
        <svg width={width} height={height} role="img" aria-label="Instructions at each step">
          {steps.map(({ stage, instructions }, at) =>
            column(
              `${stage} ${at === current || at === pointed ? "lit" : ""}`,
              at,
              Math.max(1, tall(instructions)),
            ),
          )}
          {ofLine?.map((own, at) => own > 0 && column("of-line", at, Math.max(3, tall(own))))}
        </svg>
      )}
      <p>
        <span class="cut">
          {told && `${told.pass}: ${counted(told.instructions, "instruction")}`}
          {told?.blocks ? ` in ${counted(told.blocks, "block")}` : ""}
        </span>
        <span>at most {count(most)}</span>
      </p>
    </div>
  );
}
