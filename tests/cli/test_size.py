"""Code bytes by their origin. The oracle is the DWARF of the same code, read by llvm-symbolizer."""

import json
import re
from collections import Counter

import pytest
from harness import need_llvm, need_rust

INLINES = """\
static inline int clamp(int x) { return x < 0 ? 0 : x > 255 ? 255 : x; }
static inline __attribute__((always_inline)) int blend(int a, int b) {
  return clamp(a * 3 / 7) + clamp(b / 3);
}
void note(int);
void mix(int *out, const int *in, int n) {
  for (int i = 0; i < n; i++) {
    note(blend(out[i], in[i]));
    __asm__ volatile(".fill 37, 1, 0x90");
    note(clamp(in[i + 1]));
  }
}
int pick(int k) {
  switch (k) { case 1: return clamp(k * 100); case 2: note(2); case 7: note(k); }
  return blend(k, k + 1);
}
"""


def size(project, by, *arguments):
    return project.json("size", "--by", by, *arguments)["rows"]


def frames_of_bytes(project, path):
    """For each byte of each function, its frames by DWARF, innermost first."""
    listing = project.run(["llvm-nm-22", "-S", "-t", "d", "--defined-only", path]).stdout
    spans = re.findall(r"^(\d+) (\d+) [tT] ", listing, re.MULTILINE)
    addresses = [str(int(start) + i) for start, length in spans for i in range(int(length))]
    command = ["llvm-symbolizer-22", "--output-style=JSON", "--functions=short", "-e", path]
    lines = project.run(command, input="\n".join(addresses)).stdout.splitlines()
    return [json.loads(line)["Symbol"] for line in lines]


def test_lines_and_inlinees_agree_with_dwarf(project, major):
    project.write("inlines.c", INLINES)
    flags = "-O2 -fno-align-functions -mllvm -x86-experimental-pref-innermost-loop-alignment=0"
    project.record(f"clang-{major} {flags} -c inlines.c", "--collect", "bytes")
    assert ".debug" not in project.run("llvm-size-22 -A inlines.o").stdout
    # With this, DWARF gives an instruction without a location no line, and not the one before.
    unknown = "-gline-tables-only -mllvm -use-unknown-locations=Enable"
    project.run(f"clang-{major} {flags} {unknown} -c inlines.c -o dwarf.o")
    assert project.symbol_sizes("dwarf.o") == project.symbol_sizes("inlines.o")
    frames = frames_of_bytes(project, "dwarf.o")

    ours = {row["line"]: row["bytes"] for row in size(project, "line") if row["line"]}
    theirs = Counter(stack[0]["Line"] for stack in frames)
    # DWARF gives a prologue the function's line, and padding that of the instruction before.
    for line in (1, 3, 8, 9, 10):
        assert ours[line] == theirs[line] > 0
    assert ours[9] == 37

    # Its inlined ranges also take in whatever lies between their lines, so only lines are compared.
    inlinees = {row["inlinee"]: row for row in size(project, "inlinee", "inlines.c")}
    for name, places in (("clamp", 5), ("blend", 2)):
        stacks = [
            [frame["FunctionName"] for frame in stack] for stack in frames if stack[0]["Line"]
        ]
        assert inlinees[name]["bytes"] == sum(stack[0] == name for stack in stacks)
        assert inlinees[name]["total_bytes"] == sum(name in stack for stack in stacks)
        assert inlinees[name]["places"] == places
    assert (inlinees["blend"]["file"], inlinees["blend"]["line"]) == (f"{project}/inlines.c", 2)


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2 -g",
        "-O3 -ffunction-sections -fpatchable-function-entry=5 -mbranches-within-32B-boundaries",
        "-O2 -fbasic-block-sections=all",
        "-Os --target=aarch64-linux-gnu",
        "-O2 --target=riscv64-linux-gnu -mno-relax",
    ],
)
def test_every_grouping_adds_up_to_the_symbols(project, major, flags):
    command = f"clang-{major} {flags} -c loops.c mixed.c"
    project.run(command)
    plain = [(project / name).read_bytes() for name in ("loops.o", "mixed.o")]
    project.record(command, "--collect", "bytes")
    assert [(project / name).read_bytes() for name in ("loops.o", "mixed.o")] == plain
    total = sum(project.symbol_sizes("loops.o", "mixed.o").values())
    for by in ("function", "template", "file", "line", "inlinee"):
        answer = project.json("size", "--by", by)
        assert sum(row["bytes"] for row in answer["rows"]) == total and answer["warnings"] == []
    (dot,) = size(project, "function", "--function", "dot")
    lines = size(project, "line", "--function", "dot")
    assert sum(row["bytes"] for row in lines) == dot["bytes"]
    assert {row["line"] for row in lines} <= {None, 6, 7, 8, 9, 10, 11}


def test_templates_and_the_choice_of_lines(project):
    need_llvm(22)
    project.record("clang-22 -O1 -fno-inline -c templates.cpp loops.c", "--collect", "+bytes")
    by_template = Counter()
    for row in project.functions():
        by_template[row["template"] or "(not a template)"] += row["code_bytes"]
    assert {row["template"]: row["bytes"] for row in size(project, "template")} == +by_template
    chosen = project.json("size", "loops.c:8-9")["rows"]
    assert chosen == [
        row for row in size(project, "line") if row["location"] in ("loops.c:8", "loops.c:9")
    ]
    assert len(chosen) == 2
    assert "no code came from there" in project.optscope("size", "absent.c").stderr


def test_thin_lto_and_rust(project):
    need_llvm(22)
    need_rust()
    project.write(
        "lib.rs", "#[no_mangle] pub fn parity(a: &[u8]) -> u8 { a.iter().fold(0, |s, x| s ^ x) }"
    )
    project.record(
        "clang-22 -O2 -gline-tables-only -flto=thin -fuse-ld=lld-22 main.c mixed.c -o app &&"
        " rustc -O -Cdebuginfo=line-tables-only --crate-type lib --emit obj lib.rs",
        *("--collect", "bytes"),
    )
    lines = size(project, "line", "--function", "main")
    assert sum(row["bytes"] for row in lines) == project.symbol_sizes("app")["main"]
    inlinees = size(project, "inlinee", "--function", "parity")
    assert sum(row["bytes"] for row in inlinees) == project.symbol_sizes("lib.o")["parity"]
    assert "fold" in inlinees[0]["inlinee"]


def test_what_was_not_collected_is_a_row_and_updates_replace(project):
    need_llvm(22)
    project.record("clang-22 -O2 -c loops.c mixed.c", "--collect", "+bytes")
    project.record("clang-22 -O1 -c mixed.c", "--update", "--collect", "time")
    answer = project.json("size", "--by", "file")
    files = {row["location"]: row["bytes"] for row in answer["rows"]}
    assert files["(not collected)"] == sum(project.symbol_sizes("mixed.o").values())
    assert "mixed.c" not in files and "--collect +bytes" in answer["warnings"][0]


def test_variable_of_a_command_that_compiles_and_links_has_its_module(project):
    need_llvm(22)
    project.write("one.c", "char big[50000];\nint main(int count) { return big[count]; }\n")
    project.record("clang-22 -w -O2 one.c -o app")
    assert re.search(r"bss +big +one\.c", project.optscope("size").stdout)
    project.write("optscope.db", "junk")
    assert "the recording was not used" in project.optscope("size", "--binary", "app").stderr
