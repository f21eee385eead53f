import numpy as np
import pandas as pd


def loans(n_rows=12_000, seed=0):
    """3% of them default, by `x0`, `grade` and `owner`. A longer table starts with the rows of a shorter."""
    draws = np.random.default_rng(seed).normal(size=(n_rows, 8))
    table = pd.DataFrame(draws[:, :3].round(4), columns=["x0", "x1", "x2"])
    table["grade"] = np.array(list("ABCDE"))[np.digitize(draws[:, 3], [-1, -0.3, 0.3, 1])]
    table["owner"] = np.where(draws[:, 4] > 0, "yes", "no")
    table["rate"] = [f"{share:.1%}" for share in 0.1 + 0.02 * draws[:, 5]]
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n_rows) // 50, "D")
    table.loc[draws[:, 6] > 1.5, ["x1", "grade"]] = np.nan
    risk = 1.5 * table["x0"] + 1.5 * (table["grade"] == "E") - (table["owner"] == "yes") + draws[:, 7]
    table["target"] = np.where(risk > 3.4, "bad", "good")
    return table
