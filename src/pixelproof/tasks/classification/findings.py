"""Verdicts on the classes, the flag and the probabilities.

Advice rests on validation alone, so that following it does not tune a model to its test.
"""

import shlex
from collections.abc import Sequence
from functools import partial

from pixelproof.findings import Advice, Finding, Level
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import counted, listed, percent, points, quoted, span
from pixelproof.tasks import per_class
from pixelproof.tasks.classification.catching import (
    Catch,
    examples_needed,
    supported_recall,
)
from pixelproof.tasks.classification.records import Calibration, ConfusionRecord
from pixelproof.tasks.per_class import FEW_TRAINING_GROUPS, GOOD, ClassRecord

_FEW_TEST_GROUPS = 10
_HANDFUL = 20  # training groups
_DOMINANT = 4  # times as many images as all the other classes have
_CONFUSED = 0.2  # of each of two classes' images
_FEWEST_CONFUSED = 3  # images each way; among many small classes, fewer happen by chance


def of_run(
    classes: Sequence[ConfusionRecord], calibration: Calibration, catch: Catch | None, tested: str
) -> list[Finding | None]:
    return [
        per_class.untested(classes, "classes"),
        _catch(catch, classes, tested) if catch else None,
        _rare_beside_common(classes),
        _classes_to_collect(classes),
        _confused_pair(classes),
        per_class.weakest(
            classes,
            lambda part: part.recall,
            lambda part: f"{part.found:,} of {part.images:,} correct",
            noun="class",
            section="classes",
        ),
        _thinly_tested(classes),
        _calibration(calibration),
        _abstention(calibration),
    ]


def of_positive(name: str, headline: Score) -> Finding | None:
    keys = [key for key in ("sensitivity", "specificity") if key in headline.metrics]
    figures = [
        f"{key} {percent(headline.metrics[key].value)} ({span(headline.metrics[key].interval)})"
        for key in keys
    ]
    statement = f"For '{name}': {' and '.join(figures)}."
    return (
        Finding(key="positive", level=Level.VERDICT, section="metrics", statement=statement)
        if keys
        else None
    )


def _catch(catch: Catch, classes: Sequence[ClassRecord], tested: str) -> Finding:
    part = next(each.validation for each in classes if each.name == catch.label)
    recall = supported_recall(part.groups, catch.validation.missed / part.images)
    outcome = (
        f"An image is flagged if its probability is {catch.threshold:.3g} or more. On the "
        f"{tested if catch.test else 'validation'} images, that {catch.test or catch.validation}."
    )
    examples = f"With {counted(part.groups, 'independent example')} of '{catch.label}'"
    finding = partial(
        Finding, key="catch", level=Level.DOUBT, section="classes", explanation=outcome
    )
    if recall >= catch.share:
        return finding(
            statement=f"{examples}, we can promise to catch {percent(recall)}, as asked."
        )
    needed = examples_needed(catch.share)
    if needed is None:
        remedy = "No number of examples can promise 100%."
    else:
        more = f"at least {needed - part.groups:,} more" if needed > part.groups else "more"
        remedy = f"To promise {percent(catch.share)}, collect {more}."
    return finding(
        statement=f"{examples}, we can only promise to catch {percent(recall)}. {remedy}",
        advice=Advice(
            f"Collect more examples of '{catch.label}'",
            f"New cases may be harder to spot than the {part.groups} that set the threshold. For "
            f"now, expect to catch at least {percent(recall)} of them (with 95% confidence).",
        ),
    )


def _rare_beside_common(classes: Sequence[ClassRecord]) -> Finding | None:
    rarest, *_, commonest = sorted(classes, key=lambda each: each.train_images)
    others = sum(each.train_images for each in classes) - commonest.train_images
    if rarest.train_groups >= _HANDFUL or commonest.train_images < _DOMINANT * max(others, 1):
        return None
    advice = Advice(
        "Try anomaly detection",
        f"{counted(rarest.train_images, 'image')} of '{rarest.name}' cannot show how that class "
        f"varies. If '{commonest.name}' is the normal case, train with `--good "
        f"{shlex.quote(commonest.name)}`, which learns from that class alone.",
    )
    return Finding(
        key="rare class",
        level=Level.GAIN,
        section="classes",
        statement=f"'{rarest.name}' is so rare that anomaly detection may do better. Try --good.",
        advice=advice,
    )


