"""A large recording keeps digests. With and without them, every answer must be the same."""

import ctypes
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import Project, need_llvm, need_rust, unavailable

ALWAYS_LARGE = {"OPTSCOPE_LARGE_RECORDING": "0"}

SHARED = """\
#include <limits>
template <class T> T sum(const T *a, int n) {
  T s = 0;
  for (int i = 0; i < n; i++)
    s += a[i];
  return s;
}
inline int leaf(int x) { return x * 3 + 1; }
inline int middle(int x) { return leaf(x) ^ leaf(x >> 2); }
__attribute__((noinline)) inline int outer(int x) { return middle(x) + middle(x + 9); }
inline void small(int *p, int n) {
  for (int i = 0; i < n; i++)
    p[i] = p[p[i]];
}
int elsewhere(int);
"""
USER = """\
#include "shared.h"
float f{n}(float *a, int n) {{ return sum(a, n) + sum(a + 1, {n} + n); }}
int g{n}(int *p, int n) {{
  small(p, {count});
  return outer(n) + middle(n) + sum(p, n) + elsewhere(n);
}}
"""
CALLS = """\
{attribute} static int zeta(int x) {{ return x * x + 5; }}
{attribute} inline int beta(int x) {{ return x * 7 - 2; }}
{attribute} inline int alpha(int x) {{ return x * 9 - 4; }}
int {name}(int x) {{ return {body}; }}
"""

QUESTIONS = (
    "summary",
    "top -n 7",
    "top --by function -n 7 --pass InstCombinePass",
    "top --by function -n 7 --pass Analysis",
    "top --by template",
    "top --pass SROAPass -n 7 --offset 3",
    "top --by module --pass Pass",
    "top --by instantiation -n 2",
    "top --by header -n 3",
    "top --by function --function outer",
    "remarks -n 5",
    "remarks -n 300",
    "remarks -n 9 --kind missed,analysis --module u",
    "remarks -n 9 --pass vectorize",
    "remarks -n 9 --pass inline",
    "remarks -n 9 --name Inlined",
    "remarks --by name",
    "remarks --by module --hidden",
    "why --try 0 -n 1",
    "why --try 0 -n 30",
    "why --try 0 -n 3 --calls",
)


def change(project, name, script):
    with closing(sqlite3.connect(project / name)) as database:
        database.executescript(script)


def without_digests(project, name):
    with closing(sqlite3.connect(project / name)) as database:
        assert database.execute("SELECT count(*) FROM digest WHERE kind = 0").fetchone() == (1,)
    shutil.copy(project / name, project / f"plain-{name}")
    change(project, f"plain-{name}", "DELETE FROM digest")
    return f"plain-{name}"


def check_answers(project, name, questions=QUESTIONS):
    plain = without_digests(project, name)
    for question in questions:
        answer = project.json(*question.split(), "-i", name)
        assert answer == project.json(*question.split(), "-i", plain), question


def check_diff(project, old, new):
    answer = project.json("diff", old, new)
    assert answer == project.json(
        "diff", without_digests(project, old), without_digests(project, new)
    )
    return answer["rows"]


def record_both(project, flags):
    """a.cpp and u3.cpp are the same on both sides, and have functions in common with the others."""
    project.env |= ALWAYS_LARGE
    for side, attribute in (("old", ""), ("new", "__attribute__((noinline))")):
        files = {
            "shared.h": SHARED,
            "a.cpp": CALLS.format(attribute="", name="first", body="alpha(x) + beta(x) + zeta(x)"),
            "b.cpp": CALLS.format(
                attribute=attribute, name="last", body="zeta(x) + beta(x) + alpha(x)"
            ),
            "u1.cpp": USER.format(n=1, count=4 if attribute else "n"),
            "u2.cpp": USER.format(n=2, count="n")
            + ("int more(int x) { return leaf(x); }" if attribute else ""),
            "u3.cpp": USER.format(n=3, count=2),
        }
        for name, text in files.items():
            project.write(f"{side}/{name}", text)
        build = f"cd {side} && clang++-22 -O2 -fPIC -shared {flags} *.cpp -o lib.so"
        project.record(build, "--root", side, "-o", f"{side}.db", "--collect", "+frontend")
    return project


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    need_llvm(22)
    return record_both(Project(tmp_path_factory.mktemp("digests") / "project"), "")


