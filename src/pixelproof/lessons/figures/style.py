"""The one look of every figure."""

from typing import Any

from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#6B7280")
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = PALETTE
SIGNED = "RdBu_r"  # for values with zero at the middle


def new_figure(rows: int = 1, columns: int = 1, *, size: tuple[float, float]) -> tuple[Figure, Any]:
    """A figure of `size` inches and its (rows, columns) array of axes.

    It stays clear of pyplot, whose global state is unsafe in threads.
    """
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_prop_cycle(color=PALETTE)
    return figure, grid
