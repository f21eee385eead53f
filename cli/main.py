"""The `lafs` command: its subcommands, and how errors and signals end it."""

import gc
import io
import logging
import os
import signal
import sys
import traceback
import warnings
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from .. import __version__
from ..errors import InputError, RunError
from ..progress import printable
from ..services.environment import collect_garbage_rarely, set_library_defaults
from ..services.failures import known_failures_explained
from ..services.workspace.paths import Workspace
from . import benchmark, clean, explain, init, monitor, registry, retrain, run, select, ui


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> Any:
        """Typer would show `<bool>` beside a switch, as if it took a value."""
        params = super().get_params(ctx)
        for param in params:
            if getattr(param, "is_flag", False):
                param.metavar = ""
        return params


class _Group(TyperGroup, _Command):
    pass


app = typer.Typer(
    cls=_Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # Those tracebacks would show local variables, and so secrets.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    run.demo,
    select.select,
    run.run,
    retrain.retrain,
    retrain.schedule,
    registry.features,
    explain.explain,
    registry.history,
    registry.promote,
    registry.rollback,
    registry.predict,
    monitor.monitor,
    init.init,
    ui.ui,
    benchmark.benchmark,
    clean.clean,
):
    app.command(cls=_Command)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Pick the few columns of a wide table that a model needs, with evidence."""


def main() -> NoReturn:
    # Prefect would print a traceback for every failed task. The failure is reported once, below.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    logging.raiseExceptions = False  # Nor should it for every log line that it cannot send.
    set_library_defaults()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name must print under any locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    _keep_prefects_files_in_the_workspace()
    collect_garbage_rarely()
    signal.signal(signal.SIGTERM, _stop)
    status = run_command(sys.argv[1:])
    gc.freeze()  # Collecting all that the libraries made would delay the exit by seconds.
    sys.exit(status)


def _keep_prefects_files_in_the_workspace() -> None:
    """Importing Prefect creates its home folder. A user who has one may keep a profile there."""
    workspace = Workspace.current()
    if not Path("~/.prefect").expanduser().exists():
        os.environ.setdefault("PREFECT_HOME", str(workspace.prefect_home))
        warnings.filterwarnings("ignore", "Failed to create the Prefect home")  # before the workspace exists


def _stop(number: int, _frame: Any) -> NoReturn:
    raise SystemExit(128 + number)


def run_command(arguments: list[str]) -> int:
    """Run one command in this process, and return its exit status."""
    try:
        with known_failures_explained():
            app(arguments, prog_name="lafs")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    except InputError as error:
        return _fail(error, 2)
    except RunError as error:
        return _fail(error, 1)
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def _fail(message: object, status: int) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return status
