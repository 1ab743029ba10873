"""`top`, `sql` and `summary`: their contract, filters, formats and errors."""

import csv
import io
import re
import shlex
import shutil
import sqlite3
from collections import Counter

import pytest
from harness import OPTSCOPE, ROOT, Project

CONTRACT = {
    "pair": "pass function symbol module self_ns runs key module_id clock",
    "function": "function symbol guid module self_ns instructions_before instructions_after "
    "blocks_before blocks_after code_bytes key module_id clock",
    "module": "module host phase opt_level self_ns module_id clock",
    "pass": "pass self_ns runs clock",
    "template": "template self_ns copies clock",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("queries") / "project")
    project.record("clang-22 -O2 -c mixed.c main.c templates.cpp")
    return project


@pytest.fixture(scope="module")
def pairs(built):
    return built.sql("SELECT * FROM pairs")


@pytest.mark.parametrize("by", CONTRACT)
def test_rows_have_their_keys_and_are_ranked(built, by):
    whole = built.json("top", "--by", by)
    assert whole.keys() == {"rows", "omitted", "warnings"} and whole["omitted"] == 0
    assert all(row.keys() >= set(CONTRACT[by].split()) for row in whole["rows"])
    key = "cpu_ns" if by == "module" else "self_ns"
    times = [row[key] for row in whole["rows"]]
    assert times == sorted(times, reverse=True)
    first = built.json("top", "--by", by, "--limit", "2")
    assert (first["rows"], first["omitted"]) == (whole["rows"][:2], len(times) - 2)
    table = list(csv.DictReader(io.StringIO(built.optscope("top", "--by", by, "--csv").stdout)))
    assert [int(row[key]) for row in table] == times


def test_summary_has_its_keys(built):
    summary = built.summary()
    assert summary.keys() >= {"cpu_ns", "llvm_ns", "warnings", "interrupted", "remarks"}
    assert (summary["modules"], summary["functions"]) == (3, len(built.functions()))
    assert len(built.optscope("summary").stdout.splitlines()) <= 30


@pytest.mark.parametrize("by", ["pair", "function", "module", "pass", "template"])
@pytest.mark.parametrize(
    "filters, holds",
    [
        (["--pass", "instcombine"], lambda p: p["pass"] == "InstCombinePass"),
        (["--pass", "greedy"], lambda p: p["pass"] == "Greedy Register Allocator"),
        (["--pass", "Vectoriz"], lambda p: "Vectoriz" in p["pass"]),
        (["--module", "main.c"], lambda p: p["module"] == "main.c"),
        (["--module", "project/mixed.c"], lambda p: p["module"] == "mixed.c"),
        (["--function", "helper"], lambda p: p["symbol"] == "helper"),
        (["--function", "main.c:helper"], lambda p: p["key"] == "main.c:helper"),
        (["--function", "shapes::measure"], lambda p: "measure" in p["function"]),
        (["--function", "Box<"], lambda p: "Box<" in p["function"]),
        (
            ["--function", "helper", "--module", "mixed", "--pass", "GVNPass"],
            lambda p: (p["key"], p["pass"]) == ("mixed.c:helper", "GVNPass"),
        ),
    ],
)
def test_filters_agree_with_adding_up_the_pairs(built, pairs, by, filters, holds):
    key = {
        "pair": ("pass", "function", "module"),
        "function": ("function", "module"),
        "module": ("module",),
        "pass": ("pass",),
        "template": (),
    }[by]

    def totals(rows):
        sums = Counter()
        for row in rows:
            sums[tuple(row[name] for name in key)] += row["self_ns"]
        return sums

    assert totals(built.top(by, *filters)) == totals(filter(holds, pairs)) != Counter()


@pytest.mark.parametrize("option", ["--pass", "--function", "--module"])
def test_a_filter_that_matches_nothing_says_so(built, option):
    answer = built.json("top", option, "nonesuch")
    assert answer["rows"] == [] and "matches 'nonesuch'" in answer["warnings"][0]


@pytest.mark.parametrize("by", CONTRACT)
def test_the_suggested_command_works(built, by):
    shutil.copy(built / "optscope.db", built / "my copy.db")
    last = built.optscope("top", "--by", by, "-i", "my copy.db").stdout.splitlines()[-1]
    words = shlex.split(last.removeprefix("Next: optscope"))
    assert "my copy.db" in words and built.json(*words)["rows"]


def test_sql_tables_are_as_documented(built):
    sections = re.findall(
        r"^## `(\w+)`\n(.*?)(?=^## |\Z)",
        (ROOT / "docs/sql.md").read_text(),
        re.MULTILINE | re.DOTALL,
    )
    views = built.sql("SELECT name FROM temp.sqlite_master WHERE type = 'view'")
    assert {name for name, _ in sections} == {view["name"] for view in views}
    help_text = built.optscope("sql", "--help").stdout
    for table, text in sections:
        first_cells = re.findall(r"^\| (`.*?) \|", text, re.MULTILINE)
        documented = re.findall(r"`(\w+)`", " ".join(first_cells))
        actual = [column["name"] for column in built.sql(f"PRAGMA table_info({table})")]
        assert sorted(documented) == sorted(actual), table
        assert f"\n  {table} " in help_text


