// The addresses of the things that views point to. They hold names and never row numbers, so that
// a saved address opens the same thing after recording again.
import type { Named, Place, Step } from "./answers";
import { isOfJit } from "./module_keys";
import { canShowFile } from "./offline";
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

/** `module` is an id, or a key from the present address. */
export const toModule = (module: number | string | null): string => address("tables", { module });

export const toPass = (pass: string, module?: string): string =>
  address("tables", { by: "pair", pass, module });

export const toTemplate = (template: string, module?: string): string =>
  address("tables", { template, module });

/** Julia's `llvmcall` makes helpers of one name, whose symbols differ only in a number after it. */
const isNumberedHelper = ({ symbol, function: name }: Named): boolean =>
  Boolean(name && symbol?.replace(/\d+$/, "").endsWith(name));

/** The parameters that name a function. A JIT numbers its symbols anew in each run. */
export const functionKey = (named: Named): Parameters => ({
  symbol: isOfJit(named.module_id) && !isNumberedHelper(named) ? named.function : named.symbol,
  module: named.module_id,
});

export const toRemarks = (named: Named): string => address("remarks", functionKey(named));

/** The parameter `step`, such as "GVNPass:2" for the second run of that pass. */
export function stepKey(steps: Step[], index: number): string {
  const step = steps[index];
  if (!step) return "";
  const name = step.run ? `${step.pass}:${step.run}` : step.pass;
  const earlier = steps
    .slice(0, index)
    .filter(({ pass, run }) => pass === step.pass && run === step.run);
  return earlier.length ? `${name}.${earlier.length + 1}` : name;
}

/** The index of a step from stepKey() or, if it was typed, its number. Undefined if it is gone. */
export function findStep(steps: Step[], key: string): number | undefined {
  if (/^\d+$/.test(key)) return Math.min(Number(key), steps.length - 1);
  const index = steps.findIndex(
    ({ pass }, at) => key.startsWith(pass) && stepKey(steps, at) === key,
  );
  return index < 0 ? undefined : index;
}

/** What is no function, as a whole module or a cycle, leads to the pairs of its module. */
export function toFunction(named: Named, more: Parameters = {}): string {
  if (named.symbol) return address("function", { ...functionKey(named), ...more });
  return address("tables", { by: "pair", module: named.module_id, q: named.function });
}

export function toPlace({ file, line }: Place): string | undefined {
  return file && canShowFile(shown(file))
    ? address("source", { file: shown(file), line: line || null })
    : undefined;
}

export const placeName = ({ file, line }: Place): string =>
  file ? shown(file) + (line ? `:${line}` : "") : "";
