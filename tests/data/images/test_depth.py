import json

import imagecodecs
import numpy as np
import pytest

from pixelproof.data import DecodeOptions, UnreadableImage, as_source, decode, read_image, survey
from pixelproof.errors import InputError


def sensor(level, seed=0, shape=(32, 32)):
    return np.random.default_rng(seed).normal(level, level / 20, shape).astype(np.uint16)


def reading_of(images):
    return survey([as_source(image) for image in images], DecodeOptions()).decoding


def test_brightness_survives_training_and_lone_prediction(encode):
    fitted = reading_of([encode(sensor(level, n)) for n, level in enumerate([1000, 2000] * 6)])
    stored = DecodeOptions.from_json(json.loads(json.dumps(fitted.to_json())))

    def predicted(level):
        source = as_source(encode(sensor(level, 99)))
        return decode(source, survey([source], stored).decoding)

    assert stored == fitted
    assert predicted(1000).mean() < 50 < 180 < predicted(2000).mean()
    assert predicted(1000).std() > 5


def test_hot_and_dead_pixels_do_not_move_the_range():
    images = [sensor(1000, seed) for seed in range(4)]
    clean = reading_of(images).value_range
    for image in images:
        image[3:5, 4:6], image[20, 9], image[7, 7] = 65535, 1350, 0

    np.testing.assert_allclose(reading_of(images).value_range, clean, rtol=0.02)


def test_a_small_bright_cell_is_not_taken_for_hot_pixels():
    image = sensor(100, shape=(300, 300))
    image[50:55, 50:55] = 3000

    assert reading_of([image]).value_range[0][1] == 3000


def test_one_saturated_image_does_not_move_the_range_but_a_rare_class_does():
    images = [sensor(200, seed) for seed in range(100)]

    assert reading_of([*images, np.full((8, 8), 65535, np.uint16)]).value_range[0][1] < 300
    assert reading_of(images + [sensor(3000)] * 3).value_range[0][1] > 3000


def test_each_channel_has_its_own_range_and_keeps_its_low_byte():
    image = np.dstack([sensor(100), sensor(1000), sensor(30000)])
    content = imagecodecs.png_encode(image)

    decoding = reading_of([content])

    extremes = [(plane.min(), plane.max()) for plane in image.transpose(2, 0, 1)]
    np.testing.assert_allclose(decoding.value_range, extremes, rtol=0.1)
    assert decode(as_source(content), decoding).std(axis=(0, 1)).min() > 20


def test_a_given_range_is_linear_and_clips():
    image = np.array([[-5, 0, 1, 4, 9, np.nan, np.inf]], np.float32)

    assert read_image(image, (0, 4))[0, :, 0].tolist() == [0, 0, 64, 255, 255, 0, 255]
    assert read_image(image, [(0, 1), (0, 4), (1, 2)])[0, 2].tolist() == [255, 64, 0]


@pytest.mark.parametrize("value_range", [(5, 5), (9, 1), (0, np.inf), (1, 2, 3), "ab", []])
def test_a_useless_range_is_refused(value_range):
    with pytest.raises(InputError, match="low below high"):
        read_image(sensor(100), value_range)


def test_only_read_image_stretches_an_image_alone():
    image = read_image(sensor(500))

    assert (image.min(), image.max()) == (0, 255)
    assert np.ptp(read_image(np.full((4, 4), 7, np.uint16))) == 0
    with pytest.raises(UnreadableImage, match="learned from 8-bit"):
        decode(as_source(sensor(500)), DecodeOptions())


def test_a_model_of_8_bit_images_takes_a_deep_photo_but_no_sensor_values(photo):
    decoding = reading_of([photo])
    deep_photo, twelve_bit = as_source(photo * np.uint16(257)), as_source(sensor(2000))

    found = survey([deep_photo, twelve_bit], decoding)

    assert found.decoding == decoding
    assert "learned from 8-bit" in found.facts[1].reason
    np.testing.assert_array_equal(decode(deep_photo, decoding), photo)


def test_a_model_of_sensor_values_refuses_other_scales(photo, encode):
    decoding = reading_of([sensor(1000), sensor(2000)])

    for image in (encode(photo), sensor(2000) * 16, sensor(2000) / 4095):
        with pytest.raises(UnreadableImage, match=r"deeper images|another scale"):
            decode(as_source(image), decoding)
    np.testing.assert_array_equal(decode(as_source(photo), decoding), photo)  # already read


def test_a_model_of_deep_photos_takes_8_bit_ones(photo, encode):
    decoding = reading_of([np.linspace(0, 65535, 300).astype(np.uint16).reshape(10, 10, 3)])

    np.testing.assert_array_equal(decode(as_source(encode(photo)), decoding), photo)


def test_a_16_bit_export_among_photos_is_not_stretched(photo):
    dim = photo // 2
    decoding = reading_of([photo, dim * np.uint16(257)])

    np.testing.assert_array_equal(decode(as_source(dim * np.uint16(257)), decoding), dim)
