"""Wall and CPU time by stage. Library code marks its stages; a caller that wants times records."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class StageTimer:
    def __init__(self) -> None:
        self.stages: dict[str, dict[str, Any]] = {}

    def add(self, stage: str, wall: float = 0, cpu: float = 0, cached: bool = False) -> None:
        """Add seconds to a stage. `cached` marks a stage that reused earlier work."""
        entry = self.stages.setdefault(stage, {"wall": 0.0, "cpu": 0.0, "cached": False})
        entry["wall"] += wall
        entry["cpu"] += cpu
        entry["cached"] |= cached


_active_timer: ContextVar[StageTimer | None] = ContextVar("active timer", default=None)


def get_timer() -> StageTimer:
    """The timer of the innermost `record_stages` block, or else one that is discarded."""
    return _active_timer.get() or StageTimer()


@contextmanager
def record_stages() -> Iterator[StageTimer]:
    """Collect the stages timed inside the block. An enclosing block does not see them."""
    token = _active_timer.set(timer := StageTimer())
    try:
        yield timer
    finally:
        _active_timer.reset(token)


@contextmanager
def time_stage(name: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    get_timer().add(name, time.perf_counter() - wall, time.process_time() - cpu)
