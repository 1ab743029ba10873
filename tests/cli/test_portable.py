"""The portable tier, on LLVMs that have no adapter, and on 22 with the adapter as the oracle."""

import json
import random
import struct
from collections import Counter

import pytest
from harness import PRELOAD, in_matrix_unless, need, need_llvm, need_rust, trap_plugin
from oracle import assert_same, from_rows, from_yaml
from test_flag_matrix import SOURCE, WARNINGS
from test_sources_read import LOOP, stored

PORTABLE = {"OPTSCOPE_TIER": "portable"}


@pytest.fixture(params=["clang-14", "clang-23"])
def clang(request):
    need(request.param)
    return request.param


def remarks(project):
    return from_rows(project.remarks("--all"))


def pass_runs(project):
    """How often each pass ran on each function."""
    rows = project.sql("SELECT pass, function, runs FROM pairs WHERE runs")
    return {(row["pass"], row["function"]): row["runs"] for row in rows}


def test_all_that_llvm_writes_itself_is_recorded(project, clang):
    command = f"{clang} -O2 -c mixed.c"
    project.assert_unchanged_by_recording(command, ["mixed.o"])
    summary = project.summary()
    assert [(host["tier"], host["modules"]) for host in summary["hosts"]] == [("portable", 1)]
    assert (summary["warnings"], summary["inputs"], summary["sources"]) == ([], 1, 1)
    assert "1 module, by the portable tier" in project.optscope("summary").stdout
    (module,) = project.top("module")
    assert (module["tier"], module["opt_level"], module["phase"]) == ("portable", "O2", "compile")
    assert module["llvm_version"].startswith(clang[6:] + ".")
    assert module["optimizer_ns"] > 0 and module["codegen_ns"] > 0
    assert sum(row["self_ns"] for row in project.top("pass")) == module["self_ns"]
    sizes = {row["symbol"]: row["code_bytes"] for row in project.functions() if row["code_bytes"]}
    assert sizes == project.symbol_sizes("mixed.o")
    text, data, bss = project.run("llvm-size-22 mixed.o").stdout.split()[6:9]
    assert project.sql("SELECT object_bytes AS n FROM modules") == [
        {"n": int(text) + int(data) + int(bss)}
    ]

    project.run(command + " -fsave-optimization-record -ftime-trace -ftime-trace-granularity=0")
    theirs = from_yaml(project / "mixed.opt.yaml")
    assert_same(remarks(project), [r for r in theirs if r[2] != "InstructionMix"], 20)
    events = json.loads((project / "mixed.json").read_text())["traceEvents"]
    ours = pass_runs(project)
    for name in ("InstCombinePass", "GVNPass", "LoopVectorizePass"):
        runs = Counter(event["args"]["detail"] for event in events if event["name"] == name)
        assert {function: n for (each, function), n in ours.items() if each == name} == runs != {}


