"""The four real builds that the benchmarks measure, and how to set each up in an empty folder.

Setting up (copying, configuring) is done here and never measured. What comes back is the one
command to measure.
"""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import fetch
from process import Command, output

CLANG = "clang-22"
CLANGXX = "clang++-22"


@dataclass(frozen=True)
class Setup:
    folder: Path  # exists and is empty
    flags: Sequence[str] = ()  # added to every compile
    launcher: Path | None = None  # put in front of every compile
    env: dict[str, str] = field(default_factory=dict)  # for cargo

    def clang(self) -> list[str]:
        return [str(self.launcher), CLANG] if self.launcher else [CLANG]


@dataclass(frozen=True)
class Workload:
    name: str
    language: Literal["C", "C++", "Rust"]
    download: Callable[[Path, Path], Path]
    configure: Callable[[Path, Setup], Command]

    @property
    def compiler(self) -> str:
        return "rustc" if self.language == "Rust" else "clang"

    def sources(self, cache: Path) -> Path:
        return fetch.cached(cache, self.name, self.download)

    def prepare(self, cache: Path, setup: Setup) -> Command:
        return self.configure(self.sources(cache), setup)


def _lua(sources: Path, setup: Setup) -> Command:
    shutil.copytree(sources / "src", setup.folder, dirs_exist_ok=True)
    variables = [f"CC={' '.join(setup.clang())}", f"MYCFLAGS={' '.join(setup.flags)}"]
    return Command(["make", "-j2", "linux", *variables], setup.folder)  # its makefile has -O2


def _sqlite(sources: Path, setup: Setup) -> Command:
    shutil.copy(sources / "sqlite3.c", setup.folder)
    return Command([*setup.clang(), "-O2", *setup.flags, "-c", "sqlite3.c"], setup.folder)


def _googletest(sources: Path, setup: Setup) -> Command:
    options = [
        f"-DCMAKE_C_COMPILER={CLANG}",
        f"-DCMAKE_CXX_COMPILER={CLANGXX}",
        f"-DCMAKE_CXX_FLAGS={' '.join(['-O2', *setup.flags])}",
        f"-DCMAKE_CXX_COMPILER_LAUNCHER={setup.launcher or ''}",
    ]
    output(Command(["cmake", "-GNinja", "-S", str(sources), "-B", ".", *options], setup.folder))
    return Command(["ninja", "-j2"], setup.folder)


def _regex(sources: Path, setup: Setup) -> Command:
    # Built as a dependency, because as the root crate it would need its test dependencies too.
    files = {
        "Cargo.toml": '[package]\nname = "uses-regex"\nversion = "0.1.0"\nedition = "2021"\n'
        '[dependencies]\nregex = "1.7"\n[workspace]\n',
        "src/main.rs": 'fn main() { println!("{:?}", regex::Regex::new("a+b")); }\n',
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "debian"\n'
        f"[source.debian]\ndirectory = {json.dumps(str(sources), ensure_ascii=False)}\n",
    }
    for name, text in files.items():
        (setup.folder / name).parent.mkdir(exist_ok=True)
        (setup.folder / name).write_text(text)
    # Skip rustup's proxies: valgrind loses what a process did before its exec.
    tools = Path(output(Command(["rustc", "--print", "sysroot"], setup.folder)).strip()) / "bin"
    env = setup.env | {
        "RUSTC": str(tools / "rustc"),
        "RUSTC_WRAPPER": str(setup.launcher or ""),
        "RUSTFLAGS": " ".join(setup.flags),
        "CARGO_TARGET_DIR": str(setup.folder / "target"),
    }
    cargo = str(tools / "cargo")
    output(Command([cargo, "generate-lockfile", "--offline"], setup.folder, env))
    return Command([cargo, "build", "--release", "--offline", "-j2"], setup.folder, env)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("lua", "C", fetch.lua, _lua),
        Workload("sqlite", "C", fetch.sqlite, _sqlite),
        Workload("googletest", "C++", fetch.googletest, _googletest),
        Workload("regex", "Rust", fetch.regex, _regex),
    )
}
