"""XOR: the smallest problem that needs a hidden layer."""

import numpy as np
from matplotlib.colors import to_hex

from pixelproof.explorer import frame
from pixelproof.explorer.widgets import Chart, Live, Picture, Table, dot, line, slider, toggle
from pixelproof.explorer.widgets.heat import signed
from pixelproof.nets.logic import CORNERS, GATES, LearnedGate, learn_gate, one_line_separates

_STEPS, _SIDE = 1000, 121
_LOW, _HIGH = -0.25, 1.25
_ACROSS = np.linspace(_LOW, _HIGH, _SIDE)
_PLANE = np.stack(np.meshgrid(_ACROSS, _ACROSS[::-1]), axis=-1)  # (rows, columns, 2), b upwards
_ENDS = [to_hex(colour / 255) for colour in signed(np.array([0.5, -0.5]), 0.7)]


def gates_topic() -> None:
    def compute(name: str, units: int, count: float) -> tuple[LearnedGate, str]:
        learned = learn_gate(name, hidden=units, steps=int(count))
        return learned, _remark(learned)

    def draw(result: tuple[LearnedGate, str]) -> None:
        learned, remark = result
        cases = list(zip(CORNERS, GATES[learned.gate], learned.output(CORNERS), strict=True))
        plane.show(signed(learned.output(_PLANE) - 0.5, 0.7))
        plane.mark(
            dot(_SIDE - 1 - _pixel(b), _pixel(a), str(wanted), "white")
            for (a, b), wanted, _ in cases
        )
        curve.show([line("", np.arange(len(learned.losses))[::5], learned.losses[::5])])
        table.show((f"{a:g}, {b:g}", wanted, f"{got:.2f}") for (a, b), wanted, got in cases)
        card.notice.say(remark)

    with frame.section("What one unit cannot learn", "Four cases, and sigmoid units.") as card:
        with card.controls:
            gate = toggle("Gate", list(GATES), "XOR")
            hidden = toggle("Hidden units", {0: "none", 2: "2", 4: "4"}, 4)
            steps = slider("Steps of descent", 10, _STEPS, _STEPS, step=10)
        with frame.figures("minmax(0, 25rem) minmax(0, 1fr)"):
            plane = Picture("Output, with a across and b up", smooth=True)
            plane.add_legend(zip(("output 1", "output 0"), _ENDS, strict=True))
            with frame.stack():
                curve = Chart("Loss", x="steps", x_axis={"max": _STEPS}, y_axis={"min": 0})
                table = Table("Cases", ("a, b", "Wanted", "Output"))
        Live(compute, draw, gate, hidden, steps, notice=card.notice)


def _pixel(value: float) -> float:
    return float(np.interp(value, (_LOW, _HIGH), (0, _SIDE - 1)))


def _remark(learned: LearnedGate) -> str:
    if not learned.hidden and not one_line_separates(learned.gate):
        return (
            f"One unit draws one straight line, and none separates the 1s of {learned.gate} from "
            f"its 0s. The loss is {learned.losses[-1]:.3f}, and no training takes it below ln 2."
        )
    result = f"{learned.parameters} parameters get {4 - learned.errors} of the 4 cases right."
    if learned.errors:
        return f"{result} They could get all four: give descent more steps, or more hidden units."
    if one_line_separates(learned.gate):
        return f"{result} One straight line is enough for {learned.gate}."
    return f"{result} Each hidden unit draws a line, and the output joins them. Try it with none."
