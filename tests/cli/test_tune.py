"""`tune` on real builds. No test here depends on a timing but by a huge margin: a benchmark is made
slow by its source, for as long as the compiler does not get the flag that the test expects."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from harness import (
    OPTSCOPE,
    ROOT,
    in_matrix_unless,
    need,
    need_julia,
    need_rust,
    need_to_work,
    project_for_scratch_builds,
    snapshot,
    wait_for,
)

# It sleeps unless it is built for a newer processor than the default.
SLOW_UNLESS_NATIVE = """#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#if defined(__SSE4_2__) || defined(__ARM_FEATURE_CRC32)
#define NATIVE 1
#else
#define NATIVE 0
#endif
int main(int argc, char **argv) {
  if (!NATIVE)
    usleep(60000);
  %s
}
"""
CHECKSUM = 'puts("sum 42");'


@pytest.fixture
def project(tmp_path):
    return project_for_scratch_builds(tmp_path / "project")


def tune(project, *words, under=(), **options):
    """Also checks that no file of the project changed, and that the scratch is gone."""
    before = snapshot(project.path)
    patch = project.tmp.parent / "tune.patch"
    done = project.run(
        [*under, OPTSCOPE, "tune", "--json", "--patch", str(patch), *words], **options
    )
    assert snapshot(project.path) == before
    assert not list(project.tmp.iterdir())
    answer = json.loads(done.stdout)
    assert patch.read_text() == (answer["patch"] or "")
    return answer | {"log": done.stderr}


def kept(answer):
    return [row for row in answer["rows"] if row["kept"]]


def native(answer):
    """The row of the flag that the sample programs depend on."""
    rows = [row for row in answer["rows"] if "=native" in row["edit"]["flags"][0]]
    return min(rows, key=lambda row: -len(row["edit"]["flags"]))


def apply_patch(project, answer):
    project.run(["patch", "-p1", "-d", answer["patch_folder"]], input=answer["patch"])


def calls_usleep(project, program):
    return "usleep" in project.run(["llvm-nm-22", program]).stdout


# -O3 is set, and a profile is claimed, so that the processor is the only thing left to try.
FLAGS = "-O3 -ffp-contract=off -DUNUSED=-fprofile-use"
ONE_COMPILE = f"clang-22 {FLAGS} a.c -o app"


def tune_one_file(project, body, *words, benchmark=("./app",), **options):
    project.write("a.c", SLOW_UNLESS_NATIVE % body)
    return tune(project, "--with", ONE_COMPILE, *words, "--", *benchmark, **options)


@pytest.mark.matrix  # test_guides.py tunes this example too
def test_a_hot_loop_ends_in_a_patch_with_its_promise(project):
    shutil.copytree(ROOT / "examples/image", project.path, dirs_exist_ok=True)
    source = (project / "main.c").read_text()
    project.write("main.c", source.replace("frame < 1000", "frame < 200"))
    flags = "CFLAGS=-O3 -march=native -DUNUSED=-flto,-fprofile-use"  # and no -g
    project.record(["make", "CC=clang-22", flags])
    expected = project.run("./photo").stdout
    answer = tune(project, "--", "./photo")
    (row,) = kept(answer)
    assert (row["file"], row["line"], row["function"]) == ("image.c", 4, "brighten")
    assert row["same_output"] and 1 < row["speedup_low"] <= row["speedup"] <= row["speedup_high"]
    assert f"Promise: {row['promise'][:40]}" in answer["patch"]
    assert not answer["flags_to_add"] and answer["complete"]
    apply_patch(project, answer)
    remarks = project.run(["make", "CC=clang-22", f"{flags} -Rpass=loop-vectorize"]).stderr
    assert f"image.c:{row['line']}" in remarks or remarks.count("vectorized loop") == 2
    assert project.run("./photo").stdout == expected


CMAKE = f"""cmake_minimum_required(VERSION 3.16)
project(app # (a comment
  LANGUAGES C)
