"""Figures of networks: how they learned, where they err, and what their weights look like."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter
from numpy.typing import NDArray

from pixelproof.lessons.figures.style import BLUE, GREY, PALETTE, RED, SIGNED, new_figure
from pixelproof.nets.history import History
from pixelproof.nets.logic import CORNERS, GATES, LearnedGate

Pictures = NDArray[np.floating[Any]]


def learning_curves(runs: Mapping[str, Sequence[History]]) -> Figure:
    """Loss and validation error by epoch, with one line for each seed."""
    figure, ((losses, errors),) = new_figure(1, 2, size=(9.5, 3.8))
    for number, (name, histories) in enumerate(runs.items()):
        for seed, history in enumerate(histories):
            style = {"color": PALETTE[number % len(PALETTE)], "marker": "o", "markersize": 3}
            epochs = np.arange(1, len(history.epochs) + 1)
            training, validation, accuracy = _curves(history)
            losses.plot(epochs, training, ls=":", lw=1, alpha=0.7, mfc="white", **style)
            losses.plot(epochs, validation, lw=1.3, **style)
            errors.plot(epochs, 100 * (1 - accuracy), lw=1.3, label=None if seed else name, **style)
    losses.set(title="Loss: validation (solid), training (dotted)", ylabel="Cross-entropy")
    if any(history.epochs for histories in runs.values() for history in histories):
        _log_scale(losses)
    errors.set(title="Validation errors", ylabel="% of images", ylim=(0, None))
    for axes in (losses, errors):
        axes.set_xlabel("Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _curves(history: History) -> Pictures:
    rows = [(e.training_loss, e.validation_loss, e.validation_accuracy) for e in history.epochs]
    return np.array(rows, dtype=np.float64).reshape(-1, 3).T  # None becomes a gap


def _log_scale(axes: Any) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def seed_bars(panels: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    """For each titled panel, a bar at each name's mean and a dot for each seed."""
    names = list(next(iter(panels.values())))
    size = (2 + 3.4 * len(panels), 1.3 + 0.5 * len(names))
    figure, (row,) = new_figure(1, len(panels), size=size)
    for axes, (title, values) in zip(row, panels.items(), strict=True):
        for place, name in enumerate(names):
            seeds, mean = values[name], float(np.mean(values[name]))
            axes.barh(place, mean, color=PALETTE[place % len(PALETTE)], height=0.65)
            axes.plot(seeds, [place] * len(seeds), "o", color="black", mfc="white", markersize=4)
            text = f"{mean:,.0f}" if mean >= 100 else f"{mean:.3g}"
            axes.annotate(
                text, (max(seeds), place), (7, 0), textcoords="offset points", va="center"
            )
        axes.set_yticks(range(len(names)), names if axes is row[0] else [""] * len(names))
        axes.set_title(title, fontsize=11)
        axes.set_xlabel("Bar and number: the mean. Dots: the seeds.", fontsize=9, color=GREY)
        axes.margins(x=0.18)
        axes.invert_yaxis()
    return figure


def errors_by_class(errors: Mapping[str, Pictures], classes: Sequence[str]) -> Figure:
    figure, ((axes,),) = new_figure(size=(min(16, max(6, 0.7 * len(classes))), 3.4))
    width = 0.8 / len(errors)
    for number, (name, counts) in enumerate(errors.items()):
        places = np.arange(len(classes)) + (number + 0.5) * width - 0.4
        axes.bar(places, counts, width, label=name)
    slant = {"rotation": 30, "ha": "right"} if max(map(len, classes)) > 4 else {}
    axes.set_xticks(range(len(classes)), classes, parse_math=False, **slant)
    axes.set(title="Test errors by true class", ylabel="Mean over seeds")
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def weight_pictures(
    rows: Mapping[str, Pictures], title: str, captions: Sequence[str] | None = None
) -> Figure:
    """Rows of (N, C, H, W) weights, on one scale a row. Without captions, each shows its sum."""
    columns = min(16, max(len(weights) for weights in rows.values()))
    figure, grid = new_figure(
        len(rows), columns, size=(1.2 + 0.95 * columns, 0.7 + 1.2 * len(rows))
    )
    for line, (name, weights) in zip(grid, rows.items(), strict=True):
        limit = float(np.abs(np.nan_to_num(weights)).max()) or 1.0
        for number, axes in enumerate(line):
            _bare(axes)
            if number >= len(weights):
                axes.set_visible(False)
                continue
            _show_signed(axes, weights[number], limit)
            caption = captions[number] if captions else f"sum {weights[number].sum():+.2f}"
            axes.set_title(caption, fontsize=9, parse_math=False)
        line[0].set_ylabel(f"{name}\n±{limit:.2g}", rotation=0, ha="right", va="center")
    is_colour = next(iter(rows.values())).shape[1] == 3
    key = "mid-grey is zero" if is_colour else "red is positive, blue negative"
    figure.suptitle(f"{title}: {key}")
    return figure


