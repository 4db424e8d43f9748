import io

import openpyxl
import pytest
from catalogues import classes, labels
from hypothesis import given
from hypothesis import strategies as st

from pixelproof.data import Layout, read_catalogue, read_csv, write_csv
from pixelproof.errors import InputError

EXPECTED = {"img/1.png": "007", "img/2.png": "NA", "img/x y.PNG": "007"}


@pytest.fixture
def table(tree):
    root = tree(*EXPECTED)

    def read(text, **layout):
        (root / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_catalogue(root / "labels.csv", Layout(**layout))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nimg/1.png,007\nimg/2.png,NA\nimg/x y.PNG,007",
        "\ufeffFile Name;CLASS\r\nimg\\1.png;007\r\n;\r\nimg\\2.png;NA\r\n.\\img\\x y.PNG;007\r\n",
        "Parts, May 2024\n\nlabel\timage\n007\t1\nNA\t2\n007\tX Y\n",
        "sep=;\nOperator;Jo\nBild;Art\n1.png;007\n2.png;NA\nx y.png;007\n",
        "1.png,007\n2.png,NA\nx y.PNG,007\n",
        ",id,label,\n0, 1 , 007 ,\n1,2,NA,\n2,x y,007,\n2,x y,007,\n",
        "path,label\nC:\\Jo\\img\\1.png,007\n/home/jo/img/2.png,NA\npath,label\nx y,007\n",
    ],
)
def test_tables_as_people_save_them(text, table):
    assert labels(table(text)) == EXPECTED


def test_a_workbook_is_read_as_it_is_shown(table):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Parts"], [], ["File", "Label"], [1, 7], [2.0, "NA"], ["x y", "007"]):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    book.save(stream := io.BytesIO())

    assert labels(table(stream.getvalue())) == EXPECTED


def test_group_and_split_columns(table):
    catalogue = table(
        "path,label,Group,Split,part\n1,a,g1,Training,p7\n2,b,g2,valid,p8\nx y,b,g2,,"
    )

    assert [entry.part for entry in catalogue.entries] == ["train", "val", "train"]
    assert catalogue.group_column == "Group"
    assert catalogue.entries[0].columns["part"] == "p7"
    assert catalogue.notes == ("Put 1 row with no split into train.",)


def test_options_name_the_columns(table):
    text = "left,right,colour,shape,when\n1,2,red,round,test\n"
    with pytest.raises(InputError, match="--path-column"):
        table(text)
    with pytest.raises(InputError, match=r"'colour', 'shape'.*--label-column"):
        table(text, path_column="right")

    (entry,) = table(text, path_column="Right", label_column="shape", split_column="when").entries

    assert (entry.path, entry.label, entry.part) == ("img/2.png", "round", "test")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label,split\n1,a,train\n2,b,3\n", "Row 3 of labels.csv has '3'"),
        ("path,label\n1,a\n2,salt, coarse\n", "Row 3 of labels.csv has more cells"),
        ('path,label\n1,"a\n2,b\n', "row 2 of .*stray quotation mark"),
        ("path,label\n1,crème\n".encode("cp1252"), "CSV UTF-8"),
        ("path,label,label\n1,a,b\n", "--label-column"),
        ("path,label\nelsewhere/7.png,a\n", r"find no file .elsewhere/7.png.*no row .img/1"),
        ("path,label\n", "no rows"),
        ("", "no rows"),
        ("path\n1\n2\n", "No row has a label"),
        (b"PK\x03\x04 cut", "damaged"),
        ("path,label,annotator\n1,a,x\n1,b,y\n", "Keep one row for each"),
    ],
)
def test_what_cannot_be_told_is_refused(text, message, table):
    with pytest.raises(InputError, match=message):
        table(text)


def test_faulty_rows_are_set_aside_and_name_no_class(table):
    catalogue = table("path,label\n1,a\n2,\ngone.png,z\n,y\n")

    assert classes(catalogue) == ("a",)
    assert labels(catalogue) == {
        "img/1.png": "a",
        "img/2.png": None,
        "gone.png": "listed in the table, but missing",
        "labels.csv, row 5": "no path in the table",
    }


def test_one_file_under_two_labels_is_a_conflict(table):
    catalogue = table("path,label\n1,a\n1,b\n2,a\nx y,b\n")

    assert [entry.label for entry in catalogue.entries if entry.path == "img/1.png"] == ["a", "b"]
    assert "more than one label (img/1.png)" in catalogue.notes[0]


