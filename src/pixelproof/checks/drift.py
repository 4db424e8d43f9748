"""How new images differ from the training images, judged from a few numbers for each."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from pixelproof.splits.linkage import joined
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds, Rows
from pixelproof.stats.shift import Sample, excess_test, rank_test
from pixelproof.stats.vectors import Vectors, mean_and_deviation

FEWEST_GROUPS = 5
TAIL = 0.02  # of the training images
ANSWERS = "answers"

_FALSE_ALARMS = 0.005  # for each of the six aspects
_FOLDS = 5
_RIDGE = 1e-3  # of the features' total variance
# Images are one group if they are this close, against the usual gap between training groups.
_SAME_THING, _SAME_SHOT = 0.9, 0.3
_FADED = 0.75  # of the least among the training images


@dataclass(frozen=True)
class Measure:
    aspect: str
    lower: str | None  # what an image with less of it is; None if that is no drift
    higher: str


MEASURES = {
    "brightness": Measure("brightness", "darker", "brighter"),
    "contrast": Measure("contrast", "lower in contrast", "higher in contrast"),
    "sharpness": Measure("sharpness", "more blurred", "sharper or noisier"),
    "redness": Measure("colour", "greener", "redder"),
    "yellowness": Measure("colour", "bluer", "yellower"),
    "saturation": Measure("colour", "greyer", "more colourful"),
    "novelty": Measure("content", None, "less familiar in content"),
}
_ANSWER = Measure(ANSWERS, "lower", "higher")


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """Each array has a row for each image."""

    values: Mapping[str, Floats]  # by the keys of MEASURES
    answers: Mapping[str, Floats] = field(default_factory=dict)  # NaN where there is none
    features: Vectors
    named: GroupIds  # the groups that names give

    def take(self, rows: Rows) -> Self:
        return replace(
            self,
            values={key: each[rows] for key, each in self.values.items()},
            answers={key: each[rows] for key, each in self.answers.items()},
            features=self.features[rows],
            named=self.named[rows],
        )


@dataclass(frozen=True, kw_only=True)
class Change:
    """One measure of the new images, against that of the training images."""

    aspect: str
    measure: str
    training: float  # the median, or for an answer the mean
    new: float
    p_value: float  # allowing for the other tests of its aspect
    how: str | None  # such as "darker"; None if it has not clearly changed
    outliers: int | None  # if not the new images as a whole changed, the number that did


def tone_measures(signatures: Vectors) -> dict[str, Floats]:
    """From each channel's mean and deviation. Dimming changes only the brightness."""
    (red, green, blue), deviations = signatures[:, :3].T, signatures[:, 3:6]
    brightness = 0.299 * red + 0.587 * green + 0.114 * blue
    scale = np.maximum(brightness, 1)
    redness, yellowness = (red - green) / scale, ((red + green) / 2 - blue) / scale
    return {
        "brightness": brightness,
        "contrast": deviations.mean(axis=1) / scale,
        "redness": redness,
        "yellowness": yellowness,
        "saturation": np.hypot(redness, yellowness),
    }


def novelty(training: Vectors, groups: GroupIds, new: Vectors) -> tuple[Floats, Floats]:
    """For both, the share of an image's features that no mixture of training images gives, times
    its distance from their mean. Either alone misses some kinds of foreign image.

    A training image is judged without its own fold, so that it is as strange as a new one.
    """
    folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
    own, fresh = np.empty(len(training)), []
    for fold in np.unique(folds):
        held = folds == fold
        queries = np.vstack([training[held], new])
        basis, queries = (_scaled(each, training[~held]) for each in (training[~held], queries))
        gram = basis @ basis.T + _RIDGE * len(basis) * np.eye(len(basis))
        products = basis @ queries.T
        explained = (products * np.linalg.solve(gram, products)).sum(axis=0)
        lengths = np.linalg.norm(queries, axis=1).clip(min=1e-12)
        values = (1 - explained / lengths**2) * lengths
        own[held] = values[: held.sum()]
        fresh.append(values[held.sum() :])
    return own, np.mean(fresh, axis=0)


def _scaled(features: Vectors, like: Vectors) -> Floats:
    """Standardised as `like`, whose rows then have a length of about 1."""
    mean, deviation = mean_and_deviation(like)
    scale = (deviation + 0.01 * deviation.mean() + 1e-12) * np.sqrt(len(mean))
    return np.asarray((features - mean) / scale, dtype=float)


