// The frame around the views.
import { render, type JSX } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import type { Summary } from "./answers";
import { useAnswer } from "./ask";
import { recordingNames } from "./format";
import { SummaryContext, useKeys } from "./hooks";
import { setRoot } from "./links";
import { moduleId, moduleName, setModules } from "./module_keys";
import { isReport } from "./offline";
import { Help, Search } from "./parts/dialogs";
import { Empty, Pending } from "./parts/states";
import { address, go, useRoute, type Route } from "./route";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/code.css";
import "./styles/views.css";
import "./styles/plans.css";
import { Bisect } from "./views/bisect";
import { Compare } from "./views/compare";
import { CriticalPath } from "./views/critical_path";
import { FunctionView } from "./views/function";
import { Includes } from "./views/includes";
import { Linked } from "./views/linked";
import { Overview } from "./views/overview";
import { Remarks } from "./views/remarks";
import { Source } from "./views/source";
import { Files, Tables } from "./views/tables";

const TABS = [
  ["overview", "Overview"],
  ["tables", "Tables"],
  ["remarks", "Remarks"],
  ["source", "Source"],
  ["compare", "Compare"],
  ["timeline", "Timeline"],
  ["includes", "Includes"],
  ["size", "Size"],
  ["bisect", "Bisect"],
].filter(([view]) => !isReport || view !== "compare") as [view: string, label: string][];

function View({ route: { view, given } }: { route: Route }): JSX.Element {
  const [error] = useErrorBoundary(console.error) as [unknown, unknown];
  if (error) return <Empty title="The viewer could not show this" />;
  if (given.module && !given.symbol && !moduleId(given.module))
    return (
      <Empty title={`This recording has no module ${moduleName(given.module)}`}>
        If the link is from an earlier recording, the module has since been renamed or removed.
      </Empty>
    );
  const key = (...names: string[]): string => names.map((name) => given[name]).join("\n");
  switch (view) {
    case "overview":
      return <Overview given={given} />;
    case "tables":
      return <Tables key={key("by", "module", "pass", "template")} given={given} />;
    case "remarks":
      return <Remarks given={given} />;
    case "source":
      return given.file ? <Source key={given.file} given={given} /> : <Files given={given} />;
    case "function":
      return <FunctionView key={key("symbol", "module")} given={given} />;
    case "compare":
      return <Compare given={given} />;
    case "timeline":
      return <CriticalPath given={given} />;
    case "includes":
      return <Includes given={given} />;
    case "size":
      return <Linked given={given} />;
    case "bisect":
      return <Bisect given={given} />;
    default:
      return <Empty title="There is no such view" />;
  }
}

// A file that is opened from disk may be denied its storage.
function useTheme(): () => void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const [systemIsDark, setSystemIsDark] = useState(system.matches);
  const [chosen, choose] = useState(() => {
    try {
      return localStorage.getItem("theme");
    } catch {
      return null;
    }
  });
  useEffect(() => {
    system.onchange = ({ matches }) => {
      setSystemIsDark(matches);
    };
  });
  const theme = chosen ?? (systemIsDark ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  return () => {
    const other = theme === "dark" ? "light" : "dark";
    choose(other);
    try {
      localStorage.setItem("theme", other);
    } catch {
      // then it holds until the page is left
    }
  };
}

function Frame({ summary }: { summary: Summary }): JSX.Element {
  const route = useRoute();
  const switchTheme = useTheme();
  const [dialog, show] = useState<"search" | "help">();
  const opener = (name: typeof dialog) => () => {
    show(name);
  };
  const goTo = (view: string) => () => {
    go(address(view));
  };
  useKeys({
    "/": opener("search"),
    "?": opener("help"),
    t: switchTheme,
    ...Object.fromEntries(TABS.map(([view], index) => [index + 1, goTo(view)])),
  });
  const names = recordingNames(summary.old_recording, summary.recording);
  return (
    <SummaryContext.Provider value={summary}>
      <nav class="top">
        <b>optscope</b>
        <div class="tabs">
          {TABS.map(([view, label]) => (
            <a href={address(view)} aria-current={view === route.view ? "page" : undefined}>
              {label}
            </a>
          ))}
        </div>
        <span class="grow" />
        <span class="muted cut" title={names}>
          {names}
        </span>
        <button class="field" onClick={opener("search")}>
          Search <kbd>/</kbd>
        </button>
        <button class="icon" title="Light or dark (t)" aria-label="Theme" onClick={switchTheme}>
          ◐
        </button>
        <button class="icon" title="Keys (?)" aria-label="Keys" onClick={opener("help")}>
          ?
        </button>
      </nav>
      <main>
        <View key={route.view} route={route} />
      </main>
      {dialog === "search" && <Search close={opener(undefined)} />}
      {dialog === "help" && <Help close={opener(undefined)} />}
    </SummaryContext.Provider>
  );
}

function App(): JSX.Element {
  const asked = useAnswer("summary");
  const modules = useAnswer("modules");
  if (!asked.value || !modules.value) return <Pending asked={asked.value ? modules : asked} />;
  setModules(modules.value.rows);
  setRoot(asked.value.root);
  if (asked.value.old_recording && !location.hash) location.replace(address("compare"));
  return <Frame summary={asked.value} />;
}

render(<App />, document.body.appendChild(document.createElement("div")));
