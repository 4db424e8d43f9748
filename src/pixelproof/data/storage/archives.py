"""Zip and tar archives. No member is ever written to disk under its own name."""

import bz2
import errno
import gzip
import lzma
import stat
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from pixelproof.data.limits import FREE_EXPANSION_BYTES, MAX_EXPANSION
from pixelproof.data.storage.sources import Member, MissingSource, UnreadableImage
from pixelproof.errors import InputError
from pixelproof.progress import track

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")

_Members = Iterator[tuple[str, Member | MissingSource]]

_REMEDY = "Unpack it and give the folder."
_ENCRYPTED = 0x1
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_CHUNK_BYTES = 1_000_000


def is_archive(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            head = stream.read(tarfile.BLOCKSIZE)
    except OSError:
        return False
    is_tar = head[257:262] == b"ustar" or path.name.lower().endswith(ARCHIVE_SUFFIXES[1:])
    return is_tar or head.startswith(_ZIP_STARTS)


def members(path: Path) -> _Members:
    """The files in an archive, by name. It closes when the last of them is dropped."""
    with path.open("rb") as stream:
        is_zip = stream.read(4) in _ZIP_STARTS
    try:
        yield from _zip_members(path) if is_zip else _tar_members(path)
    except (*_DAMAGE, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise InputError(f"The temporary folder has no room for {path}. {_REMEDY}") from error
        raise InputError(f"The archive {path} is damaged or cut short. Copy it again.") from error


def require_modest_zip(archive: zipfile.ZipFile, packed: int, name: str) -> None:
    listed = archive.infolist()
    # Only with these methods does zipfile stop unpacking at the size that a member declares.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in listed):
        raise InputError(f"{name} is packed with another method than Deflate. {_REMEDY}")
    require_modest_expansion(sum(member.file_size for member in listed), packed, name)


def require_modest_expansion(unpacked: int, packed: int, name: str) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} would expand to at least {unpacked / 1e9:.1f} GB, {unpacked // packed} times "
            f"its size; the limit is {MAX_EXPANSION} times. If you trust it, unpack it and give "
            "the folder."
        )


def _zip_members(path: Path) -> _Members:
    try:
        # macOS writes UTF-8 names without setting the flag that says so.
        archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError as error:
        raise InputError(f"The file names in {path} are not UTF-8. {_REMEDY}") from error
    if any(member.flag_bits & _ENCRYPTED for member in archive.infolist()):
        raise InputError(f"The zip {path} has a password. {_REMEDY}")
    require_modest_zip(archive, path.stat().st_size, str(path))
    lock = threading.Lock()
    for member in archive.infolist():
        name = f"{path}/{member.filename}"
        if stat.S_ISLNK(member.external_attr >> 16):
            yield member.filename, MissingSource(name, "a link inside an archive")
        elif not member.filename.endswith(("/", "\\")):
            read = partial(_read, lock, archive.open, member, name)
            yield member.filename, Member(name, member.file_size, read)


def _tar_members(path: Path) -> _Members:
    file = _uncompressed(path)
    archive = tarfile.TarFile(fileobj=file, encoding="utf-8")
    weakref.finalize(archive, file.close)
    lock, unpacked, packed = threading.Lock(), 0, path.stat().st_size
    files: dict[str, tarfile.TarInfo] = {}
    for member in archive:
        name = f"{path}/{member.name}"
        stored = files.get(member.linkname, member) if member.islnk() else member
        if stored.isfile():
            files[member.name] = stored
            unpacked += stored.size
            require_modest_expansion(unpacked, packed, str(path))
            read = partial(_read, lock, archive.extractfile, stored, name)
            yield member.name, Member(name, stored.size, read)
        elif member.issym() or member.islnk():
            yield member.name, MissingSource(name, "a link inside an archive")
    file.seek(archive.offset)  # tarfile takes a cut or damaged header for the end
    if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError


def _uncompressed(path: Path) -> IO[bytes]:
    """A compressed tar cannot be read out of order, so it is copied to a file with no name."""
    with path.open("rb") as packed:
        head, size = packed.peek(8), path.stat().st_size
        unpack = next((how for start, how in _COMPRESSIONS.items() if head.startswith(start)), None)
        if unpack is None:
            return path.open("rb")
        copy, stream = tempfile.TemporaryFile(), unpack(packed)  # noqa: SIM115
        stops = range(_CHUNK_BYTES, size + _CHUNK_BYTES, _CHUNK_BYTES)
        for stop in track(stops, "Unpacking", len(stops)) if len(stops) > 50 else stops:
            while packed.tell() <= stop and (chunk := stream.read(_CHUNK_BYTES)):
                copy.write(chunk)
                require_modest_expansion(copy.tell(), size, str(path))
    copy.seek(0)
    return copy


def _read(
    lock: threading.Lock, open_member: Callable[[Any], Any], member: Any, name: str, at_most: int
) -> bytes:
    # Members share one file position, which tarfile and some releases of zipfile do not guard.
    try:
        with lock, open_member(member) as stream:
            return bytes(stream.read(at_most))
    except _DAMAGE as error:
        raise UnreadableImage("damaged inside the archive", name) from error
