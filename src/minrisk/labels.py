"""When two spellings name the same class, action or category."""

import re
import unicodedata

_WHOLE = re.compile(r"(-?\d+)\.0+")


def label_key(label: object) -> str:
    """The text that labels are matched by: `" Good"` is `"good"`, and `1.0` is `1` and `"1"`."""
    text = " ".join(unicodedata.normalize("NFC", str(label)).split()).casefold()
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text
