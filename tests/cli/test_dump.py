"""`dump` and `repro`."""

import csv
import re
import signal
import subprocess

import pytest
from harness import OPTSCOPE, need, need_llvm, trap_plugin, wait_for


def dump(project, *arguments, folder="out"):
    project.optscope("dump", "-d", folder, *arguments)
    with open(project / folder / "index.tsv") as file:
        index = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    files = [
        str(f.relative_to(project / folder))
        for f in (project / folder).glob("*/**/*")
        if f.is_file()
    ]
    assert sorted(files) == sorted(row["file"] for row in index)
    return index


def read(project, row):
    return (project / "out" / row["file"]).read_text()


@pytest.fixture
def loops(project):
    need_llvm(22)
    project.record("clang-22 -O2 -c loops.c")
    return project


def test_the_runs_are_llvms_in_llvms_order(project, major):
    command = f"clang-{major} -O2 -c loops.c"
    project.record(command)
    index = dump(project, "--after-all", "--before-all")
    assert [row["file"] for row in index] == sorted(row["file"] for row in index)
    printed = project.run(f"{command} -mllvm -print-after-all").stderr
    theirs = re.findall(r"(?m)^; \*\*\* IR Dump After (.*?) on ", printed)
    ours = [r["pass"] for r in index if r["stage"] == "optimizer" and r["when"] != "before"]
    assert ours == theirs and len(ours) > 500
    units = {row["pass"]: row["unit"] for row in index if row["unit"].startswith(("grow", "("))}
    assert (units["GlobalOptPass"], units["InlinerPass"]) == ("(module)", "grow")
    assert units["LoopRotatePass"] == "grow, loop at line 22"
    for row in index:
        when = "Before" if row["when"] == "before" else "After"
        title = f"IR Dump {when} {row['pass']} on {row['unit']}"
        assert read(project, row)[2:].startswith(f"*** {title}")
    greedy = [row for row in index if row["pass"] == "Greedy Register Allocator"]
    assert greedy and all("\n# Machine code for function" in read(project, row) for row in greedy)


def test_names_do_not_depend_on_the_filters_or_the_run(loops):
    everything = {row["file"] for row in dump(loops, "--after-all")}
    loops.record("clang-22 -O2 -c loops.c mixed.c")
    some = dump(loops, "--after", "licm,greedy", "--after", "InlinerPass", "--function", "dot")
    assert {row["file"] for row in some} < everything
    assert {row["pass"] for row in some} == {"LICMPass", "InlinerPass", "Greedy Register Allocator"}
    assert all(row["unit"].startswith("dot") for row in some)


def test_changed_is_the_history(loops):
    rows = loops.json("history", "grow")["rows"]
    index = dump(loops, "--changed", "--function", "grow")
    assert [row["pass"] for row in index] == [row["pass"] for row in rows]
    before, after = dump(
        loops,
        "--changed",
        "--before",
        "loop-vectorize",
        "--after",
        "loop-vectorize",
        "--function",
        "grow",
    )
    assert "<4 x i32>" in read(loops, after) and "<4 x i32>" not in read(loops, before)


def test_an_invalidated_loop_is_marked(project, major):
    project.write("a.c", "int f(int n) { for (int i = 0; i < n; i++) {} return n; }\n")
    project.record(f"clang-{major} -O2 -c a.c")
    (row,) = [row for row in dump(project, "--after-all") if row["when"] == "invalidated"]
    assert row["pass"] == "LoopDeletionPass" and row["file"].endswith("-invalidated.ll")
    assert read(project, row).split("\n")[0].endswith("(invalidated) ***")


def test_module_scope_files_are_modules(project, major):
    need(f"opt-{major}")
    project.record(f"clang-{major} -O2 -g -c loops.c")
    index = dump(project, "--changed", "--module-scope", "--function", "grow")
    modules = [row for row in index if row["file"].endswith(".ll")]
    assert len(modules) > 15 and len({read(project, row).split("\n", 1)[1] for row in modules}) > 15
    for row in modules:
        done = project.run([f"opt-{major}", "-disable-output", f"out/{row['file']}"])
        assert done.stderr == "" and "@brighten(" in read(project, row)


