"""The options of `train`, defined once.

The command line, the Python keywords, a run's stored settings and the command that repeats a run
are all made from these fields. `audit` and `evaluate` take some of them.
"""

import math
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from pixelproof.errors import InputError

# The panels of --help
READING, MODELS, SCORE = "Reading DATA", "Models", "Splitting and scoring"
COMPUTING, OUTPUT = "Computing", "Output"
SMALLEST_SIZE, LARGEST_SIZE = 8, 2048


@dataclass(frozen=True)
class OptionInfo:
    help: str  # of a switch that is on by default: what turning it off does
    panel: str | None = None  # its heading in --help
    metavar: str | None = None
    shown_default: str | None = None
    choices: tuple[str, ...] = ()
    parse: Callable[[Any], Any] = lambda value: value
    envvar: str | None = None
    changes_score: bool = True
    repeated: bool = True  # whether the command that repeats a run gives it


def _option(default: Any, *about: Any, **more: Any) -> Any:
    return field(default=default, metadata={"info": OptionInfo(*about, **more)})


def _names(value: str | Sequence[str | int]) -> tuple[str, ...] | None:
    """
    >>> _names("pixels, dinov2")
    ('pixels', 'dinov2')
    """
    items = value.split(",") if isinstance(value, str) else value
    return tuple(filter(None, (str(item).strip() for item in items))) or None


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(
            f"models and net take text, not a {type(value).__name__}. To score a model of your "
            "own, train it on the table from pixelproof.split, and give its answers to "
            "pixelproof.score."
        )
    return value


def _model_names(value: Any) -> tuple[str, ...] | None:
    several = isinstance(value, list | tuple | set)
    return _names([_text(each) for each in value] if several else _text(value))


def _absolute(path: str | Path) -> str:
    return str(Path(path).absolute())


def _class_and_share(value: str | Sequence[Any]) -> tuple[str, float]:
    """
    >>> _class_and_share("defective=0.95")
    ('defective', 0.95)
    """
    pair: Sequence[Any] = value.rpartition("=")[::2] if isinstance(value, str) else value
    label, number = pair
    problem = InputError(
        f"--catch is {value!r}. Give a class and a share above 0 and up to 1, as in defective=0.95."
    )
    try:
        share = float(number)
    except ValueError:
        raise problem from None
    if not label or not 0 < share <= 1:
        raise problem
    return label, share


def parse_threshold(value: float | str) -> tuple[float, str | None]:
    """
    >>> parse_threshold("defective=0.3"), parse_threshold(1.2)
    ((0.3, 'defective'), (1.2, None))
    """
    name, _, number = str(value).rpartition("=")
    if not re.fullmatch(r"\s*\d*\.?\d+(e-?\d+)?\s*", number) or not float(number):
        raise InputError(f"--threshold is {value!r}. Give a number above 0, as in 0.3 or cat=0.3.")
    return float(number), name or None


def length_and_unit(text: str) -> tuple[float, str]:
    """
    >>> length_and_unit("0,5 µm"), length_and_unit("2mm/px")
    ((0.5, 'um'), (2.0, 'mm'))
    """
    plain = text.strip().lower().replace("µ", "u").replace("μ", "u").replace(",", ".")
    found = re.fullmatch(r"(\d*\.?\d+(?:e-?\d+)?) *([a-z]{1,7})(?:/px|/pixel)?", plain)
    if not found or not float(found[1]):
        raise InputError(f"--pixel-size is {text!r}. Give a length with its unit, as in 0.5um.")
    return float(found[1]), found[2]


