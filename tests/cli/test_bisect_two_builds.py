"""`bisect OLD NEW`: between commits, flags and compilers, by failure and by time."""

import pytest
from harness import OPTSCOPE, in_matrix_unless, need, need_llvm, need_rust
from test_bisect import bisect, lay_out, marked_lines, only_row


@pytest.fixture(autouse=True)
def _has_clang():
    need_llvm(22)
    need("make")


def record_both(project, old, new, between=lambda: None):
    project.record(f"make -B {old}", "-o", "old.db")
    between()
    project.record(f"make -B {new}", "-o", "new.db")


def record_commits(project, old, new):
    project.write("edited.c", old)
    lay_out(project, "edited")
    record_both(project, "", "", lambda: project.write("edited.c", new))


def blamed(answer):
    return sorted((row["file"], row["line"], row["function"]) for row in answer["rows"])


# ---- Commits

BEFORE = """\
static int twice(int x) { return x + x; }
int scale(int x) {
  int factor = 3;
  int offset = 1;
  return x * factor + offset;
}
int unused(int x) { return x; }
int check(int one) { return scale(twice(one)) != 7; }
"""

# The changes of twice() and check() compile only together, and scale() needs the new helper.
AFTER = """\
static int times(int x, int by) { return x * by; }
static int same(int x) { return x; }
int scale(int x) {
  int factor = same(3);
  int offset = 2; // fault
  return factor * x + offset;
}
int unused(int x) { return -x; }
int check(int one) { return scale(times(one, 2)) != 7; }
"""


def test_one_line_among_many_changes(project):
    record_commits(project, BEFORE, AFTER)
    before = (project / "edited.c").stat().st_mtime_ns
    row = only_row(project, "old.db", "new.db")
    assert (row["function"], row["kind"], row["pass"]) == ("scale", "input", None)
    assert [(line["line"], line["role"]) for line in row["lines"]] == [(5, "was: int offset = 1;")]
    assert (project / "edited.c").stat().st_mtime_ns == before


@pytest.mark.matrix
@pytest.mark.parametrize("operator", ["&&", "||"], ids=["together", "each"])
def test_two_changes_are_to_blame(project, operator):
    text = "".join(f"int {name}(void) {{ return 0; }}\n" for name in "abcd")
    text += f"int check(int one) {{ return b() {operator} d(); }}\n"
    record_commits(project, text, text.replace("return 0", "return 1"))
    assert blamed(bisect(project, "old.db", "new.db")) == [
        ("edited.c", 2, "b"),
        ("edited.c", 4, "d"),
    ]


@pytest.mark.matrix
def test_commit_with_undefined_behaviour_ends_at_the_pass(project):
    text = "__attribute__((noinline)) int grows(int x) {\n  return (int)(x + 1u) > x;\n}\n"
    text += "int check(int one) { return grows(0x7ffffffe + one); }\n"
    record_commits(project, text, text.replace("1u", "1"))
    row = only_row(project, "old.db", "new.db")
    assert (row["line"], row["kind"]) == (2, "signed-overflow") and row["pass"]


@pytest.mark.matrix
def test_header_of_macros_in_two_folders(project):
    """The Makefile does not know of the header, and the old objects have another layout."""
    for folder, limit, padding in ("old", 4, ""), ("new", 5, "long padding; "):
        project.write(f"{folder}/Makefile", "CC = clang-22\nCFLAGS = -O2\napp: app.o get.o\n")
        project.write(
            f"{folder}/box.h", f"struct box {{ {padding}int size; }};\n\n#define LIMIT {limit}\n"
        )
        project.write(
            f"{folder}/get.c", '#include "box.h"\nint get(struct box *b) { return b->size; }\n'
        )
        project.write(
            f"{folder}/app.c",
            '#include "box.h"\nint get(struct box *);\n'
            "int main(void) { return get(&(struct box){.size = LIMIT}) != 4; }\n",
        )
        project.run(f"cd {folder} && {OPTSCOPE} record -o ../{folder}.db -- make")
    answer = bisect(project, "old.db", "new.db", test=["new/app"])
    assert blamed(answer) == [("new/box.h", 3, None)]


@pytest.mark.matrix
def test_commit_of_a_cargo_dependency(project):
    need_rust()
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    project.write(
        "Cargo.toml",
        manifest.format("app")
        + '[dependencies]\nlib = {path = "lib"}\n'
        + "[profile.release]\ndebug = 1\n",
    )
    project.write("lib/Cargo.toml", manifest.format("lib"))
    project.write("lib/src/lib.rs", "pub mod sums;\n")
    text = "".join(
        f"#[inline(never)]\npub fn {name}(x: i32) -> i32 {{\n    x + 1\n}}\n" for name in "abc"
    )
    project.write(
        "src/main.rs",
        "use lib::sums::*;\nfn main() {\n    assert!(a(1) > 0 && b(1) == 2 && c(1) > 0);\n}\n",
    )
    for name, source in ("old.db", text), ("new.db", text.replace("+ 1", "+ 2")):
        project.write("lib/src/sums.rs", source)
        project.record("cargo build --release --offline", "-o", name)
    before = (project / "target/release/app").read_bytes()
    answer = bisect(project, "old.db", "new.db", test=["target/release/app"])
    assert blamed(answer) == [("lib/src/sums.rs", 7, "lib::sums::b")]
    assert (project / "target/release/app").read_bytes() == before


