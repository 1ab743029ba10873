"""The decoder against llvm-profgen, probe for probe.

OPTSCOPE_WHOLE_LUA=1 builds all of Lua for each compiler and scheme, and not just a few files.
"""

import os
import shutil
from collections import Counter

import pytest
from harness import downloaded, need
from probe_cases import (
    CASES,
    CXX,
    FS,
    SAME_NAMES,
    SCHEMES,
    build,
    decoded,
    identity,
    problems,
    profgen,
    rows,
)

pytestmark = pytest.mark.matrix

# LLVM 14 has no improved scheme.
MATRIX = [
    pytest.param(m, s, marks=pytest.mark.matrix if m == 19 else ())
    for m in (14, 19, 22)
    for s in SCHEMES
    if (m, s) != (14, "improved")
]
SPLIT = ("sections", "cold")


def by_symbol(project, *files):
    found = [row for file in files for row in rows(project, file)]
    return sorted((row["in_symbol"], row["offset"], *identity(row)) for row in found)


def assert_equal_but_for_garbled(project, binary):
    """llvm-profgen cannot read the calls that LLVM 14 garbles, so it gets a copy without them."""
    found = problems(project, binary)
    assert {problem for problem, _ in found} <= {"garbled-call"}
    if not found:
        assert decoded(project, binary) == profgen(project, binary)
        return
    project.optscope("probes", binary, "--rewrite", "absolute", "-o", "sound")
    every = rows(project, binary)
    sound = sorted((int(r["address"], 16), *identity(r)) for r in every if not r["doubtful"])
    assert len(every) - len(sound) == sum(found.values())
    assert sound == profgen(project, "sound")


def check_same_names(project, major, flags):
    """llvm-profgen puts the probes of both functions of one name into one of them."""
    assert problems(project, "same_names").keys() == {("guid-collision", "helper")}
    ours, theirs = decoded(project, "same_names"), profgen(project, "same_names")
    assert (ours == theirs) == (major == 14)
    apart = build(project, "apart", f"{flags} {SAME_NAMES} static_a.c other_b.c", major)
    renamed = [
        (a, name.replace("helpeR", "helper"), *rest) for a, name, *rest in profgen(project, apart)
    ]
    assert ours == sorted(renamed)


def check_weak(project):
    """llvm-profgen also shows those of the replaced body's probes that land on an instruction."""
    ours, theirs = Counter(decoded(project, "weak")), Counter(profgen(project, "weak"))
    ((problem, stale),) = problems(project, "weak").items()
    assert problem == ("stale-record", "w")
    assert not ours - theirs and 0 < (theirs - ours).total() <= stale
    assert {probe[1] for probe in theirs - ours} == {"w"}
    assert [probe[2] for probe in ours.elements() if probe[1] == "w"] == [1]


def check_split(project, name):
    """Clang 19's addresses are wrong, and llvm-profgen hides those that miss an instruction."""
    found = problems(project, name)
    assert {("outside-symbol", "work"), ("split-function", "work")} <= found.keys()
    ours, theirs = Counter(decoded(project, name)), Counter(profgen(project, name))
    assert not theirs - ours
    assert all(("split-function", probe[1]) in found for probe in ours - theirs)
    assert all(row["doubtful"] for row in rows(project, name, "--function", "work"))


@pytest.mark.parametrize("major,scheme", MATRIX)
def test_cases(project, major, scheme):
    for name, arguments in CASES.items():
        if name in SPLIT and major == 22:  # which cannot compile them
            continue
        flags = SCHEMES[scheme]
        if "-flto" in arguments and flags:
            flags += " -Wl," + flags.replace(" ", ",")
        build(project, name, f"{flags} {arguments}", major)
        if name == "same_names":
            project.write("other_b.c", '#define helper helpeR\n#include "static_b.c"\n')
            check_same_names(project, major, flags)
        elif name == "weak":
            check_weak(project)
        elif name in SPLIT and major == 19:
            check_split(project, name)
        elif (major, scheme) == (14, "fs"):
            assert_equal_but_for_garbled(project, name)
        else:
            ours = decoded(project, name)
            assert ours and ours == profgen(project, name), name
    has_discriminators = any(probe[4] for probe in decoded(project, "fs"))
    assert has_discriminators == (scheme != "plain" and major != 14)


