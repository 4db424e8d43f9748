"""Folders whose names are not the labels, and masks among the images."""

from collections import Counter

import pytest
from catalogues import classes, labels

from pixelproof.data import Layout, read_catalogue
from pixelproof.errors import InputError

PETS = ["cat", "dog"] * 3


def counts(catalogue):
    return Counter((entry.part, entry.label) for entry in catalogue.entries)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{c}/{c} ({n}).png", "{c}/{c} ({n})_mask.png"),
        ("{c}/{n}.jpg", "{c}/{n}_seg.png"),
        ("{c}/{n}.jpg", "{c}/{n}-Segmentation.png"),
        ("{c}/{n}.jpg", "{c}/mask_{n}.png"),
        ("{c}/{n}.jpg", "{c}/{n}_mask_1.png"),
        ("{c}/Part{n}.jpg", "{c}/Part{n}_label.bmp"),
        ("{c}/{n}_image.png", "{c}/{n}_GT.png"),
        ("{c}/{n}.png", "masks/{n}.png"),
        ("{c}/{n}.png", "{c}_masks/{n}.jpg"),
        ("{c}/{c}/{n}.png", "{c}/{c} GT/{n}.png"),
        ("{c}/images/{n}.png", "{c}/masks/{n}.png"),
        ("{c}/{n}.png", "{c}/masks/{n}.png"),
        ("images/{c}/{n}.jpg", "annotations/{c}/{n}.png"),
        ("JPEGImages/{c}/{n}.jpg", "SegmentationClass/{n}.png"),
        ("{c}/{n}.png", "GroundTruth/{c}/{n}.png"),
    ],
)
def test_masks_are_left_out_and_kept_with_their_images(image, mask, scenes):
    pairs = {image.format(c=c, n=n): mask.format(c=c, n=n) for n, c in enumerate(PETS)}
    root = scenes(*pairs, *(f"{path}!" for path in pairs.values()))

    catalogue = read_catalogue(root)

    assert classes(catalogue) == ("cat", "dog")
    found = {entry.path: entry.mask.name for entry in catalogue.entries}
    assert found == {path: str(root / mask) for path, mask in pairs.items()}
    assert catalogue.notes[0].startswith("Left out 6 masks")


@pytest.mark.parametrize(
    "names", ["gloves/{n} masks/{n}", "with_mask/{n} without_mask/{n}", "no/{n} yes/{n}_mask"]
)
def test_photos_of_masks_are_no_masks(names, scenes):
    paths = [f"{name.format(n=n)}.jpg" for name in names.split() for n in range(3)]

    assert sorted(labels(read_catalogue(scenes(*paths)))) == paths


def test_the_anomaly_layout_gives_each_defect_its_own_mask(scenes):
    images = [f"{folder}/000.png" for folder in ("train/good", "test/good", "test/a", "test/b")]
    root = scenes(*images, "ground_truth/a/000_mask.png!", "ground_truth/b/000_mask.png!")

    masks = {e.path: e.mask.name for e in read_catalogue(root).entries if e.mask}

    assert masks == {f"test/{c}/000.png": f"{root}/ground_truth/{c}/000_mask.png" for c in "ab"}


@pytest.mark.parametrize(
    "loose", ["test/images", "test/unknown", "test/test", "test1", "test_v2/imgs", "predict", "val"]
)
def test_a_part_without_class_folders_is_unlabelled(loose, tree):
    root = tree("train/a/images/1.png", "train/b/images/1.png", f"{loose}/1.png")

    catalogue = read_catalogue(root)

    assert counts(catalogue) == {("train", "a"): 1, ("train", "b"): 1}
    assert "1 unlabelled image" in catalogue.notes[0]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("val/val_annotations.txt", "{n}.png\t{c}\t0\t0\t3\t3"),
        ("val.csv", "{n},{c}"),
        ("annotations/val_labels.txt", "val/images/{n}.png {c}"),
        ("val/labels.jsonl", '{{"file": "{n}.png", "pet": "{c}"}}'),
    ],
)
def test_a_table_labels_the_part_that_has_no_class_folders(name, row, tree):
    flat = [f"{part}/images/{n}.png" for part in ("val", "test") for n in range(6)]
    root = tree("train/cat/0.png", "train/dog/1.png", *flat)
    (root / name).parent.mkdir(exist_ok=True)
    (root / name).write_text("\n".join(row.format(n=n, c=c) for n, c in enumerate(PETS)))
    (root / "sample_submission.csv").write_text("id,label\n0,cat\n1,dog\n")

    found = labels(read_catalogue(root))

    assert found == {f"val/images/{n}.png": c for n, c in enumerate(PETS)} | {
        "train/cat/0.png": "cat",
        "train/dog/1.png": "dog",
    }


@pytest.mark.parametrize(
    "name",
    [
        "train/{c}.{n}.jpg",
        "train/train/{c}_{n}.jpg",
        "train/images/{c} ({n}).jpg",
        "Training/{c}{n}.jpg",
        "train_images/{c}.{n}.jpg",
        "train/00{n}_{c}.jpg",
        "train/{c}-{n}f3a9c1d.jpg",
    ],
)
def test_labels_in_file_names(name, tree, zipped):
    root = tree(*(name.format(c=c, n=n) for n, c in enumerate(PETS)), "test1/1.jpg", "test1/2.jpg")

    for data in (root, zipped(root)):
        assert counts(read_catalogue(data)) == {("train", "cat"): 3, ("train", "dog"): 3}


