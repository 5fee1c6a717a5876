#!/usr/bin/env python3
"""Goodput and longest stall of MRC, TCP and MPTCP in the lab, with and without a black hole.

Each run streams from h0 to h5 of examples/lab.toml. A stall is a gap in what the receiver gets in order.
"""

import argparse
import json
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runs import ROOT, spread

SCENARIO = ROOT / "examples" / "lab.toml"
PLANES = 4
PORT = 9000
TCP_CONGESTION = 13
SECONDS = 3.0
BLACK_HOLE = ["fault.0.kind=blackhole", "fault.0.at=500ms", "fault.0.until=1500ms"]
FAULTS: dict[str, list[str]] = {
    "none": [],
    "spine": [*BLACK_HOLE, "fault.0.switch=p0.t1.0"],
    "plane": [*BLACK_HOLE, "fault.0.plane=0"],
}
# A connection crosses one spine of four in each direction, so most runs miss the dead one and are repeated.
TRIES_FOR_EACH_RUN = 12
TUNING = "echo 5000 >/proc/sys/net/ipv4/tcp_rto_min_us && echo 1 >/proc/sys/net/mptcp/stale_loss_cnt"
TRANSPORTS = ["mrc", "tcp", "tcp-tuned", "mptcp", "mptcp-tuned"]


@dataclass
class Transfer:
    goodput_mbps: float
    longest_stall_ms: float
    packets_lost: int
    kept_real_time: bool


def stream_socket(protocol: str) -> socket.socket:
    number = socket.IPPROTO_MPTCP if protocol == "mptcp" else socket.IPPROTO_TCP
    return socket.socket(socket.AF_INET6, socket.SOCK_STREAM, number)


def send(protocol: str) -> None:
    """Sends until the receiver goes away."""
    listener = stream_socket(protocol)
    listener.setsockopt(socket.IPPROTO_TCP, TCP_CONGESTION, b"cubic")
    listener.bind(("h0", PORT))
    listener.listen()
    connection, _ = listener.accept()
    block = bytes(1 << 20)
    try:
        while True:
            connection.sendall(block)
    except ConnectionError:
        pass


def receive(protocol: str) -> None:
    """Connects from plane 0, where the faults are, and writes what `weft perf write --json` would."""
    connection = stream_socket(protocol)
    connection.bind(("h5-p0", 0))
    connection.connect(("h0", PORT))
    buffer = bytearray(1 << 20)
    start = last = time.monotonic()
    received, stall = 0, 0.0
    while (left := start + SECONDS - last) > 0:
        connection.settimeout(left)
        try:
            size = connection.recv_into(buffer)
            if size == 0:
                sys.exit("the sender closed the connection")
            received += size
        except TimeoutError:
            pass
        now = time.monotonic()
        stall, last = max(stall, now - last), now
    result = {
        "goodput_gbps": received * 8 / (last - start) / 1e9,
        "longest_stall_ms": stall * 1e3,
    }
    Path("transfer.json").write_text(json.dumps(result))


def commands(transport: str) -> list[str]:
    if transport == "mrc":
        write = f"weft perf write h5 --duration {SECONDS}s --json transfer.json"
        return ["--on", "h5", "weft perf serve", "--on", "h0", write]
    protocol = transport.removesuffix("-tuned")
    both = [TUNING] if transport.endswith("-tuned") else []
    subflows = []
    if protocol == "mptcp":
        both.append(f"ip mptcp limits set subflow {PLANES}")
        subflows = [
            f"ip mptcp endpoint add fd00:a:0:5::{plane + 1}:1 dev eth{plane} subflow"
            for plane in range(1, PLANES)
        ]
    script = shlex.join([sys.executable, str(Path(__file__).resolve())])
    sender = " && ".join([*both, f"exec {script} --send {protocol}"])
    receiver = " && ".join([*both, *subflows, f"exec {script} --receive {protocol}"])
    return ["--on", "h0", sender, "--on", "h5", receiver]


def weft_json(command: list[str], folder: str) -> Any:
    done = subprocess.run(
        [*command, "--json", "-"],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def run_once(weft: str, transport: str, fault: str) -> Transfer:
    settings = [word for each in FAULTS[fault] for word in ("--set", each)]
    with tempfile.TemporaryDirectory() as folder:
        command = [weft, "lab", str(SCENARIO), *settings, *commands(transport)]
        lab = weft_json(command, folder)
        transfer = json.loads(Path(folder, "transfer.json").read_text())
    if transport == "mrc" and not transfer["verified"]:
        sys.exit("weft perf did not verify its data")
    planes_used = sum(p["frames_sent"] > 0 for p in lab["ports"] if p["host"] == "h0")
    if transport.startswith("mptcp") and planes_used < PLANES:
        sys.exit(f"MPTCP used only {planes_used} planes")
    return Transfer(
        transfer["goodput_gbps"] * 1e3,
        transfer["longest_stall_ms"],
        sum(each["packets_lost"] for each in lab["faults"]),
        lab["real_time"]["kept"],
    )


def measure(weft: str, transport: str, fault: str, count: int) -> list[Transfer]:
    runs = []
    for _ in range(count * TRIES_FOR_EACH_RUN):
        run = run_once(weft, transport, fault)
        if fault == "none" or run.packets_lost > 0:
            runs.append(run)
        if len(runs) == count:
            return runs
    sys.exit(f"the fault {fault} hit {transport} in only {len(runs)} runs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=Path, default=ROOT / "build" / "weft")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--transports", nargs="+", choices=TRANSPORTS, default=TRANSPORTS)
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--send", help=argparse.SUPPRESS)
    parser.add_argument("--receive", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.send:
        return send(options.send)
    if options.receive:
        return receive(options.receive)

    weft = str(options.weft.resolve())
    job = weft_json([weft, "run", str(SCENARIO)], ".")["jobs"][0]
    print(f"`weft run` predicts {job['goodput_gbps'] * 1e3:.0f} Mb/s for MRC without a fault.")
    print(f"Median (range) of {options.runs} runs:\n")
    print("| Transport | Black hole | Goodput, Mb/s | Longest stall, ms | Packets lost | Runs in real time |")
    print("|---|---|---|---|---|---|")
    for transport in options.transports:
        for fault in options.faults:
            runs = measure(weft, transport, fault, options.runs)
            cells = [
                transport,
                fault,
                spread([run.goodput_mbps for run in runs], ",.0f"),
                spread([run.longest_stall_ms for run in runs], ",.0f"),
                spread([run.packets_lost for run in runs], ",.0f"),
                str(sum(run.kept_real_time for run in runs)),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
