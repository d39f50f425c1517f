"""Time the phases of a step, with JAX's compilation set apart."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = {"compile": 0.0, "fit": 0.0, "search": 0.0}

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start

    @contextmanager
    def compiled_phase(self, name: str) -> Iterator[None]:
        """Tracing, lowering and compiling, or loading from the compile cache, count as "compile" instead."""
        from jax import monitoring

        spans = []

        def listen(event: str, start_time: float, end_time: float, **_: Any) -> None:
            if event.startswith("/jax/core/compile/"):
                spans.append((start_time, end_time))

        monitoring.register_event_time_span_listener(listen)
        try:
            with self.phase(name):
                yield
        finally:
            monitoring.unregister_event_time_span_listener(listen)
        compiling = min(_covered(spans), self.seconds[name])
        self.seconds[name] -= compiling
        self.seconds["compile"] += compiling


def _covered(spans: list[tuple[float, float]]) -> float:
    """The length of their union: the trace of an inner function lies inside that of its caller."""
    total, reached = 0.0, 0.0
    for start, end in sorted(spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
