"""Train a small network live."""

import threading
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
from nicegui import background_tasks, run, ui

from pixelproof.explorer import frame
from pixelproof.explorer.widgets import Chart, ValueMap, choice, line, switch, toggle
from pixelproof.explorer.widgets.heat import reach, tiled
from pixelproof.lessons.slow_training import (
    GUESSING_LOSS,
    INPUT_SCALES,
    NETWORKS,
    Lesson,
    Look,
    learn,
    lesson_digits,
)

_RATES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0]
_PAUSE_SECONDS = 0.02  # after each step: time to watch, and time for the other pages
_MOST_ATTEMPTS = 4


@dataclass
class _Attempt:
    lesson: Lesson
    colour: str
    looks: list[Look] = field(default_factory=list)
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
        self._colours = cycle(frame.PALETTE[: _MOST_ATTEMPTS + 1])
        intro = (
            "Change one setting and train again. One run can be luck: for a verdict over several, "
            "use pixelproof experiment mlp-vs-cnn."
        )
        with frame.section("Watch a network learn digits", intro) as card:
            self._notice = card.notice
            with card.controls:
                self._add_controls()
            with frame.figures(2, tallest=13):
                self._loss = _curves("Loss on held-out digits", top=3)
                self._accuracy = _curves("Accuracy on them, %", top=100)
                self._weights = ValueMap("First weights")
                self._digits = ValueMap("What it is given", scale=False)
        self._timer = ui.timer(0.15, self._draw)
        ui.context.client.on_delete(self._stop)
        self._start()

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
        self._legend = frame.stack().props("data-name=Attempts")

    def _start(self) -> None:
        self._stop()
        lesson = Lesson(
            network=self._network.value,
            rate=self._rate.value,
            input_scale=self._scale.value,
            shuffled=bool(self._shuffled.value),
        )
        attempt = _Attempt(lesson, next(self._colours))
        self._attempts = [*self._attempts, attempt][-_MOST_ATTEMPTS:]
        with self._legend.clear():
            for each in self._attempts:
                ui.label(each.settings).classes("attempt").style(f"--colour: {each.colour}")
        self._notice.say("")
        self._stop_button.enable()
        self._timer.activate()
        background_tasks.create(run.io_bound(_learn, attempt), name="lesson")

    def _stop(self) -> None:
        for attempt in self._attempts:
            attempt.stop.set()

    def _draw(self) -> None:
        attempt = self._attempts[-1]
        ending = attempt.ending  # read first: the last look is in place before it is set
        if not attempt.looks:
            return
        curves = [(each.colour, each.looks.copy()) for each in self._attempts if each.looks]
        points = [(c, np.array([(k.epoch, k.loss, k.accuracy) for k in ks]).T) for c, ks in curves]
        self._loss.show([line("", x, loss.clip(max=9), c) for c, (x, loss, _) in points])
        self._accuracy.show([line("", x, 100 * right, c) for c, (x, _, right) in points])
        look = curves[-1][1][-1]
        kind = "filters" if attempt.lesson.network == "cnn" else "weights, a picture for each unit"
        weights = tiled(look.weights[:, 0], len(look.weights) // 2)
        self._weights.show_signed(weights, reach(look.weights), f"The first layer's {kind}")
        examples = lesson_digits(shuffled=attempt.lesson.shuffled)[0].inputs[:8, 0].numpy()
        self._digits.show_values(tiled(examples, 4), "gray", (0, 255))
        self._notice.say(_remark(attempt.lesson, look, ending))
        if ending:
            self._stop_button.disable()
            self._timer.deactivate()


def _curves(name: str, *, top: float) -> Chart:
    return Chart(name, x="epochs", x_axis={"max": Lesson.epochs}, y_axis={"max": top}, height=17)


def _learn(attempt: _Attempt) -> None:
    history = learn(attempt.lesson, attempt.looks.append, attempt.stop, _PAUSE_SECONDS)
    attempt.ending = history.ending


def _remark(lesson: Lesson, look: Look, ending: str | None) -> str:
    state = {None: "Training:", "interrupted": "Stopped:", "diverged": "The loss overflowed:"}
    return (
        f"{state.get(ending, 'Finished:')} after {look.epoch:.1f} epochs it gets "
        f"{look.accuracy:.0%} of the held-out digits right, with a loss of {look.loss:.2f}; "
        f"guessing gives 10% and {GUESSING_LOSS:.2f}. {_hint(lesson, look, ending)}"
    )


def _hint(lesson: Lesson, look: Look, ending: str | None) -> str:
    if ending in ("finished", "diverged") and (ending == "diverged" or look.loss > 1):
        if lesson.input_scale == "0 to 255":
            return "Large inputs make large gradients: scale them down, or lower the rate."
        if lesson.rate > Lesson.rate:
            return "The steps overshoot, and can switch ReLUs off for good: lower the rate."
        return "The steps are too short to get there in time: raise the rate."
    if lesson.shuffled and lesson.network == "cnn":
        return "Shuffling parts neighbouring pixels, which is what filters rely on."
    if lesson.shuffled:
        return "A dense layer ignores where a pixel lies, so shuffling should cost it nothing."
    return "The weights start as noise, and each step nudges them downhill on 32 digits."
