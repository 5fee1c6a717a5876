"""What real work costs to simulate, beside the permutation that is quickest."""

import statistics
from pathlib import Path

from design_costs import PERMUTATION
from runs import measure, print_table, spread, weft_run

RING = [
    "cluster.gpus=256",
    "cluster.gpus_per_server=8",
    "job.0.collective=all-reduce",
    "job.0.algorithm=ring",
]
ALL_TO_ALL_GPUS = 512
ALL_TO_ALL = [f"cluster.gpus={ALL_TO_ALL_GPUS}", "job.0.collective=all-to-all", "job.0.size=32MiB"]


def print_work(weft: Path, older: Path | None, rounds: int) -> None:
    """The permutation's rate changes most with what else uses the cache, so ratios are taken round by round."""
    cases: dict[str, tuple[list[str], list[str]]] = {
        "The permutation": ([], PERMUTATION),
        "The same with 20 ns host cables": ([], [*PERMUTATION, 'fabric.link_delay=["20ns", "1us"]']),
        "The same under `gse-e2e`": (["--design", "gse-e2e"], PERMUTATION),
        "A 128 MiB ring all-reduce on 256 GPUs in servers of 8": ([], [*RING, "job.0.size=128MiB"]),
        f"A 32 MiB all-to-all on {ALL_TO_ALL_GPUS} GPUs": ([], ALL_TO_ALL),
    }
    builds = [weft, older] if older else [weft]
    runs = [
        [
            [measure(weft_run(build, *options, settings=settings)) for build in builds]
            for options, settings in cases.values()
        ]
        for _ in range(rounds)
    ]

    def row(index: int, name: str) -> list[str]:
        rates = [each[index][0].packets_per_cpu_second() for each in runs]
        shares = [rate / each[0][0].packets_per_cpu_second() for rate, each in zip(rates, runs, strict=True)]
        cells = [
            name,
            f"{statistics.median(rates):,.0f}",
            spread(shares, ".2f"),
            f"{runs[0][index][0].peak_mib:,.0f}",
        ]
        if older:
            gains = [
                rate / each[index][1].packets_per_cpu_second() for rate, each in zip(rates, runs, strict=True)
            ]
            cells.append(f"{statistics.median(gains):.1f}")
        return cells

    header = ["Work", "Data packets a CPU second", "Of the first row's", "Memory, MiB"]
    print_table(
        "Real work", header + ["Times the older build's"] * bool(older), map(row, range(len(cases)), cases)
    )
    pairs = ALL_TO_ALL_GPUS * (ALL_TO_ALL_GPUS - 1)
    print(f"\nThe all-to-all takes {runs[0][-1][0].peak_mib * 2**20 / pairs:,.0f} bytes for each pair.")
