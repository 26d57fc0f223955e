"""Tables in SQLite and PostgreSQL, through ADBC, which is imported only on connecting."""

from minrisk.tables.sql.address import Address
from minrisk.tables.sql.reading import query_pieces
from minrisk.tables.sql.writing import Destination

__all__ = ["Address", "Destination", "query_pieces"]
