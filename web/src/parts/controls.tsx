import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useKeys } from "../hooks";
import { amend, amended } from "../route";

interface ChoiceProps {
  /** The parameter that it sets. The first option is its default. */
  name: string;
  value: string | undefined;
  options: [value: string, label: string][];
}

export function Choice({ name, value, options }: ChoiceProps): JSX.Element {
  return (
    <div class="choice" role="group" aria-label={name}>
      {options.map(([option, label], index) => (
        <button
          aria-pressed={value ? option === value : !index}
          onClick={() => {
            amend({ [name]: index ? option : null });
          }}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

/** A filter that is in force, and the way to lift it. */
export function Chip(props: { lifts: string[]; children: ComponentChildren }): JSX.Element {
  return (
    <span class="chip">
      <span class="cut">{props.children}</span>
      <a
        href={amended(Object.fromEntries(props.lifts.map((name) => [name, null])))}
        aria-label="Remove this filter"
      >
        ×
      </a>
    </span>
  );
}

interface FieldProps {
  label: string;
  value: string;
  onInput: (value: string) => void;
  onEnter?: (backwards: boolean) => void;
  invalid?: boolean;
}

/** The view's one text field, which the key f leads to. */
export function Field({ label, value, onInput, onEnter, invalid }: FieldProps): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useKeys({ f: () => input.current?.select() });
  return (
    <input
      ref={input}
      class="field"
      type="text"
      spellcheck={false}
      placeholder={label}
      aria-label={label}
      aria-invalid={invalid}
      value={value}
      onInput={(event) => {
        onInput(event.currentTarget.value);
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && onEnter) onEnter(event.shiftKey);
        else if (["Enter", "Escape", "ArrowDown"].includes(event.key)) event.currentTarget.blur();
      }}
    />
  );
}

export function FilterField({ value }: { value: string | undefined }): JSX.Element {
  return (
    <Field
      label="Filter (f)"
      value={value ?? ""}
      onInput={(q) => {
        amend({ q });
      }}
    />
  );
}

/** Puts `text` on the clipboard, and says whether that worked. */
export function CopyButton(props: { label: string; text: string; class?: string }): JSX.Element {
  const [outcome, setOutcome] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(setOutcome, 1500, undefined);
    return () => {
      clearTimeout(timer);
    };
  }, [outcome]);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(props.text);
      setOutcome("Copied");
    } catch {
      setOutcome("The browser refused to copy");
    }
  };
  return (
    <button class={props.class ?? "link"} onClick={() => void copy()}>
      {outcome ?? props.label}
    </button>
  );
}

export interface Bar {
  label: string;
  title?: string;
  href: string;
  value: number;
  figure: string;
  colour?: string | undefined;
  current?: boolean;
}

/** A short ranking. */
export function Bars({ bars }: { bars: Bar[] }): JSX.Element {
  const largest = Math.max(1, ...bars.map((bar) => bar.value));
  return (
    <div class="bars">
      {bars.map((bar) => (
        <a href={bar.href} title={bar.title ?? bar.label} aria-current={bar.current}>
          <i class={bar.colour} style={{ width: `${(100 * bar.value) / largest}%` }} />
          <span class="cut">{bar.label}</span>
          <span class="figure">{bar.figure}</span>
        </a>
      ))}
    </div>
  );
}
