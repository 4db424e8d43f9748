"""Cells become classes, tags or numbers once, and stay what they were."""

import json

import msgspec
import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pixelproof.data import (
    Notation,
    UnreadableLabel,
    read_catalogue,
    text_of,
    write_csv,
)
from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.pipeline.dataset import read_dataset
from pixelproof.run.corrections import Correction, write_corrections
from pixelproof.run.image_table import ImageRow, read_rows, write_rows

PICTURE = np.zeros((8, 8, 3), np.uint8)


def read(cells, header="label", test=(), **options):
    rows = [{"image": PICTURE, header: cell, "split": "train"} for cell in cells]
    rows += [{"image": PICTURE, header: cell, "split": "test"} for cell in test]
    return read_catalogue(rows, **options)


def annotations(catalogue):
    return [entry.annotation for entry in catalogue.entries]


@pytest.mark.parametrize(
    ("cells", "header", "kind"),
    [
        ([*range(43)] * 4, "label", "class"),
        ([7, 19, 23, 54, 88, 90, 131, 140, 177, 203, 260, 311] * 5, "label", "class"),
        ([*range(28), *range(9), *range(20)] * 2, "class_id", "class"),
        ([*range(28)] * 4, "count", "number"),
        ([n for n in range(28) for _ in range(1 + 30 // (n + 1))], "label", "number"),
        ([*range(20, 60)] * 4, "label", "number"),
        ([*range(-26, 27)] * 4, "label", "number"),
        ([f"{n / 2}%" for n in range(60)], "label", "number"),
        ([*(n / 2 for n in range(30)), *["n/a", "-"] * 30], "label", "number"),
        ([f"grade {n}" for n in range(20)] * 3, "label", "class"),
        (["sea / tall tree", "sea", "tall tree"] * 5, "label", "tags"),
        (["b/w", "colour", "n/a"] * 5, "label", "class"),
        ([*["cat", "dog"] * 60, "cat;dog"], "label", "class"),
    ],
)
def test_the_kind_of_a_column(cells, header, kind):
    assert read(cells, header).notation.kind == kind


@pytest.mark.parametrize("test", [["cat;dog"] * 9, [["cat", "dog"]] * 9, [*map(str, range(99))]])
def test_the_test_rows_decide_nothing(test):
    assert read(["cat", "dog"] * 3, test=test).notation == Notation(vocabulary=("cat", "dog"))


def test_the_label_page_gives_classes_whatever_their_names_hold():
    names = ["paper", "cardboard", "paper cardboard"] * 3
    rows = [{"image": PICTURE, "label": name, "labelled_by": "person"} for name in names]

    assert annotations(read_catalogue(rows)) == names


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["2,5", "0,125", "1,250", "-3"], [2.5, 0.125, 1.25, -3]),
        (["1,250", "987", "12,000"], [1250, 987, 12000]),
        (["1.040", "960", "3.160"], [1040, 960, 3160]),
        (["1.045", "2", "3.125"], [1.045, 2, 3.125]),
        (["1.040", "12.500", "0"], [1.04, 12.5, 0]),
        ([1.045, 960, 3.125], [1.045, 960, 3.125]),
        (["1.234,5", "2.000", "7,5"], [1234.5, 2000, 7.5]),
        (["1,234.5", "2.000", "1e3"], [1234.5, 2, 1000]),
        (["1 234,5", "\u22122", "+.5", "1'000"], [1234.5, -2, 0.5, 1000]),
        (["１２．５", "3\u00a0000 ℃"], [12.5, 3000]),
        (["$3.20", "-$1,200", "$7"], [3.2, -1200, 7]),
        (["4.1 kg", "5kg", "6"], [4.1, 5, 6]),
    ],
)
def test_numbers_are_read_as_they_were_meant(cells, values):
    assert annotations(read(cells, kind="number")) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,040", "2,500"], "'1,040' could be 1.04 or 1040"),
        (["1.040", "50"], "'1.040' could be 1.04 or 1040"),
        (["4 kg", "400 g"], "different units"),
    ],
)
def test_numbers_with_two_readings_stop(cells, message):
    with pytest.raises(InputError, match=message):
        read(cells, kind="number")


@pytest.mark.parametrize(
    "cell", ["n/a", "nan", "inf", "1e99", "<5", "3-4", "1,2,3", "1_000", "4 g"]
)
def test_a_cell_that_is_no_number_sets_its_row_aside(cell):
    *_, last = read([*(f"{n} kg" for n in range(20)), cell]).entries

    assert (last.annotation, last.label_problem) == (None, f"'{cell}' is not a number of kg")


def test_later_labels_are_read_in_the_notation_of_the_run():
    grouped, plain = (read(cells, kind="number").notation for cells in (["1,040", "960"], [1, 2]))

    assert annotations(read(["1,050"], kind=grouped)) == [grouped.parse("1,050")] == [1050]
    assert annotations(read(["1,050", "2,5"], kind=grouped)) == [1.05, 2.5]
    with pytest.raises(InputError, match=r"could be 1\.05 or 1050"):
        read(["1,050"], kind=plain)
    with pytest.raises(UnreadableLabel, match=r"could be 1\.05 or 1050"):
        plain.parse("1.050")
    assert annotations(read(["Cat", "1.0"], kind=read(["cat", "1"]).notation)) == ["cat", "1"]


