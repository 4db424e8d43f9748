"""Boxes and points in each format, and as people really have them."""

import json

import numpy as np
import pytest
from annotated_sets import (
    coco,
    flaws,
    objects,
    parts,
    read,
    square,
    stripes,
    turned_photo,
    voc,
    write,
)
from PIL import Image, ImageOps
from pycocotools.coco import COCO

from pixelproof.data import Layout
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.shapes.annotations import Objects
from pixelproof.data.labels.shapes.reading import read_shapes
from pixelproof.data.labels.shapes.writing import coco_document, yolo_text
from pixelproof.data.storage.sources import FileSource
from pixelproof.errors import InputError

CAT = ("cat", 4, 2, 12, 14)
YOLO_CAT = "0 0.2 0.4 0.2 0.6\n"
STUDIO_CAT = {"x": 10, "y": 10, "width": 20, "height": 60, "rectanglelabels": ["cat"]}
STUDIO_SIZE = {"original_width": 40, "original_height": 20}
UPLOAD = "/data/upload/3/0a1b2c3d-a.jpg"

ONE_CAT = {
    "yaml as JSON": {"labels/a.txt": YOLO_CAT, "data.yaml": '{"nc": 1, "names": ["cat"]}'},
    "yaml list": {"labels/a.txt": YOLO_CAT, "data.yaml": "names: ['cat', 'unused']"},
    "yaml map": {"labels/a.txt": "3" + YOLO_CAT[1:], "x.yml": "names:\n  3: cat"},
    "classes.txt": {"images/a.txt": "\ufeff0 .2 .4 .2 6e-1\r\n", "images/classes.txt": "cat\n"},
    "darknet": {"images/a.txt": YOLO_CAT.strip() + " 0.93", "obj.names": "cat"},
    "pose": {"labels/a.txt": YOLO_CAT.strip() + " .1 .1 2 0 0 0", "classes.txt": "cat"},
    "coco": {"annotations/x.json": coco({"a.jpg": [{"bbox": [4, 2, 8, 12], "segmentation": []}]})},
    "coco from Windows": {"x.json": coco({"C:\\me\\images\\a.jpg": [{"bbox": ["4", 2, 8, 12]}]})},
    "coco in fractions": {"x.json": coco({"a.jpg": [{"bbox": [0.1, 0.1, 0.2, 0.6]}]})},
    "voc": {"Annotations/a.xml": voc(CAT)},
    "voc with no size": {"images/a.xml": voc(CAT, size=(0, 0))},
    "voc of a larger copy": {"images/a.xml": voc(("cat", 8, 4, 24, 28), size=(80, 40))},
    "cvat": {
        "annotations.xml": '<annotations><image id="0" name="a.jpg" width="40" height="20">'
        '<tag label="day"/><box label="cat" xtl="2" ytl="4" xbr="14" ybr="12" rotation="90"/>'
        "</image></annotations>"
    },
    "labelme": {
        "images/a.json": {
            "shapes": [{"label": "cat", "points": [[12, 14], [4, 2]], "shape_type": "rectangle"}]
        }
    },
    "label studio": {
        "project.json": [
            {
                "data": {"image": UPLOAD},
                "annotations": [{"result": [{"id": "r", "value": STUDIO_CAT, **STUDIO_SIZE}]}],
                "predictions": [{"result": [{"value": STUDIO_CAT | {"x": 50}, **STUDIO_SIZE}]}],
            }
        ]
    },
    "label studio, short": {"min.json": [{"image": UPLOAD, "label": [STUDIO_CAT | STUDIO_SIZE]}]},
    "corners": {
        "t.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,40,20,cat,4,2,12,14"
    },
    "x1 and x2": {"t.csv": "image;x1;y1;x2;y2;label\na.jpg;4,0;2;12;14;cat"},
    "x0 and x1": {"t.csv": "image,x0,y0,x1,y1,label\na.jpg,4,2,12,14,cat"},
    "corner and sides": {"t.csv": "path,x,y,w,h,class\nimages/a.jpg,4,2,8,12,cat"},
    "centre": {"t.csv": "path,x_center,y_center,width,height,class\na.jpg,.2,.4,.2,.6,cat"},
    "open images": {"t.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cat,.1,.3,.1,.7"},
    "makesense": {
        "t.csv": "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width\n"
        "cat,4,2,8,12,a.jpg,40"
    },
    "one cell": {"t.csv": 'image_id,width,height,bbox,class\na,40,20,"[4.0, 2, 8, 12]",cat'},
    "no header": {"t.csv": "a.jpg,4,2,12,14,cat"},
}


