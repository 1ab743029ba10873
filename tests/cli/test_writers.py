"""Commands that write a recording: several at once, nested, and beside the user's files."""

import gzip
import sqlite3
import sys
from contextlib import closing

import pytest
from harness import OPTSCOPE, SAMPLES, wait_for
from test_incremental import write_source
from test_update import assert_adds_up

pytestmark = pytest.mark.matrix


@pytest.mark.parametrize("flags", [["--update"], []])
@pytest.mark.parametrize("has_recording", [False, True])
def test_six_at_once_all_land(project, flags, has_recording):
    if has_recording:
        project.record("clang-22 -c main.c", "--update")
    names = [f"{letter}.c" for letter in "abcdef"]
    runs = []
    for name in names:
        write_source(project, name)
        build = f"clang-22 -O2 -c {name}; touch {name}.done; until [ -e go ]; do sleep 0.01; done"
        runs.append(project.start([OPTSCOPE, "record", "-q", *flags, "--", "sh", "-c", build]))
    wait_for(lambda: len(list(project.path.glob("*.done"))) == 6)
    project.write("go", "")
    assert [run.wait() for run in runs] == [0] * 6
    assert project.module_names() == names + ["main.c"] * bool(has_recording and flags)
    assert_adds_up(project)
    assert list(project.path.glob(".optscope*")) == []


def test_updates_from_two_folders_agree_on_the_root(project):
    for folder in ("one", "two"):
        write_source(project, "a.c")
        project.run(f"mkdir {folder}; mv a.c {folder}")
    record = f"'{OPTSCOPE}' record -q --update -o ../optscope.db --"
    other = f"cd ../two; env -u OPTSCOPE_LOGS -u LD_PRELOAD {record} clang-22 -c a.c"
    project.run(f'cd one; {record} sh -c "clang-22 -c a.c; {other}"')
    assert project.module_names() == ["../two/a.c", "a.c"]


def test_an_update_that_records_nothing_leaves_no_file(project):
    assert "not written" in project.record("true", "--update").stderr
    assert list(project.path.glob("*optscope.db*")) == []


@pytest.mark.parametrize("inner_output", ["inner.db", "optscope.db"])
def test_a_record_inside_a_record_shows_its_compiles_to_both(project, inner_output):
    inner = f"'{OPTSCOPE}' record -q -o {inner_output} --collect time --"
    build = "sh -c 'clang-22 -O2 -c loops.c; gcc -c mixed.c'"
    project.record(f"clang-22 -O2 -c main.c; {inner} {build}")
    assert project.module_names() == ["loops.c", "main.c"]
    assert project.remarks("loops.c") and project.summary()["inputs"] == 2
    assert "gcc" in project.warnings()
    assert_adds_up(project)
    if inner_output == "inner.db":
        summary = project.summary("-i", "inner.db")
        assert [summary[key] for key in ("modules", "remarks", "sources", "inputs")] == [1, 0, 0, 0]


def test_an_outer_record_stores_only_what_it_asked_for(project):
    inner = f"'{OPTSCOPE}' record -q -o inner.db --collect +ir,+bytes,+frontend --"
    project.record(f"{inner} clang-22 -O2 -c loops.c", "--collect", "time")
    with closing(sqlite3.connect(project / "optscope.db")) as database:
        for table in "source input history code_block frontend remark_block".split():
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,), table
    inner = project.summary("-i", "inner.db")
    assert inner["remarks"] and inner["traced_modules"] and project.module_names() == ["loops.c"]


def held(project):
    summary = project.summary()
    return {key for key in ("remarks", "sources", "inputs", "traced_modules") if summary[key]}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--collect", "time"], set()),
        (["--no-sources"], {"remarks", "inputs"}),
        (["--collect", "remarks,frontend"], {"remarks", "sources", "traced_modules"}),
    ],
)
def test_update_repeats_the_options(project, flags, expected):
    project.record("clang-22 -O2 -c loops.c", *flags)
    for _ in range(2):
        project.record("clang-22 -O2 -c loops.c", "--update")
        assert held(project) == expected


def test_update_repeats_a_filter_and_adds_what_is_asked(project):
    project.record("clang-22 -O2 -c loops.c", "--collect", "remarks", "--remarks-filter", "licm")
    project.record("clang-22 -O2 -c loops.c", "--update", "--collect", "+inputs,+frontend")
    assert project.sql("SELECT DISTINCT pass FROM remarks") == [{"pass": "licm"}]
    assert held(project) == {"remarks", "sources", "inputs", "traced_modules"}


