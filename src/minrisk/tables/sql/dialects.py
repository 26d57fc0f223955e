"""The kind of connection that an address needs."""

from minrisk.tables.sql.address import Address
from minrisk.tables.sql.connection import Connection
from minrisk.tables.sql.postgres import Postgres
from minrisk.tables.sql.sqlite import Sqlite


def connect(address: Address, writing: bool = False) -> Connection:
    """A connection, which opens in a `with` block."""
    return (Sqlite if address.file else Postgres)(address, writing)