def _classes_to_collect(classes: Sequence[ConfusionRecord]) -> Finding | None:
    """Replaces the general verdict on the learning curve, whose mean can hide a class."""
    ranked = sorted(classes, key=lambda each: (each.validation.recall, each.train_groups))
    unsettled = [each for each in ranked if (each.validation.recall_interval or (0, 1))[0] < GOOD]
    gains = {each.name: each.doubling_gain for each in unsettled}
    rising = {name: gain for name, gain in gains.items() if gain and gain.verdict == "better"}
    scarce = [each for each in unsettled if _is_scarce(each)]
    if rising:
        names, (name, gain) = list(rising), next(iter(rising.items()))
        reason = (
            f"Going from half of the training images to all raised the recall of '{name}' by "
            f"{points(gain.difference)}."
        )
    elif scarce:
        names = [each.name for each in scarce]
        examples = counted(scarce[0].train_groups, "independent example")
        reason = f"'{names[0]}' has only {examples}. That is too few to show how the class varies."
    else:
        return None
    return Finding(
        key="more images",
        level=Level.GAIN,
        section="trust",
        statement=f"More images of {quoted(names, most=2)} would probably help.",
        explanation=reason,
        advice=Advice(
            f"Collect more images of {quoted(names, most=2)}",
            f"{reason} New subjects help more than further shots of the same ones.",
        ),
    )


def _is_scarce(record: ClassRecord) -> bool:
    """A class that is always found needs fewer examples than one that is missed."""
    is_found = record.validation.recall == 1
    return record.train_groups < FEW_TRAINING_GROUPS / (2 if is_found else 1)


def _confused_pair(classes: Sequence[ConfusionRecord]) -> Finding | None:
    shares = {
        (each.name, other): count / each.validation.images
        for each in classes
        for other, count in (each.taken_for or {}).items()
        if count >= _FEWEST_CONFUSED
    }
    mutual = {pair: min(share, shares.get(pair[::-1], 0)) for pair, share in shares.items()}
    if len(classes) < 3 or max(mutual.values(), default=0) < _CONFUSED:
        return None
    first, second = max(mutual, key=mutual.__getitem__)
    return Finding(
        key="confused pair",
        level=Level.GAIN,
        section="classes",
        statement=f"'{first}' and '{second}' are often confused with each other.",
        advice=Advice(
            f"Merge '{first}' and '{second}', if you can",
            f"In validation, {percent(shares[first, second])} of '{first}' is mistaken for "
            f"'{second}', and {percent(shares[second, first])} the other way round. If the "
            "difference does not matter to you, give both one label and train again.",
        ),
    )


def _thinly_tested(classes: Sequence[ClassRecord]) -> Finding | None:
    thin = [
        each
        for each in sorted(classes, key=lambda each: each.validation.recall)
        if each.test and 0 < each.test.groups < _FEW_TEST_GROUPS and each.validation.images
    ]
    if not thin:
        return None
    recalls = [f"{percent(each.validation.recall)} for '{each.name}'" for each in thin]
    return Finding(
        key="thinly tested",
        level=Level.CONTEXT,
        section="classes",
        statement=f"{counted(len(thin), 'class has', 'classes have')} fewer than ten independent "
        "test images. That is too few to judge a class by.",
        explanation=f"In cross-validation, recall is {listed(recalls, most=3)}.",
    )


def _calibration(calibration: Calibration) -> Finding:
    on_test = calibration.test_error
    return Finding(
        key="calibration",
        level=Level.CONTEXT,
        section="trust",
        statement=f"The probabilities are off by {points(calibration.validation_error)} on average"
        + ("." if on_test is None else f", and by {points(on_test)} on the test images."),
        explanation="The dashed line is ideal: answers given at 80% are right 80% of the time.",
        in_conclusion=False,
    )


def _abstention(calibration: Calibration) -> Finding:
    """The most answers, and at least half, that can be kept while halving the rate of errors."""
    *steps, whole = calibration.coverage
    allowed = (1 - whole.accuracy) / 2
    fitting = [each for each in steps if each.answered >= 0.5 and 1 - each.accuracy <= allowed]
    explanation, advice = "", None
    if not allowed:
        statement = "Every answer was right, even the least confident."
    elif not fitting:
        statement = (
            "Even if a person checks the less confident half, the error rate does not halve."
        )
    else:
        cutoff, right = percent(fitting[-1].confidence), percent(fitting[-1].accuracy)
        left = percent(1 - fitting[-1].answered)
        statement = f"Of the answers with a probability of {cutoff} or more, {right} are right."
        explanation = f"A person would have to check the other {left} of the images."
        advice = Advice(
            f"Have a person check answers under {cutoff}",
            f"That is {left} of the images. Of the rest, {right} were right.",
        )
    return Finding(
        key="abstention",
        level=Level.CONTEXT,
        section="trust",
        statement=statement,
        explanation=explanation,
        advice=advice,
        in_conclusion=False,
    )
