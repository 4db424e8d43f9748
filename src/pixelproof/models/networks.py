"""Networks trained from nothing: the named designs and the user's own SPEC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from pixelproof.devices import training_device
from pixelproof.errors import InputError
from pixelproof.features.extractor import Extractor, Thumbnail
from pixelproof.models.base import Context, TrainingSet
from pixelproof.models.description import Description, resized
from pixelproof.models.trained import FittedNetwork, NetworkCandidate, labels_of, loss_of, pixels_of
from pixelproof.nets import training
from pixelproof.nets.build import Network
from pixelproof.nets.count import require_trainable
from pixelproof.nets.designs import DEEP, working_size
from pixelproof.nets.recipes import default_epochs, from_scratch
from pixelproof.nets.spec import shape_text, with_classes
from pixelproof.nets.storage import network_bytes


def network_candidate(name: str, spec: str, context: Context) -> NetworkCandidate:
    """Refuses a SPEC or a device that cannot work, before anything is trained."""
    size = context.options.size or working_size(context.image_side)
    try:
        require_trainable(with_classes(spec, 2), (3, size, size))
    except InputError as error:
        raise InputError(
            f"{name} does not fit images of {size} pixels, which --size sets. {error}"
        ) from None
    training_device(context.options.device)
    return NetworkCandidate(name, SpecTrainer(spec, size, context, relit=name == DEEP))


@dataclass(frozen=True)
class SpecTrainer:
    spec: str
    size: int
    context: Context
    relit: bool

    @property
    def extractors(self) -> Sequence[Extractor]:
        return [Thumbnail(self.size)]

    def epochs(self, examples: TrainingSet) -> int:
        return self.context.options.epochs or default_epochs(len(examples), relit=self.relit)

    def train(
        self, examples: TrainingSet, stopping: TrainingSet | None, epochs: int, title: str
    ) -> FittedNetwork:
        pixels = pixels_of(examples.images, self.size)
        channels = 1 if training.is_grey(pixels) else 3

        def tensors(inputs: torch.Tensor, part: TrainingSet) -> training.Examples:
            return training.Examples(inputs[:, :channels].clone(), labels_of(part))

        learning = tensors(pixels, examples)
        watched = tensors(pixels_of(stopping.images, self.size), stopping) if stopping else None
        mean, std = training.channel_statistics(learning.inputs)
        spec, shape = (
            with_classes(self.spec, examples.objective.width),
            (channels, self.size, self.size),
        )
        network = Network(spec, shape, mean=mean, std=std, seed=examples.seed)
        recipe = from_scratch(network, len(learning), epochs, relit=self.relit)
        history = training.fit(
            network,
            learning,
            recipe,
            validation=watched,
            loss=loss_of(examples),
            seed=examples.seed,
            device=self.context.options.device,
            description=title,
        )
        details: dict[str, Any] = {"spec": network.spec, "input": shape_text(shape)}
        return FittedNetwork(
            network=network,
            size=self.size,
            grey=channels == 1,
            history=history,
            description=Description(
                kind="network",
                summary="a network trained from scratch",
                method=f"the network {network.spec}, trained from scratch on {resized(self.size)}",
                size=self.size,
                details=details | {"macs": network.summary.macs} | recipe.as_json(),
            ),
            weights=network_bytes(network),
            shows_pixels=True,  # a SPEC may do no more than flatten the image
        )
