"""A C file of over a megabyte is parsed in pieces, and `why` says the same as for a small one."""

import re

from harness import need_llvm

# The cause of each loop needs the syntax tree. `shift` opens one block twice, and `spread` has a
# closing brace at the start of a line within its loop.
LOOPS = """\
void halve(float *a, int n) {
  float s = 0;
  for (int i = 0; i < n; i++) {
    s += a[i];
    a[i] = s;
  }
}
void shift(float *a, int n) {
  float t = 0;
#ifdef NEVER
  if (n > 1) {
#else
  if (n > 2) {
#endif
    n--;
  }
}
static int unused;
int spread(int *a, int n) {
  int t = 0;
  for (int i = 0; i < n; i++) {
{
    t += a[i];
}
    a[i] = t;
  }
  return t;
}
"""


def causes(project, name, padding):
    def filler(prefix):
        body = "(int x) {\n  return x;" + " " * 1000 + "\n}\n"
        return "".join(f"static inline int {prefix}{n}{body}" for n in range(padding))

    project.write(name, filler("before") + LOOPS + filler("after"))
    project.record(["clang-22", "-O2", "-c", name], "-o", f"{name}.db")
    rows = project.json("why", name, "--try", "0", "-i", f"{name}.db")["rows"]
    return sorted(
        (row["function"], row["line"] - 3 * padding, re.sub(r"line \d+", "line", row["cause"]))
        for row in rows
    )


def test_causes_are_those_of_a_small_file(project):
    need_llvm(22)
    small = causes(project, "small.c", 0)
    assert [(function, line) for function, line, _ in small] == [("halve", 3), ("spread", 21)]
    assert all("running" in cause for _, _, cause in small), small
    assert causes(project, "large.c", 600) == small
    assert (project / "large.c").stat().st_size > 1 << 20
