"""Sampling a program, importing perf's samples, and what they rank."""

import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter

import pytest
from harness import OPTSCOPE, need, need_llvm, need_rust, need_to_work, unavailable, wait_for

PROBES = "-g -fpseudo-probe-for-profiling"
LINES = "-g -fdebug-info-for-profiling"
MAP = "-fbasic-block-address-map"
HOT_LINE, COLD_LINE = 19, 12

SPIN = """
static volatile unsigned long sink;
__attribute__((noinline)) %s(void) {
  for (long i = 0; i < 150000000; i++)
    sink = i;
}
"""


@pytest.fixture(autouse=True)
def can_sample(project):
    need_llvm(22)
    refusal = project.optscope("profile", "-o", "none.db", "--", "true", status=None)
    if refusal.returncode:
        unavailable(f"sampling ({refusal.stderr.strip()})")
    (project / "none.db").unlink(missing_ok=True)


def build(project, flags="-g", clang="clang-22"):
    project.record(f"{clang} -O2 {flags} hot_loops.c -o app")


def profile(project, *command, flags=(), **options):
    return project.optscope(
        "profile", "-F", "4000", *flags, "--", *(command or ["./app"]), **options
    )


def hot(project, by="function", *arguments):
    return project.json("top", "--hot", "--by", by, *arguments)["rows"]


def total(project, *arguments):
    return sum(row["samples"] for row in hot(project, "binary", *arguments))


def assert_hot_loop_is_first(project, samples_of="loop"):
    rows = project.remarks("--name", "MissedDetails", "--function", "_sum")
    assert [row["line"] for row in rows] == [HOT_LINE, COLD_LINE]
    assert rows[0]["samples"] > 0.8 * total(project) > 20 * rows[1]["samples"]
    assert rows[0]["samples_of"] == samples_of
    assert project.remarks()[0]["symbol"] == "hot_sum"


def assert_places_agree_with_llvm(project, program):
    rows = project.sql(f"SELECT * FROM samples WHERE binary = '{program}' AND file NOT NULL")
    addresses = "\n".join(row["address"] for row in rows)
    symbolizer = ["llvm-symbolizer-22", "--output-style=JSON", "--no-demangle", "-e", program]
    answers = project.run(symbolizer, input=addresses).stdout.splitlines()
    for row, answer in zip(rows, answers, strict=True):
        frames = json.loads(answer)["Symbol"]
        ours = [row, *json.loads(row["inline_stack"])]
        assert [(project / f["file"], f["line"] or 0, f["column"] or 0) for f in ours] == [
            (project / os.path.normpath(f["FileName"]), f["Line"], f["Column"]) for f in frames
        ]
        assert [f["symbol"] for f in ours[1:]] == [f["FunctionName"] for f in frames[1:]]
    return rows


@pytest.mark.parametrize(
    "flags, samples_of",
    [
        ("", "function"),
        ("-gline-tables-only -no-pie -ffile-prefix-map=$PWD=/else/where", "loop"),
        (PROBES, "loop"),
        (f"{PROBES} {MAP} -gdwarf-4 -gz=zlib", "loop"),
        ("-g -gsplit-dwarf", "loop"),
        ("-g -flto=thin -fuse-ld=lld-22", "loop"),
    ],
)
def test_the_hot_loop_ranks_first(project, flags, samples_of):
    build(project, flags)
    before = project.remarks("--name", "MissedDetails", "--function", "_sum")
    assert [(row["line"], row["samples"]) for row in before] == [
        (COLD_LINE, None),
        (HOT_LINE, None),
    ]
    said = profile(project).stderr
    assert "% unattributed" in said and "not the recorded" not in said
    assert ("has no line tables" in said) == (not flags)
    (project / "app").unlink()  # no query needs it
    assert_hot_loop_is_first(project, samples_of)
    first = hot(project)[0]
    assert (first["symbol"], first["binary"]) == ("hot_sum", "app")
    assert first["samples"] == max(row["samples"] for row in project.functions())
    for by in "function", "line":
        assert sum(row["samples"] for row in hot(project, by)) == total(project)
    exact = project.sql("SELECT DISTINCT probes_exact AS e FROM samples WHERE symbol = 'hot_sum'")
    assert exact == [{"e": int(MAP in flags) if PROBES in flags else None}]
    for command in ["remarks"], ["top", "--hot"], ["annotate", "hot_loops.c"]:
        assert "% unattributed" in project.optscope(*command).stdout


