"""A registered feature set as a step of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from ..errors import InputError, format_names
from ..io.names import match_columns


class FeatureSet(TransformerMixin, BaseEstimator):
    """Keeps the named columns of a data frame, in this order. It needs no fitting.

    `lafs.load_transformer` returns one with the features of a registered version.

    Parameters
    ----------
    features : list of str
        The names of the columns to keep.

    Examples
    --------
    >>> import pandas as pd
    >>> FeatureSet(["c", "a"]).transform(pd.DataFrame({"a": [1], "b": [2], "c": [3]}))
       c  a
    0  3  1
    """

    def __init__(self, features: list[str]):
        self.features = features

    def fit(self, X: Any, y: Any = None) -> Self:
        """Do nothing, since the features are given.

        Parameters
        ----------
        X, y : object
            Ignored.

        Returns
        -------
        FeatureSet
            This transformer.
        """
        return self

    def transform(self, X: Any) -> Any:
        """Keep the features.

        Parameters
        ----------
        X : DataFrame of shape (n_samples, n_columns)
            A pandas or Polars frame, or an Arrow table, that holds every feature. Its column labels are
            compared as text, and as in `lafs.predict` their case and spacing matter only where two differ
            in nothing else.

        Returns
        -------
        DataFrame of shape (n_samples, n_features)
            The features, in the order of `features` and in the same kind of table as `X`.

        Raises
        ------
        InputError
            If `X` has no column names, or lacks a feature.
        """
        if not hasattr(X, "columns"):
            raise InputError(f"Features are picked by name, so pass a data frame, not {type(X).__name__}.")
        is_arrow = hasattr(type(X), "column_names")  # There, `columns` holds the values.
        labels = {str(label): label for label in (X.column_names if is_arrow else X.columns)}
        matches = match_columns(self.features, labels)
        missing = [name for name in self.features if name not in matches]
        if missing:
            raise InputError(f"The table lacks {format_names(missing)}. Add the missing columns.")
        kept = [labels[matches[name]] for name in self.features]
        return X.select(kept) if is_arrow else X[kept]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns that `transform` keeps.

        Parameters
        ----------
        input_features : object, default=None
            Ignored.

        Returns
        -------
        ndarray of str objects
            The features, in order.
        """
        return np.array(self.features, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True
