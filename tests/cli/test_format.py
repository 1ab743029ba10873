"""The recording as a file: a stored one of each format, and damaged, foreign or oversized ones."""

import gzip
import os
import random
import re
import resource
import shutil
import sqlite3
import struct
from contextlib import closing, suppress
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SAMPLES, Project

FUZZ = int(os.environ.get("OPTSCOPE_FUZZ", 1))
EXPORTS = "remarks-yaml remarks-bitstream sarif time-passes trace sample-profile html recording"

# Each reads the recording @.
READERS = [
    command.split()
    for command in (
        "summary -i @",
        *(f"top --by {by} -i @" for by in ("pair", "function", "module", "package", "header")),
        "top --by template -i @",
        "top --by pass --module loops.c -i @",
        "top --hot -i @",
        "top --inclusive -i @",
        "remarks --all -i @",
        "remarks -i @",
        "annotate hot_loops.c -i @",
        "history hot_sum -i @",
        "ir hot_sum --step 2 --diff -i @",
        "blame hot_loops.c:20 -i @",
        "dump -d out --after sroa --module hot_loops.c -i @",
        "repro dot -d out -i @",
        "replay -i @",
        *(f"size --by {by} -i @" for by in ("function", "line", "inlinee")),
        "why --try 0 -i @",
        "why --slow -i @",
        "why --build -i @",
        "results -i @",
        "top --includes -i @",
        "top --critical-path -i @",
        "diff good.db @",
        "diff @ good.db",
        "guid 0x1 -i @",
        "sql SELECT(count(*))FROM(pairs)UNION/**/SELECT(count(function))FROM(samples) -i @",
        *(f"export {kind} -o exported -i @" for kind in EXPORTS.split()),
        *(f"export {kind} -o out -i @" for kind in ("julia", "tables")),
        "merge -o merged.db good.db @",
    )
]
UPDATERS = [
    command.split()
    for command in (
        "record --update -o @ -- clang-22 -c main.c",
        "import --update -o @ formats/julia-llvm-opt.yaml",
        "compile --update -o @ empty.ll --object empty.o",
        "profile -o @ -- true",
    )
]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("format") / "project")
    (project / "good.db").write_bytes(gzip.decompress((SAMPLES / "format-3.db.gz").read_bytes()))
    project.write("empty.ll", "")
    return project


def run_on(project, command, name, **options):
    shutil.rmtree(project / "out", ignore_errors=True)
    (project / "exported").unlink(missing_ok=True)
    return project.optscope(*(name if word == "@" else word for word in command), **options)


def test_a_stored_recording_of_format_3_opens_whole(stored):
    """Sizes are llvm-nm's and the count of remarks clang's; the rest is what it held when made."""
    shutil.copy(stored / "good.db", stored / "optscope.db")
    assert stored.module_names() == ["hot_loops.c", "loops.c", "templates.cpp"]
    sizes = {row["symbol"]: row["code_bytes"] for row in stored.functions("--module", "loops.c")}
    assert sizes.items() >= {"brighten": 36, "dot": 43, "prefix": 39, "roots": 83}.items()
    rows = {"pairs": 3781, "spans": 90, "functions": 21, "remarks": 90, "samples": 7, "headers": 7}
    assert {view: len(stored.sql(f"SELECT * FROM {view}")) for view in rows} == rows
    summary = stored.summary()
    assert (summary["cpu_ns"], summary["sources"], summary["inputs"]) == (279447000, 4, 3)
    assert len(stored.json("history", "hot_sum")["rows"]) == 53
    assert stored.json("size", "--by", "inlinee")["rows"][1]["inlinee"] == "square(float)"
    assert stored.top("function", "--hot")[0]["samples"] == 131
    assert "sum += term;" in stored.optscope("annotate", "hot_loops.c").stdout
    for command in READERS:
        # A replay needs the very LLVM that made it.
        run_on(stored, command, "good.db", status=None if command[0] in ("replay", "repro") else 0)


