"""The time that a run may spend on its search, and how long a piece of work takes here."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import Self

from pixelproof.devices import training_device
from pixelproof.options import Options

_SEARCH_SHARE = 0.85  # of a time limit. The checks, the test and the report take the rest
# Of a network, against one large product of matrices. bfloat16 speeds up only the products.
_EFFICIENCY, _EFFICIENCY_IN_BFLOAT16 = 0.7, 0.45
_MOST_GIGAFLOPS = 8000  # a second. Small batches cannot keep a large GPU any busier


@dataclass(frozen=True, kw_only=True)
class Budget:
    deadline: float = math.inf  # by `perf_counter`
    device: str | None = None
    announce: Callable[[str], None] = lambda sentence: None

    @classmethod
    def from_now(cls, options: Options, announce: Callable[[str], None]) -> Self:
        seconds = 60 * _SEARCH_SHARE * (options.time_limit or math.inf)
        return cls(deadline=perf_counter() + seconds, device=options.device, announce=announce)

    @property
    def seconds_left(self) -> float:
        return self.deadline - perf_counter()

    def seconds_for(self, gigaflops: float) -> float:
        return gigaflops / _gigaflops_a_second(training_device(self.device))

    def share_affordable(self, gigaflops: float) -> float:
        """How much of this work there is time for, from 0 to 1."""
        if self.deadline == math.inf:
            return 1.0
        return min(max(self.seconds_left / self.seconds_for(gigaflops), 0.0), 1.0)


def minutes_text(seconds: float) -> str:
    """
    >>> minutes_text(20), minutes_text(400), minutes_text(2300)
    ('a minute', '7 minutes', '40 minutes')
    """
    minutes = round(seconds / 60) if seconds < 1200 else 5 * round(seconds / 300)
    return f"{minutes} minutes" if minutes > 1 else "a minute"


@cache
def _gigaflops_a_second(device: str) -> float:
    import torch

    from pixelproof.nets.device import training_dtype

    side = 1536 if device == "cpu" else 4096
    dtype = training_dtype(torch.device(device), has_large_products=True)
    matrix = torch.ones(side, side, device=device, dtype=dtype)
    efficiency = _EFFICIENCY if dtype == torch.float32 else _EFFICIENCY_IN_BFLOAT16

    def seconds() -> float:
        started = perf_counter()
        (matrix @ matrix)[0, 0].item()  # waits for a GPU
        return perf_counter() - started

    return min(efficiency * 2e-9 * side**3 / min(seconds() for _ in range(3)), _MOST_GIGAFLOPS)
