"""What makes Julia and Numba compile less. Each edit is applied, and then run."""

import pytest
from harness import need_julia, numba_python

SLICE = """\
import numba
import numpy as np


@numba.njit
def set_row(table, row):
    table[0, :] = row


table = np.zeros((2, 3))
set_row(table, np.arange(3.0))
print(table.tolist())
"""


def changes(project, kind):
    return project.json("why", "--build", "--try", "0", "--kind", kind)["rows"]


def apply(project, row):
    project.run(["patch", "-p1"], input=row["edit"]["patch"])


def compiled(project):
    return {row["function"] for row in project.functions() if not row["wrapper"]}


def test_numba_slice_assignment_and_cache(project):
    command = [numba_python(), "model.py"]
    project.write("model.py", SLICE)
    output = project.record(command).stdout
    before = compiled(project)
    first = project.json("why", "--slow", "--try", "0")["rows"][0]
    assert (first["kind"], first["file"], first["line"]) == ("library", "model.py", 7)
    assert "shape error" in first["cause"] and "loop" in first["advice"]
    rows = project.json("top", "--inclusive")["rows"]
    (line,) = (row for row in rows if row["line"] == 7)

    (row,) = changes(project, "library")
    apply(project, row)
    assert project.record(command, "--fresh").stdout == output
    gone = {name for name in before - compiled(project) if name.startswith("numba.")}
    assert len(gone) > 20 and 0.9 * len(gone) <= line["pulled_in"] <= len(before)

    (row,) = changes(project, "cache")
    apply(project, row)
    assert "@numba.njit(cache=True)\n" in (project / "model.py").read_text()
    assert project.run(command).stdout == output
    assert "data loaded" in project.run(command, env={"NUMBA_DEBUG_CACHE": "1"}).stdout


@pytest.mark.matrix
def test_numba_edits_are_withheld_where_they_would_be_wrong(project):
    project.write(
        "model.py",
        "import numpy as np\nfrom numba import njit\n"
        "@njit(cache=False)\ndef shift(a):\n    a[1:] = a[:-1]\n"
        "@njit(fastmath=True)\ndef twice(x):\n    return 2 * x\n"
        "@njit()\ndef call(f, x):\n    return f(x)\n"
        "shift(np.zeros(4))\ncall(twice, 1.0)\n",
    )
    project.record([numba_python(), "model.py"])
    (row,) = changes(project, "library")
    assert row["line"] == 5 and not row["edit"]["patch"]
    for row in changes(project, "cache"):
        added = [line for line in row["edit"]["patch"].splitlines() if line.startswith("+@")]
        assert added == ["+@njit(fastmath=True, cache=True)"]


@pytest.mark.matrix
def test_numba_stores_through_index_arrays_are_kept(project):
    command = [numba_python(), "model.py"]
    project.write(
        "model.py",
        """\
import numpy as np
from numba import njit
@njit
def put(a, rows, mask, b):
    a[rows, :] = b
    a[mask, :] = b
    for i in range(1):
        i = rows + 4
        a[i, :] = b
    for k in range(2):
        a[k + 7, :] = b[k]
a = np.zeros((9, 2))
put(a, np.array([0, 2]), np.arange(9) % 4 == 1, np.ones((2, 2)))
print(a.tolist())
""",
    )
    output = project.record(command).stdout
    (row,) = (row for row in changes(project, "library") if row["edit"]["patch"])
    removed = [line for line in row["edit"]["patch"].splitlines() if line.startswith("- ")]
    assert removed == ["-        a[k + 7, :] = b[k]"]
    apply(project, row)
    assert project.run(command).stdout == output


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("options", "is_cached"),
    [("error_model=sys.argv[1]", False), ("**OPTIONS", False), ("fastmath={'nsz'}", True)],
)
def test_numba_cache_needs_literal_options(project, options, is_cached):
    project.write(
        "model.py",
        "import sys\nfrom numba import njit\nOPTIONS = {'error_model': sys.argv[1]}\n"
        f"@njit({options})\ndef divide(a, b):\n    return a / b\n"
        "@njit\ndef invert(x):\n    return divide(1.0, x)\n"
        "try:\n    print(invert(0.0))\nexcept ZeroDivisionError:\n    print('raised')\n",
    )
    project.record([numba_python(), "model.py", "numpy"])
    rows = changes(project, "cache")
    for row in rows:
        apply(project, row)
    project.run([numba_python(), "model.py", "numpy"])
    assert project.run([numba_python(), "model.py", "python"]).stdout == "raised\n"
    assert bool(rows) == is_cached


