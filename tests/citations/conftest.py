import pytest

from tests.citations.repository import SHOP, Repository


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A small committed project, which the test stands in."""
    made = Repository(tmp_path / "shop")
    made.commit(SHOP, date="2024-01-10T12:00:00Z")
    monkeypatch.chdir(made.path)
    return made