def test_a_stored_recording_of_format_4_opens_whole(project):
    """It is of a build and an update. The sizes of objects are llvm-size's."""
    (project / "optscope.db").write_bytes(
        gzip.decompress((SAMPLES / "format-4.db.gz").read_bytes())
    )
    rows = {
        "pairs": 3781,
        "spans": 124,
        "functions": 21,
        "remarks": 90,
        "samples": 5,
        "headers": 14,
    }
    assert {view: len(project.sql(f"SELECT * FROM {view}")) for view in rows} == rows
    sizes = {row["module"]: row["object_bytes"] for row in project.sql("SELECT * FROM modules")}
    assert sizes.items() >= {"loops.c": 492, "templates.cpp": 533}.items()
    assert project.sql("SELECT source FROM missed_compiles") == [{"source": "main.c"}]
    summary = project.summary()
    assert (summary["cpu_ns"], summary["sources"], summary["inputs"]) == (460324951, 4, 3)
    assert (summary["new_modules"], summary["kept_modules"]) == (["loops.c"], 2)
    assert len(project.json("history", "hot_sum")["rows"]) == 53
    assert project.top("function", "--hot")[0]["samples"] == 170
    gate = project.optscope("diff", "optscope.db", "optscope.db", "--fail-on", "size:+5%", status=1)
    assert "Missing (gcc)" in gate.stdout + gate.stderr


def test_a_stored_recording_of_format_5_opens_whole(project):
    """clang 22 compiled loops.c, and clang 14 templates.cpp. The sizes are llvm-size's."""
    (project / "optscope.db").write_bytes(
        gzip.decompress((SAMPLES / "format-5.db.gz").read_bytes())
    )
    rows = {"pairs": 2753, "spans": 63, "functions": 16, "remarks": 85}
    assert {view: len(project.sql(f"SELECT * FROM {view}")) for view in rows} == rows
    assert project.sql("SELECT module, tier, object_bytes AS bytes FROM modules ORDER BY 1") == [
        {"module": "loops.c", "tier": "adapter", "bytes": 1132},
        {"module": "templates.cpp", "tier": "portable", "bytes": 515},
    ]
    libraries = [row["library"] for row in project.sql("SELECT * FROM process_llvm")]
    assert [Path(library).name for library in libraries] == ["libLLVM.so.22.1", "libLLVM-14.so.1"]
    assert (project.summary()["sources"], project.summary()["inputs"]) == (2, 2)


def test_a_stored_recording_of_format_6_opens_whole(project):
    """GNU ld linked three objects with --gc-sections. The sizes are llvm-size's and llvm-nm's."""
    (project / "optscope.db").write_bytes(
        gzip.decompress((SAMPLES / "format-6.db.gz").read_bytes())
    )
    rows = {"pairs": 3462, "spans": 100, "functions": 20, "remarks": 99, "reference_block": 3}
    assert {view: len(project.sql(f"SELECT 1 FROM {view}")) for view in rows} == rows
    size = project.json("size")
    assert (size["bytes"], size["discarded_bytes"]) == (2554, 885)
    helpers = {row["module"]: row["bytes"] for row in size["rows"] if row["symbol"] == "helper"}
    assert helpers == {"main.c": 12, "mixed.c": 11}
    assert project.json("size", "--binary", "app")["bytes"] == 16008


def test_a_stored_recording_of_format_7_opens_whole(project):
    """It was large until an update replaced its large module, so it has digests."""
    (project / "optscope.db").write_bytes(
        gzip.decompress((SAMPLES / "format-7.db.gz").read_bytes())
    )
    rows = {"pairs": 562, "functions": 41}
    assert {view: len(project.sql(f"SELECT 1 FROM {view}")) for view in rows} == rows
    assert project.sql("SELECT 1 FROM digest")
    by_module = project.json("top", "--by", "module", "--pass", "InstCombinePass")["rows"]
    expected = project.sql(
        "SELECT module, sum(self_ns) AS self_ns FROM pairs WHERE pass = 'InstCombinePass'"
        " GROUP BY 1 ORDER BY 2 DESC"
    )
    assert [{key: row[key] for key in ("module", "self_ns")} for row in by_module] == expected
    templates = project.json("top", "--by", "template")["rows"]
    assert {row["template"]: row["copies"] for row in templates} == {
        "t1<>": 13,
        "t2<>": 13,
        "(not a template)": 13,
    }


