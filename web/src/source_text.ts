// A source file's bytes, line by line. Only the lines that are shown are decoded.

const strict = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const [NEWLINE, RETURN, SLASH, STAR] = [10, 13, 47, 42];
const TAB_WIDTH = 4;

/** As base/text.h reads text: UTF-8, and a byte that is not valid there as Latin-1. */
function decode(bytes: Uint8Array): string {
  try {
    return strict.decode(bytes);
  } catch {
    let text = "";
    for (let at = 0; at < bytes.length;) {
      const lead = bytes[at] ?? 0;
      const length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1;
      try {
        text += strict.decode(bytes.subarray(at, at + length));
        at += length;
      } catch {
        text += String.fromCharCode(lead);
        at++;
      }
    }
    return text;
  }
}

/** With spaces for tabs, and a mark for each character that would hide or reorder others. */
export function printable(text: string, tabWidth = TAB_WIDTH): string {
  let added = 0;
  return text
    .replace(/^\ufeff/, "")
    .replace(/\t/g, (_, at: number) => {
      const width = tabWidth - ((at + added) % tabWidth);
      added += width - 1;
      return " ".repeat(width);
    })
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

export class SourceText {
  readonly count: number;
  private readonly starts: number[] = [0];

  constructor(private readonly bytes: Uint8Array) {
    for (let at = 0; (at = bytes.indexOf(NEWLINE, at) + 1);) this.starts.push(at);
    if (this.starts.at(-1) !== bytes.length) this.starts.push(bytes.length);
    this.count = this.starts.length - 1;
  }

  private raw(line: number): Uint8Array {
    const start = this.starts[line - 1] ?? 0;
    let end = this.starts[line] ?? 0;
    if (end > start && this.bytes[end - 1] === NEWLINE) end--;
    if (end > start && this.bytes[end - 1] === RETURN) end--;
    return this.bytes.subarray(start, end);
  }

  /** Lines count from 1. */
  line(line: number): string {
    return printable(decode(this.raw(line)));
  }

  /** Where in line() a column of LLVM's is, which counts bytes from 1. */
  offset(line: number, column: number): number {
    return printable(decode(this.raw(line).subarray(0, Math.max(0, column - 1)))).length;
  }

  /** Whether the line starts within a block comment, judged by the last delimiter before it. */
  startsInComment(line: number): boolean {
    const { bytes } = this;
    const start = this.starts[line - 1] ?? 0;
    for (let at = start - 2; at >= Math.max(0, start - 32768); at--) {
      if (bytes[at] === STAR && bytes[at + 1] === SLASH) return false;
      if (bytes[at] !== SLASH || bytes[at + 1] !== STAR) continue;
      const before = decode(bytes.subarray(bytes.lastIndexOf(NEWLINE, at) + 1, at));
      if (!before.includes("//") && before.split('"').length % 2) return true;
    }
    return false;
  }

  /** The next line after `from`, in either direction and round the end, that holds `text`. */
  find(text: string, from: number, direction: 1 | -1): number | undefined {
    const wanted = text.toLowerCase();
    const start = from || (direction > 0 ? 0 : 1); // with no line selected, from an end
    for (let i = 1; i <= this.count; i++) {
      const line = ((start - 1 + direction * i + 2 * this.count) % this.count) + 1;
      if (decode(this.raw(line)).toLowerCase().includes(wanted)) return line;
    }
    return undefined;
  }
}

const texts = new WeakMap<Uint8Array, SourceText>();

export function sourceText(bytes: Uint8Array): SourceText {
  const text = texts.get(bytes) ?? new SourceText(bytes);
  texts.set(bytes, text);
  return text;
}
