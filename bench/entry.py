"""What the benchmark programs share: their common options, their loop, and how they end."""

import argparse
import signal
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

import fetch
import measure
from process import BenchError

Bench = TypeVar("Bench")


def make_parser(description: str | None, measures: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add_list(parser, "measures", measures)
    text = "runs of each timed command (default: 5)"
    parser.add_argument("--rounds", type=int, default=5, help=text)
    add_places(parser)
    return parser


def add_places(parser: argparse.ArgumentParser) -> None:
    program = Path(__file__).resolve().parent.parent / "build/bin/optscope"
    add = parser.add_argument
    add("--optscope", type=Path, default=program, help="the program (default: %(default)s)")
    add("--cache", type=Path, default=fetch.default_cache(), help="default: %(default)s")
    add("--json", type=Path, metavar="FILE", help="also write the raw figures here")


def add_list(
    parser: argparse.ArgumentParser, name: str, choices: Iterable[str], others: Iterable[str] = ()
) -> None:
    """`others` are taken only if they are named."""
    usual, extra = list(choices), list(others)
    text = f"any of {', '.join(usual)} (default: all)" + (f"; {', '.join(extra)}" if extra else "")
    parser.add_argument(
        f"--{name}", nargs="+", choices=usual + extra, default=usual, metavar="NAME", help=text
    )


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    options = parser.parse_args()
    if "rounds" in options and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not options.optscope.is_file():
        parser.error(f"{options.optscope} is missing: run make, or pass --optscope")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: no folder {options.json.parent}")
    options.optscope, options.cache = options.optscope.resolve(), options.cache.resolve()
    return options


def run(
    parser: argparse.ArgumentParser,
    make_bench: Callable[[argparse.Namespace, Path], Bench],
    measures: Mapping[str, Callable[[Bench], None]],
) -> None:
    """Takes the chosen measures, which share one scratch folder."""
    options = parse(parser)
    with measure.scratch(options.cache) as folder:
        bench = make_bench(options, folder)
        for name in options.measures:
            measures[name](bench)


def status_of(work: Callable[[], None]) -> int:
    """A failed command gives status 2."""
    for number in (signal.SIGTERM, signal.SIGHUP):  # clean up as after Ctrl-C
        signal.signal(number, signal.default_int_handler)
    try:
        work()
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
