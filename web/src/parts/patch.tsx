// A patch, and a command for the user to run.
import type { JSX } from "preact";
import { counted } from "../format";
import { useSummary } from "../hooks";
import { isReport } from "../offline";
import { printable } from "../source_text";
import { CopyButton } from "./controls";

const MOST_LINES = 400;

export function Command({ text }: { text: string }): JSX.Element {
  return (
    <div class="command">
      <code title={text}>{text}</code>
      <CopyButton text={text} label="Copy" />
    </div>
  );
}

const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** An optscope command on the recording that is shown. `rest` follows its options. */
export function useCommand(command: string, rest = ""): string {
  const { recording } = useSummary();
  const input = isReport || recording === "optscope.db" ? "" : ` -i ${shellWord(recording)}`;
  return `optscope ${command}${input}${rest && ` ${rest}`}`;
}

export function DiffText({ text }: { text: string }): JSX.Element {
  const lines = text
    .trimEnd()
    .split("\n")
    .filter((line, at, all) => !(line.startsWith("--- ") && all[at + 1]?.startsWith("+++ ")));
  const show = (line: string): JSX.Element => {
    const file = /^\+\+\+ "?b\/(.*?)"?\t?$/.exec(line)?.[1];
    const kind = file ? "file" : { "+": "added", "-": "removed" }[line.charAt(0)];
    return <div class={kind ?? "muted"}>{printable(file ?? line)}</div>;
  };
  return (
    <pre class="diff-text" tabIndex={0}>
      {lines.slice(0, MOST_LINES).map(show)}
      {lines.length > MOST_LINES && (
        <div>and {counted(lines.length - MOST_LINES, "more line")}</div>
      )}
    </pre>
  );
}

function download(name: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/x-diff" }));
  link.download = name;
  link.click();
  setTimeout(() => {
    URL.revokeObjectURL(link.href);
  }, 60000);
}

interface ApplyProps {
  patch: string;
  /** The command that applies it on this machine. A report has none. */
  apply: string | null;
  folder: string | null;
  name: string;
}

/** The ways to get a patch into the user's files. */
export function Apply({ patch, apply, folder, name }: ApplyProps): JSX.Element {
  const file = `${name}.patch`;
  return (
    <div class="apply">
      <Command text={apply ?? `patch -p1 -d ${shellWord(folder ?? ".")} < ${file}`} />
      <button
        class="link"
        onClick={() => {
          download(file, patch);
        }}
      >
        Download
      </button>
    </div>
  );
}
