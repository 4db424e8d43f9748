import hashlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pixelproof.grouping.relations import divide_dominant
from pixelproof.splits.folds import NEVER_HELD_OUT, make_folds
from pixelproof.splits.leaks import LeakedPair
from pixelproof.splits.parts import keep_supplied, split_by_group

grouped_images = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 25)), min_size=2, max_size=150
)


def digests(count):
    return [hashlib.sha256(bytes(number)).hexdigest() for number in range(count)]


@given(grouped_images)
def test_no_group_straddles_and_every_class_keeps_training_groups(images):
    labels, groups = np.array(images).T

    test = split_by_group(labels, groups, digests(len(labels)))

    assert not set(groups[test]) & set(groups[~test])
    for label in set(labels):
        had = len(set(groups[labels == label]))
        assert len(set(groups[(labels == label) & ~test])) >= min(had, 2)


@given(grouped_images, st.integers(0, 5))
def test_folds_keep_groups_whole_and_never_hold_out_a_lone_group(images, seed):
    labels, groups = np.array(images).T

    folds = make_folds(labels, groups, seed)

    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    for label in set(labels):
        if len(set(groups[labels == label])) == 1:
            assert (folds[labels == label] == NEVER_HELD_OUT).all()
    assert (folds == make_folds(labels, 100 - groups, seed)).all()


def test_the_test_part_is_a_fifth_of_each_class_and_mostly_stays_put():
    labels = np.random.default_rng(0).choice(3, 660, p=[0.7, 0.25, 0.05])

    before = split_by_group(labels[:600], np.arange(600), digests(600))
    after = split_by_group(labels, np.arange(660), digests(660))

    assert np.abs(np.bincount(labels[:600], before) - np.bincount(labels[:600]) / 5).max() <= 0.5
    assert after[:600][before].mean() > 0.9


def leaks_from(rows):
    return [LeakedPair(train=row, test=0, kind="overlap") for row in rows]


def test_a_supplied_split_is_given_up_when_a_stratum_loses_over_half():
    strata, test = np.zeros(8, int), np.arange(8) == 0

    assert set(keep_supplied(strata, test, leaks_from([1, 2, 3])).reasons) == {1, 2, 3}
    assert keep_supplied(strata, test, leaks_from([1, 2, 3, 4])) is None


def test_a_group_that_holds_a_stratum_is_divided_but_two_clips_are_not():
    strata = np.repeat([0, 1], 10)
    clips = np.array([2] * 10 + [1] * 7 + [0] * 3)

    groups, divided = divide_dominant([clips], np.arange(20), strata)

    assert divided == [0]
    assert len(set(groups[:10])) == 10
    assert len(set(groups[10:])) == 2
