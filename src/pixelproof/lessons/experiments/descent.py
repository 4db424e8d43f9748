"""Experiments on plain gradient descent, with the simplest networks."""

from dataclasses import replace

from matplotlib.figure import Figure

from pixelproof.lessons.comparison import Arm
from pixelproof.lessons.experiments.experiment import Experiment, loss_text
from pixelproof.lessons.experiments.result import Result, Settings
from pixelproof.lessons.figures.networks import weight_pictures
from pixelproof.nets.build import first_weights
from pixelproof.nets.recipes import Recipe

_RECIPE = Recipe(
    epochs=5, batch_size=64, learning_rate=0.0192, optimiser="sgd", schedule="constant"
)
_LINEAR = "flatten dense(10)"
_CENTRED = (127.5, 127.5)
_SCALINGS = {"0 to 255": (0.0, 1.0), "0 to 1": (0.0, 255.0), "-1 to 1": _CENTRED}


def input_scale(settings: Settings) -> Result:
    experiment = Experiment.set_up(settings, _RECIPE)
    arms = [experiment.train(name, _LINEAR, each) for name, each in _SCALINGS.items()]
    raw, unit, centred = arms
    losses = ", ".join(f"{loss_text(arm)} for {arm.name}" for arm in arms)
    comparisons = [experiment.compare(raw, unit), experiment.compare(unit, centred)]
    return experiment.result(
        f"At a rate of {_RECIPE.learning_rate}, does the range of the inputs matter?",
        arms,
        [*comparisons, f"The loss ends at {losses}."],
        figures={"weights": _class_weights(arms, experiment)},
    )


def learning_rate(settings: Settings) -> Result:
    experiment = Experiment.set_up(settings, _RECIPE)
    arms = []
    for rate in (_RECIPE.learning_rate, 1.0):
        at_rate = replace(experiment, recipe=replace(experiment.recipe, learning_rate=rate))
        arms.append(at_rate.train(f"rate {rate}", _LINEAR, _CENTRED))
    losses = " and ".join(f"{loss_text(arm)} for {arm.name}" for arm in arms)
    return experiment.result(
        "With inputs from -1 to 1, do bigger steps get further?",
        arms,
        [experiment.compare(*arms), f"The loss ends at {losses}."],
        figures={"weights": _class_weights(arms, experiment)},
    )


def _class_weights(arms: list[Arm], experiment: Experiment) -> Figure:
    weights = {arm.name: first_weights(arm.networks[0]) for arm in arms}
    return weight_pictures(weights, "Each class's weights", experiment.parts.classes)


def hidden_layer(settings: Settings) -> Result:
    experiment = Experiment.set_up(settings, _RECIPE)
    none = experiment.train("no hidden layer", _LINEAR, _CENTRED)
    linear = experiment.train("64, no ReLU", "flatten dense(64) dense(10)", _CENTRED)
    rectified = experiment.train("64 with ReLU", "flatten dense(64) relu dense(10)", _CENTRED)
    sentences = [
        experiment.compare(none, rectified),
        experiment.compare(linear, rectified),
        experiment.compare(none, linear),
        "Without ReLU, two layers multiply out to one: they can learn at another pace, but can "
        "express nothing more.",
    ]
    return experiment.result(
        f"Is it the hidden layer that helps, or its ReLU? The rate is {_RECIPE.learning_rate}.",
        [none, linear, rectified],
        sentences,
    )
