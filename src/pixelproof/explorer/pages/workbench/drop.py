"""A place to drop files and folders."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from nicegui import events, ui

from pixelproof.explorer.guard import MAX_UPLOAD_BYTES
from pixelproof.explorer.pages.workbench.parts import complaint
from pixelproof.explorer.uploads import UPLOADS
from pixelproof.stats.wording import counted


class _Zone(ui.element, component="drop.js"):
    pass


def drop_zone(label: str, receive: Callable[[Path], Awaitable[None]], accept: str = "") -> None:
    """`receive` gets a temporary folder of the files. `accept` asks for one file, by its suffix."""

    async def arrive(event: events.GenericEventArguments) -> None:
        batch, failures, example = event.args
        problem.text = ""
        if failures:
            problem.text = (
                f"{counted(failures, 'file')} could not be taken, such as {example}. A dropped "
                f"file may be {MAX_UPLOAD_BYTES / 1e6:g} MB at most, and needs a name of its own."
            )
        await receive(UPLOADS.batch(inbox, int(batch)))

    inbox, zone = UPLOADS.open(), _Zone()
    zone.props.update(label=label, accept=accept, url=f"drop/{inbox}", limit=MAX_UPLOAD_BYTES)
    zone.on("done", arrive).client.on_delete(lambda: UPLOADS.close(inbox))
    problem = complaint("Upload problem")
