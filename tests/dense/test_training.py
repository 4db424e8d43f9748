from dataclasses import replace

import numpy as np
import pytest
import torch

from pixelproof import matrices
from pixelproof.data.labels.shapes.annotations import IGNORE, Legend, MaskRef, Objects
from pixelproof.dense.crops import CropSampler, ZoomingSampler
from pixelproof.dense.geometry import CELL, PATCH, Scale
from pixelproof.dense.losses import box_loss, mask_loss
from pixelproof.dense.network import CELL_WIDTH, BoxHead, Decoder, MaskHead, Trunk
from pixelproof.dense.presets import EFFORTS
from pixelproof.dense.scaling import choose_scale
from pixelproof.dense.training import Training
from pixelproof.dense.views import CROWD, TrainingImages, Truth, ViewStore, plan_views

CLASSES = ("ground", "square")
NATIVE = Scale(factor=1.0, least_side=1, most_side=1e6)


def patch_pixels(pixels):
    """In place of the encoder: features from which each patch's place can be checked."""
    rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
    means = pixels[..., 0].reshape(rows, PATCH, columns, PATCH).mean(axis=(1, 3), dtype=np.float32)
    return np.repeat(means[..., np.newaxis], 1536, axis=2)


def white_squares(kind, sizes, places):
    pictures, annotations = [], []
    for (width, height), place in zip(sizes, places, strict=True):
        mask = np.zeros((height, width), np.uint8)
        boxes = [[x, y, x + 50, y + 30] for x, y in place]
        for left, top, right, bottom in boxes:
            mask[top:bottom, left:right] = 1
        pictures.append(np.dstack([255 * mask] * 3))
        labels, size = ["square"] * len(boxes), (width, height)
        objects = Objects(labels=labels, boxes=boxes, ignored=np.zeros(len(boxes)), size=size)
        annotations.append(MaskRef.of(mask, CLASSES) if kind == "masks" else objects)
    return TrainingImages(pictures.__getitem__, annotations, Legend(kind=kind, classes=CLASSES))


def store_of(images, **effort):
    plans = plan_views(images, NATIVE, replace(EFFORTS["balanced"], **effort), seed=0)
    return ViewStore(images, plans, patch_pixels)


def marked_in(crop):
    if crop.truth.mask is not None:
        return crop.truth.mask == 1
    marked = np.zeros(crop.pixels.shape[:2], bool)
    for left, top, right, bottom in crop.truth.boxes.round().clip(0).astype(int):
        marked[top:bottom, left:right] = True
    return marked


@pytest.mark.parametrize("kind", ["masks", "boxes"])
def test_crops_keep_features_pixels_and_truth_together(kind, monkeypatch):
    """Through mirrored and zoomed views, the parts of a wide image, padding, flips and the disk."""
    monkeypatch.setattr(matrices, "MOST_IN_MEMORY", 0)
    sizes = [(1300, 330), (400, 350), (120, 90)]
    store = store_of(white_squares(kind, sizes, [[(1100, 40)], [(30, 260)], [(9, 40)]]))
    assert {view.plan.variant for view in store.views} == {0, 1, 2, 3}
    sampler = CropSampler(store, store.views, np.ones(len(store.views)), np.random.default_rng(0))
    shown = 0
    for crop in (sampler.draw() for _ in range(60)):
        is_white = crop.pixels[..., 0] > 127
        assert (is_white != marked_in(crop)).sum() < 170  # one outline
        if is_white.sum() > 500:
            shown += 1
            brightness = patch_pixels(crop.pixels)[..., 0].ravel()
            assert abs(np.corrcoef(brightness, crop.codes[..., 0].ravel())[0, 1]) > 0.5
    assert shown > 30  # though the squares cover a hundredth


@pytest.mark.parametrize("kind", ["masks", "boxes"])
def test_zoomed_crops_keep_pixels_and_truth_together(kind):
    sizes = [(1300, 330), (400, 350), (200, 150)]
    images = white_squares(kind, sizes, [[(1100, 40)], [(130, 160)], [(9, 40)]])
    store = store_of(images, most_views=1)
    weights = np.ones(len(store.views))
    sampler, areas = ZoomingSampler(store, store.views, weights, np.random.default_rng(0)), []
    for crop in (sampler.draw() for _ in range(60)):
        is_white = crop.pixels[..., 0] > 127
        assert is_white.shape == tuple(PATCH * sampler.grid)
        assert (is_white != marked_in(crop)).sum() <= 0.1 * is_white.sum() + 30
        areas.append(is_white.sum())
    assert len(set(areas)) > 30


