"""A row gets the score of the values that training read in it, by every route and in any company."""

from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

from lafs.errors import InputError
from lafs.services.mlflow.registry.csv_losses import find_csv_losses, lost_categories

TEXT_ROUTES = ["csv_file", "parquet_file", "json_file", "frame", "loaded", "served_records", "served_inputs"]
ALL_ROUTES = [*TEXT_ROUTES, "served_csv"]
OBJECT_ROUTES = ["json_file", "frame", "loaded", "served_records", "served_inputs"]
ROWS = 60


def random_values(rng):
    values = pd.DataFrame(
        {
            "amount": (rng.lognormal(5, 2, ROWS) * rng.choice([1, -1], ROWS)).round(2),
            "ratio": rng.uniform(1, 9, ROWS).round(3),
            "weight": rng.integers(1, 900, ROWS),
            "rate": rng.integers(100, size=ROWS) / 100,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=ROWS), "D"),
            "moment": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(9000, size=ROWS), "h"),
            "flag": rng.random(ROWS) < 0.5,
            "sparse_flag": rng.random(ROWS) < 0.5,
            "store": rng.choice(["1", "2", "2.5", "02134", "V45"], ROWS),
            "city": rng.choice(["Köln", "São Paulo", "Average", "true", "false"], ROWS),
        }
    ).astype(object)
    is_missing = rng.random(values.shape) < 0.1
    is_missing[:, values.columns.get_loc("flag")] = False
    return values.mask(is_missing, None)


def spellings(name, value, is_european):
    """The texts for a value, of which training gets the first, and the other cells that stand for it."""
    if value is None:
        is_category = name in ("store", "city")
        return ["", "?", " -999", *([] if is_category else ["n/a", "-", "NULL"])], [None, -999]
    marks = str.maketrans(",.", ".,") if is_european else {}
    order = "%d/%m/%Y" if is_european else "%m/%d/%Y"
    match name:
        case "amount":
            bracketed = f"({-value:.2f})" if value < 0 else f"+{value}"
            texts = [f"${value:,.2f}", f"{value:,.2f}", f" {value} ", bracketed]
            return [text.translate(marks) for text in texts], [value]
        case "ratio":
            return [f"{value:.3f}".translate(marks), f"{value:.5f}"], [value]
        case "weight":
            return [f"{value} kg", f"{value}kg", f"{value}", f"{value}.0"], [value, float(value)]
        case "rate":
            return [f"{value:.0%}", f"{100 * value:.1f} %".translate(marks), f"{value}"], [value]
        case "day":
            return [value.strftime(form) for form in (order, "%Y-%m-%d", "%d %b %Y")], [value.to_pydatetime()]
        case "moment":
            in_tokyo = value.tz_localize("UTC").tz_convert("Asia/Tokyo")
            return [str(value), in_tokyo.isoformat(), f"{value.isoformat()}Z"], [in_tokyo]
        case "flag" | "sparse_flag":
            return [str(value), str(value).upper(), "yes" if value else "No", f"{value:d}"], [
                value,
                int(value),
            ]
        case "store" if value != "V45":
            return [value, f"{float(value)}", f"0{value}", f"{float(value):g}"], [float(value)]
        case "city" if value in ("true", "false"):
            return [value, value.upper(), value.capitalize()], [value == "true"]
    return [value, f" {value.replace(' ', '  ')} ", value.replace("ö", "o\u0308")], [value]


def written(values, is_european, choose):
    cells = {name: [choose(*spellings(name, v, is_european)) for v in values[name]] for name in values}
    return pd.DataFrame(cells, dtype=object)


@pytest.mark.parametrize(("seed", "model"), [(0, "linear"), (1, "linear"), (2, "xgboost")])
def test_random_rows_score_the_same_by_every_route_alone_and_in_batches(trained, seed, model):
    rng = np.random.default_rng(seed)
    is_european = seed == 1
    values = random_values(rng)
    table = written(values, is_european, lambda texts, _: texts[0])
    # Every column counts, so that a value that is misread changes the score.
    y = sum(values[name].astype(str).rank(pct=True).fillna(0) for name in values).round(2)
    routes = trained(
        table.assign(y=y), model, ";" if is_european else ",", missing="?,-999", types="store=category"
    )
    assert routes.dataset.names == list(values)
    expected = routes.predictor.scores(routes.dataset.features)
    assert len(set(expected)) > ROWS / 2

    def pick(cells):
        return cells[rng.integers(len(cells))]

    def check(rows, names):
        for name in names:
            route = getattr(routes, name)
            assert route(rows) == expected.tolist(), name
            for size in (1, 1, 3):
                some = rng.choice(ROWS, size)
                assert route(rows.iloc[some]) == expected[some].tolist(), (name, rows.iloc[some])

    texts = written(values, is_european, lambda texts, _: pick(texts))
    objects = written(values, is_european, lambda texts, cells: pick([texts[0], *cells]))
    if is_european:  # Beside decimal points, `predict` refuses a text such as 1,234.
        texts["ratio"] = table["ratio"]
        texts["weight"] = table["weight"]
        texts["rate"] = table["rate"]
        objects["ratio"] = values["ratio"]
    check(texts, ALL_ROUTES)
    check(objects, OBJECT_ROUTES)
    for rows in (values.convert_dtypes(), values.astype("category"), table):
        for name in ("parquet_file", "frame", "loaded"):
            assert getattr(routes, name)(rows) == expected.tolist(), name
    for row in range(ROWS):
        assert routes.served_csv(texts.iloc[[row]]) == [expected[row]]


