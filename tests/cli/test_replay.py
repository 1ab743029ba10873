"""Replays give the build's own objects, say when they do not, and do nothing else."""

import json
import re
import shutil
import sqlite3
import subprocess

import pytest
from harness import need, need_llvm, need_rust, need_zig, trap_plugin


def verdicts(project, status=0):
    return json.loads(project.optscope("replay", "--json", status=status).stdout)["rows"]


def replayed(project, module=None):
    project.optscope("replay", *([module] if module else []), "--object", "again.o")
    return (project / "again.o").read_bytes()


def code_of(project, name):
    """What an object file holds besides its debug information and the name of its file."""
    listing = project.run(["llvm-objdump-22", "-dr", name]).stdout
    return listing.split("\n", 2)[2]


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O1 -fno-discard-value-names",
        "-O3 -march=skylake -ffast-math -ffunction-sections",
        "-Os -g -fno-pic",
        "-Oz -fno-unroll-loops -mcmodel=large",
        "-O2 -mllvm -inline-threshold=0 -mllvm -force-vector-width=2",
        "-O2 -fprofile-generate",
        "-O2 -fprofile-instr-generate -fsanitize=undefined",
        "-O2 -fpseudo-probe-for-profiling -ffunction-sections",  # or their order is random
        "-O2 --coverage",
        "-O2 -g",
        "-O2 -ffast-math -fveclib=libmvec",
        "-O2 --target=aarch64-linux-gnu",
        "-O2 --target=riscv64-linux-gnu",
    ],
)
def test_the_replayed_object_is_the_built_one(project, major, flags):
    project.write("a.c", (project / "mixed.c").read_text() + (project / "loops.c").read_text())
    project.record(f"clang-{major} {flags} -c a.c && rm a.c")
    assert replayed(project) == (project / "a.o").read_bytes()


def test_cxx_with_coroutines_and_exceptions(project, major):
    project.write(
        "a.cpp",
        "#include <coroutine>\nstruct T { struct promise_type {\n"
        "T get_return_object() { return {}; }\n"
        "std::suspend_never initial_suspend() { return {}; } void return_void() {}\n"
        "std::suspend_never final_suspend() noexcept { return {}; } "
        "void unhandled_exception(); }; };\n"
        "void g(int); T f(int n) { for (; n; n--) { g(n); co_await std::suspend_always{}; } }\n",
    )
    command = f"clang++-{major} -std=c++20 -O2 -c a.cpp"
    project.run(command)
    plain = (project / "a.o").read_bytes()
    project.record(command, "--collect", "+ir")
    assert plain == (project / "a.o").read_bytes() == replayed(project)
    assert project.json("history", "f(int) (.resume)")["rows"][-1]["form"] == "mir"


def test_a_profile_is_stored(project):
    need_llvm(22)
    need("llvm-profdata-22")
    project.run("clang-22 -O2 -fprofile-generate main.c mixed.c -o trained")
    project.run("./trained", env={"LLVM_PROFILE_FILE": "a.profraw"}, status=None)
    project.run(
        "llvm-profdata-22 merge a.profraw -o a.profdata && clang-22 -O2 -c mixed.c -o without.o"
    )
    project.record("clang-22 -O2 -fprofile-use=a.profdata -c mixed.c main.c")
    project.run("rm a.prof*")
    built = (project / "mixed.o").read_bytes()
    assert replayed(project, "mixed.c") == built != (project / "without.o").read_bytes()


@pytest.mark.parametrize("lto", ["thin", "full"])
def test_lto(project, major, lto):
    need(f"ld.lld-{major}")
    clang = f"clang-{major} -O2 -flto={lto}"
    project.record(f"{clang} -c mixed.c main.c && {clang} -fuse-ld=lld -Wl,--save-temps *.o -o a")
    rows = verdicts(project)
    assert {row["phase"] for row in rows} == {"pre-link", f"{lto}-lto"}
    linked = next(row for row in rows if row["phase"] != "pre-link" and row["module"] != "mixed.c")
    built = project / ("a.lto.main.o" if lto == "thin" else "a.lto.o")
    assert replayed(project, f"#{linked['module_id']}") == built.read_bytes()


