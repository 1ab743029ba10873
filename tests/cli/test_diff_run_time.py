"""With a profile on both sides, `diff` ranks by run time. The samples are written as perf prints
them, so that no test depends on a clock."""

import re

from diffing import checkout, diff, two_checkouts
from harness import need_llvm

SOURCE = """\
#define APART __attribute__((noinline))
APART void hot(float *RESTRICT to, const float *RESTRICT from) {
  to[0] = from[0] * 3;
  to[1] = from[1] * 3;
  to[2] = from[2] * 3;
  to[3] = from[3] * 3;
}
APART NUMBER cold(const NUMBER *a, int n) {
  NUMBER sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  return sum;
}
INLINE int step(int x) { return x * x + 7; }
APART int caller(int x) { return step(x) ^ 5; }
APART int steady(int x) { return x / 7; }
APART NUMBER two_loops(const NUMBER *a, int *restrict b, int n) {
  NUMBER sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  for (int i = 0; i < n; i++)
    b[i] = b[i] / b[0];
  return sum;
}
int main(void) { return 0; }
"""
FAST = "#define RESTRICT restrict\n#define NUMBER int\n#define INLINE\n"
SLOW = "#define RESTRICT\n#define NUMBER float\n#define INLINE __attribute__((noinline))\n\n"


def add_samples(project, side, counts):
    """`counts` has the samples of each function, or of each line by its text."""
    program = project / f"{side}/app"
    source = (project / f"{side}/a.c").read_text().splitlines()
    listing = project.run(["llvm-objdump-22", "-dl", program]).stdout
    places = {}
    for line in listing.splitlines():
        if start := re.match(r"(\w+) <(\w+)>:", line):
            base, function, text = int(start[1], 16), start[2], None
        elif place := re.match(r"; .*a\.c:(\d+)", line):
            text = source[int(place[1]) - 1].strip()
        elif address := re.match(r" +(\w+):", line):
            at = int(address[1], 16)
            for key in (function, (function, text)):
                places.setdefault(key, f"{at:x} {function}+{at - base:#x} ({program})")
    places["memcpy"] = "7f0000001000 memcpy+0x10 (/absent/libc.so.6)"
    lines = [f"app 1 1.0: 1 cycles: {places[key]}\n" * count for key, count in counts.items()]
    project.write(f"{side}.txt", "".join(lines))
    project.optscope("import", "--update", "-o", f"{side}.db", f"{side}.txt")


def record_both(project, old, new):
    need_llvm(22)
    command = "clang-22 -O2 -gline-tables-only -no-pie a.c -o app"
    two_checkouts(project, {"a.c": FAST + SOURCE}, {"a.c": SLOW + SOURCE}, command)
    add_samples(project, "old", old)
    add_samples(project, "new", new)


def summary_of(row):
    return (row["optimization"] or row["change"], row["function"], row["run_old"], row["run_new"])


def test_what_cost_time_comes_first_with_its_lost_optimization(project):
    summing, dividing = ("two_loops", "sum += a[i];"), ("two_loops", "b[i] = b[i] / b[0];")
    record_both(
        project,
        {"hot": 300, "caller": 2000, "steady": 1000, summing: 100, dividing: 500, "memcpy": 400},
        {"hot": 1200, "caller": 500, "step": 1550, "steady": 1200, summing: 600, dividing: 510},
    )
    answer = diff(project)
    assert [summary_of(row) for row in answer["rows"][:5]] == [
        ("slp-vectorization", "hot", 300, 1200),
        ("run-time", "hot", 300, 1200),
        ("vectorization", "two_loops", 100, 600),
        ("run-time", "two_loops", 600, 1110),
        ("run-time", "memcpy", 400, 0),
    ]
    slp, _, loop, *_ = answer["rows"]
    assert (slp["direction"], slp["old_line"], slp["line"]) == ("lost", 6, 7)
    assert (slp["run_of"], loop["run_of"], loop["run_unit"]) == ("function", "loop", "samples")
    # The samples of `step` have only moved, `steady` is within noise, and `cold` never ran.
    rest = [summary_of(row) for row in answer["rows"][5:]]
    assert {("inlining", "caller", 2000, 2050), ("vectorization", "cold", None, None)} <= set(rest)
    assert "run-time" not in [kind for kind, *_ in rest]
    table = project.optscope("diff", "old.db", "new.db").stdout
    assert "run time 4,300 -> 5,560 samples (+29.3%)" in table
    assert re.search(r"lost slp-vectorization +300 samples +1,200 samples +\+900 samples", table)


