#!/usr/bin/env python3
"""Sets published figures beside Weft's, and writes docs/validation.md."""

import argparse
import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runs import ROOT, BenchError, absolute
from validation import (
    calibration,
    expectations,
    fidelities,
    mrc_collectives,
    mrc_paper,
    nccl,
    other_transports,
    outside_files,
    roce_papers,
    training,
    training_steps,
    vendors,
)
from validation.claims import CLOSE, ROUGH, Claim, Finding, NotRun, Picture, Section, Table
from validation.simulator import Simulator

SOURCES = (
    nccl,
    calibration,
    training_steps,
    mrc_paper,
    mrc_collectives,
    roce_papers,
    other_transports,
    training,
    vendors,
    expectations,
    fidelities,
    outside_files,
)
SECTIONS: list[Section] = [section for source in SOURCES for section in source.SECTIONS]

OPENING = f"""# Validation

Published figures beside Weft's. Every run has the default settings, except for the set-up that its section
gives. No default was tuned to a vendor's claim. This command writes the page:

```sh
bench/validate.py --samples DIR --htsim PATH/htsim_uec --out docs/validation.md
```

`DIR` holds the folders `flow-size-cdf/`, `htsim/`, `nccl-sweeps/` and `nccl-tests/`, with the files named below, and `training-steps.csv`. A section whose files are not
given says that it was skipped. [Performance](performance.md#method) describes the first. The logs are the result
blocks of public pages: `oci_*` in oracle-quickstart/oci-gpu-quickstarts, `aws_*` in
aws-samples/awsome-distributed-training and `gcp_*` in GoogleCloudPlatform/cluster-toolkit. The runs are deterministic, so the figures do not depend on the machine.

The error is ours over theirs, less one, or the distance to a published range. A hit is within {CLOSE:.0%}
where the set-up is known, and within {ROUGH:.0%} where it is not. A figure with a sign is a relative change,
and its error is that of the change itself.
"""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    return "\n".join(lines + [f"| {' | '.join(row)} |" for row in rows]) + "\n"


def section_text(section: Section, findings: list[Finding]) -> str:
    parts = [f"## {section.title}\n", textwrap.fill(section.setup, 128, break_on_hyphens=False) + "\n"]
    if claims := [each.cells() for each in findings if isinstance(each, Claim)]:
        parts.append(table(["Case", section.reference, "Weft", "Error", "Allowed", "Verdict"], claims))
    if gaps := [[each.what, each.reason] for each in findings if isinstance(each, NotRun)]:
        parts.append(table(["Not run", "Why"], gaps))
    parts += [table(each.header, each.rows) for each in findings if isinstance(each, Table)]
    parts += [f"![{each.caption}]({each.file})\n" for each in findings if isinstance(each, Picture)]
    return "\n".join(parts)


def tally(section: Section, findings: list[Finding]) -> list[str]:
    hits = [each.is_hit() for each in findings if isinstance(each, Claim)]
    not_run = sum(isinstance(each, NotRun) for each in findings)
    return [section.title, str(hits.count(True)), str(hits.count(False)), str(not_run)]


def page(measured: list[tuple[Section, list[Finding]]]) -> str:
    summary = table(["Section", "Hits", "Misses", "Not run"], [tally(*each) for each in measured])
    return "\n".join([OPENING, summary, *(section_text(*each) for each in measured)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=absolute, default=ROOT / "build/weft")
    parser.add_argument("--samples", type=absolute, help="the folder that holds htsim/ and the logs")
    parser.add_argument("--htsim", type=absolute, help="htsim_uec, built from ultraethernet/uet-htsim")
    parser.add_argument(
        "--only", action="append", choices=[each.name for each in SECTIONS], help="one section"
    )
    parser.add_argument("--jobs", type=int, default=2, help="sections to run at once")
    parser.add_argument("--out", type=Path, help="default: standard output")
    options = parser.parse_args()
    sections = [each for each in SECTIONS if options.only is None or each.name in options.only]

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(max(options.jobs, 1)) as pool:
        weft = Simulator(options.weft, Path(scratch), options.samples, options.htsim)

        def run_section(section: Section) -> tuple[Section, list[Finding]]:
            findings = list(section.measure(weft))
            print("{}: {} hits, {} misses, {} not run".format(*tally(section, findings)), file=sys.stderr)
            for each in findings:
                if isinstance(each, NotRun) and each.reason.startswith("SKIPPED"):
                    print(f"  {each.reason}", file=sys.stderr)
                if isinstance(each, Picture) and options.out:
                    options.out.with_name(each.file).write_text(each.svg)
            return section, findings

        try:
            text = page(list(pool.map(run_section, sections)))
        except (BenchError, OSError) as error:
            pool.shutdown(cancel_futures=True)
            print(f"error: {error}", file=sys.stderr)
            return 1
    if options.out:
        options.out.write_text(text)
    else:
        print(text, end="")
    return 0


if __name__ == "__main__":
    sys.exit(main())
