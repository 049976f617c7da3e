"""The synthetic sample, built once, and what shows it: the saved queries, Neo4j Browser and the notebooks."""

import re
import shutil
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect, sync_playwright

from substrate import Substrate
from substrate.cli import browse
from substrate.home.folder import SAMPLE_IDENTITY, Home
from substrate.home.settings import Settings
from substrate.server import browser_page, jars
from substrate.transport import launch
from tests.conftest import docker_answers
from tests.support import ROOT, Shell

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.fixture(scope="module")
def user(external, tmp_path_factory):
    """Someone with settings of their own, who has built the sample."""
    cache = tmp_path_factory.mktemp("cache")
    sample = Home(cache / SAMPLE_IDENTITY)
    if docker_answers():
        # The container's Browser lacks our page, so there the sample runs a Neo4j of its own.
        jars.fetch(None, print)
        (cache / jars.folder().name).symlink_to(jars.folder())
    else:
        Settings().overlaid(external).save(sample)
    variables = {"SUBSTRATE_CACHE": str(cache), "SUBSTRATE_NEO4J_URI": "not-a-scheme://", "SUBSTRATE_IDENTITY": "mine"}
    shell = Shell(Home(cache / "the user's home"), variables)
    try:
        shell.built = shell.json("demo", "--sample")
        yield shell
    finally:
        launch.stop(sample)
    assert not shell.home.path.exists()


@pytest.fixture(scope="module")
def sample(user):
    with Substrate(home=user.built["home"], identity=SAMPLE_IDENTITY, project="*") as substrate:
        yield substrate


@pytest.fixture(scope="module")
def ask(user):
    """The rows of a saved query, with something typed between its quotes."""
    database = browse.open_database(Home(user.built["home"]))

    def rows(title, typed="", identity=SAMPLE_IDENTITY):
        with database.session("READ") as session:
            return list(session.run(browse.questions_about(identity)[title].replace("WITH ''", f"WITH '{typed}'")))

    yield rows
    database.close()


def test_the_sample_verifies_spans_months_and_is_built_once(user, sample):
    assert (user.built["ok"], user.built["built"]) == (True, True)
    assert user.json("demo", "--sample") == user.built | {"built": False}
    times = [datetime.fromisoformat(event.at) for event in sample.log(limit=1000).events]
    assert max(times) < datetime.now(UTC)
    assert max(times) - min(times) > timedelta(weeks=19)
    assert {each.standing for each in sample.learning().calibrations} == {"recorded", "survived", "regressed"}


def test_each_saved_query_answers_its_question(ask, sample):
    def listed(*kinds, **lens):
        return {r.id for kind in kinds for r in sample.recall(kind=kind, limit=100, **lens).results}

    def short(identifiers):
        return {identifier[:8] for identifier in identifiers}

    assert {row["m"]["id"] for row in ask("Who is this agent?")} == listed("tattoo", "calibration")
    assert {row["id"] for row in ask("What does it know about me?")} == short(listed("profile", "preference", "style"))
    assert {row["m"]["id"] for row in ask("What has it concluded?")} == listed("reflection")
    assert {row["source"]["content"] for row in ask("Where did this belief come from?", "Full Refund Run")} == {
        "A full refund run needs 50 minutes to drain the payment queue.",
        "Refunds go through a queue that sends 8 payment requests a second.",
        "The payment provider allows 10 requests a second.",
    }
    week = {row["memory"]: row["change"] for row in ask("What changed this week?")}
    assert week["Mira leads a team of six that runs an online bookshop."] == "added"
    assert week["Mira leads a team of four that runs an online bookshop."] == "now superseded"
    assert not any("Postgres" in memory for memory in week)
    assert [row["b"]["content"][:8] for row in ask("What conflicts?")] == ["Staging ", "Boosting"]
    assert {row["id"]: (row["held"], row["failed"]) for row in ask("Which corrections hold?")} == {
        each.id[:8]: (each.held, each.failed) for each in sample.learning().calibrations
    }
    day = str(datetime.now(UTC).date() - timedelta(days=80))
    assert {row["id"] for row in ask("What was true on a date?", day)} == short(listed(None, as_of=day))
    everything = listed("note", "tattoo", "calibration", "mistake", "reflection", "checkpoint")
    assert {row["m"]["id"] for row in ask("The newest 150 memories")} == everything


