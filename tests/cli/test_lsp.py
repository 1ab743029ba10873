"""`optscope lsp`, through the protocol. test_lsp_neovim.py has a real editor."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import OPTSCOPE, Project, need, need_julia, need_llvm, need_rust, unavailable, wait_for
from lsp_session import Client, editor_in, position, span

HEADER = """#include <stdio.h>
struct image { unsigned char *pixels; int count; };
void brighten(struct image *image, int amount);
float total(const float *values, int count);
"""
BRIGHTEN = """void brighten(struct image *image, int amount) {
  for (int i = 0; i < image->count; i++)
    image->pixels[i] += amount;
}
"""
SOURCE = f"""#include "image.h"
#include <math.h>

{BRIGHTEN}
static int twice(int x) {{ return 2 * x; }}

void fill(int *restrict to, int count) {{
  /* é😀 */ for (int j = 0; j < count; j++) to[j] = /* 漢😀 */ twice(j);
  puts("filled");
}}

float total(const float *values, int count) {{
  float sum = 0;
  for (int i = 0; i < count; i++)
    sum += values[i];
  return sum;
}}

void roots(float *restrict to, const float *restrict from, int count) {{
  for (int k = 0; k < count; k++)
    to[k] = sqrtf(from[k]);
}}
"""
MAIN = """#include "image.h"
int main(void) {
  static unsigned char pixels[1 << 16];
  struct image image = {pixels, sizeof pixels};
  for (int frame = 0; frame < 2000; frame++)
    brighten(&image, 3);
  printf("%d\\n", pixels[7]);
}
"""
HOT_LOOP = "for (int i = 0; i < image->count; i++)"
SUM_LOOP = "for (int i = 0; i < count; i++)"
ROOTS_LOOP = "for (int k = 0; k < count; k++)"
FOLDER = "my source ü#%41"
BUILD = f"clang-22 -O2 -gline-tables-only '../{FOLDER}/image.c' '../{FOLDER}/main.c' -lm -o app"


def record_in_build(project, *flags):
    """Out of the tree, with a name that a URI must escape."""
    for name, text in ("image.h", HEADER), ("image.c", SOURCE), ("main.c", MAIN):
        project.write(f"{FOLDER}/{name}", text)
    (project / "build").mkdir(exist_ok=True)
    project.run(f"cd build && {OPTSCOPE} record {' '.join(flags)} -- {BUILD}")
    return project / FOLDER / "image.c"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("lsp") / "project")
    project.source = record_in_build(project, "--collect", "+frontend")
    done = project.run(f"cd build && {OPTSCOPE} profile -- ./app", status=None)
    if done.returncode:
        unavailable(f"sampling ({done.stderr.strip()})")
    return project


def rows(built, *words):
    return built.json(*words, "-i", "build/optscope.db")["rows"]


def lines_with_hints(editor):
    return [line for line, _ in editor.hints()]


def is_vectorized(project, text, loop, flags=""):
    """By clang's own report."""
    path = project.path.parent / "edited.c"
    path.write_bytes(text.encode())
    line = text[: text.index(loop)].count("\n") + 1
    command = f"clang-22 -O2 {flags} -I'{FOLDER}' -Rpass=loop-vectorize -S -o /dev/null {path}"
    return f"edited.c:{line}:" in project.run(command).stderr


# ---- Hover, hints and lenses


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_a_hover_is_on_the_loop_or_the_callee_in_each_encoding(built, encoding):
    with editor_in(built, "--hints", "all", encoding=encoding) as editor:
        editor.visit(built.source)
        editor.replace("/* 漢😀 */ twice", "/* 漢😀 */ twice")  # which a wrong offset would garble
        call = editor.ask("hover", position=editor.find("wice(j)"))
        assert call["contents"]["value"].startswith("**Inlined:** call of `twice` in `fill`")
        assert call["range"] == {"start": editor.find("twice(j)"), "end": editor.find("(j);")}
        assert editor.hover("for (int j").startswith("**Vectorized:** loop in `fill`")
        assert editor.hover(" for (int j") is None and editor.hover("float sum") is None
        assert editor.hover("puts").startswith("**Not inlined:** call of `puts`")
        assert (SOURCE.splitlines()[11].strip(), "twice inlined, no samples") in editor.hints()


