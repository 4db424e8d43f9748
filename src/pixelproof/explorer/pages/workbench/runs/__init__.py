"""Runs: the list of them, and one run from its verdict to its predictions."""

from functools import partial

from nicegui import ui

from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.parts import add_style, asked, div
from pixelproof.explorer.pages.workbench.run_list import RunList
from pixelproof.explorer.pages.workbench.runs.browsing import groups_topic, mistakes_topic
from pixelproof.explorer.pages.workbench.runs.evaluating import drift_topic, evaluate_topic
from pixelproof.explorer.pages.workbench.runs.moved import offer_to_find_images
from pixelproof.explorer.pages.workbench.runs.predicting import PredictTopic
from pixelproof.explorer.pages.workbench.runs.report import report_topic
from pixelproof.explorer.pages.workbench.runs.reviewing import Reviewing
from pixelproof.explorer.pages.workbench.runs.summary import summary_topic
from pixelproof.explorer.runs import RUNS
from pixelproof.run.saved import load


def show(launch: Launch) -> None:
    add_style()
    if not (key := asked("run")):
        frame.text("h1", "Which of your models is best?")
        RunList(launch)
        return
    try:
        if not (known := RUNS.listed(launch).get(key)):
            raise InputError(f"There is no run named {key} here. It may have moved.")
        review = Review(load(known.folder), known.data)
    except InputError as error:
        frame.Notice().complain(str(error))
        RunList(launch)
        return
    RUNS.open(known)
    with div("run-line"):
        ui.link("Runs", "/runs")
        frame.text("h1", known.folder.name)
    frame.topics(
        {
            "Summary": partial(summary_topic, review),
            "Report": partial(report_topic, review),
            "Predict": partial(PredictTopic, review, camera=bool(asked("camera"))),
            "Mistakes": partial(mistakes_topic, review),
            "Groups": partial(groups_topic, review),
            "Review labels": partial(Reviewing, review, launch),
            "Evaluate": partial(evaluate_topic, review, launch),
            "Drift": partial(drift_topic, review, launch),
        }
    )
    offer_to_find_images(review, known).move(target_index=2)
