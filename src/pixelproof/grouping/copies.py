"""Copies: the same picture again, perhaps resized, recompressed, turned or mirrored."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.grouping.neighbours import nearest
from pixelproof.splits.linkage import average_linkage, joined, linked, members
from pixelproof.stats.ids import GroupIds
from pixelproof.stats.vectors import Vectors, standardised, unit_rows

Thumbnails = NDArray[np.uint8]  # (N, S, S, 3)

_FREQUENCIES = 12
_TONES = 6  # the mean and the deviation of each channel
_NEIGHBOURS = 24  # more than any picture has copies
_LIKELY = 0.01  # cosine distance between standardised spectra
_CERTAIN = 0.004  # between plain spectra; real copies are mostly under a tenth of this
_APART = 0.02  # a copy's distance, as a share of the distance to the last neighbour
_CROWDED = 0.02  # where that neighbour is this near, a thumbnail cannot tell copy from look-alike
_SAME_TONE = 3  # grey levels
_SAME_PIXEL = 24


@dataclass(frozen=True)
class Copies:
    certain: GroupIds  # fit to report as duplicates
    likely: GroupIds  # those and more, under other light too: fit to keep in one group


def signatures(blocks: Iterable[tuple[slice, Thumbnails]]) -> Vectors:
    """Each thumbnail's tones and coarse spectrum. Right-angle turns and mirrors change neither."""
    return np.concatenate([_signatures(each.astype(np.float32)) for _, each in blocks])


def _signatures(pixels: NDArray[np.float32]) -> Vectors:
    side, order = pixels.shape[1], np.arange(_FREQUENCIES, dtype=np.float32)
    basis = np.cos(np.pi * order[:, None] * (np.arange(side, dtype=np.float32) + 0.5) / side)
    grey = pixels @ np.array([0.299, 0.587, 0.114], dtype=np.float32)
    # A mirror only flips signs of the DCT; weighting by frequency keeps detail from drowning.
    spectrum = np.abs(basis @ grey @ basis.T) * np.hypot(order[:, None], order) / side**2
    rows, columns = np.triu_indices(_FREQUENCIES)
    straight, turned = spectrum[:, rows, columns], spectrum[:, columns, rows]
    channels = np.ascontiguousarray(pixels.reshape(len(pixels), -1, 3).transpose(0, 2, 1))
    tones = [channels.mean(axis=2), channels.std(axis=2)]
    return np.hstack([*tones, np.maximum(straight, turned), np.minimum(straight, turned)])


def find_copies(signature: Vectors, identical: GroupIds) -> Copies:
    """`identical` clusters the files with the same bytes, which are copies in any case."""
    _, first, spread = np.unique(identical, return_index=True, return_inverse=True)
    tones, spectra = signature[first, :_TONES], signature[first, _TONES:]
    if len(first) < 2:
        return Copies(identical, identical)
    near = nearest(unit_rows(spectra), _NEIGHBOURS)
    reach = near.distances[:, -1:]
    same_tone = np.all([abs(e[near.rows] - e[:, np.newaxis]) <= _SAME_TONE for e in tones.T], 0)
    stands_out = (near.distances < np.minimum(_CERTAIN, _APART * reach)) & (reach > _CROWDED)
    certain = linked(len(first), near.pairs(same_tone & stands_out))
    likely = average_linkage(standardised(spectra), near.pairs(near.distances < _LIKELY), _LIKELY)
    return Copies(certain[spread], joined(certain, likely)[spread])


def conflicts(
    copies: GroupIds, labels: GroupIds, thumbnails_at: Callable[[NDArray[np.intp]], Thumbnails]
) -> list[NDArray[np.intp]]:
    """Copies that stand the same way up under different labels.

    A turned copy may rightly have another label: direction can be the class.
    """
    mixed = (rows for rows in members(copies) if len(set(labels[rows])) > 1)
    alike = (same for rows in mixed for same in _same_way_up(rows, thumbnails_at(rows)))
    return [rows for rows in alike if len(set(labels[rows])) > 1]


def _same_way_up(rows: NDArray[np.intp], thumbnails: Thumbnails) -> Iterator[NDArray[np.intp]]:
    while len(rows):
        gaps = np.abs(thumbnails.astype(np.int16) - thumbnails[0])
        same = (gaps.mean(axis=(1, 2, 3)) <= _SAME_TONE) & (gaps.max(axis=(1, 2, 3)) <= _SAME_PIXEL)
        yield rows[same]
        rows, thumbnails = rows[~same], thumbnails[~same]
