"""A clang with LLVM linked in statically is recorded with no flags to add, and is not disturbed.

Most of these tests also run on Debian's clangs, which have the real main(). OPTSCOPE_TIER=arguments
makes optscope treat those as static and stripped.
"""

import json
import os
import re
import select
import shutil
import signal
from collections import Counter
from dataclasses import dataclass

import oracle
import pytest
import static_clang
from harness import OPTSCOPE, in_matrix_unless, need, need_llvm, wait_for
from test_flag_matrix import COROUTINE, KEEP_LOCATIONS, LOSE_LOCATIONS, SOURCE, WARNINGS


@dataclass
class Clang:
    path: str
    tier: str
    is_debians: bool

    def __str__(self):
        return self.path


def on(*names, in_ci=()):
    return pytest.mark.parametrize("clang", in_matrix_unless(in_ci, names), indirect=True)


LINKED = ("exporting", "stripped")


@pytest.fixture
def clang(request, project):
    if request.param in static_clang.LINK_FLAGS:
        need_llvm(22)
        tier = "adapter" if request.param == "exporting" else "portable"
        return Clang(str(static_clang.link(request.param)), tier, False)
    need(request.param)
    project.env["OPTSCOPE_TIER"] = "arguments"
    return Clang(request.param, "portable", True)


def assert_all_unchanged(project, command, status=0, clean="true"):
    """Compares the streams, the status, and every file in the project."""
    before = {path for path in project.path.rglob("*") if path.is_file()}
    results = []
    for run in (project.run, lambda *a, **k: project.record(*a, "--quiet", "--fresh", **k)):
        project.run(clean)
        done = run(command, status=status)
        made = {path for path in project.path.rglob("*") if path.is_file()} - before
        made = {path for path in made if "optscope.db" not in path.name}
        results.append((done.stdout, done.stderr, {path.name: path.read_bytes() for path in made}))
        for path in made:
            path.unlink()
    assert results[0] == results[1]
    return results[0]


def traced_runs(project, name):
    events = json.loads((project / name).read_text())["traceEvents"]
    return Counter(
        event["args"]["detail"] if event["name"] == "RunPass" else event["name"]
        for event in events
        if event["ph"] == "X"
    )


@on(*LINKED, "clang-14", "clang-15", "clang-16", "clang-22", in_ci=("clang-14", "clang-22"))
def test_make_is_recorded_as_clangs_own_files_tell(project, clang):
    project.write("Makefile", "CFLAGS = -O2 -g\nmain: main.o mixed.o\n")
    assert_all_unchanged(project, f"make CC={clang}")
    summary = project.summary()
    version = re.search(r"version ([\d.]+)", project.run([clang.path, "--version"]).stdout)[1]
    assert summary["warnings"] == []
    assert project.sql("SELECT module, host, llvm_version, tier, opt_level FROM modules") == [
        {"module": name, "host": "clang", "llvm_version": version, "tier": clang.tier}
        | {"opt_level": "O2"}
        for name in ("main.c", "mixed.c")
    ]
    assert f"clang on LLVM {version}" in project.optscope("summary").stdout

    own_files = "-fsave-optimization-record -ftime-trace -ftime-trace-granularity=0"
    project.run(f"{clang} -O2 -g -c mixed.c {own_files}")
    functions = project.functions("--module", "mixed.c")
    sizes = {row["symbol"]: row["code_bytes"] for row in functions if row["code_bytes"]}
    assert sizes == project.symbol_sizes("mixed.o")
    assert {row["key"] for row in functions} >= {"sum", "mixed.c:helper"}
    assert all(
        (row["instructions_before"] is None) == (clang.tier == "portable") for row in functions
    )

    theirs = traced_runs(project, "mixed.json")
    ours = {row["pass"]: row["runs"] for row in project.top("pass", "--module", "mixed.c")}
    for name in (
        "InstCombinePass",
        "SimplifyCFGPass",
        "GlobalOptPass",
        "Greedy Register Allocator",
    ):
        assert ours[name] == theirs[name] > 0

    expected = [r for r in oracle.from_yaml(project / "mixed.opt.yaml") if r[2] != "InstructionMix"]
    rows = project.remarks("--all", "--module", "mixed.c")
    oracle.assert_same(sorted(oracle.from_rows(rows), key=str), sorted(expected, key=str), 20)
    assert "return helper(value);" in project.optscope("annotate", "mixed.c").stdout


