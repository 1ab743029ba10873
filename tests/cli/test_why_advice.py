"""No false "verified": each advice is applied to the source, and the real compiler is asked."""

import re
import shlex

import pytest
from harness import need, need_llvm, need_rust, need_zig
from why_cases import CXX, C, Case
from why_cases_rust_zig import RUST, ZIG


def compile_command(case, major, flags=(), as_ir=False):
    file, more = shlex.quote(case.file), f"{case.flags} {shlex.join(flags)}"
    if file.endswith(".rs"):
        emit = "llvm-ir=out.ll" if as_ir else "obj=out.o"
        debug = "-Cdebuginfo=line-tables-only"
        return f"rustc -O {debug} --crate-type lib --emit={emit} {file} {more}"
    if file.endswith(".zig"):
        emit = "-femit-llvm-ir=out.ll" if as_ir else ""
        cpu = "" if "-mcpu" in more else "-mcpu=x86_64"
        return f"zig build-obj -OReleaseFast -fno-strip {cpu} {file} {emit} {more}"
    emit = "-S -emit-llvm -fno-discard-value-names -o out.ll" if as_ir else "-c -o out.o"
    return f"clang-{major} -O2 {emit} {file} {more}"


def is_optimized(project, case, major, flags=()):
    """By the compiler's own IR, with no optscope and no remarks."""
    project.run(compile_command(case, major, flags, as_ir=True))
    text = (project / "out.ll").read_text()
    if case.callee:
        return not re.search(rf"\bcall .*@\w*{case.callee}", text)
    if case.fix == "lanes":
        return bool(re.search(r"fcmp \w+ <\d+ x ", text))
    return bool(re.search(r"^vector\.body.*?<\d+ x ", text, re.M | re.S))


def ask(project, case, major):
    (project / case.file).write_bytes(case.text.encode())
    project.record(compile_command(case, major))
    kind = "--calls" if case.callee else "--loops"
    rows = project.json("why", f"{case.file}:{case.line}", kind)["rows"]
    assert [row["line"] for row in rows] == [case.line]
    assert rows[0]["outcome"] == ("not-inlined" if case.callee else "not-vectorized")
    return rows[0]


def apply(project, case, row):
    """Returns the flags to add."""
    assert bool(row["edit"]) != bool(case.by_hand)
    if row["edit"] and row["edit"]["patch"]:
        project.run("patch -p1 --binary --fuzz=0", input=row["edit"]["patch"])
    for old, new in case.by_hand:
        project.write(case.file, (project / case.file).read_text().replace(old, new))
    return row["edit"]["flags"] if row["edit"] else []


def check(project, case, major):
    need("patch")
    row = ask(project, case, major)
    assert case.cause in row["cause"]
    assert row["experiments"][0]["result"] == "as in the build"
    if not case.fix:
        assert (row["status"], row["verified"]) == ("no-fix", False)
        assert row["advice"] is row["edit"] is None
        assert not any(experiment["works"] for experiment in row["experiments"][2:])
        return
    assert row["status"] == case.status and case.advice in row["advice"]
    taken = [e for e in row["experiments"] if e["change"] == row["advice"]]
    assert taken[-1]["scope"] == "compiler"
    assert "+".join(taken[-1]["assumptions"]) == case.fix
    assert not is_optimized(project, case, major)
    assert is_optimized(project, case, major, apply(project, case, row))


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.file)


@each(C + CXX)
def test_clang(project, case):
    need_llvm(22)
    check(project, case, 22)


@pytest.mark.matrix
@each([case for case in C + CXX if "+" in case.fix or case.file in ("member.cpp", "divide.c")])
def test_older_clang(project, case):
    need_llvm(19)
    check(project, case, 19)


@each(RUST)
def test_rust(project, case):
    need_rust()
    check(project, case, 22)


@pytest.mark.matrix
@each(ZIG)
def test_zig(project, case):
    need_zig()
    check(project, case, 20)


@pytest.mark.parametrize("file", ["shifted.c", "in_place.c"])
def test_restrict_is_withheld_although_it_would_vectorize(project, file):
    need_llvm(22)
    case = next(case for case in C if case.file == file)
    project.write(file, case.text.replace(" *out,", " *restrict out,"))
    assert is_optimized(project, case, 22)
    assert not ask(project, case, 22)["verified"]


def test_another_loop_that_vectorizes_is_not_taken_for_this_one(project):
    """Inlining takes the location from this loop of Lua, and a newer CPU suits its neighbours."""
    need_llvm(22)
    project.add_lua()
    project.record("clang-22 -O2 -c lua/lundump.c")
    rows = project.json("why", "lundump.c:162", "--loops")["rows"]
    assert [(row["outcome"], row["verified"]) for row in rows] == [("not-vectorized", False)]
    assert any("always_inline" in each["change"] for each in rows[0]["experiments"])


@pytest.mark.parametrize("operation", ["__builtin_memcpy(d, s, 16)", "__builtin_memset(d, 1, 24)"])
def test_a_builtin_is_not_blamed_on_the_inliner(project, operation):
    need_llvm(22)
    text = f"""void fill(char *d, const char *s, int n) {{
  for (int i = 0; i < n; i++, d += 40, s += 48) // HERE
    {operation};
}}
"""
    row = ask(project, Case("builtin.c", "", text), 22)
    assert "call" not in project.run("clang-22 -O2 -S -o - builtin.c").stdout
    assert row["cause"].startswith(f"`{operation.split('(')[0]}` on line 3 copies or fills")
    assert "assign the bytes or members one by one" in row["hint"]
    assert "stays a call" not in project.optscope("why", "builtin.c:2").stdout
