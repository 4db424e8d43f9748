"""Starting a training, and showing how far it has come."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from pixelproof.errors import InputError
from pixelproof.explorer.backend.job import TrainingJob
from pixelproof.explorer.backend.recordings import Recordings
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.runs import RUNS
from pixelproof.explorer.widgets import choice

OFFLINE_MODELS = "pixels,cnn"
_MODELS = {
    "pixels,mobilenet,dinov2": "Best: two backbones",
    "pixels,mobilenet": "Quick: MobileNet",
    OFFLINE_MODELS: "A small network",
    "pixels": "Pixels only",
}


def models_menu() -> ui.select:
    menu = choice("Models", _MODELS)
    ui.label("The first use of a backbone downloads it. Your images stay here.").classes("quiet")
    return menu


def open_run(number: int, *, camera: bool = False) -> None:
    ui.navigate.to(f"/your-run?run={number}" + "&camera" * camera)


class Trainer:
    """A strip that follows the explorer's training. The tab that began it opens the new run."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._job: TrainingJob | None = RUNS.job if RUNS.busy else None
        self._is_mine = self._with_camera = False
        with ui.element("div").classes("training").props("data-name=Training") as self._strip:
            self._task = ui.label()
            with ui.element("div"):
                self._stop = ui.button("Stop", on_click=RUNS.stop).props("outline no-caps dense")
                self._open = ui.button("Open it", on_click=self._open_new_run)
                self._open.props("no-caps dense unelevated")
            self._bar = ui.linear_progress(show_value=False).props("rounded instant-feedback")
            self._notes = ui.label().classes("quiet")
        self._overrides = {"weights": launch.weights} if launch.weights else {}
        self._strip.visible = False
        self._problem = ui.label().classes("complaint").props("role=alert data-name=Problem")
        ui.timer(0.25, self._follow)

    def start(
        self, options: Callable[[], dict[str, Any]], recordings: Recordings | None = None
    ) -> None:
        """`options` gives the arguments of `train`, or raises an InputError."""
        try:
            self._job = RUNS.train(options() | self._overrides, recordings)
        except InputError as error:
            self._problem.text = str(error)
            return
        self._problem.text = ""
        self._is_mine, self._with_camera = True, recordings is not None

    def _follow(self) -> None:
        if (job := self._job) is None:
            return
        running = job is RUNS.job and RUNS.busy
        self._strip.visible = running or job.run is not None
        self._stop.visible = self._bar.visible = running
        self._open.visible = not running
        self._notes.text = " ".join(job.notes)
        if running:
            counting = job.done < job.total
            count = f"{job.task}: {job.done:,} of {job.total:,}"
            self._task.text = f"Training. {count}" if counting else "Training…"
            self._bar.value = job.done / max(job.total, 1)
            self._bar.props["indeterminate"] = not counting
            return
        self._job, self._task.text = None, f"The new run is in {job.run}."
        self._problem.text = job.problem or ""
        if job.run and self._is_mine:
            self._open_new_run()

    def _open_new_run(self) -> None:
        open_run(len(RUNS.known(self._launch)) - 1, camera=self._with_camera)
