import errno
from pathlib import Path

import pytest

from lafs import RunError
from lafs.services.workers import children
from lafs.services.workspace import paths


@pytest.fixture
def fail_to_start(tmp_path):
    def start(code):
        (tmp_path / "doomed.py").write_text(f"import os, sys, time\n{code}")
        url = f"http://127.0.0.1:{children.free_port()}"
        env = {"PYTHONPATH": str(tmp_path)}
        with (
            pytest.raises(RunError) as caught,
            children.serving("doomed", url=url, env=env, log=tmp_path / "log") as server,
        ):
            server.wait_until_ready()
        return str(caught.value)

    return start


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (r"raise OSError('file is not a database\n(Background on this error)')", "file is not a database"),
        ("print('ERROR: address already in use'); print('Shutting down')", "address already in use"),
        ("sys.exit('No module named uvicorn')", "status 1. Its last line: No module named uvicorn"),
        ("os.kill(os.getpid(), 9)", "killed for lack of memory"),
        ("raise OSError('postgresql://ann:hunter2@db is down')", "postgresql://***@db is down"),
    ],
)
def test_a_failed_start_is_reported_with_its_own_cause(fail_to_start, tmp_path, code, cause):
    (tmp_path / "log").write_text("ValueError: from an earlier start\n")
    assert cause in fail_to_start(code)


def test_the_log_gets_the_whole_output(fail_to_start, tmp_path):
    fail_to_start("print('x\\n' * 2000, end='')")
    assert (tmp_path / "log").read_text() == "x\n" * 2000


def test_a_server_that_never_answers_is_said_to(fail_to_start, monkeypatch):
    monkeypatch.setattr(children, "_START_SECONDS", 0)
    assert "gave no answer" in fail_to_start("time.sleep(600)")


def test_a_full_disk_is_named_although_it_takes_no_log(fail_to_start, monkeypatch):
    real_open = Path.open

    def open_on_full_disk(path, *arguments, **options):
        if path.name == "log":
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_on_full_disk)
    monkeypatch.setattr(paths, "MIN_FREE_BYTES", float("inf"))
    message = fail_to_start("raise OSError('disk I/O error')")
    assert "disk I/O error" in message
    assert message.startswith("The disk is full")
