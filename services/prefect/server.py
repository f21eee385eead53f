"""The workspace's own Prefect server. Run as a module, this file is that server."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..environment import collect_garbage_as_usual, collect_garbage_rarely
from ..workers.children import LOOPBACK, Server, exit_with_parent, free_port, serving
from ..workspace.paths import Workspace, sqlite_uri
from .proxies import bypassing_proxy


@contextmanager
def prefect_server(workspace: Workspace, *, full: bool = False, port: int = 0) -> Iterator[Server]:
    """Start the server without waiting for it. Only a `full` one has the UI and fires schedules."""
    workspace.prepare()
    workspace.require_writable()
    port = free_port(port)
    url = f"http://{LOOPBACK}:{port}/api"
    home = workspace.prefect_home
    env = {
        "LAFS_HOME": str(workspace.home),
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": url,
        "PREFECT_UI_API_URL": url,
        "PREFECT_UI_ENABLED": str(full),
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"http://{LOOPBACK}:{port},http://localhost:{port}",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": sqlite_uri(home / "prefect.db", "sqlite+aiosqlite"),
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(full),
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": str(full),  # It imports every Prefect plugin.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "50",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
    }
    mode = "full" if full else "light"
    log = workspace.logs / "prefect.log"
    with (
        bypassing_proxy(f"{LOOPBACK}:{port}"),
        serving(__name__, str(port), mode, url=url, env=env, log=log) as server,
    ):
        yield server


def has_served_before(workspace: Workspace) -> bool:
    """Whether a command has used the workspace's own server, and not only shared ones."""
    return (workspace.prefect_home / "prefect.db").exists()


def _migrate(workspace: Workspace) -> None:
    """Create or upgrade the database. One whose creation was cut short holds nothing, and is made anew."""
    import prefect
    from prefect.server.database import provide_database_interface

    home = workspace.prefect_home
    unfinished = home / "being-created"
    migrated = home / f"migrated-{prefect.__version__}"
    with workspace.lock("prefect-database"):
        home.mkdir(exist_ok=True)
        if unfinished.exists() or not (home / "prefect.db").exists():
            unfinished.touch()
            for leftover in [*home.glob("prefect.db*"), migrated]:
                leftover.unlink(missing_ok=True)
        if not migrated.exists():
            asyncio.run(provide_database_interface().create_db())
            migrated.touch()
            unfinished.unlink(missing_ok=True)


def _serve(port: int, full: bool) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    _migrate(Workspace.current())
    app = create_app(ephemeral=not full)
    collect_garbage_as_usual()
    uvicorn.run(app, host=LOOPBACK, port=port, log_level="error", lifespan="on")


if __name__ == "__main__":
    exit_with_parent()
    collect_garbage_rarely()
    _serve(int(sys.argv[1]), sys.argv[2] == "full")
