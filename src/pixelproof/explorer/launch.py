"""What the command line tells the pages."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Launch:
    run: Path | None = None
    data: str | None = None

    @classmethod
    def checked(cls, run: Path | None, data: str | None) -> "Launch":
        """Refuse a wrong RUN in the terminal, before any address is printed."""
        if run is None:
            return cls(None, data)
        from pixelproof.run.saved import load

        load(run)
        return cls(run.resolve(), data)
