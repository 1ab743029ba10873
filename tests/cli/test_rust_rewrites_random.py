"""Every rewrite of a random Rust loop computes what the loop did, wherever that does not panic."""

import re

import pytest
from harness import need
from rewriting import Chance, assert_same_results, rewrites_of, seeds, with_originals

REMEDIES = {"exclusive-range", "interchange", "extend", "period", "accumulator", "bounds"}

HEAD = """pub fn NAME(o: &mut [f64], a: &[f64], n: usize, w: usize) -> f64 {
    let (mut s, mut t): (f64, f64) = (1.0, 2.0);
    let mut k: usize = 1;
    let mut v: Vec<f64> = Vec::new();
BODY
    s + 3.0 * t + k as f64 + digest(&v)
}
"""

# The floats are small whole numbers, whose sums are exact in any order. The lengths are multiples
# of each step, as one promise asks. Without -O, get_unchecked() checks its index.
DRIVER = """#![allow(warnings)]
fn digest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |hash, x| (hash * 31.0 + x) % 1000003.0)
}
fn run(kernel: fn(&mut [f64], &[f64], usize, usize) -> f64) {
    for (n, w, length) in [(0, 0, 0), (0, 3, 6), (1, 1, 6), (3, 4, 42), (9, 2, 12), (9, 3, 42),
                           (17, 18, 18), (19, 4, 96), (2, 20, 96)] {
        let a: Vec<_> = (0..length).map(|i| (i * 7 % 5) as f64 - 1.0).collect();
        let mut o: Vec<_> = (0..length).map(|i| (i * 5 % 3) as f64).collect();
        let call = std::panic::AssertUnwindSafe(|| kernel(&mut o, &a, n, w));
        match std::panic::catch_unwind(call) {
            Ok(result) if result.abs() < 1e12 => print!("{}/{} ", result + 0.0, digest(&o) + 0.0),
            _ => print!("fails "),
        }
    }
    println!();
}
fn main() {
    std::panic::set_hook(Box::new(|_| {}));
"""


class Writer(Chance):
    def in_row(self):
        rare = ("w", "k", "2 * i", "2 * i + 1", "n - i", "i * w", "i % 4", "i & 3", "0")
        index = self.pick(*["i"] * 9, "i + 1", "i + 2", "i + w", "i - 1", *rare)
        return f"{self.pick('a', 'a', 'o')}[{index}]"

    def in_grid(self):
        rare = ("j", "i", "(i + 1) * w + j", "i + j")
        return f"{self.pick('a', 'a', 'o')}[{self.pick(*['i * w + j'] * 6, *rare)}]"

    def statement(self, element):
        value = self.pick(element(), f"{element()} - {element()}", f"{element()} + t")
        store = f"o{element()[1:]} {self.pick('=', '+=')} {value};"
        test = self.pick(f"{element()} > 1.0", "i > 2", "w < o.len()")
        return self.pick(
            *[store] * 4,
            f"s {self.pick('+=', '-=', '= s +', '= t -')} {value};",
            f"s += {value};",
            f"o[w] += {value};",
            f"if {test} {{ {self.pick(store, f'o[w] += {value};', f's += {value};')} }}",
            f"s = s.max({value});",
            f"t = {value};",
            f"v.push({value});",
        )

    def statements(self, element):
        return "\n".join(self.statement(element) for _ in range(self.pick(1, 1, 2, 3)))

    def loop(self):
        numbers = self.pick(*["0..n"] * 4, "1..n", "1..=n", "(1..n).rev()", "(0..n).step_by(2)")
        item = "let x = *x;"
        head, first = self.pick(
            *[(f"i in {numbers}", self.pick("", "", "", "let w = w + 1;"))] * 5,
            ("(i, x) in a.iter().enumerate()", f"{item} s += x;"),
            ("(i, x) in a.iter().enumerate().skip(w).take(n)", f"{item} if x > s {{ s = x; }}"),
            ("i in 0..n", f"let w = w {self.pick('+ 1', '/ 2 + 2')}; t += a[i % w];"),
        )
        last = self.pick(*[""] * 5, "k += 2;", "if s > 9.0 { break; }")
        return f"for {head} {{ // HERE\n{first}\n{self.statements(self.in_row)}\n{last}\n}}"

    def nest(self):
        first = self.pick("", "", "let mut s = a[j];", "t = o[j];", "let w = w + 0;", "t += 1.0;")
        after = self.pick("", "", "o[j] = s;", "o[j] += t;")
        inner = self.pick("0..n", "0..n", "1..n", "(0..n).rev()", "0..j", "0..k")
        outer = self.pick("0..w", "0..w", "1..w", "(0..w).rev()")
        body = self.statements(self.in_grid)
        return f"for j in {outer} {{\n{first}\nfor i in {inner} {{ // HERE\n{body}\n}}\n{after}\n}}"

    def kernel(self):
        return HEAD.replace("BODY", self.pick(self.loop, self.loop, self.nest)())


