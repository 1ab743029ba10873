"""Advice for C and C++ that once was false or missing. Each fix is given to the plain compiler."""

import shlex

import pytest
from harness import need, need_llvm


def ask(project, name, text, line, flags=""):
    need_llvm(22)
    project.write(name, text)
    project.record(f"clang-22 -O2 {flags} -c {name}")
    return project.json("why", f"{name}:{line}", "--loops")["rows"][0]


def remarks_after(project, name, row, flags=""):
    need("patch")
    project.run("patch -p1 --fuzz=0", input=row["patch"] or "")
    more = shlex.join(row["edit"]["flags"])
    return project.run(f"clang-22 -O2 {flags} {more} -Rpass=vectorize -c {name}").stderr


def test_a_method_whose_address_is_taken_keeps_its_type(project):
    text = """struct Counter {
  unsigned char *cells;
  int count;
  void add(int k) {
    for (int i = 0; i < count; i++)
      cells[i] += k;
  }
};
void (Counter::*step)(int) = &Counter::add;
"""
    row = ask(project, "counter.cpp", text, 5)
    assert row["verified"] and "__restrict" not in row["patch"]
    assert "unsigned char *local_cells = cells;" in row["patch"]
    assert any("does not compile" in each["result"] for each in row["experiments"])
    assert "vectorized loop" in remarks_after(project, "counter.cpp", row)


def test_the_data_of_a_container_from_a_header_is_hoisted(project):
    project.write(
        "image.h",
        "struct Bytes { char *at; long n; char *data() { return at; } long size() { return n; }\n"
        "  char &operator[](long i) { return at[i]; } };\n"
        "struct Image { Bytes pixels; void invert(); };\n",
    )
    text = """#include "image.h"
void Image::invert() {
  for (long i = 0; i < pixels.size(); i++)
    pixels[i] = ~pixels[i];
}
"""
    row = ask(project, "image.cpp", text, 3)
    assert row["verified"] and "= pixels.data();" in row["patch"]
    assert "vectorized loop" in remarks_after(project, "image.cpp", row)


SUM = """float total(const float *v, int n) {
  float s = 0;
  for (int i = 0; i < n; i++)
    s += v[i];
  return s;
}
"""


def test_a_pragma_that_a_flag_forbids_is_not_advised(project):
    flag = "-ffp-eval-method=source"
    row = ask(project, "sum.c", SUM, 3, flag)
    assert row["verified"] and "reassociate" not in row["patch"]
    assert "vectorized" in remarks_after(project, "sum.c", row, flag)


def test_the_flag_that_turns_the_vectorizer_off_is_undone_and_not_overruled(project):
    row = ask(project, "sum.c", SUM.replace("float", "int"), 3, "-fno-vectorize")
    assert row["verified"] and row["edit"] == {"patch": None, "flags": ["-fvectorize"]}


def test_a_scalar_call_in_a_vector_loop_is_no_fix(project):
    text = """double exp(double);
void decay(double *restrict out, const double *restrict t, int n) {
  for (int i = 0; i < n; i++)
    out[i] = exp(-t[i]);
}
"""
    row = ask(project, "decay.c", text, 3)
    assert row["verified"] and row["edit"]["flags"] == ["-fno-math-errno", "-fveclib=libmvec"]
    assert (
        "_ZGV"
        in project.run(f"clang-22 -O2 {shlex.join(row['edit']['flags'])} -S -o - decay.c").stdout
    )


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_rewrite_follows_the_files_tabs_and_line_endings(project, ending):
    lines = [
        "\ufefffloat a[999], b[999];",
        "void both(int n) {",
        "\tfor (int i = 1; i < n; i++) {",
        "\t\t// first",
        "\t\ta[i] = a[i - 1] + b[i]; // é",
        "\t\tb[i] *= 3;",
        "\t}",
        "}",
    ]
    need_llvm(22)
    (project / "odd name.c").write_bytes(ending.join(lines).encode())
    project.record("clang-22 -O2 -c 'odd name.c'")
    project.optscope("why", "odd name.c:3", "--patch", "fix.patch")
    project.run("patch -p1 --binary --fuzz=0 < fix.patch")
    lines[5:5] = ["\t}", lines[2]]
    assert (project / "odd name.c").read_bytes() == ending.join(lines).encode()


def test_on_a_recording_from_elsewhere_nothing_is_verified(project):
    row = ask(project, "sum.c", SUM, 3)
    assert row["verified"] and row["experiments"][-1]["scope"] == "compiler"
    project.optscope("export", "recording", "-o", "theirs.db")
    row = project.json("why", "-i", "theirs.db", "sum.c:3")["rows"][0]
    assert (row["status"], row["verified"]) == ("ir-only", False)
    assert "reassociate(on)" in row["patch"] and "not run again" in row["caveat"]
    assert "compiler" not in {each["scope"] for each in row["experiments"]}
