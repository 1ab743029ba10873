"""A compile under an unusual loader or launcher is recorded, or else a warning names it."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import need, need_rust, need_to_work, unavailable

LOADER = "/lib64/ld-linux-x86-64.so.2"
HELLO = '#include <stdio.h>\nint main(void) { puts("hello"); }\n'
RUNNER = """#include <unistd.h>
int main(int argc, char **argv) { return execvp(argv[1], argv + 1); }
"""


def build(project, name, source, compiler):
    project.write(f"{name}.c", source)
    need_to_work(compiler, f"{compiler} {name}.c -o {name}", project.path)


def copy_glibc(project, version=None):
    """Another glibc, as Nix has for each package. Returns its loader."""
    loader = Path(LOADER).resolve()
    (project / "glibc").mkdir()
    shutil.copy(loader.with_name("libc.so.6"), project / "glibc")
    copy = Path(shutil.copy(loader, project / "glibc"))
    if version:
        claim = b"release version " + version
        copy.write_bytes(re.sub(rb"release version 2\.\d\d", claim, copy.read_bytes()))
    return copy


def clang_on(project, loader):
    need("patchelf")
    (project / "bin").mkdir()
    shutil.copy(Path(shutil.which("clang-22")).resolve(), project / "bin/clang")
    project.run(["patchelf", "--set-interpreter", str(loader), "bin/clang"])
    project.write("a.c", "int a(int x) { return x + 1; }\n")
    return "bin/clang -O2 -c a.c"


def test_a_compiler_on_another_glibc_is_recorded(project):
    loader = copy_glibc(project)
    flags = f"-Wl,--dynamic-linker={loader},-rpath={loader.parent}"
    build(project, "runner", RUNNER, f"gcc {flags}")
    command = f"{clang_on(project, loader)} && ./runner clang-22 -c main.c"
    project.assert_unchanged_by_recording(command, ["a.o", "main.o"])
    assert project.module_names() == ["a.c", "main.c"] and project.warnings() == ""
    project.record(["./runner", "clang-22", "-c", "mixed.c"], "-o", "direct.db")
    assert [row["module"] for row in project.top("module", "-i", "direct.db")] == ["mixed.c"]


def test_a_compiler_on_an_older_glibc_is_named(project):
    command = clang_on(project, copy_glibc(project, b"2.17"))
    project.assert_unchanged_by_recording(command, ["a.o"])
    (warning,) = project.summary()["warnings"]
    assert warning.startswith(f"{project}/bin/clang (1 run)") and "an older glibc" in warning
    assert warning.endswith("Missed: a.c")


def test_programs_that_are_given_to_the_loader(project):
    """They are known by their own names and arguments, and not by the loader's."""
    need("ld.lld-22")
    project.run("clang-22 -O2 -flto -c main.c mixed.c")
    start = f"{LOADER} --library-path /nowhere --inhibit-cache"
    link = f"{shutil.which('ld.lld-22')} -shared mixed.o -o mixed.so"
    cc1 = project.run("gcc -print-prog-name=cc1").stdout.strip()
    project.write("a.c", "int a;\n")
    command = f"{start} {link} && {start} {cc1} -quiet a.c"
    project.assert_unchanged_by_recording(command, ["mixed.so", "a.s"])
    (module,) = project.top("module")
    assert (module["module"], module["host"], module["command"]) == ("mixed.so", "lld", link)
    (warning,) = project.other_warnings()
    assert warning.startswith("gcc (cc1, 1 run)") and warning.endswith("Missed: a.c")


@pytest.mark.parametrize("compiler", ["gcc -m32", "musl-gcc", "gcc -fsanitize=address"])
def test_a_program_that_the_preload_stays_out_of(project, compiler):
    # Its own options keep the preload from turning off AddressSanitizer's check of the link order.
    options = 'const char *__asan_default_options(void) { return "detect_leaks=0"; }\n'
    build(project, "runner", RUNNER + options, compiler)
    build(project, "hello", HELLO + options, compiler)
    loader = re.search(r"interpreter: (.*)]", project.run("readelf -l runner").stdout)[1]
    command = f"./hello && ./runner clang-22 -c main.c && {loader} ./runner clang-22 -c mixed.c"
    project.assert_unchanged_by_recording(command, ["main.o", "mixed.o"])
    (warning,) = project.summary()["warnings"]  # none for hello, which cannot start a compiler
    assert warning.startswith(f"{project}/runner (2 runs)") and "stayed out" in warning
    assert f"{project}/runner (1 run)" in project.record(["./runner", "true"]).stderr


def test_a_program_that_fails_to_start_is_not_missed(project):
    build(project, "runner", RUNNER, "gcc -m32")
    with open(project / "runner", "r+b"):  # which makes it "busy"
        done = project.record("./runner true; clang-22 -c main.c")
    assert "busy" in done.stderr and project.warnings() == ""