def test_answers_are_the_same(built):
    check_answers(built, "old.db")
    assert built.json("remarks", "-i", "old.db", "-n", "1")["rows"][0]["count"] > 1
    rows = check_diff(built, "old.db", "new.db")
    # Ties are in the order in which any remark first named the callee, here in the equal a.cpp.
    lost = [row["callee"] for row in rows if row["function"] == "last(int)" and row["callee"]]
    assert lost == ["alpha", "beta", "zeta"]


@pytest.mark.matrix
def test_an_equal_module_still_explains_a_change(project):
    """Only same.cpp shows that `outer` inlines `leaf`. The other files have the largest copies."""
    need_llvm(22)
    project.env |= ALWAYS_LARGE
    keep = "inline int {0}(int x) {{ return {1}; }}\nauto *keep_{0} = {0};\n"
    for side, terms in (("old", 2), ("new", 30)):
        leaf = " + ".join(f"x / {n + 3}" for n in range(terms))
        project.write(f"{side}/a.cpp", keep.format("leaf", leaf))
        project.write(f"{side}/b.cpp", keep.format("outer", f"x / 7 + x / 9 + x % {terms}"))
        project.write(
            f"{side}/same.cpp", keep.format("leaf", "x") + keep.format("outer", "leaf(x)")
        )
        project.record(f"cd {side} && clang++-22 -O2 -c *.cpp", "--root", side, "-o", f"{side}.db")
    causes = {row["function"]: row["cause"] for row in check_diff(project, "old.db", "new.db")}
    assert causes["outer(int)"] == "leaf, which is inlined, changed"


def test_the_blocks_of_other_modules_are_not_read(built):
    shutil.copy(built / "old.db", built / "holes.db")
    of_a = "module_id IN (SELECT id FROM module WHERE name = 'a.cpp')"
    change(built, "holes.db", f"UPDATE remark_block SET data = x'00' WHERE {of_a}")
    for question in ("remarks -n 1", "remarks --by name", "why --try 0 -n 1"):
        words = question.split()
        assert built.json(*words, "-i", "holes.db") == built.json(*words, "-i", "old.db")
    assert built.json("diff", "holes.db", "new.db") == built.json("diff", "old.db", "new.db")
    assert "is damaged" in built.optscope("remarks", "-n", "0", "-i", "holes.db", status=2).stderr


def test_digests_follow_an_update_a_merge_and_an_export(built):
    some = ("remarks -n 300", "why --try 0 -n 30", "top --by header -n 3", "top --function added")
    shutil.copytree(built / "old", built / "work")
    options = ("--root", "work", "-o", "work.db", "--collect", "+frontend")
    built.record("cd work && clang++-22 -O2 -c u1.cpp u2.cpp", *options)
    shutil.copy(built / "work.db", built / "before.db")
    built.write("work/shared.h", "// a line\n" + SHARED + "int added(int x) { return leaf(x); }")
    built.record("cd work && clang++-22 -O2 -c u2.cpp", *options, "--update")
    assert built.summary("-i", "work.db")["modules"] == 2
    check_answers(built, "work.db", some)
    check_diff(built, "before.db", "work.db")

    built.optscope("merge", "-o", "merged.db", "old.db", "work.db")
    check_answers(built, "merged.db", some[:2])

    built.optscope("export", "recording", "-i", "old.db", "--without", "remarks", "-o", "bare.db")
    check_answers(built, "bare.db", some[:1])
    assert b"NoDefinition" in (built / "old.db").read_bytes()
    assert b"NoDefinition" not in (built / "bare.db").read_bytes()


