import pytest

from lafs.engine import elimination, inputs
from lafs.engine.settings import Settings


@pytest.mark.parametrize(("max_cells", "has_idle_bends"), [(10**9, True), (0, False)])
def test_a_large_table_drops_idle_bends_and_still_finds_a_curve(
    pose, rng, monkeypatch, max_cells, has_idle_bends
):
    widths = []

    def build_and_record(*arguments):
        built = inputs.build_inputs(*arguments)
        widths.append(built.values.shape[1])
        return built

    monkeypatch.setattr(inputs, "MAX_CELLS_WITH_ALL_BENDS", max_cells)
    monkeypatch.setattr(elimination, "build_inputs", build_and_record)
    X = rng.standard_normal((1000, 20))
    y = X[:, 3] + X[:, 7] ** 2 + rng.standard_normal(1000)
    ranking = elimination.eliminate(pose(X, y, k=2), "cpu", Settings()).ranking
    assert set(ranking.order[:2]) == {3, 7}
    assert (widths[0] >= 2 * X.shape[1]) == has_idle_bends
