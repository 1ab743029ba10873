// Search, and the list of keys.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Answers } from "../answers";
import { useAnswer } from "../ask";
import { basename, count, duration } from "../format";
import { useSettled } from "../hooks";
import { toFunction, toModule, toPass, toPlace } from "../links";
import { address, go } from "../route";

interface DialogProps {
  label: string;
  close: () => void;
  children: ComponentChildren;
}

function Dialog({ label, close, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      aria-label={label}
      onClose={close}
      onClick={({ target }) => {
        if (target === dialog.current || (target as Element).closest("a")) setTimeout(close);
      }}
    >
      {children}
    </dialog>
  );
}

interface Hit {
  kind: string;
  name: string;
  detail: string;
  href: string;
}

function listHits(answer: Answers["search"], text: string, line: number | null): Hit[] {
  const [FEW, MANY] = [4, 10];
  const functions = answer.functions.slice(0, MANY).map((row) => ({
    kind: "function",
    name: row.short_name,
    detail: `${basename(row.module)}  ${duration(row.self_ns ?? 0)}`,
    href: toFunction(row),
  }));
  const files = answer.files.slice(0, FEW).map(({ location }) => ({
    kind: "file",
    name: location,
    detail: line ? `line ${line}` : "",
    href: toPlace({ file: location, line }) ?? "",
  }));
  const timed = (kind: "passes" | "modules"): Hit[] =>
    answer[kind].slice(0, FEW).map(({ id, name, self_ns: ns }) => ({
      kind: kind === "passes" ? "pass" : "module",
      name,
      detail: duration(ns),
      href: kind === "passes" ? toPass(name) : toModule(id),
    }));
  const name = `All ${count(answer.function_count)} functions`;
  const all = { kind: "", name, detail: "", href: address("tables", { q: text }) };
  const hits = [...files, ...timed("passes"), ...functions, ...timed("modules")];
  const isExact = (hit: Hit): number => Number(hit.name.toLowerCase() === text.toLowerCase());
  hits.sort((a, b) => isExact(b) - isExact(a));
  return line ? files : answer.function_count > MANY ? [...hits, all] : hits;
}

export function Search({ close }: { close: () => void }): JSX.Element {
  const [typed, setTyped] = useState("");
  const [current, setCurrent] = useState(0);
  const [isChosen, choose] = useState(false);
  const [, text = "", line] = /^(.*?)(?::(\d+)(?::\d+)?)?$/s.exec(typed.trim()) ?? [];
  const q = useSettled(text, 80);
  const asked = useAnswer("search", q !== "" && { q });
  const hits = text && asked.latest ? listHits(asked.latest, q, line ? Number(line) : null) : [];
  const isFresh = q === text && asked.value !== undefined;
  // Enter may come before the answer to what was typed.
  useLayoutEffect(() => {
    if (!isChosen || !isFresh) return;
    choose(false);
    if (!hits[current]) return;
    go(hits[current].href);
    close();
  });
  const press = (event: KeyboardEvent): void => {
    const move = { ArrowDown: 1, ArrowUp: hits.length - 1 }[event.key];
    if (move !== undefined && hits.length) setCurrent((current + move) % hits.length);
    else if (event.key === "Enter") choose(true);
    else return;
    event.preventDefault();
  };
  return (
    <Dialog label="Search" close={close}>
      <input
        class="search"
        role="combobox"
        aria-label="Search"
        aria-expanded={hits.length > 0}
        aria-controls="hits"
        aria-activedescendant={`hit-${current}`}
        placeholder="A function, a pass, a file, or file:line"
        spellcheck={false}
        value={typed}
        onKeyDown={press}
        onInput={(event) => {
          setTyped(event.currentTarget.value);
          setCurrent(0);
          choose(false);
        }}
      />
      <div id="hits" class={isFresh ? "hits" : "hits stale"} role="listbox">
        {hits.map((hit, index) => (
          <a id={`hit-${index}`} role="option" href={hit.href} aria-selected={index === current}>
            <small>{hit.kind}</small>
            <span class="cut">{hit.name}</span>
            <small>{hit.detail}</small>
          </a>
        ))}
        {text && !hits.length && <p>{asked.error ?? (isFresh ? "Nothing has that name." : "…")}</p>}
      </div>
    </Dialog>
  );
}

const KEYS: [string, [string, string][]][] = [
  [
    "Anywhere",
    [
      ["/", "search"],
      ["1 … 9", "go to a view"],
      ["t", "light or dark"],
      ["f", "filter the table, or find in the file"],
    ],
  ],
  [
    "Tables and source",
    [
      ["j k ↓ ↑ Home End", "move"],
      ["Enter", "open the row, or follow the line through the pipeline"],
      ["n p", "next or previous line with a remark"],
    ],
  ],
  [
    "Timeline, includes and size",
    [
      ["j k ↓ ↑ Home End", "select a step of the critical path, or a file"],
      ["z", "zoom to the selected step, or out again"],
      ["← → Enter", "move among the tiles, and open one"],
      ["u", "go up from a folder or a module"],
    ],
  ],
  [
    "Pipeline",
    [
      ["j k ↓ ↑ Home End", "next or previous pass"],
      ["n p", "next or previous change"],
      ["] [", "next or previous source line"],
      ["d w g a", "difference, whole text, graph, assembly"],
      ["s", "show or hide the source"],
      ["Esc", "unmark the line"],
    ],
  ],
];

export function Help({ close }: { close: () => void }): JSX.Element {
  return (
    <Dialog label="Keys" close={close}>
      <div class="help">
        {KEYS.map(([title, keys]) => (
          <>
            <h2>{title}</h2>
            {keys.map(([names, meaning]) => (
              <>
                <span>
                  {names.split(" ").map((name) => (
                    <kbd>{name}</kbd>
                  ))}
                </span>
                <span>{meaning}</span>
              </>
            ))}
          </>
        ))}
      </div>
    </Dialog>
  );
}
