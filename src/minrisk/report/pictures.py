"""Writing a figure to a file."""

import logging
import os
import warnings
from pathlib import Path

from matplotlib.figure import Figure

from minrisk.atomic import replacing
from minrisk.errors import InputError

log = logging.getLogger("minrisk")


def picture_format(path: str | os.PathLike[str]) -> str:
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in ("png", "svg", "pdf"):
        raise InputError("a plot's name must end in .png, .svg or .pdf")
    return kind


def write(figure: Figure, path: str | os.PathLike[str]) -> None:
    kind = picture_format(path)
    with replacing(path) as stream, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(stream, format=kind, dpi=130)
    if any("missing from font" in str(each.message) for each in caught):
        log.warning("the picture's font lacks some letters of your names, which show as boxes")
