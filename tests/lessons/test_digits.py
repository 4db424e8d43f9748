import numpy as np
import pytest
from scipy.ndimage import center_of_mass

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
