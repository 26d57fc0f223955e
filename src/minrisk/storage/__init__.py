"""Versioned plain data in a zip archive, with no pickle."""

from minrisk.storage.archive import FORMAT_VERSION, Archive, check_replaceable, load, save
from minrisk.storage.plain import Migrations, Record

__all__ = ["FORMAT_VERSION", "Archive", "Migrations", "Record", "check_replaceable", "load", "save"]
