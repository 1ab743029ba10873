"""Names and sources with bytes that a shell, a terminal or JSON would take for something else."""

import base64
import os
import pty
import re
import shlex
import subprocess

import pytest
from harness import OPTSCOPE, Project, need, need_llvm

LOOP = """float sum(float *a) __asm__("NAME");
float sum(float *a) {
  float s = 0;
  for (int i = 0; i < 999; i++)
    s += a[i];
  return s;
}
"""


def record_named(project, file, function):
    need_llvm(22)
    (project / file).write_text(LOOP.replace("NAME", function))
    project.record(["clang-22", "-O2", "-c", f"./{file}", "-o", "a.o"], "--collect", "+bytes")


@pytest.mark.parametrize(
    "file, function, symbol",
    [
        ("-it's a.c", "-[View draw]", "-[View draw]"),
        ("-caf\udce9 100%.c", r"-\033[1m", "-\033[1m"),
    ],
)
def test_every_next_line_works(project, file, function, symbol):
    record_named(project, file, function)
    project.write("bin/optscope", f'#!/bin/sh\nexec {shlex.quote(OPTSCOPE)} "$@"')
    (project / "bin/optscope").chmod(0o755)
    env = {"PATH": f"{project}/bin:{os.environ['PATH']}"}
    for command in (
        ["why"],
        ["why", "--slow"],
        ["remarks"],
        ["remarks", "--by", "function"],
        ["top", "--by", "module"],
        ["size", "--by", "file"],
        ["history", "--", symbol],
        ["blame", "--", f"{file}:3"],
        ["repro", "--pass", "gvn", "-d", "-a=b", "--", symbol],
    ):
        (line,) = re.findall(r"^Next: (.*)", project.optscope(*command).stdout, re.M)
        done = project.run(f"true; {line}", env=env)
        assert "(no rows)" not in done.stdout and " matches " not in done.stderr, line


def on_terminal(project, command):
    reader, writer = pty.openpty()
    words = [OPTSCOPE, *shlex.split(command)]
    process = project.start(words, {"TERM": "dumb"}, stdout=writer, stderr=subprocess.DEVNULL)
    os.close(writer)
    shown = b""
    with open(reader, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:  # until the last writer is gone
            shown += terminal.read(65536)
    assert process.wait() == 0, command
    return shown


@pytest.fixture(scope="module")
def escapes(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("escapes") / "project")
    record_named(project, "a\033[2J\u009b.c", r"sum\033]0;title\007\302\233")
    return project


@pytest.mark.parametrize(
    "command",
    [
        *(f"{query} {form}" for query in ("top", "remarks", "why") for form in ("--csv", "--json")),
        "sql 'SELECT * FROM remarks' --csv",
        "sql 'SELECT * FROM remarks'",
        "summary",
        "summary --json",
        "why",
        "annotate .c",
        "ir sum",
        "ir sum --asm",
        "export remarks-yaml",
        "export sarif -o /dev/stdout",
        "export trace",
    ],
)
def test_a_terminal_gets_no_control_codes(escapes, command):
    command = command.replace(".c", "'a\033[2J\u009b.c'")
    shown = on_terminal(escapes, command)
    assert re.search(b"title|2J", shown)
    assert not re.search(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\xc2[\x80-\x9f]", shown)


def test_csv_in_a_pipe_has_the_exact_name(escapes):
    assert "sum\033]0;title\007" in escapes.optscope("top", "--by", "function", "--csv").stdout


SUM = b"""float sum(float *a) {%s
  float s = 0;%s
  for (int i = 0; i < 999; i++)%s
    s += a[i];
  return s;
}
"""
COPY = b"""/*%s*/
void copy(int *a, int *b, int *c) {%s
  for (int i = 0; i < 999; i++) a[i] = b[c[i]] * 3 + b[i];
}
"""
NOTE = b" /* caf\xe9 */"


def verdict(project, source):
    need_llvm(22)
    need("patch")
    (project / "a.c").write_bytes(source)
    project.record("clang-22 -O2 -march=skylake -c a.c")
    (row,) = project.json("why", "a.c", "--loops", "--patch", "fix.patch")["rows"]
    assert base64.b64decode(row["patch_base64"]) == (project / "fix.patch").read_bytes()
    return row


def assert_fixed(project, source):
    assert (project / "a.c").read_bytes().count(NOTE) == source.count(NOTE)
    compiled = project.run("clang-22 -O2 -march=skylake -c a.c -Rpass=loop-vectorize")
    assert "vectorized loop" in compiled.stderr


@pytest.mark.parametrize(
    "source",
    [SUM % (b"", NOTE, b""), SUM % (NOTE, NOTE, NOTE), COPY % (b"\xe9", b"")],
    ids=["above", "all around", "beside a changed line"],
)
def test_the_json_patch_applies_to_a_latin1_source(project, source):
    project.run("patch -p1 --fuzz=0", input=verdict(project, source)["patch"])
    assert_fixed(project, source)


def test_the_patch_file_applies_where_the_changed_line_is_latin1(project):
    source = COPY % (b"", NOTE)
    assert "café" in verdict(project, source)["patch"]
    assert "--patch FILE" in project.optscope("why", "a.c").stdout
    project.run("patch -p1 --fuzz=0 < fix.patch")
    assert_fixed(project, source)
