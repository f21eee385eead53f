"""Which folds selected each final feature, on their training rows alone."""

from dataclasses import dataclass

from .near_copies import NearCopies


@dataclass(frozen=True)
class FoldSubset:
    """What one fold selected, and how that bears on the final features."""

    columns: list[str]
    # For each final feature that the fold used: the feature itself, or the near-copies that stood in for it.
    carriers: dict[str, list[str]]


def match_subset(columns: list[str], features: list[str], near_copies: NearCopies) -> FoldSubset:
    """Match a fold's columns to the final features.

    >>> match_subset(["a", "b2", "z"], ["a", "b", "c"], {"b": [("b2", 0.99)]}).carriers
    {'a': ['a'], 'b': ['b2']}
    """
    selected = set(columns)
    others = selected - set(features)
    carriers = {}
    for feature in features:
        own = [feature] if feature in selected else []
        stand_ins = [name for name, _ in near_copies.get(feature, []) if name in others]
        if own or stand_ins:
            carriers[feature] = own + stand_ins
    return FoldSubset(columns, carriers)


def count_folds(feature: str, subsets: list[FoldSubset]) -> int:
    """How many folds selected the feature or a stand-in."""
    return sum(feature in subset.carriers for subset in subsets)
