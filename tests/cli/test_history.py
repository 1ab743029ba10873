"""`history`, `ir` and `blame`, against LLVM's own dumps and by counting."""

import os
import pty
import re

import print_changed
import pytest
from harness import OPTSCOPE, need, need_llvm, need_rust

# Loops are printed whole only so.
PRINT_CHANGED = "-mllvm -print-changed=quiet -mllvm -print-module-scope -mllvm -filter-print-funcs="


def history(project, function, *arguments):
    return project.json("history", function, *arguments)["rows"]


def text(project, function, *arguments):
    return project.json("ir", function, *arguments)["rows"][0]["text"]


def blame(project, place, *arguments):
    return project.json("blame", place, *arguments)["rows"]


@pytest.fixture
def loops(project):
    need_llvm(22)
    project.record("clang-22 -O2 -c loops.c")
    return project


@pytest.mark.parametrize("debug", ["", "-g"])
@pytest.mark.parametrize(
    "source, symbol",
    [pytest.param("lstring", "luaS_resize", marks=pytest.mark.matrix), ("lzio", "luaZ_read")],
)
def test_every_step_agrees_with_print_changed(project, major, debug, source, symbol):
    project.add_lua()
    command = f"clang-{major} -O2 {debug} -c lua/{source}.c"
    project.record(command)
    built = (project / f"{source}.o").read_bytes()
    # With locations, as recorded, a loop's branch has metadata that it would otherwise lack.
    dumps = project.run(f"{command} -Rpass=^$ {PRINT_CHANGED}{symbol}").stderr
    start, expected = print_changed.history(dumps, symbol)
    project.run("rm -r lua *.o")

    rows = history(project, symbol)
    assert all(row["exact"] for row in rows)
    # LLVM does not report the passes on IR that the code generator starts with.
    rows = [row for row in rows if (row["stage"], row["form"]) != ("codegen", "ir")]
    assert [row["pass"] for row in rows] == [name for name, _ in expected]
    assert text(project, symbol, "--step", "0") == start
    for row, (_, theirs) in zip(rows, expected, strict=True):
        assert text(project, symbol, "--step", str(row["step"])) == theirs, row["pass"]
        if row["form"] == "ir":
            assert row["instructions"] == len(re.findall(r"(?m)^  [^ \]]", theirs))
            assert row["blocks"] == 1 + len(re.findall(r"(?m)^\d+:", theirs))
    assert len(rows) > 25
    project.optscope("replay", "--object", "again.o")
    assert (project / "again.o").read_bytes() == built


def test_live_ir_is_what_a_replay_gives(project, major):
    command = f"clang-{major} -O2 -g -c mixed.c loops.c"
    project.run(command)
    plain = (project / "mixed.o").read_bytes()
    project.record(command, "-o", "live.db", "--collect", "ir", "--ir-filter", "^(grow|choose)$")
    assert (project / "mixed.o").read_bytes() == plain
    project.record(command)
    for function in ("grow", "choose"):
        assert history(project, function, "-i", "live.db") == history(project, function)
        assert text(project, function, "-i", "live.db") == text(project, function)
    assert "recorded live" in project.optscope("history", "grow", "-i", "live.db").stdout
    assert blame(project, "loops.c:23", "-i", "live.db") == blame(project, "loops.c:23") != []
    done = project.optscope("history", "dot", "-i", "live.db", status=2)
    assert "loops.c cannot be replayed: the recording lacks its input" in done.stderr


def test_a_history_is_cached(loops):
    first = history(loops, "grow")
    (cached,) = (loops / "../project-cache/optscope").glob("*.replay")
    inode = cached.stat().st_ino
    assert history(loops, "grow") == first and cached.stat().st_ino == inode
    cached.write_text("damaged")
    assert history(loops, "grow") == first
    loops.env["XDG_CACHE_HOME"] = "/proc/nowhere"
    assert history(loops, "grow") == first
    assert list(loops.tmp.iterdir()) == []


