"""Labels as other tools and public data sets lay them out, and files that must not go unread."""

import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from catalogues import classes, labels
from PIL import Image

from pixelproof.data import DecodeOptions, Layout, decode, read_catalogue
from pixelproof.errors import InputError

SITES = [f"{('north', 'south')[n // 3]}/shot{n}.png" for n in range(6)]
PETS = ["cat", "dog"] * 3


def table(tree, header, rows, name="t.csv", **layout):
    root = tree(*(f"{n}.png" for n in range(len(rows))))
    lines = [f"{n}.png,{row}" for n, row in enumerate(rows)]
    (root / name).write_text("\n".join([f"filename,{header}", *lines]))
    return read_catalogue(root, Layout(**layout))


@pytest.mark.parametrize("name", ["clip", "id", "target", "group", "split", "label", "width"])
def test_a_class_may_be_named_like_a_column(name, tree):
    catalogue = table(tree, f"{name},nut,bolt", ["1,0,0", "0,1,0", "0,0,1"])
    assert (catalogue.labels, catalogue.group_column) == ([name, "nut", "bolt"], None)

    (Path(catalogue.location) / "t.csv").unlink()
    several = table(tree, f"{name},nut", ["1,1", "0,1", "1,0"], "_classes.csv")
    assert [each.annotation for each in several.entries] == [{name, "nut"}, {"nut"}, {name}]


def test_a_label_of_0_and_1_beats_other_such_columns(tree):
    assert table(tree, "target,a,b", ["1,1,0", "0,0,0", "1,1,1"]).labels == ["1", "0", "1"]


def test_columns_keep_the_spaces_in_their_names(tree):
    catalogue = table(tree, "surface crack,surface dent", ["1,0", "0,1", "0,0"])

    assert catalogue.notation.vocabulary == ("surface crack", "surface dent")


def test_minus_one_is_absent_and_is_noted_where_it_means_uncertain(tree):
    signs = table(tree, "a,b,c", ["1,-1,-1", "1,1,-1", "-1,-1,-1"])
    assert (signs.labels, signs.notes) == (["a", "a;b", "(none)"], ())

    rows = ["1.0,,0.0", ",1.0,-1.0", ",,1.0", "1.0,1.0,", ",,"]
    findings = table(tree, "a,b,c", rows)
    assert list(labels(findings).values()) == ["a", "b", "c", "a;b", None]
    assert "-1 (uncertain) as absent, in 1 cell" in findings.notes[0]
    assert table(tree, "a,b,c", rows, label_column="a,b").labels == ["a", "b", "(none)", "a;b"]


def test_a_table_of_boxes_gives_no_tags(tree):
    root = tree("1.png", "2.png")
    rows = [f"{n}.png,{pet},1,1,3,3" for n in (1, 2) for pet in PETS[:2]]
    (root / "t.csv").write_text("\n".join(["path,class,xmin,ymin,xmax,ymax", *rows]))

    with pytest.raises(InputError, match="a row for each box"):
        read_catalogue(root, kind="tags")


def test_label_studio_s_annotation_beats_an_imported_label(tree):
    root = tree("1.png", "2.png")
    answer = {"result": [{"from_name": "pet", "type": "choices", "value": {"choices": ["cat"]}}]}
    tasks = [
        {"data": {"image": "1.png", "label": "guess"}, "annotations": [answer]},
        {"data": {"image": "2.png", "label": "guess"}, "annotations": []},
    ]
    (root / "export.json").write_text(json.dumps(tasks))

    assert labels(read_catalogue(root)) == {"1.png": "cat", "2.png": None}


def test_cvat_s_tags(tree):
    root = tree(*SITES)
    tags = [f'<tag label="{pet}"/>' for pet in PETS[:5]] + [""]
    images = "".join(f'<image name="{p}">{t}</image>' for p, t in zip(SITES, tags, strict=True))
    (root / "annotations.xml").write_text(f"<annotations>{images}</annotations>")

    for data in (root, root / "annotations.xml"):
        assert list(labels(read_catalogue(data)).values()) == [*PETS[:5], None]


def test_a_camera_trap_s_categories(tree):
    root = tree(*SITES)
    content = {
        "images": [{"id": n, "file_name": p, "seq_id": f"s{n // 2}"} for n, p in enumerate(SITES)],
        "annotations": [{"image_id": n, "category_id": (4, 17)[n % 2]} for n in range(6)],
        "categories": [{"id": 17, "name": "dog"}, {"id": 4, "name": "cat"}],
    }
    (root / "traps.json").write_text(json.dumps(content))

    catalogue = read_catalogue(root)

    assert catalogue.labels == PETS
    assert catalogue.entries[2].columns["seq_id"] == "s1"


def test_a_table_in_a_subfolder_is_named_and_then_works_as_data(tree):
    root = tree(*SITES)
    (root / "splits").mkdir()
    rows = map(",".join, zip(SITES, PETS, strict=True))
    (root / "splits/all.csv").write_text("\n".join(["image,label", *rows]))

    with pytest.raises(InputError, match=r"splits/all\.csv lists these images.*as DATA"):
        read_catalogue(root)
    assert labels(read_catalogue(root / "splits/all.csv")) == dict(zip(SITES, PETS, strict=True))


