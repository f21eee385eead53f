import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

from lafs.errors import InputError
from lafs.experiments.plot import plot_summary
from lafs.experiments.settings import load_benchmark
from lafs.experiments.summary import MEASURES, as_markdown, summarise
from lafs.experiments.tables import simulate_synth, simulate_xor, simulated_tables
from lafs.selectors.registry import METHODS


def test_xor_is_the_parity_of_three_columns_at_random_positions():
    positions = set()
    for seed in range(5):
        dataset, relevant = simulate_xor(200, 20, np.random.default_rng(seed))
        negatives = (dataset.features.iloc[:, relevant] < 0).sum(axis=1)
        assert np.array_equal(dataset.target.values, negatives % 2 == 0)
        positions |= set(relevant)
    assert len(positions) > 6


def test_synth_is_separable_and_its_columns_correlate_one_half():
    dataset, _ = simulate_synth(4000, 6, np.random.default_rng(0))
    X, y = dataset.features, dataset.target.values
    assert X.corr().to_numpy()[np.triu_indices(6, 1)] == pytest.approx(0.5, abs=0.05)
    assert LinearSVC(C=100).fit(X, y).score(X, y) > 0.995


def test_simulations_are_independent_and_do_not_depend_on_how_many_are_run():
    def first_cells(**flags):
        tables = simulated_tables(load_benchmark("xor", False, None, flags))
        return [table.dataset.features.iloc[0, 0] for table in tables]

    many = first_cells(rows="50,80", repetitions=3)
    assert len(set(many)) == 6
    assert first_cells(rows=80, repetitions=2) == many[3:5]


@pytest.mark.parametrize("experiment", ["xor", "synth", "real"])
def test_the_protocols_run_every_method_but_the_tuned_peers(experiment):
    full, quick = (load_benchmark(experiment, quick, None, {}) for quick in (False, True))
    assert set(METHODS) - set(full.methods) == {"shap-rfe", "shap-per-cost", "forest"}
    assert full.methods == quick.methods
    assert quick.repetitions < full.repetitions == (5 if experiment == "real" else 50)


def test_a_config_file_overrides_the_protocol_and_flags_override_both(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("repetitions: 9\nseed: 4\noutput: out\nmethod_repetitions: {fsa: 3, mi: 20}\n")
    config = load_benchmark("xor", False, file, {"repetitions": 7})
    assert (config.seed, config.output, config.rows[-1]) == (4, tmp_path / "out", 5000)
    assert [config.repetitions_of(method) for method in ("fsa", "mi", "lafs")] == [3, 7, 7]


@pytest.mark.parametrize(
    ("experiment", "flags", "message"),
    [
        ("xorr", {}, "Did you mean 'xor'"),
        ("xor", {"methods": "lafs,mrnr"}, "Did you mean 'mrmr'"),
        ("xor", {"repetitions": 0}, "'repetitions'"),
        ("xor", {"n_jobs": 0}, "'n_jobs'"),
        ("xor", {"k": 21}, "Lower k"),
        ("xor", {"method_params": {"mi": {"depth": 1}}}, "no parameter 'depth'"),
        ("synth", {"data_dir": "."}, "simulates its tables"),
    ],
)
def test_bad_settings_are_refused(experiment, flags, message):
    with pytest.raises(InputError, match=message):
        load_benchmark(experiment, False, None, flags)


def test_summary_ranks_and_failures(tmp_path):
    scores = {"mi": [0.9, 0.7], "fsa": [0.6], "mrmr": [0.5, 0.5], "lafs": [0.99, np.nan]}
    rows = [
        [table, 5, method, np.nan, f1, f1, 1.0, "it <crashed>" if np.isnan(f1) else None]
        for table in ("a|b", r"$\bad{$")
        for method in scores
        for f1 in scores[method]
    ]
    summary = summarise(pd.DataFrame(rows, columns=["table", "k", "method", *MEASURES, "failure"]))
    assert summary["f1"].tolist()[:4] == pytest.approx([0.8, 0.6, 0.5, np.nan], nan_ok=True)
    assert summary["f1_sd"][0] == pytest.approx(0.02**0.5)
    text = " ".join(as_markdown("Title", summary, across_tables=True).split())
    assert "| Repetitions | 2 | 1 | 2 | 2 |" in text
    assert r"| a\|b | 5 | 0.800 | 0.600 | 0.500 | failed |" in text
    assert "| fsa | 0.600 | 2.0 | 0.600 | 2.0 | 1.00 | | mrmr | 0.500 | 3.0 | 0.500 | 3.0 | 1.00 | Fr" in text
    assert r"it \<crashed\>" in text
    assert "VDR" not in text
    plot_summary(summary, tmp_path / "plot", joined=False)
    assert (tmp_path / "plot").read_bytes().startswith(b"\x89PNG")


def test_results_are_written_even_if_every_run_failed(tmp_path):
    runs = pd.DataFrame({"table": ["a", "b"], "k": 5, "method": "mi", "failure": "no memory"})
    summary = summarise(runs.assign(**dict.fromkeys(MEASURES, np.nan)))
    assert "no memory" in as_markdown("Title", summary, across_tables=True)
    plot_summary(summary, tmp_path / "plot", joined=False)
    assert (tmp_path / "plot").exists()
