"""The pipeline's own server behind a proxy. The demo and the kill tests run whole commands behind one."""

import os

import httpx
import pytest

from lafs import RunError
from lafs.services.prefect.proxies import bypassing_proxy, check_proxy_settings
from lafs.services.workers.children import LOOPBACK, free_port


def test_only_the_own_server_bypasses_the_proxy_and_only_for_a_while(refusing_proxy, monkeypatch):
    monkeypatch.setenv("no_proxy", "intranet.example")
    own = f"{LOOPBACK}:{refusing_proxy.server_port}"  # It answers direct requests too.
    other = f"{LOOPBACK}:{free_port()}"
    with bypassing_proxy(own):
        assert os.environ["no_proxy"] == f"intranet.example,{own}"
        httpx.get(f"http://{own}/direct")
        httpx.get(f"http://{other}/other")
    httpx.get(f"http://{own}/later")
    assert refusing_proxy.requests == ["/direct", f"http://{other}/other", f"http://{own}/later"]
    assert os.environ["no_proxy"] == "intranet.example"


def test_a_proxy_that_prefect_cannot_use_is_named_without_its_password(refusing_proxy, monkeypatch):
    check_proxy_settings()
    monkeypatch.setenv("all_proxy", f"ftp://user:hunter2@{LOOPBACK}:{refusing_proxy.server_port}")
    with pytest.raises(RunError, match="cannot use the proxy") as raised:
        check_proxy_settings()
    assert "hunter2" not in str(raised.value)