def test_two_loops_of_one_function_and_annotate(project):
    source = (project / "hot_loops.c").read_text().replace("noinline", "always_inline")
    project.write("hot_loops.c", source)
    build(project, "-gline-tables-only")
    profile(project)
    rows = project.remarks("--name", "MissedDetails", "--min-samples", "50")
    assert HOT_LINE in [row["line"] for row in rows] and COLD_LINE not in [r["line"] for r in rows]
    expected = Counter()
    for row in assert_places_agree_with_llvm(project, "app"):
        for line in {row["line"], *(call["line"] for call in json.loads(row["inline_stack"]))}:
            expected[line] += row["samples"]
    del expected[None]
    lines = project.json("annotate", "hot_loops.c")["rows"]
    assert {row["line"]: row["samples"] for row in lines if row["samples"]} == expected
    assert re.search(r"Hottest lines: 32 \(\d+", project.optscope("annotate", "hot_loops.c").stdout)


def test_instances_of_a_template_are_told_apart(project):
    project.write(
        "sum.cpp",
        "template <class T> __attribute__((noinline)) T sum(const T *a, int n) {\n"
        "  T s = 0;\n  for (int i = 0; i < n; i++)\n    s += a[i];\n  return s;\n}\n"
        "int whole[4096]; float real[4096];\n"
        "int main(int n, char **) {\n  for (int i = 0; i < 400000; i++)\n"
        "    whole[0] = sum(whole, 4096 - n);\n  return sum(real, 4096 - n);\n}\n",
    )
    project.record("clang++-22 -O2 -gline-tables-only sum.cpp -o app")
    profile(project)
    samples = {row["name"]: row["samples"] for row in project.remarks("sum.cpp:3")}
    assert samples["Vectorized"] > 20 * samples["MissedDetails"]


@pytest.mark.parametrize("clang", ["clang-14", "clang-22"])
def test_lines_and_inline_stacks_of_lua(project, clang):
    need(clang, "llvm-symbolizer-22")
    project.add_lua()
    flags = f"-O2 {PROBES} -mllvm -enable-fs-discriminator -ffunction-sections"
    project.write(
        "drive.c",
        '#include "lua/lobject.c"\n#include "lua/lctype.c"\n'
        "int main(void) {\n  TValue v;\n  for (int i = 0; i < 3000000; i++)\n"
        '    luaO_str2num(i % 3 ? " 0x1fa " : "1.5e3", &v), luaO_ceillog2(i);\n}\n',
    )
    project.run(f"{clang} {flags} drive.c -Wl,--gc-sections -lm -o app")
    profile(project)
    rows = assert_places_agree_with_llvm(project, "app")
    assert len(rows) > 20 and any(len(json.loads(row["inline_stack"])) > 1 for row in rows)


def test_threads_children_and_libraries(project):
    project.write("plugin.c", SPIN % "void in_plugin")
    project.write("other.c", SPIN % "static void spin" + "int main(void) { spin(); }")
    project.write(
        "app.c",
        "#include <dlfcn.h>\n#include <pthread.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
        + SPIN % "static void spin"
        + SPIN.replace("sink", "drain") % "void in_fork"
        + """void *in_thread(void *unused) { spin(); return unused; }
        int main(void) {
          if (!fork()) { in_fork(); _exit(0); }
          pthread_t thread;
          pthread_create(&thread, 0, in_thread, 0);
          ((void (*)(void))dlsym(dlopen("./a (b).so", RTLD_NOW), "in_plugin"))();
          pthread_join(thread, 0);
          return system("./other") + 7;
        }""",
    )
    project.record(
        "clang-22 -O2 -g -shared -fPIC plugin.c -o 'a (b).so' && clang-22 -O2 -g other.c -o other"
        " && clang-22 -O2 -g app.c -o app -pthread -ldl"
    )
    profile(project, status=7)
    expected = {
        ("in_plugin", "a (b).so", "plugin.c"),
        ("in_fork", "app", "app.c"),
        ("spin", "app", "app.c"),
        ("spin", "other", "other.c"),
    }

    def hottest(*arguments):
        rows = hot(project, "function", *arguments)[:4]
        return {(row["symbol"], row["binary"], row["module"]) for row in rows}

    assert hottest() == expected
    if shutil.which("perf"):
        project.run(
            "perf record -q -o perf.data -e cpu-clock:u ./app; perf script -i perf.data > perf.txt"
        )
        project.optscope("export", "recording", "--without", "samples", "-o", "perf.db")
        assert (
            "has no samples" in project.optscope("top", "--hot", "-i", "perf.db", status=2).stderr
        )
        project.optscope("import", "--update", "perf.txt", "-o", "perf.db")
        assert hottest("-i", "perf.db") == expected


