"""`results` shows what a command said, and only for its recording. web/tests/plan.test.js also
covers `tune`."""

import json
import shutil

import pytest
from harness import Project, need, need_llvm, need_to_work
from test_why_build import HEAVY, MAKE, write_program


@pytest.fixture
def project(tmp_path):
    need_llvm(22)
    need("make", "patch")
    need_to_work("user namespaces", "unshare --user --map-root-user --mount true")
    return Project(tmp_path / "my project")


def assert_same_rows(saved, said, keys):
    assert [[row[key] for key in keys] for row in saved] == [
        [row[key] for key in keys] for row in said
    ]


def states(project):
    results = project.json("results")
    return [each["state"] for each in results["answers"] + results["rows"]]


def test_the_answer_of_why_build_lasts_as_long_as_its_recording(project):
    write_program(project, {"heavy.h": HEAVY}, {"a": ('#include "heavy.h"', 1)})
    project.record(MAKE)
    assert "optscope why --build" in project.optscope("results").stdout
    said = project.json("why", "--build", "--kind", "include")
    saved = project.json("results")
    keys = ["saving_ns", "measured", "location", "cause", "advice", "patch"]
    assert_same_rows(saved["rows"], said["rows"], keys)
    (answer,), (row,) = saved["answers"], saved["rows"]
    assert answer["command_line"] == "optscope why --build --kind include"
    assert row["kept"] and row["file"] == str(project / "a.cpp")
    assert answer["measured"] and not answer["only_estimates"]
    assert answer["apply"] in project.optscope("results").stdout

    # Estimates do not replace measurements, and neither a profile nor a copy is another build.
    project.optscope("why", "--build", "--kind", "schedule")
    project.optscope("profile", "--", "./app", status=None)
    shutil.copy(project / "optscope.db", project / "copy.db")
    assert project.json("results", "-i", "copy.db")["rows"] == saved["rows"]
    elsewhere = {"XDG_CACHE_HOME": str(project.tmp)}
    assert not json.loads(project.optscope("results", "--json", env=elsewhere).stdout)["answers"]

    before = (project / "a.cpp").read_text()
    assert states(project) == ["current"] * 2
    project.run(f"cd / && {answer['apply']}")
    assert "heavy.h" not in (project / "a.cpp").read_text()
    assert states(project) == ["applied"] * 2
    project.write("a.cpp", f"// edited\n{before}")
    assert states(project) == ["outdated"] * 2
    project.record(MAKE, "--update")
    assert states(project) == []

    (file,) = project.path.parent.glob("*-cache/optscope/results/*.db")
    file.write_bytes(file.read_bytes()[:5000])
    assert not project.json("results", "-i", "copy.db")["answers"]


def test_a_change_that_was_dropped_is_no_measured_gain(project):
    registers = HEAVY + 'extern "C" int puts(const char *);\nstatic int said = puts("hello");\n'
    write_program(project, {"heavy.h": registers}, {"a": ('#include "heavy.h"', 1)})
    project.record(MAKE)
    (dropped,) = project.json("why", "--build", "--kind", "include")["rejected"]
    (answer,) = project.json("results")["answers"]
    assert not answer["measured"] and not answer["only_estimates"]
    assert dropped["reason"] in answer["note"]


def test_the_answer_of_bisect_without_a_recording_belongs_to_its_folder(project):
    build = "clang-22 -O2 bisect/main.c bisect/overflow.c -o app"
    said = json.loads(project.optscope("bisect", "--json", "--with", build, "--", "./app").stdout)
    saved = project.json("results")
    keys = ["module", "function", "pass", "line", "lines", "cause", "ir_diff"]
    assert_same_rows(saved["rows"], said["rows"], keys)
    assert saved["answers"][0]["command_line"] == f"optscope bisect --with '{build}' -- ./app"
    assert f"bisect/overflow.c:{said['rows'][0]['line']}" in project.optscope("results").stdout
    project.write("bisect/overflow.c", "int check(int one) { return one - 1; }\n")
    assert saved["rows"][0]["state"] == "current"
    assert project.json("results")["rows"][0]["state"] == "outdated"
    project.record(build)
    assert not project.json("results")["answers"]
