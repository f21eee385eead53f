"""A registered feature set as a step of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from ..errors import InputError, format_names


class FeatureSet(TransformerMixin, BaseEstimator):
    """Keeps the named columns of a data frame, in this order. It needs no fitting.

    >>> import pandas as pd
    >>> FeatureSet(["c", "a"]).transform(pd.DataFrame({"a": [1], "b": [2], "c": [3]}))
       c  a
    0  3  1
    """

    def __init__(self, features: list[str]):
        self.features = features

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        if not hasattr(X, "columns"):
            raise InputError(f"Features are picked by name, so pass a data frame, not {type(X).__name__}.")
        labels = {str(label): label for label in X.columns}
        if missing := [name for name in self.features if name not in labels]:
            raise InputError(f"The table lacks {format_names(missing)}. Add the missing columns.")
        return X[[labels[name] for name in self.features]]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.features, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True
