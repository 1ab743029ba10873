// Figures and names, for people.

const grouping = new Intl.NumberFormat("en-US");

export const count = (number: number): string => grouping.format(number);

export const counted = (number: number, noun: string): string =>
  `${count(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;

const threeDigits = (number: number): string =>
  number.toFixed(number < 9.995 ? 2 : number < 99.95 ? 1 : 0);

export function duration(ns: number): string {
  if (ns < 1e3) return `${ns.toFixed(0)} ns`;
  if (ns < 999.5e3) return `${threeDigits(ns / 1e3)} µs`;
  if (ns < 999.5e6) return `${threeDigits(ns / 1e6)} ms`;
  if (ns < 999.5e9) return `${threeDigits(ns / 1e9)} s`;
  return ns < 6e12 ? `${threeDigits(ns / 6e10)} min` : `${threeDigits(ns / 3.6e12)} h`;
}

export function bytes(number: number): string {
  if (number < 1e3) return `${number} B`;
  if (number < 999.5e3) return `${threeDigits(number / 1e3)} kB`;
  return number < 999.5e6 ? `${threeDigits(number / 1e6)} MB` : `${threeDigits(number / 1e9)} GB`;
}

export const percent = (share: number): string =>
  share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;

export const signed = (number: number): string =>
  number ? `${number < 0 ? "−" : "+"}${count(Math.abs(number))}` : "";

export const basename = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** What tells two recordings apart, if there are two. */
export function recordingNames(old: string | null, current: string): string {
  if (old === null) return basename(current);
  const names = [old, current];
  return (basename(old) === basename(current) ? names : names.map(basename)).join(" → ");
}