JULIA = ["julia", "--startup-file=no", "app.jl"]
SORTING = """\
function ranked(v)
    w = v .* 2
    return sort(w)
end
@noinline function note(x, names)
    text = Base.inferencebarrier(repr)(x)::String
    for part in split(text, ",")
        push!(names, lpad(strip(part), 8))
    end
end
names = String[]
for x in Any[1, 2.0, "a", 'c', :s, true, nothing, 0x1, Int32(1), missing]
    note(x, names)
end
println(ranked(Float32[3, 1, 2]), names)
"""


def test_julia_sort_and_nospecialize(project):
    need_julia()
    project.write("app.jl", SORTING)
    output = project.record(JULIA).stdout
    before = compiled(project)
    first = project.json("why", "--slow", "--try", "0")["rows"][0]
    assert (first["kind"], first["file"], first["line"]) == ("library", "app.jl", 3)
    assert "sort" in first["cause"]
    (line,) = (row for row in project.json("top", "--inclusive")["rows"] if row["line"] == 3)
    assert line["pulled_in"] >= len([name for name in before if name.startswith("Base.Sort.")]) > 5

    (sorting,) = (row for row in changes(project, "library") if row["line"] == 3)
    (marking,) = changes(project, "template")
    apply(project, sorting)
    apply(project, marking)
    assert "function note(@nospecialize(x), names)" in (project / "app.jl").read_text()
    assert project.record(JULIA, "--fresh").stdout == output
    after = compiled(project)
    assert [len([n for n in names if n.startswith("Main.note(")]) for names in (before, after)] == [
        10,
        1,
    ]
    assert not [name for name in after if "Radix" in name]


@pytest.mark.matrix
def test_julia_sort_keeps_the_results_of_other_types(project):
    need_julia()
    project.write(
        "app.jl",
        "const MergeSort = 1\nordered(x) = sort(x)\nfalling(x) = sort(x; rev=true)\n"
        "doubled(x) = sort(x .* 2)\nlisted(x) = sort(collect(Int16, x))\n"
        "for f in (ordered, falling, doubled, listed), x in Any[Float32[3, 1, 2], 1:5]\n"
        "    println(repr(Base.invokelatest(f, x)))\nend\n",
    )
    output = project.record(JULIA).stdout
    (row,) = (row for row in changes(project, "library") if row["edit"]["patch"])
    apply(project, row)
    lines = (project / "app.jl").read_text().splitlines()
    assert ["alg=" in line for line in lines[1:5]] == [True, True, False, True]
    assert project.run(JULIA).stdout == output


@pytest.mark.matrix
def test_julia_sort_is_left_where_the_file_has_its_own(project):
    need_julia()
    project.write("app.jl", "struct Card end\nBase.sort(v::Vector{Card}) = v\n" + SORTING)
    project.record(JULIA)
    (row,) = (row for row in changes(project, "library") if row["line"] == 5)
    assert not row["edit"]["patch"]


@pytest.mark.matrix
def test_julia_precompile_statements(project):
    need_julia()
    project.write(
        "Stats/Project.toml", 'name = "Stats"\nuuid = "7c2d5b1e-0d3a-4a57-9a53-1f0e6d7c8b90"\n'
    )
    project.write("Stats/src/Stats.jl", 'module Stats\n\ninclude("ranks.jl")\n\nend # module\n')
    project.write("Stats/src/ranks.jl", "function distinct(v)\n    length(Set(v))\nend\n")
    project.write(
        "app.jl",
        "using Stats\nstruct Own end\n"
        "println(Stats.distinct(Float32[3, 1]), Stats.distinct([Own()]))\n",
    )
    project.env |= {"JULIA_LOAD_PATH": str(project), "JULIA_DEPOT_PATH": str(project / "depot")}
    output = project.record(JULIA).stdout
    (row,) = changes(project, "cache")
    assert row["file"] == "Stats/src/Stats.jl"
    apply(project, row)
    assert "Own" not in (project / "Stats/src/Stats.jl").read_text()
    assert project.run(JULIA).stdout == output
    project.record(JULIA, "--fresh")
    assert {name for name in compiled(project) if name.startswith("Stats.")} == {
        "Stats.distinct(Array{Main.Own, 1})"
    }
    project.write("Stats/src/ranks.jl", "")  # as on a system for which the method is not defined
    project.run([*JULIA[:2], "-e", "using Stats"])
