// Lists that start with what matters most.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { listKeys, useKeys } from "../hooks";
import { Virtual } from "./virtual";

interface Props<Item> {
  label: string;
  items: Item[];
  /** -1 for none. */
  current: number;
  select: (item: Item, index: number) => void;
  /** From 0 to 1: the length of the bar behind it. */
  bar: (item: Item) => number;
  cells: (item: Item) => ComponentChildren;
}

/** A ranking of any length, of which one row is selected and shown elsewhere. */
export function Ranked<Item>(props: Props<Item>): JSX.Element {
  const { items, current } = props;
  const select = (index: number): void => {
    const item = items[index];
    if (item) props.select(item, index);
  };
  useKeys(listKeys(current, 0, items.length - 1, select));
  const row = (index: number): JSX.Element => (
    <div
      class="ranked"
      aria-current={index === current}
      onClick={() => {
        select(index);
      }}
    >
      <i style={{ width: `${100 * props.bar(items[index] as Item)}%` }} />
      {props.cells(items[index] as Item)}
    </div>
  );
  return (
    <Virtual label={props.label} count={items.length} rowHeight={26} row={row} reveal={current} />
  );
}

interface FirstFewProps {
  shown: number;
  /** The label of the button that shows the others. */
  more?: string;
  children: JSX.Element[];
}

export function FirstFew({ shown, more, children }: FirstFewProps): JSX.Element {
  const [showsAll, showAll] = useState(false);
  return (
    <>
      {children.slice(0, showsAll ? undefined : shown)}
      {children.length > shown && (
        <button
          class="link more"
          aria-expanded={showsAll}
          onClick={() => {
            showAll(!showsAll);
          }}
        >
          {showsAll ? "Fewer" : (more ?? `${children.length - shown} more`)}
        </button>
      )}
    </>
  );
}
