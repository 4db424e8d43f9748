"""Edit a SPEC, and see its shapes and costs."""

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.widgets import Chart, Live, Table, choice
from pixelproof.explorer.widgets.chart import Series
from pixelproof.nets.count import Summary, count
from pixelproof.nets.designs import design
from pixelproof.nets.spec import parse_shape

_DESIGNS = {
    "cnn": "cnn: two convolutions",
    "mlp": "mlp: one hidden layer",
    "tiny": "tiny: four convolutions",
}
_WORDS = (
    "conv(filters, kernel, stride, padding), dense(units), maxpool, avgpool, blurpool, "
    "globalavg, flatten, batchnorm, dropout, relu, sigmoid, softmax"
)
_ROW_CLICKED = "(event) => emit(event.target.closest('tbody tr')?.sectionRowIndex ?? 0)"


def design_topic() -> None:
    picked = 0

    def draw(summary: Summary) -> None:
        at = min(picked, len(summary.layers) - 1)
        layer = summary.layers[at]
        table.show(summary.table()[1:], bold_row=at + 1)
        title.text = f"Layer {at + 1}, {layer.name}"
        sums.text = "\n".join(layer.arithmetic) or "It keeps the shape, and has nothing to learn."
        names, series = _shares(summary)
        chart.echart.options["yAxis"]["data"] = names
        chart.show(series)
        card.notice.say(_remark(summary))

    def pick(row: int) -> None:
        nonlocal picked
        picked = max(row - 1, 0)
        live.refresh()

    intro = "Edit the layers. Click a row for its arithmetic."
    with frame.section("What a network costs", intro) as card:
        with card.controls:
            start = choice("Start from", _DESIGNS)
            spec = ui.textarea("SPEC", value=_lines("cnn")).classes("spec")
            spec.props("outlined dense rows=9 spellcheck=false maxlength=2000")
            shape = ui.input("Input: channels x height x width", value="1x28x28")
            shape.props("outlined dense")
            ui.label(_WORDS).classes("quiet")
        with frame.figures(2):
            header = count(design("cnn"), (1, 28, 28)).table()[0]
            table = Table("Layers", header).classes("pickable")
            with frame.stack():
                rows = {"type": "category", "inverse": True}
                chart = Chart("Where the cost lies", x="% of the total", y_axis=rows, height=16)
                title = frame.text("h3", "")
                sums = ui.label().classes("formula").props("data-name=Sums")
        live = Live(_count, draw, spec, shape, notice=card.notice)
    start.on_value_change(lambda: spec.set_value(_lines(start.value)))
    table.on("click", lambda event: pick(int(event.args)), js_handler=_ROW_CLICKED)


def _count(spec: str, shape: str) -> Summary:
    return count(spec, parse_shape(shape))


def _lines(name: str) -> str:
    return design(name).replace(" ", "\n")


def _shares(summary: Summary) -> tuple[list[str], list[Series]]:
    costly = [layer for layer in summary.layers if layer.macs]
    shares = {
        "Parameters": [100 * summary.share(layer) for layer in costly],
        "Multiplications (MACs)": [100 * layer.macs / summary.macs for layer in costly],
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