@pytest.mark.parametrize("name", ONE_CAT)
def test_each_format_gives_the_same_box(name, tmp_path):
    catalogue = read(write(tmp_path, {"images/a.jpg": None} | ONE_CAT[name]))

    assert objects(catalogue) == {"images/a.jpg": [CAT]}
    assert (catalogue.notation.kind, catalogue.notation.legend.classes) == ("objects", ("cat",))
    assert catalogue.entries[0].label == "1 cat"


@pytest.mark.parametrize("name", ["yaml list", "cvat", "label studio", "corners", "coco"])
def test_the_annotation_file_or_a_zip_can_be_data(name, tmp_path, zipped):
    root = write(tmp_path / "set", {"images/a.jpg": None} | ONE_CAT[name])
    file = list(ONE_CAT[name])[-1]

    assert objects(read(root / file)) == {"images/a.jpg": [CAT]}
    assert objects(read(zipped(root))) == {"set/images/a.jpg": [CAT]}


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_box_made_before_the_exif_rotation_is_turned(orientation, tmp_path):
    drawn = turned_photo(orientation)
    drawn.paste("white", CAT[1:])
    files = {"a.png": drawn, "a.xml": voc(CAT), "b.png": drawn, "b.xml": voc(CAT, size=(20, 40))}

    catalogue = read(write(tmp_path, files))

    expected = ImageOps.exif_transpose(Image.open(tmp_path / "a.png")).getbbox()
    assert objects(catalogue) == {"a.png": [("cat", *expected)], "b.png": [CAT]}
    assert flaws(catalogue) == {"turned": (1, "a.png")}
    assert catalogue.entries[0].annotation.size == (20, 40)


def test_yolo_fractions_are_of_the_upright_photo(tmp_path):
    catalogue = read(write(tmp_path, {"a.jpg": turned_photo(6), "a.txt": YOLO_CAT}))

    assert objects(catalogue) == {"a.jpg": [("0", 2, 4, 6, 28)]}


def test_an_empty_label_file_is_no_object_and_a_missing_one_is_counted_apart(tmp_path):
    files = dict.fromkeys(["images/a.jpg", "images/b.jpg", "images/c.jpg", "new/d.jpg"])
    labels = {"labels/a.txt": YOLO_CAT, "labels/b.txt": "", "labels/gone.txt": YOLO_CAT}

    catalogue = read(write(tmp_path, files | labels))

    assert objects(catalogue) == {"images/a.jpg": [("0", *CAT[1:])], "images/b.jpg": []}
    assert flaws(catalogue) == {
        "missing": (1, "images/c.jpg"),
        "unlisted": (1, "new/d.jpg"),
        "no image": (1, "labels/gone.txt"),
        "no objects": (1, "images/b.jpg"),
    }


