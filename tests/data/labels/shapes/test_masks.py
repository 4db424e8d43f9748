"""Mask files and polygons in each layout, and as people really have them."""

import pickle

import msgspec
import numpy as np
import pytest
from annotated_sets import (
    areas,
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
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from pycocotools import mask as coco_masks
from skimage.draw import polygon2mask

from pixelproof.data import Notation
from pixelproof.data.labels.shapes.annotations import Legend, MaskRef
from pixelproof.errors import InputError

RED, GREEN = (255, 0, 0), (0, 255, 0)


def with_masks(root, *masks, suffix="png", **others):
    files = {f"images/{n}.jpg": None for n in range(len(masks))}
    return write(root, files | {f"masks/{n}.{suffix}": m for n, m in enumerate(masks)} | others)


def loaded(catalogue, place=0):
    return catalogue.entries[place].annotation.load(catalogue.notation.legend.classes)


def paletted(mask, *colours):
    image = Image.fromarray(mask)
    image.putpalette(np.ravel(colours).tolist())
    return image


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/{n}.jpg", "masks/{n}.png"),
        ("images/a{n}.jpg", "labels/a{n}_gt.png"),
        ("images/{n}_image.jpg", "annotations/{n}_annotation.png"),
        ("images/{n}.jpg", "ground_truth/{n}.jpg.png"),
        ("{n}_png.rf.3fa.jpg", "{n}_png.rf.3fa_mask.png"),
        ("JPEGImages/2007_{n}.jpg", "SegmentationClass/2007_{n}.png"),
        ("leftImg8bit/ulm/ulm_0_{n}_leftImg8bit.png", "gtFine/ulm/ulm_0_{n}_gtFine_labelIds.png"),
        ("train/0001TP_{n}.png", "trainannot/0001TP_{n}.png"),
        ("train/0001TP_{n}.png", "train_labels/0001TP_{n}_L.png"),
        ("crack_segmentation/images/{n}.jpg", "crack_segmentation/masks/{n}.bmp"),
        ("Task1-2_Input/ISIC_{n}.jpg", "Task1_GroundTruth/ISIC_{n}_segmentation.png"),
        ("images/2{n}_training.tif", "1st_manual/2{n}_manual1.png"),
        ("CXR_png/CHN_{n}.png", "masks/CHN_{n}_mask.png"),
        ("imgs/img_00{n}.png", "segs/seg_{n}.tif"),
        ("{n}_sat.jpg", "{n}_mask.png"),
        ("case{n}/image.png", "case{n}/mask.png"),
        ("f{n}e/images/f{n}e.png", "f{n}e/masks/9ab{n}.png"),
        ("images/p{n}/1.png", "masks/p{n}/1.png"),
        ("Tile {n}/images/image_part_1.jpg", "Tile {n}/masks/image_part_1.png"),
        ("TCGA_CS_49{n}1/TCGA_CS_49{n}1_1.tif", "TCGA_CS_49{n}1/TCGA_CS_49{n}1_1_mask.tif"),
        ("img_dir/train/{n}.jpg", "ann_dir/train/{n}.png"),
        ("original_images/{n}.jpg", "label_images_semantic/{n}.png"),
    ],
)
def test_each_image_gets_its_own_mask(image, mask, tmp_path):
    files = {image.format(n=n): None for n in (1, 2, 3)}
    files |= {mask.format(n=n): stripes(*[255] * n) for n in (1, 2, 3)}

    catalogue = read(write(tmp_path, files))

    assert areas(catalogue) == {image.format(n=n): {"foreground": 60 * n} for n in (1, 2, 3)}
    assert not catalogue.flaws


def test_the_masks_of_classes_win_over_those_of_objects_and_over_boxes(tmp_path):
    files = {"JPEGImages/a.jpg": None, "Annotations/a.xml": voc(("cat", 1, 1, 9, 9))}
    files |= {"SegmentationClass/a.png": stripes(1, 1), "SegmentationObject/a.png": stripes(1, 2)}
    root = write(tmp_path, files)

    assert areas(read(root)) == {"JPEGImages/a.jpg": {"1": 120}}
    assert objects(read(root, "objects")) == {"JPEGImages/a.jpg": [("cat", 1, 1, 9, 9)]}


