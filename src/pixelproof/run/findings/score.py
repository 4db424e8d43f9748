"""The score, and how it stands against the other models and against validation."""

from functools import partial

from pixelproof.findings import Advice, Finding, Level
from pixelproof.models.baselines import DUMMY
from pixelproof.models.presets import ENSEMBLE
from pixelproof.run.evidence import Comparison, Evidence
from pixelproof.stats.scores import Metric, Score
from pixelproof.stats.wording import counted

CHOICE = "choice"
_FEW_GROUPS = 10  # for each stratum


def headline(metric: Metric, score: Score, image: str, *, grouped: bool = True) -> str:
    """The result, and then what it was measured on."""
    metric, images = metric.leading(score), counted(score.images, image)
    if not metric.is_measured(score):
        result = f"{metric.title} cannot be measured on these images."
    elif metric.is_uninformative(score):
        result = f"{metric.title}: anywhere from {metric.span(score)} (95% interval)."
    else:
        result = f"{metric.title}: {metric.text(score)} (95% interval {metric.span(score)})."
    if score.errors is None:
        sample = f"The model was scored on {images}."
    else:
        sample = f"The model got {score.errors:,} of {images} {metric.wrong}."
    if grouped and score.groups < score.images and metric.is_measured(score):
        sample += f" The interval counts them as {counted(score.groups, 'independent group')}."
    if metric.is_measured(score) and metric.is_uninformative(score):
        sample += " A more exact figure needs more images."
    return f"{result} {sample}"


def verdict(evidence: Evidence) -> Finding:
    split, image = evidence.split, f"{evidence.headline_part} {evidence.data.noun}"
    grouped = split.groups_from != "identical files" and not split.swallowed
    text = headline(evidence.metric, evidence.headline, image, grouped=grouped)
    return Finding(key="score", level=Level.VERDICT, section="models", statement=text)


def beside_nested(evidence: Evidence) -> Finding | None:
    if not evidence.nested or not (test := evidence.model.test):
        return None
    metric, images = evidence.metric.leading(test), counted(test.images, evidence.data.noun)
    statement = f"The test set has only {images}, so this score comes from cross-validation."
    if metric.is_measured(test):
        name = "" if metric == evidence.metric else f" {metric.name}"
        statement += f" The test set alone gives {metric.text(test)}{name} ({metric.span(test)})."
    return Finding(
        key="test part",
        level=Level.VERDICT,
        section="models",
        statement=statement,
        explanation="The cross-validation is nested: the model is chosen again in each fold, so "
        "the choice cannot inflate the score.",
    )


def choice(evidence: Evidence) -> Finding | None:
    """Why the chosen model is not the one with the best validation score."""
    metric, own = evidence.metric, evidence.model.validation
    name = max(evidence.models, key=lambda each: metric.lead(evidence.models[each].validation, own))
    rival = evidence.models[name]
    theirs, ours = metric.text(rival.validation), metric.text(own)
    if not rival.chosen_ahead_by or theirs == ours or metric.lead(rival.validation, own) <= 0:
        return None
    is_paired = rival.validation.images == own.images
    if rival.kind == "baseline":
        reason = "It is only a baseline for comparison, and is never chosen."
    elif not is_paired and rival.chosen_ahead_by.validation.difference >= 0:
        reason = "Those scores are from different images. On the same images, it was no better."
    elif evidence.task.chosen_by_log_loss:
        reason = "Models are chosen by log loss, which also weighs how confident each answer is."
        if evidence.chosen == ENSEMBLE:
            reason += " By that measure, no model clearly beat the ensemble."
    elif evidence.chosen == ENSEMBLE:
        reason = "A lead of that size may be luck, so the steadier ensemble was kept."
    else:
        reason = "Models are chosen by their validation loss, which can rank them differently."
    return Finding(
        key=CHOICE,
        level=Level.VERDICT,
        section="models",
        statement=f"In validation, {name} scored better than the chosen model ({theirs} against "
        f"{ours}). {reason}",
    )


def no_test(evidence: Evidence) -> Finding | None:
    if evidence.model.test:
        return None
    waiting = evidence.split.test_images
    why = "The test set was not scored" if waiting else "No test set could be formed"
    advice = Advice(
        "Take the final test",
        f"{counted(waiting, 'test image is', 'test images are')} still unscored. Once your "
        "settings are final, train without `--no-test` and quote that score.",
    )
    return Finding(
        key="no test",
        level=Level.DOUBT,
        section="methods",
        statement=f"{why}. This score is optimistic, because the same images chose the model.",
        advice=advice if waiting else None,
    )


def against_dummy(evidence: Evidence) -> Finding:
    """One verdict, from the paired difference on the images of the headline."""
    leads = {name: m.chosen_ahead_by for name, m in evidence.models.items() if m.chosen_ahead_by}
    metric, lead, chance = evidence.metric, leads.pop(DUMMY), evidence.models[DUMMY].headline
    baseline = f"the baseline of always giving the same answer ({metric.text(chance)})"
    model = f"The chosen model, {evidence.chosen},"
    where = " on the test set" if evidence.nested and not lead.nested else ""
    doubt = partial(Finding, key="baseline", level=Level.DOUBT, section="models")
    advice = Advice(
        "Do not rely on this model yet",
        "It did not clearly beat the baseline. Check that you can tell the labels by eye, and "
        "collect more images. If the telling detail is small, crop to it or raise `--size`.",
    )
    if not metric.is_measured(chance):
        return doubt(statement="These images cannot show whether the model beats the baseline.")
    if lead.final.verdict == "better":
        rivals = {name: e for name, e in leads.items() if bool(e.nested) == bool(lead.nested)}
        return Finding(
            key="baseline",
            level=Level.VERDICT,
            section="models",
            statement=f"{model} beats {baseline}{where}.",
            explanation=_against_next_best(metric, rivals),
        )
    statement = f"{model} does not clearly beat {baseline}{where}."
    if lead.validation.verdict == "better" and lead.final.difference >= lead.validation.interval[0]:
        explanation = (
            "It did in validation, by a similar margin. More test images may confirm that."
        )
        return doubt(statement=statement, explanation=explanation)
    explanation = "The model was still saved."
    return doubt(statement=statement, explanation=explanation, advice=advice)


def _against_next_best(metric: Metric, leads: dict[str, Comparison]) -> str:
    if not leads:
        return ""
    rival = min(leads, key=lambda name: leads[name].final.difference)
    lead = leads[rival].final
    return {
        "better": f"It also beats the runner-up, {rival}, by {metric.gap(lead.difference)}.",
        "worse": f"But {rival}, which was not chosen, did better by {metric.gap(lead.difference)}.",
        "unclear": f"It is not clearly better than {rival}.",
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
        statement=f"The model did far better in validation ({metric.text(model.validation)}), so "
        "the test images probably differ from the training images.",
        explanation="The gap is too large to be chance. The test score is the one to quote.",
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
        explanation="The best of several test scores is too optimistic. While you try out "
        "settings, train with --no-test.",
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
        f"{metric.span(test)}. To halve that range, score four times as many with `pixelproof "
        "evaluate`.",
    )
    level = Level.DOUBT if metric.is_uninformative(test) else Level.CONTEXT
    return Finding(key="wide interval", level=level, section="models", advice=advice)