# ---- Flags


@pytest.mark.matrix
def test_between_two_flags(project):
    lay_out(project, "bisect/overflow")
    record_both(project, "CFLAGS='-O2 -fwrapv'", "")
    row = bisect(project, "old.db", "new.db")["rows"][0]
    assert {row["line"]} == marked_lines(project, row["file"]) and row["kind"] == "signed-overflow"


# The flag changes all three functions. The test also fails if the two builds' functions do not
# share `calls`, or if an exception cannot pass through both.
SIGNS = """\
static int calls;
static int harmless(char c) { calls++; if (c == 1) throw c; return c != 0; }
static int is_high(char c) { calls++; return c < 0; }
inline int widen(char c) { return c; }
static int middle(char c) { calls++; return harmless(c) + widen(c); }
extern "C" int check(int one) {
  try { middle(one); return 1; } catch (char) {}
  return !is_high(-one) || calls != 3;
}
"""


@pytest.mark.parametrize("linker", in_matrix_unless({"bfd"}, ["bfd", "lld-22"]))
def test_front_end_flag_ends_at_one_function(project, linker):
    need("clang++-22")
    project.write("signs.cpp", SIGNS)
    lay_out(project, "signs")
    common = f"CXX=clang++-22 LDFLAGS='-fuse-ld={linker} -Wl,--no-as-needed -lstdc++'"
    record_both(
        project,
        f"{common} CXXFLAGS='-O2 -g -fsigned-char'",
        f"{common} CXXFLAGS='-O2 -g -funsigned-char'",
    )
    ((file, line, function),) = blamed(bisect(project, "old.db", "new.db"))
    assert (file, line) == ("signs.cpp", 3) and function.startswith("is_high")


# ---- By time

BRIGHTEN = """\
static unsigned char bytes[1 << 14];
static void change(unsigned char *byte, int by) { *byte = (*byte ^ by) + 3; }
static __attribute__((noinline)) void brighten(int by) {
  for (int i = 0; i < 1 << 14; i++) change(&bytes[i], by);
}
int check(int one) {
  for (int i = 0; i < 6001; i++) brighten(i);
  return bytes[one] == 0;
}
"""


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("old", "lto", "kind"),
    [
        ("clang-22", "", "lost-optimization"),
        ("clang-19", "", "lost-optimization"),
        ("clang-14", "", "slower-code"),
        ("clang-22", "-flto=thin", "lost-optimization"),
    ],
)
def test_slower_function_is_confirmed_by_timing(project, old, lto, kind):
    need(old)
    if old == "clang-19":
        need_llvm(19)
    project.write("sum.c", BRIGHTEN)
    lay_out(project, "sum")
    # With LTO it is the linker that vectorizes.
    linker = "LDFLAGS='-fuse-ld=lld-22 -Wl,-mllvm,-force-vector-width={}'" if lto else ""
    record_both(
        project,
        f"CC={old} CFLAGS='-O2 {lto}' {linker.format(16)}",
        f"CFLAGS='-O2 {lto} -fno-vectorize -fno-slp-vectorize' {linker.format(1)}",
    )
    row = only_row(project, "old.db", "new.db", "--slower")
    assert (row["module"], row["function"], row["line"]) == ("sum.c", "brighten", 4)
    assert (row["kind"], row["confirmed_by"]) == (kind, "timing")
    assert row["pass"] == (None if kind == "slower-code" else "LoopVectorizePass")
    assert ("With the old build's code for brighten" in row["evidence"]) == (not lto)


@pytest.mark.matrix
def test_slower_commit_blames_the_change_and_not_the_hot_function(project):
    text = (
        "volatile int sink;\n"
        "__attribute__((noinline)) void work(void) { for (int i = 0; i < 9999; i++) sink = i; }\n"
        "int rounds(void) { return 1000; }\n"
        "int other(void) { return 1000; }\n"
        "int check(int one) { for (int i = 0; i < rounds(); i++) work(); return 0; }\n"
    )
    record_commits(project, text, text.replace("1000", "9000"))
    row = only_row(project, "old.db", "new.db", "--slower")
    assert (row["function"], row["line"], row["confirmed_by"]) == ("rounds", 3, "timing")
