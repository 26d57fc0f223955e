"""Writing a figure to a file."""

import logging
import os
import warnings
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.text import Text

from minrisk.atomic import replacing
from minrisk.errors import InputError

log = logging.getLogger("minrisk")


def picture_format(path: str | os.PathLike[str]) -> str:
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in ("png", "svg", "pdf"):
        raise InputError("a plot's name must end in .png, .svg or .pdf")
    return kind


def write(figure: Figure, path: str | os.PathLike[str]) -> None:
    kind = picture_format(path)
    with replacing(path) as stream, warnings.catch_warnings(action="ignore"):
        figure.savefig(stream, format=kind, dpi=130)
    if any(map(_lacks_glyphs, figure.findobj(Text))):
        log.warning("the picture's font lacks some letters of your names, which show as boxes")


def _lacks_glyphs(text: Text) -> bool:
    """Return whether the text has a letter that is in none of its fonts."""
    lacking = {ord(letter) for letter in text.get_text() if not letter.isascii()}
    for family in text.get_fontfamily() if lacking else ():
        (properties := text.get_fontproperties().copy()).set_family(family)
        font = get_font(findfont(properties))
        lacking = {code for code in lacking if not font.get_char_index(code)}
    return bool(lacking)
