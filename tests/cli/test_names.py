"""Source names, templates and stable keys, and names that are awkward."""

import csv
import io
import os
import shutil

import pytest
from harness import Project, need, need_rust


def test_cxx_names_are_those_of_llvm_cxxfilt(project, major):
    project.record(f"clang++-{major} -O2 -c templates.cpp")
    rows = project.functions()
    expected = project.run(["llvm-cxxfilt-22", *(row["symbol"] for row in rows)]).stdout
    assert [row["function"] for row in rows] == expected.splitlines()
    assert "shapes::Box<double>::doubled() const" in expected


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "x86_64-pc-windows-msvc"])
def test_templates_gather_their_copies(project, target):
    project.record(f"clang++-22 -O2 --target={target} -c templates.cpp")
    rows = {row["template"]: row for row in project.top("template")}
    assert rows.keys() == {"shapes::Box<>::doubled", "shapes::walk<>", "(not a template)"}
    assert (rows["shapes::Box<>::doubled"]["copies"], rows["shapes::walk<>"]["copies"]) == (3, 2)
    copies = project.functions("--function", "doubled")
    assert rows["shapes::Box<>::doubled"]["self_ns"] == sum(row["self_ns"] for row in copies)


@pytest.mark.parametrize("flags", ["", "-Csymbol-mangling-version=v0"])
def test_rust_names_have_no_hashes(project, flags):
    need_rust()
    project.record("cd crate && cargo build -q --offline", env={"RUSTFLAGS": flags})
    (area,) = project.functions("--function", "circle::area")
    assert area["function"] == area["key"] == "shapes::circle::area"
    templates = {row["template"]: row["copies"] for row in project.top("template")}
    assert templates["shapes::largest::<>" if flags else "shapes::largest"] == 2
    assert "shapes::circle::area" not in templates
    assert len(project.functions("--function", "shapes::largest")) == 2


def test_static_functions_of_one_name_stay_apart(project, major):
    project.record(f"clang-{major} -O2 -c mixed.c main.c")
    helpers = project.functions("--function", "helper")
    assert sorted(row["key"] for row in helpers) == ["main.c:helper", "mixed.c:helper"]
    assert len({row["guid"] for row in helpers}) == 2
    for row in helpers:
        assert row["code_bytes"] == project.symbol_sizes(row["module"][:-1] + "o")["helper"]


RECURSIVE_MAKE = {
    "Makefile": "all:\n\t$(MAKE) -C a util.o\n\t$(MAKE) -C b util.o\n",
    "a/util.c": "__attribute__((noinline)) static int f(int x) { return x * 3; }\n"
    "int a(int x) { return f(x); }\n",
    "b/util.c": "__attribute__((noinline)) static int f(int x) { return x * 5; }\n"
    "int b(int x) { return f(x); }\n",
}


@pytest.mark.parametrize("lto", ["", "-flto=thin", "-flto=full"])
def test_files_of_one_name_under_recursive_make_stay_apart(project, lto):
    for name, text in RECURSIVE_MAKE.items():
        project.write(name, text)
    project.record(
        f"make CC=clang-22 CFLAGS='-O2 -fPIC {lto}' &&"
        f"clang-22 {lto} -fuse-ld=lld -shared a/util.o b/util.o"
    )
    assert set(project.module_names()) - {"a.out"} == {"a/util.c", "b/util.c"}
    keys = sorted(row["key"] for row in project.functions("--function", "f") if row["code_bytes"])
    assert keys == ["a/util.c:f", "b/util.c:f"]


def test_members_of_archives_are_named_by_their_sources(project):
    for name, text in RECURSIVE_MAKE.items():
        project.write(name, text)
    project.record(
        "make CC=clang-22 CFLAGS='-O2 -fPIC -flto=thin' &&"
        "llvm-ar-22 rc a/l.a a/util.o && llvm-ar-22 rc b/l.a b/util.o &&"
        "clang-22 -fuse-ld=lld -shared -Wl,--whole-archive a/l.a b/l.a -Wl,--no-whole-archive"
    )
    assert project.module_names() == ["a/util.c", "a/util.c", "b/util.c", "b/util.c"]


def test_a_working_directory_behind_a_link(project):
    (project.path.parent / "link").symlink_to(project.path)
    project.record(f"clang-22 -c {project.path.parent}/link/main.c")
    assert project.functions("--function", "helper")[0]["key"] == "main.c:helper"


def identities(project, phases):
    rows = [row for row in project.functions() if row["phase"] in phases]
    return {(row["key"], row["function"], row["guid"]) for row in rows}


