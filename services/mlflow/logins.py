"""Sending each MLflow server its own login, and no other server's.

MLflow has one set of login variables for all servers, and quotes an address, login and all, in its errors.
So it is given addresses without their logins, and this plugin signs each request by where it goes.
"""

import os
from base64 import b64encode

import httpx
from mlflow.tracking.request_auth.abstract_request_auth_provider import RequestAuthProvider
from requests import PreparedRequest
from requests.auth import HTTPBasicAuth
from requests.utils import get_netrc_auth

from ...errors import InputError

_PLUGIN = "lafs"


def set_login_aside(uri: str) -> str:
    """The address to give to MLflow. A server's login is taken out of it, and added to each request."""
    if _servers_with_a_login():
        os.environ.setdefault("MLFLOW_TRACKING_AUTH", _PLUGIN)  # A user's own plugin decides for itself.
    return str(httpx.URL(uri).copy_with(userinfo=b"")) if _is_server(uri) else uri


class LoginByServer(RequestAuthProvider):
    """MLflow loads this through the entry point in pyproject.toml."""

    def get_name(self) -> str:
        return _PLUGIN

    def get_auth(self) -> object:
        return _sign


def _sign(request: PreparedRequest) -> PreparedRequest:
    """The request comes with the login from MLflow's variables, if they are set."""
    target = httpx.URL(request.url or "")
    if servers := [server for server in _servers_with_a_login() if _is_under(target, server)]:
        server = max(servers, key=lambda each: len(each.path))  # Two may share a host.
        login_text = f"{server.username}:{server.password}"
        request.headers["Authorization"] = f"Basic {b64encode(login_text.encode()).decode()}"
        return request
    login = get_netrc_auth(str(target))  # Requests reads it only for a request that no plugin signs.
    return HTTPBasicAuth(*login)(request) if login else request


def _servers_with_a_login() -> list[httpx.URL]:
    """The servers whose address holds a login. Any other gets that of MLflow's variables, as in MLflow."""
    servers = map(_server, ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"))
    return [server for server in servers if server and server.userinfo]


def _server(variable: str) -> httpx.URL | None:
    uri = os.environ.get(variable, "")
    try:
        return httpx.URL(uri) if _is_server(uri) else None
    except httpx.InvalidURL:  # Its text may quote a password.
        pass
    raise InputError(
        f"{variable} is not a valid address. In a login, write '/', '?' and '#' as %2F, %3F and %23."
    )


def _is_server(uri: str) -> bool:
    return uri.lower().startswith(("http://", "https://"))


def _is_under(target: httpx.URL, server: httpx.URL) -> bool:
    return _origin(target) == _origin(server) and target.path.startswith(server.path.rstrip("/") + "/")


def _origin(url: httpx.URL) -> tuple[str, bytes, int | None]:
    return url.scheme, url.raw_host, url.port
