"""Runs `tune` on a case, and checks its result without optscope.

A case is a folder with sources and a file case.json, which has these keys:

  language      C, C++, Rust or Julia
  setup, build  shell commands, or null. Only `build` is recorded
  run           a command that prints its results, floats with all their digits
  file, line    for a loop, where it is

The commands must pass $FLAGS on to the compiler.
"""

import argparse
import json
import math
import os
import random
import re
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import entry
import measure
from process import BenchError, Command, output, run, stopping_pool

Row = dict[str, Any]

TOLERANCE = 1e-3  # relative, for each number that a case prints
SLOWER = 0.98  # a speed-up below this is more than the noise of timing
PEERS = {
    "C": "-O3 -march=native -ffast-math",
    "C++": "-O3 -march=native -ffast-math",
    "Rust": "-Ctarget-cpu=native",
    "Julia": "-O3 --check-bounds=no",
}
_FLOAT = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")


@dataclass(frozen=True)
class Copy:
    """A case's files in a scratch folder, perhaps patched, and the flags to build them with."""

    description: Row
    folder: Path
    flags: str

    def shell(self, key: str) -> Command:
        script = self.description.get(key) or ":"
        return Command(["sh", "-c", f"exec 2>&1; {script}"], self.folder, {"FLAGS": self.flags})

    def build(self) -> str:
        """Returns what the compiler printed."""
        output(self.shell("setup"))
        return output(self.shell("build"))

    @property
    def program(self) -> Command:
        words = shlex.split(self.description["run"].replace("$FLAGS", self.flags))
        return Command(words, self.folder)


class Case:
    def __init__(self, source: Path, scratch: Path, options: argparse.Namespace) -> None:
        self.source, self.options = source, options
        self.description: Row = json.loads((source / "case.json").read_text())
        self._scratch, self._copies = scratch, 0
        self.plain = self.copy()
        self.plain.build()
        self.expected = output(self.plain.program)
        self._recorded = self.copy()

    @property
    def is_script(self) -> bool:
        return not self.description.get("build")

    def copy(self, patch: bytes = b"", flags: Sequence[str] = ()) -> Copy:
        self._copies += 1
        folder = self._scratch / f"{self._copies:02}"
        shutil.copytree(self.source, folder, symlinks=True)
        if b"\n@@ " in patch:
            file = folder.with_suffix(".patch")
            file.write_bytes(patch)
            output(Command(["patch", "-p1", "--batch", "--fuzz=0", "-i", str(file)], folder))
        return Copy(self.description, folder, " ".join(flags))

    def record(self) -> None:
        output(self._recorded.shell("setup"))
        build = ["sh", "-c", self.description["build"]]
        self.optscope("record", "--", *(self._recorded.program.argv if self.is_script else build))

    def optscope(self, *arguments: str) -> str:
        # A cache of its own, so that no result comes from an earlier run.
        env = {"FLAGS": "", "XDG_CACHE_HOME": str(self._scratch / "cache")}
        return output(Command([str(self.options.optscope), *arguments], self._recorded.folder, env))

    def prints_the_same(self, copy: Copy) -> bool:
        try:
            ours, theirs = _FLOAT.split(self.expected), _FLOAT.split(output(copy.program))
        except BenchError:
            return False
        return ours[::2] == theirs[::2] and all(
            math.isclose(float(a), float(b), rel_tol=TOLERANCE)
            for a, b in zip(ours[1::2], theirs[1::2], strict=True)
        )

    def tune(self, budget_s: int) -> Row:
        """Speed-ups are over the plain build: `tuned`, `flags` (those kept, alone) and `peer`."""
        patch_file = self._scratch / "tune.patch"
        limits = "--tolerance", str(TOLERANCE), "--budget", str(budget_s)
        files = "--json", "--patch", str(patch_file)
        start = time.monotonic()
        said = json.loads(self.optscope("tune", *limits, *files, "--", *self.plain.program.argv))
        result: Row = {"tune": said, "tune_s": time.monotonic() - start}
        kept = [row for row in said["rows"] if row["kept"]]
        patch = patch_file.read_bytes() if kept else b""
        flags = [flag for row in kept for flag in row["edit"]["flags"]]
        edits = sum(bool(row["edit"]["patch"]) for row in kept)
        result |= {"kept": len(kept), "edits": edits, "flags": flags}
        result["patch"] = patch.decode(errors="replace")

        copies = {"peer": self.copy(flags=PEERS[self.description["language"]].split())}
        if kept:
            copies["tuned"] = self.copy(patch, said["flags_to_add"])  # the patch has the others
        if flags and edits:
            copies["flags"] = self.copy(flags=flags)
        for copy in copies.values():
            copy.build()
        same = {name: self.prints_the_same(copy) for name, copy in copies.items()}
        return result | {"same_output": same, "speedup": self._speedups(copies)}

    def _speedups(self, copies: dict[str, Copy]) -> dict[str, float]:
        def timer(copy: Copy) -> Callable[[], float]:
            return lambda: run(copy.program).cpu_s

        timers = {name: timer(copy) for name, copy in (copies | {"plain": self.plain}).items()}
        rounds = 3 if self.is_script else self.options.rounds
        seconds = measure.alternate(timers, rounds)
        # A result near a threshold gets more runs.
        if "tuned" in copies and measure.median_ratio(seconds["plain"], seconds["tuned"]) < 1.25:
            for name, more in measure.alternate(timers, 2 * rounds).items():
                seconds[name] += more
        return {name: measure.median_ratio(seconds["plain"], seconds[name]) for name in copies}


