"""Puts the whole of optscope into the wheel, so that pip installs the program with the package.

It takes the finished build that OPTSCOPE_BUILD names or, in a checkout, runs `make` first. The copy
of this folder in an installed optscope has neither, and gives the Python package alone.
"""

import os
import subprocess
import sysconfig
from pathlib import Path

from setuptools import setup

checkout = Path(__file__).resolve().parent.parent.parent
build = os.environ.get("OPTSCOPE_BUILD")
if not build and (checkout / "cmake/FindLLVMs.cmake").exists():
    subprocess.run(["make", "-C", checkout], check=True)
    build = str(checkout / "build")

if build:
    tree = Path("build/tree")
    subprocess.run(["cmake", "--install", build, "--prefix", tree, "--strip"], check=True)
    files = sorted(path for path in tree.rglob("*") if path.is_file())
    setup(
        data_files=[(str(path.parent.relative_to(tree)), [str(path)]) for path in files],
        options={"bdist_wheel": {"plat_name": sysconfig.get_platform()}},
    )
else:
    setup()
