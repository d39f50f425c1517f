"""Local workers, seen from the coordinator.

They are fresh interpreters, never forks, which would hang once JAX has run in the parent. Unlike
`multiprocessing`, starting one does not run the user's script again.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, TypeAlias

from surrobench.core.folders import search
from surrobench.core.threads import ONE_THREAD
from surrobench.studies.running import compile_cache
from surrobench.studies.running.machine import gpus
from surrobench.studies.running.messages import Message
from surrobench.studies.running.slots import Died, Event, Opened, Workers, drain

Inbox: TypeAlias = "queue.SimpleQueue[tuple[WorkerProcess, Message | Died]]"

WATCH_SECONDS = 0.5
FROZEN_SECONDS = 60.0
"""A worker that a signal has suspended for this long, while its coordinator ran, is taken to be hung."""

# The pipes move to private descriptors first, so that a plug-in's print or input cannot touch them.
_BOOTSTRAP = """
import os, sys
incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.path[:], sys.argv[1:] = sys.argv[1:], []
from {module} import serve
serve(incoming, outgoing)
"""

# Its input closes however the coordinator ends. The worker itself may be too stuck to notice.
_GUARD = 'read _; kill -s KILL -- "-$1"'


def worker_environment() -> dict[str, str]:
    defaults = {
        "JAX_COMPILATION_CACHE_DIR": str(compile_cache.folder()),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # a GPU may be shared with other workers, or with PyTorch
    }
    return defaults | dict(os.environ) | ONE_THREAD | {"PYTHONHASHSEED": "0"}


class LocalWorkers(Workers):
    def __init__(self, count: int = 0, gpus: Sequence[str] = (), *, keeps: bool = False) -> None:
        """With `keeps`, idle workers wait for another round, which then need not load and trace again."""
        self._keeps = keeps
        self.open(count, gpus)
        self._inbox: Inbox = queue.SimpleQueue()
        self._workers: dict[int, WorkerProcess] = {}
        self._slots: dict[WorkerProcess, int] = {}

    def open(self, count: int, gpus: Sequence[str]) -> None:
        self._count, self._gpus, self._unopened = count, gpus, iter(range(count))

    def close(self) -> None:
        for slot in list(self._workers):
            self.stop(slot)

    @property
    def capacity(self) -> int:
        return self._count

    def events(self, timeout: float, wanted: int) -> Iterator[tuple[int, Event]]:
        if opened := [(slot, Opened()) for slot in self._unopened]:
            yield from opened
            return
        for worker, event in drain(self._inbox, timeout):
            if worker in self._slots:
                yield self._slots[worker], event

    def ready(self, slot: int, trains: bool) -> "WorkerProcess":
        devices = gpus.environment(self._gpus, slot, trains)
        if slot not in self._workers or self._workers[slot].devices != devices:
            self.stop(slot)
            self._workers[slot] = WorkerProcess(self._inbox, devices)
            self._slots[self._workers[slot]] = slot
        return self._workers[slot]

    def stop(self, slot: int) -> str | None:
        if (worker := self._workers.get(slot)) is None:
            return None
        how = worker.stop()
        del self._workers[slot], self._slots[worker]
        return how

    def release(self, slot: int) -> None:
        if not self._keeps:
            self.stop(slot)


@contextlib.contextmanager
def local_workers(
    count: int, gpus: Sequence[str], kept: LocalWorkers | None = None
) -> Iterator[LocalWorkers]:
    """Workers that were `kept` from an earlier round are the caller's to close."""
    compile_cache.prune()
    workers = kept or LocalWorkers()
    workers.open(count, gpus)
    with contextlib.nullcontext() if kept else contextlib.closing(workers):
        yield workers


class WorkerProcess:
    """Runs a module's `serve(incoming, outgoing)`.

    It sends lists of messages. Each goes to the inbox as `(self, message)`, and last comes `(self, Died())`.
    """

    def __init__(
        self,
        inbox: "queue.SimpleQueue[Any]",
        devices: Mapping[str, str],
        *,
        module: str = "surrobench.studies.running.worker",
        folder: str | None = None,
    ) -> None:
        self.devices, self._frozen = dict(devices), False
        path = search.path_for_workers()
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-P", "-c", _BOOTSTRAP.format(module=module), *path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=worker_environment() | self.devices,
            start_new_session=True,  # Ctrl-C goes to the caller alone
        )
        self._guard = None
        if sys.platform != "win32":
            guard = ["/bin/sh", "-c", _GUARD, "surrobench-guard", str(self._process.pid)]
            quiet = subprocess.DEVNULL
            self._guard = subprocess.Popen(
                guard, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
            )
        threading.Thread(target=self._listen, args=(self._process.stdout, inbox), daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def _listen(self, pipe: IO[bytes], inbox: Inbox) -> None:
        with pipe, contextlib.suppress(Exception):  # one that cannot be understood is as good as dead
            while True:
                for message in pickle.load(pipe):
                    inbox.put((self, message))
        inbox.put((self, Died()))

    def _watch(self) -> None:
        """The forks of a crashed worker hold its pipe open, and would hide its death."""
        suspended = 0.0
        while not self._frozen and self._process.poll() is None:
            time.sleep(WATCH_SECONDS)
            # Counted, not timed: a whole job that is suspended and resumed has not hung.
            suspended = suspended + WATCH_SECONDS if self._is_suspended() else 0.0
            self._frozen = suspended >= FROZEN_SECONDS
        if self._process.stdin is not None and not self._process.stdin.closed:
            self._kill()

    def _is_suspended(self) -> bool:
        with contextlib.suppress(AttributeError, OSError):  # not every system has waitid
            return bool(os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT))
        return False

    def _kill(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)

    def send(self, message: Any) -> None:
        self.send_pickled(pickle.dumps(message))

    def send_pickled(self, message: bytes) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # it has died, which the inbox reports, or was stopped
            self._process.stdin.write(message)
            self._process.stdin.flush()

    def stop(self) -> str:
        """End the worker and all that it started, and say how it ended."""
        assert self._process.stdin is not None
        self._kill()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        if self._guard is not None:
            with self._guard:
                self._guard.kill()
        code = self._process.wait()
        if self._frozen:
            return f"it was suspended for {FROZEN_SECONDS:g} s, and so taken to be hung"
        return f"{signal.strsignal(-code)}, signal {-code}" if code < 0 else f"exit status {code}"
