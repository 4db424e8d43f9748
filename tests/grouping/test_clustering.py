import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from pixelproof.grouping.neighbours import nearest
from pixelproof.splits.linkage import average_linkage, joined
from pixelproof.stats.vectors import unit_rows


def blobs(rng, count, centres, width):
    means = rng.normal(size=(centres, width))[rng.integers(0, centres, count)]
    return unit_rows(means + rng.normal(0, 0.5, (count, width)))


@pytest.mark.parametrize("seed", range(3))
def test_weighted_average_linkage_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    vectors, weights = blobs(rng, 80, 10, 8), rng.uniform(0.7, 1.4, 80).astype(np.float32)
    pairs = np.column_stack(np.triu_indices(80, 1))
    distances = pdist(vectors, "cosine") * weights[pairs].prod(axis=1)
    expected = fcluster(linkage(distances, "average"), 0.3, "distance")

    assert 5 < expected.max() < 60
    assert adjusted_rand_score(expected, average_linkage(vectors, pairs, 0.3, weights)) == 1


@pytest.mark.parametrize(("count", "recall"), [(300, 1), (7000, 0.95)])
def test_neighbours_agree_with_scikit_learn(count, recall):
    vectors = blobs(np.random.default_rng(0), count, count // 10, 160)
    expected = NearestNeighbors(n_neighbors=4, metric="cosine").fit(vectors).kneighbors()[1]
    assert (nearest(vectors, 8).rows[:, :4] == expected).mean() >= recall


def test_the_index_copes_with_thousands_of_equal_images_and_repeats_itself():
    vectors = blobs(np.random.default_rng(0), 7000, 700, 160)
    vectors[::2] = vectors[0]
    near = nearest(vectors, 16)
    assert (near.distances[::2] < 1e-5).all()
    assert (near.distances[1::2, 0] < 0.4).mean() > 0.95
    assert (nearest(vectors, 16).rows == near.rows).all()


def test_joined_follows_chains_across_clusterings():
    assert joined(np.array([0, 0, 1, 2, 3]), np.array([5, 6, 6, 7, 7])).tolist() == [0, 0, 0, 1, 1]
