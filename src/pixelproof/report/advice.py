"""The three things most worth doing next, each with the evidence that calls for it."""

from dataclasses import dataclass
from itertools import islice

from pixelproof.report.conclusion import FEW_GROUPS, NOTABLE_GAP, falls_on_test
from pixelproof.run.evidence import ClassRecord, Coverage, Measurements, ModelRecord
from pixelproof.stats.wording import counted, listed, percent, points, span

_SURE = 0.8  # the probability from which a disagreement with a label is worth a look
_GOOD = 0.95
_WIDE = 0.08  # of an interval
_RISE = 0.01
_HALF = 0.7  # roughly
_WEAKER = 0.1


@dataclass(frozen=True)
class Advice:
    action: str
    reason: str  # what is between backticks is to be typed
    section: str  # of the report, where the evidence is


def advise(evidence: Measurements) -> list[Advice]:
    """First what makes the score doubtful, then what would raise it, then how to use the model."""
    rules = (
        _nothing_learned,
        _too_few_groups,
        _unlike_test,
        _leaks,
        _shortcut,
        _related_images,
        _conflicts,
        _fragile,
        _stronger_model,
        _longer_training,
        _weak_class,
        _suspects,
        _more_images,
        _unscored_test,
        _wide_interval,
        _hand_over_doubts,
        _new_conditions,  # these three always apply
        _stress,
        _unknown,
    )
    return list(islice(filter(None, (rule(evidence) for rule in rules)), 3))


def last_rise(evidence: Measurements) -> float | None:
    """What the learning curve's last doubling gained, where there is a curve."""
    curve = evidence["learning_curve"]
    # With few groups, neighbouring points may have learned from nearly the same ones.
    halves = [each for each in curve if each["groups"] <= _HALF * curve[-1]["groups"]]
    if not halves:
        return None
    return curve[-1]["score"]["balanced_accuracy"] - halves[-1]["score"]["balanced_accuracy"]


def still_rising(evidence: Measurements) -> bool:
    """Whether that gain is too large to be passed off as noise."""
    low, high = _chosen(evidence)["validation"]["balanced_accuracy_interval"]
    return (last_rise(evidence) or 0) >= max(_RISE, (high - low) / 3)


def useful_cutoff(evidence: Measurements) -> Coverage | None:
    """The most answers, and at least half, that can be kept while halving the rate of errors."""
    steps = evidence["calibration"]["coverage"]
    allowed = (1 - steps[-1]["accuracy"]) / 2
    fitting = [s for s in steps[:-1] if s["answered"] >= 0.5 and 1 - s["accuracy"] <= allowed]
    return fitting[-1] if fitting and allowed else None


def _chosen(evidence: Measurements) -> ModelRecord:
    return evidence["models"][evidence["chosen"]]


def _nothing_learned(evidence: Measurements) -> Advice | None:
    lead = evidence["models"]["dummy"]["chosen_ahead_by"]
    if not lead or (lead["test"] or lead["validation"])["interval"][0] > 0:
        return None
    if lead["test"] and 0 < lead["validation"]["interval"][0] <= lead["test"]["difference"]:
        return None  # the test part agrees with validation, and is only too small to confirm it
    return Advice(
        "Do not rely on this model yet",
        "It did not clearly beat always giving one answer. Check that you can tell the classes "
        "apart by eye and collect more images; if the sign is small, crop to it or raise `--size`.",
        "models",
    )


def _too_few_groups(evidence: Measurements) -> Advice | None:
    untested = [each["name"] for each in evidence["per_class"] if not each["test_images"]]
    if not (names := list(dict.fromkeys([*evidence["split"]["swallowed"], *untested]))):
        return None
    return Advice(
        f"Collect separate examples of {listed([repr(name) for name in names], most=2)}",
        "The test has none that are unrelated to the training images, so the score says little "
        "here. Photograph at least five different objects, scenes or days.",
        "classes",
    )


def _unlike_test(evidence: Measurements) -> Advice | None:
    if not falls_on_test(evidence):
        return None
    return Advice(
        "Find out how the test images differ",
        "The model did far worse on them than in validation. Look for another source, device or "
        "way of labelling, and add training images of that kind.",
        "classes",
    )


def _leaks(evidence: Measurements) -> Advice | None:
    if evidence["split"]["kind"] == "anew":
        found = "Over half of a class's training images were related to your test images"
    elif leaks := len(evidence["leaks"]):
        found = f"Your test images have relatives among {counted(leaks, 'training image')}"
    else:
        return None
    return Advice(
        "Mend the split that came with the data",
        f"{found}. This run kept them apart, but scores from other tools on that split "
        "may be too high.",
        "split",
    )


def _shortcut(evidence: Measurements) -> Advice | None:
    if not evidence["shortcuts"]:
        return None
    clue = max(evidence["shortcuts"], key=lambda each: each["score"]["balanced_accuracy"])
    return Advice(
        f"Check whether {clue['clue']} should give the class away",
        f"Alone it scores {percent(clue['score']['balanced_accuracy'])}, where guessing scores "
        f"{percent(clue['chance'])}. If that is an accident of how the images were taken, take "
        "every class in the same way.",
        "labels",
    )


def _related_images(evidence: Measurements) -> Advice | None:
    source = evidence["split"]["groups_from"]
    if source == "identical files":
        return Advice(
            "Train again without the random split",
            "With `--split random`, shots of one thing can be both learned and tested, so this "
            "score may reward memory.",
            "split",
        )
    honest = _chosen(evidence)["validation"]["balanced_accuracy"]
    gap = evidence["random_split"]["balanced_accuracy"] - honest
    if gap <= NOTABLE_GAP or source != "pixels":
        return None
    return Advice(
        "Say which images show the same thing",
        f"Ignoring related images would add {points(gap)} to the score, and they were only "
        "guessed. If you know each image's specimen, part or day, give that to `--groups`.",
        "split",
    )


