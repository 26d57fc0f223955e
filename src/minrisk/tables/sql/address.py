"""Which database a URL or a path names."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from minrisk.errors import InputError
from minrisk.passwords import SCHEME, masked, split_login

_SQLITE_HEAD = b"SQLite format 3\0"
# It runs up to the next of libpq's settings, since an & in it may not have been escaped.
_PASSWORD = re.compile(
    r"([?&]\w*password=)(.*?)(?=&(?:host|hostaddr|port|user|dbname|options|service|passfile"
    r"|channel_binding|client_encoding|replication|\w+_(?:name|timeout|attrs|hosts|version)"
    r"|(?:ssl|gss|krb|keepalives|require|oauth)\w*)=|\Z)",
    re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True)
class Address:
    """`shown` is fit for any message. SQLite has a `file`, and PostgreSQL a `uri`."""

    shown: str
    file: Path | None = None
    uri: str = field(default="", repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, name: Any) -> "Address | None":
        """None for anything but a URL or the path of a SQLite file."""
        if not isinstance(name, str | os.PathLike) or name == "-":
            return None
        text = os.fspath(name)
        if not (scheme := SCHEME.match(text)):
            return cls.of_file(text) if _is_sqlite(os.path.expanduser(text)) else None
        kind, rest = re.split(r"[+:]", text)[0].lower(), text[scheme.end() :]
        if kind == "sqlite":
            return _sqlite(masked(text), rest)
        if kind in ("postgresql", "postgres"):
            return _postgres(masked(text), rest)
        raise InputError(
            f"can't open {masked(text)!r}: a URL must start with sqlite:/// or postgresql://"
        )

    @classmethod
    def of_file(cls, name: str) -> "Address":
        return cls(masked(name), Path(name).expanduser().resolve())

    def scrubbed(self, message: str) -> str:
        """A driver's message, without the password."""
        message = message.replace(self.uri, self.shown) if self.uri else message
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
        return message


def _is_sqlite(path: str) -> bool:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # a pipe can be read but once
        return False
    with open(path, "rb") as stream:
        return stream.read(len(_SQLITE_HEAD)) == _SQLITE_HEAD


def _sqlite(shown: str, rest: str) -> Address:
    name = rest[1:] if os.path.lexists(rest[1:]) else unquote(rest[1:].partition("?")[0])
    if not rest.startswith("/") or name in ("", ":memory:"):
        raise InputError(
            f"can't open {shown!r}: name a file, as sqlite:///relative.db or sqlite:////absolute.db"
        )
    return Address(shown, Path(name).expanduser().resolve())


def _postgres(shown: str, rest: str) -> Address:
    """The URL is escaped afresh, or libpq would take part of a password for a host, and name it."""
    login, place = split_login(rest)
    user, _, password = login.partition(":")
    given = [password, *(found[2] for found in _PASSWORD.finditer(place))]
    place = _PASSWORD.sub(lambda found: found[1].lower() + _escaped(found[2]), place)
    hosts = re.split(r"[/?]", place)[0].split(",")
    if not all(re.fullmatch(r"(\[[^\]]*\]|[^:\[]*)(:\d*)?", host) for host in hosts):
        raise InputError(
            f"can't open {shown!r}: write it as postgresql://user:password@host:port/database"
        )
    login = _escaped(user) + (f":{_escaped(password)}" if password else "")
    # libpq would end a login at an @ among the settings too.
    uri = f"postgresql://{login}{'@' * bool(login)}{place.replace('@', '%40')}"
    secrets = (form for each in given for form in (each, unquote(each), _escaped(each)))
    return Address(shown, None, uri, tuple(secrets))


def _escaped(text: str) -> str:
    return quote(unquote(text, errors="surrogateescape"), safe="", errors="surrogateescape")
