"""The patients and studies of DICOM files, as columns of pseudonyms."""

import hashlib
from dataclasses import replace
from functools import cache

from pixelproof.data.labels.catalogue import Catalogue
from pixelproof.data.storage.formats import DICOM_SUFFIXES, is_named_as_image
from pixelproof.data.storage.sources import ImageSource, StoredFile
from pixelproof.progress import track
from pixelproof.stats.wording import counted
from pixelproof.workers import Threads

DICOM_COLUMNS = ("dicom_patient", "dicom_study")
_BATCH = 32


def with_patients(catalogue: Catalogue) -> Catalogue:
    """Add a column of patients and one of studies: anonymising may spoil either of them."""
    files = {e.path: file for e in catalogue.entries if (file := _possible_dicom(e.source))}
    if not files:
        return catalogue
    from pixelproof.data.images.dicom import patient_and_study

    pseudonym = cache(_pseudonym)

    def pseudonyms(file: StoredFile) -> tuple[str, str]:
        patient, study = patient_and_study(file)
        return pseudonym("patient", patient or study), pseudonym("study", study)

    found = Threads().map(lambda some: list(map(pseudonyms, some)), list(files.values()), _BATCH)
    ids = dict(zip(files, track(found, "Reading patients", len(files)), strict=True))
    count = len({patient for patient, _ in ids.values()} - {""})
    if not count:
        return catalogue
    note = f"The column 'dicom_patient' names the files' {counted(count, 'patient')} by pseudonyms."
    if count == 1:  # as after a tool has anonymised them
        note = "All DICOM files name one patient, so patients cannot be kept apart."
    entries = []
    for entry in catalogue.entries:
        cells = dict(zip(DICOM_COLUMNS, ids.get(entry.path, ("", "")), strict=True))
        entries.append(replace(entry, columns={**entry.columns, **cells}))
    return replace(
        catalogue,
        entries=tuple(entries),
        columns=(*catalogue.columns, *DICOM_COLUMNS),
        notes=(*catalogue.notes, note),
    )


def _possible_dicom(source: ImageSource) -> StoredFile | None:
    """Scanners often write no suffix."""
    if not isinstance(source, StoredFile):
        return None
    is_possible = source.name.lower().endswith(DICOM_SUFFIXES) or not is_named_as_image(source.name)
    return source if is_possible and source.format() == "DICOM" else None


def _pseudonym(kind: str, name: str) -> str:
    """The same in every run, so that `evaluate` knows a trained patient. Slow, against guessing."""
    if not name:
        return ""
    digest = hashlib.scrypt(name.encode(), salt=b"pixelproof patient", n=2**11, r=8, p=1, dklen=5)
    return f"{kind}-{digest.hex()}"
