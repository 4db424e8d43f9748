"""The pixel that a topic is explaining."""

from collections.abc import Callable

from pixelproof.explorer.address import QueryParameter
from pixelproof.explorer.widgets.picture import Picture


class Cursor:
    """It follows the pointer over `pictures`, until a click or an arrow key holds it.

    Escape, or a second click on the held pixel, lets it go. `start` is its first place, as
    shares of the height and the width.
    """

    def __init__(
        self, *pictures: Picture, on_move: Callable[[], object], start: tuple[float, float]
    ) -> None:
        self._on_move, self._start = on_move, start
        self._entry = QueryParameter("pixel")
        self._place = self._entry.indices(2)
        self._is_held = bool(self._place)
        self._shape: tuple[int, ...] = ()
        for picture in pictures:
            picture.on_point(self._hover).on_step(self._step)
            picture.on_press(self._press, lambda: self._move(*self.place, hold=False))

    @property
    def place(self) -> tuple[int, int]:
        """(row, column), within the shape last given to `fit`."""
        wanted, shape = self._place or (0, 0), self._shape or (1, 1)
        row, column = (min(max(at, 0), size - 1) for at, size in zip(wanted, shape, strict=True))
        return row, column

    @property
    def remark(self) -> str:
        return " It is held: Escape lets go." if self._is_held else ""

    def fit(self, shape: tuple[int, ...]) -> None:
        """Tell it the pictures' shape, whenever they are drawn."""
        if shape[:2] != self._shape and not self._is_held:
            self._place = (int(self._start[0] * shape[0]), int(self._start[1] * shape[1]))
        self._shape = shape[:2]

    def _hover(self, row: int, column: int) -> None:
        if not self._is_held:
            self._move(row, column, hold=False)

    def _press(self, row: int, column: int) -> None:
        self._move(row, column, hold=not self._is_held or (row, column) != self.place)

    def _step(self, down: int, right: int) -> None:
        self._move(self.place[0] + down, self.place[1] + right, hold=True)

    def _move(self, row: int, column: int, *, hold: bool) -> None:
        if self._shape:
            self._place, self._is_held = (row, column), hold
            self._entry.write_indices(self.place if hold else ())
            self._on_move()
