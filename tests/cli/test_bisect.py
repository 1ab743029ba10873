"""`bisect`, on small programs whose faulty lines are marked in their sources."""

import json
import re
import signal
import subprocess

import pytest
from harness import OPTSCOPE, in_matrix_unless, need, need_llvm, need_rust, need_zig, wait_for

MAKEFILE = """\
CC = clang-22
CFLAGS = -O2
OBJECTS = {objects}
app: bisect/main.o $(OBJECTS)
\t$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@
static: bisect/main.o $(OBJECTS)
\tar rc libcheck.a $(OBJECTS)
\t$(CC) $< libcheck.a -o app
shared: bisect/main.o $(OBJECTS)
\t$(CC) -shared $(OBJECTS) -o libcheck.so
\t$(CC) $< $(CURDIR)/libcheck.so -o app
"""

THIN = "CFLAGS='-O2 -flto=thin' LDFLAGS='-fuse-ld=lld-22 -Wl,--thinlto-cache-dir=cache'"
FULL = "CFLAGS='-O2 -flto' LDFLAGS=-fuse-ld=lld-22"


@pytest.fixture(autouse=True)
def _has_clang():
    need_llvm(22)
    need("make")


def lay_out(project, *sources):
    project.write("Makefile", MAKEFILE.format(objects=" ".join(f"{s}.o" for s in sources)))


def marked_lines(project, source):
    lines = (project / source).read_text().splitlines()
    return {number for number, line in enumerate(lines, 1) if line.endswith("// fault")}


def bisect(project, *arguments, test=("./app",), **options):
    done = project.optscope("bisect", "--json", *arguments, "--", *test, **options)
    return json.loads(done.stdout)


def only_row(project, *arguments, **options):
    (row,) = bisect(project, *arguments, **options)["rows"]
    return row


def files_of(project):
    return {
        p: (p.read_bytes(), p.stat().st_mtime_ns) for p in project.path.rglob("*") if p.is_file()
    }


KINDS = {
    "overflow": ("would_overflow", "signed-overflow", "-fwrapv"),
    "null": ("describe", "null-check", "-fno-delete-null-pointer-checks"),
    "uninitialized": ("contains", "uninitialized", "-ftrivial-auto-var-init=zero"),
    "endless": ("spin", "no-side-effect", "-fno-finite-loops"),
    "shift": ("bit", "other", "-fsanitize=address,undefined"),
    "waiting": ("check", "no-side-effect", None),
}


@pytest.mark.parametrize("name", in_matrix_unless({"uninitialized", "endless"}, KINDS))
def test_each_kind_ends_at_its_line(project, name):
    lay_out(project, f"bisect/{name}")
    answer = bisect(project, "--with", "make")
    row = answer["rows"][0]
    assert (row["function"], row["kind"], row["confirmed_by"]) == KINDS[name]
    assert row["module"] == row["file"] == f"bisect/{name}.c"
    assert {line["line"] for line in row["lines"]} == marked_lines(project, row["file"])
    assert answer["failure"].startswith("hangs") == (name == "waiting")


def test_recorded_build_is_bisected_and_left_alone(project):
    lay_out(project, "bisect/aliasing")
    project.record(["make"])
    before = files_of(project)
    done = project.optscope("bisect", "--", str(project / "app"))
    assert files_of(project) == before and not list(project.tmp.iterdir())
    assert done.stdout.startswith("bisect/aliasing.c:19, in reset: the same memory is accessed")
    assert "With -fno-strict-aliasing the test passes." in done.stdout
    assert re.search(r"^  - +%\w+ = load i16", done.stdout, re.M)
    assert "the failure needs bisect/aliasing.c (of 2 modules)" in done.stderr

    # LLVM's own bisection, which has only this one module to count in, blames the same pass.
    def compile_up_to(limit):
        flags = f"-O2 -mllvm -opt-bisect-limit={limit}"
        command = f"clang-22 {flags} -c bisect/aliasing.c && clang-22 aliasing.o bisect/main.o"
        return project.run(f"{command} && ./a.out", status=None)

    passing, failing = 0, 64
    while failing - passing > 1:
        middle = (passing + failing) // 2
        passing, failing = (
            (passing, middle) if compile_up_to(middle).returncode else (middle, failing)
        )
    name = re.search(rf"pass \({failing}\) (\S+) on reset", compile_up_to(failing).stderr)[1]
    assert re.search(rf"^{name.replace('-', '')}(Pass)? on reset ", done.stdout, re.M | re.I)


