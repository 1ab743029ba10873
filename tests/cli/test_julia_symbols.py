"""Methods with equal symbols, as in a Julia that numbers symbols within each module."""

import pytest
import yaml
from harness import need_llvm
from test_formats import julia_record
from test_library import embed

INT, FLOAT = "Tuple{typeof(Main.work), Int64}", "Tuple{typeof(Main.work), Float64}"


def names_by_time(project, *arguments):
    return {row["self_ns"]: row["function"] for row in project.functions(*arguments)}


@pytest.mark.parametrize("files", [["opt.yaml", "names.tsv"], ["opt.yaml"]])
def test_an_import_does_not_guess(project, files):
    project.write(
        "names.tsv",
        f"julia_work_0\t{INT}\njulia_work_0\t{FLOAT}\njulia_rest_0\tTuple{{typeof(Main.rest)}}\n",
    )
    modules = [("julia_work_0", 10), ("julia_rest_0", 20), ("julia_work_0", 30)]
    project.write("opt.yaml", "".join(julia_record(*module) for module in modules))
    project.optscope("import", *files)
    rest = "Main.rest()" if len(files) == 2 else "rest"
    assert names_by_time(project) == {10: "work(?) #1", 20: rest, 30: "work(?) #3"}
    assert len({row["key"] for row in project.functions()}) == 3
    assert "one symbol to several methods" in project.warnings()


def test_an_export_keeps_the_methods_of_two_runs_apart(project):
    for run, signature, time in ("one", INT, 10), ("two", FLOAT, 30):
        project.write(f"{run}/names.tsv", f"julia_work_7\t{signature}\n")
        project.write(f"{run}/opt.yaml", julia_record("julia_work_7", time))
        project.optscope("import", run, "-o", f"{run}.db")
    project.optscope("merge", "one.db", "two.db", "-o", "optscope.db")
    project.optscope("export", "julia", "-o", "out")
    lines = (project / "out/func_names.csv").read_text().splitlines()
    table = dict(line.split("\t") for line in lines)  # as SnoopCompile joins the files
    modules = yaml.safe_load((project / "out/llvm_timings.yaml").read_text())
    assert {m["time_ns"]: table[s] for m in modules for s in m["before"]} == {10: INT, 30: FLOAT}
    project.optscope("import", "out/func_names.csv", "out/llvm_timings.yaml", "-o", "again.db")
    expected = {10: "Main.work(Int64)", 30: "Main.work(Float64)"}
    assert names_by_time(project, "-i", "again.db") == expected


NAME_INT, NAME_FLOAT = (f"name|julia_work_0|{signature}" for signature in (INT, FLOAT))
OPTIMIZE_INT, OPTIMIZE_FLOAT = (f"compile|{name}.bc|default<O2>|a.o" for name in ("int", "float"))


@pytest.mark.parametrize(
    "steps, expected",
    [
        (
            [NAME_INT, OPTIMIZE_INT, NAME_FLOAT, OPTIMIZE_FLOAT],
            ["Main.work(Int64)", "Main.work(Float64)"],
        ),
        (
            [NAME_FLOAT, NAME_INT, OPTIMIZE_INT, OPTIMIZE_FLOAT, NAME_INT, OPTIMIZE_INT],
            ["work(?) #1", "work(?) #2", "Main.work(Int64)"],
        ),
        (
            [NAME_INT, "compile|int.bc|default<O2>", NAME_FLOAT, "compile|int.bc||a.o"],
            ["Main.work(Int64)", "Main.work(Int64)"],
        ),
    ],
)
def test_a_recording_does_not_guess(project, steps, expected):
    """No released Julia repeats a symbol, so a host that calls itself julia stands in for it."""
    need_llvm(22)
    for name in ("int", "float"):
        project.write(f"{name}.c", f"{name} julia_work_0({name} x) {{ return x * 3; }}\n")
        project.run(f"clang-22 -O2 -fPIC -emit-llvm -c {name}.c")
    embed(project, "open|optscope.db||julia", *steps, "close")
    rows = project.sql("SELECT function FROM functions WHERE kind = 'function' ORDER BY module_id")
    assert [row["function"] for row in rows] == expected
    assert ("one symbol to several methods" in project.warnings()) == ("?" in expected[0])