def test_update_of_format_3_collects_what_it_holds(project):
    recording = project / "optscope.db"
    recording.write_bytes(gzip.decompress((SAMPLES / "format-3.db.gz").read_bytes()))
    with closing(sqlite3.connect(recording)) as database, database:
        database.execute("UPDATE source SET bytes = NULL, data = NULL")
    before = project.summary()
    project.record("clang-22 -O2 -c mixed.c", "--update")
    after = project.summary()
    assert after["sources"] == 0 and after["remarks"] > before["remarks"]
    assert after["traced_modules"] == before["traced_modules"] + 1


@pytest.mark.parametrize(
    "writer",
    [
        "record -- clang-22 -c mixed.c",
        "record --update -- clang-22 -c mixed.c",
        "import --update formats/julia-llvm-opt.yaml",
        "merge optscope.db",
        "profile -- sh spin",
    ],
)
def test_the_mode_and_a_link_stay(project, writer):
    project.write("spin", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done\n")
    project.run("mkdir kept; ln -s kept/real.db optscope.db")
    project.record("clang-22 -c main.c")
    real = project / "kept/real.db"
    real.chmod(0o600)
    before = real.read_bytes()
    project.optscope(*writer.split())
    assert (project / "optscope.db").is_symlink() and real.read_bytes() != before
    assert real.stat().st_mode & 0o777 == 0o600
    if not writer.startswith("profile"):
        old = project / "optscope.db.old"
        assert old.read_bytes() == before and old.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("flags", [[], ["--update"]])
def test_a_leftover_write_ahead_log_is_not_applied(project, flags):
    project.record("clang-22 -O2 -c main.c")
    crash = (
        "import os, sqlite3; d = sqlite3.connect('optscope.db', isolation_level=None);"
        "d.executescript('PRAGMA journal_mode=WAL; DELETE FROM function; DELETE FROM module');"
        "os._exit(0)"
    )
    project.run([sys.executable, "-c", crash])
    log = (project / "optscope.db-wal").read_bytes()
    project.record("clang-22 -O2 -c loops.c", *flags)
    expected = ["loops.c", "main.c"] if flags else ["loops.c"]
    with closing(sqlite3.connect(project / "optscope.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert sorted(name for (name,) in database.execute("SELECT name FROM module")) == expected
    assert (project / "optscope.db.old-wal").read_bytes() == log
    (project / "optscope.db-wal").write_bytes(log)
    assert project.module_names() == expected
    (project / "copy.db-wal").write_bytes(log)
    project.optscope("export", "recording", "-o", "copy.db")
    assert not (project / "copy.db-wal").exists()


@pytest.mark.parametrize("writer", ["record -o {} -- touch ran", "merge -o {} good.db"])
def test_another_programs_file_is_not_replaced(project, writer):
    project.record("clang-22 -c main.c", "-o", "good.db")
    project.run("cp good.db mine.db; echo notes > mine.db.old")
    sqlite3.connect(project / "other.db").execute("CREATE TABLE t(x)").connection.close()
    for output, victim in [("other.db", "other.db"), ("mine.db", "mine.db.old")]:
        before = (project / victim).read_bytes()
        said = project.optscope(*writer.format(output).split(), status=2).stderr
        assert victim in said and "--force" in said
        assert (project / victim).read_bytes() == before and not (project / "ran").exists()
    project.record("clang-22 -c main.c", "-o", "other.db", "--force")
    assert project.summary("-i", "other.db")["modules"] == 1


def test_a_file_that_the_build_puts_at_the_output_is_not_replaced(project):
    said = project.record("clang-22 -c main.c; echo mine > optscope.db").stderr
    assert (project / "optscope.db").read_text() == "mine\n" and "the recording is in" in said


def record_shard(project, output, source, flags=""):
    write_source(project, source)
    project.record(f"clang-22 {flags} -c {source}", "-o", output, "--fresh")


def test_merge_leaves_out_its_own_earlier_output(project):
    record_shard(project, "two.db", "b.c")
    for source in ("a.c", "c.c", "d.c"):
        record_shard(project, "one.db", source)
        project.run(f"'{OPTSCOPE}' merge *.db -o optscope.db")
        assert project.module_names() == sorted([source, "b.c"])


def test_merge_adds_late_shards_to_its_output(project):
    for source, flags in [("a.c", "-O0"), ("b.c", "-O0"), ("c.c", "-O0"), ("a.c", "-O1")]:
        record_shard(project, "late.db", source, flags)
        project.run(f"'{OPTSCOPE}' merge -o optscope.db *.db")
    levels = sorted((row["module"], row["opt_level"]) for row in project.top("module"))
    assert levels == [("a.c", "O1"), ("b.c", "O0"), ("c.c", "O0")]
    assert_adds_up(project)
