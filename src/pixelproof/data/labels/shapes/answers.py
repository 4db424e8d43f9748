"""Another tool's boxes or masks for a catalogue's images."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from pixelproof.data.labels.catalogue import Catalogue, Layout
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.pairing import pair_masks
from pixelproof.data.labels.shapes.annotations import Legend, MaskRef, Objects
from pixelproof.data.labels.shapes.finding import Files, find_shapes
from pixelproof.data.labels.shapes.formats import COCO
from pixelproof.data.labels.shapes.geometry import Found, Page
from pixelproof.data.labels.shapes.mask_files import Look, key_of_value
from pixelproof.data.labels.shapes.settling import Settling
from pixelproof.data.labels.shapes.writing import WEAKER
from pixelproof.data.names import some_of
from pixelproof.data.storage.archives import is_archive
from pixelproof.data.storage.listing import Listing, list_files
from pixelproof.data.storage.sources import FileSource, ImageSource, held_file
from pixelproof.errors import InputError


def read_answers(
    path: Path, truth: Catalogue, needed: Collection[str]
) -> dict[str, Objects | MaskRef]:
    """An answer for each of the `needed` images of `truth`, by its path.

    `path` is COCO's results or a whole COCO file, a table of boxes or points, or a folder or an
    archive of YOLO files or of masks. Answers for the other images of `truth` are passed over.
    """
    legend = truth.notation.legend or Legend(kind="boxes", classes=())
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    is_folder = path.is_dir() or (is_archive(path) and path.suffix != ".xlsx")
    own = list_files(path) if is_folder else Listing(others={path.name: FileSource(str(path))})
    images = {entry.path: entry.source for entry in truth.entries}
    locator = Locator(None, None, Listing(images=images, others=own.others))
    files = own.others if is_folder else _with_ids(own.others, truth, locator, needed)
    found = next(find_shapes(files, locator, Layout(), asked=True), None)
    if found is None and own.images and legend.kind == "masks":
        found, legend = _masks(own.images, images), _coded(legend, own.images)
    if found is None:
        raise InputError(
            f"{path} holds no answers for these images. Give COCO's results, a folder of YOLO "
            "files with a confidence after each box, or a folder of masks."
        )
    if unknown := [page.image for page in found.pages if not page.is_found]:
        raise InputError(
            f"{path} has answers for images that DATA does not hold: {some_of(unknown)}. Name "
            "them as DATA does, or remove them."
        )
    settling = Settling(locator, {}, legend)
    pages = _needed_pages(found, needed, path)
    used = settling.settle(replace(found, pages=pages), as_masks=legend.kind == "masks")
    for image, problem in settling.problems.items():
        raise InputError(f"The answer for {image} cannot be used: {problem}. Write it again.")
    strange = set(used.classes) - {*legend.classes, *legend.labels.values()}
    if strange or (used.classes and used.kind != legend.kind):
        raise InputError(
            f"{path} has {used.kind} of {some_of(used.classes)}, but DATA has {legend.kind} of "
            f"{some_of(legend.classes)}. Use those; a classes.txt names YOLO's class numbers."
        )
    return {image: _known(answer, legend) for image, answer in settling.annotations.items()}


def stated_thresholds(path: Path) -> dict[str, float]:
    """By class, where the file is one that `predict` wrote."""
    content = path.read_bytes() if path.is_file() else b""
    categories = json.loads(content)["categories"] if WEAKER.encode() in content else []
    return {each["name"]: each["threshold"] for each in categories}


def _known(answer: Objects | MaskRef, legend: Legend) -> Objects | MaskRef:
    """A class that DATA names but never shows has no score."""
    if isinstance(answer, MaskRef):
        return answer
    return answer.take([label in legend.classes for label in answer.labels])


def _needed_pages(found: Found, needed: Collection[str], path: Path) -> list[Page]:
    pages = {page.image: page for page in found.pages}
    missing = [image for image in needed if image not in pages]
    # Detectors write no file, and no row, for an image in which they find nothing.
    may_skip = bool(found.shapes and (found.is_per_image or found.convention))
    if len(missing) > (len(needed) / 2 if may_skip else 0):
        raise InputError(
            f"{path} has no answer for {len(missing):,} of {len(needed):,} images: "
            f"{some_of(missing)}. Add them; an empty one means that nothing was found."
        )
    return [pages.get(image) or Page(image=image, is_found=True) for image in needed]


def _with_ids(files: Files, truth: Catalogue, locator: Locator, needed: Collection[str]) -> Files:
    """COCO's results are a bare list, whose ids are those of the file that holds the truth."""
    ((name, file),) = files.items()
    content = file.whole()
    if WEAKER.encode() in content:  # `predict` keeps them apart, but the ranking needs them
        document = json.loads(content)
        document["annotations"] += document.pop(WEAKER, [])
        return {name: held_file(name, json.dumps(document).encode())}
    if not content.lstrip().startswith(b"[") or not COCO.marks(content):
        return files
    wanted, fitting = set(needed), []
    for path, each in truth.coco_files.items():
        listed = next(find_shapes({path: each}, locator, Layout(), asked=True), None)
        if listed and wanted <= {page.image for page in listed.pages}:
            fitting.append((path, json.loads(each.whole())))
    if not fitting:
        raise InputError(
            f"{name} names images and classes by their ids, so one COCO file in DATA must list all "
            "the images to score. Otherwise give a whole COCO file, with images and categories."
        )
    path, document = fitting[0]
    head = json.dumps({key: document[key] for key in ("images", "categories")})
    return {path: held_file(name, f'{head[:-1]}, "annotations": '.encode() + content + b"}")}


def _masks(files: Mapping[str, ImageSource], images: Collection[str]) -> Found:
    named = {f"masks/{path}": file for path, file in files.items()}
    pairs = pair_masks([*images, *named])
    image_of = {mask: image for image, own in pairs.items() for mask in own[:1] if image in images}
    pages = [
        Page(image=image_of.get(path, file.name), is_found=path in image_of, masks=[(file, "")])
        for path, file in named.items()
    ]
    return Found(pages=pages, origin="masks")


def _coded(legend: Legend, files: Mapping[str, ImageSource]) -> Legend:
    """Masks may hold DATA's own values, positions in its classes, or 0 and 255 for two classes."""
    positions = {str(place): name for place, name in enumerate(legend.classes)}
    if len(positions) == 2:
        positions["255"] = legend.classes[1]
    if not all(path.endswith(".mask.png") for path in files):  # which `predict` writes
        held = {key_of_value(value) for file in files.values() for value in Look.at(file).pixels}
        if legend.values and (held <= legend.values.keys() or not held <= positions.keys()):
            return legend
    return replace(legend, values=positions)
