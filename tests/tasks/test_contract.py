"""Every model of every task on whole images, through the whole interface."""

import numpy as np
import pytest
from drawings import marked

from pixelproof.data import DecodeOptions, Notation, as_source
from pixelproof.features.image_set import ImageSet
from pixelproof.features.registry import CONVOLUTIONAL, LARGE
from pixelproof.models.base import Context, TrainingSet, held_out
from pixelproof.models.novelty import fit_novelty
from pixelproof.models.registry import ANY_TIMM_MODEL
from pixelproof.options import Options
from pixelproof.run.graph import standalone
from pixelproof.run.model import SavedModel
from pixelproof.splits.folds import make_folds
from pixelproof.tasks import LEARNING, TASKS, learning_for
from pixelproof.tasks.learning import HeadLearning
from pixelproof.tasks.table import ScoredTable, stacked

COUNT = 45
# For each task, the label of an image whose mark is in this place, from 0 to 2.
LABELS = {
    "classification": "abc",
    "multilabel": ["a", "a;b", "c"],
    "regression": ["1,5", "4", "9"],
    "anomaly": ["good", "good", "scratch"],
}
CASES = [
    (task, "timm:resnet18.a1_in1k" if name == ANY_TIMM_MODEL else name)
    for task, learning in LEARNING.items()
    if issubclass(learning, HeadLearning)
    for name in (*learning.models.baselines, *learning.models.builders)
    if name not in (LARGE, CONVOLUTIONAL)  # large downloads, which share the others' builder
]


@pytest.mark.parametrize(("task_name", "name"), CASES)
def test_a_model_learns_its_task_and_its_graph_gives_the_same_answers(task_name, name):
    rng, places, groups = np.random.default_rng(0), np.arange(COUNT) % 3, np.arange(COUNT)
    pictures = [marked(rng, place) for place in places]
    if task_name == "anomaly":  # a patch memory does not know where a mark is
        for pixels in pictures[2::3]:
            pixels[12:24:2, 4:28] = 0
    sources = [as_source(pixels) for pixels in pictures]
    images = ImageSet(sources=sources, digests=None, decoding=DecodeOptions())
    notation = Notation(TASKS[task_name].kind)
    labels = [notation.parse(LABELS[task_name][place]) for place in places]
    task = TASKS[task_name].from_labels(labels, Options(), notation)
    learning = learning_for(task)
    net = f"conv(4,3) relu maxpool(2) flatten dense({learning.width})" if name == "net" else None
    size = 64 if name.startswith("timm:") else None
    options = Options(models=(name,), net=net, size=size, epochs=12, device="cpu")
    targets = task.encode(labels)
    strata = task.strata(targets)
    examples = TrainingSet(
        images=images,
        targets=targets,
        strata=strata,
        groups=groups,
        folds=make_folds(strata, groups, 0),
        objective=learning,
        seed=0,
    )
    context = Context(images=images, image_side=32, options=options, embedding_device="cpu")
    lineup = learning.models.lineup(context)

    def validate(model):
        result = {**lineup.baselines, **lineup.candidates}[model].cross_validate(examples)
        rows = held_out(result.outputs)
        decoder = learning.calibrate(result.outputs[rows], targets[rows], groups[rows], options)
        decoded = decoder(result.outputs[rows])
        predicted = ScoredTable(truth=targets[rows], groups=groups[rows], answers=decoded)
        return result, decoder, task.score(predicted)

    result, decoder, score = validate(name)
    assert result.predictor().outputs(images).shape == (COUNT, learning.width)
    assert (task.metric.lead(score, validate("dummy")[2]) > 0) == (name != "dummy")
    assert (result.description.kind == "baseline") == (name in lineup.baselines)
    if name in lineup.baselines:
        return

    rows = np.flatnonzero(held_out(result.outputs))
    np.testing.assert_allclose(
        result.rescore(rows, images.take(rows)), result.outputs[rows], atol=1e-3
    )
    fitted = result.refit()
    novelty = fit_novelty(fitted.features(images), examples, shows_pixels=fitted.shows_pixels)
    graph = standalone(
        fitted.graph(),
        task=task_name,
        decoder=decoder,
        decoding=DecodeOptions(),
        novelty=novelty,
        averaged=list(fitted.precomputed),
    )
    saved, expected = SavedModel(graph.SerializeToString()), decoder(fitted.outputs(images))
    tensors = {tensor: compute(images) for tensor, compute in fitted.precomputed.items()}
    for answers in (saved.answers(sources), saved.answers_from([tensors])):
        answers = stacked(list(answers))
        assert answers["known"].all()
        for output, values in expected.items():
            np.testing.assert_allclose(answers[output], values, atol=2e-3)
