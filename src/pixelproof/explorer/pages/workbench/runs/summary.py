"""A run's verdict and warnings, its files and its export."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.backend.downloads import zipped
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.pages.workbench.parts import Work, address, asked, button, div
from pixelproof.explorer.wording import for_browser
from pixelproof.findings import Finding, Level, concluding, next_steps
from pixelproof.run import folder as names
from pixelproof.serving.export import export

_STEPS = {
    "Predict": "Predict new images",
    "Review labels": "Review suspect labels",
    "Evaluate": "Score it on new labelled images",
    "Drift": "Check new images for drift",
}


def summary_topic(review: Review) -> None:
    run, record = review.run, review.run.record
    with frame.section(record.result.subject, record.data.description) as card, div("summary"):
        card.notice.delete()
        with frame.stack():
            show_findings(run.findings)
            if steps := next_steps(run.findings):
                frame.text("h3", "What to do next")
            for advice in filter(None, (each.advice for each in steps)):
                with div("finding"):
                    frame.text("strong", for_browser(f"{advice.action.rstrip('.')}. "))
                    for number, piece in enumerate(for_browser(advice.reason).split("`")):
                        frame.text("code" if number % 2 else "span", piece)
        with frame.stack():
            frame.text("h3", "Use it")
            for topic, text in _STEPS.items():
                target = address("/runs", run=asked("run"), topic=topic)
                look = "unelevated" if topic == "Predict" else "outline"
                button(text, partial(ui.navigate.to, target), look=look)
            _add_files(review)
            if set_aside := record.split.set_aside_sentences:
                frame.text("h3", "Files that were not used")
            for sentence in set_aside:
                frame.Message(sentence).classes("finding")


def show_findings(findings: Sequence[Finding]) -> None:
    for each in concluding(findings):
        if each.key == "score":
            ui.label(each.text).classes("score").props("data-name=Score")
            continue
        with div("finding doubt" if each.level in (Level.FAULT, Level.DOUBT) else "finding"):
            frame.text("span", for_browser(f"{each.statement} "))
            frame.text("span", for_browser(each.explanation)).classes("quiet")


def _add_files(review: Review) -> None:
    async def download_export() -> None:
        if made := await work.run("Exporting", partial(_exported, review)):
            content, outcome.text = made
            ui.download.content(content, f"{review.run.folder.name}-export.zip", "application/zip")

    frame.text("h3", "The model")
    ui.label(str(review.run.folder / names.MODEL)).classes("formula").props("data-name=Model")
    button("Export", download_export, "download")
    outcome = ui.label(
        "A zip with the model, a script and a web page, which all work without pixelproof."
    ).classes("quiet")
    work = Work()


def _exported(review: Review) -> tuple[bytes, str]:
    with TemporaryDirectory() as scratch:
        result = export(review.run, Path(scratch, "export"), data=review.data)
        return zipped(result.folder), for_browser(result.agreement)
