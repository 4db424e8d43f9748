"""`drift`: whether new images, which need no labels, differ from a run's training images."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os.path import commonprefix
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from pixelproof.checks.drift import Change, Measurements, Reference, novelty, tone_measures
from pixelproof.data import Catalogue, Entry, ImageSource
from pixelproof.data.storage.remote import remote_readers
from pixelproof.errors import InputError
from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.features.sharpness import Sharpness
from pixelproof.grouping.copies import signatures
from pixelproof.grouping.descriptor import TINY_SIDE, Descriptor
from pixelproof.grouping.find import PIXELS_ONLY
from pixelproof.grouping.ids import Rank
from pixelproof.grouping.naming import SUBFOLDERS, asked_naming, path_ids
from pixelproof.grouping.videos import video_groups
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Dataset, open_images
from pixelproof.pipeline.evaluate import saved_answers
from pixelproof.pipeline.relatives import training_images
from pixelproof.pipeline.reporting import left_out, require_new_file, write_page
from pixelproof.progress import track
from pixelproof.report.page.content import Exhibits
from pixelproof.report.page.drift import drift_page
from pixelproof.run import folder as names
from pixelproof.run.drift import ChangedImage, Drift
from pixelproof.run.image_table import ImageRow
from pixelproof.run.notebook import Summarised
from pixelproof.run.saved import Run, load
from pixelproof.splits.linkage import joined, numbered
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds, Rows
from pixelproof.tasks.table import stacked

MOST_IMAGES = 2000  # on each side; more would add time, and show nothing that matters
MOST_CHANGED = 12
_FEWEST_ANSWERED = 60
_ANSWERED_FOR_EACH_STORED = 4  # the standard error is then within 12% of that with no limit


def drift(
    run: Run | str | Path,
    paths: Any,
    *,
    groups: str | None = None,
    weights: str | Path | None = None,
    device: str | None = None,
    report: str | Path | None = None,
    pictures: bool = True,
) -> dict[str, Any]:
    """Say whether new images differ from a run's training images, and how. They need no labels.

    Gives a dict, as `pixelproof drift --format json` prints it.

    >>> drift("runs/photos", "next-week")["drifted"]  # doctest: +SKIP

    run: a `Run`, or its folder.
    paths: a folder, or a sequence of files, folders, arrays or PIL images.
    groups: "folder", a regular expression on the path, "time:30s" or "pixels".
    weights: a folder of pretrained weights, instead of a download.
    device: where to embed and predict: "cpu" or "cuda".
    report: a new HTML file to write the result to, with the most changed images.
    pictures: if False, that file holds none of your images.
    """
    options = Options.parse(groups=groups, weights=weights, device=device, pictures=pictures)
    run = run if isinstance(run, Run) else load(run)
    return Summarised(run_drift(run, paths, options, report).to_json())


def run_drift(run: Run, paths: Any, options: Options, report: str | Path | None = None) -> Drift:
    require_new_file(report)
    run = replace(run, device=options.device) if options.device else run
    measured = measure(run, paths, options)
    reference, new, dataset = measured.reference, measured.new, measured.dataset
    groups = reference.groups_of(new)
    changes = reference.changes(new, groups)
    found = Drift(
        images=len(groups),
        groups=len(np.unique(groups)),
        training_images=len(reference.groups),
        training_groups=len(np.unique(reference.groups)),
        answers_are_shares=_gives_labels(run),
        measures=changes,
        most_changed=_most_changed(reference.oddness(new), changes, dataset.paths, groups),
        unchecked=measured.unchecked,
        left_out=left_out(dataset.unreadable),
        notes=measured.notes,
    )
    if report is not None:
        exhibits = Exhibits(
            title=run.folder.absolute().name,
            labels={},
            sources={e.path: e.source for e in dataset.entries} if options.pictures else None,
            decoding=dataset.images.decoding,
            choices=(),
        )
        write_page(Path(report), drift_page(found, exhibits))
    return found


@dataclass(frozen=True, kw_only=True)
class Measured:
    reference: Reference
    new: Measurements  # but for `named`, an image's do not depend on the other new ones
    dataset: Dataset
    unchecked: dict[str, str]
    notes: list[str]


def measure(run: Run, paths: Any, options: Options) -> Measured:
    """Both sides alike. Of the training images, only what the run stored is used."""
    found = run.find([paths] if isinstance(paths, str | Path) else list(paths))
    notes, unchecked = [], {}
    if len(found) > MOST_IMAGES:
        notes.append(f"Of the {len(found):,} images, a random {MOST_IMAGES:,} were measured.")
    dataset = _opened(run, [found[at] for at in _sample(len(found))], options)
    rows = _sample(len(run.training_images))
    trained = [run.training_images[at] for at in rows]
    split_groups = numbered([row.group for row in trained])

    extractors: list[Extractor] = [THUMBNAIL]
    descriptor = Descriptor(dataset.context(options), like=run.record.split.descriptor)
    stored_sharpness = None
    if run.record.split.descriptor:
        extractors.append(descriptor.extractor)
    if names.SHARPNESS in run.record.files:
        with np.load(run.file(names.SHARPNESS)) as stored:
            size, stored_sharpness = stored["size"].tolist(), stored["values"][rows]
        sharpness = Sharpness(size if isinstance(size, int) else (size[0], size[1]))
        extractors.append(sharpness)
    dataset = dataset.embedded(extractors)

    old_features = np.asarray(run.array(names.SIGNATURES)[rows])
    new_features = signatures(dataset.images.blocks(THUMBNAIL))
    old, new = tone_measures(old_features), tone_measures(new_features)
    if stored_sharpness is None:
        unchecked["sharpness"] = "this run is from an earlier release, which did not store it"
    else:
        old["sharpness"], new["sharpness"] = (
            stored_sharpness,
            dataset.images.features(sharpness)[:, 0],
        )

    is_coarse = True
    if run.record.split.descriptor:
        old_features = run.array(names.DESCRIPTORS)[rows].astype(np.float32)
        new_features, is_coarse = descriptor.to_store(dataset.images)[:], descriptor.is_tiny
    elif run.record.model.is_trained:  # it knows its training images, so all others seem strange
        unchecked["content"] = "this run stored only the features that it learned from its images"
    else:
        old_features = run.embeddings[rows].astype(np.float32)
        entries = track(dataset.entries, "Embedding", len(dataset.entries))
        new_features = np.stack([run.model.explain(entry.source).direction for entry in entries])
        is_coarse = dataset.image_side <= TINY_SIDE or not run.record.model.pretrained
    if "content" not in unchecked and split_groups.any():
        old["novelty"], new["novelty"] = novelty(old_features, split_groups, new_features)

    old_answers, new_answers = _answers(run, trained, dataset, notes)
    if not old_answers:
        unchecked["answers"] = "this run stored none for its training images"
    named = numbered([None if row.group.startswith("#") else row.group for row in trained])
    images = Measurements(values=old, answers=old_answers, features=old_features, named=named)
    kinds = list(training_images(run, dataset, descriptor).names)
    named = _named_groups(run, dataset, options.groups, kinds, notes)
    return Measured(
        reference=Reference(images=images, split_groups=split_groups, is_coarse=is_coarse),
        new=Measurements(values=new, answers=new_answers, features=new_features, named=named),
        dataset=dataset,
        unchecked=unchecked,
        notes=notes,
    )


def _sample(count: int, most: int | None = None) -> Rows:
    return np.sort(np.random.default_rng(0).permutation(count)[: most or MOST_IMAGES])


def _opened(run: Run, found: Sequence[tuple[str, ImageSource]], options: Options) -> Dataset:
    if not found:
        raise InputError("There are no images to compare. Give files or folders of them.")
    entries = tuple(  # with an empty label, since a data set counts only labelled images as its own
        Entry(path=path, source=source, annotation="", subfolder=str(PurePosixPath(path).parent))
        for path, source in found
    )
    workers = remote_readers(path for path, _ in found)
    opened = open_images(entries, options, workers, run.model.decoding)
    return Dataset(
        **vars(opened),
        catalogue=Catalogue(entries=entries, labels_from=None),
        task_type=type(run.record.task),
        left_out=[],
        corrections={},
    ).embedded([])  # refuses files that are mostly unreadable


def _named_groups(
    run: Run, dataset: Dataset, asked: str | None, kinds: Sequence[str], notes: list[str]
) -> GroupIds:
    """By --groups, or else by the `kinds` of name that grouped the training images."""
    if PIXELS_ONLY in (asked, asked or run.record.settings.groups):
        return np.arange(len(dataset.paths))
    # As in DATA, the folders above all the images are no part of their names.
    shared = commonprefix([path.split("/")[:-1] for path in dataset.paths])  # noqa: RUF071
    root = "".join(f"{folder}/" for folder in shared)
    entries = [replace(each, path=each.path.removeprefix(root)) for each in dataset.entries]
    dataset = replace(dataset, entries=entries)
    if not asked and any(e.rank is Rank.SUBJECT for e in path_ids([PurePosixPath(root).name])):
        return np.zeros(len(entries), np.intp)  # one subject's own folder
    namings = [asked_naming(asked, dataset)] if asked else list(path_ids(dataset.paths))
    # One folder for all, or one for each class, marks no groups.
    folders = {PurePosixPath(path).parent for path in dataset.paths}
    has_subfolders = len(folders) > 1 and not {each.name for each in folders} <= {*run.classes}
    for kind in [] if asked else kinds:
        if kind != SUBFOLDERS.option or has_subfolders:
            with suppress(InputError):  # as for a table's column, which paths lack
                namings.append(asked_naming(kind, dataset))
    if kinds and not namings:
        notes.append(
            f"The run's groups came from --groups {kinds[0]}, which does not fit these "
            "images. If they show only a few subjects, name those with --groups."
        )
    named = (naming.clusters(naming.names(dataset)) for naming in namings)
    return joined(video_groups(dataset.paths), *named)


def _gives_labels(run: Run) -> bool:
    return run.record.task.kind in ("class", "tags")


def _answers(
    run: Run, trained: Sequence[ImageRow], dataset: Dataset, notes: list[str]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The training images' are from models that did not learn from them, like the new ones'."""
    task, count = run.record.task, len(dataset.entries)
    if not (held_out := [row for row in trained if row.predicted]):
        return {}, {}
    if _gives_labels(run):
        answers = stacked(saved_answers(run, dataset))
        given = [row.predicted for row in trained], task.columns(answers)["predicted"]
        old, new = (_indicators(run, [str(text) for text in each]) for each in given)
        return old, new
    rows = np.arange(count)
    if task.notation.legend:  # each answer is slow, and only one fold has answers to compare with
        rows = _sample(count, max(_FEWEST_ANSWERED, _ANSWERED_FOR_EACH_STORED * len(held_out)))
    if len(rows) < count:
        notes.append(f"The answers were compared on a random {len(rows):,} of the images.")
    predictions = [run.prediction("", each).values() for each in saved_answers(run, dataset, rows)]
    answered = [name for name in run.record.result.prediction_columns if name in held_out[0].more]
    columns = [name for name in answered if not name.startswith(("low", "high"))]
    old = {name: np.array([float(e.more.get(name, "nan")) for e in trained]) for name in columns}
    new = {name: np.full(count, np.nan) for name in columns}
    for name, values in new.items():
        values[rows] = [each[name] for each in predictions]
    return old, new


