"""From bytes to text."""

from minrisk.errors import InputError, listing
from minrisk.tables.errors import UnknownEncoding

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
UNKNOWN = "it isn't UTF-8, UTF-16 with a BOM, or Windows-1252 text", "see --encoding"


def encoding_of(data: bytes) -> str:
    """The first of `ENCODINGS` in which the bytes are valid."""
    from charset_normalizer import from_bytes

    # With no sample, validity decides. Judging by looks takes a lone "€5" for Windows-1252.
    found = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    )
    if (best := found.best()) is None:
        raise UnknownEncoding(*UNKNOWN)
    return best.encoding


def encoding_notes(encoding: str, given: str | None) -> list[str]:
    """A note, if the encoding is one that other text may be mistaken for."""
    note = "read as Windows-1252 text; if letters look wrong, see --encoding"
    return [note] if encoding == "cp1252" and not given else []


def decode(data: bytes, encoding: str, given: str | None) -> str:
    """The bytes as text. `given` is the encoding that the caller named, if any."""
    try:
        return data.decode(encoding)
    except (LookupError, UnicodeError) as error:
        if not given:
            raise UnknownEncoding(*UNKNOWN) from error
        raise InputError(f"--encoding {listing([given])}: {error}") from error
