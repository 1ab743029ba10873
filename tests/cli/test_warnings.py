"""Every command that reads a recording gives its warnings, once, in every format."""

import json
import re
import shutil
import subprocess
import urllib.request

import pytest
from diffing import BRIGHTEN
from harness import OPTSCOPE, Project, need_llvm, unavailable

WARNING = "the build ended with exit status 3"

# How to run each command that reads a recording. `export`, `profile` and `view` are tested apart.
READERS = {
    "summary": [""],
    "top": ["", "--by module"],
    "remarks": [""],
    "annotate": ["a.c"],
    "history": ["grow"],
    "ir": ["grow"],
    "blame": ["a.c:8"],
    "dump": ["-d dump --after licm"],
    "repro": ["grow --pass licm -d repro"],
    "replay": [""],
    "results": [""],
    "size": [""],
    "why": ["--try 0", "--slow", "--build --kind schedule"],
    "diff": ["optscope.db optscope.db", "optscope.db optscope.db --function grow"],
    "guid": ["0x1234"],
    "sql": ["VALUES(1)"],
    "merge": ["optscope.db -o merged.db"],
}


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("warnings") / "project")
    project.write("a.c", BRIGHTEN)
    project.record("clang-22 -O2 -c a.c; exit 3", status=3)
    return project


def help_of(project, *command):
    return project.optscope(*command, "--help").stdout


def test_no_command_that_reads_a_recording_is_left_out_here(failed):
    listed = help_of(failed).split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listed.splitlines()]
    with_input = {command for command in commands if "--input" in help_of(failed, command)}
    assert with_input | {"diff", "merge"} == READERS.keys() | {
        "bisect",
        "export",
        "lsp",
        "mcp",
        "profile",
        "tune",
        "view",
    }


@pytest.mark.parametrize("command", READERS)
def test_a_command_warns_of_the_failed_build(failed, command):
    formats = re.findall(r"^ +(--json|--csv|--markdown)\b", help_of(failed, command), re.MULTILINE)
    for arguments in READERS[command]:
        for chosen in "", *formats:
            done = failed.optscope(command, *arguments.split(), *chosen.split())
            assert (done.stdout + done.stderr).count(WARNING) == 1, (arguments, chosen)
            if chosen == "--json":
                assert any(WARNING in warning for warning in json.loads(done.stdout)["warnings"])
            elif chosen:
                assert WARNING in (done.stderr if chosen == "--csv" else done.stdout)


def test_every_export_warns(failed):
    kinds = help_of(failed, "export").split("KIND is one of:\n")[1].split("\n\n")[0]
    kinds = re.findall(r"^  ([a-z-]+)  ", kinds, re.MULTILINE)
    assert len(kinds) >= 10
    for kind in kinds:  # some fail, for lack of samples or of Julia
        done = failed.optscope("export", kind, "-o", f"{kind}.out", status=None)
        assert done.stderr.count(WARNING) == 1, kind


@pytest.mark.parametrize("words", ["history absent", "annotate absent.c", "top --hot"])
def test_a_command_that_finds_nothing_warns_too(failed, words):
    """The failed build may be why."""
    assert failed.optscope(*words.split(), status=2).stderr.count(WARNING) == 1


def test_profile_warns_of_the_recording_that_it_adds_to(failed):
    shutil.copy(failed / "optscope.db", failed / "profiled.db")
    busy = "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"
    done = failed.optscope("profile", "-o", "profiled.db", "--", *busy, status=None)
    if done.returncode:
        unavailable(f"sampling ({done.stderr.strip()})")
    assert done.stderr.count(WARNING) == 1


def test_an_import_does_not_hide_the_failed_build(failed):
    shutil.copy(failed / "optscope.db", failed / "updated.db")
    failed.run("clang-22 -O2 -c loops.c -fsave-optimization-record")
    done = failed.optscope("import", "loops.opt.yaml", "--update", "-o", "updated.db")
    assert WARNING in done.stderr


def test_the_viewer_warns_at_its_start_and_in_its_answers(failed):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with failed.start([OPTSCOPE, "view", "--no-open"], **pipes) as server:
        try:
            address = server.stdout.readline().strip()
            assert WARNING in server.stderr.readline()
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for question in "summary", "top", "annotations?file=a.c", "history?symbol=grow":
                with opener.open(f"{address}api/{question}") as reply:
                    warnings = json.load(reply)["warnings"]
                assert sum(WARNING in warning for warning in warnings) == 1, question
        finally:
            server.terminate()
