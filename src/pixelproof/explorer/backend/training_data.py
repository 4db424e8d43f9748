"""What the training form shows of DATA, and what it calls the run."""

from dataclasses import dataclass, replace
from pathlib import Path

from pixelproof.data import Catalogue
from pixelproof.data.names import left_out_note, numbered_names
from pixelproof.explorer.backend.previews import Example, annotated_examples, examples_of
from pixelproof.grouping.find import find_groups, plan_grouping
from pixelproof.options import Options
from pixelproof.pipeline.dataset import read_dataset
from pixelproof.pipeline.labelling import label, learnable_task
from pixelproof.pipeline.splitting import split_dataset
from pixelproof.progress import listen
from pixelproof.tasks.dense.task import DenseTask

_PLAIN_NAMES = ("labels", "annotations", "metadata", "train", "data", "dataset", "index", "images")


@dataclass(frozen=True)
class Preview:
    catalogue: Catalogue
    notes: list[str]
    examples: list[Example]


def preview(data: Path, options: Options) -> Preview:
    """Goes through the stages of `train` that need no features, and so refuses what they would."""
    with listen(lambda *progress: None):
        dataset = read_dataset(data, options)
        labelled = label(dataset, learnable_task(dataset, options))
        dataset = labelled.dataset
        plan = replace(plan_grouping(dataset, options), by_pixels=False)
        split_dataset(labelled, find_groups(dataset, plan, labelled.strata), options.seed)
    notes = dataset.notes
    if unreadable := [entry.path for entry, _ in dataset.unreadable]:
        notes.append(left_out_note(unreadable, "unreadable file"))
    if isinstance(labelled.task, DenseTask):
        examples = annotated_examples(dataset.entries, labelled.task, dataset.images.decoding)
        return Preview(dataset.catalogue, notes, examples)
    shown = ((each.label or "", each.source) for each in dataset.entries)
    return Preview(dataset.catalogue, notes, examples_of(shown, dataset.images.decoding))


def run_folder(data: Path | None) -> Path | None:
    """For a table whose name says nothing, a new one that is named after its folder."""
    if data is None or data.is_dir() or data.stem.lower() not in _PLAIN_NAMES:
        return None
    folders = (Path("runs", name) for name in numbered_names(data.absolute().parent.name))
    return next(each for each in folders if not each.exists())
