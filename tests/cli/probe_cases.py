"""Small programs with pseudo probes, how to build them, and llvm-profgen's view of the result."""

import json
import re

from harness import need

SOURCES = {
    "cold.c": r"""
/* -fsplit-machine-functions needs a profile; the rare arm moves to work.cold. */
#include <stdio.h>
volatile int sink;
__attribute__((noinline)) int work(int x) {
  if (x == -12345) {
    printf("rare %d\n", x);
    if (sink) printf("rarer %d\n", sink);
    sink = x;
  }
  sink += x;
  return x + 1;
}
int main(int argc, char **argv) {
  int s = 0;
  for (int i = 0; i < 100000; i++) s ^= work(i);
  return s == 42;
}
""",
    "comdat.h": r"""
extern volatile int sink;
template <class T> __attribute__((noinline)) T shared(T x) {
  if (x > 3) sink = 1;
  return x * 2;
}
struct Box {
  int v;
  __attribute__((noinline)) Box(int x) : v(x) {
    if (x) sink = x;
  }
};
""",
    "comdat_a.cpp": r"""
#include "comdat.h"
int one(int x) { return shared(x) + Box(x).v; }
""",
    "comdat_b.cpp": r"""
#include "comdat.h"
volatile int sink;
int one(int);
int main(int c, char **) { return one(c) + shared(c) + Box(c).v == 42; }
""",
    "coro.cpp": r"""
// CoroSplit makes count, count.resume, count.destroy (and count.cleanup).
#include <coroutine>
volatile int sink;
struct Gen {
  struct promise_type {
    int v;
    Gen get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int x) {
      v = x;
      return {};
    }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> h;
};
__attribute__((noinline)) Gen count(int n) {
  for (int i = 0; i < n; i++) {
    if (i & 1) sink = i;
    co_yield i;
  }
}
int main(int c, char **) {
  Gen g = count(c * 10);
  while (!g.h.done()) g.h.resume();
  g.h.destroy();
}
""",
    "fs.c": r"""
/* Unrolling copies one probe into several machine blocks: FS discriminators tell them apart. */
volatile int sink;
static inline void step(int x) {
  if (x & 1) sink = x;
  else if (x & 2) sink += 2;
}
__attribute__((noinline)) void unrolled(int *p) {
#pragma clang loop unroll(full)
  for (int i = 0; i < 4; i++) step(p[i]);
}
int main(int argc, char **argv) {
  int a[4] = {argc, 2, 3, 4};
  unrolled(a);
  return 0;
}
""",
    "inline.c": r"""
/* Two-level inlining, an indirect call, a dead function (--gc-sections), twins (ICF), an asm label.
 */
volatile int sink;
static inline int leaf(int x) {
  if (x & 1) sink = x;
  return x * 3;
}
static inline int mid(int x) { return leaf(x) + leaf(x >> 1); }
__attribute__((noinline)) int twin_a(int x) {
  if (x > 9) sink = 1;
  return x + 5;
}
__attribute__((noinline)) int twin_b(int x) {
  if (x > 9) sink = 1;
  return x + 5;
}
__attribute__((noinline)) int dead(int x) {
  if (x) sink = 2;
  return mid(x);
}
__attribute__((noinline)) int labelled(int x) __asm__("real_name");
int labelled(int x) { return leaf(x) + 1; }
int (*volatile fp)(int) = twin_a;
int main(int argc, char **argv) {
  int s = 0;
  for (int i = 0; i < argc * 1000; i++) s += mid(i) + fp(i) + twin_b(i) + labelled(i);
  return s == 42;
}
""",
    "static_a.c": r"""
/* helper() is static here and in static_b.c, with different control flow. */
extern volatile int sink;
__attribute__((noinline)) static int helper(int x) {
  if (x & 1) sink = x;
  return x + 1;
}
int from_a(int x) { return helper(x) + 1; }
""",
    "static_b.c": r"""
volatile int sink;
int from_a(int);
__attribute__((noinline)) static int helper(int x) {
  for (int i = 0; i < x; i++) {
    if (i & 2) sink = i;
    else sink += 3;
  }
  return x;
}
int main(int argc, char **argv) { return from_a(argc) + helper(argc) == 42; }
""",
    "tiny.c": r"""
extern int ext(int);
static int twice(int x) { return ext(x) * 2; }
int top(int x) { return x > 3 ? twice(x) : 7; }
""",
    "weak_a.c": r"""
volatile int s;
__attribute__((weak, noinline)) int w(int x) {
  for (int i = 0; i < x; i++) {
    if (i & 1) s = i;
    else s += 2;
  }
  return x;
}
int main(int c, char **v) { return w(c); }
""",
    "weak_b.c": r"""
int w(int x) { return x + 1; }
""",
}

