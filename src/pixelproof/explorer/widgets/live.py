"""Work that follows the controls without holding up the page."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from nicegui import background_tasks, ui
from nicegui.elements.mixins.value_element import ValueElement

from pixelproof.errors import InputError
from pixelproof.explorer.frame import Notice

Result = TypeVar("Result")


class Live(Generic[Result]):
    """Run `draw(compute(*values))` at once, and again when a control changes or on `refresh()`.

    `compute` runs in a thread and must not touch the page. Changes that come while it runs are
    merged into one more run, with the latest values. An `InputError` goes to the notice.
    """

    def __init__(
        self,
        compute: Callable[..., Result],
        draw: Callable[[Result], object],
        *controls: ValueElement[Any],
        notice: Notice,
    ) -> None:
        self._compute, self._draw, self._controls, self._notice = compute, draw, controls, notice
        self._slot = ui.context.slot
        self._stale = self._running = self.has_failed = False
        self.follow(*controls)
        self.refresh()

    def follow(self, *controls: ValueElement[Any]) -> None:
        """Run again when one of these changes, though `compute` does not take its value."""
        for control in controls:
            control.on_value_change(self.refresh)

    def refresh(self) -> None:
        self._stale = True
        if not self._notice.is_deleted:
            self._notice.clear_problems()
        if not self._running:
            self._running = True
            background_tasks.create(self._catch_up(), name="live view")

    async def _catch_up(self) -> None:
        try:
            while self._stale and not self._notice.is_deleted:
                self._stale = False
                await self._run_once()
        finally:
            self._running = False

    async def _run_once(self) -> None:
        values = [control.value for control in self._controls]
        try:
            result = await asyncio.to_thread(self._compute, *values)
            self.has_failed = False
            if not self._notice.is_deleted:  # the tab may have closed meanwhile
                self._notice.release()
                with self._slot:
                    self._draw(result)
        except InputError as error:
            self.has_failed = True
            self._notice.hold(str(error))
