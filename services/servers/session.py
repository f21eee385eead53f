"""What every flow needs around it: Prefect and MLflow at hand, and nothing left behind."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ...config.data import without_credentials
from ...errors import RunError
from ..environment import environment
from ..execution.workers import POOL
from ..workspace.leases import current_lease, end_lease, holding_lease, leases_by_state
from ..workspace.paths import Workspace
from .prefect_server import prefect_server

_PROBE_SECONDS = 5


@contextmanager
def session() -> Iterator[None]:
    """Enter this before importing a flow, so that the server starts while Python imports.

    Inside another session it does nothing. Inside a deployment's flow run it uses that run's server.
    """
    if current_lease():
        yield
        return
    workspace = Workspace.current()
    with ExitStack() as stack:
        lease = stack.enter_context(holding_lease(workspace))
        stack.callback(POOL.stop_all)
        server = None
        if not os.environ.get("PREFECT_API_URL"):
            server = stack.enter_context(prefect_server(workspace))
            stack.enter_context(
                environment(PREFECT_API_URL=server.url, PREFECT_HOME=str(workspace.prefect_home))
            )

        from prefect import tags
        from prefect.settings import PREFECT_API_URL, temporary_settings

        from ..tracking.client import mlflow_client
        from .recovery import drain_history, mark_killed

        stack.enter_context(temporary_settings({PREFECT_API_URL: os.environ["PREFECT_API_URL"]}))
        if server is None:
            _check_prefect()
        client = mlflow_client(workspace)
        if server is not None:
            server.wait_until_ready()

        with workspace.lock("leases"):
            _, dead = leases_by_state(workspace)
        for name in dead:
            mark_killed(client, name)
            end_lease(workspace, name)

        _tag_enclosing_flow_run(lease)
        try:
            with tags(lease):
                yield
        finally:
            POOL.stop_all()
            drain_history()
            if server is not None:
                server.finish()
        # After an error the lease stays, and the next command closes whatever is still open.
        end_lease(workspace, lease)


def _check_prefect() -> None:
    import httpx
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True, httpx_settings={"timeout": _PROBE_SECONDS}) as client:
        try:
            client.hello()
        except httpx.HTTPError as error:
            status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
            raise RunError(
                f"Cannot use the Prefect server at {without_credentials(os.environ['PREFECT_API_URL'])}: "
                + (f"it answers {status}. " if status else "it does not answer. ")
                + "Check the server, or unset PREFECT_API_URL to use the workspace's own."
            ) from None


def _tag_enclosing_flow_run(lease: str) -> None:
    from prefect.context import FlowRunContext

    if (context := FlowRunContext.get()) and context.flow_run:
        context.client.update_flow_run(context.flow_run.id, tags=[*context.flow_run.tags, lease])
