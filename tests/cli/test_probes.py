"""The probes and guid commands: filters, checks, profiles, and their messages."""

import csv
import hashlib
import io
import random
import re
import struct

import pytest
from harness import need
from probe_cases import CASES, FS, SAME_NAMES, SCHEMES, SOURCES, build, decoded, problems, rows


def md5_guid(name):
    return f"0x{struct.unpack('<Q', hashlib.md5(name.encode()).digest()[:8])[0]:016x}"


def failure(project, *arguments):
    done = project.optscope(*arguments, status=2)
    assert not done.stdout
    return done.stderr


def test_a_small_object_in_full(project):
    build(project, "tiny.o", f"{SAME_NAMES} -c tiny.c")
    site = (("top", 3),)
    assert decoded(project, "tiny.o") == [
        (0x0, "top", 1, "block", 0, ()),
        (0xB, "top", 2, "block", 0, ()),
        (0xB, "twice", 1, "block", 0, site),
        (0xB, "twice", 2, "direct-call", 0, site),
        (0x16, "top", 5, "block", 0, ()),
    ]
    for row in rows(project, "tiny.o"):
        assert (row["guid"], row["in_symbol"]) == (md5_guid(row["symbol"]), "top")
    top, twice = rows(project, "tiny.o", "--descriptors")
    assert (top["key"], top["checksum"]) == ("top", "0x00010010e8dc54e0")
    assert (top["probes"], top["calls"], top["edges"], twice["inlined_copies"]) == (3, 1, 4, 1)
    table = project.optscope("probes", "tiny.o").stdout
    assert re.search(r"0xb +top\+0xb +direct-call +2 +twice +top:3\n", table)
    assert table.endswith("Next: optscope probes tiny.o --check\n")
    cells = list(csv.DictReader(io.StringIO(project.optscope("probes", "tiny.o", "--csv").stdout)))
    assert [cell["index"] for cell in cells] == [str(r["index"]) for r in rows(project, "tiny.o")]
    limited = project.json("probes", "tiny.o", "--limit", "2")
    assert (len(limited["rows"]), limited["omitted"]) == (2, 3)


def test_filters(project):
    every = rows(project, build(project, "exe", CASES["exe"]))

    def within(row, name):
        names = [row["symbol"], *(frame["symbol"] for frame in row["inline_stack"])]
        return any(name in symbol for symbol in names)

    for wanted, name in (
        ("mid", "mid"),
        ("mid(int)", "mid"),
        ("twin", "twin"),
        (md5_guid("main"), "main"),
    ):
        expected = [row for row in every if within(row, name)]
        assert expected and rows(project, "exe", "--function", wanted) == expected
    nothing = project.json("probes", "exe", "--function", "absent")
    assert not nothing["rows"] and "matches 'absent'" in nothing["warnings"][0]

    call = next(row for row in every if row["type"] == "indirect-call")
    here = [row for row in every if row["address"] == call["address"]]
    assert rows(project, "exe", "--address", call["address"][2:]) == here
    inside = project.json("probes", "exe", "--address", hex(int(call["address"], 16) + 1))
    assert inside["rows"] == here and "nearest" in inside["warnings"][0]
    span = rows(project, "exe", "--address", f"{call['address']}-{every[-1]['address']}")
    assert span == every[every.index(here[0]) :]
    far = project.json("probes", "exe", "--address", "0x7f0000001000")
    assert not far["rows"] and "in no function" in far["warnings"][0]


@pytest.mark.matrix
def test_a_long_table_is_streamed_with_the_same_cells(project):
    body = "".join(f"if (sink == {i}) sink = 1;" for i in range(5100))
    project.write(
        "long.c", f'volatile int sink; void f(void) __asm__("f\\033[2J");\nvoid f(void) {{{body}}}'
    )
    build(project, "long.o", "-O0 -c long.c")
    streamed = project.optscope("probes", "long.o", "--limit", "0").stdout
    held = project.optscope("probes", "long.o", "--limit", "99999").stdout
    assert streamed != held and streamed.split() == held.split()
    assert streamed.count("f\\x1b[2J+") > 10000 and "\x1b" not in streamed


def fields(project, number, kind):
    found = rows(project, "--discriminator", number)
    return {row["field"]: row["value"] for row in found if row["kind"] == kind}


