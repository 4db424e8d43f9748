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


_GROUP_NOUNS = {"pattern": "the file names", "subfolders": "the subfolders", "time": "EXIF times"}
_OTHER_METRICS = {
    "auroc": "AUROC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "f1": "F1",
    "r2": "R²",
    "coverage": "coverage of the prediction intervals",
    "mean_dice": "mean Dice",
    "area_error": "area error",
    "map50_95": "mAP50-95",
    "precision": "precision",
    "recall": "recall",
    "count_error": "count error",
}


def methods(evidence: Evidence) -> str:
    steps = (_data, _parts, _choice, _result)
    return " ".join(step(evidence) for step in steps)


def _data(evidence: Evidence) -> str:
    split, changes = evidence.split, evidence.corrections
    text = (
        f"{evidence.result.subject} was built from {counted(evidence.data.images, 'image')} with "
        f"pixelproof {evidence.versions['pixelproof']}. {GROUPING[split.groups_from]}."
    )
    groups = counted(split.train_groups + split.test_groups, "group")
    if split.groups_from == "column":
        text += f" There were {groups}, from the column '{split.groups_option}'."
    elif split.groups_from in _GROUP_NOUNS:
        text += f" There were {groups}, from {_GROUP_NOUNS[split.groups_from]}."
    if split.joined_options and split.groups_from != "pixels":
        found = (
            "copies, overlaps or look-alikes" if split.look_alike_groups else "copies or overlaps"
        )
        text += f" Groups were merged if they shared another id, or were linked by {found}."
    if changes.relabelled:
        text += (
            f" {counted(changes.relabelled, 'label was', 'labels were')} corrected, "
            f"{changes.test_relabelled:,} of them in the test set."
        )
    if aside := split.set_aside:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in islice(aside.items(), 6))
        text += f" {counted(sum(aside.values()), 'file was', 'files were')} excluded ({reasons})."
    return text


def _parts(evidence: Evidence) -> str:
    split = evidence.split
    training = f"{counted(split.train_images, 'image')} in {split.train_groups:,} groups"
    if not split.test_images:
        return f"No test set could be formed, and all {training} were used for training."
    held_out = "a stratified fifth of the images was held out"
    how = {
        "supplied": "The supplied split was kept",
        "by group": f"About {held_out} in whole groups",
        "anew": f"The supplied split leaked, so about {held_out} afresh, in whole groups",
    }[split.kind]
    return (
        f"{how}, giving {training} for training and {split.test_images:,} in "
        f"{counted(split.test_groups, 'group')} for testing."
    )


def _choice(evidence: Evidence) -> str:
    if evidence.model.kind == "decoder":
        return (
            f"The model was {evidence.model.method}. One of {evidence.split.folds} grouped folds "
            f"was held out for validation (seed {evidence.settings.seed}). Its images were added "
            f"for the last steps of training. {evidence.headline_result.methods}"
        )
    is_measured = evidence.metric.is_measured(evidence.model.validation)
    how = "compared by their held-out loss" if is_measured else "calibrated"
    sentences = [
        f"The candidates ({', '.join(evidence.models)}) were {how} in {evidence.split.folds}-fold "
        f"grouped cross-validation within the training set (seed {evidence.settings.seed})."
    ]
    if any(model.is_trained for model in evidence.models.values()):
        sentences.append("To save time, trained networks were validated on three folds or fewer.")
    if ENSEMBLE in evidence.models:
        sentences.append("Each fold of the ensemble was scored with weights from the other folds.")
    sentences.append(
        f"The chosen model, {evidence.model.method}, was refitted on the whole training set."
    )
    return " ".join([*sentences, evidence.headline_result.methods])


def _result(evidence: Evidence) -> str:
    model, score, uses = evidence.model, evidence.headline, evidence.looks
    metric, sentences = evidence.metric.leading(score), []
    where = "On the test set" if model.test else "In validation, which also chose the model,"
    if evidence.nested:
        where = f"Over all {counted(score.images, 'image')},"
        sentences.append(
            "As the test set is small, the whole procedure was repeated in nested cross-validation "
            "by groups."
        )
    wrong = "" if score.errors is None else f", with {score.errors_text} images wrong"
    sentences.append(
        f"{where} its {metric.name} was {metric.text(score)} (95% interval "
        f"{metric.span(score)}){wrong}."
    )
    for key, name in _OTHER_METRICS.items():
        if key != metric.key and (each := score.metrics.get(key)):
            figure = f"{each.value:.3f} ({each.low:.3f} to {each.high:.3f})"
            sentences.append(f"Its {name} was {figure}.")
    if evidence.nested and model.test and metric.is_measured(model.test):
        sentences.append(f"The test set alone gave a {metric.name} of {metric.text(model.test)}.")
    elif model.test and metric.is_measured(model.validation):
        sentences.append(
            f"Validation had given a {metric.name} of {metric.text(model.validation)}."
        )
    if uses and uses.settings > 1:
        sentences.append(
            f"The test images have been scored under {uses.settings} different settings."
        )
    return " ".join(sentences)
