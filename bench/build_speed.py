#!/usr/bin/env python3
"""How much CPU time does the patch of `why --build` save, when it is applied and timed without it?

The projects are not in this repository. Each is a folder with `source/`, and a file case.json of
three shell commands: `configure`, `build` and `test`. With --estimates it times the estimates for a
generated project instead.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import sys
from pathlib import Path
from typing import Any

import entry
import measure
from process import BenchError, Command, Result, output, run
from report import Report


class Project:
    def __init__(self, case: Path, scratch: Path, optscope: Path) -> None:
        self._commands = json.loads((case / "case.json").read_text())
        self._source, self._scratch, self._optscope = case / "source", scratch, optscope
        self._folder = scratch / "project"

    def shell(self, step: str) -> Command:
        return Command(["sh", "-c", self._commands[step]], self._folder)

    def start_clean(self, patch: Path | None = None) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        shutil.copytree(self._source, self._folder, symlinks=True)
        if patch:
            output(Command(["patch", "-p1", "--batch", "--fuzz=0", "-i", str(patch)], self._folder))
        output(self.shell("configure"))

    def clean_build(self, patch: Path | None = None) -> Result:
        self.start_clean(patch)
        return run(self.shell("build"))

    def optscope(self, *arguments: str) -> Result:
        env = {"XDG_CACHE_HOME": str(self._scratch / "cache")}
        return run(Command([str(self._optscope), *arguments], self._folder, env))

    def passes_tests(self) -> bool:
        try:
            output(self.shell("test"))
        except BenchError as error:
            print(error, file=sys.stderr)
            return False
        return True


def judge(project: Project, patch: Path, rounds: int) -> dict[str, Any]:
    project.start_clean()
    project.optscope("record", "--", *project.shell("build").argv)
    asked = project.optscope("why", "--build", "--json", "--patch", str(patch))
    said = json.loads(asked.stdout)
    plain, patched = [], []
    for _ in range(rounds):
        plain.append(project.clean_build())
        patched.append(project.clean_build(patch) if said["measured_ns"] else plain[-1])
    return {
        "said": said,
        "patch": patch.read_text(errors="replace"),
        "asking_s": asked.wall_s,
        "plain_wall_s": statistics.median(build.wall_s for build in plain),
        "patched_wall_s": statistics.median(build.wall_s for build in patched),
        "plain_s": statistics.median(build.cpu_s for build in plain),
        "patched_s": statistics.median(build.cpu_s for build in patched),
        "passes_tests": project.passes_tests(),
    }


def report_projects(options: argparse.Namespace, report: Report) -> None:
    columns = "CPU", "patched", "saved", "claimed", "wall", "tests", "builds' time taken", "kept"
    report.table("projects", "Clean builds", "project", *columns)
    for case in options.projects:
        with measure.scratch(options.cache) as scratch:
            project = Project(case.resolve(), scratch, options.optscope)
            found = judge(project, scratch / "build.patch", options.rounds)
        saved_s = found["plain_s"] - found["patched_s"]
        report.row(
            case.name,
            f"{found['plain_s']:.1f} s",
            f"{found['patched_s']:.1f} s",
            f"{saved_s:.1f} s ({saved_s / found['plain_s']:.0%})",
            f"{found['said']['measured_ns'] / 1e9:.1f} s",
            f"{found['plain_wall_s']:.1f} s to {found['patched_wall_s']:.1f} s",
            "pass" if found["passes_tests"] else "FAIL",
            f"{found['asking_s'] / found['plain_wall_s']:.1f}",
            ", ".join(row["kind"] for row in found["said"]["rows"] if row["measured"]),
            **found,
        )


def generate(folder: Path, count: int) -> None:
    """Each source includes 6 of 300 headers, which include one another and standard headers."""
    generator = random.Random(1)
    for number in range(300):
        others = generator.sample(range(number), min(number, 2))
        lines = ["#pragma once", f"#include <{generator.choice(['vector', 'string', 'map'])}>"]
        lines += [f'#include "h{other}.h"' for other in others]
        lines += [f"struct S{number}_{i} {{ int f() {{ return {i}; }} }};" for i in range(20)]
        (folder / f"h{number}.h").write_text("\n".join(lines) + "\n")
    for number in range(count):
        headers = generator.sample(range(300), 6)
        lines = [f'#include "h{header}.h"' for header in headers]
        lines += ["#include <vector>", f"int f{number}() {{ return std::vector<int>(3)[1]; }}"]
        (folder / f"s{number}.cpp").write_text("\n".join(lines) + "\n")
    objects = " ".join(f"s{number}.o" for number in range(count))
    (folder / "Makefile").write_text(f"all: {objects}\n")


def report_estimates(options: argparse.Namespace, report: Report) -> None:
    report.table("estimates", "Estimates", "files", "`why --build --try 0`")
    with measure.scratch(options.cache) as folder:
        generate(folder, options.estimates)
        make = ["make", f"-j{os.cpu_count()}", "CXX=clang++-22"]
        optscope = str(options.optscope)
        output(Command([optscope, "record", "--collect", "+frontend", "--", *make], folder))
        ms = measure.latency_ms(Command([optscope, "why", "--build", "--try", "0"], folder), 5)
        report.row(str(options.estimates), f"{ms / 1000:.2f} s", ms=ms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("projects", nargs="*", type=Path, metavar="FOLDER")
    add("--estimates", type=int, metavar="FILES", help="the size of the generated project")
    add("--rounds", type=int, default=3, help="builds of each side (default: %(default)s)")
    entry.add_places(parser)
    options = entry.parse(parser)
    report = Report(options.json)
    if options.projects:
        report_projects(options, report)
    if options.estimates:
        report_estimates(options, report)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
