"""The report's line charts as numbers. A template draws them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

MOST_LINES = 6  # that can be told apart in one chart
MOST_DOTS = 500


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]  # the first and last are its ends
    style: str  # a format for the ticks
    logarithmic: bool = False
    origin: float = 0  # taken from each tick's text

    def share(self, value: float) -> float:
        """How far along the axis `value` lies, from 0 to 1."""
        at, first, last = map(
            math.log if self.logarithmic else float, (value, self.ticks[0], self.ticks[-1])
        )
        return (at - first) / (last - first)

    def text(self, tick: float) -> str:
        """
        >>> value_axis("", 0, 5e6).text(2e6)
        '2M'
        """
        tick -= self.origin
        units = ((1e9, "G", 1e9), (1e6, "M", 1e6), (1e3, "k", 1e4))
        for unit, letter, least in units:
            if abs(tick) >= least and tick % (unit / 10) == 0:
                return f"{tick / unit:g}{letter}"
        return self.style.format(tick)


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    text: str
    interval: Sequence[float] | None = None


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    lines: Mapping[str, Sequence[Point]]  # by name; at most MOST_LINES
    joined: bool = True
    marked: bool = True
    diagonal: bool = False
    colours: Mapping[str, str] = field(default_factory=dict)  # of lines that have their own


def round_ticks(low: float, high: float, least_step: float) -> list[float]:
    """About five round numbers that take in `low` and `high`.

    >>> round_ticks(0, 160, least_step=1)
    [0, 50, 100, 150, 200]
    """
    rough = max((high - low) / 5, least_step)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough - 1e-12)
    last = math.ceil(high / step - 1e-9)
    return [step * n for n in range(min(math.floor(low / step + 1e-9), last - 1), last + 1)]


def share_axis(title: str, low: float = 0) -> Axis:
    return Axis(title, round_ticks(min(low, 0.95), 1, 0.01), "{:.0%}")


def count_axis(title: str, most: int) -> Axis:
    return Axis(title, round_ticks(0, most, 1), "{:,.0f}")


def value_axis(title: str, low: float, high: float) -> Axis:
    """
    >>> value_axis("Time", 1.7e9, 1.7e9 + 100).title
    'Time, less 1,700,000,000'
    """
    ticks = round_ticks(low, high, 1e-9)
    if 0 < high - low < 1e-4 * abs(low):  # their texts would all be alike
        return Axis(f"{title}, less {ticks[0]:,.15g}", ticks, "{:.4g}", origin=ticks[0])
    return Axis(title, ticks, "{:g}")


def log_axis(title: str, low: float, high: float) -> Axis:
    """
    >>> log_axis("", 3, 2000).ticks
    [1.0, 10.0, 100.0, 1000.0, 10000.0]
    """
    powers = round_ticks(math.log10(low), math.log10(high), 1)
    return Axis(title, [10.0**power for power in powers], "{:g}", logarithmic=True)
