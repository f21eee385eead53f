from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from lafs import InputError
from lafs.config.data import DataSettings, ReadSettings
from lafs.evaluation.metrics import DEFAULT_METRICS, score
from lafs.health import rows as rows_module
from lafs.health.assessment import assess
from lafs.health.rows import MonitoredVersion, collect_rows
from lafs.io.dataset import read_dataset
from lafs.models.fitting import fit_model
from lafs.models.spec import ModelSpec
from lafs.promotion.champion import Champion, PastVersion
from lafs.promotion.rows import TrainingRows
from lafs.promotion.table_summary import TableSummary
from lafs.promotion.version import VersionRecord, row_roles
from lafs.report.monitor import render_monitor_report
from lafs.services.mlflow.registry.trained_inputs import TrainedInputs

LABELS = {
    "classification": {"target": "outcome"},
    "regression": {"target": "amount"},
    "survival": {"time": "days", "event": "left"},
}
FEATURES = ["a", "b", "<weak>", "plan"]


def table(n_rows, first=0, shift=0.0, slope=2.0):
    """Twenty rows a day."""
    rng = np.random.default_rng(first)
    keys = np.arange(n_rows) + first
    rows = pd.DataFrame({name: rng.normal(size=n_rows) for name in FEATURES[:3]})
    rows["a"] += shift
    rows["plan"] = rng.choice(["basic", "plus", "pro"], n_rows)
    signal = slope * rows["a"] + rows["b"] + rows["<weak>"] / 50 + (rows["plan"] == "pro")
    return rows.assign(
        key=keys,
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(keys // 20, "D"),
        outcome=np.where(signal + rng.logistic(size=n_rows) > 0, "yes", "no"),
        amount=signal + rng.normal(size=n_rows),
        days=rng.exponential(np.exp(-signal / 2)),
        left=rng.random(n_rows) < 0.7,
    )


TRAINING = table(1000)
NEW = table(2000, 1000)


def trained(task="classification", training=TRAINING, doubt=0.02, **config):
    config |= LABELS[task]
    used = [name for name in training if name in FEATURES or name in config.values()]
    dataset = read_dataset(DataSettings(data="frame", **config), training[used])
    predictor = fit_model(ModelSpec("linear"), dataset)
    inputs = TrainedInputs.of(dataset, predictor)
    metric = DEFAULT_METRICS[task]
    value = score(metric, dataset.target, predictor.scores(dataset.features))
    board = [{"method": "mi", "k": 4, metric: value, "low": value - doubt, "high": value + doubt}]
    board[0]["rmse"] = 1.0
    record = VersionRecord(FEATURES, "mi", 4, metric, board, len(dataset), "", config | {"folds": 5}, {}, {})
    known = TrainingRows.of(dataset, FEATURES, row_roles(config))
    past = PastVersion(1, record, known, TableSummary.of(dataset))
    model = Champion([past], past, predictor, inputs.profiles, datetime.now(UTC), 0)
    return MonitoredVersion("m", True, model, inputs.schema, {})


def assessed(version, rows):
    return assess(version, collect_rows(version, ReadSettings(data="frame"), rows))


@pytest.fixture(scope="module")
def ordered():
    return trained(order_by="day")


@pytest.mark.parametrize("config", [{}, {"id": "key"}, {"order_by": "day"}], ids=str)
@pytest.mark.parametrize("task", LABELS)
def test_each_status_in_each_task(task, config):
    version = trained(task, **config)
    cases = {
        "ok": NEW,
        "drifted": table(2000, 1000, shift=0.6),
        "degraded": table(2000, 1000, slope=0),
        "broken": NEW.assign(a=0.0),
    }
    for status, rows in cases.items():
        found = assessed(version, pd.concat([TRAINING, rows]))
        assert (found.status, found.new_rows, found.periods["labelled"].sum()) == (status, 2000, 2000)
        assert "Production runs version 1." in found.reason


def test_drift_is_ordered_by_its_effect_and_not_by_its_size(ordered):
    rows = table(2000, 1000, shift=0.5).assign(**{"<weak>": NEW["<weak>"] + 2})
    found = assessed(ordered, rows[FEATURES])
    columns = found.columns.set_index("column")
    assert list(columns.index[:2]) == ["a", "<weak>"]
    assert columns["shift"].idxmax() == "<weak>" and columns["effect"].iloc[2:].tolist() == [0, 0]
    assert (found.status, len(found.periods)) == ("drifted", 1)
    assert "in 'a', and" in found.reason and np.isnan(found.score.value)
    assert assessed(ordered, NEW.assign(**{"<weak>": NEW["<weak>"] + 2})).status == "ok"


def test_drift_of_categories_and_of_missing_values_has_an_effect(ordered):
    rows = NEW.assign(plan=NEW["plan"].mask(NEW.index % 4 > 0, "pro"), b=NEW["b"].mask(NEW.index % 7 == 0))
    found = assessed(ordered, rows)
    assert found.columns["column"][found.columns["effect"] > 0].tolist() == ["plan", "b"]
    assert (found.periods["mean_prediction"] > found.periods["mean_without_drift"]).mean() > 0.8


def test_a_long_healthy_past_hides_nothing_that_is_new(ordered):
    healthy = table(6320, 1000)  # up to the end of 2024
    for status, rows in {
        "broken": table(600, 7320).assign(b=np.nan),
        "degraded": table(600, 7320, slope=0),
    }.items():
        found = assessed(ordered, pd.concat([healthy, rows]))
        assert found.status == status and "since 2025-01-01" in found.reason
        if status == "broken":
            assert found.columns.loc[0, ["column", "more_missing"]].tolist() == ["b", 1]


def test_a_low_latest_period_is_named_though_the_recorded_score_is_too_unsure_for_an_alarm():
    unsure = trained(order_by="day", doubt=0.4)
    found = assessed(unsure, pd.concat([table(6320, 1000), table(600, 7320, slope=0.7)]))
    assert found.status == "ok" and "The latest period with labels has only 0.7" in found.reason


def test_labels_that_are_absent_or_not_final_are_not_scored():
    version = trained(order_by="day", label_delay="14d", training=table(1280))
    rows = NEW.assign(outcome=NEW["outcome"].mask(NEW.index >= 1720, "no").mask(NEW.index % 2 == 0))
    found = assessed(version, rows)
    assert (found.status, found.periods["labelled"].sum()) == ("ok", 860)
    assert np.isnan(found.periods["score"].iloc[-1])


def test_training_rows_give_no_score_and_known_customers_are_still_checked():
    version = trained(id="key")
    found = assessed(version, TRAINING)
    assert (found.status, found.new_rows) == ("ok", 0) and "trained on all rows" in found.reason
    assert assessed(version, table(1000, 5, shift=1).assign(key=TRAINING["key"])).status == "drifted"


def test_labels_are_matched_to_the_classes_and_other_codes_are_a_defect(ordered):
    assert assessed(ordered, NEW.assign(outcome=NEW["outcome"].str.upper())).score.value > 0.85
    found = assessed(ordered, NEW.assign(outcome=NEW["outcome"].map({"yes": "A", "no": "B"})))
    assert found.status == "broken" and "codes of 'outcome'" in found.reason


@pytest.mark.parametrize("config", [{}, {"id": "key"}, {"order_by": "day"}], ids=str)
def test_a_changed_past_is_broken_and_a_part_of_an_intact_one_is_not(config):
    version = trained(**config)
    relabelled = TRAINING.assign(outcome=TRAINING["outcome"].mask(TRAINING.index % 2 == 0, "no"))
    found = assessed(version, pd.concat([relabelled, NEW[:300]]))
    assert found.status == "broken" and "the label has changed" in found.reason
    assert assessed(version, pd.concat([TRAINING[::3], NEW[:300]])).status == "ok"


def test_training_rows_with_a_corrected_column_do_not_pass_for_new():
    rows = pd.concat([TRAINING.assign(b=TRAINING["b"].round(2)), NEW[:300]])
    found = assessed(trained(), rows)
    assert (found.status, found.periods["labelled"].sum()) == ("ok", 300)


def test_late_outcomes_and_a_response_in_another_unit_are_defects(ordered):
    found = assessed(ordered, NEW.assign(outcome=NEW["outcome"].mask(NEW["day"] >= "2024-05-20", "no")))
    assert "not final" in found.reason and "since 2024-05-20" in found.reason and found.status != "ok"
    assert assessed(ordered, NEW.assign(outcome="no")).status == "broken"
    found = assessed(trained("regression"), NEW.assign(amount=NEW["amount"] * 100))
    assert found.status == "broken" and "'amount' has a typical size" in found.reason


def test_a_segment_whose_response_varies_less_is_not_degraded():
    rows = NEW[(2 * NEW["a"] + NEW["b"]).abs() < 0.8]
    found = assessed(trained("regression"), rows)
    assert found.score.value < found.recorded.score.value - 0.3 and found.status != "degraded"


def test_a_large_file_is_sampled_and_its_few_labels_are_all_kept(ordered, tmp_path, monkeypatch):
    monkeypatch.setattr(rows_module, "MAX_ROWS", 400)
    monkeypatch.setattr("lafs.io.limits.BATCH_CELLS", 5000)
    rows = pd.concat([TRAINING, NEW.assign(outcome=NEW["outcome"].where(NEW.index < 200))])
    rows.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    sample = collect_rows(ordered, ReadSettings(data=str(tmp_path / "rows.csv"), decimal=","))
    assert (sample.n_rows, len(sample.dataset), sample.count(sample.is_new)) == (3000, 1000, 2000)
    assert assess(ordered, sample).score.value == pytest.approx(assessed(ordered, NEW[:200]).score.value)
    assert "The figures come from a sample of 1,000 of the 3,000 rows." in sample.notes


@pytest.mark.parametrize(("column", "note"), [("day", "no time in 'day'"), ("days", "the weight 0")])
def test_a_time_or_weight_that_is_filled_in_is_noted(column, note):
    version = trained(order_by="day", weight="days")
    for rows, is_noted in [(NEW, False), (NEW.assign(**{column: NEW[column].where(NEW.index != 7)}), True)]:
        assert (note in " ".join(collect_rows(version, ReadSettings(data="frame"), rows).notes)) == is_noted


def test_one_row_passes_and_none_is_an_error(ordered):
    assert assessed(ordered, NEW[:1]).status == "ok"
    with pytest.raises(InputError, match="no rows"):
        assessed(ordered, NEW[:0])


def test_dates_that_have_turned_into_numbers_are_refused(ordered):
    for days in (NEW.index // 20 + 45_342, NEW["day"].dt.strftime("%Y%m%d").astype(int)):
        with pytest.raises(InputError, match="'day' is not written as in training"):
            assessed(ordered, NEW.assign(day=days))


def test_the_page_has_the_charts_and_keeps_names_as_text(ordered):
    page = render_monitor_report("m", 1, 2000, assessed(ordered, NEW))
    assert page.count("<svg") == 2 and "&lt;weak&gt;" in page and "<weak>" not in page
    assert "<svg" not in render_monitor_report("m", 1, 1, assessed(ordered, NEW[FEATURES][:1]))
