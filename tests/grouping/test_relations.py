"""Which training images a supplied test part gives away, on descriptors with known relations."""

import numpy as np

from pixelproof.grouping.copies import Copies
from pixelproof.grouping.relations import found_relations
from pixelproof.grouping.similarity import similarity

ROWS = np.arange(240)


def leaks(vectors, strata, test, named=None):
    found = similarity(vectors.astype(np.float32), Copies(ROWS, ROWS))
    blank = np.zeros((8, 8, 3), np.uint8)
    relations = found_relations(found, np.where(test, -1, strata), lambda row: blank, named)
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


def test_an_adopted_name_is_a_leak_only_if_it_tells_the_stratum():
    vectors, named, test = shots(1, 0), ROWS // 6, ROWS == 0

    assert leaks(vectors, named % 2, test, named) == {1, 2, 3, 4, 5}
    assert leaks(vectors, ROWS % 2, test, named) == set()
