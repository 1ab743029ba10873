// The functions in which a source line can be followed through the passes.
import type { Annotations, Owner } from "./annotations";
import type { SourceText } from "./source_text";

const FARTHEST = 20000; // lines

/** How far a line is indented. Undefined for one whose indentation says nothing, such as a label. */
function depthOf(line: string): number | undefined {
  const code = line.trimStart();
  if (/^(?:$|#|\/[/*]|\*[ /]|\*$|\w+:\s*$)/.test(code)) return undefined;
  return line.slice(0, line.length - code.length).replaceAll("\t", "        ").length;
}

/** Whether a line only goes on with, or closes, what a line as deep as itself has opened. */
const continues = (line: string): boolean => /^\s*(?:[{})]|(?:where|end)\b)/.test(line);

/** Whether `line` has the function's own name before a list of parameters. */
function declares(line: string, owner: Owner): boolean {
  const name = /(?:operator\b.*|~?[\w!]+)$/.exec(owner.last_name.replaceAll("<…>", ""))?.[0];
  if (!name) return false;
  const pattern = name.replace(/[^\w]/g, "\\$&").replace("operator", "operator\\s*");
  return new RegExp(`(?<![\\w~])${pattern}\\s*(?:<.*>\\s*)?\\(`).test(line);
}

/** The functions that are defined by the block which starts at `first`, if it is a definition. */
function definedAt(text: SourceText, annotations: Annotations, first: number): Owner[] {
  const head = text.line(first);
  const found: Owner[] = [];
  for (let line = first; line <= Math.min(text.count, first + FARTHEST); line++) {
    const isOutside = (depthOf(text.line(line)) ?? Infinity) <= (depthOf(head) ?? 0);
    if (line > first && isOutside && !continues(text.line(line))) break;
    found.push(...annotations.on(line).map((note) => note.owner));
  }
  return [...new Set(found)].filter((owner) => declares(head, owner));
}

/** Goes outward from `line`, by the indentation, to the definition that it is in. */
function definedAround(text: SourceText, annotations: Annotations, line: number): Owner[] {
  let outside = depthOf(text.line(line)) === undefined ? 0 : Infinity;
  for (let at = line; outside > 0 && at > Math.max(0, line - FARTHEST); at--) {
    const depth = depthOf(text.line(at));
    if (depth === undefined || depth >= outside) continue;
    outside = continues(text.line(at)) ? depth + 1 : depth;
    const found = text.line(at).includes("(") ? definedAt(text, annotations, at) : [];
    if (found.length) return found;
  }
  return [];
}

/**
 * First the function that the line is in, then others that have a remark on the line, because they
 * inlined it. Under LTO a function is in several modules, and it is listed once.
 */
export function ownersOf(
  text: SourceText | undefined,
  annotations: Annotations,
  line: number,
): Owner[] {
  const all = [
    ...(text && line ? definedAround(text, annotations, line) : []),
    ...annotations.on(line).map((note) => note.owner),
  ];
  const byName = new Map<unknown, Owner>();
  for (const owner of all)
    if (owner.symbol && !byName.get(owner.function)?.module_id) byName.set(owner.function, owner);
  return [...byName.values()];
}
