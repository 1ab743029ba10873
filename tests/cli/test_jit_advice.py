"""The causes and fixes of loops in Julia and Numba."""

import re
import socket

import pytest
from harness import in_matrix_unless, need, need_adapter, need_julia, numba_python
from jit_cases import JULIA, NUMBA

JULIAS = in_matrix_unless(["julia"], ["julia", "julia-1.12"])
PYTHONS = in_matrix_unless(["python-numba-0.68"], ["python-numba-0.68", "python-numba-0.61"])


def julia_command(julia, script):
    need_julia(julia)
    return [julia, "--startup-file=no", script]


def python_command(python, script):
    need(python)
    need_adapter(15 if python.endswith("0.61") else 22)
    return [python, script]


def added(row):
    return "\n".join(line for line in (row["patch"] or "").splitlines() if line.startswith("+"))


def row_on(project, file, line, *options):
    """A loop that Julia has cloned may have a second row, for the clone that was vectorized."""
    rows = project.json("why", f"{file}:{line}", "--loops", *options)["rows"]
    return next(row for row in rows if row["line"] == line)


def check_cases(project, command, text):
    """Checks each marked loop, and that the script prints the same with all patches applied."""
    file = command[-1]
    project.write(file, text)
    printed = project.record(command, "-q").stdout
    rows = project.json("why", file, "--loops", "--try", "0", "--limit", "0")["rows"]
    found, wanted, patches = {}, {}, []
    for number, line in enumerate(text.splitlines(), 1):
        if not (mark := re.search(r"#: (\S+) => (not )?(.*)", line)):
            continue
        kind, is_negated, edit = mark.groups()
        row = next(row for row in rows if row["line"] == number)
        new = re.sub(r"#: .*", "", added(row))
        is_right = not new if edit == "nothing" else (edit in new) != bool(is_negated)
        found[line] = (row["cause_kind"], edit if is_right else new)
        wanted[line] = (kind, edit)
        patches += [row["patch"]] if row["patch"] else []
    assert found == wanted
    for patch in reversed(patches):
        project.run(["patch", "-p1", "--fuzz=3"], input=patch)
    assert project.run(command).stdout == printed


@pytest.mark.parametrize("julia", JULIAS)
def test_julia_causes_and_edits(project, julia):
    check_cases(project, julia_command(julia, "cases.jl"), JULIA)


@pytest.mark.parametrize("python", PYTHONS)
def test_numba_causes_and_edits(project, python):
    check_cases(project, python_command(python, "cases.py"), NUMBA)


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("command", "program", "file", "text"),
    [
        (julia_command, "julia", "cases.jl", JULIA),
        (python_command, "python-numba-0.68", "cases.py", NUMBA),
    ],
    ids=["julia", "numba"],
)
def test_each_edit_is_verified_by_the_changed_script(project, command, program, file, text):
    project.write(file, text)
    project.record(command(program, file))
    for number, line in enumerate(text.splitlines(), 1):
        if re.search(r"#: \S+ => (?!not)", line):
            assert row_on(project, file, number, "--try", "1")["status"] == "verified", line


@pytest.mark.parametrize("julia", JULIAS)
def test_julia_fixes_are_verified_by_what_they_remove(project, julia):
    project.record(julia_command(julia, "sites/runtime.jl"))
    for line, blamed, edit, result in [
        (4, "`scale` on line 5 is a global", "const scale", "no dynamic dispatch"),
        (11, "`B[i, j]` on line 12 jumps", "for i in axes(A, 1)", "adjacent elements"),
        (18, "the slice `A[:, j]` on line 19", "sum(@view A[:, j])", "does not allocate"),
    ]:
        row = row_on(project, "runtime.jl", line)
        assert blamed in row["cause"] and edit in added(row) and result in row["result"]
        assert row["status"] == "verified" and row["promise"]
    for row in project.json("why", "runtime.jl:19", "--loops", "--try", "0")["rows"]:
        assert "@simd" not in f"{row['advice']} {row['hint']}"  # these loops are `sum`'s


