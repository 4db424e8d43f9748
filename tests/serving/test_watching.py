import csv
import io
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
from drawings import marked, save
from needs import posix_only
from PIL import Image

import pixelproof
from pixelproof.data import DecodeOptions
from pixelproof.serving.watching import Watcher


def looks(watcher, count):
    return [path.rpartition("/")[2] for _ in range(count) for path, _ in watcher.look()]


def test_each_file_comes_once_and_only_when_it_is_whole(data, tmp_path):
    watcher, whole = (
        Watcher([str(tmp_path)], DecodeOptions()),
        (data / "left/0-000.png").read_bytes(),
    )
    (tmp_path / "slow.png").write_bytes(whole[:500])
    (tmp_path / "copy.png.part").write_bytes(whole)
    assert looks(watcher, 10) == []

    (tmp_path / "slow.png").write_bytes(whole)
    (tmp_path / "copy.png.part").rename(tmp_path / "copy.png")
    (tmp_path / "never.png").write_bytes(whole[:500])
    assert looks(watcher, 10) == ["copy.png", "slow.png"]
    assert looks(watcher, 200) == ["never.png"]


def test_a_folder_may_be_away_for_a_while_and_nothing_comes_twice(data, tmp_path):
    folder = tmp_path / "share"
    folder.mkdir()
    watcher = Watcher([str(folder)], DecodeOptions())
    shutil.copy(data / "left/0-000.png", folder / "old.png")
    assert looks(watcher, 5) == ["old.png"]

    away = folder.rename(tmp_path / "away")
    assert looks(watcher, 5) == []
    shutil.copy(data / "left/0-001.png", away / "new.png")
    away.rename(folder)

    assert looks(watcher, 5) == ["new.png"]


def test_dicom_files_need_no_suffix(tmp_path):
    scan = Path(pydicom.__file__).parent / "data/test_files/CT_small.dcm"
    for name in ("IM0001", "1.2.840.77", "IM0002.part"):
        shutil.copy(scan, tmp_path / name)
    (tmp_path / "README").write_text("Not an image")

    watcher = Watcher([str(tmp_path)], DecodeOptions(value_range=(-1000, 1000)))

    assert looks(watcher, 130) == ["1.2.840.77", "IM0001"]


@posix_only
def test_the_command_prints_a_row_while_it_goes_on_watching(run, data, tmp_path):
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from pixelproof.cli.app import main; main()"
    )
    arguments = ["predict", run.folder, tmp_path, "--watch", "--format", "csv"]
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout.readline() == "path,label,probability,known,error\n"
            shutil.copy(data / "right/0-003.png", tmp_path)
            assert process.stdout.readline().startswith(f"{tmp_path}/0-003.png,right,")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_heat_maps_mirror_the_folders_and_light_up_the_evidence(any_run, tmp_path, cli):
    rng = np.random.default_rng(3)
    for name in ("a", "b"):
        save(marked(rng, 1), tmp_path / "new" / name / "1.png")

    for _ in range(2):  # its own maps, inside the folder, are no input the second time
        done = cli(
            "predict",
            any_run.folder,
            tmp_path / "new",
            "--heatmaps",
            tmp_path / "new/maps",
            "--probabilities",
            "--format",
            "csv",
        )

    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [float(row["p_left"]) + float(row["p_right"]) for row in rows] == pytest.approx([1, 1])
    maps = sorted((tmp_path / "new/maps").rglob("*.png"))
    assert [path.parts[-2:] for path in maps] == [
        ("a", "1.png.heatmap.png"),
        ("b", "1.png.heatmap.png"),
    ]
    tint = np.ptp(np.array(Image.open(maps[0]), float), axis=-1)  # the picture itself is grey
    assert tint[:16].mean() > 2 * tint[16:].mean()  # both marks lie in the top half


def test_each_image_gets_its_own_heat_map_and_no_file_is_overwritten(run, data, tmp_path, cli):
    new, maps = tmp_path / "new", tmp_path / "maps"
    new.mkdir()
    maps.mkdir()
    names = ["a:b.png", "a_b.png", "a%3Ab.png", "é" * 124 + "1.png", "é" * 124 + "2.png"]
    for name, image in zip(names, sorted(data.glob("left/*.png")), strict=False):
        shutil.copy(image, new / name)
    (maps / "a_b.png.heatmap.png").write_text("earlier")

    assert cli("predict", run.folder, new, "--heatmaps", maps).returncode == 0

    assert len({path.read_bytes() for path in maps.iterdir()}) == len(names) + 1
    assert (maps / "a_b.png.heatmap.png").read_text() == "earlier"
    assert (maps / "a_b.png-2.heatmap.png").exists()


def test_with_a_class_to_catch_a_row_says_what_to_act_on(data, tmp_path, cli):
    run = pixelproof.train(data, tmp_path / "run", models="pixels", catch="right=0.9")
    result = replace(run.record.result, catch=replace(run.record.result.catch, threshold=0.1))

    doubtful = replace(run, record=replace(run.record, result=result)).prediction(
        "x", {"probabilities": np.array([0.8, 0.2]), "known": True}
    )

    assert (doubtful.label, doubtful.flagged, doubtful.decision) == ("left", True, "right")
    assert doubtful.cells() == {"decision": "right", "probability": "20.0%", "flagged": "yes"}
    header = cli("predict", run.folder, data, "--format", "csv").stdout.partition("\n")[0]
    assert header == "path,label,probability,known,flagged,decision"
