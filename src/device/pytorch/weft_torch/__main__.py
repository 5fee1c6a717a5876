"""Runs a script as one rank of an MPI job, with the environment that torchrun would give it."""

import argparse
import functools
import os
import runpy
import socket
import sys
from pathlib import Path
from typing import Any

try:
    import mpi4py.run
    import torch.distributed as dist
except ImportError as missing:
    sys.exit(f"weft_torch needs PyTorch, NumPy and mpi4py: {missing}")

# This must come before the next import, which starts MPI.
mpi4py.rc.thread_level = "serialized"

from mpi4py import MPI

from .group import BACKEND, make_group


def free_port() -> int:
    with socket.create_server(("", 0)) as probe:
        return int(probe.getsockname()[1])


def describe_job() -> None:
    world = MPI.COMM_WORLD
    hosts = world.allgather(socket.gethostname())
    own = hosts[world.rank]
    port = world.bcast(free_port() if world.rank == 0 else None)
    os.environ.update(
        RANK=str(world.rank),
        WORLD_SIZE=str(world.size),
        LOCAL_RANK=str(hosts[: world.rank].count(own)),
        LOCAL_WORLD_SIZE=str(hosts.count(own)),
    )
    os.environ.setdefault("MASTER_ADDR", "127.0.0.1" if len(set(hosts)) == 1 else hosts[0])
    os.environ.setdefault("MASTER_PORT", str(port))


def use_mrc_for_every_group() -> None:
    dist.Backend.register_backend(BACKEND, make_group, devices=["cpu"])
    start, add = dist.init_process_group, dist.new_group

    @functools.wraps(start)
    def init_process_group(backend: object = None, *rest: Any, **options: Any) -> Any:
        return start(BACKEND, *rest, **options)

    @functools.wraps(add)
    def new_group(
        ranks: object = None, timeout: object = None, backend: object = None, *rest: Any, **options: Any
    ) -> Any:
        return add(ranks, timeout, BACKEND, *rest, **options)

    # init_device_mesh() has its own references to both.
    for module in (dist, dist.distributed_c10d, sys.modules.get("torch.distributed.device_mesh")):
        if module is not None:
            vars(module).update(init_process_group=init_process_group, new_group=new_group)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m weft_torch", description=__doc__)
    parser.add_argument("--keep-backend", action="store_true", help="use the script's own, such as Gloo")
    parser.add_argument("-m", "--module", action="store_true", help="the script is a module's name")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    describe_job()
    if not given.keep_backend:
        use_mrc_for_every_group()
    sys.argv = [given.script, *given.arguments]
    try:
        if given.module:
            runpy.run_module(given.script, run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = str(Path(given.script).resolve().parent)
            runpy.run_path(given.script, run_name="__main__")
    except BaseException as error:
        # The other ranks would wait for this one for ever.
        mpi4py.run.set_abort_status(error)
        raise


main()
