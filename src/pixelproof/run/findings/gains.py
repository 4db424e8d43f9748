"""What would raise the score."""

from dataclasses import replace

from pixelproof.findings import Advice, Finding, Level
from pixelproof.run.evidence import Evidence
from pixelproof.stats.wording import counted, listed

_CONFIDENT = 0.8  # the probability from which a disagreement with a label is worth a look
_NEXT_PRESET = {"fast": "balanced", "balanced": "best"}
_PRESET_ADDS = {
    "balanced": "That preset tries stronger models, which look at each patch of the image.",
    "best": "That preset searches further, with fine-tuning, larger backbones and more pixels.",
}
_DECODER_ADDS = "That preset fine-tunes the backbone, and trains longer on more pixels."


def stress(evidence: Evidence) -> Finding | None:
    if not evidence.stress:
        return None
    ranked = sorted(evidence.stress, key=lambda each: each.change.difference)
    harms = {
        each.condition: evidence.metric.gap(each.change.difference)
        for each in ranked
        if each.change.verdict == "worse"
    }
    if not harms:
        text = "The score held up under other lighting, blur, JPEG compression and a small shift."
        return Finding(key="stress", level=Level.GAIN, section="trust", statement=text)
    worst, drops = next(iter(harms)), [f"{name} ({gap})" for name, gap in harms.items()]
    return Finding(
        key="stress",
        level=Level.GAIN,
        section="trust",
        statement=f"The score gets worse with {listed(drops)}.",
        advice=Advice(
            f"Guard against {worst}",
            f"It worsened the score by {harms[worst]}. Avoid it in new images, or add training "
            "images that have it.",
        ),
    )


def stronger_model(evidence: Evidence) -> Finding | None:
    metric, reached, settings = evidence.metric, evidence.model.validation, evidence.settings
    room = metric.shortfall(metric.of(reached).value)
    if not metric.is_measured(reached) or room <= metric.tolerance(reached, points=5, relative=0):
        return None
    # A run that named its models has not tried those of its own preset.
    is_named = settings.models and not settings.time_limit
    preset = settings.preset if is_named else _NEXT_PRESET.get(settings.preset)
    if preset is None:
        return None
    preset = "balanced" if preset == "fast" else preset
    command = replace(evidence, settings=replace(settings, models=None, preset="balanced")).command
    adds = _DECODER_ADDS if evidence.model.kind == "decoder" else _PRESET_ADDS[preset]
    advice = Advice(
        f"Try --preset {preset}",
        f"The model scored {metric.text(reached)} in validation. {adds} Run: `{command} --preset "
        f"{preset}`",
    )
    return Finding(key="stronger model", level=Level.GAIN, section="models", advice=advice)


def longer_training(evidence: Evidence) -> Finding | None:
    if not (history := evidence.model.history) or not history.still_improving:
        return None
    advice = Advice(
        "Train for longer",
        f"The network was still improving after {counted(len(history.epochs), 'epoch')}. Raise "
        "`--epochs`.",
    )
    return Finding(key="longer training", level=Level.GAIN, section="networks", advice=advice)


def more_images(evidence: Evidence) -> Finding:
    """No gain is claimed only where the whole interval of the last doubling's gain is small."""
    metric, curve = evidence.metric, evidence.learning_curve
    level, advice = Level.CONTEXT, None
    statement = "This run cannot tell whether more images would help."
    if not curve and evidence.model.kind in ("fine-tuned", "decoder"):
        explanation = "The model is too slow to train again on half of them."
    elif not (gain := curve[-1].gain if curve else None):
        explanation = "There are too few independent images to try training on half of them."
    else:
        small = metric.tolerance(curve[-1].score, points=1.5, relative=0.05)
        explanation = (
            f"Going from half of the training images to all {metric.gained(gain.difference)}."
        )
        if evidence.stand_in:
            explanation += f" That was measured with {evidence.stand_in}, which is quick to train."
        if gain.verdict == "better":
            level, statement = Level.GAIN, "More images would probably help."
            reason = f"{explanation} New subjects help more than further shots of the same ones."
            advice = Advice("Collect more images", reason)
        elif gain.interval[1] < small:
            statement = "More images like these would add little."
        else:
            explanation += f" The true gain may be up to {metric.gap(gain.interval[1])}."
    return Finding(
        key="more images",
        level=level,
        section="trust",
        statement=statement,
        explanation=explanation,
        advice=advice,
        in_conclusion=advice is not None,
    )


def suspects(evidence: Evidence) -> Finding | None:
    if all(each.probability and each.probability < _CONFIDENT for each in evidence.suspects):
        return None
    advice = Advice(
        f"Check {counted(len(evidence.suspects), 'suspect label')}",
        "A model that had not seen these images clearly disagrees with their labels. Either the "
        "label or the model is wrong. Keep, relabel or drop each image below, and train again.",
    )
    return Finding(key="suspects", level=Level.GAIN, section="labels", advice=advice)
