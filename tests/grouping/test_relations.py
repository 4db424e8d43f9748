"""Which training images a supplied test part gives away, on descriptors with known relations."""

import numpy as np

from pixelproof.grouping.copies import Copies
from pixelproof.grouping.relations import relate
from pixelproof.grouping.similarity import similarity

ROWS = np.arange(240)


def leaks(vectors, strata, test):
    found = similarity(vectors.astype(np.float32), Copies(ROWS, ROWS))
    blank = np.zeros((8, 8, 3), np.uint8)
    relations = relate(found, np.where(test, -1, strata), lambda row: blank)
    return {each.train for each in relations.leaks}


def shots(size, spread):
    """Things with `size` shots each."""
    things, noise = np.random.default_rng(0).normal(size=(2, 240, 200))
    return things[ROWS // size] + spread * noise


def test_other_shots_of_a_tested_thing_are_leaks_and_nothing_else_is():
    test = (ROWS < 40) & (ROWS % 4 == 0)
    assert leaks(shots(4, 0.6), ROWS // 4 % 2, test) == set(ROWS[:40]) - set(ROWS[test])


def test_repeats_are_leaks_unless_they_are_one_scene_under_any_label():
    vectors, test = shots(20, 0.25), ROWS % 5 == 0

    assert leaks(vectors, ROWS // 20 % 2, test) == set(ROWS[~test])
    assert leaks(vectors, np.random.default_rng(1).integers(2, size=240), test) == set()


def test_a_few_look_alikes_share_a_group_but_stay_in_training():
    vectors, test = shots(1, 0), ROWS % 2 == 0
    vectors[:16] = shots(2, 0.85)[:16]
    found = similarity(vectors.astype(np.float32), Copies(ROWS, ROWS))

    relations = relate(found, np.where(test, -1, 0), lambda row: np.zeros((8, 8, 3), np.uint8))

    assert np.array_equal(relations.groups[:16:2], relations.groups[1:16:2])
    assert relations.related.max() == 239
    assert relations.leaks == []
