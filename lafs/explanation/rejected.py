"""Why each of the other columns is out."""

from ..data.dataset import Dataset
from ..errors import format_names
from ..evaluation.association import undecided_columns
from .columns import STATUSES, ExplainedColumn, Status
from .coverage import find_covers
from .near_copies import NearCopies

DEFAULT_FDR = 0.05  # the largest q-value of a related column, unless the config has `fdr`
SCREENED_ROWS = 1000
UNTESTED_REASON = "It ranked too low. Whether it is related to the target is not known."
UNDECIDED_REASON = "Undecided: it drifts in time as the target does, and a shared trend is no evidence."


def explain_rejected(
    dataset: Dataset,
    features: list[str],
    q_values: dict[str, float],
    fdr: float,
    near_copies: NearCopies,
    interactions: list[list[str]],
    prices: dict[str, str] | None = None,
) -> list[ExplainedColumn]:
    """Every column that is not a feature, by status and then with the strongest evidence first.

    `q_values` is empty if the columns could not be tested. `prices` says why a column was too dear.
    """
    prices = prices or {}
    selected = set(features)
    originals = _closest_features(near_copies)
    unusable = _find_unusable(dataset)
    others = [name for name in dataset.names if name not in selected]
    related = [name for name in others if q_values.get(name, 1) <= fdr and name not in originals]
    undecided = set(undecided_columns(dataset, [name for name in others if q_values.get(name, 0) > fdr]))
    covers = find_covers(dataset, features, interactions, related)

    def judge(name: str) -> tuple[Status | None, str]:
        if name in unusable:
            return "excluded", unusable[name]
        price = f"{prices[name]} " if name in prices else ""
        if name in originals:
            feature, similarity = originals[name]
            return "redundant", f"{price}A near-copy of {feature!r} (similarity {similarity:.2f})."
        if name not in q_values:
            return None, UNTESTED_REASON
        if name in undecided:
            return None, UNDECIDED_REASON
        if q_values[name] > fdr:
            return "no-signal", "No relation to the target was found."
        if name in covers:
            return "redundant", f"{price}Related to the target, but covered by {format_names(covers[name])}."
        if price:
            return "weak", f"{price}Related to the target, and no feature is shown to cover it."
        for columns in interactions:
            if name in columns:
                partners = format_names(other for other in columns if other != name)
                return "weak", f"Related to the target together with {partners}, but it ranked too low."
        return "weak", "Related to the target, and not shown to be covered, but it ranked too low."

    columns = [
        ExplainedColumn(name, *judge(name), q_value=None if name in unusable else q_values.get(name))
        for name in others
    ]
    columns += left_out_columns(dataset.left_out)
    return sorted(columns, key=lambda column: (STATUSES.index(column.status), column.q_value or 0))


def left_out_columns(reasons: dict[str, str]) -> list[ExplainedColumn]:
    """The columns that no method was offered."""
    return [ExplainedColumn(name, "excluded", reason) for name, reason in reasons.items()]


def _closest_features(near_copies: NearCopies) -> dict[str, tuple[str, float]]:
    """For each near-copy, the feature that it is most like, and their similarity."""
    closest: dict[str, tuple[str, float]] = {}
    for feature, copies in near_copies.items():
        for name, similarity in copies:
            if name not in closest or similarity > closest[name][1]:
                closest[name] = (feature, similarity)
    return closest


def _find_unusable(dataset: Dataset) -> dict[str, str]:
    """The reason for each column that is the same in every row."""
    # Looking at one column after another is slow on a wide table, so the first rows rule out most numbers.
    first_rows = dataset.features.head(SCREENED_ROWS).select_dtypes("number").astype(float)
    varying = first_rows.columns[first_rows.min() < first_rows.max()]
    reasons = {}
    for name in dataset.features.columns.difference(varying):
        column = dataset.features[name]
        if column.isna().all():
            reasons[name] = "It is missing in every row."
        elif column.nunique(dropna=False) == 1:
            reasons[name] = "It has the same value in every row."
    return reasons
