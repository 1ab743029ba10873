"""LTO in an lld without an adapter is recorded from lld's own trace and remarks."""

import json
from collections import Counter

import oracle
import pytest
from harness import in_matrix_unless, need
from test_static_clang import assert_all_unchanged

PRAGMA = """void use(int);
float forced(float *a, int n) {
  float sum = 0;
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n && a[i]; i++) use(a[i]), sum += a[i];
  return sum;
}
"""


@pytest.fixture(params=in_matrix_unless([14], [14, 22]))
def clang(request, project):
    need(f"clang-{request.param}", f"ld.lld-{request.param}")
    if request.param != 14:
        project.env["OPTSCOPE_TIER"] = "arguments"
    return f"clang-{request.param} -O2 -g -fuse-ld=lld -Wno-unused-command-line-argument"


@pytest.mark.parametrize("lto", ["thin", "full"])
def test_a_link_is_recorded_as_llds_own_files_tell(project, clang, lto):
    project.run(f"{clang} -flto={lto} -c mixed.c main.c")
    link = f"{clang} -flto={lto} -O3 -Wl,-O1 mixed.o main.o -o program"
    assert_all_unchanged(project, link)
    names = ["main.o", "mixed.o"] if lto == "thin" else ["program"]
    modules = project.sql("SELECT module, host, phase, opt_level, tier FROM modules ORDER BY 1")
    assert [tuple(row.values()) for row in modules] == [
        (name, "lld", f"{lto}-lto", "O3", "portable") for name in names
    ]
    assert [w for w in project.warnings().splitlines() if "is left out" not in w] == []

    own = "--time-trace,--time-trace-granularity=0,--opt-remarks-filename,remarks"
    project.run(f"{link} -Wl,{own}")
    events = json.loads((project / "program.time-trace").read_text())["traceEvents"]
    theirs = Counter(e["args"]["detail"] if e["name"] == "RunPass" else e["name"] for e in events)
    ours = {row["pass"]: row["runs"] for row in project.top("pass")}
    for name in ("InstCombinePass", "GlobalOptPass", "Greedy Register Allocator"):
        assert ours[name] == theirs[name] > 0

    sizes = {row["symbol"]: row["code_bytes"] for row in project.functions() if row["code_bytes"]}
    assert "main" in sizes and sizes.items() <= project.symbol_sizes("program").items()

    # ThinLTO numbers its files in the order of the inputs.
    files = {"mixed.o": "remarks.thin.1.*", "main.o": "remarks.thin.2.*", "program": "remarks"}
    for name in names:
        expected = oracle.from_yaml(*project.path.glob(files[name]))
        expected = sorted((r for r in expected if r[2] != "InstructionMix"), key=str)
        rows = oracle.from_rows(project.remarks("--all", "--module", name))
        oracle.assert_same(sorted(rows, key=str), expected, 5)

    remarks = project.summary()["remarks"]
    project.record(f"{link} -Wl,{own}", "--fresh")
    assert project.module_names() == names and project.summary()["remarks"] == remarks
    assert json.loads((project / "program.time-trace").read_text())["traceEvents"]


@pytest.mark.parametrize("library", ["-L. -lforced", "thin/forced.a"])
def test_it_prints_no_more_about_a_pragma_in_an_archive(project, clang, library):
    project.write("forced.c", PRAGMA)
    project.run(
        f"{clang} -flto=thin -fPIC -c forced.c && llvm-ar-22 rc libforced.a forced.o &&"
        "mkdir thin && llvm-ar-22 rcT thin/forced.a forced.o"
    )
    link = f"{clang} -shared -Wl,-u,forced {library}"  # without -flto, lld still runs LTO
    stdout, stderr, _ = assert_all_unchanged(project, link)
    assert "loop not vectorized" in stdout + stderr
    assert len(project.module_names()) == 1 and "vectorize pragma" in project.warnings()


def test_hits_in_the_cache_are_counted(project, clang):
    project.write("extra.c", "int extra(void) { return 1; }\n")
    link = f"{clang} -flto=thin -Wl,--thinlto-cache-dir=cache mixed.o main.o"
    project.run(f"{clang} -flto=thin -c mixed.c main.c extra.c && {link}")
    project.record(f"{link} extra.o")
    assert "2 ThinLTO cache hits:" in project.warnings() and project.module_names() == ["extra.o"]


def test_links_that_are_left_alone(project, clang):
    project.run(f"{clang} -c mixed.c && {clang} -flto -c main.c -o bitcode.o && {clang} -c main.c")
    assert_all_unchanged(
        project,
        f"{clang} mixed.o main.o -o plain && {clang} -c loops.c &&"
        f"{clang} -flto mixed.o bitcode.o -Wl,--reproduce=link.tar",
    )
    (warning,) = project.summary()["warnings"]
    assert warning.startswith("1 run of") and "--reproduce" in warning
    assert project.module_names() == ["loops.c"]


@pytest.mark.matrix
def test_a_large_link_keeps_only_long_passes(project, clang):
    size = 12 << 20
    project.write("large.ll", f'@large = constant [{size} x i8] c"{"~" * size}"\n')
    project.run(f"{clang} -flto -Wno-override-module -c large.ll mixed.c main.c")
    assert_all_unchanged(project, f"{clang} -flto large.o mixed.o main.o")
    assert project.module_names() == ["a.out"] and "lld links too much" in project.warnings()
