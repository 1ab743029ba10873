"""Which libLLVM the worker loads, and that someone else's recording cannot choose it."""

import re
import shutil
import sqlite3
from pathlib import Path

import pytest
from harness import BUILD, OPTSCOPE, need, need_llvm, need_rust


def loaded_llvms(project, *arguments, env=None, program=OPTSCOPE, status=0):
    """The libLLVMs that a command opens, by the kernel's account."""
    need("strace")
    trace = "strace -f --seccomp-bpf -e trace=openat -e status=successful -o calls".split()
    env = {"ASAN_OPTIONS": "detect_leaks=0"} | (env or {})  # which does not work under strace
    project.run([*trace, program, *arguments], env=env, status=status)
    paths = re.findall(r'"([^"]*/libLLVM[^"/]*)"', (project / "calls").read_text())
    return {Path(path).resolve() for path in paths}


def library_of_clang(project):
    listing = project.run("ldd $(command -v clang-22)").stdout
    return Path(re.search(r"libLLVM\S* => (\S+)", listing)[1]).resolve()


def record_rust(project):
    need_rust()
    need_llvm(22)
    project.write("a.rs", "#[no_mangle]\npub fn twice(x: u32) -> u32 { x * 2 }\n")
    project.record("rustc -O --crate-type lib --emit obj a.rs")
    root = Path(project.run("rustc --print sysroot").stdout.strip())
    return next(root.glob("lib/libLLVM.so.22*")).resolve()


def test_a_replay_uses_the_library_of_the_host(project):
    own = record_rust(project)
    assert loaded_llvms(project, "replay") == {own} != {library_of_clang(project)}
    project.run(f"{OPTSCOPE} merge optscope.db -o merged.db && mv merged.db moved.db")
    assert loaded_llvms(project, "replay", "-i", "moved.db") == {own}


@pytest.mark.parametrize("how", ["another user's", "edited"])
def test_a_foreign_recording_does_not_choose_the_library(project, how):
    own = record_rust(project)
    env = {}
    if how == "edited":
        (project / "libLLVM.so.22.1").symlink_to(own)
        with sqlite3.connect(project / "optscope.db") as database:
            database.execute("UPDATE process_llvm SET library = ?", [f"{project}/libLLVM.so.22.1"])
    else:
        env["XDG_CACHE_HOME"] = str(project / "other-cache")
    assert loaded_llvms(project, "replay", env=env) == {library_of_clang(project)}


def test_a_library_that_is_gone_or_crashes_is_passed_over(project):
    need_llvm(22)
    system, own = library_of_clang(project), project / "lib/libLLVM.so.22.1"
    own.parent.mkdir()
    shutil.copy(system, own)
    project.record("LD_LIBRARY_PATH=$PWD/lib clang-22 -O2 -c loops.c")
    own.unlink()
    assert loaded_llvms(project, "replay") == {system}
    project.write("crash.c", "__attribute__((constructor)) void f(void) { __builtin_trap(); }\n")
    project.run(f"cc -shared -fPIC crash.c -o {own}")
    assert loaded_llvms(project, "replay") == {own, system}


def test_any_llvm_of_the_major_serves_and_a_missing_one_is_named(project):
    """No machine has LLVM 99, so a copy of optscope gets the module of 22 under that name."""
    need_llvm(22)
    project.record("clang-22 -O2 -c loops.c")
    (project / "copy/bin").mkdir(parents=True)
    program = shutil.copy(OPTSCOPE, project / "copy/bin")
    folder = project / "copy/lib/optscope"
    folder.mkdir(parents=True)
    for file in (BUILD / "lib/optscope").iterdir():
        (folder / file.name.replace("-22.so", "-99.so")).symlink_to(file)
    export = [program, "export", "remarks-bitstream", "--llvm", "99", "-o", "made"]
    env = {"PATH": f"{project}/llvm/bin:{project.env['PATH']}"}
    said = project.run(export, status=2, env=env).stderr
    assert "no libLLVM of that version. Install" in said and "libllvm99" in said

    (project / "llvm/bin").mkdir(parents=True)
    project.write("llvm/lib/libLLVM-99.so", "not a library")
    said = project.run(export, status=2, env=env).stderr
    assert "libLLVM-99.so: it is not a library that can be loaded here" in said
    assert len(said.splitlines()) == 1

    (project / "llvm/lib/libLLVM.so.99.1").symlink_to(library_of_clang(project))
    project.run(export, env=env)
    assert (project / "made").read_bytes().startswith(b"RMRK")
