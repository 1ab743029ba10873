#!/usr/bin/env python3
"""What does recording cost Julia, Numba and a subscriber to instructions, and what does `bytes`?"""

import argparse
import os
import shutil
import statistics
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import entry
import fetch
import instructions
import measure
from process import BenchError, Command, run
from report import Report
from workloads import CLANG

PROGRAMS = Path(__file__).resolve().with_name("programs")


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.report = Report(options.json)

    def recorded(self, command: Command, collect: str) -> Command:
        words = ("record", "--quiet", "--collect", collect, "-o", str(self.scratch / "r.db"), "--")
        return command.under(str(self.options.optscope), *words)

    def cost(self, command: Command) -> float:
        if not self.options.instructions:
            return run(command).cpu_s
        with measure.scratch(self.options.cache) as profiles:
            return instructions.count(command, profiles).total / 1e9

    def compare(self, title: str, commands: dict[str, Command]) -> None:
        """The first command is the one that the others are compared with."""
        rounds = 1 if self.options.instructions else self.options.rounds
        runs: dict[str, Callable[[], float]] = {
            name: partial(self.cost, command) for name, command in commands.items()
        }
        samples = measure.alternate(runs, rounds)
        unit = "G instructions" if self.options.instructions else "CPU s"
        self.report.table(title, title, "run", unit, "ratio", "range")
        base = next(iter(samples.values()))
        for name, costs in samples.items():
            ratio = measure.median_ratio(costs, base)
            pairs = sorted(a / b for a, b in zip(costs, base, strict=True))
            cells = (f"{statistics.median(costs):.3f}", f"{ratio:.3f}")
            spread = f"{pairs[0]:.3f} to {pairs[-1]:.3f}"
            self.report.row(name, *cells, spread, run=name, samples=costs)


def measure_julia(bench: Bench) -> None:
    plain = Command(["julia", "--startup-file=no", str(PROGRAMS / "arrays.jl")], bench.scratch)
    commands = {
        "plain": plain,
        "`--collect time`": bench.recorded(plain, "time"),
        "default": bench.recorded(plain, "time,remarks,inputs"),
        "`JULIA_LLVM_ARGS=-time-passes`": replace(plain, env={"JULIA_LLVM_ARGS": "-time-passes"}),
    }
    bench.compare("Julia", commands)


def measure_numba(bench: Bench) -> None:
    python = os.environ.get("OPTSCOPE_NUMBA_PYTHON")
    if not python:
        raise BenchError("set OPTSCOPE_NUMBA_PYTHON to a Python that has Numba")
    plain = Command([python, str(PROGRAMS / "kernels.py")], bench.scratch)
    commands = {
        "plain": plain,
        "`--collect time`": bench.recorded(plain, "time"),
        "default": bench.recorded(plain, "time,remarks,inputs"),
        "`NUMBA_LLVM_PASS_TIMINGS=1`": replace(plain, env={"NUMBA_LLVM_PASS_TIMINGS": "1"}),
    }
    bench.compare("Numba", commands)


def lua_in_one_file(bench: Bench) -> list[str]:
    """Writes all.c, and returns the start of the command that compiles it."""
    sources = fetch.cached(bench.options.cache, "lua", fetch.lua) / "src"
    shutil.copytree(sources, bench.scratch / "lua", dirs_exist_ok=True)
    core = ("lvm", "lparser", "lcode", "lgc", "ltable", "lapi")
    (bench.scratch / "all.c").write_text("".join(f'#include "lua/{name}.c"\n' for name in core))
    return [CLANG, "-c", "all.c"]


def measure_subscriber(bench: Bench) -> None:
    embedder = bench.options.optscope.parent.parent / "tests/embedder"
    if not embedder.exists():
        raise BenchError(f"{embedder} is missing: run make test")
    run(Command([*lua_in_one_file(bench), "-O0", "-g0", "-fPIC", "-emit-llvm"], bench.scratch))

    def emitting(*steps: str) -> Command:
        return Command([str(embedder), "O0", *steps, *["plain|all.bc"] * 10], bench.scratch)

    commands = {
        "no session": emitting(),
        "a session, no subscriber": emitting("open"),
        "a subscriber to functions": emitting("open", "count|4"),
        "a subscriber to instructions": emitting("open", "count|8"),
    }
    bench.compare("Emitting Lua's core ten times at -O0 -g0", commands)


def measure_bytes(bench: Bench) -> None:
    plain = Command([*lua_in_one_file(bench), "-O2"], bench.scratch)
    commands = {
        "default": bench.recorded(plain, "time,remarks,inputs"),
        "`+bytes`": bench.recorded(plain, "+bytes"),
    }
    bench.compare("Recording Lua's core at -O2", commands)


MEASURES = {
    "julia": measure_julia,
    "numba": measure_numba,
    "subscriber": measure_subscriber,
    "bytes": measure_bytes,
}


def main() -> None:
    parser = entry.make_parser(__doc__, MEASURES)
    parser.add_argument("--instructions", action="store_true", help="count them, and time nothing")
    entry.run(parser, Bench, MEASURES)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