@on(*LINKED, "clang-14", "clang-22", in_ci=("clang-22",))
def test_no_added_argument_shows(project, clang):
    project.write("a.c", SOURCE + WARNINGS)
    project.write("pch.h", "template <class T> T square(T x) { return x * x; }\n")
    project.write("args", "-O2 -c mixed.c\n-o 'with space.o'")
    commands = [
        "-Os -Wall -MD -MJ a.json -frecord-command-line -g -grecord-command-line -c a.c",
        "-O2 -c a.c -o without-g.o",
        "-O2 -### -c a.c",
        "-O2 -x c++-header pch.h -o pch.pch -Xclang -fno-pch-timestamp",
        "-O2 -g -include-pch pch.pch -c templates.cpp",
        "-O1 -S -x c - -o - < main.c",
        "-O2 -fno-integrated-cc1 -v -c main.c",
        "@args",
    ]
    _, diagnostics, _ = assert_all_unchanged(project, "; ".join(f"{clang} {c}" for c in commands))
    assert "loop not vectorized" in diagnostics and "(in-process)" in diagnostics
    assert project.module_names() == ["<stdin>", "a.c", "a.c", "main.c", "mixed.c", "templates.cpp"]


@on("clang-22", *LINKED, in_ci=("clang-22",))
def test_what_would_show_is_left_out_and_named(project, clang):
    windows = "--target=x86_64-pc-windows-msvc -mno-incremental-linker-compatible -g -gcodeview"
    commands = ["-v -c mixed.c", f"{windows} -c main.c", "-fembed-bitcode -c loops.c"]
    assert_all_unchanged(project, "; ".join(f"{clang} -O2 {c}" for c in commands))
    warnings = project.warnings()
    assert "Drop -v, or add -fno-integrated-cc1. Missed: mixed.c" in warnings
    assert "CodeView would put the arguments that record it into the output" in warnings
    assert "-fembed-bitcode would put" in warnings and "statically" not in warnings


@on("clang-14", "stripped", in_ci=("clang-14",))
def test_remarks_without_debug_information_must_be_forced(project, clang):
    project.record(f"{clang} -O2 -c loops.c")
    assert project.summary()["remarks"] == 0
    assert "-gline-tables-only, or record with --force-locations" in project.warnings()
    project.record(f"{clang} -O2 -c loops.c", "--force-locations")
    assert project.warnings() == "" and project.remarks("--pass", "loop-vectorize")[0]["line"]
    project.record(f"{clang} -O2 -c loops.c", "--collect", "time")
    assert project.warnings() == ""


@on("exporting")
def test_the_adapter_has_remarks_without_debug_information_and_replays(project, clang):
    project.write("a.c", SOURCE)
    _, _, files = assert_all_unchanged(project, f"{clang} -O2 -c a.c")
    assert project.warnings() == "" and project.remarks("--pass", "inline")[0]["line"]
    project.optscope("replay", "a.c", "--object", "again.o")
    assert (project / "again.o").read_bytes() == files["a.o"]


@on("clang-14", "stripped")
def test_names_that_a_trace_escapes(project, clang):
    project.write("a.c", r'int f(int x) __asm__("\1caf\303\251\\"); int f(int x) { return x + 1; }')
    project.record(f"{clang} -O2 -g -c a.c")
    sizes = {row["symbol"]: row["code_bytes"] for row in project.functions()}
    assert sizes == project.symbol_sizes("a.o") and list(sizes) == ["café\\"]


@on("stripped")
def test_why_runs_a_stripped_clang_again(project, clang):
    project.record(f"{clang} -O2 -g -c loops.c")
    assert "verified declare `im` restrict" in project.optscope("why", "loops.c:3").stdout


