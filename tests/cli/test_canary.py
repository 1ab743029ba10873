"""An adapter is tried before it enters an LLVM, and one that does not fit hurts no build."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, need, numba_python
from installed import Installed

COMPILE = "clang-22 -O2 -c mixed.c"
LIBRARIES = BUILD / "lib/optscope"


@pytest.fixture
def tools(project):
    return Installed(project)


def break_adapter(tools, fault, *flags):
    values = {
        "FAULT": fault,
        "REAL_ADAPTER": LIBRARIES / "optscope-llvm-22.so",
        "TRIALS": tools.project / "trials",
    }
    tools.project.run(
        ["gcc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/include", *flags]
        + [f'-D{name}="{value}"' for name, value in values.items()]
        + [str(ROOT / "tests/faulty_adapter.c"), "-o", str(tools.remove("optscope-llvm-22.so"))]
    )


def trials(project):
    return len((project / "trials").read_text())


@pytest.mark.parametrize(
    "fault, reason",
    [
        ("crash", "a trial compile crashed (Segmentation fault)"),
        ("output", "the adapter changed the output of a trial compile"),
        ("log", "the adapter recorded the wrong stages"),
        pytest.param("hang", "CPU time limit exceeded", marks=pytest.mark.matrix),
    ],
)
def test_a_faulty_adapter_gives_way_to_the_portable_tier(project, tools, fault, reason):
    break_adapter(tools, fault)
    before = set(project.path.iterdir())
    tools.assert_unchanged(f"ulimit -c unlimited; {COMPILE}", "mixed.o")
    assert tools.tiers() == {"mixed.c": "portable"} and reason in project.warnings()
    made = {path.name for path in set(project.path.iterdir()) - before}
    assert made == {"mixed.o", "optscope.db", "trials"} and list(project.tmp.iterdir()) == []


def test_a_link_has_a_trial_of_its_own(project, tools):
    need("ld.lld-22")
    break_adapter(tools, "link")
    tools.assert_unchanged("clang-22 -O2 -flto -fuse-ld=lld mixed.c main.c", "a.out")
    assert tools.tiers()["mixed.c"] == "adapter" and "a trial compile crashed" in project.warnings()


@pytest.mark.parametrize(
    "major", [14, *(pytest.param(major, marks=pytest.mark.matrix) for major in (21, 23))]
)
def test_an_adapter_under_the_name_of_another_major(project, tools, major):
    need(f"clang-{major}")
    for kind in "llvm", "pipeline":
        tools.remove(f"optscope-{kind}-{major}.so").symlink_to(LIBRARIES / f"optscope-{kind}-22.so")
    tools.assert_unchanged(f"clang-{major} -O2 -c mixed.c", "mixed.o")
    assert tools.tiers() == {"mixed.c": "portable"} and "not by the adapter" in project.warnings()


@pytest.mark.matrix
def test_a_library_that_lies_about_its_version(project, tools):
    """LLVM 21 says that it is 22, as a snapshot from the start of 22's cycle does."""
    need("clang-21")
    clang = Path(shutil.which("clang-21")).resolve()
    (library,) = [p for p in clang.parent.parent.glob("lib/libLLVM.so.21*") if not p.is_symlink()]
    listing = project.run(["objdump", "-dF", "--disassemble=LLVMGetVersion", str(library)]).stdout
    start = int(re.search(r"<LLVMGetVersion.*File Offset: (\w+)", listing)[1], 16)
    contents = bytearray(library.read_bytes())
    contents[contents.index(b"\x15\0\0\0", start, start + 32)] = 22
    (project / library.name).write_bytes(contents)
    command = f'LD_PRELOAD="$LD_PRELOAD $PWD/{library.name}" {clang} -O2 -c mixed.c'
    trusting = tools.record(command, env={"OPTSCOPE_TIER": "adapter"}, status=None)
    assert trusting.returncode != 0
    tools.assert_unchanged(command, "mixed.o")
    assert tools.tiers() == {"mixed.c": "portable"} and "not by the adapter" in project.warnings()


