"""Evidence and exhibits in, one self-contained page out."""

import base64
import hashlib
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pixelproof.checks.conditions import AMOUNTS
from pixelproof.data import write_csv
from pixelproof.report import advice, wording
from pixelproof.report.conclusion import NOTABLE_GAP
from pixelproof.report.page import charts, methods
from pixelproof.report.page.content import Exhibits
from pixelproof.report.page.matrix import Matrix, confusion_matrix
from pixelproof.report.page.pictures import Picture, album, filter_picture, signed_map
from pixelproof.run.corrections import HEADER
from pixelproof.run.evidence import ClassPart, Evidence, Suspect
from pixelproof.run.findings import Evaluation, Findings

# How much of each list a page holds. `open` of its rows show before the rest is unfolded.
MOST = {
    "rows": 200,
    "open": 12,
    "groups": 4,
    "members": 7,
    "leaks": 4,
    "conflicts": 24,
    "filters": 16,
}
_PICTURE_BYTES = 5_500_000
# Control characters, the marks that reorder text, and the stand-ins for a name's invalid bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def run_page(evidence: Evidence, exhibits: Exhibits) -> str:
    rows = [(each["name"], each["validation"], each["test"]) for each in evidence["per_class"]]
    return _page(
        "run.html",
        exhibits,
        confusion_matrix(exhibits.answers, evidence["classes"]),
        suspects=evidence["suspects"],
        conflicts=evidence["conflicts"],
        shortcuts=evidence["shortcuts"],
        evidence=evidence,
        chosen=evidence["models"][evidence["chosen"]],
        class_rows=_weakest_first(rows),
    )


def audit_page(findings: Findings, exhibits: Exhibits) -> str:
    return _page(
        "audit.html",
        exhibits,
        confusion_matrix([], []),
        suspects=findings["suspect_labels"],
        conflicts=findings["conflicts"],
        shortcuts=findings["shortcuts"],
        findings=findings,
    )


def evaluation_page(evaluation: Evaluation, exhibits: Exhibits) -> str:
    rows = [(name, part, None) for name, part in evaluation["per_class"].items()]
    return _page(
        "evaluation.html",
        exhibits,
        confusion_matrix(exhibits.answers, evaluation["classes"]),
        evaluation=evaluation,
        class_rows=_weakest_first(rows),
    )


def _page(
    template: str,
    exhibits: Exhibits,
    matrix: Matrix,
    *,
    suspects: Sequence[Suspect] = (),
    conflicts: Sequence[Sequence[str]] = (),
    **more: Any,
) -> str:
    suspected = [each["path"] for each in suspects[: MOST["rows"]]]
    conflicting = [p for paths in conflicts[: MOST["conflicts"]] for p in paths[: MOST["members"]]]
    corrections = _corrections_data(exhibits, [*suspected, *conflicting])
    pictures = album(
        exhibits,
        large=[*(each.answer.path for each in exhibits.mistakes), *suspected[: MOST["open"]]],
        small=[*_illustrations(exhibits), *conflicting, *suspected]
        + [answer.path for answer in matrix.listed],
        most_bytes=_PICTURE_BYTES - len(corrections["earlier"]),
    )
    page = (
        _environment()
        .get_template(template)
        .render(
            exhibits=exhibits,
            matrix=matrix,
            suspects=suspects,
            conflicts=conflicts,
            pictures=pictures,
            data={"cells": _cell_data(matrix, pictures), "corrections": corrections},
            **more,
        )
    )
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", page)


def _illustrations(exhibits: Exhibits) -> Iterable[str]:
    for mistake in exhibits.mistakes:
        yield from mistake.neighbours
    for group in exhibits.groups[: MOST["groups"]]:
        yield from _spread(group)
    for leak in exhibits.leaks[: MOST["leaks"]]:
        yield from (leak["train"], leak["test"])


def _spread(group: Sequence[str]) -> list[str]:
    """Members from all along a group, because copies stand side by side in it."""
    shown = min(len(group), MOST["members"])
    return [group[number * len(group) // shown] for number in range(shown)]


def _weakest_first(rows: Sequence[tuple[str, ClassPart, ClassPart | None]]) -> list[Any]:
    return sorted(rows, key=lambda row: row[1]["found"] / (row[1]["images"] or 1))


def _cell_data(matrix: Matrix, pictures: Mapping[str, Picture]) -> dict[str, Any]:
    """What the script shows of each cell."""
    return {
        matrix.key(cell): [
            {
                "path": _shown_path(answer.path),
                "sure": wording.percent(answer.probability),
                "picture": pictures[answer.path].id if answer.path in pictures else None,
            }
            for answer in cell.listed
        ]
        for cell in matrix.cells.values()
        if cell.listed
    }


def _corrections_data(exhibits: Exhibits, paths: Iterable[str]) -> dict[str, Any]:
    """Every cell of `corrections.csv` ready written, so that the script only joins them."""
    earlier = [astuple(each) for each in exhibits.corrections if not _is_absolute(each.path)]
    return {
        "earlier": _csv(HEADER, earlier),
        "kept": len(earlier),
        "paths": [None if _is_absolute(path) else _csv_cell(path) for path in paths],
        "classes": [[name, _csv_cell(name)] for name in exhibits.classes],
    }


def _csv(header: Sequence[str], rows: Iterable[Sequence[str]] = ()) -> str:
    stream = io.StringIO()
    write_csv(stream, header, rows)
    return stream.getvalue()


def _csv_cell(text: str) -> str:
    return _csv([text]).removesuffix("\n")


def _is_absolute(path: str) -> bool:
    """A table may name its images so, and such paths are not for a page that is sent on."""
    return PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()


def _shown_path(path: str) -> str:
    return PureWindowsPath(path).name if _is_absolute(path) else path


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=\.) (?=[A-Z0-9])", text)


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
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": wording.percent,
        "span": wording.span,
        "points": wording.points,
        "counted": wording.counted,
        "errors": wording.errors,
        "listed": wording.listed,
        "number": "{:,}".format,
        "path": _shown_path,
        "spread": _spread,
        "sentences": _sentences,
        "with_code": _with_code,
        "signed_map": signed_map,
        "filter_picture": filter_picture,
    }
    environment.tests["absolute"] = _is_absolute
    environment.globals |= {
        "style": _asset("page.css"),
        "script": _asset("page.js"),
        "advice": advice,
        "charts": charts,
        "methods": methods,
        "MOST": MOST,
        "AMOUNTS": AMOUNTS,
        "NOTABLE_GAP": NOTABLE_GAP,
    }
    return environment
