"""The `lafs` command: its subcommands, and how errors and signals end it."""

import errno
import gc
import os
import signal
import sys
import traceback
from typing import Annotated, Any, NoReturn

import typer

from .. import __version__
from ..errors import InputError, RunError
from ..tasks.progress import printable
from . import benchmark, clean, init, registry, retrain, run, select, ui

app = typer.Typer(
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
    registry.history,
    registry.promote,
    registry.rollback,
    registry.predict,
    init.init,
    ui.ui,
    benchmark.benchmark,
    clean.clean,
):
    app.command()(command)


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
    signal.signal(signal.SIGTERM, _stop)
    status = _exit_status()
    gc.freeze()  # Collecting all that the libraries made would delay the exit by seconds.
    sys.exit(status)


def _stop(number: int, _frame: Any) -> NoReturn:
    raise SystemExit(128 + number)


def _exit_status() -> int:
    try:
        app(prog_name="lafs")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    except InputError as error:
        return _fail(error, 2)
    except RunError as error:
        return _fail(error, 1)
    except Exception as error:
        if _is_full_disk(error):
            return _fail("The disk is full. Free some space (see `lafs clean`), and run again.", 1)
        traceback.print_exc()
        return 1
    return 0


def _fail(message: object, status: int) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return status


def _is_full_disk(error: BaseException | None) -> bool:
    while error is not None:
        if getattr(error, "errno", None) == errno.ENOSPC or "disk is full" in str(error):
            return True
        error = error.__cause__ or error.__context__
    return False
