#!/usr/bin/env python3
"""What does `optscope record` cost on real builds, beside LLVM's own flags for the same facts?

Prints one Markdown table for each measure.
"""

import json
import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from queue import Queue

import contention
import entry
import instructions
import measure
from large_workloads import LARGE_WORKLOADS
from process import BenchError, Command, output, run, stopping_pool
from report import Report, megabytes
from variants import VARIANTS, Build, Optscope, clean_build
from workloads import CLANG, WORKLOADS, Workload

TOP_KEYS = ("pair", "function", "module", "pass", "template")


@dataclass(frozen=True)
class Footprint:
    """What one build through the launcher shows. Bytes, memory and latency share that build."""

    output_bytes: int
    compiles: dict[str, measure.Compile]
    own_peak_bytes: int
    top_ms: dict[str, float]


@dataclass
class Bench:
    cache: Path
    optscope: Optscope
    workloads: list[Workload]
    variants: list[str]  # in the order of VARIANTS, so plain comes first
    rounds: int
    cores: int
    report: Report
    footprints: dict[tuple[str, str], Footprint] = field(default_factory=dict)

    def build(
        self, workload: Workload, variant: str, launched: bool = False
    ) -> AbstractContextManager[Build]:
        return clean_build(self.cache, self.optscope, workload, variant, launched)

    def footprint(self, workload: Workload, variant: str) -> Footprint:
        key = (workload.name, variant)
        if key not in self.footprints:
            with self.build(workload, variant, launched=True) as build:
                peak = run(build.command, watch_memory=True).own_peak_bytes
                size, top_ms = build.peer_bytes(), {}
                if VARIANTS[variant].collect:
                    self.check_recorded(build)
                    size = build.recording.stat().st_size
                    top = partial(self.optscope.read, build.recording, "top", "--by")
                    top_ms = {by: measure.latency_ms(top(by)) for by in TOP_KEYS}
                self.footprints[key] = Footprint(size, build.launcher.compiles(), peak, top_ms)
        return self.footprints[key]

    def check_recorded(self, build: Build) -> None:
        """Recording nothing would look very cheap."""
        if not build.recording.exists() or self.optscope.llvm_s(build.recording) == 0:
            raise BenchError(f"optscope recorded no LLVM time in: {' '.join(build.command.argv)}")
        hosts = json.loads(output(self.optscope.read(build.recording, "summary", "--json")))[
            "hosts"
        ]
        if any(host["tier"] == "portable" for host in hosts):
            raise BenchError(f"no adapter recorded: {' '.join(build.command.argv)}")

    def row(self, workload: Workload, variant: str, *cells: str, **raw: object) -> None:
        names = (workload.name, variant)
        self.report.row(*names, *cells, workload=workload.name, variant=variant, **raw)


def measure_cpu(bench: Bench) -> None:
    """All variants run at once on one core. So they meet the same noise, which is often larger than
    the cost, and lasts longer than a build."""
    idle_cores: Queue[int] = Queue()
    for core in os.sched_getaffinity(0):
        idle_cores.put(core)

    def take_round(workload: Workload) -> dict[str, float]:
        core = idle_cores.get()
        with ExitStack() as stack, ThreadPoolExecutor(len(bench.variants)) as pool:
            stack.callback(idle_cores.put, core)
            builds = {v: stack.enter_context(bench.build(workload, v)) for v in bench.variants}
            pinned = [build.command.under("taskset", "-c", str(core)) for build in builds.values()]
            seconds = [result.cpu_s for result in pool.map(run, pinned)]
            for variant, build in builds.items():
                if VARIANTS[variant].collect:
                    bench.check_recorded(build)
        return dict(zip(builds, seconds, strict=True))

    title = f"CPU of the process tree (median of {bench.rounds})"
    bench.report.table("cpu", title, "workload", "variant", "CPU", "to plain", "range")
    for workload in bench.workloads:
        with stopping_pool(bench.cores) as pool:
            rounds = list(pool.map(take_round, [workload] * bench.rounds))
        for variant in bench.variants:
            seconds = [taken[variant] for taken in rounds]
            cells = ["", f"{min(seconds):.2f} to {max(seconds):.2f} s"]
            if variant != "plain" and "plain" in bench.variants:
                ratios = [taken[variant] / taken["plain"] for taken in rounds]
                ratio = statistics.median(ratios)
                cells = [f"{ratio:.3f}×", f"{min(ratios):.3f} to {max(ratios):.3f}×"]
            median = f"{statistics.median(seconds):.2f} s"
            bench.row(workload, variant, median, *cells, cpu_s=seconds)


def measure_bytes(bench: Bench) -> None:
    columns = ("workload", "variant", "size", "to its peer")
    bench.report.table("bytes", "Bytes written", *columns)
    for workload in bench.workloads:
        writers = [variant for variant in bench.variants if variant != "plain"]
        sizes = {variant: bench.footprint(workload, variant).output_bytes for variant in writers}
        for variant, size in sizes.items():
            peer = VARIANTS[variant].peer
            ratio = f"1/{sizes[peer] / size:.1f}" if peer in sizes else ""
            bench.row(workload, variant, megabytes(size), ratio, bytes=size)


