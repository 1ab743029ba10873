import { createContext, type RefObject } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Summary } from "./answers";

export const SummaryContext = createContext<Summary | null>(null);

export function useSummary(): Summary {
  const summary = useContext(SummaryContext);
  if (!summary) throw new Error("a view was shown before the summary had come");
  return summary;
}

export function useSize(element: RefObject<HTMLElement>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observed = element.current;
    if (!observed) return undefined;
    const measure = (): void => {
      const { clientWidth: width, clientHeight: height } = observed;
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    // Changing the layout within the observer's own call is reported as an error.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(observed);
    measure();
    return () => {
      observer.disconnect();
    };
  }, [element]);
  return size;
}

/** `value`, once it has stayed the same for that long. */
export function useSettled<Value>(value: Value, milliseconds: number): Value {
  const [settled, settle] = useState(value);
  useEffect(() => {
    const timer = setTimeout(settle, milliseconds, value);
    return () => {
      clearTimeout(timer);
    };
  }, [value, milliseconds]);
  return settled;
}

export type Keys = Record<string, () => void>;

function isForTarget(event: KeyboardEvent): boolean {
  const target = event.target as Element;
  return (
    target.closest("input:not([type=checkbox]), select, dialog") !== null ||
    (["Enter", " "].includes(event.key) && target.closest("a, button, summary") !== null)
  );
}

// A link or a button that kept the focus after a mouse click would take the next Enter, which is
// meant for the current row. A click that the keyboard makes has a `detail` of 0.
addEventListener("click", ({ detail, target }) => {
  if (detail && target instanceof Element)
    target.closest<HTMLElement>("a, button, summary")?.blur();
});

/** Keys that work anywhere but in a field. A name is one or more of `event.key`, with spaces. */
export function useKeys(keys: Keys): void {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    const handle = (event: KeyboardEvent): void => {
      if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
      if (isForTarget(event)) return;
      for (const [names, action] of Object.entries(latest.current)) {
        if (!names.split(" ").includes(event.key)) continue;
        event.preventDefault();
        action();
      }
    };
    addEventListener("keydown", handle);
    return () => {
      removeEventListener("keydown", handle);
    };
  }, []);
}

/** The keys that move through a list, from `first` to `last`. */
export function listKeys(at: number, first: number, last: number, to: (at: number) => void): Keys {
  const by = (distance: number) => () => {
    to(Math.max(first, Math.min(last, at + distance)));
  };
  return {
    "j ArrowDown": by(1),
    "k ArrowUp": by(-1),
    PageDown: by(25),
    PageUp: by(-25),
    Home: by(-1e15),
    End: by(1e15),
  };
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · optscope`;
  }, [title]);
}

/** A colour of the theme, for a canvas. */
export const themeColour = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Clears a canvas, and sizes it for the screen's pixels. */
export function prepare(
  canvas: HTMLCanvasElement | null,
  width: number,
  height: number,
): CanvasRenderingContext2D | null {
  if (!canvas) return null;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context?.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
