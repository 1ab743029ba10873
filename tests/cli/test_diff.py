"""`diff` on small programs: what it matches, what it reports, and the causes that it names."""

import csv
import io
import re
import shutil
import sqlite3

import pytest
from diffing import (
    ALIASED,
    ALL_GATES,
    BRIGHTEN,
    calls_in,
    changes,
    checkout,
    diff,
    gate,
    llvm_size,
    size_changes,
    two_checkouts,
    with_comment,
)
from harness import need_llvm

COMPILE = "clang-22 -O2 -c *.c"


@pytest.fixture(autouse=True)
def llvm():
    need_llvm(22)


def vectorized_lines(project, file, clang="clang-22"):
    """By clang's own word."""
    said = project.run(f"{clang} -O2 -Rpass=loop-vectorize -c {file} -o /dev/null").stderr
    return [int(line) for line in re.findall(r":(\d+):\d+: remark: vectorized", said)]


def test_removing_one_restrict_reports_that_loop_first_with_its_cause(project, major):
    clang = f"clang-{major}"
    two_checkouts(project, {"a.c": BRIGHTEN}, {"a.c": with_comment(ALIASED)}, f"{clang} -O2 -c a.c")
    assert vectorized_lines(project, "old/a.c", clang) == [3, 7]
    assert vectorized_lines(project, "new/a.c", clang) == [8]
    first, *others = diff(project)["rows"]
    expected = {
        "change": "optimization",
        "direction": "lost",
        "function": "brighten",
        "file": f"{project}/new/a.c",
        "line": 4,
        "old_line": 3,
        "pass": "loop-vectorize",
        "old": "vectorized",
        "new": "not-vectorized",
    }
    assert {key: first[key] for key in expected} == expected
    assert "a store may alias it" in first["cause"]
    assert "line 3 was `void brighten(struct image *restrict im) {`" in first["cause"]
    said = project.run(f"{clang} -O2 -Rpass-analysis=loop-vectorize -c new/a.c").stderr
    assert f"loop not vectorized: {first['cause'].split(';')[0]}" in said
    (size,) = [row for row in others if row["change"] != "time"]
    sizes = size_changes(project.symbol_sizes("old/a.o"), project.symbol_sizes("new/a.o"))
    assert sizes == {size["symbol"]: (size["old"], size["new"])}
    assert size["cause"] == "the loop at line 4 is no longer vectorized"

    shown = gate(project, "lost-vectorization", 1).stdout
    assert "FAILED lost-vectorization: 1 loop, in brighten at a.c:4" in shown
    assert shown.endswith("Next: optscope why a.c:4 -i new.db\n")
    gate(project, "lost-inlining,size:+0%", 0)
    gate(project, "lost-vectorization", 0, old="new.db", new="old.db")
    (gained,) = changes(project, "optimization", old="new.db", new="old.db")
    assert (gained["direction"], gained["line"]) == ("gained", 3)


def test_shifted_indented_and_reordered_code_is_no_change(project):
    lines = BRIGHTEN.splitlines(keepends=True)
    moved = "".join([lines[0], "\n\n", *lines[9:], *lines[5:9], *lines[1:5]])
    restyled = "\ufeff" + moved.replace("  ", "\t").replace("\n", "\r\n")
    two_checkouts(project, {"a.c": BRIGHTEN}, {"a.c": restyled}, COMPILE)
    assert diff(project) == {"rows": [], "omitted": 0, "warnings": []}
    assert "(no changes)" in project.optscope("diff", "old.db", "new.db", *ALL_GATES).stdout
    checkout(project, "new", {"a.c": moved.replace("image *restrict", "image *")}, COMPILE)
    assert [(r["old_line"], r["line"]) for r in changes(project, "optimization")] == [(3, 15)]


TWO_LOOPS = """\
void both(int *restrict a, float *restrict b, int n) {
  for (int i = 0; i < n; i++)
    a[i] += 3;
  b[0] = 1;
  a[0] = 2;
  for (int i = 1; i < n; i++)
    b[i] += b[i - 1];
}
"""


def test_deleted_and_added_loops_are_neither_lost_nor_gained(project):
    lines = TWO_LOOPS.splitlines(keepends=True)
    other_miss = "  for (int j = 2; j < n; j++)\n    b[j] *= b[j - 1];\n"
    new = "".join([lines[0], *lines[3:7], other_miss, lines[7]])
    two_checkouts(project, {"a.c": TWO_LOOPS}, {"a.c": new}, COMPILE)
    assert vectorized_lines(project, "old/a.c") == [2] and not vectorized_lines(project, "new/a.c")
    assert [row["change"] for row in changes(project)] == ["size"]
    assert not changes(project, "optimization", old="new.db", new="old.db")