@on("unfit")
def test_an_adapter_that_does_not_fit_gives_way(project, clang):
    assert_all_unchanged(project, f"{clang} -O2 -g -c mixed.c")
    assert project.sql("SELECT tier FROM modules") == [{"tier": "portable"}]
    assert "recorded by the portable tier, and not by the adapter" in project.warnings()


@on("clang-22", *LINKED)
def test_several_jobs_and_a_job_in_a_response_file(project, clang):
    project.write("long", " ".join(f"-DMACRO_WITH_A_LONG_NAME_{n}" for n in range(6000)))
    command = f"{clang} -O2 -g mixed.c main.c && {clang} -O2 -g @long -c loops.c"
    assert_all_unchanged(project, f"{command} && {clang} -x c -c /dev/null -o /dev/null")
    assert project.module_names() == ["loops.c", "main.c", "mixed.c"]
    assert project.warnings() == "" and project.summary()["probes"] == 1
    assert project.functions("--function", "main")[0]["code_bytes"]


@on("clang-22", *LINKED)
def test_cmake_with_ninja(project, clang):
    need("ninja")
    project.write("CMakeLists.txt", "project(p C)\nadd_executable(p main.c mixed.c)\n")
    command = (
        f"cmake -Wno-dev -GNinja -B out -DCMAKE_C_COMPILER={clang} -DCMAKE_BUILD_TYPE=Debug"
        " >/dev/null && ninja -C out -j2 >/dev/null"
    )
    project.assert_unchanged_by_recording(command, ["out/p"], clean="rm -rf out")
    assert project.module_names() == ["main.c", "mixed.c"] and project.warnings() == ""


@on("clang-22", *LINKED)
def test_distributed_thinlto(project, clang):
    project.run(
        f"{clang} -O2 -g -flto=thin -c mixed.c main.c &&"
        "clang-22 -flto=thin -fuse-ld=lld -Wl,--thinlto-index-only mixed.o main.o"
    )
    command = f"{clang} -O2 -c -fthinlto-index=main.o.thinlto.bc -x ir main.o -o native.o"
    assert_all_unchanged(project, command)
    (module,) = project.top("module")
    assert module["phase"] == "thin-lto" and module["optimizer_ns"] and module["codegen_ns"]
    assert project.remarks("--all", "--pass", "inline")


ANNOTATED = '__attribute__((annotate("mark"))) int marked(int x) { return g(x) + 1; }\n'

MORE_FLAGS = [
    "-O0",
    "-O2 -Rpass=inline -Rpass-missed=.",
    "-O2 -Rpass-analysis=.",
    "-O2 -fsanitize=address -ffunction-sections",
    "-O2 -flto=thin",
    "-O2 -flto",
    "-O2 -S -emit-llvm",
    "-O2 -fprofile-use=a.profdata",
    "-O2 --coverage -fstack-usage",
    "-O2 -gsplit-dwarf",
    "-O2 -x c++ -std=c++20",
    "-O2 --target=wasm32",
    "-O2 --target=x86_64-pc-windows-msvc -mno-incremental-linker-compatible"
    " -gno-codeview-command-line",
    "-O2 --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib",
]
FLAG_GROUPS = KEEP_LOCATIONS | {"unlisted": list(LOSE_LOCATIONS), "more": MORE_FLAGS}


@on(*LINKED, "clang-22")
@pytest.mark.parametrize("debug", ["", "-g"])
@pytest.mark.parametrize("group", FLAG_GROUPS)
def test_flag_matrix(project, clang, group, debug):
    need("llvm-profdata-22")
    project.write("a.txt", ":ir\nother\n1\n1\n5\n")
    project.run("llvm-profdata-22 merge a.txt -o a.profdata")
    commands = []
    for flags in FLAG_GROUPS[group]:
        if "--target" in flags and "x86_64" not in flags and not clang.is_debians:
            continue
        rest = COROUTINE if "c++" in flags else "" if "amdgcn" in flags else WARNINGS
        project.write(f"m{len(commands)}.c", SOURCE + ANNOTATED + rest)
        commands.append(f"{clang} {debug} {flags} -c m{len(commands)}.c")
    assert_all_unchanged(project, " && ".join(commands))
    assert len(project.module_names()) == len(commands)


