"""Julia's dumps and LLVM's timing reports, in and out."""

import gzip
import json
import os
import re

import pytest
import yaml
from harness import SAMPLES, need, unavailable

TIMINGS, TABLE = "formats/julia-llvm-opt.yaml", "formats/julia-names.tsv"
LLVMLITE = "formats/llvmlite-timings.txt"
ODD_SYMBOL = r'julia_we"ird\\na\tme_338'


def sample(name):
    return (SAMPLES / name).read_text()


def julia_record(symbol, time_ns):
    sizes = '    "{}":\n        instructions: {}\n        basicblocks: 1\n'
    return (
        f"- \n  before: \n{sizes.format(symbol, 7)}  time_ns: {time_ns}\n  optlevel: 1\n"
        f"  after: \n{sizes.format(symbol, 3)}"
    )


def pass_times(project, *arguments):
    return {row["pass"]: row["self_ns"] for row in project.top("pass", *arguments)}


@pytest.mark.parametrize("files", [(TIMINGS, TABLE), (TABLE, TIMINGS), (TIMINGS,)])
def test_julia_totals(project, files):
    project.optscope("import", *files)
    text = sample(TIMINGS)
    times = sorted(map(int, re.findall(r"time_ns: (\d+)", text)))
    modules = project.top("module")
    assert sorted(row["self_ns"] for row in modules) == times
    assert {(m["phase"], m["opt_level"], m["clock"]) for m in modules} == {("jit", "O2", "wall")}
    assert sum(row["self_ns"] for row in project.top("function")) == sum(times)
    functions = {row["symbol"]: row for row in project.functions()}
    assert set(functions) == set(re.findall(r'^    "(.*)":$', text, re.MULTILINE))
    counted = sum(f["instructions_before"] + f["instructions_after"] for f in functions.values())
    assert counted == sum(map(int, re.findall(r"instructions: (\d+)", text)))
    work = functions["julia_work_76"]
    assert work["function"] == ("Main.work(Int64)" if TABLE in files else "work")
    keys = "self_ns instructions_before blocks_before instructions_after blocks_after"
    assert [work[key] for key in keys.split()] == [13484716, 610, 129, 189, 30]
    assert functions[ODD_SYMBOL]["self_ns"] == 1420263
    assert functions["jlcapi_⊕_403"]["wrapper"] == "cfunction"
    assert ("lack their argument types" in project.warnings()) == (TABLE not in files)


def test_julia_table_alone(project):
    project.optscope("import", TABLE)
    rows = project.sql("SELECT symbol, signature FROM functions")
    assert [f"{r['symbol']}\t{r['signature']}" for r in rows] == sample(TABLE).splitlines()
    assert "has only names" in project.warnings()


def test_julia_raw_names_and_two_runs(project):
    names = ["a\tb", "a\nb", 'q"\n- x', "it's"]
    for run, kind in ("one", "Int64"), ("two", "Float32"):
        symbols = {f"julia_{name}_{i}": name for i, name in enumerate([*names, run])}
        rows = [f'{s}\tTuple{{typeof(var"{name}"), {kind}}}\n' for s, name in symbols.items()]
        project.write(f"runs/{run}/names", "".join(rows))
        project.write(f"runs/{run}/opt", "".join(julia_record(s, len(kind)) for s in symbols))
    project.optscope("import", "runs")
    rows = project.sql("SELECT signature, self_ns FROM functions")
    assert sorted((row["signature"], row["self_ns"]) for row in rows) == sorted(
        (f'Tuple{{typeof(var"{name}"), {kind}}}', len(kind))
        for run, kind in (("one", "Int64"), ("two", "Float32"))
        for name in [*names, run]
    )
    project.optscope("export", "julia", "-o", "out")
    table = dict(line.split("\t") for line in (project / "out/func_names.csv").open())
    modules = yaml.safe_load((project / "out/llvm_timings.yaml").read_text())
    assert {symbol for module in modules for symbol in module["before"]} == set(table)
    assert r"julia_a\x09b_0" in table and "julia_it's_3" in table