def test_thinlto_with_devirtualization(project, major):
    need(f"ld.lld-{major}")
    project.write("a.h", "struct A { virtual int f(); };\nint call(A *a);\n")
    project.write(
        "a.cpp", '#include "a.h"\n__attribute__((noinline)) int call(A *a) { return a->f(); }\n'
    )
    project.write(
        "b.cpp", '#include "a.h"\nint A::f() { return 7; }\nint main() { return call(new A); }\n'
    )
    flags = "-O2 -flto=thin -fuse-ld=lld -fvisibility=hidden"
    flags += " -fwhole-program-vtables -fno-split-lto-unit"
    project.record(f"clang++-{major} {flags} a.cpp b.cpp -o a")
    assert all(row["exact"] for row in verdicts(project))
    assert "ret i32 7" in project.optscope("ir", "call").stdout


@pytest.mark.parametrize("flags", ["-O", "-Copt-level=s -Ctarget-cpu=skylake -g", "-Copt-level=0"])
def test_rustc(project, flags):
    need_rust()
    project.write("a.rs", "pub fn f(a: &[u32]) -> Vec<u32> { a.iter().map(|x| x * 3).collect() }\n")
    project.record(f"rustc {flags} -Ccodegen-units=1 --crate-type lib --emit obj a.rs && rm a.rs")
    replayed(project)
    assert code_of(project, "again.o") == code_of(project, "a.o") != ""


def test_zig(project):
    need_zig()
    project.record("zig build-obj -OReleaseFast -fno-strip loops.zig && rm loops.zig")
    replayed(project)  # Zig passes its object through a linker, which lays it out anew
    assert code_of(project, "again.o") == code_of(project, "loops.o") != ""
    rows = project.json("blame", "loops.zig:4")["rows"]
    assert ("LoopUnrollPass", "copied") in {(row["pass"], row["event"]) for row in rows}


@pytest.mark.parametrize(
    "command", ["opt-22 -passes='function(sroa,gvn),inline' a.bc -o b.bc", "llc-22 -O1 a.bc"]
)
def test_opt_and_llc(project, command):
    need("clang-22", "opt-22", "llc-22")
    project.run("clang-22 -O2 -Xclang -disable-llvm-passes -emit-llvm -c mixed.c -o a.bc")
    project.record(command)
    assert [row["exact"] for row in verdicts(project)] == [True]


def test_what_is_not_exact_says_why(project, major):
    project.record(f"clang-{major} -O2 -mllvm -opt-bisect-limit=0 -c loops.c")
    (row,) = verdicts(project, status=1)
    assert "6 of 6 functions came out of the optimizer differently" in row["reason"]
    assert "'-opt-bisect-limit=0' is not on the list" in row["reason"]
    answer = project.json("history", "dot")
    assert (
        not any(row["exact"] for row in answer["rows"]) and "approximate" in answer["warnings"][0]
    )
    assert "approximate" in project.optscope("dump", "-d", "out", "--changed").stderr


def zstd(data, *flags):
    need("zstd")
    size = [] if flags else [f"--stream-size={len(data)}"]
    return subprocess.run(
        ["zstd", *flags, *size], input=data, capture_output=True, check=True
    ).stdout


def add_to_recipe(project, words):
    with sqlite3.connect(project / "optscope.db") as database:
        (recipe,) = database.execute("SELECT recipe FROM input WHERE stage = 1").fetchone()
        recipe = zstd(recipe, "-d") + b"".join(word.encode() + b"\0" for word in words)
        database.execute("UPDATE input SET recipe = ? WHERE stage = 1", [zstd(recipe)])