@pytest.mark.parametrize(
    "record, script",
    [
        ("", ""),
        ("-g", "--header"),
        ("--call-graph dwarf,64", ""),
        ("", "--show-mmap-events -F comm,tid,time,ip"),
        ("-e cpu-clock:u -e page-faults:u", "-F period,event,ip,sym,symoff,dso"),
    ],
)
def test_perf_script(project, record, script):
    need("perf")
    build(project)
    need_to_work(
        "perf record", f"perf record -q -o perf.data -F 2000 {record} ./app", cwd=project.path
    )
    text = project.run(f"perf script -i perf.data {script}").stdout
    project.write("perf.txt", text)
    for _ in range(2):  # the second replaces the first
        project.optscope("import", "--update", "perf.txt")
    assert_hot_loop_is_first(project)
    theirs = project.run(
        "perf script -i perf.data -G --no-inline -F event,ip,sym"
    ).stdout.splitlines()
    theirs = [line for line in theirs if "page-faults" not in line]
    assert total(project) == len(theirs)
    assert hot(project)[0]["samples"] == sum(line.endswith(" hot_sum") for line in theirs)
    assert "perf script" in project.optscope("import", "perf.data", status=2).stderr


def test_perf_script_from_elsewhere(project):
    build(project)
    line = "my app: 7 [001] 1.5: 1 cycles:u:  {:x} {} ({})\n"
    start = int(project.run("llvm-nm-22 app | grep hot_sum").stdout.split()[0], 16)
    project.write(
        "perf.txt",
        line.format(0x7F0000000004 + start, "hot_sum+0x4", "/ci/app") * 6
        + line.format(0x7F0000000014 + start, "hot_sum+0x4", "/ci/app") * 2
        + line.format(0xFFFFFFFF81000000, "clear_page+0x1", "[kernel.kallsyms]")
        + line.format(0x1000, "[unknown]", "[unknown]")
        + line.format(0x1000, "hot_sum+0x4", "/ci/app")[:-4],
    )
    said = project.optscope("import", "--update", "perf.txt").stderr
    assert "--path-map" in said and "perf.txt:11: not a complete sample" in said
    assert "80.0% in the recorded build, 0.0% in other code, 20.0% unattributed" in said
    said = project.optscope("import", "--update", "perf.txt", "--path-map", "/ci=.").stderr
    assert "app has changed since it was sampled" in said
    assert [(row["samples"], row["unattributed"]) for row in hot(project)] == [
        (6, None),
        (2, "file changed since"),
        (1, "in no file"),
        (1, "in the kernel"),
    ]
    assert "40.0% unattributed" in "".join(project.json("remarks")["warnings"])


def test_other_builds_are_noticed(project):
    build(project)
    project.run("clang-22 -O1 -g hot_loops.c -o app")
    assert re.search(r"app is not the recorded build's: \d of 3 functions", profile(project).stderr)
    assert "not the recorded build's" in "".join(project.json("remarks")["warnings"])
    build(project)
    project.run("objcopy --only-keep-debug app app.debug && strip app && cp app bare")
    project.run("objcopy --add-gnu-debuglink=app.debug app")
    assert "warning: app" not in profile(project).stderr
    assert_hot_loop_is_first(project)
    assert "bare is stripped" in profile(project, "./bare").stderr
    assert hot(project)[0]["unattributed"] == "no symbol"
    said = profile(project, "sh", "-c", "./app && cat bare > app").stderr
    assert "app has changed since it was sampled" in said


