"""Images and labels that NumPy saved as arrays, as MedMNIST and Keras ship them."""

import io
import posixpath
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.labels.catalogue import Catalogue, Layout
from pixelproof.data.labels.memory import read_memory
from pixelproof.data.names import part_named, some_of, words
from pixelproof.data.storage.archives import require_modest_zip
from pixelproof.data.storage.sources import StoredFile
from pixelproof.errors import InputError

_LABEL_WORDS = frozenset(("y", "label", "labels", "target", "targets"))


def is_array_file(path: str) -> bool:
    return path.lower().endswith((".npy", ".npz"))


def read_arrays(files: Mapping[str, StoredFile]) -> Catalogue:
    """Each part has a stack of images and a label for each, such as x_train and y_train."""
    arrays: dict[str, NDArray[Any]] = {}
    for path in filter(is_array_file, files):
        arrays |= _arrays_in(path, files[path])
    by_part: dict[str, list[str]] = defaultdict(list)
    for name in arrays:
        by_part[next(filter(None, map(part_named, words(name))), "train")].append(name)
    pairs = {}
    for part, names in by_part.items():
        images = [name for name in names if arrays[name].ndim in (3, 4)]
        others = [name for name in names if arrays[name].ndim in (1, 2)]
        labels = [name for name in others if _LABEL_WORDS.intersection(words(name))] or others
        if len(images) != 1 or len(labels) != 1:
            shapes = some_of((f"{name} {arrays[name].shape}" for name in names), at_most=8)
            raise InputError(
                f"Cannot tell the images and the labels among the arrays {shapes}. Save one N x H "
                "x W (x C) array and N labels for each part, as train_images and train_labels."
            )
        pairs[part] = arrays[images[0]], arrays[labels[0]]
    return replace(read_memory(pairs, Layout()), how="read from NumPy arrays")


def _arrays_in(path: str, file: StoredFile) -> dict[str, NDArray[Any]]:
    stem, content = posixpath.splitext(path)[0], io.BytesIO(file.whole())
    try:
        loaded = np.load(content)
        if isinstance(loaded, np.ndarray):
            return {stem: loaded}
        require_modest_zip(loaded.zip, file.size(), path)
        return {f"{name} of {stem}": loaded[name] for name in loaded}
    except InputError:
        raise
    except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is damaged, or holds Python objects. Save it again with plain arrays."
        ) from error
