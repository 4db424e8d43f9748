"""Probabilities as named bars."""

from collections.abc import Mapping

from pixelproof.explorer.frame import BLUE
from pixelproof.explorer.widgets.chart import Chart
from pixelproof.stats.wording import chance_text

_MOST_BARS = 10
_PALE = "#A9CFE5"


class Chances(Chart):
    """The ten likeliest classes, in the order given, so that the bars keep their places."""

    def __init__(self, name: str = "Probabilities", *, height: float = 14) -> None:
        names = {":width": "rem(8)", "overflow": "truncate", "interval": 0}
        rows = {
            "type": "category",
            "inverse": True,
            "axisLabel": names,
            "axisTick": {"show": False},
        }
        super().__init__(
            name, x_axis={"show": False, "min": 0, "max": 1}, y_axis=rows, height=height
        )
        self.echart.options["grid"] = {"left": 4, ":right": "rem(4)", "top": 0, "bottom": 0}

    def set_chances(self, chances: Mapping[str, float], *, answered: bool = True) -> None:
        likeliest = sorted(chances, key=chances.__getitem__, reverse=True)[:_MOST_BARS]
        names = [name for name in chances if name in likeliest]
        bars = [
            {
                "value": float(chances[name]),
                "label": {"formatter": chance_text(chances[name])},
                "itemStyle": {"color": BLUE if answered and name == likeliest[0] else _PALE},
            }
            for name in names
        ]
        self.echart.options["yAxis"]["data"] = names
        label = {"show": True, "position": "right", ":fontSize": "rem(0.85)"}
        widths = {"barCategoryGap": "25%", ":barMaxWidth": "rem(1.8)"}
        self.show([{"type": "bar", "data": bars, "label": label, **widths}])
