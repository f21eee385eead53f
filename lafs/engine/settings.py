"""The engine's constants. The ablation benchmark switches parts off through them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # Which rows and columns reach the network
    most_cells: float = 5e7
    least_width: int = 500
    most_width: int = 2000
    # Channels
    curves: bool = True
    # Interaction scan
    scan_flops: float = 4e9
    scan_flops_per_cell: float = 500
    # Network and optimiser
    members: int = 4
    hidden: int = 16
    steps: int = 400
    batch: int = 128
    rate: float = 0.02
    attention_rate: float = 0.05
    decay: float = 0.3
    entropy: float = 0.05
    noise: float = 0.3
    prior: float = 1.0
    # Annealing
    warm_up: float = 0.1
    haste: float = 0.7
    prune_every: int = 5
    memory: float = 0.6
    exact_below: int = 400
    ridge: float = 0.1
    # EXPERIMENT
    tails: float = 0.0
    spread: float = 1.7
    bend: float = 1.5
    lean: float = 0.0
    noise_pow: float = 0.0
    ridge_wide: float = 0.0
    fisher: float = 0.0
    prior_floor: float = 0.0
    product_bonus: float = 1.0
    drop: float = 0.0
    rescale: float = 0.0
    x: float = 0.0
    y: float = 0.0
