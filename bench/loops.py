#!/usr/bin/env python3
"""How many missed loops does `tune` make faster, and is what `why` calls verified true?

It takes the loops from a corpus that is not in this repository; cases.py describes a case.
With --budget 0 it only checks `why`.
"""

import json
import statistics
import sys
from collections import Counter

import cases
import entry
import loop_checks
from cases import Case, Row, gain
from report import Report

GAIN = 1.1
MISSES = "not-vectorized", "interleaved"
SCRIPT_BUDGETS = 6  # each run of a script starts and compiles anew, so it gets so many budgets


def judge(case: Case, result: Row) -> None:
    result["missed"] = True  # so that a failure counts against optscope
    case.record()
    place = f"{result['file']}:{result['line']}"
    rows = json.loads(case.optscope("why", place, "--loops", "--json"))["rows"]
    result["why"] = rows
    result["missed"] = not rows or any(row["outcome"] in MISSES for row in rows)
    result["checks"] = [loop_checks.check(case, row) for row in rows if row["verified"]]
    if case.options.budget and (result["missed"] or case.options.all):
        result |= case.tune(case.options.budget * (SCRIPT_BUDGETS if case.is_script else 1))


def gain_of_edits(result: Row) -> float:
    """Over the flags that were kept."""
    return min(gain(result), gain(result) / gain(result, "flags")) if result.get("edits") else 1.0


def share(gains: list[float]) -> str:
    count = sum(gain >= GAIN for gain in gains)
    return f"{count} ({count / len(gains):.0%})"


def report_gains(report: Report, results: list[Row]) -> None:
    title = f"Missed loops that became {GAIN}× as fast or more, and the geometric mean over all"
    columns = "loops", "missed", "`tune`", "by its edits", "peer", "mean of `tune`", "of the peer"
    report.table("gains", title, "language", *columns)
    for language in (*cases.PEERS, "all"):
        loops = [result for result in results if language in (result["language"], "all")]
        missed = [result for result in loops if result.get("missed")]
        if missed:
            tuned, peer = ([gain(result, name) for result in missed] for name in ("tuned", "peer"))
            edits = [gain_of_edits(result) for result in missed]
            means = (f"{statistics.geometric_mean(gains):.2f}×" for gains in (tuned, peer))
            cells = str(len(loops)), str(len(missed)), share(tuned), share(edits), share(peer)
            report.row(language, *cells, *means, of=language, tune=tuned, edits=edits, peer=peer)


def report_faults(report: Report, results: list[Row]) -> None:
    def having(start: str) -> list[Row]:
        return [r for r in results if any(c.startswith(start) for c in r.get("checks", []))]

    rows = [row for result in results for row in result.get("why", [])]
    statuses = Counter(row["status"] for row in rows if row["outcome"] in MISSES)
    report.table("statuses", "What `why` said of the missed loops", "status", "rows")
    for status, count in statuses.most_common():
        report.row(status, str(count), status=status, rows=count)

    report.table("faults", "Checks", "finding", "loops", "which")
    findings = {
        '"verified", and confirmed': having("true"),
        'false "verified"': having("false"),
        '"verified", for a gain that has no remark': having("unchecked"),
        '"verified", and the output differs': having("other output"),
        "kept, and slower": list(filter(cases.is_slower, results)),
        "kept, and the output differs": list(filter(cases.is_wrong, results)),
        "the peer's output differs": [
            r for r in results if r.get("same_output", {}).get("peer") is False
        ],
        "`why` has no row": [r for r in results if r.get("why") == []],
        "failed, and counted as no gain": [r for r in results if "error" in r],
    }
    for finding, found in findings.items():
        names = [result["name"] for result in found]
        which = "" if "confirmed" in finding else ", ".join(names)
        report.row(finding, str(len(names)), which, finding=finding, names=names)


def main() -> None:
    parser = cases.make_parser(__doc__, budget_s=10, jobs=2)
    parser.add_argument("--all", action="store_true", help="also tune loops that were not missed")
    options = entry.parse(parser)
    results = cases.judge_all(options, "loops", judge)
    report = Report(options.json)
    report_gains(report, results)
    report_faults(report, results)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