def test_mostly_missing_label_files_stop_the_command(tmp_path):
    root = write(tmp_path, dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"]) | {"a.txt": YOLO_CAT})

    with pytest.raises(InputError, match=r"2 of 3 images have no mask or label file \(b.jpg"):
        read(root)


def test_categories_are_matched_by_name_and_unused_ones_dropped(tmp_path):
    box = {"bbox": [4, 2, 8, 12]}
    train = coco({"a.jpg": [box, box | {"category_id": 7}]}, [(0, "pets"), (7, "dog"), (90, "cat")])
    valid = coco({"a.jpg": [box]}, [(0, "cat"), (90, "dog")])
    files = {"train/a.jpg": None, "valid/a.jpg": None}

    catalogue = read(write(tmp_path, files | {"train/_a.json": train, "valid/_a.json": valid}))

    dog = ("dog", *CAT[1:])
    assert objects(catalogue) == {"train/a.jpg": [CAT, dog], "valid/a.jpg": [dog]}
    assert catalogue.notation.legend.classes == ("cat", "dog")
    assert parts(catalogue) == {"train/a.jpg": "train", "valid/a.jpg": "val"}


def test_faulty_boxes_are_clipped_or_dropped_and_counted(tmp_path):
    faulty = [("cat", 30, -5, 50, 10), ("cat", 5, 5, 5, 9), ("cat", 50, 5, 60, 9), CAT]

    catalogue = read(write(tmp_path, {"a.jpg": None, "a.xml": voc(CAT, *faulty)}))

    assert objects(catalogue) == {"a.jpg": [CAT, ("cat", 30, 0, 40, 10)]}
    assert flaws(catalogue) == dict.fromkeys(
        ["empty box", "doubled", "outside", "clipped"], (1, "a.jpg")
    )
    assert "Dropped 1 object of no size: a.jpg." in catalogue.notes


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "0 8 8 8 12"}, "look like pixels"),
        ({"a.txt": "2" + YOLO_CAT[1:], "classes.txt": "cat\ndog"}, "class 2, but classes.txt"),
        (
            {"a.txt": "0 .5 .5 .2 .2 .4 .4 .6 .6", "data.yaml": "names: [cat]\nkpt_shape: [2, 2]"},
            "describes keypoints",
        ),
        ({"a.txt": YOLO_CAT, "data.yaml": "names: [cat"}, "data.yaml is not valid YAML"),
        ({"a.xml": voc(("cat", 400, 200, 500, 300))}, "lie outside their images"),
        ({"x.json": '{"images": [], "annotations": [{"bbox": [1'}, "Cannot read x.json as COCO"),
        ({"x.json": coco({"a.jpg": [{"bbox": [1, 1, 4, 4], "category_id": 9}]})}, "category 9"),
        ({"x.json": coco({"a.jpg": [{"bbox": [1, 1, 4, 4]}]}, size=(1e999, 1))}, "as COCO"),
        ({"x.json": coco({"b.jpg": [{"bbox": [1, 1, 4, 4]}]})}, r"not in DATA \(b.jpg\)"),
        ({"metadata.jsonl": '{"file_name": "a.jpg", "objects": {"bbox": [[1]]}}'}, "nested form"),
        ({"t.csv": 'image,label\na.jpg,"[{""original_width"": 4}]"'}, "Export them as COCO"),
        ({"t.csv": "path,xmin,ymin,xmax,ymax\na.jpg,1,2,,4"}, "Row 2 of t.csv"),
        ({"t.csv": "path,x,y,w,h\n" + "a.jpg,36,10,8,8\n" * 3}, "corner, .* or its centre"),
        (
            {f"v{n}.json": coco({"a.jpg": [{"bbox": [n, 1, 4, 4]}]}) for n in (1, 2)},
            "v1.json and v2.json give a.jpg different objects",
        ),
    ],
)
def test_bad_annotations_get_one_clear_message(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, {"a.jpg": None} | files))


