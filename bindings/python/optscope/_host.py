"""The process's one connection to liboptscope, and the hooks that feed it.

Hooks are installed once and stay. While nothing records or times, they do next to nothing.
"""

import contextlib
import importlib
import itertools
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import _numba
from ._fallback import Fallback, Stopwatch
from ._library import COLLECT_BYTES, COLLECT_IR, COLLECT_REMARKS, Error, Library, Session

_lock = threading.RLock()
_host: "Host | None" = None
_failure: Error | None = None
_hooked = False


def _ffi() -> Any:
    # While llvmlite is loading its library, importing the package again would not do.
    return sys.modules.get("llvmlite.binding.ffi") or importlib.import_module(
        "llvmlite.binding.ffi"
    )


class Host:
    emits_lines = False

    def __init__(self) -> None:
        self.library = Library()
        self.fallback: Fallback | Stopwatch | None = None
        ffi = _ffi()
        name = "numba" if "numba" in sys.modules else "llvmlite"
        major = importlib.import_module("llvmlite.binding").llvm_version_info[0]
        try:
            self.session = self.library.open(
                host=name, llvm_library=ffi.lib._name, llvm_major=major
            )
        except Error as error:
            self.session = self.library.open(host=name, llvm_major=major, without_llvm=True)
            if hasattr(ffi.lib, "LLVMPY_ReportAndDisableTimePasses"):
                self.fallback = Fallback(self.session, ffi, str(error))
            else:
                self.fallback = Stopwatch(self.session, str(error))
        self._modules = itertools.count(1)

    def new_module_number(self) -> int:
        return next(self._modules)

    def open(self, output: str, *, remarks: bool, ir: bool, code_bytes: bool) -> Session:
        collect = remarks * COLLECT_REMARKS | ir * COLLECT_IR | code_bytes * COLLECT_BYTES
        return self.library.open(output=output, collect=collect)

    def wants_locations(self) -> bool:
        return not self.fallback and self.session.collects(
            COLLECT_REMARKS | COLLECT_IR | COLLECT_BYTES
        )

    def name(self, symbol: str, name: str, wrapper: str | None = None) -> None:
        self.session.name(symbol, name, wrapper)

    def add_source(self, path: str, text: str) -> None:
        self.session.add_source(path, text)

    def add_warning(self, text: str) -> None:
        self.session.add_warning(text)

    def _declare(self, module: Any, opt_level: int) -> None:
        """Says which module is being compiled: Numba's library, or else llvmlite's module."""
        library = _numba.current_library()
        owner = library or module
        if owner is None:
            self.session.set_module(self.new_module_number() if self.fallback else 0, "(JIT)")
            return
        if not hasattr(owner, "_optscope_number"):
            owner._optscope_number = self.new_module_number()
        name = _numba.name_of_library(library) if library else module.name
        self.session.set_module(owner._optscope_number, name, opt_level)

    def run_legacy_passes(self, run: Callable[..., Any], *arguments: Any) -> Any:
        """After the pass manager and its module or function, `arguments` may ask for remarks."""
        if isinstance(self.fallback, Fallback):
            return run(*arguments)
        return self.run_passes(lambda *_: run(*arguments), arguments[0], arguments[1], None)

    def run_passes(self, run: Callable[..., Any], manager: Any, unit: Any, builder: Any) -> Any:
        is_function = not hasattr(unit, "functions")
        if is_function and unit.is_declaration:
            return run(manager, unit, builder)
        level = min(builder._pto.speed_level, 3) if hasattr(builder, "_pto") else -1
        module = unit.module if is_function else unit
        self._declare(module, level)
        if self.fallback:
            with self.fallback.timing_passes(builder, unit.name if is_function else None):
                return run(manager, unit, builder)
        if builder is None:
            self.session.begin_legacy_passes(manager, module)
        elif not hasattr(builder, "_optscope_attached"):
            builder._optscope_attached = True
            self.session.attach(builder)
        try:
            return run(manager, unit, builder)
        finally:
            self.session.end_pipeline()
            self.session.set_module(0, None)

    def generate_code(self, run: Callable[..., Any], module: Any, *arguments: Any) -> Any:
        self._declare(module, -1)
        if self.fallback:
            with self.fallback.timing_codegen():
                return run(*arguments)
        try:
            return run(*arguments)
        finally:
            self.session.set_module(0, None)


