"""As why_cases.py, for Rust and Zig."""

from why_cases import Case, rounds

RUST = [
    Case(
        "raw.rs",
        "no-alias",
        """pub struct Row { cells: *mut u8, width: usize }
#[no_mangle]
pub unsafe fn dim(_name: &str, row: *mut Row, by: u8) {
    let mut i = 0;
    while i < (*row).width { // HERE
        *(*row).cells.add(i) ^= by;
        i += 1;
    }
}
""",
        advice="pass `row` by reference",
    ),
    Case(
        "never.rs",
        "inline",
        """#[inline(never)]
fn next<'a>(x: &'a u32) -> u32 { x * 3 + 1 }
#[no_mangle]
pub fn advance(a: &mut [u32]) {
    for x in a.iter_mut() { // HERE
        *x = next(x);
    }
}
""",
    ),
    Case(
        "stir.rs",
        "inline",
        "pub fn stir(mut x: u32) -> u32 {\n"
        + rounds("x = (x ^ x >> 7) + #;")
        + """  x
}
#[no_mangle]
pub fn start(seed: u32) -> u32 { stir(seed) + 1 } // HERE
""",
        callee="4stir4stir",
    ),
    Case(
        "wide.rs",
        "cpu",
        """#[no_mangle]
pub fn keep(a: &mut [i64; 999], b: &[i64; 999]) {
    for i in 0..999 { // HERE
        a[i] = if a[i] >> (b[i] & 63) > b[i] { a[i] } else { b[i] };
    }
}
""",
    ),
]

ZIG = [
    Case(
        "bound.zig",
        "no-alias",
        """const Row = extern struct { cells: [*]u8, width: usize };
export fn dim(row: *Row, by: u8) void {
    var i: usize = 0;
    while (i < row.width) : (i += 1) { // HERE
        row.cells[i] ^= by;
    }
}
""",
        advice="declare `row` noalias",
    ),
    Case(
        "total.zig",
        "reassociate",
        """export fn total(p: [*]const f32, n: usize) f32 {
    var s: f32 = 0;
    for (p[0..n]) |x| s += x; // HERE
    return s;
}
""",
    ),
    Case(
        "never.zig",
        "inline",
        """noinline fn next(x: u32) u32 {
    return x *% 3 +% 1;
}
export fn advance(p: [*]u32, n: usize) void {
    for (p[0..n]) |*x| { // HERE
        x.* = next(x.*);
    }
}
""",
    ),
    Case(
        "masked.zig",
        "cpu",
        """\
export fn keep(noalias out: [*]i32, from: [*]const i32, use: [*]const i32, n: usize) void {
    for (0..n) |i| { // HERE
        if (use[i] != 0) out[i] = from[i];
    }
}
""",
    ),
]
