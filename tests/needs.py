import os

import pytest


def require(present, reason):
    """Skip where something outside the repository is missing; in CI, fail instead."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
