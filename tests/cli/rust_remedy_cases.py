"""Loops of Rust, and the remedy that each needs.

A case is the body of `fn f(o: &mut [T], a: &[T], n: usize, w: usize) -> T`. The loop that is asked
about is on the line marked HERE.
"""

from dataclasses import dataclass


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
