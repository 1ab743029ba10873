"""What leaves the machine in an export. The tests search the decoded contents for the secret."""

import base64
import gzip
import re
import sqlite3
import zlib
from contextlib import closing

import pytest
from harness import Project, need, need_llvm, need_rust

SECRET = "hunter2"
SOURCE = """float sum(float *a) { // a_private_comment
  float s = 0;
  for (int i = 0; i < 999; i++)
    s += a[i];
  return s;
}
"""
COMMAND = (
    f"""TOKEN={SECRET} make -s lower={SECRET} level={SECRET} URL=https://me:{SECRET}@host/a.c"""
    f""" CFLAGS="-O2 -DKEY={SECRET} -march=x86-64-v2" && true -D KEY={SECRET} /DKEY={SECRET}"""
    f""" -DKEY:STRING={SECRET} --cfg 'key="{SECRET}"' --cfg {SECRET} --env-set K={SECRET}"""
    f""" --token {SECRET} --password={SECRET} -p{SECRET} {SECRET}== -Clink-arg=-DK={SECRET}"""
    f""" "A=b {SECRET}" B=$(echo {SECRET} {SECRET}) -DK="a -f{SECRET}" 'a\\' -DQ='b -f{SECRET}'"""
)
MAKEFILE = f"""all:
\tclang-22 $(CFLAGS) -D A={SECRET} -Wp,-DB={SECRET} --define-macro C={SECRET} \
--define-macro=D={SECRET} -Xclang -DE={SECRET} -Xpreprocessor -DF={SECRET} '-DG(x)={SECRET}' \
@flags -mllvm -inline-threshold=500 -ffp-contract=fast -c a.c
"""


def decoded(project, name):
    """All that a reader of this file, or of the files in this folder, can get at."""
    path = project / name
    if path.is_dir():
        return b"".join(decoded(project, file) for file in path.iterdir())
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        return gzip.decompress(data)
    for question, answer in re.findall(rb'data-question="([^"]*)">([^<]*)</script>', data):
        data += base64.b64decode(question) + zlib.decompress(base64.b64decode(answer))
    if data.startswith(b"SQLite"):
        data += b"".join(unpacked(project, blob) for blob in blobs(path))
    return data


