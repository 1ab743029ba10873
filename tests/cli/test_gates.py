"""`diff --fail-on` covers the whole compile and the whole object, and passes nothing unseen."""

import gzip
import json
import re
import shutil
import sqlite3

import pytest
from diffing import ALIASED, BRIGHTEN, changes, checkout, diff, gate, llvm_size, two_checkouts
from harness import SAMPLES, need, need_llvm, need_rust

RULES = "lost-vectorization,lost-inlining,size:+5%,time:+20%,function-size:+5%,stack:+5%"
REMARK_RULES = {"lost-vectorization", "lost-inlining", "stack:+5%"}
SIZE_RULES = {"size:+5%", "function-size:+5%"}
COMPILE = "clang-22 -O2 -c *.c"
SMALL = "int same(int x) { return x + 1; }\n"
FILES = {"a.c": SMALL, "b.c": BRIGHTEN}
MAKEFILE = "all: $(patsubst %.c,%.o,$(wildcard *.c))\n%.o: %.c\n\tclang-22 -O2 -c $<\n"

# The front end runs this loop, and LLVM sees only its result.
SLOW_FRONT_END = """\
constexpr int spin(int n) { int x = 0; for (int i = 0; i < n; i++) x = (x + i) %% 7; return x * 0; }
constexpr int zero = spin(%d);
int get() { return zero; }
"""
CXX = "clang++-22 -O2 -fconstexpr-steps=100000000"


@pytest.fixture(autouse=True)
def compiler():
    need_llvm(22)


def judge(project, status, *more, rules=RULES, old="old.db", new="new.db"):
    done = project.optscope("diff", old, new, "--json", "--fail-on", rules, *more, status=status)
    return {verdict["rule"]: verdict for verdict in json.loads(done.stdout)["gates"]}


def assert_blocked(project, kind, cause, blocked=None, **sides):
    """The rules in `blocked`, or all, fail for that cause. The others pass."""
    for rule, verdict in judge(project, 1, **sides).items():
        if blocked is None or rule in blocked:
            assert verdict["result"] == "failed"
            causes = [gap["cause"] for gap in verdict["missing"] if gap["kind"] == kind]
            assert cause in "\n".join(causes), verdict
        else:
            assert (verdict["result"], verdict["missing"]) == ("passed", [])


def assert_blocked_both_ways(project, kind, cause, blocked=None):
    """`cause` has {} for the side that lacks something, which is new.db."""
    assert_blocked(project, kind, cause.format("NEW"), blocked)
    assert_blocked(project, kind, cause.format("OLD"), blocked, old="new.db", new="old.db")


def objects(project, side):
    return sum(llvm_size(project, *(project / side).glob("*.o")))


# ---- The whole object

DATA = """\
const char text[3001] = "x";
int table[1000] = {1};
int tentative[77];
static char zeros[5000];
_Thread_local int own[11];
const char *pointers[] = {"one", "three"};
char *use(int i) { return zeros + i; }
"""


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2 -g -fcommon",
        "-O2 -fPIC -ffunction-sections -fdata-sections",
        "-O2 --target=aarch64-linux-gnu",
        "-O2 -fexceptions -fprofile-instr-generate -fcoverage-mapping",
    ],
)
def test_an_objects_size_is_that_of_llvm_size(project, major, flags):
    project.write("a.c", DATA + BRIGHTEN)
    project.record(f"clang-{major} {flags} -c a.c")
    (row,) = project.sql("SELECT * FROM object_size")
    stored = [row["code_bytes"] + row["read_only_bytes"], row["data_bytes"], row["bss_bytes"]]
    assert stored == llvm_size(project, "a.o")


@pytest.mark.parametrize(
    "target, loaded",
    [
        ("x86_64-pc-windows-msvc", r"\.(text|r?data|bss|tls|[xp]data)"),
        ("arm64-apple-macos12", r"__(text|const|cstring|literal|data|bss|common|thread|eh_frame)"),
    ],
)
def test_other_formats_count_the_sections_that_are_loaded(project, target, loaded):
    project.write("a.c", DATA + BRIGHTEN)
    project.record(f"clang-22 -O2 -g --target={target} -c a.c -o a.o")
    sections = [line.split() for line in project.run("llvm-size-22 -A a.o").stdout.splitlines()]
    expected = sum(int(words[1]) for words in sections if words and re.match(loaded, words[0]))
    assert project.sql("SELECT object_bytes FROM modules") == [{"object_bytes": expected}]