def test_a_hover_agrees_with_why_and_annotate(built):
    annotated = {row["line"]: row["remarks"] for row in rows(built, "annotate", "image.c")}
    verdicts = rows(built, "why", "image.c", "--try", "0")
    total = built.json("top", "--hot", "-i", "build/optscope.db")["rows"]
    total = sum(row["samples"] for row in total)
    assert len(verdicts) == 5
    with editor_in(built, encoding="utf-8") as editor:
        editor.visit(built.source)
        for row in verdicts:
            at = position(row["line"] - 1, row["column"] - 1)
            text = editor.ask("hover", position=at)["contents"]["value"].replace("\\", "")
            (outcome,) = re.findall(r"^\*\*([\w ]+):\*\* (?:loop|call) ", text, re.M)
            assert outcome.lower().replace(" ", "-") == row["outcome"]
            assert row["outcome"] in [remark["outcome"] for remark in annotated[row["line"]]]
            assert row["cause"] in text
            share = f"{100 * row['samples'] / total:.1f}% of samples"
            assert (share if row["samples"] else "no samples") in text


def test_hints_are_only_on_hot_misses_unless_more_are_asked_for(built):
    for arguments, expected in [
        ([], [HOT_LOOP]),
        (["--hints", "missed"], [HOT_LOOP, SUM_LOOP, ROOTS_LOOP]),
        (["--hints", "none"], []),
    ]:
        with editor_in(built, *arguments) as editor:
            editor.visit(built.source)
            assert lines_with_hints(editor) == expected
            assert editor.ask("inlayHint", range=span(6, 12)) == []
    assert "takes hot, missed" in built.optscope("lsp", "--hints", "some", status=2).stderr


def nanoseconds(title):
    number, unit = re.search(r"([\d.]+) (ns|.s|s)\b", title).groups()
    return float(number) * {"ns": 1, "ms": 1e6, "s": 1e9}.get(unit, 1e3)


def test_lenses_give_the_costs_of_top(built):
    functions = {row["function"]: row["function_ns"] for row in rows(built, "top", "--inclusive")}
    includes = {row["header"].split("/")[-1]: row for row in rows(built, "top", "--includes")}
    with editor_in(built) as editor:
        editor.visit(built.source)
        editor.replace("#include <math.h>", "#include <stddef.h>\n\n#include <math.h>")
        lenses = editor.lenses()
        defined = {re.search(r"(\w+)\(", line)[1]: lenses[line] for line in lenses if "(" in line}
        assert defined.keys() == {"brighten", "twice", "fill", "total", "roots"}
        for name, lens in defined.items():
            assert nanoseconds(lens["title"]) == pytest.approx(functions[name], rel=0.01)
        assert "#include <stddef.h>" not in lenses
        lens = lenses["#include <math.h>"]
        assert nanoseconds(lens["title"]) == pytest.approx(includes["math.h"]["total_ns"], rel=0.01)
        editor.request("workspace/executeCommand", **lens)
        assert "math.h" in editor.messages()[-1]

        editor.visit(built / FOLDER / "image.h")  # no remark points to it
        (lens,) = editor.lenses().values()
        assert lens["title"].endswith("in 2 compiles")
        expected = includes["stdio.h"]["total_ns"]
        assert nanoseconds(lens["title"]) == pytest.approx(expected, rel=0.01)


def test_top_can_be_narrowed_as_the_lenses_need(built):
    everything = rows(built, "top", "--inclusive")
    expected = [row for row in everything if (row["file"] or "").endswith("main.c")]
    assert rows(built, "top", "--inclusive", "--file", "main.c") == expected != []
    narrowed = rows(built, "top", "--includes", "--module", "main.c")
    assert {row["modules"] for row in narrowed} == {1}
    assert not any(row["header"].endswith("math.h") for row in narrowed)


# ---- Following the text


def test_hints_follow_edits_or_vanish(built):
    with editor_in(built, "--hints", "missed") as editor:
        editor.visit(built.source, "// The file has changed on the disk.\n\n" + SOURCE)
        editor.replace(f"  {SUM_LOOP}", f"  // a comment\n  {SUM_LOOP}")
        assert lines_with_hints(editor) == [HOT_LOOP, SUM_LOOP, ROOTS_LOOP]
        editor.replace("  // a comment\n", "")
        editor.replace("k < count", "k <= count")
        editor.replace("sum += ", "sum *= ")
        assert editor.hover("for (int k") is None
        assert editor.hints()[1:] == [
            (SUM_LOOP, "not vectorized (float-order), no samples, before your edit")
        ]
        assert editor.actions(SUM_LOOP) == [] and not editor.sent(r"\$/progress")
        editor.replace(BRIGHTEN, BRIGHTEN + BRIGHTEN)
        assert lines_with_hints(editor) == [SUM_LOOP]
        change = [{"text": SOURCE}]
        editor.notify("textDocument/didChange", textDocument=editor.document, contentChanges=change)
        editor.texts[editor.path] = SOURCE
        assert lines_with_hints(editor) == [HOT_LOOP, SUM_LOOP, ROOTS_LOOP]


