"""The networks that runs have trained, layer by layer."""

from functools import cache
from pathlib import Path

from nicegui import ui

from pixelproof.data import ImageSource, as_source
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.network.inside import Inside, Seen, see
from pixelproof.explorer.runs import RUNS
from pixelproof.explorer.widgets import Live, choice, upload_button
from pixelproof.features.embedding import prepare
from pixelproof.nets.storage import load_network
from pixelproof.pixels.arrays import Array
from pixelproof.run.saved import load

_TITLE = "Your own network, layer by layer"
_UPLOAD_SIDE = 256


def trained_topic(launch: Launch) -> None:
    networks: list[tuple[Review, Path]] = []
    for known in reversed(RUNS.known(launch)):
        review = Review(load(known.folder), known.data)
        networks += [(review, file) for file in review.run.networks("network").values()]
    if networks:
        _show_networks(networks)
        return
    with frame.section(_TITLE) as card:
        card.notice.say(
            "No open run has trained a network from scratch; a fine-tuned one is under Pretrained. "
            "To see one here:"
        )
        ui.label(
            "pixelproof train DATA --models cnn --out runs/mine\npixelproof explore runs/mine"
        ).classes("formula")
        ui.link("Or train one in the browser", "/train")


def _show_networks(networks: list[tuple[Review, Path]]) -> None:
    opened = cache(load_network)
    upload: Array | None = None
    turn = 0

    def compute(number: int) -> Seen:
        review, file = networks[number]
        network = opened(file)
        decoding, side = review.run.model.decoding, network.input_shape[-1]
        source = _sample(review, turn) if upload is None else as_source(upload)
        return see(network, prepare(source, decoding, side), review.run.classes)

    def read(content: bytes, name: str) -> Array:
        return networks[int(menu.value)][0].upload(content, name, _UPLOAD_SIDE)

    def use(picture: Array | None) -> None:
        nonlocal upload, turn
        upload, turn = picture, turn + 1
        live.refresh()

    names = {n: f"{file.stem} in {file.parents[1].name}" for n, (_, file) in enumerate(networks)}
    intro = "These are the network's own probabilities, before the run calibrates them."
    with frame.section(_TITLE, intro) as card:
        with card.controls:
            menu = choice("Network", names)
            another = ui.button("Another training image", icon="shuffle")
            another.props("outline no-caps dense").on_click(lambda: use(None))
            upload_button(read, lambda picture, _name: use(picture))
        live = Live(compute, Inside(card).show, menu, notice=card.notice)


def _sample(review: Review, turn: int) -> ImageSource:
    # In the order of their hashes, which mixes the classes.
    rows = sorted((row for row in review.run.images if row.part == "train"), key=lambda r: r.sha256)
    try:
        source = review.source(rows[turn % len(rows)].path)
        review.picture(source, _UPLOAD_SIDE)
    except InputError as error:
        raise InputError(
            f"This run's training images cannot be read. {error} If they have moved, start the "
            "explorer with --data and their new place. Or use your own picture."
        ) from error
    return source
