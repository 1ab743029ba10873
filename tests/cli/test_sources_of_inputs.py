"""A recording with inputs and no remarks holds the sources that its modules have code from."""

import pytest
from test_sources_read import LOOP, stored

INPUTS = ("--collect", "time,inputs")


@pytest.fixture
def tree(project):
    project.write("inc/a.h", "static " + LOOP)
    project.write("types.h", "typedef float real;\n")
    project.write("notes.env", "TOKEN=abc\n" * 5)
    project.write(
        "a.c",
        '#include "inc/a.h"\n#include "types.h"\nreal f(real *a, int n) { return total(a, n); }\n'
        '#line 1 "notes.env"\nint g(int x) { return x / 3; }\n',
    )
    return project


@pytest.mark.parametrize("flags", ["", "-g"])
def test_only_files_that_the_compiler_read_are_stored(tree, major, flags):
    tree.record(f"clang-{major} -O2 {flags} -c a.c", *INPUTS)
    assert stored(tree) == ["a.c", "inc/a.h"]
    assert "such as notes.env, is left out" in tree.warnings()
    (tree / "inc/a.h").unlink()
    assert "s += a[i]" in tree.optscope("annotate", "inc/a.h").stdout


def test_blame_gives_what_it_gives_with_remarks(tree, major):
    answers = []
    for options in ((), INPUTS):
        tree.record(f"clang-{major} -O2 -c a.c", *options)
        answers.append(tree.json("blame", "a.h:3"))
    assert answers[0]["rows"] and answers[0] == answers[1]


@pytest.mark.parametrize("options", [("--collect", "time"), (*INPUTS, "--no-sources")])
def test_no_text_is_stored_unless_it_is_wanted(tree, major, options):
    tree.record(f"clang-{major} -O2 -g -c a.c", *options)
    assert stored(tree) == [] and "left out" not in tree.warnings()


def test_an_update_keeps_the_sources_of_other_modules(tree, major):
    tree.write("b.c", LOOP)
    tree.record(f"clang-{major} -O2 -c a.c b.c", *INPUTS)
    tree.record(f"clang-{major} -O2 -c b.c", "--update")
    assert stored(tree) == ["a.c", "b.c", "inc/a.h"]
