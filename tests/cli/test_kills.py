"""Writers that are killed at a chosen system call, or that run at the same time."""

import itertools
import shutil
import signal

import pytest
from harness import BUILD, OPTSCOPE, need, need_to_work

pytestmark = pytest.mark.matrix

PROGRAM = BUILD / "bin/optscope"  # the sanitizers do not run under strace
BUILD_TWO = ["clang-22", "-fintegrated-cc1", "-O1", "-c", "loops.c", "hot_loops.c"]
WRITERS = {
    "record": ["record", "--", *BUILD_TWO],
    "record --update": ["record", "--update", "--", *BUILD_TWO],
    "import": ["import", "formats/julia-llvm-opt.yaml"],
    "merge": ["merge", "optscope.db", "other.db"],
    "profile": ["profile", "--", "./hot", "5000"],
}
# Every call that changes what is in a folder, and some of the hundreds of writes.
STEPS = {"rename": 1, "link": 1, "unlink": 1, "fsync": 1, "sendfile": 1, "pwrite64": 37}


def contents(project, name="optscope.db"):
    """Also checks that the totals of passes are those of their pairs."""
    query = (
        "SELECT (SELECT count(*) FROM modules), (SELECT count(*) FROM functions),"
        " (SELECT count(*) FROM remarks), (SELECT count(*) FROM profiles),"
        " (SELECT sum(runs) FROM pairs), (SELECT sum(runs) FROM pass)"
    )
    table = project.run([PROGRAM, "sql", query, "--csv", "-i", name]).stdout
    counts = table.splitlines()[-1].split(",")
    assert counts[-1] == counts[-2]
    return counts


@pytest.mark.parametrize("writer", WRITERS)
def test_a_kill_at_any_moment_leaves_a_whole_recording(project, writer):
    need("strace")
    need_to_work("ptrace", "strace true")
    project.run([PROGRAM, "record", "-o", "other.db", "clang-22", "hot_loops.c", "-o", "hot"])
    project.run([PROGRAM, "record", "clang-22", "-c", "main.c"])
    before = (project / "optscope.db").read_bytes()
    project.run([PROGRAM, *WRITERS[writer]])
    after, kills, imports = contents(project), 0, 0
    for call, step in STEPS.items():
        for number in itertools.count(1, step):
            (project / "optscope.db").write_bytes(before)
            inject = ["-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when={number}"]
            done = project.run(["strace", *inject, PROGRAM, *WRITERS[writer]], status=None)
            if done.returncode != -signal.SIGKILL:
                break
            kills += 1
            assert (project / "optscope.db").read_bytes() == before or contents(project) == after
            for folder in project.tmp.glob("optscope-*"):
                has_work = any(folder.glob("*.optscope-log"))
                if has_work:
                    (project / "rescued.db").write_bytes(before)
                    project.optscope("import", "-o", "rescued.db", folder)
                    assert contents(project, "rescued.db") == after, (call, number)
                    imports += 1
                shutil.rmtree(folder)
    assert kills > 5 and (imports > 2 or not writer.startswith("record"))


def test_two_recordings_at_once_do_not_mix(project):
    def start(name, other):
        wait = f"touch {name}.ready; until [ -e {other}.ready ]; do sleep 0.01; done"
        script = f"{wait}; for n in 1 2 3; do clang-22 -c {name}.c -o {name}$n.o; done"
        return project.start([OPTSCOPE, "record", "-qo", f"{name}.db", "--", "sh", "-c", script])

    assert [each.wait() for each in [start("main", "loops"), start("loops", "main")]] == [0, 0]
    for name in ("main", "loops"):
        assert [row["module"] for row in project.top("module", "-i", f"{name}.db")] == [
            f"{name}.c"
        ] * 3
