"""A recording of 10,000 modules, a million functions and 20 million remarks.

It is generated: real recordings of Lua and googletest are copied, each copy's modules, sources and
symbols get distinct names, and `optscope merge` joins the copies. System headers keep their names,
as in a real build, and so do the callees in the text of remarks.
"""

import re
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import fetch
from process import Command, run
from workloads import WORKLOADS, Setup

COPIES = {"lua": 276, "googletest": 155}
# The flags of each real build. "again" has the remarks and sizes of "first", and other times.
BUILDS = {"first": (), "again": (), "changed": ("-mllvm", "-inline-threshold=300")}
MARK = "\x01\x01\x01\x01"  # where a copy's name, which is as long, goes

SEED = """
UPDATE symbol SET text = marked_symbol(text);
UPDATE template SET text = :mark || '::' || text;
UPDATE module SET name = marked_path(name);
UPDATE process SET subject = marked_path(subject), product = marked_path(product);
UPDATE file SET text = marked_path(text)
  WHERE id NOT IN (SELECT file_id FROM source WHERE standing = 1);
UPDATE frontend_name SET text = iif(instr(text, '<'), replace(text, 'testing::', :mark || '::'),
  iif(text GLOB '/usr/*', text, marked_path(text)))
"""
COPY = """
UPDATE symbol SET text = replace(text, :mark, :name);
UPDATE template SET text = replace(text, :mark, :name);
UPDATE module SET name = replace(name, :mark, :name);
UPDATE file SET text = replace(text, :mark, :name);
UPDATE frontend_name SET text = replace(text, :mark, :name);
UPDATE function SET guid = guid / 2 + :number;
UPDATE run SET start_ns = start_ns + :number;
UPDATE process SET identity = identity / 2 + :number, subject = replace(subject, :mark, :name),
  product = replace(product, :mark, :name)
"""


def marked_symbol(symbol: str) -> str:
    """Lengthens the first identifier, so that a mangled name can still be demangled."""
    found = re.match(r"(_Z[NLKZRO]*(?:St)?)(\d+)", symbol)
    if not found:
        return f"{symbol}.{MARK}" if symbol.startswith("_Z") else f"{MARK}_{symbol}"
    return f"{found[1]}{int(found[2]) + len(MARK) + 1}{MARK}_{symbol[found.end() :]}"


def marked_path(path: str) -> str:
    return f"{MARK}/{path.lstrip('/')}"


def rewritten(source: Path, target: Path, script: str, **values: str | int) -> Path:
    shutil.copyfile(source, target)
    with closing(sqlite3.connect(target)) as database:
        database.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF")
        database.create_function("marked_symbol", 1, marked_symbol)
        database.create_function("marked_path", 1, marked_path)
        for statement in script.split(";"):
            database.execute(statement, values | {"mark": MARK})
        database.commit()
    return target


def real_recording(optscope: Path, cache: Path, workload: str, build_name: str) -> Path:
    def record(_: Path, scratch: Path) -> Path:
        folder, kept = scratch / "build", scratch / "kept"
        folder.mkdir()
        kept.mkdir()
        build = WORKLOADS[workload].prepare(cache, Setup(folder, BUILDS[build_name]))
        options = ("--collect", "+frontend", "-o", str(kept / "optscope.db"))
        run(build.under(str(optscope), "record", *options, "--"))
        return kept

    WORKLOADS[workload].sources(cache)  # which takes the cache's lock too
    return fetch.cached(cache, f"recorded-{workload}-{build_name}", record) / "optscope.db"


def make_shards(optscope: Path, cache: Path, folder: Path, build_name: str) -> list[Path]:
    """Writes the copies of one of BUILDS into the new `folder`."""
    folder.mkdir()
    shards: list[Path] = []
    for workload, copies in COPIES.items():
        real = real_recording(optscope, cache, workload, build_name)
        seed = rewritten(real, folder / "seed", SEED)
        for number in range(len(shards), len(shards) + copies):
            name = f"p{number:03}"
            shards.append(rewritten(seed, folder / f"{name}.db", COPY, name=name, number=number))
    return shards


def merge_command(optscope: Path, shards: Sequence[Path], target: Path) -> Command:
    return Command([str(optscope), "merge", "-o", str(target), *map(str, shards)], target.parent)