def test_a_step_range_needs_simd_and_a_trial_changes_no_file(project):
    text = (project / "jit/stride.jl").read_text()
    project.write("kernel.jl", text)
    project.write("main.jl", 'include("kernel.jl")\nwrite("log.txt", "new")\n')
    project.record(julia_command("julia", "main.jl"))
    project.write("log.txt", "mine")
    row = row_on(project, "kernel.jl", 3)
    assert (row["cause_kind"], row["status"]) == ("step-range", "verified")
    assert "@inbounds @simd for" in added(row) and "vectorized loop" in row["result"]
    assert ((project / "log.txt").read_text(), (project / "kernel.jl").read_text()) == (
        "mine",
        text,
    )


@pytest.mark.matrix
def test_a_view_that_makes_the_script_throw_is_not_advised(project):
    project.write(
        "ends.jl",
        """\
@noinline ends(v::Vector) = v[1] + v[end]
function sum_ends(A)
    s = 0.0
    for j in axes(A, 2)
        s += ends(A[:, j])
    end
    s
end
Base.invokelatest(sum_ends, ones(9, 9))
""",
    )
    project.record(julia_command("julia", "ends.jl"))
    row = row_on(project, "ends.jl", 4)
    assert (row["cause_kind"], row["status"], row["patch"]) == ("allocation", "no-fix", None)


@pytest.mark.matrix
def test_a_script_cannot_overwrite_a_file_in_a_trial(project):
    project.write("main.jl", 'write("log.txt", "new")\ninclude("jit/stride.jl")\n')
    project.record(julia_command("julia", "main.jl"))
    project.write("log.txt", "mine")
    row = row_on(project, "stride.jl", 3)
    assert row["status"] == "untried" and "Permission denied" in row["caveat"]
    assert (project / "log.txt").read_text() == "mine"


def test_a_trial_reaches_no_server(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        project.write(
            "main.jl",
            f'using Sockets\nclose(connect(ip"127.0.0.1", {port}))\ninclude("jit/stride.jl")\n',
        )
        project.record(julia_command("julia", "main.jl"))
        server.setblocking(False)
        server.accept()[0].close()  # the recorded run did connect
        row = row_on(project, "stride.jl", 3)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert row["status"] == "untried" and "EACCES" in row["caveat"]
    assert "@simd for" in added(row)


def test_a_cell_gets_an_edit_but_its_session_is_not_run_again(project):
    need_julia()
    kernel = 'include_string(Main, read("jit/stride.jl", String), "In[2]"); exit()'
    project.record(["julia", "--startup-file=no", "-i", "-e", kernel], input="")
    row = row_on(project, "In[2]", 3)
    assert row["status"] == "untried" and "interactive session" in row["caveat"]
    assert "@simd for" in added(row)


@pytest.mark.parametrize("python", PYTHONS)
def test_a_signed_index_is_made_unsigned(project, python):
    project.record(python_command(python, "jit/signed_index.py"))
    row = row_on(project, "signed_index.py", 7)
    assert (row["cause_kind"], row["status"]) == ("signed-index", "verified")
    assert "range(np.uint64(start), np.uint64(stop))" in added(row)


def test_a_prange_body_keeps_its_lines(project):
    project.record([numba_python(), "jit/parallel.py"])
    [row] = project.json("why", "parallel.py:7", "--loops")["rows"]
    assert (row["line"], row["outcome"]) == (7, "vectorized")
    assert row["function"].startswith("f.<parallel loop 1>(")


@pytest.mark.matrix
def test_prange_is_advised_only_without_a_dependence(project):
    project.write(
        "orbits.py",
        """\
import numpy as np
from numba import njit
@njit
def apart(out, a):
    for i in range(len(a)):
        x = a[i]
        for _ in range(100):
            x = 3.7 * x * (1 - x) if x > 0.1 else np.sin(x)
        out[i] = x
@njit
def chained(out, a):
    for i in range(1, len(a)):
        x = out[i - 1]
        for _ in range(100):
            x = 3.7 * x * (1 - x) if x > 0.1 else np.sin(x)
        out[i] = x
apart(np.ones(9), np.ones(9)), chained(np.ones(9), np.ones(9))
""",
    )
    project.record([numba_python(), "orbits.py"])
    row = row_on(project, "orbits.py", 7)
    assert row["status"] == "verified"
    for edit in ("import njit, prange", "@njit(parallel=True)", "for i in prange(len(a))"):
        assert edit in added(row)
    assert row_on(project, "orbits.py", 14)["patch"] is None