def test_a_lesson_is_followed_from_its_words_to_the_calls_that_it_caught(ask, sample):
    lessons = sample.lessons().lessons
    taught = {row["learned"]["id"]: row["said"]["id"] for row in ask("Which words taught it?")}
    assert taught == {lesson.id: lesson.message.id for lesson in lessons}
    (lesson,) = [each for each in lessons if "scripts/migrate" in each.text]
    (catches,) = [order.catches for order in sample.catches().orders if order.id == lesson.id]
    assert [(row["what"], row["detail"]) for row in ask("What has a lesson caught?", "by hand")] == [
        ("said", "why are you applying migrations by hand, we have a script"),
        ("stored by debrief", lesson.text),
        *(("caught a call", catch.outcome) for catch in catches),
    ]
    assert [catch.outcome for catch in catches] == ["changed"] * 6 + ["repeated"] + ["changed"] * 3


@pytest.mark.parametrize("title", browser_page.questions())
def test_a_saved_query_shows_only_one_identitys_memories(ask, title):
    def nodes(value):
        if isinstance(value, list | tuple):
            return [node for item in value for node in nodes(item)]
        return [value] if hasattr(value, "labels") else list(getattr(value, "nodes", ()))

    rows = ask(title)
    assert rows
    assert all({"Memory", "Subject"} & node.labels and node["identity"] == SAMPLE_IDENTITY for node in nodes(rows))
    assert ask(title, identity="nobody") == []
    assert f"- {title}\n" in (ROOT / "docs" / "browser.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_browser_opens_in_our_colours_and_asks_no_other_host(user, neo4j):
    found = user.json("browse", "--sample")
    assert (found["opened"], found["files"]) == (False, None)
    password = Path(found["password_file"]).read_text() if found["password_file"] else neo4j[1]
    with sync_playwright() as playwright:
        assert shutil.which("chromium"), "install chromium"
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        outside = []
        # What the page's policy forbids never gets as far as a route.
        page.route(
            re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: (outside.append(route.request.url), route.abort())
        )
        page.goto(found["url"])
        page.get_by_test_id("password").fill(password)
        page.get_by_test_id("connect").click()
        tattoo = page.locator("g.node", has_text=re.compile(r"I\s*find\s*the\s*cause"))
        expect(tattoo.locator("circle.b-outline")).to_have_attribute("fill", browser_page.colour("node.Tattoo"))
        expect(page.get_by_test_id(re.compile("^scriptTitle-"))).to_have_text(sorted(browser_page.questions()))
        page.get_by_test_id("scriptTitle-What does it know about me?").hover()
        page.get_by_test_id("savedScriptListItem").filter(has_text="about me").get_by_title("Run").click()
        expect(page.get_by_text("Mira does not want deploys on Fridays.")).to_be_visible()
        assert outside == []


def test_an_odd_name_stays_a_name_in_a_query(world, database):
    name = f"""{world.identity} O'Brien's "é" \\u0022 $identity \\"""
    tattoo = world.operator(identity=name).set_tattoo("craft", "I read first.").id
    assert [node["id"] for node in database.execute(browse.questions_about(name)["Who is this agent?"])] == [tattoo]


def test_a_browser_without_our_page_gets_files_and_a_first_query(served_home, monkeypatch):
    monkeypatch.setattr(browser_page, "PAGE", "absent.html")
    monkeypatch.setenv("SUBSTRATE_IDENTITY", "mine")
    outcome = browse.run_browse(served_home, open_it=False)
    assert '{identity: "mine"}' in parse_qs(urlsplit(outcome.data["url"]).query)["arg"][0]
    files = Path(outcome.data["files"])
    assert str(files) in outcome.text
    assert (files / "style.grass").read_text() == browser_page.source("style.grass")
    with zipfile.ZipFile(files / "questions.zip") as archive:
        saved = [archive.read(name).decode() for name in archive.namelist()]
    assert saved == list(browse.questions_about("mine").values())


def test_the_notebooks_are_kept_without_outputs_and_run(user, tmp_path):
    books = [nbformat.read(path, as_version=4) for path in NOTEBOOKS]
    assert len(books) == 5
    assert not any(cell.get("outputs") for book in books for cell in book.cells)
    # One kernel serves them all, with its names cleared between them, since starting it is most of the cost.
    cells = [cell for book in books for cell in (nbformat.v4.new_code_cell("%reset -f"), *book.cells)]
    for n, cell in enumerate(cells):
        cell.id = f"cell-{n}"
    executed = NotebookClient(nbformat.v4.new_notebook(cells=cells), timeout=300).execute(env=user.environment)
    nbformat.write(executed, tmp_path / "executed.ipynb")
    for cell in executed.cells:
        outputs = cell.get("outputs", [])
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []
        if cell.source.splitlines()[-1].startswith("plot."):
            assert "image/png" in outputs[-1].data, cell.source