@pytest.mark.parametrize("odd", [rb"\u0000", rb"\\u0000", b"\xe9"])
def test_an_edit_with_a_nul_or_a_stray_byte_is_followed(built, odd):
    with editor_in(built) as editor:
        editor.visit(built.source)
        change = {"range": span(0, 0), "text": "// ODD\n\n"}
        params = {"textDocument": editor.document, "contentChanges": [change]}
        body = json.dumps({"method": "textDocument/didChange", "params": params})
        body = body.encode().replace(b"ODD", odd)
        editor.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        editor.texts[editor.path] = change["text"] + SOURCE
        assert lines_with_hints(editor) == [HOT_LOOP]


def test_a_lambda_has_its_own_name_and_a_header_is_the_users_if_one_compile_says_so(project):
    need_llvm(22)
    project.write("in/h.h", "inline int shared(int x) { return 3 * x; }\n")
    for name in "ab":
        text = f"int {name}(int x) {{ return [&] {{ return shared(x); }}(); }}\n"
        project.write(f"{name}.cpp", "#include <h.h>\n" + text)
    project.record("clang++-22 -O2 -c -isystem in a.cpp && clang++-22 -O2 -c -Iin b.cpp")
    with editor_in(project, "--hints", "all") as editor:
        editor.visit(project / "a.cpp")
        labels = {label for _, label in editor.hints()}
        assert labels == {"shared inlined", "a::$_0::operator() inlined"}
    everything = project.json("top", "--inclusive")["rows"]
    expected = [row for row in everything if row["file"] == "in/h.h"]
    assert project.json("top", "--inclusive", "--file", "h.h")["rows"] == expected != []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_a_file_with_crlf_and_another_encoding_is_read_and_fixed(project, encoding):
    need_llvm(22)
    text = "static int one(void) { return 1; } int f(void) { /* é */ return one(); }\n"
    text += HEADER.replace("int amount);", "int amount); // é") + BRIGHTEN.rstrip()
    text = text.replace("\n", "\r\n").replace("\n  ", "\n\t")
    (project / "a.c").write_bytes(text.encode(encoding))
    project.record("clang-22 -O2 -c a.c")
    project.optscope("why", "a.c", "--patch", "fix.patch")
    project.run("patch --binary -p1 -o fixed.c <fix.patch")
    with editor_in(project) as editor:
        for mark in "", "\ufeff":  # editors differ in whether they send it
            editor.visit(project / "a.c", mark + text)
            call = editor.ask("hover", position=editor.find("one();"))
            assert call["range"]["start"] == editor.find("one();")
            (action,) = editor.actions(HOT_LOOP)
            fixed = (project / "fixed.c").read_bytes().decode(encoding)
            assert editor.edited(action) == {project / "a.c": mark + fixed}
            assert f"\t{HOT_LOOP}\n" in editor.hover(HOT_LOOP)  # in its patch


def test_a_call_in_rust_is_placed_after_wide_characters(project):
    need_rust()
    text = "fn twice(x: u32) -> u32 { x.wrapping_add(x) }\n"
    project.write("a.rs", text + "#[no_mangle]\npub fn f(x: u32) -> u32 { /* 漢字 */ twice(x) }\n")
    command = "RUSTC_BOOTSTRAP=1 rustc -O -Zinline-mir=no -Cdebuginfo=1 --emit=obj --crate-type=lib"
    project.record(f"{command} a.rs")
    with editor_in(project) as editor:
        editor.visit(project / "a.rs")
        call = editor.ask("hover", position=editor.find("twice(x) }"))
        assert call["range"]["start"] == editor.find("twice(x) }")


def test_a_file_is_found_through_links_and_after_a_move(built, tmp_path):
    (tmp_path / "link").symlink_to(built.path)
    shutil.copytree(built / FOLDER, tmp_path / "moved" / FOLDER)
    (tmp_path / "moved/out").mkdir()
    shutil.copy(built / "build/optscope.db", tmp_path / "moved/out")
    for folder in tmp_path / "link", tmp_path / "moved":
        with editor_in(built, folder=folder) as editor:
            editor.visit(folder / FOLDER / "image.c")
            assert lines_with_hints(editor) == [HOT_LOOP]
            (action,) = editor.actions(HOT_LOOP)
            assert folder / FOLDER / "image.c" in editor.edited(action)
            editor.visit(folder / "image.c", SOURCE)  # the build never saw this one
            assert editor.hints() == []


