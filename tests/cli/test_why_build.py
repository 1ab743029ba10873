"""`why --build` on real builds: includes, precompiled headers and unity groups.

A header is made slow by a constant that takes far longer to evaluate than all the rest, so that no
test depends on a timing but by a huge margin."""

import json
import random

import pytest
from harness import (
    OPTSCOPE,
    in_matrix_unless,
    need,
    need_rust,
    project_for_scratch_builds,
    snapshot,
)

CXX = "clang++-22"
SLOW = """constexpr int burn(int n) { int s = 0; for (int i = 0; i < n; i++) s ^= i; return s; }
static_assert(burn(80000) >= 0);
"""
HEAVY = "#pragma once\n" + SLOW + "namespace big { struct Heavy { int get() { return 7; } }; }\n"


@pytest.fixture
def project(tmp_path):
    return project_for_scratch_builds(tmp_path / "my project")


def why_build(project, *words):
    """Also checks that no file of the project changed, and that the scratch is gone."""
    before = snapshot(project.path)
    patch = project.tmp.parent / "build.patch"
    answer = project.json("why", "--build", "--patch", str(patch), *words)
    assert snapshot(project.path) == before
    assert not list(project.tmp.iterdir())
    rows = answer["rows"]
    assert sum(row["saving_ns"] for row in rows) <= answer["build_ns"]
    assert sum(row["saving_ns"] for row in rows if row["measured"]) == answer["measured_ns"]
    assert all(row["share"] >= 0.01 or row["wall_saving_ns"] for row in rows)
    return answer | {"patch": patch.read_bytes().decode()}


def apply(project, answer):
    project.run(["patch", "-p1", "--binary", "-d", answer["patch_folder"]], input=answer["patch"])


def write_program(project, files, users):
    """Each user is a source with a function of its own name. main() prints their sum."""
    for name, text in files.items():
        project.write(name, text)
    for name, (top, value) in users.items():
        project.write(f"{name}.cpp", f"{top}\nint {name}() {{ return {value}; }}\n")
    declarations = "".join(f"int {name}();\n" for name in users)
    calls = " + ".join(f"{name}()" for name in users)
    project.write(
        "main.cpp",
        f'extern "C" int printf(const char *, ...);\n{declarations}'
        f'int main() {{ printf("%d", {calls}); }}\n',
    )
    objects = " ".join(f"{name}.o" for name in ["main", *users])
    project.write(
        "Makefile",
        f"app: {objects}\n\t$(CXX) $^ -o $@\n%.o: %.cpp\n\t$(CXX) $(MYFLAGS) -c $< -o $@\n",
    )


MAKE = ["make", f"CXX={CXX}"]


def compiles_that_read(project, header):
    """By clang's own list of what each source includes."""
    rules = project.run(f"{CXX} -MM *.cpp").stdout.splitlines()
    return sorted(rule.split(".")[0] for rule in rules if header in rule)


# ---- Includes


def test_the_cost_of_an_include_is_all_that_only_it_leads_to(project):
    generator = random.Random(18)
    headers = [f"h{number}.h" for number in range(14)]
    graph = {h: [o for o in headers if o > h and generator.random() < 0.2] for h in headers}
    graph["h9.h"].append("h1.h")  # a cycle
    sources = [f"s{number}.cpp" for number in range(3)]
    graph |= {source: generator.sample(headers, 2) for source in sources}
    for name, includes in graph.items():
        guard = "#pragma once\n" if name in headers else "\n"
        lines = "".join(f'#include "{other}"\n' for other in includes)
        code = f"struct {name.split('.')[0]} {{ int f() {{ return 1; }} }};"
        project.write(name, guard + lines + code)
    command = f"{CXX} -c -Xclang -ftime-trace-granularity=1 s?.cpp"
    project.record(command, "--collect", "+frontend")
    query = "SELECT module, header, sum(self_ns) FROM headers GROUP BY 1, 2"
    rows = project.json("sql", query)["rows"]
    times = {(module, header): ns for module, header, ns in (row.values() for row in rows)}

    def reached(name, without, seen):
        for other in graph[name]:
            if (name, other) != without and other not in seen:
                seen.add(other)
                reached(other, without, seen)
        return seen

    expected = {}
    for name, includes in graph.items():
        for line, other in enumerate(includes, 2):
            lost = {s: reached(s, None, set()) - reached(s, (name, other), set()) for s in sources}
            if ns := sum(times[s, header] for s in sources for header in lost[s]):
                expected[name, line, other] = ns, sum(map(bool, lost.values()))
    found = project.json("top", "--includes", "--limit", "0")["rows"]
    found = {(row["file"], row["line"], row["header"]): row for row in found}
    assert len(expected) > 5 and found.keys() == expected.keys()
    # A row has CPU time, and the table wall time, which is more on a busy machine.
    assert all(0 < found[key]["total_ns"] <= ns + 100 for key, (ns, _) in expected.items())
    assert all(found[key]["modules"] == count for key, (_, count) in expected.items())


