"""A champion whose pickled estimator an upgrade has broken."""

import pytest
import sklearn
from sklearn.linear_model import LogisticRegression

from lafs import InputError, promote
from lafs.models.spec import ModelSpec
from lafs.services.mlflow.registry.champion import load_champion, needs_replacing


def test_it_can_be_read_and_replaced_and_not_promoted_again(registry, register, monkeypatch):
    promote(registry.name, register(registry, spec=ModelSpec(LogisticRegression())))
    assert not needs_replacing(registry)

    saved = sklearn.__version__
    monkeypatch.setattr(sklearn, "__version__", "1.99.0")
    monkeypatch.setattr(LogisticRegression, "predict_proba", lambda self, X: self.added_in_1_99_)
    assert needs_replacing(registry)
    assert load_champion(registry, 1).predictor.features == ["x0", "x1"]

    promote(registry.name, register(registry))
    assert not needs_replacing(registry)
    with pytest.raises(InputError, match=f"scikit-learn {saved}, and 1.99.0 is installed"):
        promote(registry.name, 1)
