"""The one file within a gzip, bz2, xz or zip file."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO

from minrisk.errors import InputError, listing
from minrisk.tables import limits
from minrisk.tables.errors import NoRows

_STREAMS: dict[bytes, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    rb"\x1f\x8b": lambda stream: gzip.GzipFile(fileobj=stream),
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.BZ2File,
    rb"\xfd7zXZ\0": lzma.LZMAFile,
}
_OF_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}


def unpacked(data: bytes) -> bytes:
    """The bytes within, or these if they aren't packed. A workbook is a zip, and stays one."""
    try:
        for start, opened in _STREAMS.items():
            if re.match(start, data):
                limits.check_stream(opened(io.BytesIO(data)))
                return opened(io.BytesIO(data)).read()
        return _unzipped(data) if data.startswith((b"PK\x03\x04", b"PK\x05\x06")) else data
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"it is compressed, and damaged or cut short ({error})") from error


def _unzipped(data: bytes) -> bytes:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if _OF_A_WORKBOOK.intersection(archive.namelist()):
            return data
        if not (files := list(filter(_is_shown, archive.infolist()))):
            raise NoRows("it is a zip with no file in it")
        if len(files) > 1:
            names = listing((file.filename for file in files), 3)
            raise InputError(
                f"it is a zip of {len(files):,} files ({names}); unpack it, and name one of them "
                "or their folder"
            )
        if files[0].flag_bits & 1:
            raise InputError("it is a zip with a password; unpack it first")
        limits.check_unpacked(files[0].file_size)
        with archive.open(files[0]) as stream:
            return stream.read(files[0].file_size + 1)  # a size that is understated is damage
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(f"it is a zip that has to be unpacked first ({error})") from error
    except (zipfile.BadZipFile, ValueError) as error:
        raise InputError("it is not a workbook or a zip, or it is damaged or locked") from error


def _is_shown(entry: zipfile.ZipInfo) -> bool:
    """Whether it is a file of the user's, and not one that macOS packs beside it."""
    return not (entry.is_dir() or PurePosixPath(entry.filename).name.startswith("."))
