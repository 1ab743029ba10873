"""Many machines: `merge`, the logs of sandboxes, and a distcc server."""

import json
import os
import pwd
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from harness import BUILD, OPTSCOPE, Project, free_port, need, need_llvm, wait_for

VIEWS = ("pairs", "spans", "functions", "modules", "processes", "remarks", "headers", "samples")
EVERYTHING = ("--collect", "+bytes,ir,frontend")
SAMPLES = "a.out 7 1.0: 1 cpu-clock: 1234 dot+0x4 (/no/a.out)\n" * 3


def rows(project, view, recording):
    """Without ids, which a merge changes, and without the root."""
    text = project.optscope("sql", f"SELECT * FROM {view}", "--json", "-i", recording).stdout
    return Counter(
        json.dumps({key: value for key, value in row.items() if not key.endswith("_id")})
        for row in json.loads(text.replace(f"{project}/two/", f"{project}/"))["rows"]
    )


def counts(path):
    with closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {t: database.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for (t,) in tables}


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """The second is from another checkout, and gives its passes other ids."""
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("shards") / "project")
    project.write("two/b.cpp", "#include <new>\ntemplate <class T> T f(T x) { return x * x; }\n")
    project.run("cat templates.cpp >> two/b.cpp")
    project.record("clang-22 -O1 -c main.c loops.c", "-o", "one.db", *EVERYTHING)
    project.record("clang++-22 -O2 -c two/b.cpp", "-o", "two.db", "--root", "two", *EVERYTHING)
    project.write("samples.txt", SAMPLES)
    project.run("cp one.db unsampled.db")
    project.optscope("import", "--update", "-o", "one.db", "samples.txt")
    project.optscope("merge", "-o", "both.db", "two.db", "one.db", "--root", ".")
    return project


@pytest.mark.parametrize("view", VIEWS)
def test_a_merge_holds_the_rows_of_its_parts(shards, view):
    parts = rows(shards, view, "one.db") + rows(shards, view, "two.db")
    assert rows(shards, view, "both.db") == parts != Counter()


def test_totals_add_up_and_blobs_keep_their_meaning(shards):
    one, two, both = (shards.summary("-i", name) for name in ("one.db", "two.db", "both.db"))
    for key in ("modules", "functions", "remarks", "inputs", "cpu_ns", "llvm_ns", "header_ns"):
        assert both[key] == one[key] + two[key], key
    assert both["warnings"] == one["warnings"] + two["warnings"]  # about a sampled program
    totals = {name: Counter() for name in ("one.db", "two.db", "both.db")}
    for name, total in totals.items():
        for row in shards.top("pass", "-i", name):
            total[row["pass"]] += row["self_ns"] + row["runs"]
    assert totals["both.db"] == totals["one.db"] + totals["two.db"]
    for query in (
        ["history", "dot"],
        ["ir", "dot", "--after", "sroa"],
        ["size", "--by", "line", "--module", "loops.c"],
        ["annotate", "loops.c"],
    ):
        before, after = (shards.json(*query, "-i", name)["rows"] for name in ("one.db", "both.db"))
        for row in before + after:
            row.pop("share", None), row.pop("module_id", None), row.pop("remarks", None)
        assert after == before != [], query
    assert all(row["exact"] for row in shards.json("replay", "-i", "both.db")["rows"])


def test_no_table_is_forgotten(shards):
    """One that the sample leaves empty gets a row, so a new table fails here until it is merged."""
    shutil.copy(shards / "one.db", shards / "full.db")
    with closing(sqlite3.connect(shards / "full.db")) as database:
        for table in (name for name, count in counts(shards / "one.db").items() if not count):
            columns = len(database.execute(f"PRAGMA table_info({table})").fetchall())
            database.execute(f"INSERT INTO {table} VALUES({', '.join('1' * columns)})")
        database.commit()
    shards.optscope("merge", "full.db")
    expected = counts(shards / "full.db")
    own = {table: expected[table] + 1 for table in ("run", "run_option")}
    own["digest"] = 0  # worked out anew, if the result is large
    assert counts(shards / "optscope.db") == expected | own


