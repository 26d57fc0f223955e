"""Model files: versioned plain data in a zip archive, with no pickle."""

from minrisk.storage.archive import FORMAT_VERSION, load, save

__all__ = ["FORMAT_VERSION", "load", "save"]
