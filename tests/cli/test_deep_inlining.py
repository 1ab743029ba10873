"""What recording costs grows as the compile does, however long a chain of inlined calls is."""

import pytest
from harness import need_llvm

ALWAYS = "static inline __attribute__((always_inline))"


def write_chain(project, kind, length):
    lines = [f"{kind} int f0(int x) {{ return x * 3; }}"]
    lines += [f"{kind} int f{i}(int x) {{ return f{i - 1}(x) + 1; }}" for i in range(1, length)]
    project.write("a.c", "\n".join([*lines, f"int top(int x) {{ return f{length - 1}(x); }}\n"]))


def calls_in(remarks):
    """The calls that the remarks spell out, each of which LLVM had to format and we to store."""
    return sum(row["message"].count(" @ ") + len(row["inline_stack"]) for row in remarks)


def test_every_call_of_a_long_chain_has_its_remark(project, major):
    write_chain(project, ALWAYS, 600)
    project.assert_unchanged_by_recording(f"clang-{major} -O2 -c a.c", ["a.o"])
    remarks = project.remarks("--all", "--pass", "inline")
    assert sorted(row["line"] for row in remarks) == list(range(2, 602))
    assert all(row["message"].endswith(" top:0:25;") for row in remarks)
    assert calls_in(remarks) < 600 * 200 and project.warnings() == ""


def test_with_debug_information_some_remarks_are_skipped(project):
    need_llvm(22)
    write_chain(project, ALWAYS, 1000)
    project.assert_unchanged_by_recording("clang-22 -O2 -gline-tables-only -c a.c", ["a.o"])
    remarks = project.remarks("--all", "--pass", "inline")
    assert len(remarks) > 300 and calls_in(remarks) < 1000 * 100
    assert "more than 100 deep" in project.warnings()


@pytest.mark.parametrize("collect", ["remarks", "bytes"])
def test_locations_take_little_memory(project, collect):
    def peak_bytes(collected):
        project.record("clang-22 -O2 -c a.c", "--collect", collected)
        return project.sql("SELECT peak_bytes FROM process")[0]["peak_bytes"]

    need_llvm(22)
    write_chain(project, "static", 2000)
    assert peak_bytes(collect) < 1.4 * peak_bytes("time")
