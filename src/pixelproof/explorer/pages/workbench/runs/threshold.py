"""The slider that moves a run's threshold, on this page alone."""

from collections.abc import Callable
from statistics import mean

from pixelproof.explorer import frame
from pixelproof.explorer.pages.workbench.parts import button
from pixelproof.explorer.widgets import choice, slider
from pixelproof.run.saved import Run

_HIGHEST_SCORE = 3  # of an anomaly, where the run's own threshold is 1


class ThresholdSlider:
    """`run` is the run as it was trained until the slider moves. Without a threshold, it hides."""

    def __init__(self, run: Run, on_change: Callable[[], object]) -> None:
        self.run = self._trained = run
        self._on_change, self._is_resetting = on_change, False
        self._own = own = _thresholds(run)
        if not own:
            return
        highest = _HIGHEST_SCORE if run.record.task.name == "anomaly" else 1
        with frame.stack():
            self._class = choice("Threshold for", {name: name or "every class" for name in own})
            self._class.visible = len(own) > 1
            self._slider = slider("Threshold", 0.01, highest, self._start, step=0.01)
            self._back = button("Back to the run's own", self._reset, look="flat")
        self._back.visible = False
        self._class.on_value_change(self._reset)
        self._slider.on_value_change(self._move)

    @property
    def _start(self) -> float:
        return max(round(self._own[self._class.value], 2), 0.01)

    def _move(self) -> None:
        if not self._is_resetting:
            name, value = self._class.value, self._slider.value
            self._use(self._trained.with_threshold(f"{name}={value}" if name else value))

    def _reset(self) -> None:
        self._is_resetting = True
        self._slider.value = self._start
        self._is_resetting = False
        self._use(self._trained)

    def _use(self, run: Run) -> None:
        self.run, self._back.visible = run, run is not self._trained
        self._on_change()


def _thresholds(run: Run) -> dict[str, float]:
    """By the class that each is for, or by "" for all. The first is the likeliest to be moved."""
    stored, classes = run.answering.thresholds_metadata, run.classes
    if "threshold" in stored:
        return {"": stored["threshold"]}
    if "thresholds" in stored:
        by_class = dict(zip(classes, stored["thresholds"], strict=True))
        return {"": mean(by_class.values()), **by_class} if len(classes) > 1 else by_class
    if "catch" not in stored or len(classes) != 2:
        return {}
    name, threshold = stored["catch"] or (run.record.settings.positive or classes[1], 0.5)
    name = name if name in classes else classes[1]
    return {name: threshold} | {other: 1 - threshold for other in classes if other != name}
