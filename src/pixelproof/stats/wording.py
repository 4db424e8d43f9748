"""Numbers and lists in plain words, the same on screen and in the report."""

import math
from collections.abc import Sequence


def percent(share: float) -> str:
    """Never rounded up to a perfect score.

    >>> percent(0.9552), percent(0.9996), percent(1.0)
    ('95.5%', '99.9%', '100%')
    """
    return f"{share:.0%}" if share in (0, 1) else f"{min(share, 0.999):.1%}"


def chance_text(probability: float) -> str:
    """A probability, never rounded to certainty.

    >>> chance_text(0.5517), chance_text(0.99999)
    ('55.2%', '>99.9%')
    """
    return (
        ">99.9%"
        if probability > 0.999
        else "<0.1%"
        if probability < 0.001
        else f"{probability:.1%}"
    )


def amount(value: float, scale: float | None = None) -> str:
    """To the place of the third digit of `scale`, which by default is the value itself.

    >>> amount(0.61234), amount(2345678.0), amount(1987.3456, scale=12), amount(-1e-9, scale=1)
    ('0.612', '2,350,000', '1,987.3', '0')
    """
    places = 2 - math.floor(math.log10(abs(scale or value) or 1))
    text = f"{round(value, places) + 0.0:,.{max(places, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def span(interval: Sequence[float]) -> str:
    return f"{percent(interval[0]).removesuffix('%')} to {percent(interval[1])}"


def points(difference: float) -> str:
    return f"{100 * abs(difference):.1f} points"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """
    >>> counted(1, "image"), counted(1200, "class")
    ('1 image', '1,200 classes')
    """
    plural = plural or noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: Sequence[str], most: int = 4) -> str:
    """
    >>> listed(["a", "b", "c"]), listed(["a", "b", "c"], most=2)
    ('a, b and c', 'a, b and 1 more')
    """
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def quoted(names: Sequence[str], most: int = 4) -> str:
    """Class names, marked off from the sentence around them."""
    return listed([f"'{name}'" for name in names], most)
