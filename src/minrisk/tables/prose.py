"""Telling free text from names, addresses and codes, by its shape and in any script."""

import numpy as np
import polars as pl

_SAMPLE = 2000
# Scripts that put no space between words, with the characters that a word has there.
_UNSPACED = {
    r"[\p{Han}\p{Hangul}]": 2,
    r"[\p{Hiragana}\p{Katakana}]": 3,
    r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]": 6,
}
_WORD = r"^\p{P}*[\p{L}\p{M}][\p{L}\p{M}'\u{2019}-]*\p{P}*$"


def is_prose(series: pl.Series) -> bool:
    """Whether the cells have more words than names do, or are written as sentences are.

    A name has up to four words. With capitals on many of them, it may be an address of seven.
    """
    texts = series.cast(pl.String).drop_nulls().unique(maintain_order=True)
    texts = texts.gather_every(len(texts) // _SAMPLE + 1).str.head(500)
    spaced = texts.str.replace_all("|".join(_UNSPACED), "").str.extract_all(r"[^\s;|]+")
    tokens = spaced.list.eval(pl.element().filter(pl.element().str.contains(_WORD)))
    words = tokens.list.len().to_numpy() + sum(
        texts.str.count_matches(script).to_numpy() / size for script, size in _UNSPACED.items()
    )
    if not len(words):
        return False
    capitals = tokens.list.eval(pl.element().str.contains(r"^\p{P}*\p{Lu}")).list.sum().to_numpy()
    sentences = texts.str.contains(r"(?s)^\p{Lu}.* \p{Ll}{2}\S*$").to_numpy() & (capitals == 1)
    titled = np.sum(capitals) > 0.45 * np.sum(words)
    return bool(np.mean(sentences) > 0.5 or np.mean(words) >= (8 if titled else 4.2))