def test_cityscapes_is_read_from_its_training_ids(tmp_path):
    masks = {"color": stripes(RED), "instanceIds": stripes(99), "labelIds": stripes(26)}
    files = {f"gtFine/u_1_gtFine_{name}.png": mask for name, mask in masks.items()}
    files |= {"gtFine/u_1_gtFine_labelTrainIds.png": stripes(13), "x/u_1_leftImg8bit.png": None}

    assert list(areas(read(write(tmp_path, files))).values()) == [{"13": 60}]


def test_several_masks_of_an_image_are_joined_named_or_refused(tmp_path):
    one, other = stripes(255), stripes(0, 255, 255)

    def folder(name, *paths):
        return write(tmp_path / name, {"images/a.jpg": None, paths[0]: one, paths[1]: other})

    joined = read(folder("1", "masks/a_mask.png", "masks/a_mask_1.png"))
    named = read(folder("2", "masks/crack/a.png", "masks/rust/a.png"))

    assert areas(joined) == {"images/a.jpg": {"foreground": 180}}
    assert areas(named) == {"images/a.jpg": {"crack": 60, "rust": 120}}
    assert named.notation.legend.has_background
    with pytest.raises(InputError, match="several masks"):
        read(folder("3", "masks/rater1/a.png", "masks/rater2/a.png"))


@pytest.mark.parametrize(
    ("mask", "classes", "positions"),
    [
        (stripes(255), ("background", "foreground"), stripes(1)),
        (stripes(255) > 0, ("background", "foreground"), stripes(1)),
        (stripes((255, 255, 255)), ("background", "foreground"), stripes(1)),
        (stripes(65535, dtype=np.uint16), ("background", "foreground"), stripes(1)),
        (stripes((0, 0, 0, 255)), ("background", "foreground"), stripes(1)),
        (stripes(1), ("0", "1"), stripes(1)),
        (stripes((1, 1, 1), (2, 2, 2)), ("0", "1", "2"), stripes(1, 2)),
        (stripes(2, 10, 255), ("0", "2", "10"), stripes(1, 2, 255)),
        (stripes(2, 3, background=1), ("1", "2", "3"), stripes(1, 2)),
        (stripes(128, 255), ("0", "128", "255"), stripes(1, 2)),
        (paletted(stripes(1, 2), RED, GREEN, GREEN), ("0", "1", "2"), stripes(1, 2)),
        (stripes(RED, GREEN), ("background", "#00ff00", "#ff0000"), stripes(2, 1)),
    ],
)
def test_values_become_classes(mask, classes, positions, tmp_path):
    catalogue = read(with_masks(tmp_path, mask, mask))

    legend = catalogue.notation.legend
    assert (legend.classes, legend.has_background) == (classes, classes[0] != "1")
    np.testing.assert_array_equal(loaded(catalogue), positions)


def test_the_notes_say_what_255_is(tmp_path):
    binary = read(with_masks(tmp_path / "a", stripes(255)))
    ids = read(with_masks(tmp_path / "b", stripes(1, 255)))

    assert "255=foreground" in binary.notes[0]
    assert "255=ignore" in ids.notes[0]
    with pytest.raises(InputError, match="0 and 1, and others 0 and 255"):
        read(with_masks(tmp_path / "c", stripes(1), stripes(255)))


@pytest.mark.parametrize(
    ("mask", "option", "classes", "positions"),
    [
        (stripes(255), "0=soil,255=crop", ("soil", "crop"), stripes(1)),
        (
            stripes(RED, GREEN),
            "#00FF00=crop,#ff0000=ignore",
            ("background", "crop"),
            stripes(255, 1),
        ),
        (stripes(1, 2), "0=ignore", ("1", "2"), stripes(0, 1, background=255)),
        (stripes(1, 2, 255), "1=a,2=a,255=b", ("0", "a", "b"), stripes(1, 1, 2)),
        (stripes(1, 2, 3), "*=cell", ("0", "cell"), stripes(1, 1, 1)),
    ],
)
def test_the_user_names_the_values(mask, option, classes, positions, tmp_path):
    catalogue = read(with_masks(tmp_path, mask), classes=option)

    assert catalogue.notation.legend.classes == classes
    np.testing.assert_array_equal(loaded(catalogue), positions)


