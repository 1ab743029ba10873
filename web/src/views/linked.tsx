// A linked file as a treemap: folders, modules and symbols. Each click goes one level in.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Answers } from "../answers";
import { useAnswer } from "../ask";
import { basename, bytes, count, counted, percent } from "../format";
import { useKeys, useTitle } from "../hooks";
import { toFunction } from "../links";
import { isReport } from "../offline";
import { Choice } from "../parts/controls";
import { Empty, Pending, Warnings } from "../parts/states";
import { HUES, Tiles, type Tile } from "../parts/tiles";
import { amend, amended, go, whole, type Given } from "../route";

const MOST_TILES = 150;
const MOST_WITHOUT_FOLDERS = 60;
const INNER_TILES = 500; // divided among the outer tiles, in proportion to their size

type Answer = Answers["linked-tree"];
type Part = Answer["rows"][number];

/** A folder, a group, or one of a group's parts. */
interface Branch {
  name: string;
  /** Of a folder, with a "/" at its end, or of a group. */
  path: string;
  bytes: number;
  children: Branch[];
  part?: Pick<Part, "kind" | "count" | "function" | "symbol" | "module_id">;
}

function readGroups(rows: Part[]): Branch[] {
  const groups: Branch[] = [];
  for (const part of rows) {
    const branch = {
      name: part.function ? part.last_name : part.name,
      path: part.function ?? part.name,
      bytes: part.bytes,
      children: [],
      part,
    };
    (part.kind === "group" ? groups : groups.at(-1)?.children)?.push(branch);
  }
  return groups;
}

/** Puts many groups whose paths start with `prefix` into folders. None has only one child. */
function inFolders(groups: Branch[], prefix: string): Branch[] {
  const byFolder = new Map<string, Branch[]>();
  for (const group of groups) {
    const end = group.path.indexOf("/", prefix.length) + 1;
    const key = end && groups.length > MOST_WITHOUT_FOLDERS ? group.path.slice(0, end) : group.path;
    const siblings = byFolder.get(key) ?? [];
    siblings.push(group);
    byFolder.set(key, siblings);
  }
  return [...byFolder].flatMap(([path, members]) => {
    const children = path.endsWith("/") && members.length > 1 ? inFolders(members, path) : members;
    const size = members.reduce((sum, member) => sum + member.bytes, 0);
    const isFolder = path.endsWith("/") && children.length > 1;
    return (isFolder ? [{ path, bytes: size, children }] : children).map((branch) => ({
      ...branch,
      name: branch.path.slice(prefix.length),
    }));
  });
}

/** From the root to the branch with that path, as far as it exists. */
function trailTo(root: Branch, path: string): Branch[] {
  const next = root.children.find((child) =>
    child.part ? child.part.kind === "group" && child.path === path : path.startsWith(child.path),
  );
  return next ? [root, ...trailTo(next, path)] : [root];
}

/** The largest children after the first `skip`, and a part for all smaller ones. */
function largest(children: Branch[], most: number, skip = 0): Branch[] {
  const isRest = (branch: Branch): boolean => branch.part?.kind === "rest";
  const named = children.filter((child) => !isRest(child)).sort((a, b) => b.bytes - a.bytes);
  const others = [...named.slice(skip + most), ...children.filter(isRest)];
  const shown = named.slice(skip, skip + most);
  if (!others.length) return shown;
  const number = others.reduce((sum, other) => sum + (other.part?.count ?? 1), 0);
  const size = others.reduce((sum, other) => sum + other.bytes, 0);
  const part = { kind: "rest", count: number, function: null, symbol: null, module_id: null };
  // Its children are those that the page has, and can show next.
  const name = `${count(number)} smaller`;
  return [...shown, { name, path: "", bytes: size, children: named.slice(skip + most), part }];
}

