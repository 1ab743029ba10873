"""`remarks`, `annotate` and `compile`."""

import os
import pty
import shutil
import sqlite3
from collections import Counter

import pytest
from harness import OPTSCOPE, need, need_llvm

SUM = (
    "static inline float sum(const float *a, int n) {\n  float s = 0;\n"
    "  for (int i = 0; i < n; i++)\n    s += a[i];\n  return s;\n}\n"
)


@pytest.fixture(autouse=True)
def clang():
    need_llvm(22)


@pytest.fixture
def loops(project):
    project.record("clang-22 -O2 -c loops.c")
    return project


def test_misses_come_first_and_noise_is_counted(loops):
    answer = loops.json("remarks")
    rows, everything = answer["rows"], loops.remarks("--all")
    assert rows[0]["pass"] == "loop-vectorize" and rows[-1]["kind"] == "passed"
    assert sum(row["count"] for row in rows) + answer["hidden"] == len(everything)
    assert {"asm-printer", "prologepilog"} <= {r["pass"] for r in everything} - {
        r["pass"] for r in rows
    }
    assert f"({answer['hidden']} remarks hidden" in loops.optscope("remarks").stdout
    assert sum(row["count"] for row in loops.remarks("--hidden")) == len(everything)
    assert loops.json("remarks", "-n", "5") == {
        **answer,
        "rows": rows[:5],
        "omitted": len(rows) - 5,
    }
    misses = {row["function"]: row["line"] for row in loops.remarks("--name", "MissedDetails")}
    assert misses == {"brighten": 3, "dot": 8, "prefix": 13, "roots": 18}


@pytest.mark.parametrize(
    "arguments, test",
    [
        (["--kind", "missed,passed"], lambda r: r["kind"] != "analysis"),
        (["--pass", "LICMPass"], lambda r: r["pass"] == "licm"),
        (["--pass", "prolog-epilog"], lambda r: r["pass"] == "prologepilog"),
        (["--pass", "unro"], lambda r: r["pass"] == "loop-unroll"),
        (["--function", "dot"], lambda r: r["symbol"] == "dot"),
        (["./loops.c:3:5"], lambda r: r["line"] == 3),
        (["project/loops.c:8-9"], lambda r: r["line"] in (8, 9)),
    ],
)
def test_filters(loops, arguments, test):
    expected = [row for row in loops.remarks("--all") if test(row)]
    assert loops.remarks("--all", *arguments) == expected != []


@pytest.mark.parametrize("by", ["pass", "name", "kind", "file", "function", "module"])
def test_groups_add_up(loops, by):
    groups = loops.remarks("--by", by, "--all")
    assert {row[by]: row["count"] for row in groups} == Counter(
        r[by] for r in loops.remarks("--all")
    )
    assert all(r["count"] == r["passed"] + r["missed"] + r["analysis"] for r in groups)


def test_sql_has_the_same_remarks(loops):
    keys = "kind, pass, name, function, file, line, column, message, hotness, phase"
    rows = [{key: row[key] for key in keys.split(", ")} for row in loops.remarks("--all")]
    assert loops.sql(f"SELECT {keys} FROM remarks") == rows


def test_copies_are_folded_and_foreign_files_hidden(project):
    for folder in (".", "sys", "third_party/x"):
        project.write(f"{folder}/sum.h", SUM)
    for name in "ab":
        project.write(
            f"{name}.c",
            "#include <sum.h>\n"
            + "".join(
                f"float {name}{n}(float *a, int n) {{ return sum(a, n) + {n}; }}\n" for n in (1, 2)
            ),
        )
    project.record("clang-22 -O2 -I. -c a.c b.c")
    (row,) = project.remarks("--name", "MissedDetails")
    assert (row["location"], row["count"]) == ("sum.h:3:3", 4)
    assert project.summary()["sources"] == 3
    for flag in ("-isystem sys", "-I third_party/x"):
        project.record(f"clang-22 -O2 {flag} -c a.c", "--fresh")
        assert {row["file"] for row in project.remarks()} == {f"{project}/a.c"}
        moved = project.remarks("--name", "MissedDetails")
        assert [row["line"] for row in moved] == [2, 3]
        assert moved[0]["text"].endswith(f"{flag.split()[1]}/sum.h:3)")
        assert project.remarks("sum.h", "--name", "MissedDetails")[0]["count"] == 2


