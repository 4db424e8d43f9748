import shutil

import numpy as np
from explorer.driving import field, named, notice
from explorer.shapes import write_patches
from explorer.workbench.steps import button, use_pixels_only
from PIL import Image
from playwright.sync_api import expect

import pixelproof

# A camera that starts black, as real ones do, and then films blotches on `window.colour`.
CAMERA = """navigator.mediaDevices.getUserMedia = async () => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 32, height: 32 });
    const [context, started] = [canvas.getContext("2d"), performance.now()];
    let seed = Number((sessionStorage.loads = Number(sessionStorage.loads ?? 0) + 1));
    const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
    setInterval(() => {
        const lit = performance.now() - started > 1000;
        context.fillStyle = lit ? (window.colour ?? "red") : "black";
        context.fillRect(0, 0, 32, 32);
        context.fillStyle = lit ? "grey" : "black";
        for (let n = 0; n < 8; n++) context.fillRect(random(28), random(28), 4, 4);
    }, 50);
    return canvas.captureStream();
};"""


def test_data_is_previewed_and_a_training_is_followed_from_other_pages(go, bench):
    home = bench.folder / "form"
    write_patches(home / "patches")
    (home / "patches/train/red/broken.png").write_bytes(b"not a picture")
    shutil.make_archive(home / "zipped", "zip", home / "patches")
    (home / "empty").mkdir()
    (home / "twins.csv").write_text(
        "path,label\npatches/train/red/5.png,red\npatches/train/blue/5.png,blue\n"
    )
    page = go("train")
    train = button(page, "Train", exact=True)
    button(page, "form").click()
    expect(notice(page)).to_have_text("form holds 2 folders, 1 table and 1 zip.")
    button(page, "empty").click()
    expect(notice(page)).to_contain_text("holds no folders")
    button(page, "Use this folder").click()
    expect(notice(page)).to_contain_text("There are no images")
    expect(train).to_be_disabled()
    button(page, "Pick other images").click()
    button(page, "Up").click()
    button(page, "twins.csv").click()
    expect(notice(page)).to_contain_text("has two different images")
    expect(train).to_be_disabled()
    button(page, "Try the demo's digits").click()
    expect(train).to_be_enabled()
    button(page, "Pick other images").click()
    button(page, "zipped.zip").click()
    page.get_by_text("More options", exact=True).locator("visible=true").click()
    expect(field(page, "Models")).to_be_empty()
    field(page, "Class level").fill("9")
    field(page, "Class level").blur()
    expect(notice(page)).to_contain_text("the option “Class level” 9 does not exist")
    field(page, "Class level").fill("")
    field(page, "Models").fill("nonesuch")
    train.click()
    expect(named(page, "Training")).to_contain_text("Training")
    go("runs")
    expect(page.locator(".training.failed")).to_be_visible()
    button(page, "Dismiss").click()

    go("train", data=home / "zipped.zip")
    expect(notice(page)).to_contain_text("Found 78 images in 3 classes")
    expect(named(page, "Preview").locator("img")).to_have_count(12)
    use_pixels_only(page)
    train.click()
    button(page, "Cancel").click()
    expect(named(page, "Training")).to_contain_text("cancelled")
    train.click()
    expect(button(page, "Cancel")).to_be_visible()
    go("light")
    expect(named(page, "Training")).to_contain_text("The run zipped is ready")
    expect(named(page, "Training")).to_contain_text("Set aside 1 file")
    button(page, "Open it").click()
    expect(page.locator(".finding", has_text="Set aside 1 file")).to_be_visible()
    assert [each.name for each in bench.folder.glob("runs/zipped*")] == ["zipped"]


def test_recordings_outlive_a_reload_and_become_a_live_model(go, page, bench):
    page.add_init_script(CAMERA)
    go("train", topic="Record examples")
    name, rows = field(page, "Name a class"), page.locator(".class-row")
    name.fill("../outside")
    name.press("Enter")
    expect(notice(page)).to_contain_text("cannot name a class")
    for number, label in enumerate(("test", "E. coli")):
        name.fill(label)
        name.press("Enter")
        expect(rows).to_have_count(number + 1)

    def record(number, colour, takes):
        page.evaluate("(colour) => (window.colour = colour)", colour)
        for take in takes:
            expect(button(page, "Train")).to_be_disabled()
            rows.nth(number).get_by_role("button", name="Record", exact=True).click()
            expect(rows.nth(number).locator("img")).to_have_count(take)

    record(0, "red", (1, 2))
    go("train", topic="Record examples")
    expect(rows.locator("h3")).to_have_text(["test", "E. coli"])
    button(page, "Delete recording-002").click()
    expect(page.locator(".takes img")).to_have_count(1)
    record(0, "red", (2, 3))
    record(1, "blue", (1, 2, 3))
    button(page, "Rename test").click()
    field(page, "New name").fill("train")
    page.keyboard.press("Enter")
    expect(rows.locator("h3")).to_have_text(["train", "E. coli"])
    takes = sorted(bench.folder.glob("recordings/*/*"))
    assert [len(list(take.iterdir())) for take in takes] == [10] * 6
    assert all(np.mean(Image.open(take / "001.jpg")) > 40 for take in takes)

    use_pixels_only(page)
    button(page, "Train", exact=True).click()
    expect(notice(page)).to_contain_text("The webcam's picture")
    expect(named(page, "Verdict")).to_contain_text("train")
    run = pixelproof.load(bench.folder / "runs" / "recordings")
    assert run.classes == ["E. coli", "train"]
    assert {(row.path.split("/")[1], row.group) for row in run.images} == {
        (take.name, take.name) for take in takes
    }
    page.get_by_role("tab", name="Summary").click()
    page.wait_for_function("() => !document.querySelector('video').srcObject")
