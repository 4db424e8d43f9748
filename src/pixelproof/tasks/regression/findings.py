"""Verdicts on the intervals and the errors. Advice on the model rests on validation alone."""

from pixelproof.findings import Advice, Finding, Level
from pixelproof.stats.wording import amount, counted, percent, span
from pixelproof.tasks.regression.decoder import COVERAGE, ValueDecoder
from pixelproof.tasks.regression.records import Errors

_SLIPS = 2  # misses that prove nothing, however few the images are
_WEAKER = 1.4  # times the mean error


def of_run(decoder: ValueDecoder, validation: Errors, test: Errors | None) -> list[Finding | None]:
    return [
        intervals(test, "test images") if test else _untested_intervals(validation),
        _weakest_range(validation),
        _suspects(validation),
        _scale(decoder),
    ]


def intervals(errors: Errors, images: str) -> Finding:
    coverage = errors.coverage
    statement = (
        f"Its {COVERAGE:.0%} intervals, typically {amount(errors.width)} wide, held the true value "
        f"for {percent(coverage.value)} of the {images} ({span(coverage.interval)})."
    )
    missed = sum(each.images - each.covered for each in errors.ranges)
    if coverage.high >= COVERAGE or missed <= _SLIPS:
        return Finding(key="intervals", level=Level.VERDICT, section="errors", statement=statement)
    return Finding(
        key="intervals",
        level=Level.DOUBT,
        section="errors",
        statement=statement,
        explanation="That is too few for chance, so these images are harder than those it learned.",
        advice=Advice(
            "Do not rely on the intervals yet",
            f"They are too narrow for the {images}. Add training images of that kind.",
        ),
    )


def _untested_intervals(validation: Errors) -> Finding:
    text = f"Its {COVERAGE:.0%} intervals are typically {amount(validation.width)} wide."
    return Finding(key="intervals", level=Level.VERDICT, section="errors", statement=text)


def _weakest_range(errors: Errors) -> Finding | None:
    ranges = errors.ranges
    worst = max(ranges, key=lambda each: each.error)
    usual = sum(each.error * each.images for each in ranges) / sum(each.images for each in ranges)
    if worst.error <= _WEAKER * usual:
        return None
    side = "high" if worst.bias > 0 else "low"
    return Finding(
        key="weakest range",
        level=Level.GAIN,
        section="errors",
        statement=f"It is weakest for values of {worst.name}, with an error of "
        f"{amount(worst.error)} in validation.",
        advice=Advice(
            f"Collect more images with values of {worst.name}",
            f"The answers for them are {amount(abs(worst.bias))} too {side} on average.",
        ),
    )


def _suspects(errors: Errors) -> Finding | None:
    if not errors.suspects:
        return None
    advice = Advice(
        f"Check {counted(errors.suspects, 'value')}",
        "Each is at least twice as far from the model's answer as its interval reaches, and "
        "either could be wrong. Keep, relabel or drop each image below, and train again.",
    )
    return Finding(key="suspect values", level=Level.GAIN, section="labels", advice=advice)


def _scale(decoder: ValueDecoder) -> Finding:
    width = decoder.bounds[1] - decoder.bounds[0]
    low, high = (amount(each, min(abs(each), width) / 10) for each in decoder.bounds)
    logarithm = "The values are skewed, so it learned their logarithm."
    return Finding(
        key="scale",
        level=Level.CONTEXT,
        section="errors",
        statement=f"It answers with {'whole numbers' if decoder.rounds else 'values'} from {low} "
        f"to {high}, as in training, and never beyond.",
        explanation="" if decoder.scale.shift is None else logarithm,
    )