USES = '#include "api.h"', "big::Heavy().get()"
IDLE = {name: ('#include "api.h"', "one() + 0 * line()") for name in ("b", "c", "d")}
ONE = "inline int one() { return 1; }\ninline int line() { return __LINE__; }\n"
INCLUDE_CASES = {
    # The rest of api.h, the first source, the advice, and who still reads the header.
    "unused": ("", ('#include "api.h"', "7"), "remove", []),
    "moved": ("", USES, 'move `#include "heavy.h"` to a.cpp', ["a"]),
    "forward": ("int take(big::Heavy *heavy);\r\n", USES, "forward declaration", ["a"]),
    # Only the compiler's error shows that a.cpp needs the class.
    "unnamed": (
        "inline big::Heavy *some() { static char room; return (big::Heavy *)&room; }\n",
        ('#include "api.h"', "some()->get()"),
        "forward declaration, and add it to a.cpp",
        ["a"],
    ),
}


@pytest.mark.parametrize("case", in_matrix_unless(["forward"], INCLUDE_CASES))
def test_an_include_goes_where_it_is_needed(project, case):
    rest, first, advice, readers = INCLUDE_CASES[case]
    api = f'#pragma once\n#include "heavy.h"\n{ONE}{rest}'
    write_program(project, {"heavy.h": HEAVY, "api.h": api}, {"a": first} | IDLE)
    project.record(MAKE)
    answer = why_build(project, "--kind", "include", "--try", "1")
    row = answer["rows"][0]
    assert (row["kind"], row["file"], row["line"], row["measured"]) == ("include", "api.h", 2, True)
    assert advice in row["advice"]
    apply(project, answer)
    assert compiles_that_read(project, "heavy.h") == readers
    project.run([*MAKE, "-B"])
    assert project.run("./app").stdout == "10"


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("header", "member"), [("functional", "function<int()>"), ("sstream", "ostringstream")]
)
def test_a_class_of_the_standard_library_counts_as_used(project, header, member):
    project.write("a.h", f"#pragma once\n#include <ostream>\n#include <{header}>\n")
    project.write("a.h", (project / "a.h").read_text() + f"struct A {{ std::{member} m; }};\n")
    project.write("b.cpp", '#include "a.h"\nA *a;\n')
    project.record([CXX, "-c", "b.cpp"], "--collect", "+frontend")
    assert any(header in row["header"] for row in project.json("top", "--includes")["rows"])
    rows = why_build(project, "--kind", "include", "--try", "0")["rows"]
    assert not any(header in row["advice"] for row in rows)


@pytest.mark.matrix
def test_the_constructor_of_iostream_may_go(project):
    write_program(project, {}, {"a": ("#include <iostream>", "7")})
    project.record(MAKE)
    apply(project, why_build(project, "--kind", "include"))
    assert "iostream" not in (project / "a.cpp").read_text()


@pytest.mark.matrix
def test_an_include_stays_if_the_code_would_differ_without_it(project):
    registers = "int count();\nstatic int registered = count();\n"
    api = f'#pragma once\n#include "heavy.h"\n{ONE}'
    counter = '#include "api.h"\nstatic int calls;\nint count() { return ++calls; }', "calls"
    write_program(project, {"heavy.h": HEAVY + registers, "api.h": api}, {"a": counter})
    project.record(MAKE)
    answer = why_build(project, "--kind", "include", "--try", "1")
    assert not answer["patch"]
    assert "changes the code of a.cpp" in answer["rejected"][0]["reason"]


# ---- Precompiled headers and unity groups

CMAKE = """cmake_minimum_required(VERSION 3.10)
project(app CXX)
add_library(first STATIC a.cpp b.cpp c.cpp odd.cpp)
add_subdirectory(second)
add_executable(app main.cpp)
target_link_libraries(app first second)"""
MESON = """project('app', 'cpp')
odd = static_library('odd', 'odd.cpp', 'main.cpp')
executable('app', ['a.cpp', 'b.cpp', 'c.cpp', # (first
  'd.cpp', 'e.cpp', 'f.cpp'], link_whole : odd,
)
"""
LEVELS = "#ifdef WIDE\n#define LEVEL 100\n#else\n#define LEVEL 1\n#endif\n"
BUILDS = {
    # The commands to configure and to build, and the program.
    "make": (":", f"make CXX={CXX}", "./app"),
    "cmake": (f"CXX={CXX} cmake -B out -GNinja", "ninja -C out -j1", "out/app"),
    "meson": (f"CXX={CXX} meson setup out", "ninja -C out -j1", "out/app"),
}