@pytest.mark.parametrize(
    "array, section",
    [
        ("int t[%d] = {1};", "data"),
        ("const int t[%d] = {1};", "read-only data"),
        ("int t[%d];", "bss"),
    ],
)
def test_data_that_grows_fails_the_size_gate(project, array, section):
    old, new = (FILES | {"t.c": array % count} for count in (4096, 1 << 20))
    two_checkouts(project, old, new, COMPILE)
    before, after = objects(project, "old"), objects(project, "new")
    percent = 100 * (after - before) / before
    shown = gate(project, f"size:+{percent - 0.01:.3f}%", 1).stdout
    assert f"+{after - before} bytes: {section} " in shown and "t.c grew most" in shown
    gate(project, f"size:+{percent + 0.01:.3f}%", 0)
    (row,) = changes(project)
    assert (row["change"], row["module"], row["old"], row["new"]) == ("data", "t.c", 16384, 4 << 20)


@pytest.mark.parametrize("lto", ["-flto=thin", "-flto"])
def test_with_lto_the_link_has_the_sizes(project, lto):
    need("ld.lld-22")
    build = f"{COMPILE} -fPIC {lto}"
    link = f"{build} && clang-22 -O2 {lto} -fuse-ld=lld -shared *.o -o a.so"
    two_checkouts(project, FILES, FILES | {"t.c": "int t[1 << 20] = {1};"}, link)
    assert f"variable t (+{4 << 20:,})" in gate(project, "size:+5%", 1).stdout
    judge(project, 0, old="new.db", new="old.db")
    shutil.rmtree(project / "new")
    checkout(project, "new", FILES, build)
    verdict = judge(project, 1, rules="lost-vectorization")["lost-vectorization"]
    assert [missing["kind"] for missing in verdict["missing"]] == ["link"]


def test_a_new_file_counts_and_a_deleted_or_renamed_one_passes(project):
    two_checkouts(project, {"a.c": SMALL}, FILES, COMPILE)
    shown = gate(project, "size:+5%", 1).stdout
    assert f"+{objects(project, 'new') - objects(project, 'old')} bytes" in shown
    assert "new: b.c" in shown
    assert "deleted: b.c" in judge(project, 0, old="new.db", new="old.db")["size:+5%"]["finding"]
    # The object of the deleted source stays in the tree.
    (project / "new/b.c").rename(project / "new/c.c")
    project.record(f"cd new && {COMPILE}", "--root", "new", "-o", "renamed.db")
    assert "+0 bytes" in judge(project, 0, old="new.db", new="renamed.db")["size:+5%"]["finding"]


def test_a_function_is_followed_into_a_new_file(project):
    two_checkouts(project, FILES, {"a.c": SMALL, "renamed.c": ALIASED}, COMPILE)
    assert "1 loop, in brighten at renamed.c:3" in gate(project, "lost-vectorization", 1).stdout
    gate(project, "function-size:+50%", 1, old="new.db", new="old.db")


# ---- The whole compile


@pytest.mark.parametrize("command", ["-c a.cpp", "-x c++-header a.cpp -o a.pch"])
def test_a_slow_front_end_fails_the_time_gate(project, command):
    old, new = ({"a.cpp": SLOW_FRONT_END % n, "b.c": SMALL} for n in (1, 600000))
    two_checkouts(project, old, new, f"{CXX} {command} && {COMPILE}")
    assert "FAILED time:+20%" in gate(project, "time:+20%", 1).stdout
    gate(project, "time:+20%", 0, old="new.db", new="old.db")
    (row,) = changes(project, "time")
    assert (row["function"], row["module"]) == ("(front end)", "a.cpp")
    query = "SELECT cpu_ns FROM processes WHERE subject = 'a.cpp'"
    (process,) = project.json("sql", query, "-i", "new.db")["rows"]
    assert 0.9 * process["cpu_ns"] < row["new"] <= process["cpu_ns"]


def test_a_slow_new_file_fails_the_time_gate(project):
    checkout(project, "old", FILES, COMPILE)
    slow = FILES | {"slow.cpp": SLOW_FRONT_END % 300000}
    checkout(project, "new", slow, f"{COMPILE} && {CXX} -c slow.cpp")
    assert "new: slow.cpp" in gate(project, "time:+20%", 1).stdout
    gate(project, "time:+20%", 0, old="new.db", new="old.db")