def _conflicts(evidence: Measurements) -> Advice | None:
    if not (count := len(evidence["conflicts"])):
        return None
    return Advice(
        f"Settle {counted(count, 'picture')} with two labels",
        "Copies of one picture are filed under different classes, so at least one label is wrong. "
        "Relabel or drop them below.",
        "labels",
    )


def _fragile(evidence: Measurements) -> Advice | None:
    harms = [each for each in evidence["stress"] if each["change"]["interval"][1] < 0]
    if not harms:
        return None
    worst = min(harms, key=lambda each: each["change"]["difference"])
    return Advice(
        f"Guard against {worst['condition']}",
        f"It lowered the score by {points(worst['change']['difference'])}. Keep it out of new "
        "images, or add training images that have it.",
        "trust",
    )


def _stronger_model(evidence: Measurements) -> Advice | None:
    reached = _chosen(evidence)["validation"]["balanced_accuracy"]
    if reached >= _GOOD or "dinov2" in evidence["models"]:
        return None
    return Advice(
        "Try a stronger model",
        f"The model reached {percent(reached)} before the test, and dinov2, which is "
        "usually the best on photos, was not tried. Add it to `--models`.",
        "models",
    )


def _longer_training(evidence: Measurements) -> Advice | None:
    history = _chosen(evidence)["details"].get("history")
    if not history or not history["still_improving"]:
        return None
    return Advice(
        "Train for longer",
        "The network was still improving after "
        f"{counted(len(history['epochs']), 'pass', 'passes')} over the images. Raise `--epochs`.",
        "networks",
    )


def _suspects(evidence: Measurements) -> Advice | None:
    if not (sure := sum(each["probability"] >= _SURE for each in evidence["suspects"])):
        return None
    return Advice(
        f"Check {counted(sure, 'label')}",
        f"The model is at least {_SURE:.0%} sure of another class, and either could be wrong. "
        "Keep, relabel or drop each image below, and train again.",
        "labels",
    )


def _recall(each: ClassRecord) -> float:
    part = each["validation"]
    return part["found"] / part["images"] if part["images"] else 1


def _more_images(evidence: Measurements) -> Advice | None:
    if not still_rising(evidence):
        return None
    weakest = min(evidence["per_class"], key=_recall)
    return Advice(
        "Collect more images",
        f"The last doubling of the training images added {points(last_rise(evidence) or 0)}. "
        f"Start with '{weakest['name']}', and prefer new objects to more shots of the same ones.",
        "trust",
    )


def _weak_class(evidence: Measurements) -> Advice | None:
    weakest = min(evidence["per_class"], key=_recall)
    if _recall(weakest) > _chosen(evidence)["validation"]["balanced_accuracy"] - _WEAKER:
        return None
    part = weakest["validation"]
    return Advice(
        f"Look at the mistakes on '{weakest['name']}'",
        f"Only {part['found']:,} of {part['images']:,} training images were recognised when "
        "hidden from the model. See what they are taken for, and add telling examples.",
        "classes",
    )


def _unscored_test(evidence: Measurements) -> Advice | None:
    if _chosen(evidence)["test"] or not (waiting := evidence["split"]["test_images"]):
        return None
    return Advice(
        "Take the final test",
        f"{counted(waiting, 'test image is', 'test images are')} still unscored. Once your "
        "settings are final, train without `--no-test` and quote that score.",
        "methods",
    )


def _wide_interval(evidence: Measurements) -> Advice | None:
    if not (test := _chosen(evidence)["test"]):
        return None
    low, high = interval = test["balanced_accuracy_interval"]
    if high - low < _WIDE and test["groups"] >= FEW_GROUPS * len(evidence["classes"]):
        return None
    return Advice(
        "Test on more images",
        f"With {counted(test['images'], 'test image')}, the true score may be anywhere from "
        f"{span(interval)}. Four times as many, given to `pixelproof evaluate`, would about "
        "halve that range.",
        "classes",
    )


def _hand_over_doubts(evidence: Measurements) -> Advice | None:
    if not (cutoff := useful_cutoff(evidence)):
        return None
    return Advice(
        f"Have a person check answers under {percent(cutoff['confidence'])}",
        f"That is {percent(1 - cutoff['answered'])} of the images. Of the rest, "
        f"{percent(cutoff['accuracy'])} were right.",
        "trust",
    )


def _new_conditions(evidence: Measurements) -> Advice:
    return Advice(
        "Try it on another day's images",
        f"All {evidence['data']['images']:,} images came as one collection. Label some from where "
        "the model will be used, and score them with `pixelproof evaluate`.",
        "methods",
    )


def _stress(evidence: Measurements) -> Advice:
    if tried := len(evidence["stress"]):
        reason = f"This run simulated {tried} changes, but not a new camera, lens or background."
        return Advice("Keep the camera set-up as it is", reason, "trust")
    reason = "This run did not try other light, blur or JPEG loss. Train again with `--stress`."
    return Advice("See whether other light upsets it", reason, "trust")


def _unknown(evidence: Measurements) -> Advice:
    return Advice(
        "Look at any image marked unknown",
        f"The model can only name one of {len(evidence['classes'])} classes. `pixelproof predict` "
        "marks an image that resembles none of them, and its label should then be ignored.",
        "trust",
    )
