"""Checks a fix that `why` calls verified, by what the plain compiler says of a patched copy."""

import base64
import difflib
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from cases import Case, Copy, Row
from process import BenchError, output

PASSES = "-pass-remarks=vectorize"  # the loop vectorizer and the SLP vectorizer
FLAGS = {"C": "-Rpass=vectorize", "C++": "-Rpass=vectorize", "Rust": f"-Cllvm-args={PASSES}"}
# It matches the compiler's remarks, and the claims of `why`.
KIND = r"(vectorized loop \(vectorization width: \d+|SLP|Vectorized horizontal)"
EDITED = 0  # stands for a line that the patch wrote

Remark = tuple[str, int, str]  # its file, its line, and a loop's width or "SLP"


def _kind(text: str) -> str:
    return text.split()[-1] if text.startswith("vectorized loop") else "SLP"


def vectorized(case: Case, copy: Copy) -> Counter[Remark]:
    """Builds the copy. A line of the case's file is numbered as it was before the patch."""
    if case.is_script:
        env = {"JULIA_LLVM_ARGS": PASSES}
        said = output(replace(copy.shell("run"), env={"FLAGS": copy.flags} | env))
    else:
        said = replace(copy, flags=f"{copy.flags} {FLAGS[case.description['language']]}").build()
    name = case.description["file"]
    old, new = (_lines(folder / name) for folder in (case.source, copy.folder))
    blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    before = {block.b + i + 1: block.a + i + 1 for block in blocks for i in range(block.size)}
    return Counter(
        (name, before.get(int(line), EDITED), _kind(text))
        if file.endswith(name)
        else (file, int(line), _kind(text))
        for file, line, text in re.findall(rf"([^\s:]+):(\d+):\d+: .*?{KIND}", said)
    )


def lane_branches(copy: Copy) -> int:
    """The blocks in which clang's vector loops load or store one lane under a condition."""
    flags = f"{copy.flags} -fno-discard-value-names -mllvm -print-after=loop-vectorize"
    return len(re.findall(r"^pred\.", replace(copy, flags=flags).build(), re.M))


def check(case: Case, row: Row) -> str:
    """Returns "true", "unchecked", "other output", or "false: " and why."""
    if not row["edit"]:
        return "false: it has no edit"
    try:
        copy = case.copy(base64.b64decode(row["patch_base64"] or ""), row["edit"]["flags"])
        after = vectorized(case, copy)
    except BenchError as error:
        return f"false: {error}"
    claim = re.search(KIND, row["result"])  # other gains have no remark
    if row["cause_kind"] == "lane-branch" and case.description["language"] in ("C", "C++"):
        if lane_branches(copy) >= lane_branches(case.copy()):
            return "false: it still branches for each lane"
    elif claim and not _has(case, row, _kind(claim[0]), after - vectorized(case, case.copy())):
        return "false: the compiler has no new remark that says so"
    if not case.prints_the_same(copy):
        return "other output"
    return "true" if claim else "unchecked"


def _has(case: Case, row: Row, wanted: str, remarks: Counter[Remark]) -> bool:
    """Rust and Julia may place a loop's remark in the library that has its iterator. Then any
    loop that is newly vectorized there counts. clang may place SLP's remark at the function."""
    name = case.description["file"]
    lines = EDITED, *_extent(_lines(case.source / name), row["line"])

    def is_in_library(file: str) -> bool:
        return not (case.source / Path(file).name).exists()

    return any(
        line in lines or kind == "SLP" if file == name else is_in_library(file)
        for file, line, kind in remarks
        if kind == wanted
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
