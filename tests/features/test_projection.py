import numpy as np

from pixelproof.features.projection import IntegerProjection


def test_the_integer_product_is_numpys_even_at_the_ends_of_the_range():
    rng = np.random.default_rng(0)
    codes = rng.choice(np.array([-127, 0, 127], np.int8), (3, 5, 64))
    matrix = rng.choice([-1, 0.3, 1], (64, 16)).astype(np.float32) / 500
    mean = rng.normal(0, 20, 64).astype(np.float32)

    projection = IntegerProjection(mean, matrix, levels=40)

    np.testing.assert_allclose(projection.matrix, matrix, atol=np.abs(matrix).max() / 100)
    expected = (40 * (codes - mean) @ projection.matrix).clip(-128, 127)
    np.testing.assert_allclose(projection(codes), expected, atol=0.51)
