"""Runs weft on a scenario given as Python values, and reads what it wrote."""

import csv
import json
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runs import BenchError

Settings = Mapping[str, Any]  # by the keys of --set
ENDLESS = "16GiB"


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}={toml(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(toml(item) for item in value) + "]"
    return json.dumps(value)


def listed(kind: str, tables: list[dict[str, Any]]) -> Settings:
    """Jobs or faults."""
    return {f"{kind}.{number}": table for number, table in enumerate(tables)}


def flows(*pairs: tuple[int, int], size: str | int = ENDLESS) -> Settings:
    """Each flow as a job of its own, so that it has its own timeline."""
    return listed("job", [{"flows": [{"src": src, "dst": dst, "size": size}]} for src, dst in pairs])


def cluster(gpus: int, nic_gbps: int, leaf_down: int, gpus_per_server: int = 1) -> Settings:
    return {
        "cluster.gpus": gpus,
        "cluster.gpus_per_server": gpus_per_server,
        "cluster.nic_rate": f"{nic_gbps}G",
        "fabric.leaf_down": leaf_down,
    }


@dataclass(frozen=True)
class Outcome:
    result: Any
    tables: Mapping[str, list[dict[str, str]]]  # flows, links and timeline

    @property
    def time_us(self) -> float:
        return float(self.result["time_us"])

    @property
    def job(self) -> Any:
        return self.result["jobs"][0]

    def settled_gbps(self) -> list[float]:
        """Each job's goodput in the second half of the run."""
        half = self.time_us / 2
        delivered = {job["name"]: 0 for job in self.result["jobs"]}
        for step in self.tables["timeline"]:
            if half <= float(step["start_us"]) < self.time_us:
                delivered[step["job"]] += int(step["bytes"])
        return [count * 8 / half / 1000 for count in delivered.values()]


@dataclass
class Simulator:
    weft: Path
    scratch: Path
    samples: Path | None = None
    htsim: Path | None = None
    done: dict[tuple[str, ...], Outcome] = field(default_factory=dict)

    def run(
        self, design: str, *layers: Settings, status: str = "finished", watch: str | None = None
    ) -> Outcome:
        settings = {key: value for layer in layers for key, value in layer.items()}
        arguments = ("--design", design, *(f"--set={key}={toml(value)}" for key, value in settings.items()))
        if watch:
            arguments += ("--watch", watch)
        if arguments not in self.done:
            self.done[arguments] = self.execute(arguments)
        outcome = self.done[arguments]
        if outcome.result["status"] != status:
            raise BenchError(f"weft run {' '.join(arguments)} ended as {outcome.result['status']}")
        return outcome

    def run_for(self, microseconds: int, design: str, *layers: Settings, watch: str | None = None) -> Outcome:
        """For flows that outlast it."""
        limit = {"time_limit": f"{microseconds}us", "timeline_step": f"{microseconds * 10}ns"}
        return self.run(design, *layers, limit, status="time-limit", watch=watch)

    def execute(self, arguments: tuple[str, ...]) -> Outcome:
        with tempfile.TemporaryDirectory() as name:
            out = Path(name)
            command = [str(self.weft), "run", *arguments, "--threads", "1", "--out", name]
            ended = subprocess.run(command, capture_output=True, text=True, check=False)
            if not (out / "result.json").exists():
                raise BenchError(f"{' '.join(command)[:1000]} gave no result:\n{ended.stderr}")
            tables = {
                path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in out.glob("*.csv")
            }
            return Outcome(json.loads((out / "result.json").read_text()), tables)