def test_later_profiles_and_updates(project):
    project.write("more.c", SPIN % "void spin" + "int main(void) { spin(); }")
    project.record("clang-22 -c loops.c")
    project.record("clang-22 -O2 -g hot_loops.c -o app && clang-22 -O2 -g more.c -o more")
    summary, older = project.summary(), (project / "optscope.db.old").read_bytes()
    profile(project)
    profile(project, "./more")
    assert "hot_sum" not in [row["symbol"] for row in hot(project)]
    profile(project, flags=["--add"])
    assert project.summary() == summary and (project / "optscope.db.old").read_bytes() == older
    before = {row["symbol"]: row["samples"] for row in hot(project)}
    project.record("clang-22 -O1 -g hot_loops.c -o app", "--update")
    after = {row["symbol"] or row["unattributed"]: row["samples"] for row in hot(project)}
    assert after["spin"] == before["spin"] and after["rebuilt since"] >= before["hot_sum"]
    assert {row["samples"] for row in project.remarks("hot_loops.c")} == {None}
    assert "(samples:" not in project.optscope("why", "hot_loops.c", "--try", "0").stdout
    assert "rebuilt since" in "".join(project.json("remarks")["warnings"])
    project.optscope("export", "recording", "--without", "commands", "-o", "copy.db")
    assert b"./more" not in (project / "copy.db").read_bytes()
    assert hot(project, "function", "-i", "copy.db") == hot(project)


def test_status_signals_and_kills(project):
    build(project)
    whole = (project / "optscope.db").read_bytes()
    assert "cannot run ./nothing" in profile(project, "./nothing", status=127).stderr
    quick = project.optscope(
        "profile", "-F", "1", "--", "sh", "-c", "cat; exit 3", status=3, input="a"
    )
    assert quick.stdout == "a" and "left as it was" in quick.stderr
    project.write("notes.txt", "not a recording")
    project.optscope("profile", "-o", "notes.txt", "--", "touch", "ran", status=2)
    assert not (project / "ran").exists()
    for number in signal.SIGKILL, signal.SIGINT:
        assert (project / "optscope.db").read_bytes() == whole
        (project / "begun").unlink(missing_ok=True)
        command = [OPTSCOPE, "profile", "--", "sh", "-c", "./app; touch begun; exec ./app 9999999"]
        running = project.start(command, start_new_session=True, stderr=subprocess.DEVNULL)
        wait_for((project / "begun").exists)
        os.killpg(running.pid, number)
        assert running.wait() == -number
    assert_hot_loop_is_first(project)
    assert not list(project.tmp.iterdir())


def test_forbidden_sampling_names_its_cause(project):
    project.write(
        "forbid.c",
        """#include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(int count, char **words) {
          struct sock_filter steps[] = {
              BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
              BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
              BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
              BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
          prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps});
          execv(words[1], words + 1);
        }""",
    )
    project.run("clang-22 forbid.c -o forbid")
    said = project.run(["./forbid", OPTSCOPE, "profile", "--", "touch", "ran"], status=2).stderr
    assert "a seccomp filter blocks perf_event_open" in said and not (project / "ran").exists()


FS = "-mllvm -enable-fs-discriminator"


