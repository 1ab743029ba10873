"""Every command gives a loop or call the same line and the same outcome."""

import contextlib
import json
import subprocess
import urllib.request

import pytest
from harness import OPTSCOPE, need, need_julia, need_llvm, need_rust, need_zig, numba_python

COPIES = "sites/copies.cpp sites/copies_other.cpp"
LINK = "-gline-tables-only -fuse-ld=lld -o copies"

# For each: the command, an edit of the source that changes an outcome, and the loops of each file,
# worked out by hand. A loop is the line of its keyword, and its outcome.
CASES = {
    "c": (
        "clang-22 -O3 -c loops.c sites/wrap.c sites/interleaved.c",
        ("sites/interleaved.c", "vectorize_width(1)", "vectorize_width(4)"),
        {
            "loops.c": {(n, "not-vectorized") for n in (3, 8, 13, 18)} | {(22, "vectorized")},
            "sites/wrap.c": {(3, "vectorized")},
            "sites/interleaved.c": {(3, "interleaved")},
        },
    ),
    "c++": (
        f"clang++-22 -O2 -c {COPIES}",
        ("sites/copies.h", "values[i] += 3", "values[i] += values[values[i]]"),
        {
            "sites/copies.h": {(3, "vectorized"), (3, "not-vectorized"), (8, "vectorized")},
            "sites/copies.cpp": {(5, "not-vectorized")},
        },
    ),
    "thin-lto": (
        f"clang++-22 -O2 -flto=thin {COPIES} {LINK}",
        ("sites/copies_other.cpp", "int step", "__attribute__((noinline)) int step"),
        {"sites/copies.cpp": {(5, "vectorized")}},
    ),
    "full-lto": (
        f"clang++-22 -O2 -flto {COPIES} {LINK}",
        ("sites/copies_other.cpp", "int step", "__attribute__((noinline)) int step"),
        {
            "sites/copies.h": {(3, "vectorized"), (3, "not-vectorized"), (8, "vectorized")},
            "sites/copies.cpp": {(5, "vectorized")},
        },
    ),
    "rust": (
        "rustc -O -Cdebuginfo=line-tables-only --crate-type=lib sites/collections.rs",
        ("sites/collections.rs", "x] + 1", "x] + std::hint::black_box(1)"),
        {"sites/collections.rs": {(4, "vectorized"), (12, "not-vectorized"), (17, "vectorized")}},
    ),
    "zig": (
        "zig build-obj -OReleaseFast -fno-strip loops.zig",
        ("loops.zig", "var s:", "@setFloatMode(.optimized); var s:"),
        {"loops.zig": {(4, "not-vectorized"), (8, "not-vectorized")}},  # 8 calls the library
    ),
    "julia": (
        "julia --startup-file=no -C x86-64 jit/julia_missed_vec.jl",
        ("jit/julia_missed_vec.jl", "@inbounds for", "@inbounds @simd for"),
        {"jit/julia_missed_vec.jl": {(3, "not-vectorized"), (10, "vectorized")}},
    ),
    "numba": (
        "PYTHON jit/numba_missed_vec.py",
        ("jit/numba_missed_vec.py", "@njit\n", "@njit(fastmath=True)\n"),
        {"jit/numba_missed_vec.py": {(8, "not-vectorized"), (16, "vectorized")}},
    ),
}
NEEDS = {"rust": need_rust, "zig": need_zig, "julia": need_julia, "numba": numba_python}


@contextlib.contextmanager
def viewer(project):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with project.start([OPTSCOPE, "view", "--no-open"], **pipes) as server:
        try:
            address = server.stdout.readline().strip()
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def ask(question):
                with opener.open(f"{address}api/{question}") as reply:
                    return json.load(reply)

            yield ask
        finally:
            server.terminate()


def sites_in(rows):
    """`why FILE` leaves out the calls of functions that the module does not define."""
    return {
        (row["line"], row["outcome"])
        for row in rows
        if row["outcome"] and row.get("name") != "NoDefinition"
    }


def viewer_notes(answer):
    """web/src/annotations.ts describes the array."""
    line, topic, stride = 0, 6, 11
    notes = answer["notes"]
    return [
        answer["topics"][notes[at + topic]] | {"line": notes[at + line]}
        for at in range(0, len(notes), stride)
    ]


def loops_in(sites):
    return {site for site in sites if "inlined" not in site[1]}


