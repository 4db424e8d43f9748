import numpy as np
import pytest

from pixelproof.grouping.copies import Copies
from pixelproof.grouping.joining import Candidate, adopt, support
from pixelproof.grouping.similarity import similarity
from pixelproof.splits.linkage import numbered

PATIENT = np.arange(240) // 4
STRATA = PATIENT % 2


@pytest.fixture(scope="module")
def found():
    """Images of one patient are a little alike, and those of one visit more so."""
    rng, alone = np.random.default_rng(0), np.arange(240)
    stratum, patient, visit, own = rng.normal(size=(4, 240, 60)).astype(np.float32)
    vectors = stratum[STRATA] + 0.7 * patient[PATIENT] + 0.7 * visit[alone // 2] + own
    return similarity(vectors, Copies(alone, alone))


def as_columns(columns, is_id=False):
    return [Candidate(values, is_column=True, is_id=is_id) for values in columns]


def random_columns(rng):
    return [numbered(rng.integers(count, size=240).tolist()) for count in (2, 12, 60, 150)]


def test_the_expected_count_is_the_mean_over_shuffles_within_strata(found):
    rng, pairs = np.random.default_rng(0), found.nearest_outside(found.copies)
    values, counts = PATIENT // 3, []
    for _ in range(400):
        shuffled = values.copy()
        for stratum in range(2):
            shuffled[stratum == STRATA] = rng.permutation(values[stratum == STRATA])
        counts.append(support(shuffled, pairs, STRATA).observed)

    assert support(values, pairs, STRATA).expected == pytest.approx(np.mean(counts), rel=0.08)


def test_the_patient_is_chosen_over_the_visit_the_age_and_noise(found):
    rng = np.random.default_rng(1)
    age = numbered(rng.integers(20, 50, 60)[PATIENT].tolist())
    columns = [*random_columns(rng), np.arange(240) // 2, age, PATIENT]

    assert adopt(as_columns(columns), found, STRATA) == 6


@pytest.mark.parametrize("unseen", [0, 80])
def test_random_columns_are_not_adopted_even_if_they_follow_the_stratum(found, unseen):
    rng, adopted = np.random.default_rng(0), 0
    strata = np.where(np.arange(240) < unseen, -1, STRATA)
    for _ in range(100):
        columns = random_columns(rng)
        columns += [numbered((2 * each + STRATA).tolist()) for each in columns]
        adopted += adopt(as_columns(columns), found, strata) is not None

    assert adopted == 0


def test_an_id_needs_no_evidence_but_enough_groups(found):
    noise = random_columns(np.random.default_rng(0))

    assert adopt(as_columns(noise, is_id=True), found, STRATA) == 1
    assert adopt(as_columns([np.arange(240), STRATA], is_id=True), found, STRATA) is None


def test_the_object_is_chosen_over_the_object_in_one_pose():
    rng, alone = np.random.default_rng(0), np.arange(240)
    thing, pose, own = rng.normal(size=(3, 240, 60)).astype(np.float32)
    vectors = thing[alone // 6] + 1.5 * pose[alone // 2 % 3] + 0.5 * own
    names = [Candidate(alone // 2), Candidate(alone // 6)]

    assert adopt(names, similarity(vectors, Copies(alone, alone)), alone // 6 % 2) == 1
