import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, signal
from skimage.measure import block_reduce

from pixelproof import pixels
from pixelproof.errors import InputError
from pixelproof.pixels import parse_matrix as rows

IMAGE = np.array([[6, 7, 5, 4, 6], [4, 5, 7, 0, 7], [7, 1, 6, 6, 3]])
J = np.array([[10, 0, 10, 0], [10, 0, 10, 0], [10, 10, 10, 10], [0, 0, 10, 60]])
SOBEL = pixels.parse_kernel("sobel-x")
SCIPY_MODES = {"zero": "constant"} | {
    name: name for name in ("reflect", "mirror", "nearest", "wrap")
}

seeds = st.integers(0, 2**32 - 1)
kernel_shapes = st.tuples(st.integers(1, 13), st.integers(1, 13))


@pytest.mark.parametrize("dtype", [int, np.uint8, np.float32])
def test_worked_examples(dtype):
    image = IMAGE.astype(dtype)
    convolved = rows("19 1 -11 2 -8 / 18 4 -8 -2 -10 / 7 1 5 -6 -12")
    assert_array_equal(pixels.convolve(image, SOBEL, border="zero"), convolved)
    assert_array_equal(pixels.correlate(image, SOBEL, border="zero"), -convolved)
    assert pixels.correlate(image, SOBEL, border="mirror")[0].tolist() == [0, -4, 16, -2, 0]
    assert_array_equal(
        256 * pixels.convolve(image, pixels.parse_kernel("binomial:5")),
        rows("670 900 882 767 586 / 790 1060 1078 958 714 / 585 770 822 757 541"),
    )
    laplacian = pixels.convolve(J.astype(dtype), pixels.parse_kernel("laplacian"), border="valid")
    assert laplacian.tolist() == [[-30, 20], [20, 0]]
    assert pixels.pool(J.astype(dtype)).tolist() == [[10, 10], [10, 60]]
    assert pixels.pool(J.astype(dtype), mode="average").tolist() == [[5, 5], [5, 22.5]]


def test_edges_scale_with_gain_and_ignore_offset_except_at_a_zero_border():
    image = IMAGE.astype(np.uint8)
    adjusted = 255 * pixels.adjust(image, gain=2, offset=10 / 255)
    extra = pixels.convolve(adjusted, SOBEL) - 2 * pixels.convolve(image, SOBEL)
    assert_allclose(extra, rows("30 0 0 0 -30 / 40 0 0 0 -40 / 30 0 0 0 -30"), atol=1e-4)


@pytest.mark.parametrize("border", SCIPY_MODES)
@given(seed=seeds, shape=kernel_shapes, separable=st.booleans(), as_bytes=st.booleans())
def test_correlate_agrees_with_scipy(border, seed, shape, separable, as_bytes):
    rng = np.random.default_rng(seed)
    size = (*rng.integers(4, 20, 2), rng.integers(1, 6))  # at times smaller than the kernel
    image = rng.integers(0, 256, size).astype(np.uint8 if as_bytes else float)
    kernel = rng.normal(size=shape)
    kernel = np.outer(kernel[:, 0], kernel[0]) if separable else kernel
    expected = ndimage.correlate(image.astype(float), kernel[..., None], mode=SCIPY_MODES[border])
    actual = pixels.correlate(image, kernel, border=border)
    assert_allclose(actual, expected, rtol=0, atol=0.02 if as_bytes else 1e-8)


@given(seed=seeds, shape=kernel_shapes)
def test_convolve_agrees_with_scipy_and_correlate_with_opencv(seed, shape):
    rng = np.random.default_rng(seed)
    image, kernel = rng.random((15, 19)), rng.normal(size=shape)
    for border, mode in [("zero", "same"), ("valid", "valid")]:
        expected = signal.convolve2d(image, kernel, mode)
        assert_allclose(pixels.convolve(image, kernel, border), expected, atol=1e-10)
    expected = cv2.filter2D(image, -1, kernel)
    assert_allclose(pixels.correlate(image, kernel, "mirror"), expected, atol=1e-10)