def compile_all(project, versions):
    """Returns those that rustc accepts. `why` drops the others too."""
    need("rustc")
    for number, version in enumerate(versions):
        project.write(f"f{number}.rs", version.text.replace("NAME", f"f{number}"))
    numbers = set(range(len(versions)))
    while True:
        includes = "".join(f'include!("f{n}.rs");\n' for n in sorted(numbers))
        calls = "".join(f"run(f{n});\n" for n in sorted(numbers))
        project.write("main.rs", DRIVER + calls + "}\n" + includes)
        done = project.run("rustc --edition 2021 --error-format short main.rs", status=None)
        if done.returncode == 0:
            return [versions[number] for number in sorted(numbers)]
        rejected = {int(n) for n in re.findall(r"^f(\d+)\.rs:", done.stderr, re.MULTILINE)}
        assert rejected and all(versions[n].remedy for n in rejected), done.stderr
        numbers -= rejected


@pytest.mark.parametrize("seed", seeds(12))
def test_random_loops_keep_their_results(project, seed):
    writer = Writer(seed)
    originals = {f"loop{number}.rs": writer.kernel() for number in range(150)}
    rewrites = [each for each in rewrites_of(project, originals) if each.remedy in REMEDIES]
    # Where the old loop panics, an unchecked index would end the whole program.
    checked = [
        each._replace(text=re.sub(r"get_unchecked(_mut)?", r"index\1", each.text))
        for each in rewrites
    ]
    versions = [
        each._replace(text=each.text.replace("{\n", "{\nuse std::ops::*;\n", 1))
        for each in with_originals(originals, checked)
    ]
    versions = compile_all(project, versions)
    assert_same_results(versions, project.run("./main").stdout.splitlines())
    assert {version.remedy for version in versions} >= REMEDIES


@pytest.mark.parametrize(
    ("head", "index", "is_bounded"),
    [
        ("for i in 0..n", "i + 1", True),
        ("for y in 0..n { for x in 0..w", "y * w + x", True),
        ("for i in (0..n).step_by(w)", "i", True),
        ("for (i, _) in a.iter().enumerate()", "i", True),
        ("while k < n", "k", True),
        ("for i in 0..n", "w", False),
        ("for i in 0..n", "i + w", False),
        ("for i in 0..n", "k", False),
        ("for i in 0..n", "a[i] as usize", False),
        ("for i in 0..n", "loaded", False),
        ("for i in a.iter().map(|x| *x as usize)", "i", False),
        ("for i in 0..a[0] as usize", "i", False),
        ("while s < 9.0", "k", False),
    ],
)
def test_only_an_index_that_the_loop_bounds_loses_its_check(project, head, index, is_bounded):
    body = f"let loaded = t as usize;\nif s > 9.0 {{ break; }}\ns += o[{index}];\nt = s;\nk += 1;"
    head = head.replace("{ ", "{\n")
    text = HEAD.replace("BODY", f"{head} {{ // HERE\n{body}\n}}" + "}" * head.count("{"))
    changed = "".join(version.text for version in rewrites_of(project, {"loop.rs": text}))
    assert ("o.get_unchecked" in changed) == is_bounded