def test_what_is_given_twice_counts_once(shards):
    shards.run("cp both.db again.db")
    inputs = ("unsampled.db", "again.db", "one.db", "two.db", "two.db")
    assert (
        "(3 repeated modules left out)"
        in shards.optscope("merge", "-o", "again.db", *inputs).stderr
    )
    assert shards.summary("-i", "again.db") == shards.summary("-i", "both.db")
    for view in ("functions", "remarks", "samples"):
        assert rows(shards, view, "again.db") == rows(shards, view, "both.db")
    assert (shards / "again.db.old").exists()


def test_a_merge_can_be_updated(shards):
    shards.run("cp both.db later.db")
    shards.record("clang-22 -O0 -c main.c", "-o", "later.db", "--update")
    levels = {row["module"]: row["opt_level"] for row in shards.top("module", "-i", "later.db")}
    assert levels == {"main.c": "O0", "loops.c": "O1", "b.cpp": "O2"}


def test_warnings_name_their_shard(project):
    need_llvm(22)
    project.record("clang-22 -O2 -c loops.c; exit 3", "-o", "a.db", status=3)
    project.run("echo '// more' >> loops.c")
    project.record("clang-22 -O2 -c loops.c; exit 3", "-o", "b.db", status=3)
    project.record("gcc -c main.c", "-o", "gcc.db")
    project.optscope("merge", "a.db", "b.db", "gcc.db", "a.db")
    failed, gcc, texts, outputs = warnings = project.summary()["warnings"]
    assert failed == "a.db and 1 more: the build ended with exit status 3"
    assert gcc.startswith("gcc.db: gcc (cc1, 1 run) was not recorded")
    assert "1 source file, such as loops.c" in texts and "1 output, such as loops.o" in outputs
    project.optscope("merge", "optscope.db", "a.db")
    assert project.summary()["warnings"] == warnings


def test_warnings_of_shards_last_as_long_as_their_modules(project):
    need_llvm(22)
    project.record("clang-22 -O2 -c loops.c; gcc -c main.c", "-o", "a.db")
    project.optscope("merge", "a.db")
    (gcc,) = project.summary()["warnings"]
    for _ in range(2):
        project.record("clang-22 -O2 -c main.c", "--update")
        assert project.summary()["warnings"] == [f"before the last update: {gcc}"]
    project.optscope("merge", "-o", "again.db", "optscope.db")
    assert project.summary("-i", "again.db")["warnings"] == [gcc]
    project.record("clang-22 -O2 -c loops.c", "--update")
    assert project.summary()["warnings"] == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE block SET data = zeroblob(20) WHERE id = 2", "a block of times is damaged"),
        ("UPDATE block SET kind = 77", "a block of times is damaged"),
        ("DELETE FROM pass WHERE id = 3", "a block of times is damaged"),
        ("UPDATE remark_block SET data = substr(data, 1, 40)", "a block of remarks is damaged"),
        ("UPDATE code_block SET data = 5", "a block of code bytes is damaged"),
        ("UPDATE history SET steps = NULL", "a block of IR is damaged"),
        ("DELETE FROM process", "its table `module` is damaged"),
        ("DROP TABLE input", "its table `input` is missing"),
        ("DELETE FROM recording", "it is damaged"),
        ("PRAGMA user_version = 99", "use a newer optscope"),
    ],
)
def test_a_damaged_input_is_named_and_nothing_is_written(shards, damage, cause):
    shards.run("cp one.db bad.db; cp two.db kept.db")
    with closing(sqlite3.connect(shards / "bad.db")) as database:
        database.executescript(damage)
    message = shards.optscope("merge", "-o", "kept.db", "bad.db", "two.db", status=2).stderr
    assert message.startswith("optscope: bad.db: ") and cause in message
    assert (shards / "kept.db").read_bytes() == (shards / "two.db").read_bytes()
    assert not os.listdir(shards.tmp)


def test_misuse(shards):
    for arguments, cause in (
        ([], "give the recordings"),
        (["one.db", "none.db"], "none.db: No such file"),
        (["one.db", "main.c"], "main.c"),
        (["one.db", "-o", "main.c"], "main.c: not an optscope recording"),
    ):
        assert cause in shards.optscope("merge", *arguments, status=2).stderr