@pytest.mark.parametrize(
    ("option", "message"), [("crop", "Cannot use 'crop'"), ("1=crop", "hold the values 0, 255")]
)
def test_names_that_do_not_fit_are_refused(option, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(with_masks(tmp_path, stripes(255)), classes=option)


CVAT_MAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\nweed:255,0,0::\ncrop:0,255,0::"


@pytest.mark.parametrize(
    ("mask", "name", "text"),
    [
        (stripes(1, 2, 2), "classes.txt", "background\nweed\ncrop"),
        (stripes(1, 2, 2), "classes.txt", "weed\ncrop"),
        (stripes(1, 2, 2), "labels.txt", "__ignore__\n_background_\nweed\ncrop"),
        (stripes(1, 2, 2), "_classes.csv", "Pixel Value, Class\n0, background\n1, weed\n2, crop"),
        (stripes(1, 2, 2), "labelmap.txt", CVAT_MAP),
        (stripes(RED, GREEN, GREEN), "labelmap.txt", CVAT_MAP),
        (paletted(stripes(2, 1, 1), (0, 0, 0), GREEN, RED), "labelmap.txt", CVAT_MAP),
        (stripes(RED, GREEN, GREEN), "class_dict.csv", "name,r,g,b\ncrop,0,255,0\nweed,255,0,0"),
        (stripes(RED, GREEN, GREEN), "label_colors.txt", "0 255 0\tcrop\n255 0 0\tweed"),
    ],
)
def test_a_file_names_the_values(mask, name, text, tmp_path):
    catalogue = read(with_masks(tmp_path, mask, **{name: text}))

    assert areas(catalogue) == {"images/0.jpg": {"weed": 60, "crop": 120}}


def disc(*fills):
    image = Image.new("RGB", (160, 80))
    for place, fill in enumerate(fills):
        ImageDraw.Draw(image).ellipse((10 + 75 * place, 10, 70 + 75 * place, 70), fill)
    return image


@pytest.mark.parametrize(
    ("mask", "suffix"),
    [
        (disc("white"), "jpg"),
        (disc("white").convert("L"), "jpg"),
        (disc("maroon"), "jpg"),
        (disc("white").filter(ImageFilter.GaussianBlur(1)), "png"),
    ],
)
def test_binary_masks_with_soft_edges_are_thresholded(mask, suffix, tmp_path):
    files = {"images/a.jpg": disc("blue"), f"masks/a.{suffix}": mask}

    catalogue = read(write(tmp_path, files))

    assert catalogue.notation.legend.classes == ("background", "foreground")
    assert np.mean(loaded(catalogue) != np.any(disc("white"), axis=2)) < 0.005


@pytest.mark.parametrize("fills", [("white", "gray"), ("red", "lime"), ("#010101", "#020202")])
def test_jpeg_masks_of_several_classes_are_refused(fills, tmp_path):
    with pytest.raises(InputError, match="Export the masks again, as PNG"):
        read(with_masks(tmp_path, disc(*fills), suffix="jpg"))


def test_photos_are_no_masks(tmp_path):
    with pytest.raises(InputError, match="do not hold one bright class on black"):
        read(with_masks(tmp_path, None, suffix="jpg"))


def numbered(count):
    """Objects of 2 x 1 pixels, which touch."""
    return np.where(np.arange(800) < 2 * count, np.arange(800) // 2 + 1, 0).reshape(20, 40)


@pytest.mark.parametrize("counts", [(300, 280), (40, 50), (3, 5, 8)])
def test_masks_that_number_each_object_are_one_class(counts, tmp_path):
    root = with_masks(tmp_path, *(numbered(count).astype(np.uint16) for count in counts))

    assert list(areas(read(root)).values()) == [{"object": 2 * count} for count in counts]
    assert read(root, "objects").labels == [f"{count} object" for count in counts]


def test_masks_give_a_box_for_each_region(tmp_path):
    catalogue = read(with_masks(tmp_path, stripes(1, 2, 1, 255)), "objects")

    expected = [("1", 2, 4, 8, 14), ("2", 10, 4, 16, 14), ("1", 18, 4, 24, 14)]
    assert objects(catalogue) == {"images/0.jpg": expected}


def test_a_mask_of_another_size_is_resized_or_set_aside(tmp_path):
    mask = stripes(1, 2)

    catalogue = read(with_masks(tmp_path, mask[::2, ::2], mask.repeat(3, 0).repeat(3, 1), mask.T))

    np.testing.assert_array_equal(loaded(catalogue, 0), mask)
    np.testing.assert_array_equal(loaded(catalogue, 1), mask)
    assert catalogue.entries[2].problem == "annotated at 20 x 40 pixels, but it has 40 x 20"
    assert flaws(catalogue)["other size"] == (2, "images/0.jpg", "images/1.jpg")


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_made_before_the_exif_rotation_is_turned(orientation, tmp_path):
    photo = turned_photo(orientation)
    photo.paste(Image.fromarray(stripes(1, 2)))
    root = write(tmp_path, {"images/a.png": photo, "masks/a.png": stripes(1, 2)})

    expected = np.asarray(ImageOps.exif_transpose(Image.open(root / "images/a.png")))[..., 0]
    np.testing.assert_array_equal(loaded(read(root)), expected)


def test_faulty_masks_are_counted_and_named(tmp_path):
    masks = [stripes(), stripes(255, 7), "not a PNG", *[stripes(255)] * 7]

    catalogue = read(with_masks(tmp_path, *masks, **{"images/new.jpg": None}))

    assert flaws(catalogue) == {
        "missing": (1, "images/new.jpg"),
        "damaged": (1, "images/2.jpg"),
        "stray values": (1, "images/1.jpg"),
        "empty mask": (1, "images/0.jpg"),
    }
    np.testing.assert_array_equal(loaded(catalogue, 1), stripes(1, 255))


@pytest.mark.parametrize(
    ("rare", "usual", "count"),
    [([stripes(1, 2)], 1, 3), ([stripes(GREEN)] * 2, RED, 3), ([stripes(255, 1)] * 2, 255, 2)],
)
def test_rare_classes_are_told_from_stray_values(rare, usual, count, tmp_path):
    catalogue = read(with_masks(tmp_path, *rare, *[stripes(usual)] * 12))

    assert len(catalogue.notation.legend.classes) == count


def test_the_blur_between_colours_is_ignored(tmp_path):
    mask = disc("#400000", "lime").filter(ImageFilter.GaussianBlur(1))

    catalogue = read(with_masks(tmp_path, mask))

    assert catalogue.notation.legend.classes == ("background", "#00ff00", "#400000")
    assert "stray values" in flaws(catalogue)


def test_one_mask_serves_an_image_of_one_file_a_channel(tmp_path):
    files = {f"images/a_w{n}.png": None for n in (1, 2)} | {"masks/a.png": stripes(255)}

    catalogue = read(write(tmp_path, files), channel_pattern=r"_w(\d)")

    assert list(areas(catalogue).values()) == [{"foreground": 60}]


def test_new_masks_are_read_as_the_run_stored(tmp_path):
    first = read(with_masks(tmp_path / "a", stripes(1, 2, 255)), classes="1=crop,2=weed")
    stored = msgspec.json.decode(msgspec.json.encode(first.notation.legend), type=Legend)
    notation = Notation("masks", legend=stored)

    later = read(with_masks(tmp_path / "b", stripes(255), stripes(2, 9)), notation)

    np.testing.assert_array_equal(later.entries[0].annotation.load(stored.classes), stripes(255))
    np.testing.assert_array_equal(later.entries[1].annotation.load(stored.classes), stripes(2, 255))
    with pytest.raises(InputError, match="hold the values 0, #ff0000"):
        read(with_masks(tmp_path / "c", stripes(RED)), notation)


def test_masks_beside_class_folders_are_learned_only_when_asked(tmp_path):
    photos = [
        f"{folder}/00{n}.png" for folder in ("train/good", "test/good", "test/cut") for n in (0, 1)
    ]
    masks = {f"ground_truth/cut/00{n}_mask.png": stripes(255) for n in (0, 1)}
    root = write(tmp_path, dict.fromkeys(photos) | masks)

    asked = read(root, "masks")

    assert set(read(root).labels) == {"good", "cut"}
    assert areas(asked) == {path: {"foreground": 60} if "cut" in path else {} for path in photos}
    assert set(parts(asked).values()) == {None}  # its train part could teach nothing


def test_a_table_with_a_mask_column(tmp_path):
    files = {
        "images/a.jpg": None,
        "images/b.jpg": None,
        "masks/1.png": stripes(255),
        "masks/2.png": stripes(),
    }
    rows = "images/a.jpg,masks/1.png,train,wet\nimages/b.jpg,masks/2.png,test,dry"
    root = write(tmp_path, files | {"t.csv": f"image,mask_path,split,site\n{rows}"})

    for catalogue in (read(root), read(root / "t.csv")):
        assert areas(catalogue) == {"images/a.jpg": {"foreground": 60}, "images/b.jpg": {}}
        assert parts(catalogue) == {"images/a.jpg": "train", "images/b.jpg": "test"}
    write(root, {"t.csv": f"image,mask_path,split,label\n{rows}"})
    assert read(root).labels == ["wet", "dry"]
    assert read(root, "masks").labels == ["7.5% foreground", "empty"]


@pytest.mark.parametrize(
    ("name", "header"), [("t.csv", "path,label\n"), ("t.csv", "path,weight\n"), ("list.txt", "")]
)
def test_a_table_of_labels_beside_masks_keeps_its_meaning(name, header, tmp_path):
    table = {name: f"{header}0.jpg,1.5\n1.jpg,2.5"}

    assert read(with_masks(tmp_path, stripes(255), stripes(255), **table)).labels == ["1.5", "2.5"]


def cvat(*shapes):
    image = f'<image name="a.png" width="40" height="20">{"".join(shapes)}</image>'
    return {"annotations.xml": f"<annotations>{image}</annotations>"}


def studio(value):
    result = {"value": value, "original_width": 40, "original_height": 20}
    return {"p.json": [{"data": {"image": "a.png"}, "annotations": [{"result": [result]}]}]}


BLOCK = square(2, 4, 8, 14)
CORNERS = np.reshape(BLOCK, (4, 2))
ONE_BLOCK = {
    "coco": {"x.json": coco({"a.png": [{"segmentation": [BLOCK], "bbox": [2, 4, 6, 10]}]})},
    "coco runs": {
        "x.json": coco(
            {"a.png": [{"segmentation": {"size": [20, 40], "counts": [44, *[10] * 11, 646]}}]}
        )
    },
    "yolo": {"a.txt": "0 .05 .2 .2 .2 .2 .7 .05 .7", "classes.txt": "cat"},
    "labelme": {"a.json": {"shapes": [{"label": "cat", "points": CORNERS.tolist()}]}},
    "cvat": cvat('<polygon label="cat" points="2,4;8,4;8,14;2,14"/>'),
    "cvat mask": cvat('<mask label="cat" rle="6, 60" left="2" top="3" width="6" height="11"/>'),
    "label studio": studio({"points": (CORNERS * [2.5, 5]).tolist(), "polygonlabels": ["cat"]}),
}


@pytest.mark.parametrize("name", ONE_BLOCK)
def test_each_format_gives_the_same_region(name, tmp_path):
    root = write(tmp_path, {"a.png": None} | ONE_BLOCK[name])

    catalogue = read(root)

    assert catalogue.notation.legend.classes == ("background", "cat")
    np.testing.assert_array_equal(loaded(catalogue), stripes(1))
    assert objects(read(root, "objects")) == {"a.png": [("cat", 2, 4, 8, 14)]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (studio({"rle": [0, 0, 0, 192], "brushlabels": ["cat"]}), "brush strokes"),
        ({"x.xml": '<annotations><track><box frame="0"/></track></annotations>'}, "tracks"),
        ({"a.json": {"shapes": [{"label": "a", "points": [], "shape_type": "mask"}]}}, "masks"),
    ],
)
def test_shapes_that_are_not_read_are_refused_with_a_remedy(files, message, tmp_path):
    with pytest.raises(InputError, match=f"holds {message}.*(Export|Save)"):
        read(write(tmp_path, {"a.png": None} | files))


def test_compressed_runs_equal_pycocotools(tmp_path):
    expected = (np.random.default_rng(0).random((20, 40)) > 0.7).astype(np.uint8)
    expected[:, 10:25] = 1  # a long run takes several characters
    runs = coco_masks.encode(np.asfortranarray(expected))
    own = [{"segmentation": runs | {"counts": runs["counts"].decode()}, "iscrowd": 1}]

    catalogue = read(write(tmp_path, {"a.png": None, "x.json": coco({"a.png": own})}))

    np.testing.assert_array_equal(loaded(catalogue), expected)


def test_polygons_hold_the_pixels_whose_centres_are_inside(tmp_path):
    shapes = np.random.default_rng(0).uniform(-5, [45, 25], (20, 3, 2))
    images = {f"{n}.png": [{"segmentation": [s.ravel().tolist()]}] for n, s in enumerate(shapes)}

    catalogue = read(write(tmp_path, dict.fromkeys(images) | {"x.json": coco(images)}))

    found = np.array([loaded(catalogue, n) for n in range(len(shapes))])
    expected = np.array([polygon2mask((20, 40), shape[:, ::-1] - 0.5) for shape in shapes])
    assert np.sum(found != expected) < 0.04 * expected.sum()


def test_overlaps_follow_the_files_order_or_else_the_smaller_is_on_top(tmp_path):
    wall = square(0, 0, 40, 20)
    own = [{"segmentation": [BLOCK], "category_id": 1}, {"segmentation": [wall]}]
    listed = [
        {"label": label, "points": np.reshape(points, (4, 2)).tolist()}
        for label, points in (("window", BLOCK), ("wall", wall))
    ]
    layered = cvat(
        '<polygon label="wall" points="0,0;40,0;40,20;0,20" z_order="1"/>',
        '<polygon label="window" points="2,4;8,4;8,14;2,14" z_order="0"/>',
    )

    def found(name, files):
        return areas(read(write(tmp_path / name, {"a.png": None} | files)))["a.png"]

    unordered = {"x.json": coco({"a.png": own}, [(1, "window"), (2, "wall")])}
    assert found("coco", unordered) == {"wall": 740, "window": 60}
    assert found("labelme", {"a.json": {"shapes": listed}}) == {"wall": 800}
    assert found("cvat", layered) == {"wall": 800}


def test_crowds_and_boxes_with_no_outline_are_ignored_pixels(tmp_path):
    crowd = {"segmentation": [square(10, 4, 16, 14)], "iscrowd": 1}
    own = [{"segmentation": [BLOCK]}, crowd, {"bbox": [18, 4, 6, 10]}]
    root = write(tmp_path, {"a.png": None, "x.json": coco({"a.png": own})})

    np.testing.assert_array_equal(loaded(read(root)), stripes(1, 255, 255))
    strokes = read(root, classes="background=ignore")
    np.testing.assert_array_equal(loaded(strokes), stripes(0, background=255))
    assert not strokes.notation.legend.has_background


@pytest.mark.parametrize(
    ("name", "classes", "description"),
    [
        ("nuclei", ("background", "foreground"), "supplied as 66 train, 34 test"),
        ("weeds", ("background", "#00ff00", "#ff0000"), "60 images with masks of 3 classes"),
    ],
)
def test_real_masks(name, classes, description, shared_data):
    catalogue = read(shared_data / "masks" / name)

    assert catalogue.notation.legend.classes == classes
    assert description in catalogue.description


def test_masks_are_equal_by_content_small_and_picklable(tmp_path, zipped):
    root = with_masks(tmp_path / "set", stripes(1, 2), stripes(1, 2), stripes(2, 1))

    one, same, other = (entry.annotation for entry in read(zipped(root)).entries)

    assert one == same == MaskRef.of(stripes(1, 2), ["0", "1", "2"]) != other
    assert len(pickle.dumps(read(root).entries[0].annotation)) < stripes().size
    copy = pickle.loads(pickle.dumps(one))
    np.testing.assert_array_equal(copy.load(["2", "0"]), stripes(255, 0, background=1))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_real_polygons_agree_with_pycocotools(shared_data):
    from pycocotools.coco import COCO

    file = shared_data / "masks/facades/test/_annotations.coco.json"
    catalogue, theirs = read(file), COCO(file)
    masks = {entry.path: entry.annotation for entry in catalogue.entries}
    classes = catalogue.notation.legend.classes

    for image in list(theirs.imgs.values())[:5]:
        expected = np.zeros((512, 512), np.uint8)
        regions = [(theirs.annToMask(a), a["category_id"]) for a in theirs.imgToAnns[image["id"]]]
        for inside, category in sorted(regions, key=lambda pair: -int(pair[0].sum())):
            expected[inside > 0] = classes.index(theirs.cats[category]["name"])
        assert np.mean(masks[image["file_name"]].load(classes) == expected) > 0.99


def test_a_polygon_made_before_the_exif_rotation_is_turned(tmp_path):
    root = write(tmp_path, {"a.png": turned_photo(6)} | ONE_BLOCK["coco"])

    np.testing.assert_array_equal(loaded(read(root)), np.rot90(stripes(1), -1))
