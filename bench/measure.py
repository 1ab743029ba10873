"""Measurements that any benchmark can take of a command or a build: CPU, latency, memory."""

import json
import shlex
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from process import BenchError, Command, run

Sample = TypeVar("Sample")


@dataclass(frozen=True)
class Compile:
    wall_s: float
    cpu_s: float
    peak_bytes: int


class Launcher:
    """An executable at `path` that runs its arguments through launcher.py."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "launch"
        self._notes = folder / "notes"
        self._notes.mkdir()
        script = Path(__file__).resolve().with_name("launcher.py")
        words = shlex.join([sys.executable, "-I", "-S", str(script), str(self._notes)])
        self.path.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        self.path.chmod(0o755)

    def compiles(self) -> dict[str, Compile]:
        """The compiles by source file. Links and version probes have none, and are left out."""
        compiles = {}
        for file in self._notes.iterdir():
            note = json.loads(file.read_text())
            source = note.pop("source")
            if source in compiles:
                raise BenchError(f"{source} was compiled twice, so its compiles cannot be paired")
            if source:
                compiles[source] = Compile(**note)
        return compiles


@contextmanager
def scratch(cache: Path) -> Iterator[Path]:
    """An empty folder. All have names of one length, so paths cost every variant the same."""
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as folder:
        yield Path(folder)


def alternate(runs: Mapping[str, Callable[[], Sample]], rounds: int) -> dict[str, list[Sample]]:
    """Takes one sample of each a round, every other round backwards, so that drift cancels."""
    samples: dict[str, list[Sample]] = {name: [] for name in runs}
    for index in range(rounds):
        for name in reversed(list(runs)) if index % 2 else runs:
            samples[name].append(runs[name]())
    return samples


def wall_timers(commands: Mapping[str, Command]) -> dict[str, Callable[[], float]]:
    def timer(command: Command) -> Callable[[], float]:
        return lambda: run(command).wall_s

    return {name: timer(command) for name, command in commands.items()}


def median_ratio(these: list[float], those: list[float]) -> float:
    """Of samples that were taken in pairs."""
    return statistics.median(a / b for a, b in zip(these, those, strict=True))


def largest_growth(base: dict[str, Compile], other: dict[str, Compile]) -> tuple[int, str]:
    """The bytes and the source file of the compile whose peak memory grew by the largest share."""
    if not base or base.keys() != other.keys():
        raise BenchError("the two builds did not compile the same files")
    source = max(base, key=lambda name: other[name].peak_bytes / base[name].peak_bytes)
    return other[source].peak_bytes - base[source].peak_bytes, source


def latency_ms(command: Command, runs: int = 11) -> float:
    return 1000 * statistics.median(run(command).wall_s for _ in range(runs))
