import io

import numpy as np
from drawings import texture
from PIL import Image

from pixelproof.data import resize
from pixelproof.grouping.copies import conflicts, find_copies, signatures
from pixelproof.matrices import blocks


def copies_among(images):
    thumbnails = np.stack([resize(np.asarray(image), 32) for image in images])
    return find_copies(signatures(blocks(thumbnails)), np.arange(len(images))).certain, thumbnails


def recompressed(image):
    buffer = io.BytesIO()
    image.resize((image.width // 2, image.height // 2)).save(buffer, "JPEG", quality=50)
    return Image.open(buffer)


def test_turned_resized_and_recompressed_photos_are_copies(shared_data):
    paths = sorted(shared_data.glob("photos/food/valid/*/*.jpg"))
    photos = [Image.open(path).convert("RGB") for path in paths]
    turned = [recompressed(each.transpose(number % 7)) for number, each in enumerate(photos)]

    clusters, _ = copies_among(photos + turned)

    assert len(set(clusters[: len(photos)])) == len(photos)
    assert (clusters[: len(photos)] == clusters[len(photos) :]).all()


def test_only_copies_that_stand_the_same_way_conflict():
    rng = np.random.default_rng(0)
    others = [texture(rng, 64) for _ in range(30)]
    images = [others[0], others[1][::-1], *others]
    labels = np.array([1, 1] + [0] * 30)

    clusters, thumbnails = copies_among(images)

    assert clusters[1] == clusters[3]
    assert [rows.tolist() for rows in conflicts(clusters, labels, thumbnails.__getitem__)] == [
        [0, 2]
    ]


def test_the_same_shape_in_another_colour_is_no_copy():
    rng = np.random.default_rng(0)
    others = [texture(rng) for _ in range(30)]
    clusters, _ = copies_among([others[0] + np.uint8([40, 0, 0]), *others])
    assert len(set(clusters)) == 31


def test_parts_before_a_fixed_camera_are_no_copies():
    rng = np.random.default_rng(0)
    scene = texture(rng, 256)
    shots = [np.roll(scene, rng.integers(-2, 3, 2), (0, 1)) for _ in range(60)]
    noisy = [(shot + rng.integers(0, 6, shot.shape)).astype(np.uint8) for shot in shots]
    assert len(set(copies_among(noisy)[0])) == 60
