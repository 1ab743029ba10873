"""`top --inclusive`. The oracle is the compiler: delete a use, and see which functions go."""

import gzip
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import SAMPLES, Project, need_llvm, need_rust, need_zig

CXX = """\
#include <algorithm>
#include <map>

// The tests name lines by their numbers.
template <class T> void order(T *first, T *last) {
  std::stable_sort(first, last);
}
int look_up(std::map<int, int> &table, int key) {
  return table[key];
}
void both(short *a, double *b, int n) {
  order(a, a + n);
  order(b, b + n);
}
void heap(char *a, int n) {
  std::make_heap(a, a + n);
  a[0]++;
  std::make_heap(a, a + n);
}
"""

RUST = """\
use std::collections::BTreeMap;
fn count<T: Ord + Copy>(values: &[T]) -> usize {
    let mut seen = BTreeMap::new();
    for value in values { seen.insert(*value, ()); }
    seen.len()
}
pub fn bytes(values: &[u8]) -> usize { count(values) }
pub fn words(values: &[u32]) -> usize { count(values) }
"""


def rows_of(project, *arguments):
    return project.json("top", "--inclusive", *arguments)["rows"]


def defined(project, command):
    text = project.run(command).stdout
    return set(re.findall(r'^define [^@]*@"?([^("]+)', text, re.MULTILINE))


def assert_is_time_of(project, ns, symbols):
    """Besides their own time, functions get a part of that of the passes on whole modules."""
    rows = project.sql("SELECT symbol, kind, self_ns FROM functions")
    own = sum(r["self_ns"] for r in rows if (r["symbol"] or "").split(".llvm.")[0] in symbols)
    others = sum(r["self_ns"] for r in rows if r["kind"] != "function")
    assert 0.98 * own <= ns <= own + others


@pytest.fixture(scope="module")
def cxx(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("inclusive") / "project")
    project.write("uses.cpp", CXX)
    project.record("clang++-22 -O1 -c uses.cpp", "--collect", "+frontend")
    return project


def gone_without(project, *lines):
    emit = "clang++-22 -O1 -w -S -emit-llvm -Xclang -disable-llvm-passes -o - "
    kept = [text for number, text in enumerate(CXX.splitlines(), 1) if number not in lines]
    project.write("fewer.cpp", "\n".join(kept))
    return defined(project, emit + "uses.cpp") - defined(project, emit + "fewer.cpp")


def test_the_rows_add_up_to_the_build(cxx):
    rows = rows_of(cxx)
    assert sum(row["total_ns"] for row in rows) == cxx.summary()["cpu_ns"]
    (module,) = cxx.top("module")
    for stage in ("optimizer_ns", "codegen_ns"):
        assert sum(row[stage] or 0 for row in rows) == module[stage]
    assert [row["total_ns"] for row in rows] == sorted((r["total_ns"] for r in rows), reverse=True)


def test_a_line_is_charged_for_what_goes_with_it(cxx):
    (row,) = (row for row in rows_of(cxx) if row["line"] == 6)
    assert (row["function"], row["callee"], row["instances"]) == (
        "order<>",
        "std::stable_sort<>",
        2,
    )
    gone = gone_without(cxx, 6)
    assert len(gone) > 50 and 0 <= row["pulled_in"] - len(gone) <= 3  # such as operator new
    assert_is_time_of(
        cxx, row["only_ns"] - row["frontend_ns"] * row["only_ns"] / row["total_ns"], gone
    )
    (traced,) = cxx.top("template-set", "--name", "std::stable_sort<>")
    assert 0.8 * traced["total_ns"] <= row["frontend_ns"]
    assert row["function_ns"] > row["only_ns"]


def test_what_two_lines_need_is_counted_once(cxx):
    first, second = (row for row in rows_of(cxx) if row["line"] in (16, 18))
    assert gone_without(cxx, 16) == set()
    assert first["only_ns"] == second["only_ns"] == 0
    assert abs(first["total_ns"] - second["total_ns"]) < 1000
    ns = sum(row["optimizer_ns"] + row["codegen_ns"] for row in (first, second))
    assert_is_time_of(cxx, ns, gone_without(cxx, 16, 18))


def test_a_merged_recording_has_the_same_rows(cxx):
    cxx.optscope("merge", "-o", "merged.db", "optscope.db")
    assert rows_of(cxx, "-i", "merged.db") == rows_of(cxx)


