"""Softmax, as its scores are scaled."""

from pixelproof.explorer import frame
from pixelproof.explorer.widgets import Chart, Live, Table, slider, toggle
from pixelproof.lessons.toys import Softmax, scaled_softmax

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
                "Scaled scores", x_axis=classes, y_axis={"min": -10, "max": 10}, height=17
            )
            after = Chart("Probabilities", x_axis=classes, y_axis={"min": 0, "max": 1}, height=17)
        table = Table("Softmax", ("Class", "Scaled score", "Probability", "Loss if true: −ln p"))
        Live(compute, draw, true, scale, *scores, notice=card.notice)


def _remark(soft: Softmax, true: int) -> str:
    loss = f"The loss for {_CLASSES[true]} is {soft.losses[true]:.4f}"
    if soft.scores.min() == soft.scores.max():
        return f"Equal scores give equal probabilities. {loss}, which is ln 4."
    if soft.scores[true] == soft.scores.max():
        return f"{loss}. It leads, so a larger scale lowers the loss, though no answer changes."
    best = _CLASSES[soft.scores.argmax()]
    return f"{loss}. {best} leads, so scaling up only makes the wrong answer surer, at a high loss."
