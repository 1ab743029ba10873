"""`why` judges what a vectorized loop is worth. The oracle is the compiler's own assembly."""

import platform
import re
from pathlib import Path

import pytest
from harness import OPTSCOPE, Project, in_matrix_unless, need, need_llvm

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the flaws are x86's")

FORCED = '_Pragma("clang loop vectorize_width(4)")'
# For each function: the loop's body, its flaw on x86-64, and what shows that in its assembly.
LOOPS = {
    "clean": ("a[i] = b[i] * 2 + *s;", None, r"mulps|addps"),
    "gather": ("a[i] = b[at[i]];", "gather", r"movss\t\(%r\w+,%r\w+,4\).*(?s:.*)unpcklps"),
    "stride": ("a[i] = b[i * n];", "gather", r"unpcklps"),
    "scatter": ("a[at[i] * 0 + i * 9] = b[i] * 3;", "scatter", r"shufps(?s:.*)movss\t%xmm"),
    "call": ("a[i] = __builtin_expf(b[i]);", "scalar-call", r"(callq\texpf(?s:.*)){5}"),
    "rounding": ("a[i] = __builtin_floorf(b[i]);", "scalar-call", r"(callq\tfloorf(?s:.*)){5}"),
    "division": ("at[i] = at[i] / n;", "lane-by-lane", r"(idivl(?s:.*)){5}"),
    "by_constant": ("at[i] = at[i] / 7;", None, r"pmuludq"),
    "branch": ("if (b[i] > 0) a[i] = b[i];", "lane-branch", r"cmpltps(?s:.*)movss\t%xmm"),
}
HEAD = "(float *restrict a, float *restrict b, int *restrict at, float *restrict s, int n)"
SOURCE = "".join(
    f"void {name}{HEAD} {{\n  {FORCED}\n  for (int i = 0; i < n; i++)\n    {body}\n}}\n"
    for name, (body, _, _) in LOOPS.items()
)
BUILD = "clang-22 -O2 -fno-math-errno"


def has_avx2():
    return " avx2 " in Path("/proc/cpuinfo").read_text()


def flaws(row):
    return [flaw["kind"] for flaw in row["vector_flaws"] if flaw["kind"] != "narrow"]


def why(project, *arguments):
    return project.json("why", "--loops", *arguments)["rows"]


@pytest.mark.parametrize("tier", in_matrix_unless(["adapter"], ["adapter", "portable"]))
def test_flaws_of_vector_loops(tmp_path, tier):
    need_llvm(22)
    project = Project(tmp_path / "project")
    project.write("a.c", SOURCE)
    assembly = project.run(f"{BUILD} -S a.c -o -").stdout
    if tier == "portable":
        project.record(f"{BUILD} -c a.c", env={"OPTSCOPE_TIER": "portable"})
    else:  # as someone else's, so that no time goes into a search for fixes
        project.record(f"{BUILD} -c a.c", "--collect", "+ir")
        project.run("rm -r $XDG_CACHE_HOME/optscope/runs")
    rows = {row["function"]: row for row in why(project, "a.c", "--limit", "0")}
    for name, (_, flaw, evidence) in LOOPS.items():
        assert re.search(evidence, assembly.split(f"\n{name}:")[1].split(".cfi_endproc")[0]), name
        assert flaws(rows[name]) == ([flaw] if flaw else []), name
        assert (rows[name]["vector_lanes"], rows[name]["vector_bits"]) == (4, 128), name
        assert rows[name]["cause_kind"] == (flaw or ("narrow" if has_avx2() else None)), name
    assert "it calls `exp` once for each lane" in rows["call"]["cause"]


def test_each_loop_of_a_function_has_its_own_flaws_and_a_narrow_one_gets_a_hint(project):
    need_llvm(22)
    project.write(
        "a.c",
        f"void f{HEAD} {{\n  for (int i = 0; i < n; i++)\n    a[i] += b[i];\n"
        f"  {FORCED}\n  for (int i = 0; i < n; i++)\n    s[i] = b[at[i]];\n}}\n",
    )
    project.record("clang-22 -O2 -c a.c")
    (plain,), (gathering,) = why(project, "a.c:2"), why(project, "a.c:5")
    assert flaws(plain) == [] and gathering["vector_flaws"][0]["line"] == 6
    assert flaws(gathering) == ["gather"] and not gathering["verified"]
    if has_avx2():
        assert (plain["status"], plain["edit"]) == (None, None) and "-march=native" in plain["hint"]
        assert re.search("%[yz]mm", project.run("clang-22 -O2 -march=native -S a.c -o -").stdout)


DECAY = """\
void decay(double *restrict out, const double *restrict t, int n) {
  for (int i = 0; i < n; i++)
    out[i] = __builtin_exp(-t[i]);
}
"""


@pytest.mark.parametrize("is_own", in_matrix_unless([False], [True, False]))
def test_a_change_that_leaves_scalar_calls_is_no_fix(project, is_own):
    need_llvm(22)
    project.write("a.c", DECAY)
    project.record("clang-22 -O2 -c a.c")
    if not is_own:
        project.run("rm -r $XDG_CACHE_HOME/optscope/runs")
    (row,) = why(project, "a.c:2")
    assert row["status"] == "needs-timing" or any("veclib" in f for f in row["edit"]["flags"])
    assert any("calls `exp` once for each lane" in e["result"] for e in row["experiments"])


SHORT_ROWS = """\
#include <stdlib.h>
__attribute__((noinline)) void add(float *restrict a, const float *restrict b, int n) {
  for (int i = 0; i < n; i++)
    a[i] = a[i] / b[i] + 1;
}
int main(int count, char **words) {
  static float a[4000], b[4000];
  for (int n = atoi(words[1]), total = 0; total < 25000000 * atoi(words[2]); total += n)
    add(a, b, n);
}
"""


@pytest.mark.parametrize(("arguments", "expected"), [("3 2", ["remainder"]), ("4000 16", [])])
def test_samples_in_the_remainder_loop(project, arguments, expected):
    need_llvm(22)
    need("objdump")
    project.write("a.c", SHORT_ROWS)
    project.record("clang-22 -O2 -g a.c -o app")
    project.run(f"{OPTSCOPE} profile -- ./app {arguments}")
    (row,) = why(project, "a.c:3")
    assert flaws(row) == expected
    if expected:  # and it is among the things that matter most
        assert why(project, "--limit", "1")[0]["line"] == 3
