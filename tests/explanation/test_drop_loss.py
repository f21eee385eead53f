import numpy as np
import pytest

from lafs.data.target import parse_target
from lafs.explanation.drop_loss import _sample_rows

ROWS = np.arange(0, 200_000, 2)


@pytest.mark.parametrize(("features", "size"), [(3, 50_000), (5, 50_000), (8, 20_833), (40, 10_000)])
def test_more_features_are_refitted_on_fewer_of_the_training_rows(features, size):
    target = parse_target(np.random.default_rng(0).normal(size=200_000))
    sample = _sample_rows(target, ROWS, features * (features + 1), seed=0)
    assert len(set(sample)) == size
    assert np.isin(sample, ROWS).all()


def test_a_rare_class_keeps_about_a_thousand_rows():
    target = parse_target(np.random.default_rng(0).random(200_000) < 0.02)
    sample = _sample_rows(target, ROWS, 50 * 51, seed=0)
    assert target.values[sample].sum() == pytest.approx(1000, rel=0.1)
