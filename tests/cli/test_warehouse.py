"""`export tables`, loaded into DuckDB and a ClickHouse server by the commands of the manual."""

import csv
import gzip
import json
import os
import re
import shutil
import subprocess

import pytest
from harness import ROOT, Project, free_port, need, need_llvm, wait_for

MANUAL = (ROOT / "docs/sql.md").read_text().partition("\n## Trends across builds\n")[2]
LABEL = "=1+1, \"quoted\" 'too' \\ é\r\nnext"
ODD_SOURCE = "\\N"  # as a file's name, it must not become null

CLICKHOUSE = """<yandex>
  <logger><level>error</level><log>{home}/log</log><errorlog>{home}/errors</errorlog></logger>
  <listen_host>127.0.0.1</listen_host><tcp_port>{port}</tcp_port>
  <path>{home}/data/</path><mark_cache_size>100000000</mark_cache_size>
  <profiles><default/></profiles><quotas><default/></quotas>
  <users><default>
    <password/><networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile><quota>default</quota>
  </default></users>
</yandex>"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("warehouse") / "project")
    project.write("slow.h", "".join(f"struct S{i} {{ int a; }};\n" for i in range(1500)))
    project.write(ODD_SOURCE, '#include "slow.h"\nint odd(int x) { return x * 3; }\n')
    for build, flags in (("old", "-O2"), ("new", "-O2 -fno-vectorize")):
        command = f"clang-22 {flags} -c loops.c mixed.c templates.cpp -x c '{ODD_SOURCE}'"
        project.record(command, "--collect", "+frontend", "-o", f"{build}.db")
        options = ("--build-id", build, "--label", f"{build} {LABEL}")
        project.optscope("export", "tables", "-i", f"{build}.db", "-o", f"{build}/tables", *options)
    return project


def load(project, name, env=None):
    (script,) = re.findall(rf"```sh {name}\n(.*?)```", MANUAL, re.DOTALL)
    for build in ("old", "new"):
        (project / "tables").unlink(missing_ok=True)
        (project / "tables").symlink_to(f"{build}/tables")
        project.run(["bash", "-e", "-o", "pipefail", "-c", script], env=env)


@pytest.fixture(scope="module")
def duckdb(built):
    need("duckdb")
    load(built, "duckdb")

    def ask(query):
        answer = built.run(["duckdb", "-json", "builds.duckdb"], input=query).stdout
        return [list(row.values()) for row in json.loads(answer or "[]")]

    return ask


@pytest.fixture(scope="module")
def clickhouse(built):
    program = shutil.which("clickhouse-server", path=f"{os.environ['PATH']}:/usr/sbin")
    need("clickhouse-client", program or "clickhouse-server")
    home, port = built / "clickhouse", free_port()
    built.write("clickhouse/config.xml", CLICKHOUSE.format(home=home, port=port))
    client = [shutil.which("clickhouse-client"), "--host", "127.0.0.1", "--port", str(port)]
    built.write("clickhouse/clickhouse-client", f'#!/bin/sh\nexec {" ".join(client)} "$@"\n')
    (home / "clickhouse-client").chmod(0o755)

    def ask(query):
        answer = built.run([*client, "--query", f"{query} FORMAT JSONCompact"]).stdout
        return json.loads(answer)["data"]

    def is_up():
        assert server.poll() is None, (home / "errors").read_text()
        return built.run([*client, "--query", "SELECT 1"], status=None).returncode == 0

    argv = [program, f"--config-file={home}/config.xml"]
    with built.start(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(is_up)
            load(built, "clickhouse", {"PATH": f"{home}:{os.environ['PATH']}"})
            yield ask
        finally:
            server.kill()


def as_text(rows):
    """Each of the two quotes some of its numbers."""
    return [[None if cell is None else str(cell) for cell in row] for row in rows]


@pytest.fixture(params=["duckdb", "clickhouse"])
def ask(request):
    warehouse = request.getfixturevalue(request.param)
    return lambda query: as_text(warehouse(query))


def test_totals_are_those_of_top(built, ask):
    def same(by, keys, query):
        ours = as_text([row[key] for key in keys] for row in built.top(by, "-i", "new.db"))
        theirs = ask(query.replace(" GROUP", " WHERE build_id = 'new' GROUP"))
        assert sorted(theirs, key=str) == sorted(ours, key=str) != [], query

    for table in ("pairs", "passes"):
        query = f"SELECT pass, sum(self_ns), sum(runs) FROM {table} GROUP BY pass, stage"
        same("pass", ("pass", "self_ns", "runs"), query)
    for table in ("modules", "functions"):
        query = f"SELECT module, sum(self_ns) FROM {table} GROUP BY module"
        same("module", ("module", "self_ns"), query)
    keys = ("module", "function", "symbol", "code_bytes", "self_ns")
    same(
        "function",
        keys,
        f"SELECT {', '.join(keys)} FROM functions GROUP BY function_id, {', '.join(keys)}",
    )
    query = 'SELECT header, sum(total_ns), sum("count") FROM headers GROUP BY header'
    same("header", ("header", "total_ns", "count"), query)
    summary = built.summary("-i", "new.db")
    keys = ("command", "cpu_ns", "llvm_ns", "modules", "functions", "remarks")
    assert ask(f"SELECT label, {', '.join(keys)} FROM builds WHERE build_id = 'new'") == as_text(
        [[f"new {LABEL}", *(summary[key] for key in keys)]]
    )


def test_remarks_arrive_unchanged(built, ask):
    remarks = built.remarks("--all", "-i", "new.db")
    ours = [
        [r["file"] and os.path.relpath(r["file"], built.path), r["line"], r["message"]]
        for r in remarks
    ]
    theirs = ask("SELECT file, line, message FROM remarks WHERE build_id = 'new'")
    assert sorted(theirs, key=str) == sorted(as_text(ours), key=str)
    assert ODD_SOURCE in {row[0] for row in theirs}


def test_the_documented_queries_agree(duckdb, clickhouse):
    queries = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
    answers = [as_text(duckdb(query)) for query in queries]
    assert answers == [as_text(clickhouse(query)) for query in queries] and all(answers)
    assert "loops.c" in {file for file, _ in answers[3]}


def read(path):
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.reader(file))


def test_the_columns_are_as_documented(built):
    documented = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", MANUAL, re.MULTILINE))
    files = {path.name.split(".")[0]: path for path in (built / "old/tables").glob("*.csv.gz")}
    assert files.keys() == documented.keys()
    for table, text in documented.items():
        columns = re.findall(r"`(\w+)`", text.removesuffix(", as in `summary`"))
        assert read(files[table])[0] == ["build_id", *columns]


def test_build_ids_and_options(built):
    def build_id(recording):
        built.optscope(
            "export", "tables", "-i", recording, "-o", "out", "--without", "pairs,remarks"
        )
        assert len(read(built / "out/pairs.csv.gz")) == 1 < len(read(built / "out/passes.csv.gz"))
        return read(built / "out/builds.csv.gz")[1][0]

    built.optscope("merge", "old.db")
    assert build_id("old.db") == build_id("optscope.db") != build_id("new.db")
    for arguments, cause in (
        (["tables"], "-o DIR"),
        (["tables", "-o", "out", "--without", "builds"], "--without takes tables"),
        (["tables", "-o", "out", "--pass", "gvn"], "takes no filters"),
        (["tables", "-o", "main.c"], "main.c: Not a directory"),
        (["trace", "--label", "x"], "for `export tables`"),
    ):
        assert cause in built.optscope("export", *arguments, status=2).stderr
