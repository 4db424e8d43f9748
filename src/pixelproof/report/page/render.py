"""Evidence and exhibits in, one self-contained page out."""

import io
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from pixelproof.checks.suspects import Suspect
from pixelproof.data import write_csv
from pixelproof.findings import Finding
from pixelproof.report.page.content import Exhibits
from pixelproof.report.page.pictures import EmbeddedPicture, album
from pixelproof.report.page.templating import MOST, fill, shown_path, spread
from pixelproof.run.audit import Audit
from pixelproof.run.corrections import HEADER, redact_path
from pixelproof.run.evaluation import Evaluation
from pixelproof.run.evidence import Evidence
from pixelproof.run.findings import find
from pixelproof.tasks import LEARNING, TASKS
from pixelproof.tasks.dense.drawing import Pixels, colours
from pixelproof.tasks.dense.task import classes_in
from pixelproof.tasks.page import Drawing, TaskPage

_PICTURE_BYTES = 5_500_000
_AS_READ = 6  # images


def run_page(evidence: Evidence, task_page: TaskPage, exhibits: Exhibits) -> str:
    return _page(
        "run.html",
        task_page,
        exhibits,
        findings=find(evidence),
        suspects=evidence.suspects,
        conflicts=evidence.conflicts,
        clues=evidence.clues,
        shortcuts=evidence.shortcuts,
        metric=evidence.metric.leading(evidence.headline),
        evidence=evidence,
        chosen=evidence.model,
        has_networks="cnn" in LEARNING[evidence.task.name].models.builders,
        overall=evidence.headline,
    )


def audit_page(audit: Audit, exhibits: Exhibits) -> str:
    metric = TASKS[audit.task].metric
    return _page(
        "audit.html",
        _annotations_as_read(audit, exhibits),
        exhibits,
        suspects=audit.suspect_labels,
        conflicts=audit.conflicts,
        clues=audit.clues,
        shortcuts=audit.shortcuts,
        metric=metric.leading(audit.clues[0].score) if audit.clues else metric,
        audit=audit,
        noun=TASKS[audit.task].subset_noun,
    )


def _annotations_as_read(audit: Audit, exhibits: Exhibits) -> TaskPage:
    """A few images from all over the set, in which a wrong convention shows at once."""
    if audit.legend is None:
        return TaskPage()
    key = colours(audit.legend)
    paths = sorted(p for p, each in exhibits.annotations.items() if classes_in(each) & key.keys())
    drawings = {
        f"read {path}": Drawing(path, partial(_drawn, exhibits, path))
        for path in paths[:: max(1, len(paths) // _AS_READ)][:_AS_READ]
    }
    return TaskPage(drawings=drawings, values={"key_colours": key})


def _drawn(exhibits: Exhibits, path: str, picture: Pixels) -> Pixels:
    return exhibits.draw(picture, exhibits.annotations[path])


def evaluation_page(evaluation: Evaluation, task_page: TaskPage, exhibits: Exhibits) -> str:
    return _page(
        "evaluation.html",
        task_page,
        exhibits,
        findings=evaluation.findings,
        metric=evaluation.metric,
        evaluation=evaluation,
        mistaken=TASKS[evaluation.task].mistaken,
        overall=evaluation.score,
    )


def _page(
    template: str,
    task_page: TaskPage,
    exhibits: Exhibits,
    *,
    findings: Sequence[Finding] = (),
    suspects: Sequence[Suspect] = (),
    conflicts: Sequence[Sequence[str]] = (),
    **more: Any,
) -> str:
    suspected = [each.path for each in suspects[: MOST["rows"]]]
    conflicting = [p for paths in conflicts[: MOST["conflicts"]] for p in paths[: MOST["members"]]]
    corrections = _corrections_data(exhibits, [*suspected, *conflicting])
    pictures = album(
        exhibits,
        task_page.drawings,
        large=[*(each.path for each in exhibits.mistakes), *suspected[: MOST["open"]]],
        small=[*_illustrations(exhibits), *conflicting, *suspected, *task_page.pictures],
        most_bytes=_PICTURE_BYTES - len(corrections["earlier"]),
    )
    return fill(
        template,
        exhibits=exhibits,
        task_page=task_page,
        findings=findings,
        found={each.key: each for each in findings},
        suspects=suspects,
        conflicts=conflicts,
        pictures=pictures,
        data={"cells": _gallery_data(task_page, pictures), "corrections": corrections},
        **task_page.values,
        **more,
    )


def _illustrations(exhibits: Exhibits) -> Iterable[str]:
    for mistake in exhibits.mistakes:
        yield from mistake.neighbours
    for group in exhibits.groups[: MOST["groups"]]:
        yield from spread(group)
    for leak in exhibits.leaks[: MOST["leaks"]]:
        yield from (leak.train, leak.test)


def _gallery_data(task_page: TaskPage, pictures: Mapping[str, EmbeddedPicture]) -> dict[str, Any]:
    return {
        key: [
            {
                "path": shown_path(path),
                "caption": caption,
                "picture": pictures[path].id if path in pictures else None,
            }
            for path, caption in images
        ]
        for key, images in task_page.galleries.items()
    }


def _corrections_data(exhibits: Exhibits, paths: Iterable[str]) -> dict[str, Any]:
    """Every cell of `corrections.csv` ready written, so that the script only joins them."""
    earlier = [(redact_path(each.path), each.action, each.label) for each in exhibits.corrections]
    return {
        "earlier": _csv(HEADER, earlier),
        "paths": [_csv_cell(redact_path(path)) for path in paths],
        "classes": [[name, _csv_cell(name)] for name in exhibits.choices],
    }


def _csv(header: Sequence[str], rows: Iterable[Sequence[str]] = ()) -> str:
    stream = io.StringIO()
    write_csv(stream, header, rows)
    return stream.getvalue()


def _csv_cell(text: str) -> str:
    return _csv([text]).removesuffix("\n")
