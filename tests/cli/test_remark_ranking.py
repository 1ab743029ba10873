"""Which remarks `remarks` lists first, and which it hides."""

from harness import need_llvm

# The inner loop keeps more values than x86-64 has registers.
SPILLS = (
    "int main(int count, char **words) {\n"
    + "".join(f"  unsigned v{i} = count + {i};\n" for i in range(20))
    + "  for (int i = 0; i < 300 * count; i++)\n"
    + "    for (int j = 0; j < 300 * count; j++)\n"
    + "      for (int k = 0; k < 100 * count; k++) {\n"
    + "".join(f"        v{i} = v{i} * v{(i + 1) % 20} + k;\n" for i in range(20))
    + "      }\n"
    + "  for (int i = 0; i < 20000000 * count; i++)\n"
    + "    v0 = v0 * v0 + i;\n"
    + "  return v0 == 7;\n}\n"
)


def test_notes_of_the_register_allocator_follow_the_hot_misses(project):
    need_llvm(22)
    project.write("a.c", SPILLS)
    project.record("clang-22 -O2 -g -fno-slp-vectorize a.c -o app")
    project.optscope("profile", "--", "./app")
    hot = [row for row in project.remarks() if row["samples"] and row["kind"] != "passed"]
    passes = [row["pass"] for row in hot]
    assert passes.count("loop-vectorize") >= 4 and "regalloc" in passes
    assert passes == sorted(passes, key=lambda name: name == "regalloc")
    notes = [row["message"] for row in hot if row["pass"] == "regalloc"]
    assert all("spills" in note or "reloads" in note for note in notes)
    every = [row["message"] for row in project.remarks("--pass", "regalloc")]
    assert any(
        "in loop" in note and "spills" not in note and "reloads" not in note for note in every
    )


def test_automatic_initialization_is_shown(project):
    need_llvm(22)
    project.write(
        "a.c", "void use(char *, long *);\nvoid f(void) { char b[4096]; long x; use(b, &x); }"
    )
    project.record("clang-22 -O2 -ftrivial-auto-var-init=zero -c a.c")
    rows = {row["name"]: row for row in project.remarks()}
    assert sorted(rows) == ["AutoInitIntrinsicCall", "AutoInitStore"]
    assert "4096 bytes" in rows["AutoInitIntrinsicCall"]["message"]
    assert "uninitialized" in rows["AutoInitIntrinsicCall"]["advice"]
