"""Which inlined callee is to blame, from a recording and from DWARF that may be split."""

import json
import os
import re
from collections import Counter

import pytest
from harness import Project, need, need_llvm

MAIN = """\
void note(int), run(int);
int scale(int);
int main(int n, char **v) {
  run(n);
  for (int i = 0; i < 2; i++) note(scale(n + i));
  note(scale(n * 3)), note(scale(n * 5)), note(scale(n * 7)), note(scale(n * 9));
}
"""
PARTS = """\
volatile int sink;
int counts[100];
__attribute__((noinline)) void note(int n) { sink = n; counts[n & 63]++; }
__attribute__((always_inline)) int scale(int x) {
  if (x > 40) note(x / 7);
  return x / 3 + sink / 11;
}
static inline __attribute__((always_inline)) void step(int n) { sink = n; }
#define TEN(x) x x x x x x x x x x
__attribute__((always_inline)) void run(int n) { TEN(TEN(sink = ++n;)) step(n); }
"""


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    need_llvm(22)
    need("ld.lld-22", "llvm-dwp-22")
    project = Project(tmp_path_factory.mktemp("inlining") / "project")
    project.write("first.c", MAIN)
    project.write("parts.c", PARTS)
    return project


def rows(project, by, *arguments):
    answer = project.json("size", "--by", by, *arguments)
    assert answer["warnings"] == []
    return answer["rows"]


def by_symbolizer(project, path):
    """The innermost frame of each byte of main."""
    (line,) = (
        x for x in project.run(f"llvm-nm-22 -S {path}").stdout.splitlines() if x.endswith(" main")
    )
    start, length = (int(word, 16) for word in line.split()[:2])
    addresses = "\n".join(str(start + i) for i in range(length))
    lines = project.run(f"llvm-symbolizer-22 --output-style=JSON -e {path}", input=addresses).stdout
    return [json.loads(line)["Symbol"][0] for line in lines.splitlines()]


@pytest.mark.parametrize("lto", ["thin", "full"])
def test_under_lto_the_callee_with_many_copies_is_blamed(sources, lto):
    """`run` is the largest, but it has one copy, so inlining it has cost nothing."""
    build = (
        f"clang-22 -O2 -g -flto={lto} -fuse-ld=lld-22 -Wl,--gc-sections first.c parts.c -o {lto}"
    )
    sources.record(build, "--collect", "bytes", "-o", f"{lto}.db")
    for source in ("-i", f"{lto}.db"), ("--binary", lto):
        first, second = rows(sources, "inlinee", *source)[:2]
        assert (first["inlinee"], first["location"]) == ("scale", "parts.c:4")
        assert (second["inlinee"], second["excess_bytes"]) == ("run", 0)
        assert second["total_bytes"] > first["total_bytes"] > first["excess_bytes"] > 0
        modules = {row["module"]: row for row in rows(sources, "module", *source)}
        assert modules["parts.c"]["code_bytes"] == sources.symbol_sizes(lto)["note"]


def inlinees_by_symbolizer(project, path):
    """For the line of each inlined function: its own bytes, and those with all inlined into it."""
    listing = project.run(f"llvm-nm-22 -S -t d --defined-only {path}").stdout
    spans = {(int(at), int(n)) for at, n in re.findall(r"(?mi)^(\d+) (\d+) [tw] ", listing)}
    addresses = "\n".join(str(at + i) for at, length in spans for i in range(length))
    lines = project.run(f"llvm-symbolizer-22 --output-style=JSON -e {path}", input=addresses).stdout
    own, total = Counter(), Counter()
    for line in lines.splitlines():
        frames = json.loads(line)["Symbol"][:-1]
        stack = [(os.path.normpath(f["StartFileName"]), f["StartLine"]) for f in frames]
        own.update(stack[:1])
        total.update(set(stack))
    return {place: (own[place], total[place]) for place in total}


@pytest.mark.parametrize("lto", ["thin", "full"])
def test_every_inlinee_of_real_code_has_the_bytes_that_llvm_symbolizer_gives_it(project, lto):
    """Loops are not aligned, since DWARF's ranges include such padding only by chance."""
    need_llvm(22)
    need("ld.lld-22", "llvm-symbolizer-22")
    project.add_lua()
    project.record(
        f"clang-22 -O2 -g -flto={lto} -fuse-ld=lld-22 -shared -fPIC '-Dvisibility(x)='"
        " -Wl,-mllvm,-align-loops=1 lua/ltable.c lua/lstring.c lua/lmem.c",
        *("--collect", "bytes"),
    )
    expected = inlinees_by_symbolizer(project, "a.out")
    assert len(expected) > 20
    for source in ("-i", "optscope.db"), ("--binary", "a.out"):
        inlinees = [row for row in rows(project, "inlinee", *source) if row["places"]]
        assert {
            (r["file"], r["line"]): (r["bytes"], r["total_bytes"]) for r in inlinees
        } == expected
        project.run("rm -f optscope.db")


