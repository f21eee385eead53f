"""Checking, before any work, that a store other than the workspace's own can be used."""

from functools import cache, partial

import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from ...config.data import without_credentials
from ...errors import RunError
from ...io.sources.credentials import without_secrets
from ..environment import environment
from .addresses import is_database
from .outages import describe_outage, retry_during_outage
from .refusals import refusal_explained
from .schema import check_shared_schema

_PROBE_SECONDS = 5
_HOST_REMEDY = "Check your rights, and that this host name is in the server's MLFLOW_SERVER_ALLOWED_HOSTS."


@cache
def check_reachable(uri: str, is_registry_only: bool) -> None:
    """Raise RunError within seconds. MLflow's own retries, which carry a run over an outage, take minutes."""
    address = without_credentials(uri)
    try:
        if is_database(uri):
            _connect_once(uri)
            check_shared_schema(uri)
        if not is_registry_only or uri.startswith("http"):
            with refusal_explained(f"a connection to {address}", _HOST_REMEDY):
                retry_during_outage(partial(_search_once, uri, is_registry_only), _PROBE_SECONDS)
        return
    except ModuleNotFoundError as error:
        cause = f"the module {error.name!r} is missing"
        remedy = "Install LAFS's [postgres] extra" if uri.startswith("postgres") else "Install it"
    except sqlalchemy.exc.DBAPIError as error:
        cause = without_secrets(str(error.orig), uri).rstrip(".?")
        remedy = "Check the database"
    except (MlflowException, sqlalchemy.exc.SQLAlchemyError) as error:
        cause = f"it {describe_outage(error) or 'does not answer as an MLflow store'}"
        remedy = "Check the server"
    variable = "MLFLOW_REGISTRY_URI" if is_registry_only else "MLFLOW_TRACKING_URI"
    # Outside the handlers, so that no traceback shows the driver's error, which may quote a password.
    raise RunError(
        f"Cannot use MLflow at {address}: {cause}. "
        f"{remedy}, or unset {variable} to use the workspace's own store."
    )


def _connect_once(uri: str) -> None:
    if uri.startswith(("postgres", "mysql")):
        options = {"connect_timeout": _PROBE_SECONDS}
        sqlalchemy.create_engine(uri, connect_args=options, poolclass=sqlalchemy.NullPool).connect().close()


def _search_once(uri: str, is_registry_only: bool) -> None:
    with environment(MLFLOW_HTTP_REQUEST_MAX_RETRIES="0", MLFLOW_HTTP_REQUEST_TIMEOUT=str(_PROBE_SECONDS)):
        client = MlflowClient(uri, uri)
        search = client.search_registered_models if is_registry_only else client.search_experiments
        search(max_results=1)
