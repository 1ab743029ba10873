"""`repro` checks that its script shows the fault, keeps the target's options, and reduces."""

import re
import signal
import subprocess

import pytest
from harness import OPTSCOPE, need, need_llvm, wait_for

TARGETS = """extern __thread int counter;
extern double table[100000];
double f(double x, double y, int i) { counter++; return x * y + table[i]; }
"""


@pytest.fixture(autouse=True)
def stock_tools():
    need_llvm(22)
    need("opt-22", "llc-22", "llvm-reduce-22")


def instructions_of(project, name):
    return len(re.findall(r"(?m)^  [^ ;]", (project / name).read_text()))


@pytest.mark.parametrize(
    "flags",
    [
        "-mcmodel=large -femulated-tls -ffunction-sections",
        "--target=riscv64-linux-gnu -march=rv64gc -mabi=lp64 -ffp-contract=fast -mtls-dialect=desc",
        "--target=armv7a-none-eabi -mfloat-abi=softfp -fropi",
    ],
)
def test_llc_gives_the_code_that_the_build_did(project, flags):
    project.write("a.c", TARGETS)
    project.record(f"clang-22 -O2 {flags} -c a.c")
    project.run(f"clang-22 -O2 {flags} -S a.c")
    assert "Checked: llc runs the pass" in project.optscope("repro", "f", "--pass", "greedy").stdout
    project.run("repro/run.sh")

    def code(name):
        lines = re.findall(r"(?m)^\t(?:[a-z]|\.section\t\.l?text).*", (project / name).read_text())
        return [re.sub(r"\s+[#@] .*", "", line) for line in lines]

    assert code("repro/result.s") == code("a.s")


def record_crash(project):
    """The x86 back end cannot select an intrinsic of AArch64."""
    steps = "".join(f"  %v{i + 1} = mul i32 %v{i}, %v{i // 2}\n" for i in range(12))
    project.write(
        "a.ll",
        f"define i32 @foreign(i32 %v0) {{\n{steps}"
        "  %r = call i32 @llvm.aarch64.crc32b(i32 %v12, i32 %v7)\n  ret i32 %r\n}\n",
    )
    project.env["LLVM_DISABLE_SYMBOLIZATION"] = "1"
    command = "clang-22 --target=x86_64-linux-gnu -w -fno-crash-diagnostics -O1 -c a.ll"
    assert project.record(command, status=None).returncode != 0


def test_a_crash_is_reduced_to_a_report_that_needs_no_optscope(project):
    record_crash(project)
    # No module is to be tried twice.
    project.write(
        "logging-llc",
        "#!/bin/sh\n"
        'for word; do case $word in *.ll) sum=$(grep -v ID "$word" | cksum);; esac; done\n'
        # It can write only in the scratch folder, so it reports a repeat by failing from then on.
        'case $* in *llvm-reduce*) [ -e "ran $sum" ] && : >twice; : >"ran $sum";; esac\n'
        '[ -e twice ] && exit 3\nexec llc-22 "$@"\n',
    )
    (project / "logging-llc").chmod(0o755)
    llc = {"LLC": str(project / "logging-llc")}
    said = project.optscope("repro", "--reduce", "-d", "a bug", env=llc).stdout
    assert "Checked: llc crashes: LLVM ERROR: Cannot select" in said
    assert instructions_of(project, "a bug/module.ll") <= 2
    assert instructions_of(project, "a bug/original.ll") > 8
    report = (project / "a bug/report.md").read_text()
    assert re.search(r"build: +clang, LLVM 22\..*\n.*x86_64.*\nllc: +LLVM 22\.", report)
    assert (project / "a bug/module.ll").read_text() in report
    assert "llvm::SelectionDAGISel" in report and str(project.tmp) not in report
    (command,) = re.findall(r"(?m)^llc (.*)", report)
    assert "Cannot select" in project.run(f"cd 'a bug' && llc-22 {command}", status=None).stderr
    project.run(["a bug/check.sh"])
    project.write("fine.ll", "define void @f() {\n  ret void\n}\n")
    project.run(["a bug/check.sh", "fine.ll"], status=1)
    assert list(project.tmp.iterdir()) == []


