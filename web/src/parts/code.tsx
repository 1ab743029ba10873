// One line of code, highlighted, with marks laid over it.
import type { JSX } from "preact";
import Prism from "prismjs/components/prism-core";
import "prismjs/components/prism-clike";
import "prismjs/components/prism-c";
import "prismjs/components/prism-cpp";
import "prismjs/components/prism-julia";
import "prismjs/components/prism-python";
import "prismjs/components/prism-rust";
import "prismjs/components/prism-zig";
import type { Grammar, TokenStream } from "prismjs";

const LONGEST_HIGHLIGHTED = 1000;

const printed: Record<string, Grammar> = {
  ir: {
    string: { pattern: /c?"[^"]*"/, greedy: true },
    comment: /;.*/,
    label: /^[-\w$.]+:/,
    function: /@[-\w$.]*/,
    variable: /%[-\w$.]*/,
    quiet: /(?:, )?![\w.]+|, align \d+|\b(?:noundef|nonnull|inbounds|nuw|nsw|dso_local)\b/,
    keyword: { pattern: /(^ {2}|^ += |^(?=define))(?:tail )?[a-z_]+\b/, lookbehind: true },
    builtin: /\b(?:i\d+|ptr|void|float|double|half|label|token)\b/,
    number: /-?\b\d[\w.+-]*|\b(?:true|false|null|undef|poison|zeroinitializer)\b/,
  },
  mir: {
    comment: /;.*|^#.*| :: \(.*|^ {2}(?:successors|liveins):.*|<regmask[^>]*>/,
    label: /^bb\.\S+|%bb\.\d+/,
    function: /[@&][-\w$.]+/,
    variable: /[%$][\w.]+/,
    quiet: /\b(?:implicit(?:-def)?|killed|dead|renamable|undef|frame-\w+)\b|\(tied-def \d+\)|:\w+/,
    keyword: /\b[A-Z][A-Z_]\w*/,
    number: /-?\b\d\w*/,
  },
  assembly: {
    comment: /(?:#(?: |$)|\/\/).*/,
    label: /^\S+:|\.L\w+/,
    quiet: /^\s+\..*/,
    keyword: /^\s+[a-z][\w.]*/,
    variable: /%\w+/,
    number: /\$?-?\b\d\w*/,
  },
};

const byEnding: Record<string, string> = {
  c: "c",
  rs: "rust",
  zig: "zig",
  jl: "julia",
  py: "python",
  ll: "ir",
};

/** C++'s own headers have no ending. */
export const languageOf = (path: string): string =>
  Object.entries(byEnding).find(([ending]) => path.endsWith(`.${ending}`))?.[1] ?? "cpp";

export const hasBlockComments = (language: string): boolean =>
  ["c", "cpp", "rust"].includes(language);

export interface Mark {
  start: number;
  end: number;
  name: string;
}

function flatten(stream: TokenStream, type: string, out: string[]): void {
  if (typeof stream === "string") for (let i = 0; i < stream.length; i++) out.push(type);
  else if (Array.isArray(stream)) for (const token of stream) flatten(token, type, out);
  else flatten(stream.content, `t-${stream.type}`, out);
}

/** The class of each character. */
function classify(text: string, language: string, inComment: boolean): string[] {
  const grammar = printed[language] ?? Prism.languages[language];
  const opening = inComment ? "/* " : "";
  const classes: string[] = [];
  const start = opening + text.slice(0, LONGEST_HIGHLIGHTED);
  flatten(grammar ? Prism.tokenize(start, grammar) : start, "", classes);
  return classes.slice(opening.length);
}

interface Props {
  text: string;
  language: string;
  inComment?: boolean;
  marks?: Mark[];
  /** The part to show, of a line that is wrapped. */
  from?: number;
  to?: number;
}

export function Code({
  text,
  language,
  inComment = false,
  marks = [],
  ...part
}: Props): JSX.Element {
  const classes = classify(text, language, inComment);
  for (const { start, end, name } of marks)
    for (let i = start; i < end; i++) classes[i] = `${classes[i]?.split(" ")[0] ?? ""} ${name}`;
  const end = Math.min(part.to ?? Infinity, text.length);
  const runs = [];
  for (let start = part.from ?? 0, stop; start < end; start = stop) {
    for (stop = start + 1; stop < end && classes[stop] === classes[start];) stop++;
    const piece = text.slice(start, stop);
    runs.push(classes[start] ? <span class={classes[start]}>{piece}</span> : piece);
  }
  return <code>{runs}</code>;
}

/** A mark on the word, or else the one character, at an offset. */
export function markAt(text: string, start: number, name: string): Mark {
  return {
    start,
    end: start + (/^\w+/.exec(text.slice(start, start + 80))?.[0].length ?? 1),
    name,
  };
}

/** A mark on each place where the text holds `wanted`, in any case. */
export function marksOfFound(text: string, wanted: string): Mark[] {
  if (!wanted) return [];
  const pattern = new RegExp(wanted.replace(/[^\w\s]/g, "\\$&"), "gi");
  return [...text.matchAll(pattern)].map(({ index }) => ({
    start: index,
    end: index + wanted.length,
    name: "found",
  }));
}
