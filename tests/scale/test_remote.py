import json
import shutil

import fsspec
import pytest
from drawings import write_classes

import pixelproof
from pixelproof.data import read_catalogue
from pixelproof.features import embedding


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("remote") / "photos", {"a b": 15, "ü?#": 15})


@pytest.fixture
def address(s3, bucket, photos):
    s3.pipe({f"{bucket}/photos/{path}": content for path, content in files(photos).items()})
    return f"{bucket}/photos"


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("*/*")}


def listed(data):
    return {entry.path: entry.source.content() for entry in read_catalogue(data).entries}


def test_a_bucket_reads_like_the_folder(s3, address, photos):
    s3.pipe({f"{address}/a b/.DS_Store": b"litter", f"{address}/notes.txt": b"not an image"})
    assert listed(address) == listed(f"{address}/") == files(photos)


def test_a_remote_table_finds_its_images_by_path_or_by_address(s3, address, photos):
    rows = [f"{address + '/' if n % 2 else ''}{p},{p[0]}" for n, p in enumerate(files(photos))]
    s3.pipe(f"{address}/labels.csv", "\n".join(["path,label", *rows]).encode())
    assert listed(f"{address}/labels.csv") == files(photos)


def test_a_remote_zip_reads_like_the_folder(s3, bucket, photos, tmp_path):
    s3.put_file(shutil.make_archive(tmp_path / "photos", "zip", photos), f"{bucket}/photos.zip")
    assert listed(f"{bucket}/photos.zip") == files(photos)


def test_predict_takes_a_remote_folder_or_file(cli, address, photos, tmp_path):
    run = pixelproof.train(photos, tmp_path / "run", models="pixels")
    first = f"{address}/a b/0-000.png"

    rows = json.loads(cli("predict", run.folder, address, "--format", "json").stdout)

    assert rows[0]["path"] == first
    assert [row["probability"] for row in rows] == [p.probability for p in run.predict(photos)]
    assert run.predict(first)[0].probability == rows[0]["probability"]


def test_a_remote_cache_spares_all_but_the_new_images(bucket, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("PIXELPROOF_CACHE", f"{bucket}/cache")
    first = pixelproof.train(photos, tmp_path / "first", models="pixels")
    decoded, decode = [], embedding.decode_frames
    monkeypatch.setattr(
        embedding, "decode_frames", lambda *given: decoded.append(given) or decode(*given)
    )

    again = pixelproof.train(photos, tmp_path / "again", models="pixels", test=False)
    assert (again.evidence["random_split"], decoded) == (first.evidence["random_split"], [])

    more = write_classes(shutil.copytree(photos, tmp_path / "more"), {"a b": 2}, seed=1)
    pixelproof.audit(more)
    assert sorted(source.name[-9:] for source, *_ in decoded) == ["1-000.png", "1-001.png"]


def test_a_lost_connection_stops_the_run_and_sets_no_image_aside(photos, tmp_path, monkeypatch):
    system = type(fsspec.filesystem("file"))
    read = system.cat_file

    def flaky(self, path, **options):
        if path.endswith("0-007.png"):
            raise ConnectionResetError("reset by peer")
        return read(self, path, **options)

    monkeypatch.setattr(system, "cat_file", flaky)
    with pytest.raises(pixelproof.InputError, match=r"Cannot reach file://.*reset by peer"):
        pixelproof.train(photos.as_uri(), tmp_path / "run", models="pixels")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("{bucket}/typo", "There is nothing at"),
        ("s3://no-such-bucket/photos", "There is nothing at"),
        ("nonsense://photos", "Check the address"),
        ("s3://me:hunter2@bucket/photos", "holds a password"),
    ],
)
def test_a_bad_address_gets_one_message(cli, bucket, data, message):
    done = cli("audit", data.format(bucket=bucket))
    assert (done.returncode, message in done.stderr, "hunter2" in done.stderr) == (2, True, False)


def test_a_cache_in_a_missing_bucket_is_refused(s3, photos, monkeypatch):
    monkeypatch.setenv("PIXELPROOF_CACHE", "s3://no-such-bucket/cache")
    with pytest.raises(pixelproof.InputError, match="Make its bucket first"):
        pixelproof.audit(photos)
    assert not s3.exists("no-such-bucket")
