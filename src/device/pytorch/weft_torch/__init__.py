"""PyTorch over MRC, by way of MPI: `python -m weft_torch SCRIPT` runs an unchanged script as one rank."""
