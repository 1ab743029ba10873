"""`why --slow` names each kind of cause, and `why --build` gives the change for it."""

import os
import re

import pytest
from harness import Project, need, need_llvm, need_rust, need_to_work

SUMS = """struct Table { unsigned sums[4]; };
constexpr Table sums(unsigned count = 240000) {
  Table t{};
  for (unsigned n = 0; n < count; n++) t.sums[n % 4] += n % 7;
  return t;
}
"""
TABLE = SUMS + "namespace data {\nconstexpr auto table = sums();\n}\n"
MAIN = '#include <stdio.h>\nint main(int n, char **) { printf("%u", data::table.sums[n]); }\n'
CLANG = "clang++-22 -O2 -std=c++20 -fconstexpr-steps=100000000"


def tree(levels):
    """Each level calls the one below it twice."""
    start = "static inline __attribute__((always_inline)) unsigned"
    text = f"{start} l0(unsigned x, unsigned *p) {{ return (x ^ p[x & 63]) * 40503u; }}\n"
    for n in range(1, levels + 1):
        text += f"{start} l{n}(unsigned x, unsigned *p) {{ return l{n - 1}(l{n - 1}(x, p), p); }}\n"
    return text + f"unsigned mix(unsigned x, unsigned *p) {{ return l{levels}(x, p); }}\n"


def with_variables(count, calls):
    variables = " ".join(f"int v{n} = a;" for n in range(count))
    step = f"static inline int step(int a, int *p) {{ {variables} return v1 * 3 + *p; }}\n"
    body = "  *q = x = step(x, p++);\n" * calls
    return step + f"int run(volatile int *q, int *p, int x) {{\n{body}  return x;\n}}\n"


def slow(project, name, text, command, *arguments):
    need_llvm(22)
    project.write(name, text)
    project.record(f"{command} {name}")
    return project.json("why", "--slow", *arguments)["rows"]


def changes(project, kind, *arguments):
    need_to_work("user namespaces", "unshare --user --map-root-user --mount true")
    return project.json("why", "--build", "--kind", kind, *arguments)["rows"]


@pytest.mark.parametrize(
    ("type_", "expression", "operation"),
    [
        ("unsigned _BitInt(2048) T", "*a * *b", "the 2,048-bit multiply"),
        ("float T __attribute__((vector_size(8192)))", "*a / *b", "a vector of 2,048 elements"),
    ],
)
def test_an_operation_that_expands_is_named(project, type_, expression, operation):
    text = f"typedef {type_};\nvoid f(T *to, T *a, T *b) {{\n  if (a)\n    *to = {expression};\n}}"
    row = slow(project, "a.c", text, "clang-22 -O2 -c", "f")[0]
    assert (row["file"], row["line"]) == ("a.c", 4) and operation in row["by_expansion"]
    assert f"{project.symbol_sizes('a.o')['f']:,} bytes" in row["cause"]
    assert "repro" not in row["advice"]


def test_an_expansion_in_a_library_is_charged_to_the_line_of_the_call(project):
    need_rust()
    text = (
        "#[no_mangle]\npub unsafe fn get(from: *const [u8; 1500], seen: &mut u32) -> [u8; 1500] {\n"
        "    *seen += 1;\n    from.read_volatile()\n}\n"
    )
    row = slow(project, "a.rs", text, "rustc -O --crate-type lib", "get")[0]
    assert (row["file"], row["line"]) == ("a.rs", 4)
    assert "the volatile read of 1,500 bytes" in row["cause"]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("table") / "project")
    project.write("a.cpp", TABLE + MAIN)
    project.record(f"{CLANG} -c a.cpp")
    return project


def test_a_constant_is_named_without_a_trace_in_the_recording(table):
    rows = table.json("why", "--slow")["rows"]
    found = [rows[0][key] for key in ("kind", "variable", "file", "line")]
    assert found == ["constant", "data::table", "a.cpp", 8]
    assert rows[0]["share"] > 0.5 and sum(row["share"] for row in rows) <= 1
    assert all(row["share"] >= 0.01 for row in rows)
    assert table.json("why", "--slow", "--try", "0")["rows"][0]["kind"] == "front-end"


def test_a_table_is_then_computed_when_the_program_runs(table):
    need("patch")
    (row,) = changes(table, "constant", "--try", "1", "--patch", "faster.patch")
    assert (row["file"], row["line"], row["measured"]) == ("a.cpp", 8, True)
    table.run("patch -p1 -o b.cpp < faster.patch")
    # With so few steps, the compiler could not evaluate it.
    table.run("clang++-22 -O2 -Wall -Werror -std=c++20 -fconstexpr-steps=1000 b.cpp")
    assert table.run("./a.out").stdout == str(sum(n % 7 for n in range(1, 240000, 4)))


