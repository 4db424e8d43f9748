"""How fast `dinov2` embeds: against the limit, without decoding, and on large photos."""

import json
import time
from dataclasses import replace
from statistics import median

import numpy as np
from harness import PIXELPROOF, Verdicts, parser, run_process, scratch
from limit import describe_limit
from PIL import Image

from pixelproof.data import DecodeOptions, as_source, read_image, resize
from pixelproof.features.backbones import open_backbone, select_precision
from pixelproof.features.image_set import ImageSet
from pixelproof.workers import Threads

FOLDER, ENLARGED, LARGE = 600, 120, (4000, 3000)


def embedding_rates(paths):
    """Images a second: from their files, and from pixels that are already decoded and resized."""
    images = ImageSet(sources=list(map(as_source, paths)), digests=None, decoding=DecodeOptions())
    backbone = select_precision(open_backbone("dinov2"), images.take(np.arange(6)))
    ready = np.stack([resize(read_image(path), backbone.size) for path in paths])
    fresh = ImageSet(sources=images.sources, digests=None, decoding=DecodeOptions())
    jobs = lambda: fresh.features(backbone), lambda: list(Threads().map(backbone, ready, 1))
    return [len(paths) / seconds_of(job) for job in jobs]


def compare_precisions(paths):
    """The processor's seconds for one image in fp32 and in int8, and what the rounding costs."""
    exact, seconds, features = open_backbone("dinov2", size=224), [], []
    pixels = np.stack([resize(read_image(path), exact.size) for path in paths])
    for backbone in (exact, replace(exact, precision="int8")):
        backbone(pixels[:1])  # starts it
        started = time.process_time()
        features.append(np.concatenate([backbone(each) for each in pixels[:, np.newaxis]]))
        seconds.append((time.process_time() - started) / len(paths))
    error = np.median(np.square(features[1] - features[0]).mean(axis=0) / features[0].var(axis=0))
    return *seconds, error


def seconds_of(job):
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def write_both_sizes(paths, folder):
    """The same photos, small and at 12 megapixels with a sensor's noise, which JPEG must store."""
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 4, (*LARGE[::-1], 1)).astype(np.int16)
    for path in paths:
        with Image.open(path) as small:
            large = np.clip(np.asarray(small.resize(LARGE)) + noise, 0, 255).astype(np.uint8)
            for kind, image in (("small", small), ("large", Image.fromarray(large))):
                (target := folder / kind / path.parent.name).mkdir(parents=True, exist_ok=True)
                image.save(target / path.name, quality=90)
    return median(path.stat().st_size for path in folder.glob("large/*/*"))


def train_seconds(photos, run):
    """Of the whole process, and of its reading and embedding."""
    done = run_process(PIXELPROOF, "train", photos, "--models=dinov2", "--no-cache", "--out", run)
    steps = json.loads((run / "evidence.json").read_bytes())["seconds"]
    return np.array([done.seconds, steps["read"] + steps["embed"]])


if __name__ == "__main__":
    arguments, verdicts = parser(__doc__).parse_args(), Verdicts()
    every = sorted(arguments.data.glob("photos/trashnet/*/*.jpg"))
    slow, quick, error = compare_precisions(every[::80])
    measured = (
        f"{1000 * quick:.0f} ms against {1000 * slow:.0f} ms, with a squared error of {error:.1%} "
        "of the median feature's variance"
    )
    verdicts.report("int8 against fp32, at 224 px", measured, "quicker", quick < slow)
    with scratch() as folder:
        rounds = [(*describe_limit(), *embedding_rates(every[n::4][:FOLDER])) for n in range(3)]
        limit, sentence, rate, bare = sorted(rounds, key=lambda each: each[2] / each[0])[1]
        print(sentence)
        measured = f"{rate:.1f} images a second, {rate / limit:.0%} of the int8 limit"
        verdicts.report("Embedding a folder", measured, "65%", rate >= 0.65 * limit)
        share = median(each[2] / each[3] for each in rounds)
        measured = f"{share:.0%} of the rate without decoding"
        verdicts.report("Decoding", measured, "hidden: 90%", share >= 0.9)

        size = write_both_sizes(every[:: len(every) // ENLARGED][:ENLARGED], folder)
        pairs = [
            [train_seconds(folder / kind, folder / f"{kind}-{n}") for kind in ("small", "large")]
            for n in range(3)
        ]
        whole, embedding = np.median([large / small for small, large in pairs], axis=0)
        measured = f"{embedding:.2f} times to read and embed, {whole:.2f} for the whole run"
        case = f"12-megapixel JPEGs of {size / 1e6:.1f} MB"
        verdicts.report(case, measured, "2 times", max(whole, embedding) <= 2)
    verdicts.exit()
