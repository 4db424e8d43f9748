"""How often test images have been scored. Each use that steers a choice flatters their score."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixelproof.folders import state_folder
from pixelproof.run.evidence import Usage


def record_test_use(digests: Sequence[str], settings: dict[str, Any]) -> Usage:
    """Count this use with the earlier ones that covered most of the same images.

    Each use is a file of the images' hashes, named for its settings. It holds no path or label.
    """
    folder = state_folder() / "looks"
    folder.mkdir(exist_ok=True)
    images = np.unique(np.array([int(digest[:16], 16) for digest in digests], dtype="<u8"))
    key = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
    images.tofile(folder / f"{key}.{uuid.uuid4().hex}")
    keys = [
        path.stem
        for path in folder.iterdir()
        if np.isin(images, np.fromfile(path, dtype="<u8")).mean() > 0.5
    ]
    return Usage(times=len(keys), settings=len(set(keys)))
