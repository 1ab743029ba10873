"""Having clang track locations changes nothing that it writes or prints, whatever the flags."""

import pytest
from harness import need

# Each of these gave other machine code with locations than without, under some clang.
LOOPS = """int g(int);
int nested(int n, int x) {
  for (;;) {
    for (int i = 0; i < n; i++)
      do {
        if (x < n) continue;
      } while (x != 0);
    x = g(x);
  }
}
int endless(int *p, int x) {
  while (1)
    for (; p[x];) x = g(x);
}
"""

SOURCE = (
    LOOPS
    + """void use(int);
void each(int *p) { for (int i = 0; i < 4; i++) use(p[i]); }
static int scale(int x) { return x * 3 + x / (x - 7); }
int twin(int *p, int n) { int s = 0; for (int i = 0; i < n; i++) s += scale(p[i]); return s; }
int copy(int *p, int n) { int s = 0; for (int i = 0; i < n; i++) s += scale(p[i]); return s; }
void fill(char *);
int tails(int x, int (*f)(int)) {
  char buffer[64];
  switch (x) {
  case 1: fill(buffer); use(1); return f(buffer[x]);
  case 2: fill(buffer + 1); use(1); return f(buffer[x]);
  }
  __builtin_trap();
}
"""
)

WARNINGS = """void slow(void) __attribute__((warning("slow")));
void warns(int *a, int n) {
  slow();
  __asm__(".warning \\"from assembly\\"");
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) use(a[i]);
}
"""

COROUTINE = """#include <coroutine>
struct Guard { ~Guard(); };
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};
Task count(int n) { Guard guard; while (true) { use(n++); co_await std::suspend_always(); } }
int *guarded() { try { Guard guard; return new int(g(1)); } catch (...) { return nullptr; } }
"""

KEEP_LOCATIONS = {
    "sanitizers": [
        "-O2 -fsanitize=memory",
        "-O1 -fsanitize=undefined,integer,nullability,bounds",
        "-O2 -fsanitize=undefined,local-bounds -fsanitize-trap=all",
        "-O2 -fsanitize=undefined -fsanitize-minimal-runtime",
        "-O2 -fsanitize=thread",
        "-O2 -fbasic-block-sections=all -mllvm -x86-experimental-pref-innermost-loop-alignment=5",
        "-O2 -fsanitize=safe-stack,kcfi",
        "-O2 -fsanitize=fuzzer-no-link,leak",
        "-O2 -fsanitize-coverage=edge,trace-pc-guard,trace-cmp,trace-div,pc-table,control-flow",
    ],
    "profiles": [
        "-O2 -fprofile-generate",
        "-O2 -fcs-profile-generate",
        "-O2 -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc",
        "-O2 -fxray-instrument -fxray-instruction-threshold=1",
        "-O2 -finstrument-functions",
        "-O2 -finstrument-functions-after-inlining -pg -mfentry",
    ],
    "builds": [
        "-O2",
        "-O3 -std=gnu99 -S",
        "-Og -ftrivial-auto-var-init=pattern -fstack-size-section -Wframe-larger-than=8",
        "-Oz -mllvm -enable-machine-outliner -mllvm -inline-threshold=500",
        "-Ofast -Wno-everything -march=haswell -fPIC -fvisibility=hidden -fno-plt -pthread",
        "-O2 -Wall -MD -pipe -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection"
        " -fcf-protection -ffile-prefix-map=/nowhere=. -fno-omit-frame-pointer -g -g0",
        "-O2 -ffreestanding -fno-PIE -mno-sse -mno-red-zone -mcmodel=kernel -fno-jump-tables"
        " -mfunction-return=thunk-extern -fpatchable-function-entry=16,16 -fno-strict-overflow"
        " -fzero-call-used-regs=used-gpr -fno-asynchronous-unwind-tables",
        "-Oz --target=aarch64-linux-android24 -mbranch-protection=standard",
        "-Os --target=thumbv7em-none-eabihf",
        "-O2 --target=riscv64-linux-gnu",
        "-O2 --target=powerpc64le-linux-gnu",
        "-O2 --target=arm64-apple-macos13",
        "-O2 --target=x86_64-w64-mingw32 -mno-incremental-linker-compatible",
    ],
}

