import numpy as np
import pytest

from pixelproof.grouping.confirming import neighbour_test
from pixelproof.grouping.copies import Copies
from pixelproof.grouping.ids import Rank
from pixelproof.grouping.joining import Proposal, join_names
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


def joining(columns, found, strata=STRATA, rank=Rank.GUESS, is_column=True):
    """The positions of the columns that join the groups."""
    proposals = [Proposal(each, each.max() + 1, rank, is_column) for each in columns]
    return [proposals.index(each) for each in join_names(proposals, found, strata)]


def random_columns(rng):
    return [numbered(rng.integers(count, size=240).tolist()) for count in (2, 12, 60, 150)]


def test_the_expected_count_is_the_mean_over_shuffles_within_strata(found):
    rng, pairs = np.random.default_rng(0), found.nearest_outside(found.copies)
    values, counts = PATIENT // 3, []
    for _ in range(400):
        shuffled = values.copy()
        for stratum in range(2):
            shuffled[stratum == STRATA] = rng.permutation(values[stratum == STRATA])
        counts.append(neighbour_test(shuffled, pairs, STRATA).observed)

    assert neighbour_test(values, pairs, STRATA).expected == pytest.approx(
        np.mean(counts), rel=0.08
    )


def test_the_patient_is_chosen_over_the_visit_the_age_and_noise(found):
    rng = np.random.default_rng(1)
    age = numbered(rng.integers(20, 50, 60)[PATIENT].tolist())
    columns = [*random_columns(rng), np.arange(240) // 2, age, PATIENT]

    assert joining(columns, found)[-1] == 6


@pytest.mark.parametrize("unseen", [0, 80])
def test_random_columns_are_not_adopted_even_if_they_follow_the_stratum(found, unseen):
    rng, adopted = np.random.default_rng(0), 0
    strata = np.where(np.arange(240) < unseen, -1, STRATA)
    for _ in range(100):
        columns = random_columns(rng)
        columns += [numbered((2 * each + STRATA).tolist()) for each in columns]
        adopted += len(joining(columns, found, strata))

    assert adopted == 0


def test_an_id_needs_no_evidence_but_enough_groups(found):
    noise = random_columns(np.random.default_rng(0))

    assert joining([noise[1]], found, rank=Rank.ID) == [0]
    assert joining([noise[0], STRATA, np.arange(240) % 6], found, rank=Rank.ID) == []


def test_of_two_ids_that_cross_the_one_that_goes_with_the_labels_is_kept(found):
    assert joining([np.arange(240) % 30, np.arange(240) // 4 % 8], found, rank=Rank.ID) == [1]


def test_the_object_is_chosen_over_the_object_in_one_pose():
    rng, alone = np.random.default_rng(0), np.arange(240)
    thing, pose, own = rng.normal(size=(3, 240, 60)).astype(np.float32)
    vectors = thing[alone // 6] + 1.5 * pose[alone // 2 % 3] + 0.5 * own
    names = [alone // 2, alone // 6]

    found = similarity(vectors, Copies(alone, alone))

    assert joining(names, found, alone // 6 % 2, is_column=False)[-1] == 1


def test_the_age_does_not_join_patients_of_whom_most_have_one_image():
    rng, alone = np.random.default_rng(0), np.arange(240)
    patient = numbered(np.where(alone < 100, alone // 4, alone).tolist())
    look, own = rng.normal(size=(2, 240, 60)).astype(np.float32)
    found = similarity(look[patient] + own, Copies(alone, alone))
    age = numbered(rng.integers(20, 90, 240)[patient].tolist())

    assert joining([age, patient], found, patient % 2) == [1]