def test_long_names_and_modules_of_one_name(project, major):
    names = ["f" * 299 + end for end in "12"]
    source = "".join(f"int {name}(int x) {{ return x + 1; }}\n" for name in names)
    source += 'int odd(int x) __asm__("../a b\\t\\n*"); int odd(int x) { return x; }\n'
    for path in ("x/a.c", "x_a.c"):
        project.write(path, source)
    clang = f"clang-{major} -O2 -c"
    project.record(f"{clang} x/a.c -o 1.o && {clang} x/a.c -O1 -o 2.o && {clang} x_a.c")
    index = dump(project, "--after", "mem2reg")
    assert len({row["file"].split("/")[0] for row in index}) == 3 and len(index) == 9
    stems = {row["unit"]: row["file"].rsplit("PromotePass-", 1)[1] for row in index}
    assert set(names) < set(stems) and len(set(stems.values())) == 3
    assert all(
        re.fullmatch(r"[\w.+~-]{1,150}", part) for row in index for part in row["file"].split("/")
    )
    project.record(f"{clang} x_a.c && {clang} x/a.c -O1 -o 2.o && {clang} x/a.c -o 1.o")
    assert dump(project, "--after", "mem2reg", folder="again") == index


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (["-d", "/proc/nowhere", "--changed"], "/proc/nowhere: "),
        (["-d", "loops.c/out", "--changed"], "loops.c/out: Not a directory"),
        (["-d", "out"], "give -d DIR, and --before"),
        (["-d", "out", "--after", "nonsense"], "no pass matches 'nonsense'"),
        (["-d", "out", "--after", "loop"], "could be any of"),
        (["-d", "out", "--changed", "--function", "absent"], "no function matches 'absent'"),
    ],
)
def test_dump_errors(loops, arguments, complaint):
    assert complaint in loops.optscope("dump", *arguments, status=2).stderr
    assert not (loops / "out").exists()


def test_a_reproducer_does_what_the_pass_did(project, major):
    need(f"opt-{major}", f"llc-{major}")
    project.record(f"clang-{major} -O2 -c loops.c && rm loops.c")
    project.optscope("repro", "grow", "--pass", "loop-vectorize", "-d", "a bug")
    module = (project / "a bug/module.ll").read_text()
    assert re.findall(r"(?m)^(?:define|declare) .*@(\w+)\(", module) == ["grow"]
    assert "<4 x i32>" not in module
    project.run(["a bug/run.sh"])
    assert "<4 x i32>" in (project / "a bug/result.ll").read_text()

    project.optscope("repro", "grow", "--pass", "greedy", "-d", "a bug")
    assert "Greedy Register Allocator" in project.run(["a bug/run.sh", "-time-passes"]).stderr
    instructions = re.compile(r"(?m)^\t[a-z]\w+")
    emitted = project.json("ir", "grow", "--asm")["rows"][0]["text"]
    assert instructions.findall((project / "a bug/result.s").read_text()) == instructions.findall(
        emitted
    )


def test_the_inliner_gets_its_callees(project, major):
    need(f"opt-{major}")
    project.write(
        "a.c",
        "static int g(int x) { return x * x; }\nint h(void) { return 1; }\n"
        "int f(int x) { return g(x) + 1; }\n",
    )
    project.record(f"clang-{major} -O2 -c a.c")
    project.optscope("repro", "f", "--pass", "InlinerPass:1")
    project.run("repro/run.sh")
    assert "@h" not in (project / "repro/module.ll").read_text()
    assert "call " in (project / "repro/module.ll").read_text()
    assert "call " not in (project / "repro/result.ll").read_text()


def test_the_slowest_pair_by_default(loops):
    slowest = next(row for row in loops.top("pair", "--function", "dot") if row["kind"] == "pass")
    assert loops.optscope("repro", "dot").stdout.startswith(
        f"{slowest['pass']} on dot, from loops.c"
    )
    loops.run("repro/run.sh")


