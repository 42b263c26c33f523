import gc
from pathlib import Path

import pytest
from hypothesis import settings

import corpuslab as cl

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # the libraries and tests stay to the end, so the garbage collector need not walk them


@pytest.fixture(scope="session")
def shared_data():
    """The real files that lie beside the checkout. They are not ours to ship."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real test files (../shared/data) are not here")
    return folder


@pytest.fixture
def corpus(tmp_path):
    """An empty Italian corpus."""
    return cl.Corpus(tmp_path / "corpus")
