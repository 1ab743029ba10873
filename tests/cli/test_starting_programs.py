"""Each function of libc that starts a program does under `record` what it does without."""

import pytest
from harness import need_to_work

EXEC = "execve execv execvp execvpe execl execlp execle fexecve execveat-empty".split()
SPAWN = "posix_spawn posix_spawnp old_posix_spawn old_posix_spawnp posix_spawn-cancelled".split()
SHELL = ["system", "popen"]
FROM_FOLDER = [
    "execveat",
    "posix_spawn-chdir",
    "posix_spawnp-chdir",
    "posix_spawn-fchdir",
    "posix_spawn-reopened_chdir",
]

# Its output shows that it received all of its arguments and variables.
COUNTER = """#include <stdio.h>
int main(int argc, char **argv, char **envp) {
  int count = 0;
  while (*envp)
    count += **envp++ == 'A' && envp[-1][1] == '=';
  printf("%d arguments, %d variables\\n", argc - 1, count);
}
"""


@pytest.fixture
def starter(project):
    """`native` takes the preload. The loader of `foreign` complains if it is left in LD_PRELOAD."""
    project.write("counter.c", COUNTER)
    project.run("gcc -D_GNU_SOURCE -pthread -Wl,-z,now programs/start_from_thread.c -o start")
    project.run("gcc counter.c -o native && mkdir -p folder/inner")
    need_to_work("gcc -m32", "gcc -m32 counter.c -o foreign && ./foreign", project.path)
    return project


def each(ways, arguments):
    return f"for how in {' '.join(ways)}; do ./start $how {arguments} || exit; done"


def printed(project, command):
    """The output, which is the same with and without `record`."""
    output, errors, _ = project.assert_unchanged_by_recording(command, [])
    assert errors == ""
    return output


@pytest.mark.parametrize("program", ["native", "foreign"])
@pytest.mark.parametrize("count", [0, 20000])
def test_from_a_small_stack(starter, program, count):
    ways = EXEC + SPAWN + SHELL
    output = printed(starter, each(ways, f"./{program} {count}"))
    assert output.count("Success, status 0\n") == len(ways)
    assert output.count(f"{count} arguments, {count} variables") >= len(ways) - 5


@pytest.mark.parametrize("program", ["native", "foreign"])
def test_searching_the_path_takes_little_more_stack(starter, program):
    ways = ["execvp", "execvpe", "execlp", "posix_spawnp", "old_posix_spawnp"]
    command = "PATH=/nowhere:$PWD; " + each(ways, f"{program} 5000")
    assert printed(starter, command).count("Success, status 0\n") == len(ways)
    used = [int(line) for line in (starter / "stack").read_text().split()]
    plain, recorded = used[: len(ways)], used[len(ways) :]
    assert max(after - before for before, after in zip(plain, recorded, strict=True)) < 1500


def test_a_path_relative_to_another_folder(starter):
    starter.run("cp foreign folder/program && cp native program")
    starter.write("folder/script", "#!./program\n")
    starter.run("chmod +x folder/script")
    command = each(FROM_FOLDER, "./program") + "; " + each(FROM_FOLDER[1:], "./script")
    command += "; PATH=. ./start posix_spawnp-chdir program"
    assert printed(starter, command).count("Success, status 0\n") == 2 * len(FROM_FOLDER)


def test_a_compiler_in_another_folder_is_recorded(starter):
    """The program of that name in the parent's own folder must not be the one that is judged."""
    starter.write("folder/program", "#!/bin/sh\nexec clang-22 -c $TOP/main.c -o $TOP/$$.o\n")
    starter.run("chmod +x folder/program && cp foreign program")
    starter.record(each(FROM_FOLDER, "./program"), env={"TOP": str(starter)})
    assert starter.module_names() == ["main.c"] * len(FROM_FOLDER)
    assert starter.warnings() == ""


def test_only_the_old_posix_spawn_runs_a_file_without_an_interpreter_line(starter):
    starter.write("bare", "echo from the shell\n")
    output = printed(starter, "chmod +x bare; " + each(SPAWN[:4], "./bare"))
    assert output.splitlines() == [
        "posix_spawn: Exec format error, status 0",
        "posix_spawnp: Exec format error, status 0",
        "from the shell",
        "old_posix_spawn: Success, status 0",
        "from the shell",
        "old_posix_spawnp: Success, status 0",
    ]


def test_failures_are_the_same(starter):
    ways = [way for way in EXEC + SPAWN + FROM_FOLDER if way != "fexecve"]
    starter.run("chmod -x foreign && mkfifo pipe")
    targets = ["./missing", "./foreign", "./folder", "./pipe", "''", "x" * 5000]
    output = printed(starter, "; ".join(each(ways, target) for target in targets))
    assert len(output.splitlines()) == len(ways) * len(targets) and "Success" not in output


def test_vfork_leaves_no_memory_behind(starter):
    """dash starts programs with vfork(), so its children make their environments in its memory."""
    size = "grep VmSize /proc/$$/status"
    loop = "for i in $(seq 50); do ./foreign >/dev/null; done"
    before, after = starter.record(["dash", "-c", f"{loop}; {size}; {loop}; {size}"]).stdout.split(
        "\n", 1
    )
    assert before == after.strip()
