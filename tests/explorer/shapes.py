"""A small folder of labelled images that a model can learn in a moment."""

import numpy as np
from PIL import Image

COLOURS = {"red": (200, 40, 40), "<b>green": (40, 200, 40), "blue": (40, 40, 200)}
MISLABELLED = ("red/really-blue.png", "blue/really-red.png", "red/really-green.png")


def patch(colour, seed):
    """32 x 32 pixels of a colour, under blotches that tell one image from another."""
    blotches = np.random.default_rng(seed).integers(-35, 35, (8, 8, 3)).repeat(4, 0).repeat(4, 1)
    return (np.array(colour) + blotches).astype(np.uint8)


def write_patches(folder):
    """A supplied split, so that the mislabelled images are sure to be in the training part."""
    images = {
        f"{'test' if number < 4 else 'train'}/{name}/{number}.png": colour
        for name, colour in COLOURS.items()
        for number in range(24)
    }
    truths = (COLOURS["blue"], COLOURS["red"], COLOURS["<b>green"])
    images |= {f"train/{path}": colour for path, colour in zip(MISLABELLED, truths, strict=True)}
    for seed, (path, colour) in enumerate(images.items()):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(patch(colour, seed)).save(folder / path)
    for number in (10, 11):
        original = folder / f"train/blue/{number}.png"
        original.with_stem(f"{number}-copy").write_bytes(original.read_bytes())
    return folder