def test_file_names_label_both_parts_and_may_have_several_words(tree):
    names = [
        f"{part}/{c}_{n}.jpg"
        for part in ("train", "test")
        for c in ("pit_bull", "pug")
        for n in "12"
    ]

    assert set(counts(read_catalogue(tree(*names))).items()) == {
        ((part, c), 2) for part in ("train", "test") for c in ("pit_bull", "pug")
    }


def test_the_prefixes_of_cameras_are_no_labels(tree):
    root = tree("IMG_1.jpg", "IMG_2.jpg", "DSC_1.jpg", "DSC_2.jpg")

    with pytest.raises(InputError, match="--label-pattern"):
        read_catalogue(root)
    assert [e.label for e in read_catalogue(root, unlabelled=True).entries] == [None] * 4


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("{c}_{n}_{side}.jpg", "cat, dog .--label-pattern .* or left, right .--label-pattern"),
        ("part_{half}/{c}_{n}.jpg", "folders part_0, part_1 .*--label-pattern"),
        ("batch{half}/{c}/{n}.jpg", "batch0, batch1 .--class-level 1.*cat, dog .--class-level 2"),
    ],
)
def test_two_plausible_readings_are_both_shown(name, message, tree):
    sides = ["left"] * 3 + ["right"] * 3
    root = tree(*(name.format(c=c, n=n, side=sides[n], half=n // 3) for n, c in enumerate(PETS)))

    with pytest.raises(InputError, match=message):
        read_catalogue(root)


def test_a_label_pattern_names_the_rule(tree):
    root = tree("train/7_1.50_a.jpg", "train/8_-2_b.jpg", "train/x.jpg", "test/9_3_a.jpg")

    def read(pattern):
        return read_catalogue(root, Layout(label_pattern=pattern))

    assert read(r"_(.+)_").labels == ["3", "1.50", "-2"]
    assert counts(read(r"train/.*_(\w)\.")) == {("train", "a"): 1, ("train", "b"): 1}
    for pattern, message in [("(", "not a regular"), ("a", "no brackets"), ("(z)", "no file")]:
        with pytest.raises(InputError, match=message):
            read(pattern)


@pytest.mark.parametrize(
    "folder", ["part_{}", "images_00{}/images", "Batch {}", "HAM_images_part_{}"]
)
@pytest.mark.parametrize("table", ["meta.csv", "tables/meta.csv"])
def test_storage_folders_are_no_classes(folder, table, tree):
    root = tree(*(f"{folder.format(n // 3)}/IMG_{n}.jpg" for n in range(6)))
    rows = [f"L{n // 2},IMG_{n},{c},histo,4{n}" for n, c in enumerate(PETS)]
    (root / table).parent.mkdir(exist_ok=True)
    (root / table).write_text("\n".join(["lesion_id,image_id,dx,dx_type,age", *rows]))

    catalogue = read_catalogue(root)

    assert catalogue.labels == PETS
    assert catalogue.entries[2].columns["lesion_id"] == "L1"


@pytest.mark.parametrize(
    ("folders", "header"),
    [("part_1 part_2", "id,kind,age"), ("site1 site2", "id,kind,"), ("north south", "id,species,")],
)
def test_a_rival_table_stops_the_reading(folders, header, tree):
    root = tree(*(f"{folders.split()[n // 3]}/{n}.jpg" for n in range(6)))
    (root / "t.csv").write_text("\n".join([header, *(f"{n},{c},4{n}" for n, c in enumerate(PETS))]))

    with pytest.raises(InputError, match=r"--label-column.*--class-level"):
        read_catalogue(root)
    assert read_catalogue(root, Layout(label_column=header.split(",")[1])).labels == PETS


def test_other_facts_in_a_table_leave_the_class_folders_alone(tree):
    root = tree(*(f"{c}/{n}.jpg" for n, c in enumerate(PETS)))
    (root / "t.csv").write_text("file,camera\n" + "".join(f"{n}.jpg,c{n // 3}\n" for n in range(6)))

    assert classes(read_catalogue(root)) == ("cat", "dog")


def test_notes_beside_a_folder_of_good_images_are_no_table(tree):
    root = tree(*(f"good/{n}.jpg" for n in range(6)))
    (root / "info.json").write_text('{"name": "bottles", "version": 1}')
    (root / "notes.txt").write_text("1 cap\n2 neck\n")

    assert read_catalogue(root).labels == ["good"] * 6


def test_lists_of_class_numbers_give_class_folders_their_split(tree):
    root = tree(*(f"images/{c}/{n}.jpg" for n, c in enumerate(PETS)))
    lines = [f"images/{c}/{n}.jpg {n % 2}\n" for n, c in enumerate(PETS)]
    (root / "train.txt").write_text("".join(lines[:4]))
    (root / "test.txt").write_text("".join(lines[4:]))

    assert counts(read_catalogue(root)) == {
        (part, c): count for part, count in (("train", 2), ("test", 1)) for c in PETS
    }


def test_videos_count_as_images(tree):
    root = tree(*(f"clips/{c}_{n}.mp4" for n, c in enumerate(PETS)))
    assert classes(read_catalogue(root)) == ("cat", "dog")

    (root / "train.txt").write_text(
        "".join(f"{c}_{n}.mp4 pet {n % 3}\n" for n, c in enumerate(PETS))
    )
    assert classes(read_catalogue(root)) == ("pet 0", "pet 1", "pet 2")
