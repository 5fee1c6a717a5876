"""Time and memory as runs grow, and what threads and MPI ranks gain."""

import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runs import ROOT, Run, best_in_turn, measure, print_table, weft_run

COLUMNS = ["CPU, s", "Memory, MiB", "Data packets a CPU second"]


def permutation(gpus: int, size: str) -> list[str]:
    return [f"cluster.gpus={gpus}", "fabric.leaf_down=256", "job.0.pattern=permutation", f"job.0.size={size}"]


def cost(run: Run) -> list[str]:
    return [f"{run.cpu_seconds:.2f}", f"{run.peak_mib:,.0f}", f"{run.packets_per_cpu_second():,.0f}"]


def print_sizes(weft: Path) -> None:
    all_to_all = ["cluster.gpus=1024", "job.0.collective=all-to-all", "job.0.size=64MiB"]
    cases = {
        "1,024 GPUs, 4 MiB flows": weft_run(weft, settings=permutation(1024, "4MiB")),
        "1,024 GPUs, 40 MiB flows": weft_run(weft, settings=permutation(1024, "40MiB")),
        "10,240 GPUs, 4 MiB flows": weft_run(weft, settings=permutation(10240, "4MiB")),
        "1,024 GPUs, all-to-all of 64 KiB a pair": weft_run(weft, settings=all_to_all),
        "131,072 GPUs, `examples/stargate.toml`": weft_run(weft, str(ROOT / "examples/stargate.toml")),
    }
    print_table(
        "Sizes", ["Case", *COLUMNS], ([name, *cost(measure(command))] for name, command in cases.items())
    )


def print_million(weft: Path, older: Path | None) -> None:
    """Of two threads' wall-clock time, what is not CPU time is what one of them spent waiting for the other."""
    settings = permutation(2**20, "128KiB")

    def row(name: str, build: Path, threads: int) -> list[str]:
        run = measure(weft_run(build, settings=settings, threads=threads))
        alone = f"{(2 * run.wall_seconds - run.cpu_seconds) / run.cpu_seconds:.1%}" if threads == 2 else ""
        return [name, str(threads), f"{run.cpu_seconds:.0f}", f"{run.peak_mib / 1024:.1f}", alone]

    cases = [("This", weft, 1), ("This", weft, 2)] + ([("The older", older, 1)] if older else [])
    header = ["Build", "Threads", "CPU, s", "Memory, GiB", "A core idle, of the CPU time"]
    print_table("1,048,576 GPUs", header, (row(*case) for case in cases))


def twice_at_once(command: list[str]) -> float:
    with ThreadPoolExecutor(2) as pool:
        return max(run.wall_seconds for run in pool.map(measure, [command, command]))


def print_parallel(weft: Path, rounds: int) -> None:
    settings = permutation(16384, "1MiB")
    cases = {
        f"{count} thread{'s' * (count > 1)}": weft_run(weft, settings=settings, threads=count)
        for count in (1, 2, 8)
    }
    if shutil.which("mpirun"):
        cases["2 MPI ranks"] = [
            "mpirun",
            "--allow-run-as-root",
            "--oversubscribe",
            "-n",
            "2",
            *cases["1 thread"],
        ]
    else:
        print("Skipped MPI: there is no mpirun.", file=sys.stderr)

    def rows() -> Iterator[list[str]]:
        runs = best_in_turn(list(cases.values()), rounds, lambda run: run.wall_seconds)
        one = runs[0]
        for name, run in zip(cases, runs, strict=True):
            gain = one.wall_seconds / run.wall_seconds
            same = "yes" if run.output == one.output else "NO"
            yield [name, f"{run.wall_seconds:.2f}", f"{gain:.2f}", f"{run.peak_mib / one.peak_mib:.0%}", same]
        both = min(twice_at_once(cases["1 thread"]) for _ in range(rounds))
        yield ["2 separate runs at once", f"{both:.2f}", f"{2 * one.wall_seconds / both:.2f}", "", ""]

    print_table(
        "Threads and ranks",
        ["16,384 GPUs on", "Wall-clock, s", "Gain", "Memory of one process", "Same bytes"],
        rows(),
    )
