"""Rankings go by the whole compile, shares are of the build, and the front end adds up."""

import os

import pytest
from harness import Project, need, need_llvm, need_rust

# The first takes long to parse and leaves LLVM nothing to do. The second is the other way round.
PARSED = '#include "types.h"\nint parsed(void) { return 1; }\n'
TYPES = "".join(f"struct S{n} {{ int a, b; }};\n" for n in range(40000))
OPTIMIZED = "".join(f"int f{n}(int *p, int x) {{ return p[x] / {n + 3}; }}\n" for n in range(20))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Three compiles at once on one core, with objects where CMake and Meson put them."""
    need_llvm(22)
    need("taskset")
    project = Project(tmp_path_factory.mktemp("whole") / "project")
    project.write("types.h", TYPES)
    jobs = {
        "parsed.c": (PARSED, "CMakeFiles/core.dir"),
        "again.c": (PARSED, "libutil.a.p"),
        "optimized.c": (OPTIMIZED, "CMakeFiles/core.dir"),
    }
    commands = ""
    for name, (text, folder) in jobs.items():
        project.write(name, text)
        (project / folder).mkdir(parents=True, exist_ok=True)
        commands += f"clang-22 -O2 -c {name} -o {folder}/{name}.o & "
    core = str(min(os.sched_getaffinity(0)))
    project.record(["taskset", "-c", core, "sh", "-c", commands + "wait"], "--collect", "+frontend")
    return project


def test_modules_are_ranked_with_their_front_ends(built):
    rows = built.top("module")
    kernel = {row["subject"]: row["cpu_ns"] for row in built.sql("SELECT * FROM processes")}
    assert [row["module"] for row in rows] == sorted(kernel, key=kernel.get, reverse=True)
    assert rows[-1]["module"] == max(rows, key=lambda row: row["self_ns"])["module"]
    for row in rows:
        assert row["cpu_ns"] == row["frontend_ns"] + row["self_ns"] == kernel[row["module"]]


@pytest.mark.parametrize(
    ("by", "key"), [("pair", "self_ns"), ("module", "cpu_ns"), ("header", "total_ns")]
)
def test_a_share_is_of_the_build(built, by, key):
    (row,) = built.top(by, "--limit", "1")
    assert row["share"] == pytest.approx(row[key] / built.summary()["cpu_ns"], abs=1e-5)
    assert "of build" in built.optscope("top", "--by", by).stdout


def test_packages_are_link_targets_and_add_up(built):
    rows = {row["package"]: row for row in built.top("package")}
    assert {name: row["modules"] for name, row in rows.items()} == {
        "core": 2,
        "libutil.a": 1,
        "(other programs)": 0,
    }
    assert sum(row["cpu_ns"] for row in rows.values()) == built.summary()["cpu_ns"]


def test_headers_are_cpu_time_when_jobs_share_a_core(built):
    summary = built.summary()
    (header,) = built.top("header", "--name", "types.h")
    (traced,) = built.sql("SELECT sum(total_ns) AS ns FROM headers")
    modules = [row for row in built.top("module") if row["module"] != "optimized.c"]
    front_ends = sum(row["frontend_ns"] for row in modules)
    assert front_ends / 3 < header["total_ns"] < front_ends < traced["ns"]
    assert header["clock"] == "cpu"
    parts = ("header_ns", "instantiation_ns", "frontend_rest_ns", "outside_ns", "llvm_ns")
    assert sum(summary[part] for part in parts) == summary["cpu_ns"]
    assert summary["frontend_rest_ns"] > 0


def test_the_package_of_codegen_units_is_their_crate(project):
    need_rust()
    project.write("a.rs", "".join(f"pub mod m{n} {{ pub fn f() {{}} }}\n" for n in range(4)))
    project.record("rustc --crate-type lib --crate-name parts -Ccodegen-units=4 a.rs")
    modules, (crate, _) = project.top("module"), project.top("package")
    assert len(modules) > 1 and {row["package"] for row in modules} == {crate["package"], "parts"}
    (process,) = project.sql("SELECT cpu_ns FROM processes")
    assert crate["cpu_ns"] == sum(row["cpu_ns"] for row in modules) == process["cpu_ns"]
