"""Evidence and exhibits in, one self-contained page out."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pixelproof.data import write_csv
from pixelproof.report.page.content import Exhibits
from pixelproof.report.page.matrix import Matrix, confusion_matrix
from pixelproof.report.page.pictures import Picture, album
from pixelproof.report.page.templating import MOST, fill, shown_path, spread
from pixelproof.run.corrections import HEADER, redact_path
from pixelproof.run.evidence import ClassPart, Evidence, Suspect
from pixelproof.run.findings import Evaluation, Findings
from pixelproof.stats import wording

_PICTURE_BYTES = 5_500_000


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
    return fill(
        template,
        exhibits=exhibits,
        matrix=matrix,
        suspects=suspects,
        conflicts=conflicts,
        pictures=pictures,
        data={"cells": _cell_data(matrix, pictures), "corrections": corrections},
        **more,
    )


def _illustrations(exhibits: Exhibits) -> Iterable[str]:
    for mistake in exhibits.mistakes:
        yield from mistake.neighbours
    for group in exhibits.groups[: MOST["groups"]]:
        yield from spread(group)
    for leak in exhibits.leaks[: MOST["leaks"]]:
        yield from (leak["train"], leak["test"])


def _weakest_first(rows: Sequence[tuple[str, ClassPart, ClassPart | None]]) -> list[Any]:
    return sorted(rows, key=lambda row: row[1]["found"] / (row[1]["images"] or 1))


def _cell_data(matrix: Matrix, pictures: Mapping[str, Picture]) -> dict[str, Any]:
    """What the script shows of each cell."""
    return {
        matrix.key(cell): [
            {
                "path": shown_path(answer.path),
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
    earlier = [(redact_path(each.path), each.action, each.label) for each in exhibits.corrections]
    return {
        "earlier": _csv(HEADER, earlier),
        "paths": [_csv_cell(redact_path(path)) for path in paths],
        "classes": [[name, _csv_cell(name)] for name in exhibits.classes],
    }


def _csv(header: Sequence[str], rows: Iterable[Sequence[str]] = ()) -> str:
    stream = io.StringIO()
    write_csv(stream, header, rows)
    return stream.getvalue()


def _csv_cell(text: str) -> str:
    return _csv([text]).removesuffix("\n")
