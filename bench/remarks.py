#!/usr/bin/env python3
"""How fast are SQLite's remarks imported and shown, and how far do remarks shift pass times?"""

import argparse
import json
import shutil
import statistics
import sys
from collections import defaultdict
from pathlib import Path

import entry
import fetch
import measure
from process import BenchError, Command, output, run
from report import Report, megabytes
from variants import Optscope
from workloads import CLANG, WORKLOADS, Setup

YAML = "sqlite3.opt.yaml"
COPIES = 10  # of that file, for 2 GB


def compile_sqlite(cache: Path, scratch: Path) -> Path:
    folder = scratch / "sqlite"
    folder.mkdir()
    shutil.copy(fetch.cached(cache, "sqlite", fetch.sqlite) / "sqlite3.c", folder)
    output(Command([CLANG, "-O2", "-fsave-optimization-record", "-c", "sqlite3.c"], folder))
    return folder


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.folder = fetch.cached(options.cache, "sqlite-remarks", compile_sqlite)
        self.recording = scratch / "optscope.db"
        self.report = Report(options.json)

    def optscope(self, *arguments: str) -> Command:
        return Command([str(self.options.optscope), *arguments], self.folder)

    def importing(self, file: Path) -> Command:
        return self.optscope("import", str(file), "--source-root", ".", "-o", str(self.recording))

    def check_count(self, file: Path) -> None:
        """Importing less would be faster."""
        with file.open("rb") as lines:
            expected = sum(line.startswith(b"--- !") for line in lines)
        summary = json.loads(output(self.optscope("summary", "--json", "-i", str(self.recording))))
        if (summary["remarks"], summary["sources"]) != (expected, 1):
            raise BenchError(
                f"{file} has {expected} remarks in one source, and not all were stored"
            )


def measure_import(bench: Bench) -> None:
    small, large = bench.folder / YAML, bench.scratch / "large.yaml"
    with large.open("wb") as copies:
        for _ in range(COPIES):
            with small.open("rb") as original:
                shutil.copyfileobj(original, copies)
    commands = {
        "llvm-remarkutil-22 count": Command(["llvm-remarkutil-22", "count", YAML], bench.folder),
        "optscope import": bench.importing(small),
        f"optscope import, {COPIES} copies": bench.importing(large),
    }
    run(Command(["sync", str(large)], bench.folder))
    walls = measure.alternate(measure.wall_timers(commands), bench.options.rounds)
    peaks = [run(command, watch_memory=True).own_peak_bytes for command in commands.values()]
    bench.check_count(large)
    peer, ours, scaled = walls.values()
    faster, longer = measure.median_ratio(peer, ours), measure.median_ratio(scaled, ours)
    ratios = ["", f"{faster:.1f}× faster", f"{longer:.1f}× as long"]
    bench.report.table("import", "Reading remarks", "command", "input", "wall", "ratio", "memory")
    for (name, seconds), file, peak, speed in zip(
        walls.items(), (small, small, large), peaks, ratios, strict=True
    ):
        cells = (megabytes(file.stat().st_size), f"{statistics.median(seconds):.3f} s", speed)
        bench.report.row(
            name, *cells, megabytes(peak), command=name, wall_s=seconds, peak_bytes=peak
        )


def measure_latency(bench: Bench) -> None:
    run(bench.importing(bench.folder / YAML))
    bench.check_count(bench.folder / YAML)
    bench.report.table("latency", "Queries on all of those remarks (median)", "query", "wall")
    places = ("sqlite3.c", "sqlite3.c:30000-40000")
    for query in (f"{command} {place}" for command in ("remarks", "annotate") for place in places):
        ms = measure.latency_ms(bench.optscope(*query.split(), "-i", str(bench.recording)))
        bench.report.row(f"`{query}`", f"{ms:.1f} ms", query=query, ms=ms)


def pass_shares(bench: Bench, collect: str) -> dict[str, float]:
    """Each pass's share of LLVM's time on Lua. Shares hold when the machine's speed drifts."""
    cache, optscope = bench.options.cache, Optscope(bench.options.optscope)
    with measure.scratch(cache) as folder:
        build = WORKLOADS["lua"].prepare(cache, Setup(folder, []))
        run(optscope.record(build, bench.recording, collect))
    top = bench.optscope("top", "--by", "pass", "--json", "-i", str(bench.recording))
    shares: dict[str, float] = defaultdict(float)
    rows = json.loads(output(top))["rows"]
    for row in rows:
        shares[row["pass"]] += row["self_ns"] / sum(each["self_ns"] for each in rows)
    return shares


def measure_shift(bench: Bench) -> None:
    kinds = ("time", "time,remarks,inputs")
    rounds = [[pass_shares(bench, kind) for kind in kinds] for _ in range(bench.options.rounds)]
    shares = {
        name: [statistics.median(pair[side][name] for pair in rounds) for side in (0, 1)]
        for name in list(rounds[0][0])
    }
    bench.report.table(
        "shift", "Shares of LLVM's time on Lua that move most", "pass", "time alone", "default"
    )
    for name in sorted(shares, key=lambda name: -abs(shares[name][1] - shares[name][0]))[:8]:
        cells = (f"{share:.2%}" for share in shares[name])
        bench.report.row(name, *cells, name=name, shares=shares[name])


MEASURES = {"import": measure_import, "latency": measure_latency, "shift": measure_shift}


def main() -> None:
    entry.run(entry.make_parser(__doc__, MEASURES), Bench, MEASURES)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
