"""One source of groups never switches off another. Labels are arbitrary, so any leak pays."""

from itertools import product

import numpy as np
import pydicom
import pytest
from drawings import save, scene, texture
from videos import write_video

import pixelproof
from pixelproof.errors import InputError
from pixelproof.grouping.find import find_groups, plan_grouping
from pixelproof.grouping.videos import video_groups
from pixelproof.options import Options
from pixelproof.pipeline.dataset import read_dataset
from pixelproof.pipeline.labelling import label, learnable_task
from pixelproof.pipeline.splitting import choose_parts


class Split:
    """The groups and parts that `train` would use, by path."""

    def __init__(self, data, **given):
        options = Options.parse(**given)
        dataset = read_dataset(data, options)
        plan = plan_grouping(dataset, options)
        dataset = dataset.embedded(plan.extractors)
        labelled = label(dataset, learnable_task(dataset, options))
        self.grouping = find_groups(dataset, plan, labelled.strata)
        self.parts = choose_parts(labelled, self.grouping)
        self.group = dict(zip(dataset.paths, self.grouping.titles, strict=True))
        self.count = len(set(self.group.values()))
        self.set_aside = {dataset.paths[row]: why for row, why in self.parts.reasons.items()}

    def divided(self, subjects):
        """Those whose images lie in several groups, and so may lie in several parts or folds."""
        used = {(subjects[p], g) for p, g in self.group.items() if p not in self.set_aside}
        return len(used) - len({subject for subject, _ in used})


def faint_look(rng, look):
    pixels = look + rng.normal(0, 22, look.shape)
    return pixels.repeat(4, 0).repeat(4, 1).clip(0, 255).astype(np.uint8)


def write_rows(folder, rows):
    lines = [rows[0], *(row.values() for row in rows)]
    (folder / "labels.csv").write_text("\n".join(",".join(map(str, each)) for each in lines))
    return folder / "labels.csv"


def write_patients(folder, cells, patients=20, shots=6, seed=0):
    """Gives the table, and each path's patient."""
    rng, rows, subjects = np.random.default_rng(seed), [], {}
    for patient in range(patients):
        look = rng.normal(128, 22, (6, 6, 3))
        for shot in range(shots):
            row = {"path": f"{rng.integers(1 << 47):012x}.png", "label": "ab"[patient % 2]}
            rows.append(row | cells(patient, shot))
            save(faint_look(rng, look), folder / rows[-1]["path"])
            subjects[rows[-1]["path"]] = patient
    return write_rows(folder, rows), subjects


BESIDE_THE_PATIENT = {
    "a counter": lambda p, shot: {"study": shot + 1, "patient_id": f"P{p}"},
    "a counter called group": lambda p, shot: {"group": shot, "Anon Patient ID": p},
    "visits called group": lambda p, shot: {"group": f"V{p}_{shot // 2}", "patient_id": p},
    "a counter and no header": lambda p, shot: {"study": shot + 1, "c2": f"k{p}"},
    "a counter and the path": lambda p, shot: {"path": f"patient{p}/study{shot}/1.png"},
    "two things": lambda p, shot: {"slide": shot + 1, "specimen": p},
    "ids that overlap": lambda p, shot: {
        "lesion": f"{p}-{shot // 2}",
        "slide": f"{p}-{(shot + 1) // 2}",
    },
    "letter case and padding": lambda p, shot: {"patient": (f"P{p}", f"p-{p:03}")[shot % 2]},
    "whole numbers": lambda p, shot: {"patient": (p, f"{p:03}", f"{p}.0")[shot % 3]},
}


@pytest.mark.parametrize("case", BESIDE_THE_PATIENT)
def test_every_patient_is_one_group(case, tmp_path):
    table, subjects = write_patients(tmp_path, BESIDE_THE_PATIENT[case])
    split = Split(table)
    assert (split.count, split.divided(subjects)) == (20, 0)


def test_finer_groups_that_are_asked_for_leave_the_patient_whole(tmp_path):
    table, subjects = write_patients(tmp_path, lambda p, n: {"shelf": f"{p}-{n // 2}", "donor": p})
    assert Split(table, groups="shelf").divided(subjects) == 0


