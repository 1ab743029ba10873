"""`diff` on whole builds: Lua, LTO, Rust and a JIT's names, and noise against real slowdowns."""

import re
import shutil
import sqlite3

import pytest
from diffing import (
    ALIASED,
    ALL_GATES,
    BRIGHTEN,
    changes,
    checkout,
    diff,
    gate,
    size_changes,
    two_checkouts,
    with_comment,
)
from harness import (
    OPTSCOPE,
    ROOT,
    Project,
    downloaded,
    in_matrix_unless,
    need,
    need_julia,
    need_llvm,
    need_rust,
)

pytestmark = pytest.mark.matrix


def lua_files(comment=False):
    files = {f.name: f.read_text() for f in (downloaded("lua") / "src").glob("*.[ch]")}
    return {name: with_comment(text) if comment else text for name, text in files.items()}


@pytest.fixture(scope="module")
def lua(tmp_path_factory):
    """old.db is Lua, and new.db is Lua in another folder, with a comment above every file."""
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("diff") / "lua")
    two_checkouts(project, lua_files(), lua_files(comment=True), "clang-22 -O2 -c *.c")
    return project


def assert_no_change(project, least_bytes):
    assert diff(project)["rows"] == []
    assert not any("not compared" in warning for warning in diff(project)["warnings"])
    shown = project.optscope("diff", "old.db", "new.db", *ALL_GATES).stdout
    assert int(re.search(r"code ([\d,]+) -> \1 bytes", shown)[1].replace(",", "")) >= least_bytes


def altered(project, script, source="new.db"):
    shutil.copy(project / source, project / "altered.db")
    with sqlite3.connect(project / "altered.db") as database:
        database.executescript(script)
    return "altered.db"


def sizes_by_file(project, side):
    objects = sorted((project / side).glob("*.o"))
    return {
        (f"{file.stem}.c", symbol): size
        for file in objects
        for symbol, size in project.symbol_sizes(file).items()
    }


def test_lua_with_shifted_lines_in_another_folder_has_no_change(lua):
    assert_no_change(lua, sum(sizes_by_file(lua, "old").values()))
    assert diff(lua, "--function", "luaS_resize")["rows"] == []


def test_a_machine_that_is_slower_all_over_or_in_bursts_fires_no_gate(lua):
    for factor in "3", "iif(module_id % 3, 1, 2)":
        slow = altered(lua, f"UPDATE function SET self_ns = self_ns * {factor}", "old.db")
        assert diff(lua, new=slow)["rows"] == []
        gate(lua, "time:+5%", 0, new=slow)


@pytest.mark.parametrize("growth, status", [(1.25, 0), (1.7, 1)])
def test_without_steady_work_only_a_growth_beyond_noise_counts(lua, growth, status):
    """The real times of the second build, scaled, and as if from another compiler."""
    old, new = (lua.summary("-i", f"{side}.db")["llvm_ns"] for side in ("old", "new"))
    scale = f"UPDATE function SET self_ns = CAST(self_ns * {growth * old / new} AS INTEGER)"
    other = altered(lua, f"{scale}; UPDATE process SET llvm_version = '99.0.0'")
    assert f"{growth - 1:+.1%} from changed" in gate(lua, "time:+20%", status, new=other).stdout
    assert changes(lua, new=other) == []


def test_the_same_work_is_slower_if_it_stands_far_out(lua):
    name = "(SELECT id FROM symbol WHERE text = 'luaV_execute')"
    slow = altered(lua, f"UPDATE function SET self_ns = self_ns * 15 WHERE symbol_id = {name}")
    assert {row["function"] for row in changes(lua, "time", new=slow)} == {
        "(whole build)",
        "luaV_execute",
    }
    gate(lua, "time:+20%", 1, new=slow)


@pytest.mark.matrix
def test_a_real_slowdown_fires_the_gate_and_names_its_passes(lua):
    """The parser gets more calls of large functions, and inlines them all."""
    head = "static void statement (LexState *ls) {"
    calls = "".join(f"if (ls->t.token == {-i}) forstat(ls, {i});" for i in range(1, 33))
    slow = lua_files()["lparser.c"].replace(head, head + calls)
    slow = re.sub(r"static void (for\w+) \(", r"__attribute__((always_inline)) \g<0>", slow)
    shutil.copy(lua / "new.db", lua / "slow.db")
    lua.write("new/lparser.c", slow)
    build = "cd new && mv lparser.o kept && clang-22 -O2 -c lparser.c && mv kept lparser.o"
    lua.record(build, "--update", "-o", "slow.db")
    assert "FAILED time:+20%" in gate(lua, "time:+20%", 1, new="slow.db").stdout
    gate(lua, "time:+20%", 0, old="slow.db")
    rows = {row["function"]: row for row in changes(lua, "time", new="slow.db")}
    row = rows["statement"]
    pairs = lua.top("pair", "--function", "statement", "-i", "slow.db")
    assert (row["unit"], row["clock"]) == ("ns", "cpu")
    assert row["new"] == sum(pair["self_ns"] for pair in pairs)
    assert row["pass"] in [pair["pass"] for pair in pairs[:3]]
    assert row["cause"].startswith(f"{row['pass']} +") and "other passes" in row["cause"]
    assert rows["(whole build)"]["pass"]


