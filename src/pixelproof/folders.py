"""Where pixelproof keeps its own files. An environment variable moves each folder."""

import os
from pathlib import Path

import platformdirs


def feature_folder() -> Path:
    return _folder("PIXELPROOF_CACHE", platformdirs.user_cache_path("pixelproof") / "features")


def backbone_folder() -> Path:
    return _folder("PIXELPROOF_BACKBONES", platformdirs.user_cache_path("pixelproof") / "backbones")


def scratch_folder() -> Path:
    """For large temporary files. The system's own temporary folder is often held in memory."""
    return _folder("PIXELPROOF_SCRATCH", platformdirs.user_cache_path("pixelproof") / "scratch")


def state_folder() -> Path:
    """For what must outlive a cleared cache."""
    return _folder("PIXELPROOF_STATE", platformdirs.user_state_path("pixelproof"))


def _folder(variable: str, default: Path) -> Path:
    folder = Path(os.environ.get(variable) or default)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # the cache holds thumbnails
    return folder
