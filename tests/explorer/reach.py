"""Whether a page can be read and worked: on a projector, by keyboard and by screen reader."""

from pathlib import Path

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import TimeoutError as BrowserTimeout

WIDTHS = (800, 1024, 1920)
_AXE = """async () => (await axe.run({ resultTypes: ["violations"], preload: false }))
    .violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `axe ${id}: ${html.slice(0, 160)}`))"""
# Every chart has been drawn at its present width, with its text sized for this window.
_SETTLED = """() => [...document.querySelectorAll(".nicegui-echart")].every((element) => {
    const chart = getElement(element).chart;
    return !element.checkVisibility() || (Math.abs(chart?.getWidth() - element.clientWidth) < 2
        && Math.abs(chart.getOption()?.textStyle.fontSize - rem(0.85)) < 0.01);
})"""
_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
# Quasar returns a tab bar to the Tab order 30 ms after it loses the focus, and Chromium holds
# timers back for as long as keys keep coming. This timer fires after that one.
_TIMERS = "new Promise(done => setTimeout(done, 31))"


def watch(page):
    """Call this before opening the address, so that text drawn on canvases is recorded."""
    page.add_init_script(path=Path(__file__).with_name("reach.js"))


def resize(page, width):
    page.set_viewport_size({"width": width, "height": max(600, width * 9 // 16)})
    page.wait_for_function(_SETTLED)
    page.evaluate(_FRAMES)


def unreadable_text(page):
    """Text that overlaps, is clipped or is under 11 px, once the page has had time to repaint."""
    try:
        page.wait_for_function("() => !unreadableText().length", timeout=3000, polling=100)
    except BrowserTimeout:
        return page.evaluate("unreadableText()")
    return []


def missed_by_tab(page):
    """The controls that 150 presses of Tab do not reach."""
    page.evaluate("forgetFocus()")
    for _ in range(15):
        for _ in range(10):
            page.keyboard.press("Tab")
        if not (missed := page.evaluate("controlsNotFocused()")):
            break
        page.evaluate(_TIMERS)
    return missed


def axe_findings(page):
    if not page.evaluate("Boolean(window.axe)"):
        page.evaluate(AXE_SCRIPT)
    return page.evaluate(_AXE)


def audit(page, widths=WIDTHS):
    """Every fault of what is on the page now, at each width. No width hides a control."""
    found = []
    for width in widths:
        resize(page, width)
        found += [f"{width}: {fault}" for fault in unreadable_text(page) + axe_findings(page)]
    return found + missed_by_tab(page)
