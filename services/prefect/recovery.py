"""Closing what a command left open in MLflow and Prefect."""

from functools import partial

from mlflow import MlflowClient
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.context import FlowRunContext
from prefect.states import Crashed, State

from ...progress import progress
from ..mlflow.addresses import is_own_store
from ..mlflow.paging import every_page
from ..mlflow.refusals import RefusalError, refusal_explained
from ..workspace.leases import MLFLOW_TAG, end_lease, is_copied, leases_by_state
from ..workspace.paths import Workspace
from .client import every_offset

MAX_EXPERIMENTS_PER_SEARCH = 100  # Databases limit the values in one query.
_UNFINISHED = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}


def close_dead_leases(workspace: Workspace, client: MlflowClient, *, owns_prefect: bool) -> None:
    """End every unfinished run of the commands that are no longer at work."""
    with workspace.lock("leases"):
        _, dead_leases = leases_by_state(workspace)
    for lease in dead_leases:
        # On a shared server, the runs of a copied lease are the original workspace's to close.
        is_own = not is_copied(workspace, lease)
        if is_own or is_own_store(client.tracking_uri, workspace):
            _mark_killed(client, lease)
        if is_own or owns_prefect:
            _mark_crashed(lease)
        end_lease(workspace, lease)


def _mark_killed(client: MlflowClient, lease: str) -> None:
    experiments = [experiment.experiment_id for experiment in every_page(client.search_experiments)]
    unfinished = f"tags.`{MLFLOW_TAG}` = '{lease}' and attributes.status = 'RUNNING'"
    runs = []  # All are found first, since ending one would shift the later pages.
    for start in range(0, len(experiments), MAX_EXPERIMENTS_PER_SEARCH):
        batch = experiments[start : start + MAX_EXPERIMENTS_PER_SEARCH]
        runs += list(every_page(partial(client.search_runs, batch, unfinished)))
    for run in runs:
        try:
            with refusal_explained(f"to close the killed run {run.info.run_id}", "It stays open."):
                client.set_terminated(run.info.run_id, "KILLED")
        except RefusalError as refusal:  # It may be another login's, and must not block every later command.
            progress.warn(str(refusal))


def _mark_crashed(lease: str) -> None:
    killed: State = Crashed(message="The process was killed.")
    tagged = {"tags": {"all_": [lease]}}
    with get_client(sync_client=True) as prefect:
        search_task_runs = partial(
            prefect.read_task_runs,
            flow_run_filter=FlowRunFilter.model_validate(tagged),
            task_run_filter=TaskRunFilter.model_validate(_UNFINISHED),
        )
        for task_run in every_offset(search_task_runs):
            prefect.set_task_run_state(task_run.id, killed, force=True)
        search_flow_runs = partial(
            prefect.read_flow_runs, flow_run_filter=FlowRunFilter.model_validate(tagged | _UNFINISHED)
        )
        for flow_run in every_offset(search_flow_runs):
            prefect.set_flow_run_state(flow_run.id, killed, force=True)


def tag_calling_flow_run(lease: str) -> None:
    """Let `close_dead_leases` find the flow run that called this."""
    context = FlowRunContext.get()
    if context and context.flow_run:
        context.client.update_flow_run(context.flow_run.id, tags=[*context.flow_run.tags, lease])
