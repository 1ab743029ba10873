"""`export trace`."""

import json
from collections import Counter, defaultdict

from harness import need, need_llvm


def export(project, *options):
    """Returns the slices, each with the list of those around it, and checks that they nest."""
    events = json.loads(project.optscope("export", "trace", *options).stdout)["traceEvents"]
    named = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}
    slices = [event for event in events if event["ph"] == "X"]
    stacks = defaultdict(list)
    for event in sorted(slices, key=lambda event: event["ts"]):
        assert type(event["ts"]) is type(event["dur"]) is int and event["ts"] >= 0
        stack = stacks[event["pid"], event["tid"]]
        while stack and stack[-1]["ts"] + stack[-1]["dur"] <= event["ts"]:
            stack.pop()
        assert not stack or event["ts"] + event["dur"] <= stack[-1]["ts"] + stack[-1]["dur"]
        event["around"] = [outer["name"] for outer in stack]
        stack.append(event)
    assert set(stacks) == named
    return slices


def assert_shows_all_spans(project, slices):
    passes = [event for event in slices if "function" in event["args"]]
    spans = project.sql("SELECT * FROM spans")
    ours = {(e["name"], e["args"]["function"], e["args"]["cpu_ns"], e["ts"]): e for e in passes}
    (origin,) = project.sql("SELECT min(start_ns) AS ns FROM processes")
    assert len(passes) == len(spans) > 5
    for span in spans:
        start = (span["start_ns"] - origin["ns"]) // 1000
        event = ours[span["pass"], span["function"], span["cpu_ns"], start]
        assert abs(event["dur"] - span["wall_ns"] / 1000) <= 1
        stage = "optimizer" if span["stage"] == "optimizer" else "code generation"
        assert event["around"][-1 - span["depth"]] == f"{stage}: {span['module']}"


def test_a_parallel_build_with_a_threaded_link(project):
    need_llvm(22)
    need("ld.lld-22")
    compile_ = "clang-22 -O2 -flto=thin -fPIC -c"
    link = "clang-22 -flto=thin -fuse-ld=lld -shared -Wl,--thinlto-jobs=3 main.o loops.o mixed.o"
    project.record(f"{compile_} main.c & {compile_} loops.c; wait; {compile_} mixed.c; {link}")
    slices = export(project)
    assert_shows_all_spans(project, slices)
    lanes = {event["name"]: event["tid"] for event in slices if event["cat"] == "compiler"}
    assert lanes.keys() == {"main.c", "loops.c", "mixed.c", "a.out"}
    assert lanes["mixed.c"] == lanes["a.out"] == 1 and max(e["tid"] for e in slices) <= 4
    chosen = export(project, "--module", "loops.c", "--function", "dot")
    assert {event["args"].get("function", "dot") for event in chosen} == {"dot"}
    assert "main.c" not in {event["name"] for event in chosen}


def test_imported_traces_and_merged_machines(project):
    need("clang-22")
    project.write("""a"\\\x01.c""", (project / "loops.c").read_text())
    project.run("clang-22 -O2 -c -ftime-trace a*.c mixed.c")
    project.optscope("import", "mixed.json", "-o", "other.db")
    project.optscope("import", *(path.name for path in project.path.glob("a*.json")))
    project.optscope("merge", "optscope.db", "other.db")
    slices = export(project)
    assert_shows_all_spans(project, slices)
    compilers = Counter((e["pid"], e["name"]) for e in slices if e["cat"] == "compiler")
    assert compilers == {(1, 'a"/\x01.c'): 1, (2, "mixed.c"): 1}


def test_spans_that_overlap_are_cut(project):
    def event(name, start, end):
        return {"ph": "X", "name": name, "ts": start, "dur": end - start}

    events = [event("B", 2000, 9500), event("C", 9000, 20_000), event("A", 1000, 19_999)]
    events += [event("Backend", 500, 30_000), event("ExecuteCompiler", 0, 30_000)]
    project.write("odd.json", json.dumps({"traceEvents": events}))
    project.optscope("import", "odd.json")
    inner = {e["name"]: (e["ts"], e["ts"] + e["dur"], e["around"][2:]) for e in export(project)}
    assert inner["B"] == (2000, 9500, ["A"]) and inner["C"] == (9500, 19_999, ["A"])


def test_a_recording_without_a_timeline(project):
    project.optscope("import", "formats/llvmlite-timings.txt")
    done = project.optscope("export", "trace", "-o", "out.json", status=2)
    assert "no compile with a start time" in done.stderr and not (project / "out.json").exists()
