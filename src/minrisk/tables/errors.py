"""The faults in a file that a caller may want to tell apart."""

from minrisk.errors import InputError


class NoRows(InputError):
    """The file is empty, or has a header and no rows."""


class NeedsOption(InputError):
    """A fault, given as its cause and then as advice that names a reading option."""

    def __str__(self) -> str:
        return "; ".join(self.args)


class RaggedRow(NeedsOption):
    """A row has more or fewer cells than the header."""


class UnknownEncoding(NeedsOption):
    """The bytes are no text in any encoding that is read without being named."""
