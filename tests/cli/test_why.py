"""Verdicts, rankings and explanations of `why`. test_why_advice.py checks its advice."""

import re

import pytest
from harness import Project, need_llvm


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("why") / "project")
    project.record("clang-22 -O2 -c loops.c")
    return project


def why(project, *arguments):
    return project.json("why", *arguments)["rows"]


def compiled(project, name, text, flags="-O2"):
    need_llvm(22)
    project.write(name, text)
    project.record(f"clang-22 {flags} -c {name}")


@pytest.mark.parametrize(
    "line, function, kind, cause, advice",
    [
        (3, "brighten", "alias", "`im->px[i]` on line 4 may alias `im->n` and", "`im` restrict"),
        (8, "dot", "float-order", "floating-point", "reassociate"),
        (13, "prefix", "dependence", "iteration", None),
        (18, "roots", "errno", "errno", "-fno-math-errno"),
    ],
)
def test_the_missed_loops(loops, line, function, kind, cause, advice):
    (row,) = why(loops, f"loops.c:{line}", "--loops")
    assert (row["file"], row["line"], row["function"]) == (f"{loops}/loops.c", line, function)
    assert (row["outcome"], row["cause_kind"]) == ("not-vectorized", kind)
    assert cause in row["cause"] and row["verified"] == bool(advice)
    assert advice in row["advice"] if advice else row["advice"] is None
    source = (loops / "loops.c").read_text().splitlines()
    assert all(
        place["source"].strip() == source[place["line"] - 1].strip() for place in row["blame"]
    )


def test_a_loop_is_found_by_its_body_and_by_its_function(loops):
    for subject in ("loops.c:23", "grow"):
        (row,) = why(loops, subject)
        assert (row["line"], row["outcome"], row["advice"]) == (22, "vectorized", None)
        assert row["cause_kind"] in (None, "narrow")  # which depends on this machine
        assert "width: 4, interleaved count: 2" in row["cause"] + str(row["reasons"])


def test_without_an_argument_it_lists_the_misses(loops):
    rows = why(loops, "--try", "0")
    assert sorted(row["line"] for row in rows) == [3, 8, 13, 18]
    assert {row["status"] for row in rows} == {"untried"}


def test_the_text_quotes_the_source_and_gives_a_patch(loops):
    text = loops.optscope("why", "loops.c:3").stdout
    assert "4 |     im->px[i] += k;" in text and "promise" in text
    assert "+void brighten(struct img *restrict im, int k) {" in text


def test_loops_that_are_gone_are_no_misses(project):
    compiled(
        project,
        "gone.c",
        "void clear(char *p, int n) { for (int i = 0; i < n; i++) p[i] = 0; }\n"
        "int triangle(int n) { int s = 0; for (int i = 0; i < n; i++) s += i; return s; }\n"
        "void use(int);\n"
        "void thrice(void) { for (int i = 0; i < 3; i++) use(i); }\n",
    )
    rows = {row["function"]: row for row in why(project, "gone.c", "--loops")}
    outcomes = {name: row["outcome"] for name, row in rows.items()}
    assert outcomes == {"clear": "replaced", "triangle": "replaced", "thrice": "unrolled"}
    assert "memset" in rows["clear"]["cause"] and why(project) == []


def test_the_hot_miss_comes_first(project):
    need_llvm(22)
    project.record("clang-22 -O2 -gline-tables-only hot_loops.c -o app")
    assert why(project, "--loops", "--try", "0")[0]["function"] == "cold_sum"
    if "perf_event" in project.optscope("profile", "--", "./app", status=None).stderr:
        pytest.skip("sampling is forbidden")
    first, *rest = why(project, "--loops", "--try", "0")
    assert first["function"] == "hot_sum" and first["samples"] > max(r["samples"] for r in rest)


def test_imported_remarks_get_untried_advice(project):
    need_llvm(22)
    project.run("clang-22 -O2 -c loops.c -fsave-optimization-record")
    project.optscope("import", "loops.opt.yaml")
    (row,) = why(project, "loops.c:8")
    assert (row["status"], row["verified"], row["experiments"]) == ("untried", False, [])
    assert "reassociate" in row["advice"] and row["caveat"]


# ---- Compile time

SMALL = "".join(f"int small{n}(int x) {{ return x * {n} + 1; }}\n" for n in range(20))


def findings(project, key, *arguments):
    return [row for row in why(project, "--slow", *arguments) if row[key]]


def test_slow_names_a_large_function(project):
    body = "".join(f"  use(x + {n});\n" for n in range(1000))
    compiled(project, "a.c", f"{SMALL}void use(int);\nvoid large(int x) {{\n{body}}}\n")
    rows = findings(project, "by_size")
    assert {row["function"] for row in rows} == {"large"}
    (counted,) = project.functions("--function", "large")
    assert f"{counted['instructions_before']:,} instructions" in rows[0]["by_size"]


def test_slow_names_the_inlined_callee(project):
    body = "".join(f"use(x + {n}); " for n in range(20))
    helper = f"void use(int);\n__attribute__((always_inline)) static void step(int x) {{ {body}}}\n"
    calls = "".join(f"  step(x * {n});\n" for n in range(30))
    compiled(project, "a.c", f"{helper}void caller(int x) {{\n{calls}}}\n")
    text = findings(project, "by_inlining", "caller")[0]["by_inlining"]
    assert re.search(r"`step` \(30 calls, one at a\.c:\d+\)", text)


