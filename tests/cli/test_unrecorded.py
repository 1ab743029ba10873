"""What cannot be recorded works as usual, and is named with what to do. Also `flags`."""

import shutil
from pathlib import Path

import pytest
from harness import BUILD, need, need_rust, need_to_work
from installed import Installed


@pytest.mark.parametrize("compiler, named", [("gcc", "gcc (cc1, 1 run)"), ("g++", "cc1plus")])
def test_compilers_without_llvm(project, compiler, named):
    need(compiler)
    command = f"{compiler} -O2 -c mixed.c && clang-22 -c main.c"
    project.assert_unchanged_by_recording(command, ["mixed.o", "main.o"])
    (warning,) = project.summary()["warnings"]
    assert named in warning and "Build with clang" in warning
    assert project.module_names() == ["main.c"]
    assert project.json("top")["warnings"] == [warning]


def test_neither_tier_can_be_loaded(project):
    tools = Installed(project)
    tools.remove("optscope-portable.so")
    tools.remove("optscope-llvm-22.so")
    done = tools.run("record", "--", "clang-22", "-c", "mixed.c")
    assert "clang 22" in done.stderr and "was not recorded" in done.stderr
    tools.remove("optscope-llvm-22.so").write_text("not a library")
    done = tools.run("record", "--", "clang-22", "-c", "mixed.c")
    assert "the adapter does not fit" in done.stderr and (project / "mixed.o").exists()


def test_a_clang_with_llvm_linked_in(project):
    project.write("stand_in.c", "int main(void) { return 0; }\n")
    project.run("gcc stand_in.c -o clang-21")
    assert "linked in statically" in project.record("./clang-21 -c mixed.c").stderr
    assert "statically" not in project.record("./clang-21 --version").stderr


def test_lto_in_gnu_ld(project):
    command = "clang-22 -O2 -flto -fuse-ld=bfd mixed.c main.c -o a"
    need_to_work("LLVM's plugin for GNU ld", command, project.path)
    project.assert_unchanged_by_recording(command, ["a"])
    assert "LTO in GNU ld" in project.warnings() and "-fuse-ld=lld" in project.warnings()
    assert {module["phase"] for module in project.top("module")} == {"pre-link"}


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_link_without_lto_is_not_news(project, linker):
    project.record(f"clang-22 -fuse-ld={linker} mixed.c main.c")
    summary = project.summary()
    assert summary["warnings"] == [] and [host["host"] for host in summary["hosts"]] == ["clang"]


@pytest.mark.parametrize("settings", [{}, {"CCACHE_NODIRECT": "1"}, {"CCACHE_DEPEND": "1"}])
def test_ccache_hits(project, settings):
    need("ccache")
    project.env |= settings
    first, second = (f"ccache clang-22 -MD -c {name}" for name in ("mixed.c", "main.c"))
    project.run(first)
    project.record(f"{first} && {second} && ccache clang-22 mixed.o main.o && ccache -c")
    (warning,) = project.summary()["warnings"]
    assert warning.startswith("1 ccache hit:") and "CCACHE_RECACHE=1" in warning
    assert project.module_names() == ["main.c"]
    project.record(f"{first} && {second}", env={"CCACHE_RECACHE": "1"})
    assert project.module_names() == ["main.c", "mixed.c"] and project.warnings() == ""


def test_thinlto_cache_hits(project, major):
    need(f"ld.lld-{major}")
    project.write("extra.c", "int extra(void) { return 1; }\n")
    clang = f"clang-{major} -O2 -flto=thin"
    link = f"{clang} -fuse-ld=lld -Wl,--thinlto-cache-dir=cache mixed.o main.o"
    project.run(f"{clang} -c mixed.c main.c extra.c")
    project.record(link)
    assert project.other_warnings() == []
    project.run(f"rm -r cache && {link}")  # a cache filled without optscope serves under it
    project.record(f"{link} extra.o", "--fresh")
    assert project.warnings().startswith("2 ThinLTO cache hits:")
    assert project.module_names() == ["extra.o"]


def test_rustc_incremental_cache_hits(project):
    need_rust()
    cargo = "cd crate && cargo build -q --offline"
    project.record(cargo)
    assert project.warnings() == ""
    units = [name for name in project.module_names() if name.startswith("drawing.")]
    project.record(f"sed -i s/1.0/2.0/ crate/src/main.rs && {cargo}", "--fresh")
    reused = len(units) - len(project.module_names())
    assert reused > 0 and f"rustc reused {reused} codegen units" in project.warnings()


def test_flags_record_a_sandboxed_build(project, major):
    need(f"ld.lld-{major}")
    clang = f"env -i PATH=/usr/bin {shutil.which(f'clang-{major}')} -Werror -O2 -flto=thin"
    flags = ("flags", "--logs", "my logs", f"clang-{major}")
    compile_flags = project.optscope(*flags).stdout.strip()
    link_flags = project.optscope(*flags, "--link").stdout.strip()
    project.run(f"{clang} -c mixed.c main.c && {clang} -fuse-ld=lld mixed.o main.o -o plain")
    project.run(f"{clang} {compile_flags} {link_flags} -c mixed.c main.c")
    project.run(f"{clang} {compile_flags} {link_flags} -fuse-ld=lld mixed.o main.o")
    assert (project / "a.out").read_bytes() == (project / "plain").read_bytes()
    project.optscope("import", "my logs")
    assert sorted((m["module"], m["phase"]) for m in project.top("module")) == [
        (name, phase) for name in ("main.c", "mixed.c") for phase in ("pre-link", "thin-lto")
    ]
    assert project.other_warnings() == []
    again = project.optscope("import", "--update", "my logs", status=2)
    assert "had that work already" in again.stderr and len(project.top("module")) == 4


def test_flags_record_only_under_record(project):
    flags = project.optscope("flags").stdout.strip()
    before = set(project.path.rglob("*")) | set(Path(BUILD / "lib").rglob("*"))
    project.run(f"clang-22 {flags} -c mixed.c -o /dev/null")
    assert set(project.path.rglob("*")) | set(Path(BUILD / "lib").rglob("*")) == before
    project.record(f"LD_PRELOAD= clang-22 {flags} -c mixed.c")
    assert project.module_names() == ["mixed.c"] and project.other_warnings() == []


def test_flags_refuses_a_compiler_without_an_adapter(project):
    assert "cannot be recorded" in project.optscope("flags", "gcc", status=2).stderr
    assert "no-such-clang" in project.optscope("flags", "no-such-clang", status=2).stderr
