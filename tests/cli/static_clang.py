"""Links a clang from Debian's static libraries, with tests/static_clang.cpp as its main()."""

import subprocess
from pathlib import Path

from harness import BUILD, ROOT, need, unavailable

LLVM = Path("/usr/lib/llvm-22")
FOLDER = BUILD / "tests/static-clang"
MAIN = ROOT / "tests/static_clang.cpp"

LINK_FLAGS = {
    "exporting": ["-rdynamic"],  # exports LLVM for plugins, as llvm.org's releases do
    # The adapter finds only some of what it needs, as in a clang that was built on libc++.
    "unfit": ["-rdynamic", "-Wl,--exclude-libs,libLLVMCodeGen.a"],
    "stripped": ["-s", "-Wl,--gc-sections"],  # as Chromium's and the Android NDK's
}


def _make(target, source, *command):
    if not target.exists() or target.stat().st_mtime < source.stat().st_mtime:
        target.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["clang++-22", source, *command, "-o", target], check=True)
    return target


def link(variant):
    """Returns the program, whose name does not tell that it is clang."""
    need("clang++-22", "ld.lld-22")
    if not (LLVM / "lib/libclangDriver.a").exists() or not (LLVM / "lib/libPolly.a").exists():
        unavailable("libclang-22-dev or libpolly-22-dev")
    main = _make(FOLDER / "main.o", MAIN, "-c", "-fno-rtti", "-DNDEBUG", f"-I{LLVM}/include")
    patterns = ("libclang[A-Z]*.a", "libLLVM*.a", "libPolly*.a")
    libraries = [file for pattern in patterns for file in sorted(LLVM.glob(f"lib/{pattern}"))]
    flags = ["-fuse-ld=lld", "-Wl,--as-needed", "-lz", "-lzstd", "-lz3", "-lxml2"]
    program = _make(FOLDER / variant / "bin/cc", main, *libraries, *flags, *LINK_FLAGS[variant])
    if not (FOLDER / variant / "lib").exists():  # for clang's own headers
        (FOLDER / variant / "lib").symlink_to(LLVM / "lib")
    return program