def test_julia_damage_costs_one_record(project):
    records = [julia_record(f"julia_f_{n}", n) for n in (1, 20, 300, 4000)]
    records[1] = records[1].replace("20\n", "2O\n")
    project.write("cut.yaml", "".join(records)[:-20])
    project.optscope("import", "cut.yaml")
    assert project.summary()["llvm_ns"] == 301
    assert "cut.yaml:17: expected a whole number" in project.warnings()
    assert "cut.yaml:34: this module is cut short" in project.warnings()


def test_julia_round_trip(project):
    project.optscope("import", TIMINGS, TABLE)
    project.optscope("export", "julia", "-o", "new/out")
    repaired = re.sub(r'"(.*\\.*)":', r"'\1':", sample(TIMINGS))
    assert (project / "new/out/llvm_timings.yaml").read_text() == repaired
    assert len(yaml.safe_load(repaired)) == repaired.count("time_ns")
    written = set((project / "new/out/func_names.csv").read_text().splitlines())
    assert {row.split("\t")[0] for row in set(sample(TABLE).splitlines()) - written} == {
        "japi1_top-level scope_18"  # the YAML does not have it
    }
    assert "such as 'japi1_top-level scope_18'" in project.warnings()
    assert "-o DIR" in project.optscope("export", "julia", status=2).stderr


def test_export_julia_for_clang(project, major):
    long_name = "f" * 1100  # too long for a plain key of YAML
    project.write("long.c", f"int {long_name}(int x) {{ return x + 1; }}\n")
    project.write("empty.c", "")
    project.record(f"clang-{major} -Os -c templates.cpp long.c empty.c")
    project.optscope("export", "julia", "-o", "out")
    table = dict(line[:-1].split("\t") for line in (project / "out/func_names.csv").open())
    assert table == {row["symbol"]: row["function"] for row in project.functions()}
    modules = yaml.safe_load((project / "out/llvm_timings.yaml").read_text())
    assert sorted((m["time_ns"], m["optlevel"]) for m in modules) == sorted(
        (row["optimizer_ns"], 2) for row in project.top("module")
    )
    for side in "before", "after":
        sizes = {
            row["symbol"]: {
                "instructions": row[f"instructions_{side}"],
                "basicblocks": row[f"blocks_{side}"],
            }
            for row in project.functions()
            if row[f"instructions_{side}"]
        }
        assert long_name in sizes
        assert {name: size for m in modules for name, size in (m[side] or {}).items()} == sizes
    project.optscope("import", "out", "-o", "back.db")
    assert {r["symbol"]: r["function"] for r in project.functions("-i", "back.db")} == table
    assert "two clocks" not in project.warnings()
    project.optscope("import", "--update", TIMINGS)
    assert "mix two clocks" in "".join(project.json("top")["warnings"])


@pytest.mark.parametrize(
    "form",
    [
        lambda text: text.encode(),
        lambda text: gzip.compress(("\ufeff" + text.replace("\n", "\r\n")).encode()),
        lambda text: (
            "noise\n" * 9000 + re.sub(r"(?m)^", "2026-01-02T03:04:05.6Z ", text)
        ).encode(),
    ],
)
def test_llvmlite_rows_count_once(project, form):
    (project / "report").write_bytes(form(sample(LLVMLITE)))
    project.optscope("import", "report")
    times = pass_times(project)
    assert sum(times.values()) == pytest.approx(10_800_000 / 2, abs=100)
    assert times["InstCombinePass"] == pytest.approx(10_800_000 * (0.142 + 0.139) / 2, rel=0.01)
    assert len(times) == 35 and "MemorySSAAnalysis" not in times
    assert "listed twice" in project.warnings()