@pytest.mark.parametrize("fault", ["none", "crash"])
def test_a_verdict_is_kept_until_a_file_changes(project, tools, fault):
    break_adapter(tools, fault)
    tools.record(f"{COMPILE} && HOME=/nowhere XDG_CACHE_HOME= {COMPILE}")
    tools.record(COMPILE)
    break_adapter(tools, fault)  # a new file, with the same build ID
    tools.record(COMPILE)
    assert trials(project) == 1
    assert tools.tiers() == {"mixed.c": "adapter" if fault == "none" else "portable"}
    for count in 2, 3:
        break_adapter(tools, fault, "-Wl,--build-id=none")
        tools.record(f"{COMPILE} && {COMPILE}")
        assert trials(project) == count


def test_without_a_cache_a_verdict_lasts_for_the_build(project, tools):
    break_adapter(tools, "none")
    project.env["XDG_CACHE_HOME"] = str(project / "mixed.c")
    for count in 1, 2:
        tools.record(f"{COMPILE} && {COMPILE}")
        assert trials(project) == count and tools.tiers() == {"mixed.c": "adapter"}


def test_a_trial_without_room_is_not_held_against_the_adapter(project, tools):
    tools.record(f"ulimit -f 100; {COMPILE}")
    assert "no trial compile could be run" in project.warnings()
    tools.record(COMPILE)
    assert tools.tiers() == {"mixed.c": "adapter"}


def test_a_trial_that_ends_before_any_compile_is_not_held_against_the_adapter(project):
    """The canary's exit code is 0 only for a verdict that is to be kept."""
    project.write("ends.c", "__attribute__((constructor)) void end(void) { __builtin_trap(); }")
    project.run("gcc -shared -fPIC ends.c -o libLLVM.so".split())
    trial = [LIBRARIES / "optscope-canary", LIBRARIES / "optscope-llvm-22.so", "./libLLVM.so"]
    assert "crashed" in project.run(trial, 1).stdout


def test_compilers_that_start_at_once(project, tools):
    for i in range(4):
        shutil.copy(project / "mixed.c", project / f"{i}.c")
    tools.record("make -s -j4 CC=clang-22 -f /dev/null 0.o 1.o 2.o 3.o")
    assert tools.tiers() == {f"{i}.c": "adapter" for i in range(4)}
    assert project.other_warnings() == []


@pytest.mark.parametrize("handler", ["lambda *_: sys.exit('SIGCHLD')", "signal.SIG_IGN"])
def test_the_host_does_not_notice_a_trial(project, tools, handler):
    break_adapter(tools, "none")
    script = f"""if True:
        import ctypes, os, signal, sys
        signal.signal(signal.SIGCHLD, {handler})
        ctypes.CDLL("libLLVM-22.so", ctypes.RTLD_GLOBAL)
        library = ctypes.CDLL("{tools.libraries}/../liboptscope.so.0")
        descriptors = os.listdir("/proc/self/fd")
        assert library.optscope_open(None, ctypes.byref(ctypes.c_void_p())) == 0
        assert os.listdir("/proc/self/fd") == descriptors
        assert signal.pthread_sigmask(signal.SIG_BLOCK, []) == set()
        assert open(f"/proc/self/task/{{os.getpid()}}/children").read() == ""
    """
    done = project.run([sys.executable, "-c", script])
    assert done.stdout + done.stderr == "" and trials(project) == 1
    (verdict,) = (tools.cache / "verdicts").iterdir()
    assert str(verdict.readlink()) == "fits"


def test_a_plugin_that_fails_its_trial_stays_out(project, tools):
    project.write("broken.c", "void *optscope_pipeline[2];\n")
    project.run(f"gcc -shared broken.c -o {tools.remove('optscope-pipeline-22.so')}")
    flags = tools.run("flags", "--logs", "logs", "clang-22").stdout.strip()
    project.run(f"{COMPILE} -o plain.o && env -i {shutil.which('clang-22')} -O2 {flags} -c mixed.c")
    assert (project / "mixed.o").read_bytes() == (project / "plain.o").read_bytes()
    assert list(project.path.glob("logs/*.optscope-log")) == []
    assert "a trial compile crashed" in project.optscope("import", "logs", status=None).stderr


def test_the_llvm_inside_llvmlite(project, tools):
    project.write("jit.py", "import numba\nprint(numba.njit(lambda x: x + 1)(1))\n")
    command = f"{numba_python()} jit.py"
    break_adapter(tools, "crash")
    assert tools.record(command).stdout == "2\n"
    assert "a trial compile crashed" in project.warnings()
