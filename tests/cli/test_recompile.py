"""Running the build's own compiler again, for modules of the portable tier."""

import re
import shutil
import sqlite3

import pytest
from harness import OPTSCOPE, in_matrix_unless, need, need_llvm, need_rust, snapshot
from test_why_advice import apply, compile_command, is_optimized
from why_cases import CXX, C
from why_cases_rust_zig import RUST

PORTABLE = {"OPTSCOPE_TIER": "portable"}
CASES = {case.file: case for case in C + CXX + RUST}
NOT_YOURS = "you did not record it on this machine"


def record(project, command, *flags):
    project.record(command, *flags, env=PORTABLE)
    assert {row["tier"] for row in project.sql("select tier from modules")} == {"portable"}


def why(project, place, *arguments):
    (row,) = project.json("why", place, "--loops", *arguments)["rows"]
    return row


def check_case(project, case, major):
    """As test_why_advice.py checks the worker. Returns the assumptions that were verified."""
    need(f"clang-{major}")
    (project / case.file).write_bytes(case.text.encode())
    record(project, compile_command(case, major))
    kind = "--calls" if case.callee else "--loops"
    (row,) = project.json("why", f"{case.file}:{case.line}", kind)["rows"]
    assert (project / case.file).read_bytes() == case.text.encode()
    assert {experiment["scope"] for experiment in row["experiments"]} == {"compiler"}
    if not row["verified"]:
        return row["status"]
    taken = [e for e in row["experiments"] if e["works"] and row["advice"].startswith(e["change"])]
    assert not is_optimized(project, case, major)
    assert is_optimized(project, case, major, apply(project, case, row))
    return "+".join(taken[-1]["assumptions"])


@pytest.mark.parametrize("file", in_matrix_unless(["norms.c", "in_place.c", "never.rs"], CASES))
def test_the_compiler_verifies_what_the_worker_does(project, file):
    if file.endswith(".rs"):
        need_rust()
    expected = CASES[file].fix or "no-fix"
    assert check_case(project, CASES[file], 22) == expected


@pytest.mark.parametrize("major", in_matrix_unless([14], [14, 23]))
def test_a_clang_without_an_adapter_gets_the_same_advice(project, major):
    need(f"clang-{major}")
    record(project, f"clang-{major} -O2 -c loops.c")
    rows = project.json("why", "loops.c", "--loops")["rows"]
    assert {row["function"]: row["advice"] for row in rows if row["verified"]} == {
        "brighten": "declare `im` restrict",
        "dot": "allow reordering with `#pragma clang fp reassociate(on)`",
        "roots": "build with `-fno-math-errno`",
    }


def test_none_of_the_users_files_is_written(project):
    need("clang-22")
    record(
        project,
        "clang-22 -O2 -g -gsplit-dwarf -c loops.c -o out.o -MD -MF out.d -MJ out.json -ftime-trace"
        " -ftest-coverage -fstack-usage -fsave-optimization-record --serialize-diagnostics out.dia"
        " -save-stats=obj -Wall",
    )
    assert len(list(project.path.glob("out.*"))) >= 8
    before = snapshot(project.path)
    assert why(project, "loops.c:18")["advice"] == "build with `-fno-math-errno`"
    assert project.json("replay")["rows"][0]["exact"]
    assert snapshot(project.path) == before and not list(project.tmp.iterdir())


def test_the_kernel_refuses_a_write_that_optscope_does_not_know_of(project):
    need("clang-22")
    flags = "-mllvm -opt-bisect-limit=9 -mllvm -opt-bisect-print-ir-path=stop.ll"
    record(project, f"clang-22 -O2 -c loops.c {flags}")
    assert "define" in (project / "stop.ll").read_text()
    project.write("stop.ll", "mine")
    project.optscope("replay", status=None)
    assert (project / "stop.ll").read_text() == "mine"


def test_it_compiles_the_recorded_text_and_notices_other_changes(project):
    """The driver also links here, so only the front end's arguments are recorded."""
    need("clang-22")
    project.write("src/sum.h", CASES["sum.c"].text.replace("double sum", "static double sum"))
    project.write("src/factor.h", "#define FACTOR 3\n")
    main = "double a[99];\nint main(int n, char **v) { return FACTOR * sum(a, n); }\n"
    project.write("src/a.c", f'#include "sum.h"\n#include "factor.h"\n{main}')
    record(project, "cd src && clang-22 -O2 a.c -o a")
    project.write("src/sum.h", "#error edited\n")
    (project / "src/a.c").unlink()
    row = why(project, "sum.h:3")
    assert row["verified"] and row["patch"].startswith("--- a/src/sum.h")
    assert project.json("replay")["rows"][0]["exact"]
    project.write("src/factor.h", "#define FACTOR 5\n")
    assert "a header" in project.optscope("replay", status=1).stdout
    project.write("src/factor.h", "#error edited\n")
    assert "factor.h:1:2: error: edited" in why(project, "sum.h:3")["caveat"]


def test_a_change_that_does_not_compile_is_left_out(project):
    need("clang-22")
    project.write("a.c", CASES["sum.c"].text)
    record(project, "clang-22 -O2 -gline-tables-only -ffp-eval-method=source -c a.c")
    row = why(project, "a.c:3")
    assert any("does not compile" in each["result"] for each in row["experiments"])
    assert row["verified"] and "reassociate" not in row["patch"]


