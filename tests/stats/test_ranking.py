import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics

from pixelproof.stats.ranking import Ranking, f1, rate
from pixelproof.stats.sampling import Sampling


def statistics(positive, scores):
    ranking, flagged = Ranking(positive, scores), scores > 0.5
    return [
        ranking.auroc(),
        ranking.average_precision(),
        f1(positive, flagged),
        rate(~flagged, ~positive),
    ]


def by_scikit_learn(positive, scores, weights):
    options = {"sample_weight": weights}
    return [
        metrics.roc_auc_score(positive, scores, **options),
        metrics.average_precision_score(positive, scores, **options),
        metrics.f1_score(positive, scores > 0.5, **options),
        metrics.recall_score(positive, scores > 0.5, pos_label=False, **options),
    ]


def test_values_and_influences_agree_with_scikit_learn_even_with_ties():
    rng = np.random.default_rng(0)
    positive = rng.random(40) < 0.3
    scores, weights = np.round(rng.normal(positive, 1), 1), np.ones(40)
    found, expected = statistics(positive, scores), by_scikit_learn(positive, scores, weights)

    assert [each.value for each in found] == pytest.approx(expected)
    for image in range(0, 40, 5):
        nudged = by_scikit_learn(positive, scores, weights + 1e-6 * (np.arange(40) == image))
        slopes = (np.array(nudged) - expected) / 1e-6
        assert [each.influence[image] for each in found] == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize(
    ("positives", "negatives", "apart"), [(20, 60, 1.5), (40, 40, 2.5), (10, 100, 2)]
)
def test_intervals_cover_the_truth_where_a_groups_images_score_alike(positives, negatives, apart):
    rng, covered = np.random.default_rng(0), []
    share = positives / (positives + negatives)
    quantiles = norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    whole = np.concatenate(
        [quantiles[:: round(5 / share)] + apart, quantiles[:: round(5 / (1 - share))]]
    )
    is_positive = np.arange(len(whole)) < len(quantiles[:: round(5 / share)])
    truth = [each.value for each in statistics(is_positive, whole)]
    for _ in range(1000):
        groups = np.repeat(np.arange(positives + negatives), 3)
        positive, shared = groups < positives, rng.normal(0, 0.8, groups.max() + 1)
        scores = apart * positive + shared[groups] + rng.normal(0, 0.6, len(groups))
        sampling = Sampling(groups, positive.astype(int))
        estimates = [sampling.estimate(each) for each in statistics(positive, scores)]
        covered.append(
            [e.low <= value <= e.high for e, value in zip(estimates, truth, strict=True)]
        )

    assert (np.mean(covered, axis=0) >= 0.92).all(), np.mean(covered, axis=0)
    assert (np.mean(covered, axis=0) <= 0.985).all(), np.mean(covered, axis=0)


def test_a_perfect_ranking_of_three_positives_stays_wide():
    positive = np.arange(100) < 3
    estimate = Sampling(np.arange(100), positive.astype(int)).estimate(
        Ranking(positive, positive).auroc()
    )
    assert (estimate.value, estimate.low) == (1, pytest.approx(0.44, abs=0.01))
