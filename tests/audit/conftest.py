import pytest


@pytest.fixture
def clients(tmp_path, monkeypatch):
    """The folder in which the clients keep their own."""
    folder = tmp_path / "clients"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder / ".claude"))
    monkeypatch.setenv("CODEX_HOME", str(folder / ".codex"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(folder))
    return folder
