import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from lafs import InputError, LAFSSelector, make_selector
from lafs.plots import plot_elimination_path, plot_history, plot_interactions

X = pd.DataFrame(np.random.default_rng(1).standard_normal((200, 4)), columns=["a", r"$\oops{$", "c", "d"])
Y = X["a"] * X[r"$\oops{$"] > 0


def drawn(plot, selector):
    ax = plot(selector, Figure().subplots())
    ax.figure.savefig(io.BytesIO(), format="svg")
    return ax


def test_the_plots_show_the_fit_and_names_stay_text():
    selector = LAFSSelector(2, steps=50, random_state=0).fit(X, Y)
    bars = drawn(plot_elimination_path, selector).patches
    assert [bar.get_width() for bar in bars] == sorted(selector.elimination_path_, reverse=True)
    assert list(drawn(plot_history, selector).lines[0].get_ydata()) == list(selector.history_["loss"])
    assert drawn(plot_interactions, selector).get_yticklabels()[0].get_text() == r"a * $\oops{$"


def test_no_interaction_is_said_in_words():
    selector = LAFSSelector(1, steps=5, random_state=0).fit(X[["c"]].to_numpy(), Y)
    assert drawn(plot_interactions, selector).get_title() == "No interaction was found"


def test_another_selector_is_refused():
    with pytest.raises(InputError, match="Give a fitted LAFSSelector"):
        plot_history(make_selector("random", k=1).fit(X, Y))
