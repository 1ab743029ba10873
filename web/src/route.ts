// The place in the viewer, which is all in the address: #/VIEW?NAME=VALUE. What is too fine for an
// address, such as how far a list is scrolled, is kept with the entry in the browser's history.
import { useEffect, useState } from "preact/hooks";
import { moduleKey } from "./module_keys";

export type Parameters = Record<string, string | number | null | undefined>;
export type Given = Partial<Record<string, string>>;

export interface Route {
  view: string;
  given: Given;
}

export function present(parameters: Parameters): [string, string][] {
  return Object.entries(parameters).flatMap(([name, value]) =>
    value === null || value === undefined || value === "" ? [] : [[name, String(value)]],
  );
}

export function encode(parameters: Parameters): string {
  const pairs = present(parameters).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  return pairs.length ? `?${pairs.join("&")}` : "";
}

/** A `module` that is a number is an id, and is written as its key. */
export function address(view: string, parameters: Parameters = {}): string {
  const { module } = parameters;
  const stable = typeof module === "number" ? { module: moduleKey(module) } : {};
  return `#/${view}${encode({ ...parameters, ...stable })
    .replaceAll("%2F", "/")
    .replaceAll("%3A", ":")}`;
}

function parse(hash: string): Route {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { view: view || "overview", given: Object.fromEntries(new URLSearchParams(query)) };
}

// Browsers limit how often the history may be written, Safari to 100 times in 10 seconds. Only a key
// that is held down, or a drag, makes more than a burst of changes, and then the address lags.
const WRITE_MS = 250;
const BURST = 50;

const storedDetails = (): Record<string, number> => ({ ...(history.state as object | null) });

let route = parse(location.hash);
let details = storedDetails();
let pendingWrite = 0;
let paidUntil = 0;
let isKeyHeld = false;
const listeners = new Set<(route: Route) => void>();

function write(): void {
  clearTimeout(pendingWrite);
  pendingWrite = 0;
  paidUntil = Math.max(paidUntil, performance.now()) + WRITE_MS;
  history.replaceState(details, "", address(route.view, route.given));
}

function writeSoon(): void {
  const wait = paidUntil - BURST * WRITE_MS - performance.now();
  if (wait <= 0) write();
  else pendingWrite ||= setTimeout(write, wait);
}

function flush(): void {
  if (pendingWrite) write();
}

function announce(): void {
  for (const listener of listeners) listener(route);
}

addEventListener("popstate", () => {
  clearTimeout(pendingWrite);
  pendingWrite = 0;
  route = parse(location.hash);
  details = storedDetails();
  announce();
});
addEventListener("click", flush, true);
addEventListener("keyup", () => {
  if (isKeyHeld) flush();
});
addEventListener("keydown", ({ repeat }) => (isKeyHeld = repeat), true);
addEventListener("beforeunload", flush);

/** The present address with some parameters changed. */
export function amended(parameters: Parameters): string {
  return address(route.view, { ...route.given, ...parameters });
}

/** Changes parameters without a new entry in the history. */
export function amend(parameters: Parameters): void {
  route = parse(amended(parameters));
  writeSoon();
  announce();
}

export function go(to: string): void {
  flush();
  location.hash = to;
}

/** Scrolling calls this in every frame, so it must not use up the burst. */
export function remember(name: string, value: number): void {
  details[name] = value;
  pendingWrite ||= setTimeout(write, 2 * WRITE_MS);
}

export function recall(name: string): number | undefined {
  return details[name];
}

export function useRoute(): Route {
  const [, show] = useState(route);
  useEffect(() => {
    listeners.add(show);
    show(route);
    return () => listeners.delete(show);
  }, []);
  return route;
}

/** A parameter as a whole number from 0 up, or undefined. */
export function whole(text: string | undefined): number | undefined {
  return text && /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}