def test_functions_of_one_name_are_not_folded(project):
    for name in "ab":
        project.write(
            f"{name}.c",
            "static __attribute__((noinline)) int f(int x) { return x * x; }\n"
            f"int {name}(int x) {{ return f(x); }}\n",
        )
    project.record("clang-22 -O2 -fopenmp -c a.c b.c")  # which has no locations
    assert [r["key"] for r in project.remarks("--function", "f", "--name", "StackSize")] == [
        "a.c:f",
        "b.c:f",
    ]


def test_a_path_must_name_one_file(project):
    for folder in ("x", "y"):
        project.write(f"{folder}/loops.c", (project / "loops.c").read_text())
    project.record("clang-22 -O2 -c x/loops.c && clang-22 -O2 -c y/loops.c")
    assert "x/loops.c, y/loops.c" in project.optscope("remarks", "loops.c", status=2).stderr
    assert project.remarks("x") == project.remarks("x/loops.c") != []
    assert "no remark points to 'z.c'" in project.optscope("remarks", "z.c").stderr
    assert "no remark points to" in project.optscope("annotate", "z.c", status=2).stderr


def test_annotate_needs_only_the_recording(loops, tmp_path):
    source = (loops / "loops.c").read_text().splitlines()
    shutil.move(loops / "optscope.db", tmp_path / "moved.db")
    loops.write("loops.c", "something else\n")
    lines = loops.optscope(
        "annotate", "loops.c", "-i", str(tmp_path / "moved.db")
    ).stdout.splitlines()
    numbered = {int(line[11:17]): line for line in lines[1:-1] if line[11:17].strip()}
    assert [line[20:] for line in numbered.values()] == source
    assert "V4x2" in numbered[22][:11] and numbered[8].startswith("U4 ")
    caret = lines[lines.index(numbered[9]) + 1]
    assert caret.index("^ analysis: loop not vectorized") == numbered[9].index("+=")


def test_carets_under_tabs_and_wide_characters(project):
    text = "\ufeffstatic int g(int x) { return x; }\r\nint f(int x) {\r\n"
    text += "\t/*\u6f22\u00e9\x1b*/\treturn g(x);\r\n}"
    (project / "a.c").write_bytes(text.encode())
    project.record("clang-22 -O2 -c a.c")
    lines = project.optscope("annotate", "a.c").stdout.split("\n")
    assert lines[1].endswith("| static int g(int x) { return x; }")
    assert lines[3].startswith("I ") and lines[3].endswith("/*\u6f22\u00e9\\x1b*/     return g(x);")
    assert lines[4].index("^") == lines[3].index("g(x)") + 1  # one character takes two cells


def test_colour_only_on_a_terminal(loops):
    assert "\x1b" not in loops.optscope("annotate", "loops.c:22").stdout
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "NO_COLOR": ""}
    assert loops.start([OPTSCOPE, "annotate", "loops.c:22"], env, stdout=theirs).wait() == 0
    os.close(theirs)
    assert b"\x1b[32m^ passed: vectorized loop" in os.read(ours, 4096)
    os.close(ours)


def test_context(loops):
    def lines(*arguments):
        return [row["line"] for row in loops.json("annotate", *arguments)["rows"]]

    assert lines("loops.c:13") == list(range(10, 17))
    assert lines("loops.c:5-7") == [5, 6, 7]
    assert lines("loops.c", "-C", "1", "--name", "MissedDetails") == [
        2,
        3,
        4,
        7,
        8,
        9,
        12,
        13,
        14,
        17,
        18,
        19,
    ]


def test_without_sources(project):
    project.record("clang-22 -O2 -c loops.c", "--no-sources")
    assert "no source text" in project.optscope("summary").stdout
    done = project.optscope("annotate", "loops.c")
    assert "--source-root" in done.stderr and "vectorized loop" in done.stdout
    assert "im->px" not in done.stdout
    assert "im->px" in project.optscope("annotate", "loops.c", "--source-root", ".").stdout


def test_an_update_replaces_remarks_and_sources(project):
    project.record("clang-22 -O2 -c loops.c mixed.c")
    before = project.remarks("--all", "mixed.c")
    project.write("loops.c", "\n" + (project / "loops.c").read_text())
    project.record("clang-22 -O2 -c loops.c", "--update")
    assert [row["line"] for row in project.remarks("loops.c", "--name", "Vectorized")] == [23]
    assert "for (" in project.json("annotate", "loops.c:23-23", "-C", "0")["rows"][0]["source"]
    assert project.remarks("--all", "mixed.c") == before