def _indicators(run: Run, labels: Sequence[str]) -> dict[str, Floats]:
    """For each class or tag: 1 where it is given, 0 where not, and NaN where there is no answer."""
    task = run.record.task
    given: list[Any] = [{text} for text in labels]
    if task.kind == "tags":
        given = [task.notation.parse(text) if text else () for text in labels]
    is_answered = np.array([bool(text) for text in labels])
    return {
        name: np.where(is_answered, [name in each for each in given], np.nan)
        for name in task.choices
    }


def _most_changed(
    oddness: Mapping[tuple[str, str], Floats],
    changes: Sequence[Change],
    paths: Sequence[str],
    groups: GroupIds,
) -> list[ChangedImage]:
    """In the ways in which the new images changed or, if they did not, in any."""
    changed = [each for each in changes if (each.measure, each.how) in oddness]
    ways = [(each.measure, str(each.how)) for each in changed] or list(oddness)
    # Where only a few images changed, the next in line are ordinary.
    most = max((each.outliers or MOST_CHANGED for each in changed), default=MOST_CHANGED)
    scores = np.column_stack([oddness[way] for way in ways])
    by_group: dict[int, ChangedImage] = {}
    for row in np.argsort(-scores.max(axis=1), kind="stable"):
        by_group.setdefault(groups[row], ChangedImage(paths[row], ways[scores[row].argmax()][1]))
    return list(by_group.values())[: min(most, MOST_CHANGED)]
