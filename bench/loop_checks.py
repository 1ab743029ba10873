"""Checks a fix that `why` calls verified, by what the plain compiler says of a patched copy."""

import base64
import difflib
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from cases import Case, Copy, Row
from process import BenchError, output

FLAGS = {
    "C": "-Rpass=loop-vectorize",
    "C++": "-Rpass=loop-vectorize",
    "Rust": "-Cllvm-args=-pass-remarks=loop-vectorize",
}
VECTORIZED = re.compile(r"([^\s:]+):(\d+):\d+:? .*vectorized loop")
EDITED = 0  # stands for a line that the patch wrote

Place = tuple[str, int]


def vectorized_loops(case: Case, copy: Copy) -> Counter[Place]:
    """Builds the copy. A line of the case's file is numbered as it was before the patch."""
    if case.is_script:
        env = {"JULIA_LLVM_ARGS": "-pass-remarks=loop-vectorize"}
        said = output(replace(copy.shell("run"), env={"FLAGS": copy.flags} | env))
    else:
        said = replace(copy, flags=f"{copy.flags} {FLAGS[case.description['language']]}").build()
    name = case.description["file"]
    old, new = (_lines(folder / name) for folder in (case.source, copy.folder))
    blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    before = {block.b + i + 1: block.a + i + 1 for block in blocks for i in range(block.size)}
    return Counter(
        (name, before.get(int(line), EDITED)) if file.endswith(name) else (file, int(line))
        for file, line in VECTORIZED.findall(said)
    )


def check(case: Case, row: Row) -> str:
    """Returns "true", "unchecked", "other output", or "false: " and why."""
    if not row["edit"]:
        return "false: it has no edit"
    try:
        copy = case.copy(base64.b64decode(row["patch_base64"] or ""), row["edit"]["flags"])
        after = vectorized_loops(case, copy)
    except BenchError as error:
        return f"false: {error}"
    claims_vectors = row["result"].startswith("vectorized")  # other gains have no remark
    if claims_vectors and not _has_loop(case, row, after - vectorized_loops(case, case.copy())):
        return "false: the compiler did not vectorize the loop"
    if not case.prints_the_same(copy):
        return "other output"
    return "true" if claims_vectors else "unchecked"


def _has_loop(case: Case, row: Row, places: Counter[Place]) -> bool:
    """Rust and Julia may place a loop's remark in the library that has its iterator. Then any
    loop that is newly vectorized there counts."""
    name = case.description["file"]
    lines = EDITED, *_extent(_lines(case.source / name), row["line"])
    return any(
        line in lines if file == name else not (case.source / Path(file).name).exists()
        for file, line in places
    )


def _lines(file: Path) -> list[str]:
    return file.read_text(errors="replace").expandtabs().split("\n")


def _extent(lines: list[str], first: int) -> range:
    """The numbers of a loop's lines, going by their indentation."""

    def indent(line: str) -> int:
        return len(line) - len(line.lstrip())

    last = first
    while last < len(lines) and (
        lines[last].strip() in ("", "{") or indent(lines[last]) > indent(lines[first - 1])
    ):
        last += 1
    while last < len(lines) and lines[last].strip() == "end":  # where Julia may place the remark
        last += 1
    return range(first, last + 1)
