"""How often the gate promotes a challenger whose true AUC is known.

Each model scores a row as `shift * label + noise`, so its true AUC is Phi(shift / sqrt(2)). The models share
part of their noise, as models of one table do. The challenger is the best-looking of several candidates that
are in truth equal, and it has fewer features than the champion: both make a wrong promotion most likely.

    python benchmarks/gate_simulation.py
"""

import argparse

import numpy as np
from scipy.stats import norm

from lafs.data.target import Target
from lafs.evaluation.metrics import ABSOLUTE_MARGIN, METRICS, score
from lafs.promotion.bootstrap import CandidatePredictions, Sample, paired_bootstrap

CHAMPION_AUC = 0.85
MARGIN = ABSOLUTE_MARGIN
# New rows, candidates, and the share of the noise that the models have in common.
SETTINGS = ((200, 1, 0.9), (200, 12, 0.9), (200, 12, 0.3), (1000, 1, 0.9), (1000, 4, 0.9))
GAINS = (-0.02, -0.01, 0.0, 0.01, 0.02, 0.05)


def is_promoted(
    rng: np.random.Generator, rows: int, candidates: int, common: float, auc: float, first: bool
) -> bool:
    """Every row is new to the champion, so the same rows choose the challenger and judge it."""
    target = Target("classification", rng.integers(2, size=rows), np.array([0, 1]))
    shared = np.sqrt(common) * rng.normal(size=rows)

    def model(true_auc: float) -> np.ndarray:
        own = np.sqrt(1 - common) * rng.normal(size=rows)
        probability = norm.cdf(np.sqrt(2) * norm.ppf(true_auc) * target.values + shared + own)
        return np.column_stack([1 - probability, probability])

    predictions = [model(auc) for _ in range(candidates)]
    scores = np.array([score("auc", target, each) for each in predictions])
    eligible = CandidatePredictions(METRICS["auc"], [1] * candidates, scores, 0.0, predictions)
    champion = None if first else model(CHAMPION_AUC)
    sample = Sample(target, seed=int(rng.integers(2**31)))
    result = paired_bootstrap(sample, eligible, champion, eligible.tested)
    # With default settings and a smaller challenger, only these two of the gate's rules can reject it.
    return result.is_above_chance() and (first or result.is_non_inferior(MARGIN))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    cases = [(CHAMPION_AUC + gain, False) for gain in GAINS] + [(0.5, True)]
    print(
        "| New rows | Candidates | Shared noise |",
        " | ".join(f"{gain:+.2f}" for gain in GAINS),
        "| No signal |",
    )
    print("|---:" * (len(cases) + 3) + "|")
    for rows, candidates, common in SETTINGS:
        rates = [
            np.mean([is_promoted(rng, rows, candidates, common, *case) for _ in range(options.trials)])
            for case in cases
        ]
        print(
            f"| {rows:,} | {candidates} | {common:.0%} |",
            " | ".join(f"{rate:.1%}" for rate in rates),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
