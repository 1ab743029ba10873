"""The worker's sandbox, and the lists of what a replay may use."""

import ctypes
import re
import socket
import sqlite3
import subprocess

import pytest
from harness import BUILD, OPTSCOPE, ROOT, need, need_llvm, unavailable
from test_replay import add_to_recipe, verdicts

IN_SANDBOX = str(BUILD / "tests/in_sandbox")
CONSENT = {"OPTSCOPE_ALLOW_NO_LANDLOCK": "1"}


@pytest.fixture(autouse=True)
def has_landlock():
    if ctypes.CDLL(None).syscall(444, 0, 0, 1) < 1:
        unavailable("Landlock")


def try_actions(project, mode, before=(), env=None):
    """Returns whether each action of in_sandbox.c was done."""
    for name in ("input", "output", "other", "movable", "removable", "library/file"):
        project.write(name, "contents")
    project.write("library/program", "#!/bin/sh\nprintf 'call: run a program\\tdone\\n'\n")
    project.run("chmod +x library/program && mkdir folder && ln -s ../other folder/link")
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as local:
        local.bind(str(project / "socket"))
        local.listen()
        done = project.run([*before, IN_SANDBOX, mode, str(tcp.getsockname()[1])], env=env)
    results = dict(line.split("\t") for line in done.stdout.splitlines())
    assert len(results) == 33
    return {action: result == "done" for action, result in results.items()}


def test_every_action_works_outside_the_sandbox(project):
    assert all(try_actions(project, "free").values())


def test_only_its_own_files_are_within_reach(project):
    results = try_actions(project, "confined")
    assert results == {action: action.startswith("own:") for action in results}
    for name in ("input", "other", "movable", "removable"):
        assert (project / name).read_text() == "contents"


def test_seccomp_holds_without_landlock(project):
    """Landlock before Linux 6.2 does not limit truncating, so that must not depend on it."""
    results = try_actions(project, "confined", [IN_SANDBOX, "without", "landlock"], CONSENT)
    assert results == {action: not action.startswith("call:") for action in results}


def test_landlock_is_asked_for_all_the_rights_of_its_version(project):
    need("strace")
    trace = ["strace", "-X", "raw", "-e", "landlock_create_ruleset", "-o", "trace"]
    try_actions(project, "confined", trace)
    calls = (project / "trace").read_text()
    version = int(re.search(r"\(NULL, 0, \w+\) += (\d+)", calls)[1])
    # From the kernel's documentation: the version that brought each right after the first 13.
    count = 13 + sum(version >= since for since in (2, 3, 5, 9))
    asked = int(re.findall(r"handled_access_fs=(\w+)", calls)[-1], 16)
    assert asked & (2**count - 1) == 2**count - 1


JOBS = {
    "replay": "history dot",
    "experiment": "why -i theirs.db loops.c:8",
    "compile": "compile loops.bc --object made.o -o compile.db",
    "bitstream-to-yaml": "import loops.opt.bitstream -o imported.db",
    "yaml-to-bitstream": "export remarks-bitstream -o made.bitstream",
}


@pytest.mark.parametrize(
    "feature, complaint",
    [("landlock", "Landlock is not available"), ("seccomp", "seccomp filter cannot be installed")],
)
def test_no_job_runs_unconfined(project, feature, complaint):
    need_llvm(22)
    project.run("clang-22 -O2 -fsave-optimization-record=bitstream -c loops.c")
    project.run("clang-22 -O2 -emit-llvm -c loops.c")
    project.record("clang-22 -O2 -c loops.c")
    project.optscope("export", "recording", "-o", "theirs.db")  # or the compiler would be asked
    for job, arguments in JOBS.items():
        command = [IN_SANDBOX, "without", feature, OPTSCOPE, *arguments.split()]
        done = project.run(command, status=None)
        said = " ".join((done.stdout + done.stderr).split())
        assert complaint in said and "damaged" not in said, job
        assert not list(project.path.glob("made.*"))
        done = project.run(command, status=None, env=CONSENT)
        assert ("LLVM was not run" in done.stdout + done.stderr) == (feature == "seccomp"), job
        assert done.returncode == 0 or feature == "seccomp", job
        project.run("rm -f made.*")


@pytest.mark.parametrize("under_record", [False, True])
def test_compile_reads_no_file_but_its_input(project, under_record):
    need_llvm(22)
    project.write("secret", "not for an object")
    project.write("a.ll", f'module asm ".incbin \\22{project}/secret\\22"\n')
    project.run("clang-22 -c a.ll -o plain.o")
    assert b"not for an object" in (project / "plain.o").read_bytes()
    run = project.record if under_record else project.run
    done = run([OPTSCOPE, "compile", "a.ll", "--object", "a.o"], status=2)
    assert "incbin" in done.stderr and not (project / "a.o").exists()


