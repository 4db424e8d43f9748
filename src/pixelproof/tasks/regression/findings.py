"""Verdicts on the intervals and the errors. Advice on the model rests on validation alone."""

from collections.abc import Mapping
from pathlib import PureWindowsPath

from pixelproof.findings import Advice, Finding, Level, withdrawn
from pixelproof.stats.wording import amount, counted, listed, percent, span
from pixelproof.tasks.regression.metrics import COVERAGE
from pixelproof.tasks.regression.records import Errors

_SLIPS = 2  # misses that prove nothing, however few the images are
_WEAKER = 1.4  # times the mean error


def of_run(validation: Errors, test: Errors | None, tested: str) -> list[Finding | None]:
    found = intervals(test, f"{tested} images") if test else _untested_intervals(validation)
    if stray := stray_values(validation.strays | (test.strays if test else {})):
        # Every error is that value's, so no other advice follows from them.
        unknown = Finding(
            key="more images",
            level=Level.CONTEXT,
            section="trust",
            statement="Until that value is fixed, this run cannot tell whether more images help.",
            in_conclusion=False,
        )
        return [stray, found, unknown, *map(withdrawn, ("wide interval", "baseline"))]
    return [found, _weakest_range(validation)]


def stray_values(strays: Mapping[str, float]) -> Finding | None:
    if not strays:
        return None
    named = listed(
        [f"{value:,.15g} ({PureWindowsPath(path).name})" for path, value in strays.items()], 3
    )
    return Finding(
        key="stray values",
        level=Level.FAULT,
        section="labels",
        statement=f"{counted(len(strays), 'value lies', 'values lie')} far from all the others: "
        f"{named}. That makes the score meaningless.",
        advice=Advice(
            f"Check {named}",
            "It may be a typing error, or a code for a missing value. Correct its cell or leave it "
            "empty, and train again.",
        ),
    )


def intervals(errors: Errors, images: str) -> Finding | None:
    coverage = errors.coverage
    if coverage is None or errors.width is None:
        return None
    statement = (
        f"{_width(errors.width)} It held the true value for {percent(coverage.value)} of the "
        f"{images} (95% interval {span(coverage.interval)})."
    )
    missed = sum(each.images - (each.covered or 0) for each in errors.ranges)
    if coverage.high >= COVERAGE or missed <= _SLIPS:
        return Finding(key="intervals", level=Level.VERDICT, section="errors", statement=statement)
    return Finding(
        key="intervals",
        level=Level.DOUBT,
        section="errors",
        statement=statement,
        explanation="That is too few to be chance, so these images are harder than the training "
        "images.",
        advice=Advice(
            "Do not rely on the intervals yet",
            f"They are too narrow for the {images}. Add training images of that kind.",
        ),
    )


def _untested_intervals(validation: Errors) -> Finding:
    text = _width(validation.width or 0)
    return Finding(key="intervals", level=Level.VERDICT, section="errors", statement=text)


def _width(width: float) -> str:
    return f"Each answer has a {COVERAGE:.0%} prediction interval, typically {amount(width)} wide."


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
        statement=f"The model is weakest for true values of {worst.name}. There, its error in "
        f"validation is {amount(worst.error)}.",
        advice=Advice(
            f"Collect more images with values of {worst.name}",
            f"The answers for them are {amount(abs(worst.bias))} too {side} on average.",
        ),
    )
