"""What every adapter must do, with the clang and lld of its own LLVM. CI runs the oldest and the
newest."""

import json
import re
from collections import Counter
from dataclasses import replace

import pytest
from harness import MAJORS, in_matrix_unless, need
from oracle import assert_same, from_rows, from_yaml
from test_why_advice import check
from why_cases import C

EVERY_REMARK = ("--remarks-filter", ".*")
LINK = "-fuse-ld=lld -nostdlib -Wl,--entry=main"  # some of these clangs find no C library

pytestmark = pytest.mark.parametrize(
    "major", in_matrix_unless((MAJORS[0], MAJORS[-1]), MAJORS), indirect=True
)


def record_unchanged(project, command, output):
    """Returns the bytes of the output, which a plain and a recorded build both give."""
    plain = project.run(command)
    built = (project / output).read_bytes()
    (project / output).unlink()
    recorded = project.record(command, "--quiet", "--collect", "+bytes", *EVERY_REMARK)
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
    assert (project / output).read_bytes() == built
    assert project.sql("SELECT DISTINCT tier FROM process_llvm") == [{"tier": "adapter"}]
    assert project.other_warnings() == []
    return built


def assert_times_reconcile(project):
    summary = project.summary()
    assert summary["llvm_ns"] == summary["optimizer_ns"] + summary["codegen_ns"]
    assert summary["optimizer_ns"] > 0 and summary["codegen_ns"] > 0
    assert sum(row["self_ns"] for row in project.top("pair")) == summary["llvm_ns"]
    assert summary["llvm_ns"] < summary["cpu_ns"]  # which the kernel counted
    assert sum(row["unattributed_ns"] for row in project.top("module")) < 0.05 * summary["llvm_ns"]


def code_bytes(project):
    return {row["symbol"]: row["code_bytes"] for row in project.functions() if row["code_bytes"]}


def assert_same_remarks(project, *files, at_least):
    ours = from_rows(project.remarks("--all"))
    # The linker makes the remarks of "lto" while it merges modules, before any pass manager runs.
    theirs = [remark for remark in from_yaml(*files) if remark[1] != "lto"]
    assert_same(sorted(ours, key=repr), sorted(theirs, key=repr), at_least)


def replayed(project, *module):
    project.optscope("replay", *module, "--object", "again.o")
    return (project / "again.o").read_bytes()


@pytest.mark.parametrize("source", ["mixed.c", "templates.cpp"])
@pytest.mark.parametrize("debug", ["", "-g"])
def test_a_compile(project, major, source, debug):
    command = f"clang-{major} -O2 {debug} -c {source} -o a.o"
    built = record_unchanged(project, command, "a.o")
    assert_times_reconcile(project)
    assert code_bytes(project) == project.symbol_sizes("a.o") != {}
    assert replayed(project) == built
    project.run(f"{command} -fsave-optimization-record")
    assert_same_remarks(project, project / "a.opt.yaml", at_least=40)


def test_passes_and_version_are_those_that_clang_reports(project, major):
    command = f"clang-{major} -O2 -c mixed.c"
    logging = "-Xclang -fdebug-pass-manager -mllvm -debug-pass=Executions"
    log = project.run(f"{command} {logging}").stderr
    project.record(command)
    runs = {"optimizer": Counter(), "codegen": Counter()}
    for row in project.top("pair"):
        if row["runs"] and (row["stage"] == "codegen" or row["kind"] != "manager"):
            runs[row["stage"]][row["pass"]] += row["runs"]
    assert runs["optimizer"] == Counter(re.findall(r"Running (?:pass|analysis): (.*?) on ", log))
    assert runs["codegen"] == Counter(re.findall(r"Executing Pass '(.*)' on ", log))
    (row,) = project.top("pass", "--pass", "SROAPass")
    assert row["pipeline_name"] == "sroa"
    (module,) = project.top("module")
    assert module["llvm_version"] == project.run(f"clang-{major} -dumpversion").stdout.strip()


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O1 -fsanitize=thread",
        "-O3 -march=skylake -ffast-math -fPIC -g -gz",
        "-Os -fprofile-generate -femulated-tls --target=aarch64-linux-gnu",
    ],
)
def test_replay_follows_the_flags(project, major, flags):
    source = "extern _Thread_local int at; extern int step; int next(void) { return at + step; }"
    project.write("a.c", (project / "mixed.c").read_text() + source)
    project.record(f"clang-{major} {flags} -c a.c")
    assert replayed(project) == (project / "a.o").read_bytes()


def test_every_byte_of_a_split_function_has_its_line(project, major):
    project.record(f"clang-{major} -O2 -fbasic-block-sections=all -c mixed.c", "--collect", "bytes")
    answer = project.json("size", "--by", "line")
    assert answer["warnings"] == []
    total = sum(project.symbol_sizes("mixed.o").values())
    assert sum(row["bytes"] for row in answer["rows"]) == total


@pytest.mark.parametrize("lto", ["thin", "full"])
def test_lto_in_lld(project, major, lto):
    need(f"ld.lld-{major}")
    clang = f"clang-{major} -O2 -g -flto={lto}"
    record_unchanged(project, f"{clang} -c mixed.c main.c", "mixed.o")
    rows = json.loads(project.optscope("replay", "--json").stdout)["rows"]
    assert [(row["phase"], row["exact"]) for row in rows] == [("pre-link", True)] * 2

    link = f"{clang} {LINK} mixed.o main.o -o a"
    (project / "optscope.db").unlink()
    record_unchanged(project, link, "a")
    assert_times_reconcile(project)
    sizes = code_bytes(project)
    assert len(sizes) >= 2 and sizes.items() <= project.symbol_sizes("a").items()
    project.run(f"{link} -fsave-optimization-record")
    assert_same_remarks(project, *project.path.glob("a*.yaml"), at_least=20)
    modules = project.top("module")
    assert {row["phase"] for row in modules} == {f"{lto}-lto"}
    project.run(f"{link} -Wl,--save-temps")
    saved = {file.read_bytes() for file in project.path.glob("*.lto.*o")}
    assert {replayed(project, f"#{row['module_id']}") for row in modules} <= saved


def test_a_distributed_thinlto_back_end(project, major):
    need(f"ld.lld-{major}")
    clang = f"clang-{major} -O2"
    project.run(f"{clang} -flto=thin -c mixed.c main.c")
    project.run(f"{clang} -flto=thin {LINK} -Wl,--thinlto-index-only mixed.o main.o")
    command = f"{clang} -c -fthinlto-index=main.o.thinlto.bc -x ir main.o -o native.o"
    built = record_unchanged(project, command, "native.o")
    assert [row["phase"] for row in project.top("module")] == ["thin-lto"]
    assert replayed(project) == built


@pytest.mark.parametrize("case", ["bound.c", "lookup.c"])
def test_why_gives_advice_that_works(project, major, case):
    found = next(each for each in C if each.file == case)
    check(project, replace(found, cause="may alias"), major)
