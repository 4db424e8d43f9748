"""Verdicts on a detector. Those with a general finding's key replace one that needs defects."""

import math

from pixelproof.findings import Advice, Finding, Level, withdrawn
from pixelproof.stats.wording import counted, percent, span
from pixelproof.tasks.anomaly.metrics import Alarms, AlarmTable

_SLIPS = 2  # false alarms that prove nothing, however few the images are
_WEAK = 0.8  # recall


def of_run(
    validation: AlarmTable, test: AlarmTable | None, asked: float, tested: str
) -> list[Finding | None]:
    final = test or validation
    return [
        *of_images(final, asked, tested if test else "validation"),
        None if final.kinds else _untested(bool(validation.kinds)),
        None if final.good else _no_good_images(),
        _few_good(validation.good, asked) if validation.good else None,
        _weakest_kind(validation),
        None if validation.kinds else _no_learning_curve(),
        _false_alarm_rate(asked),
    ]


def of_images(detection: AlarmTable, asked: float, part: str) -> list[Finding | None]:
    # A strange image is what it looks for, so none is marked as unknown.
    return [_alarms(detection, asked, part), _localisation(detection), withdrawn("unknown")]


def _alarms(detection: AlarmTable, asked: float, part: str) -> Finding:
    good, kinds, sentences = detection.good, detection.kinds.values(), []
    if kinds:
        caught, defects = sum(each.flagged for each in kinds), sum(each.images for each in kinds)
        sentences.append(f"It catches {caught:,} of {counted(defects, f'defective {part} image')}.")
    if good:
        sentences.append(
            f"It raises a false alarm on {good.flagged:,} of "
            f"{counted(good.images, f'good {part} image')} ({percent(good.rate.value)}; the "
            f"target is {percent(asked)})."
        )
    statement = " ".join(sentences)
    if not good or good.rate.low <= asked or good.flagged <= _SLIPS:
        return Finding(key="alarms", level=Level.VERDICT, section="detection", statement=statement)
    return Finding(
        key="alarms",
        level=Level.DOUBT,
        section="detection",
        statement=statement,
        explanation="That is too far above the target to be chance.",
        advice=Advice(
            f"Find out how the good {part} images differ",
            f"Expect an alarm on {span(good.rate.interval)} of such images. Look for other "
            "lighting, another batch or another camera, and add good images of that kind.",
        ),
    )


def _untested(in_validation: bool) -> Finding:
    return Finding(
        key="baseline",
        level=Level.DOUBT,
        section="detection",
        statement="The test set has no defects, so detection was only cross-validated."
        if in_validation
        else "Detection is untested, because there were no defects to test it on.",
        advice=Advice(
            "Try it on real defects",
            "A model that flags nothing would pass this test. Put some defective images in "
            "a folder beside new good ones, and score them with `pixelproof evaluate`.",
        ),
    )


def _no_good_images() -> Finding:
    return Finding(
        key="baseline",
        level=Level.DOUBT,
        section="detection",
        statement="The test set has no good images, so it cannot show that the model tells defects "
        "from good parts.",
        advice=Advice(
            "Test it on good images too",
            "A model that flags everything would pass this test. Put some good images in the "
            "test set, and train again.",
        ),
    )


def _few_good(good: Alarms, asked: float) -> Finding | None:
    if good.groups >= (needed := math.ceil(1 / asked - 1 - 1e-9)):
        return None
    return Finding(
        key="few good images",
        level=Level.DOUBT,
        section="detection",
        statement=f"The threshold is only an estimate. Setting it for {percent(asked)} false "
        f"alarms takes {needed} independent good images, and there are {good.groups}.",
        advice=Advice(
            "Collect more good images",
            "They set the threshold, and show the model all that a good part can look like.",
        ),
    )


def _weakest_kind(validation: AlarmTable) -> Finding | None:
    kinds = validation.kinds
    name = min(kinds, key=lambda each: kinds[each].rate.value, default=None)
    if name is None or kinds[name].rate.value >= _WEAK:
        return None
    return Finding(
        key="weakest kind",
        level=Level.GAIN,
        section="detection",
        statement=f"In validation, it caught only {kinds[name].flagged:,} of "
        f"{kinds[name].images:,} images of '{name}'.",
        advice=Advice(
            f"Help it to see '{name}'",
            "If the defect is small, crop to the part or use `--preset best`. With thirty or more "
            "examples, `--task classification` usually does better. Or raise `--false-alarms`.",
        ),
    )


def _localisation(detection: AlarmTable) -> Finding | None:
    if not (score := detection.localisation):
        return None
    return Finding(
        key="localisation",
        level=Level.CONTEXT,
        section="detection",
        statement="The heat map peaks on the marked defect in "
        f"{percent(score.metrics['peak_in_mask'].value)} of {counted(score.images, 'image')}. Its "
        f"pixel AUROC is {percent(score.metrics['pixel_auroc'].value)}.",
    )


def _no_learning_curve() -> Finding:
    return Finding(
        key="more images",
        level=Level.CONTEXT,
        section="trust",
        statement="This run cannot tell whether more images would help.",
        explanation="To measure that, the training set needs some defects.",
        in_conclusion=False,
    )


def _false_alarm_rate(asked: float) -> Finding:
    advice = Advice(
        "Choose how many false alarms you can accept",
        f"The threshold flags about {percent(asked)} of good images. A lower `--false-alarms` "
        "flags fewer, and misses more defects.",
    )
    return Finding(key="false alarms", level=Level.CONTEXT, section="detection", advice=advice)