def test_a_crash_in_the_code_generator(project, major):
    need(f"llc-{major}")
    project.env["LLVM_DISABLE_SYMBOLIZATION"] = "1"
    project.write(
        "a.ll",
        "declare i32 @llvm.aarch64.crc32b(i32, i32)\ndefine void @fine() {\n ret void\n}\n"
        "define i32 @foreign(i32 %x) {\n"
        "  %r = call i32 @llvm.aarch64.crc32b(i32 %x, i32 %x)\n  ret i32 %r\n}\n",
    )
    command = f"clang-{major} --target=x86_64-linux-gnu -w -fno-crash-diagnostics -O1 -c a.ll"
    assert project.record(command, status=None).returncode != 0
    assert "Instruction Selection on foreign" in project.optscope("repro").stdout
    assert "@fine" not in (project / "repro/module.ll").read_text()
    assert "Cannot select" in project.run("repro/run.sh", status=None).stderr
    answer = project.json("history", "foreign")
    assert "Cannot select" in answer["warnings"][-1]


def test_a_compiler_killed_in_a_long_pass(project):
    need_llvm(22)
    need("opt-22")
    project.write("a.c", "void f(int *a) { for (int i = 0; i < 100000; i++) a[i] += a[i / 3]; }\n")
    flags = "-mllvm -unroll-count=100000 -mllvm -unroll-threshold=999999999"
    command = [OPTSCOPE, "record", "--", *f"clang-22 -O2 {flags} -c a.c".split()]
    record = project.start(command, stderr=subprocess.DEVNULL)
    wait_for(lambda: any(log.stat().st_size for log in project.tmp.glob("*/*.optscope-log")))
    (log,) = project.tmp.glob("*/*.optscope-log")
    pid = int(log.name.split("-")[1])
    wait_for(lambda: int(open(f"/proc/{pid}/schedstat").read().split()[0]) > 1e9)
    subprocess.run(["kill", "-KILL", str(pid)], check=True)
    assert record.wait() == -signal.SIGKILL
    (stop,) = project.summary()["interrupted"]
    done = project.optscope("repro", "f")
    assert done.stdout.split(" on f")[0] in stop["stack"] and "died or was stopped" in done.stdout
    assert done.stderr == "".join(f"warning: {text}\n" for text in project.other_warnings())
    assert "-unroll-count=100000" in (project / "repro/run.sh").read_text()
    project.run("opt-22 -disable-output repro/module.ll")


def test_a_crash_in_a_plugin_gives_the_whole_pipeline(project, major):
    need(f"opt-{major}")
    command = f"exec clang-{major} -O2 -fpass-plugin={trap_plugin(major)} -c mixed.c"
    env = {"TRAP_FUNCTION": "choose", "TRAP_ACTION": "kill"}
    project.record(command, env=env, status=-signal.SIGKILL)
    warnings = project.optscope("repro", status=1).stderr
    assert "it may be a plugin's" in warnings and "does not reproduce it" in warnings
    assert "default<O2>" in (project / "repro/run.sh").read_text()
    project.run("repro/run.sh")


def test_runs_are_counted_through_the_link(project):
    need("clang-22", "ld.lld-22")
    project.record("clang-22 -O2 -flto=thin -fuse-ld=lld main.c mixed.c -o a")
    for run, phase in ((1, "pre-link"), (2, "thin-lto")):
        said = project.optscope("repro", "main", "--pass", f"gvn:{run}").stdout
        assert f"({phase}, LLVM" in said and f"this is run {run}" in said
    assert "runs 1 to 2" in project.optscope("repro", "main", "--pass", "gvn:3", status=2).stderr


def test_a_reproducer_keeps_vector_forms_and_other_peoples_files(project, major):
    need(f"opt-{major}")
    project.write(
        "a.c",
        "float sinf(float);\nvoid f(float *a) { for (int i = 0; i < 999; i++) a[i] = sinf(a[i]); }",
    )
    project.record(f"clang-{major} -O2 -ffast-math -fveclib=libmvec -c a.c")
    project.optscope("repro", "f", "--pass", "loop-vectorize")
    project.run("repro/run.sh")
    assert re.search(r"call .*@_ZGV", (project / "repro/result.ll").read_text())
    project.write("run.sh", "mine")
    assert "is there already" in project.optscope("repro", "f", "-d", ".", status=2).stderr