@pytest.mark.matrix
def test_clang_19_against_22_puts_the_interpreters_growth_near_the_top(lua):
    need_llvm(19)
    checkout(lua, "nineteen", lua_files(), "clang-19 -O2 -c *.c")
    rows = changes(lua, old="nineteen.db")
    (growth,) = [r for r in rows[:3] if (r["change"], r["function"]) == ("size", "luaV_execute")]
    assert growth["new"] > growth["old"]
    assert re.fullmatch(r"code generation: .* \(LLVM 19\.\S+ -> 22\.\S+\)", growth["cause"])
    reported = {
        (row["module"], row["symbol"]): (row["old"] or 0, row["new"] or 0)
        for row in rows
        if row["change"] in ("size", "added", "removed") and (row["old"] or row["new"])
    }
    assert reported == size_changes(sizes_by_file(lua, "nineteen"), sizes_by_file(lua, "new"))
    steps = diff(lua, "--function", "luaV_execute", old="nineteen.db")["rows"]
    largest = max(steps, key=lambda row: row["effect"])
    assert re.search("Block Placement|Tail Duplication", largest["pass"])


LINKED = "lstring.c ltable.c lmem.c lzio.c lfunc.c"


@pytest.mark.parametrize(
    "flags",
    in_matrix_unless(["-flto=thin"], ["-flto=thin -gline-tables-only", "-flto=thin", "-flto"]),
)
def test_lto_with_shifted_lines_has_no_change_and_a_lost_loop_is_found(project, flags):
    need_llvm(22)
    need("ld.lld-22")
    sources = LINKED if "-g" in flags else "lzio.c lmem.c"
    command = (
        f"clang-22 -O2 -fPIC {flags} -c {sources} $PWD/a.c $PWD/b.c &&"
        f" clang-22 -O2 {flags} -fuse-ld=lld -shared -Wl,-Bsymbolic *.o -o linked.so"
    )
    # ThinLTO exports `hidden` under a name that holds a hash of the checkout's path.
    exported = (
        "__attribute__((noinline)) static int hidden(int x) { return x / 77; }\n"
        "int outer(int x) { return hidden(x) + 1; }\n"
    )
    user = "int outer(int);\nint user(int x) { return outer(x) * 3; }\n"

    def files(source, comment):
        found = lua_files() | {"a.c": source + exported, "b.c": user}
        found["luaconf.h"] = found["luaconf.h"].replace('"internal"', '"default"')
        return {name: with_comment(text) if comment else text for name, text in found.items()}

    two_checkouts(project, files(BRIGHTEN, False), files(BRIGHTEN, True), command)
    sizes = [project.symbol_sizes(f"{side}/linked.so") for side in ("old", "new")]
    assert (sizes[0].keys() != sizes[1].keys()) == ("thin" in flags)
    assert_no_change(project, sum(sizes[0].values()))
    assert diff(project, "--function", "outer")["rows"] == []
    checkout(project, "new", files(ALIASED, True), command)
    lost, size = changes(project)
    assert (lost["function"], lost["new"]) == ("brighten", "not-vectorized")
    assert lost["line"] == (4 if "-g" in flags else None)
    assert size["new"] == project.symbol_sizes("new/linked.so")["brighten"]


MANIFEST = """\
[package]
name = "sums"
version = "%s"
edition = "2021"
[profile.release]
debug = "line-tables-only"
[workspace]
"""
LIBRARY = """\
pub mod words;
#[inline(never)]
pub fn total(values: &[u32]) -> u32 {
    let mut sum = 0u32;
    for value in values {
        sum = sum.wrapping_add(*value);
    }
    sum
}
"""
WORDS = """\
pub fn lengths(text: &str) -> Vec<usize> {
    text.split(',').map(|word| word.len()).collect()
}
pub fn bytes(text: &str) -> Vec<u8> {
    text.bytes().filter(|byte| *byte > 64).collect()
}
"""


def crate(version="0.1.0", library=LIBRARY, words=WORDS):
    return {"Cargo.toml": MANIFEST % version, "src/lib.rs": library, "src/words.rs": words}


