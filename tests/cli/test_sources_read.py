"""A recording holds the text of the files that a compiler read, under their real paths, and of no
other file that the debug information names."""

import pytest
from harness import OPTSCOPE, need, need_rust

LOOP = """float total(float *a, int n) {
  float s = 0;
  for (int i = 0; i < n; i++) s += a[i];
  return s;
}
"""


def stored(project):
    rows = project.sql("SELECT text FROM source JOIN file ON id = file_id WHERE bytes NOT NULL")
    return sorted(row["text"] for row in rows)


@pytest.mark.parametrize("flags", ["", "-g", "-gdwarf-4"])
@pytest.mark.parametrize("name", ["notes.env", "other.c"])
def test_a_line_directive_stores_nothing(project, major, name, flags):
    project.write(name, "TOKEN=abc\n" * 5)
    project.write("a.h", "inline __attribute__((always_inline))\n" + LOOP.replace("total", "sum"))
    project.write(
        "a.c",
        f'#include "a.h"\nfloat f(float *a) {{ return sum(a, 99); }}\n'
        f'#if __has_include("{name}")\n#line 1 "{name}"\n#endif\n{LOOP}',
    )
    project.record(f"clang-{major} -O2 {flags} -c a.c")
    assert project.remarks(f"{name}:4") and stored(project) == ["a.c", "a.h"]
    assert f"such as {name}, is left out" in project.warnings()
    assert "TOKEN" not in project.optscope("annotate", name).stdout
    assert "TOKEN" in project.optscope("annotate", name, "--source-root", ".").stdout


def test_a_file_that_a_later_compile_reads_is_stored(project, major):
    project.write("a.c", '#line 1 "b.c"\n' + LOOP)
    project.write("b.c", LOOP)
    project.record(f"clang-{major} -O2 -c a.c b.c")
    assert stored(project) == ["b.c"] and project.warnings() == ""


def test_headers_behind_a_precompiled_header(project, major):
    project.write("a.h", "static " + LOOP)
    project.write("a.c", "float f(float *a, int n) { return total(a, n); }\n")
    project.run(f"clang-{major} -O2 -x c-header a.h -o a.pch")
    project.record(f"clang-{major} -O2 -include-pch a.pch -c a.c")
    assert stored(project) == ["a.c", "a.h"]


def test_preprocessed_input(project, major):
    project.write("notes.env", "TOKEN=abc\n")
    project.write("a.i", '# 1 "notes.env"\n' + LOOP)
    project.record(f"clang-{major} -O2 -g -c a.i")
    assert project.remarks("notes.env:3") and stored(project) == []


@pytest.mark.parametrize("tool", ["clang-{} -O2 -c a.bc", "opt-{} -O2 a.bc -o b.bc"])
def test_ir_input_needs_the_checksum(project, major, tool):
    need(f"opt-{major}")
    project.write("notes.env", "TOKEN=abc\n")
    project.write("a.c", LOOP + '#line 1 "notes.env"\n' + LOOP.replace("total", "again"))
    project.run(f"clang-{major} -O2 -g -emit-llvm -Xclang -disable-llvm-passes -c a.c")
    project.record(tool.format(major))
    assert project.remarks("notes.env:3") and stored(project) == ["a.c"]
    project.write("a.c", "TOKEN=abc\n")
    project.record(tool.format(major))
    assert stored(project) == [] and "changed after the compile" in project.warnings()


def test_a_clang_with_only_the_plugin(project, major):
    project.write("notes.env", "TOKEN=abc\n")
    project.write("a.c", LOOP + '#line 1 "notes.env"\n' + LOOP.replace("total", "again"))
    flags = f"$({OPTSCOPE} flags --logs logs clang-{major})"
    project.run(f"clang-{major} -O2 -gdwarf-4 {flags} -c a.c")
    project.optscope("import", "logs")
    assert project.remarks("notes.env:3") and stored(project) == ["a.c"]


