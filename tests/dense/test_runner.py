import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data
from torchvision.ops import box_iou

from pixelproof.data import resize
from pixelproof.data.labels.shapes.annotations import Legend
from pixelproof.dense.encoder import Encoder, fit_projection
from pixelproof.dense.geometry import CODE_WIDTH, PATCH, Scale, Window, grid_of, resample
from pixelproof.dense.graph import dense_graph
from pixelproof.dense.network import BoxHead, Decoder, MaskHead, Trunk
from pixelproof.dense.runner import Runner
from pixelproof.features.parts import GraphParts
from pixelproof.features.registry import DINOV2
from pixelproof.features.weights import load_pretrained

CLASSES = ("a", "b", "c")
SCALE = Scale(factor=1.0, least_side=60, most_side=400)
PHOTO = data.astronaut()
STRIP = resize(PHOTO, (2 * PATCH, 131 * PATCH))  # five tiles, and four blocks


@pytest.fixture(scope="module")
def untrained():
    """By kind: a graph with random weights, whose answers are busy everywhere, and its runner."""
    # int8 would magnify the last digit of a sum.
    encoder = Encoder(load_pretrained(DINOV2.weights, None), int8=False)
    projection, made = fit_projection([encoder(resize(PHOTO, 154))]), {}

    def get(kind):
        if kind not in made:
            torch.manual_seed(0)
            trunk = Trunk(CODE_WIDTH, torch.full((3,), 128.0), torch.full((3,), 60.0))
            head = (MaskHead if kind == "masks" else BoxHead)(len(CLASSES))
            if kind == "masks":
                head.coarse.weight.data *= 20
                head.coarse.weight.data -= head.coarse.weight.data.mean(1, keepdim=True)
            else:
                head.outputs.bias.data = torch.tensor([0.0] * 5 + [-1.0] * 2)
                head.outputs.weight.data *= 10
            legend = Legend(kind=kind, classes=CLASSES)
            graph = dense_graph(encoder, projection, Decoder(trunk, head).eval(), SCALE, legend)
            parts = GraphParts(graph.SerializeToString())
            made[kind] = parts, Runner(parts, {e.key: e.value for e in graph.metadata_props})
        return made[kind]

    return get


def test_a_window_is_that_part_of_the_whole_resized_image():
    whole = Image.fromarray(PHOTO).resize((9 * PATCH, 7 * PATCH), Image.Resampling.BICUBIC)
    part = resample(PHOTO, (7, 9), Window(range(2, 7), range(3, 5)))
    expected = np.array(whole)[2 * PATCH :, 3 * PATCH : 5 * PATCH]
    np.testing.assert_allclose(part, expected, atol=2)


@pytest.mark.parametrize("size", [(1, 1), (63, 77), (91, 105), (5, 3000), (900, 700)])
def test_the_graph_resizes_to_the_runners_grid(untrained, size):
    images = np.zeros((1, size[1], size[0], 3), np.uint8)
    (pixels,) = untrained("masks")[0].run({"images": images}, ["pixels"])
    assert pixels.shape[1:3] == tuple(PATCH * n for n in grid_of(size, SCALE.factor_for(size)))


@pytest.mark.parametrize("turned", [False, True])
def test_a_mask_made_in_parts_is_the_plain_graphs(untrained, turned):
    image = np.ascontiguousarray(STRIP.swapaxes(0, 1)) if turned else STRIP
    parts, runner = untrained("masks")
    (expected,) = parts.run({"images": image[np.newaxis]}, ["mask"])[0]
    assert np.bincount(expected.ravel()).max() < 0.99 * expected.size
    assert np.mean(runner(image)[0].load(CLASSES) == expected) > 0.999


@pytest.mark.parametrize("kind", ["boxes", "points"])
def test_objects_found_in_parts_are_the_plain_graphs_and_have_no_cap(untrained, kind):
    parts, runner = untrained(kind)
    boxes, scores = parts.run({"images": STRIP[np.newaxis]}, ["boxes", "scores"])
    found = runner(STRIP)[0]
    assert len(scores) > 200
    assert abs(len(found.labels) - len(scores)) <= 2
    gaps = np.abs(found.boxes[:, np.newaxis] - boxes).max(axis=2).min(axis=1)
    assert np.mean(gaps < 0.1) > 0.99
    assert (found.boxes[:, :2] == found.boxes[:, 2:]).all() == (kind == "points")


def test_duplicates_are_suppressed_within_each_image_and_class_alone(untrained):
    image = resize(PHOTO, (98, 140))
    names = ["unclipped", "class_ids", "image_ids"]
    boxes, classes, images = untrained("boxes")[0].run({"images": np.stack([image] * 2)}, names)
    np.testing.assert_allclose(boxes[images == 0], boxes[images == 1], atol=1e-3)
    overlaps = box_iou(*[torch.from_numpy(boxes[images == 0])] * 2).fill_diagonal_(0).numpy()
    is_same_class = np.equal.outer(*[classes[images == 0]] * 2)
    assert overlaps[is_same_class].max() <= 0.5 < overlaps[~is_same_class].max()
