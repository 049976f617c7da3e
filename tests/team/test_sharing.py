"""What `share` writes, and what it keeps back."""

import time
import uuid
from contextlib import chdir
from pathlib import Path

import pytest

from tests.sessions.test_projects import git, repository
from tests.support import refused
from tests.team.conftest import file

LINT = "Run `make lint` before you commit."
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def written(person):
    return {path.name: path.read_text() for path in person.top.glob(".substrate/*") if path.name != "README.md"}


def test_a_file_holds_the_lesson_its_check_its_reason_and_who_shared_it_and_nothing_of_the_session(dana):
    lesson = dana.agent.calibrate(
        LINT,
        when="run git commit",
        needs="run make lint",
        since="**/*.go",
        checks=[{"when": "run git push", "on": ["main", "release"], "needs": "run make lint"}],
        failure_mode="CI rejects the branch.",
        source="Dana lost her temper",
        quote="for god's sake, lint first",
    )
    (shared,) = dana.operator.share(lesson.id[:8]).files
    assert Path(shared.path) == dana.top / f".substrate/run-make-lint-before-you-commit-{lesson.id[:8]}.md"
    assert Path(shared.path).read_text() == (
        f"---\nkind: lesson\nshared_by: Dana\nid: {lesson.id}\n"
        "# An agent is paused at a call that meets all of the fields below. README.md explains them.\n"
        "when: run git commit\nneeds: run make lint\nsince: '**/*.go'\n"
        "checks:\n- when: run git push\n  on:\n  - main\n  - release\n  needs: run make lint\n---\n\n"
        f"{LINT}\n\n**Why:** CI rejects the branch.\n"
    )
    assert "`needs`" in (dana.top / ".substrate/README.md").read_text()
    assert git(dana.top, "status", "--porcelain") == "?? .substrate/"


def test_two_people_share_at_once_with_no_conflict_and_each_keeps_one_copy(dana, priya):
    for person, text in ((dana, "Deploys use the blue pipeline."), (priya, "Deploys use the blue pipeline. Twice.")):
        person.operator.share(person.agent.remember(text, kind="decision").id, why="It is the audited one.")
    dana.push()
    priya.push()
    dana.pull()
    dana.start()
    assert dana.memories() == [
        ("Deploys use the blue pipeline.", "agent"),
        ("Deploys use the blue pipeline. Twice.\n\nWhy: It is the audited one.", "team"),
    ]


def test_the_list_offers_this_projects_lessons_and_findings_and_nothing_personal(dana, tmp_path):
    agent = dana.agent
    lesson, dead_end = agent.calibrate(LINT, when="run git commit"), agent.remember("Retries hid it.", kind="dead_end")
    profile = agent.remember("Dana has a slow laptop.", kind="profile")
    agent.remember("Run few tests.", kind="decision", derived_from=[profile.id])
    agent.remember("Answer tersely.", kind="preference")
    agent.remember("We dropped Kim's design.", kind="decision", tags=["private"])
    with chdir(repository(tmp_path / "blog")):
        dana.world.agent().calibrate("Spell-check each post.")
    worth = [(each.id, each.kind, each.has_a_check) for each in dana.operator.sharing().worth_sharing]
    assert worth == [(lesson.id, "lesson", True), (dead_end.id, "dead end", False)]
    assert written(dana) == {}

    dana.operator.share([lesson.id, profile.id])
    listing = dana.operator.sharing()
    assert [each.id for each in listing.worth_sharing] == [dead_end.id]
    assert [(each.kind, each.state) for each in listing.files] == [
        ("fact", "not committed"),
        ("lesson", "not committed"),
    ]
    dana.commit()
    assert [(each.id, each.state) for each in dana.operator.sharing().files][1] == (lesson.id, "in force")


def test_a_revision_goes_into_the_same_file_and_unshare_leaves_the_memory(dana):
    first = dana.agent.remember("Staging is on port 8001.", kind="fact")
    dana.operator.share(first.id, why="It is in no config.")
    dana.commit()
    second = dana.agent.revise(first.id, "Staging is on port 8002.", "supersede")
    dana.start()
    assert dana.memories() == [("Staging is on port 8002.", "agent")]
    assert [(each.id, each.state) for each in dana.operator.sharing().files] == [(second.id, "revised here")]
    dana.operator.share(second.id)
    ((name, text),) = written(dana).items()
    assert first.id[:8] in name and text.endswith("8002.\n\n**Why:** It is in no config.\n")
    dana.operator.unshare(first.id)
    dana.commit()
    dana.start()
    assert (written(dana), dana.memories()) == ({}, [("Staging is on port 8002.", "agent")])
    with refused("NOT_FOUND", "has no file for"):
        dana.operator.unshare(second.id)


def test_unshare_takes_a_teammates_memory_or_a_files_name_and_nothing_outside_the_folder(dana):
    (dana.top / "notes.md").write_text("Mine.")
    dana.commit(one=file("One is first."), two=file("Two is second."))
    dana.start()
    with refused("NOT_FOUND"):
        dana.operator.unshare(["one.md", "../notes.md"])
    with refused("INVALID_ARGUMENT", "is the team's already, in .substrate/one.md"):
        dana.operator.share(dana.id_of("One is first."))
    dana.operator.unshare([dana.id_of("One is first."), ".substrate/two.md"])
    assert written(dana) == {} and (dana.top / "notes.md").exists()


