import numpy as np
import pytest
import torch

from lafs.engine.active import ActiveInputs


@pytest.mark.parametrize("rows_between_cuts", [1, 1000])
def test_the_inputs_left_are_the_same_whenever_the_table_is_copied(rng, rows_between_cuts):
    expected = rng.standard_normal((50, 20))
    table = ActiveInputs(torch.tensor(expected), rows_between_cuts)
    for left in (18, 17, 9, 8, 1):
        kept = np.sort(rng.permutation(expected.shape[1])[:left])
        expected = expected[:, kept]
        table.keep(torch.tensor(kept))
        np.testing.assert_array_equal(table.batch(torch.tensor([3, 0, 3])), expected[[3, 0, 3]])
        np.testing.assert_allclose(table.covariance(), expected.T @ expected / 50)
