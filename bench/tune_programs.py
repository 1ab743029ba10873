#!/usr/bin/env python3
"""What does `tune` gain on whole programs, when its patch is applied and timed without optscope?

It takes the programs from a corpus that is not in this repository; cases.py describes a case.
"""

import sys

import cases
import entry
from cases import Case, Row, gain
from report import Report


def judge(case: Case, result: Row) -> None:
    case.record()
    result |= case.tune(case.options.budget)


def speedup(result: Row, name: str) -> str:
    is_wrong = result["same_output"].get(name) is False
    return "other output" if is_wrong else f"{gain(result, name):.2f}×"


def main() -> None:
    options = entry.parse(cases.make_parser(__doc__, budget_s=120, jobs=2))
    results = cases.judge_all(options, "programs", judge)
    report = Report(options.json)
    columns = "tried", "kept", "flags", "speed-up", "by the flags alone", "peer", "`tune` took"
    report.table("programs", "Whole programs", "program", *columns)
    for result in results:
        if "error" in result:
            report.row(result["name"], f"failed: {result['error'].splitlines()[0]}", **result)
            continue
        names = "tuned", "flags" if result["edits"] else "tuned", "peer"
        speedups = (speedup(result, name) for name in names)
        counts = str(len(result["tune"]["rows"])), str(result["kept"])
        flags, took = " ".join(result["flags"]), f"{result['tune_s']:.0f} s"
        report.row(result["name"], *counts, flags, *speedups, took, **result)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
