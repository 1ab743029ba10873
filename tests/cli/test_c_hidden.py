"""A macro or a header can hide what a loop of C does. Its rewrites must see through both."""

import pytest
from harness import need, need_llvm
from rewriting import rewrites_of

HEADER = """#include <math.h>
#include <stdint.h>
typedef float real_t;
typedef real_t weight_t;
typedef struct grid grid_t;
struct grid { int count; weight_t reach; };
extern real_t a[999], b[999], c[999], limit;
extern int length, state;
enum { ROWS = 99 };
#define LEN (4 * ROWS)
#define REAL real_t
#define PICK(fixed, variable) variable
#define COUNT PICK(LEN, n)
#define SQUARE(x) ((x) * (x))
#define AT (i - 1)
#define BEHIND(by) (i - by)
#define LATEST(k) a[k - 1]
#define ELEMENT(array, k) array[k]
#define NEXT (state = state * 5 + 1)
#define DRAW(top) (state++ % top)
#define SAME b
#define HALF (n * 0.5)
#define SHIFTED 1 << 8
#define TEMPORARY t
static inline int draw(int top) { return state++ % top; }
static inline real_t halved(int whole) { return whole * 0.5f; }
"""

# `distribute` moves the recurrence on `a` into a loop of its own.
LOOP = """#include "shared.h"
real_t kernel(int n, grid_t *grid, weight_t weight) {{
  {type} t = 0;
  for (int i = 1; i < {bound}; i++) {{ // HERE
    t = b[i] * c[i] + 1;
    a[i] = t - a[i - 1] + {first};
    c[i] = t * 2 + {second};
  }}
  return {result};
}}
"""
PLAIN = {"type": "float", "bound": "n", "first": "1", "second": "1", "result": "0"}

KEPT = {
    "constant": {"bound": "LEN", "type": "real_t"},
    "variable_in_macro": {"bound": "COUNT", "type": "REAL"},
    "from_system_header": {"bound": "UINT8_MAX"},
    "global_bound": {"bound": "length"},
    "member_bound": {"bound": "grid->count"},
    "pure_macro": {"first": "SQUARE(b[i])"},
}
WITHHELD = {
    "index": {"first": "c[AT]"},
    "index_in_call": {"first": "c[BEHIND(1)]"},
    "element": {"second": "LATEST(i + 2)"},
    "array_in_call": {"second": "ELEMENT(a, i + 1)"},
    "effect": {"first": "NEXT", "second": "NEXT"},
    "effect_in_call": {"first": "DRAW(3)", "second": "DRAW(5)"},
    "effect_in_function": {"first": "draw(3)", "second": "draw(5)"},
    "other_name": {"first": "(SAME[i + 1] = 2)"},
    "float_macro": {"bound": "HALF"},
    "float_global": {"bound": "limit"},
    "float_member": {"bound": "grid->reach"},
    "float_typedef": {"bound": "weight"},
    "float_from_system_header": {"bound": "n * M_PI"},
    "float_function": {"bound": "halved(n)"},
    "no_parentheses": {"bound": "SHIFTED"},
    "read_after": {"result": "TEMPORARY"},
}


def loop_with(parts):
    return LOOP.format(**PLAIN | parts)


@pytest.mark.parametrize("ending", ["c", "cpp"])
def test_only_what_a_name_hides_withholds_a_rewrite(project, ending):
    need("clang-22")
    project.write("shared.h", HEADER)
    loops = {f"{name}.{ending}": loop_with(parts) for name, parts in (KEPT | WITHHELD).items()}
    split = {each.file for each in rewrites_of(project, loops) if each.remedy == "distribute"}
    assert split == {f"{name}.{ending}" for name in KEPT}


def test_macros_are_expanded_by_the_recorded_command(project):
    need_llvm(22)
    project.write("k/include/shared.h", HEADER)
    project.write("k/kept.c", loop_with({"bound": "GIVEN + LEN", "type": "real_t"}))
    project.write("k/withheld.c", loop_with({"second": "GIVEN_ELEMENT"}))
    project.record("cd k && clang-22 -O2 -Iinclude -DGIVEN=500 '-DGIVEN_ELEMENT=a[i+1]' -c *.c")
    for name in ("kept", "withheld"):
        (row,) = project.json("why", f"{name}.c:4", "--loops")["rows"]
        tried = {word for each in row["experiments"] for word in each["assumptions"]}
        assert row["experiments"] and ("distribute" in tried) == (name == "kept")


@pytest.mark.parametrize(
    ("declarations", "is_reordered"),
    [
        ("typedef double real; real a[9], b[9], c[9];", True),
        ("typedef unsigned tick; double a[9]; tick b[9], c[9];", False),
        ("typedef unsigned char byte; byte a[9]; float b[9], c[9];", False),
        ("double a[9];", False),
    ],
)
def test_only_a_sum_of_floats_is_reordered(project, declarations, is_reordered):
    """`b[i] - c[i]` may wrap around, where `a[i - 1] + b[i] - c[i]` is computed in floats."""
    loop = "for (int i = 1; i < 9; i++) // HERE\n a[i] = a[i - 1] + b[i] - c[i];"
    versions = rewrites_of(project, {"sum.c": f"{declarations}\nvoid f(void) {{\n{loop}\n}}\n"})
    assert ("add-last" in {version.remedy for version in versions}) == is_reordered


@pytest.mark.parametrize(("kind", "has_lanes"), [("double", True), ("long", False)])
def test_a_sum_that_is_cut_to_an_integer_gets_no_lanes(project, kind, has_lanes):
    loop = "for (int i = 0; i < n; i++) // HERE\n sum += a[i];"
    text = (
        f"typedef {kind} total;\ntotal f(float *a, int n, total sum) {{\n{loop}\nreturn sum;\n}}\n"
    )
    versions = rewrites_of(project, {"sum.c": text})
    assert ("lanes" in {version.remedy for version in versions}) == has_lanes


def test_a_pragma_in_place_of_a_loops_body_elsewhere_in_the_function(project):
    """The parser gives that loop an empty body."""
    nest = "for (int j = 0; j < n; j++)\n#pragma omp simd\nfor (int i = 0; i < n; i++) b[i] += j;"
    loop = "for (int i = 1; i < n; i++) // HERE\n a[i] = a[i - 1] + b[i];"
    text = f"void f(float *a, float *b, int n) {{\n{nest}\n{loop}\n}}\n"
    assert "carry" in {version.remedy for version in rewrites_of(project, {"a.c": text})}