def test_a_recording_may_come_change_break_and_go(project):
    need_llvm(22)
    (project / "real").mkdir()
    (project / "link").symlink_to("real")
    project.write("real/a.c", HEADER + BRIGHTEN)
    compile_it = "clang-22 -O2 -c link/a.c"
    with editor_in(project, "--hints", "all", refreshes=True) as editor:
        editor.visit(project / "real/a.c")
        assert editor.hover(HOT_LOOP) is None and "no recording yet" in editor.messages()[0]
        project.record(compile_it)
        editor.wait_for("workspace/inlayHint/refresh")
        assert editor.hover(HOT_LOOP).startswith("**Not vectorized")

        editor.replace("*image, int amount) {", "*restrict image, int amount) {")
        project.write("real/a.c", editor.text)
        project.record(compile_it)
        editor.wait_for("workspace/codeLens/refresh")
        assert editor.hover(HOT_LOOP).startswith("**Vectorized")

        project.record("clang-22 -O2 -c real/a.c && false", "--no-sources", status=1)
        assert editor.hover(HOT_LOOP) is None and editor.hints() == []
        shown = "\n".join(params["message"] for params in editor.sent("window/showMessage"))
        assert "no usable text of" in shown and "ended with exit status 1" in shown

        project.write("optscope.db", "not a recording")
        assert editor.hover(HOT_LOOP) is None
        assert "optscope.db: not an optscope recording" in editor.messages()[-1]
        (project / "optscope.db").unlink()
        assert editor.lenses() == {}


# ---- Code actions


def test_a_fix_lands_on_the_edited_buffer_and_works(built):
    with editor_in(built) as editor:
        editor.visit(built.source)
        editor.replace("\nvoid brighten", "\n// é😀\n\nvoid brighten")
        editor.replace(f"  {SUM_LOOP}", f"  // a comment\n  {SUM_LOOP}")
        assert editor.actions(HOT_LOOP, triggerKind=2) == []
        assert editor.actions(HOT_LOOP, only=["source.organizeImports"]) == []
        assert editor.actions("sum += values") == []  # inside a cold loop
        assert not editor.sent(r"\$/progress")

        for part, loop in ("pixels[i] +=", HOT_LOOP), (SUM_LOOP, SUM_LOOP):
            (action,) = editor.actions(part)
            fixed = editor.edited(action)[built.source]
            assert is_vectorized(built, fixed, loop)
            assert not is_vectorized(built, editor.text, loop)
            assert "Promise: " in action["title"] and "**Verified:**" in editor.hover(loop)
            assert editor.actions(part, triggerKind=2) == [action]
            editor.replace(editor.text, fixed)
            assert editor.actions(part) == []  # it is not offered twice
        assert "edited since" in editor.hover(HOT_LOOP)  # whose function has `restrict` now
        kinds = [params["value"]["kind"] for params in editor.sent(r"\$/progress")]
        assert kinds == ["begin", "end"] * 2

        (action,) = editor.actions(ROOTS_LOOP)
        editor.request("workspace/executeCommand", **action["command"])
        assert "edit" not in action and "`-fno-math-errno`" in editor.messages()[-1]
        assert is_vectorized(built, SOURCE, ROOTS_LOOP, "-fno-math-errno")
    assert built.source.read_text() == SOURCE


def test_an_editor_that_does_not_say_who_asked_gets_a_command(built):
    with editor_in(built) as editor:
        editor.visit(built.source, "// new\n" + SOURCE)
        (action,) = editor.actions(HOT_LOOP, triggerKind=None)
        assert action["title"] == "Try fixes (runs your compiler)"
        assert editor.hover(HOT_LOOP) and not editor.sent(r"\$/progress")
        assert editor.try_fixes(action).endswith("Ask for code actions there again")
        (action,) = editor.actions(HOT_LOOP, triggerKind=None)
        assert action["title"].startswith("Verified: ")
        for line in -1, 0, 2**63 - 1:
            arguments = [editor.document["uri"], line]
            editor.request(
                "workspace/executeCommand", command="optscope.tryFixes", arguments=arguments
            )
            assert "nothing to try" in editor.messages()[-1]


