import re
from inspect import getdoc, signature

import pytest
from sklearn.feature_selection import SelectKBest

from lafs import make_selector, plots
from lafs.selectors import base
from lafs.selectors.base import RankingSelector
from lafs.selectors.registry import METHODS
from lafs.selectors.wrapped import WrappedSelector

BUILT_IN = [type(make_selector(method)) for method in METHODS]
SELECTORS = [RankingSelector, WrappedSelector, *BUILT_IN]
FUNCTIONS = [
    RankingSelector.fit,
    RankingSelector.fit_budgets,
    RankingSelector.subset,
    RankingSelector.transform,
    make_selector,
    base.by_score,
    base.by_order,
    *(getattr(plots, name) for name in plots.__all__),
]


def name_of(thing):
    return thing.__name__


def entries(thing, section):
    """The `name : type` lines of a numpydoc section that have a description, as a dict."""
    text = getdoc(thing).split(f"\n{section}\n{'-' * len(section)}\n")[1].split("\n\n")[0]
    return dict(re.findall(r"^\**(\w+) : (.+)\n    \S", text, re.MULTILINE))


@pytest.mark.parametrize("thing", [*SELECTORS, *FUNCTIONS], ids=name_of)
def test_every_parameter_is_documented_with_its_default_and_an_example(thing):
    parameters = {name: p for name, p in signature(thing).parameters.items() if name != "self"}
    documented = entries(thing, "Parameters")
    assert list(documented) == list(parameters)
    for name, parameter in parameters.items():
        if parameter.default is not parameter.empty:
            assert eval(documented[name].partition("default=")[2]) == parameter.default, name
    assert ">>> " in getdoc(thing)


@pytest.mark.parametrize("record", [base.Problem, base.Ranking], ids=name_of)
def test_every_field_is_documented(record):
    assert list(entries(record, "Attributes")) == list(signature(record).parameters)


@pytest.mark.parametrize("selector_class", [WrappedSelector, *BUILT_IN], ids=name_of)
def test_every_fitted_attribute_is_documented(selector_class, table):
    params = {"selector": SelectKBest()} if selector_class is WrappedSelector else {}
    X, y = table
    selector = selector_class(random_state=0, **params).fit(X[:40], y[:40])
    fitted = {name for name in vars(selector) if name.endswith("_")}
    assert fitted <= set(entries(selector_class, "Attributes"))


@pytest.mark.parametrize("selector_class", BUILT_IN, ids=name_of)
def test_every_parameter_that_does_not_depend_on_the_data_has_a_check(selector_class):
    unchecked = set(signature(selector_class).parameters) - set(selector_class._parameter_checks)
    assert unchecked - {"prefer"} == {"task", "keep", "column_groups", "costs", "class_weight"}


def test_make_selector_names_every_method():
    assert [method for method in METHODS if f'"{method}"' not in getdoc(make_selector)] == []