def test_an_unchanged_build_passes_on_a_machine_of_any_speed(project):
    two_checkouts(project, FILES, FILES, COMPILE)
    judge(project, 0)
    with sqlite3.connect(project / "new.db") as database:
        database.execute("UPDATE process SET cpu_ns = cpu_ns * 3 / 2")
    judge(project, 0)


# ---- Parts that are missing


def test_a_ccache_hit_fails_every_gate_and_every_format_says_so(project):
    need("ccache")
    build = "ccache clang-22 -O2 -c a.c && ccache clang-22 -O2 -c b.c"
    checkout(project, "old", FILES, build)
    project.write("new/b.c", ALIASED)
    project.run("cd new && ccache clang-22 -O2 -c b.c && rm b.o")
    checkout(project, "new", {"a.c": "// edited\n" + SMALL}, "CCACHE_RECACHE=1 " + build)
    assert_blocked_both_ways(project, "cache", "{}: 1 ccache hit")
    words = ("diff", "old.db", "new.db", "--fail-on", "lost-vectorization")
    cause = "Missing (cache): NEW: 1 ccache hit"
    assert cause in project.optscope(*words, status=1).stdout
    assert cause in project.optscope(*words, "--markdown", status=1).stdout
    assert cause in project.optscope(*words, "--csv", status=1).stderr
    allowed = judge(project, 0, "--allow-missing", "cache,unbuilt")
    assert "+0 bytes" in allowed["size:+5%"]["finding"]  # b.c does not pass for deleted


def test_a_thinlto_cache_hit(project):
    need("ld.lld-22")
    build = (
        f"{COMPILE} -fPIC -flto=thin && clang-22 -O2 -flto=thin -fuse-ld=lld -shared *.o -o a.so"
        " -Wl,--thinlto-cache-dir=../cache"
    )
    two_checkouts(project, FILES, FILES | {"a.c": SMALL.replace("1", "2")}, build)
    assert_blocked_both_ways(project, "cache", "{}: 1 ThinLTO cache hit")


def test_files_that_gcc_always_builds_can_be_allowed(project):
    need("gcc")
    files = FILES | {"boot/start.c": "int start;\n"}
    build = f"{COMPILE} && gcc -c boot/start.c -o boot/start.o"
    two_checkouts(project, files, files, build)
    assert_blocked(project, "gcc", "gcc")
    assert "allowed" in judge(project, 0, "--allow-missing", "gcc")["size:+5%"]["finding"]
    # That allows neither growth, nor one more file to go unseen.
    checkout(project, "grown", files | {"t.c": "int t[999];"}, build)
    judge(project, 1, "--allow-missing", "gcc", rules="size:+5%", new="grown.db")
    checkout(project, "moved", files, "clang-22 -O2 -c a.c && gcc -c b.c")
    (missing,) = judge(project, 1, "--allow-missing", "gcc", new="moved.db")["size:+5%"]["missing"]
    assert missing["kind"] == "unbuilt" and "b.c" in missing["cause"]


def test_a_compiler_that_was_not_recorded(project):
    checkout(project, "old", FILES, COMPILE)
    checkout(project, "new", FILES, "clang-22 -O2 -c a.c && env -u LD_PRELOAD clang-22 -O2 -c b.c")
    assert_blocked_both_ways(project, "compiler", "{}: ")


@pytest.mark.parametrize(
    "ending, status, cause",
    [
        ("exit 3", 3, "{}: the build ended with exit status 3"),
        ("kill -KILL $$", None, "{}: the build was ended by signal 9"),
        ("clang-22 -O2 -c b.c -Dgrow=1; true", 0, "{}: the compiler ran on b.c and made no code"),
    ],
)
def test_a_build_that_failed(project, ending, status, cause):
    checkout(project, "old", FILES, COMPILE)
    checkout(project, "new", FILES, f"clang-22 -O2 -c a.c; {ending}", status=status)
    assert_blocked_both_ways(project, "build", cause)
    project.optscope("merge", "new.db", "-o", "merged.db")
    judge(project, 1, new="merged.db")