@pytest.mark.parametrize("major", [14, 22])
def test_the_discriminators_of_calls_tell_their_probes(project, major):
    build(project, "exe", CASES["exe"], major)
    table = project.run(["llvm-dwarfdump-22", "--debug-line", "exe"]).stdout
    lines = [line.split() for line in table.splitlines() if line.startswith("0x0")]
    number_at = {int(cells[0], 16): cells[5] for cells in lines if int(cells[5]) & 7 == 7}
    calls = [row for row in rows(project, "exe") if row["type"] != "block"]
    assert len(calls) == 3
    for row in calls:
        call = fields(
            project,
            number_at[max(a for a in number_at if a <= int(row["address"], 16))],
            "call-probe",
        )
        assert (call["index"], call["percent"]) == (row["index"], 100)
        assert call["type"] == (1 if row["type"] == "indirect-call" else 2)
        assert ("base" in call) == (major == 22)


def test_other_discriminators(project):
    number = 5 | 3 << 8 | 63 << 14 | 1 << 20 | 33 << 26
    expected = {"base": 5, "pass1": 3, "pass2": 63, "pass3": 1, "pass4": 33}
    assert fields(project, hex(number), "flow-sensitive") == expected
    assert not fields(project, hex(number), "call-probe")
    assert fields(project, "516", "plain") == {"base": 2, "duplication": 2, "copy": 0}
    assert fields(project, "385", "plain") == {"base": 0, "duplication": 32, "copy": 0}
    build(project, "fs", f"{SCHEMES['improved']} fs.c")
    assert "0x200 (base 0, pass1 2)" in project.optscope("probes", "fs").stdout


def test_names_without_descriptors_come_from_dwarf(project):
    for name, flags in (("exe", "-gz"), ("a.o", "-c")):
        build(project, name, f"{flags} inline.c")
        project.run(["llvm-objcopy-22", "-R", ".pseudo_probe_desc", name, "bare"])
        assert rows(project, "bare") == rows(project, name)
        assert problems(project, "bare")["missing-descriptor", "leaf(int)"] == 15
    project.run(["llvm-objcopy-22", "--strip-debug", "bare"])
    assert {row["function"] for row in rows(project, "bare") if row["inline_stack"]} == {None}


def test_checks_of_symbols(project):
    build(project, "fs", f"{FS} fs.c")
    assert project.optscope("probes", "fs", "--check").stdout == "fs: no problems\n"
    project.run(["llvm-objcopy-22", "-N", "__llvm_fs_discriminator__", "fs", "unmarked"])
    found = problems(project, "unmarked")
    assert {problem for problem, _ in found} == {"unexpected-discriminator"}
    assert sum(found.values()) == sum(bool(row["discriminator"]) for row in rows(project, "fs"))
    project.run(["llvm-objcopy-22", "-N", "main", "fs", "partial"])
    assert problems(project, "partial") == {("missing-symbol", "main"): 2}
    assert not problems(project, "partial", "--function", "unrolled")
    assert "--check" in project.json("probes", "partial")["warnings"][0]
    assert (
        "left out 2 "
        in project.optscope("probes", "partial", "--rewrite", "absolute", "-o", "x").stderr
    )


@pytest.mark.parametrize("order", ["a.o b.o", "b.o a.o"])
def test_the_right_body_gets_the_symbol(project, order):
    """A small weak default that a larger function replaces, and a namesake without probes."""
    project.write("stub.c", "__attribute__((weak)) int w(int x) { return 0; }")
    project.write("full.c", SOURCES["weak_a.c"].replace("weak, ", ""))
    build(project, "a.o", "-c stub.c")
    build(project, "b.o", "-c full.c")
    build(project, "weak", order)

    def places(file, name):
        return [(r["offset"], r["index"]) for r in rows(project, file) if r["in_symbol"] == name]

    assert places("weak", "w") == places("b.o", "w")
    assert problems(project, "weak")["stale-record", "w"] == 1

    build(project, "a.o", f"{SAME_NAMES} -fno-pseudo-probe-for-profiling -c static_a.c")
    build(project, "b.o", f"{SAME_NAMES} -c static_b.c")
    build(project, "statics", order)
    listing = project.run(["llvm-nm-22", "-S", "statics"]).stdout
    helpers = [line.split() for line in listing.splitlines() if line.endswith(" helper")]
    larger = int(max(helpers, key=lambda cells: cells[1])[0], 16)
    found = rows(project, "statics", "--function", "helper")
    assert {int(row["address"], 16) - row["offset"] for row in found} == {larger}