@pytest.mark.matrix
@pytest.mark.parametrize("debug", ["-g0", "-g"])
def test_samples_rank_remarks_as_without_digests(project, debug):
    need_llvm(22)
    project.env |= ALWAYS_LARGE
    project.write("shared.h", SHARED)
    for n in (1, 2):
        project.write(f"u{n}.cpp", USER.format(n=n, count="n"))
    project.write(
        "run.cpp",
        "float f2(float *, int), a[9999];\nint elsewhere(int x) { return x; }\n"
        "int main() { for (int i = 0; i < 9000; i++) a[0] = f2(a, 9000); }\n",
    )
    project.record(f"clang++-22 -O2 {debug} u1.cpp u2.cpp run.cpp -o app")
    profiled = project.optscope("profile", "--", "./app", status=None)
    if profiled.returncode:
        unavailable(f"sampling ({profiled.stderr.strip()})")
    check_answers(project, "optscope.db", ("remarks -n 2", "remarks -n 300"))
    first = project.remarks("-n", "1")[0]
    assert first["samples"] and first["module"] == "u2.cpp"


def test_digests_of_another_version_are_not_used(built):
    shutil.copy(built / "old.db", built / "other.db")
    change(built, "other.db", "UPDATE digest SET data = 'other'")
    assert built.json("remarks", "-n", "5", "-i", "other.db") == built.json(
        "remarks", "-n", "5", "-i", "old.db"
    )


def test_damaged_digests_are_refused(built):
    shutil.copy(built / "old.db", built / "damaged.db")
    change(built, "damaged.db", "UPDATE digest SET data = substr(data, 2) WHERE kind")
    for words in ("top --by template -i", "remarks -i", "why --try 0 -i", "diff new.db"):
        said = built.optscope(*words.split(), "damaged.db", status=2).stderr
        assert "damaged.db: the totals that it keeps for a large build are damaged" in said


@pytest.mark.matrix
def test_forged_digests_never_crash(built):
    """Their checksums are right, so the readers see the damage."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    xxh3.argtypes = (ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64)
    xxh3.restype = ctypes.c_uint64
    generator, statuses = random.Random(0), set()
    commands = [f"{question} -i" for question in QUESTIONS] + ["diff new.db"] * 8
    for command in commands * 8:
        shutil.copy(built / "old.db", built / "forged.db")
        with closing(sqlite3.connect(built / "forged.db")) as forged, forged:
            rows = forged.execute("SELECT rowid, kind, number, data FROM digest WHERE kind")
            for rowid, kind, number, data in generator.sample(rows.fetchall(), 16):
                body = bytearray(data[:-8] or b"0")
                place = generator.randrange(len(body))
                body[place : place + 1] = generator.choice(
                    [b"", b"\0", b"\x7f", b"\xff" * 9 + b"\1"]
                )
                seed = (kind ^ number) * 0x9E3779B97F4A7C15 % 2**64
                checksum = xxh3(bytes(body), len(body), seed ^ seed >> 29).to_bytes(8, "little")
                forged.execute(
                    "UPDATE digest SET data = ? WHERE rowid = ?", (body + checksum, rowid)
                )
        statuses.add(built.optscope(*command.split(), "forged.db", status=None).returncode)
    assert statuses == {0, 2}


@pytest.mark.matrix
@pytest.mark.parametrize("lto", ["thin", "full"])
def test_answers_are_the_same_under_lto(project, lto):
    need_llvm(22)
    record_both(project, f"-flto={lto} -fuse-ld=lld")
    check_answers(project, "old.db")
    assert check_diff(project, "old.db", "new.db")


@pytest.mark.matrix
def test_answers_are_the_same_for_rust(project):
    need_rust()
    project.env |= ALWAYS_LARGE
    for side, level in (("old", 3), ("again", 3), ("new", 2)):
        build = (
            f"cd crate && CARGO_PROFILE_RELEASE_OPT_LEVEL={level} cargo build --offline --release"
        )
        project.record(f"{build} --target-dir ../{side}", "-o", f"{side}.db")
    check_answers(project, "old.db")
    check_diff(project, "old.db", "again.db")
    assert check_diff(project, "old.db", "new.db")
