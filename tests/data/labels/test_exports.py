"""Tables as other tools write them."""

import json
import pickle

import pyarrow
import pyarrow.parquet
import pytest
from catalogues import classes, labels

from pixelproof.data import Layout, find_images, read_catalogue
from pixelproof.errors import InputError

FILES = ["img/a 1.jpg", "img/a2.jpg", "img/a3.jpg"]


@pytest.fixture
def read(tree):
    """Reads a table both as DATA and from its folder, which must agree."""
    root = tree(*FILES)

    def run(name, text, **layout):
        (root / name).write_text(text if isinstance(text, str) else json.dumps(text))
        catalogue = read_catalogue(root / name, Layout(**layout))
        assert labels(read_catalogue(root, Layout(**layout))) == labels(catalogue)
        assert [entry.path for entry in catalogue.entries] == ["img/a2.jpg", "img/a3.jpg", FILES[0]]
        return [labels(catalogue)[path] for path in FILES]

    return run


def task(image, *choices, **more):
    results = [{"from_name": "pet", "type": "choices", "value": {"choices": list(choices)}}]
    return {"id": 1, "data": {"image": image}, "annotations": [{"result": results, **more}]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "filename, cat, dog\na 1.jpg, 1, 0\na2.jpg, 0, 1\na3.jpg, 1, 0\n"),
        ("t.csv", "image,cat,dog,UNK\na 1,1.0,0.0,0.0\na2,0.0,1.0,0.0\na3,1.0,0.0,0.0\n"),
        ("t.csv", "id;cat;dog\na 1;1,0;0,0\na2;0,0;1,0\na3;1,0;0,0\n"),
        ("t.csv", "file,cat,dog,width\na 1,TRUE,FALSE,9\na2,FALSE,TRUE,9\na3,TRUE,FALSE,9\n"),
        ("t.csv", "file,cat,dog\na 1,1e+00,0e+00\na2,0,1\na3,1,0\n"),
        ("t.csv", "file,label,size\n,,mm\na 1,cat.,1\na2,dog,2\na3,cat,3\n"),
        ("t.csv", "file,cat,dog\na 1,x,\na2,,x\na3,x,\n"),
        ("t.txt", "img/a 1.jpg cat\nimg/a2.jpg  dog\r\n\n# a remark\nimg/a3.jpg\tcat\n"),
        ("t.txt", "path label\na 1 cat\na2 dog\na3 cat\n"),
        ("t.txt", "cat img/a 1.jpg\ndog img/a2.jpg\ncat img/a3.jpg\n"),
        ("t.json", {"a 1.jpg": "cat", "a2.jpg": "dog", "a3.jpg": "cat"}),
        (
            "t.json",
            {
                "labels": [
                    {"file": f, "class": c}
                    for f, c in zip(FILES, ["cat", "dog", "cat"], strict=True)
                ]
            },
        ),
        (
            "metadata.jsonl",
            '{"file_name": "img/a 1.jpg", "label": "cat"}\n{"file_name": "img/a2.jpg", "label": '
            '"dog", "more": null}\n\n{"file_name": "img/a3.jpg", "label": ["cat"]}\n',
        ),
        (
            "export.csv",
            "annotation_id,annotator,created_at,id,image,lead_time,pet\n"
            "1,1,2024,1,/data/upload/3/0a1b2c3d-a_1.jpg,2.5,cat\n"
            "2,1,2024,2,/data/local-files/?d=shots%2Fimg%2Fa2.jpg,3.5,dog\n"
            "3,1,2024,3,s3://bucket/all/a3.jpg,1.5,cat\n",
        ),
        (
            "export.json",
            [
                task("/data/upload/3/0a1b2c3d-a%201.jpg", "cat"),
                task("/data/upload/3/1a1b2c3d-a2.jpg", "dog"),
                task("/data/upload/3/2a1b2c3d-a3.jpg", "cat"),
            ],
        ),
    ],
)
def test_exports_that_mean_the_same(name, text, read):
    assert read(name, text) == ["cat", "dog", "cat"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("file,x,y\na 1,1,1\na2,0,0\na3,,\n", ["x;y", "(none)", None]),
        ("file,x,y\na 1,1,0\na2,,0\na3,0,1\n", ["x", None, "y"]),
        ("file,x,y,Unlabeled\na 1,1,0,0\na2,0,1,0\na3,0,0,1\n", ["x", "y", None]),
        ("file,tag\na 1,y\na 1,x\na2,x\na2,z\na3,y\na3,y\n", ["x;y", "x;z", "y"]),
        ("file,tags\na 1,\"['x', 'y']\"\na2,[]\na3,x y\n", ["x;y", "(none)", "x y"]),
        ('file,tags\na 1,"x, y"\na2,y|x\na3,x;y\n', ["x, y", "y|x", "x;y"]),
        ("file,size\na 1,-1.50\na2,1.50\na3,2.5\n", ["-1.5", "1.5", "2.5"]),
        ("file,label,labelled_by\na 1,x,you\na2,y,model\na3,,\n", ["x", None, None]),
    ],
)
def test_cells_become_annotations(text, expected, read):
    assert read("t.csv", text) == expected


