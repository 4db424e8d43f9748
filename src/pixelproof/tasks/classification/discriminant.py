"""Linear discriminant analysis, for many classes with few images each.

A step of logistic regression costs images times classes. This costs about as much as a few steps.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pixelproof.matrices import Matrix, blocks
from pixelproof.models.base import Objective, Solver
from pixelproof.stats.ids import ClassIds
from pixelproof.stats.vectors import Vectors
from pixelproof.workers import stop_if_interrupted

_FEWEST_CLASSES, _MOST_IMAGES_A_CLASS = 50, 20


def closed_form(targets: ClassIds, classes: int) -> Solver | None:
    if classes < _FEWEST_CLASSES or len(targets) > _MOST_IMAGES_A_CLASS * classes:
        return None
    return Solver(
        name="linear discriminant analysis",
        setting="ridge",
        path=(1.0, 0.1, 0.01),
        usual=0.1,
        solve=_solve,
    )


def _solve(
    points: Matrix, targets: ClassIds, objective: Objective, ridges: Sequence[float]
) -> Iterator[Vectors]:
    """Gaussian classes, equally likely, that share one covariance with a ridge on its diagonal."""
    from scipy.linalg import cho_factor, cho_solve  # not at the top, as `predict` imports the task
    from scipy.sparse import csr_array

    counts = np.bincount(targets, minlength=objective.width)
    shares = (1 / counts[targets]).astype(np.float32), (targets, np.arange(len(targets)))
    averaging = csr_array(shares, shape=(len(counts), len(targets))).tocsc()
    means = np.zeros((len(counts), points.shape[1]), np.float32)
    for span, block in blocks(points):
        means += averaging[:, span] @ block
    scatter = np.zeros((points.shape[1], points.shape[1]), np.float32)
    for span, block in blocks(points):
        within = block - means[targets[span]]
        scatter += within.T @ within
    covariance = scatter / max(len(targets) - int(np.count_nonzero(counts)), 1)
    for ridge in ridges:
        stop_if_interrupted()
        system = covariance + np.float32(ridge) * np.eye(len(scatter), dtype=np.float32)
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        weights = cho_solve(factor, means.T, check_finite=False)
        logits = np.vstack([weights, -np.einsum("kd,dk->k", means, weights) / 2])
        yield logits / len(scatter) ** 0.5  # they are far too sure; calibration does the rest
