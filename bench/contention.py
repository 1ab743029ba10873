"""Checks that optscope reports CPU time, not wall time, when a compiler has to share its core.

The oracle is the kernel's account of the same process, read by launcher.py:

- `opt -O2` on all of Lua as one module does little but run passes. Its CPU time, less that of the
  same run with an empty pipeline, is what `llvm_ns` should be.
- clang also spends time in its front end, so there the share of `llvm_ns` in its CPU time should be
  the same alone and contended.
"""

import os
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from measure import Compile, Launcher, scratch
from process import BenchError, Command, run, started
from report import Report
from variants import Optscope
from workloads import CLANG, WORKLOADS

BUSY_PROCESSES = 3
BUSY_CPU_LIMIT_S = 120  # ends them even if this program is killed
CLANG_FILES = ("lvm.c", "lparser.c", "lstrlib.c")


@dataclass(frozen=True)
class Sample:
    wall_s: float
    cpu_s: float
    llvm_s: float
    empty_pipeline_cpu_s: float = 0


def measure(cache: Path, optscope: Optscope, report: Report) -> None:
    sources = WORKLOADS["lua"].sources(cache) / "src"
    columns = ("compile", "busy processes", "wall", "CPU", "`llvm_ns`", "expected", "error")
    report.table("contention", "LLVM's time on a shared core", *columns)
    with scratch(cache) as folder:
        module = _link_lua(sources, folder)
        for busy in (0, BUSY_PROCESSES):
            sample = _sample_opt(cache, optscope, module, busy)
            _row(
                report, "opt, all of Lua", busy, sample, sample.cpu_s - sample.empty_pipeline_cpu_s
            )
    for name in CLANG_FILES:
        argv = [CLANG, "-O2", "-c", str(sources / name)]
        alone = _sample(cache, optscope, argv, 0)
        _row(report, f"clang, {name}", 0, alone, None)
        shared = _sample(cache, optscope, argv, BUSY_PROCESSES)
        expected = shared.cpu_s * alone.llvm_s / alone.cpu_s
        _row(report, f"clang, {name}", BUSY_PROCESSES, shared, expected)


def _row(report: Report, name: str, busy: int, sample: Sample, expected: float | None) -> None:
    llvm = f"{sample.llvm_s:.3f} s ({sample.llvm_s / sample.cpu_s:.1%} of CPU)"
    cells = [name, str(busy), f"{sample.wall_s:.3f} s", f"{sample.cpu_s:.3f} s", llvm]
    if expected is None:
        cells += ["", "", ""]
    elif sample.llvm_s == 0 or expected <= 0:
        raise BenchError(f"{name}: the recording holds no LLVM time")
    else:
        error = sample.llvm_s / expected - 1
        cells += [f"{expected:.3f} s", f"{error:+.1%}"]
    report.row(*cells, compile=name, busy=busy, expected_s=expected, **asdict(sample))


def _link_lua(sources: Path, folder: Path) -> Path:
    files = sorted(str(file) for file in sources.glob("*.c") if file.name != "luac.c")
    flags = ("-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-DLUA_USE_LINUX")
    run(Command([CLANG, *flags, "-c", *files], folder))
    run(Command(["llvm-link-22", *sorted(map(str, folder.glob("*.bc"))), "-o", "all.bc"], folder))
    return folder / "all.bc"


def _sample_opt(cache: Path, optscope: Optscope, module: Path, busy: int) -> Sample:
    # Verifying and writing the module are passes too. Left in, the baseline would subtract them.
    opt = ["opt-22", "-disable-verify", "-disable-output", str(module)]
    full = _sample(cache, optscope, [*opt, "-O2"], busy)
    empty = []
    for _ in range(3):
        with scratch(cache) as folder:
            empty.append(_record(optscope, Command([*opt, "-passes="], folder), busy).cpu_s)
    return Sample(full.wall_s, full.cpu_s, full.llvm_s, statistics.median(empty))


def _sample(cache: Path, optscope: Optscope, argv: list[str], busy: int) -> Sample:
    with scratch(cache) as folder:
        used = _record(optscope, Command(argv, folder), busy)
        return Sample(used.wall_s, used.cpu_s, optscope.llvm_s(folder / "optscope.db"))


def _record(optscope: Optscope, command: Command, busy: int) -> Compile:
    launcher = Launcher(command.folder)
    recorded = optscope.record(command.under(str(launcher.path)), command.folder / "optscope.db")
    with _one_core(command.folder, busy):
        run(recorded)
    [used] = launcher.compiles().values()
    return used


@contextmanager
def _one_core(folder: Path, busy: int) -> Iterator[None]:
    """What starts inside the block shares one core with `busy` spinning processes."""
    cores = os.sched_getaffinity(0)
    spin = Command(["sh", "-c", f"ulimit -t {BUSY_CPU_LIMIT_S}; while :; do :; done"], folder)
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, {max(cores)})
        quiet = subprocess.DEVNULL
        spinners = [stack.enter_context(started(spin, quiet, quiet)) for _ in range(busy)]
        yield
        if any(spinner.poll() is not None for spinner in spinners):
            raise BenchError("a busy process ended before the compile did")
