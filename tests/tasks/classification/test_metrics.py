import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from pixelproof.tasks.classification.metrics import paired_difference, score


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.choice(4, 200, p=[0.6, 0.25, 0.1, 0.05])
    predicted = np.where(rng.random(200) < 0.7, labels, rng.integers(0, 4, 200))

    result = score(labels, predicted, np.arange(200))

    assert result.metrics["accuracy"].value == pytest.approx(accuracy_score(labels, predicted))
    assert result.metrics["balanced_accuracy"].value == pytest.approx(
        balanced_accuracy_score(labels, predicted)
    )


@pytest.mark.parametrize(("right", "total"), [(3, 3), (0, 5), (64, 67), (500, 1000)])
def test_lone_images_get_wilsons_interval(right, total):
    predicted = (np.arange(total) >= right).astype(int)
    expected = binomtest(right, total).proportion_ci(method="wilson")

    interval = score(np.zeros(total, int), predicted, np.arange(total)).metrics["accuracy"].interval

    assert interval == pytest.approx([expected.low, expected.high])


def test_a_perfect_score_on_three_groups_stays_wide_however_many_images():
    groups = np.repeat([0, 1, 2], 50)
    assert score(groups, groups, groups).metrics["balanced_accuracy"].interval[0] < 0.45


def test_a_perfect_score_reaches_exactly_one():
    labels = np.repeat([0, 1], [40, 3])
    assert score(labels, labels, np.arange(43)).metrics["balanced_accuracy"].interval[1] == 1


def simulated_part(rng, groups_per_class, recalls):
    """Groups of 1 to 8 images, each group with its own chance of being right."""
    group_labels = np.repeat(np.arange(len(recalls)), groups_per_class)
    mean = np.array(recalls)[group_labels]
    chance = rng.beta(mean, 1 - mean)
    groups = np.repeat(np.arange(len(mean)), rng.integers(1, 9, len(mean)))
    labels = group_labels[groups]
    right = rng.random(len(groups)) < chance[groups]
    return labels, np.where(right, labels, (labels + 1) % len(recalls)), groups


@pytest.mark.parametrize(
    ("groups_per_class", "recalls", "most"),
    [
        ([20, 20, 20], [0.9, 0.8, 0.7], 0.98),
        ([40, 10], [0.85, 0.6], 0.98),
        ([12] * 6, [0.93] * 6, 0.98),
        ([30, 30, 3], [0.9, 0.9, 0.7], 1),
        ([100, 3], [0.98, 0.5], 1),
    ],
)
def test_the_interval_covers_the_truth(groups_per_class, recalls, most):
    rng = np.random.default_rng(0)
    scores = [score(*simulated_part(rng, groups_per_class, recalls)) for _ in range(1000)]

    low, high = np.array([each.metrics["balanced_accuracy"].interval for each in scores]).T

    assert 0.92 <= np.mean((low <= np.mean(recalls)) & (np.mean(recalls) <= high)) <= most


def test_equal_models_are_rarely_said_to_differ():
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(30), 6)
    labels = groups % 2
    claims = 0
    for _ in range(400):
        first, second = (labels ^ (rng.random(30) < 0.3)[groups] for _ in range(2))
        low, high = paired_difference(labels, first, second, groups).interval
        claims += low > 0 or high < 0
    assert claims / 400 <= 0.06


def test_a_lead_counts_once_for_each_group():
    labels = np.arange(120) // 60
    worse = np.where(np.arange(120) < 30, 1, labels)

    assert paired_difference(labels, labels, worse, np.arange(120)).interval[0] > 0
    assert paired_difference(labels, labels, worse, np.arange(120) // 30).interval[0] < 0
