"""Time filtering against OpenCV and Lab against scikit-image, on a 12-megapixel photo.

    python benchmarks/pixels.py [PHOTO] [--threads N] [--all-colours]

Both sides get the same input and give the same type of output. Runs alternate, and each side's
fastest counts. The exit status is 1 if a target is missed.
"""

import argparse
import platform
import time
from functools import partial

import cv2
import numpy as np
import skimage
from harness import Verdicts
from skimage.color import rgb2lab
from threadpoolctl import threadpool_limits

from pixelproof import pixels
from pixelproof.data import read_image

SIZE = (4000, 3000)
MOST_FILTER_RATIO, LEAST_LAB_SPEEDUP, MOST_LAB_ERROR, MOST_LIGHTNESS_SHIFT = 1.2, 3, 0.05, 0.5


def race(ours, theirs, repeats):
    """The fastest time of each, in seconds."""
    times = np.zeros((repeats, 2))
    for repeat, side in np.ndindex(times.shape):
        start = time.perf_counter()
        (ours, theirs)[side]()
        times[repeat, side] = time.perf_counter() - start
    return times.min(axis=0)


def time_filters(photo, repeats, report):
    for image in (photo, pixels.as_unit(photo)):
        for side in (3, 7, 31):
            # Random, so that the shortcut for separable kernels cannot flatter us.
            kernel = np.random.default_rng(side).normal(size=(side, side)).astype(np.float32)
            ours, theirs = race(
                partial(pixels.correlate, image, kernel, border="mirror"),
                partial(cv2.filter2D, image, cv2.CV_32F, kernel),
                repeats,
            )
            report(
                f"{side}x{side} filter, {image.dtype} to float32",
                f"{ours:.3f} s, OpenCV {theirs:.3f} s, ratio {ours / theirs:.2f}",
                f"at most {MOST_FILTER_RATIO}",
                ours / theirs <= MOST_FILTER_RATIO,
            )


def time_lab(photo, repeats, report):
    convert = partial(pixels.convert, photo, "rgb", "lab")
    ours, theirs = race(convert, partial(rgb2lab, photo), repeats)
    report(
        "RGB to Lab",
        f"{ours:.3f} s, scikit-image {theirs:.3f} s, {theirs / ours:.1f} times faster",
        f"at least {LEAST_LAB_SPEEDUP}",
        theirs / ours >= LEAST_LAB_SPEEDUP,
    )
    error = pixels.delta_e(convert(), rgb2lab(photo), "76").max()
    report("Largest ΔE76", f"{error:.4f}", f"at most {MOST_LAB_ERROR}", error <= MOST_LAB_ERROR)


def check_all_colours(report):
    changed, shift = dict.fromkeys(pixels.SPACES, 0), 0.0
    plane = np.moveaxis(np.indices((1, 256, 256), dtype=np.uint8), 0, -1)
    for red in range(256):
        plane[..., 0] = red
        for space in changed:
            back = pixels.convert(pixels.convert(plane, "rgb", space), space, "rgb")
            changed[space] += int((pixels.to_bytes(back) != plane).any(axis=-1).sum())
        pair = np.stack([plane, pixels.to_bytes(pixels.invert_opponent(plane))])
        shift = max(shift, np.ptp(pixels.convert(pair, "rgb", "lab")[..., 0], axis=0).max())
    for space, count in changed.items():
        report(f"Round trip via {space}", f"{count} of {256**3:,} colours changed", 0, count == 0)
    report(
        "Inverting a* moves L*",
        f"by up to {shift:.2f}",
        f"at most {MOST_LIGHTNESS_SHIFT}",
        shift <= MOST_LIGHTNESS_SHIFT,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", nargs="?", help="resized to 12 MP; by default a built-in one")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--all-colours", action="store_true", help="check every 8-bit colour instead"
    )
    options, verdicts = parser.parse_args(), Verdicts()
    cv2.setNumThreads(options.threads)
    print(
        f"{platform.platform()}, {options.threads} thread(s), NumPy {np.__version__}, "
        f"OpenCV {cv2.__version__}, scikit-image {skimage.__version__}"
    )
    with threadpool_limits(options.threads):
        if options.all_colours:
            check_all_colours(verdicts.report)
        else:
            original = read_image(options.photo) if options.photo else pixels.example("coffee")
            photo = cv2.resize(original, SIZE, interpolation=cv2.INTER_CUBIC)
            time_filters(photo, options.repeats, verdicts.report)
            time_lab(photo, options.repeats, verdicts.report)
    verdicts.exit()


if __name__ == "__main__":
    main()
