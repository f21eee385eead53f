"""Registering a feature set and its model as one version."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient

from ....data.dataset import Dataset
from ....evaluation.comparison import Comparison
from ....models.predictor import Predictor
from ....monitoring.profile import profile_sample
from ....monitoring.stored import dump_table_profile
from ....promotion.description import describe_version
from ....promotion.formats import to_json
from ....promotion.history import VersionSummary
from ....promotion.rows import TrainingRows
from ....promotion.table_summary import TableSummary
from ....promotion.version import VersionRecord, row_roles
from ...code_version import library_versions
from ...expectations.drift import drift_suite
from ...workspace.paths import Workspace
from ...workspace.table_uses import record_use
from ..addresses import describe_registry
from ..runs import label_run
from .history import summary_tags
from .packaging import save_mlflow_model
from .versions import CHALLENGER, Registry


def register_version(
    client: MlflowClient,
    *,
    name: str,
    run_id: str,
    dataset: Dataset,
    data_digest: str,
    config: dict[str, Any],
    comparison: Comparison,
    predictor: Predictor,
) -> int:
    """Log the model to the run, register it, and mark it `@challenger`. `config` holds no credentials.

    The version is created last, so a crash or a full disk leaves either all of it or none.
    """
    record = VersionRecord.of(dataset, data_digest, config, comparison, predictor, library_versions())
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save_mlflow_model(folder / "model", predictor, dataset.uniform())
        _save_record(folder / "version", record, dataset)
        client.log_artifacts(run_id, scratch)
    registry = Registry(client, name)
    registry.create()
    tags = {
        "method": record.method,
        "k": record.k if record.budget is None else len(record.features),
        **({} if record.cost is None else {"cost": record.cost}),
        record.metric: record.scores[record.metric],
        "rows": record.rows,
        "data_digest": data_digest,
        **summary_tags(VersionSummary.of(record)),
    }
    description = describe_version(record)
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    workspace = Workspace.current()
    record_use(workspace, data_digest, run_id, describe_registry(workspace))
    created = client.create_model_version(
        name,
        source,
        run_id,
        {key: str(value) for key, value in tags.items()},
        description=description,
        await_creation_for=0,
    )
    client.set_registered_model_alias(name, CHALLENGER, created.version)
    label_run(client, run_id, int(created.version), record.features, description)
    return int(created.version)


def _save_record(folder: Path, record: VersionRecord, dataset: Dataset) -> None:
    folder.mkdir()
    TrainingRows.of(dataset, record.features, row_roles(record.config)).save(folder / "rows.npz")
    TableSummary.of(dataset).save(folder / "table.npz")
    contents = {
        "version": asdict(record),
        "profile": dump_table_profile(profile_sample(dataset.uniform().features)),
        "suite": {"suite": drift_suite(record.features)},
    }
    for name, content in contents.items():
        (folder / f"{name}.json").write_text(to_json(content), encoding="utf-8")
