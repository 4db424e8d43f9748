import unicodedata
import zipfile

import numpy as np
import pytest
from catalogues import classes
from PIL import Image

from pixelproof.data import DecodeOptions, Layout, decode, find_images, read_catalogue
from pixelproof.errors import InputError


def summary(data, **layout):
    return [(e.label, e.part) for e in read_catalogue(data, Layout(**layout)).entries]


@pytest.mark.parametrize(
    "folders",
    [
        "train/a train/b test/a test/b",
        "Training/a Training/b TESTING/a TESTING/b",
        "export/train/a export/train/b export/test/a export/test/b",
        "train/Fruit/Apple/a train/Fruit/Apple/b test/Fruit/Apple/a test/Fruit/Apple/b",
        "seg_train/seg_train/a seg_train/seg_train/b seg_test/seg_test/a seg_test/seg_test/b",
        "training_set/a training_set/b test_set/a test_set/b",
        "train/images/a train/images/b test/a test/b",
        "test/train/a test/train/b test/test/a test/test/b",
        "a/train b/train a/test b/test",
        "train/a train/b test/a test/b unlabelled",
        "train/a train/b test/A test/b\N{NO-BREAK SPACE}",
    ],
)
def test_layouts_that_mean_the_same(folders, tree, zipped):
    root = tree(*(f"{folder}/1.png" for folder in folders.split(" ")))
    expected = [("a", "test"), ("a", "train"), ("b", "test"), ("b", "train")]

    assert sorted(summary(root)) == sorted(summary(zipped(root))) == expected


@pytest.mark.parametrize("name", ["val", "valid", "Validation"])
def test_spellings_of_val(name, tree):
    assert ("a", "val") in summary(tree("train/a/1.png", "train/b/1.png", f"{name}/a/1.png"))


@pytest.mark.parametrize(
    "folders",
    ["car train", "car/x car/y train/u train/v", "train_station/x test_tube/y", "a/test a/x b/y"],
)
def test_classes_that_only_sound_like_parts(folders, tree):
    root = tree(*(f"{folder}/1.png" for folder in folders.split()))

    assert set(summary(root)) == {(folder.split("/")[0], None) for folder in folders.split()}


def test_train_beside_an_unknown_folder_is_ambiguous(tree):
    root = tree("train/a/1.png", "train/b/1.png", "new/a/1.png", "new/b/1.png")

    with pytest.raises(InputError, match="--class-level 1"):
        read_catalogue(root)
    assert classes(read_catalogue(root, Layout(class_level=1))) == ("new", "train")
    with pytest.raises(InputError, match="at most 2 folders deep"):
        read_catalogue(root, Layout(class_level=3))


def test_a_lone_class_in_one_part_is_not_confused_with_its_subfolders(tree):
    root = tree("train/2/1.png", "train/10/1.png", "test/10/x/1.png", "test/10/y/1.png")

    catalogue = read_catalogue(root)

    assert classes(catalogue) == ("2", "10")
    assert [(e.label, e.subfolder) for e in catalogue.entries[:2]] == [("10", "x"), ("10", "y")]
    assert "level 2, as in 'train/2'" in catalogue.description


def test_shared_subfolders_point_to_the_other_reading(tree):
    root = tree("day1/a/1.png", "day1/b/1.png", "day2/a/1.png", "day2/b/1.png")

    assert "--class-level 2" in read_catalogue(root).notes[0]
    assert classes(read_catalogue(root, Layout(class_level=2))) == ("a", "b")


def test_a_single_class_is_read(tree):
    assert summary(tree("wrapper/cat/1.png")) == [("cat", None)]


def test_unicode_forms_merge_and_the_training_spelling_wins(tree, zipped):
    decomposed = unicodedata.normalize("NFD", "CRÈME brûlée ")
    root = tree("train/crème brûlée/1.png", "train/寿司/1.png", f"test/{decomposed}/1.png")

    for catalogue in (read_catalogue(root), read_catalogue(zipped(root))):
        assert classes(catalogue) == ("crème brûlée", "寿司")
        assert "read as one class" in catalogue.notes[0]


