"""liboptscope, through a C program that does what its arguments say."""

import re
import shutil
from collections import Counter

import pytest
from harness import BUILD, ROOT, need, need_llvm

EMBEDDER = str(BUILD / "tests/embedder")
REMARKS, BYTES = 1, 32
PASS, REMARK, FUNCTION, INSTRUCTION = 1, 2, 4, 8
MISUSE, LLVM_FAILED, SYSTEM_FAILED, NOTHING, NOT_STARTED, ALREADY_STARTED = 1, 3, 4, 5, 6, 7
FUNCTIONS = {"brighten", "dot", "prefix", "roots", "grow", "checked_late"}
WHOLE = "compile|loops.bc|default<O2>|loops.o"


@pytest.fixture
def host(project):
    need_llvm(22)
    project.run(
        "clang-22 -O2 -fPIC -gline-tables-only -Xclang -disable-llvm-passes -emit-llvm -c loops.c"
    )
    return project


def embed(project, *steps, failures=(), program=EMBEDDER):
    """Returns the events that it printed, as lists of fields."""
    done = project.run([*([program] if isinstance(program, str) else program), *steps])
    lines = [line.split("\t") for line in done.stdout.splitlines()]
    assert done.stderr == ""
    failed = [line for line in lines if line[0] == "failed"]
    assert [int(line[2]) for line in failed] == list(failures), failed
    assert all(line[3] for line in failed)
    return [line[1:] for line in lines if line[0] != "failed"]


def rows_of(report):
    """The seconds of each pass, which must come once, in all tables."""
    rows = re.findall(r"^ +([\d.]+) \(.*%\)  (.*)$", report, re.MULTILINE)
    passes = [(name, float(seconds)) for seconds, name in rows if name != "Total"]
    assert len(passes) == len(dict(passes))
    return dict(passes)


def test_a_session_records_what_llvm_does(host):
    embed(host, f"open|optscope.db|{REMARKS}", "name|grow|grow(int *, int)", WHOLE, "close")
    (module,) = host.top("module")
    assert (module["host"], module["phase"], module["opt_level"]) == ("embedder", "jit", "O2")
    functions = {row["symbol"]: row for row in host.functions()}
    assert {s: row["code_bytes"] for s, row in functions.items()} == host.symbol_sizes("loops.o")
    assert functions["grow"]["function"] == functions["grow"]["key"] == "grow(int *, int)"
    (vectorized,) = host.remarks("--name", "Vectorized")
    assert (vectorized["function"], vectorized["line"]) == ("grow(int *, int)", 22)
    assert host.summary()["warnings"] == [] and list(host.tmp.iterdir()) == []


def test_its_pipeline_is_that_of_opt(host):
    embed(host, "open", WHOLE, "close")
    host.run("opt-22 '-passes=default<O2>' loops.bc -o optimized.bc")
    embed(host, "plain|optimized.bc||plain.o")
    listing = [host.run(f"llvm-objdump-22 -dr - < {o}").stdout for o in ("loops.o", "plain.o")]
    assert "paddd" in listing[0] and listing[0] == listing[1]


def test_the_second_report_holds_only_its_own_work(host):
    embed(
        host,
        *("open", "finish|none.txt", "start", "start", "compile|loops.bc|sroa,gvn|loops.o"),
        *("finish|first.txt", "compile|loops.bc|sroa,instcombine", "finish|none.txt"),
        *("start", "compile|loops.bc|sroa,adce", "finish|second.txt", "close"),
        failures=[NOT_STARTED, ALREADY_STARTED, NOT_STARTED],
    )
    first, second = (rows_of((host / name).read_text()) for name in ("first.txt", "second.txt"))
    assert {"SROAPass", "GVNPass", "Greedy Register Allocator"} <= first.keys()
    assert {name for name in second if name.endswith("Pass")} == {"SROAPass", "ADCEPass"}
    assert "Greedy Register Allocator" not in second and not (host / "none.txt").exists()


