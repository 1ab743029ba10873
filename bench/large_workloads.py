"""Builds that are ten times the usual size, in both directions, and a part of LLVM itself."""

import re
import shutil
from pathlib import Path

import fetch
from process import Command, output
from workloads import CLANG, CLANGXX, Setup, Workload

COPIES = 10
KEYWORDS = """auto break case char const continue default do double else enum extern float for goto
if inline int long register restrict return short signed sizeof static struct switch typedef union
unsigned void volatile while""".split()
TOKEN = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\d[\w.]*|__\w+)|(\w+)""")


def _many_modules(sources: Path, setup: Setup) -> Command:
    rules = [f"all: {' '.join(f'lua{number}' for number in range(COPIES))}"]
    for number in range(COPIES):
        folder = setup.folder / f"copy{number}"
        shutil.copytree(sources / "src", folder)
        rules.append(f"lua{number}:\n\t$(MAKE) -C {folder.name} linux")
    (setup.folder / "Makefile").write_text("\n".join(rules) + "\n")
    variables = [f"CC={' '.join(setup.clang())}", f"MYCFLAGS={' '.join(setup.flags)}"]
    return Command(["make", "-j2", *variables], setup.folder)


def _one_large_module(sources: Path, setup: Setup) -> Command:
    """SQLite is preprocessed and repeated, each time with a suffix on every name of its own."""
    system: list[str] = []
    own: list[str] = []
    part = own
    for line in output(Command([CLANG, "-O2", "-E", "sqlite3.c"], sources)).splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            part = system if marker[1].startswith("/") else own
        elif line.strip():
            part.append(line)
    headers, body = "\n".join(system), "\n".join(own)
    shared = {name for _, name in TOKEN.findall(headers)}.union(KEYWORDS)

    def copy(number: int) -> str:
        return TOKEN.sub(lambda m: m[0] if m[1] or m[2] in shared else f"{m[2]}_{number}", body)

    (setup.folder / "large.c").write_text("\n".join([headers, *map(copy, range(COPIES))]))
    return Command([*setup.clang(), "-O2", "-w", *setup.flags, "-c", "large.c"], setup.folder)


def _llvm(sources: Path, setup: Setup) -> Command:
    options = [
        f"-DCMAKE_C_COMPILER={CLANG}",
        f"-DCMAKE_CXX_COMPILER={CLANGXX}",
        f"-DCMAKE_CXX_COMPILER_LAUNCHER={setup.launcher or ''}",
        f"-DCMAKE_CXX_FLAGS={' '.join(['-w', *setup.flags])}",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DLLVM_TARGETS_TO_BUILD=",
        *(f"-DLLVM_INCLUDE_{part}=OFF" for part in ("TESTS", "BENCHMARKS", "EXAMPLES", "DOCS")),
    ]
    output(Command(["cmake", "-GNinja", "-S", f"{sources}/llvm", "-B.", *options], setup.folder))
    return Command(["ninja", "-j2", "llvm-dis"], setup.folder)


LARGE_WORKLOADS = {
    "lua-10x": Workload("lua-10x", "C", fetch.lua, _many_modules),
    "sqlite-10x": Workload("sqlite-10x", "C", fetch.sqlite, _one_large_module),
    "llvm": Workload("llvm", "C++", fetch.llvm, _llvm),
}
