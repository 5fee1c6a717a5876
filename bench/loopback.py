#!/usr/bin/env python3
"""Goodput on loopback: MRC over UDP, libfabric's reliable UDP, and the kernel's TCP.

It needs Debian's iperf3 and libfabric-bin, and leaves out the row of one that is missing.
"""

import argparse
import json
import resource
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from runs import ROOT, BenchError, print_table, spread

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


def libfabric(size: int) -> Contender:
    message = 1 << 20
    rounds = max(1, size // (2 * message))

    def read(output: str) -> Transfer:
        header, row = (line.split() for line in output.strip().splitlines()[-2:])
        return Transfer(float(row[header.index("MB/sec")]) * 8e-3, 2 * rounds * message)

    # Both ends poll, and starve each other on one core.
    options = [
        "fi_pingpong",
        "-p",
        "udp;ofi_rxd",
        "-e",
        "rdm",
        "-d",
        "lo",
        "-S",
        str(message),
        "-I",
        str(rounds),
    ]
    return Contender(
        "libfabric `udp;ofi_rxd` (`fi_pingpong`, 1 MiB)",
        lambda port: (
            ["taskset", "-c", "0", *options, "-B", port],
            ["taskset", "-c", "1", *options, "-P", port, HOST],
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=Path, default=ROOT / "build/weft")
    parser.add_argument(
        "--megabytes", type=int, default=1000, help="of each run; libfabric moves a twentieth"
    )
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    size = arguments.megabytes * 10**6

    contenders = [
        mrc(arguments.weft, size, "MRC, 16 EVs (the default)"),
        mrc(arguments.weft, size, "MRC, 64 EVs", "WEFT_EVS=64"),
    ]
    for program, contender in (("fi_pingpong", libfabric(size // 20)), ("iperf3", tcp(size))):
        if shutil.which(program):
            contenders.append(contender)
        else:
            print(f"{program} is not installed, so its row is left out", file=sys.stderr)

    # They take turns, so that a noisy spell slows them all.
    rounds = [[run_once(contender) for contender in contenders] for _ in range(arguments.rounds)]
    print_table(
        f"Loopback: median (range) of {arguments.rounds}",
        ["Transport", "Gb/s", "Gb for each CPU-second, both ends"],
        (
            [contender.name, spread([run[0] for run in runs], ".2f"), spread([run[1] for run in runs], ".2f")]
            for contender, runs in zip(contenders, zip(*rounds, strict=True), strict=True)
        ),
    )


if __name__ == "__main__":
    try:
        main()
    except (BenchError, subprocess.TimeoutExpired) as error:
        sys.exit(str(error))