def test_slow_names_the_unrolled_loop(project):
    loop = "#pragma unroll\n  for (int i = 0; i < 300; i++)\n    use(x + i);\n"
    compiled(project, "a.c", f"void use(int);\nvoid wide(int x) {{\n{loop}}}\n")
    text = findings(project, "by_unrolling", "wide")[0]["by_unrolling"]
    assert "a.c:4" in text and "300" in text


def test_slow_counts_the_copies_of_a_template(project):
    template = (
        "template <int N> int scale(int *a) { int s = 0; while (*a) s += *a++ / N; return s; }\n"
    )
    uses = "".join(f"template int scale<{n}>(int *);\n" for n in range(1, 41))
    compiled(project, "a.cpp", template + uses)
    assert {(r["template"], r["copies"]) for r in findings(project, "by_copies")} == {
        ("scale<>", 40)
    }


def test_slow_compares_a_pass_with_its_own_median(project):
    need_llvm(22)
    project.write("a.c", SMALL.replace("x * ", "x * x * x * x / (x - 3) * x * x * x * x * x * "))
    project.record("clang-22 -O2 -c a.c")
    sizes = {
        row["symbol"]: max(row["instructions_before"], row["instructions_after"])
        for row in project.functions()
    }
    # The first function pays for what the pass sets up once, which is far above the median.
    name = "X86 DAG->DAG Instruction Selection"
    with_symbol = [row for row in project.top("pair", "--pass", name) if row["symbol"]]
    costs = sorted(row["self_ns"] / sizes[row["symbol"]] for row in with_symbol)
    rows = [row for row in why(project, "--slow", "--pass", name) if row["symbol"]]
    assert len(rows) >= 19
    for row in rows:
        ratio = row["self_ns"] / sizes[row["symbol"]] / costs[len(costs) // 2]
        assert row["cost_ratio"] == pytest.approx(ratio, rel=0.01)
        assert bool(row["by_pass"]) == (row["cost_ratio"] >= 4)


# ---- The catalogue


def test_remarks_draw_on_the_catalogue(loops):
    known = {(row["pass"], row["name"]): row for row in why(loops, "--catalogue")}
    for rows in (loops.remarks("--all"), loops.remarks("--by", "name")):
        assert rows
        for row in rows:
            entry = known[row["pass"], row["name"]]
            assert (row["worth"], row["meaning"]) == (entry["worth"], entry["meaning"])


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (["loops.c:3", "loops.c:8"], "give one"),
        (["loops.c:9-3"], "the last line is before the first"),
        (["--slow", "--catalogue"], "choose one"),
        (["--loops", "--calls"], "choose one"),
        (["--pass", "gvn"], "--pass goes with --slow"),
        (["--try", "all"], "--try takes a number"),
    ],
)
def test_wrong_usage(loops, arguments, complaint):
    assert complaint in loops.optscope("why", *arguments, status=2).stderr


def test_a_loop_that_llvm_drops_without_a_last_word_keeps_its_own_reason(project):
    search = "long find(char *p, long n) {\n  for (long i = 0; i < n; i++)\n    if (p[i] == 7)\n"
    compiled(project, "a.c", search + "      return i;\n  return -1;\n}\n")
    assert [row["name"] for row in project.remarks("--pass", "loop-vectorize")] == [
        "PotentiallyFaultingLoadsNotSupported"
    ]
    (row,) = why(project, "a.c:2")
    assert (row["outcome"], row["cause_kind"]) == ("not-vectorized", "early-exit")


def test_cold_calls_come_last_and_a_callee_is_found_above_its_brace(project):
    work = "  use(x);\n" * 20
    callees = f"void use(int);\nvoid work(int x)\n{{\n{work}}}\n"
    callees += "_Noreturn void fail(int x) { use(x); use(x); __builtin_trap(); }\n"
    compiled(project, "a.c", callees + "void f(int x) {\n  if (x) fail(x);\n  work(x);\n}\n")
    hot, cold = why(project)
    assert (hot["callee"], cold["callee"]) == ("work", "fail") and "cold" in cold["cause"]
    assert "+void __attribute__((always_inline)) work(int x)" in hot["patch"]
    assert hot["blame"][0]["line"] == 2


def test_a_line_of_an_outer_loop_and_the_last_part_of_a_name(project):
    inner = "    for (int j = 0; j < n; j++)\n      a[j] += j;\n"
    nest = f"  for (int i = 0; i < n; i++) {{\n    a[i * i] = 0;\n{inner}  }}\n"
    twins = f"void fill(int *a, int n) {{\n{nest}}}\nvoid fill_more(int *a, int n) {{\n{inner}}}\n"
    compiled(project, "a.cpp", f"namespace space {{\n{twins}}}\n")
    assert "in an outer loop" in project.optscope("why", "a.cpp:4").stdout
    for subject in ("a.cpp:4", "fill"):
        assert [row["line"] for row in why(project, subject)] == [5]


def test_patch_without_a_patch_still_prints_the_verdicts(project):
    need_llvm(22)
    project.record("clang-22 -O2 -c loops.c")
    project.optscope("why", "loops.c:3", "--patch", "fix.patch")
    assert "restrict" in (project / "fix.patch").read_text()
    done = project.optscope("why", "loops.c:18", "--loops", "--patch", "fix.patch")
    assert "-fno-math-errno" in done.stdout and "fix.patch is empty" in done.stdout + done.stderr
    assert (project / "fix.patch").read_text() == ""
