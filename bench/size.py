#!/usr/bin/env python3
"""How much CPU time does `size --binary` take, and do its totals agree with its peers'?

llvm-size and llvm-nm are always measured. So is Bloaty, if the variable BLOATY has its path.
"""

import argparse
import csv
import os
import statistics
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import entry
import measure
from process import BenchError, Command, output, run
from report import Report

NM = ["llvm-nm-22", "--print-size", "--size-sort", "--radix=d", "--defined-only"]
# For each grouping, Bloaty's data source, and the nearest of LLVM's tools.
PEERS = {
    "section": ("sections", ["llvm-size-22", "-A"]),
    "symbol": ("fullsymbols", [*NM, "--demangle"]),
    "module": ("compileunits", None),
    "line": ("inlines", None),
}


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.binary = options.binary.resolve()
        self.bloaty = os.environ.get("BLOATY")
        self.report = Report(options.json)

    def on_binary(self, *words: str) -> Command:
        return Command([*words, str(self.binary)], self.folder)

    def ours(self, by: str, *flags: str) -> Command:
        program = str(self.options.optscope)
        return self.on_binary(program, "size", "--csv", "--by", by, *flags, "--binary")

    def of_bloaty(self, by: str) -> Command | None:
        words = ["--csv", "-n", "0", "-d", PEERS[by][0]]
        return self.on_binary(self.bloaty, *words) if self.bloaty else None


def table_of(command: Command) -> list[dict[str, str]]:
    return list(csv.DictReader(output(command).splitlines()))


def compare_sections(bench: Bench) -> None:
    rows = [row for row in table_of(bench.ours("section")) if row["section"][0] != "("]
    ours = {row["section"]: max(int(row["bytes"]), int(row["memory_bytes"])) for row in rows}
    lines = output(bench.on_binary("llvm-size-22", "-A")).splitlines()[2:]
    peers = {"llvm-size": {w[0]: int(w[1]) for w in map(str.split, lines) if len(w) == 3}}
    if bloaty := bench.of_bloaty("section"):
        theirs = [row for row in table_of(bloaty) if row["sections"][0] != "["]
        peers["Bloaty"] = {r["sections"]: max(int(r["filesize"]), int(r["vmsize"])) for r in theirs}
    for peer, sizes in peers.items():
        equal = sum(ours.get(name, 0) == size for name, size in sizes.items())
        bench.report.row("sections", peer, f"{equal:,} of {len(sizes):,}", peer=peer, equal=equal)


def compare_symbols(bench: Bench) -> None:
    """Several names for the same bytes count once. Bloaty adds other tables to a symbol's size."""
    rows = [row for row in table_of(bench.ours("symbol")) if row["kind"]]
    ours = Counter((row["symbol"], int(row["memory_bytes"])) for row in rows)
    names: dict[tuple[str, int], list[str]] = {}
    for line in output(bench.on_binary(*NM)).splitlines():
        address, size, kind, name = line.split(maxsplit=3)
        if int(size) and kind not in "nN":  # those are in a section that is not loaded
            names.setdefault((address, int(size)), []).append(name)
    equal = sum(any(ours[name, size] for name in same) for (_, size), same in names.items())
    bench.report.row("symbols", "llvm-nm", f"{equal:,} of {len(names):,}", equal=equal)


def measure_agreement(bench: Bench) -> None:
    length = bench.binary.stat().st_size
    for by in PEERS:
        if sum(int(row["bytes"]) for row in table_of(bench.ours(by))) != length:
            raise BenchError(f"the rows by {by} do not add up to the file's {length:,} bytes")
    title = f"{bench.binary.name}, of {length:,} bytes"
    bench.report.table("agreement", title, "sizes of", "peer", "equal")
    compare_sections(bench)
    compare_symbols(bench)


def measure_time(bench: Bench) -> None:
    def timer(command: Command) -> Callable[[], float]:
        return lambda: run(command.under("sh", "-c", 'exec "$@" >/dev/null', "sh")).cpu_s

    bench.report.table(
        "time", "CPU time for all rows", "by", "optscope", "peer", "its time", "ratio"
    )
    for by, (_, tool) in PEERS.items():
        peers = {
            "Bloaty": bench.of_bloaty(by),
            tool[0] if tool else "": tool and bench.on_binary(*tool),
        }
        timers = {name: timer(command) for name, command in peers.items() if command}
        times = measure.alternate({"": timer(bench.ours(by))} | timers, bench.options.rounds)
        own = f"{statistics.median(times['']):.3f} s"
        for peer in timers:
            ratio = f"{measure.median_ratio(times[''], times[peer]):.2f}"
            theirs = f"{statistics.median(times[peer]):.3f} s"
            bench.report.row(by, own, peer, theirs, ratio, by=by, peer=peer, cpu_s=times)
        if not timers:
            bench.report.row(by, own, "", "", "", by=by, cpu_s=times)


MEASURES = {"agreement": measure_agreement, "time": measure_time}


def main() -> None:
    parser = entry.make_parser(__doc__, MEASURES)
    parser.add_argument("binary", type=Path, help="a program or library with debug information")
    entry.run(parser, Bench, MEASURES)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