@on("clang-14", "clang-16", "clang-22", "stripped")
def test_the_builds_own_trace_and_remarks_are_kept(project, clang):
    command = f"{clang} -O2 -c mixed.c -fsave-optimization-record -ftime-trace"
    project.assert_unchanged_by_recording(command, ["mixed.o", "mixed.opt.yaml"])
    assert project.module_names() == ["mixed.c"] and project.summary()["remarks"] > 20
    assert "-ftime-trace-granularity=0" in project.warnings()
    project.record(f"rm mixed.json; {command} -ftime-trace-granularity=0")
    runs = project.top("pass", "--pass", "InstCombinePass")[0]["runs"]
    assert runs == traced_runs(project, "mixed.json")["InstCombinePass"]
    assert project.warnings() == ""


@on("clang-14", "clang-22", *LINKED)
def test_the_front_end(project, clang):
    project.write("a.cpp", "#include <map>\nstd::map<int, long> table{{1, 2}};\n")
    project.record(f"{clang} -g -c a.cpp", "--collect", "+frontend")
    assert any(row["header"].endswith("/map") for row in project.top("header"))
    assert project.warnings() == ""


@on("clang-22", *LINKED)
def test_ccache_keeps_the_same_objects(project, clang):
    need("ccache")
    command = f"ccache {clang} -O2 -g -frecord-command-line -c mixed.c"
    _, _, files = assert_all_unchanged(project, command, clean="rm -rf $CCACHE_DIR")
    assert project.module_names() == ["mixed.c"] and project.warnings() == ""
    project.run(command)
    assert (project / "mixed.o").read_bytes() == files["mixed.o"]
    assert "direct_cache_hit\t1" in project.run("ccache --print-stats").stdout


@on("clang-22", *LINKED)
def test_an_error(project, clang):
    project.write("bad.c", "int f(void) { return undeclared; }\n")
    assert_all_unchanged(project, f"{clang} -g -c mixed.c && {clang} -g -c bad.c", status=1)
    assert project.module_names() == ["mixed.c"] and project.summary()["interrupted"] == []


@on("clang-14", "clang-22", in_ci=("clang-14",))
def test_a_crash_ends_as_usual_and_leaves_the_same_reproducer(project, clang):
    project.write("crash.c", "#pragma clang __debug crash\n")
    project.env["LLVM_DISABLE_SYMBOLIZATION"] = "1"
    command = f"{clang} -g -c crash.c -fcrash-diagnostics-dir=reproducer"
    results = []
    for run in (project.run, lambda *a, **k: project.record(*a, "--quiet", **k)):
        done = run(command, status=None)
        (script,) = (project / "reproducer").glob("*.sh")
        errors = [line for line in done.stderr.splitlines() if "error:" in line]
        results.append((done.returncode, errors, script.read_text().replace(script.stem, "")))
        shutil.rmtree(project / "reproducer")
    assert results[0] == results[1] and "exit code 132" in results[0][1][0]


@on("clang-22", "stripped")
def test_killing_the_driver_ends_its_job(project, clang):
    os.mkfifo(project / "never.h")
    project.write("a.c", '#include "never.h"\n')
    script = f"{clang} -c a.c & echo $! > driver; wait $!"
    record = project.start([OPTSCOPE, "record", "-q", "--", "sh", "-c", script])
    with open(project / "never.h", "w"):  # returns once the job reads it
        wait_for(lambda: (project / "driver").read_text().endswith("\n"))
        driver = int((project / "driver").read_text())
        with open(f"/proc/{driver}/task/{driver}/children") as children:
            job = os.pidfd_open(int(children.read()))
        os.kill(driver, signal.SIGKILL)
        assert select.select([job], [], [], 60)[0]
        assert record.wait() == 128 + signal.SIGKILL


@on("clang-14", "stripped")
def test_a_limit_on_file_sizes(project, clang):
    project.run(f"{clang} -O2 -c mixed.c -o plain.o")
    done = project.record(f"ulimit -f 64; {clang} -O2 -c mixed.c")
    assert (project / "mixed.o").read_bytes() == (project / "plain.o").read_bytes()
    assert "`ulimit -f` is set" in done.stderr
