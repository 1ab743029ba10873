"""The three ways to run a build: plain, under optscope, and with LLVM's own time trace."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Launcher, scratch
from process import Command, output
from workloads import Setup, Workload

VARIANTS = ("plain", "peer", "optscope")

# rustc has no option for the granularity: it always keeps every span, as clang does at 0.
PEER_FLAGS = {
    "clang": ("-ftime-trace", "-ftime-trace-granularity=0"),
    "rustc": ("-Zllvm-time-trace",),
}


@dataclass(frozen=True)
class Optscope:
    path: Path

    def record(self, command: Command, recording: Path) -> Command:
        options = ("--collect", "time", "-o", str(recording))
        return command.under(str(self.path), "record", *options, "--")

    def read(self, recording: Path, *query: str) -> Command:
        return Command([str(self.path), *query, "-i", str(recording)], recording.parent)

    def llvm_s(self, recording: Path) -> float:
        summary = json.loads(output(self.read(recording, "summary", "--json")))
        return float(summary["llvm_ns"]) / 1e9


@dataclass(frozen=True)
class Build:
    """One variant of one workload, configured and not yet run."""

    command: Command
    recording: Path
    launcher: Launcher

    def trace_bytes(self) -> int:
        files = self.command.folder.rglob("*.json")
        return sum(file.stat().st_size for file in files if _is_trace(file))


@contextmanager
def clean_build(
    cache: Path, optscope: Optscope, workload: Workload, variant: str, launched: bool = False
) -> Iterator[Build]:
    """The build lasts as long as the block. With `launched`, its compiles use the launcher."""
    with scratch(cache) as root:
        (root / "build").mkdir()
        launcher, recording = Launcher(root), root / "optscope.db"
        flags = PEER_FLAGS[workload.compiler] if variant == "peer" else ()
        setup = Setup(root / "build", flags, launcher.path if launched else None)
        if variant == "peer" and workload.compiler == "rustc":
            setup = replace(setup, env={"RUSTC_BOOTSTRAP": "1"})  # lets stable rustc take -Z
        command = workload.prepare(cache, setup)
        if variant == "optscope":
            command = optscope.record(command, recording)
        yield Build(command, recording, launcher)


def label(workload: Workload, variant: str) -> str:
    return f"`{' '.join(PEER_FLAGS[workload.compiler])}`" if variant == "peer" else variant


def _is_trace(file: Path) -> bool:
    with file.open("rb") as stream:
        return b'"traceEvents"' in stream.read(32)
