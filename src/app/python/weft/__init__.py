"""Weft simulates the networks of AI training clusters.

Each function takes a scenario, as a path or as a dict with the same keys, and the options of the command of its
name. docs/python.md has examples.
"""

import json as _json
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from . import _native
from ._exit import awaited_at_exit, stop_if_exiting
from ._options import Names, Path, Scenario, Settings, Variations, as_typed
from ._result import Result

__all__ = ["InputError", "InputWarning", "Result", "UnfinishedWarning", "compare", "plan", "run", "search"]
__version__: str = _native.version

# True shows a line on standard error. A function gets the share that is done, ten times a second.
Progress = bool | Callable[[float], object]


class InputError(ValueError):
    """Bad input. `file` is the file or the option at fault, and `line` its line. Either may be None."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.file = file or None
        self.line = line or None
        self.result: Result | None = None  # if only the writing of its files failed


class InputWarning(UserWarning):
    """Input that was accepted, but deserves a word."""


class UnfinishedWarning(RuntimeWarning):
    """The work did not finish, and the command would exit with status 1. The result says why."""


def _show(share: float) -> None:
    print(f"\r{share:4.0%}", end="", file=sys.stderr, flush=True)


def _answer(command: str, rows: str | None, options: dict[str, Any]) -> Result:
    scenario = options.pop("scenario")
    progress = options.pop("progress", False)
    show = progress if callable(progress) else _show if progress else lambda share: None

    def report(share: float) -> None:
        stop_if_exiting()
        show(share)

    def warn(text: bytes) -> None:
        warnings.warn(text.decode(errors="replace"), InputWarning, stacklevel=4)

    try:
        with awaited_at_exit():
            tree, text, unfinished, write = _native.answer(command, as_typed(scenario, options), warn, report)
        if not unfinished:
            report(1.0)
    finally:
        if progress is True:
            print(file=sys.stderr)
    result = Result(_json.loads(tree))
    result.text = text.decode(errors="replace")
    result._rows = rows
    try:
        with awaited_at_exit():
            write()
    except InputError as error:
        # A disk that has filled up must not cost the result.
        error.result = result
        raise
    if unfinished:
        warnings.warn(unfinished.decode(errors="replace"), UnfinishedWarning, stacklevel=3)
    return result


def run(
    scenario: Scenario = None,
    *,
    design: str | None = None,
    topology: Path | None = None,
    workload: Path | None = None,
    set: Settings = None,
    threads: int | None = None,
    memory_limit: str | int | None = None,
    json: Path | None = None,
    out: Path | None = None,
    pcap: Path | None = None,
    pcap_at: str | None = None,
    dscp: str | None = None,
    watch: Names = None,
    trace: Path | None = None,
    trace_ranks: str | Iterable[int] | None = None,
    progress: Progress = False,
) -> Result:
    """Simulates a scenario on one design."""
    return _answer("run", "jobs", dict(locals()))


def compare(
    scenario: Scenario = None,
    *,
    designs: Names = None,
    seeds: int | None = None,
    vary: Variations = None,
    rank_by: str | None = None,
    topology: Path | None = None,
    workload: Path | None = None,
    set: Settings = None,
    prices: Path | None = None,
    threads: int | None = None,
    memory_limit: str | int | None = None,
    json: Path | None = None,
    out: Path | None = None,
    progress: Progress = False,
) -> Result:
    """Runs the same cluster, jobs and faults on several designs, and ranks them."""
    return _answer("compare", "runs", dict(locals()))


def search(
    scenario: Scenario = None,
    *,
    within: str | float | None = None,
    budget: str | float | None = None,
    designs: Names = None,
    vary: Variations = None,
    topology: Path | None = None,
    workload: Path | None = None,
    set: Settings = None,
    prices: Path | None = None,
    threads: int | None = None,
    memory_limit: str | int | None = None,
    json: Path | None = None,
    out: Path | None = None,
    progress: Progress = False,
) -> Result:
    """Finds the cheapest fabric whose time is near the best."""
    return _answer("search", "runs", dict(locals()))


def plan(
    scenario: Scenario = None,
    *,
    design: str | None = None,
    topology: Path | None = None,
    workload: Path | None = None,
    set: Settings = None,
    prices: Path | None = None,
    json: Path | None = None,
) -> Result:
    """Sizes and prices a fabric, without simulating it."""
    return _answer("plan", None, dict(locals()))
