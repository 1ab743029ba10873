"""The flight recorder's promise: all that ran is kept, and the build is never the one to suffer."""

import os
import pty
import select
import signal
import subprocess
import sys
import time

import pytest
from harness import OPTSCOPE, in_matrix_unless, need, need_to_work, trap_plugin, wait_for


def trap(project, action):
    return {"TRAP_FUNCTION": "choose", "TRAP_ACTION": action, "TRAP_READY": str(project / "ready")}


def trapped_build(major=22, flags=""):
    plugin = f"-fpass-plugin={trap_plugin(major)}"
    return f"clang-{major} -O2 -c main.c && exec clang-{major} -O2 {plugin} {flags} -c mixed.c"


def start_hanging_build(project, command=None, **options):
    argv = [OPTSCOPE, "record", "--", "sh", "-c", command or trapped_build()]
    options.setdefault("stderr", subprocess.PIPE)
    record = project.start(argv, env=trap(project, "hang"), start_new_session=True, **options)
    wait_for((project / "ready").exists)
    return record


def assert_stopped_in_trap(project):
    (stop,) = project.summary()["interrupted"]
    assert (stop["module"], stop["pass"], stop["symbol"]) == ("mixed.c", "TrapPass", "choose")
    assert "TrapPass on choose of mixed.c" in project.optscope("summary").stdout
    assert project.module_names() == ["main.c", "mixed.c"]
    (row,) = project.functions("--function", "choose")
    assert row["instructions_before"] > 0 and row["instructions_after"] is None
    assert project.top("pair", "--module", "mixed.c", "--pass", "instcombine")
    assert list(project.tmp.glob("optscope-*")) == []
    return stop


def test_sigkill_inside_a_pass(project, major):
    done = project.record(trapped_build(major), env=trap(project, "kill"), status=-signal.SIGKILL)
    assert "TrapPass on choose" in done.stderr
    assert_stopped_in_trap(project)


@pytest.mark.parametrize("flags", ["", "-fno-integrated-cc1"])
def test_a_crash_inside_a_pass(project, major, flags):
    command, env = trapped_build(major, flags), trap(project, "crash")
    env["LLVM_DISABLE_SYMBOLIZATION"] = "1"
    status = project.run(command, env=env, status=None).returncode
    assert status != 0
    project.record(command, env=env, status=status)
    assert_stopped_in_trap(project)


def test_sigkill_inside_a_pass_of_a_link_with_its_own_plugin(project, major):
    need(f"ld.lld-{major}")
    clang = f"clang-{major} -O2 -flto=thin"
    plugin = f"-Xlinker --load-pass-plugin={trap_plugin(major)}"
    link = f"{clang} -fuse-ld=lld -rdynamic -Wl,--thinlto-jobs=1 {plugin} mixed.o main.o"
    project.run(f"{clang} -c mixed.c main.c")
    project.assert_unchanged_by_recording(link, ["a.out"])
    project.record(f"{link} -fno-crash-diagnostics", env=trap(project, "kill"), status=254)
    (stop,) = project.summary()["interrupted"]
    assert (stop["host"], stop["pass"], stop["symbol"]) == ("lld", "TrapPass", "choose")


def test_a_fatal_error_in_the_code_generator(project, major):
    project.write(
        "a.ll",
        "declare i32 @llvm.aarch64.crc32b(i32, i32)\n"
        "define i32 @foreign(i32 %x) {\n"
        "  %r = call i32 @llvm.aarch64.crc32b(i32 %x, i32 %x)\n  ret i32 %r\n}\n",
    )
    command = f"clang-{major} --target=x86_64-linux-gnu -w -fno-crash-diagnostics -c a.ll"
    done = project.record(command, status=None, env={"LLVM_DISABLE_SYMBOLIZATION": "1"})
    assert done.returncode != 0
    (stop,) = project.summary()["interrupted"]
    assert (stop["pass"], stop["symbol"]) == ("X86 DAG->DAG Instruction Selection", "foreign")


def compiler_pid(project):
    (log,) = sorted(project.tmp.glob("optscope-*/*.optscope-log"))[-1:]
    return int(log.name.split("-")[1])


