// A function as LLVM prints it: its lines, their places in the source, and its blocks.
import type { Version } from "./answers";
import { printable } from "./source_text";

export interface SourceLine {
  file: string;
  line: number;
}

/** Where an instruction is from, or a call that it was inlined through. */
export interface Frame {
  file: string | undefined; // unless the recording lacks its text
  name: string; // of the file
  line: number;
}

export interface Block {
  name: string;
  lines: number[]; // of its instructions
  successors: string[];
}

const NAME = String.raw`(?:"[^"]*"|[-\w$.]+)`;
const IR_LABEL = new RegExp(`^(${NAME}):`);
const IR_TARGET = new RegExp(`label %(${NAME})`, "g");
const MIR_LABEL = /^(?:\d+B\s+)?(bb\.\d+)/;

const MIR_ORIGIN = new RegExp(String.raw`^bb\.\d+(?:\.([-\w$.]+)| \(%ir-block\.(${NAME}))`);

export const isStored = (frame: Frame): frame is Frame & SourceLine => frame.file !== undefined;

export class Listing {
  readonly lines: string[];
  /** The file that the function itself is written in. */
  readonly file: string | undefined;
  private readonly allFrames: Frame[][];

  constructor(readonly version: Version) {
    this.lines = version.text
      .replace(/: +; preds/g, ":  ; preds")
      .split("\n")
      .slice(0, version.places.length);
    this.allFrames = version.places.map((numbers) => {
      const frames: Frame[] = [];
      for (let i = 0; i < numbers.length; i += 2) {
        const [file = 0, line] = [numbers[i], numbers[i + 1]];
        const name = version.names[file];
        if (line && name) frames.push({ file: version.files[file] ?? undefined, name, line });
      }
      return frames;
    });
    const counts = new Map<string, number>();
    for (const frames of this.allFrames) {
      const file = frames.findLast(isStored)?.file;
      if (file) counts.set(file, (counts.get(file) ?? 0) + 1);
    }
    this.file = [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
  }

  /** A line as it is shown. LLVM aligns assembly for tabs of 8. */
  text(index: number): string {
    return printable(this.lines[index] ?? "", 8);
  }

  /** The instruction's own place, and then each call that it was inlined through. */
  frames(index: number): Frame[] {
    return this.allFrames[index] ?? [];
  }

  /**
   * The instruction's line in `file`, or else in the function's own file. So for code that was
   * inlined from a library, it is the line that calls the library.
   */
  place(index: number, file = this.file): SourceLine | undefined {
    const frames = this.frames(index).filter(isStored);
    const found =
      frames.find((frame) => frame.file === file) ??
      frames.find((frame) => frame.file === this.file) ??
      frames.at(-1);
    return found && { file: found.file, line: found.line };
  }

  isFrom(index: number, wanted: SourceLine | undefined): boolean {
    return (
      wanted !== undefined &&
      this.frames(index).some(({ file, line }) => line === wanted.line && file === wanted.file)
    );
  }

  /** How many instructions each line of a file has, with those that were inlined there. */
  instructionsBy(file: string): Map<number, number> {
    const counts = new Map<number, number>();
    for (const frames of this.allFrames)
      for (const line of new Set(
        frames.flatMap((frame) => (frame.file === file ? frame.line : [])),
      ))
        counts.set(line, (counts.get(line) ?? 0) + 1);
    return counts;
  }

  /** The first line of the function itself that has an instruction. */
  firstPlace(): SourceLine | undefined {
    const { file } = this;
    let line = Infinity;
    for (const frames of this.allFrames) {
      const outermost = frames.findLast(isStored);
      if (outermost && outermost.file === file) line = Math.min(line, outermost.line);
    }
    return file ? { file, line } : undefined;
  }

  /** For each line of this IR, -1, or for a block's label the line where its machine code starts. */
  blockPartners(machine: Listing): number[] {
    const starts = new Map<string, number>();
    machine.lines.forEach((text, index) => {
      const [, named, numbered] = MIR_ORIGIN.exec(text) ?? [];
      const name = named ?? numbered;
      if (name && !starts.has(name)) starts.set(name, index);
    });
    let last = machine.lines.findIndex((text) => MIR_LABEL.test(text));
    const entry = last;
    return this.lines.map((text) => {
      if (text.startsWith("define ")) return entry;
      const start = starts.get(IR_LABEL.exec(text)?.[1] ?? "") ?? -1;
      return start > last ? (last = start) : -1;
    });
  }

  blocks(): Block[] {
    const isMachine = this.version.form === "mir";
    const blocks: Block[] = [];
    this.lines.forEach((text, index) => {
      const name = (isMachine ? MIR_LABEL : IR_LABEL).exec(text)?.[1];
      if (name || (!isMachine && !blocks.length && text.startsWith("  ")))
        blocks.push({ name: name ?? "entry", lines: [], successors: [] });
      const block = blocks.at(-1);
      if (!block || !text.startsWith("  ") || text.startsWith("  liveins: ")) return;
      const isList = text.startsWith("  successors: ");
      // The cases of a switch, and the targets of an invoke, are on further lines.
      if (!isList && !/^ {2}[ \]]/.test(text)) block.lines.push(index);
      if (isList || !isMachine)
        for (const [, target] of text.matchAll(isMachine ? /%(bb\.\d+)/g : IR_TARGET))
          if (target && !block.successors.includes(target)) block.successors.push(target);
    });
    return blocks;
  }
}
