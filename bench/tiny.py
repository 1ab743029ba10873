#!/usr/bin/env python3
"""What does `record` cost where processes are many and small?"""

import argparse
import json
import shutil
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import entry
import fetch
import measure
from process import BenchError, Command, Result, output, run
from report import Report
from variants import REMARKS, TRACE
from workloads import CLANG

FILES = 1000
PEER = " ".join([CLANG, *TRACE["clang"], *REMARKS["clang"]])

Runs = dict[str, Callable[[], Result]]


def compile_tiny_files(options: argparse.Namespace, folder: Path) -> Runs:
    sources = [f"f{number:04}.c" for number in range(FILES)]
    for number, source in enumerate(sources):
        (folder / source).write_text(f"int f{number}(int x) {{ return x * {number} + 1; }}\n")
    (folder / "Makefile").write_text("all: $(patsubst %.c,%.o,$(wildcard *.c))\n")

    def build(compiler: str) -> Command:
        return Command(["make", "-sB", "-j2", f"CC={compiler}", "CFLAGS=-O2"], folder)

    def recorded() -> Result:
        (folder / "optscope.db").unlink(missing_ok=True)
        result = run(build(CLANG).under(str(options.optscope), "record", "--"))
        top = Command([str(options.optscope), "top", "--by", "module", "--json"], folder)
        answer = json.loads(output(top))
        if sorted(row["module"] for row in answer["rows"]) != sources or answer["warnings"]:
            raise BenchError(f"{len(answer['rows'])} modules of {FILES}; {answer['warnings']}")
        return result

    return {
        "plain": partial(run, build(CLANG)),
        "record": recorded,
        "peer": partial(run, build(PEER)),
    }


def configure(options: argparse.Namespace, folder: Path) -> Runs:
    shutil.copytree(fetch.debian_source(options.cache, "libogg"), folder, dirs_exist_ok=True)
    plain, peer = (Command(["./configure", f"CC={cc}"], folder) for cc in (CLANG, PEER))

    def recorded() -> Result:
        return run(plain.under(str(options.optscope), "record", "--"))

    return {"plain": partial(run, plain), "record": recorded, "peer": partial(run, peer)}


MEASURES = {
    "compilers": (compile_tiny_files, f"{FILES:,} tiny files at `-j2`"),
    "configure": (configure, "libogg's `configure`"),
}


def main() -> None:
    options = entry.parse(entry.make_parser(__doc__, MEASURES))
    report = Report(options.json)
    title = f"Times to those of the plain build (medians of {options.rounds} rounds in turns)"
    report.table("processes", title, "build", "variant", "plain", "wall", "range", "CPU")
    for name in options.measures:
        prepare, label = MEASURES[name]
        with measure.scratch(options.cache) as folder:
            results = measure.alternate(prepare(options, folder), options.rounds)
        wall = {variant: [each.wall_s for each in taken] for variant, taken in results.items()}
        cpu = {variant: [each.cpu_s for each in taken] for variant, taken in results.items()}
        for variant in ("record", "peer"):
            ratios = [a / b for a, b in zip(wall[variant], wall["plain"], strict=True)]
            cells = (
                f"{statistics.median(wall['plain']):.2f} s",
                f"{statistics.median(ratios):.3f}×",
                f"{min(ratios):.3f} to {max(ratios):.3f}×",
                f"{measure.median_ratio(cpu[variant], cpu['plain']):.3f}×",
            )
            report.row(label, variant, *cells, build=name, variant=variant, wall_s=wall, cpu_s=cpu)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
