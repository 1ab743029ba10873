// A function as LLVM prints it: its lines, their places in the source, and its blocks.
import type { Version } from "./answers";

export interface SourceLine {
  file: string;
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

export class Listing {
  readonly lines: string[];

  constructor(readonly version: Version) {
    this.lines = version.text
      .replace(/: +; preds/g, ":  ; preds")
      .split("\n")
      .slice(0, version.places.length / 2);
  }

  place(index: number): SourceLine | undefined {
    const file = this.version.files[this.version.places[2 * index] ?? 0];
    const line = this.version.places[2 * index + 1];
    return file && line ? { file, line } : undefined;
  }

  isFrom(index: number, wanted: SourceLine | undefined): boolean {
    const place = wanted && this.place(index);
    return place !== undefined && place.line === wanted?.line && place.file === wanted.file;
  }

  /** How many instructions each line of a file has. */
  instructionsBy(file: string): Map<number, number> {
    const counts = new Map<number, number>();
    this.lines.forEach((_, index) => {
      const place = this.place(index);
      if (place?.file === file) counts.set(place.line, (counts.get(place.line) ?? 0) + 1);
    });
    return counts;
  }

  /** The first in the file that has most of the instructions. */
  firstPlace(): SourceLine | undefined {
    const files = this.lines.map((_, index) => this.place(index)?.file);
    const counts = new Map<string, number>();
    for (const file of files) if (file) counts.set(file, (counts.get(file) ?? 0) + 1);
    const main = [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
    return main ? this.place(files.indexOf(main)) : undefined;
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
      if (!isList) block.lines.push(index);
      if (isList || !isMachine)
        for (const [, target] of text.matchAll(isMachine ? /%(bb\.\d+)/g : IR_TARGET))
          if (target && !block.successors.includes(target)) block.successors.push(target);
    });
    return blocks;
  }
}