@pytest.mark.parametrize("lto", ["thin", "full"])
def test_keys_and_guids_survive_lto(project, major, lto):
    need(f"ld.lld-{major}")
    project.record(f"clang-{major} -O2 -c mixed.c main.c")
    plain = identities(project, ["compile"])
    project.record(f"clang-{major} -O2 -fuse-ld=lld -flto={lto} mixed.c main.c")
    linked = identities(project, ["thin-lto", "full-lto"])
    assert linked <= plain
    assert {"main.c:helper", "mixed.c:helper", "sum"} <= {key for key, _, _ in linked}
    renamed = [row["symbol"] for row in project.functions() if row["symbol"].startswith("helper.")]
    assert renamed, "the link was meant to rename a helper"


def test_a_link_alone_knows_what_it_internalized(project, major):
    need(f"ld.lld-{major}")
    project.run(f"clang-{major} -O2 -flto=full -c mixed.c main.c")
    project.record(f"clang-{major} -O2 -flto=full -fuse-ld=lld mixed.o main.o")
    (row,) = project.functions("--function", "sum")
    assert (row["key"], row["linkage"]) == ("sum", "internalized")


def test_keys_are_the_same_in_another_checkout_and_compiler(project, major, tmp_path):
    flags = "-O2 -funique-internal-linkage-names -c $PWD/mixed.c $PWD/templates.cpp"
    other = Project(tmp_path / "elsewhere")
    project.record(f"clang-22 {flags}")
    other.record(f"clang-{major} {flags}")
    assert {r["key"] for r in project.functions()} == {r["key"] for r in other.functions()}
    assert {r["symbol"] for r in project.functions()} != {r["symbol"] for r in other.functions()}


@pytest.mark.parametrize("source", ["long.c", "long.cpp"])
def test_a_symbol_of_100000_characters(project, source):
    name = "f" + "x" * 99_999
    project.write(source, f"int {name}(int x) {{ return x + 1; }}\n")
    project.record(f"clang-22 -O2 -c {source}")
    (row,) = project.functions()
    assert row["function"] == (name if source == "long.c" else f"{name}(int)")
    assert {row["symbol"]: row["code_bytes"]} == project.symbol_sizes("long.o")
    assert name in project.optscope("top").stdout


def test_a_name_that_would_not_fit_in_memory_stays_mangled(project):
    types = "".join(f"using T{i + 1} = Pair<T{i}, T{i}>;" for i in range(20))
    project.write(
        "a.cpp", f"template <class, class> struct Pair; using T0 = int; {types} void f(T20 *) {{}}"
    )
    project.record("clang++-22 -c a.cpp")
    (row,) = project.functions()
    assert row["function"] == row["symbol"]


def test_latin1_file_names_and_paths_with_spaces(project):
    folder = os.fsdecode(b"my files")
    names = [os.fsdecode(b"caf\xe9.c"), os.fsdecode(b"caf\xe8.c"), "naïve.c"]
    (project / folder).mkdir()
    for name in names:
        shutil.copy(project / "mixed.c", project / folder / name)
    project.record(["clang-22", "-O1", "-c", *(f"{folder}/{name}" for name in names)])
    assert project.module_names() == ["my files/cafè.c", "my files/café.c", "my files/naïve.c"]
    for typed in (names[0], "café.c"):
        (row,) = project.functions("--module", typed, "--function", "helper")
        assert row["key"] == "my files/café.c:helper"
    assert "my files/café.c" in project.optscope("top", "--by", "module").stdout


def test_names_stay_text(project):
    name = '=cmd|"a,b"\x1b[31m\n\\\'; DROP TABLE function'
    escaped = "".join(f"\\{ord(character):02x}" for character in name)
    project.write("a.ll", f'define void @"{escaped}"() {{ ret void }}\n')
    project.record("opt-22 -O1 a.ll -o a.bc")
    assert project.functions("--function", name)[0]["symbol"] == name
    table = project.optscope("top", "--by", "function").stdout
    assert "\x1b" not in table and "\\x1b[31m\\x0a" in table
    rows = csv.DictReader(io.StringIO(project.optscope("top", "--by", "function", "--csv").stdout))
    assert "'" + name in [row["symbol"] for row in rows]


def test_unnamed_functions_and_assembler_names(project):
    project.write(
        "a.ll",
        "define internal i32 @0() { ret i32 1 }\ndefine internal i32 @1() { ret i32 2 }\n"
        'define i32 @"\\01exact"() { %a = call i32 @0()\n %b = call i32 @1()\n ret i32 %a }\n',
    )
    project.record("clang-22 -O0 -w -c a.ll")
    recorded = {row["symbol"]: row["code_bytes"] for row in project.functions()}
    assert recorded == project.symbol_sizes("a.o") and len(recorded) == 3
