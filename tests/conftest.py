import os
from pathlib import Path

import pytest

# The tests run in two processes, so more BLAS threads would only compete.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The public data sets, which live beside the checkout."""
    if not DATA.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return DATA
