"""Verdicts on the labels. Advice rests on validation alone."""

from collections.abc import Mapping, Sequence

from pixelproof.findings import Advice, Finding, Level
from pixelproof.stats.wording import counted, percent, quoted
from pixelproof.tasks.multilabel.metrics import LabelPart
from pixelproof.tasks.multilabel.records import LabelRecord

_FEW_TRAINING_GROUPS = 30
_GOOD = 0.9  # average precision
_WEAKER = 0.1  # than the mean one


def of_run(labels: Sequence[LabelRecord]) -> list[Finding | None]:
    return [_untested(labels), _labels_to_collect(labels), _weakest_label(labels)]


def of_evaluation(labels: Mapping[str, LabelPart]) -> Finding | None:
    if not (names := [name for name, part in labels.items() if not part.score]):
        return None
    text = f"The score leaves out {quoted(names)}, which none of these images have, or all."
    return Finding(key="absent labels", level=Level.DOUBT, section="per-label", statement=text)


def _untested(labels: Sequence[LabelRecord]) -> Finding | None:
    if not (names := [each.name for each in labels if not each.test_images]):
        return None
    return Finding(
        key="untested labels",
        level=Level.DOUBT,
        section="per-label",
        statement=f"The test part has no image with {quoted(names)}, so its score leaves "
        f"{'that label' if len(names) == 1 else 'those labels'} out.",
        advice=Advice(
            f"Collect separate examples of {quoted(names, most=2)}",
            "A label needs at least three unrelated images to be both learned and tested.",
        ),
    )


def _labels_to_collect(labels: Sequence[LabelRecord]) -> Finding | None:
    scarce = [
        each
        for each in sorted(labels, key=lambda each: each.train_groups)
        if each.train_groups < _FEW_TRAINING_GROUPS and each.validation.average_precision < _GOOD
    ]
    if not scarce:
        return None
    names = quoted([each.name for each in scarce], most=2)
    reason = f"'{scarce[0].name}' has only {counted(scarce[0].train_groups, 'separate example')}."
    return Finding(
        key="scarce labels",
        level=Level.GAIN,
        section="per-label",
        statement=f"More images with {names} would probably help.",
        advice=Advice(f"Collect more images with {names}", reason),
    )


def _weakest_label(labels: Sequence[LabelRecord]) -> Finding | None:
    scored = {each.name: each.validation for each in labels if each.validation.score}
    precisions = {name: part.average_precision for name, part in scored.items()}
    if len(scored) < 2 or min(precisions.values()) == 1:
        return None
    name = min(precisions, key=precisions.__getitem__)
    part, usual = scored[name], sum(precisions.values()) / len(scored)
    advice = Advice(
        f"Look at the mistakes on '{name}'",
        f"In validation, {part.found:,} of {part.images:,} were found, and it was wrongly given "
        f"to {part.predicted - part.found:,}. Check that every image that shows it is labelled so.",
    )
    return Finding(
        key="weakest label",
        level=Level.GAIN,
        section="per-label",
        statement=f"The weakest label is '{name}', with an average precision of "
        f"{percent(precisions[name])} in validation.",
        advice=advice if precisions[name] <= usual - _WEAKER else None,
    )
