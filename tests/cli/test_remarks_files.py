"""Importing remarks files, and exporting them."""

import gzip
import json
import os
import re
import shutil
import subprocess
from collections import Counter

import jsonschema
import pytest
import yaml
from harness import downloaded, need, need_llvm, public, unavailable
from oracle import assert_same, from_rows, from_yaml

OPT_VIEWER = "/usr/lib/llvm-22/share/opt-viewer/opt-viewer.py"
REMARK = (
    "--- !Missed\nPass: inline\nName: TooCostly\n"
    "DebugLoc: {{ File: '{}', Line: 2, Column: 1 }}\nFunction: f\n...\n"
)


@pytest.fixture
def own_file(project):
    need_llvm(22)
    project.run("clang-22 -O2 -fsave-optimization-record -c loops.c")
    return project / "loops.opt.yaml"


def imported(project, *arguments, **options):
    project.optscope("import", *arguments, **options)
    return from_rows(project.remarks("--all"))


@pytest.mark.parametrize("clang", ["clang-14", "clang-19", "clang-22"])
def test_yaml_of_each_clang(project, clang):
    need(clang)
    project.add_lua()
    shutil.rmtree(project / "formats")
    project.run(f"{clang} -O2 -fsave-optimization-record -c lua/lvm.c lua/lapi.c")
    theirs = from_yaml(project / "lapi.opt.yaml", project / "lvm.opt.yaml")
    assert_same(imported(project, "."), theirs, 4000)
    assert project.summary()["warnings"] == []
    assert project.summary()["sources"] >= 2
    assert "no times" in project.optscope("top").stderr


def reindented(text):
    nodes = yaml.compose_all(text)
    return yaml.serialize_all(nodes, indent=6, explicit_start=True, width=40).encode()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: b"# a comment\n\n" + text.replace(b"...\n", b"...\n\n") + b"  \n",
        lambda text: text.replace(b"...\n", b""),
        lambda text: text[:-1],
        lambda text: re.sub(rb"(?m)^ +", lambda spaces: spaces[0] * 2, text).replace(
            b"    - ", b"    -   "
        ),
        reindented,
        gzip.compress,
        lambda text: gzip.compress(text[:999]) + gzip.compress(text[999:]),
        lambda text: subprocess.run(["zstd"], input=text, capture_output=True).stdout,
    ],
)
def test_ordinary_variations(project, own_file, change):
    need("zstd")
    expected = from_yaml(own_file)
    (project / "any name").write_bytes(change(own_file.read_bytes()))
    assert_same(imported(project, "any name"), expected, 50)
    assert project.summary()["warnings"] == []
    with open(project / "any name", "rb") as file:
        assert_same(imported(project, "-", stdin=file), expected, 50)


def test_a_cut_file_gives_its_whole_remarks(project, own_file):
    text, expected = own_file.read_bytes(), from_yaml(own_file)
    for length in range(1500, len(text), 1777):
        cut = text[:length]
        (project / "cut.yaml").write_bytes(cut)
        whole = len(re.findall(rb"\n\.\.\.", cut))
        assert imported(project, "cut.yaml") == expected[:whole]
        if not cut.rstrip().endswith(b"\n..."):
            line = cut[: cut.rindex(b"\n...\n")].count(b"\n") + 3
            assert f"cut.yaml:{line}: the file ends inside this remark" in project.warnings()


def test_a_cut_archive(project, own_file):
    (project / "cut.gz").write_bytes(gzip.compress(own_file.read_bytes())[:-200])
    found = imported(project, "cut.gz")
    assert found and found == from_yaml(own_file)[: len(found)]
    assert re.search(r"cut.gz:\d+: its compressed data is cut short", project.warnings())


