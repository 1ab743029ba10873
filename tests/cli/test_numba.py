"""Numba and llvmlite, under `optscope record` and through the Python package."""

import json
import shutil
from pathlib import Path

import pytest
from harness import BUILD, need, numba_python

TOTAL = "total(array(float64, 1d, C))"
PACKAGE = {"PYTHONPATH": str(BUILD / "lib/optscope/python")}


@pytest.fixture
def python():
    return numba_python()


def test_remarks_are_on_python_lines_and_ir_is_live(project, python):
    project.record([python, "-I", "jit/numba_missed_vec.py"], "--collect", "+ir")
    assert project.summary()["warnings"] == []
    rows = project.remarks("numba_missed_vec.py", "--pass", "loop-vectorize")
    found = {(row["function"], row["name"]): row["line"] for row in rows}
    assert (found[TOTAL, "MissedDetails"], found[TOTAL, "CantReorderFPOps"]) == (8, 9)
    assert found["total_fast(array(float64, 1d, C))", "Vectorized"] == 16
    assert (TOTAL, "Vectorized") not in found

    rows = {row["function"]: row for row in project.functions("--module", "total")}
    assert [rows[TOTAL + mark]["wrapper"] for mark in ("", " [cpython wrapper]")] == [
        None,
        "cpython",
    ]
    assert rows[TOTAL]["instructions_before"] > rows[TOTAL]["instructions_after"] > 0
    (module,) = project.top("module", "--module", "total")
    assert (module["host"], module["phase"], module["opt_level"]) == ("numba", "jit", "O3")
    passes = [row["pass"] for row in project.json("history", "total")["rows"]]
    assert passes.index("SROAPass") < passes.index("X86 DAG->DAG Instruction Selection")
    assert "fadd double" in project.optscope("ir", "total", "--step", "1").stdout


def test_instruction_selection_on_a_wide_wrapper(project, python):
    project.record([python, "jit/numba_wide_tuple.py"], "--collect", "time")
    worst = project.top("pair", "--limit", "1")[0]
    assert (worst["pass"], worst["wrapper"]) == ("X86 DAG->DAG Instruction Selection", "cfunc")
    assert worst["function"].startswith("echo(UniTuple(UniTuple(array(float64, 1d, C) x 4) x 12))")


def test_the_machine_code_is_the_same(project, python):
    # Addresses and hashes of Python objects find their way into the code.
    command = ["setarch", "-R", python, "jit/numba_varied.py"]
    project.env["PYTHONHASHSEED"] = "0"

    def outcome(done):
        objects = sorted(file.name for file in project.path.glob("object*.o"))
        code = project.run(
            ["llvm-objdump-22", "-s", "-j", ".text", "-j", ".ltext", *objects]
        ).stdout
        contents = [line for line in code.splitlines() if line.startswith(" ")]
        sizes = project.run(["llvm-size-22", "-A", *objects]).stdout
        assert len(contents) > 200 and ".debug" not in sizes
        return done.stdout, done.stderr, contents

    plain = outcome(project.run(command))
    assert outcome(project.record(command, "--quiet", "--collect", "+bytes")) == plain
    assert any(row["line"] for row in project.remarks("numba_varied.py", "--pass", "inline"))
    sizes = {row["symbol"]: row["code_bytes"] for row in project.functions("--module", "total")}
    emitted = [project.symbol_sizes(file.name) for file in project.path.glob("object*.o")]
    assert {symbol: size for symbol, size in sizes.items() if size} in emitted
    assert "half(float64) [ufunc wrapper]" in {row["function"] for row in project.functions()}


USES_PACKAGE = """
import json, optscope
from numba import njit
from numba.misc.llvm_pass_timings import ProcessedPassTimings
import llvmlite.binding as llvm

def compile(name):
    scope = {}
    exec(f"def {name}(x): return x * 3", scope)
    return njit(scope[name])(2)

def passes(*names):
    module = llvm.parse_assembly("define i32 @f(i32 %x) { %y = add i32 %x, 0  ret i32 %y }")
    machine = llvm.Target.from_default_triple().create_target_machine()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options())
    manager = llvm.create_new_module_pass_manager()
    for name in names:
        getattr(manager, f"add_{name}_pass")()
    manager.run(module, builder)

def fails(call):
    try:
        call()
    except optscope.Error as error:
        return str(error)

def names_in(report):
    return [row.pass_name for row in ProcessedPassTimings(report).list_records()]

compile("before")
with optscope.record("kept.db") as recording:
    compile("inside")
    early = fails(recording.functions)
compile("after")
with optscope.record() as empty:
    pass

unstarted = fails(optscope.finish_pass_timing)
optscope.start_pass_timing()
compile("timed")
first = optscope.finish_pass_timing()
passes("instruction_combine")
optscope.start_pass_timing()
passes("simplify_cfg", "simplify_cfg")
second = optscope.finish_pass_timing()
print(json.dumps({
    "functions": recording.functions(), "shown": repr(recording), "empty": empty.functions(),
    "errors": [early, unstarted], "first": names_in(first), "second": names_in(second),
    "warnings": recording.warnings,
}))
"""


# LLVM's own timers now and then lose the name of one of these: see docs/jits.md.
BACK_END = {"Greedy Register Allocator", "X86 DAG->DAG Instruction Selection", "CodeGen Prepare"}


def check_reports(answer, back_end_passes=3):
    assert all(answer["errors"]) and answer["empty"] == []
    assert len(answer["first"]) == len(set(answer["first"]))
    assert "InstCombinePass" in answer["first"]
    assert len(BACK_END & set(answer["first"])) >= back_end_passes
    assert [name for name in answer["second"] if name.endswith("Pass")] == ["SimplifyCFGPass"]


