"""`setup` builds an adapter from installed headers, and `doctor` says when that would help."""

import re
import shutil
from pathlib import Path

import pytest
import static_clang
from harness import BUILD, need, need_rust, numba_python
from installed import Installed

HEADERS = Path("/usr/lib/llvm-22/include")


@pytest.fixture
def bare(project):
    """An optscope that came with no adapter."""
    tools = Installed(project)
    for path in tools.libraries.glob("optscope-*-[0-9][0-9].so"):
        path.unlink()
    return tools


def quick_compiler(project, files):
    """A C++ compiler that gives the normal build's libraries, to spare the minute of compiling."""
    project.write(
        "cxx",
        '#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done\n'
        f'if [ -e "{files}/$2" ]; then cp "{files}/$2" .; else echo >"$2"; fi\n',
    )
    (project / "cxx").chmod(0o755)
    return {"CXX": str(project / "cxx")}


def assert_it_has_the_adapter(project, tools):
    tools.assert_unchanged("HOME=/nowhere XDG_CACHE_HOME= clang-22 -O2 -c loops.c", "loops.o")
    assert tools.tiers() == {"loops.c": "adapter"} and project.other_warnings() == []
    assert tools.json("replay", "loops.c")["rows"][0]["exact"]
    assert str(tools.cache) in tools.run("flags", "clang-22").stdout
    project.run("clang-22 -O2 -emit-llvm -c loops.c")
    tools.run("compile", "loops.bc", "--object", "compiled.o", "-o", "compiled.db")
    assert tools.json("sql", "-i", "compiled.db", "SELECT tier FROM modules")["rows"] == [
        {"tier": "adapter"}
    ]


@pytest.mark.parametrize("compiles", [False, pytest.param(True, marks=pytest.mark.matrix)])
def test_setup_does_what_doctor_says(project, bare, compiles):
    (row,) = bare.json("doctor", "clang-22")["rows"]
    assert (row["tier"], row["improve"]) == ("portable", "optscope setup clang-22")
    env = {} if compiles else quick_compiler(project, BUILD / "lib/optscope")
    assert "now has an adapter" in bare.run("setup", "clang-22", env=env).stdout
    assert list(project.tmp.iterdir()) == []
    (row,) = bare.json("doctor", "clang-22")["rows"]
    assert (row["tier"], row["improve"]) == ("adapter", None)
    assert_it_has_the_adapter(project, bare)
    assert "already has" in bare.run("setup", "clang-22", env={"CXX": "false"}).stdout

    # After an upgrade, what was built is left alone.
    (bare.libraries / "setup/stamp").write_text("0" * 64)
    bare.record("clang-22 -O2 -c loops.c")
    assert bare.tiers() == {"loops.c": "portable"}


def test_setup_without_arguments_builds_once_for_each_major(project, bare):
    need("clang-14", "opt-22")
    for name in "clang-14", "clang-22", "gcc", "opt-22":
        project.run(f"mkdir -p bin && ln -s {shutil.which(name)} bin")
    for name in "cp", "dirname":
        (project / "bin" / name).symlink_to(shutil.which(name))
    env = quick_compiler(project, BUILD / "lib/optscope") | {"PATH": str(project / "bin")}
    lines = bare.run("setup", env=env).stdout.splitlines()
    assert [re.sub(r".*/bin/| \(LLVM [\d.]+\)| from .*", "", line) for line in lines] == [
        "clang-14 stays on the portable tier: adapters need LLVM 15 or later",
        "clang-22: building an adapter",
        "clang-22 now has an adapter",
        "opt-22 already has an adapter",
    ]


def test_setup_for_the_llvm_inside_llvmlite(project, bare):
    python = numba_python()
    (row,) = bare.json("doctor", python)["rows"]
    assert row["tier"] is None and row["improve"] == f"optscope setup {python}"
    bare.run("setup", python, env=quick_compiler(project, BUILD / "lib/optscope"))
    assert bare.json("doctor", python)["rows"][0]["tier"] == "adapter"


def test_setup_without_a_cxx_compiler(bare):
    done = bare.run("setup", "clang-22", env={"CXX": "no-such-c++"}, status=2)
    assert "no-such-c++" in done.stderr and "Install the package g++" in done.stderr
    assert bare.json("doctor", "clang-22")["rows"][0]["improve"] == "optscope setup clang-22"