def write_shared(project, system, odd, top=""):
    """Six sources include the slow header, and a seventh is `odd`."""
    need(system)
    users = {name: ('#include "heavy.h"', "LEVEL") for name in "abcdef"}
    users["a"] = f'#include "heavy.h"\n{top}', users["a"][1]
    write_program(project, {"heavy.h": HEAVY + LEVELS}, users | {"odd": odd})
    if system != "make":
        (project / "Makefile").unlink()
    if system == "cmake":
        project.write("CMakeLists.txt", CMAKE)
        project.write("second/CMakeLists.txt", "add_library(second ../d.cpp ../e.cpp ../f.cpp)")
    if system == "meson":
        project.write("meson.build", MESON)
    configure, build, program = BUILDS[system]
    project.run(configure)
    project.record(build)
    return project.run(program).stdout


def rebuild(project, system):
    """Returns the program's output, and how often the slow header was parsed."""
    _, build, program = BUILDS[system]
    project.run(build)
    project.run("touch heavy.h; rm -f *.o")
    project.record(build, "--fresh", "--collect", "+frontend")
    query = "SELECT count(*) AS n FROM headers WHERE header LIKE '%heavy.h' AND total_ns > 1e7"
    return project.run(program).stdout, project.json("sql", query)["rows"][0]["n"]


CONFIGURES = '#define WIDE\n#include "heavy.h"', "LEVEL"


@pytest.mark.parametrize("system", in_matrix_unless(["cmake"], BUILDS))
def test_a_precompiled_header_leaves_out_a_source_that_configures_it(project, system):
    assert write_shared(project, system, CONFIGURES) == "106"
    answer = why_build(project, "--kind", "pch")
    (row,) = answer["rows"]
    assert row["measured"] and row["advice"] == "give 6 sources 1 precompiled header"
    apply(project, answer)
    assert rebuild(project, system) == ("106", 1)


@pytest.mark.parametrize("system", in_matrix_unless(["make"], BUILDS))
def test_a_unity_group_leaves_out_a_source_whose_meaning_would_change(project, system):
    # After a.cpp, the call in odd.cpp would compile, and take the other function.
    odd = "inline int pick(long) { return 100; }", "pick(0)"
    top = "static int pick(int) { return 5; }"
    assert write_shared(project, system, odd, top) == "106"
    answer = why_build(project, "--kind", "unity")
    (row,) = answer["rows"]
    assert row["measured"] and row["kind"] == "unity"
    apply(project, answer)
    output, parsed = rebuild(project, system)
    assert output == "106" and 1 <= parsed <= 3


@pytest.mark.matrix
def test_a_source_that_fails_in_its_group_is_taken_out(project):
    # The macro hides the two definitions from all but the compiler.
    top = '#include "twin.h"\nTWIN'
    project.write("twin.h", "#pragma once\n#define TWIN static int twin;\n")
    write_shared(project, "make", (top, "100"), top)
    project.write("b.cpp", (project / "b.cpp").read_text() + top)
    project.record([*MAKE, "-B"], "--fresh")
    answer = why_build(project, "--kind", "unity")
    assert answer["rows"][0]["measured"]
    apply(project, answer)
    assert rebuild(project, "make")[0] == "106"


INITIALIZER = 'extern "C" int puts(const char *);\nstatic int said = puts("linked");\n'
TRAIT = "#pragma once\ntemplate <class T> struct Trait { enum { value = 1 }; };\n"
SWITCH = "#pragma once\n#ifdef FAST\n#define MODE 90\n#else\n#define MODE 30\n#endif\n"
ARCHIVE = "app: main.o a.o b.o c.o d.o e.o\n\tar rc x.a ?.o && $(CXX) main.o x.a -o $@\n"
HAZARDS = {
    # The kind of change, and text to put before that of some files.
    "flags in a rule that is not seen": (
        "unity",
        {"rules.mk": "%.o: %.cpp\n\t$(CXX) -DWIDE -c $<\n", "Makefile": "-include rules.mk\n"},
    ),
    "a default for a macro": ("pch", {"c.cpp": "#ifndef WIDE\n#define WIDE\n#endif\n"}),
    "a switch in another's header": (
        "unity",
        {"wide.h": "#pragma once\n#define WIDE\n", "c.cpp": '#include "wide.h"\n'},
    ),
    "a macro that another's header tests": (
        "unity",
        {
            "mode.h": SWITCH,
            "a.cpp": "#define FAST\n",
            "d.cpp": '#include "mode.h"\n#include "heavy.h"\n#undef LEVEL\n#define LEVEL MODE\n',
        },
    ),
    "an unused member of an archive": (
        "unity",
        {"e.cpp": f'#include "heavy.h"\n{INITIALIZER}', "Makefile": ARCHIVE},
    ),
}


