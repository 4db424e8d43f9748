"""The shape of `evidence.json`: all that a run measured. Scores are fractions."""

from typing import Any, Literal, TypedDict

from pixelproof.stats.calibration import Bin
from pixelproof.stats.scores import Difference, Score

FORMAT = 1

GroupSource = Literal["pixels", "subfolders", "column", "pattern", "identical files"]


class DataRecord(TypedDict):
    location: str | None  # absolute; None for images in memory
    description: str
    notes: list[str]
    images: int


class SplitRecord(TypedDict):
    kind: Literal["by group", "supplied", "anew"]  # anew: the supplied one leaked too much to keep
    groups_from: GroupSource
    train_images: int
    train_groups: int
    test_images: int
    test_groups: int
    folds: int
    set_aside: dict[str, int]  # images, by reason
    swallowed: list[str]  # classes that lay mostly in one group, which had to be divided


class Comparison(TypedDict):
    """How far the chosen model is ahead of this one."""

    validation: Difference
    test: Difference | None


class ModelRecord(TypedDict):
    parameters: int
    seconds: float  # choosing its settings and fitting; shared features are timed in `seconds`
    validation: Score
    common_validation: Score  # on the images that every model held out: the basis of the choice
    test: Score | None
    chosen_ahead_by: Comparison | None
    details: dict[str, Any]


class ClassPart(TypedDict):
    images: int
    groups: int
    found: int  # of `images`, predicted rightly
    predicted: int  # images of any class that were given this label
    recall_interval: list[float] | None


class ClassRecord(TypedDict):
    name: str
    train_images: int
    train_groups: int
    test_images: int
    validation: ClassPart
    test: ClassPart | None


class Coverage(TypedDict):
    """The accuracy of the most confident share of the answers."""

    answered: float
    accuracy: float
    confidence: float


class Calibration(TypedDict):
    temperature: float
    bins: list[Bin]  # on validation
    coverage: list[Coverage]  # on validation
    validation_error: float
    test_error: float | None


class Unknown(TypedDict):
    threshold: float
    prototypes: int
    test_known: float | None


class Tally(TypedDict):
    caught: int
    missed: int
    false_alarms: int
    passed: int


class Catch(TypedDict):
    label: str
    share: float
    threshold: float
    validation: Tally
    test: Tally | None


class Shortcut(TypedDict):
    clue: str  # such as "image size"
    score: Score
    chance: float


class Suspect(TypedDict):
    path: str
    label: str
    suggested: str
    probability: float  # of `suggested`
    part: str


class CurvePoint(TypedDict):
    groups: int
    images: int
    score: Score


class Stress(TypedDict):
    condition: str
    score: Score
    change: Difference  # against the same images unaltered


class CorrectionCounts(TypedDict):
    relabelled: int
    dropped: int
    test_relabelled: int
    test_dropped: int


class Looks(TypedDict):
    """How often most of these test images have been scored, this run included."""

    times: int
    settings: int


class Measurements(TypedDict):
    format: int
    created: str
    classes: list[str]
    chosen: str
    models: dict[str, ModelRecord]
    random_split: Score
    subfolder_split: Score | None  # with whole subfolders held out, where they are too few to group
    data: DataRecord
    split: SplitRecord
    per_class: list[ClassRecord]
    calibration: Calibration
    unknown: Unknown
    catch: Catch | None
    shortcuts: list[Shortcut]
    suspects: list[Suspect]
    conflicts: list[list[str]]
    leaks: list[
        list[str]
    ]  # a training image that was set aside, then its relative in the test part
    learning_curve: list[CurvePoint]
    stress: list[Stress]
    corrections: CorrectionCounts
    looks: Looks | None
    seconds: dict[str, float]
    settings: dict[str, Any]
    versions: dict[str, str]


class Evidence(Measurements):
    conclusion: str
