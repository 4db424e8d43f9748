from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.metrics import average_precision_score

import pixelproof
from pixelproof.data import as_source
from pixelproof.features.backbones import open_backbone
from pixelproof.features.extractor import Thumbnail
from pixelproof.features.patches import PatchFeatures
from pixelproof.features.runtime import open_session
from pixelproof.models import patch_head
from pixelproof.models.linear import linear_candidate
from pixelproof.models.patches import patch_candidate
from pixelproof.models.views import GridView
from pixelproof.tasks import learning_for
from pixelproof.tasks.multilabel.task import Multilabel

TALL = (70, 28)


def spotted(count, seed=0):
    """Tall blotches. Every second one has a small chequered spot in one of its five rows."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    coarse = rng.integers(60, 200, (count, 5, 2, 3), dtype=np.uint8)
    pictures = [np.array(Image.fromarray(each).resize(TALL[::-1])) for each in coarse]
    rows = rng.integers(5, size=count)
    for pixels, row in zip(pictures[1::2], rows[1::2], strict=True):
        pixels[14 * row + 3 : 14 * row + 11, 3:11] = 255 * (np.indices((8, 8, 1)).sum(0) // 2 % 2)
    return pictures, labels, rows


@pytest.fixture(scope="module")
def patches():
    return PatchFeatures(open_backbone("dinov2", size=TALL))


def test_a_tall_run_finds_a_small_spot_and_its_map_points_there(tmp_path):
    pictures, labels, _ = spotted(60)
    options = {"models": "patches:mobilenet", "size": 100, "split": "random", "test": False}
    run = pixelproof.train((pictures, labels), tmp_path / "run", **options)

    pictures, labels, rows = spotted(20, seed=1)
    assert run.model.size == (154, 70)
    assert [int(each.label) for each in run.predict(pictures)] == labels.tolist()
    maps = [run.model.explain(as_source(each)).regions[..., 1] for each in pictures[1::2]]
    peaks = np.array([each.max(axis=1).argmax() for each in maps])
    assert np.mean(abs(peaks - rows[1::2]) <= 1) >= 0.9


@pytest.mark.parametrize("head", ["patches", "grid"])
def test_the_regions_sum_to_the_outputs(head, patches, examples_of):
    examples = examples_of(*spotted(20)[:2])
    candidate = (
        patch_candidate(patches) if head == "patches" else linear_candidate([GridView(patches)])
    )
    result = candidate.cross_validate(examples)
    fitted, pixels = result.refit(), examples.images.features(Thumbnail(TALL))

    session = open_session(fitted.graph().SerializeToString())
    outputs, regions = session.run(["outputs", "regions"], {"pixels": pixels})

    np.testing.assert_allclose(regions.sum(axis=(1, 2)) + fitted.head.bias, outputs, atol=1e-3)
    held_out = result.regions(np.array([0]))[0].sum(axis=(0, 1))
    bias = result.models[examples.folds[0]].head.bias
    np.testing.assert_allclose(held_out + bias, result.outputs[0], atol=1e-3)


def test_a_folds_head_never_feels_the_labels_that_it_holds_out(patches, examples_of):
    examples = examples_of(*spotted(20)[:2])
    reduced, learning = patch_head.ReducedPatches(patches, examples), examples.folds != 0
    flipped = replace(examples, targets=np.where(learning, examples.targets, 1 - examples.targets))

    for recipe in patch_head.RECIPES:
        (fold, whole), (same, other) = (
            patch_head.fit_patch_heads(reduced, each, [learning, learning | True], recipe)
            for each in (examples, flipped)
        )
        np.testing.assert_allclose(fold.weights, same.weights, atol=1e-7)
        assert not np.allclose(whole.weights, other.weights, atol=1e-4)


def test_the_winning_recipe_trains_longer_where_that_helps(patches, examples_of, monkeypatch):
    examples = examples_of(*spotted(40)[:2])
    slow = replace(patch_head.RECIPES[0], rate=0.002)

    def validated(recipe):
        monkeypatch.setattr("pixelproof.models.patches.RECIPES", [recipe])
        return patch_candidate(patches).cross_validate(examples)

    short, long = validated(replace(slow, longer=None)), validated(slow)
    assert long.score < short.score
    assert long.learner.recipe.length == slow.longer  # the checks repeat what was validated
    assert validated(replace(slow, length=slow.longer, longer=1)).score == long.score


def test_the_gradient_is_pytorchs(examples_of):
    rng, recipe = np.random.default_rng(0), patch_head.RECIPES[0]
    examples = examples_of(*spotted(6)[:2])
    levels = rng.integers(-20, 20, (6, 5, 4), dtype=np.int8)
    descent = patch_head._AdamW(levels, examples, np.ones((6, 1), np.float32), recipe)
    descent._solution[:] = rng.normal(0, 0.3, (5, 2))

    solution = torch.tensor(descent._solution, requires_grad=True)
    scores = recipe.sharpness * torch.tensor(levels) / 8 @ solution[:-1]
    logits = scores.logsumexp(1) / recipe.sharpness + solution[-1]
    targets = torch.tensor(examples.targets)
    torch.nn.functional.cross_entropy(logits, targets, reduction="sum").backward()

    np.testing.assert_allclose(descent._gradient(np.arange(6)), solution.grad, atol=1e-4)


def test_tags_are_learned_from_one_patch_and_not_from_the_backgrounds(examples_of):
    rng, count = np.random.default_rng(0), 300
    tags, looks = rng.random((count, 4)) < 0.3, rng.normal(size=(4, 128))
    values = rng.normal(0, 0.7, (count, 1, 128)) + rng.normal(0, 0.7, (count, 64, 128))
    values[:, :4] += tags[..., np.newaxis] * looks  # each object fills one patch of the 64
    levels, learning = np.rint(8 * values).astype(np.int8), np.arange(count) < 150
    examples = examples_of(np.zeros((count, 1, 1, 3), np.uint8), np.arange(count) % 2)
    examples = replace(examples, targets=tags, objective=learning_for(Multilabel(tuple("abcd"))))

    shares = learning[:, np.newaxis].astype(np.float32)
    solution = patch_head._AdamW(levels, examples, shares, patch_head.RECIPES[0]).run()

    scores = (values[~learning] @ solution[:-1]).max(axis=1)
    assert average_precision_score(tags[~learning], scores) > 0.9
