// The answers that an exported report carries: src/front/html/html.c.
import type { Answers } from "../answers";
import { readReply, type Reply } from "../reply";
import { present, type Parameters } from "../route";

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

const elements = new Map<string, HTMLElement>();
for (const element of document.querySelectorAll<HTMLElement>("script[data-question]"))
  elements.set(new TextDecoder().decode(fromBase64(element.dataset.question ?? "")), element);

export const isReport = elements.size > 0;

function keyOf(name: string, parameters: Parameters): string {
  const pairs = present(parameters).sort(([a], [b]) => (a < b ? -1 : 1));
  return pairs.length ? `${name}?${pairs.map((pair) => pair.join("=")).join("&")}` : name;
}

export const holds = (name: string, parameters: Parameters): boolean =>
  elements.has(keyOf(name, parameters));

export async function unpack(name: string, parameters: Parameters): Promise<Reply> {
  const element = elements.get(keyOf(name, parameters));
  if (!element)
    throw new Error("This report does not hold that. `optscope view` on the recording shows it.");
  const packed = new Blob([fromBase64(element.textContent)]).stream();
  const response = new Response(packed.pipeThrough(new DecompressionStream("deflate")));
  return readReply(response, element.dataset.form === "json");
}

const unpacked = new Map<string, Promise<Reply>>();

/** A table that other answers are made from. It is unpacked only once. */
export async function stored<Name extends keyof Answers>(
  name: Name,
  parameters: Parameters = {},
): Promise<Answers[Name]> {
  const key = keyOf(name, parameters);
  const reply = unpacked.get(key) ?? unpack(name, parameters);
  unpacked.set(key, reply);
  return (await reply).value as Answers[Name];
}
