"""`each_set.py ADDRESS DATA...`: train and predict on a cluster, into DATA-ray*."""

import sys
from contextlib import nullcontext
from unittest.mock import patch

import pixelproof
from pixelproof.features import cluster


def main(address, *sets):
    # One connection serves all, since Ray starts new workers for each.
    with (
        cluster.ray_workers(address),
        patch.object(cluster, "_joined", nullcontext),
        patch.object(cluster, "batches", wraps=cluster.batches) as shared_out,
    ):
        for data in sets:
            shared_out.reset_mock()
            run = pixelproof.train(data, f"{data}-ray", models="mobilenet", ray=address)
            assert shared_out.call_count >= 2  # to hash, and to embed
            shared_out.reset_mock()
            run.predict(data, ray=address).to_pandas().to_pickle(f"{data}-ray.pickle")
            assert shared_out.called


if __name__ == "__main__":
    main(*sys.argv[1:])
