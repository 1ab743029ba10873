"""The cause that `why` gives fits the code. Each case is a function, read by hand: the kind of its
cause, and words that the cause must have."""

import re

import pytest
from harness import OPTSCOPE, Project, need_llvm, need_rust

HEADER = """\
#define TEXT(x) #x
#define PRAGMA(x) _Pragma(TEXT(x))
#ifdef __clang__
#define LANES(n) PRAGMA(clang loop vectorize_width(n))
#else
#define LANES(n)
#endif
"""
START = """\
#include <algorithm>
#include <complex.h>
#include <math.h>
#include <set>
#include <stdlib.h>
#include <string.h>
#include <vector>
#include "tuning.h"
#define SCALAR _Pragma("clang loop vectorize(disable)")
#define EXACT _Pragma("clang fp reassociate(off)")
#define MAX(a, b) ((a) > (b) ? (a) : (b))
typedef float real;
struct node { node *next; int key; };
struct big { char bytes[24]; };
struct shape { virtual int area(); };
int make();
static inline int factor() { static int value = make(); return value; }
static void copy(void *__restrict to, const void *__restrict from, size_t n) {
  for (size_t i = 0; i < n; i++)
    ((char *)to)[i] = ((const char *)from)[i];
}
static char *grow(char *old, int n) { return (char *)realloc(old, n); }
"""
PARAMETERS = "(float *__restrict v, float *__restrict w, int *__restrict k, int n, void *any)"
EACH = "for (int i = 0; i < n; i++)"
CASES = {
    # The author's pragmas
    "disable": (
        f"#pragma clang loop vectorize(disable)\n\n// why\n{EACH} k[i] *= 3;",
        "pragma",
        "`#pragma clang loop vectorize(disable)` on line",
    ),
    "interleave": (
        f"#pragma clang loop vectorize_width(1) interleave_count(4)\n{EACH} k[i] *= 3;",
        "pragma",
        "interleaving only",
    ),
    "own_macro": (f"SCALAR\n{EACH} k[i] *= 3;", "pragma", "`SCALAR` on line"),
    "header_macro": (f"if (n > 3) LANES(1) {EACH} k[i] *= 3;", "pragma", "`LANES(1)`"),
    "commented": (
        f"// #pragma clang loop vectorize(disable)\n{EACH} v[i] = w[k[i]];",
        "cost",
        "the index of `w[k[i]]`",
    ),
    "other_loop": (
        f"#pragma clang loop vectorize(disable)\nwhile (make())\n{EACH} v[i] = w[k[i]];",
        "cost",
        "loaded from memory",
    ),
    "strict_sum": (
        f"float s = 0; {EACH} {{\n#pragma clang fp reassociate(off)\ns += v[i]; }} *w = s;",
        "pragma",
        "reassociate(off)` on line",
    ),
    "exact_function": (f"EXACT\nfloat s = 0; {EACH} s += v[i]; *w = s;", "pragma", "`EXACT`"),
    "other_block": (
        f"{{ EXACT\n*v += *w; }} float s = 0; {EACH} s += v[i]; *w = s;",
        "float-order",
        "in order",
    ),
    "fenv": (f"#pragma STDC FENV_ACCESS ON\n{EACH} v[i] *= 3;", "pragma", "FENV_ACCESS ON`"),
    # Carried values
    "peak": (f"real m = 0; {EACH} m = v[i] > m ? v[i] : m; *w = m;", "float-max", "a maximum"),
    "keeps": (f"real m = 0; {EACH} m = m < v[i] ? m : v[i]; *w = m;", "float-max", "a minimum"),
    "lowest": (f"real m = 0; {EACH} if (v[i] < m) m = v[i]; *w = m;", "float-max", "a minimum"),
    "by_macro": (f"real m = 0; {EACH} m = MAX(m, v[i]); *w = m;", "float-max", "a maximum"),
    "by_call": (f"real m = 0; {EACH} m = std::min(m, v[i]); *w = m;", "float-max", "a minimum"),
    "positive": (
        f"real s = 0; int c = 0; {EACH} if (v[i] > 0) s += v[i], c++; *w = s; *k = c;",
        "float-order",
        "`s` on line .* conditional sum",
    ),
    "where": (
        f"real m = 0; int at = 0; {EACH} if (v[i] > m) {{ m = v[i]; at = i; }} *k = at;",
        "dependence",
        "`at` .* position of the maximum `m`",
    ),
    "running": (f"int s = 0; {EACH} {{ s += k[i]; v[i] = s; }}", "dependence", "running sum"),
    "packs": (f"int j = 0; {EACH} if (k[i]) v[j++] = w[i];", "dependence", "`j` .* only in some"),
    "hashes": (
        f"int h = 0; {EACH} {{ int t = k[i] + 1; h = h * 31 + t; }} *k = h;",
        "dependence",
        "the value of `h`",
    ),
    "histogram": (f"{EACH} ++k[((char *)any)[i]];", "dependence", "k"),
    # Exits
    "breaks": (f"{EACH} {{ v[i] += 1; if (w[i] > 0) break; }}", "early-exit", "`break` on line"),
    "list": (
        "for (node *p = (node *)any; p; p = p->next) p->key = 1;",
        "trip-count",
        "`p = p->next`",
    ),
    "sentinel": ("for (int i = 0; k[i]; i++) v[i] = 1;", "trip-count|early-exit", "reads `k[i]`"),
    # Costs
    "stride": (f"{EACH} v[i * 9] += 1;", "cost", "`v[i \\* 9]` .* not next to"),
    "masked": (f"{EACH} if (w[i] > 0) v[i] += w[i];", "cost", "only under a condition"),
    # Calls, and what LLVM takes for one
    "three_bytes": (
        f"{EACH} {{ copy((char *)k + 4 * i, (char *)v + 3 * i, 3); w[i] = 0; }}",
        "copy",
        "inner loop .* with `copy.*, 3.` .* copies",
    ),
    "structs": (f"{EACH} ((big *)v)[i] = ((big *)w)[k[i]];", "copy", "the assignment"),
    "fills": (f"{EACH} memset(v + 9 * i, 0, 20);", "copy", "`memset`"),
    "guard": (f"{EACH} k[i] *= factor();", "guard", "guard of a local static.*`factor..`"),
    "complexes": (f"auto z = (_Complex float *)v; {EACH} z[i] *= z[i];", "complex", "NaN"),
    "assembly": (f'{EACH} asm("" : "+r"(k[i]));', "other", "inline assembly"),
    "pointer": (f"auto f = (int (*)(int))any; {EACH} k[i] = f(i);", "call", "`f` .* a pointer"),
    "virtuals": (f"{EACH} k[i] = ((shape *)any)->area();", "call", "area` .* a pointer"),
    "helper": (f"{EACH} any = grow((char *)any, i);", "call", "`realloc` .* with `grow"),
    "pushes": (
        f"{EACH} ((std::vector<int> *)any)->push_back(i);",
        "call",
        "`operator new` in `.*push_back",
    ),
    "decay": (f"{EACH} v[i] = expf(w[i]);", "errno", "`expf` .* vector math library"),
    "root": (f"{EACH} v[i] = sqrtf(w[i]);", "errno", "`sqrtf` on line \\d+ may set errno, so it"),
    # A library's loop
    "library": (
        "*k = ((std::set<int> *)any)->count(n);",
        ".*",
        "this loop is in a library .stl_tree.h",
    ),
}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("causes") / "project")
    project.write("include/tuning.h", HEADER)
    functions = (f'extern "C" void {name}{PARAMETERS} {{\n{CASES[name][0]}\n}}\n' for name in CASES)
    project.write("a.cpp", START + "".join(functions))
    project.record("clang++-22 -O2 -w -Iinclude -c a.cpp")
    rows = project.json("why", "--loops", "--try", "0", "--limit", "0")["rows"]
    return {row["function"]: row for row in rows}


