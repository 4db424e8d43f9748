"""How a run was made: in words for a paper, and as the command that repeats it."""

import shlex
from itertools import islice
from pathlib import Path

from pixelproof.run import folder as names
from pixelproof.run.evidence import Measurements, ModelRecord
from pixelproof.stats.wording import counted, errors, percent, span

GROUPING = {
    "pixels": "Copies and related images were grouped by their appearance",
    "subfolders": "Images were grouped by their subfolder",
    "column": "Images were grouped by a column of the table",
    "pattern": "Images were grouped by a pattern in their paths",
    "identical files": "Only identical files were grouped",
}
_BASELINES = {
    "dummy": "always the commonest class",
    "knn": "the classes of the nearest images, by pixels",
    "forest": "a random forest on pixels",
}
_PLAIN_OPTIONS = (
    *("net", "groups", "size", "epochs", "device", "class_level", "channel_pattern"),
    *("path_column", "label_column", "split_column"),
)


def describe(name: str, model: ModelRecord) -> str:
    """What a model is, in a few words."""
    details = model["details"]
    if "spec" in details:
        return "a network trained from scratch"
    if "backbone" in details:
        return f"a pretrained network, {'trained further' if 'history' in details else 'frozen'}"
    return _BASELINES.get(name, "logistic regression on pixels")


def methods(evidence: Measurements) -> str:
    steps = (_data, _parts, _choice, _model, _result)
    return " ".join(step(evidence) for step in steps)


def _data(evidence: Measurements) -> str:
    split, changes = evidence["split"], evidence["corrections"]
    text = (
        f"A classifier of {len(evidence['classes'])} classes was built from "
        f"{counted(evidence['data']['images'], 'image')} with pixelproof "
        f"{evidence['versions']['pixelproof']}. {GROUPING[split['groups_from']]}."
    )
    if changes["relabelled"]:
        text += (
            f" {counted(changes['relabelled'], 'label was', 'labels were')} corrected, "
            f"{changes['test_relabelled']:,} of them in the test part."
        )
    if aside := split["set_aside"]:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in islice(aside.items(), 6))
        text += f" {counted(sum(aside.values()), 'file was', 'files were')} excluded ({reasons})."
    return text


def _parts(evidence: Measurements) -> str:
    split = evidence["split"]
    training = f"{counted(split['train_images'], 'image')} in {split['train_groups']:,} groups"
    if not split["test_images"]:
        return f"No test part could be formed, and all {training} were used for training."
    how = {
        "supplied": "The supplied split was kept",
        "by group": "About a fifth of each class was held out in whole groups",
        "anew": "The supplied split leaked, so about a fifth of each class was held out anew, "
        "in whole groups",
    }[split["kind"]]
    return (
        f"{how}, giving {training} for training and {split['test_images']:,} in "
        f"{counted(split['test_groups'], 'group')} for testing."
    )


def _choice(evidence: Measurements) -> str:
    models, folds = evidence["models"], evidence["split"]["folds"]
    scheme = f"{folds}-fold grouped cross-validation"
    if any("history" in model["details"] for model in models.values()):
        scheme = f"one of {folds} grouped folds"
    return (
        f"The candidates ({', '.join(models)}) were compared by balanced accuracy on "
        f"{scheme} within the training part (seed {evidence['settings']['seed']})."
    )


def _model(evidence: Measurements) -> str:
    details = evidence["models"][evidence["chosen"]]["details"]
    size = f"images resized to {details['size']} × {details['size']} pixels"
    if "spec" in details:
        what = f"the network {details['spec']}, trained from scratch on {size}"
    elif "history" in details:
        what = f"{details['backbone']}, fine-tuned on {size}"
    else:
        inputs = size
        if "backbone" in details:
            kind = f"{details['features']}, {details['precision']}"
            inputs = f"frozen {details['backbone']} features ({kind}) of {size}"
        what = f"class-weighted logistic regression (C = {details['C']:g}) on standardised {inputs}"
    return (
        f"The chosen model, {what}, was refitted on the whole training part. Its probabilities "
        f"were calibrated with one temperature ({evidence['calibration']['temperature']:.2f})."
    )


def _result(evidence: Measurements) -> str:
    model, looks = evidence["models"][evidence["chosen"]], evidence["looks"]
    score = model["test"] or model["validation"]
    where = "On the test part" if model["test"] else "In validation, which also chose the model,"
    text = (
        f"{where} its balanced accuracy was {percent(score['balanced_accuracy'])} (95% interval "
        f"{span(score['balanced_accuracy_interval'])}), with {errors(score)} images wrong. "
        "Intervals are Wilson intervals at the effective number of independent groups."
    )
    if model["test"]:
        text += f" Validation had given {percent(model['validation']['balanced_accuracy'])}."
    if looks and looks["settings"] > 1:
        text += f" The test images have been scored under {looks['settings']} different settings."
    return text


def command(evidence: Measurements) -> str:
    """With no folder of this computer: DATA goes by its name, and the run folder by RUN."""
    settings, location = evidence["settings"], evidence["data"]["location"]
    values = {
        "models": ",".join(settings["models"]),
        **{name: settings[name] for name in _PLAIN_OPTIONS},
        "split": "random" if settings["split"] == "random" else None,
        "channels": ",".join(settings["channels"] or ()),
        "catch": settings["catch"] and "{}={}".format(*settings["catch"]),
        "corrections": settings["corrections"] and f"RUN/{names.CORRECTIONS}",
        "weights": settings["weights"] and Path(settings["weights"]).name,
        "seed": str(settings["seed"]),
    }
    flags = {
        "--stress": settings["stress"],
        "--no-test": not settings["test"],
        "--no-pictures": not settings["pictures"],
    }
    words = ["pixelproof", "train", Path(location).name if location else "DATA"]
    for name, value in values.items():
        words += [f"--{name.replace('_', '-')}", str(value)] if value else []
    return shlex.join([*words, *(flag for flag, given in flags.items() if given)])