def test_cut_report_keeps_its_total(project):
    project.write("cut.txt", sample(LLVMLITE)[:2000])
    project.optscope("import", "cut.txt")
    times = pass_times(project)
    assert sum(times.values()) == pytest.approx(10_800_000 / 2, abs=100)
    assert times["(unattributed in the optimizer)"] > 0
    assert "cut.txt:2: this table is cut short" in project.warnings()
    project.write("other.txt", "make: Nothing to be done\n")
    assert "other.txt: not an" in project.optscope("import", "other.txt", status=2).stderr


@pytest.mark.parametrize("version", [14, 19, 22])
def test_reports_of_clang(project, version):
    need(f"clang-{version}")
    project.write("noisy.c", "int f(void) { int unused; }\n")
    log = project.run(f"clang-{version} -O2 -Wall -ftime-report -c loops.c noisy.c").stderr
    project.optscope("import", "-", input=log)
    assert project.module_names() == ["<stdin> (report 1)", "<stdin> (report 2)"]

    def totals(title):
        found = re.findall(title + r".*\n===.*\n +Total Execution Time: ([\d.]+)", log)
        return sum(map(float, found)) * 1e9

    summary = project.summary()
    assert summary["cpu_ns"] == pytest.approx(totals("Clang .*time report"), abs=1000)
    if version == 14:  # its table counts nested passes again
        assert summary["llvm_ns"] < summary["cpu_ns"]
        assert "DevirtSCCRepeatedPass" not in pass_times(project)
    else:
        assert summary["llvm_ns"] == pytest.approx(totals("Pass execution timing"), abs=1000)
    passes = {row["pass"]: row for row in project.top("pass")}
    assert " #2\n" in log and not any("#" in name for name in passes)
    for name, stage in ("InstCombinePass", "optimizer"), ("Greedy Register Allocator", "codegen"):
        rows = re.findall(rf"([\d.]+) \( *[\d.]+%\) +[\d.]+ \( *[\d.]+%\)  {name}(?: #\d)?\n", log)
        assert passes[name]["stage"] == stage
        expected = sum(map(float, rows)) * 1e9
        assert passes[name]["self_ns"] == pytest.approx(expected, rel=0.02, abs=1e5 * len(rows))


def test_export_time_passes(project):
    need("clang-22")
    project.record("clang-22 -O2 -c loops.c main.c")
    times = pass_times(project, "--module", "loops.c")
    project.optscope("export", "time-passes", "--module", "loops.c", "-o", "report.txt")
    project.optscope("import", "report.txt", "-o", "back.db")
    # A pass whose time the report rounds to nothing is stored, but has no rank.
    stored = project.json("sql", "-i", "back.db", "SELECT name FROM pass")["rows"]
    back = {row["name"]: 0 for row in stored} | pass_times(project, "-i", "back.db")
    assert back == pytest.approx(times, rel=0.01, abs=1e5)
    assert sum(back.values()) == pytest.approx(sum(times.values()), abs=2e5)
    refusal = project.optscope("export", "time-passes", "--kind", "missed", status=2)
    assert "takes no filter but" in refusal.stderr


@pytest.mark.parametrize("filters", [(), ("--pass", "instcombine")])
def test_numba_reads_the_export(project, filters):
    need("clang-22")
    python = os.environ.get("OPTSCOPE_NUMBA_PYTHON") or unavailable("Numba")
    project.record("clang-22 -O2 -c loops.c")
    report = project.optscope("export", "time-passes", *filters).stdout
    script = (
        "import json, sys; from numba.misc.llvm_pass_timings import ProcessedPassTimings as P;"
        "print(json.dumps({r.pass_name: r.wall_time for r in P(sys.stdin.read()).list_records()}))"
    )
    read = json.loads(project.run([python, "-c", script], input=report).stdout)
    rows = [row for row in project.top("pass", *filters) if row["kind"] != "analysis"]
    expected = {row["pass"]: row["self_ns"] / 1e9 for row in rows}
    total = sum(expected.values())
    assert read == pytest.approx(expected | {"Total": total}, abs=1e-4 + total / 1000)
