"""Groups and coarse factors from what came with the images."""

import re
import shlex
from datetime import datetime, timedelta

import numpy as np
import pytest
from drawings import marked, save, texture
from PIL import ExifTags, Image

import pixelproof


def subjects():
    """Thirty subjects of four images, too unlike to be grouped by their pixels alone."""
    rng = np.random.default_rng(0)
    for subject in range(30):
        look = texture(rng)
        for shot in range(4):
            yield subject, shot, "ab"[subject % 2], look // 2 + marked(rng, subject % 2) // 2


def write_table(folder, columns, path=lambda subject, shot: f"{4 * subject + shot}.png"):
    rows = [",".join(["path", "label", *columns])]
    for subject, shot, label, pixels in subjects():
        save(pixels, folder / path(subject, shot))
        cells = [str(cell(subject, shot)) for cell in columns.values()]
        rows.append(",".join([path(subject, shot), label, *cells]))
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def sizes(run):
    return sorted(np.unique([row.group for row in run.images], return_counts=True)[1].tolist())


def noise(count):
    rng = np.random.default_rng(count)
    return lambda subject, shot: rng.integers(count)


def test_a_column_under_a_meaningless_header_is_adopted_and_can_be_turned_off(tmp_path, train, cli):
    columns = {"c1": noise(30), "c2": lambda subject, shot: f"k{subject}", "c3": noise(3)}
    table, said = write_table(tmp_path / "data", columns), []

    run = train(table, announce=said.append)

    assert sizes(run) == [4] * 30
    assert run.evidence["split"]["groups_from"] == "column"
    assert "use --groups pixels. To always group this way, use --groups c2." in said[-1]
    assert said[-1] in run.conclusion
    assert said[-1] in pixelproof.audit(table)["notes"]
    assert run.evidence["factors"] == []
    assert len(sizes(train(table, groups="pixels"))) > 100


@pytest.mark.parametrize(
    "name",
    [
        "p{subject:03}_{side}{shot}.png",
        "scan-{shot}-{subject}.png",
        "case{subject}{side}{shot}.png",
        "my_old_photo_of_the_{subject}_jpg.rf.{shot}a{subject}.png",
        "all/visit {subject}/{shot}.png",
    ],
)
def test_a_part_of_the_path_is_adopted_and_the_announced_value_pins_it(name, tmp_path, train):
    def path(subject, shot):
        return name.format(subject=subject, shot=shot, side="lr"[shot % 2])

    table = write_table(tmp_path / "data", {}, path)

    run = train(table)
    (pin,) = shlex.split(
        re.search(r"way, use --groups (.*)\.", run.evidence["split"]["adopted"])[1]
    )

    assert sizes(run) == [4] * 30
    assert [row.part for row in train(table, groups=pin).images] == [row.part for row in run.images]


def test_counters_hashes_and_the_class_s_name_change_nothing(tmp_path, train):
    rng = np.random.default_rng(0)
    for subject, shot, label, pixels in subjects():
        name = f"{label}_{subject // 2 * 4 + shot:04}_{rng.integers(16**8):x}.png"
        save(pixels, tmp_path / "data" / label / name)

    assert train(tmp_path / "data").evidence["split"]["groups_from"] == "pixels"


def test_an_id_like_header_is_enough(tmp_path, train):
    table = write_table(tmp_path / "data", {"Patient ID": noise(20), "patient_age": noise(21)})
    assert train(table).evidence["split"]["groups_option"] == "Patient ID"


def test_capture_times_close_together_are_a_group(tmp_path, train):
    for subject, shot, label, pixels in subjects():
        exif, start = Image.Exif(), datetime(2020, 5, 1, 8)
        taken = start + timedelta(seconds=200 * subject + 20 * shot)
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %X}"
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / f"data/{label}/{4 * subject + shot}.jpg", exif=exif)

    run = train(tmp_path / "data")

    assert (run.evidence["split"]["groups_option"], sizes(run)) == ("time:30s", [4] * 30)
    assert sizes(train(tmp_path / "data", groups="time:30s")) == [4] * 30


def test_adopted_names_are_kept_from_both_sides_of_a_supplied_split(tmp_path, train):
    def part(subject, shot):
        return "test" if subject < 6 and shot < 2 else "train"

    run = train(write_table(tmp_path / "data", {"c": lambda subject, _: subject, "split": part}))

    assert run.evidence["split"]["set_aside"] == {"in a group with a test image": 12}


def test_a_coarse_factor_is_held_out_and_said_to_predict_the_label(tmp_path, train):
    def site(subject, shot):
        return subject % 4 if subject > 3 else (subject + 1) % 4

    table = write_table(tmp_path / "data", {"site": site, "camera": lambda _, shot: shot % 2})

    run = train(table)

    factors = {each["factor"]: each["score"]["groups"] for each in run.evidence["factors"]}
    assert factors == {"the column 'site'": 4, "the column 'camera'": 2}
    assert run.evidence["split"]["groups_from"] == "pixels"
    assert "batches by the column 'site', such as '" in run.conclusion
    for found in (run.evidence, pixelproof.audit(table)):
        clues = [each["clue"] for each in found["shortcuts"]]
        assert "the column 'site'" in clues
        assert "the column 'camera'" not in clues