@pytest.mark.parametrize(
    "damage, cause",
    [
        (b"Pass: 'open\n", "not YAML"),
        (b"Pass: \xff\x00\n", "not YAML"),
        (b"Hotness: many\n", "Hotness is 'many', not a number"),
        (b"Extra: " + b"[" * 50 + b"\n", "nested more than 16 deep"),
        (b"Args: [{a: 1, b: 2}]\n", "more than one key"),
    ],
)
def test_damage_far_into_a_file_costs_one_remark(project, own_file, damage, cause):
    text, copies = own_file.read_bytes(), 100  # several pieces, for several threads
    before = text * copies + b"--- !Missed\n"
    (project / "a.yaml").write_bytes(before + damage + b"...\n" + text)
    project.optscope("import", "a.yaml")
    assert project.summary()["remarks"] == len(from_yaml(own_file)) * (copies + 1)
    (warning,) = project.summary()["warnings"]
    line = int(re.match(r"a\.yaml:(\d+): ", warning)[1]) - before.count(b"\n")
    assert cause in warning and line in (1, 2)


def test_a_remark_past_the_limit_is_refused(project):
    huge = f"--- !Missed\nPass: {'x' * (40 << 20)}\n...\n"
    project.write("a.yaml", REMARK.format("loops.c") + huge + REMARK.format("loops.c"))
    assert len(imported(project, "a.yaml")) == 2
    assert "a.yaml:7: a remark is over 16 MB" in project.warnings()


def test_a_folder_with_other_things_in_it(project, own_file):
    shutil.rmtree(project / "formats")
    project.write("deep/er/empty.opt.yaml", "")
    project.write("deep/ci.yaml", "---\njobs: []\n")
    project.write("deep/notes.md", "An example:\n\n" + REMARK.format("a.c"))
    (project / "deep/again").symlink_to(project.path)
    (project / "deep/twice.yaml").symlink_to(own_file)
    assert imported(project, ".", "loops.opt.yaml") == from_yaml(own_file)
    assert project.summary()["warnings"] == []


@pytest.mark.parametrize(
    "path, complaint",
    [
        ("crate", "crate: nothing to import"),
        ("empty.yaml", "empty.yaml: nothing to import"),
        ("main.c", "main.c: not an optscope log, nor optimization remarks"),
        ("absent", "absent: No such file"),
    ],
)
def test_nothing_importable_is_an_error_and_loses_nothing(project, own_file, path, complaint):
    project.write("empty.yaml", "")
    before = imported(project, own_file.name)
    assert complaint in project.optscope("import", path, status=2).stderr
    assert from_rows(project.remarks("--all")) == before


def test_an_update_replaces_the_same_file(project, own_file):
    project.write("other.yaml", REMARK.format("main.c"))
    once = imported(project, own_file.name, "other.yaml")
    assert sorted(imported(project, "--update", own_file.name), key=repr) == sorted(once, key=repr)


def test_how_paths_are_found(project):
    def file_of(*arguments):
        project.optscope("import", *arguments)
        return project.remarks()[0]["file"], project.summary()["sources"]

    for name in ("one/a.c", "two/a.c", "two/b.c"):
        project.write(name, "// text\n")
    project.write("one/own.yaml", REMARK.format("a.c"))
    project.write("out/a.c.opt.yaml", REMARK.format("a.c"))
    project.write("out/lone.yaml", REMARK.format("b.c"))
    project.write("out/ci.yaml", REMARK.format("/builds/x/a.c"))
    project.write("out/windows.yaml", REMARK.format("C:\\x\\a.c"))
    project.write("out/secret.yaml", REMARK.format(project / "crate/Cargo.toml"))
    assert file_of("one/own.yaml") == (f"{project}/one/a.c", 1)
    assert file_of("out/a.c.opt.yaml") == ("a.c", 0) and "--source-root" in project.warnings()
    assert file_of("out/a.c.opt.yaml", "--source-root", "two") == (f"{project}/two/a.c", 1)
    maps = ["--path-map", "/builds/x=two", "--path-map", "/build=one", "--path-map", "C:/x=one"]
    assert file_of("out/ci.yaml", *maps) == (f"{project}/two/a.c", 1)
    assert file_of("out/windows.yaml", *maps) == (f"{project}/one/a.c", 1)
    assert file_of("out/secret.yaml")[1] == 0
    assert file_of("one/own.yaml", "--no-sources")[1] == 0
    commands = [
        {"directory": f"{project}/one", "file": "a.c", "arguments": ["cc", "-c", "a.c"]},
        {"directory": f"{project}/two", "file": "a.c", "command": "cc a.c -o '../out/a.c.o'"},
        {"directory": f"{project}/two", "file": f"{project}/two/b.c", "command": "cc -c b.c"},
    ]
    project.write("compile_commands.json", json.dumps(commands))
    assert file_of("out/a.c.opt.yaml") == (f"{project}/two/a.c", 1)
    assert project.remarks()[0]["module"] == "two/a.c"
    assert file_of("out/lone.yaml") == (f"{project}/two/b.c", 1)


