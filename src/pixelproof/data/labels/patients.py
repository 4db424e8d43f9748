"""The patients of DICOM files, as groups under pseudonyms."""

import hashlib
from dataclasses import replace
from functools import cache

from pixelproof.data.labels.catalogue import Catalogue
from pixelproof.data.storage.formats import DICOM_SUFFIXES, is_named_as_image
from pixelproof.data.storage.sources import ImageSource, StoredFile
from pixelproof.progress import track
from pixelproof.stats.wording import counted
from pixelproof.workers import Threads

COLUMN = "dicom_patient"
DICOM_COLUMNS = (COLUMN,)
_BATCH = 32


def with_patients(catalogue: Catalogue) -> Catalogue:
    """Add a column of patients, which gives the groups unless a table's column does."""
    files = {e.path: file for e in catalogue.entries if (file := _possible_dicom(e.source))}
    if not files:
        return catalogue
    from pixelproof.data.images.dicom import patient_id

    pseudonym = cache(_pseudonym)
    found = Threads().map(
        lambda some: [pseudonym(patient_id(each)) for each in some], list(files.values()), _BATCH
    )
    patients = dict(zip(files, track(found, "Reading patients", len(files)), strict=True))
    if not (count := len(set(patients.values()) - {""})):
        return catalogue
    if count == 1:  # as after a tool has anonymised them
        note = "All DICOM files name one patient, so patients cannot be kept apart."
        return replace(catalogue, notes=(*catalogue.notes, note))
    entries = (
        replace(e, columns={**e.columns, COLUMN: patients.get(e.path, "")})
        for e in catalogue.entries
    )
    note = f"The column '{COLUMN}' names the files' {counted(count, 'patient')} by pseudonyms."
    return replace(
        catalogue,
        entries=tuple(entries),
        columns=(*catalogue.columns, COLUMN),
        notes=(*catalogue.notes, note),
    )


def _possible_dicom(source: ImageSource) -> StoredFile | None:
    """Scanners often write no suffix."""
    if not isinstance(source, StoredFile):
        return None
    is_possible = source.name.lower().endswith(DICOM_SUFFIXES) or not is_named_as_image(source.name)
    return source if is_possible and source.format() == "DICOM" else None


def _pseudonym(patient: str) -> str:
    """The same in every run, so that `evaluate` knows a trained patient. Slow, against guessing."""
    if not patient:
        return ""
    digest = hashlib.scrypt(
        patient.encode(), salt=b"pixelproof patient", n=2**11, r=8, p=1, dklen=5
    )
    return f"patient-{digest.hex()}"
