"""The list of images that DATA holds, each with its annotation."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Literal, get_args

from pixelproof.data.labels.annotations import Annotation, text_of
from pixelproof.data.labels.notation import Notation
from pixelproof.data.labels.shapes.flaws import Flaw
from pixelproof.data.names import Part
from pixelproof.data.storage.sources import ImageSource, StoredFile
from pixelproof.options import Options
from pixelproof.stats.wording import counted

LabelSource = Literal["folders", "file names", "IDX", "table", "shapes", "Python"]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How the user overrides our reading of DATA."""

    class_level: int | None = None
    path_column: str | None = None
    label_column: str | None = None
    split_column: str | None = None
    channel_pattern: str | None = None
    label_pattern: str | None = None
    classes: str | None = None  # names for the values of masks, or for the labels of objects
    task: str | None = None  # "regression" settles cells that could be numbers or marks

    @classmethod
    def of(cls, options: Options) -> "Layout":
        return cls(**{each.name: getattr(options, each.name) for each in fields(cls)})

    @property
    def names_columns(self) -> bool:
        return bool(self.path_column or self.label_column or self.split_column)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One image and what DATA says about it."""

    path: str  # relative to DATA; unique, unless a table gives one file conflicting labels
    source: ImageSource
    annotation: Annotation | None  # None if it is unlabelled
    part: Part | None = None  # as supplied
    subfolder: str | None = None  # the first folder below the class
    columns: Mapping[str, str] = field(default_factory=dict)  # the table's row, by header
    mask: ImageSource | None = None
    problem: str | None = None  # why it cannot be used, where that is known without opening it
    label_problem: str | None = None  # why its cell gave no annotation, as with "n/a" for a number

    @cached_property
    def label(self) -> str | None:
        """The annotation's canonical text."""
        return None if self.annotation is None else text_of(self.annotation)


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    entries: tuple[Entry, ...]
    labels_from: LabelSource | None
    how: str = ""  # where the labels were found, as a phrase of the description
    location: str | None = None  # absolute DATA; None for data from Python
    notes: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # the keys of every entry's `columns`
    label_columns: tuple[str, ...] = ()  # several, if each holds a number, or marks a label
    group_column: str | None = None
    notation: Notation = field(default_factory=Notation)
    kind_reason: str = ""  # why the labels are not taken for classes, where nobody said so
    flaws: tuple[Flaw, ...] = ()  # of boxes and masks; `notes` has a sentence on each
    coco_files: Mapping[str, StoredFile] = field(default_factory=dict)  # whose ids answers may use
    # Two more phrases of the description, which a task fills in.
    contents: str = ""  # instead of the number of classes
    task: str = ""

    @property
    def label_column(self) -> str | None:
        return self.label_columns[0] if len(self.label_columns) == 1 else None

    @cached_property
    def labels(self) -> list[str]:
        """Of each entry that has one, and no problem."""
        return [each.label for each in self.entries if each.label is not None and not each.problem]

    @cached_property
    def training(self) -> list[Entry]:
        """The usable, labelled entries outside a supplied test part. Only they decide anything."""
        usable = [e for e in self.entries if e.annotation is not None and not e.problem]
        held_out = "test" if any(entry.part == "test" for entry in usable) else "val"
        return [entry for entry in usable if entry.part != held_out] or usable

    @property
    def description(self) -> str:
        """How DATA was read, in a few sentences."""
        found = f"Found {counted(len(self.entries), 'image')}"
        if not (labels := set(self.labels)):
            return f"{found} with no labels."
        if legend := self.notation.legend:
            found += f" with {legend.kind} of {counted(len(legend.classes), 'class')}"
        else:
            found += " " + (self.contents or f"in {counted(len(labels), 'class')}")
        counts = Counter(entry.part for entry in self.entries)
        sizes = [f"{counts[part]:,} {part}" for part in get_args(Part) if counts[part]]
        split = f"The split is supplied as {', '.join(sizes)}" if len(sizes) > 1 else ""
        if self.how:
            found += f", {self.how}"
        return ". ".join(filter(None, [found, split, self.task])) + "."