@pytest.mark.parametrize(
    "flags, packer",
    [
        ("", None),
        ("-flto=full", None),
        ("-gsplit-dwarf -gz=zstd", None),
        ("-gsplit-dwarf=single -ffunction-sections", None),
        ("-gsplit-dwarf", "llvm-dwp-22"),
        ("-gsplit-dwarf -gdwarf-4", "dwp"),
        ("-gsplit-dwarf -gdwarf-4 -ffunction-sections", "llvm-dwp-22"),
    ],
)
def test_dwarf_gives_what_llvm_symbolizer_does(sources, flags, packer):
    sources.write("whole.c", PARTS + MAIN)
    sources.write("other.c", "int other_table[500] = {1};\nint other(int n) { return n / 9; }\n")
    sources.run(f"rm -f *.dw[op]; clang-22 -O2 -g {flags} -c other.c whole.c")
    sources.run(f"clang-22 -O2 {flags} -fuse-ld=lld-22 -rdynamic other.o whole.o -o app")
    frames = by_symbolizer(sources, "app")
    if packer:
        sources.run(f"{packer} -e app -o app.dwp && rm *.dwo")
    of_main = ("--binary", "app", "--function", "main")
    expected = Counter(frame["FunctionName"] for frame in frames)
    expected["(not inlined)"] = expected.pop("main")
    assert {row["inlinee"]: row["bytes"] for row in rows(sources, "inlinee", *of_main)} == expected
    assert expected.keys() >= {"run", "scale"}
    lines = {row["line"] or 0: row["bytes"] for row in rows(sources, "line", *of_main)}
    assert lines == Counter(frame["Line"] for frame in frames)
    data = {row["module"]: row["data_bytes"] for row in rows(sources, "module", "--binary", "app")}
    assert (data["other.c"], data["whole.c"]) == (2000, 404)


def test_the_suggested_commands_lead_to_the_function_to_change(project):
    need_llvm(22)
    unwinding = "template <class T> void guarded(T n) noexcept { outside(n); }\n"
    project.write(
        "a.cpp", f"{PARTS}{MAIN}void outside(int);\n{unwinding}template void guarded(int);"
    )
    project.write("b.cpp", "void outside(int) {}")
    project.record("clang++-22 -O2 -g -gsplit-dwarf a.cpp b.cpp -o app")
    words = ["size"]
    for _ in range(3):
        done = project.optscope(*words)
        words = re.search(r"Next: optscope (.*)", done.stdout)[1].split()
    assert "marking the function at a.cpp:10 noinline may save" in done.stdout
    assert done.stderr == ""


def test_a_dwo_file_of_another_build_is_not_used(sources):
    sources.write("stale.c", PARTS + MAIN)
    sources.run("clang-22 -O2 -g -gsplit-dwarf -c stale.c && clang-22 stale.o -o stale")
    sources.run("clang-22 -O1 -g -gsplit-dwarf -c stale.c")
    answer = sources.json("size", "--binary", "stale", "--by", "inlinee", "--function", "main")
    assert [row["inlinee"] for row in answer["rows"]] == ["(not inlined)"]
    assert "split debug information was not found" in answer["warnings"][0]


@pytest.mark.parametrize("pack", ["true", "llvm-dwp-22 -e split -o split.dwp && rm *.dwo"])
def test_samples_and_probes_read_split_dwarf(sources, pack):
    sources.write("probed.c", PARTS + MAIN)
    answers = []
    for name, flags in ("plain", ""), ("split", "-gsplit-dwarf"):
        build = f"clang-22 -O2 -g {flags} -fpseudo-probe-for-profiling -c probed.c"
        sources.record(f"{build} && clang-22 probed.o -o {name}", "--fresh")
        sources.run(f"rm -f split.dwp; {pack}" if flags else "true")
        # Without descriptors, only DWARF has the name of a function that is inlined everywhere.
        sources.run(f"llvm-objcopy-22 -R .pseudo_probe_desc {name}")
        start = int(sources.run(f"llvm-nm-22 {name} | grep ' main$'").stdout.split()[0], 16)
        line = "app 7 1.5: 9 cycles: {:x} main+{:#x} ({})\n"
        every_byte = range(0, sources.symbol_sizes(name)["main"], 5)
        sources.write(
            "perf.txt", "".join(line.format(start + i, i, sources / name) for i in every_byte)
        )
        assert "warning" not in sources.optscope("import", "--update", "perf.txt").stderr
        stacks = sources.sql("SELECT line, inline_stack FROM samples ORDER BY address")
        answers.append((stacks, sources.json("probes", name)["rows"]))
    (sources / "optscope.db").unlink()
    assert answers[0] == answers[1]
    assert "step(int)" in {row["function"] for row in answers[1][1]}
    assert any(row["inline_stack"] != "[]" for row in answers[1][0])


def test_calls_that_were_merged_keep_their_own_callees(sources):
    """Both merged calls are at line 0 of `f`, so their locations are one."""
    arms = "if ({0}) {{ s = 1;\n {1}(b); }} else {{ s = 2; g(0);\n {1}(c); }}\n"
    sources.write(
        "merged.c",
        "volatile int s; void g(int), h(int);\n"
        "static inline void first(int x) { g(x * 77 + 1); }\n"
        "static inline void second(int x) { h(x / 7); }\n"
        f"void f(int a, int b, int c) {{{arms.format('a', 'first')}{arms.format('s', 'second')}}}",
    )
    sources.record("clang-22 -O2 -c merged.c", "--collect", "bytes", "-o", "merged.db")
    lines = {row["line"]: row["bytes"] for row in rows(sources, "line", "-i", "merged.db")}
    inlinees = {row["inlinee"]: row["bytes"] for row in rows(sources, "inlinee", "-i", "merged.db")}
    assert (inlinees["first"], inlinees["second"]) == (lines[2], lines[3])
