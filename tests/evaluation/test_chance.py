import numpy as np
import pandas as pd
import pytest

from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import TASKS, Target
from lafs.evaluation.chance import beats_chance
from lafs.evaluation.single import select_once
from lafs.evaluation.splits import make_folds
from lafs.io.dataset import SelectionInput


def dataset_of(task, response, rng):
    target = {
        "classification": Target(task, (response > 1).astype(int), np.arange(2)),
        "regression": Target(task, response),
        "survival": Target(task, np.exp(-response), event=rng.random(len(response)) < 0.7),
    }[task]
    return Dataset(pd.DataFrame(rng.normal(size=(len(response), 30))).add_prefix("x"), target, "y")


def verdict(dataset, guesses, units):
    folds = make_folds(dataset, 5, 1, 0)
    if dataset.target.task == "classification":
        guesses = [np.column_stack([-guess, guess]) for guess in guesses]
    predictions = [[guess[fold.test] for fold in folds] for guess in guesses]
    return beats_chance(dataset.target, folds, predictions, units)


@pytest.mark.parametrize("task", TASKS)
def test_the_best_of_many_guesses_is_chance_and_a_weak_signal_is_not(task):
    verdicts = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        response = rng.normal(size=600)
        dataset = dataset_of(task, response, rng)
        guesses = list(rng.normal(size=(20, 600)))
        weak = 0.5 * response + rng.normal(size=600)
        verdicts.append([verdict(dataset, each, np.arange(600)) for each in (guesses, [*guesses, weak])])
    assert np.sum(verdicts, axis=0).tolist() == [0, 20]


def test_luck_among_a_few_groups_is_not_mistaken_for_many_rows():
    groups = np.repeat(np.arange(30), 40)
    passed = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        dataset = dataset_of("regression", rng.normal(size=30)[groups], rng)
        passed += verdict(dataset, [rng.normal(size=30)[groups]], groups)
    assert passed <= 1


@pytest.mark.parametrize("task", TASKS)
def test_one_selection_says_whether_it_beats_chance(task):
    rng = np.random.default_rng(0)
    response = rng.normal(size=200)
    noise = dataset_of(task, response, rng)
    planted = Dataset(noise.features.assign(x3=response + rng.normal(size=200) / 2), noise.target, "y")
    config = RunConfig(data="table", k=3, n_jobs=1)
    results = [
        select_once(SelectionInput(each.features, each.names, each), config, "mrmr")
        for each in (noise, planted)
    ]
    assert [result.beats_chance for result in results] == [False, True]
