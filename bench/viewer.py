#!/usr/bin/env python3
"""How soon does the viewer draw SQLite, and how does `export html` compare with opt-viewer?"""

import argparse
import json
import random
import statistics
import sys
from functools import cached_property
from pathlib import Path

import entry
from process import Command, output, run
from report import Report, megabytes
from workloads import WORKLOADS, Setup

OPT_VIEWER = "/usr/lib/llvm-22/share/opt-viewer/opt-viewer.py"
TIMING = Path(__file__).resolve().parent.parent / "web/tests/timing.js"
LINES = 20


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.program = str(options.optscope)
        self.report = Report(options.json)

    def command(self, *words: str) -> Command:
        return Command(list(words), self.folder)

    @cached_property
    def sqlite(self) -> str:
        setup = Setup(self.folder, ["-fsave-optimization-record"])  # for the peer
        output(WORKLOADS["sqlite"].prepare(self.options.cache, setup).under(self.program, "record"))
        return "optscope.db"

    def in_browser(self, task: str, *words: object) -> None:
        seconds = json.loads(output(self.command("node", str(TIMING), *map(str, words))))
        median = statistics.median(seconds)
        cells = (f"{1000 * median:.0f} ms", f"{1000 * max(seconds):.0f} ms")
        self.report.row(task, *cells, task=task, seconds=seconds)


def measure_view(bench: Bench) -> None:
    served = (bench.program, bench.sqlite)
    count = (bench.folder / "sqlite3.c").read_bytes().count(b"\n")
    lines = random.Random(1).sample(range(1, count), LINES)
    bench.report.table("view", "`view` on SQLite", "task", "median", "worst")
    bench.in_browser("command to overview", "overview", *served, bench.options.rounds)
    bench.in_browser("overview to a line", "lines", *served, "overview", "sqlite3.c", *lines)
    bench.in_browser("a line's address in a new tab", "lines", *served, "", "sqlite3.c", *lines)


def measure_report(bench: Bench) -> None:
    export = bench.command(bench.program, "export", "html", "-i", bench.sqlite, "-o", "report.html")
    ours = statistics.median(run(export).cpu_s for _ in range(bench.options.rounds))
    peer = bench.command("/usr/bin/python3", "-B", OPT_VIEWER, "-j1", "-n", "sqlite3.opt.yaml")
    theirs = run(peer).cpu_s
    report = bench.folder / "report.html"
    size = report.stat().st_size
    their_size = sum(file.stat().st_size for file in (bench.folder / "html").iterdir())
    bench.report.table("export", "A report of SQLite", "by", "CPU", "size")
    bench.report.row("opt-viewer", f"{theirs:.1f} s", megabytes(their_size), cpu_s=theirs)
    cells = (f"{ours:.2f} s, {theirs / ours:.0f}×", f"{megabytes(size)}, 1/{their_size / size:.0f}")
    bench.report.row("`export html`", *cells, cpu_s=ours, bytes=size)
    bench.report.table("report", "Opening it from disk", "task", "median", "worst")
    for task, place, selector in (
        ("overview", "", ""),
        ("a line", "source?file=sqlite3.c&line=100000", ".line.selected"),
    ):
        bench.in_browser(task, "report", report, place, selector, bench.options.rounds)


def measure_huge(bench: Bench) -> None:
    if not bench.options.huge:
        print("\nhuge: give --huge FILE, from `bench/scale.py --keep FILE`")
        return
    served = (bench.program, bench.options.huge.resolve())
    bench.report.table("huge", "`view` on a huge recording", "task", "median", "worst")
    bench.in_browser("command to overview", "overview", *served, bench.options.rounds)
    bench.in_browser("a frame, scrolling all functions", "scroll", *served)


MEASURES = {"view": measure_view, "report": measure_report, "huge": measure_huge}


def main() -> None:
    parser = entry.make_parser(__doc__, MEASURES)
    parser.add_argument("--huge", type=Path, metavar="FILE", help="the recording for `huge`")
    entry.run(parser, Bench, MEASURES)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
