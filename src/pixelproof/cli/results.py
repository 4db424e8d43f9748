"""How runs and predictions look in the terminal."""

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pixelproof.cli.output import Format, note, say, show_json, show_table
from pixelproof.findings import BRIEF_LINES, Finding, concluding

if TYPE_CHECKING:
    from pixelproof.run.evaluation import Evaluation
    from pixelproof.run.saved import Run
    from pixelproof.stats.scores import Score


def show_run(run: "Run") -> None:
    from pixelproof.run.findings.score import CHOICE

    for sentence in run.record.split.set_aside_sentences:
        note(sentence)
    say()
    _show_models(run)
    for each in run.findings:
        if each.key == CHOICE:  # beside the table that raises the question
            say(each.statement)
    say()
    if table := run.record.result.rows(run.record.headline):
        show_table(*table, align="l".ljust(len(table[0]), "r"))
        say(f"On the {run.record.headline_part} images, with 95% intervals.", "dim")
        say()
    show_findings([each for each in run.findings if each.key != CHOICE])
    say()
    say(f"Saved in {run.folder}")
    if run.report.exists():
        say(f"Report: {run.report}")
        if run.record.settings.pictures:
            say(
                "The report holds small copies of your images. --no-pictures leaves them out.",
                "dim",
            )


def _show_models(run: "Run") -> None:
    from pixelproof.stats.wording import listed

    evidence, metric = run.record, run.record.metric.leading(run.record.headline)
    has_errors = evidence.headline.errors is not None

    def cells(score: "Score | None") -> list[str]:
        return ([metric.text(score), score.errors_text] if score else ["-", "-"])[: 1 + has_errors]

    rows = [
        [
            f"{name} *" if name == evidence.chosen else name,
            *cells(model.validation),
            *cells(model.test),
            metric.span(model.test) if model.test else "-",
        ]
        for name, model in evidence.models.items()
    ]
    errors = ["errors"] * has_errors
    header = ["model", "validation", *errors, "test", *errors, "95% interval"]
    chosen = list(evidence.models).index(evidence.chosen)
    show_table(header, rows, align="l".ljust(len(header), "r"), bold_row=chosen)
    say(f"{metric.title}{metric.remark}. * marks the chosen model.", "dim")
    if baselines := [name for name, model in evidence.models.items() if model.kind == "baseline"]:
        say(f"Baselines, only for comparison: {listed(baselines)}.", "dim")
    random, split = evidence.random_split, evidence.split
    if random and metric.is_measured(random) and split.train_groups < split.train_images:
        name = evidence.stand_in or evidence.chosen
        say(f"With a random split, {name} would score {metric.text(random)} in validation.", "dim")


def show_findings(findings: Sequence[Finding]) -> None:
    """The verdict, and the few statements that matter most. The report has the rest."""
    for each in concluding(findings)[: 1 + BRIEF_LINES]:
        if each.is_heading:
            say(each.statement, "bold")
        else:
            say(f"- {each.statement}")


def suggest_predict(run: "Run") -> None:
    say(f"Next: pixelproof predict {shlex.quote(str(run.folder))} PATH")


def show_evaluation(evaluation: "Evaluation", output: Format) -> None:
    for reason, count in Counter(each.reason for each in evaluation.left_out).items():
        note(f"Left out {count:,}: {reason}.")
    if output is Format.JSON:
        show_json(evaluation.to_json())
    else:
        header, rows = evaluation.breakdown.rows()
        show_table(header, rows, align="l".ljust(len(header), "r"))
        say()
        show_findings(evaluation.findings)
