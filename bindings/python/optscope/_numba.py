"""What only Numba knows: the names of its functions, their lines, and which modules are one."""

import functools
import linecache
import os
import re
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple, Protocol


class Listener(Protocol):
    """What the hooks report to: the recorder (_host.py), or the profiler (_profile.py)."""

    emits_lines: bool  # whether the machine code is to come with line tables

    def wants_locations(self) -> bool: ...
    def name(self, symbol: str, name: str, wrapper: str | None = None) -> None: ...
    def add_source(self, path: str, text: str) -> None: ...
    def add_warning(self, text: str) -> None: ...


Connect = Callable[[], Listener | None]
Hook = Callable[[Any, Connect], None]

_thread = threading.local()


def current_library() -> Any:
    return getattr(_thread, "library", None)


def _without_addresses(name: str) -> str:
    """Names must be the same in every run."""
    return re.sub(r"_0x[0-9a-f]{6,}|#[0-9a-f]{8,}| at 0x[0-9a-f]+", "", name)


def name_of_library(library: Any) -> str:
    return _without_addresses(str(library.name))


# ---- Parallel loops


class _ParallelLoop(NamedTuple):
    """Numba moves the body of a `prange` loop, or of an array expression, to a function that it
    writes itself. That function has a made-up name, and is in no file."""

    name: str
    path: str
    line: int


def _parallel_loop(qualname: str) -> _ParallelLoop | None:
    loop: _ParallelLoop | None = getattr(_thread, "parallel_loop", None)
    return loop if qualname.startswith("__numba_parfor_gufunc") else None


def _hook_parallel_loops(lowering: Any, connect: Connect) -> None:
    create = lowering._create_gufunc_for_parfor_body

    @functools.wraps(create)
    def create_and_describe(lowerer: Any, parfor: Any, *arguments: Any, **options: Any) -> Any:
        lowerer._optscope_loops = number = getattr(lowerer, "_optscope_loops", 0) + 1
        name = f"{_qualified_name(lowerer.fndesc)}.<parallel loop {number}>"
        outer = getattr(_thread, "parallel_loop", None)
        _thread.parallel_loop = _ParallelLoop(name, parfor.loc.filename, parfor.loc.line)
        try:
            return create(lowerer, parfor, *arguments, **options)
        finally:
            _thread.parallel_loop = outer

    lowering._create_gufunc_for_parfor_body = create_and_describe


# ---- Names


def _qualified_name(descriptor: Any) -> str:
    prefix = "" if descriptor.modname in (None, "__main__") else f"{descriptor.modname}."
    return f"{prefix}{descriptor.qualname}"


def _give_names(host: Listener, descriptor: Any) -> None:
    types = ", ".join(map(str, descriptor.argtypes))
    loop = _parallel_loop(descriptor.qualname)
    name = _without_addresses(f"{loop.name if loop else _qualified_name(descriptor)}({types})")
    symbol = descriptor.mangled_name
    host.name(symbol, name)
    host.name(descriptor.llvm_cpython_wrapper_name, name, "cpython")
    host.name(descriptor.llvm_cfunc_wrapper_name, name, "cfunc")
    for kind in ("ufunc", "gufunc"):
        host.name(f"__{kind}__.{symbol}", name, kind)
    if hasattr(descriptor, "llvm_finalizer_name"):
        host.name(descriptor.llvm_finalizer_name, name, "finalizer")


def _hook_descriptors(funcdesc: Any, connect: Connect) -> None:
    initialize = funcdesc.FunctionDescriptor.__init__

    @functools.wraps(initialize)
    def initialize_and_name(descriptor: Any, *arguments: Any, **options: Any) -> None:
        initialize(descriptor, *arguments, **options)
        host = connect()
        if host and not isinstance(descriptor, funcdesc.ExternalFunctionDescriptor):
            try:
                _give_names(host, descriptor)
            except Exception as error:
                host.add_warning(f"some of Numba's functions have no name: {error!r}")

    funcdesc.FunctionDescriptor.__init__ = initialize_and_name


# ---- Modules


