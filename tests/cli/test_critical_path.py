"""`top --critical-path`, on a real recording whose times and commands are then set by hand."""

import sqlite3
from contextlib import closing

import pytest
from harness import Project, need_llvm

MS = 10**6


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    need_llvm(22)
    made = Project(tmp_path_factory.mktemp("path") / "project")
    for name in "abcd":
        made.write(f"{name}.c", f"int {'main' if name == 'a' else name}(void) {{ return 0; }}\n")
    made.record("clang-22 -c a.c b.c c.c d.c && clang-22 a.o b.o c.o d.o -o app")
    return made


def path_of(project, jobs, wall_ms, linked_ms=None):
    """A job is its host, its output, its command, its start and its end."""
    with closing(sqlite3.connect(project / "optscope.db")) as database, database:
        (origin,) = database.execute("SELECT start_ns FROM run").fetchone()
        database.execute("UPDATE run SET wall_ns = ?", [wall_ms * MS])
        linked_ns = origin + linked_ms * MS if linked_ms else 0
        database.execute("UPDATE linked_file SET modified_ns = ?", [linked_ns])
        for name, (host, output, command, start, end) in zip("abcd", jobs, strict=True):
            database.execute(
                "UPDATE process SET host = ?, product = ?, command = ?, frontend_command = NULL,"
                " start_ns = ?, wall_ns = ? WHERE subject = ?",
                [host, output, command, origin + start * MS, (end - start) * MS, f"{name}.c"],
            )
    answer = project.json("top", "--critical-path", "--sort", "start_ns:asc")
    assert sum(row["path_ns"] for row in answer["rows"]) == answer["wall_ns"] == wall_ms * MS
    return [(row["subject"], row["path_ns"] // MS, row["waited_for"]) for row in answer["rows"]]


def test_a_compile_waits_for_a_job_slot_and_the_build_for_the_link(project):
    jobs = [
        ("clang", "a.o", "clang", 500, 2000),
        ("clang", "b.o", "clang", 500, 3000),
        ("clang", "c.o", "clang data.o", 2010, 6000),
        ("clang", "d.o", "clang", 3010, 4000),
    ]
    assert path_of(project, jobs, 7000, linked_ms=6900) == [
        ("(other programs)", 500, None),
        ("a.c", 1500, "other programs"),
        ("c.c", 4000, "its turn"),
        ("(other programs, such as the link of app)", 1000, None),
    ]


def test_an_input_counts_before_another_compile_that_ends_as_late(project):
    jobs = [
        ("clang", "out/all.pch", "clang", 10, 2000),
        ("clang", "b.o", "clang", 10, 2020),
        ("clang", "c.o", "clang -include-pch out/all.pch", 2030, 5000),
        ("lld", "app", "ld.lld b.o c.o", 6000, 9000),
    ]
    assert path_of(project, jobs, 9000) == [
        ("a.c", 2000, None),
        ("c.c", 3000, "its input"),
        ("(other programs)", 1000, None),
        ("d.c", 3000, "other programs"),
    ]


def test_a_crate_starts_while_its_dependency_generates_code(project):
    jobs = [
        ("rustc", "deps/a-12", "rustc", 10, 4000),
        ("rustc", "deps/a-123", "rustc", 20, 3000),
        ("rustc", "deps/c-34", "rustc --extern a=/deps/liba-12.rmeta", 1500, 6000),
        ("rustc", "deps/d-56", "rustc --extern c=/deps/libc-34.rlib", 6020, 7000),
    ]
    assert path_of(project, jobs, 7000) == [
        ("a.c", 1500, None),
        ("c.c", 4500, "its input"),
        ("d.c", 1000, "its input"),
    ]
