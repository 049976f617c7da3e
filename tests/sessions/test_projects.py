"""A repository keeps its memory through whatever is done to its remotes and its folder."""

import json
import shutil
import subprocess
import time

import pytest

from substrate.home import cached_briefings
from substrate.home.addresses import normalise_origin
from tests.support import refused, texts

OLD, NEW = "git@example.com:acme/shop.git", "https://example.org/dana/store.git"


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def repository(folder, origin=None, commit=True):
    git(folder, "init")
    if commit:
        git(folder, "commit", "--allow-empty", "-m", str(folder))
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def clone(folder, to, origin):
    git(folder.parent, "clone", folder, to)
    git(to, *(["remote", "set-url", "origin", origin] if origin else ["remote", "remove", "origin"]))
    return to


@pytest.fixture
def at(world, monkeypatch):
    def stand(folder):
        monkeypatch.chdir(folder)
        return world.operator()

    return stand


@pytest.fixture
def as_released(world):
    """The first release sent one key, and kept nothing of a checkout."""

    def remember(text, key, name="shop"):
        agent = world.agent()
        agent._caller |= {"project_key": key, "project_name": name}
        agent.remember(text)

    return remember


def renamed(folder):
    return folder.rename(folder.with_name("renamed"))


def worktree(folder):
    git(folder, "worktree", "add", folder.with_name("tree"))
    return folder.with_name("tree")