@pytest.mark.parametrize("flags", [(), ("--no-sources",)])
def test_an_edited_loop_is_the_same_loop(project, flags):
    new = TWO_LOOPS.replace("0; i < n; i++)\n    a[i] += 3", "0; a[i] < n; i++)\n    a[i] += 3")
    two_checkouts(project, {"a.c": TWO_LOOPS}, {"a.c": with_comment(new)}, COMPILE, *flags)
    first = changes(project)[0]
    assert (first["direction"], first["optimization"], first["line"]) == (
        "lost",
        "vectorization",
        3,
    )
    assert "b[i - 1]" not in first["cause"] and "unsafe dependent" not in first["cause"]


def test_a_loop_is_followed_out_of_the_function_that_inlined_it(project):
    source = """\
%s void scale(int *a, const int *n) {
  for (int i = 0; i < *n; i++)
    a[i] += 3;
}
int count, out[4096];
void first(void) { scale(out, &count); }
"""
    old, new = source % "static", source % "__attribute__((noinline))"
    two_checkouts(project, {"a.c": old}, {"a.c": new}, COMPILE)
    assert vectorized_lines(project, "old/a.c") == [2] and not vectorized_lines(project, "new/a.c")
    lost = [(r["optimization"], r["function"], r["line"]) for r in changes(project, "optimization")]
    assert lost == [("vectorization", "scale", 2), ("inlining", "first", 6)]


def test_a_loop_that_leaves_a_library_is_the_same_loop_and_another_use_is_not(project):
    library = "static inline void add(int *a, int n) { for (int i = 0; i < n; i++) a[i] += 3; }\n"
    source = "#include <add.h>\nvoid f(int *a, int *n) {\n%s  a[0] = 1;\n  a[9] = 2;\n%s}\n"
    call, loop = "  add(a, *n);\n", "  for (int i = 0; i < *n; i++) a[i] += 3;\n"
    project.write("system/add.h", library)
    command = f"{COMPILE} -isystem {project}/system"
    two_checkouts(project, {"a.c": source % (call, "")}, {"a.c": source % (loop, "")}, command)
    (lost,) = changes(project, "optimization")
    assert (lost["location"], lost["old_line"], lost["new"]) == ("a.c:3", 3, "not-vectorized")
    checkout(project, "new", {"a.c": source % ("", loop)}, command)
    assert not changes(project, "optimization")


CALLS = """\
int sink(int);
int mix(int x) { %s return x; }
static int wrap(int x) { return mix(x) + 1; }
int direct(int x) { return mix(x) * mix(x + 1); }
int indirect(int x) { return wrap(x) * 3; }
"""


def test_an_inlining_decision_explains_a_change_of_size(project):
    old, new = (CALLS % ("x = sink(x) + 1; " * count) for count in (3, 30))
    two_checkouts(project, {"a.c": old}, {"a.c": new}, COMPILE)
    assert calls_in(project, "old/a.o", "direct") == {"sink"}
    assert calls_in(project, "new/a.o", "direct") == {"mix"}
    rows = changes(project, "size")
    sizes = size_changes(project.symbol_sizes("old/a.o"), project.symbol_sizes("new/a.o"))
    assert {row["symbol"]: (row["old"], row["new"]) for row in rows} == sizes
    causes = {row["function"]: row["cause"] for row in rows}
    said = str(project.remarks("-i", "new.db", "--all", "--function", "direct"))
    cost, threshold = re.search(r"too costly .*?cost=(\d+), threshold=(\d+)", said).groups()
    assert causes["direct"].startswith(
        f"mix is no longer inlined at 2 calls: cost {cost}, threshold {threshold}; was: cost "
    )
    assert "mix is no longer inlined" in causes["indirect"]
    assert causes["mix"].startswith("its input changed")
    lost = {(r["function"], r["callee"], r["line"]) for r in changes(project, "optimization")}
    assert lost == {("direct", "mix", 4), ("wrap", "mix", 3)}
    gate(project, "lost-inlining", 1)
    gate(project, "lost-inlining", 0, old="new.db", new="old.db")

    checkout(project, "new", {"a.c": CALLS % ("x = sink(x) + 1; " * 5)}, COMPILE)
    causes = {row["function"]: row["cause"] for row in changes(project, "size")}
    assert causes["direct"] == "mix, which is inlined, changed"
    assert causes["indirect"] == "through wrap: mix, which is inlined, changed"