@pytest.mark.parametrize("name", CASES)
def test_cause(verdicts, name):
    _, kind, words = CASES[name]
    row = verdicts[name]
    pattern = re.sub(r"([][])", r"\\\1", words)
    pattern = re.sub(r"\((\w+)\)", r"\\(\1\\)", pattern)
    assert re.fullmatch(kind, row["cause_kind"]) and re.search(pattern, row["cause"]), row["cause"]
    assert ("it calls" in row["cause"]) == (kind == "call") or name == "library"
    assert bool(row["library"]) == (name == "library")
    if kind == "pragma":
        assert row["advice"].startswith("if its reason no longer holds, remove")


SCALE = "void f(float *v, float *w, int n) {\n  for (int i = 0; i < n; i++)\n    v[i] *= w[i];\n}\n"


@pytest.mark.parametrize(
    "flags", ["-O1", "-Os", "-Oz", "-O2 -fno-vectorize", "-O2 -frounding-math", "-Os -flto -g"]
)
def test_a_flag_of_the_build_is_the_cause(project, flags):
    need_llvm(22)
    project.write("a.c", SCALE)
    project.record(f"clang-22 {flags} -fuse-ld=lld -shared -fPIC a.c")
    (row,) = project.json("why", "a.c:2", "--try", "0")["rows"]
    blamed = flags.removeprefix("-O2 ").split()[0]
    assert row["cause_kind"] == "disabled" and f"`{blamed}`" in row["cause"]
    undoing = row["advice"].split("`")[1]
    remarks = project.run(f"clang-22 {flags.replace('-flto', '')} {undoing} -Rpass=vec -c a.c")
    assert "vectorized loop" in remarks.stderr


