"""How often test images have been scored. Each use that steers a choice flatters their score."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixelproof.folders import state_folder
from pixelproof.run.evidence import Usage


def record_test_use(questions: Sequence[str], settings: dict[str, Any]) -> Usage:
    """Count this use with the earlier ones that covered most of the same questions.

    A question is an image with its target. Each use is a file of their hashes, named for its
    settings. It holds no path or label.
    """
    folder = state_folder() / "looks"
    folder.mkdir(exist_ok=True)
    hashes = b"".join(hashlib.sha256(each.encode()).digest()[:8] for each in questions)
    images = np.unique(np.frombuffer(hashes, "<u8"))
    key = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
    images.tofile(folder / f"{key}.{uuid.uuid4().hex}")
    keys = [
        path.stem
        for path in folder.iterdir()
        if np.isin(images, np.fromfile(path, dtype="<u8")).mean() > 0.5
    ]
    return Usage(times=len(keys), settings=len(set(keys)))
