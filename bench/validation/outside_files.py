"""htsim, which needs files that are not part of Weft."""

import htsim
from runs import measure

from validation.claims import CLOSE, Claim, Findings, NotRun, Section
from validation.simulator import Simulator

# The others take htsim minutes, and are in docs/performance.md.
SMALL_CASES = [case for case in htsim.CASES if "_128_" in case.topology and "ring" not in case.traffic]


def beside_htsim(weft: Simulator) -> Findings:
    if weft.htsim is None or weft.samples is None:
        yield NotRun("htsim", "SKIPPED: give `--htsim` and `--samples`")
        return
    cases = [(case, False) for case in SMALL_CASES]
    cases += [(case, True) for case in [*SMALL_CASES, htsim.MEDIUM] if case.traffic.endswith("_2MB")]
    for case, with_credits in cases:
        pair = htsim.Pair(weft.weft, weft.htsim, weft.samples / "htsim", weft.scratch, with_credits)
        ours = measure(pair.ours(case)).result()
        theirs = htsim.last_ack_us(measure(pair.theirs(case)), ours["jobs"][0]["flows"])
        yield Claim(case.name() + (", credits" if with_credits else ""), theirs, ours["time_us"], "us", CLOSE)


SECTIONS = [
    Section(
        "htsim",
        "htsim",
        "The time of the last ACK in ultraethernet/uet-htsim (commit 40ccb05) and with `mrc`, on the same "
        "files. MRC's headers alone add 2.5%. The rows with credits set `-receiver_cc_only` beside `uet` with "
        "`rccc`. [Performance](performance.md) has the larger cases.",
        beside_htsim,
        "htsim",
    ),
]
