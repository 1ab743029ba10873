"""`replay` calls a module exact only if clang's object file comes out the same."""

import pytest
from harness import need_llvm

SOURCE = "int table[10];\nint at(int i) { return table[i]; }\n"


@pytest.mark.parametrize(
    ("flags", "is_same"), [("", True), ("-fno-sanitize-address-use-odr-indicator", False)]
)
def test_the_globals_of_a_sanitizer(project, flags, is_same):
    need_llvm(22)
    project.write("a.c", SOURCE)
    project.record(f"clang-22 -O2 -fsanitize=address {flags} -c a.c")
    done = project.optscope("replay", "a.c", "--object", "again.o", status=0 if is_same else 1)
    assert ((project / "a.o").read_bytes() == (project / "again.o").read_bytes()) == is_same
    assert ("its functions are the same" in done.stdout) != is_same
