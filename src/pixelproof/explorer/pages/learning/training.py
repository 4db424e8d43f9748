"""Train a small network live."""

import math
import threading
from dataclasses import dataclass, field

import numpy as np
from nicegui import app, background_tasks, run, ui

from pixelproof.explorer import frame
from pixelproof.explorer.address import from_tab
from pixelproof.explorer.widgets import Chart, ValueMap, choice, line, switch, toggle
from pixelproof.explorer.widgets.figure import Legend
from pixelproof.explorer.widgets.heat import reach, tiled
from pixelproof.lessons.diagnosis import diagnose
from pixelproof.lessons.slow_training import (
    GUESSING_LOSS,
    INPUT_SCALES,
    NETWORKS,
    Lesson,
    Snapshot,
    learn,
    lesson_digits,
)
from pixelproof.pixels.arrays import Array

_RATES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0]
_PAUSE_SECONDS = 0.02  # after each step: time to watch, and time for the other pages
_MOST_ATTEMPTS = 4
_LINEAR_TOP = 3  # a loss above this puts the chart on a logarithmic axis


@dataclass
class _Attempt:
    lesson: Lesson
    colour: str
    snapshots: list[Snapshot] = field(default_factory=list)
    stop: threading.Event = field(default_factory=threading.Event)
    ending: str | None = None

    @property
    def settings(self) -> str:
        lesson = self.lesson
        shuffled = ", shuffled" if lesson.shuffled else ""
        return f"{lesson.network}, rate {lesson.rate:g}, {lesson.input_scale}{shuffled}"


