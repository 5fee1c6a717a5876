#!/usr/bin/env python3
"""MRC on loopback beside the kernel's TCP: one stream, many peers, and MPI.

It needs Debian's iperf3, and for MPI netpipe-openmpi.
"""

import argparse
import json
import re
import resource
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from runs import ROOT, BenchError, measure, print_table, spread

HOST = "127.0.0.1"
PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Transfer:
    gbps: float
    bytes: int


@dataclass(frozen=True)
class Contender:
    name: str
    commands: Callable[[str], tuple[list[str], list[str]]]  # the server's and the client's, for a TCP port
    read: Callable[[str], Transfer]  # from the client's output


def mrc(weft: Path, size: int, name: str, *environment: str) -> Contender:
    def read(output: str) -> Transfer:
        result = json.loads(output)
        if not result["verified"]:
            raise BenchError("weft perf did not verify its bytes")
        return Transfer(result["goodput_gbps"], result["bytes"])

    perf = ["env", *environment, str(weft), "perf"]
    return Contender(
        name,
        lambda port: (
            [*perf, "serve", "--once", "--bind", HOST, "--port", port],
            [*perf, "write", HOST, "--port", port, "--size", str(size), "--json", "-"],
        ),
        read,
    )


def tcp(size: int) -> Contender:
    def read(output: str) -> Transfer:
        received = json.loads(output)["end"]["sum_received"]
        return Transfer(received["bits_per_second"] / 1e9, received["bytes"])

    return Contender(
        "Kernel TCP (`iperf3`, CUBIC)",
        lambda port: (
            ["iperf3", "--server", "--one-off", "--bind", HOST, "--port", port],
            ["iperf3", "--client", HOST, "--port", port, "--bytes", str(size), "-C", "cubic", "--json"],
        ),
        read,
    )


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_once(contender: Contender) -> tuple[float, float]:
    """Gb/s, and Gb for each CPU-second of both ends together."""
    port = free_port()
    serve, send = contender.commands(str(port))
    before = children_cpu_seconds()
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.01)
            if server.poll() is not None:
                raise BenchError(f"{' '.join(serve)} ended with status {server.returncode}")
            client = subprocess.run(
                send, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False
            )
            if client.returncode != 0:
                raise BenchError(f"{' '.join(send)} ended with status {client.returncode}:\n{client.stderr}")
            server.wait(PATIENCE_SECONDS)
        finally:
            server.kill()
    transfer = contender.read(client.stdout)
    return transfer.gbps, transfer.bytes * 8e-9 / (children_cpu_seconds() - before)


def streams(weft: Path, size: int, rounds: int) -> None:
    contenders = [mrc(weft, size, "MRC, 16 EVs (the default)"), mrc(weft, size, "MRC, 64 EVs", "WEFT_EVS=64")]
    contenders.insert(1, tcp(size))
    # They take turns, so that a noisy spell slows them all.
    results = [[run_once(contender) for contender in contenders] for _ in range(rounds)]
    print_table(
        f"One stream: median (range) of {rounds}",
        ["Transport", "Gb/s", "Of TCP's in the same round", "Gb for each CPU-second, both ends"],
        (
            [
                contender.name,
                spread([each[index][0] for each in results], ".1f"),
                spread([each[index][0] / each[1][0] for each in results], ".0%"),
                spread([each[index][1] for each in results], ".1f"),
            ]
            for index, contender in enumerate(contenders)
        ),
    )


def peers(weft: Path, rounds: int) -> None:
    program = str(weft.parent / "bench/many-peers")
    cases = {
        "1": ["1", "in"],
        "64, all writing to one": ["64", "in"],
        "64, all written by one": ["64", "out"],
    }
    results = [
        [float(measure([program, *case, "1"]).output) for case in cases.values()] for _ in range(rounds)
    ]
    print_table(
        f"Many peers: median (range) of {rounds}",
        ["Peers", "Gb/s together", "Of one peer's in the same round"],
        (
            [
                name,
                spread([each[index] for each in results], ".1f"),
                spread([each[index] / each[0] for each in results], ".0%"),
            ]
            for index, name in enumerate(cases)
        ),
    )


def netpipe(weft: Path, provider: str, size: int) -> float:
    """Half the round trip of a message, in microseconds."""
    choices = {
        "pml": "cm",
        "mtl": "ofi",
        "btl": "self",
        "oob_tcp_if_include": "lo",
        "mtl_ofi_provider_include": provider,
    }
    command = [
        *("env", f"FI_PROVIDER_PATH={weft.parent / 'lib'}", "FI_TCP_IFACE=lo"),
        *("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"),
        *(word for key, value in choices.items() for word in ("--mca", key, value)),
        *("sh", "-c", f"NPopenmpi -p 0 -l {size} -u {size} 2>&1"),
    ]
    found = re.search(r"Mbps in +([0-9.]+) usec", measure(command).output)
    if found is None:
        raise BenchError(f"NetPIPE gave no time over {provider}")
    return float(found[1])


def mpi(weft: Path, rounds: int) -> None:
    large = 4 << 20
    providers = ["mrc", "tcp;ofi_rxm"]
    results = [
        [(netpipe(weft, each, 8), netpipe(weft, each, large)) for each in providers] for _ in range(rounds)
    ]
    print_table(
        f"Open MPI under NetPIPE: median (range) of {rounds}",
        ["Provider", "Latency of 8 bytes, us", "Gb/s with 4 MiB"],
        (
            [
                f"`{provider}`",
                spread([each[index][0] for each in results], ".1f"),
                spread([large * 8e-3 / each[index][1] for each in results], ".1f"),
            ]
            for index, provider in enumerate(providers)
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=Path, default=ROOT / "build/weft")
    parser.add_argument("--megabytes", type=int, default=1000, help="of each stream")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    weft = arguments.weft.resolve()
    if not shutil.which("iperf3"):
        raise BenchError("iperf3 is not installed")
    streams(weft, arguments.megabytes * 10**6, arguments.rounds)
    peers(weft, arguments.rounds)
    if shutil.which("NPopenmpi"):
        mpi(weft, arguments.rounds)
    else:
        print("NetPIPE is not installed, so MPI is left out", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, subprocess.TimeoutExpired) as error:
        sys.exit(str(error))
