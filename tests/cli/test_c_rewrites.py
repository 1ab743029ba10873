"""The rewrites of C and C++ loops: each is found, and the loop still computes what it did."""

import shlex

import pytest
from harness import Project, in_matrix_unless, need, need_llvm

# Each kernel's hot loop is on the line marked HERE. The numbers are small integers, so that sums
# are exact in any order.
HEAD = """#include <math.h>
enum { ROW = 48 };
struct view { unsigned char *bytes; int count; float total; };
extern float a[4096], b[4096], c[4096], x[ROW][ROW], y[ROW][ROW];
float NAME(int n, int m, float *p, const float *q, struct view *view) {
  float s = 0;
"""

KERNELS = {
    "bound": ("no-alias", "for (int i = 0; i < view->count; i++) // HERE\n view->bytes[i] += m;"),
    "bound_of_global": (
        "hoist",
        "extern struct view *current;\n"
        "for (int i = 0; i < current->count; i++) // HERE\n current->bytes[i] += m;",
    ),
    "total_in_memory": (
        "hoist+reassociate",
        "extern float *totals, *weights;\n"
        "for (int i = 0; i < n; i++) { // HERE\n totals[m] += weights[i];\n b[i] += weights[i]; }",
    ),
    "columns": (
        "interchange",
        "for (int j = 0; j < m; j++)\n for (int i = 1; i < m; i++) // HERE\n"
        "x[i][j] = x[i - 1][j] - y[i][j];",
    ),
    "flat_columns": (
        "interchange",
        "int i, j;\nfor (j = 0; j < m; j++) {\n for (i = 1; i < m; i++) { // HERE\n"
        "int at = i * m + j; p[at] = p[at - m] + q[at]; } }",
    ),
    "column_sums": (
        "interchange",
        "for (int j = 0; j < m; j++) {\n float sum = b[j]; // starts\n"
        "for (int k = 0; k < m; k++) // HERE\n sum += x[k][j] * c[k];\n a[j] = sum; }",
    ),
    "triangle": (
        "interchange",
        "for (int j = 0; j < m; j++)\n for (int i = j + 1; i < m; i++) // HERE\n"
        "x[i][j] = x[i - 1][j] + y[i][j];",
    ),
    "other_triangle": (
        "interchange",
        "for (int j = 2; j < m; j++)\n for (int i = 1; i <= j - 1; i++) // HERE\n"
        "x[i][j] = x[i - 1][j] + y[i][j];",
    ),
    "backward": (
        "distribute",
        "for (int i = 1; i < n; i++) { // HERE\n"
        "a[i] = b[i - 1] * c[i];\n b[i] = b[i + 1] - c[i]; }",
    ),
    "beside_recurrence": (
        "distribute",
        "for (int i = 1; i < n; i++) { // HERE\n float t = b[i] * c[i] + 1;\n"
        "a[i] = t - a[i - 1];\n c[i] = t * 2; }",
    ),
    "overwritten": (
        "read-ahead",
        "for (int i = 0; i < n; i++) { // HERE\n a[i] = b[i] * c[i];\n b[i] = a[i] * a[i + 1]; }",
    ),
    "two_uses": (
        "distribute",
        "float t;\nfor (int i = 1; i < n; i++) { // HERE\n"
        "t = a[i] + b[i];\n a[i] = t + c[i - 1];\n t = c[i] * b[i];\n c[i] = t; }",
    ),
    "mirrored": (
        "interchange",
        "for (int j = 3; j < m; j++) {\n y[3][j] = 0;\n for (int k = 0; k < m; k++) // HERE\n"
        "y[3][j] += x[k][3] * x[k][j];\n y[j][3] = y[3][j]; }",
    ),
    "edges": (
        "peel",
        "for (int i = 0; i < n; i++) // HERE\n"
        "a[i] = (i > 0 ? q[i - 1] : 0) + (i == n - 1 ? 1 : q[i + 1]);",
    ),
    "wrapped": (
        "peel",
        "int last = n + 5, before = n + 9;\nfor (int i = 0; i < n; i++) { // HERE\n"
        "a[i] = b[last] + b[before]; before = last; last = i; }\ns = last + 2 * before;",
    ),
    "mode": (
        "unswitch",
        "for (int i = 1; i < n; i++) { // HERE\n if (m > 7) a[i] = a[i - 1] + 1;\n"
        "else a[i] = b[i] * 3; }",
    ),
    "halves": (
        "unswitch",
        "for (int i = 0; i < n; i++) { // HERE\n if (i + 1 < m) a[i] += q[i];\n"
        "else a[i] -= p[i]; }",
    ),
    "pivot": ("split-range", "for (int i = 0; i < n; i++) // HERE\n a[i] = a[m] + b[i];"),
    "search": (
        "split-exit",
        "for (int i = 0; i < n; i++) // HERE\n if (q[i] > m) return i;",
    ),
    "work_until": (
        "split-exit",
        "int i;\nfor (i = 0; i < n; i++) { // HERE\na[i] += b[i];\n if (c[i] > m) break; }\ns = i;",
    ),
    "match": (
        "split-exit",
        "int i = 0;\nwhile (i < n && q[i] <= m) // HERE\n i++;\ns = i;",
    ),
    "largest": (
        "lanes",
        "s = -INFINITY;\nfor (int i = 0; i < n; i++) // HERE\n s = q[i] > s ? q[i] : s;",
    ),
    "place_of_least": (
        "skip-blocks",
        "int at = -1;\nfor (int i = 0; i < n; i++) // HERE\n if (q[i] < s) { s = q[i]; at = i; }\n"
        "s += 100 * at;",
    ),
    "masked": (
        "select",
        "for (int i = 0; i < n; i++) // HERE\n if (b[i] > 0) a[i] += q[i];\n"
        "else if (b[i] < -1) c[i]++;",
    ),
}

