"""How a run was made, in words for a paper."""

from itertools import islice

from pixelproof.models.presets import ENSEMBLE
from pixelproof.run.evidence import Evidence
from pixelproof.stats.wording import counted

GROUPING = {
    "pixels": "Copies, overlapping images and look-alikes were grouped by their pixels",
    "subfolders": "Images were grouped by their subfolder",
    "column": "Images were grouped by a column of the table",
    "pattern": "Images were grouped by a pattern in their paths",
    "time": "Images were grouped by their time of capture",
    "identical files": "Only identical files were grouped",
}


_BLENDING = " Each fold of the ensemble was scored with weights fitted on the other folds."


def methods(evidence: Evidence) -> str:
    steps = (_data, _parts, _choice, _result)
    return " ".join(step(evidence) for step in steps)


def _data(evidence: Evidence) -> str:
    split, changes = evidence.split, evidence.corrections
    text = (
        f"{evidence.result.subject} was built from {counted(evidence.data.images, 'image')} with "
        f"pixelproof {evidence.versions['pixelproof']}. {GROUPING[split.groups_from]}."
    )
    if split.joined_options and split.groups_from != "pixels":
        found = (
            "copies, overlaps or look-alikes" if split.look_alike_groups else "copies or overlaps"
        )
        text += f" Groups that shared any other id, or held {found}, were joined."
    if changes.relabelled:
        text += (
            f" {counted(changes.relabelled, 'label was', 'labels were')} corrected, "
            f"{changes.test_relabelled:,} of them in the test part."
        )
    if aside := split.set_aside:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in islice(aside.items(), 6))
        text += f" {counted(sum(aside.values()), 'file was', 'files were')} excluded ({reasons})."
    return text


def _parts(evidence: Evidence) -> str:
    split = evidence.split
    training = f"{counted(split.train_images, 'image')} in {split.train_groups:,} groups"
    if not split.test_images:
        return f"No test part could be formed, and all {training} were used for training."
    held_out = "a stratified fifth of the images was held out"
    how = {
        "supplied": "The supplied split was kept",
        "by group": f"About {held_out} in whole groups",
        "anew": f"The supplied split leaked, so about {held_out} anew, in whole groups",
    }[split.kind]
    return (
        f"{how}, giving {training} for training and {split.test_images:,} in "
        f"{counted(split.test_groups, 'group')} for testing."
    )


def _choice(evidence: Evidence) -> str:
    networks = any(model.is_trained for model in evidence.models.values())
    is_measured = evidence.metric.is_measured(evidence.model.validation)
    how = "compared by their held-out loss" if is_measured else "calibrated"
    return (
        f"The candidates ({', '.join(evidence.models)}) were {how} in "
        f"{evidence.split.folds}-fold grouped cross-validation within the training part"
        f"{', and trained networks on one of the folds' * networks} (seed "
        f"{evidence.settings.seed}).{_BLENDING * (ENSEMBLE in evidence.models)} The chosen model, "
        f"{evidence.model.method}, was refitted on "
        f"the whole training part. {evidence.result.methods}"
    )


def _result(evidence: Evidence) -> str:
    model, uses = evidence.model, evidence.looks
    metric = evidence.metric.leading(model.final)
    where = "On the test part" if model.test else "In validation, which also chose the model,"
    wrong = "" if model.final.errors is None else f", with {model.final.errors_text} images wrong"
    text = (
        f"{where} its {metric.name} was {metric.text(model.final)} (95% interval "
        f"{metric.span(model.final)}){wrong}."
    )
    if model.test and metric.is_measured(model.validation):
        text += f" Validation had given {metric.text(model.validation)}."
    if nested := evidence.nested:
        metric = evidence.metric
        text += (
            " As the test part is small, the whole procedure was also cross-validated in "
            f"outer folds of groups, which gave {metric.text(nested)} ({metric.span(nested)})."
        )
    if uses and uses.settings > 1:
        text += f" The test images have been scored under {uses.settings} different settings."
    return text