# A profile in which the rare arm of cold.c is never run. Its indexes depend on the compiler.
COLD_PROFILE = "work:200000:100000\n 1: 100000\n 2: 0\n {}: 100000\n !CFGChecksum: {}\n"

CXX = "--driver-mode=g++ -std=c++20"
SAME_NAMES = "-fno-unique-internal-linkage-names"
CASES = {
    "exe": "-fno-pie -no-pie inline.c",
    "pie": "-fpie -pie inline.c",
    "so": "-fPIC -shared inline.c",
    "gc": "-ffunction-sections -Wl,--gc-sections inline.c",
    "gc_bfd": "-fuse-ld=bfd -ffunction-sections -Wl,--gc-sections inline.c",
    "icf": "-ffunction-sections -Wl,--icf=all inline.c",
    "no_debug": "-g0 inline.c",
    "statics": "static_a.c static_b.c",
    "thin": "-flto=thin static_a.c static_b.c",
    "full_lto": "-flto static_a.c static_b.c",
    "comdat": f"{CXX} comdat_a.cpp comdat_b.cpp",
    "coro": f"{CXX} coro.cpp",
    "fs": "fs.c",
    "same_names": f"{SAME_NAMES} static_a.c static_b.c",
    "weak": "weak_a.c weak_b.c",
    "sections": "-fbasic-block-sections=all cold.c",
    "cold": "-fprofile-sample-use=cold.prof -fprofile-sample-accurate "
    "-fsplit-machine-functions cold.c",
}

FS = "-mllvm -enable-fs-discriminator"
SCHEMES = {"plain": "", "fs": FS, "improved": f"{FS} -mllvm -improved-fs-discriminator"}

TYPES = {"Block": "block", "DirectCall": "direct-call", "IndirectCall": "indirect-call"}
PROBE = re.compile(
    r" \[Probe\]:\tFUNC: (\S+) Index: (\d+)  (?:Discriminator: (\d+)  )?Type: (\w+)  (.*)"
)


def build(project, output, arguments, major=22):
    need(f"clang-{major}", f"ld.lld-{major}")
    if not (project / "cold.c").exists():
        for name, text in SOURCES.items():
            project.write(name, text)
    cold = (5, 563053969365130) if major == 14 else (7, 563053115836186)
    project.write("cold.prof", COLD_PROFILE.format(*cold))
    flags = f"-O2 -g -w -fpseudo-probe-for-profiling -fuse-ld=lld-{major}"
    project.run([f"clang-{major}", *flags.split(), *arguments.split(), "-o", output])
    return output


def rows(project, *arguments):
    return project.json("probes", *arguments)["rows"]


def identity(row):
    """All of a probe but its address."""
    stack = tuple((frame["symbol"], frame["index"]) for frame in row["inline_stack"])
    return (row["symbol"], row["index"], row["type"], row["discriminator"], stack)


def decoded(project, *arguments):
    return sorted((int(row["address"], 16), *identity(row)) for row in rows(project, *arguments))


def profgen(project, binary, major=22):
    """The same by llvm-profgen, which prints probes above their instruction."""
    need(f"llvm-profgen-{major}")
    flags = ["--show-disassembly-only", "--show-pseudo-probe", "--output=/dev/null"]
    listing = project.run([f"llvm-profgen-{major}", f"--binary={binary}", *flags]).stdout
    probes, waiting = [], []
    for line in listing.splitlines():
        if found := PROBE.match(line):
            name, index, discriminator, kind, inlined = found.groups()
            stack = [(caller, int(site)) for caller, site in re.findall(r"@ (\S+):(\d+)", inlined)]
            frames = tuple(reversed(stack))
            waiting.append((name, int(index), TYPES[kind], int(discriminator or 0), frames))
        elif found := re.match(r" *([0-9a-f]+):\t", line):
            probes += [(int(found[1], 16), *probe) for probe in waiting]
            waiting = []
    assert len(probes) == listing.count("[Probe]")
    return sorted(probes)


def problems(project, *arguments):
    """What --check finds, as the number of probes for each problem and function."""
    done = project.optscope("probes", "--check", "--json", *arguments, status=None)
    found = json.loads(done.stdout)["rows"]
    assert done.returncode == (1 if found else 0)
    return {(row["problem"], row["function"]): row["probes"] for row in found}
