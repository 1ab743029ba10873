"""What is recorded, against what LLVM's own tools say of the same compile."""

import os
import re
from collections import Counter

import pytest
from harness import need, need_rust, trap_plugin

SOURCES = ["mixed.c", "templates.cpp"]


def runs_by(rows, *keys):
    runs = Counter()
    for row in rows:
        runs[tuple(row[key] for key in keys)] += row["runs"]
    return +runs


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_optimizer_runs_agree_with_debug_pass_manager(project, major, source, level):
    command = f"clang-{major} {level} -c {source}"
    log = project.run(f"{command} -Xclang -fdebug-pass-manager").stderr
    project.record(command)
    pairs = [p for p in project.top("pair") if p["stage"] == "optimizer" and p["kind"] != "manager"]
    defined = {row["symbol"] for row in project.functions()}

    by_pass, by_pair = Counter(), Counter()
    for kind, name, unit in re.findall(
        r"^ *Running (pass|analysis): (.*?) on (.*)$", log, re.MULTILINE
    ):
        by_pass[name, kind] += 1
        unit = re.sub(r" \(\d+ (instruction|node)s?\)$", "", unit)
        function = re.sub(r"^loop .* in function |^\((\S+)\)$", r"\1", unit)
        if function in defined:
            by_pair[name, function] += 1
    assert runs_by(pairs, "pass", "kind") == by_pass
    assert runs_by([p for p in pairs if p["symbol"]], "pass", "symbol") == by_pair
    assert len(by_pair) > (200 if level == "-O2" else 5)


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 --target=aarch64-linux-gnu"])
def test_codegen_runs_agree_with_debug_pass_executions(project, major, flags):
    command = f"clang-{major} {flags} -c mixed.c"
    log = project.run(f"{command} -mllvm -debug-pass=Executions").stderr
    project.record(command)
    expected, function = Counter(), None
    for name, kind, unit in re.findall(r"Executing Pass '(.*)' on (\w+) '(.*)'\.\.\.", log):
        function = {"Module": None, "Function": unit, "Loop": function}[kind]
        expected[name, function] += 1
    pairs = [pair for pair in project.top("pair") if pair["stage"] == "codegen"]
    assert runs_by(pairs, "pass", "symbol") == expected
    assert len(expected) > 200


def count_ir(text):
    """(instructions, blocks) of each function in textual IR."""
    sizes = {}
    for name, body in re.findall(
        r"^define .*?@([\w.$]+)\(.*?\{\n(.*?)^\}", text, re.MULTILINE | re.DOTALL
    ):
        # A switch's cases, an invoke's targets and debug records are indented further.
        instructions = re.findall(r"^  [^ \]]", body, re.MULTILINE)
        labels = re.findall(r"^[\w.]+:", body, re.MULTILINE)
        sizes[name] = (len(instructions), len(labels) + body.startswith(" "))
    return sizes


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("debug", ["", "-g"])
def test_sizes_agree_with_the_ir_that_clang_emits(project, major, source, debug):
    clang = f"clang-{major} -O2 {debug} {source}"
    before = count_ir(project.run(f"{clang} -S -emit-llvm -Xclang -disable-llvm-passes -o-").stdout)
    after = count_ir(project.run(f"{clang} -S -emit-llvm -o-").stdout)
    project.record(f"{clang} -c")
    rows = {row["symbol"]: row for row in project.functions()}
    assert rows.keys() == before.keys() | after.keys() and before.keys() - after.keys()
    for symbol, row in rows.items():
        assert (row["instructions_before"], row["blocks_before"]) == before.get(symbol, (0, 0))
        assert (row["instructions_after"], row["blocks_after"]) == after.get(symbol, (0, 0))
        assert row["fate"] == ("kept" if symbol in after else "vanished")
    assert project.top("module")[0]["vanished"] == len(before.keys() - after.keys())


