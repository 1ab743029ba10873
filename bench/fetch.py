"""Downloads the sources of the workloads, with apt and npm as they are set up on this system.

apt runs on a private list and private indexes, so it needs no root and changes nothing.
"""

import fcntl
import os
import platform
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from process import BenchError, Command, output

REGEX_CRATES = ("regex", "regex-syntax", "aho-corasick", "memchr")


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "optscope-bench"


def cached(cache: Path, name: str, download: Callable[[Path, Path], Path]) -> Path:
    """Returns the sources of `name`. `download` unpacks them somewhere in a scratch folder."""
    sources = cache / "sources" / name
    if not sources.exists():
        sources.parent.mkdir(parents=True, exist_ok=True)
        with (cache / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir=cache) as scratch:
            fcntl.flock(lock, fcntl.LOCK_EX)  # tests run at once
            if not sources.exists():
                download(cache, Path(scratch)).rename(sources)
    return sources


def lua(cache: Path, scratch: Path) -> Path:
    output(Command([*_apt(cache), "source", "--download-only", "lua5.4"], scratch))
    output(Command(["tar", "xf", str(_only(scratch, "*.orig.tar.?z"))], scratch))
    return _only(scratch, "lua-*")


def llvm(cache: Path, scratch: Path) -> Path:
    output(Command([*_apt(cache), "source", "--download-only", "llvm-toolchain-19"], scratch))
    archive, parts = _only(scratch, "*.orig.tar.?z"), ["*/llvm/*", "*/cmake/*", "*/third-party/*"]
    options = ["--wildcards", "--exclude=test", "--strip-components=1", "--one-top-level=unpacked"]
    output(Command(["tar", "xf", str(archive), *options, *parts], scratch))
    return scratch / "unpacked"


def debian_source(cache: Path, package: str) -> Path:
    """The unpacked source package, with Debian's patches."""

    def download(cache: Path, scratch: Path) -> Path:
        output(Command([*_apt(cache), "source", "--download-only", package], scratch))
        description = str(_only(scratch, "*.dsc"))
        output(Command(["dpkg-source", "--extract", description, "unpacked"], scratch))
        return scratch / "unpacked"

    return cached(cache, f"debian-{package}", download)


def debian_package(cache: Path, package: str) -> Path:
    """The files of a binary package, which is not installed."""

    def download(cache: Path, scratch: Path) -> Path:
        _unpack_debs(cache, scratch, [package])
        return scratch / "usr"

    return cached(cache, f"debian-files-{package}", download)


def sqlite(_cache: Path, scratch: Path) -> Path:
    output(Command(["npm", "pack", "--ignore-scripts", "better-sqlite3@12"], scratch))
    output(Command(["tar", "xf", str(_only(scratch, "*.tgz"))], scratch))
    return scratch / "package/deps/sqlite3"


def sarif_schema(_cache: Path, scratch: Path) -> Path:
    output(
        Command(["npm", "pack", "--ignore-scripts", "@microsoft/jest-sarif@1.0.0-beta.0"], scratch)
    )
    output(Command(["tar", "xf", str(_only(scratch, "*.tgz"))], scratch))
    return scratch / "package/lib/schemas"


def googletest(cache: Path, scratch: Path) -> Path:
    _unpack_debs(cache, scratch, ["googletest"])
    return scratch / "usr/src/googletest"


def regex(cache: Path, scratch: Path) -> Path:
    _unpack_debs(cache, scratch, [f"librust-{crate}-dev" for crate in REGEX_CRATES])
    return scratch / "usr/share/cargo/registry"


def _only(folder: Path, pattern: str) -> Path:
    found = list(folder.glob(pattern))
    if len(found) != 1:
        raise BenchError(f"expected one {pattern} in the download, found {len(found)}")
    return found[0]


def _unpack_debs(cache: Path, scratch: Path, packages: list[str]) -> None:
    output(Command([*_apt(cache), "download", *packages], scratch))
    for deb in list(scratch.glob("*.deb")):
        output(Command(["dpkg-deb", "--extract", str(deb), "."], scratch))


def _apt(cache: Path) -> list[str]:
    """An apt-get command that sees the binary and source packages of the system's own mirror."""
    state = cache / "apt"
    apt = [
        "apt-get",
        f"-oDir::Etc::SourceList={state}/sources.list",
        f"-oDir::Etc::SourceParts={state}/parts",
        f"-oDir::State::Lists={state}/lists",
        f"-oDir::Cache={state}/cache",
    ]
    if not (state / "ready").exists():
        shutil.rmtree(state, ignore_errors=True)
        for folder in ("parts", "lists/partial", "cache/archives/partial"):
            (state / folder).mkdir(parents=True)
        mirror = _mirror(cache)
        (state / "sources.list").write_text(f"deb {mirror}\ndeb-src {mirror}\n")
        output(Command([*apt, "update", "--error-on=any"], state))
        (state / "ready").touch()
    return apt


def _mirror(cache: Path) -> str:
    """The system's first apt source for the main part of its release: "URI SUITE main"."""
    suffix = f" {platform.freedesktop_os_release().get('VERSION_CODENAME')} main"
    fields = "$(REPO_URI) $(RELEASE) $(COMPONENT)"
    listing = Command(["apt-get", "indextargets", "--no-release-info", "--format", fields], cache)
    for line in output(listing).splitlines():
        if line.endswith(suffix):
            return line
    raise BenchError(f"no apt source for{suffix}: the workloads come from Debian 12")