@pytest.mark.parametrize("major,scheme", MATRIX)
def test_lua(project, major, scheme):
    shutil.copytree(downloaded("lua") / "src", project / "lua")
    files = ["lua/ldump.c", "lua/lstring.c", "lua/lfunc.c"]
    flags = "-fPIC -shared -Dvisibility(x)="
    if os.environ.get("OPTSCOPE_WHOLE_LUA"):
        files = [f"lua/{f.name}" for f in (project / "lua").glob("*.c") if f.name != "luac.c"]
        flags = "-lm"
    build(project, "program", f"{SCHEMES[scheme]} {' '.join(files)} {flags}", major)
    ours = decoded(project, "program")
    assert len(ours) > 500
    if (major, scheme) == (14, "fs"):
        assert problems(project, "program")
        # A call that a plain build does not have must be garbled.
        build(project, "plain", f"{' '.join(files)} {flags}", major)
        known = {(row["guid"], row["index"]) for row in rows(project, "plain")}
        calls = [row for row in rows(project, "program") if row["type"] != "block"]
        assert all(row["doubtful"] or (row["guid"], row["index"]) in known for row in calls)
        assert_equal_but_for_garbled(project, "program")
    else:
        assert ours == profgen(project, "program")
        assert not problems(project, "program")


@pytest.mark.parametrize("major", [14, 19, 22])
def test_objects_equal_what_is_linked_from_them(project, major):
    """llvm-profgen refuses object files."""
    for arguments in (
        "tiny.c",
        "-ffunction-sections inline.c",
        f"{CXX} -ffunction-sections comdat_a.cpp",
    ):
        build(project, "a.o", f"-fPIC -c {arguments}", major)
        build(project, "a.so", "-shared a.o", major)
        assert decoded(project, "a.so") == profgen(project, "a.so")
        assert by_symbol(project, "a.o") == by_symbol(project, "a.so")
    assert all(int(row["address"], 16) == row["offset"] for row in rows(project, "a.o"))


@pytest.mark.parametrize("linker", ["bfd", "lld-22"])
@pytest.mark.parametrize("majors", [(14, 22), (22, 14)])
def test_mixed_encodings_equal_their_objects(project, linker, majors):
    build(project, "a.o", "-fPIC -c inline.c", majors[0])
    build(project, "b.o", "-fPIC -c -Dmain=second -Dsink=other fs.c", majors[1])
    build(project, "mixed", f"-fuse-ld={linker} a.o b.o")
    assert by_symbol(project, "mixed") == by_symbol(project, "a.o", "b.o")
    assert problems(project, "mixed").keys() == {("mixed-encodings", None)}
    for encoding in ("absolute", "relative"):
        project.optscope("probes", "mixed", "--rewrite", encoding, "-o", encoding)
        assert profgen(project, encoding) == decoded(project, "mixed")
        assert not problems(project, encoding)


@pytest.mark.parametrize("name", ["pie", "thin", "coro", "same_names"])
def test_llvm_14_reads_a_rewritten_binary(project, name):
    build(project, name, CASES[name])
    expected = decoded(project, name)
    project.optscope("probes", name, "--rewrite", "absolute", "-o", "copy")
    assert profgen(project, "copy", 14) == expected == profgen(project, "copy")
    assert (
        project.run(["./copy"], status=None).returncode
        == project.run([f"./{name}"], status=None).returncode
    )
    project.optscope("probes", "copy", "--rewrite", "relative", "-o", "back")
    assert rows(project, "back") == rows(project, name)
    need("strip")
    project.run(["strip", "copy"])
    assert decoded(project, "copy") == expected


def test_llvm_14_needs_the_discriminators_left_out(project):
    build(project, "fs", f"{FS} fs.c")
    rewrite = ["probes", "fs", "--rewrite", "absolute", "-o", "copy"]
    assert "--no-discriminators" in project.optscope(*rewrite).stderr
    assert profgen(project, "copy") == profgen(project, "fs")
    assert not project.optscope(*rewrite, "--no-discriminators").stderr
    expected = sorted((*probe[:4], 0, probe[5]) for probe in profgen(project, "fs"))
    assert profgen(project, "copy", 14) == expected


@pytest.mark.parametrize("name", ["coro", "cold", "no_debug"])
def test_llvm_22_reads_an_old_binary_rewritten_as_relative(project, name):
    build(project, name, CASES[name], 14)
    project.optscope("probes", name, "--rewrite", "relative", "-o", "copy")
    assert "function-relative" in project.optscope("probes", "copy").stdout
    assert profgen(project, "copy") == profgen(project, name) == decoded(project, "copy")
    assert not problems(project, "copy")