def report_failure(error: Exception) -> None:
    """Tells `optscope record`, which would otherwise take this process for one without LLVM."""
    version = getattr(sys.modules.get("llvmlite"), "__version__", "")
    with contextlib.suppress(Error, OSError):
        Library().open(host="llvmlite", without_llvm=True).add_warning(
            f"llvmlite {version} was not recorded, because optscope cannot attach to this version "
            f"of it: {error}"
        )


def connect() -> Host:
    """Raises Error if liboptscope cannot be used at all."""
    global _host, _failure
    if _host:
        return _host
    try:
        _ffi()
    except ImportError as error:
        raise Error(f"optscope records Numba and llvmlite, and {error}") from error
    install_hooks()
    with _ffi().lib._lock, _lock:
        if not _host and not _failure:
            try:
                _host = Host()
            except Exception as error:  # such as an llvmlite that is not as we know it
                _failure = Error(f"cannot attach to llvmlite: {error}")
                report_failure(error)
    if _failure:
        raise _failure
    assert _host
    return _host


def _connect_quietly() -> Host | None:
    try:
        return connect()
    except Error:
        return None


class _Hooked:
    """Stands for one of llvmlite's C functions, whose types may yet be set."""

    def __init__(self, function: Any, hook: Callable[..., Any]) -> None:
        self.__dict__.update(_function=function, _hook=hook)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._function, name, value)

    def __call__(self, *arguments: Any) -> Any:
        host = _connect_quietly()
        return self._hook(host, self._function, *arguments) if host else self._function(*arguments)


def _emit(host: Host, run: Callable[..., Any], *arguments: Any) -> Any:
    return host.generate_code(run, arguments[1], *arguments)


def _finalize(host: Host, run: Callable[..., Any], *arguments: Any) -> Any:
    """An engine compiles all the modules that it has been given since the last time."""
    engine = arguments[0]
    fresh = [module for module in engine._modules if not hasattr(module, "_optscope_emitted")]
    for module in fresh:
        module._optscope_emitted = True
    optimized = [module for module in fresh if hasattr(module, "_optscope_number")]
    return host.generate_code(run, optimized[0] if len(optimized) == 1 else None, *arguments)


def _make_machine(host: Host, run: Callable[..., Any], *arguments: Any) -> Any:
    """Opening a session hooks the code generators of the targets that there are by now."""
    host.library.open().close()
    return run(*arguments)


_HOOKS: dict[str, Callable[..., Any]] = {
    "LLVMPY_RunNewModulePassManager": Host.run_passes,
    "LLVMPY_RunNewFunctionPassManager": Host.run_passes,
    "LLVMPY_RunPassManager": Host.run_legacy_passes,
    "LLVMPY_RunPassManagerWithRemarks": Host.run_legacy_passes,
    "LLVMPY_RunFunctionPassManager": Host.run_legacy_passes,
    "LLVMPY_RunFunctionPassManagerWithRemarks": Host.run_legacy_passes,
    "LLVMPY_TargetMachineEmitToMemory": _emit,
    "LLVMPY_FinalizeObject": _finalize,
    "LLVMPY_CreateTargetMachine": _make_machine,
}


def install_hooks() -> None:
    global _hooked
    library = _ffi().lib
    with _lock:
        if _hooked:
            return
        _hooked = True
    for name, hook in _HOOKS.items():
        wrapper = getattr(library, name, None)
        if wrapper is not None:
            wrapper._cfn = _Hooked(wrapper._cfn, hook)
    _numba.install_hooks(_connect_quietly)
