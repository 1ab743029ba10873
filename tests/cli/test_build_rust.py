"""`why --build` on Rust: inner functions, #[inline], and the settings in Cargo.toml."""

import shutil
import tomllib

import pytest
from harness import Project, need_rust


def work(lines):
    step = "    if x % {0} == 1 {{ x = x.wrapping_mul({0}) ^ std::hint::black_box(x / 3); }}\n"
    return "".join(step.format(n + 2) for n in range(lines))


def rows_of(project, kind):
    return project.json("why", "--build", "--kind", kind, "--try", "0")["rows"]


def package(name, rest=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{rest}'


# ---- Generics. Loud prints each conversion and drop, so the output shows their order.

GENERICS = """use std::io::Write;

pub struct Loud<const N: u32>(pub &'static str);
impl<const N: u32> Drop for Loud<N> {
    fn drop(&mut self) { println!("drop {}", self.0); }
}
impl<const N: u32> AsRef<str> for Loud<N> {
    fn as_ref(&self) -> &str { println!("as_ref {}", self.0); self.0 }
}
impl<const N: u32> From<Loud<N>> for Loud2 {
    fn from(loud: Loud<N>) -> Loud2 { Loud2(Loud(loud.0)) }
}
pub struct Loud2(pub Loud<0>);

pub fn converts<P: AsRef<str>>(text: P, mut x: u32, other: impl Into<Loud2>) -> u32 {
    let text = text.as_ref();
    let other = other.into();
    // The work.
WORK    x + text.len() as u32 + other.0 .0.len() as u32
}

pub fn converts_late(text: impl AsRef<str>, mut x: u32) -> u32 {
WORK    println!("worked");
    x + text.as_ref().len() as u32 + text.as_ref().len() as u32
}

pub struct Engine(pub u32);
impl Engine {
    #[must_use]
    pub fn calls<'a, F, W: Write>(&mut self, name: &'a str, mut f: F, out: &mut W) -> &'a str
    where
        F: FnMut(u32) -> u32,
    {
        let mut x = f(self.0);
WORK        writeln!(out, "{}", f(x)).unwrap();
        out.flush().unwrap();
        name
    }
}

pub fn moves_it(text: impl AsRef<str>, mut x: u32) -> u32 {
    drop(text);
    println!("dropped");
WORK    x
}

pub fn reorders_drops(_guard: Loud<0>, text: impl AsRef<str>, mut x: u32) -> u32 {
    let text = text.as_ref();
WORK    x + text.len() as u32
}

pub fn names_the_type<P: AsRef<str>>(text: P, mut x: u32) -> u32 {
    let text = text.as_ref();
WORK    x + (text.len() + std::mem::size_of::<P>()) as u32
}

#[track_caller]
pub fn tracks_caller(text: impl AsRef<str>, mut x: u32) -> u32 {
    let text = text.as_ref();
WORK    x + text.len() as u32 + std::panic::Location::caller().column()
}

#[inline(always)]
pub fn inlined(mut x: u32) -> u32 {
WORK    x
}

pub fn inlines(x: u32) -> u32 {
    inlined(inlined(inlined(inlined(inlined(inlined(inlined(inlined(x))))))))
}
""".replace("WORK", work(60))

USES = """    x = converts(Loud::<N>("a"), x, Loud::<N>("b")) % 999;
    x = converts_late(Loud::<N>("c"), x) % 999;
    let _ = Engine(x).calls("d", |y| y / 2 + N, &mut std::io::stdout());
    x = moves_it(Loud::<N>("e"), x) % 999 + reorders_drops(Loud("f"), Loud::<N>("g"), x) % 999;
    x = names_the_type(Loud::<N>("h"), x) % 999 + tracks_caller(Loud::<N>("i"), x) % 999;
"""

MAIN = f"""#![deny(warnings)]
mod generics;
use generics::*;

fn run<const N: u32>(mut x: u32) -> u32 {{
{USES}    x
}}

fn main() {{
    println!("{{}}", inlines(run::<6>(run::<5>(run::<4>(run::<3>(run::<2>(run::<1>(7))))))));
}}
"""

SOURCES = {"Cargo.toml": package("app"), "src/main.rs": MAIN, "src/generics.rs": GENERICS}


@pytest.fixture(scope="module")
def generics(tmp_path_factory):
    need_rust()
    project = Project(tmp_path_factory.mktemp("generics") / "project")
    for name, text in SOURCES.items():
        project.write(name, text)
    project.record("cargo build")
    project.rows = rows_of(project, "template,inline")
    return project


def test_a_generic_is_split_only_where_nothing_else_changes(generics):
    names = {row["cause"].split("`")[1].split("::")[-1]: row["kind"] for row in generics.rows}
    assert names == {
        "converts": "template",
        "converts_late": "template",
        "calls": "template",
        "inlined": "inline",
    }


def test_the_edited_generics_print_the_same_and_have_one_body(generics, project):
    for name, text in SOURCES.items():
        project.write(name, text)
    for row in generics.rows:
        project.run("patch -p1", input=row["edit"]["patch"])
    project.run("cargo build")
    assert project.run("target/debug/app").stdout == generics.run("target/debug/app").stdout
    symbols = project.run("llvm-nm-22 -C target/debug/app").stdout
    for name in "::converts_inner", "::converts_late_inner", "::calls_inner", "::inlined":
        assert symbols.count(name) == 1


# ---- Cargo.toml

LIBRARY = "".join(f"pub fn f{n}(mut x: u32) -> u32 {{\n{work(8)}    x\n}}\n" for n in range(8))


def write_workspace(project, profiles, dependencies='used = { path = "used" }\n'):
    need_rust()
    rest = f'[workspace]\nexclude = ["vendor"]\n[dependencies]\n{dependencies}{profiles}'
    project.write("Cargo.toml", package("app", rest).replace('path = "', 'path = "../vendor/'))
    project.write("src/main.rs", f'{LIBRARY}fn main() {{ println!("{{}}", used::f1(f2(3))); }}\n')
    for name in "used", "spare", "featured":
        project.write(f"../vendor/{name}/Cargo.toml", package(name, "[features]\nfast = []\n"))
        project.write(f"../vendor/{name}/src/lib.rs", f"pub mod m {{\n{LIBRARY}}}\n{LIBRARY}")


def apply_settings(project, build):
    """Applies each row to the original manifest, and returns the rows and the manifests."""
    project.record(build)
    rows, manifests = rows_of(project, "setting"), []
    for row in rows:
        if row["edit"]["patch"]:
            project.run("patch -o edited.toml Cargo.toml", input=row["edit"]["patch"])
            manifests.append(tomllib.loads((project / "edited.toml").read_text()))
            assert row["promise"]
    return rows, manifests


LESS_DEBUG = {"debug": "line-tables-only", "package": {"*": {"debug": False}}}


@pytest.mark.parametrize(
    ("profiles", "expected"),
    [
        ("", LESS_DEBUG),
        ("[profile.dev]\r\ndebug = 2 # all\r\n", LESS_DEBUG),
        (
            "[profile.dev.package.used]\nopt-level = 0",
            LESS_DEBUG | {"package": {"*": {"debug": False}, "used": {"opt-level": 0}}},
        ),
        ("[profile]\ndev = { debug = 2 }\n", None),
    ],
)
def test_less_debug_information(project, profiles, expected):
    write_workspace(project, profiles)
    rows, manifests = apply_settings(project, "cargo build")
    assert [manifest["profile"]["dev"] for manifest in manifests] == [expected] * bool(expected)
    assert sum("line-tables-only" in row["advice"] for row in rows) == 1
    assert sum("CARGO_INCREMENTAL=0" in row["advice"] for row in rows) == 1


def test_what_is_set_already_is_not_offered(project):
    settings = 'debug = "line-tables-only"\nincremental = false\npackage."*".debug = false\n'
    write_workspace(project, f"[profile.dev]\n{settings}")
    assert apply_settings(project, "cargo build")[0] == []


def test_one_codegen_unit(project):
    write_workspace(project, "[profile.release]\ncodegen-units = 4\n")
    [row], [manifest] = apply_settings(project, "cargo build --release")
    assert manifest["profile"]["release"] == {"codegen-units": 1}
    assert "the wait may grow" in row["promise"]


@pytest.mark.matrix
def test_lto_is_given_up_only_with_a_warning(project):
    write_workspace(project, '[profile.release]\nlto = "fat"\n')
    [row], [manifest] = apply_settings(project, "cargo build --release")
    assert manifest["profile"]["release"] == {"lto": False, "codegen-units": 1}
    assert "may run more slowly" in row["promise"]


def test_an_optimized_build_script(project):
    profile = "[profile.dev]\ndebug = false\n[profile.dev.build-override]\nopt-level = 3\n"
    write_workspace(project, profile)
    calls = "".join(f"f{n}(1); " for n in range(8))
    project.write("build.rs", f"{LIBRARY}fn main() {{ {calls}}}\n")
    overrides = [
        manifest["profile"]["dev"]["build-override"]
        for manifest in apply_settings(project, "cargo build")[1]
    ]
    assert {"opt-level": 0} in overrides


def test_an_unused_dependency_is_removed(project):
    dependencies = (
        'used = { path = "used" }\nspare = { path = "spare" }\n'
        'featured = { path = "featured", features = ["fast"] }\n'
    )
    write_workspace(project, "[profile.dev]\ndebug = false\n", dependencies)
    project.record("cargo build")
    output = project.run("target/debug/app").stdout
    [row] = [row for row in rows_of(project, "setting") if row["edit"]["patch"]]
    assert row["advice"] == "remove the dependency `spare`"
    project.run("patch -p1", input=row["edit"]["patch"])
    shutil.rmtree(project / "target")
    assert "spare" not in project.run("cargo build").stderr
    assert project.run("target/debug/app").stdout == output


def test_a_dependency_stays_if_it_switches_on_a_feature_or_holds_a_version(project):
    dependencies = (
        'used = { path = "used" }\nspare = { path = "spare" }\n'
        'featured = { path = "featured", version = "=0.1.0" }\n'
    )
    write_workspace(project, "[profile.dev]\ndebug = false\n", dependencies)
    asks = '[dependencies]\nused = { path = "../used", features = ["fast"] }\n'
    project.write("../vendor/spare/Cargo.toml", package("spare", asks))
    assert apply_settings(project, "cargo build")[1] == []


def test_an_old_cargo_can_still_read_the_manifest(project):
    write_workspace(project, "")
    text = (project / "Cargo.toml").read_text()
    project.write("Cargo.toml", text.replace("[workspace]", 'rust-version = "1.60"\n[workspace]'))
    [manifest] = apply_settings(project, "cargo build")[1]
    assert manifest["profile"]["dev"] == LESS_DEBUG | {"debug": 1}


@pytest.mark.matrix
def test_the_profile_of_benchmarks_is_the_one_that_is_edited(project):
    write_workspace(project, "[profile.bench]\ncodegen-units = 4\n")
    [manifest] = apply_settings(project, "cargo bench --no-run")[1]
    assert manifest["profile"] == {"bench": {"codegen-units": 1}}
