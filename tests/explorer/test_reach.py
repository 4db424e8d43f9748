"""Every lesson topic at three widths: legible, within reach of Tab, and clean under axe-core."""

import pytest
from explorer.driving import notice, open_topic
from explorer.reach import audit, resize, watch
from playwright.sync_api import expect

FAULTS = """() => {
    document.querySelector(".stage").insertAdjacentHTML("beforeend", `
        <p style="font-size: 10px">tiny</p>
        <p style="width: 20px; overflow: hidden">truncated</p>
        <p>under</p><p style="margin-top: -2rem">over</p>
        <p style="cursor: pointer">mouse only</p>
        <p style="color: #eee">faint</p>
        <canvas id="drawn" width="200" height="40" style="width: 100px"></canvas>`);
    Object.assign(drawn.getContext("2d"), { font: "18px Roboto" }).fillText("shrunk", 5, 20);
}"""


@pytest.mark.parametrize("path", ["colour", "light", "filters", "network", "learning"])
def test_every_topic_can_be_read_and_worked(page, visit, path):
    if path == "network":
        from pixelproof.lessons.layers import Published, open_layers

        open_layers(Published("mobilenet"))  # downloads it, where this is its first use
    watch(page)
    visit(path)
    faults = {}
    for number, topic in enumerate(page.get_by_role("tab").all_inner_texts()):
        if number:
            open_topic(page, topic)
        expect(notice(page)).not_to_be_empty()
        if topic == "Train":  # so that the page holds still
            page.get_by_role("button", name="Stop").dispatch_event("click")
            expect(notice(page)).not_to_contain_text("Training:")
        faults[topic] = audit(page)
    assert len(faults) >= 3
    report = "\n".join(f"{topic}, {fault}" for topic, found in faults.items() for fault in found)
    assert not report, report


def test_chart_text_follows_a_resize_and_the_audit_sees_each_kind_of_fault(page, visit):
    watch(page)
    visit("learning", "Valley")
    expect(notice(page)).not_to_be_empty()
    for width, size in ((1920, 0.85 * 19.97), (1024, 0.85 * 14)):
        resize(page, width)
        drawn = dict(page.evaluate("textsOnCanvases()"))
        assert drawn["weight x"] == pytest.approx(size, abs=0.2)

    page.evaluate(FAULTS)
    found = "\n".join(audit(page, [1024]))
    for fault in ("10.0 px: tiny", "clipped: truncated", "under and over", "9.0 px: shrunk"):
        assert fault in found
    assert "axe color-contrast" in found
    assert 'Tab misses <p style="cursor' in found
