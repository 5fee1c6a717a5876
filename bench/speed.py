#!/usr/bin/env python3
"""Measures the tables of docs/performance.md."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import collective_costs
import design_costs
import estimates
import htsim
import scale
import step_costs
import work_costs
from runs import ROOT, BenchError, absolute

BESIDE_HTSIM = ["agreement", "speed", "instructions"]
ALONE = ["work", "designs", "collectives", "sizes", "million", "steps", "parallel", "estimates"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=absolute, default=ROOT / "build/weft")
    parser.add_argument("--older", type=absolute, help="another build of weft, to run in turn with this one")
    parser.add_argument("--htsim", type=absolute, help="htsim_uec, built from ultraethernet/uet-htsim")
    parser.add_argument("--samples", type=absolute, help="the folder of .topo and .cm files")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command; the best counts")
    parser.add_argument("--only", action="append", choices=BESIDE_HTSIM + ALONE, help="one table")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        pair = htsim.Pair(options.weft, options.htsim, options.samples, Path(scratch))
        tables: dict[str, Callable[[], None]] = {
            "agreement": lambda: htsim.print_agreement(pair),
            "speed": lambda: htsim.print_speed(pair, options.older, options.rounds),
            "instructions": lambda: htsim.print_instructions(pair),
            "work": lambda: work_costs.print_work(options.weft, options.older, options.rounds),
            "designs": lambda: design_costs.print_designs(options.weft, options.rounds),
            "collectives": lambda: collective_costs.print_collectives(
                options.weft, options.older, options.rounds
            ),
            "sizes": lambda: scale.print_sizes(options.weft),
            "million": lambda: scale.print_million(options.weft, options.older),
            "steps": lambda: step_costs.print_steps(options.weft),
            "estimates": lambda: estimates.print_estimates(options.weft),
            "parallel": lambda: scale.print_parallel(options.weft, options.rounds),
        }
        try:
            for name in options.only or tables:
                if name in BESIDE_HTSIM and not (options.htsim and options.samples):
                    print(f"Skipped {name}: it needs --htsim and --samples.", file=sys.stderr)
                else:
                    tables[name]()
        except (BenchError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
