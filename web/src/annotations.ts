// The remarks of one file, from the array of numbers that src/ask/annotations.c writes.
import type { Kind, PackedAnnotations, Place, Topic } from "./answers";

const enum Field {
  Line,
  Column,
  Count,
  Hotness,
  RelatedLine,
  RelatedColumn,
  Topic,
  Function,
  Text,
  RelatedRole,
  RelatedFile,
  Stride,
}

export type Owner = PackedAnnotations["functions"][number];

export interface Note {
  line: number;
  column: number;
  count: number;
  hotness: number; // -1 if it has none
  topic: Topic;
  owner: Owner;
  text: string;
  /** With short forms of the names that it quotes. */
  shortText: string;
  related: (Place & { role: string }) | undefined;
}

export type Filter = (topic: Topic) => boolean;

/** What LLVM was told to do and could not is a miss too. */
export const family = (kind: Kind): Kind => (kind === "failure" ? "missed" : kind);

export const weightiestFirst = (a: Note, b: Note): number => b.topic.weight - a.topic.weight;

export class Annotations {
  readonly samples = new Map<number, number>();
  private readonly length: number;

  constructor(private readonly packed: PackedAnnotations) {
    this.length = packed.notes.length / Field.Stride;
    for (let i = 0; i < packed.samples.length; i += 2)
      this.samples.set(packed.samples[i] ?? 0, packed.samples[i + 1] ?? 0);
  }

  private field(index: number, field: Field): number {
    return this.packed.notes[index * Field.Stride + field] ?? 0;
  }

  private topic(index: number): Topic {
    return this.packed.topics[this.field(index, Field.Topic)] as Topic;
  }

  private note(index: number): Note {
    const text = (field: Field): string => this.packed.texts[this.field(index, field)] ?? "";
    const file = text(Field.RelatedFile);
    return {
      line: this.field(index, Field.Line),
      column: this.field(index, Field.Column),
      count: this.field(index, Field.Count),
      hotness: this.field(index, Field.Hotness),
      topic: this.topic(index),
      owner: this.packed.functions[this.field(index, Field.Function)] as Owner,
      text: text(Field.Text),
      shortText: this.packed.short_texts[this.field(index, Field.Text)] ?? text(Field.Text),
      related: file
        ? { role: text(Field.RelatedRole), file, line: this.field(index, Field.RelatedLine) }
        : undefined,
    };
  }

  private firstFrom(line: number): number {
    let low = 0;
    for (let high = this.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.field(middle, Field.Line) < line) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  on(line: number): Note[] {
    const first = this.firstFrom(line);
    return Array.from({ length: this.firstFrom(line + 1) - first }, (_, i) => this.note(first + i));
  }

  /** The nearest remark that passes, on a line before or after this one. */
  next(line: number, direction: 1 | -1, filter: Filter): Note | undefined {
    let at = direction > 0 ? this.firstFrom(line + 1) : this.firstFrom(line) - 1;
    for (; at >= 0 && at < this.length; at += direction)
      if (this.field(at, Field.Line) && filter(this.topic(at))) return this.note(at);
    return undefined;
  }

  each(visit: (line: number, topic: Topic, hotness: number) => void): void {
    for (let at = 0; at < this.length; at++)
      visit(this.field(at, Field.Line), this.topic(at), this.field(at, Field.Hotness));
  }

  /** The weightiest remark of each of the lines that matter most: the hottest, then by weight. */
  notable(filter: Filter, most: number): Note[] {
    const ranks = new Map<number, { at: number; heat: number; weight: number }>();
    for (let at = 0; at < this.length; at++) {
      const line = this.field(at, Field.Line);
      const { weight } = this.topic(at);
      const heat = this.samples.get(line) ?? Math.max(0, this.field(at, Field.Hotness));
      if (line && filter(this.topic(at)) && weight > (ranks.get(line)?.weight ?? -1))
        ranks.set(line, { at, heat, weight });
    }
    return [...ranks.values()]
      .sort((a, b) => b.heat - a.heat || b.weight - a.weight)
      .slice(0, most)
      .map(({ at }) => this.note(at));
  }
}
