"""Captured remarks are those that LLVM writes itself, and capturing them changes nothing."""

import re
import shutil

import pytest
from harness import OPTSCOPE, ROOT, need, need_llvm, need_rust, need_zig
from oracle import assert_same, from_rows, from_yaml

EVERYTHING = ("--remarks-filter", ".*")
FORCED_LOOP = """void g(char *);
int f(int *a, int n) {
  char buffer[32];
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) {
    g(buffer);
    if (a[i] == 3)
      return i;
    a[i] = a[a[i]];
  }
  return 0;
}
"""


def captured(project, *arguments):
    return from_rows(project.remarks("--all", *arguments))


def objects(project):
    return {file.name: file.read_bytes() for file in project.path.glob("*.o")}


def assert_same_but_for_loop_starts(project, theirs, at_least):
    """optscope tracks the line of a `for (;;)` itself. It keeps that line where LLVM loses it, and
    gives it to the loop's first branches."""
    ours, moved = captured(project), 0
    for index, (mine, other) in enumerate(zip(ours, theirs, strict=False)):
        if mine[4] == other[4]:
            continue
        if mine[1] == "loop-vectorize":
            file, line, column = mine[4]
            text = (project / "lua" / file).read_text().splitlines()[line - 1]
            assert re.match(r"for \(.*; ?;|while \(1\)", text[column - 1 :]), (mine, other)
        ours[index] = (*mine[:4], other[4], *mine[5:])
        moved += 1
    assert moved < len(theirs) / 200
    assert_same(ours, theirs, at_least)


@pytest.mark.matrix
def test_all_of_lua_equals_clangs_own_files(project):
    need_llvm(22)
    sources = project.add_lua()
    command = "clang-22 -O2 -c " + " ".join(sources)
    project.run(command)
    plain = objects(project)
    project.record(command, *EVERYTHING)
    assert objects(project) == plain and len(plain) > 30
    project.run(command + " -fsave-optimization-record")
    files = [project / f"{source[4:-2]}.opt.yaml" for source in sources]
    assert_same_but_for_loop_starts(project, from_yaml(*files), 30000)
    assert project.summary()["warnings"] == []


def test_the_default_leaves_out_only_the_instruction_mix(project, major):
    project.add_lua()
    command = f"clang-{major} -O2 -c lua/lstrlib.c"
    project.assert_unchanged_by_recording(command, ["lstrlib.o"])
    project.run(command + " -fsave-optimization-record")
    theirs = from_yaml(project / "lstrlib.opt.yaml")
    assert_same_but_for_loop_starts(project, [r for r in theirs if r[2] != "InstructionMix"], 1000)
    assert project.summary()["remarks"] == len(captured(project)) < len(theirs)
    assert {row["file"] for row in project.remarks()} == {f"{project}/lua/lstrlib.c", None}


@pytest.mark.parametrize("lto", ["thin", "full"])
def test_a_link_equals_llds_own_files(project, major, lto):
    need(f"ld.lld-{major}")
    project.add_lua()
    project.run("sed -i 's/internal/default/' lua/luaconf.h")  # so that three files can be linked
    clang = f"clang-{major} -O2 -g -fPIC -flto={lto}"
    project.run(f"{clang} -c lua/lstring.c lua/ltable.c lua/lmem.c")
    link = f"{clang} -fuse-ld=lld -shared -Wl,--thinlto-jobs=1 lstring.o ltable.o lmem.o -o a.so"
    project.run(link + " -fsave-optimization-record")
    theirs = from_yaml(*sorted(project.path.glob("a.so*.yaml")))
    project.assert_unchanged_by_recording(link, ["a.so"])
    project.record(link, *EVERYTHING)
    assert_same(sorted(captured(project), key=repr), sorted(theirs, key=repr), 500)
    assert {row["phase"] for row in project.remarks()} == {f"{lto}-lto"}
    assert all(
        row["file"].startswith(f"{project}/lua/") for row in project.remarks() if row["file"]
    )


