from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixelproof import pixels
from pixelproof.errors import InputError


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1 0 / 0 -1", [[1, 0], [0, -1]]),
        ("1 / 9", [[1], [9]]),
        ("1/9", [[1 / 9]]),
        ("1/4 1/2 1/4", [[0.25, 0.5, 0.25]]),
        ("0 1/2 0;", [[0, 0.5, 0]]),
        ("1/9 2/9 / -1/3 0", [[1 / 9, 2 / 9], [-1 / 3, 0]]),
        ("0,25 0,25", [[0.25, 0.25]]),
        ("0,5\t1\r\n2\t3,5\r\n", [[0.5, 1], [2, 3.5]]),
        ("1,0,-1; 2,0,-2", [[1, 0, -1], [2, 0, -2]]),
        ("1,0\n0,-1", [[1, 0], [0, -1]]),
        ("1, 2 / 3, 4", [[1, 2], [3, 4]]),
        ("−1 –2\u00a0—3 1e−1", [[-1, -2, -3, 0.1]]),
        ("[[1, 2],\n [3, 4]]", [[1, 2], [3, 4]]),
    ],
)
def test_matrices_as_people_type_them(text, rows):
    assert pixels.parse_matrix(text).tolist() == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "Image is empty"),
        ("1 2\n3", "Image, row 2: its length is 1, but row 1's is 2"),
        ("1 2\n3 x", "Image, row 2: 'x' is not a number"),
        ("1 nan", "'nan' is not a number"),
        ("1,,2", "a number is missing"),
        ("1 2/3 4", "could end a row or make a fraction"),
        ("1 / 9\n1 / 9", "may mean a fraction"),
        ("0,25\n0,75", "row 1: 0,25 could be one number or two"),
        ("0.5 1\n0,25 1", "row 2: 0,25 could be one number or two"),
        ("-1,0, 1", "-1,0 could be one number or two"),
        ("0,25, 1\n0,125, -2", "0,25 could be one number or two"),
        ("1,000 2", "could be 1.000 or 1000"),
        ("1/0", "divides by zero"),
        ("1e999", "too large"),
    ],
)
def test_a_message_names_the_field_the_row_and_the_doubt(text, message):
    with pytest.raises(InputError, match=message):
        pixels.parse_matrix(text, "Image")


@pytest.mark.parametrize(
    ("text", "count", "numbers"),
    [
        ("2,-1,3,1", None, [2, -1, 3, 1]),
        ("0.5,5", None, [0.5, 5]),
        ("330,30", 2, [330, 30]),
        ("40, 120", 2, [40, 120]),
        ("0,5", 1, [0.5]),
        ("0,5; 1,5", None, [0.5, 1.5]),
        ("1/2,−1/4", 2, [0.5, -0.25]),
    ],
)
def test_lists(text, count, numbers):
    assert pixels.parse_numbers(text, "List", count) == numbers


def test_two_decimal_commas_are_never_taken_for_four_numbers():
    with pytest.raises(InputError, match="Weights takes 4 numbers, not 2"):
        pixels.parse_numbers("0,25 0,25", "Weights", 4)


@given(st.integers(-(10**6), 10**6), st.sampled_from([1, 2, 3, 4, 9, 10, 16, 256, 1000]))
def test_a_written_number_is_exact_or_is_marked(numerator, denominator):
    text = pixels.format_number(numerator / denominator)
    if text.startswith("≈"):
        np.testing.assert_allclose(float(text[1:]), numerator / denominator, rtol=5e-3)
    else:
        assert Fraction(text) == Fraction(numerator, denominator)
