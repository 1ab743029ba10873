"""Counts how often `tune` keeps a change that cannot gain anything. Run it on a busy machine.

With one thread the benchmark is timed by CPU time, and with two by wall time.
"""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

import entry
from measure import scratch
from process import Command, output
from workloads import CLANG

SOURCE = Path(__file__).parent / "programs/unimprovable.c"


def measure(options: argparse.Namespace) -> None:
    print("| threads | load average | runs | runs that kept a change | changes timed | pairs |")
    print("| --- | --- | --- | --- | --- | --- |")
    figures = {}
    with scratch(options.cache) as folder:
        shutil.copy(SOURCE, folder)
        (folder / "other.c").write_text("int other(void) { return 1; }\n")  # so that LTO is tried
        build = f"{CLANG} -O2 -pthread {SOURCE.name} other.c -o app"
        for threads in ("1", "2"):
            tune = [str(options.optscope), "tune", "--json", "--with", build]
            argv = [*tune, "--", "./app", threads]
            runs, loads = [], []
            for number in range(options.runs):
                # No run may resume another.
                cache = {"XDG_CACHE_HOME": str(folder / f"cache-{threads}-{number}")}
                runs.append(json.loads(output(Command(argv, folder, cache)))["rows"])
                loads.append(os.getloadavg()[0])
            kept = sum(any(row["kept"] for row in rows) for rows in runs)
            pairs = [row["pairs"] for rows in runs for row in rows if row["pairs"]]
            load = f"{sum(loads) / len(loads):.1f}"
            cells = [threads, load, len(runs), kept, len(pairs), sum(pairs)]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            figures[threads] = runs
    if options.json:
        options.json.write_text(json.dumps(figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="of each kind (default: 20)")
    entry.add_places(parser)
    sys.exit(entry.status_of(lambda: measure(entry.parse(parser))))
