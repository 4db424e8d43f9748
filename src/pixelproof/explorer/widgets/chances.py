"""Probabilities as named bars."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

from pixelproof.explorer.frame import BLUE
from pixelproof.explorer.widgets.chart import Chart
from pixelproof.stats.wording import chance_text

_MOST_BARS = 10
_PALE = "#A9CFE5"
_SHORT_NAME, _LINE_LENGTH = 12, 28  # characters
_LINE, _BAR = 1.05, 0.9  # rem


class Chances(Chart):
    """The ten likeliest classes, in the order given, so that the bars keep their places.

    Short names stand beside their bars. Long ones go above them, whole, and the chart grows.
    """

    def __init__(self, name: str = "Probabilities", *, height: float = 14) -> None:
        rows = {"type": "category", "inverse": True, "axisTick": {"show": False}}
        super().__init__(
            name, x_axis={"show": False, "min": 0, "max": 1}, y_axis=rows, height=height
        )
        self._height = height

    def set_chances(self, chances: Mapping[str, float], *, answered: bool = True) -> None:
        likeliest = sorted(chances, key=chances.__getitem__, reverse=True)[:_MOST_BARS]
        names = [name for name in chances if name in likeliest]
        best = max(chances.values(), default=0) if answered else -1
        bars = [
            {
                "value": float(chances[name]),
                "label": {"formatter": chance_text(chances[name])},
                "itemStyle": {"color": BLUE if math.isclose(chances[name], best) else _PALE},
            }
            for name in names
        ]
        thickness = self._lay_out([textwrap.fill(name, _LINE_LENGTH) for name in names])
        label = {"show": True, "position": "right", ":fontSize": "rem(0.85)"}
        widths = {"barCategoryGap": "25%", ":barMaxWidth": f"rem({thickness})"}
        self.show([{"type": "bar", "data": bars, "label": label, **widths}])

    def _lay_out(self, names: list[str]) -> float:
        """Place the names, and return the greatest thickness of a bar."""
        above = any(len(name) > _SHORT_NAME for name in names)
        text = _LINE * (1 + max((name.count("\n") for name in names), default=0))
        height = len(names) * (text + _BAR + 0.5) + text / 2 if above else self._height
        self.echart.style(f"height: {max(height, _LINE * len(names))}rem")
        labels: dict[str, Any] = {
            "inside": above,
            "verticalAlign": "bottom" if above else "middle",
            "margin": 2 if above else 8,
            ":padding": f"[0, 0, rem({0.6 if above else 0}), 0]",
            ":lineHeight": f"rem({_LINE})",
            "interval": 0,
            "hideOverlap": False,
        }
        options = self.echart.options
        options["yAxis"]["axisLabel"].update(labels)
        options["yAxis"].update(data=names, axisLine={"show": not above})
        top = f"rem({text / 2 if above else 0})"
        options["grid"] = {"left": 4, ":right": "rem(4)", ":top": top, "bottom": 0}
        return _BAR if above else 1.8
