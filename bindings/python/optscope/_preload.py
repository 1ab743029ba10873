"""Run by `optscope record` and `profile`, as a script, in a process that is loading llvmlite."""

import importlib
import importlib.util
import os
import sys


def _start() -> None:
    if "optscope" not in sys.modules:  # its folder is not on sys.path, which stays as it is
        spec = importlib.util.spec_from_file_location(
            "optscope", os.path.join(os.path.dirname(__file__), "__init__.py")
        )
        assert spec and spec.loader
        sys.modules["optscope"] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules["optscope"])
        except Exception:
            del sys.modules["optscope"]
            raise
    profile = importlib.import_module("optscope._profile")
    if profile.FOLDER_VARIABLE in os.environ:
        profile.install_hooks()
        return
    host = importlib.import_module("optscope._host")
    try:
        host.install_hooks()
    except Exception as error:  # such as an llvmlite that wraps its library in another way
        host.report_failure(error)


_start()
