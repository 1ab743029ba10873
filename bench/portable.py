#!/usr/bin/env python3
"""What does the portable tier cost, beside LLVM's own trace and remarks files?"""

import argparse

import entry
import instructions
import measure
from process import Command
from variants import REMARKS, TRACE
from workloads import WORKLOADS

FILES = ("lvm.c", "lstrlib.c", "lparser.c")


def count(options: argparse.Namespace, command: list[str]) -> int:
    sources = WORKLOADS["lua"].sources(options.cache) / "src"
    with measure.scratch(options.cache) as folder:
        (folder / "profiles").mkdir()
        words = [*command, "-O2", "-c", *(str(sources / file) for file in FILES)]
        return instructions.count(Command(words, folder), folder / "profiles").total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compilers", nargs="*", default=["clang-14", "clang-23"], metavar="CLANG")
    entry.add_places(parser)
    options = entry.parse(parser)
    print("| compiler | default recording | peer |\n| --- | --- | --- |")
    for clang in options.compilers:
        plain = count(options, [clang])
        recorded = count(options, [str(options.optscope), "record", "--", clang])
        peer = count(options, [clang, *TRACE["clang"], *REMARKS["clang"]])
        print(f"| {clang} | {recorded / plain:.3f}× | {peer / plain:.3f}× |", flush=True)


if __name__ == "__main__":
    main()
