import base64
import io

import numpy as np
from PIL import Image

from pixelproof.data import as_source
from pixelproof.explorer.backend.previews import examples_of


def test_deep_images_are_previewed_on_one_shared_range():
    ramp = np.tile(np.arange(32, dtype=np.uint16), (32, 1))
    sources = {"dim": as_source(100 + 10 * ramp), "bright": as_source(100 + 40 * ramp)}

    urls = {each.label: each.pictures[0] for each in examples_of(sources.items())}

    files = {label: base64.b64decode(url.partition(",")[2]) for label, url in urls.items()}
    highest = {label: np.max(Image.open(io.BytesIO(file))) for label, file in files.items()}
    assert highest["bright"] > 240
    assert 50 < highest["dim"] < 80
