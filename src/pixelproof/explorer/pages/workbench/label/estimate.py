"""The live estimate, and whether more labels still help."""

from collections.abc import Sequence

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.backend.labelling import Standing
from pixelproof.explorer.pages.workbench.parts import div
from pixelproof.models.active_learning import Checkpoint
from pixelproof.stats.wording import counted

_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 214, 8, 92
_FEWEST_FOR_A_FIGURE = 10  # test images; below that, only the interval is worth showing


class EstimatePanel:
    def __init__(self) -> None:
        frame.text("h3", "How often the model is right")
        with div("estimate", "Estimate"):
            self._figure = ui.label().classes("verdict")
            self._basis = ui.label().classes("quiet")
        self._chart = ui.html(sanitize=False)  # it holds numbers only
        self._advice = ui.label().props("data-name=Advice")

    def show(self, standing: Standing) -> None:
        self._chart.content = _chart(standing.history) if len(standing.history) > 1 else ""
        self._advice.text = _advice(standing)
        self._advice.classes(replace="advice settled" if standing.levelled_off else "advice")
        if not standing.history:
            self._figure.text = "Not known yet"
            self._basis.text = "Label two classes and some random checks."
            return
        last = standing.history[-1]
        interval = f"{100 * last.accuracy.low:.0f} to {last.accuracy.high:.0%}"
        checks = counted(last.tested, "random check")
        if last.tested < _FEWEST_FOR_A_FIGURE:
            self._figure.text, self._basis.text = interval, f"A 95% interval, from {checks}."
        else:
            self._figure.text = f"{last.accuracy.value:.0%}"
            self._basis.text = f"The 95% interval is {interval}, from {checks}."


def _advice(standing: Standing) -> str:
    if standing.change is None:
        return "Keep going: the first labels help most."
    changed = f"The latest third of your labels changed {standing.change:.0%} of its guesses."
    if standing.levelled_off:
        return f"More labels have stopped helping. {changed}"
    return f"The model is still learning. {changed}"


def _chart(history: Sequence[Checkpoint]) -> str:
    first, last = history[0].labels, history[-1].labels

    def height(share: float) -> float:
        return _BOTTOM - share * (_BOTTOM - _TOP)

    def point(labels: int, share: float) -> str:
        return f"{_LEFT + (_RIGHT - _LEFT) * (labels - first) / (last - first):.1f},{height(share)}"

    upper = [point(each.labels, each.accuracy.high) for each in history]
    lower = [point(each.labels, each.accuracy.low) for each in reversed(history)]
    middle = [point(each.labels, each.accuracy.value) for each in history]
    rules = "".join(
        f'<path d="M{_LEFT} {height(share)}H{_RIGHT}"/>'
        f'<text x="{_LEFT - 4}" y="{height(share) + 4}" text-anchor="end">{share:.0%}</text>'
        for share in (0, 0.5, 1)
    )
    return (
        '<svg class="narrowing" viewBox="0 0 220 112" role="img" '
        f'aria-label="The estimate and its interval as labels are added">{rules}'
        f'<polygon points="{" ".join(upper + lower)}"/><polyline points="{" ".join(middle)}"/>'
        f'<text x="{_LEFT}" y="108">{first:,}</text>'
        f'<text x="{_RIGHT}" y="108" text-anchor="end">{last:,} labels</text></svg>'
    )