@pytest.mark.parametrize(
    "flags, named", [("-O0", "O2 -> O0"), ("-O1", "O2 -> O1"), ("-O2 -fno-vectorize", "-fno-vec")]
)
def test_options_that_turn_the_vectorizer_off_are_the_cause(project, flags, named):
    checkout(project, "old", {"a.c": BRIGHTEN}, COMPILE)
    checkout(project, "new", {"a.c": BRIGHTEN}, f"clang-22 {flags} -c a.c")
    lost = [row for row in changes(project) if row["optimization"] == "vectorization"]
    assert sorted(row["line"] for row in lost) == [3, 7]
    assert all(row["direction"] == "lost" and named in row["cause"] for row in lost)


def test_pragmas_that_disable_or_narrow_a_loop(project):
    def source(*pragmas):
        loop = "void f%d(int *a, int n) {\n%s\n  for (int i = 0; i < n; i++) a[i] += 3;\n}\n"
        return {"a.c": "".join(loop % (i, pragma) for i, pragma in enumerate(pragmas))}

    hints = "vectorize(disable)", "vectorize(disable) interleave(disable)", "vectorize_width(2)"
    pragmas = [f"#pragma clang loop {hint}" for hint in hints]
    two_checkouts(project, source("", "", ""), source(*pragmas), COMPILE)
    rows = {r["function"]: r for r in changes(project) if r["optimization"] == "vectorization"}
    assert [rows[f"f{i}"]["direction"] for i in range(3)] == ["lost", "lost", "changed"]
    assert rows["f2"]["cause"] == "width 2; was: width 4"


def test_a_front_end_in_a_process_of_its_own_is_the_same_build(project):
    checkout(project, "old", {"a.c": BRIGHTEN}, COMPILE)
    apart = COMPILE + " -fno-integrated-cc1"
    checkout(project, "new", {"a.c": ALIASED}, apart)
    assert "now with" not in changes(project)[0]["cause"]
    checkout(project, "new", {"a.c": BRIGHTEN}, apart + " -fno-vectorize")
    assert changes(project)[0]["cause"].endswith("(now without -vectorize-loops)")


def test_stack_sizes_and_the_limits_of_the_size_gates(project):
    source = "void use(char *);\nvoid f(void) { char b[%d]; use(b); }\n"
    more = "int added(int x) { return x * 7 + 1; }\n"
    command = "clang-22 -O2 -fstack-usage -c a.c"
    two_checkouts(project, {"a.c": source % 64}, {"a.c": source % 4096 + more}, command)
    frames = [int((project / f"{s}/a.su").read_text().split("\t")[1]) for s in ("old", "new")]
    (stack,) = changes(project, "stack")
    assert [stack["old"], stack["new"], stack["unit"]] == [*frames, "bytes"]
    old, new = project.symbol_sizes("old/a.o"), project.symbol_sizes("new/a.o")
    (added,) = changes(project, "added")
    assert (added["function"], added["old"], added["new"]) == ("added", None, new["added"])
    (removed,) = changes(project, "removed", old="new.db", new="old.db")
    assert (removed["function"], removed["old"], removed["new"]) == ("added", new["added"], None)
    for rule, before, after in [
        ("size", *(sum(llvm_size(project, f"{side}/a.o")) for side in ("old", "new"))),
        ("function-size", old["f"], new["f"]),
        ("stack", *frames),
    ]:
        percent = 100 * (after - before) / before
        gate(project, f"{rule}:+{percent - 0.01:.3f}%", 1)
        gate(project, f"{rule}:+{percent + 0.01:.3f}%", 0)


def test_functions_of_one_name_stay_apart_and_a_moved_one_is_followed(project):
    def program(factor):
        return (
            f"__attribute__((noinline)) static int help(int x) {{ return x {factor}; }}\n"
            "int main(int n, char **v) { return help(n); }\n"
        )

    mover = "int mover(int x) { return x ^ 5; }\n"
    old = {"a.c": program("+ 1") + mover, "b.c": program("/ 77")}
    new = {"a.c": program("/ 77"), "b.c": program("+ 1") + mover}
    two_checkouts(project, old, new, COMPILE)
    found = {(row["change"], row["key"], row["direction"]) for row in changes(project)}
    assert found == {("size", "a.c:help", "up"), ("size", "b.c:help", "down")}


def test_an_inline_function_counts_once(project):
    header = "template <class T> [[gnu::noinline]] T twice(T x) { return x %s; }\n"
    users = {f"{n}.cpp": f'#include "t.h"\nint {n}(int x) {{ return twice(x); }}\n' for n in "abc"}
    old, new = users | {"t.h": header % "* 2"}, users | {"t.h": header % "/ 77"}
    two_checkouts(project, old, new, "clang++-22 -O2 -shared -fPIC *.cpp -o t.so")
    (row,) = changes(project)
    sizes = size_changes(project.symbol_sizes("old/t.so"), project.symbol_sizes("new/t.so"))
    assert sizes == {row["symbol"]: (row["old"], row["new"])}
    assert row["function"] == "int twice<int>(int)"