def test_the_files_of_a_thinlto_link(project):
    need("clang-22", "ld.lld-22")
    project.run("clang-22 -O2 -g -flto=thin -c mixed.c main.c")
    project.run("clang-22 -O2 -flto=thin -fuse-ld=lld -fsave-optimization-record *.o -o a")
    assert imported(project, ".") == from_yaml(*sorted(project.path.glob("a*.yaml")))
    assert {row["phase"] for row in project.remarks()} == {"thin-lto"}


def test_bitstream(project, own_file, major):
    need(f"llvm-remarkutil-{major}")
    expected = [remark[:6] for remark in from_yaml(own_file)]
    project.run(f"llvm-remarkutil-{major} yaml2bitstream loops.opt.yaml -o a && gzip -k a")
    for name in ("a", "a.gz"):
        assert_same([remark[:6] for remark in imported(project, name)], expected, 50)
    (project / "cut").write_bytes((project / "a").read_bytes()[:100])
    assert "cut: " in project.optscope("import", "cut", status=2).stderr


def test_bitstream_as_clang_writes_it(project, own_file):
    project.run("clang-22 -O2 -fsave-optimization-record=bitstream -c loops.c")
    assert_same(imported(project, "loops.opt.bitstream"), from_yaml(own_file), 50)


@pytest.fixture
def recorded(project):
    need("clang-22", "ld.lld-22")
    project.write("it's \u00e9 #1.c", (project / "loops.c").read_text() + "void note(int x) {}\n")
    project.record(
        "clang-22 -O2 -g -flto=thin -fuse-ld=lld mixed.c main.c -o a &&"
        "clang++-22 -O2 -c templates.cpp && clang-22 -O2 -c it*.c",
        *("--remarks-filter", ".*"),
    )
    return project.remarks("--all")


def test_the_exports_lose_nothing(project, recorded):
    def without_ids(rows):
        return [{**row, "module_id": None, "key": None, "function": None} for row in rows]

    project.optscope("export", "remarks-yaml", "-o", "all.yaml")
    assert_same(from_yaml(project / "all.yaml"), from_rows(recorded), 200)
    assert project.optscope("export", "remarks-yaml").stdout == (project / "all.yaml").read_text()
    project.optscope("export", "remarks-bitstream", "-o", "all.bin")
    for name in ("all.yaml", "all.bin"):
        project.optscope("import", name)
        assert_same(without_ids(project.remarks("--all")), without_ids(recorded), 200)
    assert any(row["inline_stack"] for row in recorded)


def test_llvms_tools_read_the_exports(project, recorded, major):
    need(f"llvm-remarkutil-{major}")
    project.optscope("export", "remarks-yaml", "-o", "all.yaml")
    project.optscope("export", "remarks-bitstream", "--llvm", str(major), "-o", "all.bin")
    for name, parser in (("all.yaml", "yaml"), ("all.bin", "bitstream")):
        told = f"--parser={parser}" * (major < 22)  # which cannot tell by itself
        count = f"llvm-remarkutil-{major} count {told} --group-by=function {name}"
        rows = [line.rsplit(",", 1) for line in project.run(count).stdout.splitlines()[1:]]
        assert {name: int(n) for name, n in rows} == Counter(row["symbol"] for row in recorded)
    assert_same(imported(project, "all.bin"), from_rows(recorded), 200)


