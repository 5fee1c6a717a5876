"""Weft beside htsim, on the same files."""

import gzip
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from runs import BenchError, Run, count_instructions, measure, print_table, weft_run

ONE_FLOW = "one 2 MB flow"
ALL_TO_ALL = "an all-to-all of 64 KiB a pair"


@dataclass(frozen=True)
class Case:
    topology: str
    traffic: str

    def name(self) -> str:
        return f"`{self.topology}`, " + (
            self.traffic if self.traffic in (ONE_FLOW, ALL_TO_ALL) else f"`{self.traffic}`"
        )


SMALL = Case("ls2_128_800g", "perm_128_2MB")
MEDIUM = Case("ls2_1024_800g", "perm_1024_2MB")
LARGE = Case("ls2_8192_800g", "perm_8192_500KB")
RING = Case("ls2_128_800g", "ring_128_128KiB")
PAIRS = Case("ls2_128_800g", ALL_TO_ALL)
CASES = [
    Case("ls2_128_800g", ONE_FLOW),
    SMALL,
    Case("ft3_128_100g", "perm_128_2MB"),
    MEDIUM,
    LARGE,
    Case("ls2_128_800g", "incast_32to1_2MB"),
    Case("ft3_128_100g", "incast_32to1_2MB"),
    RING,
    PAIRS,
]


@dataclass(frozen=True)
class Pair:
    weft: Path
    htsim: Path
    samples: Path
    scratch: Path
    credits: bool = False  # from the receiver, in place of NSCC

    def matrix(self, case: Case) -> Path:
        """As a plain file, which is all that htsim reads."""
        plain = self.samples / f"{case.traffic}.cm"
        if plain.exists():
            return plain
        made = self.scratch / "traffic.cm"
        if case.traffic == ONE_FLOW:
            made.write_text("Nodes 128\nConnections 1\n0->127 id 1 start 0 size 2000000\n")
        elif case.traffic == ALL_TO_ALL:
            pairs = [(source, (source + step) % 128) for source in range(128) for step in range(1, 128)]
            lines = [f"{a}->{b} id {number} start 0 size 65536\n" for number, (a, b) in enumerate(pairs, 1)]
            made.write_text(f"Nodes 128\nConnections {len(pairs)}\n" + "".join(lines))
        else:
            made.write_bytes(gzip.decompress(plain.with_suffix(".cm.gz").read_bytes()))
        return made

    def topology(self, case: Case) -> Path:
        return self.samples / f"{case.topology}.topo"

    def ours(self, case: Case, threads: int = 1) -> list[str]:
        files = ["--topology", str(self.topology(case)), "--workload", str(self.matrix(case))]
        design = ["--design=uet", "--set=transport.congestion_control=rccc"] if self.credits else []
        return weft_run(self.weft, *files, *design, threads=threads)

    def theirs(self, case: Case) -> list[str]:
        # htsim does not take the NICs' rate from the topology.
        gbps = re.search(r"Downlink_speed_Gbps\s+(\d+)", self.topology(case).read_text())
        if gbps is None:
            raise BenchError(f"{self.topology(case)} gives no link speed")
        options = "-receiver_cc_only" if self.credits else "-sender_cc_only -sender_cc_algo nscc"
        options += " -strat ecmp_host -load_balancing_algo mixed"
        options += f" -paths 256 -mtu 4160 -seed 13 -end 100000 -o log -linkspeed {gbps[1]}000"
        return [
            str(self.htsim),
            *options.split(),
            "-topo",
            str(self.topology(case)),
            "-tm",
            str(self.matrix(case)),
        ]


def last_ack_us(htsim: Run, flows: int) -> float:
    """htsim exits with 0 when it runs out of time, so its finished flows are counted."""
    ends = [float(end) for end in re.findall(r"finished at (\S+)", htsim.output)]
    if len(ends) != flows:
        raise BenchError(f"htsim finished {len(ends)} of {flows} flows")
    return max(ends)


def print_agreement(pair: Pair) -> None:
    def rows() -> Iterator[list[str]]:
        for case in CASES:
            ours = measure(pair.ours(case)).result()
            theirs = last_ack_us(measure(pair.theirs(case)), ours["jobs"][0]["flows"])
            yield [
                case.name(),
                f"{theirs:,.1f}",
                f"{ours['time_us']:,.1f}",
                f"{ours['time_us'] / theirs - 1:+.1%}",
                f"{ours['counters']['trims']:,}",
            ]

    print_table("Simulated times", ["Case", "htsim, us", "Weft, us", "Difference", "Weft's trims"], rows())


def print_speed(pair: Pair, older: Path | None, rounds: int) -> None:
    """Weft's runs are short, so each of htsim's is set beside the median of several."""
    builds = [pair, replace(pair, weft=older)] if older else [pair]

    def median(runs: list[Run]) -> float:
        return statistics.median(run.wall_seconds for run in runs)

    def rows() -> Iterator[list[str]]:
        for case, threads in [(MEDIUM, 1), (LARGE, 1), (LARGE, 2), (RING, 1), (PAIRS, 1)]:
            theirs: list[Run] = []
            ours: list[list[Run]] = [[] for _ in builds]
            for _ in range(rounds):
                theirs.append(measure(pair.theirs(case)))
                for runs, build in list(zip(ours, builds, strict=True)) * 5:
                    runs.append(measure(build.ours(case, threads)))
            last_ack_us(theirs[0], ours[0][0].result()["jobs"][0]["flows"])
            yield [
                case.name(),
                str(threads),
                f"{median(theirs):.2f} s, {theirs[0].peak_mib:,.0f} MiB",
                f"{median(ours[0]):.2f} s, {ours[0][0].peak_mib:,.0f} MiB",
                *(f"{median(theirs) / median(runs):.1f}" for runs in ours),
            ]

    header = ["Case", "Weft's threads", "htsim", "Weft", "Times as fast"]
    print_table("Speed", header + ["The older build"] * bool(older), rows())


def print_instructions(pair: Pair) -> None:
    def each(case: Case, command: list[str]) -> str:
        hops = measure(pair.ours(case)).result()["counters"]["data_packet_hops"]
        return f"{count_instructions(command) / hops:,.0f}"

    print_table(
        "Instructions for each data packet and hop",
        ["Case", "htsim", "Weft"],
        [
            [SMALL.name(), each(SMALL, pair.theirs(SMALL)), each(SMALL, pair.ours(SMALL))],
            # Counting htsim's would take minutes.
            [MEDIUM.name(), "", each(MEDIUM, pair.ours(MEDIUM))],
        ],
    )