def agreed_sites(project, ask, file):
    sites = sites_in(project.json("why", file, "--try", "0", "--limit", "0")["rows"])
    assert sites_in(project.remarks(file, "--hidden", "--limit", "0")) == sites
    lines = project.json("annotate", file, "--hidden")["rows"]
    assert sites_in(r | {"line": row["line"]} for row in lines for r in row["remarks"]) == sites
    for mark in "vectorized", "inlined":
        assert {(row["line"], mark) for row in lines if row[mark]} == {
            site for site in sites if site[1] == mark
        }
    assert sites_in(viewer_notes(ask(f"annotations?file={file}"))) == sites
    for line, outcome in loops_in(sites):
        table = ask(f"why?subject={file}:{line}&try=0")["rows"]
        rows = [dict(zip(table["keys"], row, strict=True)) for row in table["rows"]]
        assert (line, outcome) in sites_in(rows)
    return sites


@pytest.mark.parametrize("case", CASES)
def test_all_commands_agree(project, case):
    NEEDS.get(case, lambda: need_llvm(22))()
    if "lto" in case:
        need("ld.lld-22")
    project.env["JULIA_DEPOT_PATH"] = f"{project}-depot:"
    command, (edited, before, after), loops = CASES[case]
    command = [numba_python() if word == "PYTHON" else word for word in command.split()]
    project.record(command)
    with viewer(project) as ask:
        sites = {file: agreed_sites(project, ask, file) for file in loops}
    assert {file: loops_in(found) for file, found in sites.items()} == loops

    project.write(edited, (project / edited).read_text().replace(before, after))
    project.record(command, "-o", "edited.db")
    for old, new, line, outcome in [
        ("optscope.db", "edited.db", "old_line", "old_outcome"),
        ("edited.db", "optscope.db", "line", "outcome"),
    ]:
        rows = project.json("diff", old, new, "--limit", "0")["rows"]
        for file in loops:
            own = [r for r in rows if r["file"] == f"{project}/{file}" and r[outcome]]
            assert {(r[line], r[outcome]) for r in own} <= sites[file]
        assert any(r["optimization"] == "vectorization" and r[outcome] for r in rows)


def why(project, *arguments):
    return project.json("why", *arguments, "--try", "0")["rows"]


def test_an_interleaved_loop_is_not_shown_as_vectorized(project):
    need_llvm(22)
    project.record("clang-22 -O2 -c sites/interleaved.c")
    (row,) = why(project, "interleaved.c:3")
    assert (row["outcome"], row["cause_kind"]) == ("interleaved", "pragma")
    assert "pragma" in row["cause"]
    (line,) = project.json("annotate", "interleaved.c:3", "-C", "0")["rows"]
    assert (line["vectorized"], line["vector_width"], line["interleave"]) == (False, None, "4")
    assert " x4 " in project.optscope("annotate", "interleaved.c").stdout


def test_a_deleted_clone_in_julia_leaves_its_loop_alive(project):
    need_julia()
    project.env["JULIA_DEPOT_PATH"] = f"{project}-depot:"
    project.record("julia --startup-file=no sites/runtime.jl")
    (deleted,) = project.remarks("runtime.jl", "--pass", "loop-delete")
    (row,) = why(project, "runtime.jl:11", "--loops")
    assert (row["line"], row["copies"]) == (deleted["line"], 1) == (11, 1)
    assert row["outcome"] == deleted["outcome"] != "replaced"
    # The loops of `sum` and of the slice are the library's, and stay at their call. Line 18 is
    # the user's own loop, on which only some releases of Julia remark.
    assert {row["line"] for row in why(project, "runtime.jl:16-22", "--loops")} - {18} == {19}


def test_a_function_in_two_modules_is_one_copy(project):
    need_llvm(22)
    project.record(f"clang++-22 -O2 -c {COPIES}")
    assert [r["count"] for r in project.remarks("copies.h:8", "--name", "Vectorized")] == [2]
    assert [row["copies"] for row in why(project, "copies.h:8")] == [1]


def test_each_inlined_copy_counts_and_unswitched_clones_do_not(project):
    need_llvm(22)
    loop = "  for (int i = 0; i < n; i++)\n    if (flag) one(i); else two(i);\n"
    project.write(
        "a.c",
        "void one(int), two(int);\n"
        f"__attribute__((always_inline)) static void run(int n, int flag) {{\n{loop}}}\n"
        "void f(int n, int flag) { run(n, flag); }\n"
        "void g(int n, int flag) { run(n + 1, flag); }\n",
    )
    project.record("clang-22 -O3 -c a.c")
    assert [r["count"] for r in project.remarks("a.c:3", "--name", "MissedDetails")] == [4]
    assert [row["copies"] for row in why(project, "a.c:3")] == [2]
