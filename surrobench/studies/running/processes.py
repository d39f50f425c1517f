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
from typing import IO, Any

from surrobench.studies.running import compile_cache
from surrobench.studies.running.messages import Message

# The pipes move to private descriptors first, so that a plug-in's print or input cannot touch them.
_BOOTSTRAP = """
import os, sys
incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.path[:], sys.argv[1:] = sys.argv[1:], []
from surrobench.studies.running.worker import serve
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
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # workers may share a GPU
    }
    return defaults | dict(os.environ) | ONE_THREAD | {"PYTHONHASHSEED": "0"}


class WorkerProcess:
    """Puts `(self, message)` in the inbox for all that the worker says, then `(self, None)` at its end."""

    def __init__(self, inbox: "queue.SimpleQueue[tuple[WorkerProcess, Message | None]]") -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-P", "-c", _BOOTSTRAP, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=worker_environment(),
            start_new_session=True,  # Ctrl-C goes to the coordinator alone
        )
        threading.Thread(target=self._listen, args=(self._process.stdout, inbox), daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def _listen(self, pipe: IO[bytes], inbox: "queue.SimpleQueue[Any]") -> None:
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