def test_a_set_past_the_budget_keeps_its_rare_class():
    images = white_squares("boxes", [(140, 140)] * 100, [[]] * 99 + [[(20, 20)]])
    plans = plan_views(images, NATIVE, replace(EFFORTS["fast"], most_patches=1000), seed=0)
    assert len(plans) == 10
    assert 99 in {each.image for each in plans}


def test_sampled_pixels_get_the_logits_of_the_whole_mask():
    torch.manual_seed(0)
    head, cells = MaskHead(3), torch.randn(2, CELL_WIDTH, 4, 6)
    planes = torch.randn(2, 3, 4 * CELL, 6 * CELL)
    places = torch.cartesian_prod(torch.arange(4 * CELL), torch.arange(6 * CELL)).expand(2, -1, -1)
    whole = head(head.coarse(cells), planes)
    torch.testing.assert_close(head.at(cells, planes, places), whole.flatten(2))


@pytest.mark.parametrize("kind", ["masks", "boxes"])
def test_ignored_pixels_and_crowds_are_not_learned(kind):
    torch.manual_seed(0)
    cells = torch.randn(1, CELL_WIDTH, 8, 16, requires_grad=True)
    mask = np.zeros((8 * CELL, 16 * CELL), np.uint8)
    mask[10:30, 10:30], mask[:, 8 * CELL :] = 1, IGNORE
    boxes = np.array([[10, 10, 30, 30], [8 * CELL, 0, 16 * CELL, 8 * CELL]], np.float32)
    truths = [Truth(labels=np.array([1, CROWD]), boxes=boxes, mask=mask)]
    if kind == "masks":
        planes = torch.randn(1, 3, *mask.shape)
        mask_loss(MaskHead(2), cells, planes, truths, np.random.default_rng(0)).backward()
    else:
        box_loss(BoxHead(2), cells, truths).backward()
    is_learned = cells.grad[0].abs().sum(0) > 0
    assert is_learned[:, :8].all()
    assert not is_learned[:, 9:].any()


@pytest.mark.parametrize("kind", ["masks", "boxes"])
def test_one_seed_gives_one_decoder_and_held_out_views_play_no_part(kind):
    def weights(seed, held_out_place):
        images = white_squares(kind, [(84, 70)] * 2, [[(9, 9)], []])
        other = white_squares(kind, [(84, 70)], [held_out_place]).annotations
        images = replace(images, annotations=[images.annotations[0], *other])
        training = Training(store_of(images, most_views=1), images.legend, 3, seed)
        assert np.isfinite(list(training.run(np.array([1.0, 0.0]), 3))).all()
        return torch.cat([each.flatten() for each in training.decoder(1).parameters()])

    assert torch.equal(weights(0, []), weights(0, [(20, 20)]))
    assert not torch.equal(weights(0, []), weights(1, []))


@pytest.mark.parametrize("head", [MaskHead, BoxHead])
def test_the_mean_over_flips_undoes_each_flip(head):
    """A new decoder takes no notice of the flips, so a mirrored image gets the mirrored answer."""
    torch.manual_seed(0)
    decoder = Decoder(Trunk(8, torch.zeros(3), torch.full((3,), 255.0)), head(2)).eval()
    if head is MaskHead:
        decoder.head.local.weight.data.fill_(0.1)  # the pixels are not flipped, so nor is a kernel
    codes, pixels = torch.randn(1, 3, 5, 8), torch.randint(256, (1, 3 * PATCH, 5 * PATCH, 3))
    plain, mirrored = decoder(codes, pixels), decoder(codes.flip(2), pixels.flip(2))
    torch.testing.assert_close(mirrored[0].flip(3), plain[0])
    if head is BoxHead:
        left, top, right, bottom = mirrored[1].flip(3).unbind(1)
        torch.testing.assert_close(torch.stack([-right, top, -left, bottom], 1), plain[1])


def test_empty_images_lone_points_and_a_class_of_crowds_alone_can_be_learned_from():
    def points(labels, ignored):
        boxes = [[5, 5, 5, 5]] * len(labels)
        return Objects(labels=labels, boxes=boxes, ignored=ignored, size=(9, 9), are_points=True)

    annotations = [points([], []), points(["square"], [False]), points(["crowd"], [True])]
    legend = Legend(kind="points", classes=CLASSES)
    images = TrainingImages(lambda _: np.zeros((9, 9, 3), np.uint8), annotations, legend)
    plans = plan_views(
        images, choose_scale(annotations, legend, EFFORTS["fast"]), EFFORTS["fast"], 0
    )
    training = Training(ViewStore(images, plans, patch_pixels), legend, 2, seed=0)
    assert np.isfinite(list(training.run(np.ones(3), 2))).all()
