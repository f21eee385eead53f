"""The tables and configs that both versions of LAFS are given."""

import numpy as np
import pandas as pd

CONFIG = """
name: churn
data: customers.csv
target: churned
id: customer
missing: ["?", "-999"]
keep: [region, price, usage, joined]
methods: lgbm-gain
k: 6
folds: 2
n_jobs: 1
margin: 0.2
model_params: {n_estimators: 30, max_depth: 3}
rules: [{column: price, max: 60, severity: warning}]
"""
BENCHMARK_CONFIG = "rows: 200\ncolumns: 5\nmethods: [random]\nrepetitions: 1\nn_jobs: 1\n"
FIRST_ROWS = 300
CHAMPION_ROWS = 600
ALL_ROWS = 900


def customers():
    """The clean table. Its target depends on `region`, `price`, `usage`, `joined` and `balance`."""
    rng = np.random.default_rng(0)
    days = rng.integers(0, 1000, ALL_ROWS)
    table = pd.DataFrame(
        {
            "customer": [f"C{number:05}" for number in range(ALL_ROWS)],
            "region": rng.choice(["Köln", "Zürich", "Besançon"], ALL_ROWS),
            "plan": rng.choice(["basic", "plus", "family", "student"], ALL_ROWS),
            "price": rng.normal(50, 10, ALL_ROWS).round(2),
            "usage": rng.integers(0, 100, ALL_ROWS) / 100,
            "joined": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, unit="D"),
            "balance": rng.normal(5000, 1000, ALL_ROWS).round(2),
            "noise": rng.normal(size=ALL_ROWS).round(4),
        }
    )
    signal = 2 * (table["region"] == "Köln") + table["price"] / 10 + 3 * table["usage"] + days / 300
    signal += table["balance"] / 700 + rng.normal(size=ALL_ROWS) / 2
    table["churned"] = np.where(signal > signal.median(), "yes", "no")
    table.loc[::23, "price"] = np.nan
    table.loc[::31, "region"] = np.nan
    return table


def save_messy(table, path):
    """Save customers as a European spreadsheet would, with one column in the style of 1,234.50."""
    messy = table.assign(
        usage=table["usage"].map("{:.0%}".format),
        joined=table["joined"].dt.strftime("%d/%m/%Y"),
        balance=table["balance"].map("{:,.2f}".format),
        price=table["price"].fillna(-999).map("{:g}".format).str.replace(".", ","),
    )
    messy.to_csv(path, sep=";", decimal=",", na_rep="?", encoding="cp1252", index=False)


def save_headerless_workbook(path):
    """Three columns of numbers, and a label that follows the first."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)).round(3))
    table[3] = (table[0] > 0).astype(int)
    table.to_excel(path, sheet_name="Readings", header=False, index=False)


def selector_table():
    """X and y for the selectors. y is the sign of the product of the columns `a` and `b`."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 6)), columns=list("abcdef"))
    X["colour"] = rng.choice(["red", "green", "blue"], len(X))
    X.loc[::13, "f"] = np.nan
    return X, X["a"] * X["b"] > 0
