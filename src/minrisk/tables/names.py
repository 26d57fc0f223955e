"""What a column's name suggests. Each pattern is for the name as `name_words` gives it."""

import re
import unicodedata

_PEOPLE = (
    "patient|customer|cust|client|user|subject|participant|respondent|person|member|student"
    "|employee|borrower|applicant|policyholder|account|household"
)
_THINGS = "device|session|order|loan|item|product|row|record|case"
_PAPERS = "invoice|policy|claim|contract|serial|phone|ticket|card"
_NUMBER = "no|nr|nbr|num|number"

ID = re.compile(
    rf"(.* )?({_PEOPLE}|{_THINGS}|[cpsu]|uu|gu)?id( \d+)?|id( \w+)+|(.* )?identifier",
)
# A model file never holds these columns' values. A bare `id` may be a person's.
PERSON = re.compile(
    rf"({_PEOPLE})( ?({_NUMBER}|key|code|ref|name))?|(.* )?(e ?mail( address)?|ssn|mrn|iban)"
    rf"|(.* )?({_PEOPLE}) ?id( \d+)?|id ({_PEOPLE})|([cpsu]|uu|gu)?id"
)
# These name an individual only if they have many values: `group` may be treatment or control.
ENTITY = re.compile(
    rf"(group|cluster|family|(first |last |full |sur)?name|(tele)?phone)( ?({_NUMBER}|key|code))?"
    rf"|({_THINGS}|{_PAPERS}) ?({_NUMBER}|key|ref)"
)
SERIAL = re.compile(r"(.* )?(no|nr|nbr|key|ref|code|serial|phone)|index|idx|row|unnamed \d+")
# New rows come from the same places and kinds, so these are categories, though they hold codes.
CATEGORY = re.compile(
    r"(.* )?((zip|post|postal|area|region|state|province|county|district|city|town|neighbou?rhood"
    r"|icd ?\d*|diagnosis|occupation|job|industry|make|model|brand|breed|species)"
    r"( ?(code|name|title))?|(country|category|type|status|currency|language)( ?(code|id))?)"
)
MEASURE = re.compile(
    r"\b(amount|price|cost|value|income|salary|balance|age|year|dose|size|weight|temp\w*)s?\b"
)
TIME = re.compile(
    r"\b(date|datetime|time|timestamp|ts|dt|epoch|created|updated|period|day|week|month|quarter"
    r"|year|yr|fy|yearmonth|yyyymm(dd)?)\b|. at$"
)
# When a person or a thing began is one of its traits, and new rows have the same range of them.
ORIGIN = re.compile(
    r"birth|\b(dob|yob|born|model|built|build|construct\w*|manufactur\w*|vintage|founded"
    r"|remod\w*|renovat\w*|blt)\b"
)
# What happened on a day, as in `opened` or `shipped_on`.
EVENT = re.compile(r"(.* )?(\w+[^e]ed|sent|paid|sold|due|start|end)( on)?")
# As Arrow writes a pandas index that has no name. This one is for the name as it stands.
INDEX_LEVEL = re.compile(r"__index_level_\d+__")


def name_key(name: str) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def name_words(name: str) -> str:
    """`patientId` and `PATIENT_ID` as `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))
