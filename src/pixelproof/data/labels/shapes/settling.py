"""From what the files state to annotations that fit their images."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.shapes.annotations import (
    BACKGROUND,
    IGNORE,
    IGNORED,
    Legend,
    MaskRef,
    Objects,
    Size,
)
from pixelproof.data.labels.shapes.geometry import Found, Frame, Outlines, Page, Shape, rectangle
from pixelproof.data.labels.shapes.mask_files import Look, MaskFiles, find_coding, legend_of
from pixelproof.data.labels.shapes.naming import class_name, listed_names
from pixelproof.data.names import folded, natural_key, some_of
from pixelproof.data.storage.remote import remote_readers
from pixelproof.data.storage.sources import UnreadableImage
from pixelproof.errors import InputError
from pixelproof.progress import track
from pixelproof.workers import Threads

Result = TypeVar("Result")

_SLACK = 1.01  # pixels by which rounding, or counting from 1, takes a box past the edge


@dataclass
class Settling:
    """Collects each image's annotation, or the reason why it has none."""

    locator: Locator
    given: Mapping[str, str]  # names from --classes
    stored: Legend | None  # an earlier run's
    annotations: dict[str, Objects | MaskRef] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    flaws: list[tuple[str, str]] = field(default_factory=list)  # a kind and an image
    notes: list[str] = field(default_factory=list)
    frames: dict[str, Frame] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)  # for the legend

    def settle(self, found: Found, *, as_masks: bool) -> Legend:
        for page in found.pages:
            if page.problem:
                self._set_aside(page, page.problem, "damaged")
        source = self.locator.source
        self.frames = self._each(found.pages, lambda page: Frame.of(source(page.image)), "images")
        if any(page.masks for page in found.pages):
            return self._from_mask_files(found.pages, as_masks=as_masks)
        pages = [page for page in self._usable(found.pages) if self._fits(page, page.size)]
        names = self._names(found)
        pages = self._in_pixels(replace(found, pages=pages), names)
        if as_masks:
            return self._masks(pages, names, fill_boxes=found.boxes_are_regions)
        if found.convention == "corner or centre":
            self._require_corners(pages, found.origin)
        return self._objects(pages, names)

    def _usable(self, pages: Sequence[Page]) -> list[Page]:
        return [page for page in pages if page.image not in self.problems]

    def _set_aside(self, page: Page, reason: str, kind: str | None) -> None:
        self.problems[page.image] = reason
        if kind:
            self.flaws.append((kind, page.image))

    def _each(
        self, pages: Sequence[Page], work: Callable[[Page], Result], what: str
    ) -> dict[str, Result]:
        """By image. One whose file, or whose mask's file, cannot be read is set aside."""

        def attempt(page: Page) -> Result | UnreadableImage:
            try:
                return work(page)
            except UnreadableImage as error:
                return UnreadableImage(error.reason, error.name)  # a traceback would hold the file

        pages, results = self._usable(pages), {}
        workers = remote_readers(self.locator.source(p.image).name for p in pages[:1]) or Threads()
        done = workers.map(lambda some: [attempt(page) for page in some], pages, 16)
        for page, result in zip(pages, track(done, f"Measuring {what}", len(pages)), strict=True):
            if not isinstance(result, UnreadableImage):
                results[page.image] = result
            elif what == "images":
                self._set_aside(page, result.reason, None)
            else:
                self._set_aside(page, f"its mask: {result.reason}", "damaged")
        return results

    def _fits(self, page: Page, stated: Size | None) -> bool:
        frame = self.frames[page.image]
        if stated is None or stated == frame.size:
            return True
        if (turn := frame.turn_for(stated)) is None:
            reason = "annotated at {} x {} pixels, but it has {} x {}".format(*stated, *frame.size)
            self._set_aside(page, reason, "other shape")
            return False
        self.flaws.append(("turned" if turn > 1 else "other size", page.image))
        return True

    def _names(self, found: Found) -> dict[str, str]:
        """The class of each label in the files, in the order of the set's classes."""
        earlier = self.stored or Legend(kind="boxes", classes=())
        # YOLO's numbers are stored as "#0", since a class may itself be called 0.
        numbers = {key[1:]: name for key, name in earlier.labels.items() if key[0] == "#"}
        listed = found.names or (numbers if found.are_fractions else {})
        counts = Counter(shape.label for shape in found.shapes)
        own = {label: class_name(listed.get(label, label)) for label in counts}
        if unknown := self.given.keys() - {"*", BACKGROUND, *own.values(), *listed.values()}:
            raise InputError(
                f"--classes names {some_of(sorted(unknown))}, but the labels are "
                f"{some_of(sorted(own.values()), 12)}. Use those."
            )
        self.labels = earlier.labels | dict(self.given) | {f"#{n}": listed[n] for n in listed}
        spellings = {folded(name): name for name in earlier.classes}
        names = {}
        for label, _ in counts.most_common():
            name = self.labels.get(own[label]) or self.labels.get("*", own[label])
            # People type Cat and cat for one class, but the letters A and a may be two.
            is_typed = len(name) > 2 and not listed
            names[label] = spellings.setdefault(folded(name), name) if is_typed else name
            if names[label] != name:
                self.notes.append(f"Read the label '{name}' as '{names[label]}'.")
        return {label: names[label] for label in sorted(names, key=natural_key)}

    def _in_pixels(self, found: Found, names: Mapping[str, str]) -> list[Page]:
        """With classes for labels, and a size that the coordinates refer to."""
        shapes = found.shapes
        are_fractions = found.are_fractions or not any(
            shape.runs or shape.corners.max(initial=0) > 1.5 for shape in shapes
        )
        if are_fractions and not found.are_fractions and shapes:
            self.notes.append("No coordinate is over 1, so they are fractions of the image.")
        crowds_count = not all(shape.is_crowd for shape in shapes)  # CVAT marks every mask as one
        pages = []
        for page in found.pages:
            size = page.size or self.frames[page.image].size
            scale = size if are_fractions else (1, 1)
            own = [
                replace(
                    shape,
                    label=names[shape.label],
                    corners=shape.corners * scale,
                    polygons=tuple(points * scale for points in shape.polygons),
                    is_crowd=shape.is_crowd and crowds_count,
                )
                for shape in page.shapes
            ]
            self.flaws += [("crowd", page.image) for shape in own if shape.is_crowd]
            pages.append(replace(page, shapes=own, size=size))
        return pages

    def _require_corners(self, pages: Sequence[Page], origin: str) -> None:
        rows = [(s.corners, np.array(page.size)) for page in pages for s in page.shapes]
        past = sum(bool((box[1] > size + _SLACK).any()) for box, size in rows)
        centred = [(box - (box[1] - box[0]) / 2, size) for box, size in rows]
        centres_fit = all(np.abs(box - box.clip(0, size)).max() < _SLACK for box, size in centred)
        if past > 2 and centres_fit:
            raise InputError(
                f"x and y in {origin} could be each box's corner, though {past:,} boxes then pass "
                "the edge, or its centre. Rename the columns xmin and ymin, or cx and cy."
            )

    def _objects(self, pages: Sequence[Page], names: Mapping[str, str]) -> Legend:
        corners = [len(shape.corners) for page in pages for shape in page.shapes]
        are_points = corners.count(1) > sum(count > 1 for count in corners)
        for page in pages:
            self.annotations[page.image] = self._objects_of(page, are_points=are_points)
        lost = [image for kind, image in self.flaws if kind in ("outside", "empty box")]
        if 2 * len(lost) > len(corners):
            raise InputError(
                f"{len(lost):,} of {len(corners):,} objects lie outside their images or have no "
                f"size, as in {lost[0]}. Check that the coordinates are pixels of these images."
            )
        held = {n for each in self.annotations.values() for n in getattr(each, "labels", ())}
        classes = tuple(name for name in dict.fromkeys(names.values()) if name in held)
        return Legend(kind="points" if are_points else "boxes", classes=classes, labels=self.labels)

    def _objects_of(self, page: Page, *, are_points: bool) -> Objects:
        frame = self.frames[page.image]
        kept: dict[tuple[object, ...], tuple[Shape, np.ndarray]] = {}
        for shape in (shape for shape in page.shapes if shape.label != IGNORED):
            if not len(shape.corners) or (len(shape.corners) == 1) != are_points:
                self.flaws.append(("other kind", page.image))
                continue
            points = frame.placed(shape.corners, page.size or frame.size)
            stated = np.array([points.min(axis=0), points.max(axis=0)])
            box = stated.clip(0, frame.size)
            is_cut = np.abs(box - stated).max() > _SLACK
            is_outside = is_cut if are_points else not np.ptp(box, axis=0).all()
            key = shape.label, shape.score, *box.round(1).ravel().tolist()
            if not are_points and np.ptp(stated, axis=0).min() < 1e-6:
                self.flaws.append(("empty box", page.image))
            elif is_outside:
                self.flaws.append(("outside", page.image))
            elif key in kept:
                self.flaws.append(("doubled", page.image))
            else:
                kept[key] = shape, box
                if is_cut:
                    self.flaws.append(("clipped", page.image))
        if not kept:
            self.flaws.append(("no objects", page.image))
        scores = [1 if shape.score is None else shape.score for shape, _ in kept.values()]
        is_scored = any(shape.score is not None for shape in page.shapes)
        return Objects(
            labels=tuple(shape.label for shape, _ in kept.values()),
            boxes=np.array([box for _, box in kept.values()]),
            ignored=np.array([shape.is_crowd for shape, _ in kept.values()]),
            size=frame.size,
            are_points=are_points,
            scores=np.array(scores) if is_scored else None,
        )

    def _masks(
        self, pages: Sequence[Page], names: Mapping[str, str], *, fill_boxes: bool
    ) -> Legend:
        background = self.labels.get(BACKGROUND, BACKGROUND)
        classes = [name for name in dict.fromkeys([background, *names.values()]) if name != IGNORED]
        _require_few(classes)

        def outlined(shape: Shape) -> Shape:
            """Unless a rectangle is meant as a region, it is unknown which pixels it means."""
            if shape.has_outline or len(shape.corners) < 2:
                return shape
            corners = rectangle(shape.corners) if len(shape.corners) == 2 else shape.corners
            filled = replace(shape, polygons=(corners,))
            return filled if fill_boxes else replace(filled, is_crowd=True, layer=-np.inf)

        def measured(page: Page) -> MaskRef:
            frame, shapes = self.frames[page.image], list(map(outlined, page.shapes))
            painter = Outlines(shapes, page.size or frame.size, frame, background)
            return MaskRef.measured(painter, classes)

        for page in pages:
            for shape in (shape for shape in page.shapes if not shape.has_outline):
                if len(shape.corners) < 2 or not fill_boxes:
                    kind = "other kind" if len(shape.corners) < 2 else "no outline"
                    self.flaws.append((kind, page.image))
        held = self._keep_masks(self._each(pages, measured, "masks"), background)
        return Legend(
            kind="masks",
            classes=tuple(name for name in classes if name in held or name == background),
            has_background=background != IGNORED,
            labels=self.labels,
        )

    def _keep_masks(self, masks: Mapping[str, MaskRef], background: str | None) -> set[str]:
        """Gives the classes that they hold."""
        self.annotations |= masks
        empty = [image for image, mask in masks.items() if mask.areas.keys() <= {background}]
        self.flaws += [("empty mask", image) for image in empty]
        return {name for mask in masks.values() for name in mask.areas}

    def _from_mask_files(self, pages: Sequence[Page], *, as_masks: bool) -> Legend:
        looks = self._each(pages, lambda page: [Look.at(file) for file, _ in page.masks], "masks")
        pages = [
            page
            for page in self._usable(pages)
            if all(self._fits(page, size) for size in {look.size for look in looks[page.image]})
        ]
        if not (every := [look for page in pages for look in looks[page.image]]):
            return Legend(kind="masks", classes=())
        _, lines = listed_names(self.locator.listing.others, pages[0].image)
        layers = sorted({layer for page in pages for _, layer in page.masks if layer})
        given = {key: name for key, name in self.given.items() if key not in layers}
        coding, note = find_coding(every, given, lines, self.stored)
        self.notes.append(f"Masks are named by their place: {some_of(layers)}." if layers else note)
        painters = {}
        for page in pages:
            files = [(file, self.given.get(layer, layer)) for file, layer in page.masks]
            painters[page.image] = MaskFiles(files, coding, self.frames[page.image])
            values = (value for look in looks[page.image] for value in look.pixels)
            if coding.threshold is None and not all(map(coding.name, values)):
                self.flaws.append(("stray values", page.image))
        layers = [self.given.get(layer, layer) for layer in layers]
        classes = list({*coding.names.values(), *layers} - {IGNORED})
        _require_few(classes)
        masks = self._each(pages, lambda p: MaskRef.measured(painters[p.image], classes), "areas")
        legend = legend_of(coding, {name for m in masks.values() for name in m.areas}, layers)
        background = legend.classes[0] if legend.has_background else None
        if as_masks:
            self._keep_masks(masks, background)
            return legend
        boxes = self._each(pages, lambda page: painters[page.image].boxes(background), "regions")
        pages = [replace(page, shapes=boxes[page.image]) for page in self._usable(pages)]
        found = self._objects(pages, {name: name for name in legend.classes})
        return replace(found, values=legend.values)


def _require_few(classes: Sequence[str]) -> None:
    if len(classes) > IGNORE:
        raise InputError(
            f"The masks have {len(classes):,} classes, and the limit is {IGNORE}. Join some with "
            "--classes, where '*=object' names all the rest."
        )
