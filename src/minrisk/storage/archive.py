"""The zip archive around a model: its version, its checksum and its limits."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from minrisk.atomic import locked, replacing
from minrisk.errors import InputError, listing
from minrisk.storage.plain import Migrations, Packer, Schema, unpack

FORMAT_VERSION = 5
MOST_BYTES = 2**31

_HEADER, _MODEL = "header.json", "model.json"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class Archive:
    """An object, packed. The same object always gives the same bytes, and so `digest`."""

    def __init__(self, content: object, schema: Schema) -> None:
        packer = Packer(schema)
        tree = json.dumps(packer.pack(content), allow_nan=False, indent=1)
        self.members = {_MODEL: tree.encode(), **packer.members}
        self.digest = _digest(self.members)

    def write(self, stream: BinaryIO, compress: bool = True) -> None:
        """Hashes don't shrink, so a file of them is not worth the time to `compress`."""
        if compress and sum(map(len, self.members.values())) > MOST_BYTES:
            raise InputError(f"the model is larger than a model file's {MOST_BYTES >> 30} GB")
        header = {"format": "minrisk", "version": FORMAT_VERSION, "sha256": self.digest}
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        with zipfile.ZipFile(stream, "w") as archive:
            for name, content in {_HEADER: json.dumps(header).encode(), **self.members}.items():
                archive.writestr(zipfile.ZipInfo(name), content, method, 3)


def save(path: str | os.PathLike[str], content: object, schema: Schema) -> None:
    """Write an object whole or not at all."""
    check_replaceable(path)
    archive = Archive(content, schema)
    with locked(path), replacing(path) as stream:
        archive.write(stream)


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """A model may replace a model, even a damaged one, but not a table or any other file."""
    file = Path(path)
    if file.is_file() and file.resolve().suffix != ".minrisk":
        with file.open("rb") as stream:
            start = stream.read(64)
        if start and not (start.startswith(b"PK") and _HEADER.encode() in start):
            raise InputError(
                f"{os.fspath(path)!r} exists and is not a model file, so it is not replaced; "
                "choose another name, such as one that ends in .minrisk"
            )


def load(
    path: str | os.PathLike[str], schema: Schema, older: Callable[[int], Migrations]
) -> tuple[Any, str]:
    """A file's object and its digest. `older` gives the migrations from a version of the format."""
    name = repr(os.fspath(path))
    if not os.path.isfile(path):
        raise InputError(f"no such model file: {name}")
    with open(path, "rb") as stream:
        if stream.read(2) != b"PK":
            raise InputError(f"{name} is not a minrisk model file, or it is damaged")
        try:
            with zipfile.ZipFile(stream) as archive:
                header, members = _members(archive, name)
            migrations = older(header["version"]) if header["version"] < FORMAT_VERSION else {}
            return unpack(json.loads(members[_MODEL]), members, schema, migrations), header[
                "sha256"
            ]
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"the model file {name} is damaged: {listing([error])}") from error


def _members(archive: zipfile.ZipFile, name: str) -> tuple[dict[str, Any], dict[str, bytes]]:
    on_disk = os.path.getsize(archive.filename or "")
    if sum(entry.file_size for entry in archive.infolist()) > max(MOST_BYTES, on_disk):
        raise InputError(f"{name} unpacks to more than a model file's {MOST_BYTES >> 30} GB")
    header = json.loads(_read(archive, _HEADER)) if _HEADER in archive.namelist() else None
    if not isinstance(header, dict) or header.get("format") != "minrisk":
        raise InputError(f"{name} is not a minrisk model file, or it is damaged")
    if header["version"] > FORMAT_VERSION:
        raise InputError(
            f"{name} was saved by a newer minrisk, in format version {header['version']}; "
            f"this one reads up to version {FORMAT_VERSION}, so upgrade it"
        )
    members = {each: _read(archive, each) for each in archive.namelist() if each != _HEADER}
    # The certificate inside is about these very bytes.
    if header["sha256"] != _digest(members):
        raise InputError(f"the model file {name} is damaged: it has changed since it was saved")
    return header, members


def _read(archive: zipfile.ZipFile, member: str) -> bytes:
    """No more than its stated size, where `archive.read` would first unpack all that is there."""
    with archive.open(member) as stream:
        return stream.read(archive.getinfo(member).file_size)


def _digest(members: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(name.encode() + hashlib.sha256(members[name]).digest())
    return digest.hexdigest()
