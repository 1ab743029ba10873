#!/usr/bin/env python3
"""How fast are googletest's -ftime-trace files imported, against ClangBuildAnalyzer?

The variable CLANG_BUILD_ANALYZER names that program, built for release.
"""

import argparse
import json
import os
import re
import statistics
import sys
from pathlib import Path

import entry
import fetch
import measure
from process import BenchError, Command, Result, output, run
from report import Report, megabytes
from variants import TRACE
from workloads import WORKLOADS, Setup


def trace_googletest(cache: Path, scratch: Path) -> Path:
    build, traces = scratch / "build", scratch / "traces"
    build.mkdir()
    traces.mkdir()
    run(WORKLOADS["googletest"].prepare(cache, Setup(build, TRACE["clang"])))
    for file in build.rglob("*.cc.json"):
        file.rename(traces / file.name)
    return traces


def check_agreement(analysis: str, headers: str) -> None:
    """Importing less would be faster."""
    theirs = set(re.findall(r"^(\d+) ms: .*/(.*) \(included (\d+) times", analysis, re.MULTILINE))
    ours = {
        (str(row["total_ns"] // 10**6), Path(row["header"]).name, str(row["count"]))
        for row in json.loads(headers)["rows"]
    }
    if not theirs or theirs - ours:
        raise BenchError(f"the two disagree on these headers: {theirs - ours}")


def measure_import(options: argparse.Namespace, scratch: Path) -> None:
    peer = os.environ.get("CLANG_BUILD_ANALYZER")
    if not peer:
        raise BenchError("set CLANG_BUILD_ANALYZER to the path of that program")
    WORKLOADS["googletest"].sources(options.cache)  # which takes the cache's lock too
    traces = fetch.cached(options.cache, "googletest-traces", trace_googletest)
    peer, optscope = os.path.abspath(peer), str(options.optscope)
    commands = {
        "`ClangBuildAnalyzer --all`": Command([peer, "--all", str(traces), "capture"], scratch),
        "`optscope import`": Command([optscope, "import", str(traces)], scratch),
        "`ClangBuildAnalyzer --analyze`": Command([peer, "--analyze", "capture"], scratch),
        "`optscope summary`": Command([optscope, "summary"], scratch),
    }
    results: dict[str, list[Result]] = {name: [] for name in commands}
    for _ in range(options.rounds):
        for name, command in commands.items():
            results[name].append(run(command, watch_memory=True))
    theirs, ours, analyses, _ = results.values()
    top = Command([optscope, "top", "--by", "header", "--json"], scratch)
    check_agreement(re.sub(r"\x1b\[\d+m", "", analyses[0].stdout), output(top))

    faster = measure.median_ratio([r.wall_s for r in theirs], [r.wall_s for r in ours])
    peaks = {name: max(r.own_peak_bytes for r in runs) for name, runs in results.items()}
    their_peak, our_peak, *_ = peaks.values()
    smaller = their_peak / our_peak
    gain = f"{faster:.1f}× faster, {smaller:.1f}× less memory"
    size = megabytes(sum(file.stat().st_size for file in traces.iterdir()))
    report = Report(options.json)
    report.table(
        "import", f"{size} of traces (median)", "command", "wall", "CPU", "memory", "to its peer"
    )
    for name, runs in results.items():
        wall = statistics.median(result.wall_s for result in runs)
        cpu = statistics.median(result.cpu_s for result in runs)
        cells = (name, f"{wall:.2f} s", f"{cpu:.2f} s", megabytes(peaks[name]))
        note = gain if runs is ours else ""
        report.row(*cells, note, command=name, wall_s=wall, cpu_s=cpu, peak_bytes=peaks[name])


def main() -> None:
    options = entry.parse(entry.make_parser(__doc__, ["import"]))
    with measure.scratch(options.cache) as scratch:
        measure_import(options, scratch)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
