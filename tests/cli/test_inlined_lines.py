"""Code that was inlined at a line counts as that line's, and a diff can span two stages. The
expected values are read from what clang itself emits."""

import re

import pytest
from harness import need, need_julia, need_llvm

LIBRARY = """static inline int scale(int x) { return x * 7 ^ x >> 3; }
static inline int mix(int x, int y) { return scale(x) / y + 11; }
"""
USER = """#include "library.h"
int use(int *out, int x, int y) {
  int mixed = mix(x, y);
  *out = mixed;
  return x - y;
}
"""


def instructions_from(ir, line):
    """How many instructions have their outermost location on that line."""
    locations = dict(re.findall(r"(?m)^(!\d+) = (?:distinct )?!DILocation\((.*)\)$", ir))

    def outermost(node):
        call = re.search(r"inlinedAt: (!\d+)", locations[node])
        return outermost(call[1]) if call else int(re.match(r"line: (\d+)", locations[node])[1])

    return [outermost(node) for node in re.findall(r"(?m)^  .*!dbg (!\d+)", ir)].count(line)


@pytest.mark.parametrize("collect", ["+inputs", "+ir"])
def test_blame_follows_what_was_inlined_at_a_line(project, collect):
    need_llvm(22)
    project.write("library.h", LIBRARY)
    project.write("use.c", USER)
    ir = project.run("clang-22 -O2 -gline-tables-only -S -emit-llvm use.c -o -").stdout
    project.record("clang-22 -O2 -c use.c", "--collect", collect)
    rows = project.json("blame", "use.c:3")["rows"]
    assert [row["left"] for row in rows if row["form"] == "ir"][-1] == instructions_from(ir, 3) == 5
    (inlining,) = [row for row in rows if row["event"] == "inlined"]
    assert inlining["instructions"] == inlining["diff"].count("\n+") and "sdiv" in inlining["diff"]
    assert any("IDIV" in row["diff"] for row in rows if row["form"] == "mir")
    assert not any("sdiv" in row["diff"] for row in project.json("blame", "use.c:4")["rows"])
    # A line in the middle of the inlined calls has those below it too.
    middle = project.json("blame", "library.h:2", "--function", "use")["rows"]
    assert [row["left"] for row in middle if row["form"] == "ir"][-1] == 5


def test_a_julia_line_has_the_instructions_of_the_operators_on_it(project):
    need_julia()
    other = "other(v) = sum(x -> x * x, v)\nother([1.0])\n"  # whose IR is not recorded
    blend = "function blend(x, y)\n  z = x * y\n  z + 1.5\nend\nblend(1.0, 2.0)\n"
    project.write("a.jl", blend + other)
    project.record("julia --startup-file=no a.jl", "--collect", "+ir", "--ir-filter", "blend")
    diffs = "".join(row["diff"] for row in project.json("blame", "a.jl:2")["rows"])
    assert "fmul" in diffs and "fadd" not in diffs
    refusal = project.optscope("ir", "blend", "--asm", status=2).stderr
    assert "+ir" not in refusal and "last step" in refusal
    assert "+ir" not in project.optscope("repro", "blend", status=2).stderr


@pytest.mark.parametrize("lto", ["thin", "full"])
def test_a_diff_across_the_link_has_only_what_changed(project, lto):
    need_llvm(22)
    need("ld.lld-22")
    project.record(f"clang-22 -O2 -flto={lto} -fuse-ld=lld -shared -fPIC loops.c -o a.so")

    def text(*words):
        return project.json("ir", "brighten", *words)["rows"][0]["text"]

    def instructions(lines, start):
        found = [line[len(start) :] for line in lines.splitlines() if line.startswith(start + "  ")]
        return sorted(re.sub(r"%\d+", "%", line) for line in found)

    steps = project.json("history", "brighten")["rows"]
    linked = next(row["step"] for row in steps if row["phase"] != "pre-link")
    assert steps[linked - 1]["pass"] == "(link)"
    before, after = (instructions(text("--step", str(step)), "") for step in [linked - 1, linked])
    diff = text("--step", str(linked), "--diff")
    assert len(before) > 10
    assert instructions(diff, "-") == [line for line in before if line not in after]
    assert instructions(diff, "+") == [line for line in after if line not in before]
    # From the front end's IR to the link's last, the `ret` is the same instruction.
    assert "   ret void" in text("--diff", "--context", "100")
