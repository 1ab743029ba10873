// The addresses of the things that views point to.
import type { Named, Place } from "./answers";
import { address, type Parameters } from "./route";

let root = "/";

export function setRoot(folder: string): void {
  root = folder.endsWith("/") ? folder : `${folder}/`;
}

/** As the recording shows it: path_from_root() in src/base/path.c. */
export function shown(path: string): string {
  if (path.startsWith(root)) return path.slice(root.length);
  const parent = root.slice(0, root.lastIndexOf("/", root.length - 2) + 1);
  return parent.length > 1 && path.startsWith(parent) ? `../${path.slice(parent.length)}` : path;
}

export const toModule = (module: number | null): string => address("tables", { module });

export const toPass = (pass: string, module?: string): string =>
  address("tables", { by: "pair", pass, module });

/** What is no function, as a whole module or a cycle, leads to the pairs of its module. */
export function toFunction(named: Named, more: Parameters = {}): string {
  if (named.symbol)
    return address("function", { symbol: named.symbol, module: named.module_id, ...more });
  return address("tables", { by: "pair", module: named.module_id, q: named.function });
}

export function toPlace({ file, line }: Place): string | undefined {
  return file ? address("source", { file: shown(file), line: line || null }) : undefined;
}

export const placeName = ({ file, line }: Place): string =>
  file ? shown(file) + (line ? `:${line}` : "") : "";
