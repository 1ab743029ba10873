"""clang's front end: importing -ftime-trace files, recording them, and ranking what they hold."""

import gzip
import json
import os
import pty
import random
import re
import subprocess
import time
from collections import Counter

import pytest
from harness import OPTSCOPE, Project, need, need_llvm, public

SOURCE = """#include "outer.h"
template <int N> struct Sum : Sum<N - 1> {};
template <> struct Sum<0> { static constexpr int value = 0; };
template <class T> T twice(T x) { for (int i = 0; i < x; i++) x += i ^ 5; return x + x; }
int work(int n) { return twice(n) + twice<long>(n) + Sum<40>::value; }
"""


def write_sources(project):
    project.write("a.cpp", SOURCE)
    project.write("outer.h", '#include "sub/../sub/inner.h"\n')
    # So long that it is over the trace's default granularity.
    project.write("sub/inner.h", "".join(f"struct S{i} {{ int a; }};\n" for i in range(1500)))


def intervals(path):
    """The name, detail and duration in nanoseconds of each event."""
    begun = []
    for event in json.loads(path.read_text())["traceEvents"]:
        if event["ph"] == "b":
            begun.append(event)
        elif event["ph"] in "eX":
            first = begun.pop() if event["ph"] == "e" else event
            duration = event.get("dur", event["ts"] - first["ts"])
            yield first["name"], first.get("args", {}).get("detail"), 1000 * duration


def total(events, *names):
    return sum(ns for name, _, ns in events if name in names)


def by_detail(events, *names):
    times, counts = Counter(), Counter()
    for name, detail, ns in events:
        if name in names:
            detail = os.path.normpath(detail) if name == "Source" else detail
            times[detail] += ns
            counts[detail] += 1
    return {detail: (times[detail], counts[detail]) for detail in times}


def ranking(project, by, *arguments):
    return {row[by]: (row["total_ns"], row["count"]) for row in project.top(by, *arguments)}


def everything(project):
    groupings = ("header", "instantiation", "template-set", "pair")
    return [sorted(map(json.dumps, project.top(by))) for by in groupings]


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    need("clang++-22")
    project = Project(tmp_path_factory.mktemp("traced") / "project")
    write_sources(project)
    project.run("clang++-22 -O2 -c a.cpp -ftime-trace -ftime-trace-granularity=0")
    return project


@pytest.mark.parametrize("version", [14, 19, 22])
def test_an_import_agrees_with_the_events(project, version):
    need(f"clang++-{version}")
    write_sources(project)
    verbose = "-ftime-trace-verbose" if version > 14 else ""
    project.run(f"clang++-{version} -O2 -c a.cpp -ftime-trace -ftime-trace-granularity=0 {verbose}")
    project.optscope("import", "a.json")
    events = list(intervals(project / "a.json"))
    assert ranking(project, "header") == by_detail(events, "Source")
    instantiations = by_detail(events, "InstantiateClass", "InstantiateFunction")
    assert ranking(project, "instantiation") == instantiations
    outer, inner = project.top("header")
    assert (outer["parent"], inner["parent"], inner["header"]) == (None, "outer.h", "sub/inner.h")
    assert outer["self_ns"] == outer["total_ns"] - inner["total_ns"]
    # Each of the 40 is inside the one before.
    sets = {row["template"]: row for row in project.top("template-set")}
    assert (sets["Sum<>"]["total_ns"], sets["Sum<>"]["count"]) == instantiations["Sum<40>"]
    assert sets["Sum<>"]["self_ns"] == sets["Sum<>"]["total_ns"] and sets["twice<>"]["count"] == 2

    summary = project.summary()
    assert summary["clock"] == "wall" and summary["warnings"] == []
    assert summary["cpu_ns"] == total(events, "ExecuteCompiler")
    assert summary["traced_frontend_ns"] == total(events, "Frontend")
    assert summary["header_ns"] == outer["total_ns"]
    assert summary["llvm_ns"] == total(events, "Backend")
    assert summary["codegen_ns"] == total(events, "CodeGenPasses")
    assert project.module_names() == ["a.cpp"]
    assert sum(row["self_ns"] for row in project.top("pair")) == summary["llvm_ns"]
    runs = {row["pass"]: row["runs"] for row in project.top("pass")}
    assert runs["LICMPass"] == sum(name == "LICMPass" for name, _, _ in events) > 0
    symbols = {"_Z4worki", "_Z5twiceIiET_S0_", "_Z5twiceIlET_S0_"}
    assert {row["symbol"] for row in project.functions()} == symbols
    assert {row["symbol"] for row in project.top("pair", "--pass", "LICMPass")} <= symbols
    (row,) = project.sql(
        "SELECT sum(self_ns) AS ns FROM pairs WHERE symbol = '_Z4worki' AND stage = 'codegen'"
    )
    assert row["ns"] == by_detail(events, "OptFunction")["_Z4worki"][0]


