"""A cargo workspace: its samples, and experiments on a function that another crate instantiates."""

import pytest
from harness import Project, in_matrix_unless, need_rust, snapshot

PACKAGE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n{}\n'
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["app", "middle", "kernel"]\nresolver = "2"\n'
    '[profile.release]\ndebug = "line-tables-only"\n',
    "kernel/Cargo.toml": PACKAGE.format("kernel", ""),
    "middle/Cargo.toml": PACKAGE.format("middle", 'kernel = { path = "../kernel" }'),
    "app/Cargo.toml": PACKAGE.format("app", 'middle = { path = "../middle" }'),
    "kernel/build.rs": 'fn main() { println!("cargo:rustc-env=UNIT=mm"); }\n',
    "kernel/src/lib.rs": """pub const UNIT: &str = env!("UNIT");
#[inline(never)]
pub fn total<T: Copy + Into<f32>>(values: &[T]) -> f32 {
    let mut sum = 0.0;
    for value in values {
        sum += (*value).into();
    }
    sum
}
""",
    "middle/src/lib.rs": "pub use kernel::*;\n",
    "app/src/main.rs": """use std::{fmt::Write, hint::black_box};
fn main() {
    let mut text = String::new();
    for _ in 0..100_000 {
        black_box(middle::total(black_box(&[1f32; 1000][..])));
    }
    write!(text, "{:?}", std::env::args().count()).unwrap();
    println!("{text} {}", middle::UNIT);
}
""",
}


@pytest.fixture(scope="module", params=in_matrix_unless(["false"], ["false", "thin", "fat"]))
def workspace(request, tmp_path_factory):
    need_rust()
    project = Project(tmp_path_factory.mktemp("cargo") / "project")
    for name, text in WORKSPACE.items():
        project.write(name, text)
    project.record(
        "cargo build --release --offline", env={"CARGO_PROFILE_RELEASE_LTO": request.param}
    )
    return project


def test_the_standard_library_may_have_local_symbols_of_the_same_names(workspace):
    listing = workspace.run("nm -S target/release/app").stdout.splitlines()
    local = {(row[3], row[1]) for row in map(str.split, listing) if row[2:3] == ["t"]}
    if len({name for name, _ in local}) == len(local):
        assert "lto" in str(workspace.sql("SELECT command FROM process"))  # which merges them
    said = workspace.optscope("profile", "--", "target/release/app").stderr
    assert "not the recorded build's" not in said
    hottest = workspace.json("why", "--try", "0")["rows"][0]
    assert hottest["location"].startswith("kernel/src/lib.rs:5")


def test_an_edit_reaches_the_crate_that_instantiates_it(workspace):
    before = snapshot(workspace.path)
    (row,) = workspace.json("why", "kernel/src/lib.rs:5", "--loops")["rows"]
    assert row["module"].startswith(("app", "target/")) and "8 lanes" in row["advice"]
    assert row["verified"] and row["patch"].startswith("--- a/kernel/src/lib.rs")
    assert snapshot(workspace.path) == before and not list(workspace.tmp.iterdir())