@pytest.mark.parametrize("table", ["remark_block", "source"])
def test_damage_is_an_error(loops, table):
    with sqlite3.connect(loops / "optscope.db") as database:
        (data,) = database.execute(f"SELECT data FROM {table}").fetchone()
        database.execute(f"UPDATE {table} SET data = ?", [data[:40] + b"\xff" + data[41:]])
    assert "is damaged" in loops.optscope("annotate", "loops.c", status=2).stderr


@pytest.mark.parametrize("form", ["-c", "-S"])
def test_compile_makes_a_working_object(project, major, form):
    need(f"clang-{major}")
    front_end = f"clang-{major} -O2 -gline-tables-only -Xclang -disable-llvm-passes -emit-llvm"
    project.run(f"{front_end} {form} mixed.c -o mixed.ir && clang-22 -O2 main.c mixed.c -o plain")
    project.optscope("compile", "mixed.ir", "--object", "ours.o", "-O3")
    project.run("clang-22 -O2 main.c ours.o -o ours")
    plain = project.run("./plain", status=None)
    assert project.run("./ours", status=plain.returncode).stdout == plain.stdout
    (module,) = project.top("module")
    assert (module["host"], module["opt_level"]) == ("optscope", "O3")
    assert module["llvm_version"].startswith(f"{major if form == '-c' else 22}.")
    sizes = {row["symbol"]: row["code_bytes"] for row in project.functions() if row["code_bytes"]}
    assert sizes == project.symbol_sizes("ours.o") and project.remarks("mixed.c")


def test_compile_options(project):
    def width(*flags):
        project.optscope("compile", "loops.bc", "--object", "a.o", *flags)
        return project.json("annotate", "loops.c:22", "-C", "0")["rows"][0]["vector_width"]

    project.run("clang-22 -O2 -g -Xclang -disable-llvm-passes -emit-llvm -c loops.c")
    assert (width(), width("--cpu", "skylake"), width("-O1")) == ("4", "8", None)
    assert width("--features", "+avx2") == "8"
    assert width("--target", "aarch64-linux-gnu") == "4"
    assert b"\xb7\x00" == (project / "a.o").read_bytes()[18:20]  # ELF's number for AArch64
    project.optscope("compile", "loops.bc", "--object", "a.o", "--passes", "function(sroa,gvn)")
    ran = {
        r["pass"] for r in project.top("pass") if r["stage"] == "optimizer" and r["kind"] == "pass"
    }
    assert ran == {"SROAPass", "GVNPass"}


@pytest.mark.parametrize(
    "text, flags, complaint",
    [
        ("define i32 @f() {\n  ret i64 1\n}", [], "a.ll:2:7: value doesn't match"),
        ("", ["--passes", "nonsense"], "unknown pass name 'nonsense'"),
        ("", ["--cpu", "abacus"], "has no CPU 'abacus'"),
        ("", ["--target", "pdp11"], "cannot compile for the target"),
        ("", ["-O7"], "-O takes"),
        ("", ["--llvm", "3"], "this needs LLVM 3"),
        ('module asm "nonsense"', [], "invalid instruction"),
    ],
)
def test_compile_errors(project, text, flags, complaint):
    project.write("a.ll", text)
    assert (
        complaint in project.optscope("compile", "a.ll", "--object", "a.o", *flags, status=2).stderr
    )
    assert not (project / "a.o").exists()


def test_empty_answers_say_why(project):
    project.record("clang-22 -O2 -c loops.c", "--remarks-filter", "licm")
    assert "passed --remarks-filter 'licm'" in project.optscope("remarks", "loops.c:8").stderr
    assert "with a profile" in project.optscope("remarks", "--min-hotness", "1").stderr
    assert "only 33 lines" in project.optscope("annotate", "loops.c:99").stderr
    project.record("clang-22 -O2 -w -fdiagnostics-hotness-threshold=9 -c loops.c")
    assert "a hotness threshold of its own" in project.warnings()


def test_a_loop_that_fares_differently_in_two_instances(project):
    project.write(
        "a.cpp",
        "template <class T> T sum(T *a, int n) {\n  T s = 0;\n"
        "  for (int i = 0; i < n; i++) s += a[i];\n  return s;\n}\n"
        "template int sum(int *, int);\ntemplate float sum(float *, int);\n",
    )
    project.record("clang++-22 -O2 -c a.cpp")
    listing = project.optscope("annotate", "a.cpp:3").stdout
    assert "not vectorized [loop-vectorize, in float sum<float>(float*, int)]" in listing
    assert "count: 2) [loop-vectorize, in int sum<int>(int*, int)]" in listing