def test_one_damaged_or_misfitting_file_sets_only_its_image_aside(tmp_path):
    labels = {"a.xml": voc(CAT), "b.xml": voc(CAT)[:-20], "c.xml": voc(CAT, size=(30, 30))}

    found = objects(read(write(tmp_path, dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"]) | labels)))

    assert found["a.jpg"] == [CAT]
    assert found["b.jpg"].startswith("Cannot read b.xml as Pascal VOC")
    assert found["c.jpg"] == "annotated at 30 x 30 pixels, but it has 40 x 20"


@pytest.mark.parametrize(("crowds", "ignored"), [([0, 1], [False, True]), ([1, 1], [False, False])])
def test_crowds_are_ignored_unless_every_object_is_one(crowds, ignored, tmp_path):
    own = [{"bbox": [4 + n, 2, 8, 12], "iscrowd": crowd} for n, crowd in enumerate(crowds)]

    catalogue = read(write(tmp_path, {"a.jpg": None, "x.json": coco({"a.jpg": own})}))

    assert catalogue.entries[0].annotation.ignored.tolist() == ignored


def test_hundreds_of_tiny_objects_are_all_kept(tmp_path):
    lines = (f"0 {(x + 0.5) / 40} {(y + 0.5) / 20} 0.02 0.04" for x in range(40) for y in range(20))

    catalogue = read(write(tmp_path, {"a.jpg": None, "a.txt": "\n".join(lines)}))

    assert catalogue.entries[0].label == "800 of class 0"
    assert not catalogue.flaws


SPLITS = {
    "yaml folders": {"data.yaml": "names: [cat]\ntrain: ../x/one\nval: [/home/me/set/x/two/]"},
    "yaml lists": {
        "data.yaml": "names: [cat]\ntrain: p.txt\nval: ./q.txt",
        "p.txt": "./x/one/a.jpg",
        "q.txt": "./x/two/b.jpg",
    },
    "image sets": {
        "ImageSets/Main/trainval.txt": "a\nb",
        "ImageSets/Main/val.txt": "b",
        "ImageSets/Main/cat_test.txt": "a -1",
        "ImageSets/Segmentation/test.txt": "a",
    },
    "darknet": {"train.txt": "data/x/one/a.jpg", "valid.txt": "data/x/two/b.jpg"},
    "a table beside": {"about.csv": "path,split,patient_id\na.jpg,train,7\nb.jpg,val,8"},
}


@pytest.mark.parametrize("name", SPLITS)
def test_supplied_splits(name, tmp_path):
    files = {"x/one/a.jpg": None, "x/two/b.jpg": None}
    labels = {path.replace("jpg", "txt"): YOLO_CAT for path in files}

    catalogue = read(write(tmp_path, files | labels | SPLITS[name]))

    assert parts(catalogue) == {"x/one/a.jpg": "train", "x/two/b.jpg": "val"}


def test_one_json_a_part_finds_its_own_folder(tmp_path):
    files = {}
    for left, part in enumerate(["train", "val"]):
        files[f"{part}2017/1.jpg"] = None
        files[f"annotations/instances_{part}2017.json"] = coco(
            {"1.jpg": [{"bbox": [left, 2, 8, 9]}]}
        )

    catalogue = read(write(tmp_path, files))

    assert [(e.part, e.annotation.boxes[0, 0]) for e in catalogue.entries] == [
        ("train", 0),
        ("val", 1),
    ]


def test_a_label_file_never_goes_to_a_namesake_in_another_part(tmp_path):
    files = dict.fromkeys(["images/train/1.jpg", "images/val/1.jpg", "images/val/2.jpg"])
    labels = {
        "labels/train/1.txt": YOLO_CAT,
        "labels/val/1.txt": "",
        "labels/train/2.txt": YOLO_CAT,
    }

    found = objects(read(write(tmp_path, files | labels)))

    assert {path: len(own) for path, own in found.items()} == {
        "images/train/1.jpg": 1,
        "images/val/1.jpg": 0,
    }


@pytest.mark.parametrize(
    "labels",
    [
        {"t.csv": "path,x,y,class\na.jpg,3,4,cell\na.jpg,30,15,cell\na.jpg,90,4,cell"},
        {"t.csv": " ,Label,Type,X,Y\n1,a.jpg,cell,3,4\n2,a.jpg,cell,30,15"},
        {
            "CellCounter_a.xml": "<CellCounter_Marker_File><Marker_Data><Marker_Type><Type>1</Type>"
            "<Name>cell</Name><Marker><MarkerX>3</MarkerX><MarkerY>4</MarkerY></Marker>"
            "<Marker><MarkerX>30</MarkerX><MarkerY>15</MarkerY></Marker>"
            "</Marker_Type></Marker_Data></CellCounter_Marker_File>"
        },
        {
            "annotations.xml": '<annotations><image name="a.jpg">'
            '<points label="cell" points="3,4;30,15"/></image></annotations>'
        },
    ],
)
def test_points(labels, tmp_path):
    catalogue = read(write(tmp_path, {"a.jpg": None} | labels))

    assert objects(catalogue) == {"a.jpg": [("cell", 3, 4, 3, 4), ("cell", 30, 15, 30, 15)]}
    assert catalogue.entries[0].annotation.are_points
    assert catalogue.notation.legend.kind == "points"


def test_a_table_keeps_its_groups_parts_and_empty_images(tmp_path):
    rows = ["a.jpg,4,2,12,14,p1,train", "a.jpg,5,2,12,14,p1,train", "b.jpg,,,,,p2,test"]
    table = "\n".join(["path,xmin,ymin,xmax,ymax,group,split", *rows])

    catalogue = read(write(tmp_path, {"a.jpg": None, "b.jpg": None, "t.csv": table}) / "t.csv")

    found = [(e.label, e.part, e.columns[catalogue.group_column]) for e in catalogue.entries]
    assert found == [("2 object", "train", "p1"), ("no objects", "test", "p2")]


def test_labels_of_whole_images_keep_their_meaning(tmp_path):
    photos = [f"{name}/{name}{n}.jpg" for name in ("cat", "dog") for n in range(2)]
    boxes = {path.replace("jpg", "xml"): voc((path[:3], *CAT[1:])) for path in photos}
    places = "path,label,x,y\n" + "".join(f"{path},{path[:3]},3,4\n" for path in photos)
    root = write(tmp_path / "boxes", dict.fromkeys(photos) | boxes)
    table = write(tmp_path / "tiles", dict.fromkeys(photos) | {"t.csv": places}) / "t.csv"

    assert read(root).labels == read(table).labels == ["cat", "cat", "dog", "dog"]
    assert read(root, "objects").labels == ["1 cat", "1 cat", "1 dog", "1 dog"]


def test_one_class_of_boxes_in_named_folders_could_mean_either(tmp_path):
    photos = [f"{name}/{n}.jpg" for name in ("north", "south") for n in range(2)]
    labels = {path.replace("jpg", "txt"): YOLO_CAT for path in photos}

    with pytest.raises(InputError, match=r"north, south \(--task classification\)"):
        read(write(tmp_path, dict.fromkeys(photos) | labels))


def test_folders_of_sites_are_no_classes(tmp_path):
    photos = [f"site{site}/{n}.jpg" for site in (1, 2) for n in range(2)]
    labels = {path.replace("jpg", "txt"): YOLO_CAT for path in photos}

    catalogue = read(write(tmp_path, dict.fromkeys(photos) | labels))

    assert [entry.subfolder for entry in catalogue.entries] == ["site1", "site1", "site2", "site2"]


def test_polygons_give_boxes_only_when_those_are_asked_for(tmp_path):
    own = [{"segmentation": [square(*CAT[1:])]}]
    root = write(tmp_path, {"a.jpg": None, "x.json": coco({"a.jpg": own})})

    assert read(root).notation.kind == "masks"
    assert objects(read(root, "objects")) == {"a.jpg": [CAT]}


def test_a_task_that_the_data_cannot_serve_says_what_to_give(tmp_path):
    with pytest.raises(InputError, match="Segmentation needs masks"):
        read(write(tmp_path / "a", {"a.jpg": None, "a.xml": voc(CAT)}), "masks")
    with pytest.raises(InputError, match="Detection needs boxes"):
        read(write(tmp_path / "b", {"cat/a.jpg": None, "dog/a.jpg": None}), "objects")


def test_classes_are_renamed_and_later_files_follow_the_run(tmp_path):
    lines = "".join(f"{number} 0.{number + 2} 0.4 0.2 0.6\n" for number in range(3))
    first = write(tmp_path / "a", {"a.jpg": None, "a.txt": lines, "classes.txt": "tom\ndog\nfly"})
    later = write(tmp_path / "b", {"a.jpg": None, "a.txt": lines})

    run = read(first, classes="tom=cat,fly=ignore")

    assert run.labels == read(later, run.notation).labels == ["1 cat; 1 dog"]
    with pytest.raises(InputError, match="--classes names cow, but the labels are dog, fly, tom"):
        read(first, classes="cow=cat")


def test_classes_that_are_called_by_digits_are_not_taken_for_class_numbers(tmp_path):
    files = {"a.jpg": None, "a.txt": YOLO_CAT}
    first = write(tmp_path / "a", files | {"classes.txt": "1\n10\n2"})
    run = read(first).notation

    for later in (first, write(tmp_path / "b", files)):
        assert objects(read(later, run)) == {"a.jpg": [("1", *CAT[1:])]}


def test_a_typed_label_in_another_case_is_one_class(tmp_path):
    labels = [(name, n, 2, 20, 14) for n, name in enumerate(["cat", "cat", "Cat ", "a", "A"])]

    catalogue = read(write(tmp_path, {"a.jpg": None, "a.xml": voc(*labels)}))

    assert catalogue.labels == ["1 A; 1 a; 3 cat"]


def test_points_beside_masks_are_read_when_given_or_asked_for(tmp_path):
    table = "path,x,y\n" + "images/a.jpg,3,4\nimages/a.jpg,9,4"
    root = write(tmp_path, {"images/a.jpg": None, "masks/a.png": stripes(255), "t.csv": table})

    assert read(root).notation.kind == "masks"
    assert read(root / "t.csv").labels == read(root, "objects").labels == ["2 object"]


def some_objects(*, are_points=False):
    corners = np.random.default_rng(0).uniform(0, 10, (3, 2))
    boxes = np.hstack([corners, corners if are_points else corners + 7])
    return Objects(
        labels=("dog", "cat", "dog"),
        boxes=boxes,
        ignored=[False] * 3,
        size=(40, 20),
        are_points=are_points,
        scores=[0.9, 0.8, 0.7],
    )


@pytest.mark.parametrize("are_points", [False, True])
def test_written_coco_is_read_back_here_and_by_pycocotools(are_points, tmp_path):
    written = some_objects(are_points=are_points)
    document = coco_document({"a.jpg": written}, ["cat", "dog"])
    write(tmp_path, {"a.jpg": None, "x.json": json.dumps(document)})

    found = read(tmp_path).entries[0].annotation

    assert (found.labels, found.are_points) == (written.labels, are_points)
    np.testing.assert_allclose(found.boxes, written.boxes, atol=0.011)
    assert len(COCO(tmp_path / "x.json").getAnnIds(catIds=[2])) == 2


def test_written_yolo_is_read_back(tmp_path):
    written = some_objects()
    files = {"a.jpg": None, "a.txt": yolo_text(written, ["cat", "dog"]), "classes.txt": "cat\ndog"}

    found = read(write(tmp_path, files)).entries[0].annotation

    assert found.labels == written.labels
    np.testing.assert_allclose(found.boxes, written.boxes, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "count", "description"),
    [
        (
            "boxes/blood",
            4886,
            "3 classes, from Pascal VOC files. The split is supplied as 205 train, 87 val",
        ),
        (
            "boxes/aquarium",
            4233,
            "7 classes, from YOLO files. The split is supplied as 448 train, 127 val",
        ),
    ],
)
def test_real_sets(name, count, description, shared_data):
    catalogue = read(shared_data / name)

    assert sum(len(entry.annotation.labels) for entry in catalogue.entries) == count
    assert description in catalogue.description


def test_the_search_opens_no_image_of_an_ordinary_set(tmp_path, monkeypatch):
    photos = [f"{name}/{n}.jpg" for name in ("cat", "dog") for n in range(20)]
    table = "path,label\n" + "".join(f"{path},{path[:3]}\n" for path in photos)
    root = write(tmp_path, dict.fromkeys(photos) | {"t.csv": table})
    opened, open_file = [], FileSource.open
    monkeypatch.setattr(FileSource, "open", lambda file: opened.append(file) or open_file(file))

    assert read_shapes(Locator(root, None), Layout(), None) is None
    assert {file.name for file in opened} == {str(root / "t.csv")}