def test_it_agrees_with_the_adapter(project):
    need_llvm(22)
    columns = (
        "symbol, key, guid, linkage, fate, instructions_before, instructions_after, code_bytes"
    )
    results = []
    for env in ({}, PORTABLE, PORTABLE | {"OPTSCOPE_TRACE_AS_JSON": "1"}):
        project.record("clang-22 -O2 -c mixed.c templates.cpp", "--fresh", env=env)
        kinds = {row["pass"]: row["kind"] for row in project.sql("SELECT * FROM passes")}
        runs = pass_runs(project)
        # LLVM has no events for the code generator's managers and module passes.
        passes = {
            row["pass"] for row in project.sql("SELECT pass FROM pairs WHERE symbol NOT NULL")
        }
        results.append(
            (
                {k: n for k, n in runs.items() if k[0] in passes and kinds[k[0]] != "manager"},
                project.sql(f"SELECT {columns} FROM functions WHERE symbol NOT NULL ORDER BY 1"),
                project.sql(
                    "SELECT module, phase, opt_level, object_bytes FROM modules ORDER BY 1"
                ),
                remarks(project),
            )
        )
        assert {row["tier"] for row in project.top("module")} == {"portable" if env else "adapter"}
    (runs, *rest), portable, from_json = results
    assert list(portable[1:]) == rest == list(from_json[1:])
    on_functions = {key: n for key, n in runs.items() if key[1] != "(module)"}
    for other in (portable[0], from_json[0]):
        assert {key: n for key, n in other.items() if key[1] != "(module)"} == on_functions
    assert len(on_functions) > 2000


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2 -std=gnu99",
        "-O3 -g -frecord-command-line -grecord-command-line -gsplit-dwarf",
        "-O2 -S -fno-integrated-cc1",
        "-Os -flto=thin",
        "-O2 -Rpass=inline -Rpass-missed=.",
        "-O2 --target=thumbv7m-none-eabi",
        "-O2 --target=x86_64-pc-windows-msvc -mno-incremental-linker-compatible",
    ],
)
def test_the_build_is_unchanged(project, clang, flags):
    project.write("a.c", SOURCE)
    before = {file.name for file in project.path.iterdir()}
    project.assert_unchanged_by_recording(f"{clang} -Wall {flags} -c a.c -o a.out", ["a.out"])
    made = {file.name for file in project.path.iterdir()} - before
    assert {name for name in made if "optscope.db" not in name} <= {"a.out", "a.dwo"}
    (module,) = project.top("module")
    assert module["phase"] == ("pre-link" if "lto" in flags else "compile")
    assert module["opt_level"] == flags[1:3] and project.other_warnings() == []
    if "thumb" in flags or "split" in flags:
        sizes = {r["symbol"]: r["code_bytes"] for r in project.functions() if r["code_bytes"]}
        assert sizes == project.symbol_sizes("a.out")


def test_the_warning_of_a_loop_pragma_stays_in_place(project, clang):
    project.write("a.c", SOURCE + WARNINGS)
    _, printed, _ = project.assert_unchanged_by_recording(f"{clang} -O2 -c a.c", ["a.o"])
    assert "loop not vectorized" in printed and project.warnings() == ""
    (failure,) = project.remarks("a.c", "--kind", "failure")
    assert "use(a[i])" in (SOURCE + WARNINGS).splitlines()[failure["line"] - 1]


def test_an_error_of_the_code_generator_stays_in_place(project, clang):
    project.write("a.c", "double f(double x) {\n  return\n x * x;\n}\n")
    command = f"{clang} -O2 -mno-sse -c a.c"
    _, printed, _ = project.assert_unchanged_by_recording(command, [], status=1)
    assert "a.c:1:8: error: SSE" in printed


def test_a_loop_in_rusts_library_is_shown_on_the_users_line(project):
    need_rust()
    project.write(
        "a.rs",
        "#[no_mangle]\npub fn total(a: &[f32]) -> f32 {\n    a.iter().sum()\n}\n"
        "#[no_mangle]\npub fn count(a: &[u32]) -> u32 {\n    a.iter().sum()\n}\n",
    )
    results = []
    for env in ({}, PORTABLE):
        command = "rustc -O -Cdebuginfo=line-tables-only --crate-type lib --emit obj a.rs"
        project.record(command, "--fresh", env=env)
        results.append(project.remarks("a.rs", "--pass", "loop-vectorize"))
    assert results[0] == results[1]
    assert {(3, "MissedDetails"), (7, "Vectorized")} <= {(r["line"], r["name"]) for r in results[1]}


def test_the_builds_own_trace_and_remarks_file(project, clang):
    command = f"{clang} -O2 -c mixed.c -fsave-optimization-record -ftime-trace"
    project.assert_unchanged_by_recording(command, ["mixed.o", "mixed.opt.yaml"])
    events = json.loads((project / "mixed.json").read_text())["traceEvents"]
    assert {"Frontend", "Backend", "ExecuteCompiler"} <= {event["name"] for event in events}
    theirs = from_yaml(project / "mixed.opt.yaml")
    assert_same(remarks(project), [r for r in theirs if r[2] != "InstructionMix"], 20)
    (warning,) = project.summary()["warnings"]
    assert "short passes are charged to their pass manager" in warning


