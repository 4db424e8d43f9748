from itertools import combinations

import numpy as np
import pytest
from drawings import augmented, scene
from PIL import Image, ImageDraw

from pixelproof.grouping.overlap import Keypoints, align
from pixelproof.grouping.overlap_search import FIRST_TRIES, find_overlaps


def overlap(first, second, in_place):
    return align(first, second, in_place=in_place) is not None


def view(image):
    return Keypoints.of(np.array(image))


@pytest.mark.parametrize(
    "alter",
    [
        augmented,
        lambda image: image.crop((0, 60, 170, 240)),
        lambda image: image.crop((20, 0, 200, 240)).resize((200, 220)),
        lambda image: image.rotate(90).crop((40, 40, 200, 200)).resize((500, 500)),
    ],
    ids=["augmented", "cropped", "stretched", "turned and enlarged"],
)
def test_an_altered_copy_overlaps_its_original_and_no_other(alter):
    first, second = (scene(np.random.default_rng(seed)) for seed in range(2))

    assert overlap(view(alter(first)), view(first), in_place=False)
    assert not overlap(view(alter(first)), view(second), in_place=True)


def test_a_fixed_scene_with_another_thing_in_it_does_not():
    rng = np.random.default_rng(0)
    first = scene(rng)
    second = first.copy()
    second.paste(scene(rng).crop((0, 0, 120, 120)), (60, 60))

    assert not overlap(view(first), view(second), in_place=True)


def test_the_same_frame_counts_only_if_asked():
    image = scene(np.random.default_rng(0))
    dimmer = view(image.point(lambda level: 0.7 * level))

    assert overlap(view(image), dimmer, in_place=True)
    assert not overlap(view(image), dimmer, in_place=False)


@pytest.mark.parametrize("size", [(50, 50), (1, 900), (3000, 2)])
def test_a_blank_or_thin_image_overlaps_nothing(size):
    blank = view(Image.new("RGB", size))
    assert not overlap(blank, view(scene(np.random.default_rng(0))), in_place=True)


def search(images):
    looked_at, pairs = [], np.arange(len(images)).reshape(-1, 2)

    def pictures(row):
        looked_at.append(row)
        return np.array(images[row])

    is_close, test = np.zeros(len(pairs), bool), np.zeros(len(images), bool)
    return find_overlaps(pairs, is_close, pictures, test), looked_at


def test_a_clean_set_is_given_up_after_a_few_pairs():
    found, looked_at = search([scene(np.random.default_rng(seed)) for seed in range(60)])
    assert (len(found), len(looked_at)) == (0, 2 * FIRST_TRIES)


def test_parts_of_one_design_in_any_pose_are_not_related():
    design = scene(np.random.default_rng(0))
    ImageDraw.Draw(design).ellipse((-60, -60, 300, 300), outline="black", width=65)

    found, _ = search([design.rotate(7 + 17 * turn, Image.BICUBIC) for turn in range(20)])

    assert len(found) == 0


def test_a_tile_that_shares_only_a_corner_with_a_test_tile_is_found():
    grain = np.random.default_rng(0).integers(0, 256, (110, 110, 3), np.uint8)
    whole = np.array(Image.fromarray(grain).resize((520, 520), Image.BICUBIC))
    tiles = [whole[y : y + 190, x : x + 190] for y in (0, 162, 324) for x in (0, 162, 324)]
    pairs, test = np.array(list(combinations(range(9), 2))), np.arange(9) == 0

    found = find_overlaps(pairs, np.zeros(len(pairs), bool), tiles.__getitem__, test)

    assert not overlap(view(tiles[0]), view(tiles[4]), in_place=True)  # too little to align
    assert set(found.ravel()) == {0, 1, 3, 4}
