"""Simulated answers and images with a known truth, for the tasks beyond classification."""

import numpy as np
from PIL import Image

from pixelproof.tasks.table import ScoredTable

GROUPS = 60  # in a test part


def grouped(rng, count):
    """Each image's group, of 1 to about 12 images, and a source of noise that a group shares."""
    groups = np.arange(count).repeat(rng.geometric(1 / 3, count))

    def noise(*shape, shared=0.7):
        own, common = rng.normal(size=(len(groups), *shape)), rng.normal(size=(count, *shape))
        return np.sqrt(shared) * common[groups] + np.sqrt(1 - shared) * own

    return groups, noise


def regression_answers(rng, count):
    """Two models' answers for the same images, the better first. So too for the other tasks."""
    groups, noise = grouped(rng, count)
    truth, common = noise(shared=1), noise()
    values = (truth + scale * (0.8 * common + 0.6 * noise()) for scale in (0.5, 0.6))
    decoded = ({"value": each, "low": each - 0.8, "high": each + 0.8} for each in values)
    return [ScoredTable(truth=truth, groups=groups, answers=each) for each in decoded]


def multilabel_answers(rng, count):
    groups, noise = grouped(rng, count)
    truth, common = noise(4, shared=1) > [0, 0.3, 0.6, 0.9], noise(4)
    logits = (gap * (truth - 0.5) + 0.8 * common + 0.6 * noise(4) for gap in (2, 1.6))
    decoded = ({"probabilities": 1 / (1 + np.exp(-each)), "present": each > 0} for each in logits)
    return [ScoredTable(truth=truth, groups=groups, answers=each) for each in decoded]


def anomaly_answers(rng, count):
    groups, noise = grouped(rng, count)
    defective, common = noise(shared=1) > 0.5, noise()
    scores = (gap * defective + 0.8 * common + 0.6 * noise() for gap in (1.8, 1.4))
    decoded = ({"score": each, "anomaly": each > 1.3} for each in scores)
    truth = np.where(defective, "defect", "good")
    return [ScoredTable(truth=truth, groups=groups, answers=each) for each in decoded]


def random_bursts(rng, task, bursts=40, shots=5):
    """(images, labels), where each burst of near repeats has a label drawn at random."""
    draw = {
        "regression": lambda: f"{rng.normal(50, 10):.2f}",
        "multilabel": lambda: ";".join(name for name in "abcd" if rng.random() < 0.35) or "(none)",
        "anomaly": lambda: "good" if rng.random() < 0.7 else "defect",
    }[task]
    images, labels = [], []
    for _ in range(bursts):
        coarse = Image.fromarray(rng.integers(30, 220, (6, 6, 3), dtype=np.uint8))
        scene = np.asarray(coarse.resize((32, 32), Image.BICUBIC))
        shaken = scene + rng.normal(0, 3, (shots, *scene.shape))
        images += list(shaken.clip(0, 255).astype(np.uint8))
        labels += [draw()] * shots
    return images, labels
