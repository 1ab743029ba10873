"""The ways to run a build: plain, under optscope, and with LLVM's own flags for the same facts."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Launcher, scratch
from process import Command, output
from workloads import Setup, Workload

# rustc has no option for the granularity: it always keeps every span, as clang does at 0.
TRACE = {
    "clang": ("-ftime-trace", "-ftime-trace-granularity=0"),
    "rustc": ("-Zllvm-time-trace",),
}
REMARKS = {
    "clang": ("-fsave-optimization-record",),
    "rustc": ("-Cremark=all", "-Zremark-dir={folder}/remarks"),
}
# What optscope has clang do for the lines of remarks, and nothing else.
LOCATIONS = {
    "clang": (
        *("-Xclang", "-opt-record-format", "-Xclang", "yaml"),
        *("-mllvm", "-experimental-debug-variable-locations=false"),
    ),
    "rustc": (),
}


@dataclass(frozen=True)
class Variant:
    flags: tuple[dict[str, tuple[str, ...]], ...] = ()  # LLVM's own, by compiler
    collect: str | None = None  # what optscope records
    peer: str = ""  # the variant with LLVM's own files that hold the same

    def flags_for(self, workload: Workload) -> list[str]:
        return [flag for group in self.flags for flag in group[workload.compiler]]


VARIANTS = {
    "plain": Variant(),
    "trace": Variant(flags=(TRACE,)),
    "trace+yaml": Variant(flags=(TRACE, REMARKS)),
    "locations": Variant(flags=(LOCATIONS,)),
    "time": Variant(collect="time", peer="trace"),
    "remarks": Variant(collect="time,remarks"),
    "default": Variant(collect="time,remarks,inputs", peer="trace+yaml"),
}


@dataclass(frozen=True)
class Optscope:
    path: Path

    def record(self, command: Command, recording: Path, collect: str = "time") -> Command:
        options = ("--collect", collect, "-o", str(recording))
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

    def peer_bytes(self) -> int:
        folder = self.command.folder
        files = [*filter(_is_trace, folder.rglob("*.json")), *folder.rglob("*.opt.yaml")]
        return sum(file.stat().st_size for file in files)


@contextmanager
def clean_build(
    cache: Path, optscope: Optscope, workload: Workload, variant: str, launched: bool = False
) -> Iterator[Build]:
    """The build lasts as long as the block. With `launched`, its compiles use the launcher."""
    with scratch(cache) as root:
        (root / "build").mkdir()
        launcher, recording = Launcher(root), root / "optscope.db"
        flags = [f.format(folder=root / "build") for f in VARIANTS[variant].flags_for(workload)]
        setup = Setup(root / "build", flags, launcher.path if launched else None)
        if flags and workload.compiler == "rustc":
            setup = replace(setup, env={"RUSTC_BOOTSTRAP": "1"})  # lets stable rustc take -Z
        command = workload.prepare(cache, setup)
        if collect := VARIANTS[variant].collect:
            command = optscope.record(command, recording, collect)
        yield Build(command, recording, launcher)


def _is_trace(file: Path) -> bool:
    with file.open("rb") as stream:
        return b'"traceEvents"' in stream.read(32)