@pytest.mark.parametrize(
    ("name", "line", "encoding"),
    [
        ("notes.yaml", "- {{file: {path}, label: {label}}}", "utf-8"),
        ("meta/export.xml", "<item><file>{path}</file><class>{label}</class></item>", "utf-8"),
        ("labels.csv", "{path},{label}", "utf-16"),
    ],
)
def test_folders_are_not_learned_while_other_labels_go_unread(name, line, encoding, tree):
    root = tree(*SITES)
    (root / name).parent.mkdir(exist_ok=True)

    def write(names):
        lines = [line.format(path=p, label=n) for p, n in zip(SITES, names, strict=True)]
        (root / name).write_text("\n".join(lines), encoding=encoding)

    write(PETS)
    with pytest.raises(InputError, match=f"{name}.*--class-level"):
        read_catalogue(root)
    assert classes(read_catalogue(root, Layout(class_level=1))) == ("north", "south")
    write([path.split("/")[0] for path in SITES])
    assert classes(read_catalogue(root)) == ("north", "south")


def test_a_list_of_checksums_labels_nothing(tree):
    root = tree(*SITES)
    (root / "manifest.yaml").write_text("\n".join(f"{path}: 0a1b2c" for path in SITES))

    assert classes(read_catalogue(root)) == ("north", "south")


def test_numbers_in_the_names_of_files_in_storage_folders(tree):
    root = tree(*(f"part{age % 2}/{age}_0_{age * 7}.png" for age in range(5, 65, 3)))

    with pytest.raises(InputError, match="--label-pattern"):
        read_catalogue(root)
    assert read_catalogue(root, Layout(label_pattern=r"^([\d.-]+)_")).notation.kind == "number"


def test_one_file_a_stain_gets_a_pattern_that_works(tree):
    root = tree(*(f"id{n}_{stain}.png" for n in range(4) for stain in ("blue", "green", "red")))
    (root / "t.csv").write_text("Id,Target\n" + "".join(f"id{n},{PETS[n]}\n" for n in range(4)))

    with pytest.raises(InputError, match="--channel-pattern") as stop:
        read_catalogue(root)
    pattern = str(stop.value).split("'")[-2]
    assert read_catalogue(root, Layout(channel_pattern=pattern)).labels == PETS[:4]


@pytest.mark.parametrize("names", [("{}_images", "{}_labels"), ("x_{}", "y_{}")])
def test_arrays_in_one_npz(names, tmp_path, photo):
    arrays = {}
    for part, count in (("train", 4), ("test", 2)):
        arrays[names[0].format(part)] = np.stack([photo] * count)
        arrays[names[1].format(part)] = (np.arange(count) % 2)[:, None]
    np.savez_compressed(tmp_path / "set.npz", **arrays)

    for data in (tmp_path, tmp_path / "set.npz"):
        entries = read_catalogue(data).entries
        assert Counter(e.part + e.label for e in entries) == {
            "train0": 2,
            "train1": 2,
            "test0": 1,
            "test1": 1,
        }
    np.testing.assert_array_equal(decode(entries[0].source, DecodeOptions()), photo)
    np.savez(tmp_path / "set.npz", x=np.array([{}, {}]), y=[0, 1])
    with pytest.raises(InputError, match="Python objects"):
        read_catalogue(tmp_path / "set.npz")


def test_a_folder_of_masks_gives_its_image_their_union(tree):
    root = tree("train/good/000.png", *(f"test/crack/00{n}.png" for n in range(2)))
    for image, mask in ((0, 0), (1, 0), (1, 1)):
        pixels = np.zeros((4, 4), np.uint8)
        pixels[image + 2 * mask] = 240
        (folder := root / f"ground_truth/crack/00{image}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"00{mask}.png")

    masks = [decode(e.mask, DecodeOptions()) for e in read_catalogue(root).entries if e.mask]

    assert [np.flatnonzero(mask[:, 0, 0]).tolist() for mask in masks] == [[0], [1, 3]]


def test_loose_images_beside_a_folder_of_defects_are_not_passed_over(tree):
    with pytest.raises(InputError, match="--task anomaly"):
        read_catalogue(tree("1.png", "2.png", "defects/1.png"))


def test_a_null_in_parquet_makes_no_second_class(tree):
    root = tree(*(f"{n}.png" for n in range(5)))
    for name, rows, values in (("train", "012", [0.0, 1.0, None]), ("test", "34", [0, 1])):
        shard = pyarrow.table({"path": [f"{n}.png" for n in rows], "label": values})
        pyarrow.parquet.write_table(shard, root / f"{name}.parquet")

    assert classes(read_catalogue(root)) == ("0", "1")


@pytest.mark.parametrize("as_list", [False, True])
def test_parquet_whose_rows_share_one_long_text_is_refused(as_list, tmp_path):
    texts = pyarrow.DictionaryArray.from_arrays([0] * 4000, ["a" * 2_000_000])
    column = pyarrow.ListArray.from_arrays([0, 4000], texts) if as_list else texts
    pyarrow.parquet.write_table(
        pyarrow.table({"label": column}),
        tmp_path / "t.parquet",
        compression="zstd",
        store_schema=False,
        dictionary_pagesize_limit=10**7,
    )

    with pytest.raises(InputError, match="would expand"):
        read_catalogue(tmp_path / "t.parquet")


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="open files cannot be counted here")
def test_many_shards_keep_few_files_open(tmp_path, photo, encode):
    for n in range(30):
        shard = pyarrow.table({"image": [encode(photo + n)], "label": [PETS[n % 2]]})
        pyarrow.parquet.write_table(shard, tmp_path / f"train-{n}.parquet")
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208

    entries = read_catalogue(tmp_path).entries

    assert len(os.listdir("/dev/fd")) < before + 5  # noqa: PTH208
    assert [e.source.content() for e in entries] == [encode(photo + n) for n in range(30)]
