"""A table of numbers."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Self

from nicegui import ui


class Table(ui.html):
    """Rows of text, sent as one element so that they can follow the pointer."""

    def __init__(self, name: str, header: Sequence[str] = ()) -> None:
        super().__init__(sanitize=False)  # every cell is escaped below
        self.classes("numbers").props["data-name"] = name
        self.header = header

    def show(
        self,
        rows: Iterable[Sequence[object]],
        *,
        bold_row: int | None = None,
        pickable: range = range(0),
    ) -> None:
        """The rows in `pickable` take the focus, by a click, Tab or the arrow keys."""
        body = "".join(
            _row(row, "td", is_bold=n == bold_row, is_pickable=n in pickable)
            for n, row in enumerate(rows)
        )
        head = _row(self.header, "th") if self.header else ""
        self.content = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"

    def on_pick(self, handler: Callable[[int], object]) -> Self:
        """Call `handler(row)` when a row takes the focus. The browser itself makes it bold."""
        self.on("focusin", lambda event: handler(int(event.args)), js_handler=_PICK)
        return self.on("keydown", js_handler="(event) => stepThroughRows(event)")


_PICK = "(event) => emit(pickRow(event.target))"


def _row(
    cells: Sequence[object], tag: str, *, is_bold: bool = False, is_pickable: bool = False
) -> str:
    bold = ' class="bold"' if is_bold else ""
    focus = ' tabindex="0"' if is_pickable else ""
    inner = "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells)
    return f"<tr{bold}{focus}>{inner}</tr>"