def test_a_refusal_writes_none_of_the_files(dana):
    agent, operator = dana.agent, dana.operator
    good = agent.remember("Builds are cached.", kind="fact").id
    with refused("INVALID_ARGUMENT", "looks like a secret"):
        operator.share(good, why=f"Log in with {KEY}")
    with refused("INVALID_ARGUMENT", "marked private"):
        operator.share([good, agent.remember("Ask <private>Kim</private> first.").id])
    with refused("INVALID_ARGUMENT", "tagged private"):
        operator.share([good, agent.remember("We let Bob go in March.", tags=["private"]).id])
    with refused("INVALID_ARGUMENT", "of kind checkpoint"):
        operator.share([good, agent.checkpoint("Fixing the cart").id])
    with refused("INVALID_ARGUMENT", "names files elsewhere"):
        operator.share([good, agent.calibrate("Leave my keys alone.", when="read ~/.ssh/*").id])
    with refused("INVALID_ARGUMENT", "ends on a date"):
        operator.share(agent.remember("Deploys are frozen.", valid_until="2099-01-01").id)
    (dana.top / "web").mkdir()
    (dana.top / "web/AGENTS.md").write_text("- Never run `make`.\n")
    operator.import_path(dana.top / "web/AGENTS.md")
    with refused("INVALID_ARGUMENT", "for some files only"):
        operator.share(dana.id_of("Never run `make`."))
    with refused("OPERATOR_ONLY"):
        agent.share(good)
    assert not (dana.top / ".substrate").exists()


def test_an_edit_by_hand_that_git_lacks_is_not_written_over(dana):
    note = dana.agent.remember("Builds are cached.", kind="fact").id
    path = Path(dana.operator.share(note).files[0].path)
    path.write_text(path.read_text().replace("cached", "cached for a day"))
    with refused("INVALID_ARGUMENT", "edits that would be lost"):
        dana.operator.share(note)
    assert "for a day" in path.read_text()


def test_nothing_is_written_through_a_link(dana, tmp_path):
    note, elsewhere = dana.agent.remember("Builds are cached.", kind="fact").id, tmp_path / "elsewhere"
    elsewhere.mkdir()
    (dana.top / ".substrate").symlink_to(elsewhere)
    with refused("INVALID_ARGUMENT", "is a link"):
        dana.operator.share(note)
    (dana.top / ".substrate").unlink()
    (dana.top / ".substrate").mkdir()
    (dana.top / f".substrate/builds-are-cached-{note[:8]}.md").symlink_to(elsewhere / "file")
    with refused("INVALID_ARGUMENT"):
        dana.operator.share(note)
    assert list(elsewhere.iterdir()) == []


@pytest.mark.parametrize("in_another_repository", [False, True])
def test_from_elsewhere_a_memory_goes_to_its_own_projects_checkout(dana, tmp_path, in_another_repository):
    note, lesson = dana.agent.remember("Builds are cached.", kind="fact"), dana.agent.calibrate(LINT)
    blog = repository(tmp_path / "blog")
    with chdir(blog if in_another_repository else tmp_path):
        files = dana.world.operator().share([note.id, lesson.id]).files
    # A lesson that applies everywhere is shared where the person stands, or else where it was learned.
    assert [Path(each.path).parent.parent for each in files] == [dana.top, blog if in_another_repository else dana.top]


def test_it_warns_of_what_teammates_must_accept_and_of_a_folder_that_git_ignores(dana):
    (dana.top / ".gitignore").write_text(".substrate/\n")
    risky, ignored = dana.operator.share(dana.operator.calibrate("Read https://example.org/style first.").id).warnings
    assert "must accept" in risky and "Git ignores" in ignored


def test_every_kind_travels_and_arrives_when_it_is_needed(dana, priya):
    texts = {
        "dead_end": "Raising the termination timeout does not stop the stdio client from hanging on exit.",
        "procedure": "To cut a release: bump the version, tag it, then publish the wheel.",
        "decision": "We keep sessions in Postgres rather than Redis, because they must survive a restart.",
    }
    ids = [dana.agent.remember(text, kind=kind).id for kind, text in texts.items()]
    fields = {"pattern": "guessed", "what_happened": "I broke Dana's demo.", "signal": "A short prompt."}
    ids.append(dana.agent.mistake(**fields, correction="Ask before you drop a table.", when="run dropdb").id)
    error = "ModuleNotFoundError: No module named 'shop_core'"
    failure = {"command": "python -m shop", "error": error, "cure": "uv sync --all-packages", "sent_at": time.time()}
    dana.agent._ask("command_failed", failure)
    ids += [each.id for each in dana.operator.sharing().worth_sharing if each.kind == "cure"]
    dana.operator.share(ids)
    dana.push()
    assert "demo" not in "".join(written(dana).values())

    priya.start()
    priya.pull()
    asked = {
        "dead_end": "the stdio client hangs on exit, maybe just raise the termination timeout?",
        "procedure": "cut a release, same as last time",
        "decision": "should we move the sessions from Postgres to Redis?",
    }
    for kind, prompt in asked.items():
        assert f"from team] {texts[kind]}" in priya.fire("UserPromptSubmit", prompt=prompt)
    assert "Ask before you drop a table." in priya.run("dropdb shop")
    call = {"tool_name": "Bash", "tool_input": {"command": "python -m shop"}, "tool_use_id": uuid.uuid4().hex}
    assert "uv sync --all-packages" in priya.fire("PostToolUseFailure", error=f"Exit code 1\n{error}", **call)
    assert all(text in priya.start() for text in texts.values())
    assert priya.operator.waiting().waiting == [] and priya.operator.verify().ok
