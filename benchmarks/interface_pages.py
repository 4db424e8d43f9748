"""The explorer's side of `interfaces.py`. Each step goes from the click to the shown result."""

import re
from contextlib import contextmanager
from time import perf_counter
from urllib.parse import urlencode

_PATIENCE = 900  # seconds


class Pages:
    def __init__(self, context, home, clock):
        self._context, self._home, self._clock = context, home, clock

    @contextmanager
    def _tab(self, path, **query):
        with self._context.new_page() as page:
            page.goto(f"{self._home}{path}?{urlencode(query)}")
            page.wait_for_function("() => window.did_handshake")
            yield page

    def train(self, data, task):
        with self._tab("train", data=data) as page:
            _choose(page, "Speed or accuracy", "Fastest")
            if task == "anomaly":
                _choose(page, "What the model should do", "Spot what is not normal")
            _named(page, "Preview").locator("img").first.wait_for()
            ended = _named(page, "Score").or_(page.locator(".training.failed"))
            seconds = self._until(ended, _button(page, "Train").click)
            if page.locator(".training.failed").count():
                raise RuntimeError(_named(page, "Training").inner_text())
            return seconds

    def evaluate(self, run, data):
        with self._tab("runs", run=run.name, topic="Evaluate") as page:
            return self._until(_named(page, "Score"), _picking(page, data))

    def drift(self, run, folder):
        with self._tab("runs", run=run.name, topic="Drift") as page:
            return self._until(_named(page, "Score"), _picking(page, folder))

    def compare(self, *runs):
        with self._tab("runs") as page:
            for run in runs:
                page.get_by_role("checkbox", name=f"Compare {run.name}", exact=True).click()
            return self._until(_named(page, "Pairs"), _button(page, "Compare").click)

    def suggest(self, folder):
        with self._tab("label") as page:
            return self._until(page.locator(".tile img:visible"), _picking(page, folder))

    def predict(self, run, folder):
        """One photo is shown with its heat map, and several as a gallery."""
        with self._tab("runs", run=run.name, topic="Predict") as page:
            _button(page, "Download the CSV").wait_for()  # for the example that it opens with
            _button(page, "Pick a folder or a zip").click()
            first, *others = folder.iterdir()
            words = re.compile(r"\d+ files") if others else f"{folder.name}/{first.name}"
            return self._until(
                page.locator(".notice:visible", has_text=words), _picking(page, folder)
            )

    def export(self, run):
        with self._tab("runs", run=run.name) as page:
            (button := _button(page, "Export")).wait_for()
            started = self._clock()
            with page.expect_download() as download:
                button.click()
            download.value.path()
            return self._clock() - started

    def colour_edit(self, photo):
        """The page edits a shrunken copy, and saves nothing."""
        with self._tab("colour", topic="Red and green") as page:
            notice = page.locator(".notice:visible", has_text="lightness moves")
            redrawn = notice.filter(has_not_text=notice.inner_text())
            return self._until(
                redrawn, lambda: page.locator("input[type=file]").set_input_files(photo)
            )

    def _until(self, result, act):
        started, give_up = self._clock(), perf_counter() + _PATIENCE
        act()
        # Playwright's own waiting looks only twice a second after a while.
        pause = 10
        while not result.count():
            if perf_counter() > give_up:
                raise TimeoutError(f"The page never showed {result}.")
            result.page.wait_for_timeout(pause)
            pause = min(100, 1.02 * pause)
        return self._clock() - started


def _named(page, name):
    return page.locator(f'[data-name="{name}"]:visible')


def _button(page, name):
    return page.get_by_role("button", name=name, exact=True).locator("visible=true")


def _choose(page, menu, option):
    page.locator(".q-select:visible", has_text=menu).first.click()
    page.get_by_role("option", name=option).click()


def _picking(page, folder):
    """Type a folder's path, and give the action that picks it."""
    location = page.get_by_role("textbox", name="Location", exact=True)
    location.fill(str(folder))
    page.locator(".notice:visible", has_text=f"{folder.name} holds").wait_for()
    return lambda: location.press("Enter")
