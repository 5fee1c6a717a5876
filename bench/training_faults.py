#!/usr/bin/env python3
"""Trains a small transformer on four hosts of the lab while a spine and then a plane die, over MRC and Gloo.

Run it with a Python that has PyTorch, NumPy and mpi4py. It fails unless MRC's losses have the same bits as
without the faults.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runs import ROOT, BenchError, print_table

HOSTS = "h0,h1,h4,h5"
PHASES = ("Before", "Spine dead", "And a plane")


@dataclass(frozen=True)
class Training:
    steps: list[dict[str, float]]  # `began` counts from the start of the faults' clock
    ranks: list[dict[str, Any]]  # the provider's reports
    lab: dict[str, Any]

    def losses(self) -> list[float]:
        return [step["loss"] for step in self.steps]


def train(given: argparse.Namespace, *, gloo: bool, start: int = 0, faults: tuple[str, ...] = ()) -> Training:
    launcher = [
        sys.executable,
        "-m",
        "weft_torch",
        *["--keep-backend"] * gloo,
        str(ROOT / "examples/train.py"),
    ]
    script = shlex.join([*launcher, "--steps", str(given.steps), *["--fsdp"] * given.fsdp])
    rank = (
        'echo "$WEFT_FAULT_CLOCK" >"clock-$(uname -n)"; '
        f'FI_MRC_REPORT=report {script} --start "$((${{WEFT_FAULT_CLOCK%.*}} + {start})).${{WEFT_FAULT_CLOCK#*.}}"'
    )
    settings = [word for fault in faults for word in ("--set", fault)]
    # mpirun has to be the one that this Python's mpi4py was built for.
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        done = subprocess.run(
            [
                given.weft.resolve(),
                "lab",
                ROOT / "examples/lab.toml",
                *settings,
                "--json",
                "lab",
                "--mpi",
                HOSTS,
                rank,
            ],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        steps = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"step"')]
        if not steps or (done.returncode != 0 and not gloo):
            raise BenchError(f"the training ended with status {done.returncode}:\n{done.stderr[-3000:]}")
        origin = float((folder / "clock-h0").read_text())
        reports = [] if gloo else (folder / "report").read_text().splitlines()
        return Training(
            [step | {"began": step["began"] - origin} for step in steps],
            [json.loads(line) for line in reports],
            json.loads((folder / "lab").read_text()),
        )


def step_times(training: Training, deaths: tuple[float, float]) -> list[str]:
    """A step belongs to the phase in which it ended. The first one, which connects, is left out."""
    phases: list[list[float]] = [[] for _ in PHASES]
    for step in training.steps[1:]:
        phases[sum(step["began"] + step["seconds"] > at for at in deaths)].append(step["seconds"] * 1000)
    return [f"{statistics.median(ms):.0f} ({max(ms):.0f})" if ms else "no step" for ms in phases]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=Path, default=ROOT / "build/weft")
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--fsdp", action="store_true", help="in place of DDP")
    parser.add_argument("--kind", choices=["blackhole", "down"], default="blackhole", help="of both faults")
    given = parser.parse_args()

    print("Training over MRC without faults", file=sys.stderr)
    healthy = train(given, gloo=False)
    # Importing PyTorch takes seconds, and the faults must wait for the training.
    start = int(healthy.steps[0]["began"] * 1.5) + 3
    length = sum(step["seconds"] for step in healthy.steps)
    deaths = (start + length * 0.3, start + length * 0.6)
    faults = (
        *(f"fault.0.kind={given.kind}", "fault.0.switch=p0.t1.0", f"fault.0.at={deaths[0]:.3f}s"),
        *(f"fault.1.kind={given.kind}", "fault.1.plane=1", f"fault.1.at={deaths[1]:.3f}s"),
    )
    print("Training over MRC while a spine and then a plane die", file=sys.stderr)
    mrc = train(given, gloo=False, start=start, faults=faults)
    print("Training over Gloo with the same faults", file=sys.stderr)
    gloo = train(given, gloo=True, start=start, faults=faults)

    print_table(
        "Step times in ms: median (longest)",
        ["Transport", *PHASES, "Steps done"],
        (
            [name, *step_times(run, deaths), f"{len(run.steps)} of {given.steps}"]
            for name, run in (("MRC", mrc), ("Gloo over TCP", gloo))
        ),
    )
    stalls = [max(rank["longest_stall_ms"] for rank in run.ranks) for run in (mrc, healthy)]
    lost = [fault["packets_lost"] for fault in mrc.lab["faults"]]
    print(f"MRC lost {lost[0]} packets in the spine and {lost[1]} in the plane.")
    print(f"Its longest stall was {stalls[0]:.1f} ms, and {stalls[1]:.1f} ms without faults.")
    if given.kind == "blackhole" and 0 in lost:
        raise BenchError("a fault missed the training, so this run shows nothing: try more --steps")
    if mrc.losses() != healthy.losses():
        raise BenchError("the losses differ from those without faults")
    print(
        f"All {given.steps} losses have the same bits as without faults: {mrc.losses()[0]:.3f} fell to {mrc.losses()[-1]:.3f}."
    )


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(str(error))