def measure_memory(bench: Bench) -> None:
    columns = ("largest compiler", "most growth over plain", "`record` itself")
    bench.report.table("memory", "Peak memory", "workload", "variant", *columns)
    for workload in bench.workloads:
        for variant in bench.variants:
            found = bench.footprint(workload, variant)
            peaks = {source: used.peak_bytes for source, used in found.compiles.items()}
            growth, record, own = "", "", None
            if variant != "plain" and "plain" in bench.variants:
                plain = bench.footprint(workload, "plain")
                size, source = measure.largest_growth(plain.compiles, found.compiles)
                name = source.removeprefix(f"{workload.sources(bench.cache)}/")
                share = size / plain.compiles[source].peak_bytes
                growth = f"{share:.1%}, {megabytes(size)} ({name})"
            if VARIANTS[variant].collect:
                own = found.own_peak_bytes
                record = megabytes(own)
            cells = (megabytes(max(peaks.values())), growth, record)
            bench.row(workload, variant, *cells, compiler_bytes=peaks, record_bytes=own)


def measure_latency(bench: Bench) -> None:
    bench.report.table("latency", "`optscope top --by` (median)", "workload", *TOP_KEYS)
    for workload in bench.workloads:
        top_ms = bench.footprint(workload, "default").top_ms
        cells = [f"{ms:.1f} ms" for ms in top_ms.values()]
        bench.report.row(workload.name, *cells, workload=workload.name, top_ms=top_ms)


def measure_contention(bench: Bench) -> None:
    contention.measure(bench.cache, bench.optscope, bench.report)


def measure_instructions(bench: Bench) -> None:
    def count(job: tuple[Workload, str]) -> instructions.Count:
        with bench.build(*job) as build, measure.scratch(bench.cache) as profiles:
            counted = instructions.count(build.command, profiles)
            if VARIANTS[job[1]].collect:
                bench.check_recorded(build)
            return counted

    # An adapter's first trial cannot run under valgrind.
    output(Command([str(bench.optscope.path), "doctor", CLANG, "rustc"], bench.cache))
    columns = ("processes", "instructions", "to plain", "in `optscope` itself", "inputs add")
    title = "Instructions of the process tree"
    bench.report.table("instructions", title, "workload", "variant", *columns)
    jobs = [(workload, variant) for variant in bench.variants for workload in bench.workloads]
    plain: dict[str, int] = {}
    totals: dict[tuple[str, str], int] = {}
    with stopping_pool(bench.cores) as pool:  # counts do not mind sharing the machine
        for (workload, variant), counted in zip(jobs, pool.map(count, jobs), strict=True):
            cells = ["", "", ""]
            if variant == "plain":
                plain[workload.name] = counted.total
            elif workload.name in plain:
                ratio = counted.total / plain[workload.name]
                cells[0] = f"{ratio:.4f}×"
            totals[workload.name, variant] = counted.total
            if variant == "default" and cells[0] and (workload.name, "remarks") in totals:
                added = (counted.total - totals[workload.name, "remarks"]) / plain[workload.name]
                cells[2] = f"{added:.2%}"
            if VARIANTS[variant].collect:
                cells[1] = f"{counted.by_program[bench.optscope.path.name] / counted.total:.3%}"
            sizes = (str(counted.processes), f"{counted.total:,}")
            bench.row(workload, variant, *sizes, *cells, **asdict(counted))


MEASURES = {  # the slowest comes last
    "bytes": measure_bytes,
    "memory": measure_memory,
    "latency": measure_latency,
    "contention": measure_contention,
    "cpu": measure_cpu,
    "instructions": measure_instructions,
}


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    parser = entry.make_parser(__doc__, MEASURES)
    entry.add_list(parser, "workloads", WORKLOADS, LARGE_WORKLOADS)
    entry.add_list(parser, "variants", VARIANTS)
    parser.add_argument("--cores", type=int, default=len(cores), help="how many to run on")
    options = entry.parse(parser)
    if not 1 <= options.cores <= len(cores):
        parser.error(f"--cores must be from 1 to {len(cores)}")
    os.sched_setaffinity(0, cores[-options.cores :])
    bench = Bench(
        cache=options.cache,
        optscope=Optscope(options.optscope),
        workloads=[(WORKLOADS | LARGE_WORKLOADS)[name] for name in options.workloads],
        variants=[variant for variant in VARIANTS if variant in options.variants],
        rounds=options.rounds,
        cores=options.cores,
        report=Report(options.json),
    )
    for workload in bench.workloads:
        workload.sources(bench.cache)
    for name, take in MEASURES.items():
        if name in options.measures:
            take(bench)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
