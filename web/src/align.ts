// Two texts side by side: which lines share a row, and which words of those differ.

export interface Row {
  left: number; // a line from 0, or -1
  right: number;
  kind: "same" | "edited" | "replaced";
}

export type Range = [start: number, end: number];

const WORD = /[\w%@$.]+|\s+|[^]/g;
const MOST_CELLS = 20000;

/** The pairs of indexes, in order on both sides, whose scores add up to the most. */
function bestPairs(
  rows: number,
  columns: number,
  score: (i: number, j: number) => number,
): Range[] {
  const width = columns + 1;
  const best = new Float64Array((rows + 1) * width);
  const at = (i: number, j: number): number => best[i * width + j] ?? 0;
  for (let i = rows - 1; i >= 0; i--)
    for (let j = columns - 1; j >= 0; j--)
      best[i * width + j] = Math.max(at(i + 1, j), at(i, j + 1), at(i + 1, j + 1) + score(i, j));
  const pairs: Range[] = [];
  for (let i = 0, j = 0; i < rows && j < columns;) {
    const gain = score(i, j);
    if (gain && at(i, j) === at(i + 1, j + 1) + gain) pairs.push([i++, j++]);
    else if (at(i, j) === at(i + 1, j)) i++;
    else j++;
  }
  return pairs;
}

const vocabulary = (line: string): Set<string> => new Set(line.match(/[\w%@$.]+/g));

/** From 0.5 to 1 for lines that are edits of each other, and else 0. */
function likeness(a: Set<string> | undefined, b: Set<string> | undefined): number {
  if (!a?.size || !b?.size) return 0;
  let shared = 0;
  for (const word of a) if (b.has(word)) shared++;
  const share = (2 * shared) / (a.size + b.size);
  return share >= 0.5 ? share : 0;
}

function findEdits(old: Set<string>[], now: Set<string>[]): Range[] {
  if (old.length * now.length <= MOST_CELLS)
    return bestPairs(old.length, now.length, (i, j) => likeness(old[i], now[j]));
  return old.flatMap((words, i): Range[] => (likeness(words, now[i]) ? [[i, i]] : []));
}

interface Lines {
  count: number;
  text: (index: number) => string;
}

/** `partners` has the new line that each old one is, or -1. */
export function align(before: Lines, after: Lines, partners: number[]): Row[] {
  const rows: Row[] = [];
  let left = 0;
  let right = 0;
  const replaceUpTo = (leftEnd: number, rightEnd: number): void => {
    while (left < leftEnd || right < rightEnd)
      rows.push({
        left: left < leftEnd ? left++ : -1,
        right: right < rightEnd ? right++ : -1,
        kind: "replaced",
      });
  };
  const words = (side: Lines, start: number, end: number): Set<string>[] =>
    Array.from({ length: end - start }, (_, i) => vocabulary(side.text(start + i)));
  for (let old = 0; old <= before.count; old++) {
    const partner = old < before.count ? (partners[old] ?? -1) : after.count;
    if (partner < 0) continue;
    const [leftStart, rightStart] = [left, right];
    if (left < old && right < partner)
      for (const [i, j] of findEdits(words(before, left, old), words(after, right, partner))) {
        replaceUpTo(leftStart + i, rightStart + j);
        rows.push({ left: left++, right: right++, kind: "edited" });
      }
    replaceUpTo(old, partner);
    if (old < before.count) rows.push({ left: left++, right: right++, kind: "same" });
  }
  return rows;
}

/** Only starts a new row for each pair of partners, and calls no line a change. */
export function alignPartners(before: Lines, after: Lines, partners: number[]): Row[] {
  const wordless = ({ count }: Lines): Lines => ({ count, text: () => "" });
  return align(wordless(before), wordless(after), partners).map((row) => ({
    ...row,
    kind: "same",
  }));
}

/** For each of the two lines, the characters that the other lacks. */
export function changedWords(old: string, now: string): [Range[], Range[]] {
  const [a, b] = [[...old.matchAll(WORD)], [...now.matchAll(WORD)]];
  if (a.length * b.length > 10 * MOST_CELLS) return [[], []];
  const kept = bestPairs(a.length, b.length, (i, j) =>
    a[i]?.[0] === b[j]?.[0] ? (a[i]?.[0].length ?? 0) : 0,
  );
  const others = (words: RegExpExecArray[], side: 0 | 1): Range[] => {
    const same = new Set(kept.map((pair) => pair[side]));
    return words.flatMap((word, i): Range[] =>
      same.has(i) ? [] : [[word.index, word.index + word[0].length]],
    );
  };
  return [others(a, 0), others(b, 1)];
}
