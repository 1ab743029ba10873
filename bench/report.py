"""Prints results as Markdown tables, row by row, since one row can take many minutes.

The raw figures are saved after every row too, so an interrupted run keeps what it measured.
"""

import json
from pathlib import Path

MB = 1_000_000


class Report:
    def __init__(self, json_path: Path | None) -> None:
        self._json_path = json_path
        self._raw: dict[str, list[dict[str, object]]] = {}
        self._rows: list[dict[str, object]] = []

    def table(self, name: str, title: str, *columns: str) -> None:
        self._rows = self._raw.setdefault(name, [])
        print(f"\n## {title}\n")
        _print_row(*columns)
        _print_row(*["---"] * len(columns))

    def row(self, *cells: str, **raw: object) -> None:
        _print_row(*cells)
        self._rows.append(raw)
        if self._json_path:
            self._json_path.write_text(json.dumps(self._raw, indent=2) + "\n")


def megabytes(size: int) -> str:
    return f"{size / MB:.2f} MB"


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