@pytest.mark.parametrize("hazard", in_matrix_unless(["a switch in another's header"], HAZARDS))
def test_no_patch_changes_what_the_program_prints(project, hazard):
    kind, tops = HAZARDS[hazard]
    users = {name: ('#include "heavy.h"', "LEVEL") for name in "abcd"}
    write_program(project, {"heavy.h": HEAVY + LEVELS}, users)
    for name, top in tops.items():
        old = (project / name).read_text() if (project / name).exists() else ""
        project.write(name, top + (old.split("\n", 2)[2] if top == ARCHIVE else old))
    project.record(MAKE)
    expected = project.run("./app").stdout
    answer = why_build(project, "--kind", kind, "--try", "1")
    assert answer["patch"] or "flags" in answer["rejected"][0]["reason"]
    apply(project, answer)
    project.run(MAKE)
    assert project.run("./app").stdout == expected


def test_an_include_stays_if_only_a_constant_would_differ(project):
    special = '#include "trait.h"\ntemplate <> struct Trait<int> { enum { value = 2 }; };\n'
    user = '#include "trait.h"\n#include "heavy.h"', "Trait<int>::value"
    write_program(project, {"trait.h": TRAIT, "heavy.h": HEAVY + special}, {"a": user})
    project.record(MAKE)
    answer = why_build(project, "--kind", "include", "--try", "1")
    assert not answer["patch"] and "changes the code" in answer["rejected"][0]["reason"]


@pytest.mark.matrix
def test_make_precompiles_again_with_other_flags(project):
    write_shared(project, "make", ("", "0"))
    apply(project, why_build(project, "--kind", "pch"))
    project.run(MAKE)
    project.run([*MAKE, "MYFLAGS=-O1 -DWIDE"])
    assert project.run("./app").stdout == "600"


def test_estimates_add_up_and_need_one_build_at_most(project):
    write_shared(project, "make", CONFIGURES)
    kinds = "--kind", "include,pch,unity", "--try", "0"
    first = why_build(project, *kinds)
    assert not first["patch"] and first["rows"][0]["share"] > 0.3
    assert not any(row["measured"] for row in first["rows"])
    # Each of the three would by itself save most of the same time.
    assert sum(row["share"] for row in first["rows"]) < 0.9
    again = project.optscope("why", "--build", "--json", *kinds)
    assert not again.stderr and json.loads(again.stdout)["rows"] == first["rows"]


def test_a_single_call_of_rustc_is_repeated(project):
    need_rust()
    project.write("a.rs", "fn main() {}\n")
    project.record(["rustc", "a.rs"])
    assert "without any change" in project.optscope("why", "--build").stderr


def test_a_recording_from_elsewhere_runs_and_reads_nothing(project):
    users = {name: ('#include "heavy.h"', "1") for name in "abc"}
    write_program(project, {"heavy.h": HEAVY}, users)
    project.record(f"touch ran; make CXX={CXX}", "--collect", "+frontend")
    (project / "ran").unlink()
    project.env["XDG_CACHE_HOME"] = str(project.tmp.parent / "other-cache")
    trace = project.tmp.parent / "calls"
    need("strace")
    words = ["strace", "-f", "-o", str(trace), "-e", "trace=file", OPTSCOPE, "why", "--build"]
    done = project.run([*words, "--json"], env={"ASAN_OPTIONS": "detect_leaks=0"})
    answer = json.loads(done.stdout)
    assert answer["rows"] and not any(row["edit"]["patch"] for row in answer["rows"])
    assert "nothing could be tried" in answer["warnings"][-1]
    assert not any(name in trace.read_text() for name in ("heavy.h", "a.cpp", "Makefile", "/sh"))


def test_a_slow_function_is_changed_at_its_definition(project):
    calls = "".join(f'  add("name {i}", {i}, total * {i});\n' for i in range(3000))
    project.write(
        "src/table.c",
        f"void add(const char *, int, int);\nint total;\nvoid add_all(void) {{\n{calls}}}\n",
    )
    # With the front end's times in the recording, the estimates need no build of their own.
    project.record("clang-22 -O2 -g -c src/table.c", "--collect", "+frontend")
    (row,) = why_build(project, "--kind", "function", "--try", "0")["rows"]
    assert row["location"] == "src/table.c:3"
    assert "+__attribute__((optnone)) void add_all(void) {" in row["patch"]
