"""Which column names the subject of a row, such as its customer or its patient.

A model that meets a subject in training can recall its label in the test, so a subject's rows must stay
together. A category, such as a zip code, repeats too, but tomorrow's rows have the same ones. Where the
values cannot tell the two apart, the column's name decides.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .column_types import column_type_of, column_type_of_dtype
from .target import Target

MIN_NAMED_SUBJECTS = 10
MIN_SUBJECTS = 20  # where the name says nothing
MAX_SUBJECT_SHARE = 0.2  # A value that fills more of the rows is a placeholder, such as 0 or "guest".
MIN_REPEATED_SHARE = 0.5  # of the rows
MIN_LABEL_LIKENESS = 0.8
MIN_ROW_LIKENESS = 0.6
MIN_Z = 3.5
MAX_ROWS = 50_000
MAX_SEARCHED_COLUMNS = 200
MAX_COMPARED_COLUMNS = 30

_KEY_WORDS = {"id", "uuid", "guid", "identifier", "key", "no", "nr", "num", "number", "code", "ref", "name"}
_SUBJECT_WORDS = {
    *("subject", "subj", "person", "individual", "participant", "respondent", "patient", "donor", "student"),
    *("customer", "cust", "client", "user", "member", "subscriber", "visitor", "applicant", "borrower"),
    *("employee", "household", "account", "acct", "animal", "mouse", "device", "machine", "session"),
}
_CATEGORY_WORDS = {
    *("zip", "zipcode", "postcode", "postal", "city", "town", "county", "state", "region", "country", "area"),
    *("district", "neighborhood", "neighbourhood", "location", "site", "store", "shop", "branch", "airport"),
    *("product", "prod", "item", "sku", "article", "brand", "make", "model", "plan", "tariff", "title"),
    *("merchant", "seller", "vendor", "supplier", "agent", "campaign", "channel", "department", "dept"),
    *("category", "type", "class", "segment", "grade", "status", "reason", "diagnosis", "occupation"),
}


def named_subjects(names: Iterable[str]) -> list[str]:
    """The names that say "subject", and after them other ids that do not say "category".

    >>> named_subjects(["loan_id", "CustomerID", "patient", "customer_age", "new_user", "product_id", "zip"])
    ['CustomerID', 'patient', 'loan_id']
    """
    subjects, other_ids = [], []
    for name in names:
        *qualifiers, last = _words(name) or [""]
        if _names_subject(qualifiers, last):
            subjects.append(name)
        elif last in ("id", "uuid", "guid") and not _names_category(name):
            other_ids.append(name)
    return subjects + other_ids


def fits_its_name(name: str, column: pd.Series) -> bool:
    """Whether one of the `named_subjects` holds codes that repeat, and enough different ones."""
    values = column.dropna()
    is_code = column_type_of(values) == "category" or (
        column_type_of(values) == "number" and not (values % 1).any()
    )
    *qualifiers, last = _words(name)
    # An id of something unknown counts only if it has more values than each of them has rows.
    enough = MIN_NAMED_SUBJECTS if _names_subject(qualifiers, last) else max(MIN_SUBJECTS, len(column) ** 0.5)
    return bool(is_code and enough <= values.nunique() < len(values))


def find_unnamed_subject(
    features: pd.DataFrame, target: Target, candidates: pd.DataFrame, copies: np.ndarray
) -> str | None:
    """The candidate column whose equal values best mark rows with one label, or rows that are much alike.

    Rows of one value are compared with rows of the next value. A measurement, such as an age, is thus never
    taken for a subject, since its neighbouring values are as alike as its equal ones. Rows with one
    of the (n,) codes `copies` count once.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(features))[:MAX_ROWS]  # shuffled, as a file may be sorted by its label
    compared = features.columns[np.sort(rng.permutation(features.shape[1])[:MAX_COMPARED_COLUMNS])]
    others = _Distances(features[compared].iloc[rows])
    labels = _Distances(_as_column(target).iloc[rows].to_frame())
    is_first_copy = ~pd.Index(copies[rows]).duplicated()

    types = candidates.dtypes.map(column_type_of_dtype)
    names = [*types.index[types == "category"], *types.index[types == "number"]]
    best_name, best_score = None, 0.0
    for name in [name for name in names if not _names_category(name)][:MAX_SEARCHED_COLUMNS]:
        is_text = types[name] == "category"
        triples = _triples(candidates[name].iloc[rows], is_first_copy, rng)
        if triples is None:
            continue
        # Fractions that are equal may only be computed from the same few inputs.
        is_code = is_text or not (candidates[name].dropna() % 1).any()
        score = others.likeness(triples, without=name) if is_code else 0
        score = score if score >= MIN_ROW_LIKENESS else 0
        # A few values that each fix the label are a leak or a grade, and no subjects.
        if (
            triples.shape[1] ** 2 >= len(rows)
            and (likeness := labels.likeness(triples)) >= MIN_LABEL_LIKENESS
        ):
            score += likeness
        if score and score + is_text > best_score:
            best_name, best_score = name, score + is_text
    return best_name


