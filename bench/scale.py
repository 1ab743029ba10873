#!/usr/bin/env python3
"""Do queries, `merge` and `diff` hold up on a generated recording of 10,000 modules?"""

import argparse
import json
import shutil
import statistics
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import big_recording
import entry
import measure
from process import BenchError, Command, output, run
from report import Report, megabytes

WANTED = {"modules": 10_000, "functions": 1_000_000, "remarks": 20_000_000}
QUERIES = (
    "summary",
    "top",
    *(f"top --by {by}" for by in ("function", "module", "pass", "template", "header")),
    "top --by instantiation",
    "top --by package",
    "top --pass greedy",
    "top --by function --pass greedy",
    "top --by template --pass greedy",
    "top --module p100/lvm.c",
    "top --function p100_luaV_execute",
    "top --function p300_testing::internal::UnitTestImpl::RunAllTests",
    "remarks",
    "remarks --by name",
    "remarks --pass loop-vectorize",
    "remarks --by file",
    "remarks p100/lvm.c",
    "why --try 0",
)
# For each recording, which of the real builds each shard is a copy of, by the shard's number.
RECORDINGS: dict[str, Callable[[int], str | None]] = {
    "first": lambda _: "first",
    "quarter": lambda number: None if number % 4 else "first",
    "little": lambda number: "changed" if number == 300 else "first",
    "again": lambda _: "again",
    "tenth": lambda number: "again" if number % 10 else "changed",
    "changed": lambda _: "changed",
}
DIFFS = {
    "little": "an update in which 4 modules changed",
    "again": "a second build of the same code",
    "tenth": "a second build in which a tenth of the modules changed",
    "changed": "a second build in which all changed",
}


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.report = Report(options.json)
        self._shards: dict[str, list[Path]] = {}

    def optscope(self, *arguments: str) -> Command:
        return Command([str(self.options.optscope), *arguments], self.scratch)

    def shards(self, build: str) -> list[Path]:
        if build not in self._shards:
            self._shards[build] = big_recording.make_shards(
                self.options.optscope, self.options.cache, self.scratch / build, build
            )
        return self._shards[build]

    def merging(self, name: str) -> Command:
        builds = map(RECORDINGS[name], range(sum(big_recording.COPIES.values())))
        shards = [self.shards(build)[number] for number, build in enumerate(builds) if build]
        target = self.scratch / f"{name}.db"
        return big_recording.merge_command(self.options.optscope, shards, target)

    def recording(self, name: str) -> str:
        if not (self.scratch / f"{name}.db").exists():
            run(self.merging(name))
        return f"{name}.db"

    @cached_property
    def whole(self) -> str:
        name = self.recording("first")
        summary = json.loads(output(self.optscope("summary", "--json", "-i", name)))
        counts = ", ".join(f"{summary[what]:,} {what}" for what in WANTED)
        if any(summary[what] < least for what, least in WANTED.items()):
            raise BenchError(f"the generated recording has only {counts}")
        print(f"\nGenerated: {counts}; {megabytes((self.scratch / name).stat().st_size)}")
        return name


def measure_command(bench: Bench, label: str, command: Command) -> None:
    first = run(command, watch_memory=True)
    if "(no rows)" in first.stdout:
        raise BenchError(f"{label} found nothing")
    runs = [run(command) for _ in range(bench.options.rounds)]
    wall = statistics.median(result.wall_s for result in runs)
    cpu = statistics.median(result.cpu_s for result in runs)
    peak = first.own_peak_bytes
    cells = (label, f"{wall:.3f} s", f"{cpu:.3f} s", megabytes(peak))
    bench.report.row(*cells, query=label, wall_s=wall, cpu_s=cpu, peak_bytes=peak)


def measure_queries(bench: Bench) -> None:
    whole = bench.whole
    bench.report.table("queries", "Queries (median)", "query", "wall", "CPU", "memory")
    for query in QUERIES:
        measure_command(bench, f"`{query}`", bench.optscope(*query.split(), "-i", whole))


def measure_merge(bench: Bench) -> None:
    """One run of each, since they are long. The time includes making the digests."""
    commands = {"a quarter": bench.merging("quarter"), "all": bench.merging("first")}
    bench.report.table("merge", "`merge`", "shards", "wall", "CPU", "memory")
    for size, command in commands.items():
        result = run(command, watch_memory=True)
        wall, cpu, peak = result.wall_s, result.cpu_s, result.own_peak_bytes
        cells = (size, f"{wall:.1f} s", f"{cpu:.1f} s", megabytes(peak))
        bench.report.row(*cells, input=size, wall_s=wall, cpu_s=cpu, peak_bytes=peak)


def measure_diff(bench: Bench) -> None:
    whole = bench.whole
    bench.report.table("diff", "`diff` (median)", "with", "wall", "CPU", "memory")
    for name, label in DIFFS.items():
        measure_command(bench, label, bench.optscope("diff", whole, bench.recording(name)))
        (bench.scratch / f"{name}.db").unlink()


MEASURES = {"merge": measure_merge, "queries": measure_queries, "diff": measure_diff}


def main() -> None:
    parser = entry.make_parser(__doc__, MEASURES)
    parser.add_argument("--keep", type=Path, metavar="FILE", help="leave the recording here")
    options = entry.parse(parser)
    with measure.scratch(options.cache) as scratch:
        bench = Bench(options, scratch)
        for name in options.measures:
            MEASURES[name](bench)
        if options.keep:
            shutil.move(scratch / bench.whole, options.keep)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
