"""Counts how often `bisect` ends at a planted fault, and how its trials grow with a project.

BISECT_SOURCES names a folder with the unpacked sources of bzip2, cJSON and libgsm, as
`apt-get source bzip2 cjson libgsm` leaves them. The faults are in bisect_faults.py.
"""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import entry
from bisect_faults import FAULTS, MAIN, MARK, PROJECTS, Fault
from measure import scratch
from process import BenchError, Command, output, run
from workloads import CLANG

TEST = ["sh", "-c", "./app >actual && cmp actual expected"]


def write_makefile(folder: Path, sources: list[str], flags: str) -> None:
    objects = " ".join(source.removesuffix(".c") + ".o" for source in sources)
    (folder / "Makefile").write_text(
        f"CC = {CLANG}\nLEVEL = -O2\nCFLAGS = $(LEVEL) -w {flags}\n"
        f"app: {objects}\n\t$(CC) $^ -lm -o $@\n"
    )


def plant(fault: Fault, folder: Path) -> set[int]:
    """Returns the lines to blame."""
    project = PROJECTS[fault.project]
    sources = Path(os.environ.get("BISECT_SOURCES", ""))
    found = [path for path in sources.glob(project.folder) if path.is_dir()]
    if not found:
        raise BenchError(f"BISECT_SOURCES has no folder {project.folder}")
    shutil.copytree(found[0], folder)
    text = (folder / fault.file).read_text("latin-1")
    start = text.index(fault.old, text.rindex(fault.after))
    text = text[:start] + fault.new.replace("@", fault.old) + text[start + len(fault.old) :]
    start = text.rindex("\n", 0, text.rindex(fault.after))
    text = f"{text[:start]}\n{fault.above}{text[start:]}"
    (folder / fault.file).write_text(text, "latin-1")
    (folder / "driver.c").write_text(MAIN % (project.test, fault.check))
    write_makefile(folder, ["driver.c", *project.sources.split()], project.flags)
    return {number for number, line in enumerate(text.split("\n"), 1) if MARK in line}


def check_plant(folder: Path, file: str) -> None:
    """The program must work at -O0, and fail once the file with the fault is optimized."""
    run(Command(["sh", "-c", "make LEVEL=-O0 && timeout 10 ./app >expected"], folder))
    fails = f"touch {file} && make && ! {{ timeout 2 ./app >actual && cmp actual expected; }}"
    run(Command(["sh", "-c", fails], folder))


def bisect(options: argparse.Namespace, folder: Path) -> dict[str, Any]:
    argv = [str(options.optscope), "bisect", "--json", "--with", "make", "--", *TEST]
    try:
        row: dict[str, Any] = json.loads(output(Command(argv, folder)))["rows"][0]
    except BenchError as error:
        print(error, file=sys.stderr)
        row = dict.fromkeys(["function", "file", "line", "kind", "confirmed_by", "pass", "trials"])
    return row


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def measure_faults(options: argparse.Namespace, top: Path) -> list[dict[str, Any]]:
    print_row("", "project", "fault", "function", "found", "kind", "flag", "pass", "trials")
    rows = []
    for number in options.only or range(1, len(FAULTS) + 1):
        fault, folder = FAULTS[number - 1], top / f"fault-{number}"
        lines = plant(fault, folder)
        check_plant(folder, fault.file)
        if options.check_plants:
            continue
        row = bisect(options, folder)
        at_function = (row["file"], row["function"]) == (fault.file, fault.function)
        row["is_right"] = at_function and row["line"] in lines
        found = "yes" if row["is_right"] else f"no: {row['function']}:{row['line']}"
        print_row(number, fault.project, fault.kind, fault.function, found,
                  *(row[key] for key in ("kind", "confirmed_by", "pass", "trials")))  # fmt: skip
        rows.append(row)
    print(f"{sum(row['is_right'] for row in rows)} of {len(rows)} at the right function and line")
    return rows


def generate(folder: Path, files: int) -> None:
    """Each file has 12 functions. One of them all has an aliasing fault, the dearest to search."""
    folder.mkdir()
    for file in range(files):
        functions = []
        for index in range(12):
            kind = "short" if (file, index) == (files * 5 // 8, 7) else "int"
            functions.append(
                f"int f{file}_{index}(int *cells, void *raw, int count) {{\n"
                f"  int sum = {index};\n"
                "  for (int i = 1; i < count; i++)\n"
                "    sum += cells[i] * i;\n"
                "  cells[0] = 5;\n"
                f"  *({kind} *)raw = 2;\n"
                "  return sum + cells[0];\n}\n"
            )
        names = ", ".join(f"f{file}_{index}" for index in range(12))
        table = f"int (*table{file}[])(int *, void *, int) = {{{names}}};\n"
        (folder / f"file{file:03}.c").write_text("".join(functions) + table)
    calls = "".join(
        f"  extern int (*table{file}[])(int *, void *, int);\n"
        f"  for (int i = 0; i < 12; i++) sum += table{file}[i](cells, cells, 3);\n"
        for file in range(files)
    )
    start = "#include <stdio.h>\nint main(void) {\n  int cells[] = {1, 2, 3}, sum = 0;\n"
    (folder / "main.c").write_text(start + calls + '  printf("%d\\n", sum);\n}\n')
    write_makefile(folder, sorted(path.name for path in folder.glob("*.c")), "")


def measure_growth(options: argparse.Namespace, top: Path) -> list[dict[str, Any]]:
    print_row("files", "functions", "found", "trials")
    rows = []
    for files in options.files:
        folder, culprit = top / f"files-{files}", files * 5 // 8
        generate(folder, files)
        check_plant(folder, f"file{culprit:03}.c")
        row = bisect(options, folder)
        is_right = (row["function"], row["line"]) == (f"f{culprit}_7", 7 * 8 + 6)
        print_row(files, 12 * files, "yes" if is_right else "no", row["trials"])
        rows.append(row)
    return rows


MEASURES = {"faults": measure_faults, "growth": measure_growth}


def measure(options: argparse.Namespace) -> None:
    with scratch(options.cache) as folder:
        figures = {name: MEASURES[name](options, folder) for name in options.measures}
    if options.json:
        options.json.write_text(json.dumps(figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    entry.add_list(parser, "measures", MEASURES)
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="these faults, from 1")
    parser.add_argument("--check-plants", action="store_true", help="only see that each one fails")
    parser.add_argument("--files", type=int, nargs="+", default=[6, 25, 100], metavar="N")
    entry.add_places(parser)
    sys.exit(entry.status_of(lambda: measure(entry.parse(parser))))
