import numpy as np
import pytest
import tifffile

from pixelproof.data import as_source
from pixelproof.lessons.pictures import read_with_note

RAMP = np.arange(240, dtype=np.uint16).reshape(15, 16)


@pytest.mark.parametrize(
    ("values", "brightest", "note"),
    [
        (RAMP * 9, 255, "0 to 2151 became 0 to 255"),
        (RAMP * 256, 239, ""),
        (np.dstack([RAMP * 9] * 3), 8, ""),
    ],
    ids=["dim", "bright", "dark colour"],
)
def test_a_deep_picture_keeps_its_scale_or_says_that_it_did_not(tmp_path, values, brightest, note):
    tifffile.imwrite(tmp_path / "deep.tif", values)
    picture, said = read_with_note(as_source(tmp_path / "deep.tif"))
    assert picture.max() == brightest
    assert note in said
    assert bool(said) == bool(note)
