from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The public data sets, which live beside the checkout."""
    if not DATA.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return DATA
