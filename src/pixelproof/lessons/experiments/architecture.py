"""Experiments that change the network and hold the training fixed."""

from dataclasses import asdict, replace

import numpy as np
import torch
from numpy.typing import NDArray

from pixelproof.lessons.comparison import Arm
from pixelproof.lessons.experiments.experiment import Experiment
from pixelproof.lessons.experiments.result import Result, Settings
from pixelproof.lessons.figures import networks as figures
from pixelproof.lessons.shifting import one_pixel_right, shift_response
from pixelproof.nets.build import activations, first_weights
from pixelproof.nets.designs import design
from pixelproof.nets.recipes import Recipe
from pixelproof.nets.training import Examples

_RECIPE = Recipe(epochs=4, learning_rate=0.01)
_BALANCED_FILTER = 0.25  # a sum below this share of its absolute weights is near zero
_DOWNSAMPLERS = {
    "max pool": "conv(8,5) relu maxpool(2) conv(16,5) relu maxpool(2)",
    "average pool": "conv(8,5) relu avgpool(2) conv(16,5) relu avgpool(2)",
    "stride": "conv(8,5,stride=2) relu conv(16,5,stride=2) relu",
    "blur pool": "conv(8,5) relu blurpool(2) conv(16,5) relu blurpool(2)",
}


def mlp_vs_cnn(settings: Settings) -> Result:
    experiment = Experiment.set_up(settings, _RECIPE)
    mlp, cnn = arms = [experiment.train(name, design(name)) for name in ("mlp", "cnn")]
    classes = experiment.parts.classes
    by_class = {arm.name: arm.errors_by_class(len(classes)) for arm in arms}
    filters = first_weights(cnn.networks[0])
    sums = filters.sum(axis=(1, 2, 3))
    balanced = np.abs(sums) < _BALANCED_FILTER * np.abs(filters).sum(axis=(1, 2, 3))
    sentences = [
        experiment.compare(mlp, cnn),
        f"The cnn has {cnn.summary.parameters / mlp.summary.parameters:.0%} of the mlp's "
        f"parameters, does {cnn.summary.macs / mlp.summary.macs:.0f} times its work, and took "
        f"{cnn.seconds / mlp.seconds:.1f} times as long to train.",
        f"It errs less on {(by_class['cnn'] < by_class['mlp']).sum()} of {len(classes)} classes.",
        f"Of its {len(filters)} first filters, {balanced.sum()} sum to near zero, and so answer to "
        "edges more than to brightness.",
    ]
    return experiment.result(
        "What does convolution buy, and what does it cost?",
        arms,
        sentences,
        measurements={
            "errors_by_class": {name: counts.tolist() for name, counts in by_class.items()},
            "filter_sums": sums.tolist(),
        },
        figures={
            "classes": figures.errors_by_class(by_class, classes),
            "filters": figures.weight_pictures({"cnn": filters}, "First-layer filters"),
        },
    )


def shuffle(settings: Settings) -> Result:
    plain = Experiment.set_up(settings, _RECIPE)
    parts = plain.parts
    order = torch.from_numpy(np.random.default_rng(0).permutation(parts.shape[1] * parts.shape[2]))

    def permute(examples: Examples) -> Examples:
        inputs = examples.inputs.flatten(2)[:, :, order].reshape(examples.inputs.shape)
        return replace(examples, inputs=inputs)

    shuffled = replace(plain, parts=parts.changed(permute))
    arms, sentences = [], []
    for name in ("mlp", "cnn"):
        arms += [plain.train(name, design(name)), shuffled.train(f"{name}, shuffled", design(name))]
        gap = plain.gap(arms[-1], arms[-2])
        effect = "hurts" if gap.errors > 0 else "helps"
        sentences.append(
            f"Shuffling {effect if gap.is_clear else 'makes no clear difference to'} the {name}: "
            f"{gap.errors:+,.0f} ± {gap.margin:,.0f} errors."
        )
    samples = {
        name: experiment.parts.training.inputs[:8].numpy()
        for name, experiment in (("As they are", plain), ("Shuffled", shuffled))
    }
    return plain.result(
        "Under one fixed permutation of the pixels, which network suffers?",
        arms,
        [*sentences, plain.compare(arms[1], arms[3])],
        figures={"images": figures.image_rows(samples, "The same permutation for every image")},
    )


def depth(settings: Settings) -> Result:
    experiment = Experiment.set_up(settings, _RECIPE)
    one = experiment.train("one block", "conv(8,5) relu maxpool(2)")
    two = experiment.train("two blocks", design("cnn"))
    fields = {arm.name: arm.summary.layers[-2].receptive_field for arm in (one, two)}
    costs = (
        f"A unit sees {fields[two.name]} pixels across after two blocks, and {fields[one.name]} "
        f"after one. Two blocks have {two.summary.parameters / one.summary.parameters:.0%} of the "
        f"parameters of one, and took {two.seconds / one.seconds:.1f} times as long to train."
    )
    return experiment.result(
        "What does a second convolution block add?",
        [one, two],
        [experiment.compare(one, two), costs],
        columns={"Field": [str(field) for field in fields.values()]},
        measurements={"receptive_fields": fields},
    )


def downsampling(settings: Settings) -> Result:
    experiment = Experiment.set_up(settings, _RECIPE)
    arms = [experiment.train(name, spec) for name, spec in _DOWNSAMPLERS.items()]
    images = experiment.parts.test.inputs.numpy()
    responses = {arm.name: [shift_response(net, images) for net in arm.networks] for arm in arms}
    answers = {name: [float(r.changed_answers) for r in seeds] for name, seeds in responses.items()}
    maps = {name: [100 * r.map_change for r in seeds] for name, seeds in responses.items()}
    best, *others = sorted(arms, key=lambda arm: arm.mean_errors)
    sentences = [
        *(experiment.compare(best, other) for other in others),
        f"A one-pixel shift moves the last feature maps {_extremes(maps, '%')}.",
        f"It changes answers {_extremes(answers, '')}.",
    ]
    panels = {"Answers that a one-pixel shift changes": answers, "Change in the last maps, %": maps}
    example = experiment.parts.training.inputs[:1].numpy()
    return experiment.result(
        "Which way of halving a feature map errs least, and which best withstands a shift?",
        arms,
        sentences,
        columns={
            "Maps moved": [f"{np.mean(seeds):.0f}%" for seeds in maps.values()],
            "Answers moved": [f"{np.mean(seeds):,.0f}" for seeds in answers.values()],
        },
        measurements={"shift": {name: list(map(asdict, each)) for name, each in responses.items()}},
        figures={
            "shift": figures.seed_bars(panels),
            "maps": figures.shifted_maps({arm.name: _first_maps(arm, example) for arm in arms}),
        },
    )


def _extremes(values: dict[str, list[float]], unit: str) -> str:
    means = {name: float(np.mean(seeds)) for name, seeds in values.items()}
    least, *_, most = sorted(means, key=means.__getitem__)
    return (
        f"least with {least} ({means[least]:,.0f}{unit}) and most with {most} "
        f"({means[most]:,.0f}{unit})"
    )


def _first_maps(
    arm: Arm, image: NDArray[np.uint8]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The strongest map that reaches the second convolution, before and after a shift."""
    network = arm.networks[0]
    second = [n for n, each in enumerate(arm.summary.layers) if each.parameters][1]
    pair = np.concatenate([image, one_pixel_right(image)])
    before, after = activations(network, pair)[second - 1]
    strongest = before.std(axis=(1, 2)).argmax()
    return before[strongest], after[strongest]
