"""The list of benchmarks, and how to time one."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from dnt_core.base.cache import use_empty_cache

type Case = dict[str, Any]
type Measure = Callable[[], Iterator[Case]]
BENCHMARKS: dict[str, tuple[str, str, Measure]] = {}


def benchmark(section: str, description: str) -> Callable[[Measure], Measure]:
    def register(measure: Measure) -> Measure:
        BENCHMARKS[measure.__name__.removeprefix("measure_")] = section, description, measure
        return measure

    return register


def measure_best_times(*implementations: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each one's fastest time. They take turns, so that a slowdown affects all of them."""
    times = [[measure_seconds(function) for function in implementations] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def measure_seconds(function: Callable[[], object]) -> float:
    with use_empty_cache():
        start = time.perf_counter()
        function()
        return time.perf_counter() - start


def make_case(
    description: str,
    own: float,
    peer: float | None = None,
    peer_name: str = "",
    **extra_fields: Any,
) -> Case:
    """`target` is the least speed-up over the peer, or without a peer the most seconds."""
    peer_fields = {"peer": peer, "peer_name": peer_name} if peer else {}
    return {
        "input": description,
        "ours": own,
        **peer_fields,
        **{k: v for k, v in extra_fields.items() if v},
    }
