"""`diff` reports code that changed although its size and its remarks did not."""

from harness import need, need_llvm

STEP = """\
char *step(char **cursor, short **words, char *at) {
  *cursor = at;
  *words += 8;
  return *cursor;
}
int same(int x) { return x + 1; }
"""


def record_both(project, old, new):
    project.write("step.c", STEP)
    for name, compiler in (("old", old), ("new", new)):
        project.record(f"{compiler} -O2 -c step.c -o {name}.o", "-o", f"{name}.db")
    assert project.symbol_sizes("old.o") == project.symbol_sizes("new.o")
    rows = project.json("diff", "old.db", "new.db")["rows"]
    return [row for row in rows if row["change"] != "time"]


def reloads(project, name):
    return "movq\t(%rdi)" in project.run(f"llvm-objdump-22 -d {name}.o").stdout


def test_a_reload_that_finer_alias_tags_remove(project):
    need_llvm(22)
    (row,) = record_both(project, "clang-22 -fno-pointer-tbaa", "clang-22")
    assert reloads(project, "old") and not reloads(project, "new")
    assert (row["change"], row["function"], row["direction"]) == ("code", "step", "changed")
    assert "the optimizer leaves 6 -> 5 IR instructions" in row["cause"]
    assert "now without -fno-pointer-tbaa" in row["cause"]
    first = project.json("diff", "old.db", "new.db", "--function", "step")["rows"][0]
    assert first["pass"] == "(input)" and "type-based alias tags: 1 -> 4" in first["cause"]


def test_the_same_between_two_versions_of_clang(project):
    need_llvm(22)
    need("clang-15")
    (row,) = record_both(project, "clang-15", "clang-22")
    assert reloads(project, "old") and not reloads(project, "new")
    assert row["function"] == "step" and "6 -> 5 IR instructions (LLVM 15" in row["cause"]


def test_other_operands_alone(project):
    need_llvm(22)
    project.write("a.c", "int scale(int x) { return x * (__FINITE_MATH_ONLY__ ? 77 : 99); }")
    project.record("clang-22 -O2 -c a.c", "-o", "old.db")
    project.record("clang-22 -O2 -ffinite-math-only -c a.c", "-o", "new.db")
    rows = project.json("diff", "old.db", "new.db")["rows"]
    assert [row["function"] for row in rows if row["change"] == "code"] == ["scale"]


def test_other_operands_between_two_versions_of_clang(project):
    need_llvm(22)
    need("clang-15")
    project.write(
        "a.c",
        "int scale(int x) { return x * (__clang_major__ > 15 ? 77 : 99); }\n"
        "int same(int x) { return x * 77; }\n",
    )
    for name, compiler in (("old", "clang-15"), ("new", "clang-22")):
        project.record(f"{compiler} -O2 -c a.c", "-o", f"{name}.db")
    answer = project.json("diff", "old.db", "new.db")
    assert [row["function"] for row in answer["rows"] if row["change"] == "code"] == ["scale"]
    assert "may have other instructions" not in "".join(answer["warnings"])


def test_another_input_with_the_same_code(project):
    need_llvm(22)
    project.write("a.c", "int first(int x) { int y; y = x; return y; }")
    project.record("clang-22 -O2 -c a.c", "-o", "old.db")
    project.record("clang-22 -O2 -ftrivial-auto-var-init=zero -c a.c", "-o", "new.db")
    (row,) = [r for r in project.json("diff", "old.db", "new.db")["rows"] if r["change"] != "time"]
    assert row["change"] == "input" and "its code is the same" in row["cause"]