def test_case_is_a_slip_in_a_word_but_meant_in_a_code(table):
    assert classes(table("path,label\n1,cat\n2,Cat\nx y,cat\n")) == ("cat",)
    assert classes(table("path,label\n1,a b\n2,a\xa0b\nx y,a b\n")) == ("a b",)
    assert classes(table("path,label\n1,AA\n2,Aa\nx y,aa\n")) == ("AA", "Aa", "aa")


def test_files_of_one_name_are_told_apart_or_set_aside(tree):
    root = tree("cat/1.png", "dog/1.png", "dog/2.png")
    (root / "t.csv").write_text("file,label\n1.png,dog\n1,fox\ncat/2.png,cat\n")

    assert labels(read_catalogue(root / "t.csv")) == {
        "dog/1.png": "dog",
        "1": "could be cat/1.png, dog/1.png",
        "cat/2.png": "listed in the table, but missing",
    }


def test_hugging_face_metadata(tree, zipped):
    root = tree("train/1.png", "train/2.png", "train/3.png", "test/1.png")
    (root / "train/metadata.csv").write_text("file_name,label\n1.png,a\n2.png,b\n")
    (root / "test/metadata.csv").write_text("file_name,label\n1.png,b\n")

    for catalogue in (read_catalogue(root), read_catalogue(zipped(root))):
        found = [(entry.label, entry.part) for entry in catalogue.entries]
        assert found == [("b", "test"), ("a", "train"), ("b", "train")]
        assert "1 unlabelled image that no table lists" in catalogue.notes[0]


def test_a_folder_or_zip_with_a_table_at_the_top(table, tmp_path, zipped):
    table("file,label\n1,007\n2,NA\nx y,007\n")
    (tmp_path / "data/sample_submission.csv").write_text("file,label\n1,0\n")
    (tmp_path / "data/old.csv").write_text("file,label\n1,0\n")
    with pytest.raises(InputError, match="several tables"):
        read_catalogue(tmp_path / "data")
    (tmp_path / "data/old.csv").unlink()

    assert labels(read_catalogue(tmp_path / "data")) == EXPECTED
    assert labels(read_catalogue(zipped(tmp_path / "data"))) == {
        f"data/{path}": label for path, label in EXPECTED.items()
    }


def test_a_table_beside_class_folders(tree):
    root = tree("a/1.png", "b/2.png")

    (root / "t.csv").write_text("path,label,group\n1,a,g\n2,b,h\n")
    assert read_catalogue(root).group_column == "group"

    (root / "t.csv").write_text("path,label\n1,b\n2,b\n")  # such as saved predictions
    assert labels(read_catalogue(root)) == {"a/1.png": "a", "b/2.png": "b"}
    assert "not from t.csv" in read_catalogue(root).notes[0]

    (root / "t.csv").write_text("path,label\n1,cat\n2,dog\n")
    with pytest.raises(InputError, match="To use the table"):
        read_catalogue(root)
    assert classes(read_catalogue(root, Layout(label_column="label"))) == ("cat", "dog")
    assert classes(read_catalogue(root, Layout(class_level=1))) == ("a", "b")


AWKWARD = st.lists(
    st.sampled_from([*"=+-@'\\\",; \t\r\n\x1b\x9b\u202e\udce9é1", "u001b", "[red]"]), max_size=6
).map("".join)


@given(cells=st.lists(AWKWARD, min_size=1, max_size=30))
def test_our_csv_is_inert_and_comes_back_unchanged(cells, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "own.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, ["number", "label"], [(-0.5, cell) for cell in cells])

    assert read_csv(path) == [{"number": "-0.5", "label": cell} for cell in cells]
    for line in path.read_text(encoding="utf-8").splitlines()[1:]:
        assert line.isprintable()
        assert not line.removeprefix("-0.5,").lstrip('" ').startswith(("=", "@"))


def test_our_csv_after_a_spreadsheet_saved_it(tmp_path):
    text = "\ufeffMy fixes;;\r\npath;label;\r\n;;\r\n'=a.png;'tis;\r\nb.png\r\n"
    (tmp_path / "corrections.csv").write_bytes(text.encode())

    assert read_csv(tmp_path / "corrections.csv") == [
        {"path": "=a.png", "label": "'tis"},
        {"path": "b.png", "label": ""},
    ]