def test_an_invalid_cell_is_refused_by_every_route_alone_and_in_a_batch(trained):
    numbers = np.arange(2, 42)
    table = pd.DataFrame({"age": numbers % 30, "rate": [f"{n}%" for n in numbers], "flag": numbers % 3 == 0})
    routes = trained(table.assign(day="2024-01-31", y=numbers))
    valid = {"age": 1, "rate": 0.5, "flag": True, "day": "2024-02-01"}
    invalid = [("age", "N"), ("age", "no"), ("age", True), ("age", "5 kg"), ("age", "5%"), ("age", np.inf)]
    invalid += [("rate", 12), ("rate", "12"), ("flag", 2), ("day", "01/02/2024")]
    for name, cell in invalid:
        alone = pd.DataFrame([valid | {name: cell}])
        first = pd.DataFrame([valid | {name: cell}, valid, valid], dtype=object)
        for route in ("csv_file", "frame", "loaded", "served_records", "served_csv"):
            for rows in (alone, first):
                with pytest.raises((InputError, MlflowException), match=f"[Cc]olumn '{name}'"):
                    getattr(routes, route)(rows)


def test_cells_of_other_types_score_as_their_values(trained):
    numbers = np.arange(40) % 20
    table = pd.DataFrame({"growth": [f"{10 * n}%" for n in numbers], "seconds": numbers * 3})
    table["day"] = [f"{day + 1:02}022024" for day in numbers]
    routes = trained(table.assign(y=numbers), date_format="%d%m%Y", types="day=date")
    expected = routes.frame(pd.DataFrame({"growth": ["150%"], "seconds": [30], "day": ["01022024"]}))
    for cells in [
        (1.5, pd.Timedelta(seconds=30), 1022024),
        (Decimal("1.500"), "$30", datetime(2024, 2, 1)),
        (b"150%", 30.0, "2024-02-01T00"),
        ("+150 %", "3e1", "20240201T010000+01"),
        ("1.5", np.float32(30), pd.Period("2024-02")),
    ]:
        rows = pd.DataFrame([cells], columns=table.columns)
        assert routes.frame(rows) == routes.loaded(rows) == expected


def test_codes_that_a_program_took_for_numbers_find_their_category(trained):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"store": rng.choice([1, 2, 7], 200), "zip": rng.choice(["02134", "10001"], 200)})
    y = 100 * table["store"] + 50 * (table["zip"] == "02134")
    routes = trained(table.assign(y=y), types="store=category,zip=category")
    rows = pd.DataFrame({"store": [1, 2, 7, None], "zip": [2134, 10001, 2134, 10001]})
    for name in ALL_ROUTES:
        assert getattr(routes, name)(rows)[:3] == pytest.approx([150, 200, 750], abs=1), name
    assert find_csv_losses(routes.dataset, routes.predictor) == []


def test_what_a_csv_request_loses_is_warned_of_and_arrives_by_the_other_routes(trained):
    rng = np.random.default_rng(0)
    pain = pd.Series(rng.choice(["None", "Mild", ""], 200))
    icd = pd.Series(rng.choice(["250.0", "250.00", "V45"], 200))
    y = pain.map({"None": 0, "Mild": 100, "": 500}) + icd.map({"250.0": 0, "250.00": 50, "V45": 20})
    table = pd.DataFrame({"pain": pain, "icd": icd, "cost": rng.choice(["1.234", "0,5"], 200), "y": y})
    routes = trained(table, separator=";", types="icd=category")
    rows = pd.DataFrame({"pain": ["None", "Mild", "Mild"], "icd": ["V45", "250.0", "250.00"], "cost": None})
    for name in TEXT_ROUTES:
        assert getattr(routes, name)(rows) == pytest.approx([20, 100, 150], abs=1), name
    findings = find_csv_losses(routes.dataset, routes.predictor)
    assert [finding.columns for finding in findings] == [("pain",), ("icd",), ("cost",)]
    assert "takes 'None' for" in findings[0].message
    assert "takes '250.00' for" in findings[1].message


@pytest.mark.parametrize(
    ("categories", "lost"),
    [
        (["007", "1E5", "TRUE", "F", "a,b", "1,5"], []),
        (["007", "7", "true", "True", "n/a"], ["007", "true", "n/a"]),
        (["12345678901234567", "12"], ["12345678901234567"]),
        ([], []),
    ],
)
def test_only_categories_that_cannot_be_recovered_are_lost(categories, lost):
    assert lost_categories(categories) == lost


def test_dates_beyond_nanoseconds_get_their_own_score_by_every_route(trained):
    dates = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2024, 1, 15), datetime(2020, 1, 15)]
    texts = ["31.12.9999", "01.01.0001", "15.01.2024", "15.01.2020"]
    table = pd.DataFrame({"until": texts * 20, "other": 1.5, "y": [9.0, 1, 5, 3] * 20})
    routes = trained(table, model="xgboost")
    expected = routes.predictor.predict(routes.dataset.features[:4])["prediction"].tolist()
    assert expected == pytest.approx([9, 1, 5, 3], abs=0.9)
    for cells in (texts, [date.isoformat() for date in dates]):
        for route in ALL_ROUTES:
            assert getattr(routes, route)(pd.DataFrame({"until": cells, "other": 1.5})) == expected, route
    for cells in (pd.Series(dates, dtype=object), np.array(dates, "datetime64[s]")):
        for route in ("frame", "loaded", "parquet_file"):
            assert getattr(routes, route)(pd.DataFrame({"until": cells, "other": 1.5})) == expected, route