def test_two_binaries(project):
    build(project, "old", "inline.c")
    assert not problems(project, build(project, "same", "-O1 inline.c"), "old")
    project.write("inline.c", SOURCES["inline.c"].replace("if (x) sink = 2;", ""))
    assert problems(project, build(project, "new", "inline.c"), "old").keys() == {
        ("checksum-mismatch", "dead")
    }
    moved = problems(project, build(project, "moved", "./inline.c"), "new")
    assert moved.keys() == {("renamed", "leaf(int)"), ("renamed", "mid(int)")}
    other = build(project, "other.o", "-c tiny.c")
    assert problems(project, "new", other).keys() == {("checksum-mismatch", None)}

    for scheme, flags in SCHEMES.items():
        build(project, scheme, f"{flags} fs.c")
    for new in SCHEMES:
        for old in SCHEMES:
            changed = {("scheme-mismatch", "unrolled"), ("scheme-mismatch", "step(int)")}
            assert problems(project, new, old).keys() == (changed if new != old else set())


def make_profile(project, binary, output, *flags):
    """llvm-profgen's profile of a run through all of each function."""
    listing = project.run(["llvm-objdump-22", "-d", "--no-show-raw-insn", binary]).stdout
    ranges = []
    for name in ("unrolled", "main"):
        code = listing.split(f"<{name}>:\n")[1].split("\n\n")[0]
        addresses = re.findall(r"^ *([0-9a-f]+):\s+(?!int3)\S", code, re.MULTILINE)
        ranges.append(f"{addresses[0]}-{addresses[-1]}:100\n")
    project.write("ranges", f"{len(ranges)}\n{''.join(ranges)}0\n")
    given = [f"--binary={binary}", "--unsymbolized-profile=ranges", "--use-offset=0"]
    project.run(["llvm-profgen-22", *given, f"--output={output}", *flags])


def test_profiles(project):
    need("llvm-profgen-22", "llvm-profdata-22")
    build(project, "old", f"-no-pie {SCHEMES['improved']} fs.c")
    build(project, "hashed", f"{FS} fs.c")
    project.write("fs.c", SOURCES["fs.c"].replace("if (x & 1)", "if (x & 1 && sink)"))
    build(project, "new", f"{SCHEMES['improved']} fs.c")
    make_profile(project, "old", "text", "--format=text")
    make_profile(project, "old", "binary")
    merge = ["llvm-profdata-22", "merge", "--sample", "--extbinary", "binary", "-o"]
    project.run([*merge, "packed", "--compress-all-sections", "--use-md5"])
    (project / "windows").write_bytes(
        b"\xef\xbb\xbf" + (project / "text").read_bytes().replace(b"\n", b"\r\n")
    )
    for profile in ("text", "binary", "packed", "windows"):
        assert not problems(project, "old", profile)
        assert problems(project, "new", profile).keys() == {("checksum-mismatch", "step(int)")}
        assert ("scheme-mismatch", "step(int)") in problems(project, "hashed", profile)

    project.write("contexts", "[main:2 @ unrolled]:9:1\n 1: 9 step:3\n !CFGChecksum: 77\n")
    project.run([*merge[:4], "contexts", "-o", "contexts.bin"])
    for profile in ("contexts", "contexts.bin"):
        assert ("checksum-mismatch", "unrolled") in problems(project, "old", profile)

    for text, message in (
        ("main:1:1\n 1: 1\n", "of source lines"),
        ("main:1:1\n 1: 1\n   2: 1\n", "bad:3: "),
        ("hello\n", "neither an ELF file nor a sample profile"),
    ):
        project.write("bad", text)
        assert message in failure(project, "probes", "--check", "old", "bad")
    seeded = random.Random(1)
    for profile in ("binary", "packed", "contexts.bin"):
        whole = (project / profile).read_bytes()
        (project / "bad").write_bytes(whole[:-3])
        assert "cut short" in failure(project, "probes", "--check", "old", "bad")
        for _ in range(12):
            damaged = bytearray(whole)
            for _ in range(4):
                damaged[seeded.randrange(12, len(whole))] = seeded.randrange(256)
            (project / "bad").write_bytes(damaged)
            done = project.optscope("probes", "--check", "old", "bad", status=None)
            assert done.returncode in (0, 1) or done.stderr.startswith("optscope: bad: ")


