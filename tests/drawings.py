"""Small generated image sets. At 32 pixels they need no pretrained backbone."""

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps


def texture(rng, side=32):
    """Smooth random colour, so that no two pictures are alike."""
    coarse = Image.fromarray(rng.integers(40, 170, (6, 6, 3), dtype=np.uint8))
    return np.array(coarse.resize((side, side), Image.BICUBIC))


def marked(rng, place, side=32):
    """A texture with a bright square, whose place from 0 to 3 is the class."""
    pixels, eighth = texture(rng, side), side // 8
    top, left = eighth * (1 + 4 * (place // 2)), eighth * (1 + 4 * (place % 2))
    pixels[top : top + 2 * eighth, left : left + 2 * eighth] = 255
    return pixels


def jittered(rng, pixels):
    return np.clip(pixels + rng.normal(0, 2, pixels.shape), 0, 255).astype(np.uint8)


def save(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def write_classes(folder, counts, seed=0, side=32):
    """One folder for each name in `counts`, with that many marked pictures."""
    rng = np.random.default_rng(seed)
    for place, (name, count) in enumerate(counts.items()):
        for number in range(count):
            save(marked(rng, place, side), folder / name / f"{seed}-{number:03}.png")
    return folder


def scene(rng, side=240):
    """Forty overlapping boxes and discs, whose corners an alignment can hold on to."""
    image = Image.new("RGB", (side, side), tuple(rng.integers(0, 256, 3).tolist()))
    draw = ImageDraw.Draw(image)
    for x, y, width, height in rng.integers([0, 0, 8, 8], [side, side, 50, 50], (40, 4)).tolist():
        shape = draw.ellipse if width % 2 else draw.rectangle
        shape((x, y, x + width, y + height), fill=tuple(rng.integers(0, 256, 3).tolist()))
    return image


def augmented(image):
    """Tilted, cropped, mirrored and darkened."""
    width, height = image.size
    part = image.rotate(17, Image.BICUBIC).crop((25, 25, width - 25, height - 25))
    return ImageEnhance.Brightness(ImageOps.mirror(part)).enhance(0.75)