@pytest.mark.parametrize("under_record", [False, True])
def test_the_package(project, python, under_record):
    project.write("script.py", USES_PACKAGE)
    run = project.record if under_record else project.run
    answer = json.loads(run([python, "script.py"], env=PACKAGE).stdout)
    check_reports(answer)
    assert answer["functions"] == project.functions("-i", "kept.db") and answer["warnings"] == []
    assert {row["template"].split(".")[-1] for row in answer["functions"]} == {"inside"}
    assert "inside(int64)" in answer["shown"] and list(project.tmp.iterdir()) == []
    if under_record:
        assert {"before", "inside", "after", "timed"} <= set(project.module_names())


def copy_llvmlite(project, python, change):
    found = project.run([python, "-c", "import llvmlite; print(llvmlite.__file__)"]).stdout
    folder = Path(found.strip()).parent
    shutil.copytree(
        folder, project / "copy/llvmlite", ignore=shutil.ignore_patterns("*.so", "tests")
    )
    library = "binding/libllvmlite.so"
    project.run(["llvm-objcopy-22", change, folder / library, f"copy/llvmlite/{library}"])
    project.env["PYTHONPATH"] = f"{project}/copy:{PACKAGE['PYTHONPATH']}"


def test_a_stripped_library_falls_back_on_llvmlites_timers(project, python):
    copy_llvmlite(project, python, "--strip-all")
    # Numba is told to use the same timers, and they must still work for it.
    script = (project / "jit/numba_missed_vec.py").read_text()
    script += "print(total.get_metadata(total.signatures[0])['llvm_pass_timings'].get_total_time())"
    project.write("timed.py", script)
    for timed in ("0", "1"):
        done = project.record([python, "timed.py"], env={"NUMBA_LLVM_PASS_TIMINGS": timed})
        (warning,) = project.summary()["warnings"]
        assert "is stripped" in warning and "no remarks" in warning
        pairs = {(row["pass"], row["function"]) for row in project.top("pair", "--module", "total")}
        assert ("SROAPass", TOTAL) in pairs and {(name, "(module)") for name in BACK_END} & pairs
        assert project.functions("--function", "total")[0]["instructions_before"] is None
    assert float(done.stdout) > 0
    project.write("script.py", USES_PACKAGE)
    check_reports(json.loads(project.run([python, "script.py"]).stdout), back_end_passes=1)


def test_an_llvm_that_fails_the_check_is_not_touched(project, python):
    copy_llvmlite(project, python, "--strip-symbol=_ZNK4llvm5Value7getNameEv")
    project.record([python, "jit/numba_missed_vec.py"])
    assert "lacks _ZNK4llvm5Value7getNameEv" in project.warnings() and project.top("pass")


def test_an_llvm_without_an_adapter(project, python):
    script = "import llvmlite.binding as b; b.llvm_version_info = (99, 1, 0)\n"
    project.write("newer.py", script + (project / "jit/numba_missed_vec.py").read_text())
    project.record([python, "newer.py"])
    assert "no adapter for LLVM 99" in project.warnings() and "total" in project.module_names()


def test_the_cache_and_a_forked_worker(project, python):
    script = """
import multiprocessing, numba
@numba.njit(cache=True)
def cached(x): return x + 1
@numba.njit
def in_child(x): return x + 2
cached(1)
child = multiprocessing.get_context("fork").Process(target=in_child, args=(1.5,))
child.start(); child.join()
"""
    project.write("forks.py", script)
    project.run([python, "forks.py"])
    project.record([python, "forks.py"])
    (warning,) = project.summary()["warnings"]
    assert "from its cache" in warning
    names = {row["function"] for row in project.functions()}
    assert "in_child(float64)" in names and "cached(int64)" not in names


def test_other_pythons_see_nothing_of_it(project, python):
    script = "import ctypes, sys; ctypes.CDLL(None).puts; print(sorted(sys.modules), sys.path)"
    project.assert_unchanged_by_recording(f"{python} -X dev -c '{script}'", [])


LEGACY_TIMES = """
import time, llvmlite.binding as llvm
run, spent = llvm.ModulePassManager.run, []
def timed(*arguments):
    start = time.thread_time_ns()
    run(*arguments)
    spent.append(time.thread_time_ns() - start)
llvm.ModulePassManager.run = timed
exec(open("jit/numba_missed_vec.py").read())
print(sum(spent))
"""


@pytest.mark.matrix
def test_a_numba_on_the_legacy_pass_manager_without_an_adapter(project):
    need(python := "python-numba-0.60")
    project.write("timed.py", LEGACY_TIMES)
    done = project.record([python, "timed.py"], "--quiet")
    (warning,) = project.summary()["warnings"]
    assert "no adapter for LLVM 14" in warning and "only the total times" in warning
    pairs = {(row["pass"], row["function"]) for row in project.top("pair", "--module", "total")}
    assert {("(all function passes)", TOTAL), ("(all module passes)", "(module)")} <= pairs
    assert ("(all code generation)", "(module)") in pairs and done.stderr == ""
    (ours,) = (row for row in project.top("pass") if row["pass"] == "(all module passes)")
    assert 0.5 * int(done.stdout) < ours["self_ns"] <= int(done.stdout)


def test_an_llvmlite_that_cannot_be_attached_to_is_named(project, python):
    script = "import llvmlite.binding as b; del b.llvm_version_info\n"
    script += "b.initialize_native_target(); b.Target.from_default_triple().create_target_machine()"
    said = project.record([python, "-c", script]).stderr
    assert "cannot attach to this version" in said and "llvm_version_info" in said
    assert "up to date" not in said
