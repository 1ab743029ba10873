// The answers that an exported report carries: src/front/html/html.c.
import type { AnyRow, Answers, Rows } from "./answers";
import { count } from "./format";
import { readReply, type Reply } from "./reply";
import { present, type Parameters } from "./route";

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

const stored = new Map<string, HTMLElement>();
for (const element of document.querySelectorAll<HTMLElement>("script[data-question]"))
  stored.set(new TextDecoder().decode(fromBase64(element.dataset.question ?? "")), element);

export const isReport = stored.size > 0;

function unpack(name: string, parameters: Parameters): Promise<Reply> | undefined {
  const pairs = present(parameters).sort(([a], [b]) => (a < b ? -1 : 1));
  const query = pairs.map((pair) => pair.join("=")).join("&");
  const element = stored.get(query ? `${name}?${query}` : name);
  if (!element) return undefined;
  const packed = new Blob([fromBase64(element.textContent)]).stream();
  const response = new Response(packed.pipeThrough(new DecompressionStream("deflate")));
  return readReply(response, element.dataset.form === "json");
}

const unpacked = new Map<string, Promise<Reply>>();

async function whole<Name extends keyof Answers>(name: Name, by?: string): Promise<Answers[Name]> {
  const key = `${name} ${by ?? ""}`;
  const reply = unpacked.get(key) ?? unpack(name, { by });
  if (!reply) throw new Error("This report does not hold that. `optscope view` shows it.");
  unpacked.set(key, reply);
  return (await reply).value as Answers[Name];
}

/** A table with filters is the rows of the whole one that pass them. */
async function narrow(name: "top" | "remarks" | "functions", given: Parameters): Promise<object> {
  const { by, module, ...others } = given;
  const table: Rows<AnyRow> = await whole(name, by ? String(by) : undefined);
  const filters = present({ module_id: module, ...others });
  if (filters.some(([key]) => table.rows[0] && !(key in table.rows[0])))
    throw new Error("This report does not hold that table with filters. `optscope view` does.");
  const rows = table.rows.filter((row) => filters.every(([key, to]) => String(row[key]) === to));
  const caveat = `These are from the first ${count(table.rows.length)} rows of the whole build.`;
  return { ...table, rows, omitted: 0, hidden: 0, warnings: table.omitted ? [caveat] : [] };
}

async function search(text: string): Promise<Answers["search"]> {
  const has = (name: unknown): boolean => String(name).toLowerCase().includes(text.toLowerCase());
  const matches = async (by: string): Promise<Answers["search"]["passes"]> =>
    (await whole("top", by)).rows
      .filter((row) => has(row[by]))
      .map((row) => ({
        id: Number(row.module_id),
        name: String(row[by]),
        self_ns: Number(row.self_ns),
      }));
  const table = await whole("functions");
  const functions = table.rows.filter((row) => has(row.function) || has(row.symbol));
  return {
    ...table,
    functions,
    function_count: functions.length,
    passes: await matches("pass"),
    modules: await matches("module"),
    files: (await whole("files")).rows.filter((row) => has(row.location)),
  };
}

export async function askReport(name: keyof Answers, parameters: Parameters): Promise<Reply> {
  const exact = unpack(name, parameters);
  if (exact) return exact;
  if (name === "search") return { value: await search(String(parameters.q)), bytes: 0 };
  if (name === "top" || name === "remarks" || name === "functions")
    return { value: await narrow(name, parameters), bytes: 0 };
  throw new Error("This report does not hold that. `optscope view` on the recording shows it.");
}