def test_setup_without_headers(project, bare):
    need("bwrap")
    hidden = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", str(HEADERS), bare.program]
    assert "apt install llvm-22-dev`" in project.run([*hidden, "setup", "clang-22"], 1).stdout
    said = project.run([*hidden, "doctor", "clang-22", "--json"]).stdout
    assert "sudo apt install llvm-22-dev && optscope setup clang-22" in said
    wrong = bare.run("setup", "--headers", ".", "clang-22", status=2).stderr
    assert "does not hold the headers of LLVM 22" in wrong


def test_headers_that_do_not_compile(project, bare):
    project.write("include/llvm/Config/llvm-config.h", "#define LLVM_VERSION_MAJOR 22\n")
    said = bare.run("setup", "--headers", "include", "clang-22", status=1).stdout
    assert "stays on the portable tier: the adapter does not compile" in said
    (row,) = bare.json("doctor", "clang-22")["rows"]
    assert row["improve"] is None and "does not compile" in row["note"]


def test_an_adapter_that_fails_its_trial_is_not_kept(project, bare):
    said = bare.run("setup", "clang-22", env=quick_compiler(project, "/nowhere"), status=1).stdout
    assert "stays on the portable tier: the adapter from those headers does not fit" in said
    bare.record("clang-22 -O2 -c loops.c")
    assert (
        bare.tiers() == {"loops.c": "portable"} and "not by the adapter" not in project.warnings()
    )


def test_doctor_lists_each_compiler_on_the_path_once(project):
    tiers = {"clang-14": "portable", "clang-22": "adapter", "gcc": None}
    tiers |= {"ld.lld-22": "adapter", "opt-22": "adapter"}
    need(*tiers)
    (project / "bin").mkdir()
    for name in [*tiers, "python3"]:  # which is left out, since it has no llvmlite
        (project / "bin" / name).symlink_to(shutil.which(name, path="/usr/bin"))
    project.env["PATH"] = f"{project}/bin:{project}/bin"
    rows = project.json("doctor")["rows"]
    assert [(Path(row["compiler"]).name, row["tier"]) for row in rows] == list(tiers.items())
    assert [row["recordable"] for row in rows] == [tier is not None for tier in tiers.values()]
    assert "does not use LLVM" in project.optscope("doctor", "gcc", status=1).stdout
    project.optscope("doctor", env={"PATH": str(project.tmp)}, status=1)
    assert list(project.tmp.iterdir()) == []


def printed_by(project, command, pattern):
    return re.search(pattern, project.run(command).stdout)[1]


def test_doctor_finds_the_llvm_that_really_runs(project):
    need("zig", "julia", "clang-14")
    need_rust()
    python = numba_python()
    expected = {
        "clang-14": printed_by(project, "clang-14 --version", r"version (\S+?)(-|\s)"),
        "rustc": printed_by(project, "rustc -vV", r"LLVM version: (\S+)"),
        "zig": printed_by(project, "zig cc --version", r"version ([\d.]+)"),
        "julia": printed_by(project, "julia -e 'print(Base.libllvm_version)'", r"([\d.]+)"),
        python: printed_by(
            project,
            [python, "-c", "import llvmlite.binding as b; print(*b.llvm_version_info, sep='.')"],
            r"(\S+)",
        ),
    }
    for row in project.json("doctor", *expected)["rows"]:
        assert row["recordable"] and row["version"] == expected.pop(row["compiler"])
        major = int(row["version"].split(".")[0])
        has_adapter = (BUILD / f"lib/optscope/optscope-llvm-{major}.so").exists()
        assert row["tier"] == ("adapter" if has_adapter else "portable")
        assert (row["improve"] is None) == (has_adapter or major == 14)
    assert not expected


@pytest.mark.matrix
@pytest.mark.parametrize("kind, can_improve", [("exporting", True), ("stripped", False)])
def test_doctor_on_a_static_clang(bare, kind, can_improve):
    (row,) = bare.json("doctor", str(static_clang.link(kind)))["rows"]
    assert row["tier"] == "portable" and bool(row["improve"]) == can_improve


@pytest.mark.matrix
@pytest.mark.parametrize("name, host", [("flang-22", "flang"), ("ldc2", "ldc")])
def test_doctor_tries_other_front_ends(project, name, host):
    need(name)
    (row,) = project.json("doctor", name)["rows"]
    assert row["host"] == host and row["recordable"]
    assert row["version"] in project.run([name, "--version"]).stdout
