"""Filling the templates, so that users' text stays text."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import PureWindowsPath
from typing import Any

from jinja2 import (
    ChoiceLoader,
    Environment,
    FileSystemBytecodeCache,
    PackageLoader,
    StrictUndefined,
)
from markupsafe import Markup

from pixelproof.characters import UNPRINTABLE
from pixelproof.charts import MOST_LINES
from pixelproof.checks.conditions import AMOUNTS
from pixelproof.findings import concluding, next_steps
from pixelproof.report.page import charts, methods
from pixelproof.report.page.pictures import filter_picture, signed_map
from pixelproof.run.corrections import is_absolute
from pixelproof.stats import wording

# How much of each list a page holds. `open` of its rows show before the rest is unfolded.
MOST = {
    "rows": 200,
    "open": 12,
    "groups": 4,
    "members": 7,
    "leaks": 4,
    "conflicts": 24,
    "filters": 16,
    "lines": MOST_LINES,
}
_UNPRINTABLE = re.compile(f"[{UNPRINTABLE}]")


def fill(template: str, **values: Any) -> str:
    page = _environment().get_template(template).render(**values)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", page)


def spread(group: Sequence[str]) -> list[str]:
    """Members from all along a group, because copies stand side by side in it."""
    shown = min(len(group), MOST["members"])
    return [group[number * len(group) // shown] for number in range(shown)]


def shown_path(path: str) -> str:
    return PureWindowsPath(path).name if is_absolute(path) else path


def _with_code(text: str) -> Markup:
    """What is between backticks as code."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>%s</code>") % p if n % 2 else p for n, p in parts)


def _asset(name: str) -> dict[str, str]:
    """A file of ours to put in the page, and the hash by which its policy allows no other."""
    text = files(__package__).joinpath(name).read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "hash": f"sha256-{digest}"}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(__package__), PackageLoader("pixelproof", "tasks")]),
        bytecode_cache=FileSystemBytecodeCache(),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": wording.percent,
        "amount": wording.amount,
        "span": wording.span,
        "counted": wording.counted,
        "listed": wording.listed,
        "number": "{:,}".format,
        "path": shown_path,
        "spread": spread,
        "concluding": concluding,
        "next_steps": next_steps,
        "with_code": _with_code,
        "signed_map": signed_map,
        "filter_picture": filter_picture,
    }
    environment.globals |= {
        "style": _asset("page.css"),
        "script": _asset("page.js"),
        "charts": charts,
        "methods": methods,
        "MOST": MOST,
        "AMOUNTS": AMOUNTS,
    }
    return environment