def test_a_module_that_one_side_lacks_is_not_compared(project):
    same = {"same.c": "int same(void) { return 1; }\n"}
    checkout(project, "old", same | {"gone.c": BRIGHTEN}, COMPILE)
    again = " && clang-22 -O0 -c same.c -o again.o"
    checkout(project, "new", same | {"fresh.c": TWO_LOOPS}, COMPILE + again)
    assert diff(project)["rows"] == []
    assert sorted(diff(project)["warnings"]) == [
        "fresh.c is not compared: only NEW has it",
        "gone.c is not compared: only OLD has it",
        "same.c is not compared: only NEW has this second build of it",
    ]
    assert (
        "gone.c is not compared" in project.optscope("diff", "old.db", "new.db", *ALL_GATES).stderr
    )
    checkout(project, "far", {"far.c": BRIGHTEN}, COMPILE)
    assert "no module in common" in gate(project, "lost-inlining", 2, new="far.db").stderr


def test_imported_remarks_are_compared_with_each_other_and_with_a_recording(project):
    checkout(project, "live", {"a.c": BRIGHTEN}, COMPILE)
    for side, source in ("old", BRIGHTEN), ("same", with_comment(BRIGHTEN)), ("new", ALIASED):
        project.write(f"{side}/a.c", source)
        project.run(f"cd {side} && {COMPILE} -fsave-optimization-record")
        project.optscope("import", side, "--root", side, "-o", f"{side}.db")
    assert changes(project, new="same.db") == changes(project, old="live.db", new="same.db") == []
    counts = [
        int(re.search(r"NumInstructions: +'(\d+)'", (project / f"{s}/a.opt.yaml").read_text())[1])
        for s in ("old", "new")
    ]
    for old in "old.db", "live.db":
        lost, size = changes(project, old=old)
        assert (lost["function"], lost["line"], lost["new"]) == ("brighten", 3, "not-vectorized")
        assert [size["old"], size["new"], size["unit"]] == [*counts, "instructions"]
    gate(project, "lost-vectorization", 1)
    assert "needs times" in gate(project, "time:+20%", 2).stderr


def test_a_gate_that_lacks_its_data_does_not_pass(project):
    checkout(project, "old", {"a.c": BRIGHTEN}, COMPILE)
    checkout(project, "new", {"a.c": ALIASED}, COMPILE, "--collect", "time")
    assert [row["change"] for row in changes(project)] == ["size"]
    assert any("needs remarks in both" in warning for warning in diff(project)["warnings"])
    assert "needs remarks" in gate(project, "lost-vectorization", 2).stderr
    checkout(project, "new", {"a.c": ALIASED}, COMPILE, "--remarks-filter", "licm")
    assert "a filter" in gate(project, "lost-vectorization", 2).stderr
    assert not changes(project, "optimization")
    checkout(project, "new", {"a.c": ALIASED}, "clang-22 -O2 -S a.c", "--collect", "time")
    assert "needs machine code" in gate(project, "size:+5%", 2).stderr


def test_function_shows_the_first_pass_where_the_builds_part(project):
    checkout(project, "old", {"a.c": BRIGHTEN}, COMPILE)
    checkout(project, "new", {"a.c": with_comment(BRIGHTEN)}, COMPILE + " -fno-vectorize")
    first = diff(project, "--function", "grow")["rows"][0]
    assert (first["change"], first["pass"], first["exact"]) == (
        "parting",
        "LoopVectorizePass",
        True,
    )
    assert re.search(r"^-.*<4 x i32>", first["diff"], re.MULTILINE)
    for side in "old", "new":
        steps = project.json("history", "grow", "-i", f"{side}.db")["rows"]
        assert steps[first[f"{side}_step"] - 1]["instructions"] == first[side]

    checkout(project, "new", {"a.c": with_comment(ALIASED)}, COMPILE)
    assert diff(project, "--function", "grow")["rows"] == []
    rows = diff(project, "--function", "brighten")["rows"]
    assert [row["pass"] for row in rows[:2]] == ["(input)", "LICMPass"]
    assert re.search(r"^-define .*noalias.*\n\+define ", rows[0]["diff"], re.MULTILINE)
    ends = [
        project.json("history", "brighten", "-i", f"{s}.db")["rows"][-1] for s in ("old", "new")
    ]
    assert sum(row["effect"] for row in rows) == ends[1]["instructions"] - ends[0]["instructions"]
    shown = project.optscope("diff", "old.db", "new.db", "--function", "brighten").stdout
    assert "Where they first differ:\n@@ " in shown

    checkout(project, "new", {"a.c": BRIGHTEN + "int gr(void) { return 1; }\n"}, COMPILE)
    for name, complaint in ("gr", "old.db has no one function"), ("nil", "new.db: no function"):
        done = project.optscope("diff", "old.db", "new.db", "--function", name, status=2)
        assert complaint in done.stderr