@dataclass(frozen=True, kw_only=True)
class Options:
    task: str | None = _option(
        None,
        "What the labels mean: classification, multilabel, regression, anomaly, segmentation or "
        "detection.",
        MODELS,
        "NAME",
        "from the labels",
    )
    good: str | None = _option(
        None, "Learn from this class alone, and flag all else as an anomaly.", MODELS, "CLASS"
    )
    pixel_size: str | None = _option(
        None,
        "The width of one pixel, to give a segmentation's areas in real units.",
        MODELS,
        "0.5um",
        changes_score=False,
    )
    preset: str = _option(
        "balanced",
        "How long to search. balanced takes about twice as long as fast. best also fine-tunes, "
        "which can take an hour without a GPU.",
        MODELS,
        choices=("fast", "balanced", "best"),
    )
    time_limit: float | None = _option(
        None,
        "Search as the preset best does, but stop after about this many minutes.",
        MODELS,
        "MINUTES",
        repeated=False,
    )
    models: tuple[str, ...] | None = _option(
        None,
        "Any of dummy, pixels, knn, forest, mobilenet, dinov2, dinov2-base, convnext, timm:NAME, "
        "kernel, patches, grid, ensemble, mlp, cnn, tiny, deep, finetune and finetune:BACKBONE; "
        "for masks and boxes, decoder and finetune.",
        MODELS,
        "A,B",
        "the preset's",
        parse=_model_names,
    )
    net: str | None = _option(None, "A network of your own to train.", MODELS, "SPEC", parse=_text)
    size: int | None = _option(
        None, "The image size in pixels, instead of the preset's.", MODELS, "N"
    )
    epochs: int | None = _option(None, "The most epochs that a network trains for.", MODELS, "N")
    weights: str | None = _option(
        None,
        "A folder of pretrained weights, instead of a download.",
        COMPUTING,
        "DIR",
        parse=_absolute,
        envvar="PIXELPROOF_WEIGHTS",
        changes_score=False,
    )
    groups: str | None = _option(
        None,
        "Which images show the same subject, and so must not be split between training and "
        "testing. Give folder, a table's column, a regular expression on the path, time:30s for "
        "EXIF times, or pixels to go by appearance alone.",
        SCORE,
        "folder|COLUMN|REGEX",
        "found from the data",
    )
    group_precision: str | None = _option(
        None,
        "The precision at which images are compared. Set it to get the same split on any device.",
        SCORE,
        shown_default="int8 if that is accurate enough",
        choices=("int8", "fp32"),
        changes_score=False,
    )
    split: str = _option(
        "related",
        "related keeps related images together. random does not, and is only for comparing with "
        "published scores.",
        SCORE,
        choices=("related", "random"),
    )
    split_like: str | None = _option(
        None, "Reuse that run's groups and test set.", SCORE, "RUN", parse=_absolute
    )
    positive: str | None = _option(
        None, "Set this class against the rest, and give its sensitivity.", SCORE, "CLASS"
    )
    catch: tuple[str, float] | None = _option(
        None,
        "With two classes, set the threshold to catch this share of one.",
        SCORE,
        "CLASS=0.95",
        parse=_class_and_share,
    )
    false_alarms: float | None = _option(
        None, "The share of good images that an anomaly model may flag.", SCORE, "SHARE", "0.05"
    )
    stress: bool = _option(
        False,
        "Also test under other lighting, blur and JPEG compression.",
        SCORE,
        changes_score=False,
    )
    test: bool = _option(True, "Do not score the test set yet.", SCORE)
    seed: int = _option(0, "Changes the folds and networks, but not the test set.", SCORE, "N")
    device: str | None = _option(
        None,
        "Where to compute.",
        COMPUTING,
        "cpu|cuda|mps",
        "the fastest",
        changes_score=False,
        repeated=False,
    )
    ray: str | None = _option(
        None,
        "Compute features with Ray: start it here, or join a cluster.",
        COMPUTING,
        "local|ADDRESS",
        changes_score=False,
        repeated=False,
    )
    cache: bool = _option(
        True, "Recompute features.", COMPUTING, changes_score=False, repeated=False
    )
    pictures: bool = _option(
        True, "Keep your images out of the report.", OUTPUT, changes_score=False
    )
    corrections: str | None = _option(
        None, "Images to relabel or drop.", READING, "CSV", parse=_absolute
    )
    channels: tuple[str, ...] | None = _option(
        None, "Up to three channels to use, if images have more.", READING, "A,B,C", parse=_names
    )
    channel_pattern: str | None = _option(
        None,
        "For one file per channel: the channel's part of the name, as in '_w(\\d)'.",
        READING,
        "REGEX",
    )
    classes: str | None = _option(
        None, "Names the values or colours of masks.", READING, "0=soil,255=crop"
    )
    class_level: int | None = _option(None, "Which folder level names the classes.", READING, "N")
    label_pattern: str | None = _option(
        None, "Takes each label from the file's name, as in '^([a-z]+)_'.", READING, "REGEX"
    )
    path_column: str | None = _option(None, "A table's column of file names.", READING, "COLUMN")
    label_column: str | None = _option(
        None,
        "A table's column of labels, or its 0/1 or numeric columns as A,B,C.",
        READING,
        "COLUMN",
    )
    split_column: str | None = _option(None, "A table's train/val/test column.", READING, "COLUMN")

    @classmethod
    def parse(cls, layout: Any = None, **given: Any) -> Self:
        """From values as a user gives them. A `Layout` holds several of them in one object."""
        if unknown := given.keys() - INFO.keys():
            raise TypeError(f"There is no option {min(unknown)!r}. Use {', '.join(INFO)}.")
        values = [*(asdict(layout).items() if layout else ()), *given.items()]
        return cls(**{name: INFO[name].parse(each) for name, each in values if each is not None})

    def __post_init__(self) -> None:
        for name, info in INFO.items():
            if info.choices and (value := getattr(self, name)) not in (None, *info.choices):
                raise InputError(
                    f"There is no {name} named {value!r}. Use {' or '.join(info.choices)}."
                )
        if self.split == "random" and self.groups:
            raise InputError("--split random ignores groups. Leave out either it or --groups.")
        if self.split_like and (self.groups or self.split == "random"):
            raise InputError("--split-like brings its own groups. Leave out --groups and --split.")
        if self.size is not None and not SMALLEST_SIZE <= self.size <= LARGEST_SIZE:
            raise InputError(
                f"--size is {self.size}. Use {SMALLEST_SIZE} to {LARGEST_SIZE} pixels."
            )
        if self.false_alarms is not None and not 0 < self.false_alarms <= 0.5:
            raise InputError(
                f"--false-alarms is {self.false_alarms:g}. Give a share above 0 and up to 0.5, as "
                "in 0.05 for 5%."
            )
        if self.pixel_size is not None:
            length_and_unit(self.pixel_size)
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"--epochs is {self.epochs}. Use 1 or more.")
        if self.time_limit is not None and not 0 < self.time_limit < math.inf:
            raise InputError(f"--time-limit is {self.time_limit:g}. Give the minutes, as in 20.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed is {self.seed}. Use a number from 0 to {2**31 - 1}.")

    @property
    def weights_folder(self) -> Path | None:
        return None if self.weights is None else Path(self.weights)

    def chosen(self) -> dict[str, Any]:
        """The values that differ from their defaults."""
        return {name: value for name, value in asdict(self).items() if value != _DEFAULTS[name]}

    def repeated(self) -> dict[str, Any]:
        """Those of them that repeat a run, on this machine or another."""
        return {name: value for name, value in self.chosen().items() if INFO[name].repeated}


INFO: dict[str, OptionInfo] = {each.name: each.metadata["info"] for each in fields(Options)}
_DEFAULTS = {each.name: each.default for each in fields(Options)}


def as_arguments(values: dict[str, Any]) -> str:
    """Options as they are typed in a shell, where a default needs no words.

    >>> as_arguments({"models": ("a", "b"), "catch": ("a cat", 0.9), "test": False})
    "--models a,b --catch 'a cat=0.9' --no-test"
    """
    words = []
    for name, value in values.items():
        if value is None or value == _DEFAULTS[name]:
            continue
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            parts = value if isinstance(value, tuple) else [value]
            words += [f"--{flag}", ("=" if name == "catch" else ",").join(map(str, parts))]
    return shlex.join(words)
