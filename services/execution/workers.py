"""Worker processes, which can be stopped at a time limit and whose crash harms nothing else.

Run as a module, this file is a worker: pickled calls come on standard input, and answers go to its output.
"""

import os
import pickle
import queue
import select
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ..environment import collect_garbage_rarely
from ..servers.children import start_module, stop

T = TypeVar("T")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class WorkerDiedError(RuntimeError):
    """The process ended in mid-call. Another try may work."""


class CallFailedError(RuntimeError):
    """The call raised or ran out of time. Another try would do the same."""


class Worker:
    def __init__(self) -> None:
        # The parent's import path, so that a user's own selector is found here too.
        path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        env = {**_ONE_THREAD, "PYTHONPATH": path}
        self.process = start_module(__name__, env=env, stdout=subprocess.PIPE, stderr=None)

    def call(self, function: Callable[..., T], *arguments: Any, time_limit: float | None = None) -> T:
        calls, answers = self.process.stdin, self.process.stdout
        assert calls is not None and answers is not None
        try:
            pickle.dump((function, arguments), calls)
            calls.flush()
            if time_limit is not None and not select.select([answers], [], [], time_limit)[0]:
                self.stop()
                raise CallFailedError(f"it exceeded the time limit of {time_limit:g} s")
            value, failure = pickle.load(answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            raise WorkerDiedError("its worker process died, perhaps for lack of memory") from None
        if failure is not None:
            error = CallFailedError(failure)
            error.add_note(value)
            raise error
        return value

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> None:
        stop(self.process)


class WorkerPool:
    """Lends each calling thread a worker, and starts workers as they are needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._all: list[Worker] = []
        self._idle: list[Worker] = []

    def borrow(self) -> Worker:
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).alive:
                    return worker
            self._all = [*(worker for worker in self._all if worker.alive), Worker()]
            return self._all[-1]

    def give_back(self, worker: Worker) -> None:
        with self._lock:
            self._idle.append(worker)

    def stop_all(self) -> None:
        with self._lock:
            for worker in self._all:
                worker.stop()
            self._all, self._idle = [], []


POOL = WorkerPool()


def _work() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a method prints must not mix with the answers.
    calls: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        try:
            with suppress(EOFError):
                while True:
                    calls.put(pickle.load(sys.stdin.buffer))
        finally:
            os.killpg(0, signal.SIGKILL)  # The parent has gone.

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, arguments = calls.get()
        answer: tuple[Any, str | None]
        try:
            answer = function(*arguments), None
        except Exception as error:
            answer = traceback.format_exc(), f"{type(error).__name__}: {error}".partition("\n")[0][:300]
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    collect_garbage_rarely()
    _work()