def test_passes_runs_and_steps(loops):
    rows = history(loops, "grow")
    (vectorized,) = [row for row in rows if row["pass"] == "LoopVectorizePass"]
    after = text(loops, "grow", "--after", "loop-vectorize")
    assert "<4 x i32>" in after and after == text(loops, "grow", "--step", str(vectorized["step"]))
    before = text(loops, "grow", "--before", "LoopVectorizePass")
    assert before == text(loops, "grow", "--step", str(vectorized["step"] - 1))
    later = [row for row in rows if row["pass"] == "InstCombinePass"][-1]
    by_run = text(loops, "grow", "--after", f"instcombine:{later['run']}")
    assert later["run"] > 1 and by_run == text(loops, "grow", "--step", str(later["step"]))
    assert "# Machine code" in text(loops, "grow", "--after", "greedy")
    for arguments, complaint in [
        (["--after", "gvn:9"], "gvn ran 1 time on grow"),
        (["--after", "nonsense"], "no one pass called 'nonsense'"),
        (["--step", "999"], f"grow has steps 0 to {len(rows)}"),
        (["--step", "1", "--asm"], "choose one of"),
    ]:
        assert complaint in loops.optscope("ir", "grow", *arguments, status=2).stderr


def test_a_diff_applies_and_ignores_renumbering(loops):
    need("patch")
    for row in history(loops, "grow")[::4]:
        step = str(row["step"])
        loops.write("a", text(loops, "grow", "--step", str(row["step"] - 1)))
        loops.write(
            "diff",
            "--- a\n+++ a\n" + text(loops, "grow", "--step", step, "--diff", "--renumbering"),
        )
        loops.run("patch -F0 a diff")
        assert (loops / "a").read_text() == text(loops, "grow", "--step", step)
    lines = text(loops, "checked_late", "--after", "early-cse", "--diff").splitlines()
    changed = [re.sub(r"%\d+", "%", line) for line in lines if line[0] in "+-"]
    assert sorted(changed) == [
        "+  % = load i32, ptr %, align 4, !tbaa",
        "+  br i1 true, label %, label %",
        "-  % = getelementptr inbounds nuw %struct.pair, ptr %, i32 0, i32 0",
        "-  % = icmp ne ptr %, null",
        "-  % = load i32, ptr %, align 4, !tbaa",
        "-  br i1 %, label %, label %",
    ]
    assert "\x1b[31m-" in loops.optscope("ir", "grow", "--diff", "--color", "always").stdout


def test_debug_records_are_hidden_unless_asked_for(project, major):
    project.record(f"clang-{major} -O2 -g -c loops.c")
    assert not re.search(r"dbg|[!#]\d", text(project, "dot"))
    assert "#dbg_value" in text(project, "dot", "--debug-info")
    assert "DBG_" not in text(project, "dot", "--after", "greedy")


def test_assembly_is_the_compilers(project, major):
    project.record(f"clang-{major} -O2 -c loops.c")
    theirs = project.run(f"clang-{major} -O2 -S loops.c -o -").stdout
    assert text(project, "grow", "--asm") == re.search(r"(?ms)^grow:.*?(?=^\.Lfunc_end)", theirs)[0]


INLINED = """static int twice(int x) {
  return x + x * x;
}
int outer(int *a, int n, int k) {
  int sum = twice(n);
  for (int i = 0; i < n; i++)
    a[i] = k / 3;
  return sum;
}
"""


def test_inlining_and_deletion(project, major):
    project.write("a.c", INLINED)
    project.record(f"clang-{major} -O2 -c a.c")
    (inliner,) = [row for row in history(project, "outer") if row["inlined"]]
    assert (inliner["pass"], inliner["inlined"]) == ("InlinerPass", ["twice"])
    last = history(project, "twice")[-1]
    assert (last["pass"], last["form"], last["instructions"]) == ("InlinerPass", "deleted", 0)
    assert "inlined or deleted" in project.optscope("ir", "twice", "--asm", status=2).stderr

    def events(line):
        return {(row["symbol"], row["pass"], row["event"]) for row in blame(project, f"a.c:{line}")}

    assert ("outer", "InlinerPass", "inlined") in events(2) & events(5)
    assert ("twice", "InlinerPass", "removed") in events(2)
    assert ("outer", "LICMPass", "moved") in events(7)


def test_a_callers_change_is_charged_to_the_pass_that_made_it(project, major):
    project.write(
        "a.c",
        "static __attribute__((noinline)) int get(int *p) { return *p * 3; }\n"
        "int outer(int x) { return get(&x); }\n",
    )
    project.record(f"clang-{major} -O3 -c a.c")
    (row,) = [row for row in history(project, "outer") if row["pass"] == "ArgumentPromotionPass"]
    assert "+  %" in text(project, "outer", "--step", str(row["step"]), "--diff")
    assert history(project, "get")[-1]["form"] == "mir"


