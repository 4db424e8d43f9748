import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_dilation, center_of_mass
from skimage.morphology import skeletonize

from pixelproof.data import load_idx
from pixelproof.lessons import digits
from pixelproof.nets.storage import load_network
from pixelproof.nets.training import channels_first, predict_scores


def test_the_shipped_network_reads_mnist_and_centring_leaves_mnist_as_it_is(shared_data):
    images, labels = load_idx(shared_data / "mnist")["test"]
    scores = predict_scores(load_network(digits.WEIGHTS), channels_first(images))
    assert (scores.argmax(1).numpy() != labels).sum() == pytest.approx(78, abs=2)

    moved = [np.pad(image, ((3, 60), (41, 0))) for image in images[:200]]
    restored = np.array([digits.like_mnist(image) for image in moved])
    assert (restored == images[:200]).all(axis=(1, 2)).mean() > 0.9
    assert np.abs([np.subtract(center_of_mass(image), 14) for image in restored]).max() < 0.7


def in_ballpoint(image, random):
    """An MNIST digit's centre line, two pixels wide on a shaded, grainy page with a speck."""
    large = np.asarray(Image.fromarray(image).resize((280, 280), Image.Resampling.BICUBIC))
    line = np.pad(binary_dilation(skeletonize(large > 110), np.ones((2, 2))), ((20, 60), (90, 30)))
    line[8:10, 8:10] = True
    page = np.linspace(150, 240, line.shape[1]) * (1 - 0.6 * line)
    return np.dstack([(page + random.normal(0, 3, line.shape)).clip(0, 255).astype(np.uint8)] * 3)


def test_thin_lines_are_read_as_well_as_thick_ones_in_either_polarity(shared_data):
    images, labels = (part[:40] for part in load_idx(shared_data / "mnist")["test"])
    random, network = np.random.default_rng(0), load_network(digits.WEIGHTS)
    photos = [in_ballpoint(image, random) for image in images]
    photos[::2] = [255 - photo for photo in photos[::2]]  # chalk on a board
    for pictures in (photos, [np.dstack([image] * 3) for image in images]):
        inputs = np.array([digits.like_mnist(digits.ink_of(picture)) for picture in pictures])
        answers = predict_scores(network, channels_first(inputs)).argmax(1).numpy()
        assert (answers == labels).mean() >= 0.9


def test_a_sheet_is_found_on_a_desk_and_a_shadow_is_not_taken_for_one(shared_data):
    images, labels = (part[:20] for part in load_idx(shared_data / "mnist")["test"])
    random, network = np.random.default_rng(0), load_network(digits.WEIGHTS)

    def on_desk(image):
        sheet = Image.fromarray(in_ballpoint(image, random)).convert("RGBA")
        sheet = sheet.rotate(random.uniform(-8, 8), Image.Resampling.BILINEAR, expand=True)
        grain = 70 + 15 * np.sin(np.arange(640) / 5) + random.normal(0, 5, (520, 640))
        desk = Image.fromarray(grain.astype(np.uint8)).convert("RGB")
        desk.paste(sheet, tuple(random.integers(-20, 110, 2).tolist()), sheet)
        return np.asarray(desk)

    def in_shadow(image):
        photo = in_ballpoint(image, random)
        photo[:, : random.integers(150, 300)] //= 2
        return photo

    for photograph in (on_desk, in_shadow):
        inputs = np.array([digits.like_mnist(digits.ink_of(photograph(each))) for each in images])
        answers = predict_scores(network, channels_first(inputs)).argmax(1).numpy()
        assert (answers == labels).mean() >= 0.8, photograph


def test_a_blank_page_has_no_ink():
    assert not digits.ink_of(np.full((50, 60, 3), 200, np.uint8)).any()
