"""Runs a program once, and tells what it cost."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


class BenchError(Exception):
    """A run failed, so there is no figure to report."""


@dataclass(frozen=True)
class Run:
    output: str
    cpu_seconds: float
    wall_seconds: float
    peak_mib: float  # of the largest process

    def result(self) -> Any:
        """What `weft run --json -` printed."""
        return json.loads(self.output)

    def packets_per_cpu_second(self) -> float:
        return float(self.result()["counters"]["data_packets"]) / self.cpu_seconds


def measure(command: Sequence[str]) -> Run:
    """Runs the command in an empty folder, since htsim leaves files behind."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            started = time.monotonic()
            # GNU time keeps this process's own memory, which a child inherits, out of the peak.
            timed = ["time", "--format=%M", "--output=peak", *command]
            child = subprocess.Popen(timed, cwd=folder, stdout=out, stderr=err)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            wall = time.monotonic() - started
        if child.returncode != 0:
            said = (folder / "err").read_text()[-2000:]
            raise BenchError(f"{' '.join(command)} ended with status {child.returncode}:\n{said}")
        peak = int((folder / "peak").read_text()) / 1024
        return Run((folder / "out").read_text(), usage.ru_utime + usage.ru_stime, wall, peak)


def best_in_turn(
    commands: Sequence[Sequence[str]],
    rounds: int,
    cost: Callable[[Run], float] = lambda run: run.cpu_seconds,
) -> list[Run]:
    """Each command's cheapest run. They take turns, so that a noisy spell slows them all."""
    runs = [[measure(command) for command in commands] for _ in range(rounds)]
    return [min(of_one, key=cost) for of_one in zip(*runs, strict=True)]


def count_instructions(command: Sequence[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        measure(["valgrind", "--tool=callgrind", f"--log-file={log}", *command])
        found = re.search(r"Collected : (\d+)", log.read_text())
    if found is None:
        raise BenchError("callgrind gave no count")
    return int(found[1])


def weft_run(weft: Path, *arguments: str, settings: Iterable[str] = (), threads: int = 1) -> list[str]:
    command = [str(weft), "run", *arguments, "--threads", str(threads), "--json", "-"]
    for setting in settings:
        command += ["--set", setting]
    return command


def absolute(path: str) -> Path:
    return Path(path).resolve()


def spread(values: Sequence[float], style: str) -> str:
    """The median and the range, each formatted by `style`."""
    return f"{statistics.median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """In Markdown, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
