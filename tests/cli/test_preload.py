"""The ways in which a preloaded library can hurt a build, each of them cured."""

import os
import re
import shlex
import shutil

import pytest
from harness import BUILD, PRELOAD, need, need_llvm, need_to_work, unavailable

HELLO = '#include <stdio.h>\nint main(void) { puts("hello"); return 0; }\n'
WAYS = (
    "execve execv execvp execvpe execl execlp execle fexecve posix_spawn posix_spawnp system popen"
).split()


def build_hello(project, compiler):
    project.write("hello.c", HELLO)
    need_to_work(compiler, f"{compiler} hello.c -o hello && ./hello", cwd=project.path)


def build_launcher(project, compiler="gcc"):
    need_to_work(compiler, f"{compiler} -D_GNU_SOURCE programs/launch.c -o launch", project.path)


def assert_unharmed(project, command, env=None):
    output, errors, _ = project.assert_unchanged_by_recording(command, [], env=env)
    assert "hello" in output and errors == ""


@pytest.mark.parametrize("compiler", ["gcc", "gcc -static-libasan", "clang-22"])
def test_a_program_with_address_sanitizer(project, compiler):
    build_hello(project, f"{compiler} -fsanitize=address")
    build_launcher(project, "gcc -static")
    assert_unharmed(project, "ASAN_OPTIONS=detect_leaks=0 ./hello && ./launch execv ./hello")
    project.write("own.c", HELLO + 'const char *__asan_default_options(void) { return ""; }')
    project.run(f"{compiler} -fsanitize=address own.c -o own")
    assert_unharmed(project, "./own")
    assert project.record(["./own"]).stdout == "hello\n"


def test_a_sanitizer_runtime_that_the_build_preloads(project):
    build_hello(project, "gcc")
    runtime = project.run("gcc -print-file-name=libasan.so").stdout.strip()
    assert_unharmed(project, f'LD_PRELOAD="$LD_PRELOAD {runtime}" ./hello')


@pytest.mark.parametrize("sanitizer", ["address", "memory", "thread"])
def test_a_sanitized_program_that_starts_others(project, sanitizer):
    build_hello(project, "gcc")
    build_launcher(project, f"clang-22 -fsanitize={sanitizer}")
    ways = " ".join(WAYS)
    assert_unharmed(
        project, f"for how in {ways}; do setarch -R ./launch $how ./hello || exit; done"
    )


@pytest.mark.parametrize("compiler", ["gcc -m32", "musl-gcc"])
def test_a_program_for_another_loader(project, compiler):
    build_hello(project, compiler)
    build_launcher(project)
    project.write("script", f"#! {project / 'hello'} argument\n")
    project.run("chmod +x script")
    ways = " ".join(WAYS)
    assert_unharmed(project, f"for how in {ways}; do ./launch $how ./hello || exit; done; ./script")
    assert_unharmed(
        project, "PATH=/nowhere:$PWD:$PATH; launch execvp hello; launch posix_spawnp hello"
    )
    direct = project.record(["./hello"], "--quiet")
    assert (direct.stdout, direct.stderr) == ("hello\n", "")


def test_a_static_program_passes_the_recorder_on(project):
    build_launcher(project, "gcc -static")
    build_hello(project, "musl-gcc")
    project.write("compile", "#!/bin/sh\nclang-22 -c mixed.c\n")
    assert_unharmed(project, "chmod +x compile; ./launch execv ./compile; ./launch execv ./hello")
    assert project.module_names() == ["mixed.c"]


def test_it_imports_only_what_musl_has_too(project):
    need("musl-gcc")

    def symbols(*arguments):
        listing = project.run(["llvm-nm-22", "-D", *arguments]).stdout
        return set(re.findall(r" [A-Zi] (\w+)", listing))

    project.write("hello.c", HELLO)
    loader = re.search(
        r"/\S*ld-musl\S*", project.run("musl-gcc hello.c && ldd a.out; strings a.out").stdout
    )
    imports = symbols("--undefined-only", str(PRELOAD))
    assert "dlopen" in imports and imports <= symbols("--defined-only", loader[0])


def test_a_chroot(project):
    if os.geteuid() != 0:
        unavailable("the right to chroot")
    build_hello(project, "gcc")
    build_launcher(project)
    files = re.findall(r"/\S+", project.run("ldd hello").stdout) + ["/bin/sh"]
    project.run(["mkdir", "root"])
    project.run(["cp", "--parents", "-L", *files, "hello", "root"])
    ways = " ".join(way for way in WAYS if way != "fexecve")
    assert_unharmed(project, f"for how in {ways}; do ./launch $how /hello root || exit; done")
    assert "launch started 11 programs in a sandbox" in project.warnings()
    assert_unharmed(project, "chroot root /hello")


def test_bubblewrap(project):
    need_to_work("bubblewrap", "bwrap --ro-bind / / true")
    assert_unharmed(project, f"bwrap --ro-bind / / --tmpfs '{BUILD}' sh -c '/bin/echo hello'")
    project.record("bwrap --bind / / --dev /dev --unshare-pid --proc /proc clang-22 -c mixed.c")
    assert project.module_names() == ["mixed.c"]