def test_a_link_meets_the_compiles_of_another_machine(project):
    need_llvm(22)
    need("ld.lld-22")
    helper = "static __attribute__((noinline)) int helper(int x) { return x * x + %d; }\n"
    project.write("a.c", helper % 1 + "int a(int x) { return helper(x); }\n")
    project.write("b.c", helper % 2 + "int a(int); int main(int n) { return a(n) + helper(n); }\n")
    steps = ("clang-22 -w -O2 -flto=thin -c a.c b.c", "clang-22 -flto=thin -fuse-ld=lld a.o b.o")
    project.record(" && ".join(steps), "-o", "whole.db")
    for step, name in zip(steps, ("compiles.db", "link.db"), strict=True):
        project.record(step, "-o", name)
    project.optscope("merge", "link.db", "compiles.db")
    project.optscope("merge", "-o", "twice.db", "optscope.db")

    def names(recording):
        columns = ("module", "phase", "symbol", "key", "guid")
        return sorted([row[c] for c in columns] for row in project.functions("-i", recording))

    assert names("optscope.db") == names("twice.db") == names("whole.db")
    assert not all(row in names("whole.db") for row in names("link.db"))


def test_the_logs_of_sandboxes_count_once(project):
    need_llvm(22)
    for worker, source in (("one", "main.c"), ("two", "loops.c")):
        flags = project.json("flags", "--logs", worker, "clang-22")["flags"]
        project.run(["env", "-i", shutil.which("clang-22"), "-O2", *flags, "-c", source])
        project.optscope("import", worker, "-o", f"{worker}.db")
    project.run("cp -r one copy")
    project.optscope("import", "one", "two", "copy", "-o", "all.db")
    project.optscope("merge", "one.db", "two.db", "all.db")
    for view in ("pairs", "remarks"):
        parts = rows(project, view, "one.db") + rows(project, view, "two.db")
        assert rows(project, view, "optscope.db") == parts != Counter()
        assert rows(project, view, "all.db") == parts


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_worker(home, name, port):
    """distccd does not run as root, so this one has a user, and an optscope, of its own."""
    nobody = pwd.getpwnam("nobody")
    user = {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}
    server = (
        f"distccd --daemon --no-detach --log-stderr -j1 -a 127.0.0.1 --listen 127.0.0.1 -p {port}"
    )
    record = f"bin/optscope record --root . --no-sources -o {name}.db --"
    return subprocess.Popen(
        f"{record} {server}".split(), cwd=home, env=os.environ | {"TMPDIR": str(home)}, **user
    )


def test_distcc_workers_are_recorded_and_merged(project):
    need_llvm(22)
    need("distcc", "distccd")
    project.run("mkdir src .distcc; mv main.c loops.c src; clang-22 -O2 -c src/main.c src/loops.c")
    sizes = project.symbol_sizes("main.o", "loops.o")
    project.run("rm main.o loops.o")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        home = Path(folder)
        home.chmod(0o777)
        (home / "bin").mkdir()
        (home / "lib/optscope").mkdir(parents=True)
        shutil.copy(OPTSCOPE, home / "bin/optscope")
        for name in ("preload.so", "llvm-22.so", "pipeline-22.so", "canary"):
            shutil.copy(BUILD / f"lib/optscope/optscope-{name}", home / "lib/optscope")
        workers, jobs = [], []
        try:
            for name in ("main", "loops"):
                port = free_port()
                workers.append(start_worker(home, name, port))
                wait_for(lambda port=port: is_listening(port))
                jobs.append(f"DISTCC_HOSTS=127.0.0.1:{port} distcc clang-22 -O2 -c src/{name}.c")
            remote = {"DISTCC_DIR": f"{project}/.distcc", "DISTCC_FALLBACK": "0"}
            project.record(" && ".join(jobs), "-o", "client.db", env=remote)
        finally:
            for worker in workers:
                worker.terminate()
                worker.wait(60)
        project.optscope("merge", "client.db", f"{home}/main.db", f"{home}/loops.db", "--root", ".")
    assert project.summary("-i", "client.db")["modules"] == 0
    assert project.module_names() == ["src/loops.c", "src/main.c"]
    recorded = {
        row["symbol"]: row["code_bytes"] for row in project.functions() if row["code_bytes"]
    }
    assert recorded == sizes == project.symbol_sizes("main.o", "loops.o")
    assert project.remarks("src/loops.c:3")[0]["function"] == "brighten"
