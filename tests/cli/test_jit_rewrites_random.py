"""Every rewrite of a random loop of Julia or Numba computes what the loop did."""

import re
import textwrap

import pytest
from harness import need
from rewriting import Chance, assert_same_results, rewrites_of, seeds, with_originals

SIZES = "[(0, 0), (0, 3), (1, 1), (3, 0), (3, 4), (5, 5), (6, 3)]"

JULIA_HEAD = """function NAME(A, B, x, y, counts, kept, n, m)
    s = 1.0
    t = 2.0
BODY
    s + RESULT
end
"""
JULIA_TYPES = "Main.NAME(" + "Array{Float64, 2}, " * 2 + "Array{Float64, 1}, " * 2
JULIA_TYPES += "Array{Int64, 1}, Array{Any, 1}, Int64, Int64)"

# All numbers are small multiples of a half, whose sums are exact in any order.
JULIA_DRIVER = f"""function run(kernel)
    for (n, m) in {SIZES}
        A, B = [Float64[(7i + k * j) % 5 for i in 1:8, j in 1:8] for k in 1:2]
        data = (A, B, A[:, 2], B[3, :], collect(1:8), [])
        try
            result = kernel(data..., n, m)
            print(hash(string(result + 0.0, data)), " ")
        catch
            print("fails ")
        end
    end
    println()
end
"""

PYTHON_HEAD = """from numba import njit
@njit
def NAME(A, B, x, y, counts, kept, n, m):
    s = 1.0
    t = 2.0
BODY
    return s + RESULT
"""
PYTHON_TYPES = "NAME(" + "array(float64, 2d, C), " * 2 + "array(float64, 1d, C), " * 2
PYTHON_TYPES += "array(int64, 1d, C), ListType[array(float64, 1d, C)], int64, int64)"

# Without Numba, a `prange` runs backwards. That shows a dependence more surely than threads do.
WITHOUT_NUMBA = """import sys, types
numba = sys.modules["numba"] = types.ModuleType("numba")
numba.njit = lambda function=None, **options: function or (lambda function: function)
numba.prange = lambda *bounds: reversed(range(*bounds))
List = list
"""
WITH_NUMBA = "from numba.typed import List\n"
PYTHON_DRIVER = f"""import zlib
import numpy as np
def run(kernel):
    for n, m in {SIZES}:
        A, B = (np.fromfunction(lambda i, j: (7 * i + k * j) % 5, (8, 8)) for k in (1, 2))
        data = (A, B, A[:, 2].copy(), B[3].copy(), np.arange(8), List([np.ones(8), np.ones(8)]))
        try:
            result = kernel(*data, n, m)
            values = np.concatenate([[result], *(a.ravel() for a in [*data[:-1], *data[-1]])])
            print(zlib.crc32((values + 0.0).tobytes()), end=" ")
        except (IndexError, ValueError, UnboundLocalError):
            print("fails", end=" ")
    print()
"""


class Writer(Chance):
    """Writes Python. `as_julia` translates it."""

    def near(self, name):
        return name + self.pick(*[""] * 6, " + 1", " - 1")

    def element(self):
        i, j = self.near("i"), self.near("j")
        grid = self.pick("A", "A", "B")
        rare = (f"{grid}[{j}, {i}]", f"{grid}[2, {j}]", f"row[{j}]", f"row[{i}]", "counts[j]")
        return self.pick(*[f"{grid}[{i}, {j}]"] * 7, f"x[{i}]", f"y[{j}]", self.pick(*rare))

    def statement(self):
        value = self.pick(self.element(), f"{self.element()} - {self.element()}", "0.5 * x[i] + t")
        store = f"{self.element()} {self.pick('=', '+=')} {value}"
        return self.pick(
            *[store] * 6,
            f"{self.pick('y[j]', 'counts[j]')} += {value}",
            f"s {self.pick('+=', '-=', '= s +', '= s -')} {value}",
            f"s = max(s, {value})",
            f"t = {value}",
            block(f"if {self.element()} > 2", self.pick(store, f"t = {value}")),
        )

    def nest(self):
        inner = self.pick(*["range(1, n)"] * 3, "range(0, n)", "range(j, n)", "range(1, j)")
        outer = self.pick("range(1, m)", "range(1, m)", "range(0, m)", "range(m, 0, -1)")
        first = self.pick("", "", "", "s = 0.0", "t = x[j]", "y[j] = 0", "row = B[j]")
        after = self.pick("", "", "", "y[j] = s", "counts[j] = s", "x[j] += t")
        body = [self.statement() for _ in range(self.pick(1, 1, 2))]
        view = self.pick("x.copy()", "A[2]", "A[:, 1]", "B[3]")
        nest = block(
            f"for j in {outer}", first, block(f"for i in {inner}", *body, mark=True), after
        )
        return f"row = {view}\n{nest}"

    def scratch(self):
        size = self.pick("8", "len(x)", "m + 3", "n - 1", "counts[9 - 2 * n] + 3")
        made = f"part = np.{self.pick('zeros', 'ones')}({size})"
        kept = self.pick("part", "part", "part[:]", "part.reshape(-1)", "part.copy()")
        use = self.pick(
            *["s += part[1]"] * 3,
            f"kept[j % 2] = {kept}",
            f"kept.append({kept})",
            f"s += row[1]\nrow = {kept}",
        )
        loop = block("for j in range(1, n)", made, "part[1] += x[j]", use, mark=True)
        return f"row = x.copy()\n{loop}"

    def rows(self):
        view = f"row = A[{self.pick('j', 'j', '2', 'j - 1', 'counts[j] % 2')}]"
        change = self.pick("row += B[j]", "row *= 2\nrow += x", "y[j] = row[2]", "row[1] = j")
        return block("for j in range(1, n)", view, change, "x[j] = row[1]", mark=True)

    def body(self):
        return textwrap.indent(self.pick(*[self.nest] * 6, self.scratch, self.rows)(), "    ")


