"""False alarms and power of `drift`: `python benchmarks/drift.py DATA`. It takes minutes.

A `fast` run is trained on 200 images of each set, which are then deleted. Each of 150 others is
measured once for each condition, and batches of 50 are drawn from those measurements.
"""

import shutil

import numpy as np
from harness import Verdicts, parser, scratch, train
from PIL import Image, ImageEnhance, ImageFilter

import pixelproof
from pixelproof.options import Options
from pixelproof.pipeline.drift import measure

# Each set, with the one that its foreign images come from. The method was chosen on the first two.
SETS = {
    "trashnet": "food",
    "food": "trashnet",
    "solar-cells": "commutators",
    "grocery-apples": "food",
    "commutators": "solar-cells",
}
TRAINING, HELD_OUT, FOREIGN = 200, 150, 40  # images
NO_DRIFT = ("unchanged", "half is a burst of one object")
BATCH, BATCHES, BURSTS, SHOTS = 50, 200, 10, 25


def divided(folder, rng):
    """A set that comes with a test part is held out from that, as a later batch would be."""
    files = sorted(folder.rglob("*.jpg"))
    files = [files[at] for at in rng.permutation(len(files))]
    tested = [each for each in files if "test" in each.relative_to(folder).parts]
    others = [each for each in files if each not in tested]
    return others[:TRAINING], (tested or others[TRAINING:])[:HELD_OUT]


def another_shot(image, rng):
    """Turned by up to 4 degrees, cropped by 3 to 8% on each side, and lit up to 5% differently."""
    left, top, right, bottom = rng.uniform(0.03, 0.08, 4) * (image.size * 2)
    box = left, top, image.width - right, image.height - bottom
    turned = image.rotate(rng.uniform(-4, 4), Image.BICUBIC).resize(image.size, Image.BICUBIC, box)
    return ImageEnhance.Brightness(turned).enhance(rng.uniform(0.95, 1.05))


def measured(photos, name, folder):
    """The training images, the new ones, and the rows of each condition among those."""
    rng = np.random.default_rng(0)
    training, held_out = divided(photos / name, rng)
    for number, file in enumerate(training):
        copy = folder / name / file.parent.name / f"{number}.jpg"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    run = train(folder / name, folder, preset="fast")
    shutil.rmtree(folder / name)

    images = [Image.fromarray(pixelproof.read_image(each)) for each in held_out]
    conditions = {
        "unchanged": [each.read_bytes() for each in held_out],
        "dimmed": [ImageEnhance.Brightness(each).enhance(0.6) for each in images],
        "blurred": [each.filter(ImageFilter.GaussianBlur(2)) for each in images],
        "foreign": [e.read_bytes() for e in divided(photos / SETS[name], rng)[0][:FOREIGN]],
        "bursts": [another_shot(each, rng) for each in images[:BURSTS] for _ in range(SHOTS)],
    }
    found = measure(run, [each for some in conditions.values() for each in some], Options())
    rows = np.argsort([int(path.removeprefix("image ")) for path in found.dataset.paths])
    ends = np.cumsum([len(each) for each in conditions.values()])[:-1]
    return found.reference, found.new, dict(zip(conditions, np.split(rows, ends), strict=True))


def alarms(reference, new, rows):
    """For each case, the share of batches that are called drifted."""
    rng = np.random.default_rng(1)

    def some(condition, count=BATCH):
        return rng.choice(rows[condition], count, replace=False)

    def burst():
        return rng.choice(rows["bursts"].reshape(BURSTS, SHOTS))

    def has_drifted(batch):
        images = new.take(batch)
        return any(each.how for each in reference.changes(images, reference.groups_of(images)))

    cases = {
        "unchanged": lambda: some("unchanged"),
        "half is a burst of one object": lambda: [*burst(), *some("unchanged", BATCH - SHOTS)],
        "dimmed by 40%": lambda: some("dimmed"),
        "blurred by 2 px": lambda: some("blurred"),
        "a fifth is foreign": lambda: [*some("foreign", 10), *some("unchanged", BATCH - 10)],
    }
    return {
        case: np.mean([has_drifted(draw()) for _ in range(BATCHES)]) for case, draw in cases.items()
    }


def main():
    options = parser(__doc__)
    options.add_argument("sets", nargs="*", default=list(SETS))
    arguments, verdicts = options.parse_args(), Verdicts()
    with scratch() as folder:
        for name in arguments.sets:
            shares = alarms(*measured(arguments.data / "photos", name, folder))
            for case, share in shares.items():
                target, held = "95% or more", share >= 0.95
                if case in NO_DRIFT:
                    target, held = "6% or less", share <= 0.06
                verdicts.report(f"{name}, {case}", f"{share:.1%} of batches", target, held)
    verdicts.exit()


if __name__ == "__main__":
    main()