class TrainingTopic:
    def __init__(self) -> None:
        self._attempts: list[_Attempt] = []
        intro = (
            "Change one setting and train again. One run can be luck: for a verdict over several, "
            "use pixelproof experiment mlp-vs-cnn."
        )
        with frame.section("Watch a network learn digits", intro) as card:
            self._notice = card.notice
            with card.controls:
                self._add_controls()
            with frame.figures(2, tallest=13):
                self._loss = _curves("Loss on held-out digits", top=_LINEAR_TOP)
                self._accuracy = _curves("Accuracy on them, %", top=100)
                self._weights = ValueMap("First weights")
                self._digits = ValueMap("What it is given", scale=False)
        # The page lists the attempts once, but each saved chart needs them.
        self._legends += [
            chart.add_legend().classes("hidden") for chart in (self._loss, self._accuracy)
        ]
        self._timer = ui.timer(0.15, self._draw, active=False)
        ui.context.client.on_delete(self._stop)
        from_tab("attempts", self._resume)

    def _add_controls(self) -> None:
        self._network = toggle("Network", list(NETWORKS))
        self._rate = choice("Learning rate", {rate: f"{rate:g}" for rate in _RATES}, Lesson.rate)
        self._scale = toggle("Input scale", list(INPUT_SCALES))
        self._shuffled = switch("Shuffle the pixels")
        with ui.element("div").classes("button-pair"):
            start = ui.button("Train", icon="play_arrow", on_click=self._start)
            start.props("no-caps dense unelevated")
            self._stop_button = ui.button("Stop", icon="stop", on_click=self._stop)
            self._stop_button.props("no-caps dense outline")
        self._legends = [Legend().props("data-name=Attempts")]

    def _lesson(self) -> Lesson:
        return Lesson(
            network=self._network.value,
            rate=self._rate.value,
            input_scale=self._scale.value,
            shuffled=bool(self._shuffled.value),
        )

    def _resume(self, earlier: tuple[_Attempt, ...] | None) -> None:
        self._attempts = list(earlier or ())
        if earlier and earlier[-1].lesson == self._lesson():
            self._follow()
        else:
            self._start()

    def _start(self) -> None:
        self._stop()
        used = [each.colour for each in self._attempts]
        attempt = _Attempt(self._lesson(), next(c for c in frame.PALETTE if c not in used))
        self._attempts = [*self._attempts, attempt][-_MOST_ATTEMPTS:]
        app.storage.tab["attempts"] = tuple(self._attempts)
        background_tasks.create(run.io_bound(_learn, attempt), name="lesson")
        self._follow()

    def _follow(self) -> None:
        for legend in self._legends:
            legend.show((each.settings, each.colour) for each in self._attempts)
        self._notice.say("")
        self._stop_button.enable()
        self._timer.activate()

    def _stop(self) -> None:
        for attempt in self._attempts:
            attempt.stop.set()

    def _draw(self) -> None:
        attempt = self._attempts[-1]
        ending = attempt.ending  # read first: the last snapshot is in place before it is set
        if not attempt.snapshots:
            return
        curves = [(each.colour, each.snapshots.copy()) for each in self._attempts if each.snapshots]
        points = [(c, np.array([(k.epoch, k.loss, k.accuracy) for k in ks]).T) for c, ks in curves]
        self._draw_losses([(colour, x, loss) for colour, (x, loss, _) in points])
        self._accuracy.show([line("", x, 100 * right, c) for c, (x, _, right) in points])
        snapshot = curves[-1][1][-1]
        kind = "filters" if attempt.lesson.network == "cnn" else "weights, by unit"
        weights = tiled(snapshot.weights[:, 0], len(snapshot.weights) // 2)
        self._weights.show_signed(weights, reach(snapshot.weights), f"The first layer's {kind}")
        examples = lesson_digits(shuffled=attempt.lesson.shuffled)[0].inputs[:8, 0].numpy()
        self._digits.show_values(tiled(examples, 4), "gray", (0, 255))
        self._notice.say(_remark(attempt.lesson, curves[-1][1], ending))
        if ending:
            self._stop_button.disable()
            self._timer.deactivate()

    def _draw_losses(self, curves: list[tuple[str, Array, Array]]) -> None:
        highest = max(losses.max() for _, _, losses in curves)
        is_log = highest > _LINEAR_TOP
        top = 10.0 ** math.ceil(math.log10(highest)) if is_log else _LINEAR_TOP
        axis = {"type": "log" if is_log else "value", "min": 0.1 if is_log else 0, "max": top}
        labels = {":formatter": "(loss) => (loss < 1e5 ? `${loss}` : loss.toExponential(0))"}
        self._loss.echart.options["yAxis"].update(axis)
        self._loss.echart.options["yAxis"]["axisLabel"].update(labels)
        series = [line("", x, losses, colour) for colour, x, losses in curves]
        self._loss.show(series, "Loss on held-out digits" + (", log scale" if is_log else ""))


def _curves(name: str, *, top: float) -> Chart:
    return Chart(name, x="epochs", x_axis={"max": Lesson.epochs}, y_axis={"max": top}, height=15)


def _learn(attempt: _Attempt) -> None:
    history = learn(attempt.lesson, attempt.snapshots.append, attempt.stop, _PAUSE_SECONDS)
    attempt.ending = history.ending


def _remark(lesson: Lesson, snapshots: list[Snapshot], ending: str | None) -> str:
    state = {None: "Training:", "interrupted": "Stopped:", "diverged": "The loss overflowed:"}
    last = snapshots[-1]
    hint = diagnose(lesson, snapshots, ending) or _background(lesson)
    loss = f"{last.loss:,.2f}" if last.loss < 1e6 else f"{last.loss:.2g}"
    return (
        f"{state.get(ending, 'Finished:')} after {last.epoch:.1f} epochs it gets "
        f"{last.accuracy:.0%} of the held-out digits right, with a loss of {loss}; "
        f"guessing gives 10% and {GUESSING_LOSS:.2f}. {hint}"
    )


def _background(lesson: Lesson) -> str:
    if lesson.shuffled and lesson.network == "cnn":
        return "Shuffling separates neighbouring pixels, which is what filters rely on."
    if lesson.shuffled:
        return "A dense layer ignores where a pixel lies, so shuffling should cost it nothing."
    return "The weights start as noise, and each step nudges them downhill on 32 digits."
