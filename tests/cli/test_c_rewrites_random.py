"""Every rewrite of a random C loop computes what the loop did, on all sizes that are tried."""

import pytest
from harness import need
from rewriting import Chance, assert_same_results, rewrites_of, seeds, with_originals

REMEDIES = {"hoist", "wide-index", "interchange", "distribute", "read-ahead", "carry", "peel"}
REMEDIES |= {"unswitch", "split-range", "split-exit", "lanes", "skip-blocks", "select", "add-last"}

# The rewrites are shown floats. The compiler is given unsigned numbers in their place, which wrap
# around, so that sums are exact in any order.
HEAD = """typedef float number;
enum { ROW = 24 };
#define HALF 0x80000000u
struct view { number *items, *next, total; int count; };
extern number a[1024], b[1024], c[1024], x[ROW][ROW], y[ROW][ROW];
number NAME(int n, int m, number *p, struct view *view) {
  number s = 0, t = 1;
  int last = 7, filled = 0, i = 0;
BODY
  return s + last + filled + RESULT;
}
"""

DRIVER = """#include <stdio.h>
typedef unsigned number;
enum { ROW = 24 };
struct view { number *items, *next, total; int count; };
number a[1024], b[1024], c[1024], x[ROW][ROW], y[ROW][ROW], p[1024], items[1024], out[4096];
typedef number kernel_type(int, int, number *, struct view *);
static void try(kernel_type *kernel) {
  static const int sizes[] = {0, 2, 3, 4, 5, 6, 18, 19, 65, 66, 67, 140, 258, 259, 280};
  number *const arrays[] = {a, b, c, p, items, (number *)x, (number *)y, out}, hash = 0, state = 1;
  for (int round = 0; round < 30; round++) {
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < ROW * ROW; i++, state = state * 1664525 + 1013904223)
        arrays[k][i] = round % 2 && state % 97 ? state / 2 : state;
    struct view view = {items, out, 5, sizes[round % 15]};
    hash += kernel(view.count, round * 7 % 21, p, &view);
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < ROW * ROW; i++)
        hash = hash * 1000003 + arrays[k][i] + view.total + (view.next - out);
  }
  printf("%x\\n", hash);
}
int main(void) {
"""


class Writer(Chance):
    def near(self, name):
        return name + self.pick("", "", "", " + 1", " - 1", " + 2", " - 2")

    def in_row(self):
        index = self.pick(*[self.near("i")] * 12, "m", "2 * i", "last", "n - i + 2")
        return self.pick(*[f"{name}[{index}]" for name in "aabbc"], f"view->items[{index}]")

    def in_grid(self):
        i, j = self.near("i"), self.near("j")
        grid = self.pick("x", "y")
        rare = self.pick(f"{grid}[{j}][{i}]", f"{grid}[3][{j}]", f"{grid}[{j}][3]", "p[i + j]")
        return self.pick(*[f"{grid}[{i}][{j}]"] * 4, f"p[({i}) * ROW + {j}]", f"a[{j}]", rare)

    def test(self, element):
        on_counter = self.pick("i > 3", "i == 2", "i >= 3", "i < m", "i != n - 1", "i + 2 <= n")
        return self.pick(f"{element()} > HALF", f"{element()} < t", on_counter, "m > 9")

    def statement(self, element):
        terms = [self.pick(element(), element(), "t") for _ in range(self.pick(1, 2, 2, 3))]
        value = self.pick(" + ", " - ", " * ").join(terms)
        plain = f"{element()} {self.pick('=', '=', '+=')} {value};"
        branch = f"if ({self.test(element)})"
        return self.pick(
            *[plain] * 9,
            f"t = {value};",
            f"t = {element()}; {plain}",
            f"s += {value};",
            f"view->total += {value};",
            f"*view->next = {value}; view->next++;",
            f"{branch} {plain}",
            f"{branch} {{ {plain} }} else {{ t = {value}; s++; }}",
            f"{element()} = {self.test(element)} ? {value} : 3;",
            f"{element()} = ({self.test(element)} ? -2 : {value}) / 2;",
        )

    def statements(self, element, most):
        return "\n".join(self.statement(element) for _ in range(self.chance.randint(1, most)))

    def loop(self):
        up = self.pick("i = 2; i < n; i++", "i = 2; i <= n; ++i", "i = 2; i < view->count; i++")
        head = self.pick(up, up, up, up, "i = n; i >= 2; i--", "i = 2; i <= n; i += 2")
        item = self.in_row()
        first = self.pick(f"number t = {item};", f"t = {item};", "", "")
        leaves = f"if ({item} > HALF) {self.pick('break;', 'return s + i;')}"
        ending = self.pick("", "", "", "last = i;", leaves, f"if ({item} > t) p[filled++] = i;")
        body = self.pick(
            *[f"{first}\n{self.statements(self.in_row, 3)}\n{ending}"] * 10,
            f"if ({item} > s) {{ s = {item}; last = i; }}",
            f"s = {item} > s ? {item} : s;",
            f"a[i] = a[m] + {item};",
            f"a[i] = a[i - 1] - {item} + a[i - 2];",
        )
        return f"for ({self.pick('int ', 'unsigned ', '')}{head}) {{ // HERE\n{body}\n}}"

    def nest(self):
        head = self.pick(
            *["i = 2; i < m; i++"] * 3,
            "i = m; i >= 2; i--",
            f"i = {self.pick('j', 'j + 1')}; i < m; i++",
            f"i = 2; i {self.pick('<', '<=')} {self.pick('j', 'j - 1')}; i++",
        )
        outside = [self.pick("a[{}]", "b[{}]", "x[3][{}]").format(self.near("j")) for _ in "12"]
        first = self.pick(f"number t = {outside[0]};", f"t = {outside[0]};", "", "")
        after = self.pick("", "", f"{outside[1]} = t;", f"{outside[1]} += y[j][3];")
        body = self.statements(self.in_grid, 2)
        inner = f"for ({self.pick('int ', '')}{head}) {{ // HERE\n{body}"
        outer = self.pick("j = 2; j < m; j++", "j = 2; j <= m; j++", "j = m; j > 1; j--")
        return f"for (int {outer}) {{\n{first}\n{inner}\n}}\n{after}\n}}"

    def kernel(self):
        body = self.loop() if self.chance.random() < 0.55 else self.nest()
        return HEAD.replace("BODY", body).replace("RESULT", self.pick("0", "0", "0", "t", "i"))


@pytest.mark.parametrize("seed", seeds(19))
def test_random_loops_keep_their_results(project, seed):
    need("clang-22")
    writer = Writer(seed)
    originals = {f"loop{number}.c": writer.kernel() for number in range(300)}
    rewrites = [each for each in rewrites_of(project, originals) if "#pragma" not in each.text]
    versions = with_originals(originals, rewrites)
    shared = HEAD[: HEAD.index("number NAME")]
    functions = [
        v.text.replace(shared, "").replace("NAME", f"f{n}") for n, v in enumerate(versions)
    ]
    project.write("loops.c", shared.replace("float", "unsigned") + "".join(functions))
    calls = "".join(f"kernel_type f{n}; try(f{n});\n" for n in range(len(versions)))
    project.write("driver.c", DRIVER + calls + "}\n")
    project.run("clang-22 -O1 -fno-inline -c driver.c && clang-22 -w driver.o loops.c -o app")
    assert_same_results(versions, project.run("./app").stdout.splitlines())
    assert {version.remedy for version in versions} >= REMEDIES