def test_a_recording_that_stopped_early(project):
    checkout(project, "old", FILES, COMPILE)
    many = "".join(f"int f{i}(int x) {{ return x / {i + 3}; }}\n" for i in range(300))
    checkout(project, "new", FILES | {"c.c": many}, "ulimit -f 400 && " + COMPILE)
    assert_blocked(project, "recording", "NEW: ")


def test_a_file_that_was_up_to_date_is_missing_unless_the_recording_kept_it(project):
    need("make")
    checkout(project, "old", FILES | {"Makefile": MAKEFILE}, "make -s")
    shutil.copy(project / "old.db", project / "kept.db")
    for output in "new.db", "kept.db":
        project.record("make -s -C old -W a.c", "--root", "old", "-o", output)
    assert_blocked_both_ways(project, "unbuilt", "{}: no compile of b.c was recorded")
    assert any("no compile of b.c" in warning for warning in diff(project)["warnings"])
    judge(project, 0, new="kept.db")


def test_a_root_too_large_to_search_proves_no_deletion(project):
    checkout(project, "old", FILES, COMPILE)
    checkout(project, "new", {"a.c": SMALL}, f"seq 21000 | xargs touch && {COMPILE}")
    assert_blocked(project, "unbuilt", "NEW: cannot tell whether b.c is absent")


def test_a_crate_that_was_up_to_date(project):
    need_rust()
    build = "cd crate && cargo build -q --release --offline"
    project.record(build, "-o", "old.db")
    project.record(f"touch crate/src/main.rs && {build}", "-o", "new.db")
    assert_blocked(project, "unbuilt", "NEW: no compile of crate shapes")


def test_remarks_that_were_filtered_differently_or_not_collected(project):
    checkout(project, "old", FILES, COMPILE)
    wide = "--remarks-filter", "loop-vectorize|inline|prolog"
    checkout(project, "new", FILES, COMPILE, *wide)
    rules = "lost-vectorization,stack:+5%,size:+5%"
    assert_blocked(project, "remarks", "different filters", REMARK_RULES, rules=rules)
    judge(project, 0, rules=rules, old="new.db")
    checkout(project, "first", FILES, "clang-22 -O2 -c a.c")
    second = ("--root", "first", "-o", "second.db", "--collect", "time")
    project.record("cd first && clang-22 -O2 -c b.c", *second)
    project.optscope("merge", "first.db", "second.db", "-o", "both.db")
    cause = "NEW: b.c: remarks were not collected"
    assert_blocked(project, "remarks", cause, REMARK_RULES, new="both.db")


def test_a_size_that_was_not_measured(project):
    checkout(project, "old", FILES, COMPILE)
    checkout(project, "new", FILES, "clang-22 -O2 -c a.c && clang-22 -O2 -S b.c")
    assert_blocked_both_ways(project, "sizes", "{}: b.c: bytes were not measured", SIZE_RULES)
    assert "+0 bytes" in judge(project, 0, "--allow-missing", "sizes")["size:+5%"]["finding"]


def test_with_nothing_in_common_the_comment_still_has_the_cause(project):
    need("ccache")
    two_checkouts(project, FILES, FILES, "ccache clang-22 -O2 -c b.c")
    words = ("diff", "old.db", "new.db", "--fail-on", RULES, "--markdown")
    comment = project.optscope(*words, status=2).stdout
    assert "no module in common" in comment and "Missing (cache): NEW: 1 ccache hit" in comment
    assert {verdict["result"] for verdict in judge(project, 2).values()} == {"unchecked"}


def test_format_3_lacks_data_sizes_and_has_its_gaps_in_its_warnings(project):
    for name in "old.db", "new.db":
        (project / name).write_bytes(gzip.decompress((SAMPLES / "format-3.db.gz").read_bytes()))
    assert_blocked(project, "sizes", "only the code was measured", {"size:+5%"})
    judge(project, 0, "--allow-missing", "sizes")
    hit = "1 ccache hit: a cached file runs no passes and is not recorded."
    with sqlite3.connect(project / "new.db") as database:
        database.execute("INSERT INTO warning SELECT max(id), ? FROM run", [hit])
    assert_blocked(project, "cache", hit)


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("--allow-missing gcc", "needs --fail-on"),
        ("--fail-on lost-inlining --allow-missing gcc,all", "not 'all'"),
    ],
)
def test_misuse(project, arguments, complaint):
    assert complaint in project.optscope("diff", "a", "b", *arguments.split(), status=2).stderr
