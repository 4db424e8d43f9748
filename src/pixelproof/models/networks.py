"""Networks trained from nothing: `mlp`, `cnn`, `tiny` and the user's own SPEC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from pixelproof.devices import training_device
from pixelproof.errors import InputError
from pixelproof.features.extractor import Extractor, Thumbnail
from pixelproof.models.base import Context, Examples
from pixelproof.models.trained import FittedNetwork, TrainedModel, pixels_of
from pixelproof.nets import training
from pixelproof.nets.build import Network
from pixelproof.nets.count import count
from pixelproof.nets.designs import working_size
from pixelproof.nets.recipes import default_epochs, from_scratch
from pixelproof.nets.spec import shape_text, with_classes
from pixelproof.nets.storage import network_bytes


def network_model(name: str, spec: str, context: Context) -> TrainedModel:
    """Refuses a SPEC or a device that cannot work, before anything is trained."""
    size = context.size or working_size(context.image_side)
    try:
        count(with_classes(spec, 2), (3, size, size))
    except InputError as error:
        raise InputError(
            f"{name} does not fit images of {size} pixels, which --size sets. {error}"
        ) from None
    training_device(context.device)
    return TrainedModel(name, SpecTrainer(spec, size, context))


@dataclass(frozen=True)
class SpecTrainer:
    spec: str
    size: int
    context: Context

    @property
    def extractors(self) -> Sequence[Extractor]:
        return [Thumbnail(self.size)]

    def epochs(self, examples: Examples) -> int:
        return self.context.epochs or default_epochs(len(examples.labels))

    def train(
        self, examples: Examples, stopping: Examples | None, epochs: int, task: str
    ) -> FittedNetwork:
        pixels = pixels_of(examples.images, self.size)
        channels = 1 if training.is_grey(pixels) else 3

        def tensors(inputs: torch.Tensor, part: Examples) -> training.Examples:
            return training.Examples(inputs[:, :channels].clone(), torch.tensor(part.labels))

        learning = tensors(pixels, examples)
        watched = tensors(pixels_of(stopping.images, self.size), stopping) if stopping else None
        mean, std = training.channel_statistics(learning.inputs)
        spec, shape = with_classes(self.spec, examples.classes), (channels, self.size, self.size)
        network = Network(spec, shape, mean=mean, std=std, seed=examples.seed)
        recipe = from_scratch(network, len(learning), epochs)
        history = training.fit(
            network,
            learning,
            recipe,
            validation=watched,
            seed=examples.seed,
            device=self.context.device,
            description=task,
        )
        if history.ending == "diverged":
            raise InputError(f"The loss of {spec} overflowed. Add batchnorm, or use fewer layers.")
        details: dict[str, Any] = {"spec": network.spec, "input": shape_text(shape)}
        return FittedNetwork(
            network=network,
            size=self.size,
            grey=channels == 1,
            history=history,
            details=details | {"macs": network.summary.macs} | recipe.as_json(),
            file=network_bytes(network),
        )