def test_a_reduction_that_is_cut_short_keeps_its_smallest_module(project):
    """This llvm-reduce is killed before the end of its pass, which is when it writes its result."""
    record_crash(project)
    project.write(
        "killed-reduce",
        "#!/bin/sh\n"
        "sed -e '/ = mul /d' -e '/ = .*call /s/i32 %[a-z0-9]*/i32 1/g' input.ll >try.ll\n"
        '"${1#--test=}" input.ll; "${1#--test=}" try.ll; exit 137\n',
    )
    (project / "killed-reduce").chmod(0o755)
    project.optscope("repro", "--reduce", env={"LLVM_REDUCE": str(project / "killed-reduce")})
    assert instructions_of(project, "repro/module.ll") == 2


def test_a_script_that_does_not_reproduce_is_no_success(project):
    record_crash(project)
    project.write("fixed-llc", '#!/bin/sh\necho "LLVM version 22.9.9"\n')
    (project / "fixed-llc").chmod(0o755)
    done = project.optscope("repro", env={"LLC": str(project / "fixed-llc")}, status=1)
    assert "does not reproduce it" in done.stderr and "Checked" not in done.stdout
    assert "not reproduced" in (project / "repro/report.md").read_text()


def test_without_the_tools_it_says_what_was_not_done(project):
    record_crash(project)
    done = project.optscope("repro", env={"LLC": "absent"})
    assert "was not checked: llc of LLVM 22 is not on the PATH" in done.stderr
    for variable, complaint in (("LLC", "cannot reduce"), ("LLVM_REDUCE", "llvm-reduce of LLVM")):
        done = project.optscope("repro", "--reduce", env={variable: "absent"}, status=2)
        assert complaint in done.stderr


def test_a_quick_pass_is_not_reduced(project):
    project.record("clang-22 -O2 -c loops.c")
    done = project.optscope("repro", "dot", "--pass", "adce", "--reduce", "-d", "a/b", status=2)
    assert "there is nothing to reduce" in done.stderr and not (project / "a").exists()


# These only make a function long.
OTHERS = "".join(f"  b[{i}] = b[{i + 1}] * {i + 3};\n" for i in range(8))


@pytest.mark.matrix
def test_a_slow_pass_stays_slow_for_each_instruction(project):
    head = "void f(unsigned _BitInt(2560) *a, volatile int *b)"
    project.write("a.c", f"{head} {{\n{OTHERS}  a[0] = a[1] * a[2];\n}}\n")
    project.record("clang-22 -O2 -c a.c")
    assert "Checked: the pass takes" in project.optscope("repro", "--reduce").stdout
    module = (project / "repro/module.ll").read_text()
    assert "mul i2560" in module and "volatile i32" not in module


@pytest.mark.matrix
def test_a_hang_is_reduced(project):
    loop = "  for (int i = 0; i < 1000000; i++) a[i] += a[i / 3];\n"
    project.write("a.c", f"void f(int *a, volatile int *b) {{\n{OTHERS}{loop}}}\n")
    flags = "-mllvm -unroll-threshold=999999999 -mllvm -unroll-count=1000000"
    command = [OPTSCOPE, "record", "--", *f"clang-22 -O2 {flags} -c a.c".split()]
    record = project.start(command, stderr=subprocess.DEVNULL)
    wait_for(lambda: any(log.stat().st_size for log in project.tmp.glob("*/*.optscope-log")))
    (log,) = project.tmp.glob("*/*.optscope-log")
    pid = log.name.split("-")[1]
    wait_for(lambda: int(open(f"/proc/{pid}/schedstat").read().split()[0]) > 1e9)
    subprocess.run(["kill", "-KILL", pid], check=True)
    assert record.wait() == -signal.SIGKILL
    assert "opt is still running after 1 s" in project.optscope("repro", "--reduce").stdout
    assert "volatile" not in (project / "repro/module.ll").read_text()
    assert project.run("timeout 1 repro/run.sh", status=None).returncode == 124
