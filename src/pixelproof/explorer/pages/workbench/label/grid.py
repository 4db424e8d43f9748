"""The grid of images, each with its label or the model's guess."""

from collections.abc import Callable, Sequence

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.backend.labelling import GRID, Decision, Screen, Tile
from pixelproof.explorer.pages.workbench.parts import div, image

COLUMNS = 5
_COLOURS = ("#0072b2", "#b34700", "#007a59", "#9c3d7a", "#5b4bb7", "#7a6200", "#006d77", "#a61e2b")


def class_colour(name: str, classes: Sequence[str]) -> str:
    """Dark enough to carry white text."""
    return _COLOURS[classes.index(name) % len(_COLOURS)] if name in classes else "#566070"


class Grid:
    def __init__(self, on_pick: Callable[[int], object]) -> None:
        self._cells: list[tuple[ui.element, ui.element, ui.label]] = []
        with div("tiles", "Grid").style(f"--columns: {COLUMNS}"):
            for index in range(GRID):
                with div("tile").on("click", lambda index=index: on_pick(index), []) as cell:
                    self._cells.append((cell, image("data:,", ""), frame.text("span", "")))
                cell.visible = False

    def show(self, screen: Screen, made: Sequence[Decision], classes: Sequence[str]) -> None:
        tiles, at = screen.tiles, screen.at
        for index, (cell, picture, chip) in enumerate(self._cells):
            cell.visible = index < len(tiles)
            if not cell.visible:
                continue
            tile = tiles[index]
            state, name, chip.text = _caption(tile, made[index])
            cell.classes(replace=f"tile {state} current" if index == at else f"tile {state}")
            cell.style(f"--colour: {class_colour(name, classes)}")
            if picture.props["alt"] != tile.name:
                picture.props.update(src=tile.picture, alt=tile.name, title=tile.name)


def _caption(tile: Tile, decision: Decision) -> tuple[str, str, str]:
    """The tile's state, the class that colours it, and its text."""
    if decision.skipped:
        return "skipped", "", "skipped"
    if decision.is_made:
        return "labelled", decision.label, decision.label
    if guess := tile.choice.guess:
        return "guessed", guess, f"{guess}?"
    return "blank", "", "random check" if tile.choice.is_test else "no label yet"
