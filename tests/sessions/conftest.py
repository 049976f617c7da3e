import pytest

from substrate.home.capture_switch import set_capture
from tests.citations.conftest import repository  # noqa: F401
from tests.sessions.chat import Chat


@pytest.fixture
def chats(world, repository):  # noqa: F811
    """Opens sessions in a repository, with capture on."""
    set_capture(str(world.engine.home.path), on=True)
    return lambda client="claude-code": Chat(world, repository, client)
