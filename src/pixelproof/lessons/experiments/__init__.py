"""Controlled comparisons of small networks, each over several seeds."""

import importlib
import json
from pathlib import Path

from pixelproof.data.names import numbered_names
from pixelproof.errors import InputError
from pixelproof.lessons.experiments.result import Result, Settings

# Name to module. A module is imported when its experiment runs, since most of them need torch.
_MODULES = {
    "mlp-vs-cnn": "architecture",
    "shuffle": "architecture",
    "input-scale": "descent",
    "learning-rate": "descent",
    "hidden-layer": "descent",
    "depth": "architecture",
    "downsampling": "architecture",
    "xor": "gates",
}
NAMES = tuple(_MODULES)

__all__ = ["NAMES", "Result", "Settings", "run_experiment", "save_result"]


def run_experiment(name: str, settings: Settings) -> Result:
    if name not in _MODULES:
        raise InputError(f'There is no experiment "{name}". Choose from {", ".join(NAMES)}.')
    module = importlib.import_module(f"{__name__}.{_MODULES[name]}")
    result: Result = getattr(module, name.replace("-", "_"))(settings)
    return result


def save_result(name: str, result: Result, folder: Path) -> list[Path]:
    """Write NAME.json and NAME-*.png, or NAME-2 and so on where those exist."""
    folder.mkdir(parents=True, exist_ok=True)
    for stem in numbered_names(name):
        record = folder / f"{stem}.json"
        pictures = {folder / f"{stem}-{key}.png": each for key, each in result.figures.items()}
        if not any(path.exists() for path in (record, *pictures)):
            break
    text = json.dumps({"experiment": name} | result.as_json(), indent=2, allow_nan=False)
    record.write_text(text + "\n", encoding="utf-8")
    for path, figure in pictures.items():
        figure.savefig(path)
    return [record, *pictures]
