"""Runs a command and reports what the kernel says it cost.

Every command gets its own process group, so that an interrupted benchmark leaves no build running.
"""

import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path


class BenchError(Exception):
    """A failure that the entry point prints without a traceback."""


@dataclass(frozen=True)
class Command:
    argv: list[str]
    folder: Path
    env: dict[str, str] = field(default_factory=dict)  # added to the inherited environment

    def under(self, *prefix: str) -> "Command":
        return replace(self, argv=[*prefix, *self.argv])


@dataclass(frozen=True)
class Result:
    stdout: str
    wall_s: float
    cpu_s: float  # user and system, of the process and of all descendants that were waited for
    own_peak_bytes: int  # of the first process alone; 0 unless asked for


_groups: set[int] = set()


@contextmanager
def started(command: Command, stdout: int, stderr: int) -> Iterator[subprocess.Popen[bytes]]:
    """Starts the command, and kills its process group if it has not ended with the block."""
    # An outer make must not lend its job server or its variables to a measured build.
    env = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    try:
        child = subprocess.Popen(
            command.argv,
            cwd=command.folder,
            env=env | command.env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            process_group=0,
        )
    except OSError as error:
        raise BenchError(f"cannot run {command.argv[0]}: {error.strerror}") from error
    _groups.add(child.pid)
    try:
        yield child
    finally:
        _groups.discard(child.pid)
        if child.returncode is None:
            _kill(child.pid)
            child.wait()


@contextmanager
def stopping_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """When the block ends, it kills the commands that its threads are still waiting for."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for group in list(_groups):
            _kill(group)


def run(command: Command, watch_memory: bool = False) -> Result:
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        with started(command, stdout.fileno(), stderr.fileno()) as child:
            peak = _watch_peak(child.pid) if watch_memory else 0
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        wall = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        text = stdout.read().decode(errors="replace")
        if child.returncode != 0:
            tail = text[-1500:] + stderr.read().decode(errors="replace")[-1500:]
            raise BenchError(f"{shlex.join(command.argv)}: status {child.returncode}\n{tail}")
        return Result(text, wall, usage.ru_utime + usage.ru_stime, peak)


def output(command: Command) -> str:
    return run(command).stdout


def _kill(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def _watch_peak(pid: int) -> int:
    """Follows VmHWM until the process exits; only growth in its last 2 ms is missed.

    wait4 cannot give this: its figure is the maximum over the process and its children.
    """
    peak = 0
    while True:
        _, found, rest = Path(f"/proc/{pid}/status").read_bytes().partition(b"VmHWM:")
        if not found:
            return peak
        peak = max(peak, int(rest.split()[0]) * 1024)
        time.sleep(0.002)
