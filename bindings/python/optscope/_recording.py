"""A finished recording, read through the optscope program."""

import os
import weakref
from typing import Any

from ._library import Error, Library

Row = dict[str, Any]


class Recording:
    """What `optscope.record()` has recorded. Rows have the keys of the commands' --json."""

    def __init__(self, library: Library, path: str | os.PathLike[str] | None) -> None:
        import shutil  # here, so that a process that is only being recorded need not load them
        import tempfile

        if path is None:
            folder = tempfile.mkdtemp(prefix="optscope-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            path = os.path.join(folder, "optscope.db")
        self.path: str = os.path.abspath(path)
        self._program = library.program
        self._written: bool | None = None

    def _finish(self, *, written: bool) -> None:
        self._written = written

    def text(self, command: str, *arguments: str) -> str:
        """What a command prints, as in `text("annotate", "model.py")` or `text("ir", "total")`."""
        import subprocess

        if self._written is None:
            raise Error("the recording can be read once its `with` block has ended")
        if not self._written:
            return ""
        done = subprocess.run(
            [self._program, command, "-i", self.path, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode:
            raise Error(done.stderr.strip().removeprefix("optscope: "))
        return done.stdout

    def _json(self, key: str, command: str, *arguments: str) -> list[Any]:
        import json

        text = self.text(command, "--json", *arguments)
        return list(json.loads(text)[key]) if text else []

    def rows(self, command: str, *arguments: str, **options: str | int) -> list[Row]:
        """The rows of any command, as in `rows("size", by="line")`."""
        flags = (f"--{name.replace('_', '-')}={value}" for name, value in options.items())
        return self._json("rows", command, *flags, *arguments)

    def functions(self, **options: str | int) -> list[Row]:
        """Each function's time and size, the slowest first."""
        return [row for row in self.rows("top", by="function", **options) if row["symbol"]]

    def pairs(self, **options: str | int) -> list[Row]:
        """The time of each pass on each function, the slowest first."""
        return self.rows("top", **options)

    def remarks(self, *place: str, **options: str | int) -> list[Row]:
        """As in `remarks("model.py:8", kind="missed")`."""
        return self.rows("remarks", *place, **options)

    @property
    def warnings(self) -> list[str]:
        """What the recording lacks."""
        return self._json("warnings", "summary")

    def __repr__(self) -> str:
        if self._written is None:
            return "<optscope.Recording, not finished>"
        table = self.text("top", "--limit", "10").rsplit("Next: ", 1)[0].rstrip()
        return table or "Nothing was compiled."