def test_an_edited_recording_runs_loads_and_writes_nothing(project, major):
    project.record(f"clang-{major} -O2 -c loops.c")
    expected = project.json("history", "dot")["rows"]
    out, plugin = project / "out", trap_plugin(major)
    out.mkdir()
    project.write("program", f"#!/bin/sh\ntouch {out}/ran\n")
    (project / "program").chmod(0o755)
    project.env |= {"TRAP_FUNCTION": "dot", "TRAP_READY": f"{out}/loaded"}
    command = f"{project}/program -fpass-plugin={plugin} -o {out}/object"
    with sqlite3.connect(project / "optscope.db") as database:
        edit = (
            "UPDATE process SET command = ?1, frontend_command = ?1, program = ?2, directory = ?3"
        )
        database.execute(edit, [command, f"{project}/program", str(out)])
    add_to_recipe(
        project,
        [
            f"output={out}/object",
            f"pipeline_file={out}/pipeline",
            f"input={project}/program",
            f"plugin={plugin}",
            f"option=-load={plugin}",
            f"option=--load-pass-plugin={plugin}",
            f"option=@{project}/program",
            "option=-print-changed=diff",
            f"option=-print-changed-diff-path={project}/program",
            f"option=-exec-on-ir-change={project}/program",
            "option=-print-after-all",
            f"option=-ir-dump-directory={out}",
            f"target.StackUsageOutput={out}/stack",
            f"file.../../../../../..{out}/file=0",
            "hook.OptimizerLast=function(view-cfg) function(dot-cfg)",
        ],
    )
    assert project.json("history", "dot")["rows"] == expected
    project.optscope("ir", "dot", "--asm")
    project.optscope("dump", "-d", "dump", "--after", "sroa")
    project.optscope("repro", "dot", "--pass", "sroa")
    assert str(project) not in (project / "repro/run.sh").read_text()
    assert list(out.iterdir()) == [] and list(project.tmp.iterdir()) == []


def test_a_module_cannot_read_a_local_file(project, major):
    project.write("secret", "not for a recording")
    project.write(
        "a.c", f'__asm__(".incbin \\"{project}/secret\\"");\nint f(int x) {{ return x * 2; }}\n'
    )
    project.record(f"clang-{major} -O2 -c a.c")
    project.optscope("replay", "--object", "again.o", status=2)
    assert not (project / "again.o").exists()
    assert project.json("history", "f")["rows"]


@pytest.mark.parametrize(
    "edit, complaint",
    [
        (
            "UPDATE process SET llvm_version = '13.0.1', command = ''",
            "needs LLVM 13, and this optscope",
        ),
        ("UPDATE input SET bitcode = substr(bitcode, 1, 99)", "the input of a module is damaged"),
        ("UPDATE input SET bitcode = recipe", "loops.c cannot be replayed: input.bc"),
        ("DELETE FROM input", "the recording lacks its input"),
    ],
)
def test_what_cannot_be_replayed(project, edit, complaint):
    need_llvm(22)
    project.record("clang-22 -O2 -c loops.c")
    with sqlite3.connect(project / "optscope.db") as database:
        database.execute(edit)
    assert complaint in project.optscope("history", "dot", status=2).stderr


def test_the_time_limit(project):
    need_llvm(22)
    project.write("a.c", "void f(int *a) { for (int i = 0; i < 100000; i++) a[i] += a[i / 3]; }\n")
    project.record("clang-22 -O2 -c a.c")
    add_to_recipe(project, ["option=-unroll-count=100000", "option=-unroll-threshold=999999999"])
    answer = project.json("history", "f", "--time-limit", "1")
    assert "LLVM did not finish in 1 s" in answer["warnings"][0] and not answer["rows"][0]["exact"]
    assert list((project / "../project-cache/optscope").glob("*.replay")) == []


def test_a_copy_to_share_holds_no_code(project):
    need_llvm(22)
    project.record("clang-22 -O2 -DPASSWORD=hunter2 -c loops.c", "--collect", "+ir")
    with sqlite3.connect(project / "optscope.db") as database:
        query = "SELECT data FROM source UNION SELECT bitcode FROM input"
        query += " UNION SELECT texts FROM history"
        pieces = [blob[20:60] for (blob,) in database.execute(query) if blob]
    project.optscope("export", "recording", "-o", "whole.db")
    project.optscope("export", "recording", "--without", "sources,inputs", "-o", "copy.db")
    assert len(pieces) > 10 and any(
        piece in (project / "whole.db").read_bytes() for piece in pieces
    )
    assert not any(piece in (project / "copy.db").read_bytes() for piece in pieces)
    assert project.remarks("-i", "copy.db") == project.remarks()
    assert project.top("pair", "-i", "copy.db") == project.top("pair")
    assert re.search(
        r"no source text; no environment", project.optscope("summary", "-i", "copy.db").stdout
    )
    project.optscope("export", "recording", "--without", "commands", "-o", "copy.db")
    assert b"hunter2" not in (project / "copy.db").read_bytes()
    shutil.move(project / "whole.db", project / "optscope.db")
    assert project.json("history", "dot")["rows"]


def test_save_temps(project, major):
    project.record(f"clang-{major} -O2 -save-temps -c mixed.c")
    assert [row["exact"] for row in verdicts(project)] == [True, True]
