"""Your run: try it, go through its mistakes and labels, or train a new one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from nicegui import ui

from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.recordings import Recordings
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.your_run.browsing import groups_topic, mistakes_topic
from pixelproof.explorer.pages.your_run.folder import folder_topic
from pixelproof.explorer.pages.your_run.labels import labels_topic
from pixelproof.explorer.pages.your_run.recording import RecordingTopic
from pixelproof.explorer.pages.your_run.training import Trainer, open_run
from pixelproof.explorer.pages.your_run.trying import TryingTopic
from pixelproof.explorer.runs import RUNS, KnownRun
from pixelproof.findings import concluding
from pixelproof.run.saved import load


def show(launch: Launch) -> None:
    frame.add_style(Path(__file__).with_name("your_run.css"))
    known, query = RUNS.known(launch), ui.context.client.request.query_params
    numbers = {str(number): number for number in range(len(known))}
    number = numbers.get(query.get("run", ""), len(known) - 1)
    review = _open(known, number) if known else None
    trainer = Trainer(launch)
    topics: dict[str, Callable[[], object]] = {}
    if review:
        topics = {
            "Try it": partial(TryingTopic, review, camera="camera" in query),
            "Mistakes": partial(mistakes_topic, review),
            "Groups": partial(groups_topic, review),
            "Review labels": partial(labels_topic, review, trainer),
        }
    recordings = (known[number].recordings if known else None) or Recordings(Path.cwd())
    topics["Train on a folder"] = partial(folder_topic, launch.data, trainer)
    topics["Record examples"] = partial(RecordingTopic, recordings, trainer)
    frame.topics(topics)


def _open(known: list[KnownRun], number: int) -> Review | None:
    try:
        run = load(known[number].folder)
    except InputError as error:  # it was moved or deleted since
        frame.Notice().complain(str(error))
        return None
    with ui.element("div").classes("run-line"):
        if len(known) > 1:
            names = {at: each.folder.name for at, each in enumerate(known)}
            menu = ui.select(names, value=number, on_change=lambda event: open_run(event.value))
            menu.props("dense borderless options-dense aria-label=Run")
        else:
            ui.label(run.folder.name).classes("run-name")
        with ui.element("details"):
            verdict, *others = concluding(run.findings)
            frame.text("summary", verdict.statement).props("data-name=Score")
            for text in (*(each.text for each in others), f"The run is in {run.folder}."):
                frame.text("p", text).classes("quiet")
    return Review(run, known[number].data)
