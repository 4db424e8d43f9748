"""What the decoder is taught on a batch of crops."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from pixelproof.data.labels.shapes.annotations import IGNORE
from pixelproof.dense.geometry import CELL
from pixelproof.dense.network import BoxHead, MaskHead
from pixelproof.dense.views import CROWD, Truth

_PIXELS = 768  # sampled from a crop near its outlines, and as many from the rest
_PEAK_SHARE = 0.125  # of a box's sides: the deviations of the peak at its centre
_PEAK_LIMITS = 0.6 * CELL, 2.0 * CELL
_FINDING_WEIGHT, _PLACING_WEIGHT = 4, 2
_NOWHERE = np.array([[-999, -999, -990, -990]], np.float32)  # owns the cells of an empty crop


def mask_loss(
    head: MaskHead,
    cells: Tensor,
    planes: Tensor,
    truths: Sequence[Truth],
    random: np.random.Generator,
) -> Tensor:
    """Cross-entropy, and a Dice loss in which a rare class counts as much as a common one."""
    samples = [_sample_pixels(each.mask, random) for each in truths if each.mask is not None]
    places, labels, weights = _stacked(samples, cells.device)
    logits = head.at(cells, planes, places).float()  # (N, classes, P)
    entropy = functional.cross_entropy(logits, labels, reduction="none")
    wanted = functional.one_hot(labels, logits.shape[1]).transpose(1, 2) * weights[:, None]
    chances = logits.softmax(1)
    shared, true = (chances * wanted).sum((0, 2)), wanted.sum((0, 2))
    dice = 2 * shared / ((chances * weights[:, None]).sum((0, 2)) + true).clamp(min=1)
    is_present = true > 0
    dice_loss = ((1 - dice) * is_present).sum() / is_present.sum().clamp(min=1)
    return (entropy * weights).sum() / weights.sum().clamp(min=1) + dice_loss


def _sample_pixels(
    mask: NDArray[np.uint8], random: np.random.Generator
) -> tuple[NDArray[np.generic], ...]:
    """Places, their labels, and how many labelled pixels each stands for."""
    mask = np.ascontiguousarray(mask)
    is_near_outline = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > 0
    is_labelled = mask != IGNORE
    chosen, weights = np.zeros((2, _PIXELS), np.int64), np.zeros((2, _PIXELS), np.float32)
    for number, part in enumerate([is_near_outline, ~is_near_outline]):
        pool = np.flatnonzero(part & is_labelled)
        if len(pool):
            chosen[number], weights[number] = random.choice(pool, _PIXELS), len(pool) / _PIXELS
    labels = np.where(weights > 0, mask.ravel()[chosen], 0).astype(np.int64)
    return np.stack(np.divmod(chosen.ravel(), mask.shape[1]), 1), labels.ravel(), weights.ravel()


def box_loss(head: BoxHead, cells: Tensor, truths: Sequence[Truth]) -> Tensor:
    """A quality focal loss on a peak at each centre, and a GIoU loss on the boxes under it.

    Li et al. (2020), "Generalized Focal Loss". A peak is lowered where its box fits badly, so
    that the scores rank well-placed boxes first.
    """
    logits, boxes = (each.flatten(2).transpose(1, 2) for each in head(cells))  # (N, cells, ...)
    targets = [_assign_cells(each, cells.shape[2], cells.shape[3]) for each in truths]
    labels, peaks, true_boxes, shares, is_scored = _stacked(targets, cells.device)
    near = shares > 0
    misfit = generalized_box_iou_loss(boxes[near], true_boxes[near])
    quality = torch.ones_like(peaks)
    quality[near] = (1 - misfit.detach()).clamp(min=0) ** 0.5
    wanted = functional.one_hot(labels, logits.shape[2]) * (peaks * quality)[..., None]
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    focal = (entropy * (logits.sigmoid() - wanted).square()).sum(2)
    finding: Tensor = (focal * is_scored).sum() / peaks.sum().clamp(min=10)
    placing: Tensor = (misfit * shares[near]).sum() / shares.sum().clamp(min=1)
    return _FINDING_WEIGHT * finding + _PLACING_WEIGHT * placing


def _assign_cells(truth: Truth, rows: int, columns: int) -> tuple[NDArray[np.generic], ...]:
    """For each cell: its object's label, peak and box, its share of that box, and if it counts."""
    places = CELL * (np.indices((columns, rows), np.float32).T.reshape(-1, 2) + 0.5)  # x and y
    boxes, labels = truth.boxes, truth.labels
    is_shown = ((boxes[:, 2:] > 0) & (boxes[:, :2] < (CELL * columns, CELL * rows))).all(axis=1)
    crowds = boxes[is_shown & (labels == CROWD), np.newaxis]
    in_crowd = ((places >= crowds[..., :2]) & (places <= crowds[..., 2:])).all(axis=2).any(axis=0)
    boxes = np.r_[boxes[is_shown & (labels != CROWD)], _NOWHERE]
    labels = np.r_[labels[is_shown & (labels != CROWD)], 0]

    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    deviations = (_PEAK_SHARE * (boxes[:, 2:] - boxes[:, :2])).clip(*_PEAK_LIMITS)

    def along(axis: int, count: int) -> NDArray[np.float32]:
        """Squared distances in deviations, less the nearest cell's, so each peak reaches 1."""
        centre, deviation = centres[:, [axis]], deviations[:, [axis]]
        gaps = CELL * (np.arange(count, dtype=np.float32) + 0.5) - centre
        return np.asarray((gaps**2 - (centre % CELL - CELL / 2) ** 2) / deviation**2)

    squares = along(1, rows)[:, :, np.newaxis] + along(0, columns)[:, np.newaxis]
    squares = squares.reshape(len(boxes), -1)
    owners = squares.argmin(axis=0)
    peaks = np.exp(-squares.min(axis=0).clip(max=50) / 2)
    peaks[peaks < 0.05] = 0
    shares = peaks / np.sqrt(2 * np.pi * deviations.prod(axis=1) / CELL**2)[owners]
    relative = boxes[owners] - np.tile(places, 2)
    return labels[owners], peaks, relative, shares, ~in_crowd | (peaks > 0)


def _stacked(rows: Sequence[tuple[NDArray[np.generic], ...]], device: torch.device) -> list[Tensor]:
    return [torch.from_numpy(np.stack(each)).to(device) for each in zip(*rows, strict=True)]