set(CMAKE_C_FLAGS "{FLAGS}")
add_executable(app a.c)"""
MESON = f"project('app', 'c')\nexecutable('app', 'a.c', c_args: {FLAGS.split()})\n"
BUILDS = {
    # Its build file, the text of that, the commands to configure and to build, and the program.
    "make": (
        "Makefile",
        f"CFLAGS = {FLAGS}\napp: a.c\n\t$(CC) $(CFLAGS) a.c -o app",
        ":",
        "make",
        "app",
    ),
    "make-without-variables": ("Makefile", f"app: a.c\n\t{ONE_COMPILE}\n", ":", "make", "app"),
    "cmake": ("CMakeLists.txt", CMAKE, "cmake -G Ninja -B out", "cmake --build out", "out/app"),
    "meson": ("meson.build", MESON, "meson setup --buildtype=plain out", "ninja -C out", "out/app"),
}


@pytest.mark.parametrize("system", in_matrix_unless(["make", "cmake"], BUILDS))
def test_kept_flags_go_into_the_build_file(project, system):
    name, text, configure, build, program = BUILDS[system]
    need(*configure.split()[:1] if configure != ":" else [])
    project.write(name, text)
    project.write("a.c", SLOW_UNLESS_NATIVE % CHECKSUM)
    project.run(configure, env={"CC": "clang-22"})
    project.record(build.split(), env={"CC": "clang-22"})  # tune must remember the variable
    assert calls_usleep(project, program)
    answer = tune(project, "--", f"./{program}")
    assert kept(answer) == [native(answer)] and answer["clock"] == "wall"
    assert (
        f"+++ b/{name}" in answer["patch"] and "Promise: the program runs only" in answer["patch"]
    )
    apply_patch(project, answer)
    project.run(
        build.replace("make", "make -B") if build == "make" else build, env={"CC": "clang-22"}
    )
    assert not calls_usleep(project, program)


@pytest.mark.matrix
def test_a_build_folder_beside_the_sources_without_a_recording(project):
    project.write("src/CMakeLists.txt", CMAKE)
    project.write("src/a.c", SLOW_UNLESS_NATIVE % CHECKSUM)
    project.run("cmake -S src -B out -DCMAKE_C_COMPILER=clang-22 && make -C out")
    top, project.path = project.path, project / "out"
    before = snapshot(top)
    answer = tune(project, "--with", "make", "--", "./app")
    assert snapshot(top) == before and answer["patch_folder"] == str(top)
    apply_patch(project, answer)
    project.run("make")
    assert not calls_usleep(project, "app")


@pytest.mark.matrix
def test_cargo_keeps_the_users_own_flags(project):
    need_rust()
    project.write(
        "Cargo.toml",
        '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n\n'
        "[profile.release]\ncodegen-units = 1\n",
    )
    project.write(".cargo/config.toml", '[build]\nrustflags = ["--cfg=mine"]\n')
    project.write(
        "src/main.rs",
        """#![allow(unexpected_cfgs)]