def _hook_libraries(codegen: Any, connect: Connect) -> None:
    """A library optimizes each of its modules, links them, and optimizes and compiles that."""

    def within_library(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(library: Any, *arguments: Any, **options: Any) -> Any:
            outer, _thread.library = current_library(), library
            try:
                return method(library, *arguments, **options)
            finally:
                _thread.library = outer

        return call

    load = codegen.CPUCodeLibrary._set_compiled_object

    @functools.wraps(load)
    def load_and_warn(library: Any, *arguments: Any) -> Any:
        if host := connect():
            host.add_warning(
                "Numba loaded functions from its cache, which runs no passes and is not recorded. "
                "Set NUMBA_CACHE_DIR to an empty folder to compile and record them"
            )
        return load(library, *arguments)

    for name in ("_optimize_functions", "_optimize_final_module", "_finalize_final_module"):
        setattr(codegen.CPUCodeLibrary, name, within_library(getattr(codegen.CPUCodeLibrary, name)))
    codegen.CPUCodeLibrary._set_compiled_object = load_and_warn


# ---- Lines


class _Locations:
    """Tracks lines as debug information does, but the machine code stays the same."""

    def __init__(self, lowerer: Any, module: Any, path: str, line: int, emits_lines: bool) -> None:
        """If `line` is not 0, it is given to all code that comes from another file than `path`."""
        token = sys.modules["llvmlite.ir"].DIToken
        folder, name = os.path.split(os.path.abspath(path))
        self._lowerer, self._path, self._line = weakref.proxy(lowerer), path, line
        self._module, self._emits_lines = module, emits_lines
        self._scope = None
        self._file = module.add_debug_info("DIFile", {"directory": folder, "filename": name})
        unit = {
            "language": token("DW_LANG_Python"),
            "file": self._file,
            "emissionKind": token("LineTablesOnly" if emits_lines else "NoDebug"),
        }
        self._unit = module.add_debug_info("DICompileUnit", unit, is_distinct=True)
        self._locations: dict[int, Any] = {}
        self._functions: list[tuple[Any, Any]] = []

    def mark_subprogram(self, function: Any, qualname: str, line: int, **_: Any) -> None:
        nothing = self._module.add_metadata([])
        subprogram = {
            # Line tables keep only this name of an inlined function.
            "name": function.name if self._emits_lines else qualname,
            "linkageName": function.name,  # llvmlite would share one between equal names
            "file": self._file,
            "line": self._line or line,
            "type": self._module.add_debug_info("DISubroutineType", {"types": nothing}),
            "isDefinition": True,
            "unit": self._unit,
        }
        self._scope = self._module.add_debug_info("DISubprogram", subprogram, is_distinct=True)
        self._locations = {}
        self._functions.append((function, self._scope))
        function.set_metadata("dbg", self._scope)

    def mark_location(self, builder: Any, line: int) -> None:
        if self._line and self._lowerer.loc.filename != self._path:
            line = self._line
        if line not in self._locations:
            place = {"line": max(line, 0), "scope": self._scope}
            self._locations[line] = self._module.add_debug_info("DILocation", place)
        builder.debug_metadata = self._locations[line]

    def mark_variable(self, *arguments: Any, **options: Any) -> None:
        pass

    def _locate_calls(self) -> None:
        """LLVM rejects a call without a location in a function that has them."""
        call = sys.modules["llvmlite.ir"].CallInstr
        while self._functions:
            function, scope = self._functions.pop()
            nowhere = self._module.add_debug_info("DILocation", {"line": 0, "scope": scope})
            for block in function.blocks:
                for instruction in block.instructions:
                    if isinstance(instruction, call):
                        instruction.metadata.setdefault("dbg", nowhere)

    def finalize(self) -> None:
        self._locate_calls()
        integer = sys.modules["llvmlite.ir"].IntType(32)
        warn_if_different, version = integer(2), integer(3)
        flag = [warn_if_different, "Debug Info Version", version]
        if "llvm.module.flags" not in self._module.namedmetadata:
            self._module.add_named_metadata("llvm.module.flags", flag)
        self._module.add_named_metadata("llvm.dbg.cu", self._unit)


def _cell_text(path: str) -> str:
    """IPython and Jupyter keep each cell in `linecache`, under a path that does not exist."""
    if os.path.exists(path) or path == "<string>":
        return ""
    lines = linecache.getlines(path)
    # Python's own prompt has a cache of its own since 3.13.
    for entry in getattr(linecache, "_interactive_cache", {}).values():
        lines = entry[2] if not lines and entry[3] == path else lines
    return "".join(lines)


def _hook_debug_info(debuginfo: Any, connect: Connect) -> None:
    """Numba's own functions get no lines: once inlined, they then count as the user's call."""
    dummy = debuginfo.DummyDIBuilder
    numba_folder = os.path.dirname(os.path.dirname(debuginfo.__file__)) + os.sep

    def is_users(path: str) -> bool:
        return not path.startswith(numba_folder) and (path[:1] != "<" or bool(_cell_text(path)))

    def choose(cls: type, *arguments: Any, **options: Any) -> Any:
        host, cpu = connect(), sys.modules.get("numba.core.cpu")
        lowerer = sys._getframe(1).f_locals.get("self")
        loop = _parallel_loop(getattr(getattr(lowerer, "fndesc", None), "qualname", ""))
        path = loop.path if loop else options.get("filepath", "<")
        if (
            cls is dummy
            and lowerer
            and is_users(path)
            and cpu
            and isinstance(options.get("cgctx"), cpu.CPUContext)
            and host
            and host.wants_locations()
        ):
            if text := _cell_text(path):
                host.add_source(path, text)
            line = loop.line if loop else 0
            return _Locations(lowerer, options["module"], path, line, host.emits_lines)
        return object.__new__(cls)

    dummy.__new__ = staticmethod(choose)


# ---- Hooking Numba's modules as they are imported


class _AfterImport:
    """A finder that finds nothing itself, and calls a hook once another's module has run."""

    def __init__(self, hooks: dict[str, Callable[[ModuleType], None]]) -> None:
        self._hooks = hooks

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._hooks:
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self._hooks)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, hooks: dict[str, Callable[[ModuleType], None]]) -> None:
        self._loader = loader
        self._hooks = hooks

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        if hook := self._hooks.pop(module.__name__, None):
            hook(module)


def install_hooks(connect: Connect, hook_codegen: Hook = _hook_libraries) -> None:
    def guarded(hook: Hook, module: ModuleType) -> None:
        try:
            hook(module, connect)
        except Exception as error:
            if host := connect():
                host.add_warning(
                    f"{module.__name__} is not as optscope knows it, so names or lines may be "
                    f"missing: {error!r}"
                )

    waiting: dict[str, Callable[[ModuleType], None]] = {}
    for name, hook in (
        ("numba.core.funcdesc", _hook_descriptors),
        ("numba.core.codegen", hook_codegen),
        ("numba.parfors.parfor_lowering", _hook_parallel_loops),
        ("numba.core.debuginfo", _hook_debug_info),
    ):
        if name in sys.modules:
            guarded(hook, sys.modules[name])
        else:
            waiting[name] = functools.partial(guarded, hook)
    if waiting:
        sys.meta_path.insert(0, _AfterImport(waiting))
