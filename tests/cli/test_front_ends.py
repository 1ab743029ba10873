"""flang, ldc, PostgreSQL and other users of LLVM's C API; and programs that compile nothing."""

import os
import pwd
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, need, need_llvm

POSTGRES = "/usr/lib/postgresql/15/bin"


def sizes(project):
    return {row["symbol"]: row["bytes"] for row in project.json("size")["rows"]}


def passes_on(project, function):
    return {row["pass"] for row in project.top("pass", "--function", function, "--limit", "0")}


@pytest.mark.matrix
@pytest.mark.parametrize("flang", ["flang-new-19", "flang-22"])
def test_flang(project, flang):
    need(flang)
    project.assert_unchanged_by_recording(f"{flang} -O2 -c sums.f90", ["sums.o"])
    assert project.module_names() == ["sums.f90"]
    assert {row["function"] for row in project.functions()} == {"sums::total", "sums::total::twice"}
    assert sizes(project) == project.symbol_sizes("sums.o")
    assert "Compile with -gline-tables-only" in project.warnings()

    project.record(f"{flang} -O2 -gline-tables-only -c sums.f90")
    assert project.warnings() == ""
    shown = project.optscope("annotate", "sums.f90").stdout
    assert "'sums::total::twice' inlined into 'sums::total'" in shown
    (row,) = project.json("why", "--loops")["rows"]
    assert (row["line"], row["cause_kind"]) == (9, "float-order")


def test_ldc(project):
    need("ldc2", "c++filt")
    project.assert_unchanged_by_recording("ldc2 -O2 --gline-tables-only -c sums.d", ["sums.o"])
    assert project.module_names() == ["sums.d"] and project.warnings() == ""
    theirs = project.symbol_sizes("sums.o")
    assert sizes(project) == theirs
    names = project.run(["c++filt", "--format=dlang", *theirs]).stdout.splitlines()
    assert {row["function"] for row in project.functions()} == set(names)
    assert "sums.largest!().largest" in {row["template"] for row in project.top("template")}
    # One of each: the function passes, the module passes and the code generator.
    wanted = {"Lower 'expect' Intrinsics", "Loop Vectorization", "Greedy Register Allocator"}
    assert wanted <= passes_on(project, "sums.total")
    shown = project.optscope("annotate", "sums.d").stdout
    assert "'sums.largest!(int).largest(int[])' inlined into 'sums.both(int[], long[])'" in shown
    assert "sum += value" in shown


@pytest.mark.matrix
def test_postgres(project):
    need(f"{POSTGRES}/postgres")
    # The server refuses to run as root, and another user may not be able to reach our folders.
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="optscope-postgres-") as name:
        folder = Path(name)
        shutil.copytree(BUILD / "lib/optscope", folder / "lib/optscope")
        (folder / "bin").mkdir()
        shutil.copy(BUILD / "bin/optscope-sanitized", folder / "bin/optscope")
        os.chown(folder, user or -1, -1)
        query = "SELECT sum(n * 3) FROM generate_series(1, 10) n WHERE n > 2"
        settings = f"-k {folder} -c listen_addresses= -c jit_above_cost=0"
        (folder / "session").write_text(
            f"pg_ctl -s -D data -l log -o '{settings}' start\n"
            f"psql -XAt -h {folder} postgres -c '{query}' -c 'SET jit_optimize_above_cost = 0'"
            f" -c '{query}' -c 'EXPLAIN ANALYZE {query}'\n"
            "pg_ctl -s -D data stop\n"
        )
        command = f"cd {folder} && initdb -N data >/dev/null && bin/optscope record -- sh session"
        env = {"PATH": f"{POSTGRES}:/usr/bin:/bin", "TMPDIR": name, "XDG_CACHE_HOME": name}
        lines = project.run(command, env=env, user=user).stdout.splitlines()
        shutil.copy(folder / "optscope.db", project.path)
    assert lines[:3] == ["156", "SET", "156"] and project.warnings() == ""
    (count,) = (int(line.split()[1]) for line in lines if "Functions:" in line)
    modules = project.sql("SELECT * FROM modules")
    assert [(m["host"], m["phase"], m["functions"]) for m in modules] == [
        ("postgres", "jit", count)
    ] * 3
    assert all(m["optimizer_ns"] and m["codegen_ns"] and m["complete"] for m in modules)
    assert {name.split("_")[0] for name in sizes(project)} == {"evalexpr", "deform"}


def build_c_api_user(project, major):
    need(f"llvm-config-{major}")
    config = f"llvm-config-{major}"
    project.run(f"gcc programs/c_api.c -o c_api $({config} --cflags --ldflags --libs)")


def test_the_c_api_is_recorded(project):
    build_c_api_user(project, 22)
    output, _, _ = project.assert_unchanged_by_recording("./c_api passes lljit", [])
    assert output == "module\nobject\n42\n" and project.other_warnings() == []
    assert project.module_names() == ["made"]
    assert {"InstCombinePass", "Greedy Register Allocator"} <= passes_on(project, "answer")
    assert list(sizes(project)) == ["answer"]


@pytest.mark.parametrize(
    ("steps", "seen"),
    [("passes mcjit", "InstCombinePass"), ("mcjit passes", "Live DEBUG_VALUE analysis")],
)
def test_what_a_tier_cannot_see_is_named(project, steps, seen):
    need_llvm(22)
    build_c_api_user(project, 22)
    assert project.assert_unchanged_by_recording(f"./c_api {steps}", [])[0] == "42\n"
    assert seen in passes_on(project, "answer")
    (warning,) = project.other_warnings()
    assert f"LLVM 22 compiled in {project}/c_api (1 run) was not recorded" in warning


def test_programs_that_only_link_llvm_raise_no_alarm(project):
    need("llvm-ar-22", "clang-format-22", "ldc2", "ld.lld-22", "clang-14")
    build_c_api_user(project, 22)
    project.run("clang-22 -c main.c mixed.c")
    project.record(
        "clang-22 -O1 -c loops.c && llvm-ar-22 rc a.a main.o && llvm-nm-22 a.a && ./c_api &&"
        "clang-format-22 loops.c && clang-14 -E loops.c && clang-14 main.o mixed.o &&"
        "clang-22 -fuse-ld=lld main.o mixed.o && ldc2 -o- sums.d && llc-22 --version"
    )
    assert project.module_names() == ["loops.c"] and project.warnings() == ""


@pytest.mark.parametrize(
    ("name", "compiles", "does_not"),
    [
        ("ldc2", "-c sums.d", "-o- sums.d"),
        ("flang-21", "-fc1 -emit-obj sums.f90", "-c sums.f90"),
        ("llc", "a.ll", "--version"),
    ],
)
def test_a_static_front_end_is_named_with_its_version(project, name, compiles, does_not):
    text = "llvm-mc (based on LLVM 21.1.0)"  # as in every LLVM
    project.write("static.c", f'const char text[] = "{text}"; int main(void) {{ return 0; }}')
    project.run(f"gcc static.c -o {name}")
    assert "its LLVM 21 is linked in statically" in project.record(f"./{name} {compiles}").stderr
    assert "statically" not in project.record(f"./{name} {does_not}").stderr


@pytest.mark.parametrize("lli", ["lli-14", "lli-22"])
def test_a_jit_in_cpp_is_recorded(project, lli):
    need(lli)
    project.write("zero.ll", "define i32 @main() { ret i32 0 }")
    project.record(f"{lli} zero.ll")
    assert "zero.ll" in project.module_names() and project.other_warnings() == []
