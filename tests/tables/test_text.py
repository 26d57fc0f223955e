import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from minrisk.tables import infer_column, read_table
from minrisk.tables.ngrams import CHARACTERS, WHOLE, WORDS, Vocabulary
from minrisk.tables.spelling import respelled

RNG = np.random.default_rng(0)
WORDS_OF = {
    "english": [
        "the",
        "parcel",
        "came",
        "late",
        "and",
        "was",
        "broken",
        "so",
        "we",
        "want",
        "a",
        "refund",
        "thank",
        "you",
        "very",
        "much",
    ],
    "russian": [
        "посылка",
        "пришла",
        "поздно",
        "была",
        "сломана",
        "хотим",
        "вернуть",
        "деньги",
        "спасибо",
        "большое",
    ],
    "arabic": [
        "وصل",
        "الطرد",
        "متأخرا",
        "وكان",
        "مكسورا",
        "نريد",
        "استرداد",
        "المال",
        "شكرا",
        "جزيلا",
    ],
    "hindi": ["पार्सल", "देर", "से", "आया", "और", "टूटा", "हुआ", "था", "हमें", "पैसे", "वापस", "चाहिए"],
    "chinese": ["包裹", "很晚", "才到", "而且", "坏了", "我们", "想要", "退款", "非常", "感谢"],
    "thai": ["พัสดุ", "มาถึง", "ช้ามาก", "และ", "แตกหัก", "เราต้องการ", "เงินคืน", "ขอบคุณ"],
}
FIRST = [
    "Anna",
    "Olu",
    "Wei",
    "María",
    "Jan",
    "Priya",
    "Sven",
    "Fatima",
    "Kenji",
    "Ida",
    "Omar",
    "Zoe",
    "Luc",
    "Eva",
    "Tom",
    "Noor",
]
LAST = [a + b for a in ("Berg", "Oka", "Nov", "Sil", "Hart", "Dur") for b in FIRST]
LAST = [name.capitalize() for name in LAST]


def kind(cells):
    return infer_column(read_table({"x": cells}), "x").kind


@pytest.mark.parametrize("language", WORDS_OF)
def test_sentences_are_text_in_any_script(language):
    gap = "" if language in ("chinese", "thai") else " "
    cells = [gap.join(RNG.choice(WORDS_OF[language], RNG.integers(4, 12))) for _ in range(200)]
    assert kind(cells) == "text"


@pytest.mark.parametrize(
    "form",
    [
        lambda a, b, c, k: f"{a} {b}",
        lambda a, b, c, k: f"{a} {b}".lower(),
        lambda a, b, c, k: f"{b}, {a} {c}".upper(),
        lambda a, b, c, k: f"{b}, Mrs. {a} ({c} {b})",
        lambda a, b, c, k: f"{a} van der {b}",
        lambda a, b, c, k: f"{a}.{b}{k}@example.org",
        lambda a, b, c, k: f"{k} {b} Street, {c} {10_000 + 7 * k}",
        lambda a, b, c, k: f"{k} {b} Street, {c}, Oregon, United States",
        lambda a, b, c, k: f"{k} {b} street",
        lambda a, b, c, k: f"{k} rue de la {b}, Saint {c}",
        lambda a, b, c, k: f"{a} {b} jr",
        lambda a, b, c, k: f"{a} {c} de los {b} {b}".upper(),
        lambda a, b, c, k: f"INV {k:05} / {a[:2].upper()} {k % 7}",
        lambda a, b, c, k: f"https://example.org/{a}/{b}?page={k}",
        lambda a, b, c, k: "".join(chr(0x4E00 + 37 * k + j) for j in range(3)),
    ],
)
def test_names_addresses_and_codes_are_identifiers(form):
    cells = [form(FIRST[k % 16], LAST[k % 95], FIRST[k % 13], k) for k in range(200)]
    assert kind(cells) == "identifier"


def test_short_sentences_are_text():
    assert kind([f"Very {a.lower()} {b.lower()}!" for a in FIRST for b in LAST[:9]]) == "text"


def test_the_grams_are_those_that_scikit_learn_counts():
    texts = [" ".join(RNG.choice(WORDS_OF["english"], 6)) for _ in range(60)]
    vocabulary = Vocabulary.of(texts, np.ones(60), 3)
    (X,) = vocabulary.matrices(texts)
    peers = {
        CHARACTERS: CountVectorizer(analyzer="char", ngram_range=(1, 5), min_df=3),
        WORDS: CountVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), min_df=3),
    }
    for own, peer in peers.items():
        counts = peer.fit_transform([f" {text} " for text in texts]).toarray()
        idf = 1 + np.log(60 / np.count_nonzero(counts, axis=0))
        wanted = np.where(counts, 1 + np.log(counts.clip(1)), 0) * idf
        wanted /= np.linalg.norm(wanted, axis=1, keepdims=True)
        found = X.toarray()[:, vocabulary.kinds == own]
        np.testing.assert_allclose(found @ found.T, wanted @ wanted.T, atol=1e-6)
    assert not np.any(vocabulary.kinds == WHOLE)


def test_a_texts_grams_do_not_depend_on_the_texts_beside_it():
    texts = ["", "é", "?!", "one two " * 3000, "two one", "\N{GRINNING FACE} one"] * 30
    vocabulary = Vocabulary.of(texts, np.ones(len(texts)), 3)
    together = np.vstack([X.toarray() for X in vocabulary.matrices(texts)])
    alone = np.vstack([next(vocabulary.matrices([text])).toarray() for text in texts[:6]])
    np.testing.assert_array_equal(together, np.tile(alone, (30, 1)))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("polce officer", "police officer"),
        ("police-officer", "police officer"),
        ("police offiecr", "police officer"),
        ("teachers", "teacher"),
        ("grade 12 clerk", "grade 12 clerk"),
        ("grde 11 clerk", "grade 11 clerk"),
        ("unemployed", "unemployed"),
        ("iraq", "iraq"),
        ("preacher", "preacher"),
        ("reacher", "reacher"),
        ("vitamin k", "vitamin k"),
        ("manager c", "manager c"),
    ],
)
def test_only_a_clear_slip_is_respelled(typed, meant):
    levels = [
        "police officer",
        "teacher",
        "grade 11 clerk",
        "employed",
        "iran",
        "manager a",
        "manager b",
        "vitamin d",
    ]
    assert respelled([typed], tuple(levels), np.full(8, 1 / 8)) == [meant]