@pytest.mark.matrix
def test_cargo_gets_its_variables_and_keeps_its_files(project):
    need_rust()
    package = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'
    project.write("a/Cargo.toml", f"{package}[profile.release]\ndebug = 1\nincremental = true\n")
    project.write("a/src/lib.rs", 'pub mod b;\npub const NAME: &str = env!("CARGO_PKG_NAME");\n')
    project.write("a/src/b.rs", CASES["stir.rs"].text)
    record(project, "cd a && cargo build --release --offline")
    before = snapshot(project.path)
    (row,) = project.json("why", f"b.rs:{CASES['stir.rs'].line}", "--calls")["rows"]
    assert row["verified"] and "#[inline(always)]" in row["patch"]
    assert snapshot(project.path) == before and not list(project.tmp.iterdir())


# ---- Someone else's recording


def programs_run_by(project, *arguments):
    need("strace")
    trace = "strace -f --seccomp-bpf -e trace=execve -o calls".split()
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    done = project.run([*trace, OPTSCOPE, *arguments], env=env, status=None)
    programs = re.findall(r'execve\("(.*?)"', (project / "calls").read_text())
    return programs[1:], " ".join((done.stdout + done.stderr).split())


def record_as_another_user(project, command, *flags):
    env = PORTABLE | {"XDG_CACHE_HOME": str(project / "their-cache")}
    project.record(command, *flags, env=env)


def test_a_foreign_recording_runs_nothing(project):
    need("clang-22")
    record_as_another_user(project, "clang-22 -O2 -c loops.c")
    for command in ["why", "history dot", "ir dot --asm", "replay", "dump -d d --after-all"]:
        programs, said = programs_run_by(project, *command.split())
        assert programs == [] and NOT_YOURS in said, command
    row = why(project, "loops.c:8")
    assert (row["status"], row["cause_kind"]) == ("untried", "float-order") and row["advice"]
    assert "Next: optscope top" in project.optscope("why", "--slow").stdout


@pytest.mark.parametrize("column", ["program", "directory", "frontend_command"])
def test_an_edited_command_is_not_run(project, column):
    need("clang-22")
    record(project, "clang-22 -O2 -c loops.c")
    with sqlite3.connect(project / "optscope.db") as database:
        database.execute(f"UPDATE process SET {column} = replace({column}, '/', '//')")
    programs, said = programs_run_by(project, "replay")
    assert programs == [] and NOT_YOURS in said


def test_foreign_rows_do_not_inherit_trust(project):
    need("clang-22")
    record_as_another_user(project, "clang-22 -O2 -c loops.c -o theirs.o", "-o", "theirs.db")
    shutil.copy(project / "theirs.db", project / "optscope.db")
    record(project, "clang-22 -O2 -c main.c", "--update")
    rows = project.optscope("replay", "--csv", status=1).stdout
    assert re.search(rf"false.*loops\.c.*{NOT_YOURS}", rows) and re.search(r"true.*main\.c", rows)

    # A merge keeps the first text of a source, which is here theirs.
    project.write("loops.c", (project / "loops.c").read_text() + "// mine\n")
    record(project, "clang-22 -O2 -c loops.c -o mine.o", "-o", "mine.db")
    project.optscope("merge", "theirs.db", "mine.db", "-o", "both.db")
    row = why(project, "loops.c:8", "-i", "both.db", "--module", "#2")
    assert "loops.c is not one that you recorded" in str(row["experiments"])


# ---- IR


@pytest.mark.parametrize("major", in_matrix_unless([14], [14, 22, 23]))
def test_history_and_ir(project, major):
    need(f"clang-{major}")
    record(project, f"clang-{major} -O2 -c loops.c")
    rows = project.json("history", "grow")["rows"]
    assert all(row["exact"] for row in rows) and rows[-1]["form"] == "mir"
    assert "<4 x i32>" not in project.optscope("ir", "grow", "--before", "LoopVectorize").stdout
    assert "<4 x i32>" in project.optscope("ir", "grow", "--after", "LoopVectorize").stdout
    assembly = project.optscope("ir", "dot", "--asm").stdout.splitlines()
    direct = project.run(f"clang-{major} -O2 -S loops.c -o -").stdout
    assert sum("mulss" in line for line in assembly) > 1
    assert all(line in direct for line in assembly if "mulss" in line)
    project.optscope("replay", "--object", "again.o")
    assert (project / "again.o").read_bytes() == (project / "loops.o").read_bytes()
    for command in ("blame loops.c:9", "repro dot"):
        said = project.optscope(*command.split(), status=2).stderr
        assert "needs an adapter" in said and ("optscope setup" in said) == (major > 14)


def test_history_and_dump_agree_with_the_adapter(project):
    need_llvm(22)
    answers = []
    for env in ({}, PORTABLE):
        project.record("clang-22 -O2 -c loops.c", "--fresh", env=env)
        rows = project.json("history", "dot")["rows"]
        rows = [*(row for row in rows if row["form"] == "ir"), rows[-1]]  # LLVM prints no analysis
        steps = [[row[key] for key in ("pass", "run", "instructions", "blocks")] for row in rows]
        project.run("rm -rf d")
        project.optscope("dump", "-d", "d", "--function", "dot", "--after", "SROAPass")
        dumps = [path.read_text().split() for path in sorted((project / "d").rglob("*.ll"))]
        answers.append((steps, [[w for w in dump if w[0] not in "!#"] for dump in dumps]))
    assert answers[0] == answers[1] and len(answers[0][0]) > 20 and len(answers[0][1]) > 1


def test_the_compiler_stands_in_for_a_missing_worker(project):
    need_llvm(22)
    project.record("clang-22 -O2 -c loops.c")
    expected = project.json("blame", "loops.c:29")["rows"]
    with sqlite3.connect(project / "optscope.db") as database:
        database.execute("UPDATE process SET llvm_version = '99.0.0'")
    rows = project.json("blame", "loops.c:29")["rows"]
    assert [row["diff"] for row in rows] == [row["diff"] for row in expected] != []