def test_functions_that_a_pass_makes_have_appeared(project, major):
    project.write(
        "cold.c",
        "__attribute__((cold)) void log_it(int); void use(int);\n"
        "void f(int x) { if (x > 9) { log_it(x); log_it(x * 3); log_it(x / 7); } use(x); }\n",
    )
    project.record(f"clang-{major} -O2 -mllvm -hot-cold-split -c cold.c")
    (cold,) = [row for row in project.functions() if row["fate"] == "appeared"]
    assert (cold["symbol"], cold["instructions_before"]) == ("f.cold.1", 0)
    assert cold["code_bytes"] == project.symbol_sizes("cold.o")["f.cold.1"]
    assert project.top("module")[0]["appeared"] == 1


def code_bytes(project):
    return {row["symbol"]: row["code_bytes"] for row in project.functions() if row["code_bytes"]}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2 -g",
        "-Os -ffunction-sections",
        "-O2 --target=aarch64-linux-gnu",
        "-O2 --target=riscv64-linux-gnu",
        "-O2 --target=thumbv7m-none-eabi",
        "-O2 --target=powerpc64le-linux-gnu",
    ],
)
def test_code_bytes_equal_symbol_sizes(project, major, source, flags):
    project.record(f"clang-{major} {flags} -c {source} -o a.o")
    assert code_bytes(project) == project.symbol_sizes("a.o") != {}


def test_code_bytes_of_a_split_function_are_those_of_all_its_parts(project, major):
    project.record(f"clang-{major} -O2 -fbasic-block-sections=all -c mixed.c")
    sizes = project.symbol_sizes("mixed.o")
    parts = [size for name, size in sizes.items() if name.split(".")[0] == "choose"]
    assert len(parts) > 3 and code_bytes(project)["choose"] == sum(parts)


def test_code_bytes_where_symbols_have_no_size(project, major):
    project.record(f"clang-{major} -O2 --target=arm64-apple-macos13 -c mixed.c")
    text = re.search(r"__text\): (\d+)", project.run("llvm-size-22 -m mixed.o").stdout)
    assert sum(code_bytes(project).values()) == int(text[1])


def test_code_bytes_are_unknown_without_an_object(project, major):
    project.record(f"clang-{major} -O2 -S mixed.c")
    assert {row["code_bytes"] for row in project.functions()} == {None}


@pytest.mark.parametrize("lto", ["thin", "full -Wl,--lto-partitions=2"])
def test_code_bytes_in_a_link(project, major, lto):
    need(f"ld.lld-{major}")
    project.record(f"clang-{major} -O2 -fuse-ld=lld -flto={lto} mixed.c main.c -o a")
    sizes = project.symbol_sizes("a")
    assert len(code_bytes(project)) >= 3 and code_bytes(project).items() <= sizes.items()


@pytest.mark.parametrize("source", ["mixed.c", "./templates.cpp"])
def test_guids_equal_those_of_a_thinlto_summary(project, major, source):
    need(f"llvm-dis-{major}")
    project.record(f"clang-{major} -O0 -flto=thin -c {source} -o a.o")
    summary = project.run(f"llvm-dis-{major} a.o -o -").stdout
    found = re.findall(r'name: "(.*?)", summaries: \(function.*; guid = (\d+)', summary)
    recorded = {row["symbol"]: int(row["guid"], 16) for row in project.functions()}
    assert recorded == {name: int(guid) for name, guid in found} and len(recorded) > 5


def test_every_breakdown_adds_up_and_little_is_unattributed(project, major):
    need(f"ld.lld-{major}")
    project.record(
        f"clang++-{major} -O2 -c templates.cpp && clang-{major} -O0 -c templates.cpp &&"
        f"clang-{major} -O2 -fuse-ld=lld -flto=thin mixed.c main.c"
    )
    summary = project.summary()
    for by in ("pair", "function", "module", "pass", "template"):
        assert sum(row["self_ns"] for row in project.top(by)) == summary["llvm_ns"], by
    assert summary["llvm_ns"] == summary["optimizer_ns"] + summary["codegen_ns"]
    assert summary["cpu_ns"] == summary["llvm_ns"] + summary["frontend_ns"]
    for module in project.top("module"):
        assert module["unattributed_ns"] < 0.05 * module["self_ns"]


