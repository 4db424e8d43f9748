"""The layers of a pretrained backbone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from nicegui import ui

from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.address import QueryParameter
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.network.sheet import ActivationSheet, Band, Place
from pixelproof.explorer.runs import RUNS
from pixelproof.explorer.widgets import Live, Picture, PictureChoice, ValueMap, choice
from pixelproof.explorer.widgets.chances import Chances
from pixelproof.explorer.widgets.heat import spotlight
from pixelproof.features.registry import BACKBONES, spec_of_weights
from pixelproof.nets.spec import shape_text
from pixelproof.pixels.arrays import Array
from pixelproof.run.saved import load
from pixelproof.stats.wording import chance_text

if TYPE_CHECKING:
    from pixelproof.lessons.layers import Activations, Published, Tuned

_BACKBONES = {name: spec.title.partition(":")[0] for name, spec in BACKBONES.items() if spec.stages}
_MAPS = 8


@dataclass(frozen=True)
class _Overview:
    activations: "Activations"
    channels: list[Array]  # those that each band shows
    sheet: ActivationSheet


class PretrainedTopic:
    def __init__(self, launch: Launch) -> None:
        self._weights = launch.weights
        self._tuned = {
            f"{name} in {run.folder.name}": (file, tuple(run.classes))
            for run in (load(known.folder) for known in RUNS.known(launch))
            for name, file in run.networks("fine-tuned").items()
            if spec_of_weights(run.record.models[name].pretrained[0].name).stages
        }
        self._allowed: set[str] = set()  # downloads that the user asked for
        self._overview_of = lru_cache(maxsize=1)(_overview)
        self._shown: _Overview | None = None
        self._picked = QueryParameter("unit")  # its band, tile, row and column
        intro = f"Five depths, with the {_MAPS} maps of each that vary most. Click a unit."
        with frame.section("Inside a pretrained backbone", intro) as self._card:
            with self._card.controls:
                names = _BACKBONES | {name: name for name in self._tuned}
                self._menu = choice("Backbone", names).on_value_change(self._forget_pick)
                self._download = ui.button("Download its weights", on_click=self._allow)
                self._download.props("no-caps dense unelevated").set_visibility(False)
                picture = PictureChoice("chelsea")
                self._labels = Chances("Its own labels", height=9)
                self._labels.visible = False
            with frame.figures("minmax(0, 2.1fr) minmax(0, 1fr)").classes("stacks"):
                self._layers = Picture("Backbone layers").classes("sheet")
                self._layers.on_point(self._pick, "click").on_step(self._step)
                with frame.stack().classes("unit"):
                    self._title = frame.text("h3", "").props("data-name=Unit")
                    with frame.figures(2, tallest=12).classes("unfolds"):
                        self._input, self._map = Picture("Input"), ValueMap("Its map", scale=False)
                        self._influence = Picture("The pixels that move it most", smooth=True)
                        self._influence.classes("full-row")
            notice = self._card.notice
            self._live = Live(self._compute, self._draw, self._menu, picture, notice=notice)

    def _allow(self) -> None:
        self._allowed.add(self._menu.value)
        self._card.notice.release()
        self._card.notice.say("")
        self._live.refresh()

    def _forget_pick(self) -> None:
        self._shown = None
        self._picked.reset()
        self._card.notice.release()
        self._card.notice.say("")

    def _pick(self, row: int, column: int) -> None:
        if self._shown and (found := self._shown.sheet.locate(row, column)):
            self._select(*found)

    def _step(self, down: int, right: int) -> None:
        if self._shown:
            self._select(*self._shown.sheet.step(*self._selected(self._shown), down, right))

    def _select(self, layer: int, place: Place) -> None:
        self._picked.write_indices((layer, *place))
        self._live.refresh()

    def _selected(self, overview: _Overview) -> tuple[int, Place]:
        asked = self._picked.indices(4)
        if asked and overview.sheet.holds(asked[0], asked[1:]):
            return asked[0], asked[1:]
        middle = list(overview.activations.maps.values())[3].shape[1] // 2
        return 3, (0, middle, middle)

    def _compute(
        self, name: str, picture: Callable[[], Array]
    ) -> tuple[_Overview, int, Place, Array] | None:
        from pixelproof.lessons import layers  # timm takes seconds to import

        tuned = self._tuned.get(name)
        source = layers.Tuned(*tuned) if tuned else layers.Published(name, self._weights)
        if name not in self._allowed and not source.is_on_disk():
            return None
        overview = self._overview_of(source, picture)
        layer, (tile, row, column) = self._selected(overview)
        place = (int(overview.channels[layer][tile]), row, column)
        influence = layers.open_layers(source).influence(overview.activations.pixels, layer, place)
        return overview, layer, (tile, row, column), influence

    def _draw(self, result: tuple[_Overview, int, Place, Array] | None) -> None:
        self._download.visible = result is None
        if result is None:
            raise InputError("Its weights are not on this computer yet. Download them once.")
        self._shown, layer, (tile, row, column), influence = result
        activations, sheet = self._shown.activations, self._shown.sheet
        name, maps = list(activations.maps.items())[layer]
        channel = self._shown.channels[layer][tile]
        self._layers.show(sheet.image, "Red is above each map's own mean, blue below")
        self._layers.mark([*sheet.labels(), sheet.outline(layer, (tile, row, column))])
        self._title.text = f"{name}: map {channel}, row {row}, column {column}"
        self._title.text += f" is about {maps[channel, row, column]:.2f}"
        self._input.show(activations.pixels)
        self._map.show_signed(maps[channel])
        self._influence.show(spotlight(activations.pixels, influence**0.5))
        self._labels.visible = bool(activations.labels)
        self._labels.set_chances(activations.labels)
        self._card.notice.say(_remark(activations))


def _overview(source: "Published | Tuned", picture: Callable[[], Array]) -> _Overview:
    from pixelproof.lessons.layers import most_varying, open_layers, standardised

    activations = open_layers(source).forward(picture())
    channels = [most_varying(maps, _MAPS) for maps in activations.maps.values()]
    bands = [
        Band(layer, shape_text(maps.shape), standardised(maps[shown]))
        for (layer, maps), shown in zip(activations.maps.items(), channels, strict=True)
    ]
    return _Overview(activations, channels, ActivationSheet(bands))


def _remark(activations: "Activations") -> str:
    first, *_, last = (maps.shape for maps in activations.maps.values())
    if not activations.labels:
        return (
            f"Every block keeps {last[0]} maps of {last[1]} × {last[2]} patches, and attention "
            "lets any patch read any other. It was trained without labels, so it names nothing."
        )
    label, chance = next(iter(activations.labels.items()))
    return (
        f"It answers {label} ({chance_text(chance)}). On the way, {first[0]} maps of {first[1]} × "
        f"{first[2]} become {last[0]} of {last[1]} × {last[2]}: less about where, more about what."
    )
