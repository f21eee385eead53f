import re
from inspect import signature
from pathlib import Path

import pytest
from matplotlib import pyplot

from lafs import make_selector
from lafs.selectors.registry import METHODS

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")


def test_the_pages_code_runs():
    pyplot.switch_backend("agg")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(code, names)
    pyplot.close("all")
    assert names["selector"].transform(names["X"]).shape == (569, 5)


@pytest.mark.parametrize("method", METHODS)
def test_the_page_names_every_method_and_parameter(method):
    for name in (method, *signature(type(make_selector(method))).parameters):
        assert re.search(f"`{name}[`=]", PAGE), name
