"""The functions that `lafs` exports. The command line calls them too, or the services behind them.

Each imports what it needs only once it runs, since imports change the environment and take seconds.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..services.environment import process_state_restored
from ..services.failures import known_failures_explained

if TYPE_CHECKING:
    import pandas as pd

    from ..promotion.decision import Decision
    from ..promotion.feature_set import FeatureSet
    from ..results import ComparisonResult, MonitorResult, RetrainResult, RunResult


@contextmanager
def _public_call() -> Iterator[None]:
    with process_state_restored(), known_failures_explained():
        yield


@_public_call()
def run(data: Any, **config: Any) -> "RunResult":
    """Compare the selection methods by cross-validation, and register the best features with their model.

    The run is a Prefect flow, and is logged to MLflow. Inside your own flow it is a subflow on that flow's
    server. The new version gets the alias `@challenger`, and the champion stays as it is.

    Parameters
    ----------
    data : pandas, Polars or Spark DataFrame, Arrow or Ibis table, str or path
        The table, its location (a file, folder, glob or URL), or a YAML config. A frame is typed like a
        file, so numbers stored as text are numbers.
    **config
        Any config key, such as `target`, `k`, `methods` and `name`. They override a YAML config.
        For a frame, `name` defaults to the target's name.

    Returns
    -------
    RunResult
        The features, the leaderboard and the verdict.

    Raises
    ------
    InputError
        If the data or the config cannot be used, or the table fails validation.
    RunError
        If something else fails, such as a server that does not answer.

    See Also
    --------
    compare : The same comparison, with nothing stored.
    retrain : The same run, followed by the promotion gate.

    Examples
    --------
    >>> result = lafs.run(customers, target="churn", k=[5, 10], name="churn")  # doctest: +SKIP
    >>> result.features  # doctest: +SKIP
    """
    from .launch import launch

    with launch(data, config) as inputs:
        from .run import run_flow

        return run_flow(*inputs)


@_public_call()
def retrain(data: Any, **config: Any) -> "RetrainResult":
    """Run the pipeline, and let the gate decide whether the new version becomes the champion.

    A rejected or held challenger is a result, not an error. If the data and config are those of the last
    retraining, nothing is trained.

    Parameters
    ----------
    data : pandas, Polars or Spark DataFrame, Arrow or Ibis table, str or path
        As for `run`.
    **config
        Any config key, those of the gate included, such as `margin` and `min_score`.

    Returns
    -------
    RetrainResult
        The result of the run, with the `decision` and its `reason`.

    Raises
    ------
    InputError, RunError
        As for `run`. Either is also posted to `LAFS_WEBHOOK_URL`, if that is set.

    Examples
    --------
    >>> lafs.retrain(customers, target="churn", name="churn").decision  # doctest: +SKIP
    'promoted'
    """
    from .launch import launch

    with launch(data, config, notify=True) as inputs:
        from .retrain import retrain_flow

        return retrain_flow(*inputs)


@_public_call()
def compare(data: Any, **config: Any) -> "ComparisonResult":
    """Compare the selection methods by cross-validation, with no server and no workspace.

    It gives the features and the leaderboard that `run` would give, and stores nothing.

    Parameters
    ----------
    data : pandas, Polars or Spark DataFrame, Arrow or Ibis table, str or path
        As for `run`.
    **config
        Any config key but `dask`.

    Returns
    -------
    ComparisonResult
        The features, the leaderboard and the verdict.

    Raises
    ------
    InputError, RunError
        As for `run`.

    Examples
    --------
    >>> lafs.compare(customers, target="churn", methods=["lafs", "mi"]).leaderboard  # doctest: +SKIP
    """
    from ..pipeline.intake import load_run_config, read_and_plan

    checked = load_run_config(data, config)
    if checked.dask:
        raise InputError("The key 'dask' needs Prefect, which lafs.compare does not use. Call lafs.run.")
    plan = read_and_plan(checked, data)

    from ..pipeline.stages import run_stages
    from ..pipeline.table import StoredTable
    from ..report.provenance import Provenance
    from ..results import summarise_comparison
    from ..services.code_version import library_versions, source_version
    from ..services.expectations.validation import report_findings, validate_dataset
    from ..services.workers.dispatch import run_without_prefect
    from ..services.workers.pool import worker_pool

    planned = plan.config
    findings = validate_dataset(plan.dataset, planned, plan.whole).findings
    report_findings(findings)
    with TemporaryDirectory(prefix="lafs-") as scratch, worker_pool(Path(scratch)) as pool:
        table = StoredTable.write(plan.dataset, pool.folder, whole=plan.whole)
        del plan  # From here on the table is read from its snapshot.
        run_jobs = partial(run_without_prefect, pool, planned.n_jobs)
        cross_validation, explanation, findings = run_stages(planned, table, findings, run_jobs)
        provenance = Provenance(table.snapshot.digest, library_versions(), source_version())
        return summarise_comparison(
            planned, table.dataset, cross_validation, explanation, findings, provenance
        )


@_public_call()
def predict(
    name: str,
    data: Any,
    *,
    version: int | None = None,
    id: str | None = None,
    strict: bool = True,
    **reading: Any,
) -> "pd.DataFrame":
    """Score a table with the champion.

    It stops if a feature that matters to the predictions is dead, emptied, recoded or in another unit.
    Drift, a segment of the population and a single row pass.

    Parameters
    ----------
    name : str
        The registered model.
    data : pandas, Polars or Spark DataFrame, Arrow or Ibis table, str or path
        The rows, their location, or a YAML config that names it. Only the model's features are needed.
    version : int, optional
        A version to use instead of the champion.
    id : str, optional
        A column to copy to the result, as text. A Spark or Ibis table needs one, as it has no order.
    strict : bool, default=True
        With False, broken features are only warned of on standard error.
    **reading
        Config keys that say how to read a file, such as `separator` and `query`.

    Returns
    -------
    pandas.DataFrame
        `prediction`, and for classification `probability_LABEL` for each class. For a pandas frame it has
        that frame's index.

    Raises
    ------
    InputError
        If there is no such model, or the table lacks a feature or holds a value of the wrong type.
        With `strict`, also if a feature looks broken.

    Examples
    --------
    >>> customers.join(lafs.predict("churn", customers))  # doctest: +SKIP
    """
    from ..io.formats.frames import is_frame
    from ..pipeline.intake import load_read_settings
    from ..services.mlflow.registry.predict import predict_frame

    source = load_read_settings(data, reading)
    frame = data if is_frame(data) else None
    return predict_frame(name, source, frame, version=version, id_column=id, strict=strict)


@_public_call()
def monitor(name: str, data: Any, *, version: int | None = None, **reading: Any) -> "MonitorResult":
    """Check the champion on new rows, without training: for defects, a worse score, and drift.

    It is a Prefect flow, and is logged to MLflow. Any status but "ok" is posted to `LAFS_WEBHOOK_URL`.

    Parameters
    ----------
    name : str
        The registered model.
    data : pandas, Polars or Spark DataFrame, Arrow or Ibis table, str or path
        The rows, their location, or a YAML config that names it. They need the model's features. With its
        label they are scored, and with its `order_by` they are cut into periods.
    version : int, optional
        A version to use instead of the champion.
    **reading
        Config keys that say how to read a file, such as `separator` and `query`.

    Returns
    -------
    MonitorResult
        The status, its reason, each feature's drift, and the periods.

    Raises
    ------
    InputError
        If there is no such model, or the table is empty, lacks a feature or holds a value of the wrong type.

    Examples
    --------
    >>> lafs.monitor("churn", "this_month.csv").status  # doctest: +SKIP
    'ok'
    """
    from .launch import launch_monitor

    with launch_monitor(name, data, version, reading) as inputs:
        from .monitor import monitor_flow

        return monitor_flow(*inputs)


@_public_call()
def explain(name: str, version: int | None = None) -> "pd.DataFrame":
    """Say why each column is in the champion's features, or out of them.

    Limits of the table, such as q-values that do not hold for time-ordered rows, are warned of on
    standard error.

    Parameters
    ----------
    name : str
        The registered model. If it has no champion, its challenger is explained.
    version : int, optional
        A version to use instead.

    Returns
    -------
    pandas.DataFrame
        One row for each column but the target, the features first. It has `name`, `status` ("selected",
        "redundant", "weak", "no-signal" or "excluded"), `reason` and `q_value`. A feature also has
        `drop_loss`, the cross-validated score that is lost without it, with the 95% interval from `low`
        to `high`. What is not known is missing.

    Examples
    --------
    >>> lafs.explain("churn").query("status == 'redundant'")  # doctest: +SKIP
    """
    from ..progress import progress
    from ..services.mlflow.registry.explanations import load_explanation

    _, table = load_explanation(name, version)
    for note in table.notes:
        progress.warn(note)
    return table.to_frame()


@_public_call()
def load_features(name: str, version: int | None = None) -> list[str]:
    """Return the champion's features.

    Parameters
    ----------
    name : str
        The registered model.
    version : int, optional
        A version to use instead of the champion.

    Returns
    -------
    list of str
        The column names, best first.
    """
    from ..services.mlflow.registry.production import open_registry

    registry = open_registry(name)
    return registry.record(registry.resolve(version)).features


@_public_call()
def load_transformer(name: str, version: int | None = None) -> "FeatureSet":
    """Return a scikit-learn transformer that keeps the champion's features of a data frame.

    Parameters
    ----------
    name : str
        The registered model.
    version : int, optional
        A version to use instead of the champion.

    Returns
    -------
    FeatureSet
        A transformer that needs no fitting.
    """
    from ..promotion.feature_set import FeatureSet

    return FeatureSet(load_features(name, version))


@_public_call()
def history(name: str) -> list["Decision"]:
    """Return every decision about a model.

    Parameters
    ----------
    name : str
        The registered model.

    Returns
    -------
    list of Decision
        The gate's decisions and the manual ones, oldest first.
    """
    from ..services.mlflow.registry.production import open_registry

    return open_registry(name).history()


@_public_call()
def promote(name: str, version: int | None = None, *, reason: str | None = None) -> "Decision":
    """Make the challenger the champion, without the gate. This ends the hold that a rollback began.

    Parameters
    ----------
    name : str
        The registered model.
    version : int, optional
        A version to promote instead of the challenger.
    reason : str, optional
        Why, for the history.

    Returns
    -------
    Decision
        The entry that was added to the history.
    """
    from ..services.mlflow.registry.production import promote_version
    from ..services.webhook import notify_decision

    decision = promote_version(name, version, reason)
    notify_decision(name, decision)
    return decision


@_public_call()
def rollback(name: str, *, reason: str | None = None) -> "Decision":
    """Return to the previous champion, and hold automatic promotion until the next `promote`.

    Parameters
    ----------
    name : str
        The registered model.
    reason : str, optional
        Why, for the history.

    Returns
    -------
    Decision
        The entry that was added to the history.

    Raises
    ------
    InputError
        If there is no earlier champion.
    """
    from ..services.mlflow.registry.production import roll_back
    from ..services.webhook import notify_decision

    decision = roll_back(name, reason)
    notify_decision(name, decision)
    return decision
