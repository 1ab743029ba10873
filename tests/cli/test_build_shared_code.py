"""`why --build` on C++ that several sources compile alike: `extern template`, and moving a function
out of its header. The oracles are the program's output, and llvm-nm's count of copies."""

import pytest
from harness import Project, need_llvm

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
