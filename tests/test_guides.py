"""Each guide is followed as a reader would follow it: every block of code, in order, as shown."""

import csv
import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from drawings import jittered, marked, save, write_classes
from manual import GUIDES, ROOT, blocks
from PIL import Image
from reader import Reader
from task_sets import COLOURS, blobs, part
from task_sets import masks as write_masks
from videos import write_video

import pixelproof
from pixelproof.data import read_csv


@pytest.fixture
def reader(request, tmp_path, monkeypatch, cli):
    """For the guide that the test is named after."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PIXELPROOF_TOKEN", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    name = request.node.name.removeprefix("test_").replace("_", "-")
    with ExitStack() as services:
        yield (following := Reader(ROOT / f"docs/guides/{name}.md", cli, services))
    assert not following.left, "the guide has steps that its test did not reach"


def write_rows(path, header, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])


def assert_kept_together(run, unit_of):
    """The run's groups are these units, and none of them lies in two parts."""
    rows = read_csv(run.folder / "images.csv")
    assert {row["path"]: row["group"] for row in rows} == unit_of
    assert len({(row["group"], row["part"]) for row in rows}) == len(set(unit_of.values()))
    assert {row["part"] for row in rows} == {"train", "test"}


def test_every_guide_has_a_test_and_a_link_in_the_readme():
    for page in GUIDES:
        assert f"test_{page.stem.replace('-', '_')}" in globals()
        assert f"](docs/guides/{page.name})" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_table_to_figures(reader, browser):
    rng, rows = np.random.default_rng(0), []
    for animal in range(20):
        for shot in (1, 2):
            path = save(marked(rng, animal % 2), Path(f"study/m{animal:02}-{shot}.png"))
            rows.append([path.name, ("control", "treated")[animal % 2], f"m{animal:02}"])
    write_rows("study/samples.csv", reader.shown_header(), rows)

    (audit,) = reader.step()
    assert "Found 40 images in 2 classes" in audit.stderr
    assert "Groups of related images: 20" in audit.stdout
    assert "treated" in Path("audit.html").read_text(encoding="utf-8")

    (train,) = reader.step()
    run = pixelproof.load("runs/study")
    assert_kept_together(run, {name: animal for name, _, animal in rows})
    assert "40 cross-validated images" in train.stdout
    assert "as 20 independent groups" in train.stdout
    assert run.evidence["nested"]["balanced_accuracy"] > 0.9

    with browser.new_page() as page:
        page.goto(run.report.resolve().as_uri())
        table = [line for line in reader.page.read_text().splitlines() if line.startswith("| ")]
        sections = {line.split("|")[2].strip() for line in table[1:]}
        assert set() < sections <= set(page.locator("h2").all_inner_texts())
        with page.expect_download() as started:
            page.locator("#metrics").get_by_text("Save as SVG").first.click()
        assert "ROC curves" in started.value.path().read_text(encoding="utf-8")

    counts = reader.step()["matrix"].confusion_matrix
    tested = run.evidence["nested"]
    assert (counts.sum(), counts.sum() - counts.trace()) == (tested["images"], tested["errors"])
    assert Path("confusion.pdf").read_bytes().startswith(b"%PDF")
    assert "built from 40 images" in Path("methods.txt").read_text(encoding="utf-8")


def test_parts_to_service(reader):
    rng, masks = np.random.default_rng(0), {}
    for number in range(70):
        save(part(rng)[0], Path(f"{'parts' if number < 60 else 'checked'}/good/{number}.png"))
    for number in range(6):
        pixels, masks[number] = part(rng, "stripes")
        save(pixels, Path(f"checked/scratch/{number}.png"))
    Image.fromarray(part(rng, "stripes")[0]).save("part.jpg", quality=95)

    (train,) = reader.step()
    assert "Detection is untested" in train.stdout

    evaluate, _ = reader.step()
    assert "It catches 6 of 6 defective new images" in evaluate.stdout
    for number, mask in masks.items():
        with Image.open(f"maps/{number}.png.heatmap.png") as image:
            overlay = np.asarray(image.convert("RGB").resize(mask.shape), float)
        orange = overlay[..., 0] - overlay[..., 2]
        assert orange[mask > 0].mean() > orange[mask == 0].mean() + 20

    reader.step()
    (reply,) = reader.step()
    (answer,), (shown,) = json.loads(reply.stdout), json.loads(blocks(reader.page, "json")[0])
    assert answer | {"score": shown["score"]} == shown
    assert answer["score"] > 1

    _, script = reader.step()
    (row,) = csv.DictReader(script.stdout.splitlines())
    assert row["label"] == "anomaly"
    # The script resizes inside the graph, and the service with Pillow.
    assert float(row["score"]) == pytest.approx(answer["score"], rel=0.05)