def test_pass_events_and_the_report_agree_with_the_recording(host):
    steps = ("open|optscope.db", f"print|{PASS}", "start", WHOLE, "finish|report.txt", "close")
    heard, by_pass = Counter(), Counter()
    for _, symbol, _, name, self_ns in embed(host, *steps):
        heard[name, symbol] += int(self_ns)
        by_pass[name] += int(self_ns)
    recorded = Counter()
    for row in host.top("pair"):
        if row["kind"] != "remainder":
            recorded[row["pass"], row["symbol"] or "-"] += row["self_ns"]
    assert heard == recorded
    report = rows_of((host / "report.txt").read_text())
    assert report == pytest.approx({name: ns / 1e9 for name, ns in by_pass.items()}, abs=5.1e-5)


def test_events_of_remarks_and_functions(host):
    events = embed(host, "open", "name|dot|dot(a, b)", f"print|{REMARK | FUNCTION}", WHOLE, "close")
    sizes = {event[1]: int(event[3]) for event in events if event[0] == str(FUNCTION)}
    assert sizes == host.symbol_sizes("loops.o")
    reason = [str(REMARK), "dot", "dot(a, b)", "CantReorderFPOps", str(host / "loops.c"), "9"]
    assert [*reason, "analysis"] in events


def test_instruction_events_are_those_of_the_assembly(host):
    events = embed(host, "open", f"print|{INSTRUCTION}", "compile|loops.bc|default<O2>|loops.s")
    expected, line, function = [], 0, None
    for text in (host / "loops.s").read_text().splitlines():
        if label := re.match(r"(\w+):", text):
            function = label[1]
        elif place := re.match(r"\t\.loc\t\d+ (\d+)", text):
            line = int(place[1])
        elif function and re.match(r"\t[a-z]", text):
            expected.append((function, text.split()[0], line))
    assert [event[1] for event in events] == [function for function, _, _ in expected]
    for event, (_, mnemonic, line) in zip(events, expected, strict=True):
        assert (mnemonic == "retq") == event[3].startswith("RET")
        assert mnemonic not in ("paddd", "mulss") or int(event[5]) == line > 0


def test_subscribers_leave_the_code_alone(host):
    embed(host, "plain|loops.bc||plain.o")
    embed(
        host, f"open|optscope.db|{REMARKS | BYTES}", "count|15", "plain|loops.bc||ours.o", "close"
    )
    assert (host / "plain.o").read_bytes() == (host / "ours.o").read_bytes()
    assert {row["symbol"] for row in host.functions()} == FUNCTIONS


def test_recording_turned_off_and_on(host):
    steps = ["compile|loops.bc|sroa", "off", "off", "compile|loops.bc|gvn|loops.o", "on"]
    events = embed(host, "open|optscope.db", "print|15", *steps, "compile|loops.bc|adce", "close")
    for passes in ({row["pass"] for row in host.top("pass")}, {event[3] for event in events}):
        assert {name for name in passes if name.endswith("Pass")} == {"SROAPass", "ADCEPass"}
        assert "Greedy Register Allocator" not in passes


def test_sessions_inside_one_another_and_under_record(host):
    steps = ["open|outer.db", "compile|loops.bc|sroa", "open|inner.db", "compile|loops.bc|gvn"]
    steps += ["close", "compile|loops.bc|adce", "close", "open", "compile|loops.bc|dse", "close"]
    host.record([EMBEDDER, *steps])
    for name, passes in (("inner", "gvn"), ("outer", "sroa gvn adce"), ("optscope", "dse")):
        rows = host.top("pass", "-i", f"{name}.db")
        found = {row["pipeline_name"] for row in rows if row["kind"] == "pass"}
        assert found == set(passes.split()) | ({"sroa", "gvn", "adce"} if "dse" in found else set())
        assert host.summary("-i", f"{name}.db")["warnings"] == []


