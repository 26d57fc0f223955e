"""Model files: their schema, their migrations, and the private file of fitted rows."""

from minrisk.files.model_file import (
    as_fitted,
    load,
    load_fitted,
    private_path,
    read,
    save,
    save_policy,
)

__all__ = ["as_fitted", "load", "load_fitted", "private_path", "read", "save", "save_policy"]