def test_only_a_real_emulator_is_left_out(project):
    project.write("qemu-build", "#!/bin/sh\nclang-22 -c main.c\n")
    build(project, "qemu-img", RUNNER, "gcc")
    project.record("chmod +x qemu-build && ./qemu-build && ./qemu-img clang-22 -c mixed.c")
    assert project.module_names() == ["main.c", "mixed.c"] and project.warnings() == ""
    # Like qemu's user-mode emulators, this reads QEMU_LD_PREFIX.
    main = 'int main(void) { return getenv("QEMU_LD_PREFIX") || getenv("LD_PRELOAD"); }'
    build(project, "qemu-arm", f"#include <stdlib.h>\n{main}\n", "gcc")
    assert "qemu-arm (1 run) emulates another processor" in project.record("./qemu-arm").stderr


@pytest.mark.parametrize(
    "name, arguments, source, cause",
    [
        ("clang-21", "main.c -o a", "main.c", "linked in statically"),
        ("zig", "build-exe loops.zig", "loops.zig", "linked in statically"),
        ("x86_64-linux-musl-gcc", "-c main.c", "main.c", "does not use LLVM"),
        ("sccache", "clang-22 -c main.c", "main.c", "may compile in a server"),
    ],
)
def test_a_fully_static_compiler(project, name, arguments, source, cause):
    build(project, name, HELLO, "gcc -static")
    project.record(f"./{name} {arguments}")
    (warning,) = project.summary()["warnings"]
    assert name in warning and cause in warning and warning.endswith(f"Missed: {source}")


def test_a_process_that_leaves_our_files_behind(project):
    if os.geteuid() != 0:
        unavailable("the right to become another user")
    build(project, "leave", RUNNER.replace("return", "return setuid(65534) ||"), "gcc")
    project.record("./leave clang-22 -c -x c /dev/null -o /dev/null")
    assert "leave started 1 program in a sandbox or as another user" in project.warnings()


def test_a_set_user_id_program(project):
    if os.geteuid() != 0:
        unavailable("the right to give a file away")
    build(project, "runner", RUNNER, "gcc")
    project.record("chown 65534 runner && chmod u+s runner && ./runner true")
    assert "the build uses runner (1 run): compilers that run as another user" in project.warnings()


def test_many_programs_crowd_out_no_notice(project):
    build(project, "runner", RUNNER, "gcc -m32")
    project.record("for i in $(seq 100); do cp runner r$i; ./r$i true; done; gcc -c main.c")
    gcc, *others = project.summary()["warnings"]
    assert gcc.startswith("gcc (cc1, 1 run)")
    assert sum(int(re.search(r"(\d+) runs?\b", warning)[1]) for warning in others) == 100


def test_every_missed_compile_is_named(project):
    names = [f"file{number:02}.c" for number in range(20)]
    for name in names:
        project.write(name, "int a;\n")
    project.record(["gcc", "-c", *names])
    assert f"Missed: {', '.join(names[:8])} and 12 more; see" in project.warnings()
    query = re.search(r"`optscope sql '(.*)'`", project.warnings())[1]
    assert sorted(row["source"] for row in project.sql(query)) == names
    assert project.sql("SELECT kind FROM gap") == [{"kind": "gcc"}]


def test_a_crate_that_rustc_takes_whole_from_its_cache(project):
    need_rust()
    project.write("a.rs", "pub fn a(x: u32) -> u32 { x + 1 }\n")
    rustc = "rustc --crate-type=lib -Cincremental=cache a.rs"
    assert "incremental cache" not in project.record(rustc).stderr
    project.record(rustc, "-o", "again.db")
    (warning,) = project.summary("-i", "again.db")["warnings"]
    assert warning.startswith("rustc took 1 crate entirely") and warning.endswith("Missed: a.rs")
    project.write("a.rs", "syntax error")
    for failed_or_checked in (rustc, f"echo > a.rs; {rustc} --emit=metadata"):
        assert "incremental cache" not in project.record(failed_or_checked, status=None).stderr


def test_a_configure_probe_is_not_missed(project):
    """CMake links its tests with the default linker, whatever the targets will use."""
    need("cmake", "ninja", "ld.lld-22")
    project.write("conftest.c", "int a;\n")
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(p SHARED mixed.c)\n"
        "target_link_options(p PRIVATE -fuse-ld=lld)\n",
    )
    cmake = "CMAKE_C_COMPILER_LAUNCHER= CC=clang-22 CFLAGS=-flto cmake -GNinja -B out"
    project.record(f"gcc -c conftest.c && {cmake} && ninja -C out")
    assert project.module_names() == ["mixed.c", "out/libp.so"] and project.other_warnings() == []