# The rewrite would change these, or the code shows that its promise does not hold.
WITHHELD = {
    "diagonal": (
        "interchange",
        "for (int j = 0; j < m - 1; j++)\n for (int i = 1; i < m; i++) // HERE\n"
        "x[i][j] = x[i - 1][j + 1] + 1;",
    ),
    "cycle": (
        "distribute",
        "for (int i = 1; i < n; i++) { // HERE\n a[i] = b[i - 1] + 1;\n b[i] = a[i] - c[i]; }",
    ),
    "second_name": (
        "distribute",
        "float *r = p + 1;\nfor (int i = 1; i < n; i++) { // HERE\n"
        "r[i] = b[i - 1] + 1;\n b[i] = p[i + 1] - c[i]; }",
    ),
    "guarded": (
        "select",
        "for (int i = 0; i < n; i++) // HERE\n if (i * 3 < m && b[i] > 0) p[i] = q[i * 3];",
    ),
    "terminated": (
        "split-exit",
        "for (int i = 0; i < n; i++) // HERE\n if (view->bytes[i] == 0) return i;",
    ),
    "compensated": (
        "reassociate",
        "float e = 0;\nfor (int i = 0; i < n; i++) { // HERE\n"
        "float v = q[i] - e, t = s + v; e = (t - s) - v; s = t; }",
    ),
    "last_match": (
        "interchange",
        "for (int j = 0; j < m; j++)\n for (int i = 1; i < m; i++) { // HERE\n"
        "x[i][j] = x[i - 1][j] - y[i][j];\n if (y[i][j] > 1) s = i * ROW + j; }",
    ),
    "guarded_by_flag": (
        "select",
        "for (int i = 0; i < n; i++) { // HERE\n int inside = i >= m;\n"
        "if (inside && b[i] > 0) p[i] = c[i - m]; }",
    ),
    "window": (
        "unswitch",
        "unsigned first = m;\nfor (int i = 1; i < n; i++) { // HERE\n"
        "if (i - first < 9) a[i] = a[i - 1] + 1;\n else a[i] = b[i] * 3; }",
    ),
    "bound_with_fraction": (
        "distribute",
        "for (int i = 1; i < n * 0.5; i++) { // HERE\n float t = b[i] * c[i] + 1;\n"
        "a[i] = t - a[i - 1];\n c[i] = t * 2; }",
    ),
    "index_in_macro": (
        "hoist",
        "#define AT (i + m)\nextern float *totals, *weights;\nint i;\n"
        "for (i = 0; i < n; i++) // HERE\n totals[AT] = s = weights[i] - s * s;",
    ),
    "own_pragma": (
        "force",
        "#pragma clang loop distribute(enable)\n"
        "for (int i = 0; i < n; i++) // HERE\n view->bytes[i] /= m + 1;",
    ),
    "infinite": (
        "-ffinite-math-only",
        "s = -INFINITY;\nfor (int i = 0; i < n; i += 2) // HERE\n s = q[i] > s ? q[i] : s;",
    ),
}

