"""Links into MLflow's UI."""

from mlflow import MlflowClient

from ..workspace.leases import MLFLOW_TAG
from .paging import every_page

MAX_LINKS = 5
# Without the query, the UI opens in its mode for language models, which has no entry for these runs.
_RUNS_PAGE = "/#/experiments/{}/runs?workflowType=machine_learning"


def links_to_runs(client: MlflowClient, server_url: str) -> dict[str, str]:
    """The address of the table of runs, by name, for the experiments in which LAFS ran most recently."""
    names = {each.experiment_id: each.name for each in every_page(client.search_experiments)}
    links: dict[str, str] = {}
    while names and len(links) < MAX_LINKS:
        latest = client.search_runs(list(names), f"tags.`{MLFLOW_TAG}` != ''", max_results=1)
        if not latest:
            break
        experiment_id = latest[0].info.experiment_id
        links[names.pop(experiment_id)] = server_url.rstrip("/") + _RUNS_PAGE.format(experiment_id)
    return links