def test_a_counter_is_held_out_as_a_factor_and_evaluate_knows_every_id(tmp_path):
    def cells(patient, shot):
        return {"study": shot + 1, "patient_id": f"P{patient}", "slide": f"s{patient}-{shot // 2}"}

    def later(patient, shot):
        known = {"patient_id": f"p{patient:03}", "slide": f"t{patient}"}
        moved = {"patient_id": f"Q{patient}", "slide": f"s{patient}-0"}
        return {"study": shot + 1} | (known if patient % 4 else moved)

    run = pixelproof.train(
        write_patients(tmp_path / "old", cells)[0], tmp_path / "run", models="pixels"
    )
    table, subjects = write_patients(tmp_path / "new", later, patients=24, shots=2, seed=1)

    left_out = {subjects[each["path"]] for each in pixelproof.evaluate(run, table)["left_out"]}

    assert [each["factor"] for each in run.evidence["factors"]] == ["the column 'study'"]
    assert left_out == {int(row.group[1:]) for row in run.training_images}
    assert "120 images form 20 groups." in (run.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "patients"),
    [("patient{}_{}.png", 8), ("Subject {}/{}.png", 3), ("P0{}-{}.png", 6), ("k{}_{}.png", 8)],
)
def test_a_few_patients_in_paths_are_the_groups(name, patients, tmp_path):
    table, subjects = write_patients(
        tmp_path, lambda patient, shot: {"path": name.format(patient, shot)}, patients, 15
    )
    split = Split(table)
    assert (split.count, split.divided(subjects)) == (patients, 0)


@pytest.mark.parametrize(
    "name", ["{label}/case{shot}.png", "{label}/mouse_{shot}.png", "{label}/cam{camera}_{shot}.png"]
)
def test_numbered_files_and_a_few_cameras_are_no_groups(name, tmp_path):
    rng = np.random.default_rng(0)
    for label_, shot in product("ab", range(30)):
        save(texture(rng), tmp_path / name.format(label=label_, shot=shot, camera=shot % 6))
    assert Split(tmp_path).count == 60


def test_people_who_are_the_classes_are_no_groups(tmp_path):
    rng = np.random.default_rng(0)
    for person, shot in product(range(6), range(8)):
        save(texture(rng), tmp_path / f"person{person}/{shot}.png")
    assert Split(tmp_path).count == 48


@pytest.mark.parametrize(
    ("header", "asked"), [("who", "who"), ("patient", None), ("group", None), ("specimen", None)]
)
def test_ids_from_merged_cells_are_refused(header, asked, tmp_path):
    table, _ = write_patients(tmp_path, lambda patient, shot: {header: "" if shot else patient})

    with pytest.raises(InputError, match=f"100 of 120 ids are empty in the column '{header}'"):
        Split(table, groups=asked)
    assert Split(table, groups="pixels").count == 120


def test_a_few_images_with_no_id_are_set_aside(tmp_path):
    table, subjects = write_patients(tmp_path, lambda p, n: {"patient": "n/a" if p + n < 2 else p})

    split = Split(table)

    assert list(split.set_aside.values()) == ["no id in the column 'patient'"] * 3
    assert split.divided(subjects) == 0


def test_evaluate_leaves_out_new_images_with_no_id(tmp_path):
    old, _ = write_patients(tmp_path / "old", lambda p, n: {"patient": p}, shots=2)
    new, _ = write_patients(
        tmp_path / "new", lambda p, n: {"patient": f"7{p}7" if p else ""}, shots=1, seed=1
    )
    run = pixelproof.train(old, tmp_path / "run", models="pixels")

    left_out = pixelproof.evaluate(run, new)["left_out"]

    assert [each["reason"] for each in left_out] == ["no id in the column 'patient'"]


@pytest.mark.parametrize(
    "cells", [("0", "", "1", ""), ("1.0", "-1.0", "", "0.0"), ("x", "", "", "")]
)
def test_a_sparse_column_of_findings_names_no_groups(cells, tmp_path):
    rng, rows = np.random.default_rng(0), []
    looks = rng.normal(128, 40, (4, 6, 6, 3))
    for n in range(64):
        save(faint_look(rng, looks[n % 4]), tmp_path / f"{n}.png")
        row = {"path": f"{n}.png", "label": "ab"[n % 2], "effusion": cells[n % 4]}
        rows.append(row | {"split": "train" if n < 48 else "test"})

    split = Split(write_rows(tmp_path, rows), label_column="label")

    assert (split.parts.kind, split.count, split.set_aside) == ("supplied", 64, {})


def save_dicom(pixels, path, **tags):
    file = pydicom.Dataset()
    file.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    file.set_pixel_data(pixels, "RGB", 8)
    file.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)


def test_two_dicom_files_leave_the_case_folders_whole(tmp_path):
    rng = np.random.default_rng(0)
    for case, shot in product(range(12), range(3)):
        path = tmp_path / f"{'ab'[case % 2]}/k{case}/{shot}.png"
        if case < 2 and not shot:
            save_dicom(texture(rng), path.with_suffix(".dcm"), PatientID=f"P{case}")
        else:
            save(texture(rng), path)

    assert all(path.split("/")[1] == group for path, group in Split(tmp_path).group.items())


