"""The rewrites of C and C++ loops: each is found, and the loop still computes what it did."""

import random
import shlex

import pytest
from harness import Project, need, need_llvm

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
    "bound_of_copy": (
        "hoist",
        "struct view *own = view + (m > 99);\nview = 0;\n"
        "for (int i = 0; i < own->count; i++) // HERE\n own->bytes[i] += m;",
    ),
    "total_in_memory": (
        "hoist+reassociate",
        "float *to = p + m; const float *from = q;\n"
        "for (int i = 0; i < n; i++) { // HERE\n to[m] += from[i]; b[i] = from[i]; }",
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
        "for (int i = 1; i < n; i++) { // HERE\n a[i] = b[i - 1] * c[i];\n b[i] = b[i + 1] - c[i]; }",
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
        "int i;\nfor (i = 0; i < n; i++) { // HERE\n a[i] += b[i];\n if (c[i] > m) break; }\ns = i;",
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
    "wrapping": (
        "wide-index",
        "for (unsigned i = 0; i < (unsigned)n; i++) // HERE\n a[i] = b[2 * i + m] + b[2 * i + m + 1];",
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
static void try(const char *name, float (*kernel)(int, int, float *, const float *, struct view *)) {
  static const int sizes[] = {0, 1, 2, 3, 5, 15, 16, 17, 47, 63, 64, 65, 129, 256, 257, 700};
  unsigned long hash = 0;
  for (int round = 0; round < 64; round++) {
    unsigned state = round;
    for (int k = 0; k < 7; k++)
      for (int i = 0; i < (k < 5 ? 1500 : ROW * ROW); i++) {
        state = state * 1664525 + 1013904223;
        arrays[k][i] = (state >> 8) % 300 ? (int)(state >> 20) % 5 - 2 : (int)(state >> 20) % 99 - 49;
        bytes[i] = state >> 24;
      }
    struct view view = {bytes, sizes[round % 16], 0};
    float result = kernel(sizes[round % 16], round * 7 % 39, p, q, &view);
    for (int k = 0; k < 7; k++)
      for (int i = 0; i < ROW * ROW; i++) {
        float value = arrays[k][i] == arrays[k][i] ? arrays[k][i] + result + 0.0f : 0;
        unsigned bits;
        value = value == value ? value : arrays[k][i] == arrays[k][i] ? arrays[k][i] + 0.0f : 0;
        memcpy(&bits, &value, 4);
        hash = hash * 1000003 + bits + bytes[i];
      }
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
        declare = "float {}(int, int, float *, const float *, struct view *);"
        calls = "".join(f'{declare.format(n)} try("{n}", {n});\n' for n in bodies)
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
def known(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("rewrites") / "project")
    kernels = Kernels(project, {name: body for name, (_, body) in (KERNELS | WITHHELD).items()})
    return kernels, kernels.results(), kernels.results_after_patches()


@pytest.mark.parametrize("name", KERNELS)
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
        assert WITHHELD[name][0] not in [
            *experiment["assumptions"],
            *experiment["change"].split("`"),
        ]
        assert WITHHELD[name][0] not in experiment["change"].split()
    assert before[name] == after[name]


def random_statement(chance, element):
    value = " + ".join(chance.choice([element(), element(), "t"]) for _ in range(2))
    plain = f"{element()} {chance.choice(['=', '=', '-='])} {value};"
    test = chance.choice([f"{element()} > 0", "i > 3", "i == 2", "m > 9", "i < m", "i != n - 1"])
    return chance.choice([plain] * 5 + [f"t = {element()};", f"if ({test}) {plain}", "s += t;"])


def random_kernel(chance):
    def shifted(name):
        return name + chance.choice(["", "", "", " + 1", " - 1", " + 2", " - 2"])

    def in_row():
        return f"{chance.choice('aabbc')}[{chance.choice([shifted('i')] * 9 + ['m', '2 * i'])}]"

    def in_grid():
        return chance.choice(
            [f"{chance.choice('xy')}[{shifted('i')}][{shifted('j')}]"] * 4
            + [f"p[({shifted('i')}) * ROW + {shifted('j')}]", f"a[{shifted('j')}]"]
        )

    def outside():
        return f"{chance.choice('ab')}[{shifted('j')}]"

    def statements(element, least, most):
        return "\n".join(
            random_statement(chance, element) for _ in range(chance.randint(least, most))
        )

    if chance.random() < 0.55:
        head = chance.choice(
            ["i = 2; i < n; i++"] * 3 + ["i = n; i >= 2; i--", "i = 2; i <= n; i += 2"]
        )
        first = chance.choice([f"float t = {in_row()};", f"t = {in_row()};", ""])
        return f"float t = 1;\nfor (int {head}) {{ // HERE\n{first}\n{statements(in_row, 1, 3)}\n}}"
    head = chance.choice(
        ["i = 2; i < m; i++"] * 2 + ["i = m; i > 1; i--", "i = j; i < m; i++", "i = 2; i < j; i++"]
    )
    after = chance.choice(["", "", f"{outside()} = t;", f"{outside()} += y[3][{shifted('j')}];"])
    first = chance.choice([f"float t = {outside()};", "", ""])
    return (
        f"float t = 1;\nfor (int j = 2; j < m; j++) {{\n{first}\nfor (int {head}) {{ // HERE\n"
        f"{statements(in_grid, 1, 2)}\n}}\n{after}\n}}"
    )


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(seed, marks=pytest.mark.matrix) for seed in range(2, 12))]
)
def test_random_loops_keep_their_results(project, seed):
    chance = random.Random(seed)
    kernels = Kernels(project, {f"loop{i}": random_kernel(chance) for i in range(16)})
    exact = {n: row for n, row in kernels.rows.items() if "rounded" not in (row["promise"] or "")}
    assert sum(bool(row["patch"]) for row in exact.values()) >= 2
    before, after = kernels.results(), kernels.results_after_patches()
    assert {n: row["patch"] for n, row in exact.items() if before[n] != after[n]} == {}
