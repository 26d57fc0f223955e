"""Where a URL or a connection string holds a password, and the text without it."""

import re

SCHEME = re.compile(r"[A-Za-z][\w+.:-]*\w://")
# An @ in the value of one of these doesn't end a user's name and password.
_SETTING = re.compile(r"[?&](\w*password|user|host|options|\w*name|service|passfile|ssl\w+)=")
_NAMED = re.compile(r"(?i)((?:^|[?&;\s])\w*(?:password|passwd|pwd|secret|token)\s*=).+", re.DOTALL)
_LOGIN = re.compile(r"(\w:/+[^:]*:|^[\w.-]{2,}:(?!/)).+@", re.DOTALL)
# With its host left off, a login looks like a host and a port, but for the digits.
_CUT_SHORT = re.compile(r"(://[^:/@\[]*:)(?!\d*(?:[/?,]|$))[^@]+$")


def split_login(address: str) -> tuple[str, str]:
    """What follows `://`, as `user:password` and the rest. People leave @ / : # unescaped."""
    setting = _SETTING.search(address)
    at = address.rfind("@", 0, setting.start() if setting else len(address))
    return address[: max(at, 0)], address[at + 1 :]


def masked(text: str) -> str:
    """The text with `***` for whatever may be a password. In doubt, it hides too much."""
    named = _NAMED.search(text)
    head, tail = (text[: named.start()], named[1] + "***") if named else (text, "")
    head, logins = _LOGIN.subn(r"\1***@", head, count=1)
    return (head if logins else _CUT_SHORT.sub(r"\1***", head)) + tail
