#!/usr/bin/env python3
"""How fast is going back in time, beside LLVM's flags that print IR during the build? On Lua."""

import argparse
import json
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import entry
import measure
from process import BenchError, Command, output, run
from report import Report, megabytes
from variants import Optscope
from workloads import CLANG, WORKLOADS, Setup

LUA = WORKLOADS["lua"]
PRINT_CHANGED = "-mllvm -print-changed"


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.report = Report(options.json)
        shutil.copytree(LUA.sources(options.cache) / "src", folder, dirs_exist_ok=True)
        output(self.optscope("record", "--", CLANG, "-O2", "-c", "lvm.c", "lstring.c"))

    def optscope(self, *arguments: str) -> Command:
        env = {"XDG_CACHE_HOME": str(self.folder / "cache")}
        return Command([str(self.options.optscope), *arguments], self.folder, env)

    def shell(self, script: str) -> Command:
        return Command(["sh", "-c", script], self.folder)

    def afresh(self, command: Command, leftovers: str) -> Callable[[], float]:
        def wall_s() -> float:
            shutil.rmtree(self.folder / leftovers, ignore_errors=True)
            return run(command).wall_s

        return wall_s

    def race(self, name: str, runs: dict[str, Callable[[], float]]) -> None:
        """The last is ours."""
        walls = measure.alternate(runs, self.options.rounds)
        self.report.table(name, f"`{name}`", "command", "wall", "optscope is faster by")
        *peers, ours = walls.values()
        for index, (command, seconds) in enumerate(walls.items()):
            ratio = measure.median_ratio(seconds, ours)
            cells = (f"{statistics.median(seconds):.2f} s", f"{ratio:.1f}×" * (index < len(peers)))
            self.report.row(f"`{command}`", *cells, command=command, wall_s=seconds)


def measure_history(bench: Bench) -> None:
    history = bench.optscope("history", "luaV_execute", "--json")
    peer = bench.shell(f"{CLANG} -O2 -c lvm.c {PRINT_CHANGED} 2>changed.txt")
    runs = {"-print-changed": bench.afresh(peer, "none"), "history": bench.afresh(history, "cache")}
    bench.race("history", runs)
    rows = json.loads(output(history))["rows"]
    if not all(row["exact"] for row in rows) or rows[-1]["form"] != "mir":
        raise BenchError("the history of luaV_execute is not exact, or not whole")
    ms = measure.latency_ms(history)
    bench.report.row("`history` again", f"{ms:.1f} ms", "", ms=ms)


def measure_dump(bench: Bench) -> None:
    flags = "-mllvm -print-after-all -mllvm -ir-dump-directory=theirs"
    peer = bench.shell(f"{CLANG} -O2 -c lstring.c {flags} 2>codegen.txt")
    ours = bench.optscope("dump", "-d", "ours", "--after-all", "--module", "lstring.c")
    runs = {"-print-after-all": bench.afresh(peer, "theirs"), "dump": bench.afresh(ours, "ours")}
    bench.race("dump", runs)
    counts = [len(list((bench.folder / name).rglob("*.ll"))) for name in ("theirs", "ours")]
    if counts[1] < counts[0]:
        raise BenchError(f"LLVM wrote {counts[0]} files of IR, and optscope only {counts[1]}")


def measure_live(bench: Bench) -> None:
    recording, optscope = bench.folder / "live.db", Optscope(bench.options.optscope)

    def build(flags: list[str], wrap: Callable[[Command], Command]) -> tuple[float, str]:
        with measure.scratch(bench.options.cache) as folder:
            result = run(wrap(LUA.prepare(bench.options.cache, Setup(folder, flags))))
            return result.cpu_s, result.stdout

    runs: dict[str, Callable[[], float]] = {
        "plain": lambda: build([], lambda command: command)[0],
        "live": lambda: build([], lambda command: optscope.record(command, recording, "+ir"))[0],
    }
    plain, live = measure.alternate(runs, bench.options.rounds).values()
    counting = ("bash", "-o", "pipefail", "-c", '"$@" 2>&1 >/dev/null | wc -c', "bash")
    peer_s, peer_text = build(PRINT_CHANGED.split(), lambda command: command.under(*counting))
    ratio, size = measure.median_ratio(live, plain), recording.stat().st_size
    smaller, plain_s = int(peer_text) / size, statistics.median(plain)
    bench.report.table("live", "All IR of Lua", "build", "CPU", "to plain", "bytes")
    bench.report.row("plain", f"{plain_s:.1f} s", "", "", cpu_s=plain)
    cells = (f"{peer_s:.1f} s", f"{peer_s / plain_s:.1f}×", megabytes(int(peer_text)))
    bench.report.row("`-print-changed`, once", *cells, cpu_s=peer_s, bytes=int(peer_text))
    cells = (
        f"{statistics.median(live):.1f} s",
        f"{ratio:.2f}×",
        f"{megabytes(size)}, 1/{smaller:.0f}",
    )
    bench.report.row("`--collect +ir`", *cells, cpu_s=live, bytes=size)


MEASURES = {"history": measure_history, "dump": measure_dump, "live": measure_live}


def main() -> None:
    entry.run(entry.make_parser(__doc__, MEASURES), Bench, MEASURES)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
