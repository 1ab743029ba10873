"""Tables line up on a terminal, where 漢 takes two columns and a combining accent takes none."""

import fcntl
import os
import pty
import struct
import termios
import unicodedata

import pytest
from harness import OPTSCOPE, need_llvm

NAMES = ["plain", "漢字の関数", "cafe\u0301_ole\u0301", "ｗｉｄｅ" * 12, "e\u0301" * 50]
QUERY = "SELECT function, 'end' AS last FROM functions WHERE kind = 'function'"


def width(text):
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def record(project, names):
    need_llvm(22)
    functions = (
        f'int f{i}(void) __asm__("{name}");\nint f{i}(void) {{ return {i}; }}\n'
        for i, name in enumerate(names)
    )
    project.write("names.c", "".join(functions))
    project.record(["clang-22", "-O1", "-c", "names.c"])


def rows_of(text):
    return [line for line in text.splitlines() if line.endswith(" end")]


def test_columns_line_up(project):
    record(project, NAMES[:3])
    rows = rows_of(project.optscope("sql", QUERY).stdout)
    assert [width(row) for row in rows] == [width("漢字の関数  end")] * 3


@pytest.mark.parametrize("columns", [40, 41])
def test_long_names_are_cut_to_the_terminal(project, columns):
    record(project, NAMES)
    reader, writer = pty.openpty()
    fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    assert project.start([OPTSCOPE, "sql", QUERY], {"TERM": "dumb"}, stdout=writer).wait() == 0
    os.close(writer)
    shown = b""
    with open(reader, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:  # until the last writer is gone
            shown += terminal.read(65536)
    rows = rows_of(shown.decode())
    assert [width(row) for row in rows] == [columns - len("last") + len("end")] * len(NAMES)
    assert sum("..." in row for row in rows) == 2