def block(head, *statements, mark=False):
    lines = textwrap.indent("\n".join(filter(None, statements)), "    ")
    return f"{head}:{'  # HERE' if mark else ''}\n{lines}\n#end"


def as_python(body):
    return re.sub(r"\n *#end", "", body).replace("HERE", f"HERE {PYTHON_TYPES}")


def as_julia(body):
    for pattern, replacement in [
        (r":(  # HERE)?\n", r"\1\n"),
        ("#end", "end"),
        (r"range\(m, 0, -1\)", "m:-1:2"),
        (r"range\([01], (\w)\)", r"2:\1"),
        (r"range\(j, n\)", "j:n"),
        (r"\b([AB])\[([^],[]+), ([^][]+)\]", r"\1[\3, \2]"),
        (r"\b([AB])\[((?:[^],[]|\[j\])+)\]", r"\1[:, \2]"),
        (r"row = (A\[2|B\[:, j|A\[1)", r"row = @view \1"),
        (r"(\w+)\.copy\(\)", r"copy(\1)"),
        (r"part\.reshape\(-1\)", "vec(part)"),
        (r"part\[:\]", "view(part, :)"),
        (
            r"kept\.append\(|kept\[j % 2\] = (.*)",
            lambda m: f"push!(kept, {m[1] + ')' if m[1] else ''}",
        ),
        (r"row ([+*])=", r"row .\1="),
        (r"np\.", ""),
        (r"len\(", "length("),
        ("HERE", f"HERE {JULIA_TYPES}"),
    ]:
        body = re.sub(pattern, replacement, body)
    return body


def random_versions(project, seed, count, head, translate, ending):
    writer = Writer(seed)
    originals = {
        f"loop{number}{ending}": head.replace("BODY", translate(writer.body())).replace(
            "RESULT", writer.pick("0", "0", "t")
        )
        for number in range(count)
    }
    return with_originals(originals, rewrites_of(project, originals))


def check(project, command, driver, versions):
    texts = [v.text.replace("NAME", f"f{n}") + f"run(f{n})\n" for n, v in enumerate(versions)]
    project.write(command[-1], driver + "".join(texts))
    assert_same_results(versions, project.run(command).stdout.splitlines())
    return {version.remedy for version in versions}


@pytest.mark.parametrize("seed", seeds(12))
def test_julia(project, seed):
    need("julia")
    versions = random_versions(project, seed, 100, JULIA_HEAD, as_julia, ".jl")
    command = ["julia", "--startup-file=no", "--compile=min", "-O0", "all.jl"]
    tried = check(project, command, JULIA_DRIVER, versions)
    assert tried >= {"interchange", "local-sum", "reuse-array", "view", "simd"}


@pytest.mark.parametrize("seed", seeds(12))
def test_python_without_numba(project, seed):
    need("python-numba-0.68")
    versions = random_versions(project, seed, 400, PYTHON_HEAD, as_python, ".py")
    tried = check(project, ["python-numba-0.68", "all.py"], WITHOUT_NUMBA + PYTHON_DRIVER, versions)
    assert tried >= {"interchange", "local-sum", "reuse-array", "prange"}


@pytest.mark.matrix
def test_numba(project):
    """Numba takes about a second for each function, and checks no index."""
    need("python-numba-0.68")
    versions = random_versions(project, 1, 60, PYTHON_HEAD, as_python, ".py")
    versions = [v for v in versions if v.remedy != "fastmath-flags" and "9 - 2" not in v.text]
    tried = check(project, ["python-numba-0.68", "all.py"], WITH_NUMBA + PYTHON_DRIVER, versions)
    assert tried >= {"interchange", "prange"}