def gain(result: Row, name: str = "tuned") -> float:
    """1 if nothing was kept, or if the output was wrong, or if the case failed."""
    is_right = result.get("same_output", {}).get(name)
    return float(result["speedup"][name]) if is_right else 1.0


def is_slower(result: Row) -> bool:
    return bool(result.get("speedup", {}).get("tuned", 1) < SLOWER)


def is_wrong(result: Row) -> bool:
    return result.get("same_output", {}).get("tuned") is False


def make_parser(description: str | None, budget_s: int, jobs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("names", nargs="*", metavar="PATTERN", help="of the cases to take (default: all)")
    text = "a folder with loops/ and programs/ (default: $OPTSCOPE_CORPUS)"
    corpus = os.environ.get("OPTSCOPE_CORPUS")
    add("--corpus", type=Path, default=corpus, required=not corpus, help=text)
    text = "gets a JSON file for each case; a case that has one is not run again"
    add("--results", type=Path, required=True, metavar="FOLDER", help=text)
    add("--budget", type=int, default=budget_s, help="seconds for tune (default: %(default)s)")
    add("--jobs", type=int, default=jobs, help="cases at once (default: %(default)s)")
    add("--rounds", type=int, default=7, help="runs of each timed program (default: %(default)s)")
    add("--report", action="store_true", help="run nothing, and sum up the results so far")
    entry.add_places(parser)
    return parser


def judge_all(
    options: argparse.Namespace, kind: str, judge: Callable[[Case, Row], None]
) -> list[Row]:
    """Has `judge` fill in the result of each case that has none yet, and returns all results."""
    sources = sorted(file.parent for file in (options.corpus / kind).glob("*/case.json"))
    random.Random(1).shuffle(sources)  # so that a run which is cut short is a fair sample
    sources = [s for s in sources if any(fnmatch(s.name, name) for name in options.names or "*")]
    if not sources:
        raise BenchError(f"no such case in {options.corpus / kind}")
    options.results.mkdir(parents=True, exist_ok=True)
    files = {source: options.results / f"{source.name}.json" for source in sources}
    is_stopping = False

    def work(source: Path) -> None:
        start = time.monotonic()
        result: Row = json.loads((source / "case.json").read_text()) | {"name": source.name}
        try:
            with measure.scratch(options.cache) as scratch:
                judge(Case(source, scratch, options), result)
        except BenchError as error:
            result["error"] = str(error)
        if not is_stopping:
            result["seconds"] = time.monotonic() - start
            files[source].write_text(json.dumps(result, indent=1) + "\n")
            outcome = "failed" if "error" in result else f"{gain(result):.2f}x"
            print(f"{source.name}: {outcome}, in {result['seconds']:.0f} s", file=sys.stderr)

    wanted = [source for source in sources if not options.report and not files[source].exists()]
    with stopping_pool(options.jobs) as pool:
        try:
            list(pool.map(work, wanted))
        finally:
            is_stopping = True
    return [json.loads(file.read_text()) for _, file in sorted(files.items()) if file.exists()]