def subject_codes(column: pd.Series) -> np.ndarray:
    """(n,) codes that a subject's rows share. A missing value or a placeholder joins no rows."""
    codes = pd.factorize(column)[0]
    sizes = np.bincount(codes + 1)
    is_placeholder = (sizes[codes + 1] > MAX_SUBJECT_SHARE * len(codes)) & (len(sizes) > MIN_SUBJECTS)
    return pd.factorize(np.where((codes < 0) | is_placeholder, -1 - np.arange(len(codes)), codes))[0]


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", name).lower()
    words = re.findall(r"[^\W_]+", spaced)
    if (
        words
        and words[-1].removesuffix("id") in _SUBJECT_WORDS | _CATEGORY_WORDS
        and words[-1].endswith("id")
    ):
        return [*words[:-1], words[-1].removesuffix("id"), "id"]
    return words


def _names_subject(qualifiers: list[str], last: str) -> bool:
    if not qualifiers:
        return last in _SUBJECT_WORDS
    is_key_first = qualifiers == ["id"] and last in _SUBJECT_WORDS
    return is_key_first or (last in _KEY_WORDS and qualifiers[-1] in _SUBJECT_WORDS)


def _names_category(name: str) -> bool:
    return not _CATEGORY_WORDS.isdisjoint(word.rstrip("0123456789") for word in _words(name))


def _as_column(target: Target) -> pd.Series:
    return pd.Series(target.values, dtype="category" if target.task == "classification" else float)


def _triples(column: pd.Series, is_usable: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """(3, m) positions for each value that repeats: two of its rows, and a row of the next value.

    None if the values do not repeat as those of subjects would.
    """
    codes = pd.factorize(column, sort=True)[0]
    rows = np.flatnonzero(is_usable & (codes >= 0))
    codes = codes[rows]
    if len(rows) and column_type_of(column) == "category":  # Its values have no order.
        codes = rng.permutation(codes.max() + 1)[codes]
    sizes = np.unique(codes, return_counts=True)[1]
    repeated = np.flatnonzero(sizes[:-1] > 1)
    n_rows_in_subjects = sizes[(sizes > 1) & (sizes <= MAX_SUBJECT_SHARE * len(column))].sum()
    if len(repeated) < MIN_SUBJECTS - 1 or n_rows_in_subjects < MIN_REPEATED_SHARE * is_usable.sum():
        return None
    starts = np.cumsum(sizes) - sizes
    by_value = rows[np.argsort(codes, kind="stable")]
    return by_value[np.array([starts[repeated], starts[repeated] + 1, starts[repeated + 1]])]


class _Distances:
    """How far rows are apart in some columns, in each of which two random rows are 1 apart on average."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.names = frame.columns
        self.is_category = (frame.dtypes.map(column_type_of_dtype) == "category").to_numpy()
        codes = pd.DataFrame({at: pd.factorize(frame[name], sort=True)[0] for at, name in enumerate(frame)})
        self.ranks = codes.rank().to_numpy()
        differing = 1 - np.array([(codes[at].value_counts(normalize=True) ** 2).sum() for at in codes])
        self.typical = np.where(self.is_category, differing, 2 * self.ranks.var(axis=0))

    def likeness(self, triples: np.ndarray, without: str | None = None) -> float:
        """1 if rows of one value are equal, and 0 unless they are clearly nearer than those of the next."""
        used = (self.typical > 0) & (self.names != without)
        if not used.any():
            return 0.0
        first, *partners = self.ranks[triples][:, :, used]
        squares = (np.array(partners) - first) ** 2
        same, following = (np.where(self.is_category[used], squares > 0, squares) / self.typical[used]).mean(
            2
        )
        gains = following - same
        is_smooth = following.mean() < 0.5
        if is_smooth or gains.sum() < MIN_Z * np.sqrt(gains @ gains):
            return 0.0
        return float(1 - same.mean() / following.mean())