def test_blame(loops):
    (row,) = [r for r in blame(loops, "loops.c:29") if "icmp" in r["diff"]]
    assert (row["pass"], row["event"], row["instructions"]) == ("EarlyCSEPass", "removed", 1)
    assert row["symbol"] == "checked_late" and row["diff"].startswith(
        "-  %4 = icmp ne ptr %0, null"
    )
    assert history(loops, "checked_late")[row["step"] - 1]["pass"] == "EarlyCSEPass"
    assert "EarlyCSEPass removed 1 instruction" in loops.optscope("blame", "loops.c:29").stdout
    # Two addresses, two loads and the sum: three more times in the loop, and once in its remainder.
    copies = [
        (r["pass"], r["instructions"]) for r in blame(loops, "loops.c:9") if r["event"] == "copied"
    ]
    assert copies[0] == ("LoopUnrollPass", 4 * 5)
    assert "has no instructions" in loops.optscope("blame", "loops.c:25").stderr
    assert "has no instructions" in loops.optscope("blame", "other.c:1").stderr
    assert "give one line" in loops.optscope("blame", "loops.c", status=2).stderr


def test_blame_in_a_header_and_without_locations(project, major):
    project.write("twice.h", INLINED.split("int outer")[0])
    project.write("a.c", '#include "twice.h"\nint f(int x) { return twice(x); }\n')
    project.record(f"clang-{major} -O2 -c a.c loops.c")
    assert {row["symbol"] for row in blame(project, "twice.h:2")} == {"twice", "f"}
    project.record(f"clang-{major} -O2 -flto -c loops.c")
    assert "-gline-tables-only" in project.optscope("blame", "loops.c:29").stderr


def test_a_name_must_mean_one_function(project, major):
    for name in "ab":
        project.write(
            f"{name}.c",
            f"static int same(int x) {{ return x; }}\nint {name}(int x) {{ return same(x); }}\n",
        )
    project.record(f"clang-{major} -O2 -c a.c b.c")
    errors = project.optscope("history", "same", status=2).stderr
    assert (
        "matches 2 functions" in errors
        and "\n  same  in a.c" in errors
        and "\n  same  in b.c" in errors
    )
    assert history(project, "same", "--module", "b.c")[0]["key"] == "b.c:same"
    assert "no function matches" in project.optscope("history", "absent", status=2).stderr


@pytest.mark.parametrize("lto", ["thin", "full"])
def test_a_history_runs_on_through_the_link(project, major, lto):
    need(f"ld.lld-{major}")
    project.record(f"clang-{major} -O2 -flto={lto} -fuse-ld=lld -rdynamic mixed.c main.c -o a")
    rows = history(project, "choose")
    phases = [row["phase"] for row in rows]
    assert phases == sorted(phases, key="pre-link".__ne__) and set(phases) == {
        "pre-link",
        f"{lto}-lto",
    }
    assert rows[-1]["form"] == "mir" and all(row["exact"] for row in rows)
    assert [row["step"] for row in rows] == list(range(1, len(rows) + 1))
    assert {row["phase"] for row in history(project, "choose", "--phase", "pre-link")} == {
        "pre-link"
    }


def test_rust(project):
    need_rust()
    project.record("cd crate && cargo build -q --offline --release && rm -r ../crate")
    rows = history(project, "shapes::circle::area")
    assert rows[-1]["form"] == "mir" and all(row["exact"] for row in rows)


def test_progress_on_a_terminal(project):
    need_llvm(22)
    project.add_lua()
    project.record("clang-22 -O2 -c lua/lvm.c")
    ours, theirs = pty.openpty()
    command = [OPTSCOPE, "history", "luaV_execute", "--json"]
    with open(project / "out", "w") as out:
        assert project.start(command, {"TERM": "xterm"}, stdout=out, stderr=theirs).wait() == 0
    os.close(theirs)
    shown = os.read(ours, 65536)
    os.close(ours)
    assert b"replaying lua/lvm.c: " in shown and shown.endswith(b"\r\x1b[K")
