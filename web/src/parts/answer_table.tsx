// A table of a question's rows. The question sorts and filters all of them, and sends the first.
import type { ComponentChildren, JSX } from "preact";
import type { AnyRow, Rows } from "../answers";
import { useAnswer } from "../ask";
import { useSettled } from "../hooks";
import type { TableName } from "../report/tables";
import type { Given, Parameters } from "../route";
import { Footer } from "./columns";
import { Pending, Warnings } from "./states";
import { arrangementOf, Table, useArrangement, type Column } from "./table";

interface Props {
  label: string;
  question: TableName;
  parameters: Parameters;
  /** Which of them hold text must not depend on the rows. */
  columns: (rows: AnyRow[]) => Column[];
  given: Given;
  /** The key that the rows come ordered by, if they do. */
  order?: string;
  /** Why there may be no rows. */
  hint: ComponentChildren;
  note?: (table: Rows<AnyRow>) => string | undefined;
}

export function AnswerTable(props: Props): JSX.Element {
  const { label, given } = props;
  const settled = { ...given, q: useSettled(given.q, 150) };
  const arrangement = useArrangement(label, settled);
  const asked = useAnswer(props.question, {
    ...props.parameters,
    ...arrangementOf(settled, props.columns([])),
    limit: given.limit,
  });
  const table: Rows<AnyRow> | undefined = asked.latest;
  if (!table) return <Pending asked={asked} />;
  return (
    <>
      <Warnings of={table.warnings} />
      <Table
        key={arrangement}
        label={label}
        columns={props.columns(table.rows)}
        count={table.rows.length}
        rowAt={(index) => table.rows[index]}
        given={settled}
        order={props.order}
        hint={props.hint}
        isBusy={!asked.value || settled.q !== given.q}
      />
      <Footer table={table} filter={settled.q} note={props.note?.(table)} />
    </>
  );
}
