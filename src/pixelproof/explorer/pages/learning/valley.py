"""Gradient descent in a stretched valley."""

import numpy as np

from pixelproof.explorer import frame
from pixelproof.explorer.widgets import Chart, Live, line, slider
from pixelproof.lessons.toys import Valley

_STEPS = 40
_FAR = 50  # well outside the picture


def valley_topic() -> None:
    def draw(valley: Valley) -> None:
        path = valley.path(_STEPS)
        near = path[np.abs(path[:, 1]) < _FAR]
        thin = {"lineStyle": {"width": 1}}
        rings = [line("", ring[:, 0], ring[:, 1], "#B8C0CC", **thin) for ring in valley.contours(9)]
        steps = line("", near[:, 0], near[:, 1], frame.RED, symbol="circle", symbolSize=6)
        ground.show([*rings, steps])
        losses = valley.loss(path).clip(1e-4, 1e4)
        curve.show([line("", np.arange(len(path)), losses, frame.RED)])
        card.notice.say(_remark(valley))

    intro = "The loss is (x² + stretch × y²) / 2. Inputs on unequal scales stretch it like this."
    with frame.section("Descent in a stretched valley", intro) as card:
        with card.controls:
            stretch = slider("Stretch", 1, 30, 10)
            rate = slider("Learning rate", 0.01, 1, 0.18, step=0.01)
        with frame.figures("minmax(0, 2fr) minmax(0, 1fr)"):
            ground = Chart(
                f"{_STEPS} steps, on lines of equal loss",
                x="weight x",
                y="weight y",
                x_axis={"min": -4.5, "max": 4.5, "axisLine": {"onZero": False}},
                y_axis={"min": -2, "max": 2, "axisLine": {"onZero": False}, "splitLine": None},
                height=24,
            )
            scale = {"type": "log", "min": 1e-3, "max": 1e3}
            curve = Chart("Loss", x="steps", y_axis=scale, height=24)
        Live(lambda s, r: Valley(stretch=s, rate=r), draw, stretch, rate, notice=card.notice)


def _remark(valley: Valley) -> str:
    along, across = valley.factors
    step = f"Each step multiplies x by {along:z.2f} and y by {across:z.2f}"
    limit = f"2 / {valley.stretch:g} = {valley.rate_limit:.3g}"
    if (needed := valley.steps_needed()) is None:
        return f"{step}, so it never settles. The rate must stay below {limit}."
    zigzag = ", so it zigzags across the valley" if across < 0 else ""
    return (
        f"{step}{zigzag}. Steps to lose 99% of the loss: {needed}. The steep direction keeps the "
        f"rate below {limit}, however slow that makes the other."
    )
