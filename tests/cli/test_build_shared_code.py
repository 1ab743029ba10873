"""`why --build` on C++ that several sources compile alike: `extern template`, and moving a function
out of its header. The oracles are the program's output, and llvm-nm's count of copies."""

import pytest
from harness import Project, need_llvm, need_to_work

WORK = "".join(f"    if (x % {n + 2} == 1) x = x * {n + 3} + step(x / 3);\n" for n in range(40))

HEADER = """#ifndef LIB_H
#define LIB_H
#define LIB_API __attribute__((visibility("default")))
unsigned step(unsigned x);
unsigned scale(long x);
template <bool, class T> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
namespace lib {
struct Base {
  virtual unsigned virtual_method(unsigned x) const = 0;
};
class LIB_API Engine : public Base {
public:
  using Count = unsigned;
  explicit Engine(unsigned x = 3) : seed(x) {
WORK    seed = x;
  }
  static Count static_method(unsigned x = 2) noexcept {
WORK    return x;
  }
  unsigned virtual_method(unsigned x) const override {
WORK    return x + seed;
  }
  auto deduced(unsigned x) {
WORK    return x;
  }
  unsigned below_class(unsigned x) const;
  unsigned seed;
};
inline unsigned Engine::below_class(unsigned x) const {
WORK  return x + seed;
}
inline const unsigned *free_function(unsigned x, unsigned y = 1) {
  static unsigned calls;
WORK  calls += x + y;
  return &calls;
}
inline unsigned before_overload(unsigned x) {
WORK  return scale(x);
}
unsigned scale(unsigned x) = delete;
static inline unsigned has_own_state(unsigned x) {
  static unsigned calls;
WORK  return x + ++calls;
}
#ifndef NO_CONDITIONAL
inline unsigned conditional(unsigned x) {
WORK  return x;
}
#endif
template <class T> struct Table {
  T find(T x);
};
template <class T> T Table<T>::find(T x) {
WORK  return x;
}
template <class T> struct Registered {
  T find(T x);
  static inline unsigned never_used = step(7);
};
template <class T> T Registered<T>::find(T x) {
WORK  return x;
}
template <class T> T generic(T x) {
WORK  return x;
}
template <class T> typename enable_if<(sizeof(T) > 1), T>::type constrained(T x) {
WORK  return x;
}
template <class T> T specialized(T x);
template <> inline unsigned specialized<unsigned>(unsigned x) {
WORK  return x;
}
template <class T> T already(T x) {
WORK  return x;
}
extern template unsigned already<unsigned>(unsigned);
} // namespace lib
#endif
""".replace("WORK", WORK)

USER = """#include "lib.h"

unsigned NAME(unsigned x) {
  using namespace lib;
  Engine engine(x);
  x += engine.virtual_method(x) + Engine::static_method(x) + engine.deduced(x) + *free_function(x);
  x += before_overload(x) + has_own_state(x) + conditional(x) + Table<unsigned>().find(x);
  x += engine.below_class(x) + Registered<unsigned>().find(x);
  return generic(x) + constrained(x) + specialized(x) + already(x);
}
"""

FILES = {
    "lib.h": HEADER,
    "a.cpp": USER.replace("NAME", "a"),
    "b.cpp": USER.replace("NAME", "b"),
    "c.cpp": USER.replace("NAME", "c"),
    "main.cpp": """#include "lib.h"
extern "C" int printf(const char *, ...);
unsigned a(unsigned), b(unsigned), c(unsigned);
unsigned step(unsigned x) { return x ^ 5; }
unsigned scale(long x) { return 3 * x; }
template unsigned lib::already<unsigned>(unsigned);
int main() { printf("%u\\n", c(b(a(a(1))))); }
""",
    "Makefile": """app: a.o b.o c.o main.o
\tclang++-22 $^ -o $@
%.o: %.cpp lib.h
\tclang++-22 -O1 -Wall -Werror -c $< -o $@
""",
}

OFFERED = {
    "lib::Engine::Engine(": "inline",
    "static_method": "inline",
    "virtual_method": "inline",
    "below_class": "inline",
    "free_function": "inline",
    "lib::Table<unsigned int>": "template",
    "generic<": "template",
    "constrained<": "template",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("shared") / "project")
    for name, text in FILES.items():
        project.write(name, text)
    project.record(["make"], "--collect", "+frontend")
    return project


@pytest.fixture(scope="module")
def rows(built):
    return built.json("why", "--build", "--kind", "template,inline", "--try", "0")["rows"]


def test_only_what_means_the_same_elsewhere_is_offered(rows):
    names = {name: row["kind"] for row in rows for name in OFFERED if name in row["cause"]}
    assert names == OFFERED
    assert len(rows) == len(OFFERED)


def test_the_edits_leave_one_copy_and_the_same_output(built, rows, project):
    for file, text in FILES.items():
        project.write(file, text)
    for row in rows:
        project.run("patch -p1", input=row["edit"]["patch"])
    project.run("make")
    assert project.run("./app").stdout == built.run("./app").stdout

    def copies(folder):
        lines = folder.run("llvm-nm-22 -A -C --defined-only a.o b.o c.o").stdout.splitlines()
        functions = [line for line in lines if "::calls" not in line]
        return {len({line[:3] for line in functions if name in line}) for name in OFFERED}

    assert (copies(built), copies(project)) == ({3}, {1})


