#!/usr/bin/env python3
"""Do queries, `merge` and `diff` hold up on a generated recording of 10,000 modules?"""

import argparse
import json
import shutil
import statistics
import sys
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
    "top --pass greedy",
    "top --module p100/lvm.c",
    "top --function p100_luaV_execute",
    "remarks p100/lvm.c",
)
FLAGS = {"old": (), "new": ("-mllvm", "-inline-threshold=300")}


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.report = Report(options.json)
        self._shards: dict[str, list[Path]] = {}

    def optscope(self, *arguments: str) -> Command:
        return Command([str(self.options.optscope), *arguments], self.scratch)

    def merging(self, side: str, step: int) -> Command:
        """Of every `step`th shard."""
        program = self.options.optscope
        if side not in self._shards:
            self._shards[side] = big_recording.make_shards(
                program, self.options.cache, self.scratch / side, FLAGS[side]
            )
        target = self.scratch / f"{side}-{step}.db"
        return big_recording.merge_command(program, self._shards[side][::step], target)

    def recording(self, side: str, step: int) -> str:
        if not (self.scratch / f"{side}-{step}.db").exists():
            run(self.merging(side, step))
        return f"{side}-{step}.db"

    @cached_property
    def whole(self) -> str:
        name = self.recording("old", 1)
        summary = json.loads(output(self.optscope("summary", "--json", "-i", name)))
        counts = ", ".join(f"{summary[what]:,} {what}" for what in WANTED)
        if any(summary[what] < least for what, least in WANTED.items()):
            raise BenchError(f"the generated recording has only {counts}")
        print(f"\nGenerated: {counts}; {megabytes((self.scratch / name).stat().st_size)}")
        return name


def measure_queries(bench: Bench) -> None:
    whole = bench.whole
    bench.report.table("queries", "Queries (median)", "query", "wall", "CPU", "memory")
    for query in QUERIES:
        command = bench.optscope(*query.split(), "-i", whole)
        first = run(command, watch_memory=True)
        if "(no rows)" in first.stdout:
            raise BenchError(f"`{query}` found nothing")
        runs = [run(command) for _ in range(bench.options.rounds)]
        wall = statistics.median(result.wall_s for result in runs)
        cpu = statistics.median(result.cpu_s for result in runs)
        peak = first.own_peak_bytes
        cells = (f"`{query}`", f"{wall:.3f} s", f"{cpu:.3f} s", megabytes(peak))
        bench.report.row(*cells, query=query, wall_s=wall, cpu_s=cpu, peak_bytes=peak)


def measure_growth(bench: Bench, name: str, quarter: Command, whole: Command) -> None:
    columns = ("input", "wall", "CPU", "memory", "growth")
    bench.report.table(name, f"`{name}` (median)", *columns)
    rounds = [
        [run(command, watch_memory=True) for command in (quarter, whole)]
        for _ in range(bench.options.rounds)
    ]
    longer = statistics.median(large.cpu_s / small.cpu_s for small, large in rounds)
    for index, size in enumerate(("a quarter", "all")):
        wall = statistics.median(pair[index].wall_s for pair in rounds)
        cpu = statistics.median(pair[index].cpu_s for pair in rounds)
        peak = max(pair[index].own_peak_bytes for pair in rounds)
        cells = (size, f"{wall:.1f} s", f"{cpu:.1f} s", megabytes(peak))
        note = f"{longer:.1f}× the CPU" if index else ""
        bench.report.row(*cells, note, input=size, wall_s=wall, cpu_s=cpu, peak_bytes=peak)


def measure_merge(bench: Bench) -> None:
    measure_growth(bench, "merge", bench.merging("old", 4), bench.merging("old", 1))


def measure_diff(bench: Bench) -> None:
    quarter, whole = (
        bench.optscope("diff", *(bench.recording(side, step) for side in FLAGS)) for step in (4, 1)
    )
    measure_growth(bench, "diff", quarter, whole)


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