def test_no_line_is_put_between_a_loop_and_what_now_leads_to_it(built):
    with editor_in(built) as editor:
        for above, count in ("sum = 1;", 1), ("#pragma omp simd", 0), ("if (count) // some", 0):
            editor.visit(built.source, SOURCE.replace(SUM_LOOP, f"{above}\n  {SUM_LOOP}"))
            assert editor.hover(SUM_LOOP) and len(editor.actions(SUM_LOOP)) == count


def test_nothing_is_run_for_a_recording_from_elsewhere(built, tmp_path):
    """Without this user's cache, there is no proof of who recorded it."""
    need("strace")
    log = tmp_path / "log"
    command = ["strace", "-f", "-qq", "-o", log, "-e", "trace=execve", OPTSCOPE, "lsp"]
    env = {"XDG_CACHE_HOME": str(tmp_path), "ASAN_OPTIONS": "detect_leaks=0"}
    client = Client(built.start(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    client.initialize(built.path, {})
    document = client.open(built.source, SOURCE)
    assert client.request("textDocument/codeLens", textDocument=document)
    assert client.request("textDocument/inlayHint", textDocument=document)
    for context in {}, {"triggerKind": 1}:
        params = {"textDocument": document, "range": span(4, 4), "context": context}
        assert client.request("textDocument/codeAction", **params) == []
    arguments = [document["uri"], 4]
    client.request("workspace/executeCommand", command="optscope.tryFixes", arguments=arguments)
    hover = client.request("textDocument/hover", textDocument=document, position=position(4, 3))
    assert hover["contents"]["kind"] == "plaintext"
    assert "you did not record this" in hover["contents"]["value"]
    assert client.shut_down() == 0
    assert log.read_text().count("execve(") == 1


def test_a_compile_blocks_nothing_and_can_be_cancelled(project):
    """The source includes a named pipe, on which the compiler waits."""
    need_llvm(22)
    project.write("slow.h", "")
    project.write("a.c", '#include "slow.h"\n' + HEADER + BRIGHTEN)
    project.record("clang-22 -O2 -c a.c")
    (project / "slow.h").unlink()
    os.mkfifo(project / "slow.h")

    def open_pipe():
        try:
            pipes.append(os.open(project / "slow.h", os.O_WRONLY | os.O_NONBLOCK))
        except OSError:  # no process reads it
            return False
        return True

    pipes = []
    with editor_in(project) as editor:
        editor.visit(project / "a.c")
        request = editor.start_actions(HOT_LOOP)
        wait_for(open_pipe)
        assert editor.hover(HOT_LOOP).startswith("**Not vectorized")
        waiting = [request, editor.start_actions(HOT_LOOP, triggerKind=2)]  # as VS Code does
        editor.hover(HOT_LOOP)
        if request in editor.responses:  # its patience has run out
            editor.response(waiting[1])
            waiting = [editor.start_actions(HOT_LOOP)]
        for each in waiting:
            editor.notify("$/cancelRequest", id=each)
            assert editor.response(each)["error"]["code"] == -32800
        wait_for(lambda: not open_pipe() or os.close(pipes.pop()))
        wait_for(lambda: not any(project.tmp.iterdir()))

        request = editor.start_actions(HOT_LOOP)
        editor.replace("#include", "\n#include")
        assert editor.response(request)["error"]["code"] == -32801
    assert not any(project.tmp.iterdir())
    os.close(pipes.pop())


@pytest.mark.matrix
def test_what_tune_kept_is_offered(project):
    need_llvm(22)
    source = record_in_build(project)
    project.run(f"cd build && {OPTSCOPE} tune --budget 60s -- ./app")
    with editor_in(project) as editor:
        editor.visit(source)
        editor.replace("#include <math.h>", "#include <math.h>\n// new")
        action = editor.actions(HOT_LOOP, triggerKind=2)[0]
        assert re.match(r"Measured, \d+\.\d\dx: ", action["title"])
        assert is_vectorized(project, editor.edited(action)[source], HOT_LOOP)
        assert "**Timed:**" in editor.hover(HOT_LOOP)
        editor.replace("+= amount", "-= amount")
        assert editor.actions(HOT_LOOP) == []


# ---- Bad input


def test_text_from_a_recording_stays_text(project):
    need_llvm(22)
    need("cmark")
    name = "`<img src=a>`<http://b>**c**``[d]`"
    project.write("a.c", f'int g(void) __asm__("{name}");\nint f(void) {{ return g() + 1; }}\n')
    project.record("clang-22 -O2 -c a.c")
    with editor_in(project) as editor:
        editor.visit(project / "a.c")
        html = project.run(["cmark", "--unsafe"], input=editor.hover("g() +")).stdout
    assert set(re.findall(r"<(\w+)", html)) == {"p", "strong", "code"}
    assert "&lt;img src=a&gt;" in html and "**c**" in html


def test_the_life_cycle_and_malformed_requests(built):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    client = Client(built.start([OPTSCOPE, "lsp", "--stdio"], **pipes))

    def code(method):
        return client.response(client.start(method))["error"]["code"]

    assert code("textDocument/hover") == -32002
    assert client.request("initialize")["capabilities"]["positionEncoding"] == "utf-16"
    assert (code("initialize"), code("$/other")) == (-32600, -32601)
    assert code("workspace/executeCommand") == -32602
    document = client.open(built.source, SOURCE)
    client.notify("textDocument/didOpen", textDocument={"uri": "untitled:1", "text": ""})
    for odd in None, "x", -1, 2**40, 2**63 - 1, 1.5, [], {}:
        at = {"line": odd, "character": odd}
        for method in "hover", "inlayHint", "codeLens", "codeAction":
            for named in document, {"uri": odd}, odd:
                params = {"position": at, "range": {"start": at, "end": at}, "context": odd}
                client.request(f"textDocument/{method}", textDocument=named, **params)
        changes = [{"range": {"start": at, "end": odd}, "text": odd}, odd]
        client.notify("textDocument/didChange", textDocument=document, contentChanges=changes)
        client.notify("$/cancelRequest", id=odd)
    client.request("shutdown")
    assert code("textDocument/hover") == -32600
    client.notify("exit")
    assert client.server.wait() == 0
    built.optscope("lsp", input="", status=1)  # the client left without `shutdown`


@pytest.mark.matrix
def test_a_script_is_run_only_when_the_user_asks(project):
    need_julia()
    loop = "for i in eachindex(values)"
    text = f"function total(values)\n    sum = 0.0\n    {loop}\n        sum += values[i]\n    end\n"
    project.write("a.jl", text + "    sum\nend\nprintln(total(rand(100)))\n")
    project.record("julia --startup-file=no a.jl")
    with editor_in(project, "--hints", "missed") as editor:
        editor.visit(project / "a.jl")
        assert loop in lines_with_hints(editor)
        assert "**Not vectorized:** loop" in editor.hover(loop)
        assert editor.lenses()["function total(values)"]["title"].startswith("compiles in")
        (action,) = editor.actions(loop)
        assert action["title"] == "Try fixes (runs your script)" and not editor.sent(r"\$/progress")
        editor.try_fixes(action)
        (action,) = editor.actions(loop)
        assert "@simd for" in editor.edited(action)[project / "a.jl"]


def test_under_pgo_the_counts_say_what_is_hot(project):
    need_llvm(22)
    project.write("image.h", HEADER)
    project.write("image.c", SOURCE)
    project.write(
        "main.c", MAIN.replace("2000", "20").replace("  printf", "  total(0, 0);\n  printf")
    )
    project.run("clang-22 -O2 -fprofile-generate=. image.c main.c -lm && ./a.out")
    project.run("llvm-profdata-22 merge -o counts *.profraw")
    project.record("clang-22 -O2 -fprofile-use=counts -c image.c main.c")
    with editor_in(project) as editor:
        editor.visit(project / "image.c")
        ((line, label),) = editor.hints()
        assert line == HOT_LOOP
        count = int(label.split("hotness ")[1].replace(",", ""))
        assert count == pytest.approx(20 << 16, rel=0.01)


@pytest.mark.matrix
def test_what_why_build_kept_is_offered(project):
    need_llvm(22)
    for name in "ab":
        project.write(f"{name}.cpp", f"#include <regex>\nint {name}() {{ return 1; }}\n")
    project.write("Makefile", "all: a.o b.o\nCXX = clang++-22\n")
    project.record("make")
    project.optscope("why", "--build", "--kind", "include")
    with editor_in(project) as editor:
        editor.visit(project / "a.cpp")
        editor.replace("#include", "// new\n#include")
        assert editor.lenses()["#include <regex>"]["title"].startswith("costs ")
        assert editor.actions("int a") == []
        own, whole = editor.actions("#include")
        assert own["title"].startswith("Measured, ")
        assert editor.edited(own)[project / "a.cpp"] == "// new\nint a() { return 1; }\n"
        assert editor.edited(whole)[project / "b.cpp"] == "int b() { return 1; }\n"
