"""A process group for tensors on the CPU. Its collectives are MPI's, and have ended when they return."""

import zlib
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from mpi4py import MPI
from torch import Tensor
from torch._C._distributed_c10d import _create_work_from_future

BACKEND = "mrc"
Tensors = Sequence[Tensor]

_OPERATIONS = {
    "SUM": MPI.SUM,
    "AVG": MPI.SUM,
    "PRODUCT": MPI.PROD,
    "MIN": MPI.MIN,
    "MAX": MPI.MAX,
    "BAND": MPI.BAND,
    "BOR": MPI.BOR,
    "BXOR": MPI.BXOR,
}
# MPI has no arithmetic for these.
_WIDER = {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.bool: torch.int32}


def _flat(tensor: Tensor) -> Tensor:
    """The tensor's own memory, unless that has gaps."""
    if tensor.is_sparse:
        raise NotImplementedError(f"the {BACKEND} back end takes no sparse tensors")
    return tensor.detach().contiguous().view(-1)


def _bytes(flat: Tensor) -> Any:
    return [flat.view(torch.uint8).numpy(), MPI.BYTE]


def _store(flat: Tensor, tensor: Tensor) -> None:
    if flat.data_ptr() != tensor.data_ptr() or not tensor.is_contiguous():
        tensor.data.copy_(flat.view(tensor.shape))


def _joined(tensors: Tensors) -> Tensor:
    return torch.cat([_flat(each) for each in tensors])


def _share_out(flat: Tensor, tensors: Tensors) -> None:
    for part, tensor in zip(flat.split([each.numel() for each in tensors]), tensors, strict=True):
        _store(part, tensor)


def _parts(flat: Tensor, counts: Sequence[int]) -> Any:
    return [_bytes(flat)[0], [count * flat.element_size() for count in counts], MPI.BYTE]


def _done(result: object = None) -> Any:
    future = torch.futures.Future()
    future.set_result(result)
    return _create_work_from_future(future)


class _Reduction:
    def __init__(self, options: Any, ranks: int) -> None:
        given = getattr(options, "reduceOp", dist.ReduceOp.SUM)
        name = next((each for each in _OPERATIONS if given == getattr(dist.ReduceOp, each)), None)
        if name is None:
            raise NotImplementedError(f"the {BACKEND} back end has only {', '.join(_OPERATIONS)}")
        self.operation = _OPERATIONS[name]
        self.divisor = ranks if name == "AVG" else None

    def operand(self, tensor: Tensor) -> Tensor:
        return _flat(tensor).to(_WIDER.get(tensor.dtype, tensor.dtype))

    def store(self, flat: Tensor, tensor: Tensor) -> None:
        if self.divisor is not None:
            flat = (
                flat / self.divisor if flat.is_floating_point() or flat.is_complex() else flat // self.divisor
            )
        _store(flat, tensor)


class _Transfer(dist.Work):
    """A send, or a receive into `tensor`, that is under way."""

    def __init__(self, request: Any, flat: Tensor, tensor: Tensor | None = None) -> None:
        super().__init__()
        self.request, self.flat, self.tensor = request, flat, tensor
        self.status = MPI.Status()

    def wait(self, timeout: object = None) -> bool:
        if self.request:
            self.request.Wait(self.status)
            if self.tensor is not None:
                _store(self.flat, self.tensor)
        return True

    def is_completed(self) -> bool:
        return bool(self.request.Get_status() and self.wait())

    def _source_rank(self) -> int:
        return int(self.status.source)


