import pytest

from bayesrun.model.sources import files


@pytest.fixture(autouse=True)
def _in_an_empty_folder(project):
    """Tests rewrite one file faster than its time changes, so nothing may stay cached."""
    cached, files._read = files._read, files._read.__wrapped__
    yield
    files._read = cached