@pytest.mark.parametrize("kind", ["", pytest.param("instr-", marks=pytest.mark.matrix)])
def test_hotness_threshold_and_filter_under_a_profile(project, kind):
    need_llvm(22)
    need("llvm-profdata-22")
    sources = " ".join(s for s in project.add_lua() if s != "lua/luac.c")
    project.run(f"clang-22 -O0 -c {sources} && rm lstrlib.o lvm.o")
    project.run(f"clang-22 -O2 -fprofile-{kind}generate *.o lua/lstrlib.c lua/lvm.c -lm -o trained")
    script = "for i = 1, 3000 do local s = ('ab'):rep(i % 50):gsub('b', 'c'):upper() end"
    project.run(["./trained", "-e", script], env={"LLVM_PROFILE_FILE": "a.profraw"})
    project.run("llvm-profdata-22 merge a.profraw -o a.profdata")
    command = f"clang-22 -O2 -fprofile-{kind}use=a.profdata -c lua/lstrlib.c lua/lvm.c"
    project.assert_unchanged_by_recording(command + " -Rpass=inline", ["lstrlib.o", "lvm.o"])
    ranked = [row["hotness"] or 0 for row in project.remarks()]
    assert ranked == sorted(ranked, reverse=True) and ranked[0] > 10000
    assert all(row["hotness"] >= 3000 for row in project.remarks("--min-hotness", "3000"))
    for ours, theirs, at_least in [
        ((*EVERYTHING,), "", 3000),
        (
            (*EVERYTHING, "--remarks-hotness-threshold", "100"),
            "-fdiagnostics-hotness-threshold=100",
            50,
        ),
        (
            ("--remarks-filter", "^(inl|lic)|alloc"),
            "-foptimization-record-passes='^(inl|lic)|alloc'",
            200,
        ),
    ]:
        project.record(command, *ours)
        project.run(f"{command} -fsave-optimization-record {theirs}")
        files = (project / "lstrlib.opt.yaml", project / "lvm.opt.yaml")
        assert_same_but_for_loop_starts(project, from_yaml(*files), at_least)


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("-flto=thin", "LTO"),
        ("-flto", "LTO"),
        ("-emit-llvm", "-emit-llvm"),
        ("-fembed-bitcode", None),
        ("-fopenmp", "OpenMP"),
        ("-fpseudo-probe-for-profiling -ffunction-sections", "pseudo probes"),
        ("--target=wasm32", "WebAssembly"),
        ("-fsanitize=undefined,address", "AddressSanitizer"),
    ],
)
def test_locations_are_not_tracked_where_that_would_show(project, major, flags, cause):
    project.write(
        "a.c",
        FORCED_LOOP + "static int h(int x) { return x * 3; }\n"
        '__attribute__((annotate("note"))) void p(int *a) {\n#pragma omp parallel for\n'
        "for (int i = 0; i < 99; i++) a[i] = h(i); }\n",
    )
    command = f"clang-{major} -O2 {flags} -c a.c -o a.out"
    _, _, files = project.assert_unchanged_by_recording(command, ["a.out"])
    assert {row["file"] for row in project.remarks("--all")} == {None}
    assert "-gline-tables-only" in project.warnings()
    if cause:
        assert f"With {cause}," in project.warnings() and "--force-locations" in project.warnings()
    project.record(command, "--force-locations")
    assert (project / "a.out").read_bytes() != files["a.out"]  # so the exception is needed
    assert project.remarks("a.c", "--pass", "inline")[0]["line"] == 16
    project.record(command + " -gline-tables-only")
    assert project.remarks("a.c") and project.summary()["warnings"] == []


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O1 -S",
        "-O3 -fsanitize=undefined,memory",
        "-O2 -fsanitize=thread -fsanitize-coverage=trace-pc-guard",
        "-O2 -fprofile-generate",
        "-O2 --coverage",
        "-Oz -Wframe-larger-than=8 -fstack-protector-all",
        "-O2 -Rpass-analysis=licm",
        "-O2 -Rpass=. -Rpass-missed=. -Rpass-analysis=.",
        "-O2 -Werror",
    ],
)
def test_outputs_and_diagnostics_stay_the_same(project, major, flags):
    project.write("a.c", FORCED_LOOP + (project / "loops.c").read_text())
    command = f"clang-{major} {flags} -c a.c -o a.out"
    fails = "-Werror" in flags
    project.assert_unchanged_by_recording(
        command, ["a.c" if fails else "a.out"], int(fails), clean=":"
    )
    assert project.remarks("a.c", "--hidden") and "locations" not in project.warnings()


