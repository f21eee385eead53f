"""Telling the registered models and versions that LAFS made from other people's."""

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from ...workspace.leases import MLFLOW_TAG
from ...workspace.paths import Workspace
from ..addresses import is_own_store, registry_uri

DESCRIPTION = "Managed by LAFS"
_VERSION_TAGS = {"method", "k", "data_digest"}


def is_own_version(version: ModelVersion) -> bool:
    return version.tags.keys() >= _VERSION_TAGS


def is_own_model(client: MlflowClient, model: RegisteredModel, first_version: ModelVersion | None) -> bool:
    """Whether LAFS created the model, or was handed it through its description.

    Without that description, its oldest version decides. A model with no version is LAFS's if nobody has
    described or tagged it, and it is in the workspace's own store or shows traces of a retraining.
    """
    if DESCRIPTION in (model.description or ""):
        return True
    if first_version is not None:
        return is_own_version(first_version)
    if model.description or not all(key.startswith("lafs.") for key in model.tags):
        return False
    workspace = Workspace.current()
    if model.tags or is_own_store(registry_uri(workspace), workspace):
        return True
    experiment = client.get_experiment_by_name(model.name)
    if experiment is None:
        return False
    return bool(client.search_runs([experiment.experiment_id], f"tags.`{MLFLOW_TAG}` != ''", max_results=1))