#[cfg(mine)]
fn main() {
    if !cfg!(any(target_feature = "sse4.2", target_feature = "crc")) {
        std::thread::sleep(std::time::Duration::from_millis(60));
        eprint!("{}", std::env::var("SAY").unwrap_or_default());
    }
    println!("sum 42");
}
""",
    )
    config = "--config 'profile.release.lto=\"off\"'"
    project.write("build.sh", f"cargo build --offline --release {config}")
    answer = tune(project, "--with", "sh build.sh", "--", "target/release/app")
    assert native(answer)["kept"] and not answer["flags_to_add"]
    assert not any("codegen-units" in row["advice"] for row in answer["rows"])
    apply_patch(project, answer)
    assert not project.run("sh build.sh 2>&1 && SAY=slow target/release/app").stderr


def test_timings_are_left_out_and_files_are_compared_but_not_written(project, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("mine")
    body = """int number = 0;
  scanf("%d", &number);
  printf("time: %s s, sum %d\\npid %d\\n", NATIVE ? "0.00" : "0.06", number, getpid());
  fputs("result", fopen(argv[1], "w"));
  return !fopen("new.txt", "wx") || number != 42;"""
    as_a_user = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]  # even if this is root
    benchmark = ["./app", str(outside)]
    answer = tune_one_file(project, body, benchmark=benchmark, input="42", under=as_a_user)
    assert outside.read_text() == "mine"
    assert native(answer)["kept"] and native(answer)["same_output"]
    assert answer["flags_to_add"] == native(answer)["edit"]["flags"] and answer["patch"] is None
    (warning,) = answer["warnings"]
    assert "line 1 of standard output" in warning and "line 2 of standard output" in warning


@pytest.mark.parametrize(
    "body, result, note",
    [
        ('printf("took 1 ms: %d\\n", NATIVE);', "wrong-output", "`1` in place of `0`"),
        ('fputc(NATIVE, fopen("out.bin", "w"));', "wrong-output", "out.bin has other bytes"),
        (f"{CHECKSUM} return NATIVE;", "wrong-output", "exit code is 1"),
        (f"{CHECKSUM} if (NATIVE) abort();", "wrong-output", "crashed"),
        (f"{CHECKSUM} if (NATIVE) pause();", "failed", "did not finish"),
        (f'{CHECKSUM} _Static_assert(!NATIVE, "no");', "failed", "static assertion"),
        ('printf("elapsed: %ld\\n", clock());', "unchecked", None),
    ],
    ids="number file status crash hang error nothing".split(),
)
def test_a_faster_program_is_not_kept_without_the_same_results(project, body, result, note):
    answer = tune_one_file(project, body)
    row = native(answer)
    assert not kept(answer) and answer["speedup"] is None and row["result"] == result
    assert row["same_output"] is (False if result == "wrong-output" else None)
    assert note in row["note"] if note else "no result to compare" in answer["warnings"][-1]


@pytest.mark.parametrize(
    "tolerance, is_kept",
    [pytest.param(None, False, marks=pytest.mark.matrix), ("1e-12", False), ("1e-6", True)],
)
def test_other_floating_point_results_need_a_tolerance(project, tolerance, is_kept):
    need_to_work("an x86-64 processor with FMA", "grep -qw fma /proc/cpuinfo")
    # (1 + 2^-30)^2 - 1 is 2^-29, and if it is fused also 2^-60. Only that variant is faster.
    project.write(
        "a.c",
        """#include <stdio.h>
#include <unistd.h>
volatile double given = 1 + 0x1p-30;
int main(void) {
  double x = given, result = x * x - 1;
  if (result == 0x1p-29)
    usleep(60000);
  printf("%.17g\\n", result);
}
""",
    )
    build = ONE_COMPILE.replace("-ffp-contract=off", "")
    answer = tune(
        project, "--with", build, *(["--tolerance", tolerance] if tolerance else []), "--", "./app"
    )
    (row,) = [row for row in answer["rows"] if row["edit"]["flags"] == ["-march=native"]]
    assert (
        row["result"] == ("kept" if is_kept else "changes-floats") and row["same_output"] is False
    )
    assert row["float_error"] == pytest.approx(2**-31) and row["speedup_low"] > 1


@pytest.mark.matrix
def test_a_profile_is_written_beside_the_patch_that_uses_it(project):
    project.write(
        "Makefile", "CFLAGS = -O3 -march=native\napp: a.c\n\t$(CC) $(CFLAGS) a.c -o app\n"
    )
    project.write(
        "a.c",
        """#include <stdio.h>
#include <unistd.h>
__attribute__((noinline)) int never(int x) { return printf("%d", x); }
#if defined(__LLVM_INSTR_PROFILE_USE)
#define PAUSE 0
#else
#define PAUSE 60000
#endif
int main(int argc, char **argv) {
  usleep(PAUSE);
  return argc > 5 ? never(argc) : puts("sum 42") < 0;
}
""",
    )
    answer = tune(project, "--with", "make CC=clang-22", "--", "./app")
    (row,) = kept(answer)
    assert "trained on the very run" in row["promise"] and not answer["flags_to_add"]
    profile = project.tmp.parent / "tune.patch.profdata"
    assert row["edit"]["flags"] == [f"-fprofile-use={profile}"]
    assert "Total functions: 2" in project.run(["llvm-profdata-22", "show", str(profile)]).stdout
    apply_patch(project, answer)
    assert str(profile) in project.run("make CC=clang-22").stdout


@pytest.mark.matrix
def test_a_script_needs_no_build(project):
    need_julia()
    project.write(
        "app.jl",
        """scale = 3
