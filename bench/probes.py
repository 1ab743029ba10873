#!/usr/bin/env python3
"""How fast, and in how much memory, are the pseudo probes of SQLite decoded and listed?

The peer is llvm-profgen's listing, which also disassembles the code: it has none without that.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import entry
import fetch
import measure
from process import BenchError, Command, output, run
from report import Report, megabytes
from workloads import CLANG

COPIES = 10
PEER = "llvm-profgen-22"
FORMATS = {"table": ["--limit", "0"], "CSV": ["--csv"], "JSON": ["--json"]}


def build_sqlite(cache: Path, scratch: Path) -> Path:
    """Makes sqlite.so, and large.so of several copies of the same code with local symbols."""
    folder = scratch / "sqlite"
    folder.mkdir()
    source = str(fetch.cached(cache, "sqlite", fetch.sqlite) / "sqlite3.c")
    link = [CLANG, "-shared", "-fuse-ld=lld-22", "-o"]
    for argv in (
        [CLANG, "-O2", "-g", "-fPIC", "-fpseudo-probe-for-profiling", "-c", source],
        ["llvm-objcopy-22", "--keep-global-symbol=none", "sqlite3.o", "local.o"],
        [*link, "sqlite.so", "sqlite3.o"],
        [*link, "large.so", *["local.o"] * COPIES],
    ):
        output(Command(argv, folder))
    return folder


def discarding(command: Command) -> Command:
    """Storing tens of megabytes of output would measure the file system."""
    return command.under("sh", "-c", 'exec "$@" >/dev/null', "sh")


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.folder = fetch.cached(options.cache, "sqlite-probes", build_sqlite)
        self.report = Report(options.json)
        listing = ["--show-disassembly-only", "--show-pseudo-probe", "--output=/dev/null"]
        self.peer = Command([PEER, "--binary=sqlite.so", *listing], self.folder)

    def listing(self, binary: str, *flags: str) -> Command:
        return Command([str(self.options.optscope), "probes", binary, *flags], self.folder)

    def count(self) -> int:
        """Listing fewer would be faster."""
        expected = output(self.peer).count(" [Probe]:")
        for binary, copies in (("sqlite.so", 1), ("large.so", COPIES)):
            found = json.loads(output(self.listing(binary, "--json", "--limit", "1")))["omitted"]
            if found + 1 != copies * expected:
                raise BenchError(f"{binary} has {copies * expected} probes, not {found + 1}")
        for name, flags in FORMATS.items():
            if output(self.listing("sqlite.so", *flags)).count("\n") < expected:
                raise BenchError(f"the {name} has fewer lines than there are probes")
        return expected

    def costs(self, commands: dict[str, Command]) -> dict[str, tuple[list[float], int]]:
        """The CPU times and the peak memory of each."""

        def timer(command: Command) -> Callable[[], float]:
            return lambda: run(discarding(command)).cpu_s

        timers = {name: timer(command) for name, command in commands.items()}
        return {
            name: (seconds, run(discarding(commands[name]), watch_memory=True).own_peak_bytes)
            for name, seconds in measure.alternate(timers, self.options.rounds).items()
        }

    def row(self, name: str, cost: tuple[list[float], int], speed: str, memory: str) -> None:
        seconds, peak = cost
        cells = (f"{statistics.median(seconds):.3f} s", speed, megabytes(peak), memory)
        self.report.row(name, *cells, command=name, cpu_s=seconds, peak_bytes=peak)


def measure_listing(bench: Bench) -> None:
    title = f"Listing the {bench.count():,} probes of SQLite"
    ours = {
        f"optscope probes, {name}": bench.listing("sqlite.so", *flags)
        for name, flags in FORMATS.items()
    }
    costs = bench.costs({PEER: bench.peer} | ours)
    bench.report.table("listing", title, "command", "CPU", "ratio", "memory", "ratio")
    bench.row(f"{PEER}, which also disassembles", costs[PEER], "", "")
    for name in ours:
        faster = measure.median_ratio(costs[PEER][0], costs[name][0])
        share = costs[name][1] / costs[PEER][1]
        speed = f"{faster:.1f}× faster"
        bench.row(name, costs[name], speed, f"{share:.0%}")


def measure_scaling(bench: Bench) -> None:
    bench.count()
    costs = bench.costs({name: bench.listing(name, "--csv") for name in ("sqlite.so", "large.so")})
    small, large = costs.values()
    longer, larger = measure.median_ratio(large[0], small[0]), large[1] / small[1]
    title = f"The same as CSV, with {COPIES} copies of the code in one file"
    bench.report.table("scaling", title, "input", "CPU", "ratio", "memory", "ratio")
    bench.row("SQLite", small, "", "")
    speed, memory = (f"{x:.1f}×" for x in (longer, larger))
    bench.row(f"{COPIES} copies", large, speed, memory)


MEASURES = {"listing": measure_listing, "scaling": measure_scaling}


def main() -> None:
    options = entry.parse(entry.make_parser(__doc__, MEASURES))
    bench = Bench(options)
    for name in options.measures:
        MEASURES[name](bench)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
