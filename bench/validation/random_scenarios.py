"""Draws scenarios by a seed: a cluster, one or two jobs, and for odd seeds a fault."""

import random
from typing import Any

from validation.simulator import Settings, listed

DESIGNS = [
    *("mrc", "hpn", "dlb", "infiniband", "ddc", "gse", "gse-e2e"),
    *("roce", "roce-pfc", "roce-qp", "roce-rails"),
]
COLLECTIVES = ["all-reduce", "all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast"]
MIB = 1 << 20


def draw_cluster(draw: random.Random, gpus: int) -> Settings:
    return {
        "cluster.gpus": gpus,
        "cluster.gpus_per_server": draw.choice([each for each in (1, 2, 4, 8) if each * 4 <= gpus]),
        "cluster.nic_rate": draw.choice(["100G", "200G", "400G", "400G", "800G"]),
        "cluster.placement": draw.choice(["affinity", "packed", "random"]),
        "fabric.leaf_down": draw.choice([each for each in (4, 8, 16, 32) if gpus <= each * 32 <= gpus * 16]),
        "fabric.oversubscription": draw.choice([1, 1, 1, 2]),
    }


def draw_model(draw: random.Random, gpus: int) -> dict[str, Any]:
    tp, pp = draw.choice([(tp, pp) for tp in (1, 2, 4) for pp in (1, 1, 2, 4) if tp * pp * 2 <= gpus])
    replicas = gpus // (tp * pp)
    model = {"layers": 4, "hidden": draw.choice([256, 512, 1024]), "vocabulary": 2048, "sequence": 1024}
    job: dict[str, Any] = {
        "model": model,
        "tp": tp,
        "pp": pp,
        "global_batch": replicas * pp * draw.choice([1, 2]),
        "gpu_tflops": draw.choice([20, 100, 400]),
        "iterations": draw.choice([1, 2, 3]),
    }
    recipe = draw.choice(["dense", "zero1", "zero3", "experts"])
    if recipe == "experts":
        model.update(experts=16, top_k=2, expert_ffn=512)
        job["ep"] = min(replicas, 16)
    elif recipe != "dense":
        job[recipe] = True
    return job


def draw_job(draw: random.Random, gpus: int) -> dict[str, Any]:
    kind = draw.choice(["model", "model", "collective", "collective", "pattern"])
    if kind == "model":
        return {"gpus": gpus, **draw_model(draw, gpus)}
    if kind == "pattern":
        pattern = draw.choice(["permutation", "permutation", "incast"])
        return {"gpus": gpus, "pattern": pattern, "size": round(MIB * 2 ** draw.uniform(0, 5))}
    size = round(MIB * 2 ** draw.uniform(0, 7))
    return {
        "gpus": gpus,
        "collective": draw.choice(COLLECTIVES),
        "size": size,
        "iterations": draw.randint(1, 4),
    }


def draw_scenario(seed: int, sizes: tuple[int, ...] = (8, 16, 16, 32, 32, 64)) -> Settings:
    """Without faults. `sizes` are the numbers of GPUs to draw from."""
    draw = random.Random(seed)
    gpus = draw.choice(sizes)
    count = draw.choice([1, 1, 2])
    jobs = [draw_job(draw, gpus // count) for _ in range(count)]
    return {"seed": seed, **draw_cluster(draw, gpus), **listed("job", jobs)}


def draw_fault(seed: int, gpus: int, healthy_us: float) -> Settings:
    """It begins with the jobs, or while they run."""
    draw = random.Random(-seed)
    at = draw.choice([0, 1, 1, 1]) * draw.uniform(0.05, 0.8) * healthy_us
    kind = draw.choice(["down", "down", "down", "blackhole", "slow", "slow", "loss", "flap"])
    target = draw.choice(["uplink_of", "uplink_of", "spine_of", "nic_link_of"])
    fault: dict[str, Any] = {"kind": kind, target: draw.randrange(gpus), "at": f"{round(at * 1000)}ns"}
    if kind == "slow":
        fault["rate"] = draw.choice(["25G", "50G"])
    elif kind == "loss":
        fault["probability"] = draw.choice([0.0001, 0.001, 0.01])
    elif kind == "flap":
        every = draw.choice([2000, 10_000, 50_000])
        fault.update(every=f"{every}us", down_for=f"{every // 10}us")
    elif target == "nic_link_of" or draw.random() < 0.3:
        fault["until"] = f"{round(at + 10 ** draw.uniform(2, 5.5))}us"
    return {"fault.0": fault}