def blobs(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA freelist_count").fetchone() == (0,)
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        cells = [
            c for (t,) in tables for row in database.execute(f"SELECT * FROM {t}") for c in row
        ]
    return [cell for cell in cells if isinstance(cell, bytes) and cell[:4] == b"\x28\xb5\x2f\xfd"]


def unpacked(project, blob):
    (project / "blob.zst").write_bytes(blob)
    project.run("zstd -qdf blob.zst")
    data = (project / "blob").read_bytes()
    return project.run("llvm-dis-22 blob -o -").stdout.encode() if data[:2] == b"BC" else data


def export(project, kind, *options):
    said = project.optscope("export", kind, "-o", kind, *options).stderr.splitlines()[-1]
    assert said.startswith(f"optscope: {kind} holds ")
    return decoded(project, kind), said


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    need_llvm(22)
    need("make", "zstd")
    project = Project(tmp_path_factory.mktemp("sharing") / "project")
    project.write("a.c", SOURCE)
    project.write("flags", f"-DH={SECRET}")
    project.write("Makefile", MAKEFILE)
    project.record(["env", f"TOKEN={SECRET}", "sh", "-c", COMMAND], "--collect", "+ir,bytes")
    return project


@pytest.mark.parametrize("kind", ["html", "trace", "tables", "recording"])
def test_command_lines_keep_their_flags_and_lose_their_values(built, kind):
    data, said = export(built, kind)
    assert SECRET.encode() not in data and "command lines, without the values" in said
    assert b"TOKEN=... make" in data and b"-O2 -DKEY=... -march=x86-64-v2" in data
    assert kind == "html" or b"-mllvm -inline-threshold=500 -ffp-contract=fast -c a.c" in data
    data, said = export(built, kind, "--without", "commands")
    assert b"TOKEN" not in data and b"-march" not in data and "no command lines" in said
    data, said = export(built, kind, "--with", "commands")
    assert f"TOKEN={SECRET}".encode() in data and "whole command lines" in said


@pytest.mark.parametrize(
    "kind", ["sarif", "remarks-yaml", "remarks-bitstream", "time-passes", "julia"]
)
def test_the_other_exports_hold_no_command_and_no_source(built, kind):
    data, said = export(built, kind, "--without", "sources,commands")
    assert data and not re.search(f"{SECRET}|TOKEN|a_private_comment".encode(), data)
    assert said.endswith("no source text; no bitcode or IR; no command lines")


@pytest.mark.parametrize("kind", ["html", "recording"])
def test_without_sources_there_is_no_program(built, kind):
    program = re.compile(rb"a_private_comment|s \+= a|fadd contract")
    data, said = export(built, kind)
    assert b"a_private_comment" in data and "the text of" in said
    data, said = export(built, kind, "--without", "sources", "--without", "commands")
    assert not program.search(data) and "no source text; no bitcode" in said


def test_bitcode_is_there_if_it_is_asked_for_by_name(built):
    data, said = export(built, "recording", "--without", "sources", "--with", "inputs")
    assert b"fadd contract" in data and b"a_private_comment" not in data
    assert "no source text; the bitcode of 1 module; no IR" in said
    assert built.json("replay", "-i", "recording")["rows"][0]["exact"]


@pytest.mark.parametrize(
    "flags, secret",
    [
        ("-g -grecord-command-line -DUNUSED=zq", "UNUSED=zq"),
        ("-frecord-command-line -DUNUSED=zq", "UNUSED=zq"),
        ("-g -fdebug-macro -DUNUSED=zq", ': "zq"'),
        ("-fembed-bitcode=all -DUNUSED=zq", "UNUSED=zq"),
        ("""'-DKEY="hunter2"'""", "hunter2"),
        ("""'-DKEY="hunter-2"'""", "hunter-2"),
        ("""'-DKEY="hünter2"'""", "nter2"),
        ("""'-DKEY="üzqz"'""", "zqz\\00"),
        ("""'-DKEY="zqz"'""", "zqz\\00"),
        ("""'-DKEY="z-q"'""", "z-q\\00"),
    ],
)
def test_values_in_bitcode_and_ir(project, major, flags, secret):
    """`secret` has some context, since three bytes may occur by chance in compressed data."""
    need("zstd")
    project.write("a.c", '#ifndef KEY\n#define KEY ""\n#endif\nconst char *f() { return KEY; }')
    project.write("b.c", SOURCE)
    project.record(f"clang-{major} -O2 {flags} -c a.c && clang-{major} -O2 -DOTHER=unused -c b.c")
    data, said = export(project, "recording")
    assert secret.encode() not in data and b"fadd" in data
    for command in ("dump --after globalopt --module-scope", "repro f --pass instcombine"):
        folder = command.split()[0]
        done = project.optscope(*command.split(), "-d", folder)
        assert f"{folder} holds your program's IR" in done.stdout
        assert secret.encode() not in decoded(project, folder)
        for file in (project / folder).rglob("*.ll"):
            project.run([f"opt-{major}", "-disable-output", file])
    if "embed" not in flags:  # which Linux's clang gives no arguments to store
        project.optscope(*"dump --after globalopt --module-scope -d dump --with commands".split())
        assert secret.encode() in decoded(project, "dump")


def test_a_variable_that_rust_compiles_in(project):
    need_rust()
    project.write("a.rs", '#[no_mangle] pub fn f() -> &\'static str { env!("TOKEN") }')
    project.write("b.rs", '#[no_mangle] pub fn f() -> &\'static str { "feature-one" }')
    rustc = """rustc -O --crate-type lib -C codegen-units=1 --cfg 'feature="feature-one"'"""
    project.record(f"TOKEN={SECRET} {rustc} a.rs && {rustc} b.rs")
    data, _ = export(project, "recording")
    assert SECRET.encode() not in data and b'c"feature-one"' in data


def test_an_inherited_variable_that_rust_compiles_in(project):
    need_rust()
    project.write("a.rs", '#[no_mangle] pub fn f() -> &\'static str { env!("TOKEN") }')
    project.env["TOKEN"] = SECRET
    project.record("rustc -O --crate-type lib --emit dep-info,link a.rs")
    assert SECRET.encode() in export(project, "recording", "--with", "inputs")[0]
    assert SECRET.encode() not in export(project, "recording")[0]


def test_a_link_has_the_values_of_its_compiles(project):
    need_llvm(22)
    need("ld.lld-22", "zstd")
    project.write("a.c", "int main() {}")
    project.run(f"clang-22 -O2 -flto -g -grecord-command-line -DKEY={SECRET} -c a.c")
    project.record("clang-22 -O2 -flto -fuse-ld=lld a.o")
    assert SECRET.encode() in export(project, "recording", "--with", "inputs")[0]
    assert SECRET.encode() not in export(project, "recording")[0]


def test_the_comment_for_a_pull_request(project):
    need_llvm(22)
    project.write("a.c", SOURCE)
    project.record("clang-22 -O2 -ffast-math -c a.c", "-o", "old.db")
    project.record(f"clang-22 -O2 '-DKEY=a -f{SECRET}' -c a.c", "-o", "new.db")
    comment = project.optscope("diff", "old.db", "new.db", "--markdown").stdout
    assert "-ffast-math" in comment and SECRET not in comment
