"""Samples in the code of Julia and Numba, and the sources of cells that are in no file."""

import os
import pty
import subprocess

import pytest
from harness import OPTSCOPE, in_matrix_unless, need, need_adapter, need_julia, numba_python

JULIAS = in_matrix_unless(["julia"], ["julia", "julia-1.12"])
PYTHONS = in_matrix_unless(["python-numba-0.68"], ["python-numba-0.68", "python-numba-0.61"])

# `unused` comes first and looks as promising as `strict`, so only samples can rank it last.
HOT_JULIA = """\
scale = 2.0
square(x) = x * x
function unused(a)
    s = 0.0
    @inbounds for i in eachindex(a)
        s += a[i]
    end
    s
end
function strict(a)
    s = 0.0
    @inbounds for i in eachindex(a)
        s += square(a[i])
    end
    s
end
function dynamic(a)
    s = 0.0
    for i in eachindex(a)
        s += scale * a[i]
    end
    s
end
isempty(ARGS) || Base.invokelatest(sum, Int8[1])  # shifts the numbers in Julia's symbols
Base.invokelatest(unused, ones(9))
Base.invokelatest(strict, ones(9))
Base.invokelatest(dynamic, ones(9))
a = ones(100_000)
isempty(ARGS) || foreach(_ -> Base.invokelatest(strict, a), 1:2000)
isempty(ARGS) || foreach(_ -> Base.invokelatest(dynamic, a), 1:40)
"""

HOT_PYTHON = """\
import os, sys
import numpy as np
from numba import njit
@njit
def square(x):
    return x * x
@njit(cache=True)
def total(a):
    s = 0.0
    for i in range(a.shape[0]):
        s += square(a[i])
    return s
a = np.ones(100_000)
total(a)
if len(sys.argv) > 1:  # all the work is in a forked child, on code that its parent made
    if os.fork() == 0:
        for _ in range(2000):
            total(a)
        os._exit(0)
    os.wait()
"""


@pytest.mark.parametrize("julia", JULIAS)
def test_julia_samples_get_lines_and_rank_loops(project, julia):
    need_julia(julia)
    project.write("hot.jl", HOT_JULIA)
    project.record([julia, "--startup-file=no", "hot.jl"])
    project.optscope("profile", "--", julia, "--startup-file=no", "hot.jl", "work")

    hot = {row["function"]: row for row in project.json("top", "--hot")["rows"]}
    strict = hot["Main.strict(Array{Float64, 1})"]
    assert strict["module_id"] and strict["samples"] > 50
    assert hot.get("(unattributed: in no file)", {"samples": 0})["samples"] < strict["samples"] / 5
    # `x * x` is in Base, inlined into `square`, which is inlined into `strict`.
    lines = [row for row in project.json("top", "--hot", "--by", "line")["rows"] if row["file"]]
    assert any(row["file"].endswith("share/julia/base/float.jl") for row in lines)

    loops = {row["line"]: row["samples"] for row in project.json("why", "--try", "0")["rows"]}
    assert loops[5] == 0
    assert loops[12] >= 0.9 * strict["samples"]
    # Most of the time of a dynamic dispatch is in Julia's runtime, and counts for the line too.
    assert loops[19] > 2 * hot["Main.dynamic(Array{Float64, 1})"]["samples"] > 0

    project.write("hot.jl", "\n" + HOT_JULIA)
    done = project.optscope("profile", "--", julia, "--startup-file=no", "hot.jl", "work")
    assert "hot.jl has changed since it was recorded" in done.stderr


@pytest.mark.parametrize("python", PYTHONS)
def test_numba_samples_get_lines_in_a_forked_child_despite_the_cache(project, python):
    need(python)
    need_adapter(15 if python.endswith("0.61") else 22)
    project.write("hot.py", HOT_PYTHON)
    project.record([python, "hot.py"])
    project.optscope("profile", "--", python, "hot.py", "work")
    rows = project.json("top", "--hot", "--by", "line", "--function", "total")["rows"]
    assert {row["function"] for row in rows} == {"total(array(float64, 1d, C))"}
    by_line = {row["line"]: row["samples"] for row in rows if row["file"] == "hot.py"}
    assert set(by_line) <= {6, *range(7, 13)} and sum(by_line.values()) > 50
    [loop] = project.json("why", "hot.py:10", "--try", "0")["rows"]
    assert loop["samples"] >= 0.9 * sum(by_line.values())  # with those of the inlined line 6


CELL = "f(a) = (s = 0.0; @inbounds for x in a; s += x; end; s); Base.invokelatest(f, ones(9))"


@pytest.mark.parametrize("julia", JULIAS)
def test_a_julia_notebook_keeps_its_cells(project, julia):
    """IJulia runs `julia -i -e ...`, and gives each cell to include_string()."""
    need_julia(julia)
    kernel = 'include_string(Main, ARGS[1], "In[7]"); exit()'
    project.record([julia, "--startup-file=no", "-i", "-e", kernel, CELL], stdin=subprocess.DEVNULL)
    assert CELL in project.optscope("annotate", "In[7]").stdout


@pytest.mark.matrix
@pytest.mark.parametrize("julia", ["julia", "julia-1.12"])
def test_julias_repl_keeps_its_cells(project, julia):
    need_julia(julia)
    terminal, its_side = pty.openpty()
    command = [OPTSCOPE, "record", "-q", "--", julia, "--startup-file=no", "--history-file=no"]
    streams = {"stdin": its_side, "stdout": its_side, "stderr": its_side}
    process = project.start(command, env={"TERM": "xterm"}, **streams)
    os.close(its_side)
    for typed in (CELL, "exit()"):
        seen = b""
        while b"julia>" not in seen or (typed != CELL and b"9.0" not in seen):
            seen += os.read(terminal, 4096)
        os.write(terminal, typed.encode() + b"\r")
    with pytest.raises(OSError):  # the terminal closes
        while os.read(terminal, 4096):
            pass
    assert process.wait() == 0
    assert CELL in project.optscope("annotate", "REPL[1]").stdout


def test_a_python_notebook_keeps_its_cells(project):
    """IPython and Jupyter put a cell into `linecache`, under these two kinds of name."""
    cell = "@njit\ndef total(a):\n    s = 0.0\n    for x in a:\n        s += x\n    return s\n"
    names = ["<ipython-input-3-5f2a>", "/nowhere/ipykernel_12/3456.py"]
    project.write(
        "kernel.py",
        f"""\
import linecache, numpy
from numba import njit
for name in {names!r}:
    text = {cell!r}
    linecache.cache[name] = (len(text), None, text.splitlines(True), name)
    exec(compile(text, name, "exec"))
    total(numpy.ones(9))
""",
    )
    project.record([numba_python(), "kernel.py"])
    for name in names:
        assert "for x in a:" in project.optscope("annotate", name).stdout