def test_only_a_table_that_no_constant_needs_gets_an_edit(project):
    need_llvm(22)
    uses = {
        "asserted": "static_assert(@.sums[0]);",
        "sized": "int f() { int a[@.sums[0] % 2 + 1] = {}; return a[0]; }",
        "copied": "unsigned early = @.sums[0];",
        "in_macro": "#define FIRST @.sums[0]",
        "read": "unsigned g(int i) { return @.sums[i]; }",
    }
    text = SUMS.replace("240000", "15000") + "constexpr Table outer() { return sums(); }\n"
    text += "constexpr Table passed_on = outer();\n"
    for name, use in uses.items():
        text += f"constexpr Table {name} = sums();\n{use.replace('@', name)}\n"
    project.write("a.cpp", text)
    project.record(f"{CLANG} -c a.cpp", "--collect", "+frontend")
    rows = changes(project, "constant", "--try", "0")
    edited = {re.search("`(.*?)`", row["cause"])[1]: bool(row["edit"]["patch"]) for row in rows}
    assert edited == {name: name == "read" for name in [*uses, "passed_on"]}


def test_a_giant_initializer_is_named(project):
    need_llvm(22)
    project.write("data.inc", "".join(f"{n % 251},\n" for n in range(150000)))
    project.write("a.c", 'int first;\nconst unsigned char blob[] = {\n#include "data.inc"\n};\n')
    project.record("clang-22 -O2 -c a.c", "--collect", "+frontend")
    row = project.json("why", "--slow")["rows"][0]
    assert (row["variable"], row["line"]) == ("blob", 2) and "giant initializer" in row["cause"]


def test_a_tree_of_inlined_calls_is_cut_in_the_middle(project):
    need("patch")
    row = slow(project, "a.c", tree(10), "clang-22 -O2 -c", "mix")[0]
    assert "doubles at each of 10 levels" in row["cause"] and "1,024 copies of `l0`" in row["cause"]
    assert row["line"] in (5, 6, 7)
    before = project.symbol_sizes("a.o")["mix"]
    (change,) = changes(project, "function", "--try", "1", "--patch", "faster.patch")
    assert change["line"] == row["line"]
    project.run("patch -p1 < faster.patch && clang-22 -O2 -Wall -Werror -c a.c")
    assert sum(project.symbol_sizes("a.o").values()) < before / 8


def test_a_tree_is_found_in_the_instances_of_a_template(project):
    text = (
        "template <int N> [[gnu::always_inline]] inline int f(int x, int *p) {\n"
        "  if constexpr (N == 0) return p[x];\n"
        "  else return f<N - 1>(f<N - 1>(f<N - 1>(x, p), p), p);\n}\n"
        "int mix(int x, int *p) { return f<5>(x, p); }\n"
    )
    row = slow(project, "a.cpp", text, "clang++-22 -O2 -c", "mix")[0]
    assert "grows 3 times at each of 5 levels" in row["cause"] and " 243 copies" in row["cause"]


def test_debug_records_are_counted(project):
    row = slow(project, "a.c", with_variables(100, 150), "clang-22 -O2 -g -c", "run")[0]
    printed = project.run("clang-22 -O2 -g -S -emit-llvm -o - a.c").stdout
    assert f"{printed.count('#dbg_'):,} debug records" in row["by_debug_records"]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_the_schedule(project):
    """A compile waits at an #include of a pipe until the script feeds it."""
    need_llvm(22)
    for name in ("first", "second", "late"):
        project.write(f"{name}.c", f'#include "{name}.h"\n')
    project.run("mkfifo first.h second.h late.h")
    project.write(
        "build.sh",
        "clang-22 -c first.c & clang-22 -c second.c & exec 3> first.h 4> second.h\n"
        "exec 3>&- 4>&-; wait; sleep 1\n"
        "clang-22 -c late.c & exec 3> late.h; sleep 1; exec 3>&-; wait; sleep 1\n",
    )
    project.record("sh build.sh", "--collect", "+frontend")
    rows = changes(project, "schedule", "--try", "0")
    causes = {row["cause"]: row for row in rows}
    for words in ("late.c takes", "after its last compile", "before late.c starts"):
        (row,) = [row for cause, row in causes.items() if words in cause]
        assert row["saving_ns"] == 0 and row["wall_saving_ns"] >= 0.45e9
    assert sum(row["wall_saving_ns"] for row in rows) < project.summary()["wall_ns"]