@pytest.mark.parametrize("tmp", ["plain", "t m:p"])
def test_a_space_or_colon_in_the_install_path(project, tmp):
    prefix = project / "my tools:v1"
    project.run(["cmake", "--install", str(BUILD), "--prefix", str(prefix)])
    (project / tmp).mkdir()
    command = "clang-22 -c mixed.c; echo $LD_PRELOAD"
    argv = [str(prefix / "bin/optscope"), "record", "-q", "--", "sh", "-c", command]
    done = project.run(argv, env={"TMPDIR": str(project / tmp)})
    assert done.stderr == "" and project.module_names() == ["mixed.c"]
    assert not os.path.exists(os.path.dirname(os.path.dirname(done.stdout.strip())))


def test_a_cleared_environment_is_reported(project):
    clang = shutil.which("clang-22")
    done = project.record(f"env -i {clang} -c mixed.c")
    assert "env started 1 program without optscope's LD_PRELOAD" in done.stderr


def test_another_user_is_reported(project):
    need("setpriv")
    assert "another user" in project.record("setpriv true").stderr


def build_llvm_user(project, major):
    need_llvm(22)
    need(f"llvm-config-{major}")
    folder = project.run(f"llvm-config-{major} --libdir").stdout.strip()
    project.run(
        f"gcc -shared -fPIC programs/uses_llvm.c -o {major}.so -L{folder} -lLLVM -Wl,-R{folder}"
    )
    project.run("gcc programs/open_locally.c -ldl -o open")


def test_llvm_opened_locally(project):
    build_llvm_user(project, 22)
    assert project.assert_unchanged_by_recording("./open ./22.so", [])[0] == "22\n"


def test_a_pipeline_in_an_llvm_opened_locally(project):
    build_llvm_user(project, 22)
    project.run("clang-22 -O2 -Xclang -disable-llvm-passes -emit-llvm -c loops.c")
    opened = f"./open {shlex.quote(str(BUILD / 'tests/own_builder.so'))}"
    assert project.assert_unchanged_by_recording(opened, [])[0] == "6\n"
    assert {row["symbol"] for row in project.top("pair", "--pass", "sroa")} >= {"dot", "grow"}


def test_two_llvms_in_one_process(project):
    build_llvm_user(project, 19)
    build_llvm_user(project, 22)
    assert project.assert_unchanged_by_recording("./open ./19.so ./22.so", [])[0] == "19\n22\n"
    assert "some of what LLVM 22 compiled" in project.record("./open ./19.so ./22.so").stderr


@pytest.mark.parametrize("copied", [False, True])
def test_the_adapter_loaded_twice(project, major, copied):
    def runs():
        return {
            (row["pass"], row["symbol"], row["runs"]) for row in project.top("pair") if row["runs"]
        }

    project.record(f"clang-{major} -O2 -c mixed.c")
    once = runs()
    flags = project.optscope("flags", f"clang-{major}", *["--logs", "logs"] * copied).stdout.strip()
    project.record(f"clang-{major} -O2 {flags} -c mixed.c")
    assert runs() == once and project.module_names() == ["mixed.c"]


def test_an_existing_preload_is_kept(project):
    project.write("uid.c", "int geteuid(void) { return 4242; }\n")
    project.run("gcc -shared -fPIC uid.c -o uid.so")
    env = {"LD_PRELOAD": str(project / "uid.so")}
    assert project.record("id -u; clang-22 -c mixed.c", env=env).stdout == "4242\n"
    assert project.module_names() == ["mixed.c"]
    # It also stays for a program from which ours is taken.
    project.write(
        "show.c",
        "#include <stdio.h>\n#include <stdlib.h>\n"
        'int main(void) { return puts(getenv("LD_PRELOAD")) < 0; }\n',
    )
    need_to_work("musl-gcc", "musl-gcc show.c -o show", project.path)
    assert project.record("./show", env=env).stdout == env["LD_PRELOAD"] + "\n"


def test_autoconf_probes_are_folded_away(project):
    need("autoconf")
    project.write(
        "configure.ac", "AC_INIT([p], [1])\nAC_PROG_CC\nAC_CHECK_FUNCS([printf])\nAC_OUTPUT\n"
    )
    command = "./configure -q CC=clang-22 && clang-22 -c mixed.c"
    project.run("autoconf")
    project.record(command)
    probes = project.summary()["probes"]
    assert probes >= 5 and project.module_names() == ["mixed.c"]
    project.record(command, "--keep-probes")
    assert project.summary()["probes"] == 0 and "conftest.c" in project.module_names()


def test_compiling_nothing_is_a_probe_and_writing_nowhere_is_not(project):
    project.record(
        "clang-22 -x c -c /dev/null -o a.o &&"
        "clang-22 -flto -fuse-ld=lld mixed.c main.c -o /dev/null"
    )
    assert project.summary()["probes"] == 1
    assert project.module_names() == ["/dev/null", "main.c", "mixed.c"]
