"""Networks trained from nothing: the named designs and the user's own SPEC."""

from dataclasses import dataclass

from pixelproof.devices import training_device
from pixelproof.errors import InputError
from pixelproof.features.extractor import Thumbnail
from pixelproof.models.base import Candidate, Context, TrainingSet
from pixelproof.models.description import Description, resized
from pixelproof.models.trained import FittedNetwork, NetworkLearner, run_recipe, tensors_of
from pixelproof.nets.build import Network
from pixelproof.nets.count import require_trainable
from pixelproof.nets.designs import Design, working_size
from pixelproof.nets.recipes import default_epochs, from_scratch
from pixelproof.nets.spec import shape_text, with_classes
from pixelproof.nets.storage import network_bytes
from pixelproof.nets.training import Examples, channel_statistics, is_grey


def network_candidate(name: str, design: Design, context: Context) -> Candidate:
    """Refuses a SPEC or a device that cannot work, before anything is trained."""
    size = context.options.size or working_size(context.image_side)
    try:
        require_trainable(with_classes(design.spec, 2), (3, size, size))
    except InputError as error:
        raise InputError(
            f"{name} does not fit images of {size} pixels, which --size sets. {error}"
        ) from None
    training_device(context.options.device)
    learner = SpecLearner(name, context.options, design, size)
    return Candidate([Thumbnail(size)], learner.cross_validate)


@dataclass(frozen=True)
class SpecLearner(NetworkLearner):
    design: Design
    size: int

    def epochs(self, examples: TrainingSet) -> int:
        return self.options.epochs or default_epochs(len(examples), self.design.regimen)

    def train(
        self, examples: TrainingSet, stopping: TrainingSet | None, epochs: int
    ) -> FittedNetwork:
        learning = tensors_of(examples, self.size)
        channels = 1 if is_grey(learning.inputs) else 3

        def narrowed(part: Examples) -> Examples:
            return Examples(part.inputs[:, :channels].clone(), part.labels)

        learning = narrowed(learning)
        watched = narrowed(tensors_of(stopping, self.size)) if stopping else None
        mean, std = channel_statistics(learning.inputs)
        spec = with_classes(self.design.spec, examples.head_objective.width)
        shape = (channels, self.size, self.size)
        network = Network(spec, shape, mean=mean, std=std, seed=examples.seed)
        recipe = from_scratch(network, len(learning), epochs, self.design.regimen)
        title, device = f"{self.verb} {self.name}", self.options.device
        history = run_recipe(
            network, recipe, examples, learning, watched, device=device, title=title
        )
        details = {"spec": network.spec, "input": shape_text(shape), "macs": network.summary.macs}
        return FittedNetwork(
            network=network,
            name=self.name,
            size=self.size,
            grey=channels == 1,
            history=history,
            description=Description(
                kind="network",
                summary="a network trained from scratch",
                method=f"the network {network.spec}, trained from scratch on {resized(self.size)}",
                size=self.size,
                details=details | recipe.as_json(),
            ),
            weights=network_bytes(network),
            shows_pixels=True,  # a SPEC may do no more than flatten the image
        )
