"""Model files: versioned plain data in a zip archive, with no pickle."""

from minrisk.storage.archive import FORMAT_VERSION, check_replaceable, load, save

__all__ = ["FORMAT_VERSION", "check_replaceable", "load", "save"]
