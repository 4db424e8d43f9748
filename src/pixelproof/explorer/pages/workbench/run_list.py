"""The table of runs, and the comparison of those that are ticked."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path, PurePath

from nicegui import ui

from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.parts import Work, address, button, div
from pixelproof.explorer.pages.workbench.picker import TABLES_AND_ZIPS, pick_in_dialog
from pixelproof.explorer.runs import RUNS
from pixelproof.explorer.widgets import Live, Table
from pixelproof.explorer.wording import as_settings
from pixelproof.options import Options
from pixelproof.pipeline.compare import compare_runs
from pixelproof.run.comparison import RunComparison
from pixelproof.run.folder import EVIDENCE
from pixelproof.run.saved import load

_HEADER = ("Run", "Date", "Data", "Task", "Score (95% interval)")


@dataclass(frozen=True)
class _Line:
    date: str = ""
    data: str = ""
    task: str = ""
    score: str = ""
    opens: bool = True


class RunList:
    """With `most`, only the newest runs, and no comparison."""

    def __init__(self, launch: Launch, most: int | None = None) -> None:
        self._launch, self._most = launch, most
        self._ticked: dict[str, Path] = {}
        intro = "" if most else "Open one, or tick two or more to compare them."
        with frame.section("Your runs", intro) as card:
            self._notice, self._table = card.notice, div("runs", "Runs")
            with div("row-of-buttons") as self._buttons:
                if most:
                    ui.link("All runs, and comparing them", "/runs")
                else:
                    title, show = "Compare on new labelled images", self._show_comparison
                    self._comparing = [
                        button("Compare", show, look="unelevated"),
                        button(title, partial(pick_in_dialog, title, show, TABLES_AND_ZIPS)),
                    ]
                    self._follow_ticks()
            self._buttons.visible = False
            self._work, self._comparison = Work(), div("stack comparison")
            Live(self._read, self._draw, notice=card.notice)

    def _read(self) -> list[tuple[str, Path, _Line]]:
        folders = {key: each.folder for key, each in RUNS.listed(self._launch).items()}
        lines = [(key, f, _line(f, (f / EVIDENCE).stat().st_mtime)) for key, f in folders.items()]
        lines.sort(key=lambda each: (each[1] == self._launch.run, each[2].date), reverse=True)
        return lines[: self._most]

    def _draw(self, lines: list[tuple[str, Path, _Line]]) -> None:
        self._notice.say(f"There are no runs in {Path('runs').absolute()} yet. Train makes one.")
        self._notice.visible, self._buttons.visible = not lines, bool(lines)
        with self._table, ui.element("table"):
            with ui.element("tr"):
                for title in _HEADER if lines else ():
                    frame.text("th", title)
            for key, folder, line in lines:
                self._add_row(key, folder, line)

    def _add_row(self, key: str, folder: Path, line: _Line) -> None:
        with ui.element("tr"):
            with ui.element("td"):
                if not self._most:
                    tick = ui.checkbox(on_change=partial(self._toggle, key, folder)).props("dense")
                    tick.props["aria-label"], tick.enabled = f"Compare {folder.name}", line.opens
                ui.link(folder.name, address("/runs", run=key)).props["title"] = str(folder)
            for cell in (line.date[:16], line.data, line.task, line.score):
                frame.text("td", cell)

    def _toggle(self, key: str, folder: Path) -> None:
        if not self._ticked.pop(key, None):
            self._ticked[key] = folder
        self._follow_ticks()

    def _follow_ticks(self) -> None:
        for each in self._comparing:
            each.enabled = len(self._ticked) > 1

    async def _show_comparison(self, on: Path | None = None) -> None:
        def compare() -> RunComparison:
            options = Options.parse(weights=self._launch.weights)
            return compare_runs([load(each) for each in folders], on=on, options=options)

        folders = list(self._ticked.values())
        with self._comparison.clear():
            _bring_into_view(self._buttons)
            if found := await self._work.run("Comparing", compare):
                _draw_comparison(found)
            _bring_into_view(self._buttons)


def _bring_into_view(element: ui.element) -> None:
    scroll = f"getHtmlElement({element.id}).scrollIntoView()"
    ui.run_javascript(f"requestAnimationFrame(() => {scroll})")


@lru_cache(maxsize=1000)
def _line(folder: Path, _changed: float) -> _Line:
    try:
        record = load(folder).record
    except InputError:
        return _Line(score="It cannot be opened. Click it to see why.", opens=False)
    metric, score = record.metric, record.headline
    figure = f"{metric.text(score)} {metric.name} ({metric.span(score)})"
    return _Line(
        date=f"{datetime.fromisoformat(record.created).astimezone():%Y-%m-%d %H:%M:%S}",
        data=f"{PurePath(record.data.location or 'from Python').name} ({record.data.images:,})",
        task=record.task.name,
        score=figure if metric.key in score.metrics else "not measured",
    )


def _draw_comparison(comparison: RunComparison) -> None:
    def name_of(folder: str) -> str:
        return Path(folder).name

    ui.label(comparison.conclusion(name_of)).classes("score").props("data-name=Conclusion")
    for remark in comparison.remarks:
        for each in comparison.runs:
            remark = remark.replace(each.run, name_of(each.run))
        frame.Message(remark).classes("remark")
    for name, title, table in (
        (
            "Scores",
            f"{comparison.shown_metric.title} on {comparison.part} images",
            comparison.score_table,
        ),
        ("Pairs", "On the images that both runs have", comparison.pair_table),
    ):
        header, rows = table(name_of)
        frame.text("h3", title)
        shown = ([*row[:-1], as_settings(row[-1])] for row in rows)
        Table(name, [each.capitalize() for each in header]).show(shown)
