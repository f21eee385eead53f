"""The only uses of other libraries' private names in the models and metrics. None has a public equivalent.

`tests/models/test_private_apis.py` fails when a library changes one.
"""

from typing import Any


def scorer_function(metric: Any) -> Any:
    """Return the function inside a scikit-learn scorer. Anything else is returned as it is."""
    return getattr(metric, "_score_func", metric)


def scorer_keywords(metric: Any) -> dict[str, Any]:
    """Return the keywords that a scikit-learn scorer gives to its function. Anything else has none."""
    return dict(getattr(metric, "_kwargs", {}))


def lightgbm_aliases() -> dict[str, list[str]]:
    """Return all names of each LightGBM parameter, by its main name."""
    from lightgbm.basic import _ConfigAliases

    return _ConfigAliases._get_all_param_aliases()
