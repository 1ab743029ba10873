#!/usr/bin/env python3
"""Does `record` change any output? Builds ten Debian source packages with and without it.

Each package is configured, built and installed three times at one path: plainly, under `record`,
and plainly again. Every file of the tree, and all that the build prints, is then compared. A file
that differs between the two plain builds cannot be judged. That is usual for a log; for compiled
code it fails the sweep, as do a changed file, an empty recording and a compile that was missed.

Exit status: 0 if all packages pass, 1 if one fails, and 2 if one could not be built.
"""

import argparse
import hashlib
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import entry
import fetch
import measure
from process import BenchError, Command, output
from report import Report
from sweep_packages import PACKAGES, Package
from workloads import CLANG, CLANGXX

SOURCE_DATE_EPOCH = 1_700_000_000
PRINTED = "(what the build printed)"
# They may name a cache such as ccache, which would hand the later builds the first one's objects.
LAUNCHER_VARIABLES = ("CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER", "RUSTC_WRAPPER")
CODE_MAGIC = (b"\x7fELF", b"!<arch>\n", b"!<thin>\n", b"BC\xc0\xde", b"rust")


@dataclass(frozen=True)
class File:
    mode: int
    digest: str  # of the contents, or the target of a link
    is_code: bool


@dataclass(frozen=True)
class Outcome:
    identical: list[str]
    changed: list[str]  # by `record`
    unreproducible: list[str]  # these differ between two plain builds
    modules: int
    problems: list[str]


def describe_bytes(mode: int, contents: bytes) -> File:
    return File(mode, hashlib.sha256(contents).hexdigest(), contents.startswith(CODE_MAGIC))


def describe(path: Path) -> File:
    mode = path.lstat().st_mode
    if path.is_symlink():
        return File(mode, os.readlink(path), False)
    return describe_bytes(mode, path.read_bytes())


def build(package: Package, sources: Path, tree: Path, *prefix: str) -> dict[str, File]:
    """Builds a new copy of the sources in `tree`, and describes each file that it wrote."""

    def files() -> dict[str, File]:
        paths = (path for path in tree.rglob("*") if path.is_symlink() or path.is_file())
        return {str(path.relative_to(tree)): describe(path) for path in paths}

    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(sources, tree, symlinks=True)
    before = files()
    env = {"CC": CLANG, "CXX": CLANGXX, "CFLAGS": package.flags, "CXXFLAGS": package.flags}
    env |= {"SOURCE_DATE_EPOCH": str(SOURCE_DATE_EPOCH), "DESTDIR": str(tree / "installed")}
    env |= dict.fromkeys(LAUNCHER_VARIABLES, "")
    script = Command(["sh", "-ec", f"exec 2>&1\n{package.script}"], tree, env)
    printed = output(script.under(*prefix))
    made = {name: file for name, file in files().items() if before.get(name) != file}
    return made | {PRINTED: describe_bytes(0, printed.encode())}


def sweep(package: Package, options: argparse.Namespace, folder: Path) -> Outcome:
    optscope, recording = str(options.optscope), str(folder / "recording.db")

    def ask(*question: str) -> list[dict[str, str]]:
        answer = output(Command([optscope, *question, "-i", recording, "--json"], folder))
        return list(json.loads(answer)["rows"]) if answer else []

    sources, tree = folder / "sources", folder / "tree"
    shutil.copytree(fetch.debian_source(options.cache, package.name), sources, symlinks=True)
    package.prepare(sources)
    first = build(package, sources, tree)
    recorded = build(package, sources, tree, optscope, "record", "-q", "-o", recording, "--")
    second = build(package, sources, tree)

    names = sorted(first.keys() | recorded.keys() | second.keys())
    unreproducible = [name for name in names if first.get(name) != second.get(name)]
    judged = [name for name in names if name not in unreproducible]
    changed = [name for name in judged if first.get(name) != recorded.get(name)]
    identical = [name for name in judged if name not in changed]
    problems = [f"`record` changed {name}" for name in changed]
    for name in unreproducible:
        if (first.get(name) or second[name]).is_code:
            problems.append(f"{name} differs between two plain builds, so it cannot be compared")
    modules = 0
    if Path(recording).exists():
        modules = len(ask("sql", "SELECT module FROM modules"))
        problems += [row["text"] for row in ask("sql", "SELECT text FROM gap")]
    if not modules:
        problems.append("no module was recorded")
    return Outcome(identical, changed, unreproducible, modules, problems)


def check_programs(packages: list[Package]) -> None:
    needed = {"dpkg-source": "dpkg-dev", CLANG: "clang-22", "ld.lld-22": "lld-22"}
    for package in packages:
        needed |= package.system.programs
    missing = sorted({name for program, name in needed.items() if not shutil.which(program)})
    if missing:
        raise BenchError(f"please install: {', '.join(missing)}")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    text = f"any of {', '.join(PACKAGES)} (default: all)"
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", help=text)
    entry.add_places(parser)
    options = entry.parse(parser)
    for name in options.packages:
        if name not in PACKAGES:
            parser.error(f"no package {name}: choose from {', '.join(PACKAGES)}")
    return options


def main() -> None:
    options = parse()
    packages = [PACKAGES[name] for name in options.packages or PACKAGES]
    check_programs(packages)
    report = Report(options.json)
    columns = ("package", "build", "modules", "identical files", "changed", "vary by themselves")
    report.table("sweep", "Outputs under `record`", *columns)
    failed = []
    for package in packages:
        with measure.scratch(options.cache) as folder:
            outcome = sweep(package, options, folder)
        counts = (outcome.modules, len(outcome.identical), len(outcome.changed))
        varying = ", ".join(sorted({Path(name).name for name in outcome.unreproducible}))
        cells = (package.name, f"{package.system.name}, `{package.flags}`", *map(str, counts))
        report.row(*cells, varying, package=package.name, **vars(outcome))
        for problem in outcome.problems:
            print(f"{package.name}: {problem}", file=sys.stderr)
        if outcome.problems:
            failed.append(package.name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
