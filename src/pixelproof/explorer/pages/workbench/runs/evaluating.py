"""A run's score on new labelled images."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.parts import Work, button, div
from pixelproof.explorer.pages.workbench.picker import TABLES_AND_ZIPS, Picker
from pixelproof.explorer.pages.workbench.runs.summary import show_findings, show_report
from pixelproof.options import Options
from pixelproof.pipeline.evaluate import run_evaluation
from pixelproof.run.evaluation import Evaluation


def evaluate_topic(review: Review, launch: Launch) -> None:
    def evaluated(data: Path) -> tuple[Evaluation, str]:
        with TemporaryDirectory() as scratch:
            report, options = Path(scratch, "report.html"), Options.parse(weights=launch.weights)
            return run_evaluation(review.run, data, options, report), report.read_text("utf-8")

    async def evaluate(data: Path) -> None:
        if found := await work.run(f"Scoring {data.name}", partial(evaluated, data)):
            picker.visible = False
            with result.clear():
                with div("chosen-data"):
                    frame.text("h3", str(data))
                    button("Pick other images", start_over, look="flat")
                show_findings(found[0].findings)
                show_report(found[1], f"{review.run.folder.name}-on-{data.stem}.html")

    def start_over() -> None:
        picker.visible = True
        result.clear()

    intro = "Pick a folder, table or zip of labelled images. Any that it trained on are left out."
    with frame.section("Does the score hold on new images?", intro) as card:
        card.notice.delete()
        work, picker, result = Work(), Picker(evaluate, TABLES_AND_ZIPS), div("stack")
