"""The run's mistakes and its groups, a page at a time."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.pages.workbench.runs.gallery import (
    SAVED_ANSWER,
    Gallery,
    Thumb,
    add_legend,
    answered,
    thumb,
)
from pixelproof.explorer.widgets import Live, Picture, Table, choice
from pixelproof.pixels.arrays import Array
from pixelproof.run.image_table import ImageRow
from pixelproof.stats.wording import chance_text, counted

_MISTAKES, _GROUPS, _MEMBERS = 6, 3, 8
_LARGE = 480
_GROUPS_FROM = {
    "pixels": "were found from the images themselves",
    "subfolders": "are the subfolders",
    "column": "come from the table",
    "pattern": "come from the file names",
    "time": "come from the times of capture",
    "identical files": "are identical files only",
}


@dataclass(frozen=True)
class _Page:
    wrong: list[Thumb]
    at: int
    alike: Sequence[Thumb] = ()
    pair: Sequence[Array] = ()  # the picked image under its own mask or objects, and the model's


def mistakes_topic(review: Review) -> None:
    picked = 0

    def chosen(label: str) -> list[ImageRow]:
        return [row for row in review.mistakes if label in ("", row.label)]

    @lru_cache(maxsize=_MISTAKES)
    def mistaken(row: ImageRow) -> Thumb:
        return thumb(review, row, f"taken for {row.predicted}")

    def compute(label: str, page: int) -> _Page:
        rows = chosen(label)[(page - 1) * _MISTAKES : page * _MISTAKES]
        at, wrong = min(picked, len(rows) - 1), [mistaken(row) for row in rows]
        if rows and review.dense:
            truth = thumb(review, rows[at], side=_LARGE).image
            return _Page(wrong, at, pair=(truth, answered(review, rows[at], _LARGE)))
        alike = review.lookalikes(rows[at], _MISTAKES) if rows else []
        return _Page(wrong, at, alike=[thumb(review, row) for row in alike])

    def draw(page: _Page) -> None:
        gallery.show(page.wrong, page.at)
        lookalikes.show(page.alike)
        beside.visible = bool(page.pair)
        for picture, image in zip(pair, page.pair, strict=False):
            picture.show(image)
        title.text = _about_mistake(page.wrong[page.at].row, review) if page.wrong else ""
        card.notice.say(_about_mistakes(review))

    def pick(index: int) -> None:
        nonlocal picked
        picked = index
        live.refresh()

    def narrow() -> None:
        pages.max, pages.value = max(1, math.ceil(len(chosen(menu.value)) / _MISTAKES)), 1

    order = "worst" if review.dense else "most confident"
    intro = f"Each was predicted by a model that never saw its group. The {order} come first."
    with frame.section("Mistakes", intro) as card:
        with card.controls:
            labels = Counter(row.label for row in review.mistakes)
            menu = choice(
                "Labelled", {"": "any class"} | {k: f"{k} ({n})" for k, n in labels.items()}
            )
            menu.on_value_change(narrow)
            pages = _pages(len(review.mistakes), _MISTAKES)
            confusions = _confusions(review).most_common(8)
            table = Table("Confusions", ("Label", "Taken for", "Times"))
            table.show((*pair, count) for pair, count in confusions)
            menu.visible = table.visible = bool(review.run.record.task.offered)
            add_legend(review)
        gallery = Gallery("Mistakes", _MISTAKES, pick)
        title = frame.text("h3", "")
        lookalikes = Gallery("Look-alikes", _MISTAKES)
        with frame.figures(2, tallest=19) as beside:
            pair = Picture("Its label"), Picture(SAVED_ANSWER)
        beside.visible = False
        live = Live(compute, draw, menu, pages, notice=card.notice)


def groups_topic(review: Review) -> None:
    def compute(page: int) -> list[tuple[list[ImageRow], list[Thumb]]]:
        groups = review.groups[(page - 1) * _GROUPS : page * _GROUPS]
        return [(rows, [thumb(review, row, "") for row in _spread(rows)]) for rows in groups]

    def draw(groups: list[tuple[list[ImageRow], list[Thumb]]]) -> None:
        for index, (title, gallery) in enumerate(slots):
            rows, thumbs = groups[index] if index < len(groups) else ([], [])
            title.text = _about_group(rows) if rows else ""
            gallery.show(thumbs)
        card.notice.say(_about_groups(review))

    intro = "Related images are held out together, so that the score holds on new ones."
    with frame.section("Groups", intro) as card:
        with card.controls:
            pages = _pages(len(review.groups), _GROUPS)
            sizes = Counter(map(len, review.groups)).most_common(10)
            Table("Sizes", ("Images in a group", "Groups")).show(sorted(sizes, reverse=True))
        slots = []
        for _ in range(_GROUPS):
            with frame.stack().classes("group"):
                slots.append((frame.text("h3", ""), Gallery("Group", _MEMBERS)))
        Live(compute, draw, pages, notice=card.notice)


def _pages(items: int, each: int) -> ui.pagination:
    pages = ui.pagination(1, max(1, math.ceil(items / each)), direction_links=True)
    return pages.props("max-pages=4 :boundary-numbers=false :ellipses=false")


def _spread(rows: list[ImageRow]) -> list[ImageRow]:
    return rows[:: max(1, len(rows) // _MEMBERS)][:_MEMBERS]


def _confusions(review: Review) -> Counter[tuple[str, str]]:
    return Counter((row.label, row.predicted) for row in review.mistakes)


def _about_mistake(row: ImageRow, review: Review) -> str:
    if review.dense:
        return f"{row.path} is labelled {row.label}, and was taken for {row.predicted}."
    sure = "" if row.probability is None else f" ({chance_text(row.probability)})"
    return f"{row.path} was taken for {row.predicted}{sure}. Its nearest training images:"


def _about_mistakes(review: Review) -> str:
    checked = sum(row.part == "train" and row.predicted != "" for row in review.run.images)
    mistaken = review.run.record.task.mistaken
    if not review.mistakes:
        return f"None of the {checked:,} training images that were held out in turn {mistaken}."
    ((label, predicted), count), *_ = _confusions(review).most_common()
    often = f", most often {label} taken for {predicted} ({count:,} times)"
    if count == 1 or review.dense:
        often = ""
    return (
        f"{len(review.mistakes):,} of {checked:,} held-out training images {mistaken}{often}. "
        "Test mistakes stay hidden: fixing them would flatter the score."
    )


def _about_group(rows: list[ImageRow]) -> str:
    parts = Counter(row.part for row in rows)
    shares = ", ".join(f"{count:,} {part}" for part, count in parts.most_common())
    if "train" in parts and "test" in parts:
        shares += " (the split that came with the data)"
    return f"Group {rows[0].group}: {shares}"


def _about_groups(review: Review) -> str:
    if not review.groups:
        return "In this run, each image is a group of its own."
    source = _GROUPS_FROM[review.run.record.split.groups_from]
    verdict = (each.statement for each in review.run.findings if each.key == "random split")
    return (
        f"{sum(map(len, review.groups)):,} images fall in {counted(len(review.groups), 'group')} "
        f"of two or more, which {source}. {next(verdict, '')}"
    )
