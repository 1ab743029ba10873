"""Where LLVM cannot be reached: llvmlite's own timers, which know passes but not functions."""

import contextlib
import importlib
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from ._library import Session, Time

_CELL = re.compile(r"\s*(?:([\d.]+) \(\s*([\d.]+)%\)|-----\s*)")
_REPEAT = re.compile(r" #\d+$")


def _read_table(lines: list[str], is_analysis: bool) -> list[Time]:
    """A time is printed to 0.1 ms. Its share of the total is finer, so that is used."""
    heading = next((line for line in lines if "--- Name ---" in line), "")
    columns = re.findall(r"User Time|System Time|User\+System|Wall Time", heading)
    if not columns:
        return []
    wanted = columns.index("User+System" if "User+System" in columns else columns[-1])
    shares: dict[str, float] = {}
    total = 0.0
    for line in lines:
        cells: list[re.Match[str]] = []
        end = 0
        while len(cells) < len(columns) and (cell := _CELL.match(line, end)):
            cells.append(cell)
            end = cell.end()
        if len(cells) < len(columns):
            continue
        name = _REPEAT.sub("", line[end:].strip())
        if name == "Total":
            total = float(cells[wanted][1] or 0)
        else:
            shares[name] = shares.get(name, 0) + float(cells[wanted][2] or 0)
    return [Time(name, round(total * share * 1e7), is_analysis) for name, share in shares.items()]


def read_report(report: str, copies: int = 1) -> list[Time]:
    """`copies` is how many timers there were for each pass."""
    parts = re.split(r"^ +(\w[\w ]*?) *\n===-+===$", report, flags=re.MULTILINE)
    return [
        row._replace(self_ns=row.self_ns // copies)
        for title, table in zip(parts[1::2], parts[2::2], strict=True)
        if title.endswith("execution timing report")  # the others break those times down
        for row in _read_table(table.splitlines(), title.startswith("Analysis"))
    ]


class Fallback:
    """If the user has the same timers running, they are only read, when the user reads them."""

    def __init__(self, session: Session, ffi: Any, cause: str) -> None:
        self._session = session
        self._ffi = ffi
        self._warning = (
            "only llvmlite's own timers were used, so there are no remarks, sizes or IR, and times "
            f"are per module after the first passes: {cause}"
        )
        self._set_timing = ffi.lib.LLVMPY_SetTimePasses._cfn
        self._user_is_timing = False
        self._on_report: Callable[[str], None] | None = None
        ffi.lib.LLVMPY_SetTimePasses._cfn = self._note_users_timing
        self._overhear("LLVMPY_ReportAndResetTimings")
        self._overhear("LLVMPY_ReportAndDisableTimePasses")

    def _note_users_timing(self, enable: Any) -> None:
        self._user_is_timing = bool(enable)
        self._set_timing(enable)

    def _overhear(self, name: str) -> None:
        wrapper = getattr(self._ffi.lib, name)
        report = wrapper._cfn

        def report_and_listen(*arguments: Any) -> None:
            report(*arguments)
            listener, self._on_report = self._on_report, None
            if listener:
                listener(str(arguments[-1]))

        wrapper._cfn = report_and_listen

    def _listen(self, symbol: str | None, *, in_codegen: bool, copies: int = 1) -> None:
        def add(report: str) -> None:
            self._session.add_times(symbol, read_report(report, copies), in_codegen=in_codegen)

        self._session.add_warning(self._warning)
        self._on_report = add

    @contextlib.contextmanager
    def timing_passes(self, builder: Any, symbol: str | None) -> Iterator[None]:
        if builder._time_passes_handler or self._user_is_timing:
            self._listen(symbol, in_codegen=False, copies=2)
            yield
            return
        if not hasattr(builder, "_optscope_timers"):  # they must last as long as the builder
            managers = importlib.import_module("llvmlite.binding.newpassmanagers")
            builder._optscope_timers = managers.TimePassesHandler()
            self._ffi.lib.LLVMPY_EnableTimePasses(builder, builder._optscope_timers)
            self._set_timing(False)  # or a second set of timers would double every row
        self._listen(symbol, in_codegen=False)
        try:
            yield
        finally:
            with self._ffi.OutputString() as report:
                self._ffi.lib.LLVMPY_ReportAndDisableTimePasses(builder._optscope_timers, report)

    @contextlib.contextmanager
    def timing_codegen(self) -> Iterator[None]:
        self._listen(None, in_codegen=True)
        if self._user_is_timing:
            yield
            return
        self._set_timing(True)
        try:
            yield
        finally:
            with self._ffi.OutputString() as report:
                self._ffi.lib.LLVMPY_ReportAndResetTimings(report)
            self._set_timing(False)


class Stopwatch:
    """For llvmlite before 0.45, as in Numba 0.60: it times each pipeline as a whole.

    That llvmlite has timers only for the legacy pass manager, which finds a pass's timer by the
    pass's address. Numba makes new passes for each function, so many get the name of an old one.
    """

    def __init__(self, session: Session, cause: str) -> None:
        self._session = session
        self._warning = (
            "only the total times of the optimizer and the code generator were recorded, with no "
            f"passes, remarks, sizes or IR: {cause}, and the timers of llvmlite before 0.45 give "
            "passes the wrong names. Numba 0.61 and later can be recorded in full"
        )

    @contextlib.contextmanager
    def _timing(self, name: str, symbol: str | None, *, in_codegen: bool) -> Iterator[None]:
        self._session.add_warning(self._warning)
        start = time.thread_time_ns()
        try:
            yield
        finally:
            total = Time(name, time.thread_time_ns() - start, is_analysis=False)
            self._session.add_times(symbol, [total], in_codegen=in_codegen)

    def timing_passes(
        self, builder: Any, symbol: str | None
    ) -> contextlib.AbstractContextManager[None]:
        name = "(all function passes)" if symbol else "(all module passes)"
        return self._timing(name, symbol, in_codegen=False)

    def timing_codegen(self) -> contextlib.AbstractContextManager[None]:
        return self._timing("(all code generation)", None, in_codegen=True)