@pytest.mark.parametrize(
    "lto, flags, records_compile",
    [
        ("thin", "-g -ffile-prefix-map=$PWD=/src", True),
        ("full", "-g -ffile-prefix-map=$PWD=/src", True),
        ("thin", "-gdwarf-4 -fdebug-prefix-map=$PWD=.", True),
        ("full", "-gdwarf-4 -fdebug-compilation-dir=/none", True),
        ("thin", "-g -ffile-prefix-map=$PWD=/src", False),
    ],
)
def test_a_link_undoes_the_prefix_maps_of_its_compiles(project, major, lto, flags, records_compile):
    need(f"ld.lld-{major}")
    project.write("lib/a.c", LOOP)
    clang = f"clang-{major} -O2 -fPIC -flto={lto}"
    compile = f"{clang} {flags} -c lib/a.c"
    link = f"cd lib && {clang} -fuse-ld=lld -shared ../a.o -o a.so"
    project.run(compile)
    project.record(f"{compile} && {link}" if records_compile else link)
    rows = [row for row in project.remarks("--all") if row["phase"] == f"{lto}-lto"]
    assert {row["file"] for row in rows} - {None} == {f"{project}/lib/a.c"}
    assert stored(project) == ["lib/a.c"]
    assert "must be done in order" in project.optscope("why", "lib/a.c:3").stdout


def test_two_files_that_are_mapped_to_one_path(project, major):
    need(f"ld.lld-{major}")
    clang = f"clang-{major} -O2 -g -fPIC -flto=thin"
    for name in ("one", "two"):
        project.write(f"{name}/a.c", LOOP.replace("total", name))
    project.record(
        f"for d in one two; do (cd $d && {clang} -ffile-prefix-map=$PWD=/src -c a.c); done &&"
        f"{clang} -fuse-ld=lld -shared one/a.o two/a.o -o a.so"
    )
    assert {(row["function"], row["file"]) for row in project.remarks("--all")} == {
        (name, f"{project}/{name}/a.c") for name in ("one", "two")
    }


def test_rustc_with_remapped_paths_and_lto(project):
    need_rust()
    project.write("dep/b.rs", "pub fn total(a: &[f32]) -> f32 {\n    a.iter().sum()\n}\n")
    project.write("a.rs", "fn main() {\n    dbg!(b::total(std::hint::black_box(&[1.0])));\n}\n")
    rustc = "rustc -O -Cdebuginfo=line-tables-only --remap-path-prefix $PWD=/src"
    project.record(
        f"(cd dep && {rustc} --crate-type rlib b.rs) &&"
        f"{rustc} --edition 2021 -Clto=thin --extern b=dep/libb.rlib a.rs"
    )
    assert {"a.rs", "dep/b.rs"} <= set(stored(project))
    paths = [row["text"] for row in project.sql("SELECT text FROM file")]
    assert [path for path in paths if path.startswith("/src")] == []


@pytest.mark.parametrize(
    "written, path_map",
    [
        (r"C:\work\lib\a.c", r"C:\work=."),
        (r"C:\work\lib\a.c", "C:\\work\\=."),
        (r"C:\work\lib\a.c", r"c:\WORK\lib=.\lib"),
        ("C:/work/lib/a.c", r"C:\work=."),
        (r"\\host\share\lib\a.c", r"\\host\share=."),
    ],
)
def test_a_path_map_with_backslashes(project, written, path_map):
    project.write("lib/a.c", LOOP)
    place = f"{{ File: '{written}', Line: 3, Column: 3 }}"
    project.write("a.yaml", f"--- !Missed\nPass: p\nName: N\nDebugLoc: {place}\nFunction: f\n...\n")
    project.optscope("import", "a.yaml", "--path-map", path_map)
    assert stored(project) == ["lib/a.c"]
    project.optscope("import", "a.yaml", "--path-map", r"C:\wor=.")
    assert stored(project) == []