def test_files_that_cannot_be_read(project):
    build(project, "exe", "inline.c")
    build(project, "plain", "-fno-pseudo-probe-for-profiling inline.c")
    build(project, "stripped", "-s inline.c")
    build(project, "data.o", "-c -xc /dev/null")
    build(project, "lto.o", "-flto -c inline.c")
    build(project, "narrow.o", "-m32 -c tiny.c")
    project.run("llvm-ar-22 rc lib.a narrow.o && head -c 4000 exe >short && : >empty")
    project.run("llvm-objcopy-22 --dump-section .pseudo_probe=section exe copy")
    project.run(
        "head -c -2 section >part && llvm-objcopy-22 --update-section .pseudo_probe=part exe cut"
    )
    for name, message in {
        "plain": "-fpseudo-probe-for-profiling",
        "stripped": "--rewrite absolute",
        "data.o": "no functions",
        "lto.o": "bitcode",
        "narrow.o": "64-bit",
        "lib.a": "archive",
        "short": "cut short",
        "cut": ".pseudo_probe is damaged at offset 0x",
        "empty": "not an ELF file",
        "tiny.c": "not an ELF file",
        ".": "not a regular file",
        "absent": "No such file",
    }.items():
        complaint = failure(project, "probes", name)
        assert complaint.startswith(f"optscope: {name}: ") and message in complaint


def test_misuse_changes_nothing(project):
    build(project, "exe", "inline.c")
    build(project, "a.o", "-c inline.c")
    before = (project / "exe").read_bytes()
    for arguments, message in {
        "": "give an executable",
        "exe exe": "only --check takes a second",
        "exe --check --descriptors": "choose one",
        "exe --address 9-3": "--address takes",
        "exe --address main": "--address takes",
        "exe --rewrite absolute": "needs -o",
        "exe --rewrite old -o x": "absolute or relative",
        "exe -o x": "with --rewrite",
        "exe --rewrite absolute -o ./exe": "another name",
        "exe --rewrite absolute -o .": "not a regular file",
        "exe --rewrite absolute -o absent/x": "No such file",
        "a.o --rewrite absolute -o exe": "link it",
        "--discriminator 0x100000000": "32-bit",
    }.items():
        assert message in failure(project, "probes", *arguments.split())
    assert (project / "exe").read_bytes() == before and not (project / "x").exists()


def guids(project, *arguments):
    return project.json("guid", *arguments)["rows"]


@pytest.mark.parametrize("major", [14, 19, 22])
def test_guids_equal_those_of_a_thinlto_summary(project, major):
    need(f"llvm-dis-{major}")
    build(project, "a.o", f"{SAME_NAMES} -flto=thin -c ./static_a.c", major)
    text = project.run([f"llvm-dis-{major}", "a.o", "-o", "-"]).stdout
    summary = dict(re.findall(r'gv: \(name: "(\w+)".*guid = (\d+)', text))
    (external,) = guids(project, "from_a")
    assert (external["decimal"], external["guid"]) == (summary["from_a"], md5_guid("from_a"))
    version = ["--llvm", "14"] if major == 14 else []
    (local,) = guids(project, "helper", "--local", "./static_a.c", *version)
    assert local["decimal"] == summary["helper"]
    build(project, "exe", f"{SAME_NAMES} static_a.c static_b.c", major)
    (back,) = guids(project, summary["helper"], "-i", "exe", "--local", "./static_a.c")
    assert (back["name"], back["local_to"]) == ("helper", "./static_a.c")


def test_names_for_guids(project):
    assert "with -i" in failure(project, "guid", "0x12")
    assert "64 bits" in failure(project, "guid", "0x" + "1" * 17)
    assert "mangled" in project.json("guid", "std::sort")["warnings"][0]

    build(project, "plain", "-fno-pseudo-probe-for-profiling inline.c")
    signed = str(int(md5_guid("main"), 16) - 2**64)
    answer = project.optscope("guid", "-i", "plain", "--csv", "--", md5_guid("leaf"), signed, "7")
    assert [row["name"] for row in csv.DictReader(io.StringIO(answer.stdout))] == [
        "leaf",
        "main",
        "",
    ]
    assert "has the GUID 7" in answer.stderr
    build(project, "exe", "-g0 inline.c")
    for row in rows(project, "exe", "--descriptors"):
        assert guids(project, row["guid"], "-i", "exe")[0]["name"] == row["symbol"]

    project.record(["clang-22", "-O1", "-c", "static_a.c"])
    wanted = [md5_guid(name) for name in ("from_a", "static_a.c;helper", "helper")]
    assert [(row["name"], row["local_to"], row["key"]) for row in guids(project, *wanted)] == [
        ("from_a", None, "from_a"),
        ("helper", "static_a.c", "static_a.c:helper"),
        ("helper", None, "static_a.c:helper"),
    ]
