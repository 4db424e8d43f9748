"""Image sets whose true groups are known, made from real photos or drawn from scratch.

Each writer fills `folder` with class folders, gives the files names that tell nothing, and
returns the true group of each relative path.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

FRAME = 256  # pixels


def save(image, folder, label, rng, suffix=".jpg"):
    path = Path(label) / f"{rng.integers(16**12):012x}{suffix}"
    (folder / label).mkdir(parents=True, exist_ok=True)
    image.save(folder / path, quality=int(rng.integers(75, 95)))
    return path.as_posix()


def shot(photo, x, y, zoom, angle, light):
    """A square view. x and y run from 0 to 1 over the room to move; zoom is a share of the side."""
    side = zoom * min(photo.size)
    left, top = x * (photo.width - side), y * (photo.height - side)
    turned = photo.rotate(angle, Image.BILINEAR, center=(left + side / 2, top + side / 2))
    view = turned.resize((FRAME, FRAME), Image.BICUBIC, (left, top, left + side, top + side))
    return ImageEnhance.Brightness(view).enhance(light)


def burst(photo, count, rng):
    for _ in range(count):
        x, y = rng.uniform(0.1, 0.9, 2)
        yield shot(photo, x, y, rng.uniform(0.72, 0.9), rng.uniform(-6, 6), rng.uniform(0.75, 1.25))


def pan(photo, count, rng):
    heading = rng.uniform(0, 2 * np.pi)
    reach = np.array([np.cos(heading), np.sin(heading)])
    for along in np.linspace(-0.5, 0.5, count):
        x, y = 0.5 + along * reach / np.abs(reach).max()
        yield shot(photo, x, y, 0.55, 0, rng.uniform(0.97, 1.03))


def wander(photo, count, rng):
    """A hand-held camera that drifts, zooms and rolls; each clip has its own pace."""
    pace = rng.uniform(0.02, 0.07)
    walk = rng.uniform(0, 1, 5) + np.cumsum(rng.normal(0, pace, (count, 5)), axis=0)
    for x, y, zoom, angle, light in np.abs((walk + 1) % 2 - 1):
        yield shot(photo, x, y, 0.35 + 0.35 * zoom, 30 * angle - 15, 0.8 + 0.4 * light)


def scenes(folder, photos, camera, lengths, seed, supplied_val=0.0):
    """One scene for each length, under one of three labels that its content cannot tell."""
    rng = np.random.default_rng(seed)
    truth = {}
    chosen = rng.choice(len(photos), len(lengths), replace=False)
    for scene, (index, length) in enumerate(zip(chosen, sorted(lengths), strict=True)):
        for frame in camera(Image.open(photos[index]).convert("RGB"), length, rng):
            label = "abc"[scene % 3]
            if supplied_val:
                label = f"{'val' if rng.random() < supplied_val else 'train'}/{label}"
            truth[save(frame, folder, label, rng)] = scene
    return truth


def turned_copies(folder, photos, seed):
    """Each photo, and one copy of it that is turned or mirrored, resized and recompressed."""
    rng = np.random.default_rng(seed)
    truth = {}
    for scene, path in enumerate(photos):
        photo = Image.open(path).convert("RGB")
        copy = photo.transpose(Image.Transpose(int(rng.integers(7))))
        copy = copy.resize([round(side * rng.choice([0.5, 1])) for side in copy.size])
        for image in (photo, copy):
            truth[save(image, folder, path.parent.name, rng)] = scene
    return truth


def part(rng, side, defect):
    """A washer before a fixed camera, each a little different; `defect` is a flaw's width."""
    image = Image.new("L", (side, side), 50)
    draw = ImageDraw.Draw(image)
    centre = side * (0.5 + rng.normal(0, 0.006, 2))
    for radius, grey in ((0.4, rng.normal(170, 4)), (0.12, 50)):
        reach = side * radius * rng.normal(1, 0.004)
        draw.ellipse([*(centre - reach), *(centre + reach)], fill=int(grey))
    if defect:
        turn, distance = rng.uniform(0, 2 * np.pi), side * rng.uniform(0.17, 0.35)
        spot = centre + distance * np.array([np.cos(turn), np.sin(turn)])
        draw.ellipse([*(spot - defect / 2), *(spot + defect / 2)], fill=int(rng.uniform(70, 120)))
    pixels = np.asarray(image.filter(ImageFilter.BoxBlur(1)), dtype=np.float32)
    noisy = pixels * rng.normal(1, 0.02) + 4 * rng.standard_normal(pixels.shape, np.float32)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def parts(folder, good, defective, side, defect, seed):
    rng = np.random.default_rng(seed)
    flaws = [("good", 0)] * good + [("defective", defect)] * defective
    return {
        save(part(rng, side, width), folder, label, rng): number
        for number, (label, width) in enumerate(flaws)
    }


def lesions(folder, seed):
    """Twelve lesions of three unlike images, in folders that mean nothing, and a table of them."""
    rng, truth, rows = np.random.default_rng(seed), {}, ["lesion_id,image_id,dx,age"]
    for number in range(36):
        lesion = number // 3
        image = Image.fromarray(rng.integers(0, 128, (6, 6, 3), np.uint8) + 60 * (lesion % 2))
        path = save(image.resize((32, 32), Image.BICUBIC), folder, f"part_{number % 2 + 1}", rng)
        truth[path] = lesion
        rows.append(f"L{lesion:03},{Path(path).stem},{('nv', 'mel')[lesion % 2]},{40 + lesion}")
    (folder / "metadata.csv").write_text("\n".join(rows))
    return truth


def altered(photo, rng):
    """As an augmentation would: tilted, cropped, relit and perhaps mirrored."""
    angle = rng.choice([-1, 1]) * rng.uniform(5, 30)
    copy = shot(photo, *rng.uniform(0, 1, 2), rng.uniform(0.6, 0.9), angle, rng.uniform(0.6, 1.4))
    return copy.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else copy