def test_no_labels_to_model(reader):
    rng = np.random.default_rng(0)
    truth = {f"IMG_{number:04}.png": ("pizza", "sushi")[number % 2] for number in range(100)}
    for number, name in enumerate(truth):
        save(marked(rng, number % 2), Path("unsorted", name))
    labelled = []

    def label_the_batch():
        batch = read_csv(Path("next.csv"))
        labelled.extend([row["path"], truth[row["path"]], row["split"]] for row in batch)
        write_rows("unsorted/labels.csv", reader.shown_header(), labelled)
        return batch

    reader.step()
    assert {row["suggested"] for row in label_the_batch()} == {""}

    (second,) = reader.step()
    guessed = [row for row in label_the_batch() if row["split"] == "train"]
    assert "of the 6 test images" in second.stderr
    assert np.mean([row["suggested"] == truth[row["path"]] for row in guessed]) > 0.8
    assert len({path for path, _, _ in labelled}) == 60

    train, _ = reader.step()
    assert "of 12 test images" in train.stdout
    answers = {Path(row["path"]).name: row["label"] for row in read_csv(Path("answers.csv"))}
    assert answers.keys() == truth.keys()
    rest = truth.keys() - {path for path, _, _ in labelled}
    assert np.mean([answers[name] == truth[name] for name in rest]) > 0.9


def test_clips_to_score(reader):
    rng, rows = np.random.default_rng(0), []

    def film(path, place):
        still = marked(rng, place)
        return write_video(Path(path), [jittered(rng, still) for _ in range(16)])

    for number in range(32):
        patient = number // 2
        clip = film(f"clips/{number:03}.mp4", patient % 2)
        rows.append([clip.name, ("healthy", "pneumonia")[patient % 2], f"p{patient:02}"])
    write_rows("clips/labels.csv", reader.shown_header(), rows)
    film("new-clip.mp4", 1)

    (train,) = reader.step()
    run = pixelproof.load("runs/clips")
    assert_kept_together(run, {name: patient for name, _, patient in rows})
    assert "as 16 independent groups" in train.stdout
    assert "With a random split" in train.stdout
    assert run.evidence["nested"]["balanced_accuracy"] > 0.9

    whole, _ = reader.step()
    assert "pneumonia" in whole.stdout
    seconds = [float(row["seconds"]) for row in read_csv(Path("frames.csv"))]
    assert (len(set(seconds)), sorted(seconds)) == (8, seconds)
    assert seconds[-1] - seconds[0] > 1  # of the clip's 1.6


def test_masks_to_areas(reader):
    write_masks(Path("field"), np.random.default_rng(0), count=10)
    write_masks(Path("truth"), np.random.default_rng(1), count=3)
    shutil.copytree("truth/images", "new-plots")

    (audit,) = reader.step()
    assert "weed" in audit.stdout
    (train,) = reader.step()
    assert "Mean IoU: " in train.stdout

    reader.step()
    rows = read_csv("areas.csv")
    assert len(rows) == len([*Path("overlays").iterdir()]) == 3
    for row in rows:
        true = np.asarray(Image.open(Path("truth/masks", Path(row["path"]).name))) == 1
        assert float(row["area_crop_mm2"]) == pytest.approx(true.sum() / 4, rel=0.1)


def test_yolo_to_counts(reader):
    rng, counts = np.random.default_rng(0), {}
    for number in range(16):
        pixels, found = blobs(rng)
        if number >= 13:
            counts[save(pixels, Path(f"new-frames/{number}.png")).name] = len(found)
            continue
        folder = Path("pond", "train" if number < 10 else "valid")
        save(pixels, folder / f"images/{number}.png")
        lines = []
        for name, left, top, right, bottom in found:
            box = np.array([(left + right) / 2, (top + bottom) / 2, right - left, bottom - top])
            lines.append(" ".join(map(str, [list(COLOURS).index(name), *box / len(pixels)])))
        (folder / "labels").mkdir(exist_ok=True)
        (folder / f"labels/{number}.txt").write_text("\n".join(lines))
    Path("pond/data.yaml").write_text("names: [fish, frog]\n")

    reader.step()
    (train,) = reader.step()
    assert "mAP50" in train.stdout

    reader.step()
    rows = read_csv("counts.csv")
    assert sum(abs(int(row["count"]) - counts[Path(row["path"]).name]) for row in rows) <= 1

    reader.step()
    drafts = json.loads(Path("drafts.json").read_text())["annotations"]
    lines = [Path(f"drafts/{Path(name).stem}.txt").read_text().count("\n") for name in counts]
    assert len(drafts) == sum(lines) == sum(int(row["count"]) for row in rows)


def test_own_model_to_report(reader):
    write_classes(Path("photos"), {"cat": 20, "dog": 20})

    reader.step()
    names = reader.step()
    (score,) = reader.step()
    assert f"of {len(names['test'])} new images" in " ".join(score.stdout.split())
    assert "ROC curves" in Path("scores/svm/report.html").read_text(encoding="utf-8")

    _, compare = reader.step()
    assert "is clearly better" in compare.stdout
