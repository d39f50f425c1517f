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
from collections.abc import Mapping, Sequence
from typing import IO, Any, TypeAlias

from surrobench.studies.running import compile_cache
from surrobench.studies.running.machine import gpus
from surrobench.studies.running.messages import Message

Inbox: TypeAlias = "queue.SimpleQueue[tuple[WorkerProcess, Message | None]]"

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

# One thread and two give different last bits, so every run has one, whatever the number of workers.
ONE_THREAD = dict.fromkeys(
    ("PJRT_NPROC", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    "1",
)


def worker_environment() -> dict[str, str]:
    defaults = {
        "JAX_COMPILATION_CACHE_DIR": str(compile_cache.folder()),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # a GPU may be shared with other workers, or with PyTorch
    }
    return defaults | dict(os.environ) | ONE_THREAD | {"PYTHONHASHSEED": "0"}


def spawn(module: str, environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """A process that runs the module's `serve(incoming, outgoing)` on its pipes."""
    return subprocess.Popen(
        [sys.executable, "-u", "-P", "-c", _BOOTSTRAP.format(module=module), *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=worker_environment() | dict(environment),
        start_new_session=True,  # Ctrl-C goes to the caller alone
    )


class Workers:
    """Numbered slots. Each starts its worker when it first has work, and gives any successor the same GPU."""

    def __init__(self, inbox: Inbox, gpus: Sequence[str]) -> None:
        self._inbox, self._gpus = inbox, gpus
        self._workers: dict[int, WorkerProcess] = {}
        self._slots: dict[WorkerProcess, int] = {}

    def ready(self, slot: int, trains: bool) -> "WorkerProcess":
        """The slot's worker, set up for an objective that trains or one that does not."""
        devices = gpus.environment(self._gpus, slot, trains)
        if slot not in self._workers or self._workers[slot].devices != devices:
            self.stop(slot)
            self._workers[slot] = WorkerProcess(self._inbox, devices)
            self._slots[self._workers[slot]] = slot
        return self._workers[slot]

    def slot_of(self, worker: "WorkerProcess") -> int | None:
        """None once it has been stopped."""
        return self._slots.get(worker)

    def stop(self, slot: int) -> str | None:
        """End the slot's worker, if it has one, and say how it ended."""
        if (worker := self._workers.get(slot)) is None:
            return None
        how = worker.stop()
        del self._workers[slot], self._slots[worker]
        return how


class WorkerProcess:
    """Puts `(self, message)` in the inbox for all that the worker says, then `(self, None)` at its end."""

    def __init__(self, inbox: Inbox, devices: Mapping[str, str]) -> None:
        self.devices = dict(devices)
        self._process = spawn("surrobench.studies.running.worker", self.devices)
        threading.Thread(target=self._listen, args=(self._process.stdout, inbox), daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def _listen(self, pipe: IO[bytes], inbox: Inbox) -> None:
        with pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                inbox.put((self, pickle.load(pipe)))
        inbox.put((self, None))

    def _watch(self) -> None:
        """The forks of a crashed worker hold its pipe open, and would hide its death."""
        self._process.wait()
        self._kill()

    def _kill(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)

    def send(self, message: Any) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # a dead worker is reported through the inbox
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def stop(self) -> str:
        """End the worker and all that it started, and say how it ended."""
        assert self._process.stdin is not None
        if self._process.returncode is None:
            self._kill()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        code = self._process.wait()
        return f"{signal.strsignal(-code)}, signal {-code}" if code < 0 else f"exit status {code}"