def test_pipelines_declared_to_be_one_module(host):
    steps = ["module|7|the kernel", "compile|loops.bc|sroa", WHOLE, "module|0"]
    embed(host, "open|optscope.db", *steps, "compile|loops.bc|adce", "close")
    assert host.module_names() == ["loops.bc", "the kernel"]


def test_failures_are_values(host):
    embed(
        host,
        *("open|no/such/folder.db", "close", "open|empty.db", "close", "open||2", "close", "open"),
        *("compile|loops.bc|no-such-pass", "print|16", "name|f", "reenter", "plain|loops.bc"),
        failures=[SYSTEM_FAILED, MISUSE, NOTHING, MISUSE, MISUSE, LLVM_FAILED, MISUSE, MISUSE]
        + [MISUSE] * len(FUNCTIONS),
    )
    assert not (host / "empty.db").exists() and list(host.tmp.iterdir()) == []


def test_an_output_that_is_some_other_file_is_kept(host):
    embed(host, "open|loops.c", WHOLE, "close", failures=[SYSTEM_FAILED])
    assert "brighten" in (host / "loops.c").read_text()


def test_a_pass_builder_of_the_hosts_own(host):
    host.run("gcc programs/open_locally.c -ldl -o open")
    library = host.run("llvm-config-22 --libdir").stdout.strip() + "/libLLVM.so"
    done = host.run(["./open", BUILD / "tests/own_builder.so"], env={"ATTACH": library})
    assert done.stdout == "6\n" and host.summary()["warnings"] == []
    assert {row["pipeline_name"] for row in host.top("pass") if row["kind"] == "pass"} == {
        "sroa",
        "adce",
    }


def test_eight_threads_under_tsan(host):
    steps = (f"open|optscope.db|{REMARKS | BYTES}", "count|15", "start", "threads|loops.bc")
    # TSan cannot start where the kernel spreads mappings widely.
    program = ["setarch", "-R", str(BUILD / "tests/embedder-tsan")]
    embed(host, *steps, "finish|report.txt", "close", program=program)
    compiled = [row for row in host.functions("--function", "grow") if row["code_bytes"]]
    assert len(compiled) == 24 and len({row["code_bytes"] for row in compiled}) == 1
    assert len(host.sql("SELECT DISTINCT thread FROM spans")) >= 8
    assert host.remarks("--name", "Vectorized")[0]["count"] == 24


@pytest.mark.parametrize("tool", ["make", "cmake"])
def test_the_example_builds_against_an_installation(project, tool):
    need("pkg-config", "llvm-config-22")
    project.run(["cmake", "--install", BUILD, "--prefix", "first"])
    project.run("mv first moved")
    shutil.copytree(ROOT / "examples/orc", project / "orc")
    env = {"PKG_CONFIG_PATH": f"{project}/moved/lib/pkgconfig", "CFLAGS": "-Wall -Wextra -Werror"}
    configure = f"cmake -S orc -B orc -DCMAKE_PREFIX_PATH={project}/moved && " * (tool == "cmake")
    project.run(configure + "make -C orc", env=env)
    output = project.run("orc/jit").stdout
    assert f"3^32 = {3**32}\n" in output and "power(x, 8): completely unrolled loop" in output
    assert "X86 DAG->DAG Instruction Selection" in rows_of(output)
    sizes = {row["function"]: row["code_bytes"] for row in project.functions()}
    assert sizes == {n: int(size) for n, size in re.findall(r"  (.*): (\d+) bytes", output)}
    assert len(sizes) == project.summary()["modules"] == 3


def test_it_exports_only_what_its_header_declares(project):
    header = (ROOT / "include/optscope/optscope.h").read_text()
    declared = set(re.findall(r"^(?!typedef)\w.*?(optscope_\w+)\(", header, re.MULTILINE))
    listing = project.run(["nm", "-D", "--defined-only", BUILD / "lib/liboptscope.so"]).stdout
    assert {line.split()[2] for line in listing.splitlines()} == declared
