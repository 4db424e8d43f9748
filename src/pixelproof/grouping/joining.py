"""Which names join the groups: every one that is an id, unless it cuts across the ids before it.

Throughout, `strata` is -1 for an image of a supplied test part, whose label must not be seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pixelproof.grouping.confirming import neighbour_test
from pixelproof.grouping.ids import Rank
from pixelproof.grouping.similarity import Similarity
from pixelproof.splits.leaks import shares_stratum
from pixelproof.splits.linkage import joined, successive_pairs
from pixelproof.stats.ids import GroupIds, Strata

FEWEST_IDS = 5  # fewer values are a coarse factor, unless they are said to be subjects
FEWEST_GUESSED = 10  # the same, where nothing says what they are
_GROUPS_LEFT = 0.8
_KAPPA_OF_NAMES = 0.3
_LARGE_SHARE, _IMAGES_IN_LARGE = 0.4, 0.1  # of a stratum; of all images


@dataclass(frozen=True, eq=False)
class Proposal:
    """The groups that one kind of name gives. An image without that name stands alone."""

    groups: GroupIds
    values: int  # how many different names there are
    rank: Rank = Rank.GUESS
    is_column: bool = False
    is_words: bool = False  # as the names of kinds are, where ids are codes


def join_names(
    proposals: Sequence[Proposal], similarity: Similarity, strata: Strata
) -> list[Proposal]:
    """Those that join the groups, the surest first."""
    groups, pairs = similarity.copies, similarity.nearest_outside(similarity.copies)
    tests = {each: neighbour_test(each.groups, pairs, strata) for each in proposals}
    confirmed = {each for each, test in tests.items() if test.confirms(len(tests))}
    telling = {each for each in proposals if tells_stratum(each.groups, strata)}

    # An id that goes with neither labels nor looks may be a counter, so it yields to a guess.
    doubtful = {each for each in proposals if each.rank is Rank.ID} - confirmed - telling
    ranks = {each: Rank.DOUBTFUL if each in doubtful else each.rank for each in proposals}

    def order(each: Proposal) -> tuple[float, ...]:
        # Someone recorded a column on purpose, where a part of a name is our guess.
        evidence = tests[each].log_likelihood_ratio
        return ranks[each], each not in telling, not each.is_column, -evidence

    accepted: list[Proposal] = []
    for each in sorted(proposals, key=order):
        if each.rank <= Rank.ID:
            joins = _id_fits(each, groups, strata, _fewest_values(each, ranks[each], strata))
        else:
            joins = each in confirmed and _guess_fits(each, groups, strata)
            # Its alike neighbours may be owed to a name before it, as an age's are to the patient.
            if joins and _count(groups) < _count(similarity.copies):
                joins = _is_shorter_name(each, accepted[-1], strata) or _gathers_alike(
                    each, groups, similarity, strata, len(confirmed)
                )
        if joins:
            accepted.append(each)
            groups = joined(groups, each.groups)
    return accepted


def chains(first: GroupIds, second: GroupIds) -> bool:
    """Whether two groupings cut across each other, so that joined they leave fewer than either."""
    return _count(joined(first, second)) < _GROUPS_LEFT * min(_count(first), _count(second))


def tells_stratum(groups: GroupIds, strata: Strata) -> bool:
    """Whether the images of a group tend to share their stratum."""
    return shares_stratum(successive_pairs(groups, strata >= 0), strata, _KAPPA_OF_NAMES)


def _fewest_values(proposal: Proposal, rank: Rank, strata: Strata) -> int:
    """With fewer, the name is a coarse factor."""
    if rank is Rank.GROUP or (rank is Rank.SUBJECT and not proposal.is_words):
        return 2
    if rank <= Rank.ID or (rank is Rank.DOUBTFUL and not proposal.is_column):
        return FEWEST_IDS
    # A few codes that each keep to one label are subjects. Cameras would serve every label.
    is_code = rank is Rank.GUESS and not (proposal.is_column and proposal.is_words)
    is_subject = _within_strata(proposal.groups, strata) and _is_fine(proposal.groups, strata)
    return FEWEST_IDS if is_code and is_subject else FEWEST_GUESSED


def _id_fits(proposal: Proposal, groups: GroupIds, strata: Strata, fewest: int) -> bool:
    together = joined(groups, proposal.groups)
    if proposal.rank is Rank.ASKED or _count(together) >= _GROUPS_LEFT * _count(groups):
        return True
    can_validate = groups_in_a_stratum(together, strata) > 1
    if chains(groups, proposal.groups):
        return can_validate and _count(together) >= FEWEST_IDS and _is_spread(together)
    return proposal.values >= fewest and (can_validate or proposal.rank < Rank.ID)


def _guess_fits(proposal: Proposal, groups: GroupIds, strata: Strata) -> bool:
    together = joined(groups, proposal.groups)
    return (
        proposal.values >= _fewest_values(proposal, proposal.rank, strata)
        and _count(together) < _count(groups)
        and not chains(groups, proposal.groups)
        and _is_spread(together)
        and groups_in_a_stratum(together, strata) >= 3  # two to validate with, and one to test
    )


def _is_shorter_name(proposal: Proposal, last: Proposal, strata: Strata) -> bool:
    """The nearest neighbours of 'cup6-090' share the pose too, but the thing is 'cup6'."""
    follows_a_guess = last.rank is Rank.GUESS and not last.is_column
    gathers = _count(joined(proposal.groups, last.groups)) == _count(proposal.groups)
    return follows_a_guess and gathers and _is_fine(proposal.groups, strata)


def _gathers_alike(
    proposal: Proposal, groups: GroupIds, similarity: Similarity, strata: Strata, tests: int
) -> bool:
    """Whether the groups that it gathers are alike in turn, as the clips of one patient are."""
    seen_first = np.argsort(strata < 0, kind="stable")
    rows = seen_first[np.unique(groups[seen_first], return_index=True)[1]]  # one of each group
    pairs = similarity.nearest_clusters(groups)
    return neighbour_test(proposal.groups[rows], pairs, strata[rows]).confirms(tests)


def _is_spread(groups: GroupIds) -> bool:
    return bool(2 * np.bincount(groups).max() <= len(groups))


def _is_fine(groups: GroupIds, strata: Strata) -> bool:
    """False if some groups hold much of a stratum, as a hospital's images do but no patient's."""
    cells, sizes = _cells(groups, strata)
    is_large = sizes > _LARGE_SHARE * np.bincount(strata[strata >= 0])[cells[0]]
    return bool(sizes[is_large].sum() <= _IMAGES_IN_LARGE * sizes.sum())


def _within_strata(groups: GroupIds, strata: Strata) -> bool:
    cells = _cells(groups, strata)[0]
    return bool(np.median(np.unique(cells[1], return_counts=True)[1]) == 1)


def groups_in_a_stratum(groups: GroupIds, strata: Strata) -> float:
    """In a typical one."""
    return float(np.median(np.unique(_cells(groups, strata)[0][0], return_counts=True)[1]))


def _cells(groups: GroupIds, strata: Strata) -> tuple[GroupIds, GroupIds]:
    """(2, M): each stratum and group that occur together. And (M,): their numbers of images."""
    seen = strata >= 0
    return np.unique([strata[seen], groups[seen]], axis=1, return_counts=True)


def _count(groups: GroupIds) -> int:
    return int(groups.max()) + 1