def test_the_front_end(project, clang):
    project.write("a.cpp", "#include <vector>\nstd::vector<int> f(int n) { return {n, n}; }\n")
    project.record(f"{clang} -O1 -c a.cpp", "--collect", "+frontend")
    summary = project.summary()
    assert summary["warnings"] == [] and not (project / "a.json").exists()
    assert 0 < summary["header_ns"] < summary["traced_frontend_ns"] < summary["wall_ns"]
    assert project.top("header")[0]["header"].endswith("/vector")
    assert any(row["template"] == "std::vector<>" for row in project.top("template-set"))
    project.write("b.cpp", "wrong")
    project.record(f"{clang} -c b.cpp", "--collect", "+frontend", status=1)
    assert not (project / "b.json").exists()


def test_filters(project, clang):
    project.record(f"{clang} -O2 -c mixed.c", "--remarks-filter", "^(inline|asm-printer)$")
    assert {remark[1] for remark in remarks(project)} == {"inline", "asm-printer"}
    project.record(f"{clang} -O2 -c mixed.c", "--collect", "time")
    summary = project.summary()
    assert (summary["remarks"], summary["inputs"], summary["sources"]) == (0, 0, 0)


@pytest.mark.parametrize("flags", ["", "-g"])
def test_only_files_that_were_read_are_stored(project, clang, flags):
    project.write("other.c", "TOKEN=abc\n" * 5)
    project.write("a.h", "static " + LOOP.replace("total", "sum") + "// padding\n" * 3000)
    project.write(
        "a.c",
        '#include "a.h"\nfloat f(float *a) { return sum(a, 99); }\n'
        f'#if __has_include("other.c")\n#line 1 "other.c"\n#endif\n{LOOP}',
    )
    project.record(f"{clang} -O2 {flags} -c a.c")
    assert project.remarks("other.c:4") and stored(project) == ["a.c", "a.h"]


def test_the_stored_bitcode_compiles_to_the_same_object(project, clang):
    need("zstd")
    project.record(f"{clang} -O2 -g -c mixed.c")
    (row,) = project.sql("SELECT hex(bitcode) AS packed FROM input WHERE bitcode NOT NULL")
    (project / "input.bc.zst").write_bytes(bytes.fromhex(row["packed"]))
    project.run(f"zstd -qd input.bc.zst && {clang} -O2 -g -c input.bc -o again.o")
    assert (project / "again.o").read_bytes() == (project / "mixed.o").read_bytes()


def test_diff_size_and_profile(project, clang):
    for name, flag in (("old.db", ""), ("optscope.db", "-fno-vectorize")):
        project.record(f"{clang} -O2 {flag} -c loops.c", "-o", name)
    gate = project.optscope(
        "diff", "old.db", "optscope.db", "--fail-on", "lost-vectorization", status=1
    )
    assert "loops.c:22" in gate.stdout
    assert sum(row["bytes"] for row in project.json("size")["rows"]) == sum(
        project.symbol_sizes("loops.o").values()
    )
    project.record(f"{clang} -O2 -g hot_loops.c -o app", "--fresh")
    project.optscope("profile", "--", "./app")
    assert project.top("function", "--hot")[0]["symbol"] == "hot_sum"


def test_a_limit_on_file_sizes_costs_only_the_remarks(project, clang):
    project.assert_unchanged_by_recording(f"ulimit -f 20000; {clang} -O2 -c mixed.c", ["mixed.o"])
    assert "remarks are missing from 1 module" in project.warnings() and pass_runs(project)


def test_a_crash_is_reported(project):
    need_llvm(22)
    command = f"clang-22 -O2 -fno-crash-diagnostics -fpass-plugin={trap_plugin(22)} -c loops.c"
    done = project.record(
        command, status=None, env=PORTABLE | {"TRAP_FUNCTION": "dot", "TRAP_ACTION": "crash"}
    )
    assert done.returncode != 0
    assert [row["module"] for row in project.summary()["interrupted"]] == ["loops.c"]


