"""liboptscope, through ctypes. include/optscope/optscope.h describes each function."""

import ctypes
import os
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import NamedTuple

COLLECT_REMARKS, COLLECT_IR, COLLECT_BYTES = 1, 4, 32
_NOTHING_RECORDED = 5


class Error(RuntimeError):
    """optscope could not do what it was asked to."""


class Time(NamedTuple):
    name: str
    self_ns: int
    is_analysis: bool


class _Options(ctypes.Structure):
    _fields_ = (
        ("output", c_char_p),
        ("host", c_char_p),
        ("llvm_library", c_char_p),
        ("llvm_major", c_uint),
        ("collect", c_uint),
        ("without_llvm", c_bool),
        ("reserved", c_void_p * 4),
    )


class _Time(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("self_ns", c_uint64), ("is_analysis", c_bool))


# What each takes after the session.
_PARAMETERS: dict[str, tuple[type, ...]] = {
    "close": (),
    "collecting": (),
    "attach": (c_void_p,),
    "begin_legacy_passes": (c_void_p, c_void_p),
    "end_pipeline": (),
    "name": (c_char_p, c_char_p, c_char_p),
    "add_source": (c_char_p, c_char_p),
    "set_module": (c_uint64, c_char_p, c_int),
    "start_pass_timing": (),
    "finish_pass_timing": (POINTER(c_void_p),),
    "add_times": (c_char_p, c_bool, POINTER(_Time), c_size_t),
    "add_warning": (c_char_p,),
}


def _encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode("utf-8", "backslashreplace")


def _find_library() -> str:
    """That of the `optscope record` that runs us, of our own installation, or on the PATH."""
    folders = [
        os.path.join(os.path.dirname(os.path.realpath(path)), "..")
        for path in os.environ.get("LD_PRELOAD", "").split(":")
        if path.endswith("/optscope-preload.so")
    ]
    folders.append(os.path.join(os.path.dirname(os.path.realpath(__file__)), "../../.."))
    for folder in os.get_exec_path():
        program = os.path.realpath(os.path.join(folder, "optscope"))
        folders.append(os.path.join(os.path.dirname(program), "../lib"))
    for folder in folders:
        path = os.path.normpath(os.path.join(folder, "liboptscope.so.0"))
        if os.path.exists(path):
            return path
    raise Error("liboptscope was not found: install optscope, and put its program on the PATH")


class Library:
    def __init__(self) -> None:
        path = _find_library()
        self.program = os.path.normpath(os.path.join(path, "../../bin/optscope"))
        self.functions = ctypes.CDLL(path)
        self.functions.optscope_error.restype = c_char_p
        for name, parameters in _PARAMETERS.items():
            getattr(self.functions, f"optscope_{name}").argtypes = (c_void_p, *parameters)

    def check(self, status: int) -> None:
        if status:
            raise Error(self.functions.optscope_error().decode(errors="replace"))

    def open(
        self,
        *,
        output: str | None = None,
        collect: int = 0,
        host: str | None = None,
        llvm_library: str | None = None,
        llvm_major: int = 0,
        without_llvm: bool = False,
    ) -> "Session":
        output_path, llvm_path = (os.fsencode(p) if p else None for p in (output, llvm_library))
        options = _Options(
            output_path, _encoded(host), llvm_path, llvm_major, collect, without_llvm
        )
        handle = c_void_p()
        self.check(self.functions.optscope_open(ctypes.byref(options), ctypes.byref(handle)))
        return Session(self, handle)


class Session:
    """The calls that are made while the host compiles never raise: at worst, less is recorded."""

    def __init__(self, library: Library, handle: c_void_p) -> None:
        self._check = library.check
        self._call = library.functions
        self._handle = handle

    def close(self) -> bool:
        """Returns whether anything was recorded."""
        status: int = self._call.optscope_close(self._handle)
        if status != _NOTHING_RECORDED:
            self._check(status)
        return not status

    def collects(self, what: int) -> bool:
        return bool(self._call.optscope_collecting(self._handle) & what)

    def attach(self, pass_builder: object) -> None:
        self._call.optscope_attach(self._handle, pass_builder)

    def begin_legacy_passes(self, manager: object, module: object) -> None:
        self._call.optscope_begin_legacy_passes(self._handle, manager, module)

    def end_pipeline(self) -> None:
        self._call.optscope_end_pipeline(self._handle)

    def name(self, symbol: str, name: str, wrapper: str | None = None) -> None:
        self._call.optscope_name(self._handle, _encoded(symbol), _encoded(name), _encoded(wrapper))

    def add_source(self, path: str, text: str) -> None:
        self._call.optscope_add_source(self._handle, _encoded(path), _encoded(text))

    def set_module(self, number: int, name: str | None, opt_level: int = -1) -> None:
        self._call.optscope_set_module(self._handle, number, _encoded(name), opt_level)

    def add_times(self, symbol: str | None, times: Sequence[Time], *, in_codegen: bool) -> None:
        rows = (_Time * len(times))(*(_Time(_encoded(t.name), *t[1:]) for t in times))
        self._call.optscope_add_times(self._handle, _encoded(symbol), in_codegen, rows, len(rows))

    def add_warning(self, text: str) -> None:
        self._call.optscope_add_warning(self._handle, _encoded(text))

    def start_pass_timing(self) -> None:
        self._check(self._call.optscope_start_pass_timing(self._handle))

    def finish_pass_timing(self) -> str:
        report = c_void_p()
        self._check(self._call.optscope_finish_pass_timing(self._handle, ctypes.byref(report)))
        text = ctypes.string_at(report).decode(errors="replace")
        ctypes.CDLL(None).free(report)
        return text