function total(n)
    sum = 0
    for i in 1:n
        sum += scale * i
    end
    sum
end
@time println(total(30_000_000))
""",
    )
    answer = tune(project, "--", "julia", "--startup-file=no", "app.jl")
    assert kept(answer) and answer["same_output"]
    apply_patch(project, answer)
    assert "const scale" in (project / "app.jl").read_text()


def test_a_kernel_that_refuses_namespaces_is_named(project):
    # The limit is that of this test's own user namespace.
    refuse = 'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"'
    under = ["unshare", "--user", "--map-root-user", "sh", "-c", refuse, "sh"]
    done = project.run([*under, OPTSCOPE, "tune", "--with", "make", "--", "./app"], status=2)
    assert "cannot make a private view" in done.stderr and "user namespaces" in done.stderr


def test_a_flag_that_changes_no_code_is_not_timed(project):
    project.write("a.c", '#include <stdio.h>\nint main(void) { puts("42"); }\n')
    build = f"env -u CCC_OVERRIDE_OPTIONS {ONE_COMPILE}"
    answer = tune(project, "--with", build, "--", "./app")
    assert [(row["result"], row["pairs"]) for row in answer["rows"]] == [("same-code", 0)]


def test_it_resumes_after_an_interrupt_unless_a_source_has_changed(project):
    project.write("a.c", SLOW_UNLESS_NATIVE % CHECKSUM)
    words = ["--with", ONE_COMPILE, "--", "./app"]

    def interrupt():
        with project.start(
            [OPTSCOPE, "tune", *words], stderr=subprocess.PIPE, text=True
        ) as process:
            while "optscope: faster" not in (line := process.stderr.readline()):
                assert line and "resuming" not in line
            process.send_signal(signal.SIGINT)
            assert "resumes" in process.stderr.read()
        assert process.returncode == -signal.SIGINT
        wait_for(lambda: not list(project.tmp.iterdir()))

    interrupt()
    project.write("a.c", SLOW_UNLESS_NATIVE % 'puts("sum 43");')
    interrupt()
    answer = tune(project, *words)
    assert "resuming, after 1 trial" in answer["log"] and native(answer)["kept"]


def test_what_the_budget_does_not_reach_is_said(project):
    answer = tune_one_file(project, f"usleep(700000); {CHECKSUM}", "--budget", "20s")
    assert native(answer)["result"] == "untried" and not answer["complete"]
    assert "the budget ran out, with 1 change untried" in answer["warnings"][-1]


def test_a_command_from_elsewhere_is_not_run(project, tmp_path):
    project.write("a.c", SLOW_UNLESS_NATIVE % CHECKSUM)
    project.record(ONE_COMPILE)
    elsewhere = {"XDG_CACHE_HOME": str(tmp_path / "other")}
    assert "--with" in project.optscope("tune", "--", "./app", env=elsewhere, status=2).stderr
    edit = "import sqlite3; sqlite3.connect('optscope.db', isolation_level=None)"
    project.run(["python3", "-c", f"""{edit}.execute("UPDATE run SET command = 'make'")"""])
    assert "is not run" in project.optscope("tune", "--", "./app", status=2).stderr


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "give the command to make faster"),
        (["--budget", "soon", "--", "true"], "--budget takes a time"),
        (["--tolerance", "-1", "--", "true"], "--tolerance takes"),
        (["--", "true"], "there is no recorded build"),
        (["--with", "true", "--", "true"], "compiled nothing with LLVM"),
        (["--with", "clang-22 missing.c", "--", "true"], "no such file or directory: 'missing.c'"),
        (["--with", ONE_COMPILE, "--", "./typo"], "cannot run ./typo"),
        (["--with", ONE_COMPILE, "--", "cat", "typo"], "fails without any change"),
        (["--with", ONE_COMPILE, "--", "sh", "-c", "seq 9999999 | cksum"], "another copy"),
        (["--with", ONE_COMPILE, "--patch", "a.c", "--", "./app"], "--force"),
    ],
)
def test_errors(project, words, message):
    project.write("a.c", "int main(void) {}\n")
    assert message in project.optscope("tune", *words, status=2).stderr
    assert os.listdir(project.path) == ["a.c"] and not list(project.tmp.iterdir())