def test_opt_viewer_reads_the_export(project, recorded):
    if not shutil.which(OPT_VIEWER):
        unavailable("opt-viewer")
    project.optscope("export", "remarks-yaml", "-o", "all.opt.yaml")
    project.run(["/usr/bin/python3", OPT_VIEWER, "-j1", "--demangler", "cat", "all.opt.yaml"])
    (page,) = (project / "html").glob("*mixed.c.html")
    assert "inlined into" in page.read_text() and "return" in page.read_text()


@pytest.mark.parametrize("flags", [[], ["--all"]])
def test_sarif(project, recorded, flags):
    (schema,) = downloaded("sarif_schema").glob("*.json")
    log = json.loads(project.optscope("export", "sarif", *flags).stdout)
    checker = jsonschema.FormatChecker()
    jsonschema.validate(log, json.loads(schema.read_text()), format_checker=checker)
    (run,) = log["runs"]
    rows = project.remarks(*flags)
    assert [result["message"]["text"] for result in run["results"]] == [row["text"] for row in rows]
    rules = run["tool"]["driver"]["rules"]
    assert all(rules[result["ruleIndex"]]["id"] == result["ruleId"] for result in run["results"])
    assert "it%27s%20%C3%A9%20%231.c" in json.dumps(log)


def test_a_failed_export_leaves_the_old_file(project, recorded):
    project.write("out", "old")
    project.optscope("export", "remarks-bitstream", "--llvm", "3", "-o", "out", status=2)
    assert (project / "out").read_text() == "old"
    assert (
        "recording itself"
        in project.optscope("export", "sarif", "-o", "optscope.db", status=2).stderr
    )
    assert "No space" in project.optscope("export", "sarif", "-o", "/dev/full", status=2).stderr


def test_the_files_of_cargo_remark(project):
    project.optscope("import", str(public("cargo-remark")))
    kinds = {row["kind"]: row["count"] for row in project.remarks("--by", "kind", "--all")}
    assert kinds == {"analysis": 75, "missed": 14, "passed": 5}


def test_the_files_of_llvm(project):
    def rows(name):
        project.optscope("import", str(public("llvm-project") / name))
        return project.remarks("--all")

    def numbers(name, key):
        found = ((row["symbol"], a) for row in rows(name) for a in row["args"])
        return {symbol: int(a["value"]) for symbol, a in found if a["key"] == key}

    for key in ("NumInstructions", "NumStackBytes"):
        before = numbers("1-func-1-instr-1-stack.yaml", key)
        assert numbers("1-func-2-instr-2-stack.yaml", key) == {"func0": before["func0"] + 1}
    assert numbers("instruction-count.yaml", "NumInstructions") == {
        f"func{n}": n for n in (1, 2, 3)
    }
    mix = {
        key: sum(numbers("instruction-mix.yaml", f"INST_{key}").values())
        for key in ("mul", "add", "nop")
    }
    assert mix == {"mul": 20, "add": 15, "nop": 10}
    callees = [
        (a["value"], r["name"])
        for r in rows("inline.yaml")
        for a in r["args"]
        if a["key"] == "Callee"
    ]
    assert sorted(callees) == [
        ("barCallee", "AlwaysInline"),
        ("bazCallee", "NoDefinition"),
        ("fooCallee", "Inlined"),
        ("fooCallee", "TooCostly"),
    ]
    assert "\u2022 infix" in rows("unicode-function-name.s.opt.yaml")[0]["message"]
    rows("scalable.yaml")
    (line,) = project.json("annotate", "scalable.c")["rows"]
    assert (line["line"], line["vector_width"], line["interleave"]) == (5, "vscale x 4", "2")


def test_an_edited_source_and_doubled_remarks_are_pointed_out(project, own_file):
    project.record("clang-22 -O2 -c loops.c")
    os.utime(own_file, (1e9, 1e9))
    project.optscope("import", "--update", own_file.name)
    assert "loops.c is newer than its remarks" in project.warnings()
    assert "counted twice" in project.warnings()
