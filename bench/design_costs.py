"""What each design costs to simulate."""

from pathlib import Path

from runs import best_in_turn, print_table, weft_run

DESIGNS = sorted(
    (path.stem for path in (Path(__file__).parent.parent / "designs").glob("*.toml")),
    key=lambda name: (name != "mrc", name),
)
PERMUTATION = ["cluster.gpus=1024", "fabric.leaf_down=32", "job.0.pattern=permutation", "job.0.size=4MiB"]


def print_designs(weft: Path, rounds: int) -> None:
    runs = best_in_turn([weft_run(weft, "--design", name, settings=PERMUTATION) for name in DESIGNS], rounds)
    print_table(
        "Designs",
        ["Design", "CPU, s", "Memory, MiB", "Data packets a CPU second", "Of `mrc`'s"],
        [
            [
                f"`{name}`",
                f"{run.cpu_seconds:.2f}",
                f"{run.peak_mib:,.0f}",
                f"{run.packets_per_cpu_second():,.0f}",
                f"{run.packets_per_cpu_second() / runs[0].packets_per_cpu_second():.0%}",
            ]
            for name, run in zip(DESIGNS, runs, strict=True)
        ],
    )