def cpu_seconds(pid):
    with open(f"/proc/{pid}/stat") as file:
        fields = file.read().rsplit(")")[-1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_a_hang_keeps_its_time_when_killed(project):
    record = start_hanging_build(project)
    pid = compiler_pid(project)
    wait_for(lambda: cpu_seconds(pid) > 2.5)
    os.kill(pid, signal.SIGKILL)
    assert record.wait() == -signal.SIGKILL
    assert assert_stopped_in_trap(project)["cpu_ns"] > 1e9
    slowest = project.top("pair")[0]
    assert (slowest["pass"], slowest["symbol"]) == ("TrapPass", "choose")


@pytest.mark.parametrize("send", [os.killpg, os.kill])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_build_and_keeps_the_recording(project, send, number):
    record = start_hanging_build(project, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    send(record.pid, number)
    assert record.wait(timeout=60) == -number
    assert_stopped_in_trap(project)


COUNT_SIGNALS = """
import pathlib, signal, sys, time
seen = []
signal.signal(signal.SIGTERM, lambda *_: seen.append(1))
pathlib.Path("ready").touch()
while not seen:
    time.sleep(0.01)
time.sleep(0.5)
sys.exit(len(seen))
"""


@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_a_signal_arrives_exactly_once(project, send):
    argv = [OPTSCOPE, "record", "-q", "--", sys.executable, "-c", COUNT_SIGNALS]
    record = project.start(argv, start_new_session=True)
    wait_for((project / "ready").exists)
    send(record.pid, signal.SIGTERM)
    assert record.wait(timeout=60) == 1


def test_a_compiler_that_outlives_the_command(project):
    record = start_hanging_build(
        project,
        f"({trapped_build()}) >/dev/null 2>&1 & until [ -e ready ]; do sleep 0.1; done",
    )
    try:
        assert record.wait(timeout=60) == 0
    finally:
        os.killpg(record.pid, signal.SIGKILL)
    assert assert_stopped_in_trap(project)["running"]


def test_a_compiler_killed_in_its_front_end(project):
    project.run("mkfifo never.h && echo '#include \"never.h\"' > stuck.c")
    project.record("clang-22 -c main.c; clang-22 -c stuck.c & exec 3>never.h; kill -9 $!")
    (stop,) = project.summary()["interrupted"]
    assert (stop["module"], stop["pass"]) == ("stuck.c", None)


@pytest.mark.parametrize("flags", ["", "-fno-integrated-cc1"])
def test_a_crash_in_the_front_end(project, major, flags):
    project.write("crash.c", "#pragma clang __debug crash\n")
    command = f"clang-{major} -c main.c; clang-{major} {flags} -fno-crash-diagnostics -c crash.c"
    project.record(command, status=None, env={"LLVM_DISABLE_SYMBOLIZATION": "1"})
    (stop,) = project.summary()["interrupted"]
    assert (stop["module"], stop["pass"]) == ("crash.c", None)


def test_the_logs_of_a_killed_record_can_be_imported(project):
    record = start_hanging_build(project)
    wait_for(lambda: len(list(project.tmp.glob("*/*.optscope-log"))) == 1)  # main.c is folded in
    os.killpg(record.pid, signal.SIGKILL)
    record.wait()
    assert not (project / "optscope.db").exists()
    project.optscope("import", *map(str, project.tmp.glob("optscope-*")))
    assert project.summary()["interrupted"][0]["pass"] == "TrapPass"
    assert project.module_names() == ["main.c", "mixed.c"]
    assert "`record` was killed" in project.warnings()
    again = project.optscope("import", "--update", *map(str, project.tmp.glob("*")), status=2)
    assert "Import this folder alone" in again.stderr


def test_the_command_gets_its_streams_signals_and_limits_as_they_were(project):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    command = ["grep", "-E", "^(SigBlk|SigIgn|Umask)", "/proc/self/status"]
    plain = project.run(command, preexec_fn=prepare).stdout
    assert project.record(command, preexec_fn=prepare).stdout == plain
    command = "ls /proc/self/fd; cat; echo error >&2; exit 42"
    plain = project.run(command, input="typed", status=42)
    recorded = project.record(command, "--quiet", input="typed", status=42)
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, "error\n")


def test_a_command_that_cannot_be_run(project):
    assert "no-such-program" in project.record(["no-such-program"], status=127).stderr
    assert "Permission denied" in project.record(["./mixed.c"], status=126).stderr


def test_the_status_line_names_a_slow_pass_and_gives_the_terminal_back(project):
    project.env["TERM"] = "xterm"
    ours, theirs = pty.openpty()
    record = start_hanging_build(project, stderr=theirs)
    os.close(theirs)
    screen = b""

    def shows(text):
        nonlocal screen
        if select.select([ours], [], [], 0.1)[0]:
            screen += os.read(ours, 65536)
        return text in screen

    try:
        wait_for(lambda: shows(b"1 module done; 2 s in TrapPass on choose (mixed.c)"))
    finally:
        os.killpg(record.pid, signal.SIGTERM)
    wait_for(lambda: shows(b"next: optscope top"))
    record.wait()
    assert screen.rindex(b"\x1b[r") > screen.rindex(b"\x1b[1;23r")


def test_no_status_line_off_a_terminal(project):
    done = project.record("clang-22 -c mixed.c", env={"TERM": "xterm"})
    assert done.stdout == "" and "\x1b" not in done.stderr and "1 module," in done.stderr


def test_the_environment_is_not_stored(project):
    project.record("clang-22 -c mixed.c", env={"API_TOKEN": "swordfish-0451"})
    recording = (project / "optscope.db").read_bytes()
    assert b"mixed.c" in recording
    assert b"swordfish" not in recording and b"API_TOKEN" not in recording


def many_functions(project, count=400):
    project.write(
        "many.c", "".join(f"int f{i}(int x) {{ return x * {i}; }}\n" for i in range(count))
    )


@pytest.mark.parametrize("blocks, outcome", [(4, "was not recorded"), (400, "stopped part way")])
def test_a_file_size_limit_stops_the_log_and_not_the_compiler(project, blocks, outcome):
    many_functions(project)
    command = f"clang-22 -c main.c; ulimit -f {blocks}; clang-22 -O2 -S many.c -o - | cksum"
    project.assert_unchanged_by_recording(command, [])
    assert outcome in project.warnings() and "File too large" in project.warnings()
    assert "main.c" in project.module_names()
    assert project.summary()["interrupted"] == []


def in_private_mounts(project, setup, command, *flags):
    """Records where `setup` has mounted something that nobody else sees."""
    need("unshare", "mount")
    unshare = ["unshare", "--mount"] + ["--map-root-user"] * (os.geteuid() != 0)
    need_to_work("a mount namespace", " ".join([*unshare, "mount -t tmpfs none /mnt"]))
    script = f'{setup} && exec "$@"'
    argv = [
        *unshare,
        "sh",
        "-c",
        script,
        "sh",
        OPTSCOPE,
        "record",
        *flags,
        "--",
        "sh",
        "-c",
        command,
    ]
    return project.run(argv)


BOARD_KILOBYTES = 516  # the notice board, which is made before the build starts


@pytest.mark.parametrize("kilobytes", in_matrix_unless([-16, 650], [-16, 120, 650, 1000, 1400]))
def test_a_full_disk_stops_the_recording_and_not_the_build(project, kilobytes):
    many_functions(project)
    command = "clang-22 -c main.c && sleep 1.5 && clang-22 -O2 -c many.c"
    project.run(f"{command} && mv many.o plain.o")
    mount = f"mount -t tmpfs -o size={BOARD_KILOBYTES + kilobytes}k none $TMPDIR"
    done = in_private_mounts(project, mount, command)
    assert (project / "many.o").read_bytes() == (project / "plain.o").read_bytes()
    assert "No space left on device" in done.stderr or "disk is full" in done.stderr
    if kilobytes >= 650:
        assert "main.c" in project.module_names()
        total = project.summary()["llvm_ns"]
        assert sum(row["self_ns"] for row in project.top("pass")) == total


def test_logs_leave_the_last_of_a_disk_to_the_build(project):
    many_functions(project)
    # The compiler's output is held open, so its log is still there while the disk is looked at.
    look = "head -c 1 >/dev/null; df --output=avail $TMPDIR; cat >/dev/null"
    command = f"clang-22 -O2 -S many.c -o - | ({look})"
    mount = f"mount -t tmpfs -o size={BOARD_KILOBYTES + 768}k none $TMPDIR"
    done = in_private_mounts(project, mount, command)
    assert int(done.stdout.split()[-1]) >= 200 and "No space left on device" in done.stderr


def test_a_log_folder_that_turns_unwritable(project):
    command = (
        "clang-22 -c main.c && mount --bind -o ro $OPTSCOPE_LOGS $OPTSCOPE_LOGS &&"
        "clang-22 -c mixed.c; status=$?; umount $OPTSCOPE_LOGS; exit $status"
    )
    in_private_mounts(project, "true", command)
    assert (project / "mixed.o").exists() and project.module_names() == ["main.c"]


def test_a_log_folder_that_the_build_deletes(project):
    done = project.record("rm -rf $TMPDIR/*; clang-22 -c mixed.c")
    assert (project / "mixed.o").exists() and "No such file or directory" in done.stderr


def test_an_unwritable_output_leaves_the_recording_elsewhere(project):
    (project / "out").mkdir()
    setup = "mount -t tmpfs -o ro none out"
    done = in_private_mounts(project, setup, "clang-22 -c mixed.c", "-o", "out/a.db")
    (rescued,) = project.tmp.glob("optscope-*/*.db")
    assert "out/a.db: Read-only file system" in done.stderr and str(rescued) in done.stderr
    assert project.summary("-i", str(rescued))["modules"] == 1


def test_an_unusable_tmpdir_is_passed_over(project):
    project.record("clang-22 -c mixed.c", env={"TMPDIR": str(project / "missing")})
    assert project.module_names() == ["mixed.c"]


def test_logs_are_deleted_while_the_build_runs(project):
    argv = [OPTSCOPE, "record", "-q", "--", "sh", "-c", "clang-22 -c mixed.c && touch ready && cat"]
    record = project.start(argv, stdin=subprocess.PIPE)
    wait_for((project / "ready").exists)
    wait_for(lambda: not list(project.tmp.glob("*/*.optscope-log")))
    time.sleep(0.1)
    record.communicate()
    assert project.module_names() == ["mixed.c"]
