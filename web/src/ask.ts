// Asking the program. Answers are kept, and a question that no view waits for any more is dropped,
// which stops its replay.
import { useLayoutEffect, useReducer, useRef } from "preact/hooks";
import type { Answers } from "./answers";
import { moduleId } from "./module_keys";
import { askReport, isReport } from "./offline";
import { readReply, type Reply } from "./reply";
import { encode, type Parameters } from "./route";

const KEPT_BYTES = 150e6;

interface Entry {
  reply?: Reply;
  error?: string;
  waiting: Set<() => void>;
  abort: AbortController;
}

const entries = new Map<string, Entry>(); // the most recently wanted last

async function askServer(question: string, signal: AbortSignal): Promise<Reply> {
  const response = await fetch(`api/${question}`, { signal }).catch(() => {
    throw new Error("optscope does not answer. Start `optscope view` again for a new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return readReply(response, response.headers.get("Content-Type") === "application/json");
}

function trim(): void {
  let bytes = 0;
  for (const [key, entry] of [...entries].reverse())
    if ((bytes += entry.reply?.bytes ?? 0) > KEPT_BYTES && !entry.waiting.size) entries.delete(key);
}

function start(name: keyof Answers, parameters: Parameters, question: string): Entry {
  const entry: Entry = { waiting: new Set(), abort: new AbortController() };
  void (isReport ? askReport(name, parameters) : askServer(question, entry.abort.signal))
    .then(
      (reply) => (entry.reply = reply),
      (error: unknown) => (entry.error = error instanceof Error ? error.message : String(error)),
    )
    .then(() => {
      for (const wake of entry.waiting) wake();
      trim();
    });
  return entry;
}

function want(name: keyof Answers, parameters: Parameters, wake: () => void): () => void {
  const question = name + encode(parameters);
  const entry = entries.get(question) ?? start(name, parameters, question);
  entries.delete(question);
  entries.set(question, entry);
  entry.waiting.add(wake);
  return () => {
    entry.waiting.delete(wake);
    // Another view may be about to take it over.
    setTimeout(() => {
      if (entry.waiting.size || entry.reply || entries.get(question) !== entry) return;
      entry.abort.abort();
      entries.delete(question);
    });
  };
}

export interface Asked<Value> {
  value: Value | undefined;
  /** The value or, until that has come, the one before it. */
  latest: Value | undefined;
  error: string | undefined;
}

/** Asks nothing if `given` is false. Its `module` may be a key or an id. */
export function useAnswer<Name extends keyof Answers>(
  name: Name,
  given: Parameters | false = {},
): Asked<Answers[Name]> {
  const parameters = given && given.module ? { ...given, module: moduleId(given.module) } : given;
  const [, wake] = useReducer<number, undefined>((count) => count + 1, 0);
  const question = parameters && name + encode(parameters);
  useLayoutEffect(
    () =>
      parameters
        ? want(name, parameters, () => {
            wake(undefined);
          })
        : undefined,
    [question],
  );
  const entry = question ? entries.get(question) : undefined;
  const value = entry?.reply?.value as Answers[Name] | undefined;
  const latest = useRef(value);
  latest.current = entry?.error ? undefined : (value ?? latest.current);
  return { value, latest: latest.current, error: entry?.error };
}