def test_a_precompiled_header_without_debug_information(project, major):
    project.write("pch.h", "template <class T> T square(T x) { return x * x; }\n")
    project.write("a.cpp", "int f(int x) { return square(x); }\n")
    command = (
        f"clang++-{major} -O2 -x c++-header pch.h -o pch.pch &&"
        f"clang++-{major} -O2 -include-pch pch.pch -c a.cpp"
    )
    project.assert_unchanged_by_recording(command, ["pch.pch", "a.o"])
    (row,) = project.remarks("--pass", "inline")
    assert row["text"].startswith("'int square<int>(int)' inlined into 'f(int)'")
    assert row["message"].startswith("'_Z6squareIiET_S0_' inlined into '_Z1fi'")


@pytest.mark.parametrize("flags", ["", "-foptimization-record-passes=licm"])
def test_the_users_own_remarks_file_is_unchanged(project, major, flags):
    command = f"clang-{major} -O2 -fsave-optimization-record {flags} -c loops.c"
    project.assert_unchanged_by_recording(command, ["loops.o", "loops.opt.yaml"])
    assert {"licm", "loop-vectorize"} <= {row["pass"] for row in project.remarks()}


@pytest.mark.parametrize("flags", ["", "-Wl,-mllvm,-pass-remarks-missed=.", "-Wl,-plugin-opt=O3"])
def test_what_a_link_prints_is_unchanged(project, major, flags):
    need(f"ld.lld-{major}")
    project.write("a.c", FORCED_LOOP)
    clang = f"clang-{major} -O2 -g -fPIC -flto=thin"
    project.run(f"{clang} -c a.c loops.c")
    link = f"{clang} -fuse-ld=lld -shared -Wl,--thinlto-jobs=1 {flags} a.o loops.o -o a.so"
    output, errors, _ = project.assert_unchanged_by_recording(link, ["a.so"])
    assert "loop not vectorized" in output + errors
    assert project.remarks("--kind", "failure")[0]["line"] == 5
    assert project.remarks("loops.c:22", "--name", "Vectorized")


def test_the_inline_stack(project, major):
    project.write(
        "inner.h",
        "static float sum(float *a, int n) {\n  float s = 0;\n"
        "  for (int i = 0; i < n; i++) s += a[i];\n  return s;\n}\n",
    )
    project.write(
        "a.c",
        '#include "inner.h"\n'
        "static float half(float *a, int n) { return sum(a, n) / 2; }\n"
        "float outer(float *a, int n) {\n  return half(a, n);\n}\n",
    )
    project.record(f"clang-{major} -O2 -c a.c")
    (row,) = project.remarks("--name", "MissedDetails")
    assert (row["file"], row["line"], row["function"]) == (str(project / "inner.h"), 3, "outer")
    stack = [(f["function"], f["file"], f["line"], f["column"]) for f in row["inline_stack"]]
    assert stack == [("half", str(project / "a.c"), 2, 45), ("outer", str(project / "a.c"), 4, 10)]


@pytest.mark.parametrize(
    "flags",
    [
        "-ffile-prefix-map=$PWD=/elsewhere",
        "-ffile-prefix-map=$PWD=.",
        "-fdebug-compilation-dir=/none",
    ],
)
def test_remapped_paths_lead_to_the_real_file(project, major, flags):
    project.record(f"clang-{major} -O2 {flags} -c loops.c")
    assert {row["file"] for row in project.remarks()} == {str(project / "loops.c")}
    assert project.summary()["sources"] == 1


