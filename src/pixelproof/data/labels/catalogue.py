"""The list of labelled images that DATA holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from pixelproof.data.names import Part
from pixelproof.data.storage.sources import ImageSource
from pixelproof.options import Options


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How the user overrides our reading of DATA."""

    class_level: int | None = None
    path_column: str | None = None
    label_column: str | None = None
    split_column: str | None = None
    channel_pattern: str | None = None

    @classmethod
    def of(cls, options: Options) -> "Layout":
        return cls(**{each.name: getattr(options, each.name) for each in fields(cls)})


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One image and what DATA says about it."""

    path: str  # relative to DATA; unique, unless a table lists one file under two labels
    source: ImageSource
    label: str
    part: Part | None = None  # as supplied
    subfolder: str | None = None  # the first folder below the class
    columns: Mapping[str, str] = field(default_factory=dict)  # the table's row, by header
    problem: str | None = None  # why it cannot be used, where that is known without opening it


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    location: str | None  # absolute DATA; None for images in memory
    entries: tuple[Entry, ...]
    classes: tuple[str, ...]  # in natural order
    description: str  # one sentence on how DATA was read
    notes: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # a table's headers
    group_column: str | None = None