def test_other_separators_and_spellings_mean_the_same():
    catalogue = read(["sea sun", "sea", "Sea", "sun", "n/a", "-"], test=["sun, sea"])
    notation, both = catalogue.notation, {"sea", "sun"}

    assert annotations(catalogue) == [both, {"sea"}, {"sea"}, {"sun"}, set(), set(), both]
    assert [notation.parse(cell) for cell in ("sun sea", "SUN;sea", "sea / sun")] == [both] * 3
    assert notation.parse("sea moon") == {"sea", "moon"}
    assert msgspec.json.decode(msgspec.json.encode(notation), type=Notation) == notation


def test_the_order_of_tags_is_no_conflict(tree):
    root = tree("1.png", "2.png")
    (root / "t.csv").write_text("path,tags\n1.png,sea;sunset\n1.png,sunset; sea\n2.png,sea\n")

    catalogue = read_catalogue(root)

    assert (catalogue.labels, catalogue.notes) == (["sea;sunset", "sea"], ())


@pytest.mark.parametrize("cells", [["a;b", "", "a", ""] * 10, ["a;b", "a"] * 20 + [""] * 10])
def test_empty_cells_that_may_be_unlabelled_stop(cells):
    with pytest.raises(InputError, match=r"write \(none\) there.*write \? there"):
        read(cells)

    assert None in annotations(read(cells, unlabelled=True))
    assert annotations(read([*cells, "(none)"])).count(None) == cells.count("")
    assert annotations(read([*cells, "?"])).count(frozenset()) == cells.count("")


NAMES = st.lists(
    st.sampled_from(
        ["sea", "tall tree", "a;b", "x, y", "b/w", "p|q", "=1+1", "[z]", "it's", "né", "007", "-"]
    ),
    min_size=3,
    max_size=5,
    unique=True,
)
NUMBERS = st.one_of(st.integers(-(10**6), 10**6).map(lambda n: n / 1000), st.integers(0, 5000))


@st.composite
def labelled(draw):
    task, names = draw(st.sampled_from(["classification", "multilabel", "regression"])), draw(NAMES)
    one = {
        "classification": st.sampled_from([name for name in names if name != "[z]"]),
        "multilabel": st.frozensets(st.sampled_from(names)),
        "regression": NUMBERS.map(float),
    }[task]
    return task, draw(st.lists(one, min_size=6, max_size=6))


def write_table(path, given):
    """Each format holds a label as its own tools would."""
    records = [
        {"path": f"{n}.png", "label": sorted(each) if isinstance(each, frozenset) else each}
        for n, each in enumerate(given)
    ]
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    elif path.suffix == ".json":
        path.write_text(json.dumps(records))
    elif path.suffix == ".jsonl":
        path.write_text("\n".join(map(json.dumps, records)))
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["path", "label"])
        for n, each in enumerate(given):
            book.active.append([f"{n}.png", each if isinstance(each, float) else text_of(each)])
            book.active.cell(n + 2, 2).data_type = "n" if isinstance(each, float) else "s"
        book.save(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as stream:
            rows = [(f"{n}.png", text_of(each)) for n, each in enumerate(given)]
            write_csv(stream, ["path", "label"], rows)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "jsonl", "parquet"])
@settings(
    max_examples=20,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(labelled())
def test_annotations_come_back_from_a_table_a_correction_and_images_csv(tree, suffix, drawn):
    task, given = drawn
    root = tree(*(f"{n}.png" for n in range(6)))
    write_table(root / f"t.{suffix}", given)
    write_corrections(root / "corrections.csv", [Correction("0.png", "relabel", text_of(given[5]))])

    dataset = read_dataset(
        root / f"t.{suffix}", Options(task=task, corrections=str(root / "corrections.csv"))
    )
    rows = [ImageRow(path=e.path, label=e.label, group="", part="train") for e in dataset.entries]
    write_rows(root.parent / "images.csv", rows)

    assert annotations(dataset.catalogue) == given
    parse = dataset.catalogue.notation.parse
    assert [parse(row.label) for row in read_rows(root.parent / "images.csv")] == [
        given[5],
        *given[1:],
    ]


@given(st.floats(-1e17, 1e17), st.sampled_from([("", ""), (",", "."), (".", ","), (".,", "")]))
def test_a_canonical_number_means_the_same_in_every_notation(value, marks):
    notation = Notation("number", decimals=marks[0], thousands=marks[1])

    for each in (value, round(value % 1000, 3)):
        assert notation.parse(text_of(each)) == each


def test_saving_keeps_the_permissions_of_a_file(tmp_path):
    plain, saved = tmp_path / "plain", tmp_path / "corrections.csv"
    plain.touch()
    write_corrections(saved, [])
    assert saved.stat().st_mode == plain.stat().st_mode

    saved.chmod(0o664)
    before = saved.stat().st_mode
    write_corrections(saved, [Correction("a.png", "drop")])
    assert saved.stat().st_mode == before
