// Addresses name a module by its key, which outlasts a new recording, and questions name it by its
// id. The keys are made in src/ask/modules.c.
import type { Answers } from "./answers";

type Module = Answers["modules"]["rows"][number];

const byId = new Map<number, Module>();
const byKey = new Map<string, Module>();

const isId = (text: string): boolean => /^\d+$/.test(text);

/** A key without what tells apart two compiles of one source. */
export const moduleName = (key: string): string => key.split(" → ")[0] ?? key;

export function setModules(modules: Module[]): void {
  if (byId.size) return;
  for (const module of modules) {
    if (isId(module.key) || !module.key) module.key = `./${module.key}`;
    byId.set(module.module_id, module);
    byKey.set(module.key, module);
    if (!byKey.has(moduleName(module.key))) byKey.set(moduleName(module.key), module);
  }
}

export const moduleKey = (id: number): string | undefined => byId.get(id)?.key;

/** The id for a key or an id. It is 0 if this recording has no such module. */
export function moduleId(module: string | number): number {
  if (typeof module === "number" || isId(module)) return Number(module);
  return (byKey.get(module) ?? byKey.get(moduleName(module)))?.module_id ?? 0;
}

export const isOfJit = (id: number | null): boolean => Boolean(id && byId.get(id)?.is_jit);
