"""Edit a SPEC, and see its shapes and costs."""

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.address import QueryParameter
from pixelproof.explorer.widgets import Chart, Live, Table, preset_field, text_field
from pixelproof.explorer.widgets.chart import Series
from pixelproof.nets.count import Summary, count
from pixelproof.nets.designs import design
from pixelproof.nets.spec import parse_shape

_DESIGNS = {
    "cnn": "cnn: two convolutions",
    "mlp": "mlp: one hidden layer",
    "tiny": "tiny: four convolutions",
    "deep": "deep: wider, for photos",
}
_WORDS = (
    "conv(filters, kernel, stride, padding), dense(units), maxpool, avgpool, blurpool, "
    "globalavg, flatten, batchnorm, dropout, relu, sigmoid, softmax"
)


def design_topic() -> None:
    picked = QueryParameter("layer", "1")
    shown: Summary | None = None

    def draw(summary: Summary) -> None:
        nonlocal shown
        shown, rows = summary, range(1, len(summary.layers) + 1)
        asked = picked.indices(1)
        row = min(max(asked[0] if asked else 1, rows[0]), rows[-1])
        table.show(summary.table()[1:], bold_row=row, pickable=rows)
        explain(row)
        names, series = _shares(summary)
        chart.echart.options["yAxis"]["data"] = names
        chart.show(series)
        card.notice.say(_remark(summary))

    def explain(row: int) -> None:
        if shown and 1 <= row <= len(shown.layers):
            layer = shown.layers[row - 1]
            picked.write_indices((row,))
            title.text = f"Layer {row}, {layer.name}"
            sums.text = "\n".join(layer.arithmetic) or "It has nothing to learn."

    intro = "Edit the layers. Pick a row for its arithmetic."
    with frame.section("What a network costs", intro) as card:
        with card.controls:
            texts = {name: design(name).replace(" ", "\n") for name in _DESIGNS}
            with frame.stack():
                spec = preset_field("Start from", _DESIGNS, "SPEC", texts, rows=9)
            with frame.stack():
                shape = text_field("Input: channels x height x width", "1x28x28")
                ui.label(_WORDS).classes("quiet")
        with frame.figures("minmax(min-content, 1fr) minmax(0, 1fr)").classes("stacks"):
            header = count(design("cnn"), (1, 28, 28)).table()[0]
            with frame.stack():
                table = Table("Layers", header).classes("unbroken").on_pick(explain)
                title = frame.text("h3", "")
                sums = ui.label().classes("formula").props("data-name=Sums")
            axis = {"type": "category", "inverse": True}
            chart = Chart("Where the cost lies", x="% of the total", y_axis=axis, height=16)
        Live(_count, draw, spec, shape, notice=card.notice)


def _count(spec: str, shape: str) -> Summary:
    return count(spec, parse_shape(shape))


def _shares(summary: Summary) -> tuple[list[str], list[Series]]:
    costly = [layer for layer in summary.layers if layer.macs]
    shares = {
        "Parameters": [100 * summary.share(layer) for layer in costly],
        "MACs": [100 * layer.macs / summary.macs for layer in costly],
    }
    series = [{"type": "bar", "name": name, "data": data} for name, data in shares.items()]
    return [layer.name for layer in costly], series


def _remark(summary: Summary) -> str:
    if not summary.macs:
        return "No layer here weighs its inputs. Add conv or dense."
    largest = max(summary.layers, key=lambda layer: layer.parameters)
    busiest = max(summary.layers, key=lambda layer: layer.macs)
    return " ".join(
        [
            f"Of {summary.parameters:,} parameters, {largest.name} holds "
            f"{summary.share(largest):.0%}. Of {summary.macs:,} multiplications for each image, "
            f"{busiest.name} does {busiest.macs / summary.macs:.0%}.",
            *summary.notes[:2],
        ]
    )
