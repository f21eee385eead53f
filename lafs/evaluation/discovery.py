"""What `fdr` means in a comparison: its sizes, and its sentences in the verdict."""

import numpy as np

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..engine.discovery.multiplicity import describe_no_discovery
from ..errors import InputError
from ..selectors.arguments import ColumnFinder
from .association import caveat_about, describe_undecided, measure_associations
from .cross_validation import CrossValidation


def plan_discovery(config: RunConfig, dataset: Dataset, threads: int) -> tuple[list[int | str], list[str]]:
    """Return the `k` of a run with `fdr`, and notes. Raise InputError if no column would be kept.

    Without a cap, the size is the number of columns that are kept on all rows, followed by "auto". It only
    names the leaderboard's row: each fold keeps what its own training rows show to be related.
    """
    assert config.fdr is not None
    associations = measure_associations(dataset, config.seed, threads)
    notes = [associations.caveat] if associations.caveat else []
    is_related = associations.q_values <= config.fdr
    undecided = describe_undecided(dataset, is_related)
    if not is_related.any():
        message = describe_no_discovery(associations.q_values, config.fdr)
        if not config.keep:
            raise InputError(" ".join([message, *undecided]))
        notes.append(message)
    notes += undecided
    if config.sizes and "auto" not in config.k:
        return [*config.sizes], notes
    if config.sizes:
        notes.append("With fdr, auto in k means no cap, so the other sizes are left out.")
    finder = ColumnFinder(np.array(dataset.names, dtype=object), len(dataset.names))
    groups = finder.groups(config.column_groups)
    is_kept = np.isin(groups, groups[is_related | finder.mask(config.keep, "keep")])
    return [int(is_kept.sum()), "auto"], notes


def discovery_sentences(
    config: RunConfig, dataset: Dataset, cross_validation: CrossValidation, n_features: int
) -> list[str]:
    """Return what the verdict says of a set that `fdr` selected, and nothing for any other."""
    chosen = cross_validation.comparison.chosen
    if config.fdr is None or chosen.is_feature_set or not n_features:
        return []
    sizes = [len(result.subsets[chosen.size]) for result in cross_validation.results[chosen.method]]
    in_folds = f"{min(sizes):,}" if min(sizes) == max(sizes) else f"{min(sizes):,} to {max(sizes):,}"
    sentences = [
        f"At a false discovery rate of {config.fdr:g}, all rows give {n_features:,} "
        f"column{'s' * (n_features > 1)}, and the folds' training rows gave {in_folds}. Related is not the "
        "same as needed, or as causal."
    ]
    if config.keep or config.column_groups:
        sentences.append("The rate does not cover columns that only keep or column_groups bring in.")
    caveat = caveat_about(dataset)
    return [*sentences, caveat] if caveat else sentences