def test_without_remarks(project, major):
    project.record(f"clang-{major} -O2 -c loops.c", "--collect", "time")
    assert (project.summary()["remarks"], project.summary()["sources"]) == (0, 0)
    assert "has no remarks" in project.optscope("remarks").stderr


@pytest.mark.parametrize(
    "flags, complaint",
    [
        (["--remarks-filter", "("], "--remarks-filter '(':"),
        (["--remarks-hotness-threshold", "-1"], "takes a number"),
        (["--collect", "time", "--remarks-filter", "x"], "--collect has none"),
        (["--collect", "remarks,"], "cannot collect ''"),
    ],
)
def test_bad_options_stop_before_the_build(project, flags, complaint):
    assert complaint in project.record("touch ran", *flags, status=2).stderr
    assert not (project / "ran").exists()


def test_rustc_equals_its_own_files(project):
    need_rust()
    project.env["RUSTC_BOOTSTRAP"] = "1"  # for -Z; it also changes the symbols
    project.write("a.rs", "#[no_mangle]\npub fn total(a: &[f32]) -> f32 {\n    a.iter().sum()\n}\n")
    command = "rustc -O -Ccodegen-units=1 --crate-type lib --emit obj a.rs"
    project.assert_unchanged_by_recording(command, ["a.o"])
    assert "-Cdebuginfo=line-tables-only" in project.warnings()
    command += " -Cdebuginfo=line-tables-only"
    project.assert_unchanged_by_recording(command + " -Cremark=loop-vectorize", ["a.o"])
    project.record(command, *EVERYTHING)
    (miss,) = project.remarks("a.rs", "--name", "MissedDetails")
    assert miss["line"] == 3 and "(inlined from " in miss["text"]
    ours = captured(project)
    project.run(command + " -Cremark=all -Zremark-dir=own")
    theirs = from_yaml(*sorted((project / "own").glob("*.yaml"), reverse=True))
    # Asking for every remark by name also turns on two reports that a remarks file does not have.
    theirs = [r for r in theirs if r[1] not in ("size-info", "stack-frame-layout")]
    assert_same([r[:5] for r in ours], [r[:5] for r in theirs], 10)


def test_zig(project):
    need_zig()
    # Zig writes the random name of a temporary folder into its debug information.
    command = "zig build-obj -OReleaseFast -fno-strip loops.zig && strip -g loops.o"
    project.assert_unchanged_by_recording(command, ["loops.o"])
    (module,) = project.top("module")
    assert (module["host"], module["module"], module["opt_level"]) == ("zig", "loops", "O3")
    assert module["optimizer_ns"] > 0 and module["codegen_ns"] > 0
    (miss,) = project.remarks("loops.zig", "--function", "total", "--name", "MissedDetails")
    assert miss["line"] == 4
    files = {row["file"] for row in project.remarks("--all", "--function", "lines")}
    (library,) = [file for file in files if file and file.endswith("/std/mem.zig")]
    assert (
        library.startswith("/")
        and "pub fn count(" in project.optscope("annotate", "std/mem.zig").stdout
    )
    assert all(row["file"] != library for row in project.remarks())
    project.record("zig build-obj -OReleaseFast -fstrip loops.zig")
    assert "-fno-strip" in project.warnings()


@pytest.mark.matrix
def test_zig_build_plainly_and_through_the_step(project):
    need_zig()
    shutil.copytree(ROOT / "examples/zig", project.path, dirs_exist_ok=True)
    for option, host in [("", "zig"), (f"-Doptscope={OPTSCOPE}", "optscope")]:
        done = project.record(f"zig build -Doptimize=ReleaseFast {option}", "--quiet", "--fresh")
        assert done.stderr == ""
        project.run("zig-out/bin/mean x", status=21)
        (module,) = [
            m for m in project.top("module") if m["host"] == host and "mean" in m["module"]
        ]
        assert module["codegen_ns"] > 0 and module["llvm_version"].startswith("20.")
        (row,) = project.remarks("main.zig:5", "--name", "CantReorderFPOps")
        assert (row["module_id"], row["count"]) == (module["module_id"], 1)
