"""A recorded command has the words that its compiler read from response files.

The oracle is the compiler: the recorded command, run again without the files, must do the same.
"""

import shlex

import pytest
from harness import need, need_rust

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"]


def write(project, name, text, encoding="utf-8"):
    (project / name).parent.mkdir(exist_ok=True)
    mark = "\ufeff" if encoding.startswith("utf-16") else ""
    (project / name).write_bytes((mark + text).encode(encoding))


def recorded_words(project, command, output):
    project.record(f"{command} && rm -r *.rsp", "--quiet")
    made = (project / output).read_bytes()
    (project / output).unlink()
    (again,) = {module["command"] for module in project.top("module")}
    project.run(again)
    assert (project / output).read_bytes() == made
    return shlex.split(again)[1:]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_nested_files_of_clang(project, major, encoding):
    """An inner file is looked for in the working directory, and not beside the outer one."""
    write(project, "sub.rsp/outer", "-O2 @inner.rsp '' -c\r\nmixed.c @twice.rsp", encoding)
    write(project, "sub.rsp/inner.rsp", "-o wrong.o")
    write(project, "inner.rsp", '@twice.rsp -o "é 😀.o"', encoding)
    write(project, "twice.rsp", r"-DA=a\ b")
    words = recorded_words(project, f"clang-{major} @sub.rsp/outer", "é 😀.o")
    assert words == ["-O2", "-DA=a b", "-o", "é 😀.o", "-c", "mixed.c", "-DA=a b"]


@pytest.mark.parametrize("flag", ["--driver-mode=cl", "--rsp-quoting=windows"])
def test_windows_quoting(project, flag):
    project.write("a.c", "const char *a = A, *b = B; int c(void) { return C; }\n")
    write(project, "a.rsp", r'''-DA=\"x\\y\" "-DB=""p q""" -DC='c' -c a.c -o a\b.o''', "utf-16-le")
    no_time_stamp = "/Brepro" if flag.endswith("=cl") else ""
    words = recorded_words(project, f"clang-22 {flag} @a.rsp {no_time_stamp}", "a\\b.o")
    assert words[1:4] == [r'-DA="x\\y"', '-DB="p q"', "-DC='c'"]


def test_a_link_is_named_by_the_output_in_an_inner_file(project, major):
    need(f"ld.lld-{major}")
    project.run(f"clang-{major} -O2 -flto -c mixed.c")
    write(project, "outer.rsp", "-shared mixed.o @inner.rsp")
    write(project, "inner.rsp", "-o 'the library.so'", "utf-16-le")
    recorded_words(project, f"ld.lld-{major} @outer.rsp", "the library.so")
    assert project.module_names() == ["the library.so"]


def test_lld_link_has_windows_quoting(project):
    need("lld-link-22")
    project.write("a.c", "int a(void) { return 1; }\n")
    project.run("clang-22 --target=x86_64-windows-msvc -flto -c a.c")
    write(project, "a.rsp", "/dll /noentry /Brepro /export:a a.o\n/out:it's.dll", "utf-16-le")
    recorded_words(project, "lld-link-22 @a.rsp", "it's.dll")
    assert project.module_names() == ["it's.dll"]


def test_rustc_reads_a_word_from_each_line_and_nests_nothing(project):
    need_rust()
    project.write("a.rs", "pub fn a() {}\n")
    write(project, "a.rsp", "--crate-type=lib\r\n--emit=obj\n-o\n@it's b.rsp\na.rs\n")
    write(project, "it's b.rsp", "wrong.o")
    project.record("rustc @a.rsp")
    assert (project / "@it's b.rsp").exists()
    words = shlex.split(project.top("module")[0]["command"])
    assert words[1:] == ["--crate-type=lib", "--emit=obj", "-o", "@it's b.rsp", "a.rs"]


def test_files_that_cannot_be_expanded_do_no_harm(project):
    """A pipe can be read only once. gcc's cc1 rejects a file that names itself."""
    write(project, "a.rsp", "-c main.c @pipe")
    write(project, "loop.rsp", "@loop.rsp @loop.rsp")
    cc1 = project.run("gcc -print-prog-name=cc1").stdout.strip()
    command = f"mkfifo pipe; echo -O2 > pipe & clang-22 @a.rsp; {cc1} @loop.rsp; rm pipe"
    project.assert_unchanged_by_recording(command, ["main.o"])
    assert project.top("module")[0]["command"].endswith("-c main.c @pipe")
