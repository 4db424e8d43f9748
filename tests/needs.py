import os

import pytest

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals or file modes")


def require(present, reason):
    """Skip where something outside the repository is missing; under .ci/run, fail instead."""
    if not present:
        (pytest.fail if os.environ.get("PIXELPROOF_TEST_ALL") else pytest.skip)(reason)
