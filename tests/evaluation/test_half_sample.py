import numpy as np
import pandas as pd
import pytest

import lafs


@pytest.mark.parametrize(
    ("n_causes", "sample", "expected"),
    [
        (2, 1000, "Half of the sample chooses the same columns in every fold"),
        (20, 300, "Half of the sample chooses worse"),
        (2, "all", None),
    ],
)
def test_the_verdict_says_whether_more_rows_would_choose_better(
    threads_as_workers, n_causes, sample, expected
):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 100))).add_prefix("x")
    table["target"] = table.iloc[:, :n_causes].sum(axis=1) + rng.normal(size=len(table))
    result = lafs.compare(table, sample=sample, methods="lafs", k=n_causes, folds=3, model="linear", n_jobs=1)
    said = [sentence for sentence in result.verdict if "sample" in sentence]
    assert result.rows == 3000
    assert [sentence.startswith(expected) for sentence in said] == [True] if expected else not said