def _show_signed(axes: Any, picture: Pictures, limit: float) -> None:
    picture = np.nan_to_num(picture)
    if len(picture) == 3:
        axes.imshow((0.5 + picture.transpose(1, 2, 0) / (2 * limit)).clip(0, 1))
    else:
        axes.imshow(picture.sum(axis=0), cmap=SIGNED, vmin=-limit, vmax=limit)


def image_rows(rows: Mapping[str, NDArray[np.uint8]], title: str) -> Figure:
    """Rows of (N, C, H, W) images."""
    columns = min(len(images) for images in rows.values())
    figure, grid = new_figure(len(rows), columns, size=(1 + 0.95 * columns, 0.5 + len(rows)))
    for line, (name, images) in zip(grid, rows.items(), strict=True):
        for axes, image in zip(line, images, strict=False):
            axes.imshow(image.transpose(1, 2, 0), cmap="gray", vmin=0, vmax=255)
            _bare(axes)
        line[0].set_ylabel(name, rotation=0, ha="right", va="center")
    figure.suptitle(title)
    return figure


def shifted_maps(maps: Mapping[str, tuple[Pictures, Pictures]]) -> Figure:
    """For each network, one (H, W) feature map before and after a shift, and the change."""
    figure, grid = new_figure(3, len(maps), size=(1.4 + 1.7 * len(maps), 5.6))
    for column, (name, (before, after)) in zip(grid.T, maps.items(), strict=True):
        limit = float(max(before.max(), after.max())) or 1.0
        column[0].imshow(before, cmap="gray", vmin=0, vmax=limit)
        column[1].imshow(after, cmap="gray", vmin=0, vmax=limit)
        column[2].imshow(after - before, cmap=SIGNED, vmin=-limit, vmax=limit)
        column[0].set_title(name, fontsize=10)
    for axes in grid.flat:
        _bare(axes)
    for axes, label in zip(grid[:, 0], ("As it is", "One pixel\nright", "Change"), strict=True):
        axes.set_ylabel(label, rotation=0, ha="right", va="center")
    figure.suptitle("The strongest feature map after the first downsampling")
    return figure


def gate_regions(gates: Sequence[LearnedGate]) -> Figure:
    """Each network's output over the plane, with the line where its answer turns."""
    columns = min(3, len(gates))
    rows = math.ceil(len(gates) / columns)
    figure, grid = new_figure(rows, columns, size=(2.6 * columns, 2.7 * rows + 0.4))
    steps = np.linspace(-0.4, 1.4, 121)
    plane = np.stack(np.meshgrid(steps, steps), axis=-1)  # (rows, columns, 2)
    for axes, gate in zip(grid.flat, gates, strict=False):
        chance = gate.output(plane)
        axes.pcolormesh(steps, steps, chance, cmap=SIGNED, vmin=-0.5, vmax=1.5, rasterized=True)
        if np.ptp(chance) > 0.05:  # a network stuck at one half has no line worth drawing
            axes.contour(steps, steps, chance, [0.5], colors=GREY, linewidths=1.2)
        for (x, y), truth in zip(CORNERS, GATES[gate.gate], strict=True):
            disc = {"boxstyle": "circle", "facecolor": RED if truth else BLUE, "edgecolor": "white"}
            axes.text(x, y, truth, color="white", ha="center", va="center", bbox=disc)
        units = f"{gate.hidden} hidden units" if gate.hidden else "one unit"
        axes.set_title(f"{gate.gate}, {units}\nloss {gate.losses[-1]:.3f}", fontsize=10)
        axes.set(xticks=[0, 1], yticks=[0, 1], aspect="equal")
    figure.suptitle("Discs are the right answers; the shade is the network's")
    return figure


def _bare(axes: Any) -> None:
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#D1D5DB")
