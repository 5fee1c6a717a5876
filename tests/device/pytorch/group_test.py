"""Each of three ranks runs this under weft_torch. It names NCCL, which the launcher must overrule."""

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

dist.init_process_group("nccl")
rank = dist.get_rank()
assert dist.get_world_size() == 3

for dtype in (torch.float32, torch.bfloat16, torch.int64):
    with_gaps = (torch.arange(4) + rank).to(dtype).view(2, 2).t()
    dist.all_reduce(with_gaps)
    assert with_gaps.tolist() == [[3, 9], [6, 12]]

scalar = torch.tensor(float(rank))
dist.all_reduce(scalar, dist.ReduceOp.AVG)
assert scalar.item() == 1

objects = [None] * 3
dist.all_gather_object(objects, "x" * rank)
assert objects == ["", "x", "xx"]

share = torch.zeros(2)
dist.reduce_scatter(share, list(torch.arange(6.0).split(2)))
assert share.tolist() == [6 * rank, 6 * rank + 3]

uneven = torch.zeros(3 * (rank + 1))
dist.all_to_all_single(uneven, torch.full((6,), float(rank)), [rank + 1] * 3, [1, 2, 3])
assert uneven.tolist() == [source for source in range(3) for _ in range(rank + 1)]

passed = torch.zeros(9000)
sending = dist.isend(torch.full((9000,), float(rank)), (rank + 1) % 3)
dist.recv(passed, (rank - 1) % 3)
sending.wait()
assert passed.eq((rank - 1) % 3).all()

for value in range(3):
    if rank == 0:
        last_handle = dist.isend(torch.full((50000,), float(value)), 1)
dist.barrier()
for value in range(3 if rank == 1 else 0):
    late = torch.zeros(50000)
    dist.recv(late, 0)
    assert late.eq(value).all()
if rank == 0:
    last_handle.wait()

pair = dist.new_group([0, 2], backend="gloo")
if rank != 1:
    own = torch.tensor([rank + 1])
    dist.broadcast(own, 2, group=pair)
    assert own.item() == 3

mesh = init_device_mesh("cpu", (3, 1), mesh_dim_names=("wide", "narrow"))
assert dist.get_backend(mesh["narrow"].get_group()) == "mrc"
dist.destroy_process_group()
