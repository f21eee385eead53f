"""The process that serves a scheduled flow as a deployment. `lafs schedule` starts it as a module."""

import sys
from typing import Any

from ..services.prefect.scheduler import Deployment
from ..services.workers.children import exit_with_parent


def serve_deployment(deployment: Deployment) -> None:
    from prefect import serve
    from prefect.types.entrypoint import EntrypointType

    from ..services.prefect.backlog import settle_backlog
    from .monitor import scheduled_monitor
    from .retrain import scheduled_retrain

    flow = scheduled_monitor if deployment.monitors else scheduled_retrain
    if deployment.owns_server:  # On a shared one, another machine may be serving the same deployment.
        settle_backlog(flow.name, deployment.name, deployment.config)
    served: Any = flow.to_deployment(
        deployment.name,
        schedules=[deployment.schedule.to_prefect()],
        parameters={"config": deployment.config},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    # A limit in this process rather than on the server, where a killed run would keep its slot.
    serve(served, limit=1, print_starting_message=False)


if __name__ == "__main__":
    exit_with_parent()
    serve_deployment(Deployment.model_validate_json(sys.argv[1]))