def test_folders_side_by_side_that_differ_in_case_stay_apart(tree):
    root = tree("A/1.png", "a/2.png")
    if len(list(root.iterdir())) == 1:
        pytest.skip("this file system ignores case")

    assert classes(read_catalogue(root)) == ("A", "a")


def test_litter_is_neither_image_nor_class(tree, zipped):
    litter = ["a/._1.png", "a/Thumbs.db", "__MACOSX/a/1.png", ".ipynb_checkpoints/1.png"]
    root = tree("a/1.png", "b/no-suffix", ".DS_Store", "preview.png", *litter)
    (root / "a/notes.txt").write_text("BM is how this note starts")

    for catalogue in (read_catalogue(root), read_catalogue(zipped(root))):
        assert [entry.label for entry in catalogue.entries] == ["a", "b"]
        assert "preview.png" in catalogue.notes[0]
        assert "1 non-image file" in catalogue.notes[1]


def test_links_are_labelled_where_they_stand(tree):
    root = tree("set/a/1.png", "pool/other/2.png", "pool/3.png") / "set"
    (root / "b").symlink_to(root.parent / "pool/other")
    (root / "a/3.png").symlink_to(root.parent / "pool/3.png")
    (root / "a/dead.png").symlink_to("nowhere")
    (root / "a/self.png").symlink_to("self.png")
    (root / "a/loop").symlink_to(root)
    (root / "up").symlink_to("..")

    catalogue = read_catalogue(root)

    assert {entry.path: entry.problem for entry in catalogue.entries} == {
        **dict.fromkeys(["a/1.png", "a/3.png", "b/2.png"]),
        **dict.fromkeys(["a/dead.png", "a/self.png"], "dead link"),
    }
    assert catalogue.notes == ("Left out 2 looping links: a/loop, up.",)


@pytest.mark.parametrize("paths", [["1.png", "2.png"], ["train/1.png", "test/2.png"]])
def test_images_without_class_folders_are_refused(paths, tree):
    with pytest.raises(InputError, match="not in class folders"):
        read_catalogue(tree(*paths))


def test_a_class_folder_that_gives_nothing_is_named(tree):
    root = tree("a/1.png", "b/1.png")
    (root / "c").mkdir()
    (root / "d").symlink_to("unplugged-disk")

    assert read_catalogue(root).notes == (
        "Left out 1 dead link outside the class folders: d.",
        "Left out 1 empty folder: c.",
    )


def test_missing_and_empty_data_are_refused(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        read_catalogue(tmp_path / "typo")
    with pytest.raises(InputError, match="no images"):
        read_catalogue(tmp_path)


def test_a_zip_from_windows_is_read_in_place(tmp_path, photo, encode):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("set\\a\\1.png", encode(photo))
        archive.writestr("set\\b\\1.png", encode(255 - photo))

    first, second = read_catalogue(tmp_path / "set.zip").entries

    assert (first.path, second.label) == ("set/a/1.png", "b")
    np.testing.assert_array_equal(decode(first.source, DecodeOptions()), photo)
    assert list(tmp_path.iterdir()) == [tmp_path / "set.zip"]


def test_a_cut_zip_is_refused(tree, zipped):
    path = zipped(tree("a/1.png", "b/1.png"))
    path.write_bytes(path.read_bytes()[:-40])

    with pytest.raises(InputError, match="cut short"):
        read_catalogue(path)


def test_find_images_searches_folders_and_zips_to_any_depth(tree, zipped, monkeypatch):
    root = tree("x/y/z/10.png", "x/y/z/9.png", "x/.hidden.png")
    monkeypatch.chdir(zipped(root).parent)

    found = find_images(["data", "packed.zip", "data/x/y/z/9.png"])

    inside = ["data/x/y/z/9.png", "data/x/y/z/10.png"]
    assert [path for path, _ in found] == inside + [f"packed.zip/{path}" for path in inside]
    with pytest.raises(InputError, match="no file or folder typo"):
        find_images(["typo"])


@pytest.mark.parametrize(("name", "label"), [("Healthy", "Healthy"), ("photos", None)])
def test_a_lone_folder_is_a_class_only_if_it_names_good_images(tmp_path, name, label):
    (tmp_path / name).mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / name / "1.png")
    (entry,) = read_catalogue(tmp_path, unlabelled=True).entries
    assert entry.label == label