@pytest.mark.parametrize("border", pixels.BORDERS)
@given(seeds, kernel_shapes, st.integers(1, 4), st.none() | st.integers(0, 4), st.booleans())
def test_the_plain_and_tuned_paths_agree(border, seed, shape, stride, padding, in_colour):
    rng = np.random.default_rng(seed)
    image, kernel = rng.random((13, 16, 3) if in_colour else (13, 16)), rng.normal(size=shape)
    window = {"border": border, "stride": stride, "padding": None if border == "valid" else padding}
    tuned = pixels.convolve(image, kernel, **window)
    assert_allclose(pixels.plain_convolve(image, kernel, **window), tuned, atol=1e-10)
    row, column = (rng.integers(side) for side in tuned.shape[:2])
    products = pixels.products_at(image, kernel, row, column, flip=False, **window)
    expected = pixels.correlate(image, kernel, **window)[row, column]
    assert_allclose(products.total, expected, atol=1e-10)


@pytest.mark.parametrize(
    ("width", "side", "padding", "stride", "expected"),
    [(32, 5, 0, 1, 28), (32, 4, 0, 1, 29), (28, 7, 3, 1, 28), (64, 5, 0, 2, 30), (28, 3, 1, 2, 14)],
)
def test_output_size(width, side, padding, stride, expected):
    image, kernel = np.ones((width, width)), np.ones((side, side))
    assert pixels.convolve(image, kernel, stride=stride, padding=padding).shape == (expected,) * 2


def test_named_kernels_gradient_and_pooling_agree_with_other_libraries():
    image = np.random.default_rng(0).normal(size=(21, 30))
    blurred = pixels.convolve(image, pixels.parse_kernel("gaussian:2"), "reflect")
    assert_allclose(blurred, ndimage.gaussian_filter(image, 2, truncate=3), atol=1e-12)
    boxed = pixels.convolve(image, pixels.parse_kernel("box:5"), "reflect")
    assert_allclose(boxed, ndimage.uniform_filter(image, 5), atol=1e-12)
    sharpened = pixels.convolve(image, pixels.parse_kernel("sharpen"), "reflect")
    assert_allclose(sharpened, image - ndimage.laplace(image), atol=1e-12)
    edges = ndimage.generic_gradient_magnitude(image, ndimage.sobel, mode="nearest")
    assert_allclose(pixels.gradient_magnitude(image), edges)
    assert_allclose(pixels.pool(image, 4), block_reduce(image[:20, :28], 4, np.max))
    assert_allclose(pixels.pool(image, 3, stride=1), ndimage.maximum_filter(image, 3)[1:-1, 1:-1])


def test_signed_values_have_zero_at_mid_grey():
    assert pixels.centre_on_grey([-2, 0, 1], limit=2).tolist() == [0, 0.5, 0.75]
    assert pixels.centre_on_grey([0, 0]).tolist() == [0.5, 0.5]
    assert pixels.relu([-2, 0, 1]).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pixels.convolve(IMAGE, np.ones((5, 5)), border="valid"), "does not fit"),
        (lambda: pixels.convolve(IMAGE, SOBEL, border="same"), "Use one of"),
        (lambda: pixels.convolve(IMAGE, SOBEL, stride=0), "at least 1"),
        (lambda: pixels.convolve(IMAGE, SOBEL, "valid", padding=1), "adds no padding"),
        (lambda: pixels.convolve(IMAGE, [1, 0, -1]), "rows and columns"),
        (lambda: pixels.convolve(IMAGE * np.nan, np.ones((15, 15))), "NaN"),
        (lambda: pixels.parse_kernel("1 2 / 3"), "row 2: its length is 1"),
        (lambda: pixels.convolve(IMAGE, SOBEL, padding=100_000), "over the limit"),
        (lambda: pixels.products_at(IMAGE, SOBEL, 0, 0, padding=10**20), "over the limit"),
        (lambda: pixels.parse_kernel("1 x"), "not a number"),
        (lambda: pixels.parse_kernel(""), "Kernel is empty"),
        (lambda: pixels.parse_kernel("box:2.5"), "whole number"),
        (lambda: pixels.products_at(IMAGE, SOBEL, 3, 0), "rows 0..2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
