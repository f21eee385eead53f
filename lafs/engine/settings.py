"""The engine's hyperparameters. The ablation benchmark switches parts off through them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # What reaches the network
    max_cells: float = 5e7  # a larger table is thinned
    min_shortlist: int = 500  # column groups
    max_shortlist: int = 2000
    rank_share: float = 0.2  # of a feature's line; the rest is its soft-clipped z-score
    curves: bool = True
    scan_budget: float = 1e9  # products times rows, for each order; pairs get more
    scan_budget_per_cell: float = 125
    # Guidance
    tree_repeats: int = 2  # of the teacher's trees; 0 means no teacher
    denoising: float = 0.9  # the teacher's share of the target, on a table that it cannot predict
    class_balance: float = 0.5  # 0 leaves the classes as they are, and 1 makes them equal
    tree_prior: float = 1.0  # times the root of the variance that a group's splits explain
    relevance_prior: float = 0.7  # standard errors, times the logarithm of the relevance
    preference_bonus: float = 2.0  # standard errors
    attention_prior: float = 1.0  # scales the first attention logits
    # Network and optimiser
    members: int = 2
    hidden: int = 24
    steps: int = 200
    batch_size: int = 128
    learning_rate: float = 0.025
    attention_rate: float = 0.03
    max_logit_step: float = 2.0  # as a multiple of the attention's rate
    weight_decay: float = 0.3
    entropy_weight: float = 0.02
    input_noise: float = 0.3
    # Annealing
    warm_up: float = 0.1  # the share of the steps before the first cut
    schedule_exponent: float = 0.85  # below 1, the early cuts are the deeper ones
    steps_per_cut: int = 8
    ema_decay: float = 0.6  # of the sensitivities, from one cut to the next
    max_obs_inputs: int = 256
    ridge: float = 0.05
    full_prior_share: float = 0.25  # of a group's variance that the others cannot predict
    # The ranking
    noise_test: bool = True
    min_copy_correlation: float = 0.95
    copy_margin: float = 4.0  # standard errors by which a near-copy may be worse and still serve equally well
