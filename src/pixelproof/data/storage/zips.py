"""Opening a zip, to be read in place."""

import zipfile
from pathlib import Path

from pixelproof.data.limits import FREE_EXPANSION_BYTES, MAX_EXPANSION
from pixelproof.errors import InputError

_REMEDY = "Unpack it and give the folder."
_ENCRYPTED = 0x1


def is_zip(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    except OSError:
        return False


def open_zip(path: Path) -> zipfile.ZipFile:
    """Open a zip whose members can all be read. It closes when its last source is dropped."""
    try:
        # macOS writes UTF-8 names without setting the flag that says so.
        archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError as error:
        raise InputError(f"The file names in {path} are not UTF-8. {_REMEDY}") from error
    except (zipfile.BadZipFile, OSError, NotImplementedError) as error:
        raise InputError(f"The zip {path} is damaged or cut short. Copy it again.") from error
    if any(member.flag_bits & _ENCRYPTED for member in archive.infolist()):
        raise InputError(f"The zip {path} has a password. {_REMEDY}")
    require_modest_expansion(archive, path.stat().st_size, str(path))
    return archive


def require_modest_expansion(archive: zipfile.ZipFile, packed: int, name: str) -> None:
    members = archive.infolist()
    # Only with these methods does zipfile stop unpacking at the size that a member declares.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError(f"{name} is packed with another method than Deflate. {_REMEDY}")
    unpacked = sum(member.file_size for member in members)
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} would expand to {unpacked / 1e9:.1f} GB, {unpacked // packed} times its size; "
            f"the limit is {MAX_EXPANSION} times. If you trust it, unpack it and give the folder."
        )
