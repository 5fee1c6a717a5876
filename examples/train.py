"""Trains a small transformer with DDP or FSDP. It is an ordinary PyTorch script, which torchrun can start too.

Rank 0 prints a line of JSON for each step: when it began, how long it took, and the mean loss, exactly.
"""

import argparse
import datetime
import json
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard

VOCABULARY, WIDTH, LENGTH, BATCH = 64, 64, 16, 4


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.zeros(LENGTH, WIDTH))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0, batch_first=True) for _ in range(2)
        )
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        hidden = self.tokens(tokens) + self.positions
        for layer in self.layers:
            hidden = layer(hidden, nn.Transformer.generate_square_subsequent_mask(LENGTH), is_causal=True)
        return self.head(hidden)


def sequences() -> torch.Tensor:
    """Each counts in steps of its own, so the model has to look at two tokens to tell the next."""
    starts, strides = torch.randint(VOCABULARY, (BATCH, 1)), torch.randint(1, 4, (BATCH, 1))
    return (starts + strides * torch.arange(LENGTH + 1)) % VOCABULARY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--fsdp", action="store_true")
    parser.add_argument(
        "--start", type=float, default=0, help="wait for this Unix time before the first step"
    )
    given = parser.parse_args()

    torch.set_num_threads(1)
    dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=15))
    torch.manual_seed(0)
    model = Transformer()
    if given.fsdp:
        for part in (*model.layers, model):
            fully_shard(part)
    else:
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    torch.manual_seed(1 + dist.get_rank())

    time.sleep(max(0, given.start - time.time()))
    for step in range(given.steps):
        began = time.time()
        tokens = sequences()
        loss = nn.functional.cross_entropy(model(tokens[:, :-1]).transpose(1, 2), tokens[:, 1:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        mean = loss.detach() / dist.get_world_size()
        dist.all_reduce(mean)
        if dist.get_rank() == 0:
            line = {"step": step, "began": began, "seconds": time.time() - began, "loss": mean.item()}
            print(json.dumps(line), flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