def test_markdown_and_csv_keep_odd_names_as_text(project):
    name = "a|b `@all` <img>*_[x](y).c"
    two_checkouts(project, {name: BRIGHTEN}, {name: ALIASED}, COMPILE)
    words = ("diff", "old.db", "new.db", "--fail-on", "lost-vectorization,size:+5%")
    done = project.optscope(*words, "--markdown", status=1)
    assert done.stdout.startswith("### optscope diff: 1 check failed\n")
    assert "- **Failed** `lost-vectorization`" in done.stdout
    assert "- Passed `size:+5%`" in done.stdout and "FAILED lost-vectorization" in done.stderr
    table = [line for line in done.stdout.splitlines() if line.startswith("|")]
    assert {len(re.split(r"(?<!\\)\|", line)) for line in table} == {9}
    assert r"a\|b `` `@all` `` \<img\>\*\_\[x\](y).c:3" in table[2]
    rows = list(csv.DictReader(io.StringIO(project.optscope(*words, "--csv", status=1).stdout)))
    assert rows[0]["location"] == f"{name}:3" and len(rows) == len(diff(project)["rows"])
    limited = diff(project, "--limit", "1")
    assert (len(limited["rows"]), limited["omitted"]) == (1, len(rows) - 1)


def test_a_gate_sees_past_the_limit_and_a_comment_fits_a_pull_request(project):
    def source(qualifier):
        body = BRIGHTEN.splitlines(keepends=True)
        copies = ("".join(body[1:5]).replace("brighten", f"f{i}_{'x' * 380}") for i in range(70))
        return body[0] + "".join(copies).replace("restrict", qualifier)

    two_checkouts(project, {"a.c": source("restrict")}, {"a.c": source("")}, COMPILE)
    words = ("diff", "old.db", "new.db", "--fail-on", "lost-vectorization")
    assert "70 loops" in project.optscope(*words, "--limit", "1", status=1).stdout
    comment = project.optscope(*words, "--markdown", "--limit", "0", status=1).stdout
    hidden = int(re.search(r"(\d+) more rows are not shown", comment)[1])
    assert len(comment) < 65536 and comment.count("\n| ") - 2 + hidden == len(diff(project)["rows"])


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("old.db", "give two recordings"),
        ("old.db nil.db", "nil.db: no such recording"),
        ("old.db junk.db", "junk.db: not an optscope recording"),
        ("a b --fail-on speed", "not 'speed'"),
        ("a b --fail-on size", "as in size:+5%"),
        ("a b --fail-on time:-5%", "not 'time:-5%'"),
        ("a b --fail-on size:nan%", "not 'size:nan%'"),
        ("a b --markdown --json", "choose one"),
        ("a b --function f --fail-on lost-inlining", "leave out --function"),
        ("a b --module a.c", "goes with --function"),
    ],
)
def test_misuse(project, arguments, complaint):
    if "old.db " in arguments:
        checkout(project, "old", {"a.c": "int x;\n"}, COMPILE)
    project.write("junk.db", "no database")
    assert complaint in project.optscope("diff", *arguments.split(), status=2).stderr


def test_damage_is_an_error_that_names_the_file(project):
    two_checkouts(project, {"a.c": BRIGHTEN}, {"a.c": ALIASED}, COMPILE)
    for damage, status in [
        ("UPDATE remark_block SET data = substr(data, 1, 40)", 2),
        ("UPDATE source SET data = substr(data, 1, 40)", 2),
        ("UPDATE function SET self_ns = 9223372036854775807, code_bytes = -5", 0),
        ("UPDATE function SET self_ns = -9223372036854775807, symbol_id = 99", 0),
        ("DELETE FROM process; DELETE FROM pass; DELETE FROM file", 0),
    ]:
        shutil.copy(project / "new.db", project / "bad.db")
        with sqlite3.connect(project / "bad.db") as database:
            database.executescript(damage)
        for pair in ("old.db", "bad.db"), ("bad.db", "old.db"):
            done = project.optscope("diff", *pair, status=status)
            assert not status or "optscope: bad.db: " in done.stderr
