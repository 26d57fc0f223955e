from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of public tables, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the public tables are not beside this checkout")
    return DATA
