"""What `weft check` expects each example to cost, beside what it does cost."""

import re
from collections.abc import Iterator
from pathlib import Path

from runs import ROOT, BenchError, measure, print_table, weft_run

UNITS = {"s": 1, "min": 60, "h": 3600, "kB": 1e3, "MB": 1e6, "GB": 1e9}


def estimate_of(weft: Path, example: Path) -> tuple[float, float]:
    """In seconds and bytes."""
    said = measure([str(weft), "check", str(example)]).output
    found = re.search(r"about ([\d.,]+) (\w+) on one core, and ([\d.,]+) (\w+) of memory", said)
    if found is None:
        raise BenchError(f"weft check gave no estimate for {example}")
    seconds, size = (float(found[group].replace(",", "")) * UNITS[found[group + 1]] for group in (1, 3))
    return seconds, size


def print_estimates(weft: Path) -> None:
    def rows() -> Iterator[list[str]]:
        for example in sorted((ROOT / "examples").glob("*.toml")):
            if "[[job]]" not in example.read_text():
                continue
            seconds, size = estimate_of(weft, example)
            run = measure(weft_run(weft, str(example)))
            yield [
                example.stem,
                f"{run.cpu_seconds:,.2f}",
                f"{seconds / run.cpu_seconds:.2f}",
                f"{run.peak_mib:,.0f}",
                f"{size / 2**20 / run.peak_mib:.2f}",
            ]

    print_table(
        "Estimates", ["Example", "CPU, s", "Estimate over that", "Memory, MiB", "Estimate over that"], rows()
    )
