"""The score, and how it stands against the other models and against validation."""

from functools import partial

from pixelproof.findings import Advice, Finding, Level
from pixelproof.models.baselines import DUMMY
from pixelproof.run.evidence import Comparison, Evidence
from pixelproof.stats.scores import Metric, Score
from pixelproof.stats.wording import counted

_FEW_GROUPS = 10  # for each stratum


def headline(model: str, metric: Metric, score: Score, image: str, *, grouped: bool = True) -> str:
    metric, images = metric.leading(score), counted(score.images, image)
    images += f" in {counted(score.groups, 'group')}" if grouped else ""
    wrong = "" if score.errors is None else f", and gets {score.errors:,} wrong"
    if not metric.is_measured(score):
        return f"The {metric.name} of {model} cannot be measured on {images}{wrong}."
    if metric.is_uninformative(score):
        return (
            f"The {metric.name} of {model} could be anywhere from {metric.span(score)} (95% "
            f"interval): it is scored on only {images}{wrong}."
        )
    return f"{model} {metric.claim(score)} (95% interval {metric.span(score)}) on {images}{wrong}."


def verdict(evidence: Evidence) -> Finding:
    split, noun = evidence.split, evidence.data.noun
    part = evidence.headline_part
    grouped = split.groups_from != "identical files" and not split.swallowed
    text = headline(
        evidence.chosen, evidence.metric, evidence.headline, f"{part} {noun}", grouped=grouped
    )
    return Finding(key="score", level=Level.VERDICT, section="models", statement=text)


def beside_nested(evidence: Evidence) -> Finding | None:
    if not evidence.nested or not (test := evidence.model.test):
        return None
    metric, images = evidence.metric.leading(test), counted(test.images, evidence.data.noun)
    figure = (
        metric.text(test) if metric == evidence.metric else f"{metric.text(test)} {metric.name}"
    )
    outcome = f"gives {figure}, from {metric.span(test)}"
    return Finding(
        key="test part",
        level=Level.VERDICT,
        section="models",
        statement=f"The test part alone ({images}) "
        f"{outcome if metric.is_measured(test) else 'is too small to score'}.",
        explanation="That says too little, so the headline is from nested cross-validation, which "
        "tests every group and chooses the model anew for each.",
    )


def no_test(evidence: Evidence) -> Finding | None:
    if evidence.model.test:
        return None
    waiting = evidence.split.test_images
    why = "The test part was not scored" if waiting else "No test part could be formed"
    advice = Advice(
        "Take the final test",
        f"{counted(waiting, 'test image is', 'test images are')} still unscored. Once your "
        "settings are final, train without `--no-test` and quote that score.",
    )
    return Finding(
        key="no test",
        level=Level.DOUBT,
        section="methods",
        statement=f"{why}, and this score is optimistic: it also chose the model.",
        advice=advice if waiting else None,
    )


def against_dummy(evidence: Evidence) -> Finding:
    """One verdict, from the paired difference on the images of the headline."""
    leads = {name: m.chosen_ahead_by for name, m in evidence.models.items() if m.chosen_ahead_by}
    metric, lead, chance = evidence.metric, leads.pop(DUMMY), evidence.models[DUMMY].headline
    baseline = f"{DUMMY}, which always gives one answer ({metric.text(chance)})"
    where = " on the test part" if evidence.nested and not lead.nested else ""
    doubt = partial(Finding, key="baseline", level=Level.DOUBT, section="models")
    advice = Advice(
        "Do not rely on this model yet",
        "It did not clearly beat always giving one answer. Check that you can tell the labels by "
        "eye and collect more images; if the sign is small, crop to it or raise `--size`.",
    )
    if not metric.is_measured(chance):
        return doubt(statement=f"These images cannot tell it from {DUMMY}, which ignores them.")
    if lead.final.verdict == "better":
        rivals = {name: e for name, e in leads.items() if bool(e.nested) == bool(lead.nested)}
        return Finding(
            key="baseline",
            level=Level.VERDICT,
            section="models",
            statement=f"It beats {baseline}{where}.",
            explanation=_against_next_best(metric, rivals),
        )
    statement = f"There is no clear difference from {baseline}{where}."
    if lead.validation.verdict == "better" and lead.final.difference >= lead.validation.interval[0]:
        explanation = "Validation showed a gain of the same size, so more images may confirm it."
        return doubt(statement=statement, explanation=explanation)
    explanation = "The best real model was saved all the same."
    return doubt(statement=statement, explanation=explanation, advice=advice)


def _against_next_best(metric: Metric, leads: dict[str, Comparison]) -> str:
    if not leads:
        return ""
    rival = min(leads, key=lambda name: leads[name].final.difference)
    lead = leads[rival].final
    return {
        "better": f"It also beats the next best, {rival}, by {metric.gap(lead.difference)}.",
        "worse": f"But {rival}, which was not chosen, did better by {metric.gap(lead.difference)}.",
        "unclear": f"There is no clear difference from {rival}.",
    }[lead.verdict]


def fall_on_test(evidence: Evidence) -> Finding | None:
    model, metric = evidence.model, evidence.metric
    if evidence.nested:  # the test part is a few groups of our own choosing, and only one fold
        return None
    if not model.test or not metric.is_clearly_worse(model.test, model.validation):
        return None
    return Finding(
        key="fall on test",
        level=Level.DOUBT,
        section="models",
        statement=f"Validation gave {metric.text(model.validation)}, so the test images differ "
        "from the training images.",
        explanation="The gap is too large for chance, and the test score is the one to quote.",
        advice=Advice(
            "Find out how the test images differ",
            "The model did far worse on them than in validation. Look for another source, device "
            "or way of labelling, and add training images of that kind.",
        ),
    )


def repeated_test(evidence: Evidence) -> Finding | None:
    if not (uses := evidence.looks) or uses.settings < 2:
        return None
    return Finding(
        key="repeated test",
        level=Level.DOUBT,
        section="methods",
        statement=f"These test images have now been scored {uses.times} times, under "
        f"{uses.settings} different settings.",
        explanation="Picking the best of those flatters it, so compare with --no-test.",
    )


def wide_interval(evidence: Evidence) -> Finding | None:
    test, strata = evidence.headline, len(evidence.task.stratum_names)
    if not evidence.model.test or not (metric := evidence.metric).is_measured(test):
        return None
    is_narrow = metric.of(test).width < metric.tolerance(test, points=8, relative=0.25)
    if is_narrow and test.groups >= _FEW_GROUPS * strata:
        return None
    advice = Advice(
        "Test on more images",
        f"With {counted(test.images, 'scored image')}, the true score may be anywhere from "
        f"{metric.span(test)}. Four times as many, given to `pixelproof evaluate`, would about "
        "halve that range.",
    )
    level = Level.DOUBT if metric.is_uninformative(test) else Level.CONTEXT
    return Finding(key="wide interval", level=level, section="models", advice=advice)