def write_two_modules(project):
    """The fault shows only once `wraps` is inlined, which takes LTO."""
    project.write("wraps.c", "int wraps(int a, int b) {\n  return a + b < 0; // fault\n}\n")
    project.write(
        "user.c",
        "int wraps(int, int);\n"
        "__attribute__((noinline)) int use(unsigned a) { return wraps(a >> 1, 9); }\n"
        "int check(int one) { return !use(-one); }\n",
    )
    lay_out(project, "wraps", "user")


@pytest.mark.parametrize("flags", in_matrix_unless({THIN}, [THIN, FULL]), ids=["thin", "full"])
def test_culprit_inlined_by_the_linker(project, flags):
    need("ld.lld-22")
    write_two_modules(project)
    row = bisect(project, "--with", f"make {flags}")["rows"][0]
    assert (row["file"], row["line"], row["function"]) == ("wraps.c", 2, "wraps")
    assert (row["phase"], row["confirmed_by"]) == ("link", "-fwrapv")


@pytest.mark.matrix
@pytest.mark.parametrize("target", ["static", "shared"])
def test_culprit_in_a_library(project, target):
    lay_out(project, "bisect/null")
    row = only_row(project, "--with", f"make CFLAGS='-O2 -fPIC' {target}")
    assert {row["line"]} == marked_lines(project, "bisect/null.c")


@pytest.mark.matrix
def test_two_functions_that_fail_only_together(project):
    for name in "abcd":
        body = "x + 1 > x" if name in "bd" else "x == 0"
        project.write(f"{name}.c", f"int {name}(int x) {{\n  return {body};\n}}\n")
    project.write(
        "all.c",
        "int a(int), b(int), c(int), d(int);\n"
        "int check(int x) { x += 0x7ffffffe; return a(x) + b(x) + c(x) + d(x) == 2; }\n",
    )
    lay_out(project, "a", "b", "c", "d", "all")
    rows = bisect(project, "--with", "make")["rows"]
    found = sorted((row["module"], row["function"], row["line"]) for row in rows)
    assert found == [("b.c", "b", 2), ("d.c", "d", 2)] and all(row["pass"] for row in rows)


def write_program(project, library, check):
    project.write("lib.c", library)
    project.write("check.c", check)
    lay_out(project, "lib", "check")


@pytest.mark.matrix
def test_unrelated_sanitizer_report_does_not_replace_the_cause(project):
    write_program(
        project,
        "int f(int *restrict a, int *restrict b, const char *bytes) {\n"
        "  int tag = *(const int *)(bytes + 1);\n  *a = 1;\n  *b = 2;\n  return *a + tag;\n}\n",
        "int f(int *, int *, const char *);\n_Alignas(8) char z[16];\n"
        "int check(int x) { return f(&x, &x, z) != 2; }\n",
    )
    row = only_row(project, "--with", "make")
    assert (row["kind"], row["confirmed_by"]) == ("aliasing", None)
    assert "the parameter" in [line["role"] for line in row["lines"]]


@pytest.mark.matrix
def test_each_culprit_gets_its_own_cause(project):
    write_program(
        project,
        "int a(int x) { return x + 1 > x; }\n"
        "int b(int c) {\n  int r;\n  if (c) r = 42;\n  return r;\n}\n",
        "int a(int), b(int);\nint check(int x) { return (b(0) == 42) & a(0x7ffffffe + x); }\n",
    )
    rows = bisect(project, "--with", "make")["rows"]
    assert {r["function"]: r["kind"] for r in rows} == {
        "a": "signed-overflow",
        "b": "uninitialized",
    }