class Group(dist.ProcessGroup):
    def __init__(self, communicator: Any) -> None:
        super().__init__(communicator.rank, communicator.size)
        self.mpi = communicator
        self.transfers: list[_Transfer] = []

    def _keep(self, transfer: _Transfer) -> _Transfer:
        """MPI uses the memory until the transfer ends, even if the caller drops both tensor and handle."""
        self.transfers = [each for each in self.transfers if not each.is_completed()] + [transfer]
        return transfer

    def getBackendName(self) -> str:
        return BACKEND

    @property
    def group_name(self) -> str:
        return str(dist.distributed_c10d._world.pg_names[self])

    def barrier(self, opts: Any = None) -> Any:
        self.mpi.Barrier()
        return _done()

    def broadcast(self, tensors: Tensors, opts: Any = None) -> Any:
        for tensor in tensors:
            flat = _flat(tensor)
            self.mpi.Bcast(_bytes(flat), getattr(opts, "rootRank", 0))
            _store(flat, tensor)
        return _done(tensors)

    def allreduce(self, tensors: Tensors, opts: Any = None) -> Any:
        reduction = _Reduction(opts, self.mpi.size)
        for tensor in tensors:
            flat = reduction.operand(tensor)
            self.mpi.Allreduce(MPI.IN_PLACE, flat.numpy(), reduction.operation)
            reduction.store(flat, tensor)
        return _done(tensors)

    def reduce(self, tensors: Tensors, opts: Any) -> Any:
        reduction = _Reduction(opts, self.mpi.size)
        for tensor in tensors:
            flat = reduction.operand(tensor)
            result = torch.empty_like(flat)
            self.mpi.Reduce(flat.numpy(), result.numpy(), reduction.operation, opts.rootRank)
            if self.mpi.rank == opts.rootRank:
                reduction.store(result, tensor)
        return _done(tensors)

    def allgather(self, outputs: Sequence[Tensors], inputs: Tensors, opts: Any = None) -> Any:
        for gathered, own in zip(outputs, inputs, strict=True):
            whole = _joined(gathered)
            self.mpi.Allgatherv(_bytes(_flat(own)), _parts(whole, [each.numel() for each in gathered]))
            _share_out(whole, gathered)
        return _done(outputs[0])

    def allgather_into_tensor_coalesced(self, outputs: Tensors, inputs: Tensors, opts: Any = None) -> Any:
        for output, own in zip(outputs, inputs, strict=True):
            whole = _flat(output)
            # The input may be a part of the output, which MPI does not allow.
            self.mpi.Allgather(_bytes(_flat(own).clone()), _bytes(whole))
            _store(whole, output)
        return _done(outputs)

    def _allgather_base(self, output: Tensor, own: Tensor, opts: Any = None) -> Any:
        return self.allgather_into_tensor_coalesced([output], [own])

    def _reduce_and_scatter(self, output: Tensor, whole: Tensor, counts: Sequence[int], opts: Any) -> None:
        reduction = _Reduction(opts, self.mpi.size)
        flat = reduction.operand(whole)
        result = flat.new_empty(output.numel())
        self.mpi.Reduce_scatter(flat.numpy(), result.numpy(), counts, reduction.operation)
        reduction.store(result, output)

    def reduce_scatter(self, outputs: Tensors, inputs: Sequence[Tensors], opts: Any = None) -> Any:
        for output, parts in zip(outputs, inputs, strict=True):
            self._reduce_and_scatter(output, _joined(parts), [each.numel() for each in parts], opts)
        return _done(outputs)

    def reduce_scatter_tensor_coalesced(self, outputs: Tensors, inputs: Tensors, opts: Any = None) -> Any:
        for output, whole in zip(outputs, inputs, strict=True):
            self._reduce_and_scatter(output, whole, [output.numel()] * self.mpi.size, opts)
        return _done(outputs)

    def _reduce_scatter_base(self, output: Tensor, whole: Tensor, opts: Any = None) -> Any:
        return self.reduce_scatter_tensor_coalesced([output], [whole], opts)

    def gather(self, outputs: Sequence[Tensors], inputs: Tensors, opts: Any) -> Any:
        whole = _joined(outputs[0]) if self.mpi.rank == opts.rootRank else None
        self.mpi.Gather(_bytes(_flat(inputs[0])), None if whole is None else _bytes(whole), opts.rootRank)
        if whole is not None:
            _share_out(whole, outputs[0])
        return _done()

    def scatter(self, outputs: Tensors, inputs: Sequence[Tensors], opts: Any) -> Any:
        own = _flat(outputs[0])
        whole = _bytes(_joined(inputs[0])) if self.mpi.rank == opts.rootRank else None
        self.mpi.Scatter(whole, _bytes(own), opts.rootRank)
        _store(own, outputs[0])
        return _done(outputs)

    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Any = None) -> Any:
        whole = _joined(outputs)
        sent = _parts(_joined(inputs), [each.numel() for each in inputs])
        self.mpi.Alltoallv(sent, _parts(whole, [each.numel() for each in outputs]))
        _share_out(whole, outputs)
        return _done(outputs)

    def alltoall_base(
        self, output: Tensor, whole: Tensor, output_rows: list[int], rows: list[int], opts: Any = None
    ) -> Any:
        def split(tensor: Tensor, sizes: list[int]) -> Tensors:
            return list(tensor.split(sizes) if sizes else tensor.tensor_split(self.mpi.size))

        self.alltoall(split(output, output_rows), split(whole, rows))
        return _done([output])

    def send(self, tensors: Tensors, destination: int, tag: int) -> Any:
        flat = _flat(tensors[0])
        return self._keep(_Transfer(self.mpi.Isend(_bytes(flat), destination, tag), flat))

    def recv(self, tensors: Tensors, source: int, tag: int) -> Any:
        flat = _flat(tensors[0])
        return self._keep(_Transfer(self.mpi.Irecv(_bytes(flat), source, tag), flat, tensors[0]))

    def recv_anysource(self, tensors: Tensors, tag: int) -> Any:
        return self.recv(tensors, MPI.ANY_SOURCE, tag)

    # The names under which other versions of PyTorch call them.
    allreduce_coalesced = allreduce
    all_gather_single = _allgather_base
    all_gather_single_coalesced = allgather_into_tensor_coalesced
    reduce_scatter_single = _reduce_scatter_base
    reduce_scatter_single_coalesced = reduce_scatter_tensor_coalesced
    all_to_all_single = alltoall_base


def make_group(store: Any, rank: int, size: int, timeout: object) -> Group:
    """Only the members call this, and they learn of each other through the store."""
    world = MPI.COMM_WORLD
    store.set(f"mpi-rank-{rank}", str(world.rank))
    members = [int(store.get(f"mpi-rank-{each}")) for each in range(size)]
    tag = zlib.crc32(repr(members).encode()) % 0x7FFF
    return Group(world.Create_group(world.group.Incl(members), tag))
