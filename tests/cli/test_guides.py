"""Runs the commands of docs/guides/, as the Markdown has them, and checks what each guide claims.

A guide links to an example project, and the lines that start with "$ " after that link are run in
a copy of it. The output that a guide shows has times in it, so it is not compared.
"""

import re
import shutil

import pytest
from harness import OPTSCOPE, ROOT, Project, need, need_llvm, need_to_work, unavailable

GUIDES = ROOT / "docs/guides"


def commands_by_example(guide):
    parts = re.split(r"In a copy of \[`examples/(\w+)`\]", (GUIDES / f"{guide}.md").read_text())
    assert "\n$ " not in parts[0]
    return {
        example: re.findall(r"^\$ (.*)", text, re.MULTILINE)
        for example, text in zip(parts[1::2], parts[2::2], strict=True)
    }


class Reader(Project):
    """Someone who follows a guide, one command after another, in a copy of its example."""

    def __init__(self, path, guide, example):
        super().__init__(path)
        shutil.rmtree(path)
        shutil.copytree(ROOT / "examples" / example, path)
        (self.tmp / "optscope").symlink_to(OPTSCOPE)
        self.env["PATH"] = f"{self.tmp}:{self.env['PATH']}"
        self.commands = commands_by_example(guide)[example]

    def through(self, start, status=0):
        """Runs commands up to the next one that begins with `start`, and returns its output."""
        while not self.commands[0].startswith(start):
            self.run(self.commands.pop(0))
        return self.run(self.commands.pop(0), status=status).stdout

    def has_vector_code(self, function):
        """Whether a function of image.o has a packed integer addition, by llvm-objdump."""
        code = self.run(f"llvm-objdump-22 --disassemble-symbols={function} image.o").stdout
        assert f"<{function}>:" in code
        return "padd" in code


@pytest.fixture
def follow(tmp_path):
    need_llvm(22)
    readers = []

    def start(guide, example):
        readers.append(Reader(tmp_path / example, guide, example))
        return readers[-1]

    yield start
    assert [reader.commands for reader in readers] == [[]], "some commands were not run"


def test_every_example_of_every_guide_is_followed():
    source = (ROOT / "tests/cli/test_guides.py").read_text()
    written = {(g.stem, e) for g in GUIDES.glob("*.md") for e in commands_by_example(g.stem)}
    assert written == set(re.findall(r'follow\("([\w-]+)", "(\w+)"\)', source))


def test_a_slow_header_is_then_parsed_once(follow):
    need_to_work("user namespaces", "unshare --user --map-root-user --mount true")
    reader = follow("slow-build", "shapes")
    assert "measured: include, shape.h:3" in reader.through("optscope why --build")
    assert "/iostream" in reader.through("optscope top")
    (row,) = [r for r in reader.top("header") if r["header"].endswith("/iostream")]
    assert (row["count"], row["parent"]) == (1, None)
    assert reader.run("./shapes").stdout == "3 by 4.5 has the area 13.5\n"


def test_a_slow_function_then_has_no_loops_to_unroll(follow):
    need("patch")
    need_to_work("user namespaces", "unshare --user --map-root-user --mount true")
    reader = follow("slow-build", "interpreter")

    def unroller_runs():
        return reader.top("pass", "--pass", "loop-unroll-full")[0]["runs"]

    assert "machine_run" in reader.through("optscope top")
    assert "`mix` (256 calls" in reader.through("optscope why --slow")
    assert "never inline `mix`" in reader.through("optscope why --build")
    assert unroller_runs() > 100
    result = reader.run("./interpreter").stdout
    reader.through("optscope top")
    assert unroller_runs() < 10
    assert reader.run("./interpreter").stdout == result


def test_a_slow_loop_is_then_vectorized(follow):
    need("patch")
    need_to_work("user namespaces", "unshare --user --map-root-user --mount true")
    reader = follow("slow-loop", "image")
    refusal = reader.optscope("profile", "-o", "trial.db", "--", "true", status=None)
    if refusal.returncode != 0:
        reader.commands.clear()
        unavailable(f"sampling ({refusal.stderr.strip()})")
    result = reader.through("optscope profile")
    verdict = reader.through("optscope why")
    assert verdict.startswith("image.c:4") and "verified" in verdict and "restrict" in verdict
    assert not reader.has_vector_code("brighten")
    assert "image.c:4" in reader.through("optscope tune").partition("Not kept")[0]
    reader.through("make")
    assert reader.has_vector_code("brighten")
    assert reader.through("./photo") == result == f"{640 * 480 * (3000 % 256)}\n"


def test_a_regression_is_found_and_fails_the_check(follow):
    reader = follow("regression", "image")
    reader.through("optscope record")
    assert reader.has_vector_code("brightness")
    changes = reader.through("optscope diff")
    assert not reader.has_vector_code("brightness")
    assert re.search(r"lost vectorization.*brightness +image.c:10 .*floating-point", changes)
    assert "LoopVectorizePass" in reader.through("optscope diff")
    assert "FAILED lost-vectorization" in reader.through("optscope diff", status=1)
    assert reader.json("why", "image.c:10", "-i", "branch.db")["rows"][0]["verified"]


def test_a_deleted_check_is_traced_to_its_pass(follow):
    need_to_work("user namespaces", "unshare --user --map-root-user --mount true")
    reader = follow("miscompile", "quota")
    assert reader.run("clang-22 -O0 check.c quota.c -o plain && ./plain").stdout == "ok\n"
    assert "FAILED" in reader.through("./check", status=1)
    assert reader.through("optscope bisect").startswith("quota.c:6, in add_block: signed integer")
    assert re.search(r"EarlyCSEPass removed.*\n(.*\n)?.*icmp slt", reader.through("optscope blame"))
    assert "+  br i1 false" in reader.through("optscope ir")
    assert reader.through("./check") == "ok\n"
    reader.through("bug/run.sh")
    assert "icmp slt" in (reader / "bug/module.ll").read_text()
    assert "icmp slt" not in (reader / "bug/result.ll").read_text()


def test_a_large_binary_is_then_smaller(follow):
    reader = follow("large-binary", "settings")

    def code_bytes():
        return sum(reader.symbol_sizes("settings.o").values())

    total = reader.through("optscope size")
    before, result = code_bytes(), reader.run("./settings").stdout
    assert re.search(rf"{before:,} .* main ", total)
    assert re.search(r"\n.* 8 +\d+  setting ", reader.through("optscope size --by inlinee"))
    changes = reader.through("optscope diff")
    assert code_bytes() < before / 2 and f"{before:,} -> {code_bytes():,} bytes" in changes
    assert reader.run("./settings").stdout == result
    whole = reader.through("optscope size --binary")
    assert whole.startswith(f"{(reader / 'settings').stat().st_size:,} bytes in settings")
