"""htsim and logs of nccl-tests. Both need files that are not part of Weft."""

from dataclasses import dataclass
from pathlib import Path

import htsim
from runs import measure

from validation.claims import CLOSE, Claim, Findings, NotRun, Section
from validation.simulator import Settings, Simulator, cluster

# The others take htsim minutes, and are in docs/performance.md.
SMALL_CASES = [case for case in htsim.CASES if "_128_" in case.topology and "ring" not in case.traffic]


def beside_htsim(weft: Simulator) -> Findings:
    if weft.htsim is None or weft.samples is None:
        yield NotRun("htsim", "SKIPPED: give `--htsim` and `--samples`")
        return
    pair = htsim.Pair(weft.weft, weft.htsim, weft.samples / "htsim", weft.scratch)
    for case in SMALL_CASES:
        ours = measure(pair.ours(case)).result()
        theirs = htsim.last_ack_us(measure(pair.theirs(case)), ours["jobs"][0]["flows"])
        yield Claim(case.name(), theirs, ours["time_us"], "us", CLOSE)


@dataclass(frozen=True)
class Log:
    name: str
    gpus: int
    nic_gbps: int
    scale_up_gbps: int
    server: int = 8
    domain: int = 8

    def cluster(self) -> Settings:
        scale_up = {"cluster.scale_up_rate": f"{self.scale_up_gbps}G", "cluster.scale_up_gpus": self.domain}
        return {**cluster(self.gpus, self.nic_gbps, min(self.gpus, 32), self.server), **scale_up}

    def describe(self) -> str:
        return f"`{self.name}`, {self.gpus} GPUs, {self.nic_gbps}G, scale-up {self.scale_up_gbps:,}G"


SWEEPS = [
    Log("aws_p4de_allreduce_2n", 16, 50, 2400),
    Log("aws_p5_allreduce_2n", 16, 400, 3600),
    Log("gcp_a3mega_allgather_2n", 16, 200, 3600),
    Log("gcp_a3ultra_allgather_2n", 16, 400, 3600),
]
# These have only sizes of 8 GiB and more. Each is simulated at a size that is as surely bound by bandwidth.
FRAGMENTS = [
    (Log("oci_mi355x_allreduce_2n", 16, 400, 4300), "all-reduce", "512MiB"),
    (Log("oci_mi355x_allreduce_4n", 32, 400, 4300), "all-reduce", "512MiB"),
    (Log("oci_mi355x_alltoall_2n", 16, 400, 4300), "all-to-all", "128MiB"),
    (Log("oci_mi355x_alltoall_4n", 32, 400, 4300), "all-to-all", "64MiB"),
    (Log("oci_gb300_alltoall_32n", 128, 800, 7200, server=4, domain=64), "all-to-all", "64MiB"),
]


def last_busbw(log: Path) -> float:
    rows = [line.split() for line in log.read_text().splitlines() if " float " in line]
    return float(rows[-1][7])


def beside_logs(weft: Simulator) -> Findings:
    if weft.samples is None:
        yield NotRun("nccl-tests logs", "SKIPPED: give `--samples`")
        return
    folder = weft.samples / "nccl-tests"
    for log in SWEEPS:
        job = {"job.0": {"file": str(folder / f"{log.name}.log"), "max_size": "512MiB"}}
        sweep = weft.run("hpn", log.cluster(), job).job["sweep"]
        for mib in (1, 32, 512):
            point = next(each for each in sweep if each["size_bytes"] == mib * 2**20)
            yield Claim(f"{log.describe()}: {mib} MiB", point["measured_us"], point["time_us"], "us")
    log = SWEEPS[0]
    tree = {"job.0": {"file": str(folder / f"{log.name}.log"), "max_size": "512MiB", "algorithm": "tree"}}
    point = weft.run("hpn", log.cluster(), tree).job["sweep"][-1]
    what = f'`{log.name}` at 512 MiB, which beats any ring, with `algorithm = "tree"`'
    yield Claim(what, point["measured_us"], point["time_us"], "us")
    for log, collective, size in FRAGMENTS:
        ours = weft.run("hpn", log.cluster(), {"job.0": {"collective": collective, "size": size}}).job
        what = f"{log.describe()}: bus bandwidth at 16 GiB, ours at {size}"
        yield Claim(what, last_busbw(folder / f"{log.name}.log"), ours["busbw_gbytes_per_s"], "GB/s")


SECTIONS = [
    Section(
        "htsim",
        "htsim",
        "The time of the last ACK in ultraethernet/uet-htsim (commit 40ccb05) and with `mrc`, on the same "
        "files. MRC's headers alone add 2.5%. [Performance](performance.md) has the larger cases.",
        beside_htsim,
        "htsim",
    ),
    Section(
        "nccl",
        "Logs of nccl-tests",
        "From the repositories aws-samples/awsome-distributed-training, GoogleCloudPlatform/cluster-toolkit "
        "and oracle-quickstart/oci-gpu-quickstarts. Here: `hpn`, with each GPU's NIC and scale-up rates "
        "assumed as shown, and NCCL's ring. **Small collectives come out several times too fast:** the delays of NCCL's "
        "kernels and proxy threads, and the clouds' own transports (EFA, TCPXO), are not modelled.",
        beside_logs,
        "Measured",
    ),
]
