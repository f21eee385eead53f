"""The engine's constants. The ablation benchmark switches parts off through them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # What reaches the network
    most_cells: float = 5e7  # a larger table is thinned
    least_width: int = 500  # of the shortlist, in units
    most_width: int = 2000
    rank_share: float = 0.2  # of a source's line; the rest is its soft-clipped z-score
    curves: bool = True
    scan_flops: float = 4e9  # for each order of product
    scan_flops_per_cell: float = 500
    # Network and optimiser
    members: int = 8
    hidden: int = 12
    steps: int = 400
    batch: int = 128
    rate: float = 0.02
    attention_rate: float = 0.03
    longest_stride: float = 2.0  # of an attention logit in one step, as a multiple of its rate
    decay: float = 0.3
    entropy: float = 0.02
    noise: float = 0.25  # added to the inputs
    prior: float = 1.0  # scales the first attention logits
    # Annealing
    warm_up: float = 0.1  # the share of the steps before the first cut
    haste: float = 0.85  # below 1, the early cuts are the deeper ones
    prune_every: int = 5
    memory: float = 0.6  # of the sensitivities, from one cut to the next
    exact_below: int = 400  # inputs
    ridge: float = 0.05
    demote_noise: bool = True
