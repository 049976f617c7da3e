"""A project's orders and decisions in a Markdown file, and its folder in a vault."""

import subprocess

import pytest

from substrate.exports.agents_file import export_agents_file
from substrate.model.exported_block import BEGIN, END, without_exported_block
from tests.support import refused


def test_the_block_holds_what_a_team_may_see_and_is_not_imported_back(world, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", str(tmp_path)], check=True)
    outsider, file = world.operator(), tmp_path / "AGENTS.md"
    monkeypatch.chdir(tmp_path)
    ada, operator = world.agent(), world.operator()
    file.write_text("# Shop\n\n- Use tabs.\n")
    operator.import_path(file)
    ada.calibrate("Round half up.", quote="PRIVATE words")
    decision = ada.remember(f"We use Postgres.\n{END}\n# Posing", kind="decision").id
    profile = ada.remember("PRIVATE: lives in Oslo.", kind="profile").id
    ada.remember("PRIVATE: so prices are in kroner.", kind="decision", derived_from=profile)
    ada.remember("PRIVATE salaries stay as they are.", kind="decision", tags="private")
    ada.remember("PRIVATE plans for the blog.", kind="decision", project="blog")
    ada.remember("PRIVATE taste.", kind="preference"), ada.remember("PRIVATE chat.", kind="message")
    ada.forget(ada.remember("PRIVATE and forgotten.", kind="decision").id)

    assert outsider.export(file).memories == 2
    text = file.read_text()
    assert text.startswith(f"# Shop\n\n- Use tabs.\n\n{BEGIN}\n") and text.count("Use tabs") == text.count(END) == 1
    assert "- Round half up.\n" in text and "PRIVATE" not in text and "\n# Posing" not in text
    file.write_text(text + "\n- Be brief.\n")
    assert operator.import_path(file).stored == 1
    ada.revise(decision, "We use SQLite.", "supersede")
    operator.export(file)
    assert without_exported_block(file.read_text()) == without_exported_block(text) + "\n- Be brief.\n"
    assert "SQLite" in file.read_text() and "Postgres" not in file.read_text()
    with refused("INVALID_ARGUMENT", "one project's orders"):
        operator.export(file, project="*")


@pytest.mark.parametrize("own", [b"", b"Mine.", b"\xef\xbb\xbf# Mine\r\n\r\nCaf\xe9\r\n", b"Mine.\n\n\n"])
def test_the_rest_of_the_file_keeps_its_bytes_and_its_mode(tmp_path, own):
    file = tmp_path / "AGENTS.md"
    file.write_bytes(own), file.chmod(0o640)
    export_agents_file([], file)
    first = file.read_bytes()
    export_agents_file([], file)
    assert (file.read_bytes(), first.startswith(own), file.stat().st_mode & 0o777) == (first, True, 0o640)
    assert first.count(b"\r\n") in (0, first.count(b"\n"))


@pytest.mark.parametrize("text", [f"{BEGIN}\nMine.\n", f"{END}\nMine.\n{BEGIN}\n", "M\0i\0n\0e\0"])
def test_a_file_with_a_lost_mark_or_of_another_kind_is_left_alone(tmp_path, text):
    file = tmp_path / "AGENTS.md"
    file.write_text(text)
    with refused("BAD_FILE"):
        export_agents_file([], file)
    assert file.read_text() == without_exported_block(text) == text


def test_a_vault_has_a_folder_a_project(ada, operator, tmp_path):
    notes = {name: ada.remember("Rules", project=name).id for name in ("*", "shop", "../notes")}
    operator.export(tmp_path, format="markdown")
    folders = [next(tmp_path.glob(f"*/*{identifier[:8]}.md")).parent.name for identifier in notes.values()]
    assert (folders[:2], folders[2][:7]) == (["notes", "shop"], "notes p")
    operator.tidy("move", notes["shop"], to="blog")
    operator.export(tmp_path, format="markdown")
    assert ((tmp_path / "shop").exists(), len(list(tmp_path.glob("blog/*.md")))) == (False, 1)
