"""Lines and bars, drawn by ECharts in the browser."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from nicegui import json, ui
from numpy.typing import ArrayLike

from pixelproof.explorer.frame import PALETTE
from pixelproof.explorer.widgets.figure import Figure

Series = dict[str, Any]
_TEXT = {":fontSize": "rem(0.85)"}  # worked out in the browser, to grow on a projector


def line(name: str, x: ArrayLike, y: ArrayLike, colour: str | None = None, **more: Any) -> Series:
    """A named series is in the legend. `more` are ECharts' own options for it."""
    data = np.column_stack([x, y]).astype(float).round(5).tolist()
    return {"type": "line", "name": name, "data": data, "color": colour, "symbol": "none", **more}


def bars(name: str, x: ArrayLike, y: ArrayLike, **more: Any) -> Series:
    return line(name, x, y, **{"type": "bar", "barCategoryGap": "8%", **more})


class Chart(Figure):
    """`x_axis` and `y_axis` are ECharts' own options, such as `{"min": 0, "max": 1}`."""

    def __init__(
        self,
        name: str,
        *,
        x: str = "",
        y: str = "",
        x_axis: dict[str, Any] | None = None,
        y_axis: dict[str, Any] | None = None,
        height: float = 15,  # in lines of text, so that it grows with them on a projector
    ) -> None:
        super().__init__(name)
        options = {
            "animation": False,
            "color": list(PALETTE),
            "textStyle": {"fontFamily": "Roboto, sans-serif", **_TEXT},
            "grid": {"left": 8, "right": 14, ":top": "rem(1.9)", "bottom": 6},
            "legend": {"top": 0, "right": 0, "itemWidth": 14, "itemHeight": 8, "textStyle": _TEXT},
            "xAxis": _axis(x, {"splitLine": {"show": False}, **(x_axis or {})}),
            "yAxis": _axis(y, y_axis or {}),
            "series": [],
        }
        with self:
            self.echart = ui.echart(options).style(f"height: {height}rem")
        # Sending the options again makes the browser work out their sizes again.
        self.echart.on("rescale", self.echart.update)

    def show(self, series: Sequence[Series], caption: str | None = None) -> None:
        packed = [_packed(**each) for each in series]
        if packed != self.echart.options["series"]:
            self.echart.options["series"] = packed
        if caption is not None:
            self.caption.text = caption

    def on_drag(self, handler: Callable[[float, float], object]) -> Self:
        """Call `handler(x, y)`, in the axes' units, as the pointer is pressed and dragged."""
        report = f"(event) => dragOnChart(event, {self.echart.id}, emit)"
        for kind in ("pointerdown", "pointermove"):
            self.echart.on(kind, lambda event: handler(*event.args), js_handler=report)
        self.echart.classes("draggable")
        return self

    def on_step(self, handler: Callable[[int, int], object]) -> Self:
        """Take the focus, and call `handler(down, right)` for an arrow key: 1, or 10 with Shift."""
        self.echart.props("tabindex=0 role=application").props["aria-label"] = self.caption.text
        report = "(event) => stepByKey(event, emit)"
        self.echart.on("keydown", lambda event: handler(*map(int, event.args)), js_handler=report)
        return self


def _packed(data: object = (), **options: Any) -> Series:
    # As one frozen value: NiceGUI and Vue would otherwise each watch every point for changes.
    return {"silent": True, ":data": f"Object.freeze({json.dumps(data)})", **options}


def _axis(name: str, options: dict[str, Any]) -> dict[str, Any]:
    title = {"name": name, "nameLocation": "middle", ":nameGap": "rem(1.8)"}
    labels = {"hideOverlap": True, **_TEXT, **options.get("axisLabel", {})}
    return {"type": "value", **title, **options, "axisLabel": labels}
