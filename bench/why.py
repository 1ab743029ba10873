#!/usr/bin/env python3
"""What does `why` cost on SQLite, beside compiling it? And is its advice on real code true?"""

import argparse
import json
import random
import re
import shutil
import statistics
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import entry
import measure
from process import BenchError, Command, output, run
from report import Report
from workloads import CLANG, WORKLOADS, Setup

LOOPS = 20
SEED = 1

Row = dict[str, Any]


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.report = Report(options.json)

    def optscope(self, *arguments: str) -> Command:
        return Command([str(self.options.optscope), *arguments], self.folder)

    def recording(self, name: str) -> str:
        """Records a workload, once."""
        path = self.folder / f"{name}.db"
        if not path.exists():
            (self.folder / name).mkdir()
            flags = ["-Cdebuginfo=line-tables-only"] if name == "regex" else []
            build = WORKLOADS[name].prepare(self.options.cache, Setup(self.folder / name, flags))
            output(build.under(str(self.options.optscope), "record", "-o", str(path), "--"))
        return str(path)

    def rows(self, name: str, *arguments: str) -> list[Row]:
        text = output(self.optscope(*arguments, "--json", "-i", self.recording(name)))
        rows: list[Row] = json.loads(text)["rows"]
        return rows


def measure_cost(bench: Bench) -> None:
    missed = bench.rows("sqlite", "why", "--loops", "--try", "0")
    places = random.Random(SEED).sample(sorted({row["location"] for row in missed}), LOOPS)
    plain = run(Command([CLANG, "-O2", "-c", "sqlite3.c"], bench.folder / "sqlite")).cpu_s
    bench.report.table("cost", "`why` on SQLite", "loop", "CPU", "experiments", "status")
    seconds = []
    for place in places:
        result = run(bench.optscope("why", place, "--json", "-i", bench.recording("sqlite")))
        rows = json.loads(result.stdout)["rows"]
        count = sum(len(row["experiments"]) for row in rows)
        status = next(row["status"] for row in rows if row["outcome"] == "not-vectorized")
        seconds.append(result.cpu_s)
        cells = (place, f"{result.cpu_s:.2f} s", str(count), status)
        bench.report.row(*cells, place=place, cpu_s=result.cpu_s, status=status)
    median = statistics.median(seconds)
    share = f"1/{plain / median:.0f} of {plain:.1f} s"
    bench.report.row("median", f"{median:.2f} s", share, "", cpu_s=median, compile_s=plain)


def is_true(bench: Bench, row: Row) -> bool:
    """Applies the edit to a copy of Lua, and asks clang."""
    with measure.scratch(bench.options.cache) as folder:
        shutil.copytree(bench.folder / "lua", folder, dirs_exist_ok=True)
        patch = row["edit"]["patch"] or ""
        (folder / "edit.patch").write_text(patch)
        output(Command(["patch", "-p1", "-i", "edit.patch"], folder))
        flags = ["-O2", "-DLUA_COMPAT_5_3", "-DLUA_USE_LINUX", *row["edit"]["flags"]]
        remarks = ["-Rpass=loop-vectorize|loop-delete|inline", "-c", row["module"]]
        said = output(Command(["sh", "-c", '"$@" 2>&1', "sh", CLANG, *flags, *remarks], folder))
    added = patch.count("\n+") - patch.count("\n-")
    lines = "|".join(str(row["line"] + shift) for shift in range(added + 1))
    word = f"'{row['callee']}' inlined" if row["callee"] else "vectorized loop|Loop deleted"
    return bool(re.search(rf"{Path(row['file']).name}:({lines}):\d+: remark: ({word})", said))


def measure_truth(bench: Bench) -> None:
    columns = ("kind", "misses", "no fix", "untried", "verified", "with an edit", "true")
    bench.report.table("truth", "Advice on Lua, applied and compiled", *columns)
    for kind, tries in (("loops", 1000), ("calls", 20)):
        rows = bench.rows("lua", "why", f"--{kind}", "--try", str(tries), "--limit", str(tries))
        counts = Counter(row["status"] for row in rows)
        edited = [row for row in rows if row["edit"]]
        false = [row["location"] for row in edited if not is_true(bench, row)]
        figures = [len(rows), counts["no-fix"], counts["untried"], counts["verified"], len(edited)]
        true = f"{len(edited) - len(false)}" + (f", and **{len(false)} false**" if false else "")
        bench.report.row(kind, *map(str, figures), true, counts=counts, false=false)


def measure_catalogue(bench: Bench) -> None:
    known = {(row["pass"], row["name"]) for row in bench.rows("lua", "why", "--catalogue")}
    bench.report.table("catalogue", "Names of remarks", "workload", "names", "not in the catalogue")
    for name in WORKLOADS:
        rows = bench.rows(name, "sql", "SELECT DISTINCT pass, name FROM remarks")
        if not rows:
            raise BenchError(f"{name} gave no remarks")
        lacking = sorted({(row["pass"], row["name"]) for row in rows} - known)
        text = ", ".join(" ".join(pair) for pair in lacking) or "none"
        bench.report.row(name, str(len(rows)), text, lacking=lacking)


MEASURES = {"cost": measure_cost, "truth": measure_truth, "catalogue": measure_catalogue}


def main() -> None:
    entry.run(entry.make_parser(__doc__, MEASURES), Bench, MEASURES)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
