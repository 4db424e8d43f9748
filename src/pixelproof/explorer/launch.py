"""What the command line tells the pages."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Launch:
    run: Path | None = None
    data: str | None = None
    weights: Path | None = None

    @classmethod
    def checked(cls, run: Path | None, data: str | None, weights: Path | None) -> "Launch":
        """Refuse a wrong RUN in the terminal, before any address is printed."""
        if run is not None:
            from pixelproof.run.saved import load

            run = load(run).folder.resolve()
        return cls(run, data, weights)
