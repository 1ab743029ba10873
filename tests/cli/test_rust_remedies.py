"""Each rewrite of Rust is found, and the rewritten function gives what the old one gave.

A case is the body of `fn f(o: &mut [T], a: &[T], n: usize, w: usize) -> T`. The loop that is asked
about is on the line marked HERE.
"""

from dataclasses import dataclass

import pytest
from harness import need, need_rust, need_zig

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


@dataclass(frozen=True)
class Case:
    name: str
    fix: str  # its assumptions, joined by "+"; or "not NAME" for a rewrite that must not be tried
    type: str
    body: str
    cause: str = ""  # a part of it
    flags: str = ""
    multiple: int = 1  # of which the slices' lengths are, as the promise asks
    in_ci: bool = False


CASES = [
    Case(
        "inclusive",
        "exclusive-range",
        "u32",
        """let Ok(o) = <&mut [u32; 64]>::try_from(o) else { return 0 };
        for i in 1..=(n & 63) { // HERE
            o[i] = o[i].wrapping_mul(3);
        }
        0""",
        "`1..=(n & 63)` tests in each iteration",
        in_ci=True,
    ),
    Case(
        "pairs",
        "bounds",
        "f32",
        """for x in 0..n { // HERE
            let at = 2 * x + w;
            o[x + 1] = a[at] * a[at + 1] + o[x];
        }
        0.0""",
        "each iteration makes 4 bounds checks",
        in_ci=True,
    ),
    Case(
        "every_third",
        "bounds",
        "u32",
        """for x in 0..n { // HERE
            o[3 * x + 1] = a[x] + 1;
        }
        0""",
        multiple=3,
    ),
    Case(
        "running",
        "bounds",
        "u8",
        """for x in 1..n { // HERE
            o[w + x] = o[x - 1 + w].wrapping_add(a[x]) ^ o[0];
        }
        0""",
    ),
    Case(
        "mirror",
        "bounds",
        "f32",
        """let mut k = w;
        for x in 0..n { // HERE
            o[n - 1 - x] = a[k] - a[k + 1];
            k += 2;
        }
        k as f32""",
    ),
    Case(
        "backwards",
        "bounds",
        "u32",
        """let mut carry = 0;
        for i in (1..o.len().min(n)).rev() { // HERE
            carry = (carry * 3 + a[i - 1] + i as u32) % 7;
            o[i] += carry;
        }
        carry""",
    ),
    Case(
        "column",
        "bounds",
        "u32",
        """for y in 0..n { // HERE
            o[y * w] += a[y * w + 1];
        }
        0""",
    ),
    Case(
        "lookup",
        "not bounds",
        "u32",
        """for x in o.iter_mut() { // HERE
            *x = a[*x as usize];
        }
        0""",
        "the bounds check of `a[*x as usize]`",
    ),
    Case(
        "through_macros",
        "not bounds",
        "u32",
        """let mut at = 0;
        macro_rules! out { ($x:expr) => { o[at + $x] } }
        macro_rules! given { ($x:expr) => { a[at + $x] } }
        for _ in 0..n { // HERE
            out![0] += out![1] + given![1];
            at += w;
        }
        0""",
    ),
    Case(
        "blocks",
        "not exact-chunks",
        "u32",
        """let mut all = 0;
        for block in a.chunks(4) { // HERE
            all = (all + block[0] + block[block.len() - 1]) % 7;
        }
        all""",
    ),
    Case(
        "pixels",
        "exact-chunks",
        "u32",
        """for pixel in o.chunks_mut(2) { // HERE
            pixel[0] += pixel[1];
        }
        0""",
        multiple=2,
    ),
    Case(
        "key",
        "period",
        "u8",
        """let key = &a[..w.max(1)];
        for (i, byte) in o.iter_mut().enumerate() { // HERE
            *byte ^= key[i % key.len()];
        }
        0""",
    ),
    Case(
        "push",
        "extend",
        "u32",
        """let mut v = Vec::with_capacity(a.len());
        for x in a { v.push(*x + 1); } // HERE
        std::hint::black_box(&v).iter().fold(0, |hash, x| (hash * 3 + x) % 1001)""",
        "`push` checks the capacity of `v`",
        in_ci=True,
    ),
    Case(
        "push_two",
        "extend",
        "u32",
        """let (mut v, mut total) = (Vec::new(), 0);
        for i in 0..n as u32 { // HERE
            let twice = 2 * i;
            v.push(twice);
            total ^= twice;
            v.push(i + 5);
        }
        std::hint::black_box(&v).iter().fold(total, |hash, x| (hash * 3 + x) % 1001)""",
    ),
    Case(
        "remaining",
        "accumulator",
        "f32",
        """let mut left = 100.0;
        for x in a { // HERE
            left -= x;
        }
        left""",
        in_ci=True,
    ),
    Case(
        "dot",
        "accumulator",
        "f64",
        """for k in 1..=n { // HERE
            o[0] = o[0] + o[k] * a[k + w];
        }
        0.0""",
    ),
    Case(
        "sum",
        "accumulator",
        "f32",
        "a.iter().zip(o.iter().skip(w)).map(|(x, y)| x * y).sum::<f32>() + 1.0 // HERE",
    ),
    Case("fold", "accumulator", "f32", "a.iter().fold(2.0, |all, &x| all + x * x) // HERE"),
    Case(
        "largest",
        "accumulator",
        "f32",
        """let (mut best, mut all) = (-1f32, 0f32);
        for (i, &x) in a.iter().enumerate().take(n) { // HERE
            if x > best {
                best = x;
            }
            all += x * i as i32 as f32;
        }
        best + all""",
    ),
    Case(
        "prefix",
        "not accumulator",
        "f32",
        """let mut all = 0.0;
        for (out, x) in o.iter_mut().zip(a) { // HERE
            all += x;
            *out = all;
        }
        all""",
    ),
    Case(
        "signed_counter",
        "not accumulator",
        "f32",
        """let mut all = 0.0;
        for i in 0..n as i32 { // HERE
            all += (i - 5) as f32;
        }
        all""",
    ),
    Case(
        "own_term",
        "not accumulator",
        "f32",
        """for k in 0..n { // HERE
            o[w] += o[k];
        }
        0.0""",
        in_ci=True,
    ),
    Case(
        "product",
        "interchange",
        "f32",
        """for j in 1..w {
            let column = j - 1;
            let mut sum = o[j];
            for k in 0..n { // HERE
                sum += a[k] * a[k * w + column];
            }
            o[j] = sum / 3.0;
        }
        0.0""",
        in_ci=True,
    ),
    Case(
        "filter_upwards",
        "interchange",
        "f32",
        """let mut last = 9.0;
        for x in 0..w {
            last = 1.0;
            for y in (0..n).rev() { // HERE
                o[y * w + x] = a[y * w + x] - last;
                last = a[y * w + x];
            }
        }
        last""",
    ),
    Case(
        "down_columns",
        "interchange",
        "f32",
        """for x in 0..w {
            for y in 0..n { // HERE
                o[(y + 1) * w + x] += a[y * w + x] + o[y * w + x];
            }
        }
        0.0""",
    ),
    Case(
        "skewed",
        "not interchange",
        "f32",
        """for x in 1..w {
            for y in 0..n { // HERE
                o[y * w + x] += o[(y + 1) * w + x - 1];
            }
        }
        0.0""",
    ),
    Case(
        "uses_last_column",
        "not interchange",
        "f32",
        """let mut sum = 0.0;
        for j in 0..w {
            sum = sum / 2.0;
            for k in 0..n { // HERE
                sum += a[k * w + j];
            }
            o[j] = sum;
        }
        sum""",
    ),
    Case(
        "overflow",
        "wrapping",
        "u32",
        """let mut sum = 0;
        for x in a { // HERE
            sum += x * 3;
        }
        sum""",
        "the overflow check",
        "-Coverflow-checks=on",
        in_ci=True,
    ),
    Case(
        "cast",
        "unchecked-cast",
        "i32",
        """for (out, x) in o.iter_mut().zip(a) { // HERE
            *out = (*x as f32 * 1.5) as i32;
        }
        0""",
        "saturating cast",
        in_ci=True,
    ),
    Case(
        "push_cast",
        "extend+unchecked-cast",
        "f32",
        """let mut v = Vec::new();
        for x in a { // HERE
            v.push(*x as u16);
        }
        std::hint::black_box(&v).iter().fold(0, |hash, x| (hash * 3 + x) % 1001) as f32""",
    ),
    Case(
        "cast_to_byte",
        "unchecked-cast",
        "u8",
        """for (out, x) in o.iter_mut().zip(a) { // HERE
            *out = (*x as f32 * 99.5 - 120.0) as u8;
        }
        0""",
    ),
]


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