def test_the_total_is_the_cpu_time_that_the_kernel_counted(project):
    # One number is the kernel's own, from wait4; the other is the sum of every pass.
    body = "".join(f"a[{i}] = a[{i + 1}] * a[{i * 7 % 50}] + g({i});" for i in range(50))
    functions = "".join(f"void f{i}(int *a) {{ {body} }}\n" for i in range(150))
    project.write("big.c", "int g(int);\n" + functions)
    project.run("clang-22 -O2 -Xclang -disable-llvm-passes -emit-llvm -c big.c")
    project.record(["clang-22", "-O2", "-c", "big.bc"])
    summary = project.summary()
    assert 0.8 * summary["cpu_ns"] < summary["llvm_ns"] < summary["cpu_ns"]
    assert summary["outside_ns"] < 0.1 * summary["cpu_ns"]


def trapped_ns(project, action, prefix=""):
    project.record(
        f"{prefix} clang-22 -O2 -fpass-plugin={trap_plugin(22)} -c mixed.c",
        env={"TRAP_FUNCTION": "sum", "TRAP_ACTION": action},
    )
    (pair,) = project.top("pair", "--pass", "TrapPass", "--function", "sum")
    return pair["self_ns"]


def test_time_off_the_cpu_is_not_counted(project):
    assert trapped_ns(project, "sleep") < 50e6  # it sleeps for 500 ms


def test_time_on_a_contended_core(project):
    need("taskset")
    core = str(min(os.sched_getaffinity(0)))
    rivals = [
        project.start(["taskset", "-c", core, "sh", "-c", "while :; do :; done"]) for _ in "abc"
    ]
    try:
        used = trapped_ns(project, "burn", f"taskset -c {core}")
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
    assert used == pytest.approx(300e6, rel=0.05)  # it runs until the kernel has counted 300 ms


def test_peak_memory_is_the_kernels(project):
    compiler = project.start(["clang-22", "-O2", "-c", "mixed.c"])
    usage = os.wait4(compiler.pid, 0)[2]
    project.record("clang-22 -O2 -c mixed.c")
    (process,) = project.sql("SELECT peak_bytes, exited FROM processes")
    assert process == {"peak_bytes": pytest.approx(usage.ru_maxrss * 1024, rel=0.2), "exited": 1}


def test_long_spans_are_kept_in_order_and_nest(project):
    trapped_ns(project, "burn")
    spans = project.sql("SELECT * FROM spans")
    assert all(span["cpu_ns"] > 500_000 for span in spans)
    assert [span["start_ns"] for span in spans] == sorted(span["start_ns"] for span in spans)
    stack = []
    for span in spans:
        del stack[span["depth"] :]
        assert len(stack) == span["depth"]
        end = span["start_ns"] + span["wall_ns"]
        assert not stack or end <= stack[-1]
        stack.append(end)
    (trap,) = [span for span in spans if span["pass"] == "TrapPass" and span["symbol"] == "sum"]
    assert trap["cpu_ns"] >= 299e6


@pytest.mark.parametrize("level", ["O0", "O1", "O3", "Os", "Oz"])
def test_what_is_known_of_a_module(project, major, level):
    project.record(f"mkdir out && cd out && clang-{major} -{level} -c ../mixed.c")
    (module,) = project.top("module")
    version = project.run(f"clang-{major} -dumpversion").stdout.strip()
    expected = {
        "module": "mixed.c",
        "host": "clang",
        "llvm_version": version,
        "phase": "compile",
        "opt_level": level,
        "directory": str(project / "out"),
        "command": f"clang-{major} -{level} -c ../mixed.c",
        "clock": "cpu",
    }
    assert module.items() >= expected.items()


def test_rustc_counts_agree_with_its_ir(project):
    need_rust()
    rustc = "rustc -O --crate-type lib crate/shapes/src/lib.rs"
    project.record(f"{rustc} -Ccodegen-units=1 --emit llvm-ir,obj")
    after = count_ir((project / "lib.ll").read_text())
    rows = [row for row in project.functions() if row["fate"] == "kept"]
    assert {r["symbol"]: (r["instructions_after"], r["blocks_after"]) for r in rows} == after != {}
    assert code_bytes(project) == project.symbol_sizes("lib.o")