def test_faulty_json_is_refused_by_its_line(read):
    with pytest.raises(InputError, match=r"t.jsonl is not valid JSON: .* line 2 "):
        read("t.jsonl", '{"file": "a2", "label": "x"}\n{"file": "a3",}\n')


def test_a_skipped_or_predicted_task_is_unlabelled(read):
    predicted = task("a3.jpg", "cat")
    predicted |= {"predictions": predicted["annotations"], "annotations": []}
    tasks = [task("a 1.jpg", "cat", "dog"), task("a2.jpg", "dog", was_cancelled=True), predicted]

    assert read("export.json", tasks) == ["cat;dog", None, None]


def test_flags_beside_other_columns_are_named_by_the_user(read):
    text = "file,kind,x,y\na 1,p,1,0\na2,q,0,1\na3,q,0,1\n"
    with pytest.raises(InputError, match="A,B,C"):
        read("t.csv", text)
    assert read("t.csv", text, label_column="x, Y") == ["x", "y", "y"]
    with pytest.raises(InputError, match=r"Row 2 of t.csv has 'p' in the column 'kind'"):
        read("t.csv", text, label_column="x,kind")


@pytest.mark.parametrize(
    ("names", "first"),
    [("bee\nwasp\n", 0), ("bee\nwasp\n", 1), ("1 bee\n2 wasp\n", 1), ("wasp 1\nbee 0\n", 0)],
)
def test_a_file_names_the_class_numbers(names, first, read, tmp_path):
    (tmp_path / "data/classes.txt").write_text(names)

    text = f"img/a 1.jpg {first}\nimg/a2.jpg {first + 1}\nimg/a3.jpg {first}\n"

    assert read("train.txt", text) == ["bee", "wasp", "bee"]


@pytest.mark.parametrize(
    ("file", "cell"),
    [
        ("00{n}.bmp", "{n}"),
        ("{n}.bmp", "000{n}"),
        ("00{n}.bmp", "{n}.0"),
        ("IMG_00{n}.jpg", "{n}"),
        ("scan_00{n}.png", "scan_{n}.png"),
        ("a{n}.png", "a{n}.jpg"),
        ("train/p{n}/view.png", "Set-v1.0/train/p{n}/view.png"),
        ("img/a{n}.png", "C:\\old\\place\\a{n}.png"),
    ],
)
def test_cells_that_an_export_has_changed_find_their_files(file, cell, tree):
    root = tree(*(file.format(n=n) for n in range(1, 7)))
    rows = [f"{cell.format(n=n)},{n % 2 + 1}" for n in range(1, 7)]
    (root / "t.csv").write_text("\n".join(["ID,kind", *rows]))

    assert "named a little differently" in read_catalogue(root / "t.csv").notes[0]
    assert labels(read_catalogue(root / "t.csv")) == {
        file.format(n=n): str(n % 2 + 1) for n in range(1, 7)
    }


def test_a_lost_file_does_not_borrow_another(tree):
    root = tree("1.png", "2.png", "3.png")
    (root / "t.csv").write_text("file,label\n1.png,a\n1.jpg,b\n2.png,b\n3.png,b\n")

    assert labels(read_catalogue(root))["1.jpg"] == "listed in the table, but missing"


@pytest.mark.parametrize(
    ("files", "cells", "message"),
    [
        ("test/{n}.png", "train/{n}.png", "6 of 6 rows"),
        ("shot{n}.png", "{next}", "off by one"),
        ("{n}.png", "{next}", "off by one"),
    ],
)
def test_rows_are_not_matched_with_other_images(files, cells, message, tree):
    root = tree(*(files.format(n=n) for n in range(6)))
    rows = [f"{cells.format(n=n, next=n + 1)},{'ab'[n % 2]}" for n in range(6)]
    (root / "t.csv").write_text("\n".join(["id,label", *rows]))

    with pytest.raises(InputError, match=message):
        read_catalogue(root)


def test_one_hot_tables_beside_a_folder_for_each_part(tree):
    parts = {"Training": "Input", "Validation": "Input", "Test": "v2_Data"}
    root = tree(*(f"Set_{p}_{word}/{p}{n}.jpg" for p, word in parts.items() for n in "12"))
    for p in parts:
        (root / f"Set_{p}_GroundTruth.csv").write_text(
            f"image,MEL,NV\n{p}1,1.0,0.0\n{p}2,0.0,1.0\n"
        )
    (root / "Set_Training_Metadata.csv").write_text("image,age\nTraining1,40\nTraining2,50\n")

    found = [(entry.part, entry.label) for entry in read_catalogue(root).entries]

    assert found == [(part, c) for part in ("test", "train", "val") for c in ("MEL", "NV")]