def test_damaged_references_are_refused(cxx):
    shutil.copy(cxx / "optscope.db", cxx / "damaged.db")
    with closing(sqlite3.connect(cxx / "damaged.db")) as database, database:
        database.execute("UPDATE reference_block SET data = substr(data, 1, 100)")
    done = cxx.optscope("top", "--inclusive", "-i", "damaged.db", status=2)
    assert "damaged.db: a block of references is damaged" in done.stderr


def test_a_function_that_only_a_vtable_uses_is_charged(project):
    need_llvm(22)
    project.write(
        "system/shape.h",
        "template <int N> struct Shape { virtual int sides() const { return N; } };\n",
    )
    project.write("a.cpp", "#include <shape.h>\nvoid *make() {\n  return new Shape<3>;\n}\n")
    project.record("clang++-22 -O1 -isystem system -c a.cpp")
    rows = [row for row in rows_of(project) if row["kind"] != "rest"]
    assert {(row["line"], row["pulled_in"]) for row in rows} == {(2, 0), (3, 2)}


def test_a_rust_generic_is_charged_across_codegen_units(project):
    need_rust()
    project.write("app.rs", RUST)
    project.record("rustc --crate-type lib -Copt-level=1 -Ccodegen-units=8 app.rs")
    assert len(project.top("module")) > 2
    row = next(row for row in rows_of(project) if row["kind"] != "rest")
    assert (row["function"], row["instances"], row["line"]) == ("app::count", 2, None)
    assert row["total_ns"] > 5 * row["own_ns"]
    # Without the generic, only the two functions that call it are left.
    others = [r for r in project.functions() if r["function"] not in ("app::bytes", "app::words")]
    symbols = {r["symbol"].split(".llvm.")[0] for r in others}
    assert_is_time_of(project, row["optimizer_ns"] + row["codegen_ns"], symbols)


def test_an_older_recording_has_a_labelled_row(project):
    (project / "optscope.db").write_bytes(
        gzip.decompress((SAMPLES / "format-5.db.gz").read_bytes())
    )
    answer = project.json("top", "--inclusive")
    assert {row["kind"] for row in answer["rows"]} == {"rest"}
    assert sum(row["total_ns"] for row in answer["rows"]) == project.summary()["cpu_ns"]
    assert "which function uses which in 2 compiles" in answer["warnings"][-1]


ZIG = """\
const std = @import("std");
noinline fn largest(comptime T: type, values: []const T) T {
    var most = values[0];
    for (values) |value| most = @max(most, value);
    return most;
}
fn Box(comptime T: type) type {
    return struct {
        value: T,
        noinline fn get(box: *const @This()) T { return box.value; }
    };
}
export fn use(a: [*]u32, b: [*]u8, n: usize) u32 {
    std.sort.heap(u32, a[0..n], {}, std.sort.asc(u32));
    const pair = Box(struct { x: u32 }){ .value = .{ .x = a[1] } };
    const byte = Box(u8){ .value = b[1] };
    return largest(u32, a[0..n]) + largest(u8, b[0..n]) + pair.get().x + byte.get();
}
"""


def test_zigs_generics_are_grouped_and_keep_their_names(project):
    need_zig()
    unrelated = "export fn added(x: u64) u64 { return ([_]u64{ 7, 11, 13 })[x % 3]; }\n"
    symbols = []
    for name, text in (("old.db", ZIG), ("new.db", unrelated + ZIG)):
        project.write("app.zig", text)
        project.record("zig build-obj -OReleaseFast -fno-strip app.zig", "-o", name)
        rows = project.functions("-i", name)
        symbols.append({row["symbol"] for row in rows if row["function"] == "app.largest"})
    assert len(symbols[0]) == 2 and symbols[0] != symbols[1]
    assert not [
        row for row in rows if re.search(r"__(anon|struct)_\d", row["function"] + row["key"])
    ]

    copies = {row["template"]: row["copies"] for row in project.top("template", "-i", "new.db")}
    assert copies.items() >= {"app.largest()": 2, "app.Box().get": 2, "sort.heap()": 1}.items()
    changes = project.json("diff", "old.db", "new.db")["rows"]
    assert [row["function"] for row in changes if row["change"] != "time"] == ["added"]
    (row,) = (row for row in rows_of(project, "-i", "new.db") if row["line"] == 15)
    assert row["callee"] == "sort.heap()" and row["pulled_in"] > 3
