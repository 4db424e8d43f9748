"""Softmax, as its scores are scaled."""

import numpy as np

from pixelproof.explorer import frame
from pixelproof.explorer.widgets import Chart, Live, Table, slider, toggle
from pixelproof.lessons.toys import Softmax, scaled_softmax
from pixelproof.stats.wording import listed

_CLASSES = ("A", "B", "C", "D")
_SCORES = (1.2, -0.4, 2.0, 0.7)


def softmax_topic() -> None:
    def compute(true: str, scale: float, *scores: float) -> tuple[Softmax, int]:
        return scaled_softmax(scores, scale), _CLASSES.index(true)

    def draw(result: tuple[Softmax, int]) -> None:
        soft, true = result
        for chart, values in ((before, soft.scores), (after, soft.probabilities)):
            bars = [
                {"value": value, "itemStyle": {"color": frame.ORANGE if at == true else frame.BLUE}}
                for at, value in enumerate(values.tolist())
            ]
            chart.show([{"type": "bar", "data": bars}])
        rows = zip(_CLASSES, soft.scores, soft.probabilities, soft.losses, strict=True)
        table.show([(c, f"{s:z.2f}", f"{p:.4f}", f"{n:.4f}") for c, s, p, n in rows], bold_row=true)
        card.notice.say(_remark(soft, true))

    intro = "Each probability is exp(score), divided by the sum of all four."
    with frame.section("From scores to probabilities", intro) as card:
        with card.controls:
            scale = slider("Scale the scores by", 0, 4, 1, step=0.1)
            scores = [
                slider(f"Score of {name}", -2.5, 2.5, score, step=0.1)
                for name, score in zip(_CLASSES, _SCORES, strict=True)
            ]
            true = toggle("True class", list(_CLASSES), "C")
        with frame.figures(2):
            classes = {"type": "category", "data": list(_CLASSES), "name": "class"}
            before = Chart(
                "Scaled scores", x_axis=classes, y_axis={"min": -10, "max": 10}, height=15
            )
            after = Chart("Probabilities", x_axis=classes, y_axis={"min": 0, "max": 1}, height=15)
        for chart in (before, after):
            chart.add_legend([("the true class", frame.ORANGE), ("the others", frame.BLUE)])
        table = Table("Softmax", ("Class", "Scaled score", "Probability", "Loss if true: −ln p"))
        Live(compute, draw, true, scale, *scores, notice=card.notice)


def _remark(soft: Softmax, true: int) -> str:
    loss = f"The loss for {_CLASSES[true]} is {soft.losses[true]:.4f}"
    leaders = [_CLASSES[at] for at in np.flatnonzero(np.isclose(soft.scores, soft.scores.max()))]
    if len(leaders) == len(_CLASSES):
        return f"Equal scores give equal probabilities. {loss}, which is ln 4."
    if leaders == [_CLASSES[true]]:
        return f"{loss}. It leads, so a larger scale lowers the loss, though no answer changes."
    if _CLASSES[true] in leaders:
        return (
            f"{loss}. {listed(leaders)} tie, and no scale separates them: the loss cannot fall "
            f"below ln {len(leaders)}."
        )
    ahead = f"{leaders[0]} leads" if len(leaders) == 1 else f"{listed(leaders)} tie for the lead"
    return f"{loss}. {ahead}, so scaling up makes the network more confident in a wrong answer."