DRIVER = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
enum { ROW = 48 };
struct view { unsigned char *bytes; int count; float total; };
float a[4096], b[4096], c[4096], x[ROW][ROW], y[ROW][ROW];
static float p[4096], q[4096];
static unsigned char bytes[4096];
static float *const arrays[] = {a, b, c, p, q, (float *)x, (float *)y};
struct view *current;
float *totals = p, *weights = q;
typedef float kernel_type(int, int, float *, const float *, struct view *);
static unsigned bits_of(float value) {
  unsigned bits = 1;
  if (value == value && value != 0)
    memcpy(&bits, &value, 4);
  return bits;
}
static void try(const char *name, kernel_type *kernel) {
  static const int sizes[] = {0, 1, 2, 3, 5, 15, 16, 17, 47, 63, 64, 65, 129, 256, 257, 700};
  unsigned long hash = 0;
  for (int round = 0; round < 64; round++) {
    unsigned state = round;
    for (int k = 0; k < 7; k++)
      for (int i = 0; i < (k < 5 ? 1500 : ROW * ROW); i++) {
        state = state * 1664525 + 1013904223;
        int range = (state >> 8) % 300 ? 5 : 99;
        arrays[k][i] = (int)(state >> 20) % range - range / 2;
        bytes[i] = state >> 24;
      }
    struct view view = {bytes, sizes[round % 16], 0};
    current = &view;
    float result = kernel(sizes[round % 16], round * 7 % 39, p, q, &view);
    hash = hash * 1000003 + bits_of(result);
    for (int k = 0; k < 7; k++)
      for (int i = 0; i < ROW * ROW; i++)
        hash = hash * 1000003 + bits_of(arrays[k][i]) + bytes[i];
  }
  printf("%s %lx\\n", name, hash);
}
int main(void) {
"""


class Kernels:
    """Records the kernels, and asks `why` about each."""

    def __init__(self, project, bodies):
        need("patch")
        need_llvm(22)
        self.project, self.rows = project, {}
        texts = {n: HEAD.replace("NAME", n) + f"{b}\nreturn s;\n}}\n" for n, b in bodies.items()}
        for name, text in texts.items():
            project.write(f"k/{name}.c", text)
        calls = "".join(f'kernel_type {n}; try("{n}", {n});\n' for n in bodies)
        project.write("driver.c", DRIVER + calls + "}\n")
        project.run("clang-22 -O1 -c driver.c")
        project.record("cd k && clang-22 -O2 -ffp-contract=off -c *.c")
        for row in project.json("why", "--loops", "--try", "999", "--limit", "0")["rows"]:
            lines = texts[row["function"]].splitlines()
            if "HERE" in lines[row["line"] - 1]:
                self.rows[row["function"]] = row

    def results(self):
        """Without optimization, so that only the source decides."""
        self.project.run("clang-22 -ffp-contract=off -fsanitize=bounds driver.o k/*.c -o app -lm")
        return dict(line.split() for line in self.project.run("./app").stdout.splitlines())

    def results_after_patches(self):
        patches = "".join(row["patch"] or "" for row in self.rows.values())
        self.project.run("patch -p1 --fuzz=0", input=patches)
        return self.results()


def taken(row):
    return next(("+".join(e["assumptions"]) for e in row["experiments"][::-1]
                 if e["change"] == row["advice"]), None)  # fmt: skip


@pytest.fixture(scope="module")
def known(tmp_path_factory, request):
    """Has the kernels of the tests that were selected."""
    tests = [item for item in request.session.items if "known" in item.fixturenames]
    names = [item.callspec.params["name"] for item in tests]
    project = Project(tmp_path_factory.mktemp("rewrites") / "project")
    kernels = Kernels(project, {name: (KERNELS | WITHHELD)[name][1] for name in names})
    return kernels, kernels.results(), kernels.results_after_patches()


# test_c_rewrites_random.py runs every rewrite.
@pytest.mark.parametrize("name", in_matrix_unless(list(KERNELS)[::3], KERNELS))
def test_a_rewrite_is_found_and_keeps_the_results(known, name):
    kernels, before, after = known
    row = kernels.rows[name]
    assert (row["status"], taken(row)) == ("verified", KERNELS[name][0])
    assert before[name] == after[name]
    flags = shlex.join(row["edit"]["flags"])
    remarks = kernels.project.run(f"clang-22 -O2 {flags} -Rpass=vectorize -c k/{name}.c").stderr
    assert "vectorized loop" in remarks or "SLP vectorized" in remarks


@pytest.mark.parametrize("name", WITHHELD)
def test_a_rewrite_is_withheld(known, name):
    kernels, before, after = known
    for experiment in kernels.rows[name]["experiments"]:
        words = experiment["change"].replace("`", " ").split()
        assert WITHHELD[name][0] not in experiment["assumptions"] + words
    assert before[name] == after[name]
