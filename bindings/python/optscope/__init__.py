"""Records what LLVM does for Numba and llvmlite: which pass took how long on which function,
and which optimizations failed on which line.

    with optscope.record() as recording:
        model(data)
    print(recording)
    recording.remarks(kind="missed")

A whole script needs no change: run it as `optscope record -- python model.py`.
"""

import contextlib
import os
from collections.abc import Iterator

from . import _host
from ._library import Error
from ._recording import Recording, Row

__all__ = ["Error", "Recording", "Row", "finish_pass_timing", "record", "start_pass_timing"]


@contextlib.contextmanager
def record(
    path: str | os.PathLike[str] | None = None,
    *,
    remarks: bool = True,
    ir: bool = False,
    bytes: bool = False,
) -> Iterator[Recording]:
    """Records all that is compiled, on any thread, until the block ends.

    The recording is kept at `path`; without one, it lasts as long as the object. `ir` stores the IR
    after every pass that changes it, and `bytes` the source line of all machine code.
    """
    host = _host.connect()
    recording = Recording(host.library, path)
    session = host.open(recording.path, remarks=remarks, ir=ir, code_bytes=bytes)
    try:
        yield recording
    finally:
        recording._finish(written=session.close())


def start_pass_timing() -> None:
    """Starts to time every pass, code generation included. Raises Error if that has begun."""
    _host.connect().session.start_pass_timing()


def finish_pass_timing() -> str:
    """Returns the times since the start, in LLVM's layout with each pass once, and stops timing.

    It can then be started again. Raises Error without a start.
    """
    return _host.connect().session.finish_pass_timing()