def test_a_test_table_without_labels_gives_none(tree):
    root = tree(*(f"{n}.png" for n in range(4)))
    (root / "train.csv").write_text("file,patient_id,kind\n0.png,p,a\n1.png,q,b\n")
    (root / "test.csv").write_text("file,patient_id\n2.png,r\n3.png,s\n")

    assert labels(read_catalogue(root)) == {"0.png": "a", "1.png": "b"}


def test_a_part_whose_table_cannot_be_read_is_not_dropped(tree):
    root = tree("train/1.png", "train/2.png", "valid/1.png")
    (root / "train/_classes.csv").write_text("filename,a,b\n1.png,1,0\n2.png,0,1\n")
    (root / "valid/_classes.csv").write_text("filename,a,b\n1.png,1,0\n", encoding="utf-16")

    with pytest.raises(InputError, match="not UTF-8"):
        read_catalogue(root)


@pytest.mark.parametrize("name", ["train.csv", "labels.csv"])
def test_ids_that_two_parts_share(name, tree):
    root = tree(
        *(f"train_images/{n}.png" for n in range(4)), *(f"test_images/{n}.png" for n in range(5))
    )
    (root / name).write_text("id,kind\n0,a\n1,b\n2,a\n3,b\n4,a\n")
    (root / "test.csv").write_text("id\n0\n1\n2\n")
    (root / "sample_submission.csv").write_text("id,kind\n0,a\n1,a\n2,a\n")
    expected = {f"train_images/{n}.png": "ab"[n % 2] for n in range(4)}

    for data in (root, root / name):
        assert labels(read_catalogue(data)) == expected | {"4": "listed in the table, but missing"}


def test_rows_without_files_beside_images_without_rows_stop_the_reading(tree):
    root = tree(*(f"{'shot' if n < 8 else 'photo'}_{n}.png" for n in range(12)))
    (root / "t.csv").write_text(
        "file,label\n" + "".join(f"shot_{n}.png,{n % 2}\n" for n in range(12))
    )

    for data in (root, root / "t.csv"):
        with pytest.raises(
            InputError, match=r"4 of 12 rows .*shot_8.*4 images have no row .photo_8"
        ):
            read_catalogue(data)
    for file in root.glob("photo*"):
        file.unlink()
    assert len(read_catalogue(root).labels) == 8


@pytest.mark.parametrize("slip", ["good.", "ｇｏｏｄ", "'good'", "good\u200b", "Good ,"])
def test_a_stray_mark_makes_no_class(slip, read):
    assert read("t.tsv", f"file\tlabel\na 1\tgood\na2\t{slip}\na3\tgood\n") == ["good"] * 3


def test_a_likely_typing_error_is_pointed_out(tree):
    names = ["scratch"] * 6 + ["scrach", "A+", "A-"]
    root = tree(*(f"{n}.png" for n in range(9)))
    (root / "t.csv").write_text("id,label\n" + "".join(f"{n},{c}\n" for n, c in enumerate(names)))

    (note,) = (catalogue := read_catalogue(root)).notes

    assert note.startswith("'scrach' (1 image) is spelled nearly like 'scratch' (6)")
    assert classes(catalogue) == ("A+", "A-", "scrach", "scratch")


def test_parquet_with_embedded_images(tmp_path, photo, encode, zipped):
    files = [encode(photo + n) for n in range(3)]
    about = {"info": {"features": {"label": {"names": ["bee", "wasp"], "_type": "ClassLabel"}}}}
    (root := tmp_path / "set/data").mkdir(parents=True)
    for part, numbers in (("train", [0, 1, 1]), ("test", [1, -1, 0])):
        images = [{"bytes": file, "path": None} for file in files]
        table = pyarrow.table(
            {"image": images, "label": numbers}, metadata={"huggingface": json.dumps(about)}
        )
        pyarrow.parquet.write_table(table, root / f"{part}-00000-of-00001.parquet")

    for data in (root.parent, zipped(root)):
        entries = read_catalogue(data).entries
        assert [(entry.part, entry.label) for entry in entries] == [
            *(("test", label) for label in ("wasp", None, "bee")),
            *(("train", label) for label in ("bee", "wasp", "wasp")),
        ]
        assert [pickle.loads(pickle.dumps(e.source)).content() for e in entries] == files * 2
    shard = root / "test-00000-of-00001.parquet"
    assert [source.content() for _, source in find_images([shard])] == files
    shard.write_bytes(shard.read_bytes()[:-20])
    with pytest.raises(InputError, match="as Parquet"):
        read_catalogue(root.parent)
