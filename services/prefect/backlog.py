"""Tidying what a schedule left in Prefect when it stopped."""

from datetime import UTC, datetime
from functools import partial
from typing import Any

from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.states import Crashed

from .client import every_offset


def settle_backlog(flow: str, deployment: str, config: str) -> None:
    """End the runs that died with the schedule. Of those missed since, keep one: all would see the same data.

    The waiting runs get `config`: in a moved or copied workspace they name the original's.
    Call it only while nothing else serves the deployment.
    """
    with get_client(sync_client=True) as client:

        def runs(*states: str, **conditions: Any) -> list[Any]:
            search = partial(
                client.read_flow_runs,
                flow_filter=FlowFilter.model_validate({"name": {"any_": [flow]}}),
                deployment_filter=DeploymentFilter.model_validate({"name": {"any_": [deployment]}}),
                flow_run_filter=FlowRunFilter.model_validate(
                    {"state": {"type": {"any_": states}}, **conditions}
                ),
                sort=FlowRunSort.EXPECTED_START_TIME_DESC,
            )
            return every_offset(search)

        for run in runs("PENDING", "RUNNING", "CANCELLING"):
            client.set_flow_run_state(run.id, Crashed(message="The schedule was stopped."), force=True)
        missed = runs("SCHEDULED", expected_start_time={"before_": datetime.now(UTC)})
        for run in missed[1:]:
            client.delete_flow_run(run.id)
        for run in runs("SCHEDULED"):
            if run.parameters.get("config") != config:
                client.update_flow_run(run.id, parameters={"config": config})