def shortened(name):
    """As ClangBuildAnalyzer prints it."""
    return name if len(name) <= 70 else name[:68] + "..."


@pytest.mark.parametrize(
    "case", ["clang11-pid-45", "self-win-clang-19.1", "self-win-clang-cl-9.0rc2"]
)
def test_totals_agree_with_clang_build_analyzer(project, case):
    folder = public("ClangBuildAnalyzer") / case
    project.optscope("import", str(folder))
    expected = (folder / "_AnalysisOutputExpected.txt").read_text()
    sections = dict(re.findall(r"\*\*\*\* (.*):\n([^\0]*?)(?=\*\*\*\* |\Z)", expected))
    summary = project.summary()
    assert f"Compilation ({summary['modules']} times)" in expected and not summary["warnings"]
    assert re.findall(r"([\d.]+) s", sections["Time summary"]) == [
        f"{summary[key] / 1e9:.1f}" for key in ("traced_frontend_ns", "llvm_ns")
    ]

    def lines(title, pattern):
        found = re.findall(rf"^ *(\d+) ms: {pattern}", sections.get(title, ""), re.MULTILINE)
        assert found or title not in sections
        return {(int(ms), *rest) for ms, *rest in found}

    def ours(by, name):
        return {(r["total_ns"] // 10**6, name(r), str(r["count"])) for r in project.top(by)}

    headers = lines("Expensive headers", r"(.*) \(included (\d+) times")
    assert headers <= ours("header", lambda row: row["header"])
    templates = lines("Templates that took longest to instantiate", r"(.*) \((\d+) times")
    assert templates <= ours("instantiation", lambda row: shortened(row["instantiation"]))
    sets = lines("Template sets that took longest to instantiate", r"(.*) \((\d+) times")
    # It leaves the arguments in any name with an operator.
    assert {line for line in sets if "$" in line[1]} <= ours(
        "template-set", lambda row: shortened(row["template"].replace("<>", "<$>"))
    )
    files = project.sql(
        "SELECT subject, frontend_wall_ns AS frontend, self_ns AS backend"
        " FROM modules JOIN processes USING (process_id)"
    )
    for verb, part in (("parse", "frontend"), ("codegen", "backend")):
        assert lines(f"Files that took longest to {verb} (compiler {part})", r".*/(.*)") <= {
            (row[part] // 10**6, os.path.basename(row["subject"])) for row in files
        }


def test_the_form_of_the_json_does_not_matter(traced):
    traced.optscope("import", "a.json")
    expected = everything(traced)
    text = (traced / "a.json").read_text()
    trace = json.loads(text)
    by_start = sorted(trace["traceEvents"], key=lambda event: event["ts"])
    middle = text.index('{"pid"', len(text) // 2)
    forms = {
        "indented": json.dumps(trace, indent=1, sort_keys=True).replace("\n", "\r\n").encode(),
        "marked": b"\xef\xbb\xbf\r\n" + text.encode() + b"\r\n",
        "half": (text[:middle] + " " + text[middle:]).encode(),
        "escaped": text.replace("Sum<", "Sum\\u003c").replace("sub/", "sub\\\\").encode(),
        "packed": gzip.compress(text.encode()),
    }
    for name, content in forms.items():
        (traced / name).write_bytes(content)
        traced.optscope("import", name)
        assert everything(traced) == expected, name
    # Events with the same start and end can no longer be told apart, so only totals are kept.
    headers = ranking(traced, "header")
    traced.write("sorted", json.dumps({"traceEvents": by_start}))
    traced.run(f"{OPTSCOPE} import - < sorted")
    assert ranking(traced, "header") == headers
    assert traced.summary()["llvm_ns"] == total(list(intervals(traced / "a.json")), "Backend")


def test_a_bad_file_costs_only_itself(project, traced):
    text = (traced / "a.json").read_text()
    start = '{"traceEvents":[{"ph":"X","name":"ExecuteCompiler","ts":1,'
    bad = {
        "cut": (text[:-40], f"byte {len(text) - 40}: it is cut short"),
        "hole": (text[:5000] + "\0" * 99 + text[5099:], "byte 500"),
        "empty": ("", "not an optscope log"),
        "huge": (start + '"dur":1e30}]}', "a time is out of range"),
        "quoted": (start + '"dur":"5"}]}', "a time is not a number"),
        "deep": ('{"traceEvents":' + "[" * 100_000, "nested over 64 deep"),
        "long": ('{"traceEvents":[{"name":"' + "x" * 17_500_000, "over 16 MB"),
        "foreign": ('{"traceEvents":[]}', "not of clang's -ftime-trace"),
    }
    for name, (content, _) in bad.items():
        project.write(f"out/{name}.json", content)
        project.write(f"out/{name}.o", "")
    project.write("out/good.json", text)
    project.write("out/compile_commands.json", "[]")
    for paths in (["out"], [f"out/{name}.json" for name in (*bad, "good")]):
        project.optscope("import", *paths)
        summary = project.summary()
        assert summary["modules"] == 1 and len(summary["warnings"]) == len(bad)
        for name, (_, cause) in bad.items():
            assert any(w.startswith(f"out/{name}.json") and cause in w for w in summary["warnings"])
    assert "cut short" in project.optscope("import", "out/cut.json", status=2).stderr
    assert project.summary() == summary


def test_what_is_accepted_is_what_a_json_parser_reads(project, traced):
    """The quick scanner sees damage first, and must be no more lenient than Python."""
    events = json.loads((traced / "a.json").read_text())["traceEvents"]
    events = events[:14] + [e for e in events if e["name"] in ("Backend", "ExecuteCompiler")]
    text = json.dumps({"traceEvents": events}, separators=(",", ":"))
    generator, broken = random.Random(9), set()
    for number in range(400):
        at = generator.randrange(20, len(text))
        mutant = text[:at] + generator.choice('{}[],:"\\0-e.x \t') + text[at + number % 2 :]
        project.write(f"out/{number}.json", mutant)
        try:
            json.loads(mutant)
        except ValueError:
            broken.add(number)
    project.optscope("import", "out")
    refused = re.findall(r"out/(\d+).json, byte \d+: (?!a time)", project.warnings())
    times = re.findall(r"out/(\d+).json, byte \d+: a time", project.warnings())
    assert set(map(int, refused)) == broken - set(map(int, times)) and 100 < len(broken) < 400


def test_names_of_any_bytes(project):
    details = ['C:\\a\\..\\é "x"\x7f.h', "../../b/./c/../d.h"]
    events = [
        {"ph": "X", "ts": 10 * i, "dur": 5 - i, "name": "Source", "args": {"detail": detail}}
        for i, detail in enumerate(details)
    ]
    events.append({"ph": "X", "ts": 0, "dur": 99, "name": "ExecuteCompiler"})
    for escaped in (False, True):
        text = json.dumps({"traceEvents": events}, separators=(",", ":"), ensure_ascii=escaped)
        project.optscope("import", "-", input=text)
        assert list(ranking(project, "header")) == ['C:/é "x"\x7f.h', "../../b/d.h"]


def test_filters_and_tables(traced):
    traced.optscope("import", "a.json")
    assert set(ranking(traced, "instantiation", "--name", "twice")) == {"twice<int>", "twice<long>"}
    assert traced.top("header", "--module", "a.cpp") and not traced.top("header", "--module", "b.c")
    assert traced.json("top", "--by", "header", "--limit", "1")["omitted"] == 1
    for by in ("header", "instantiation"):
        rows = traced.sql(f"SELECT {by}, sum(total_ns) t, sum(count) c FROM {by}s GROUP BY 1")
        assert {row[by]: (row["t"], row["c"]) for row in rows} == ranking(traced, by)
    assert "sub/inner.h" in traced.optscope("summary").stdout
    assert "no filter" in traced.optscope("top", "--by", "header", "--pass", "x", status=2).stderr
    assert "--name is for" in traced.optscope("top", "--name", "x", status=2).stderr


def test_a_slow_import_shows_progress(traced):
    terminal, its_end = pty.openpty()
    text = (traced / "a.json").read_bytes()
    argv = [OPTSCOPE, "import", "-"]
    with traced.start(argv, {"TERM": "xterm"}, stdin=subprocess.PIPE, stderr=its_end) as importer:
        importer.stdin.write(text[:200_000])  # more than a pipe holds, so it has started
        importer.stdin.flush()
        time.sleep(0.6)
        importer.communicate(text[200_000:])
    shown = os.read(terminal, 65536).decode()
    os.close(terminal)
    os.close(its_end)
    assert re.match(
        r"(\roptscope: MB of this trace read: \d+\033\[K)+\r\033\[Koptscope: 1 mod", shown
    )


# ---- record --collect frontend


@pytest.mark.parametrize("flag", ["", "-fno-integrated-cc1"])
def test_recording_leaves_no_file_and_changes_nothing(project, major, flag):
    write_sources(project)
    command = f"clang++-{major} -O2 -g -c a.cpp {flag}"
    project.run(command)
    plain, before = (project / "a.o").read_bytes(), set(os.listdir(project.path))
    done = project.record(command, "--collect", "+frontend", "--quiet")
    assert (done.stdout, done.stderr, (project / "a.o").read_bytes()) == ("", "", plain)
    assert set(os.listdir(project.path)) - before == {"optscope.db"} and not os.listdir(project.tmp)
    assert list(ranking(project, "header")) == ["outer.h", "sub/inner.h"]
    summary = project.summary()
    assert (summary["modules"], summary["traced_modules"], summary["clock"]) == (1, 1, "cpu")
    assert 0 < summary["header_ns"] < summary["traced_frontend_ns"] and not summary["warnings"]


def test_a_trace_of_the_users_own_is_read_and_kept(project, major):
    write_sources(project)
    project.record(f"clang++-{major} -c a.cpp -ftime-trace", "--collect", "frontend")
    rows = project.sql("SELECT header, total_ns, count FROM headers")
    stored = {row["header"]: (row["total_ns"], row["count"]) for row in rows}
    assert stored == by_detail(intervals(project / "a.json"), "Source")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("clang++-22 -c a.cpp -fembed-bitcode", "-fembed-bitcode"),
        ("clang++-22 -c a.cpp -g -gcodeview --target=x86_64-windows-gnu", "CodeView"),
        ("ulimit -f 4000; clang++-22 -c a.cpp", "ulimit -f"),
    ],
)
def test_where_tracing_would_hurt_it_is_left_out(project, command, cause):
    need_llvm(22)
    write_sources(project)
    project.run(command)
    plain = (project / "a.o").read_bytes()
    project.record(command, "--collect", "frontend")
    assert (project / "a.o").read_bytes() == plain and cause in project.warnings()


def test_an_update_replaces_the_front_end(project):
    need_llvm(22)
    write_sources(project)
    project.write("b.cpp", '#include "sub/inner.h"\nint b() { return 1; }\n')
    project.record("clang++-22 -c a.cpp b.cpp", "--collect", "frontend")
    assert {row["header"]: row["modules"] for row in project.top("header")} == {
        "outer.h": 1,
        "sub/inner.h": 2,
    }
    project.record("clang++-22 -c a.cpp", "--update", "--collect", "time")
    answer = project.json("top", "--by", "header")
    assert [(row["header"], row["count"]) for row in answer["rows"]] == [("sub/inner.h", 1)]
    assert answer["warnings"] == ["the front end of 1 compile is not in these times"]
    assert project.sql("SELECT text FROM frontend_name WHERE text LIKE '%.h'") == [
        {"text": "sub/inner.h"}
    ]


def test_logs_that_were_left_behind_keep_their_traces(project):
    need_llvm(22)
    write_sources(project)
    # `record` is stopped, so that it folds nothing in before the copy is made.
    keep = 'kill -STOP $PPID; clang++-22 -c a.cpp; cp -r "$OPTSCOPE_LOGS" logs; kill -CONT $PPID'
    project.record(keep, "--collect", "frontend")
    recorded = ranking(project, "header")
    project.optscope("import", "logs")
    assert ranking(project, "header") == recorded != {} and project.summary()["modules"] == 1
