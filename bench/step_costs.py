"""What one step of a large model costs at flow and sampled fidelity."""

from collections.abc import Iterator
from pathlib import Path

from runs import ROOT, measure, print_table, weft_run

LLAMA, DEEPSEEK = "llama3-405b", "moe-16384"
CASES = [
    *((LLAMA, 4096, fidelity, design) for fidelity in ("flow", "sampled") for design in ("mrc", "roce")),
    *((DEEPSEEK, 16384, fidelity, design) for fidelity in ("flow", "sampled") for design in ("mrc", "roce")),
    (LLAMA, 131072, "flow", "mrc"),
]


def print_steps(weft: Path) -> None:
    def rows() -> Iterator[list[str]]:
        for example, gpus, fidelity, design in CASES:
            settings = [f"cluster.gpus={gpus}", f"fidelity={fidelity}", f"design={design}"]
            # Llama's own batch would leave a pipeline of so many GPUs two sequences.
            if gpus > 16384:
                settings.append(f"job.0.global_batch={gpus // 8}")
            run = measure(weft_run(weft, str(ROOT / f"examples/{example}.toml"), settings=settings))
            job = run.result()["jobs"][0]
            yield [
                f"`{example}.toml`",
                f"{gpus:,}",
                f"`{fidelity}`",
                f"`{design}`",
                f"{run.cpu_seconds:.1f}",
                f"{run.peak_mib:,.0f}",
                f"{job['time_us'] / 1e6:.2f}",
                f"{job['sampled']['error']:.1%}",
            ]

    header = ["Example", "GPUs", "Fidelity", "Design", "CPU, s", "Memory, MiB", "Step, s", "Error estimate"]
    print_table("Whole steps", header, rows())
