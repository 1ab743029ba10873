// What a view shows in place of its answer, or beside it.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Asked } from "../ask";
import { counted, duration } from "../format";
import { isReport } from "../offline";

/** A sentence of the program's, in which `this` is code. */
export function Prose({ text }: { text: string }): JSX.Element {
  return <>{text.split("`").map((part, i) => (i % 2 ? <code class="word">{part}</code> : part))}</>;
}

interface EmptyProps {
  title: string;
  command?: string;
  children?: ComponentChildren;
}

export function Empty({ title, command, children }: EmptyProps): JSX.Element {
  return (
    <div class="state empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {command && <pre>{command}</pre>}
    </div>
  );
}

/** For an answer that has not come, or has failed. */
export function Pending({ asked }: { asked: Asked<unknown> }): JSX.Element {
  if (!asked.error) return <div class="state loading" role="status" aria-label="Loading" />;
  return (
    <div class="state problem" role="alert">
      <p>
        <Prose text={asked.error} />
      </p>
    </div>
  );
}

export function NeedsServer({ what }: { what: string }): JSX.Element | null {
  return isReport ? (
    <Empty title={`${what} needs a replay`} command="optscope view">
      A report cannot run LLVM. Open the recording itself:
    </Empty>
  ) : null;
}

interface ProgressProps {
  title: string;
  expectedNs?: number | undefined;
}

/** For work in LLVM, which takes about as long as it did in the build. */
export function Progress({ title, expectedNs }: ProgressProps): JSX.Element {
  const [elapsedNs, setElapsed] = useState(0);
  useEffect(() => {
    const start = performance.now();
    const timer = setInterval(() => {
      setElapsed((performance.now() - start) * 1e6);
    }, 200);
    return () => {
      clearInterval(timer);
    };
  }, []);
  return (
    <div class="state progress" role="status">
      <strong>{title}</strong>
      {expectedNs ? (
        <progress value={1 - Math.exp((-1.2 * elapsedNs) / (expectedNs + 3e8))} />
      ) : (
        <progress />
      )}
      <p>
        {(elapsedNs / 1e9).toFixed(0)} s
        {expectedNs ? `; LLVM took ${duration(expectedNs)} in the build. The result is kept.` : ""}
      </p>
    </div>
  );
}

export function Warnings({ of }: { of: string[] | undefined }): JSX.Element | null {
  const SHOWN = 2;
  if (!of?.length) return null;
  const lines = of.map((warning) => (
    <p>
      <Prose text={warning} />
    </p>
  ));
  return (
    <div class="warnings" role="note">
      {lines.slice(0, SHOWN)}
      {lines.length > SHOWN && (
        <details>
          <summary>{counted(lines.length - SHOWN, "more warning")}</summary>
          {lines.slice(SHOWN)}
        </details>
      )}
    </div>
  );
}
