"""A run on new images: its score if they have labels, and otherwise whether they have drifted."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.option_fields import OptionFields
from pixelproof.explorer.pages.workbench.parts import Work, button, div
from pixelproof.explorer.pages.workbench.picker import TABLES_AND_ZIPS, ZIPS, Picker
from pixelproof.explorer.pages.workbench.runs.report import show_report
from pixelproof.explorer.pages.workbench.runs.summary import show_findings
from pixelproof.findings import Finding
from pixelproof.options import Options
from pixelproof.pipeline.drift import run_drift
from pixelproof.pipeline.evaluate import run_evaluation

_READING = ("groups", "classes", "class_level", "label_pattern", "path_column", "label_column")

Check = Callable[[Path, Options, Path], Sequence[Finding]]  # of DATA; it writes a report


def evaluate_topic(review: Review, launch: Launch) -> None:
    def check(data: Path, options: Options, report: Path) -> Sequence[Finding]:
        return run_evaluation(review.run, data, options, report).findings

    intro = "Pick a folder, table or zip of labelled images. Any that it trained on are left out."
    with frame.section("Does the score hold on new images?", intro) as card:
        card.notice.delete()
        _add_check(check, f"{review.run.folder.name}-on", launch, TABLES_AND_ZIPS, _READING)


def drift_topic(review: Review, launch: Launch) -> None:
    def check(data: Path, options: Options, report: Path) -> Sequence[Finding]:
        return run_drift(review.run, data, options, report).findings

    intro = "Pick a folder or a zip of new images. They need no labels."
    with frame.section("Do new images look like the training images?", intro) as card:
        card.notice.delete()
        _add_check(check, f"{review.run.folder.name}-drift", launch, ZIPS, ["groups"])


def _add_check(
    check: Check, name: str, launch: Launch, suffixes: Sequence[str], more: Sequence[str]
) -> None:
    def checked(data: Path) -> tuple[Sequence[Finding], str]:
        options = Options.parse(weights=launch.weights, **settings.values())
        with TemporaryDirectory() as scratch:
            report = Path(scratch, "report.html")
            return check(data, options, report), report.read_text("utf-8")

    async def use(data: Path) -> None:
        if found := await work.run(f"Looking at {data.name}", partial(checked, data)):
            picker.visible = False
            with result.clear():
                with div("chosen-data"):
                    frame.text("h3", str(data))
                    button("Pick other images", start_over, look="flat")
                show_findings(found[0])
                show_report(found[1], f"{name}-{data.stem}.html")

    def start_over() -> None:
        picker.visible = True
        result.clear()

    work, settings = Work(), OptionFields()
    with frame.stack() as picker:
        Picker(use, suffixes)
        settings.add_more(more)
    result = div("stack")
