import csv
import io

import numpy as np
import pytest
from dense_answers import CLASSES, SEGMENTATION, simulated
from PIL import Image
from scipy import ndimage
from sklearn.metrics import f1_score, jaccard_score
from task_sets import blobs

from pixelproof.data.labels.shapes.annotations import IGNORE, MaskRef
from pixelproof.tasks.table import ScoredTable, column


def test_the_metrics_are_those_of_scikit_learn_without_the_ignored_pixels():
    rng = np.random.default_rng(0)
    table = simulated(rng, SEGMENTATION, 12)
    true = np.stack([each.load(CLASSES) for each in table.truth])
    true[rng.random(true.shape) < 0.3] = IGNORE
    given = np.stack([each.load(CLASSES) for each in table.answers["mask"]])
    truth = column([MaskRef.of(each, CLASSES) for each in true])
    table = SEGMENTATION.measured(
        ScoredTable(truth=truth, answers=table.answers, groups=table.groups)
    )

    metrics, parts = SEGMENTATION.score(table).metrics, SEGMENTATION.class_parts(table)

    pixels = true[true != IGNORE], given[true != IGNORE]
    assert metrics["mean_iou"].value == pytest.approx(jaccard_score(*pixels, average="macro"))
    assert metrics["mean_dice"].value == pytest.approx(f1_score(*pixels, average="macro"))
    assert [e.figure("iou") for e in parts] == pytest.approx(jaccard_score(*pixels, average=None))
    areas = [((each == 1) & (true != IGNORE)).sum(axis=(1, 2)) for each in (true, given)]
    assert parts[1].figure("area_error") == pytest.approx(
        abs(areas[1] - areas[0]).sum() / areas[0].sum()
    )


def test_the_mask_that_the_model_disputes_most_is_the_suspect():
    table = simulated(np.random.default_rng(0), SEGMENTATION, 20)
    masks = table.truth.copy()
    masks[7] = MaskRef.of(np.roll(masks[7].load(CLASSES), 24, axis=0), CLASSES)
    table = SEGMENTATION.measured(
        ScoredTable(truth=masks, answers={"mask": table.truth}, groups=table.groups)
    )

    assert [(each.row, each.is_suspect) for each in SEGMENTATION.disagreements(table)] == [
        (7, True)
    ]


def test_predict_writes_the_mask_whose_areas_and_regions_it_prints(trained, cli, tmp_path):
    run, (pixels, found) = trained("segmentation")[1], blobs(np.random.default_rng(5))
    exif = Image.Exif()
    exif[0x0112] = 6  # stored on its side
    Image.fromarray(np.rot90(pixels[:, :80])).save(tmp_path / "new.png", exif=exif)
    outputs = "--masks", tmp_path / "out", "--overlays", tmp_path / "out", "--format", "csv"

    (row,) = csv.DictReader(
        io.StringIO(cli("predict", run.folder, tmp_path / "new.png", *outputs).stdout)
    )

    image = Image.open(tmp_path / "out/new.png.mask.png")
    mask = np.asarray(image)
    assert (image.mode, image.size) == ("P", (80, 84))
    assert Image.open(tmp_path / "out/new.png.overlay.png").size == image.size
    for number, name in enumerate(run.classes):
        assert int(row[f"area_{name}"]) == (mask == number).sum()
        assert int(row[f"count_{name}"]) == ndimage.label(mask == number, np.ones((3, 3)))[1]
        assert float(row[f"area_{name}_um2"]) == pytest.approx(0.25 * (mask == number).sum())
    for name, left, top, right, bottom in found:
        assert mask[(top + bottom) // 2, (left + right) // 2] == 1 + (name == "blue")
    assert np.array_equal(run.predict(tmp_path / "new.png")[0].mask, mask)


@pytest.mark.parametrize(
    "option", [("--threshold", "0.5"), ("--format", "coco"), ("--yolo", "out")]
)
def test_options_for_objects_are_refused(option, trained, cli):
    data, run = trained("segmentation")
    done = cli("predict", run.folder, data / "images", *option)
    assert (done.returncode, option[0] in done.stderr) == (2, True)
