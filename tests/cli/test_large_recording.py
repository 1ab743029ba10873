"""A recording of 50,000 functions keeps digests and indexes. They must never change an answer."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import Project, need_llvm

QUESTIONS = (
    "top --by function -n 7",
    "top --by function -n 7 --module small",
    "top --by template",
    "top --by template --module small0.ll",
    "top --pass DCEPass -n 7",
    "top --pass Analysis -n 7 --offset 3",
    "top --pass DCEPass --module small -n 7",
    "top --by module --pass Pass",
    "top --by package --pass DCEPass",
    "top --function _Z2t1ILi4EEii",
)


def module_text(first, count):
    """Two of three functions are instances of the templates t1 and t2."""
    names = (f"_Z2t{n % 3}ILi{n}EEii" if n % 3 else f"f{n}" for n in range(first, first + count))
    return "".join(f"define i32 @{name}(i32 %x) {{\n  ret i32 %x\n}}\n" for name in names)


def optimize(*names):
    return "; ".join(f"opt-22 -passes=instcombine,dce {name}.ll -o {name}.bc" for name in names)


def check_answers(project):
    shutil.copy(project / "optscope.db", project / "plain.db")
    with closing(sqlite3.connect(project / "plain.db")) as plain:
        assert plain.execute("SELECT count(*) FROM digest WHERE kind = 0").fetchone() == (1,)
        plain.executescript("DELETE FROM digest; DROP INDEX function_by_time")
    for question in QUESTIONS:
        answer = project.json(*question.split())
        assert answer["rows"], question
        assert answer == project.json(*question.split(), "-i", "plain.db"), question


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("large") / "project")
    project.write("large.ll", module_text(0, 49_980))
    project.write("small0.ll", module_text(0, 30))
    project.write("small1.ll", module_text(50_000, 30))
    project.record(optimize("large", "small0", "small1"))
    return project


def copies_of(project):
    rows = project.json("top", "--by", "template")["rows"]
    return {row["template"]: row["copies"] for row in rows}


def test_totals_give_the_same_answers_also_after_an_update(large):
    check_answers(large)
    assert large.summary()["functions"] == 50_040
    assert copies_of(large) == {"t1<>": 16_680, "t2<>": 16_680, "(not a template)": 16_680}
    slowest = large.json("top", "--by", "function", "-n", "7")
    times = large.sql("SELECT self_ns FROM function ORDER BY 1 DESC")
    assert [row["self_ns"] for row in slowest["rows"]] == [row["self_ns"] for row in times[:7]]
    assert slowest["omitted"] == len(times) - 7

    large.write("large.ll", module_text(100, 9))
    large.record(optimize("large"))
    check_answers(large)
    assert copies_of(large) == {"t1<>": 23, "t2<>": 23, "(not a template)": 23}
