from dataclasses import replace

import numpy as np
import pytest
import scipy.special
from drawings import write_classes
from scipy.stats import binomtest, norm

import pixelproof
from pixelproof.tasks.classification.catching import catching_threshold, supported_recall


def new_recalls(examples, share, shots=1):
    """The true recall of 300 thresholds, each set on a sample of normal log odds."""
    rng, recalls = np.random.default_rng(0), []
    for _ in range(300):
        wanted = np.repeat(rng.normal(2, 1.5, examples), shots)
        scores = np.concatenate([wanted, rng.normal(-2, 1, 200)])
        is_wanted = np.arange(len(scores)) < len(wanted)
        threshold = catching_threshold(scipy.special.expit(scores), is_wanted, share, examples)
        recalls.append(norm.sf(scipy.special.logit(threshold), 2, 1.5))
    return np.array(recalls)


@pytest.mark.parametrize(
    ("examples", "share", "shots"), [(59, 0.95, 1), (200, 0.9, 1), (40, 0.8, 5)]
)
def test_enough_examples_reach_the_share_with_95_percent_confidence(examples, share, shots):
    recalls = new_recalls(examples, share, shots)
    assert np.mean(recalls >= share) >= 0.92
    assert np.median(recalls) < share + 0.7 * (1 - share) + 0.01  # and no lower than it need be


@pytest.mark.parametrize("examples", [2, 4, 10])
def test_a_few_examples_reach_the_share_on_average(examples):
    assert new_recalls(examples, 0.95).mean() >= 0.94


@pytest.mark.parametrize("examples", [2, 3, 6])
def test_a_model_that_tells_all_apart_does_not_flag_all(examples):
    log_odds = np.r_[2.3, 4, 9, 16, 16, 16, np.random.default_rng(0).normal(-5, 0.7, 400)]
    probability, wanted = scipy.special.expit(log_odds), np.arange(406) < 6

    flagged = probability >= catching_threshold(probability, wanted, 0.95, examples)

    assert flagged[wanted].all()
    assert flagged[~wanted].mean() <= 0.05


@pytest.mark.parametrize(("caught", "total"), [(4, 4), (9, 10), (57, 59)])
def test_the_supported_recall_is_the_exact_one_sided_bound(caught, total):
    expected = binomtest(caught, total, alternative="greater").proportion_ci().low
    assert supported_recall(total, 1 - caught / total) == pytest.approx(expected)


def test_a_run_on_five_defects_says_what_they_can_and_cannot_show(tmp_path):
    data = write_classes(tmp_path / "data", {"good": 60, "defect": 5})

    run = pixelproof.train(data, tmp_path / "run", models="pixels", catch="defect=0.95")

    assert run.evidence["models"]["pixels"]["test"]["balanced_accuracy"] == 1
    assert run.record.metric.is_uninformative(run.record.model.test)
    assert run.record.metric.of(run.record.headline).low < 0.85
    promise = "With 5 independent examples of 'defect', we can only promise to catch 54.9%."
    assert f"{promise} To promise 95.0%, collect at least 54 more." in run.conclusion
    assert "More images of 'defect' would probably help" in run.conclusion
    run = replace(run, record=replace(run.record, nested=None))  # as where a network is chosen
    assert run.findings[0].statement.startswith("Balanced accuracy: anywhere from")
    later = pixelproof.evaluate(run, write_classes(tmp_path / "new", {"good": 9, "defect": 9}, 1))
    assert later["interval_held"] is None
    assert "too wide to compare with" in later["conclusion"]
