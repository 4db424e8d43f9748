"""The strip on every page that follows the training, and tells how it ended."""

from pathlib import Path

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.pages.workbench.parts import (
    address,
    button,
    div,
    progress_bar,
    show_progress,
)
from pixelproof.explorer.runs import RUNS, Training, run_key


class TrainingStatus:
    """The page that began a training opens the new run. Others keep the news until it is read."""

    def __init__(self) -> None:
        frame.add_style(Path(__file__).with_name("status.css"))
        with div("training", "Training").props("role=status") as self._strip:
            self._task = frame.Message().classes("headline")
            with ui.element("div"):
                self._cancel = button("Cancel", RUNS.stop)
                self._open = button("Open it", self._open_run, look="unelevated")
                self._dismiss = button("Dismiss", RUNS.dismiss, look="flat")
            self._bar = progress_bar()
            self._notes = frame.Message().classes("quiet")
        self._follow()
        ui.timer(0.25, self._follow)

    def _follow(self) -> None:
        self._strip.visible = (training := RUNS.training) is not None
        if training is None:
            return
        job, running = training.job, RUNS.busy
        self._cancel.visible = self._bar.visible = running
        self._open.visible, self._dismiss.visible = not running and bool(job.run), not running
        self._strip.classes(replace="training" if running or job.run else "training failed")
        if running:
            task = f"Training. {job.task}" if job.done < job.total else "Training"
            show_progress(self._task, self._bar, task, job.done, job.total)
            self._notes.text = " ".join([*training.notes, *job.notes])
        else:
            self._show_end(training)

    def _show_end(self, training: Training) -> None:
        job = training.job
        self._task.text = f"The run {job.run.name} is ready." if job.run else job.problem or ""
        self._notes.text = " ".join(job.set_aside)
        if job.run and training.client == self._strip.client.id:
            self._open_run()

    def _open_run(self) -> None:
        if (training := RUNS.training) and training.job.run:
            training.client = ""  # the news stays, because this page may have been left already
            ui.navigate.to(address("/runs", run=run_key(training.job.run), **training.query))