@pytest.mark.matrix
def test_allocation_that_fails_is_no_undefined_behaviour(project):
    write_program(
        project,
        "#include <stdlib.h>\nint fits(unsigned long n) {\n"
        "  void *p = malloc(n);\n  int ok = p != 0;\n  free(p);\n  return ok;\n}\n",
        "int fits(unsigned long);\nint check(int one) { return fits(-1ul / 2); }\n",
    )
    row = only_row(project, "--with", "make")
    assert (row["function"], row["line"], row["confirmed_by"]) == ("fits", 4, None)
    assert "allocation that the optimizer has left out" in row["cause"]


@pytest.mark.matrix
def test_one_stall_is_no_verdict(project):
    lay_out(project, "bisect/null")
    # The first ten runs check the two ends. This stalls in the next one that would pass.
    test = (
        "n=$XDG_CACHE_HOME/optscope/n; echo >>$n; ./app || exit 1;"
        " [ $(wc -l <$n) -le 10 ] || [ -e $n.stalled ] || { : >$n.stalled; sleep 60; }"
    )
    row = only_row(
        project, "--with", "make", "--timeout", "2", "--repro", "bug", test=["sh", "-c", test]
    )
    assert (project / project.env["XDG_CACHE_HOME"] / "optscope/n.stalled").exists()
    assert (row["function"], row["kind"]) == ("describe", "null-check")
    report = (project / "bug/report.md").read_text()
    assert "may miscompile" not in report and "fno-delete-null-pointer-checks" in report


def test_tests_that_cannot_be_bisected(project):
    lay_out(project, "bisect/null")
    for test, complaint in [
        ("true", "the test passes, so there is nothing to find"),
        ("echo broken; exit 3", "exits with code 3 even with every optional pass skipped"),
        # Only optscope's cache outlasts a run of the test.
        ("n=$XDG_CACHE_HOME/optscope/n; ./app || { echo >>$n; [ $(wc -l <$n) = 2 ]; }",
         "the test is flaky, so nothing can be blamed: on the same program it passed 1 of 5 runs"),
    ]:  # fmt: skip
        done = project.optscope("bisect", "--with", "make", "--", "sh", "-c", test, status=2)
        assert complaint in done.stderr and not done.stdout
        assert ("\n  broken" in done.stderr) == ("broken" in test)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "give the command that fails"),
        (["--", "true"], "there is no recorded build"),
        (["a.db", "--", "true"], "give two recordings"),
        (["--slower", "--", "true"], "--slower needs two recordings"),
        (["a.db", "b.db", "--", "true"], "a.db"),
        (["--with", "true", "--", "true"], "compiled nothing"),
        (["--with", "clang-22 bisect/main.c bisect/null.c", "--", "true"], "does not optimize"),
    ],
)
def test_misuse(project, arguments, complaint):
    assert complaint in project.optscope("bisect", *arguments, status=2).stderr


def test_resumes_and_compiles_only_what_changed(project):
    lay_out(project, "bisect/null")
    cache = project.env["XDG_CACHE_HOME"] + "/optscope"
    compiles = project / f"{cache}/compiles"
    build = f"make >>{compiles}"
    # This test waits in the first trial of the search for the pass.
    # It names its files by a variable, since a change of a named file would start the search again.
    test = "c=$XDG_CACHE_HOME/optscope; [ -e $c/go ] || [ $(grep -c null.c $c/compiles) -lt 7 ]"
    test += " || sleep 60; ./app"
    words = ["bisect", "--with", build, "--timeout", "100", "--json", "--", "sh", "-c", test]
    first = project.start([OPTSCOPE, *words], stderr=subprocess.PIPE, text=True)
    wait_for(lambda: compiles.exists() and compiles.read_text().count("null.c") >= 7)
    first.send_signal(signal.SIGINT)
    assert "resumes from here" in first.communicate()[1] and first.returncode == -signal.SIGINT
    project.write(f"{cache}/go", "")
    compiles.unlink()
    answer = json.loads(project.optscope(*words).stdout)
    assert answer["rows"][0]["function"] == "describe" and answer["resumed_trials"] >= 3
    assert compiles.read_text().count("main.c") <= 3 < answer["rows"][0]["trials"]


