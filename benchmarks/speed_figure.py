"""Accuracy against time: one panel a set, one point a program."""

from contenders import BALANCED, BEST, DINOV2_SCRIPT, FAST, FASTAI, MOBILENET_SCRIPT, PRESETS
from matplotlib.figure import Figure
from matplotlib.ticker import (
    FixedLocator,
    FuncFormatter,
    MaxNLocator,
    NullLocator,
    PercentFormatter,
)

BLUE = "#0b5cad"
LOOKS = {
    FAST: {"color": BLUE, "marker": "o", "markerfacecolor": "white"},
    BALANCED: {"color": BLUE, "marker": "o"},
    BEST: {"color": BLUE, "marker": "*", "markersize": 13},
    MOBILENET_SCRIPT: {"color": "#777777", "marker": "^"},
    DINOV2_SCRIPT: {"color": "#333333", "marker": "s"},
    FASTAI: {"color": "#c8571b", "marker": "D"},
}
TICKS = {10: "10 s", 60: "1 min", 300: "5 min", 1800: "30 min"}


def draw(results, path):
    sets = list(dict.fromkeys(name for name, _ in results))
    figure = Figure(figsize=(10, 6.2), layout="constrained")
    panels, legend = figure.subplots(2, 3, sharex=True), {}
    for panel, name in zip(panels.flat, sets, strict=False):
        runs = {contender: each for (at, contender), each in results.items() if at == name}
        points = {n: (e["seconds"], 1 - e["errors"] / e["images"]) for n, e in runs.items()}
        if ours := [points[each] for each in PRESETS if each in points]:
            panel.plot(*zip(*ours, strict=True), color=BLUE, linewidth=1)
        for contender, point in points.items():
            label = f"pixelproof {contender}" if contender in PRESETS else contender
            (legend[label],) = panel.plot(
                *point, linestyle="", **{"markersize": 7} | LOOKS[contender]
            )
        images = next(iter(runs.values()))["images"]
        panel.set_title(f"{name}: {images} test images", loc="left", fontsize=11)
        _style(panel)
    figure.supylabel("Test accuracy", fontsize=11)
    figure.supxlabel("Time of the whole process; up and to the left is better", fontsize=11)
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=6, frameon=False)
    figure.savefig(path, dpi=130)


def _style(panel):
    panel.set_xscale("log")
    panel.xaxis.set_major_locator(FixedLocator(list(TICKS)))
    panel.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: TICKS[seconds]))
    panel.xaxis.set_minor_locator(NullLocator())
    panel.margins(0.12)
    low, high = panel.get_ylim()
    panel.set_ylim(min(low, high - 0.04), min(high, 1.004))
    panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(color="#e8e8e8")