def test_a_call_that_is_no_longer_inlined_costs_what_both_functions_take(project):
    record_both(project, {"caller": 1000, "hot": 50}, {"caller": 700, "step": 1100, "hot": 50})
    first, second, *_ = diff(project)["rows"]
    assert summary_of(first) == ("inlining", "caller", 1000, 1800)
    assert second["by"] == 800 and "counted together with step" in second["cause"]


BOTH = """\
__attribute__((noinline)) void both(float *restrict to, const float *from, int *a, int n) {
  to[0] = from[0] * 3, to[1] = from[1] * 3, to[2] = from[2] * 3, to[3] = from[3] * 3;
  for (int i = 0; i < n; i++)
    a[i] += 3;
  for (int i = 0; i < n; i++)
    a[i] *= n;
}
int main(void) { return 0; }
"""


def test_loops_that_account_for_a_slowdown_are_blamed_before_what_has_no_time_of_its_own(project):
    """The change of the second loop is within its own noise, but that of the function is not."""
    need_llvm(22)
    command = "clang-22 -O2 -gline-tables-only -no-pie a.c -o app"
    checkout(project, "old", {"a.c": BOTH}, command)
    checkout(project, "new", {"a.c": BOTH}, f"{command} -fno-vectorize -fno-slp-vectorize")
    adding, scaling = ("both", "a[i] += 3;"), ("both", "a[i] *= n;")
    add_samples(project, "old", {adding: 5, scaling: 22})
    add_samples(project, "new", {adding: 45, scaling: 40})
    rows = diff(project)["rows"]
    assert [summary_of(row) for row in rows[:3]] == [
        ("vectorization", "both", 5, 45),
        ("vectorization", "both", 22, 40),
        ("run-time", "both", 27, 85),
    ]
    assert rows[2]["cause"] == "lost vectorization at line 3"
    assert "slp-vectorization" in [row["optimization"] for row in rows[3:]]


def test_one_profile_alone_is_not_compared(project):
    need_llvm(22)
    for side in ("old", "new"):
        checkout(project, side, {"a.c": FAST + SOURCE}, "clang-22 -O2 -no-pie a.c -o app")
    add_samples(project, "new", {"hot": 100})
    answer = diff(project)
    assert answer["rows"] == [] and "OLD has no samples" in "".join(answer["warnings"])


CARRIED = """\
void sums(const double *a, int n, double *restrict out) {
  double x = 0, y = 0;
  for (int i = 0; i < n; i++) {
    x += a[2 * i];
    y OPERATOR a[2 * i + 1];
  }
  out[0] = x;
  out[9] = y;
}
"""


def test_a_lost_slp_vectorization_without_a_line(project):
    need_llvm(22)
    old, new = ({"a.c": CARRIED.replace("OPERATOR", text)} for text in ("+=", "/= 1 +"))
    two_checkouts(project, old, new, "clang-22 -O2 -c a.c")
    packed = ["addpd" in project.run(f"llvm-objdump-22 -d {s}/a.o").stdout for s in ("old", "new")]
    assert packed == [True, False]
    (row,) = [row for row in diff(project)["rows"] if row["optimization"] == "slp-vectorization"]
    assert (row["direction"], row["function"]) == ("lost", "sums") and row["line"]