@pytest.mark.parametrize("lto", in_matrix_unless(["false"], ["false", "fat"]))
def test_cargo_agrees_with_the_adapter(project, lto):
    need_rust()
    project.env |= {"CARGO_PROFILE_RELEASE_LTO": lto, "CARGO_PROFILE_RELEASE_DEBUG": "1"}
    results = []
    for env in ({}, PORTABLE):
        command = "cd crate && rm -rf target && cargo build -q --offline --release"
        project.record(command, "--fresh", env=env)
        assert project.summary()["warnings"] == []
        (program,) = (project / "crate/target/release").glob("*.d")
        results.append(
            (
                project.sql("SELECT module, phase, object_bytes FROM modules ORDER BY 1, 2"),
                project.sql(
                    "SELECT symbol, instructions_after, code_bytes FROM functions"
                    " WHERE symbol NOT NULL ORDER BY 1, 2, 3"
                ),
                project.sql("SELECT pass, name, count(*) FROM remarks GROUP BY 1, 2"),
                program.with_suffix("").read_bytes(),
            )
        )
    for ours, theirs in zip(*results, strict=True):
        assert ours == theirs


@pytest.mark.parametrize("env", [{}, {"OPTSCOPE_TRACE_AS_JSON": "1"}])
def test_damage_in_any_record_of_a_log_loses_no_other_log(project, env):
    need("clang-14")
    project.write("a.c", "static " + LOOP + "float f(float *a) { return total(a, 99); }\n")
    (project / "logs").mkdir()
    preloaded = {"LD_PRELOAD": str(PRELOAD), "OPTSCOPE_LOGS": str(project / "logs")}
    project.run(["clang-14", "-O2", "-c", "a.c"], env=env | preloaded)
    (path,) = (project / "logs").glob("*.optscope-log")
    log, payloads, at = path.read_bytes(), {}, 4096
    while word := struct.unpack_from("<Q", log, at)[0]:
        length = word >> 32 if word & 0xFF > 3 else 0  # types 1 to 3 have no payload
        if length:
            payloads.setdefault(word & 0xFF, []).append(range(at + 8, at + 8 + length))
        at += 8 + (length + 7) // 8 * 8
    seeded = random.Random(1)
    for number in range(200):
        copy = bytearray(log[:at])
        copy[16:24] = struct.pack("<Q", number)  # another process
        for _ in range(3):
            place = seeded.choice(seeded.choice(seeded.choice(list(payloads.values()))))
            copy[place] = seeded.choice([0, 0x7F, 0xFF, seeded.randrange(256)])
        (project / f"logs/{number}.optscope-log").write_bytes(copy)
    project.optscope("import", "logs")
    assert len(project.remarks("--all", "--name", "MissedDetails")) > 100
    assert "a record is damaged" in project.warnings()


def test_an_optimizer_that_cannot_be_observed_is_named(project):
    """Julia 1.10 has its own copy of the pass manager's loop."""
    need("julia-1.10")
    project.record("julia-1.10 --startup-file=no -e 'f(x) = 2x; print(f(1))'", env=PORTABLE)
    assert project.summary()["codegen_ns"] > 0 == project.summary()["optimizer_ns"]
    assert "the optimizer of " in project.warnings() and "optscope setup" in project.warnings()


def test_a_distributed_thinlto_back_end_is_named(project):
    need("clang-14", "ld.lld-14")
    project.run(
        "clang-14 -O2 -flto=thin -c loops.c && ld.lld-14 -shared --thinlto-index-only loops.o"
    )
    command = "clang-14 -O2 -c -fthinlto-index=loops.o.thinlto.bc -x ir loops.o -o final.o"
    assert "clang 14 (" in project.record(command).stderr


def test_lto_for_webassembly_is_named(project):
    need("clang-14", "wasm-ld-14")
    project.run("clang-14 --target=wasm32 -O2 -flto -c loops.c")
    done = project.record("wasm-ld-14 --no-entry --export-all --allow-undefined loops.o -o a.wasm")
    assert " 14 (" in done.stderr and "was not recorded" in done.stderr