def test_a_crate_with_other_hashes_and_lines_has_no_change_and_a_lost_loop_is_found(project):
    need_rust()
    build = "cargo build -q --release --offline"
    two_checkouts(
        project, crate(), crate("0.2.0", with_comment(LIBRARY), with_comment(WORDS)), build
    )
    symbols = [
        {row["symbol"] for row in project.functions("--function", "total", "-i", f"{side}.db")}
        for side in ("old", "new")
    ]
    assert symbols[0] and not symbols[0] & symbols[1]
    assert_no_change(project, 500)
    assert diff(project, "--function", "sums::total")["rows"] == []
    chained = LIBRARY.replace("sum.wrapping_add(*value)", "sum.rotate_left(3).wrapping_add(*value)")
    checkout(project, "new", crate("0.3.0", with_comment(chained)), build)
    first = changes(project)[0]
    assert (first["function"], first["new"]) == ("sums::total", "not-vectorized")
    assert first["location"] == "src/lib.rs:6" and "reduction" in first["cause"]


def test_a_crate_that_came_partly_from_the_cache_is_not_compared(project):
    need_rust()
    build = "CARGO_INCREMENTAL=1 cargo build -q --release --offline"
    two_checkouts(project, crate(), crate(), build)
    assert_no_change(project, 500)
    shutil.copy(project / "new.db", project / "whole.db")
    project.write("new/src/lib.rs", LIBRARY.replace("0u32", "7u32"))
    project.record(f"cd new && {build}", "--root", "new", "-o", "new.db", "--fresh")
    assert diff(project)["rows"] == []
    assert "Missing (cache): NEW: rustc reused" in gate(project, "size:+5%", 2).stdout
    assert "crate sums is not compared: rustc took a part" in diff(project)["warnings"][0]


def test_a_jits_functions_are_matched_by_their_given_names(project):
    """A JIT numbers its symbols and modules anew in each session."""
    need_llvm(22)
    for side, source, number in ("old", BRIGHTEN, 11), ("new", ALIASED, 22):
        numbered = re.sub(r"(brighten|grow|dot)\(", rf"julia_\1_{number}(", source)
        checkout(project, side, {f"m{number}.c": numbered}, "clang-22 -O2 -c *.c")
        with sqlite3.connect(project / f"{side}.db") as database:
            database.executescript(
                "UPDATE module SET phase = 'jit'; INSERT INTO given_name SELECT id,"
                " 'Main.' || substr(text, 7, length(text) - 9) || '(Int64)', NULL, NULL FROM symbol"
            )
    found = [(row["change"], row["key"]) for row in changes(project)]
    assert found == [("optimization", "Main.brighten(Int64)"), ("size", "Main.brighten(Int64)")]


@pytest.mark.matrix
def test_julia_loses_a_loop_with_its_simd_macro(project):
    need_julia()
    source = """\
function total(xs)
    s = 0.0
    @inbounds @simd for i in eachindex(xs)
        s += xs[i]
    end
    s
end
total(ones(10))
"""
    new = "first(x) = 2x; first(2)  # moves the counters\n" + source.replace(" @simd", "")
    two_checkouts(project, {"m.jl": source}, {"m.jl": new}, "julia --startup-file=no m.jl")
    (lost,) = [row for row in changes(project) if row["optimization"] == "vectorization"]
    assert (lost["key"], lost["direction"]) == ("Main.total(Array{Float64, 1})", "lost")
    assert "reorder floating-point" in lost["cause"]
    assert "Main.first(Int64)" in [row["key"] for row in changes(project, "added")]


def test_the_recipe_in_the_manual_works(project):
    need_llvm(22)
    need("git")
    script = re.search(r"```sh\n(#!.*?)```", (ROOT / "docs/diff.md").read_text(), re.DOTALL)[1]
    project.write("tools/compare", script)
    project.run(f"chmod +x tools/compare && ln -s {OPTSCOPE} tools/optscope")
    env = {"PATH": f"{project}/tools:{project.env['PATH']}"}
    commit = "git add a.c && git -c user.name=a -c user.email=a@example.com commit -qm change"
    project.write("repository/a.c", BRIGHTEN)
    project.run(f"cd repository && git init -q -b main && {commit} && git checkout -qb branch")
    for source, status, said in (with_comment(BRIGHTEN), 0, "No changes"), (ALIASED, 1, "a.c:3"):
        project.write("repository/a.c", source)
        project.run(f"cd repository && {commit}")
        project.run("cd repository && compare main clang-22 -O2 -c a.c", status=status, env=env)
        assert said in (project / "repository/comment.md").read_text()
