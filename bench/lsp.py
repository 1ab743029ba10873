#!/usr/bin/env python3
"""How soon does `optscope lsp` answer on a recording of a million functions?

"First" is in a server that has just started, from sending the file's text until the whole answer
is there. "Later" is the same request after each of 20 edits, from sending the edit.
"""

import argparse
import json
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import entry
from lsp_client import Client, Json, position, span
from process import BenchError, Command, output
from report import Report

# A typical source of Lua and its largest, the largest of googletest, and a header of many modules.
FILES = ["ltable.c", "lvm.c", "gtest.cc", "gtest.h"]
EDITS = 20


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.report = Report(options.json)
        self.starts: list[float] = []

    def rows(self, *words: str) -> list[Json]:
        command = [str(self.options.optscope), *words, "-i", str(self.options.huge.resolve())]
        return list(json.loads(output(Command([*command, "--json"], self.folder)))["rows"])

    def find(self, name: str) -> Path:
        """The file of that name which most remark blocks point to."""
        query = (
            "SELECT root, text FROM file JOIN remark_file ON id = file_id, recording"
            " WHERE text GLOB '*/' || ? GROUP BY id ORDER BY count(*) DESC, id"
        )
        address = f"{self.options.huge.resolve().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            row = database.execute(query, [name]).fetchone()
        if not row:
            raise BenchError(f"{self.options.huge} has no file {name}")
        return Path(*row)

    def session(self, path: Path, text: str, method: str, site: Json) -> list[float]:
        """The seconds of the first request, and of the later ones."""
        words = ["lsp", "--hints=missed", "-i", self.options.huge.resolve()]
        pipe, started = subprocess.PIPE, time.perf_counter()
        client = Client(subprocess.Popen([self.options.optscope, *words], stdin=pipe, stdout=pipe))
        client.initialize(self.folder, {"textDocument": {"hover": {"contentFormat": ["markdown"]}}})
        client.request("textDocument/hover")  # returns once the recording is open
        self.starts.append(time.perf_counter() - started)
        seconds = []
        for edits in range(EDITS + 1):
            started = time.perf_counter()
            if edits:
                change = {"range": span(0, 0), "text": f"// edit {edits}\n"}
                changed = {"uri": path.as_uri(), "version": edits + 1}
                client.notify(
                    "textDocument/didChange", textDocument=changed, contentChanges=[change]
                )
            else:
                document = client.open(path, text)
            at = position(site["line"] - 1 + edits, site["column"] - 1)
            everything = span(0, text.count("\n") + edits)
            result = client.request(
                f"textDocument/{method}", textDocument=document, position=at, range=everything
            )
            seconds.append(time.perf_counter() - started)
            if not result:
                raise BenchError(f"{method} gave nothing for {path}: {client.received}")
        client.shut_down()
        return seconds


def measure_answers(bench: Bench) -> None:
    columns = ("file", "request", "first", "later, median", "later, worst")
    bench.report.table("answers", "`lsp` on a huge recording", *columns)
    for name in bench.options.files:
        path = bench.find(name)
        lines = bench.rows("annotate", str(path))
        text = "".join(f"{row['source']}\n" for row in lines if row["line"])
        site = bench.rows("why", str(path), "--try", "0", "--limit", "1")[0]
        # The generated recording's renamed symbols give a header no lenses.
        for method in "hover", "inlayHint", *["codeLens"] * (path.suffix != ".h"):
            runs = [bench.session(path, text, method, site) for _ in range(bench.options.rounds)]
            later = [seconds for run in runs for seconds in run[1:]]
            figures = statistics.median(r[0] for r in runs), statistics.median(later), max(later)
            cells = [f"{1000 * seconds:.1f} ms" for seconds in figures]
            bench.report.row(name, method, *cells, file=name, request=method, seconds=runs)
    start = f"{1000 * statistics.median(bench.starts):.1f} ms"
    bench.report.row("", "starting the server", start, "", "", seconds=bench.starts)


MEASURES = {"answers": measure_answers}


def main() -> None:
    parser = entry.make_parser(__doc__, MEASURES)
    text = "the recording, from `bench/scale.py --keep FILE`"
    parser.add_argument("--huge", type=Path, metavar="FILE", required=True, help=text)
    parser.add_argument("--files", nargs="+", default=FILES, metavar="NAME", help="to open")
    entry.run(parser, Bench, MEASURES)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