# With the cause that the warning gives.
LOSE_LOCATIONS = {
    "-O2 -fsanitize=memory -fsanitize-memory-track-origins": "MemorySanitizer's origins",
    "-O2 -fsanitize=hwaddress": "AddressSanitizer",
    "-O2 -fsanitize=dataflow": "-fsanitize=dataflow",
    "-O2 -fsanitize=dataflow -mllvm -dfsan-reaches-function-callbacks": "-fsanitize=dataflow",
    "-O2 -fmemory-profile": "-fmemory-profile",
    "-O2 -Xclang -fmerge-functions": "-fmerge-functions",
    "-O2 -mllvm -enable-fs-discriminator": "-enable-fs-discriminator",
    "-O2 -fdebug-info-for-profiling": "-fdebug-info-for-profiling",
}


def compile_each(project, major, flag_sets, source=SOURCE + WARNINGS):
    """Compares a plain and a recorded build, and returns the flags whose remarks have lines."""
    commands = []
    for number, flags in enumerate(flag_sets):
        project.write(f"m{number}.c", source)
        commands.append(f"clang-{major} {flags} -c m{number}.c -o m{number}.out")
    outputs = [f"m{number}.out" for number in range(len(flag_sets))]
    project.assert_unchanged_by_recording(" && ".join(commands), outputs)
    located = {row["module"] for row in project.remarks("--all") if row["line"]}
    return [flags for number, flags in enumerate(flag_sets) if f"m{number}.c" in located]


@pytest.mark.parametrize("group", KEEP_LOCATIONS)
def test_harmless_flags_keep_their_locations(project, major, group):
    assert compile_each(project, major, KEEP_LOCATIONS[group]) == KEEP_LOCATIONS[group]


def test_other_flags_get_none_and_are_named(project, major):
    assert compile_each(project, major, list(LOSE_LOCATIONS)) == []
    for cause in LOSE_LOCATIONS.values():
        assert f"With {cause}," in project.warnings()


def test_coroutines_and_exceptions(project, major):
    flag_sets = [f"{level} -x c++ -std=c++20" for level in ("-O0", "-O2")]
    assert compile_each(project, major, flag_sets, SOURCE + COROUTINE) == flag_sets


def test_using_a_profile(project, major):
    need(f"llvm-profdata-{major}")
    project.write("a.txt", ":ir\nother\n1\n1\n5\n")
    project.run(f"llvm-profdata-{major} merge a.txt -o a.profdata")
    flag_sets = ["-O2 -fprofile-use=a.profdata"]
    assert compile_each(project, major, flag_sets) == flag_sets


def test_gcov_and_stack_usage(project, major):
    project.write("a.c", SOURCE)
    command = f"clang-{major} -O2 --coverage -fstack-usage -c a.c"
    project.assert_unchanged_by_recording(command, ["a.o", "a.gcno", "a.su"])


@pytest.mark.parametrize("collect", ["inputs", "bytes"])
def test_warnings_stay_in_place_when_no_remarks_are_collected(project, major, collect):
    project.write("a.c", SOURCE + WARNINGS)
    command = f"clang-{major} -O2 -c a.c"
    plain = project.run(command).stderr
    assert "loop not vectorized" in plain
    assert project.record(command, "--quiet", "--collect", collect).stderr == plain


def test_a_replay_of_loops_gives_the_same_object(project, major):
    project.write("a.c", LOOPS)
    _, _, files = project.assert_unchanged_by_recording(f"clang-{major} -O2 -c a.c", ["a.o"])
    project.optscope("replay", "a.c", "--object", "again.o")
    assert (project / "again.o").read_bytes() == files["a.o"]


def test_c99_loops_have_their_remarks_where_clang_puts_them(project, major):
    def places():
        rows = project.remarks("--all", "--pass", "loop-vectorize")
        return [(row["name"], row["line"], row["column"]) for row in rows]

    command = f"clang-{major} -O2 -std=gnu99 -c loops.c mixed.c"
    project.record(command + " -gline-tables-only")
    theirs = places()
    project.record(command)
    assert places() == theirs and len(theirs) > 8
