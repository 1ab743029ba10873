"""Each rewrite of Rust is found, and the rewritten function gives what the old one gave."""

import pytest
from harness import need, need_rust, need_zig
from rust_remedy_cases import CASES

RUSTC = "rustc -O -Cdebuginfo=line-tables-only --edition 2021 --crate-type lib --emit obj"

# Wherever the old function does not panic, the new one must agree with it. The floats are small
# whole numbers, whose sums are exact in any order. Without -O, get_unchecked() checks its index.
DRIVER = """#[path = "old.rs"] mod old;
#[path = "case.rs"] mod new;
fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let mut compared = 0;
    for (n, w) in [(0, 0), (0, 3), (1, 1), (3, 2), (4, 5), (8, 3), (19, 2)] {
        for length in (0..100).filter(|length| length % MULTIPLE == 0) {
            let a: Vec<_> = (0..length).map(|i| (i * 7 % 5) as TYPE).collect();
            let (mut first, mut second) = (a.clone(), a.clone());
            let run = std::panic::AssertUnwindSafe(|| old::f(&mut first, &a, n, w));
            if let Ok(result) = std::panic::catch_unwind(run) {
                let again = new::f(&mut second, &a, n, w);
                compared += 1;
                if (result, &first) != (again, &second) {
                    return println!("differs for {n} {w} {length}");
                }
            }
        }
    }
    println!("{}", if compared > 50 { "same" } else { "too few runs" });
}
"""


def ask(project, file, text, command, kind="--loops"):
    project.write(file, text)
    project.record(f"{command} {file}")
    line = text[: text.index("HERE")].count("\n") + 1
    return project.json("why", f"{file}:{line}", kind)["rows"][0]


def tried(row):
    return {name for each in row["experiments"] for name in each["assumptions"]}


def take_advice(project, row):
    """Applies the patch, and returns the names of its remedies."""
    need("patch")
    assert row["verified"], row["experiments"]
    project.run("patch -p1 --fuzz=0", input=row["edit"]["patch"])
    (taken,) = {
        "+".join(e["assumptions"]) for e in row["experiments"] if e["change"] == row["advice"]
    }
    return taken


@pytest.mark.parametrize(
    "case",
    [pytest.param(c, id=c.name, marks=() if c.in_ci else pytest.mark.matrix) for c in CASES],
)
def test_rewrite(project, case):
    need_rust()
    body = case.body.replace("\n    ", "\n")
    head = "pub fn f(o: &mut [T], a: &[T], n: usize, w: usize) -> T".replace("T", case.type)
    text = f"#[inline(never)]\n{head} {{\n    {body}\n}}\n"
    row = ask(project, "case.rs", text, f"{RUSTC} {case.flags}")
    assert case.cause in row["cause"]
    if case.fix.startswith("not "):
        assert row["experiments"] and case.fix[4:] not in tried(row)
        return
    assert take_advice(project, row) == case.fix
    project.write("old.rs", text)
    project.write(
        "main.rs", DRIVER.replace("TYPE", case.type).replace("MULTIPLE", str(case.multiple))
    )
    assert project.run("rustc --edition 2021 main.rs && ./main").stdout == "same\n"


INTRINSIC = """use std::arch::x86_64::*;
#[inline(never)]
pub unsafe fn add(a: &mut [__m256i], b: &[__m256i]) {
    for (x, y) in a.iter_mut().zip(b) {
        *x = _mm256_add_epi32(*x, *y); // HERE
    }
}
"""

OWN_FEATURE = """#[target_feature(enable = "avx2")]
pub unsafe fn twice(x: u32) -> u32 { x.wrapping_mul(2) }
#[inline(never)]
pub unsafe fn all_twice(v: &mut [u32]) {
    for x in v { *x = twice(*x); } // HERE
}
"""


@pytest.mark.parametrize(
    ("text", "kind"), [(INTRINSIC, "--calls"), (OWN_FEATURE, "--loops")], ids=["intrinsic", "own"]
)
def test_the_caller_gets_the_feature_of_its_callee(project, text, kind):
    need_rust()
    row = ask(project, "a.rs", text, RUSTC, kind)
    assert "avx2" in row["cause"] and "avx2" in row["promise"] and "inline" not in tried(row)
    assert take_advice(project, row) == "target-feature"
    assembly = project.run("rustc -O --crate-type lib --emit asm=- a.rs").stdout
    assert "%ymm" in assembly and "call" not in assembly


def test_a_function_that_tests_for_the_feature_does_not_get_it(project):
    need_rust()
    text = OWN_FEATURE.replace("    for", '    assert!(is_x86_feature_detected!("avx2"));\n    for')
    assert "target-feature" not in tried(ask(project, "a.rs", text, RUSTC))


@pytest.mark.parametrize("pointer", ["&", "*const "])
def test_what_holds_a_cell_is_never_called_free_of_aliases(project, pointer):
    need_rust()
    text = f"""pub struct Row {{ cells: *mut u8, width: std::cell::Cell<usize> }}
#[inline(never)]
pub unsafe fn dim(row: {pointer}Row) {{
    let mut i = 0;
    while i < (*row).width.get() {{ // HERE
        *(*row).cells.add(i) ^= 1;
        i += 1;
    }}
}}
"""
    row = ask(project, "a.rs", text, RUSTC)
    assert row["outcome"] == "not-vectorized" and "no-alias" not in tried(row)


@pytest.mark.parametrize(
    ("statement", "cause", "fix"),
    [
        ("sum += x;", "the overflow check", "wrapping"),
        pytest.param(
            "sum ^= values[0..count][x];", "the bounds check", "unsafe", marks=pytest.mark.matrix
        ),
    ],
)
def test_the_safety_checks_of_zig(project, statement, cause, fix):
    need_zig()
    text = f"""pub const panic = @import("std").debug.simple_panic;
export fn total(values: [*]const u32, count: usize) u32 {{
    var sum: u32 = 0;
    for (values[0..count]) |x| {{ // HERE
        {statement}
    }}
    return sum;
}}
"""
    command = "zig build-obj -OReleaseSafe -fno-strip"
    row = ask(project, "a.zig", text, command)
    assert cause in row["cause"] and take_advice(project, row) == fix
    project.run(f"{command} a.zig -femit-llvm-ir=a.ll")
    function = (project / "a.ll").read_text().split("@total(")[1].split("\n}\n")[0]
    assert "integerOverflow" not in function and "outOfBounds" not in function