# ---- Edits that would compile, and give another result


def write_program(project, header, value, top='#include "lib.h"'):
    """Three sources that each return `value`, and a main() that prints them."""
    need_llvm(22)
    start = "#pragma once\ninline unsigned step(unsigned x) { return x ^ 5; }\n"
    project.write("lib.h", start + header.replace("WORK", WORK))
    for name in "abc":
        project.write(f"{name}.cpp", f"{top}\nunsigned {name}(unsigned x) {{ return {value}; }}")
    project.write(
        "main.cpp",
        'extern "C" int printf(const char *, ...);\n'
        "unsigned a(unsigned), b(unsigned), c(unsigned);\n"
        'int main() { printf("%u %u %u", a(1), b(2), c(3)); }\n',
    )
    project.write("Makefile", FILES["Makefile"].replace(" -Wall -Werror", ""))


CALLS_KIND = """inline unsigned kind(long) { return 1; }
inline unsigned costly(unsigned x) { WORK return x + kind(0); }
"""
BOX = """inline unsigned count;
template <class T> struct Box { T costly(T x); MEMBER };
template <class T> T Box<T>::costly(T x) { WORK return x + count; }
"""
UNUSED = BOX.replace("MEMBER", "T unused();") + "template <class T> T Box<T>::unused() "
USES_BOX = "Box<unsigned>().costly(x)", '#include "lib.h"'
STATIC = "static inline T id = ++count;"
OTHER_HEADER = """#pragma once
#include "lib.h"
inline unsigned kind(int) { return 2; }
"""

MEANINGS = {
    # The header, what the sources compute, how they start, and whether there is an edit.
    "later header": (CALLS_KIND, "costly(x)", '#include "lib.h"\n#include "other.h"', True),
    "read earlier": (CALLS_KIND, "costly(x)", '#include "other.h"\n#include "lib.h"', False),
    "later using": (
        CALLS_KIND + "namespace n { inline unsigned kind(int) { return 2; } }\nusing n::kind;\n",
        "costly(x)",
        '#include "lib.h"',
        False,
    ),
    "overload in the source": (
        "struct Item {};\ntemplate <class T> unsigned kind(T) { return 1; }\n"
        "template <class T> unsigned costly(T t, unsigned x) { WORK return x + kind(t); }\n",
        "costly(Item{}, x)",
        '#include "lib.h"\ninline unsigned kind(Item) { return 2; }',
        True,
    ),
    "harmless unused member": (UNUSED + "{ return 0; }\n", *USES_BOX, True),
    "static of another class": (
        UNUSED.replace(
            "unsigned count;\n", f"unsigned count;\ntemplate <class T> struct R {{ {STATIC} }};\n"
        )
        + "{ return R<T>::id; }\n",
        *USES_BOX,
        False,
    ),
    "variable template": (
        UNUSED.replace("unsigned count;\n", "unsigned count;\ntemplate <class T> T id = ++count;\n")
        + "{ return id<T>; }\n",
        *USES_BOX,
        False,
    ),
    "static in an #if": (BOX.replace("MEMBER", f"\n#if 1\n{STATIC}\n#endif\n"), *USES_BOX, False),
    "static from a macro": (
        f"#define COUNTED(T) {STATIC}\n" + BOX.replace("MEMBER", "COUNTED(T);"),
        *USES_BOX,
        False,
    ),
}


@pytest.mark.parametrize("case", MEANINGS)
def test_no_edit_changes_the_result(project, case):
    header, value, top, has_edit = MEANINGS[case]
    write_program(project, header, value, top)
    project.write("other.h", OTHER_HEADER)
    project.record(["make"], "--collect", "+frontend")
    output = project.run("./app").stdout
    rows = project.json("why", "--build", "--kind", "template,inline", "--try", "0")["rows"]
    rows = [row for row in rows if "costly" in row["cause"] or "Box" in row["cause"]]
    for row in rows:
        project.run("patch -p1", input=row["edit"]["patch"])
        project.run("make -B")
        assert project.run("./app").stdout == output
    assert len(rows) == has_edit


# ---- Trials. Nearly all of each compile goes into the 400 instances that one function uses.

CHAIN = """template <int N> unsigned chain(unsigned x) {
  if constexpr (N > 0) return step(chain<N - 1>(x)) * N; else return x;
}
"""


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("kind", "start"), [("template", "template <class T> T"), ("inline", "inline unsigned")]
)
def test_a_trial_measures_the_change_and_keeps_it(project, kind, start):
    need_to_work("user namespaces", "unshare --user --map-root-user --mount true")
    parameter = start.split()[-1]
    function = f"{start} costly({parameter} x) {{ return chain<400>(x); }}\n"
    write_program(project, CHAIN + function, "costly(x)")
    project.record(["make"])
    output = project.run("./app").stdout
    answer = project.json("why", "--build", "--kind", kind, "--try", "1", "--patch", "faster.patch")
    [row] = [row for row in answer["rows"] if row["measured"]]
    assert row["kind"] == kind and "costly" in row["cause"]
    project.run("patch -p1 -i faster.patch")
    project.run("make -B")
    assert project.run("./app").stdout == output
    assert project.run("llvm-nm-22 --defined-only a.o b.o c.o").stdout.count("costly") == 1