@pytest.mark.parametrize(
    "flags",
    [PROBES, f"{PROBES} {MAP} {FS}", LINES, f"{LINES} {MAP} {FS}"],
)
def test_llvm_takes_the_sample_profile(project, flags):
    need("llvm-profdata-22")
    build(project, flags)
    profile(project)
    profile(project, flags=["--add"])
    basis = "probes" if PROBES in flags else "lines"
    said = project.optscope("export", "sample-profile", "--basis", basis, "-o", "app.prof").stderr
    assert ("approximate" in said) == (flags == PROBES) and ("-profile-isfs" in said) == (
        FS in flags
    )
    text = (project / "app.prof").read_text()
    assert ("!CFGChecksum" in text) == (PROBES in flags)
    assert not re.search(r"(?m)^ +[\d.]+: 0$", text)  # which LLVM would take for cold
    discriminators = [int(number) for number in re.findall(r"(?m)^ +\d+\.(\d+): ", text)]
    assert any(number > 255 for number in discriminators) == (FS in flags)
    is_fs = "-profile-isfs" if FS in flags else ""
    again = project.run(f"llvm-profdata-22 merge --sample --text {is_fs} app.prof -o -").stdout
    assert sorted(again.splitlines()) == sorted(text.splitlines())

    use = f"clang-22 -O2 {flags} -fprofile-sample-use=app.prof {is_fs and '-mllvm ' + is_fs}"
    checks = (
        "-Werror -mllvm -report-profile-staleness -mllvm -sample-profile-check-record-coverage=50"
    )
    staleness = project.run(f"{use} {checks} -c hot_loops.c").stderr
    assert re.search(r"\(0/\d+\) of callsites' profile are invalid", staleness)
    assert PROBES not in flags or re.search(r"\(0/[1-9]\) of functions' profile", staleness)
    project.record(f"{use} -c hot_loops.c")
    rows = project.remarks("--name", "MissedDetails", "--function", "_sum")
    assert rows[0]["line"] == HOT_LINE and rows[0]["hotness"] > 1000
    assert rows[0]["hotness"] > 20 * (rows[1]["hotness"] or 0)  # which may have drawn a sample


def test_a_sample_profile_says_what_it_needs(project):
    build(project, "-gline-tables-only")
    export = "export", "sample-profile", "-o", "app.prof"
    assert "optscope profile" in project.optscope(*export, status=2).stderr
    profile(project)
    assert "-fdebug-info-for-profiling" in project.optscope(*export, status=2).stderr
    said = project.optscope(*export, "--basis", "probes", status=2).stderr
    assert "-fpseudo-probe-for-profiling" in said and not (project / "app.prof").exists()


@pytest.mark.parametrize(
    "clang, flag",
    [("clang-14", "-fbasic-block-sections=labels"), ("clang-19", MAP), ("clang-22", MAP)],
)
def test_blocks_and_probes_agree_with_llvm(project, clang, flag):
    need(clang, "llvm-profgen-22")
    project.run(f"{clang} -O2 {PROBES} {flag} hot_loops.c -o app")
    profile(project)
    profgen = "llvm-profgen-22 --binary=app --show-disassembly-only --show-pseudo-probe"
    listing = project.run(f"{profgen} --perfscript=/dev/null --output=/dev/null").stdout
    # The hot block is the one that jumps back to its own start.
    code = listing[listing.index("<hot_sum>:") :].split("\n\n")[0]
    jumps = re.findall(r"(?m)^ +(\w+):\tj\w+\t(0x\w+)", code)
    start, last = max(((int(to, 16), int(at, 16)) for at, to in jumps), key=lambda j: j[1] - j[0])
    theirs, waiting = set(), []
    for line in code.splitlines():
        if probe := re.search(r"FUNC: (\S+) Index: (\d+) +Type: Block", line):
            waiting.append((probe[1], int(probe[2])))
        elif at := re.match(r" +(\w+):\t", line):
            theirs |= set(waiting) if start <= int(at[1], 16) <= last else set()
            waiting = []
    [row] = project.sql("SELECT * FROM samples ORDER BY samples DESC LIMIT 1")
    assert row["probes_exact"] and start <= int(row["address"], 16) <= last
    assert {(probe["symbol"], probe["index"]) for probe in json.loads(row["probes"])} == theirs


def test_a_loop_over_an_iterator_has_the_samples_of_its_body(project):
    need_rust()
    project.write(
        "a.rs",
        """fn main() {
    let mut x = std::hint::black_box(3u64);
    for c in std::hint::black_box("ab").repeat(10_000_000).chars() {
        x = (x ^ c as u64) % 1000003 * 31 % 999983 * 17 % 999979 * 13 % 999961;
    }
    std::process::exit((x == 1 << 40) as i32);
}
""",
    )
    project.record("rustc -O -Cdebuginfo=line-tables-only a.rs -o app")
    profile(project)
    (row,) = project.json("why", "a.rs:4", "--loops", "--try", "0")["rows"]
    assert row["line"] == 3 and row["samples"] > 0.7 * total(project)
    assert project.remarks()[0]["kind"] != "passed"
