#!/usr/bin/env python3
"""How fast is `diff` against opt-diff and on a huge build, and does its time gate hold?"""

import argparse
import itertools
import json
import shutil
import sqlite3
import statistics
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import entry
import measure
from process import BenchError, Command, output, run
from report import Report, megabytes
from workloads import WORKLOADS, Setup

OPT_DIFF = "/usr/lib/llvm-22/share/opt-viewer/opt-diff.py"
MORE_INLINING = ("-mllvm", "-inline-threshold=500")
COPIES = (60, 600)  # of Lua: the larger has 20,000 modules and 20 million remarks


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.report = Report(options.json)

    def optscope(self, *arguments: str) -> Command:
        return Command([str(self.options.optscope), *arguments], self.scratch)

    def lua(self, name: str, flags: Sequence[str] = (), shifted: bool = False) -> str:
        """Builds Lua in the folder `name`, unless that is done, and returns its recording."""
        folder = self.scratch / name
        if not folder.exists():
            folder.mkdir()
            build = WORKLOADS["lua"].prepare(self.options.cache, Setup(folder, flags))
            for file in folder.glob("*.[ch]") if shifted else ():
                file.write_text("/* a comment */\n" + file.read_text())
            run(build.under(str(self.options.optscope), "record", "-o", f"{folder}.db", "--"))
        return f"{name}.db"

    def pair(self) -> tuple[str, str]:
        flags = ["-fsave-optimization-record"]
        return self.lua("old", flags), self.lua("new", flags, shifted=True)

    def rows(self, old: str, new: str) -> list[dict[str, object]]:
        rows = json.loads(output(self.optscope("diff", old, new, "--json")))["rows"]
        return list(rows)


