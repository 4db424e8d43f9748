"""A report inside the page. Its decisions on labels are saved like those of the review."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from nicegui import events, ui

from pixelproof.data import UnreadableLabel
from pixelproof.data.labels.csv_files import unguarded
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.label_table import stamp
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.pages.workbench.parts import button, complaint, div
from pixelproof.explorer.wording import report_for_browser
from pixelproof.run.corrections import Correction

_BRIDGE = Path(__file__).with_name("bridge.js").read_text(encoding="utf-8")


class _Document(ui.element, component="document.js"):
    pass


def show_report(html: str, name: str) -> _Document:
    with div("row-of-buttons"):
        save = partial(ui.download.content, html.encode(), name, "text/html")
        button("Download the report", save, "download")
        button("Print", lambda: document.run_method("print"), "print")
        ui.label("It is one file that opens offline, so you can send it on.").classes("quiet")
    document = _Document()
    # The bridge comes before the report's own policy, and so serves the reports of old runs too.
    page = f"<!doctype html><script>{_BRIDGE}</script>{report_for_browser(html)}"
    document.props.update(html=page, title="Report")
    return document


def report_topic(review: Review) -> None:
    paths: list[str] = []  # of the report's cards

    def send() -> None:
        try:
            saved = review.decisions()
        except InputError as error:
            problem.text = str(error)
            return
        cards = [vars(saved[path]) if path in saved else None for path in paths]
        document.run_method("post", {"cards": cards, "saved": len(saved)})

    def meet(event: events.GenericEventArguments) -> None:
        names = [unguarded(str(cell)) for cell in event.args["paths"]]
        paths[:] = [review.unredacted.get(name, name) for name in names]
        send()

    def decide(event: events.GenericEventArguments) -> None:
        path, action = paths[int(event.args["card"])], event.args["action"]
        try:
            label = review.label(str(event.args["label"])) if action == "relabel" else ""
            is_taken_back = action not in ("keep", "relabel", "drop")
            review.decide({path: None if is_taken_back else Correction(path, action, label)})
            problem.text = ""
        except UnreadableLabel as error:
            problem.text = f"That label cannot be used: {error}."
        except InputError as error:
            problem.text = str(error)
        send()

    try:
        html = review.run.report.read_text(encoding="utf-8", errors="replace")
    except OSError:
        frame.Notice().complain(f"There is no report at {review.run.report}. Train again for one.")
        return
    problem = complaint()
    document = show_report(html, f"{review.run.folder.name}-report.html")
    document.on("cards", meet).on("decide", decide)
    follow_decisions(review, send)


def follow_decisions(review: Review, act: Callable[[], object]) -> None:
    """Call `act` whenever the run's decisions change, as they may in another topic or tab."""
    seen = stamp(review.decisions_file)

    def check() -> None:
        nonlocal seen
        before, seen = seen, stamp(review.decisions_file)
        if seen != before:
            act()

    ui.timer(0.5, check)
