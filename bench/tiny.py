#!/usr/bin/env python3
"""What does `record` cost for each process, in a build of tiny files and where nothing compiles?"""

import argparse
import json
import statistics
import sys
from pathlib import Path

import entry
import measure
from process import BenchError, Command, output, run
from report import Report
from workloads import CLANG

FILES = 2000
PROGRAMS = 1000
MAKEFILE = f"""all: $(patsubst %.c,%.o,$(wildcard *.c))
%.o: %.c
\t@{CLANG} -O2 -c $<
"""


def compile_tiny_files(options: argparse.Namespace, folder: Path) -> dict[str, list[float]]:
    sources = [f"f{number:04}.c" for number in range(FILES)]
    for number, source in enumerate(sources):
        (folder / source).write_text(f"int f{number}(int x) {{ return x * {number} + 1; }}\n")
    (folder / "Makefile").write_text(MAKEFILE)
    build = Command(["make", "-B", "-j32"], folder)
    top = Command([str(options.optscope), "top", "--by", "module", "--json"], folder)

    def recorded() -> float:
        seconds = run(build.under(str(options.optscope), "record", "--")).cpu_s
        answer = json.loads(output(top))
        if sorted(row["module"] for row in answer["rows"]) != sources or answer["warnings"]:
            raise BenchError(f"{len(answer['rows'])} modules of {FILES}; {answer['warnings']}")
        return seconds

    return measure.alternate(
        {"plain": lambda: run(build).cpu_s, "recorded": recorded}, options.rounds
    )


def run_other_programs(options: argparse.Namespace, folder: Path) -> dict[str, list[float]]:
    loop = Command(["sh", "-c", f"for i in $(seq {PROGRAMS}); do /bin/true; done"], folder)
    recorded = loop.under(str(options.optscope), "record", "--")
    runs = {"plain": lambda: run(loop).cpu_s, "recorded": lambda: run(recorded).cpu_s}
    return measure.alternate(runs, 4 * options.rounds)


MEASURES = {
    "compilers": (compile_tiny_files, f"{FILES:,} tiny files at `-j32`, none lost", FILES),
    "others": (run_other_programs, f"`/bin/true`, {PROGRAMS:,} times", PROGRAMS),
}


def main() -> None:
    options = entry.parse(entry.make_parser(__doc__, MEASURES))
    report = Report(options.json)
    title = "CPU time for each process, with all of `record`'s own (median of pairs)"
    report.table("processes", title, "build", "plain", "more", "range")
    for name in options.measures:
        take_samples, label, count = MEASURES[name]
        with measure.scratch(options.cache) as folder:
            samples = take_samples(options, folder)
        extras = [1000 * (b - a) / count for a, b in zip(*samples.values(), strict=True)]
        plain, more = 1000 * statistics.median(samples["plain"]) / count, statistics.median(extras)
        cells = (f"{plain:.2f} ms", f"{more:.2f} ms", f"{min(extras):.2f} to {max(extras):.2f} ms")
        report.row(label, *cells, build=name, cpu_s=samples)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
