"""What every flow needs around it: Prefect, MLflow and workers at hand, and nothing left behind."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..workers.children import Server, stop
from ..workers.pool import worker_pool
from ..workspace.leases import end_lease, holding_lease
from ..workspace.paths import Workspace
from . import client as prefect_client
from .proxies import check_proxy_settings
from .server import has_served_before, prefect_server


@contextmanager
def early_server() -> Iterator[Server | None]:
    """Start the workspace's Prefect server now, if the coming `session` is likely to need it.

    It then starts while the table is read. To be sure would take importing Prefect, which takes seconds.
    """
    workspace = Workspace.current()
    if has_served_before(workspace) and workspace.is_writable() and not _is_other_server_known():
        with prefect_server(workspace) as server:
            yield server
    else:
        yield None


@contextmanager
def session(*, owns_caller: bool = False, started: Server | None = None) -> Iterator[None]:
    """Enter this before importing a flow, so that the server starts while Python imports.

    Inside a flow it uses that flow's server. Otherwise it uses the one in Prefect's settings, or starts
    the workspace's own. With `owns_caller`, the calling flow run is LAFS's too: if this process is
    killed, the next session marks it as crashed. `started` is from `early_server`.
    """
    workspace = Workspace.current()
    with ExitStack() as stack:
        lease = stack.enter_context(holding_lease(workspace))
        is_subflow = prefect_client.is_inside_a_run()
        server = None if is_subflow else _connect(workspace, stack, started)
        prefect_client.import_prefect()

        from prefect import tags

        from ..mlflow.client import forget_reachable_stores, mlflow_client
        from .recovery import close_dead_leases, tag_calling_flow_run

        forget_reachable_stores()
        client = mlflow_client(workspace)
        if server is not None:
            server.wait_until_ready()
            stack.callback(server.finish)
        if owns_caller or not is_subflow:
            stack.callback(prefect_client.flush_events)
        if owns_caller:
            tag_calling_flow_run(lease)
        if not is_subflow:
            stack.enter_context(prefect_client.console_logs_hidden())

        close_dead_leases(workspace, client, owns_prefect=server is not None)

        with tags(lease), worker_pool(workspace.snapshots):
            yield
    # After an error the lease stays, and the next session closes whatever is still open.
    end_lease(workspace, lease)


def _is_other_server_known() -> bool:
    if "prefect" not in sys.modules:
        return bool(os.environ.get("PREFECT_API_URL"))
    return prefect_client.is_inside_a_run() or prefect_client.configured_api_url() is not None


def _connect(workspace: Workspace, stack: ExitStack, started: Server | None) -> Server | None:
    """Point Prefect at a server until `stack` closes. Returns the workspace's own, if it had to start."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    check_proxy_settings()
    server = None
    url = prefect_client.configured_api_url()
    if url is None:
        server = started or stack.enter_context(prefect_server(workspace))
        url = server.url
    elif started is not None:  # Prefect's profile names another.
        stop(started.process)
    stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
    if server is None:
        prefect_client.check_reachable(url)
    return server
