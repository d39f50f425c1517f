"""Carry out fits in fresh processes with one thread each, so that results do not depend on their number."""

import contextlib
import pickle
import queue
import threading
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, TypeVar

from surrobench.studies.replay.fit import Fit, Fitter
from surrobench.studies.running import compile_cache
from surrobench.studies.running.processes import spawn

T = TypeVar("T")


def serve(incoming: BinaryIO, outgoing: BinaryIO) -> None:
    compile_cache.repair_when_warned()
    fitter = Fitter()
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(fitter.outcome(pickle.load(incoming)), outgoing)
            outgoing.flush()


def outcomes(fits: Iterable[tuple[T, Fit]], workers: int) -> Iterator[tuple[T, dict[str, Any]]]:
    """Each fit's tag and outcome, as they finish. A fit that ends its process has failed."""
    inbox: queue.SimpleQueue[tuple[_Worker, dict[str, Any] | None]] = queue.SimpleQueue()
    idle: list[_Worker] = []
    busy: dict[_Worker, T] = {}

    def next_outcome() -> tuple[T, dict[str, Any]]:
        worker, outcome = inbox.get()
        if outcome is None:
            outcome = {"cause": f"The fit ended its process (exit status {worker.stop()})."}
        else:
            idle.append(worker)
        return busy.pop(worker), outcome

    try:
        for tag, fit in fits:
            worker = idle.pop() if idle else _Worker()
            busy[worker] = tag
            threading.Thread(
                target=lambda w, f: inbox.put((w, w.ask(f))), args=(worker, fit), daemon=True
            ).start()
            if len(busy) == workers:
                yield next_outcome()
        while busy:
            yield next_outcome()
    finally:
        for worker in (*idle, *busy):
            worker.stop()


class _Worker:
    def __init__(self) -> None:
        self._process: Any = spawn(__name__, {})

    def ask(self, fit: Fit) -> dict[str, Any] | None:
        """None if the process has gone."""
        try:
            pickle.dump(fit, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return None

    def stop(self) -> int:
        self._process.kill()
        code = self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with contextlib.suppress(OSError):
                pipe.close()
        return code