CHANGES = {
    "a remote is added": (None, lambda folder: git(folder, "remote", "add", "origin", NEW) or folder),
    "it is changed": (OLD, lambda folder: git(folder, "remote", "set-url", "origin", NEW) or folder),
    "it is removed": (OLD, lambda folder: git(folder, "remote", "remove", "origin") or folder),
    "it is renamed": (OLD, lambda folder: git(folder, "remote", "rename", "origin", "upstream") or folder),
    "the folder is renamed": (None, renamed),
    "both at once": (OLD, lambda folder: git(folder, "remote", "set-url", "origin", NEW) or renamed(folder)),
    "the root is amended": (None, lambda folder: git(folder, "commit", "--amend", "--allow-empty", "-qm.") or folder),
    "a clone": (OLD, lambda folder: clone(folder, folder.with_name("second"), OLD)),
    "a clone with no remote": (OLD, lambda folder: clone(folder, folder.with_name("second"), None)),
    "a clone of the first push": (None, lambda folder: clone(folder, folder.with_name("second"), NEW)),
    "a worktree": (None, worktree),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_project_keeps_its_memory(change, at, tmp_path):
    origin, make = CHANGES[change]
    folder = repository(tmp_path / "shop", origin)
    at(folder).remember("Before.")
    after = at(make(folder))
    assert texts(after.recall()) == ["Before."]
    after.remember("After.")
    assert texts(after.recall()) == ["After.", "Before."]
    assert [(p.name, p.memories) for p in at(tmp_path).projects().projects] == [("shop", 2)]
    assert after.verify().ok


def test_a_repository_keeps_what_was_stored_before_its_first_commit(at, tmp_path):
    folder = repository(tmp_path / "shop", commit=False)
    at(folder).remember("Before.")
    folder = renamed(folder)
    git(folder, "commit", "--allow-empty", "-m", "first")
    assert texts(at(folder).recall()) == ["Before."]
    at(folder).remember("After.")
    assert texts(at(repository(tmp_path / "shop")).recall()) == []


def test_a_clone_from_the_new_address_is_recognised(at, tmp_path):
    folder = repository(tmp_path / "shop", OLD)
    at(folder).remember("Before.")
    git(folder, "remote", "set-url", "origin", NEW)
    at(folder).remember("After.")
    assert texts(at(clone(folder, tmp_path / "second", NEW)).recall()) == ["After.", "Before."]


def test_what_the_release_split_in_two_is_one_again(at, as_released, tmp_path):
    folder = repository(tmp_path / "shop", NEW)
    as_released("With no remote.", f"commit:{git(folder, 'rev-parse', 'HEAD')}")
    as_released("With one.", normalise_origin(NEW), "store")
    assert texts(at(folder).recall()) == ["With one.", "With no remote."]
    at(folder).remember("Since.")
    assert [project.memories for project in at(tmp_path).projects().projects] == [3]


@pytest.mark.parametrize("trace", ["a read", "another remote", "the reflog", "a hook's file"])
def test_a_released_project_is_found_by_any_trace_of_its_old_address(trace, at, as_released, world, tmp_path):
    folder = repository(tmp_path / "shop", OLD)
    as_released("Before.", normalise_origin(OLD))
    if trace == "a read":
        at(folder).recall()
    elif trace == "another remote":
        git(folder, "remote", "add", "upstream", OLD)
    elif trace == "the reflog":
        git(folder, "update-ref", "-m", f"clone: from {OLD}", "HEAD", "HEAD")
        git(folder, "symbolic-ref", "-m", f"clone: from {OLD}", "HEAD", git(folder, "symbolic-ref", "HEAD"))
    else:
        (world.engine.home.path / "sessions").mkdir()
        kept = {"folder": str(folder), "place": {"project_key": normalise_origin(OLD), "project_name": "shop"}}
        (world.engine.home.path / "sessions" / "a.json").write_text(json.dumps(kept))
    git(folder, "remote", "set-url", "origin", NEW)
    assert texts(at(folder).recall()) == ["Before."]


def test_with_no_trace_the_person_is_told_how_to_join_the_two(at, as_released, tmp_path):
    as_released("The port is 8000.", normalise_origin(OLD))
    here = at(repository(tmp_path / "shop", NEW))
    note = here.recall("port").note
    assert here.projects().note in note
    here.merge_projects(*note.split("`")[1].split()[3:])
    assert texts(here.recall("port")) == ["The port is 8000."]
    assert here.projects().note is None


def test_namesakes_and_the_children_of_a_template_are_projects_of_their_own(at, tmp_path):
    template = repository(tmp_path / "starter", "https://example.com/acme/starter")
    folders = [template, repository(tmp_path / "ours" / "api"), repository(tmp_path / "theirs" / "api")]
    folders += [clone(template, tmp_path / name, f"https://example.com/acme/{name}") for name in ("blog", "wiki")]
    git(folders[1], "remote", "add", "vendored", "https://example.com/acme/starter")
    for folder in folders:
        at(folder).remember(f"Of {folder}.")
    assert [texts(at(folder).recall()) for folder in folders] == [[f"Of {folder}."] for folder in folders]
    assert at(folders[1]).projects().note is None
    with refused("AMBIGUOUS_PROJECT"):
        at(tmp_path).recall(project="api")


def test_another_repository_in_the_same_place_is_another_project(at, tmp_path):
    at(repository(tmp_path / "shop", OLD)).remember("Before.")
    at(tmp_path)
    shutil.rmtree(tmp_path / "shop")
    git(repository(tmp_path / "shop", NEW, commit=False), "commit", "--allow-empty", "-m", "another")
    assert texts(at(tmp_path / "shop").recall()) == []


def test_an_ignored_project_stays_ignored_when_it_moves(shell, tmp_path):
    folder = repository(tmp_path / "shop", OLD)
    shell.json("project", "ignore", cwd=folder)
    git(folder, "remote", "set-url", "origin", NEW)
    folder = renamed(folder)
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(folder)})
    assert shell.run("hook", "claude-code", stdin=event).stdout == ""
    shell.json("project", "ignore", "--undo", cwd=folder)
    assert "briefing" in shell.run("hook", "claude-code", stdin=event).stdout


def test_an_origin_has_one_spelling_and_no_credentials():
    spellings = [
        "git@example.com:Acme/api.git",
        "https://me:token@example.com/acme/api/",
        "ssh://git@example.com:22/acme/api",
    ]
    assert {normalise_origin(url) for url in spellings} == {"example.com/acme/api"}


def test_a_handoff_and_a_cached_briefing_follow_the_project_to_its_new_address(at, world, tmp_path):
    folder = repository(tmp_path / "shop", OLD)
    at(folder).remember("The walrus is grey.")
    git(folder, "remote", "set-url", "origin", NEW)
    killed, later = at(folder), at(tmp_path)
    killed._ask("tool_used", {"sent_at": time.time(), "line": "Edit cart.py", "files": ["cart.py"]})
    killed._ask("session_started", {"sent_at": time.time(), "source": "resume", "size": 5000})
    world.engine.derived.catch_up(at_once=True)
    assert "walrus" in str(cached_briefings.read(str(world.engine.home.path), killed._caller))
    later._ask("session_started", {"sent_at": time.time(), "source": "startup", "size": 5000})
    assert [(p.name, p.memories) for p in later.projects().projects] == [("shop", 2)]
