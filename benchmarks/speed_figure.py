"""Accuracy against time: one panel a set, one point a program."""

from contenders import DEFAULTS, DINOV2_SCRIPT, FASTAI, MOBILENET_SCRIPT, OUR_DINOV2
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator, PercentFormatter

LOOKS = {
    DEFAULTS: {"color": "#0b5cad", "marker": "o"},
    OUR_DINOV2: {"color": "#0b5cad", "marker": "o", "markerfacecolor": "none", "markersize": 12},
    MOBILENET_SCRIPT: {"color": "#777777", "marker": "^"},
    DINOV2_SCRIPT: {"color": "#333333", "marker": "s"},
    FASTAI: {"color": "#c8571b", "marker": "D"},
}
TICKS = {10: "10 s", 30: "30 s", 120: "2 min", 600: "10 min", 1800: "30 min"}


def draw(results, path):
    sets = list(dict.fromkeys(name for name, _ in results))
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    row = figure.subplots(1, len(sets), sharex=True, sharey=True, squeeze=False)[0]
    panels = dict(zip(sets, row, strict=True))
    for (name, contender), each in results.items():
        accuracy, look = 1 - each["errors"] / each["images"], {"markersize": 7} | LOOKS[contender]
        panels[name].plot(each["seconds"], accuracy, linestyle="", label=contender, **look)
        panels[name].set_title(f"{name}: {each['images']} test images", loc="left", fontsize=11)
    for panel in row:
        panel.set_xscale("log")
        panel.xaxis.set_major_locator(FixedLocator(list(TICKS)))
        panel.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: TICKS[seconds]))
        panel.xaxis.set_minor_locator(NullLocator())
        panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e8e8e8")
        panel.margins(0.1)
    row[0].set_ylabel("Test accuracy")
    row[len(row) // 2].set_xlabel("Time of the whole process; up and to the left is better")
    legend = row[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=len(LOOKS), frameon=False)
    figure.savefig(path, dpi=130)
