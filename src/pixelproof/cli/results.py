"""How runs and predictions look in the terminal."""

import shlex
import sys
from typing import TYPE_CHECKING

from pixelproof.cli.output import note, say, show_json, show_table

if TYPE_CHECKING:
    from pixelproof.run.predictions import Predictions
    from pixelproof.run.saved import Run
    from pixelproof.stats.scores import Score


def show_run(run: "Run") -> None:
    from pixelproof.models.baselines import BASELINES
    from pixelproof.stats.wording import counted, listed, percent, span

    evidence, split = run.evidence, run.evidence["split"]
    for reason, count in split["set_aside"].items():
        note(f"Set aside {counted(count, 'file')}: {reason}.")
    models = evidence["models"]
    rows = [
        [
            f"{name} *" if name == evidence["chosen"] else name,
            *_score_cells(model["common_validation"]),
            *_score_cells(model["test"]),
            span(model["test"]["balanced_accuracy_interval"]) if model["test"] else "-",
        ]
        for name, model in models.items()
    ]
    say()
    header = ["model", "validation", "errors", "test", "errors", "95% interval"]
    show_table(header, rows, align="lrrrrr", bold_row=list(models).index(evidence["chosen"]))
    claim = percent(evidence["random_split"]["balanced_accuracy"])
    say(f"Balanced accuracy. * Chosen on validation; a random split gives it {claim}.", "dim")
    if unsaved := [name for name in models if name in BASELINES and name != "dummy"]:
        say(f"For comparison only, and never chosen: {listed(unsaved)}.", "dim")
    say()
    say(run.conclusion)
    say()
    say(f"Saved in {run.folder}")
    say(f"Report: {run.report}")


def suggest_predict(run: "Run") -> None:
    say(f"Next: pixelproof predict {shlex.quote(str(run.folder))} PATH")


def _score_cells(score: "Score | None") -> list[str]:
    from pixelproof.stats.wording import errors, percent

    return [percent(score["balanced_accuracy"]), errors(score)] if score else ["-", "-"]


def show_predictions(predictions: "Predictions", style: str, *, flags: bool) -> None:
    columns = ["path", "label", "probability", "known"]
    columns += ["flagged"] if flags else []
    columns += ["error"] if any(each.error for each in predictions) else []
    records = [{name: getattr(each, name) for name in columns} for each in predictions]
    if style == "json":
        show_json(records)
    elif style == "csv":
        from pixelproof.data import write_csv

        write_csv(sys.stdout, columns, ([_cell(value) for value in r.values()] for r in records))
    else:
        show_table(*predictions.table(), align="llr")
        if any(each.known is False for each in predictions):
            note("Unknown means unlike the training images; about 3% of ordinary ones are too.")


def _cell(value: object) -> str | float:
    if isinstance(value, bool):
        return str(value).lower()
    return round(value, 4) if isinstance(value, float) else str(value or "")