def measure_speed(bench: Bench) -> None:
    old, new = bench.pair()
    peer = ["/usr/bin/python3", "-B", OPT_DIFF, "old", "new", "-j1", "-n", "-o", "peer{}.yaml"]
    imports = [
        bench.optscope("import", side, "--root", side, "-o", f"{side}-imported.db")
        for side in ("old", "new")
    ]
    imported = ("old-imported.db", "new-imported.db")
    commands = {
        "opt-diff": [Command(peer, bench.scratch)],
        "optscope diff": [bench.optscope("diff", old, new)],
        "optscope import, twice, and diff": [*imports, bench.optscope("diff", *imported)],
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(bench.options.rounds):
        for name, steps in commands.items():
            seconds[name].append(sum(run(step).cpu_s for step in steps))
    reported = [
        sum(file.read_text().count("--- !") for file in bench.scratch.glob("peer*.yaml")),
        len(bench.rows(old, new)),
        len(bench.rows(*imported)),
    ]
    title = "Lua against itself, with a comment line above each file"
    bench.report.table("speed", title, "command", "CPU", "ratio", "changes reported")
    for (name, samples), count in zip(seconds.items(), reported, strict=True):
        faster = measure.median_ratio(seconds["opt-diff"], samples)
        ratio = "" if name == "opt-diff" else f"{faster:,.0f}× faster"
        cells = (f"{statistics.median(samples):.3f} s", ratio, f"{count:,}")
        bench.report.row(name, *cells, command=name, cpu_s=samples, changes=count)


def gate_fires(bench: Bench, old: str, new: str) -> bool:
    command = bench.optscope("diff", old, new, "--fail-on", "time:+20%")
    status = output(command.under("sh", "-c", '"$@" >&2; echo $?', "sh")).strip()
    if status not in ("0", "1"):
        raise BenchError(f"diff {old} {new} ended with status {status}")
    return status == "1"


def total_ns(bench: Bench, recording: str) -> int:
    return int(json.loads(output(bench.optscope("summary", "--json", "-i", recording)))["llvm_ns"])


def measure_noise(bench: Bench) -> None:
    """A flag that changes nothing leaves `diff` with no work that it knows to be the same."""
    builds: dict[str, Sequence[str]] = {"plain": (), "idle": ("-fno-ident",), "slow": MORE_INLINING}
    recordings: dict[str, list[str]] = {name: [] for name in builds}
    for index in range(max(bench.options.rounds, 2)):
        for name, flags in builds.items():
            recordings[name].append(bench.lua(f"{name}{index}", flags))
    plain, idle, slow = recordings.values()
    cases: dict[str, list[tuple[str, ...]]] = {
        "the same build": [*itertools.permutations(plain, 2), *itertools.permutations(idle, 2)],
        "a flag that changes no code": [
            *itertools.product(plain, idle),
            *itertools.product(idle, plain),
        ],
        "`-inline-threshold=500`": list(itertools.product(plain, slow)),
    }
    columns = ("difference", "pairs", "NEW / OLD time", "with a time row", "`time:+20%` fired")
    bench.report.table("noise", "Recordings of Lua, each against each", *columns)
    for name, pairs in cases.items():
        ratios = [total_ns(bench, new) / total_ns(bench, old) for old, new in pairs]
        shown = sum(any(r["change"] == "time" for r in bench.rows(*pair)) for pair in pairs)
        fired = sum(gate_fires(bench, *pair) for pair in pairs)
        cells = (str(len(pairs)), f"{min(ratios):.2f} to {max(ratios):.2f}", str(shown), str(fired))
        bench.report.row(name, *cells, difference=name, ratios=ratios, shown=shown, fired=fired)


def varints(packed: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in packed:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value
            value = shift = 0


def shift_ids(packed: bytes, offset: int) -> bytes:
    out = bytearray()
    for value in (number + offset for number in varints(packed)):
        while value >= 128:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def multiply(source: Path, target: Path, copies: int) -> None:
    """Repeats the modules of a recording under new names, with their functions and remarks."""
    shutil.copy(source, target)
    changed = {
        "module": {"id": "id + :step", "number": "number + :step", "name": ":copy || '/' || name"},
        "function": {"id": "id + :step", "module_id": "module_id + :step"},
        "remark_block": {
            "id": "id + :step",
            "module_id": "module_id + :step",
            "functions": "shift_ids(functions, :step)",
        },
    }
    with closing(sqlite3.connect(target)) as database, database:
        database.create_function("shift_ids", 2, shift_ids)
        (stride,) = database.execute("SELECT max(id) FROM function").fetchone()
        for table, values in changed.items():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            selected = ", ".join(values.get(column, column) for column in columns)
            database.executemany(
                f"INSERT INTO {table} SELECT {selected} FROM {table} WHERE id <= {stride}",
                [{"copy": copy, "step": copy * stride} for copy in range(1, copies)],
            )


def measure_scale(bench: Bench) -> None:
    """The two sides differ in their inlining, so that there is much to report."""
    sides = (bench.lua("plain0"), bench.lua("slow0", MORE_INLINING))
    columns = ("modules", "functions", "remarks", "changes", "CPU", "memory")
    bench.report.table("scale", "Copies of Lua, with two inlining thresholds", *columns)
    for copies in COPIES:
        for side in sides:
            multiply(bench.scratch / side, bench.scratch / f"many-{side}", copies)
        many = [f"many-{side}" for side in sides]
        result = run(bench.optscope("diff", *many, "--json", "--limit", "20"), watch_memory=True)
        if "not compared" in result.stdout:  # comparing less would be faster
            raise BenchError("the copies of Lua were not all compared")
        summary = json.loads(output(bench.optscope("summary", "--json", "-i", many[0])))
        counts = [summary[key] for key in columns[:3]] + [20 + json.loads(result.stdout)["omitted"]]
        peak = result.own_peak_bytes
        cells = (f"{result.cpu_s:.2f} s", megabytes(peak))
        bench.report.row(
            *(f"{count:,}" for count in counts),
            *cells,
            counts=counts,
            cpu_s=result.cpu_s,
            peak=peak,
        )


MEASURES = {"speed": measure_speed, "noise": measure_noise, "scale": measure_scale}


def main() -> None:
    entry.run(entry.make_parser(__doc__, MEASURES), Bench, MEASURES)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
