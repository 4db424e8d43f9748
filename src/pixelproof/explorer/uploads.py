"""Dropped files. They are kept in a private temporary folder for as long as their page is open."""

import re
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.requests import Request
from starlette.responses import Response

ROUTE = "/drop/{inbox}/{batch}"


class Uploads:
    def __init__(self) -> None:
        self._inboxes: dict[str, TemporaryDirectory[str]] = {}

    def open(self) -> str:
        inbox = secrets.token_hex(8)
        self._inboxes[inbox] = TemporaryDirectory(prefix="pixelproof-", ignore_cleanup_errors=True)
        return inbox

    def close(self, inbox: str) -> None:
        if folder := self._inboxes.pop(inbox, None):
            folder.cleanup()

    def close_all(self) -> None:
        for inbox in list(self._inboxes):
            self.close(inbox)

    def batch(self, inbox: str, batch: int) -> Path:
        """The folder of the files that were dropped together."""
        folder = Path(self._inboxes[inbox].name, str(batch))
        folder.mkdir(exist_ok=True)
        return folder

    async def receive(self, inbox: str, batch: int, name: str, request: Request) -> Response:
        """One file, as the body of a POST. The guard has checked its sender and its length."""
        if inbox not in self._inboxes:
            return Response(status_code=404)
        # No name may lead out of the folder, on any system.
        parts = [part for part in re.split(r"[/\\]", name.replace(":", "_")) if part.strip(". ")]
        content, path = await request.body(), self.batch(inbox, batch).joinpath(*parts)
        try:
            if parts:
                path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(content)
        except (OSError, ValueError):
            return Response(status_code=409)
        return Response(status_code=204)


UPLOADS = Uploads()
