"""The adapter prints few instructions, and builds the rest of each text from those. Every step must
still be what LLVM's own -print-changed shows, debug information included."""

import sqlite3

import print_changed
import pytest
from harness import need_llvm

PRINT_CHANGED = "-mllvm -print-changed -mllvm -print-module-scope -mllvm -filter-print-funcs=f"

# Operands that look like the text around them, as 8 does in "align 8"; rows of several lines; and
# fields that are not operands.
C_SOURCE = r"""
typedef int four __attribute__((vector_size(16)));
struct big { long a[4]; };
extern int counter, table[8];
void take(long, struct big), show(const char *, ...);
static inline int twice(int x) { return x + x; }
int f(int n, four *v, struct big *b) {
  static void *const jumps[] = {&&even, &&odd};
  if (!n) return 0;
  take(8, *b);
  take(32, *b);
  __atomic_fetch_add(&counter, 4, __ATOMIC_SEQ_CST);
  __atomic_fetch_add(&table[2], n, __ATOMIC_RELAXED);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  v[0] = __builtin_shufflevector(v[1], v[1], 3, -1, 1, 0);
  __asm__ volatile("/* %0 ; %%1 */" : "+r"(n) : "i"(5));
  switch (n - 3) { case 0: show("%1"); break; case 1: n = twice(n); break; case 7: n = 9; }
  goto *jumps[n & 1];
odd:
  show("a", &&even);
even:
  return n;
}
"""

CXX_SOURCE = """
struct Guard { ~Guard(); int id; };
struct Pair { long a, b; };
Pair risky(int);
extern "C" long f(int n) {
  long sum = 0;
  for (int i = 0; i < n; i++) {
    Guard guard{i};
    try { sum += risky(i).b; } catch (int code) { sum -= code; }
  }
  return sum;
}
"""

# A type without a name is numbered with the whole module, as a global without one is.
IR_SOURCE = """
target triple = "x86_64-unknown-linux-gnu"
%0 = type { i32, i64 }
%1 = type { i8, i64 }
@0 = global %0 zeroinitializer
@1 = global %1 zeroinitializer
declare void @g(ptr, ptr byval(%1))
define i64 @f(ptr %"a b", i32 %0) {
  %2 = alloca i8, align 1
  %3 = alloca i8, i32 2, align 1
  %4 = getelementptr %0, ptr @0, i32 %0, i32 1
  %"%4" = load i64, ptr %4
  call void @g(ptr %2, ptr byval(%1) @1) [ "deopt"(ptr %3) ]
  call void @g(ptr %3, ptr byval(%1) %"a b")
  call void @g(ptr @0, ptr byval(%1) @1)
  ret i64 %"%4"
}
"""

SOURCES = {"a.c": C_SOURCE, "a.cpp": CXX_SOURCE, "a.ll": IR_SOURCE}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.matrix)


@pytest.mark.parametrize(
    "source, flags",
    [
        ("a.c", "-O2 -g"),
        slow("a.c", "-O2 -g -fno-discard-value-names --target=aarch64-linux-gnu"),
        slow("a.c", "-O0 -g --target=aarch64-linux-gnu"),  # GlobalISel
        slow("a.c", "-O2 -g --target=thumbv7-linux-gnueabihf"),  # bundles
        slow("a.cpp", "-O2 -g -fno-discard-value-names"),
        slow("a.cpp", "-O2 -g --target=x86_64-pc-windows-msvc"),  # funclets
        slow("a.ll", "-O1"),
    ],
)
def test_every_step_is_what_llvm_prints(project, major, source, flags):
    project.write(source, SOURCES[source])
    command = f"clang-{major} -w {flags} -c {source}"
    project.record(command, "--collect", "ir")
    dumps = project.run(f"{command} {PRINT_CHANGED}").stderr
    start, expected = print_changed.history(dumps, "f", print_changed.without_numbers)

    def text(step):
        answer = project.json("ir", "f", "--debug-info", "--step", str(step))
        return print_changed.without_numbers(answer["rows"][0]["text"])

    rows = project.json("history", "f")["rows"]
    # LLVM does not report the passes on IR that the code generator starts with.
    rows = [row for row in rows if (row["stage"], row["form"]) != ("codegen", "ir")]
    assert [row["pass"] for row in rows] == [name for name, _ in expected]
    assert text(0) == start
    for row, (_, theirs) in zip(rows, expected, strict=True):
        assert text(row["step"]) == theirs, row["pass"]
    assert len(rows) > 5


def replayed_sizes(project, symbol):
    """The bytes of code that a function had in each replay in the cache."""
    query = "SELECT code_bytes FROM function JOIN symbol ON symbol.id = symbol_id WHERE text = ?"
    return sorted(
        sqlite3.connect(path).execute(query, [symbol]).fetchone()[0]
        for path in (project / "../project-cache/optscope").glob("*.replay")
    )


def test_a_replay_generates_code_for_other_functions_only_if_it_must(project):
    need_llvm(22)
    project.write(
        "a.c",
        "void sort(int (*)(int));\n"
        "static int key(int x) { return x * x; }\n"
        "int alone(int x) { return x / 7; }\n"
        "void user(void) { sort(key); sort(0); }\n",
    )
    command = "clang-22 --target=x86_64-linux-gnu -O2 -fcf-protection -c a.c"
    project.record(command, "-o", "live.db", "--collect", "ir")
    project.record(command)

    def check(function):
        for arguments in (["history", function], ["ir", function, "--after", "x86-asm-printer"]):
            live = project.json(*arguments, "-i", "live.db")["rows"]
            assert project.json(*arguments)["rows"] == live

    check("alone")
    (emptied,) = replayed_sizes(project, "user")
    # `key` starts with ENDBR only because `user` takes its address, so that needs a whole replay.
    check("key")
    *others, whole = replayed_sizes(project, "user")
    assert others == [emptied, emptied] and whole > emptied