function toTiles(branch: Branch, total: number, given: Given): Tile[] {
  const skip = whole(given.skip) ?? 0;
  const tileOf = ({ name, path, bytes: size, part }: Branch): Tile => {
    const kind = part?.kind === "data" ? ", data" : "";
    return {
      value: size,
      label: part?.kind === "group" && !given.by ? basename(name) : name,
      shortLabel: part?.kind === "rest" ? `+${count(part.count ?? 0)}` : undefined,
      title: `${path || name}\n${counted(size, "byte")}${kind}, ${percent(size / total)} of the program`,
      colour: part?.kind === "rest" || part?.kind === "other" ? "rest" : "",
    };
  };
  const target = ({ path, part, children }: Branch): string | undefined => {
    if (part?.symbol) return toFunction(part);
    if (!children.length) return undefined;
    return amended(part?.kind === "rest" ? { skip: skip + MOST_TILES } : { at: path, skip: null });
  };
  const outer = largest(branch.children, MOST_TILES, skip);
  const shown = outer.reduce((sum, child) => sum + child.bytes, 0);
  return outer.map((child, index) => {
    const room = Math.min(MOST_TILES, Math.floor((INNER_TILES * child.bytes) / shown));
    const hasInner = room > 1 && child.part?.kind !== "rest";
    const kind = child.part?.kind;
    const isUnnamed =
      kind === "rest" || kind === "other" || (child.path.startsWith("(") && !child.part?.function);
    const hue = isUnnamed ? "plain" : branch.part ? (kind === "data" ? 4 : 0) : index % HUES;
    return {
      ...tileOf(child),
      hue: `hue-${hue}`,
      href: target(child),
      inner: hasInner ? largest(child.children, room).map(tileOf) : undefined,
    };
  });
}

function Binaries({ answer }: { answer: Answer }): JSX.Element | null {
  return answer.binaries.length > 1 ? (
    <select
      aria-label="Linked file"
      value={answer.binary ?? ""}
      onChange={({ currentTarget: { value } }) => {
        amend({ binary: value === answer.binaries[0] ? null : value, at: null, skip: null });
      }}
    >
      {answer.binaries.map((path) => (
        <option>{path}</option>
      ))}
    </select>
  ) : null;
}

const GROUPINGS: [string, string][] = [
  ["module", "Modules"],
  ["package", "Packages"],
  ["section", "Sections"],
];

export function Linked({ given }: { given: Given }): JSX.Element {
  useTitle("Size");
  const subject = { binary: given.binary, by: given.by ?? "module" };
  const asked = useAnswer("linked-tree", subject);
  const answer = asked.value;
  const root = useMemo(() => {
    const groups = readGroups(answer?.rows ?? []);
    const size = groups.reduce((sum, group) => sum + group.bytes, 0);
    const children = given.by ? groups : inFolders(groups, "");
    return {
      name: answer?.binaries[1] ? "All" : (answer?.binary ?? "Object files"),
      path: "",
      bytes: size,
      children,
    };
  }, [answer]);
  const trail = trailTo(root, given.at ?? "");
  const last = trail.at(-1) ?? root;
  // The whole tree has only the largest symbols. The server has the others.
  const isCut = !isReport && last.children.some(({ part }) => part?.kind === "rest");
  const closer = useAnswer("linked-tree", isCut && { ...subject, group: last.path }).value;
  const branch = (closer && readGroups(closer.rows)[0]) ?? last;
  const toBranch = (each: Branch | undefined): string => amended({ at: each?.path, skip: null });
  useKeys({
    "u Backspace": () => {
      if (given.at ?? given.skip) go(toBranch(trail.at(given.skip ? -1 : -2)));
    },
  });
  if (!answer) return <Pending asked={asked} />;
  if (!answer.rows.length)
    return (
      <Empty
        title="The recording has no linked file and no object code"
        command={"optscope record -- make\noptscope size --binary FILE"}
      >
        Record a build that links, or look into any ELF file:
      </Empty>
    );
  const unlinked = "The recording has no linked file, so this is the code in the object files.";
  return (
    <>
      <div class="toolbar">
        <Binaries answer={answer} />
        <div class="trail">
          {trail.map((each) => (
            <a class="cut" href={toBranch(each)}>
              {each.name}
            </a>
          ))}
          {given.skip && <span>after the largest {given.skip}</span>}
        </div>
        <span class="muted figure">{bytes(branch.bytes)}</span>
        <span class="grow" />
        <Choice name="by" value={given.by} options={GROUPINGS} />
      </div>
      <Warnings of={answer.warnings} />
      <div class="column linked">
        <Tiles tiles={toTiles(branch, root.bytes, given)} format={bytes} />
      </div>
      <footer>
        <span class="cut">
          {answer.file_bytes === undefined
            ? unlinked
            : `The program takes ${counted(root.bytes, "byte")} in memory. Its file has ${count(answer.file_bytes)}, with any symbol table and debug information.`}
        </span>
      </footer>
    </>
  );
}