def test_the_documented_queries_run(built):
    page = (ROOT / "docs/sql.md").read_text().partition("\n## Trends across builds\n")[0]
    queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    assert queries and all(built.sql(query) for query in queries)


def test_sql_joins_and_constraints(built, pairs):
    some = pairs[len(pairs) // 2]
    for column in ("module_id", "function_id"):
        expected = [pair for pair in pairs if pair[column] == some[column]]
        assert built.sql(f"SELECT * FROM pairs WHERE {column} = {some[column]}") == expected
    mismatches = built.sql(
        "SELECT function_id FROM functions f"
        " WHERE self_ns <> (SELECT total(self_ns) FROM pairs p WHERE p.function_id = f.function_id)"
    )
    assert mismatches == []


def test_sql_values(built):
    query = "SELECT 1 AS a, 0.5 AS b, NULL AS c, 'x\"y' AS d, x'00ff' AS e, 9e999 AS f"
    assert built.sql(query) == [{"a": 1, "b": 0.5, "c": None, "d": 'x"y', "e": "00ff", "f": None}]
    limited = built.json("sql", "SELECT * FROM modules", "--limit", "1")
    assert (len(limited["rows"]), limited["omitted"]) == (1, 2)


@pytest.mark.parametrize(
    "query, complaint",
    [
        ("DELETE FROM module", "only read"),
        ("DROP VIEW pairs", "only read"),
        ("UPDATE modules SET phase = 'x'", "only read"),
        ("CREATE TEMP TABLE t(x)", "only read"),
        ("ATTACH 'new.db' AS other", "only read"),
        ("VACUUM INTO 'new.db'", "only read"),
        ("PRAGMA journal_mode = WAL", "only read"),
        ("SELECT load_extension('x')", "load_extension"),
        ("SELECT 1; SELECT 2", "single statement"),
        ("SELECT * FROM nothing_here", "no such table"),
        (" ", "empty"),
    ],
)
def test_sql_only_reads(built, query, complaint):
    before = {path: path.read_bytes() for path in built.path.glob("*.db*")}
    assert complaint in built.optscope("sql", query, status=2).stderr
    assert {path: path.read_bytes() for path in built.path.glob("*.db*")} == before


def test_a_damaged_block_is_named(built, project):
    shutil.copy(built / "optscope.db", project.path)
    with sqlite3.connect(project / "optscope.db") as database:
        database.execute("UPDATE block SET data = substr(data, 1, length(data) - 1) WHERE id = 1")
    for reader in (["top", "--json"], ["sql", "SELECT count(*) FROM pairs"]):
        assert "block 1 is damaged" in project.optscope(*reader, status=2).stderr


@pytest.mark.parametrize("name", ["file:odd?.db", ":memory:", "-dash.db"])
def test_odd_names_for_the_recording(project, name):
    project.record("clang-22 -c main.c", "-o", name)
    assert (project / name).exists() and project.summary("-i", name)["modules"] == 1


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (["bottom"], "no command 'bottom'"),
        (["top", "--by", "colour"], "not 'colour'"),
        (["top", "--limit", "-1"], "not '-1'"),
        (["top", "--limit"], "--limit needs a value"),
        (["top", "--json", "--csv"], "one of"),
        (["top", "--frobnicate"], "no option --frobnicate"),
        (["top", "stray"], "unexpected argument 'stray'"),
        (["record"], "give the command"),
        (["record", "--collect", "time,dust", "--", "true"], "cannot collect 'dust'"),
        (["record", "--root", "nowhere", "--", "true"], "nowhere: No such file"),
        (["import", "mixed.c"], "mixed.c: not an optscope log"),
        (["import", "crate"], "nothing to import"),
        (["sql"], "give one query"),
    ],
)
def test_wrong_usage(built, arguments, complaint):
    assert complaint in built.optscope(*arguments, status=2).stderr


def test_every_command_has_help_with_examples(built):
    overview = built.optscope("--help").stdout
    commands = re.findall(r"^  (\w+)  ", overview.split("Examples:")[0], re.MULTILINE)
    assert {"record", "summary", "top", "sql", "flags", "doctor"} <= set(commands)
    for command in commands:
        examples = built.optscope(command, "--help").stdout.split("Examples:")[1]
        assert f"optscope {command}" in examples


def test_a_failed_write_of_the_answer_is_an_error(built):
    assert "standard output" in built.run(f"'{OPTSCOPE}' top --json >/dev/full", status=2).stderr


def test_a_part_of_a_name_is_found_whether_or_not_the_symbol_spells_it(built):
    names = {row["function"] for row in built.functions()}
    for part in ("Box<long>", "(int, double, long)", "() const", "apes::wal", "shapes"):
        found = {row["function"] for row in built.functions("--function", part)}
        assert found == {name for name in names if part in name} != set(), part