def test_compile_writes_no_file_but_its_object(project):
    need_llvm(22)
    project.write("kept", "contents")
    project.run("clang-22 -g -S -emit-llvm loops.c")
    text = (project / "loops.ll").read_text()
    unit = re.search(r"!llvm.dbg.cu = !{(!\d+)}", text)[1]
    text += f'!llvm.gcov = !{{!9999}}\n!9999 = !{{!"{project}/kept", !"a.gcda", {unit}}}\n'
    project.write("a.ll", text)
    passes = "insert-gcov-profiling"
    done = project.optscope("compile", "a.ll", "--object", "a.o", "--passes", passes, status=2)
    assert "Permission denied" in done.stderr and (project / "kept").read_text() == "contents"
    project.run(f"opt-22 -passes={passes} a.ll -o /dev/null")
    assert (project / "kept").read_bytes().startswith(b"oncg")


def test_compile_reads_a_pipe(project):
    need_llvm(22)
    project.run("clang-22 -O2 -emit-llvm -c loops.c")
    project.optscope("compile", "loops.bc", "--object", "a.o", "--llvm", "22")
    project.run(f"cat loops.bc | {OPTSCOPE} compile /dev/stdin --object b.o --llvm 22")
    assert project.symbol_sizes("b.o") == project.symbol_sizes("a.o") != {}


@pytest.mark.parametrize(
    "word, refused",
    [
        ("option=-inline-threshold-x=1", "-inline-threshold-x=1"),
        ("option=-inline-thresh=1", "-inline-thresh=1"),
        ("option=-force-chr-nonsense", "-force-chr-nonsense"),
        ("option=-x86-prefetch-hints=a", "-x86-prefetch-hints=a"),
        ("option=-pgo-trace-func-hash=f", "-pgo-trace-func-hash=f"),
        ("option=-cfg-hide-cold-blocks", "-cfg-hide-cold-blocks"),
        ("passes=function(sroa,trigger-crash-function)", "function(sroa,trigger-crash-function)"),
        ("hook.OptimizerLast=globaldce trigger-crash-module", "trigger-crash-module"),
        ("hook.Nowhere=globaldce", "globaldce"),
        ("target.StackUsageOutput=usage", "usage"),
        ("file.other=1", "1"),
    ],
)
def test_the_lists_match_whole_names(project, word, refused):
    need_llvm(22)
    project.record("clang-22 -O2 -c loops.c")
    add_to_recipe(project, ["level=O0", word])  # an inexact replay names what it left out
    (row,) = verdicts(project, status=1)
    assert f"'{refused}' is not on the list" in row["reason"]


def test_all_that_clang_writes_in_a_recipe_is_listed(project, major):
    flags = "-fsanitize=address,undefined -fprofile-generate -g -mllvm --enable-gvn-hoist"
    project.record(f"clang-{major} -O2 {flags} -c loops.c")
    with sqlite3.connect(project / "optscope.db") as database:
        database.execute("UPDATE input SET digests = zeroblob(16)")
    (row,) = verdicts(project, status=1)
    assert "came out" in row["reason"] and "not on the list" not in row["reason"]


def test_no_listed_option_takes_text(project):
    need("opt-19", "opt-22")

    def names_in(pattern):
        source = "".join(path.read_text() for path in (ROOT / "src/rerun").glob(pattern))
        return set(" ".join(re.findall(r'(?m)^ +"(.*)"', source)).split())

    options, passes = names_in("allowed_*options.c"), names_in("allowed_passes.c")
    assert len(options) > 1000 and len(passes) > 200
    for opt in ("opt-19", "opt-22"):
        listing = subprocess.check_output([opt, "--help-list-hidden"], text=True)
        kinds = re.findall(r"^  --?([\w.+-]+)\[?=<(.*?)>", listing, re.MULTILINE)
        numbers_and_keywords = {"int", "uint", "long", "ulong", "number", "N", "x", "value"}
        assert {kind for name, kind in kinds if name in options} <= numbers_and_keywords
        listing = subprocess.check_output([opt, "--print-passes"], text=True)
        with_paths = re.findall(r"^  ([\w-]+)<.*(?:filename|path)", listing, re.MULTILINE)
        assert with_paths and not passes & set(with_paths)