def test_the_format_is_as_documented(stored, project):
    project.record("clang-22 -c main.c")
    page = (ROOT / "docs/architecture.md").read_text()
    with closing(sqlite3.connect(project / "optscope.db")) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        (version,) = database.execute("PRAGMA user_version").fetchone()
    assert [table for (table,) in tables if f"`{table}`" not in page] == []
    assert f"format {version}" in page and (SAMPLES / f"format-{version}.db.gz").exists()


def test_every_command_refuses_what_is_no_recording(stored):
    whole = (stored / "good.db").read_bytes()
    stored.write("empty.db", "")
    sqlite3.connect(stored / "foreign.db").execute("CREATE TABLE t(x)").connection.close()
    (stored / "newer.db").write_bytes(whole)
    sqlite3.connect(stored / "newer.db").execute("PRAGMA user_version = 99").connection.close()
    (stored / "cut.db").write_bytes(whole[: len(whole) // 2])
    expected = {
        "mixed.c": "not an optscope recording",
        "foreign.db": "not an optscope recording",
        "newer.db": "use a newer optscope",
        "cut.db": "malformed",
    }
    commands = list({c[0]: c for c in [*READERS, *UPDATERS, ["view", "--no-open", "@"]]}.values())
    listed = re.findall(r"^  (\w+)  ", stored.optscope("--help").stdout.split("Examples")[0], re.M)
    assert set(listed) - {command[0] for command in commands} == {
        "probes",
        "flags",
        "doctor",
        "setup",
        "tune",
        "bisect",
        "lsp",
        "mcp",
    }
    cases = [
        (command, name, complaint) for command in commands for name, complaint in expected.items()
    ]
    for name in ("crate", "empty.db"):
        cases.append((READERS[0], name, "not an optscope recording"))
    for command, name, complaint in [*cases, (READERS[0], "missing.db", "no such recording")]:
        done = run_on(stored, command, name, status=2)
        assert name in done.stderr and complaint in done.stderr and done.stdout == "", command
    assert (stored / "cut.db").read_bytes() == whole[: len(whole) // 2]


BOMB = "length(zeroblob(900000000) || 'x')"


@pytest.mark.parametrize(
    "change",
    [
        f"ALTER TABLE module ADD COLUMN extra AS ({BOMB})",
        f"DROP TABLE warning; CREATE TABLE warning(run_id, text AS ({BOMB}))",
        "DROP TABLE wall_clock; CREATE VIEW wall_clock AS SELECT 1 AS module_id",
        "DROP TABLE warning; CREATE VIRTUAL TABLE warning USING fts5(run_id, text)",
        f"CREATE TABLE notes(a, b AS ({BOMB}))",
        f"CREATE INDEX slow ON interruption(stack || {BOMB})",
        "ALTER TABLE run DROP COLUMN probes",
    ],
)
def test_tables_that_compute_or_were_altered_are_refused_unread(stored, change):
    shutil.copy(stored / "good.db", stored / "altered.db")
    with closing(sqlite3.connect(stored / "altered.db")) as database:
        database.executescript(change)
    for command in ("summary -i @", "export recording -o out.db -i @", "profile -o @ -- true"):
        said = under_memory_cap(stored, *command.replace("@", "altered.db").split(), status=2)
        assert "altered.db: it is damaged" in said


def test_a_users_own_plain_tables_and_indexes_do_no_harm(stored):
    shutil.copy(stored / "good.db", stored / "annotated.db")
    with closing(sqlite3.connect(stored / "annotated.db")) as database:
        database.executescript(
            "CREATE TABLE notes(id INTEGER PRIMARY KEY, text TEXT);"
            "CREATE INDEX by_name ON module(name); CREATE VIEW mine AS SELECT 1; ANALYZE"
        )
    assert stored.summary("-i", "annotated.db") == stored.summary("-i", "good.db")


def survives(project, command):
    """Status 1 is a failed check. A signal, or a sanitizer's report, is a failure of the test."""
    status = run_on(project, command, "bad.db", status=None).returncode
    assert status in (0, 1, 2), command
    return status


def test_damaged_bytes_never_crash(stored):
    generator = random.Random(FUZZ)
    whole = (stored / "good.db").read_bytes()
    statuses = set()
    for command in (READERS + UPDATERS[1:2]) * FUZZ:
        damaged = bytearray(whole)
        for _ in range(generator.choice([3, 30, 300])):
            damaged[generator.randrange(4096, len(whole))] = generator.randrange(256)
        (stored / "bad.db").write_bytes(damaged)
        statuses.add(survives(stored, command))
    assert {0, 2} <= statuses


def test_damaged_values_never_crash(stored):
    """SQLite finds nothing wrong with these: a cell of another type, or an id of nothing."""
    generator = random.Random(FUZZ)
    values = ["NULL", "-1", "0", "1", "9223372036854775807", "4294967296", "''", "x'ff00'", "1e300"]
    with closing(sqlite3.connect(stored / "good.db")) as database:
        columns = database.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table'"
        ).fetchall()
    statuses = set()
    for command in (READERS + UPDATERS[1:2]) * 2 * FUZZ:
        shutil.copy(stored / "good.db", stored / "bad.db")
        with closing(sqlite3.connect(stored / "bad.db", isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = OFF")
            for table, column in generator.sample(columns, generator.choice([3, 12])):
                value = generator.choice(values)
                with suppress(sqlite3.IntegrityError):  # an id takes only numbers
                    database.execute(f'UPDATE OR IGNORE {table} SET "{column}" = {value}')
        statuses.add(survives(stored, command))
    assert {0, 2} <= statuses


def under_memory_cap(project, *arguments, status):
    """Without the sanitizers, which reserve terabytes."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (120 << 20, 120 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))

    return project.run([BUILD / "bin/optscope", *arguments], preexec_fn=cap, status=status).stderr


def zeros_packed(size):
    """A zstd frame of `size` zeros, which takes four bytes for each 128 KB."""
    blocks = size >> 17
    header = b"\x28\xb5\x2f\xfd\xc0\x38" + struct.pack("<Q", size)
    return header + b"\x02\x00\x10\x00" * (blocks - 1) + b"\x03\x00\x10\x00"


@pytest.mark.parametrize(
    "change, size, command",
    [
        ("remark_block SET data = ?", 129 << 20, "remarks"),
        ("source SET data = ?", 257 << 20, "annotate loops.c"),
        ("code_block SET data = ?", 1025 << 20, "size --by line"),
        ("history SET steps = ?", 257 << 20, "history hot_sum"),
        ("input SET bitcode = ? WHERE bytes", 901 << 20, "repro dot -d out"),
        ("block SET row_count = 2000000000, data = ?", 1 << 20, "top"),
    ],
)
def test_a_block_past_its_limit_is_refused_before_it_is_unpacked(stored, change, size, command):
    shutil.copy(stored / "good.db", stored / "huge.db")
    with closing(sqlite3.connect(stored / "huge.db")) as database, database:
        database.execute(f"UPDATE {change}", [zeros_packed(size)])
    said = under_memory_cap(stored, *command.split(), "-i", "huge.db", status=2)
    assert "huge.db" in said and "damaged" in said


def test_a_name_past_the_limit_is_refused(project):
    project.write("long.c", f"int {'x' * (17 << 20)}(void) {{ return 1; }}\n")
    flags = project.optscope("flags", "--logs", "logs", "clang-22").stdout
    project.run(f"clang-22 -c main.c long.c {flags}")
    said = under_memory_cap(project, "import", "logs", status=0)
    assert re.search(r"log, byte \d+: a name or a remark is over the limit of 16 MB", said)
    assert "main" in [row["symbol"] for row in project.functions()]