@dataclass(frozen=True, kw_only=True)
class Reference:
    """The training images."""

    images: Measurements
    split_groups: GroupIds  # which also hold look-alikes together
    is_coarse: bool  # whether the features tell only near copies from other images

    @cached_property
    def groups(self) -> GroupIds:
        return self.groups_of(self.images)

    def groups_of(self, images: Measurements) -> GroupIds:
        """By their names, and by being much closer than training images of different groups are.

        Angles would not do: all the images of a foreign kind point the same way.
        """
        from scipy.cluster.hierarchy import fcluster, linkage

        if len(images.named) < 2:
            return images.named
        tree = linkage(
            self._distances(images.features)[np.triu_indices(len(images.named), 1)], "average"
        )
        alike = fcluster(tree, self._radius, "distance")
        # Images that have lost their detail look alike, whatever they show.
        for key in images.values.keys() & {"brightness", "contrast", "sharpness"}:
            faded = np.flatnonzero(images.values[key] < _FADED * self.images.values[key].min())
            alike[faded] = -1 - faded
        return joined(images.named, alike)

    def changes(self, new: Measurements, groups: GroupIds) -> list[Change]:
        """`groups` are those of the new images."""
        keys = [key for key in MEASURES if key in new.values]
        given = [(key, MEASURES[key], self.images.values[key], new.values[key]) for key in keys]
        given += [(key, _ANSWER, self.images.answers[key], new.answers[key]) for key in new.answers]
        siblings = Counter(measure.aspect for _, measure, _, _ in given)
        changes = []
        for key, measure, old, fresh in given:
            samples = _without_gaps(old, self.groups), _without_gaps(fresh, groups)
            changes.append(_change(key, measure, *samples, siblings[measure.aspect]))
        return changes

    def oddness(self, new: Measurements) -> dict[tuple[str, str], Floats]:
        """By measure and way: how far each image lies out, against the training range."""
        found = {}
        for key, values in new.values.items():
            low, middle, high = np.quantile(self.images.values[key], [0.05, 0.5, 0.95])
            for how, sign in _ways(MEASURES[key]):
                found[key, how] = sign * (values - middle) / max(high - low, 1e-3)
        return found

    @cached_property
    def _radius(self) -> float:
        distances = self._distances(self.images.features)
        distances[self.split_groups[:, np.newaxis] == self.split_groups] = distances.max()
        share = _SAME_SHOT if self.is_coarse else _SAME_THING
        return share * float(np.median(distances.min(axis=1)))

    def _distances(self, features: Vectors) -> Floats:
        scaled = _scaled(features, self.images.features)
        lengths = np.square(scaled).sum(axis=1)
        squares = lengths[:, np.newaxis] + lengths - 2 * scaled @ scaled.T
        return np.asarray(np.sqrt(squares.clip(min=0)))


def _without_gaps(values: Floats, groups: GroupIds) -> Sample:
    has_value = ~np.isnan(values)
    return Sample(values[has_value], groups[has_value])


def _ways(measure: Measure) -> list[tuple[str, int]]:
    return [(how, sign) for how, sign in ((measure.lower, -1), (measure.higher, 1)) if how]


def _change(key: str, measure: Measure, old: Sample, new: Sample, siblings: int) -> Change:
    tests = list(_tests(measure, old, new))
    level = _FALSE_ALARMS / (len(tests) * siblings)
    # A shift of all the images says more than that of a few, unless the few alone would cause it.
    tests.sort(key=lambda test: test[0])
    whole = [test for test in tests if test[2] is None and test[0] < level]
    p_value, how, outliers = tests[0]
    if whole and outliers is not None and 2 * outliers > len(new.values):
        _, how, outliers = whole[0]
    is_clear = p_value < level and min(old.group_count, new.group_count) >= FEWEST_GROUPS
    training, now = (
        float(each.values @ each.weights) if measure is _ANSWER else each.quantile(0.5)
        for each in (old, new)
    )
    return Change(
        aspect=measure.aspect,
        measure=key,
        training=training,
        new=now,
        p_value=min(p_value * len(tests) * siblings, 1.0),
        how=how if is_clear else None,
        outliers=outliers if is_clear else None,
    )


def _tests(measure: Measure, old: Sample, new: Sample) -> Iterator[tuple[float, str, int | None]]:
    """Each one's p-value, the way in which it looks, and any number of outliers."""
    is_share = np.isin(np.append(old.values, new.values), (0, 1)).all()
    for how, sign in _ways(measure):
        before, now = (Sample(sign * each.values, each.groups) for each in (old, new))
        if is_share:
            yield excess_test(before, now, sign / 2), how, None
            continue
        yield rank_test(before, now), how, None
        if measure is not _ANSWER:
            limit = before.quantile(1 - TAIL)
            yield excess_test(before, now, limit), how, int((now.values > limit).sum())