@pytest.mark.matrix
def test_goes_round_a_trial_that_does_not_build(project):
    lay_out(project, "bisect/null")
    builds = project.env["XDG_CACHE_HOME"] + "/optscope/builds"
    # The eighth build is the first in the search for the pass.
    broken = f"echo >>{builds}; make && [ $(wc -l <{builds}) != 8 ]"
    row = only_row(project, "--with", broken)
    assert {row["line"]} == marked_lines(project, "bisect/null.c") and row["trials"] > 8


def test_without_an_adapter(project):
    lay_out(project, "bisect/aliasing")
    answer = bisect(project, "--with", "make", env={"OPTSCOPE_TIER": "portable"})
    (row,) = answer["rows"]
    assert (row["function"], row["line"], row["kind"]) == ("reset", None, "aliasing")
    assert "load i16" in row["ir_before"] and "load i16" not in row["ir_after"]
    assert "without an adapter" in answer["warnings"][0]
    for limit, status in (row["step"] - 1, 0), (row["step"], 1):
        build = f"clang-22 -O2 -mllvm -opt-bisect-limit={limit} -c bisect/aliasing.c"
        project.run(f"{build} && clang-22 aliasing.o bisect/main.c && ./a.out", status=status)


@pytest.mark.matrix
def test_old_clang_confirms_an_uninitialized_read(project):
    need("clang-14")
    lay_out(project, "bisect/uninitialized")
    row = bisect(project, "--with", "make CC=clang-14")["rows"][0]
    assert (row["kind"], row["confirmed_by"]) == KINDS["uninitialized"][1:]


@pytest.mark.matrix
def test_zig(project):
    need_zig()
    project.write(
        "app.zig",
        "noinline fn grows(x: i32) bool {\n    return x + 1 > x;\n}\n"
        "export fn main(count: i32) i32 {\n"
        "    return @intFromBool(grows(0x7ffffffe + count));\n}\n",
    )
    build = "zig build-obj -OReleaseFast -fno-strip app.zig && clang-22 app.o -o app"
    row = bisect(project, "--with", build)["rows"][0]
    assert (row["file"], row["line"], row["kind"]) == ("app.zig", 2, "signed-overflow")


@pytest.mark.matrix
def test_static_clang_gets_its_line_from_a_sanitizer(project):
    lay_out(project, "bisect/overflow")
    row = only_row(project, "--with", "make", env={"OPTSCOPE_TIER": "arguments"})
    assert {row["line"]} == marked_lines(project, "bisect/overflow.c")
    assert row["confirmed_by"] == "-fwrapv"


@pytest.mark.matrix
def test_failure_without_undefined_behaviour_gets_a_reproducer(project):
    """Optimizing this correct program changes its answer, as a bug of LLVM would."""
    project.write(
        "known.c",
        "__attribute__((noinline)) int next(int x) {\n"
        "  int step = 4;\n"
        "  return __builtin_constant_p(step) + x;\n"
        "}\n"
        "int check(int one) { return next(one) != 1; }\n",
    )
    lay_out(project, "known")
    answer = bisect(project, "--with", "make")
    (row,) = answer["rows"]
    assert (row["function"], row["kind"]) == ("next", None)
    assert "may be a bug of LLVM" in row["evidence"] and answer["reproducer"] == "repro"
    project.run("repro/run.sh")


@pytest.mark.matrix
def test_cargo_with_a_dependency(project):
    need_rust()
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    project.write("Cargo.toml", manifest.format("app") + '[dependencies]\nlib = {path = "lib"}\n')
    project.write("lib/Cargo.toml", manifest.format("lib"))
    project.write(
        "lib/src/lib.rs",
        "#[inline(never)]\n"
        "pub fn both(a: &mut i32, b: &mut i32) -> i32 {\n"
        "    *a = 1;\n    *b = 2;\n    *a\n}\n",
    )
    project.write(
        "src/main.rs",
        "fn main() {\n    let mut x = 0;\n    let p = std::hint::black_box(&raw mut x);\n"
        "    assert_eq!(unsafe { lib::both(&mut *p, &mut *p) }, 2);\n}\n",
    )
    row = only_row(
        project, "--with", "cargo build --release --offline", test=["target/release/app"]
    )
    assert (row["module"], row["function"], row["line"]) == ("lib/src/lib.rs", "lib::both", 5)
    assert row["kind"] == "aliasing" and not (project / "target").exists()
