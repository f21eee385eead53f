"""Closing what a command left open in MLflow and Prefect."""

from mlflow import MlflowClient
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.context import FlowRunContext
from prefect.states import Crashed, State

from ..workspace.leases import MLFLOW_TAG

_UNFINISHED = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}


def mark_killed(client: MlflowClient, lease: str) -> None:
    """End every unfinished run of a command that is no longer at work."""
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    unfinished = f"tags.`{MLFLOW_TAG}` = '{lease}' and attributes.status = 'RUNNING'"
    for run in client.search_runs(experiments, unfinished):
        client.set_terminated(run.info.run_id, "KILLED")
    killed: State = Crashed(message="The process was killed.")
    with get_client(sync_client=True) as prefect:
        tagged = {"tags": {"all_": [lease]}}
        for task_run in prefect.read_task_runs(
            flow_run_filter=FlowRunFilter.model_validate(tagged),
            task_run_filter=TaskRunFilter.model_validate(_UNFINISHED),
        ):
            prefect.set_task_run_state(task_run.id, killed, force=True)
        for flow_run in prefect.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(tagged | _UNFINISHED)
        ):
            prefect.set_flow_run_state(flow_run.id, killed, force=True)


def tag_calling_flow_run(lease: str) -> None:
    """Let `mark_killed` find the flow run that called this."""
    context = FlowRunContext.get()
    if context and context.flow_run:
        context.client.update_flow_run(context.flow_run.id, tags=[*context.flow_run.tags, lease])