def test_a_study_stays_whole_under_a_fresh_patient_id_on_each_file(tmp_path):
    rng = np.random.default_rng(0)
    for n in range(36):
        tags = {"PatientID": f"anon{n}", "StudyInstanceUID": f"1.2.{n // 3}"}
        save_dicom(texture(rng), tmp_path / f"{'ab'[n // 3 % 2]}/{n}.dcm", **tags)

    split = Split(tmp_path)

    assert (split.count, split.divided({p: int(p[2:-4]) // 3 for p in split.group})) == (12, 0)


def test_a_video_stays_with_its_frames(tmp_path):
    rng = np.random.default_rng(0)
    for name, clip in product("ab", range(4)):
        frames = [texture(rng) for _ in range(3)]
        write_video(tmp_path / f"{name}/take{clip}.mp4", frames)
        for number, frame in enumerate(frames):
            save(frame, tmp_path / f"{name}/take{clip}/{number}.png")

    split = Split(tmp_path)

    assert (split.count, split.divided({path: path[:7] for path in split.group})) == (8, 0)


@pytest.mark.parametrize(
    ("first", "second", "together"),
    [
        ("a/reef.mp4", "a/reef_0012.jpg", True),
        ("videos/Reef.MOV", "frames/reef_frames/1.png", True),
        ("train/reef_mp4-1_jpg.rf.0a.jpg", "valid/reef_mp4-27_jpg.rf.1b.jpg", True),
        ("a/clip1.mp4", "a/clip10/1.png", False),
        ("a/clip1.mp4", "b/clip1.mp4", False),
        ("a/Reg_Avi_lung.mp4", "a/Reg_Avi_heart.mp4", False),
    ],
)
def test_frames_are_known_by_their_paths(first, second, together):
    assert video_groups([first, second]).max() == (0 if together else 1)


def test_asking_for_groups_leaves_the_search_for_overlaps_on(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for number in range(12):
        photo = scene(rng)
        for shot, image in enumerate([photo, photo.crop((8, 8, 232, 232))]):
            name = f"{2 * number + shot}.png"
            save(np.array(image), tmp_path / name)
            rows.append({"path": name, "label": "ab"[number % 2], "listing": len(rows)})

    split = Split(write_rows(tmp_path, rows), groups="listing")

    assert (split.count, split.divided({p: int(p[:-4]) // 2 for p in split.group})) == (12, 0)


@pytest.mark.parametrize("seed", range(25))
def test_no_mixture_of_ids_counters_spellings_and_copies_divides_a_subject(seed, tmp_path):
    rng = np.random.default_rng(seed)
    spellings = ["P{}", "p{:03}", "P-{}", " P {}", "{}", "{}.0"][: rng.integers(1, 7)]
    header = rng.choice(["patient_id", "Subject", "Animal No", "donor"])
    others = {
        "study": lambda subject, shot: shot + 1,
        "group": lambda subject, shot: f"V{subject}_{shot // 2}",
        "lesion": lambda subject, shot: shot // 2,
        "slide_id": lambda subject, shot: f"S{subject}-{shot // 3}",
        "day": lambda subject, shot: rng.integers(12),
        "finding": lambda subject, shot: ("0", "", "1")[subject % 3],
        "serial": lambda subject, shot: rng.integers(10**9),
    }
    columns = rng.permutation([header, *rng.choice(list(others), rng.integers(5), replace=False)])
    others[header] = lambda subject, shot: rng.choice(spellings).format(subject)
    count, is_supplied = rng.integers(8, 30), rng.random() < 0.3
    rows, subjects = [], {}
    for subject in range(count):
        look = rng.normal(128, 22, (6, 6, 3))
        images = [faint_look(rng, look) for _ in range(rng.integers(1, 7))]
        shots = [(image, subject, shot) for shot, image in enumerate(images)]
        if rng.random() < 0.2:  # filed again, mirrored, under another id
            shots.append((images[0][:, ::-1], count + subject, 0))
        for image, filed_as, shot in shots:
            row = {"path": f"{rng.integers(1 << 47):012x}.png", "label": "ab"[subject % 2]}
            row |= {name: others[name](filed_as, shot) for name in columns}
            if is_supplied:
                row["split"] = "test" if rng.random() < 0.1 else "train"
            save(image, tmp_path / row["path"])
            rows.append(row)
            subjects[row["path"]] = subject

    split = Split(write_rows(tmp_path, rows), label_column="label")

    ids = np.array([subjects[path] for path in split.group])
    assert not set(ids[split.parts.train]) & set(ids[split.parts.test])
    assert split.parts.test.any()
    assert (split.count, split.divided(subjects)) == (count, 0)
