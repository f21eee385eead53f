from collections import Counter

import numpy as np
import pytest

from lafs.data.sampling import Rates


@pytest.mark.parametrize("seed", range(40))
def test_what_a_stream_holds_on_the_way_includes_its_final_sample(seed):
    rng = np.random.default_rng(seed)
    n_classes, size = rng.integers(1, 12), int(rng.integers(200, 2000))
    labels = rng.choice(n_classes, 20_000, p=rng.dirichlet(np.full(n_classes, 0.3))).astype(str)
    labels = np.sort(labels) if seed % 2 else labels
    counts = Counter(labels.tolist())
    final = Rates.plan(counts, size)
    assert final.expected_rows(counts) == size
    assert final.base >= size / 2 / len(labels) * 0.999
    for end in range(500, len(labels) + 1, 1500):
        so_far = Counter(labels[:end].tolist())
        bound = Rates.bound(so_far, size)
        assert bound.expected_rows(so_far) <= 1.5 * size + 1
        for label in so_far:
            assert bound.rare.get(label, bound.base) >= final.rare.get(label, final.base) * (1 - 1e-9)


def test_classes_that_are_common_enough_are_sampled_alike():
    assert not Rates.plan({"a": 7000, "b": 3000}, 1000).rare
    assert not Rates.plan(dict.fromkeys("abcdefghij", 1000), 1000).rare
    assert Rates.plan({"a": 9997, "b": 3}, 1000).rare == {"b": 1.0}
