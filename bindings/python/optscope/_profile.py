"""Under `optscope profile`: copies Numba's machine code to a file, with its lines and addresses.

src/wire/jit_code.h describes the file.
"""

import contextlib
import functools
import os
import struct
from typing import Any

from . import _numba

FOLDER_VARIABLE = "OPTSCOPE_JIT_CODE"
_OBJECT, _ADDRESS, _NAME = 1, 2, 4


def _record(kind: int, fixed: bytes, *texts: str) -> bytes:
    body = fixed + b"".join(text.encode("utf-8", "backslashreplace") + b"\0" for text in texts)
    return struct.pack("=II", kind, len(body)) + body


def _append(records: bytes) -> None:
    path = os.path.join(os.environ.get(FOLDER_VARIABLE, os.devnull), f"{os.getpid()}.jit")
    with contextlib.suppress(OSError), open(path, "ab", buffering=0) as file:
        file.write(records)


class _Profiler:
    """Takes the place of the recorder in the hooks of _numba.py."""

    emits_lines = True

    def wants_locations(self) -> bool:
        return True

    def name(self, symbol: str, name: str, wrapper: str | None = None) -> None:
        _append(_record(_NAME, b"", symbol, name, wrapper or ""))

    def add_source(self, path: str, text: str) -> None:
        pass

    def add_warning(self, text: str) -> None:
        pass


def _hook_objects(codegen: Any) -> None:
    compiled = codegen.CPUCodeLibrary._object_compiled_hook.__func__
    finalize = codegen.JITCodeLibrary._finalize_specific
    defined: set[str] = set()

    def keep_object(cls: type, module: Any, code: bytes) -> None:
        module._optscope_object = code
        compiled(cls, module, code)

    @functools.wraps(finalize)
    def finalize_and_copy(library: Any) -> None:
        finalize(library)
        with contextlib.suppress(Exception):
            module = library._final_module
            records = _record(_OBJECT, vars(module).pop("_optscope_object"))
            # A function that is in several libraries resolves to its first copy.
            for function in module.functions:
                if not function.is_declaration and function.name not in defined:
                    defined.add(function.name)
                    address = library._codegen._engine.get_function_address(function.name)
                    if address:  # a local function has none
                        records += _record(_ADDRESS, struct.pack("=Q", address), function.name)
            _append(records)

    codegen.CPUCodeLibrary._object_compiled_hook = classmethod(keep_object)
    codegen.JITCodeLibrary._finalize_specific = finalize_and_copy


def install_hooks() -> None:
    profiler = _Profiler()
    _numba.install_hooks(lambda: profiler, hook_codegen=lambda codegen, _: _hook_objects(codegen))