def test_a_flag_that_forbids_inlining(project):
    need_llvm(22)
    project.write("a.c", "static int g(int x) { return x * 3; }\nint f(int x) { return g(x); }\n")
    project.record("clang-22 -O2 -fno-inline-functions -c a.c")
    (row,) = project.json("why", "a.c:2", "--try", "0")["rows"]
    assert "the build has `-fno-inline-functions`" in row["cause"]


@pytest.mark.parametrize(
    ("start", "flags", "words"),
    [
        ("__attribute__((optnone))\n", "-O2", "`optnone` on line 1"),
        ("#pragma clang optimize off\n", "-O2", "`#pragma clang optimize off` on line 1"),
        ("\n", "-O0", "without optimization"),
    ],
)
def test_code_that_is_not_optimized(project, start, flags, words):
    need_llvm(22)
    project.write("a.c", start + SCALE)
    project.record(f"clang-22 {flags} -c a.c")
    assert words in project.optscope("why", "a.c:3").stdout
    assert words in project.json("why", "a.c:3")["warnings"][0]


def test_no_hint_for_what_is_set_or_has_failed(project):
    need_llvm(22)
    project.write("a.c", SCALE.replace("v[i] *= w[i]", "v[i * n] = w[i * n]"))
    project.record("clang-22 -O2 -march=x86-64-v4 --target=x86_64-linux-gnu -c a.c")
    rows = project.json("why", "a.c:2", "--try", "0")["rows"]
    assert not any("newer CPU" in (row["advice"] or "") for row in rows)
    project.write("b.c", "void f(char *v, long *at, int n) {\n  while (n--)\n v[*at]++, at++; }")
    project.record("clang-22 -O2 -c b.c")
    (row,) = project.json("why", "b.c:2")["rows"]
    assert "no-alias" in row["tried"] and "restrict" not in (row["hint"] or "")


HOT = """\
#include "mix.h"
__attribute__((noinline)) unsigned never(unsigned h) { return h * 31; }
static unsigned step(unsigned h, unsigned x) { return mix(h, x) + 1; }
int main(int count, char **words) {
  unsigned h = count;
  if (count > 5)
    h = never(h);
  for (unsigned i = 0; i < 30000000; i++)
    h = step(h, i);
  return h == 7;
}
"""
MIX = "static unsigned mix(unsigned h, unsigned x) {\n  return (h ^ x) * 16777619u % 1000003u;\n}\n"


@pytest.mark.parametrize("debug", ["-g", ""])
def test_a_hot_line_that_was_inlined_and_a_call_that_never_ran(project, debug):
    need_llvm(22)
    project.write("a.c", HOT)
    project.write("mix.h", MIX)
    project.record(f"clang-22 -O2 {debug} a.c -o app")
    project.run(f"{OPTSCOPE} profile -- ./app")
    text = project.optscope("why", "mix.h:2", "--try", "0").stdout
    assert "inlined at a.c:9" in text and "a.c:8: loop in main" in text
    assert ("% of the samples" in text) == bool(debug)
    loop, call = project.json("why", "--try", "0")["rows"]
    assert (loop["line"], call["line"], call["samples"], call["advice"]) == (8, 7, 0, None)
    assert "ran rarely or never" in call["cause"]


def test_a_deleted_clone_does_not_hide_its_loop(project):
    need_llvm(22)
    project.write(
        "a.c",
        "void f(float *restrict o, float *restrict v, unsigned rows, unsigned n) {\n"
        "  for (unsigned r = 0; r < rows; r++)\n    for (unsigned c = 0; c < n; c++)\n"
        "      o[r * n + c] = v[r * n + c] * 2 + v[r * n + c + 1];\n}\n",
    )
    project.record("clang-22 -O3 -c a.c")
    assert project.remarks("--pass", "loop-delete")
    assert [row["outcome"] for row in project.json("why", "a.c:2", "--try", "0")["rows"]] == [
        "vectorized"
    ]


def test_advice_on_a_remark_is_in_the_language_of_its_file(project):
    need_rust()
    project.write(
        "a.rs",
        "#[no_mangle]\npub fn total(v: &[f32]) -> f32 {\n    let mut s = 0.0;\n"
        "    for x in v { s += x; }\n    s\n}\n"
        "#[no_mangle]\npub fn each(v: &mut [f32], f: fn(f32) -> f32) {\n"
        "    for x in v { *x = f(*x); }\n}\n",
    )
    for debug in ("0", "line-tables-only"):
        project.record(f"rustc -O -Cdebuginfo={debug} --crate-type=lib a.rs", "-o", f"{debug}.db")
        rows = project.remarks("-i", f"{debug}.db", "--hidden")
        rows += project.json("why", "-i", f"{debug}.db", "--try", "0")["rows"]
        advice = " ".join(row["advice"] or "" for row in rows)
        assert "partial result" in advice and not re.search(r"-f\w|pragma|header|restrict", advice)
