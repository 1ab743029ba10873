"""Counts the instructions of a whole process tree with valgrind, for lack of hardware counters.

Cachegrind writes one profile for each process, with two traps:

- A child that forks and does not exec starts with its parent's counts. It is charged only what it
  ran beyond its parent's final count, function by function: exact unless both run the same code.
- A process that execs loses its counts so far. In these builds that is the step from fork to exec,
  so a hook on exec is not counted. Neither is the kernel; the CPU measure covers both.
"""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from process import BenchError, Command, run

VALGRIND = (
    "valgrind",
    "--tool=cachegrind",
    "--cache-sim=no",
    "--branch-sim=no",
    "--trace-children=yes",
    # The rest only shortens valgrind's start, which every compiler process pays.
    "--read-inline-info=no",
    "--demangle=no",
    "--vgdb=no",
    "--vex-guest-chase=no",
)


@dataclass(frozen=True)
class Count:
    total: int
    by_program: dict[str, int]
    processes: int
    forks: int  # processes that never called exec
    wall_s: float


@dataclass(frozen=True)
class _Process:
    parent: str
    command: str
    by_function: Counter[tuple[str, str]]


def count(command: Command, profiles: Path) -> Count:
    """Runs the command, with its profiles in the empty folder `profiles`."""
    files = (f"--log-file={profiles}/%p.log", f"--cachegrind-out-file={profiles}/%p.out")
    result = run(command.under(*VALGRIND, *files))
    processes = {log.stem: _read(log) for log in profiles.glob("*.log")}
    by_program: Counter[str] = Counter()
    forks = 0
    for process in processes.values():
        own = process.by_function
        parent = processes.get(process.parent)
        if parent and parent.command == process.command:
            own = own - parent.by_function
            forks += 1
        program = re.split(r"(?<!\\) ", process.command)[0]  # the log escapes spaces
        by_program[Path(program).name] += own.total()
    return Count(by_program.total(), dict(by_program), len(processes), forks, result.wall_s)


def _read(log: Path) -> _Process:
    text = log.read_text(errors="replace")
    header = re.search(r"== Command: (.*?)\n==\d+== Parent PID: (\d+)", text, re.DOTALL)
    profile = log.with_suffix(".out")
    if not header or not profile.exists():
        raise BenchError(f"a process left no instruction count; valgrind said:\n{text[-1500:]}")
    by_function: Counter[tuple[str, str]] = Counter()
    file = function = ""
    for line in profile.read_text(errors="replace").splitlines():
        if line.startswith("fl="):
            file = line
        elif line.startswith("fn="):
            function = line
        elif function and line[:1].isdigit():
            by_function[file, function] += int(line.split()[1])
    return _Process(header[2], header[1], by_function)
