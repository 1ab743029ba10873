"""A variable counts for its module even when no object file is left to tell which that is."""

import pytest
from harness import need, need_llvm, need_rust

SOURCES = {
    "first.c": """\
extern int only_data[300], second_global[20];
int first_global[10];
static int twin[100];
int second(int);
int main(int n, char **v) {
  static int calls[7];
  return twin[n]++ + calls[n]++ + first_global[n]++ + only_data[n]++ + second(n);
}
""",
    "second.c": """\
int second_global[20] = {1};
static int twin[200];
int second(int n) { return twin[n]++ + second_global[n]++; }
""",
    "data.c": "int only_data[300] = {2};\n",
    # Another program, with the same names and sizes.
    "other.c": "int first_global[10];\nint main(int n, char **v) { return first_global[n]++; }\n",
}


@pytest.mark.parametrize(
    "flags, apart",
    [
        ("", False),
        ("-flto=thin -fuse-ld=lld-22", False),
        ("-flto=thin -fuse-ld=lld-22 -rdynamic", True),
        ("-flto=full -fuse-ld=lld-22", False),
        ("-flto=full -fuse-ld=lld-22", True),
    ],
)
def test_each_variable_of_c_has_its_module(project, flags, apart):
    need_llvm(22)
    need("ld.lld-22")
    for name, text in SOURCES.items():
        project.write(name, text)
    clang, suffix = f"clang-22 -w -O1 {flags}", "o" if apart else "c"
    project.record(
        (f"{clang} -c {' '.join(SOURCES)} && " if apart else "")
        + f"{clang} other.{suffix} -o other && "
        + f"{clang} first.{suffix} second.{suffix} data.{suffix} -o app"
    )
    rows = project.json("size", "--by", "symbol")["rows"]
    found = {
        (row["binary"], row["bytes"] // 4, row["module"])
        for row in rows
        if row["kind"] in ("data", "bss") and row["bytes"] > 8
    }
    assert found == {
        ("app", 7, "first.c"),
        ("app", 10, "first.c"),
        ("app", 100, "first.c"),
        ("app", 20, "second.c"),
        ("app", 200, "second.c"),
        ("app", 300, "data.c"),
        ("other", 10, "other.c"),
    }


def test_a_static_of_rust_has_its_crate(project):
    need_rust()
    project.write(
        "tables.rs",
        "#[no_mangle] pub static TABLE: [u8; 5000] = [3; 5000];\n"
        "fn main() { std::hint::black_box(&TABLE); }\n",
    )
    project.record("rustc -O tables.rs")
    (row,) = project.json("size", "--by", "package", "--function", "TABLE")["rows"]
    assert (row["package"], row["data_bytes"]) == ("tables.rs", 5000)
