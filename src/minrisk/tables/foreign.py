"""Files that are not read, known by their first bytes, so that each is refused by its name."""

import re

from minrisk.errors import InputError

_EXPORT = "save it as CSV or Parquet"
_RESAVE = "open it in a spreadsheet and save it as xlsx or CSV"
_UNPACK = "unpack it first"
_PANDAS = _EXPORT + ", or in Python pass pandas.read_{}(path)"
_MARKUP = rb"(?is)\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?"
_KINDS = (
    (rb"<stata_dta>|[\x66-\x73][\0-\2]\x01\0", "a Stata file", _PANDAS.format("stata")),
    (rb"\$FL[23]@\(#\)", "an SPSS file", _PANDAS.format("spss")),
    (rb"(?s).{0,200}SPSS PORT FILE", "an SPSS portable file", _EXPORT),
    (rb"\0{12}\xc2\xea\x81[\x60\x63]", "a SAS file", _PANDAS.format("sas")),
    (rb"HEADER RECORD\*{7}LIB", "a SAS transport file", _PANDAS.format("sas")),
    (rb"RD[ABX][23]\n|X\n\0\0\0[\2\3]", "an R data file", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (rb"\x89HDF\r\n", "an HDF5 file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy file", _EXPORT),
    (rb"\x80[\2-\5]", "a Python pickle", _EXPORT),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"ORC[\0-\x08\x11]|ORC\n[\0-\x08]", "an ORC file", _EXPORT),
    (rb"FEA1\0", "a Feather file of version 1", _EXPORT),
    (rb"(?s).{8}DUCK.\0", "a DuckDB database", _EXPORT),
    (rb"\0\x01\0\0Standard (Jet|ACE) DB", "an Access database", _EXPORT),
    (rb"%PDF-\d", "a PDF", "get the table as CSV or xlsx"),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7z archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb"(?s).{257}ustar[\0 ][0 ][0\0]", "a tar archive", _UNPACK),
    (rb"\x1f\x8b|BZh[1-9]1AY&SY|\xfd7zXZ\0", "packed twice", _UNPACK),
    (rb"SQLite format 3\0", "a SQLite database", "it is read only as a plain file of its own"),
    (
        _MARKUP + rb"<(!doctype html|html|head|body|meta|table|style|div)[\s>]|MIME-Version: "
        rb"|<\w+[\s>].*<table[\s>]",
        "a web page (HTML), whatever its name",
        _RESAVE,
    ),
    (_MARKUP + rb"<(\?xml|workbook)\s", "XML, whatever its name", _RESAVE),
)
HEAD = 4096  # bytes that show the kind


def check_kind(head: bytes) -> None:
    """Refuse a file that starts as one of these kinds does."""
    for start, kind, advice in _KINDS:
        if re.match(start, head[:HEAD].removeprefix(b"\xef\xbb\xbf")):
            raise InputError(f"it is {kind}; {advice}")
