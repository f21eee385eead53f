"""Child processes that never outlive their parent, even after `kill -9`.

The parent holds the child's standard input open. However the parent ends, the child reads end-of-file.
Run as a module, this file does the same for any command and all that the command starts.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...errors import InputError, RunError
from ..workspace.paths import DISK_FULL, is_disk_full

LOOPBACK = "127.0.0.1"
_START_SECONDS = 300
_FINISH_SECONDS = 10
_PROBE_SECONDS = 5
_POLL_SECONDS = 0.05
_KEPT_LINES = 1000
_MAX_CAUSE_LENGTH = 500
_EXCEPTION_LINE = re.compile(r"[\w.]+(Error|Exception): ")
_ERROR_LINE = re.compile(r"\berror\b", re.IGNORECASE)


def start_module(
    module: str, *arguments: str, env: dict[str, str], stdout: int, stderr: int | None
) -> "subprocess.Popen[bytes]":
    """Start `python -m module`, in a process group of its own so that Ctrl-C reaches only the parent."""
    if not hasattr(os, "killpg"):
        raise RunError(
            "The pipeline's servers need process groups, which this system lacks. "
            "On Windows, run LAFS in WSL, or use `lafs select`, the selectors or lafs.compare."
        )
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],  # -P: the user's files must not shadow modules.
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        env={**os.environ, **env},
        process_group=0,
    )


def stop(child: "subprocess.Popen[bytes]") -> None:
    """Kill a child from `start_module`, with its own children."""
    if child.poll() is None:
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def exit_with_parent() -> None:
    """Call this first in a child that has no other use for its standard input."""

    def watch() -> None:
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def free_port(wanted: int = 0) -> int:
    """`wanted` if it is free, or any free port for 0."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, wanted))
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot listen on port {wanted} ({error}). Choose another port.") from None
        return probe.getsockname()[1]


class Server:
    """A server on loopback that is starting or running."""

    def __init__(self, process: "subprocess.Popen[bytes]", url: str, log: Path) -> None:
        self.process = process
        self.url = url
        self.log = log
        self._last_lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._copier = threading.Thread(target=self._copy_output, daemon=True)
        self._copier.start()

    def wait_until_ready(self) -> None:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                with direct.open(f"{self.url}/health", timeout=_PROBE_SECONDS):
                    return
            except OSError:
                time.sleep(_POLL_SECONDS)
        cause = re.sub(r"://\S+@", "://***@", self._why_not_ready())[:_MAX_CAUSE_LENGTH]
        if is_disk_full(self.log.parent):
            raise RunError(f"{DISK_FULL}\nThe server for {self.url} has ended: {cause}")
        raise RunError(f"The server for {self.url} did not start: {cause}\nIts log is {self.log}.")

    def finish(self) -> None:
        """Let it write what it still holds in memory, and end."""
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_FINISH_SECONDS)

    def stop(self) -> None:
        """Kill it, and complete its log."""
        stop(self.process)
        self._copier.join(_PROBE_SECONDS)

    def _copy_output(self) -> None:
        """The last lines are also kept in memory, since a full disk takes no log."""
        assert self.process.stdout is not None
        with self.process.stdout as output:
            for line in output:
                self._last_lines.append(line.decode(errors="replace").rstrip())
                with suppress(OSError), self.log.open("ab") as log:
                    log.write(line)

    def _why_not_ready(self) -> str:
        """The line that names the cause, which is seldom the last."""
        status = self.process.poll()
        self.stop()
        lines = list(filter(None, self._last_lines))
        for names_cause in (_EXCEPTION_LINE.match, _ERROR_LINE.search):
            if found := list(filter(names_cause, lines)):
                return found[-1]
        if status is None:
            ending = f"it gave no answer in {_START_SECONDS} s"
        elif status == -signal.SIGKILL:
            ending = "it ended with no error message, perhaps killed for lack of memory"
        else:
            ending = f"it ended with status {status}"
        return f"{ending}. Its last line: {lines[-1]}" if lines else f"{ending}."


@contextmanager
def serving(module: str, *arguments: str, url: str, env: dict[str, str], log: Path) -> Iterator[Server]:
    """Start a server without waiting for it, and stop it on leaving."""
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()
    process = start_module(module, *arguments, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert process.stdin is not None
    with process.stdin:
        server = Server(process, url, log)
        try:
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    exit_with_parent()
    subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, check=False)
    os.killpg(0, signal.SIGKILL)
