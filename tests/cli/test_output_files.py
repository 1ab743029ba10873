"""No command replaces a file that optscope did not make, and each replaces its own."""

import os
import shutil
import sqlite3
import subprocess

import pytest
from harness import OPTSCOPE, Project, need, need_llvm

SOURCE = """void add(float *a, float *b, float **c) {
  for (int i = 0; i < 999; i++)
    a[i] += b[i] + c[i][0];
}
float sum(float *a) {
  float s = 0;
  for (int i = 0; i < 999; i++)
    s += a[i];
  return s;
}
int main(void) { return 0; }
"""
EXPORTS = [
    "remarks-yaml",
    "remarks-bitstream",
    "sarif",
    "time-passes",
    "trace",
    "html",
    "recording",
]

# Each command, with one of the files that it writes.
COMMANDS = {
    **{kind: (f"export {kind} -o out", "out") for kind in EXPORTS},
    "tables": ("export tables -o dir", "dir/schema.sql"),
    "last-table": ("export tables -o dir", "dir/builds.csv.gz"),
    "julia": ("export julia -o dir", "dir/llvm_timings.yaml"),
    "replay": ("replay a.c --object out", "out"),
    "compile": ("compile a.ll --object out -o compile.db", "out"),
    "repro": ("repro add --pass gvn -d dir", "dir/module.ll"),
    "dump": ("dump -d dir --after gvn", "dir/index.tsv"),
    "why": ("why sum --patch out", "out"),
    "probes": ("probes app --rewrite absolute -o out", "out"),
    "notices": ("flags --logs dir clang-22", "dir/optscope-notices"),
    "flags": ("flags --logs dir clang-22", "dir/optscope-llvm-22.so"),
}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("outputs") / "project")
    project.write("a.c", SOURCE)
    project.record("clang-22 -O2 -c a.c")
    project.run(
        "clang-22 -S -emit-llvm a.c; clang-22 -O2 -g -fpseudo-probe-for-profiling a.c -o app"
    )
    return project


@pytest.fixture
def built(project, template):
    for name in ("a.c", "a.o", "a.ll", "app", "optscope.db"):
        shutil.copy(template / name, project / name)
    return project


def files(project):
    return {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}


def assert_refused(project, command, *causes):
    before = files(project)
    message = project.optscope(*command.split(), status=2).stderr
    assert all(cause in message for cause in causes), message
    assert files(project) == before


@pytest.mark.parametrize("name", COMMANDS)
def test_only_earlier_outputs_are_replaced(built, name):
    command, path = COMMANDS[name]
    built.write(path, "mine")
    assert_refused(built, command, path, "--force")
    built.optscope(*command.split(), "--force")
    assert (built / path).read_bytes()[:4] != b"mine"
    built.optscope(*command.split())
    built.write(path, "edited in place")
    assert_refused(built, command, path, "--force")
    assert not list(built.path.rglob(".optscope*"))


def test_a_file_of_the_same_format_or_of_another_kind_is_refused(built):
    built.optscope("replay", "a.c", "--object", "again.o")
    assert (built / "again.o").read_bytes() == (built / "a.o").read_bytes()
    assert_refused(built, "replay a.c --object a.o", "a.o is there already")
    assert_refused(built, "export trace -o again.o", "is not a trace")
    shutil.copy(built / "optscope.db", built / "other.db")
    assert_refused(built, "export trace -o other.db", "other.db is there already")
    with sqlite3.connect(built / "mail.db") as database:
        database.execute("CREATE TABLE mail(text)")
    assert_refused(built, "export recording -o mail.db", "mail.db is there already")
    built.write("lint.sarif", '{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "x"}}}]}')
    assert_refused(built, "export sarif -o lint.sarif", "lint.sarif is there already")
    built.write("own.sarif", built.optscope("export", "sarif").stdout)
    built.optscope("export", "sarif", "-o", "own.sarif")


def test_an_input_is_refused_even_with_force(built):
    os.link(built / "optscope.db", built / "link.db")
    for command in (
        "replay a.c --object optscope.db",
        "export recording -o link.db",
        "why sum --patch optscope.db",
        "compile a.ll --object a.ll",
        "probes app --rewrite absolute -o app",
    ):
        assert_refused(built, f"{command} --force", "is also an input")
    assert_refused(built, "compile a.ll --object same -o ./same", "both the object and")


def test_a_failure_keeps_the_earlier_output(built):
    built.write("bad.ll", "this is not IR")
    for command in ("export tables -o tables", "dump -d ir --after gvn", "export html -o a.html"):
        built.optscope(*command.split())
        before = files(built)
        built.run(f"ulimit -f 1; {OPTSCOPE} {command}", status=2)
        assert files(built) == before
    built.run(f"ulimit -f 1; {OPTSCOPE} dump -d fresh --after-all", status=2)
    assert not list((built / "fresh").iterdir())
    built.optscope("compile", "a.ll", "--object", "out.o")
    assert_refused(built, "compile bad.ll --object out.o", "bad.ll")


def test_an_edited_file_of_a_dump_is_kept(built):
    built.optscope("dump", "-d", "ir", "--after", "gvn")
    edited = next((built / "ir").rglob("*.ll"))
    edited.write_text(edited.read_text() + "; my note\n")
    assert_refused(built, "dump -d ir --after licm", edited.name, "was changed")


def test_links_modes_devices_and_pipes(built):
    trace = built.optscope("export", "trace").stdout
    (built / "link").symlink_to("target")
    built.optscope("export", "trace", "-o", "link")
    (built / "target").chmod(0o600)
    built.optscope("export", "trace", "-o", "link")
    assert (built / "link").is_symlink() and (built / "target").read_text() == trace
    assert (built / "target").stat().st_mode & 0o777 == 0o600
    assert built.optscope("export", "trace", "-o", "/dev/stdout").stdout == trace
    built.run(f"(echo first; {OPTSCOPE} export trace -o /dev/stdout) > log")
    assert (built / "log").read_text() == "first\n" + trace
    built.run(f"{OPTSCOPE} export trace -o $(mktemp)")
    built.optscope("compile", "a.ll", "--object", "/dev/null", "-o", "compile.db")
    os.mkfifo(built / "pipe")
    reader = built.start(["cat", "pipe"], stdout=subprocess.PIPE)
    built.optscope("replay", "a.c", "--object", "pipe")
    assert reader.communicate()[0] == (built / "a.o").read_bytes()


@pytest.mark.parametrize("strip", ["strip", "llvm-strip-22 --strip-all-gnu"])
def test_the_manuals_rewrite_and_strip_runs_twice(built, strip):
    need(strip.split()[0])
    for _ in range(2):
        built.run(f"{OPTSCOPE} probes app --rewrite absolute -o out && {strip} out && ./out")
