"""`diff` and its size gate count the linked files, and name what made them grow."""

import pytest
from diffing import changes, checkout, diff, gate, two_checkouts
from harness import need_llvm
from test_size_linked import program_bytes

BASE = """\
volatile int sink;
static const int table[8] = {1, 2, 3};
__attribute__((noinline)) int mix(int x) { return x / 3 + x / 7 + sink / 11 + sink / 13; }
template <int N> __attribute__((noinline)) int fold(int x) { return x / N + sink / (N + 2); }
__attribute__((noinline)) void fill(int x) {
#pragma nounroll
  for (int i = 0; i < 200; i++) sink = x + i;
}
#define USER(name) __attribute__((noinline)) int name(int x) { return mix(x) + mix(x + sink); }
USER(a) USER(b) USER(c) USER(d)
int main(int n, char **) { fill(n); return table[n] + a(n) + b(n) + c(n) + d(n) + fold<3>(n); }
"""
BUILD = "clang++-22 -O2 -gline-tables-only -ffunction-sections -Wl,--gc-sections a.cpp -o app"
INSTANCES = "+".join(f"fold<{n}>(n)" for n in range(3, 40, 2))


@pytest.mark.parametrize(
    "before, after, cause, row",
    [
        ("noinline)) int mix", "always_inline)) int mix", "inlining mix", "mix is now inlined"),
        ("nounroll", "unroll", "unrolling a loop in fill", "line 7 is now unrolled"),
        ("fold<3>(n)", INSTANCES, "instances of fold<>", "one of 18 new instances of fold<>"),
        ("table[8]", "table[900]", "the table or variable table", "this constant table grew"),
    ],
    ids=["inlining", "unrolling", "instantiation", "table"],
)
def test_growth_has_its_cause(project, before, after, cause, row):
    need_llvm(22)
    two_checkouts(project, {"a.cpp": BASE}, {"a.cpp": BASE.replace(before, after)}, BUILD)
    old, new = (program_bytes(project, f"{side}/app") for side in ("old", "new"))
    said = gate(project, "size:+5%", 1).stdout
    assert f"linked files {old:,} -> {new:,} bytes" in said
    assert f"or +{new - old} bytes" in said and f"; mainly {cause} (+" in said
    assert any(row in (each["cause"] or "") for each in changes(project))


def test_code_that_the_linker_discards_is_no_growth_until_it_is_kept(project):
    need_llvm(22)
    dead = BASE + "void dead() {" + "sink = sink / 7;" * 100 + "}\n"
    two_checkouts(project, {"a.cpp": BASE}, {"a.cpp": dead}, BUILD)
    assert "+0 bytes" in gate(project, "size:+0%", 0).stdout
    checkout(project, "kept", {"a.cpp": dead}, BUILD.replace("--gc", "--no-gc"))
    (row,) = changes(project, "size", old="new.db", new="kept.db")
    assert row["new"] == project.symbol_sizes("kept/app")["_Z4deadv"]
    assert row["cause"].startswith("the linker no longer discards it")
    gate(project, "size:+5%", 1, old="new.db", new="kept.db")


def test_a_link_that_is_out_of_date_hides_no_growth(project):
    need_llvm(22)
    compile_only = "clang++-22 -O2 -c a.cpp"
    files = {"a.cpp": BASE, "b.cpp": "int other() { return 1; }"}
    two_checkouts(project, files, files, f"{compile_only} b.cpp && clang++-22 a.o b.o -o app")
    checkout(project, "new", {"a.cpp": BASE.replace("table[8]", "table[900]")}, compile_only)
    assert "app was not linked again after a.cpp" in "".join(diff(project)["warnings"])
    gate(project, "size:+5%", 1)


def test_the_gate_judges_lto_by_gnu_ld(project):
    need_llvm(22)
    build = "clang++-22 -O2 -flto -fuse-ld=bfd a.cpp -o app"
    two_checkouts(project, {"a.cpp": BASE}, {"a.cpp": BASE.replace("nounroll", "unroll")}, build)
    growth = program_bytes(project, "new/app") - program_bytes(project, "old/app")
    assert f"or +{growth} bytes" in gate(project, "size:+500%", 0).stdout
    (row,) = changes(project, "linked")
    assert (row["function"], row["module"]) == ("fill(int)", "a.cpp")


@pytest.mark.parametrize(
    "old, new",
    [
        (
            "a.cpp -o one/app && clang++-22 a.cpp -o one/b",
            "a.cpp -o two/app && clang++-22 a.cpp -o two/b",
        ),
        ("a.cpp -o app-old", "a.cpp -o app-new"),
    ],
    ids=["other folder", "other name"],
)
def test_a_linked_file_that_has_moved_is_still_compared(project, old, new):
    need_llvm(22)
    for side, text, words in ("old", BASE, old), ("new", BASE.replace("[8]", "[900]"), new):
        checkout(project, side, {"a.cpp": text}, f"mkdir one two && clang++-22 {words}")
    assert "; mainly the table or variable table (+" in gate(project, "size:+5%", 1).stdout
    assert changes(project, "linked") == []
