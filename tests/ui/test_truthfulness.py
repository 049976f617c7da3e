"""A button changes what its card shows, once; a refused form keeps its words; and every list reaches its end.

One page, one browser and one identity serve all of these, so each test works in a project of its own.
"""

import json
import re
import uuid
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

import pytest
from playwright.sync_api import expect

from substrate.model import clock
from tests.citations.repository import SHOP, Repository
from tests.support import Shell, chat_file, eventually, ids, texts
from tests.ui.conftest import running_ui, watched_page
from tests.ui.test_pages import choose, listed, press, row, said


class Desk:
    """The owner at the page, and an agent in the test's project."""

    def __init__(self, page, link, shell, project):
        self.page, self.link, self.shell, self.project = page, link, shell, project
        self.ada = shell.api(agent="ada", project=project)
        self.operator = shell.api(operator=True, project=project)

    def open(self, name, **arguments):
        project = arguments.pop("project", None) or self.operator.overview(counts=False).project
        self.page.goto(urljoin(self.page.url, f"{name}?{urlencode({'project': project} | arguments)}"))
        return self.page

    def card(self, *words):
        found = self.page.get_by_role("article")
        for each in words:
            found = found.filter(has_text=each)
        return found

    def conflict(self, older, newer):
        self.ada.link(newer, older, "contradicts")

    def status(self, *identifiers):
        return [self.operator.read(each).status for each in identifiers]

    def states(self, command):
        return [order.state for order in self.ada.try_call({"command": command}).orders if not order.followed]

    def shown_id(self):
        return parse_qs(urlsplit(self.page.url).query)["id"][0]

    def all_pages(self, selector, label):
        found = self.page.locator(selector).all_text_contents()
        while self.page.get_by_role("link", name=label, exact=True).count():
            with self.page.expect_navigation():
                self.page.get_by_role("link", name=label, exact=True).click()
            found += self.page.locator(selector).all_text_contents()
        return found


@pytest.fixture(scope="module")
def opened(chromium, served_home):
    shell = Shell(served_home, {"SUBSTRATE_IDENTITY": uuid.uuid4().hex, "_SUBSTRATE_HOOK_PATIENCE": "10"})
    with running_ui(shell) as link, watched_page(chromium) as page:
        page.goto(link)
        yield page, link, shell


@pytest.fixture
def desk(opened):
    desk = Desk(*opened, f"p{uuid.uuid4().hex[:6]}")
    with desk.ada, desk.operator:
        yield desk


@pytest.fixture
def repository(desk, tmp_path):
    """It is first used after the page was started."""
    repository = Repository(tmp_path / desk.project)
    repository.git("remote", "set-url", "origin", f"https://example.com/team/{desk.project}.git")
    repository.commit(SHOP | {"name.txt": desk.project})
    return repository


def alert(page):
    return page.get_by_role("alert")


def test_an_order_that_replaces_an_enforced_one_does_not_inherit_its_ban(desk):
    ban = desk.ada.calibrate("Never run docker compose down.", project=desk.project).id
    desk.operator.set_triggers(ban, when="run docker compose down", enforced=True)
    desk.conflict(ban, desk.ada.calibrate("Always stop the containers when you finish.", project=desk.project).id)
    page = desk.open("agenda")
    expect(desk.card("compose down")).to_contain_text(re.compile("enforced.*its check ends with it", re.DOTALL))
    press(desk.card("compose down"), "The newer replaces the older")
    said(page, "was enforced, and that has ended")
    assert desk.states("docker compose down") == []
    press(page, "Undo")
    said(page, "Undone")
    assert desk.states("docker compose down") == ["enforced"]


def test_a_held_card_shows_the_project_and_the_check_that_accepting_would_change(desk):
    order = desk.ada.calibrate("Never drop a table.", when="run dropdb", project=desk.project).id
    desk.operator.set_triggers(order, enforced=True)
    desk.ada.revise(order, "Do not ever drop a table.", "supersede", when="run true", unless=[*"uvwx", "--unseen"])
    page = desk.open("agenda")
    card = desk.card("drop a table")
    expect(card.locator("section")).to_contain_text(
        [
            re.compile(f"It adds.*{desk.project}.*enforced.*run true.*--unseen", re.DOTALL),
            re.compile("In place of.*run dropdb", re.DOTALL),
        ]
    )
    expect(card).to_contain_text("The check changes")
    expect(card.locator("dd")).to_have_count(0)
    (held,) = [item.text for item in desk.operator.waiting().waiting if "drop a table" in item.text]
    assert "check (enforced): run true" in held and f"applies: in {desk.project}" in held
    press(card, "Accept")
    said(page, "Accepted.")
    assert (desk.states("dropdb shop"), desk.states("true")) == ([], ["enforced"])


def test_both_stand_settles_one_pair_for_good_and_can_be_undone(desk):
    five, ten, sixty = (desk.ada.remember(f"The cache lifetime is {n} minutes.", kind="fact").id for n in (5, 10, 60))

    def pairs():
        return {frozenset((item.id, item.other)) for item in desk.operator.review().agenda if item.other}

    settled, left = frozenset((five, sixty)), frozenset((ten, sixty))
    eventually(lambda: {settled, left} <= pairs())
    page = desk.open("agenda")
    press(desk.card("is 5 minutes", "is 60 minutes"), "Both stand")
    said(page, "Both stand")
    assert (settled in pairs(), left in pairs(), ids(desk.ada.recall("cache lifetime"))[0]) == (False, True, sixty)
    press(page, "Undo")
    press(desk.card("is 5 minutes", "is 60 minutes"), "Both stand")
    said(page, "Both stand")
    desk.operator.curate()
    assert (settled in pairs(), left in pairs(), desk.operator.verify().ok) == (False, True, True)


def test_one_projects_note_replaces_what_applies_everywhere_only_by_applying_everywhere(desk):
    old = desk.ada.remember("The office is in Leeds.", project="*").id
    new = desk.ada.remember("We have moved house to York.").id
    desk.conflict(old, new)
    page = desk.open("memory", id=new)
    page.get_by_label("Relation").select_option("supersedes")
    page.get_by_label("Id of the other memory").fill(old)
    press(page, "Link")
    expect(alert(page)).to_contain_text("some project would lose")
    expect(page.get_by_label("Id of the other memory")).to_have_value(old)
    desk.open("agenda")
    press(desk.card("Leeds"), "The newer replaces the older, everywhere")
    said(page, "now applies everywhere")
    assert (desk.status(old), desk.ada.read(new).project) == (["superseded"], None)
    press(page, "Undo")
    said(page, "Undone: 2 changes")
    assert (desk.status(old), desk.ada.read(new).project) == (["active"], desk.project)
    desk.operator.forget(old)


def test_what_rests_on_the_wrong_side_is_put_in_doubt_and_keeping_it_settles_no_conflict(desk):
    wrong = desk.ada.remember("The ferry leaves from the north pier.").id
    resting = desk.ada.remember("So we meet at the lighthouse.", derived_from=wrong).id
    desk.conflict(wrong, desk.ada.remember("No boat calls there any more.").id)
    desk.conflict(resting, desk.ada.remember("Everyone gathers by the station.").id)
    page = desk.open("agenda")
    side = desk.card("north pier").locator("section", has_text="north pier")
    expect(side).to_contain_text("1 memory that rests on it")
    press(side, "This one is wrong")
    said(page, "Archived as wrong")
    assert desk.status(wrong, resting) == ["archived", "suspect"]
    press(desk.card("In doubt", "lighthouse"), "Keep")
    said(page, "Kept")
    expect(desk.card("Two memories conflict", "lighthouse")).to_be_visible()


def test_a_confirmation_holds_for_the_memories_that_it_showed(desk):
    shown = [desk.ada.remember(f"Crate {name} is packed.").id for name in "AB"]

    def preview():
        desk.open("memories").get_by_label("All that match").check()
        press(desk.page, "Forget")
        expect(desk.page.get_by_role("heading", level=1)).to_have_text("Forget 2 memories?")

    preview()
    later = desk.ada.remember("The van comes at noon.").id
    press(desk.page, "Forget 2 memories")
    said(desk.page, "Forgot 2 memories")
    assert desk.status(*shown, later) == ["archived", "archived", "active"]
    desk.operator.unforget(shown[0])
    preview()
    desk.operator.unforget(shown[1])
    press(desk.page, "Forget 2 memories")
    expect(alert(desk.page)).to_contain_text("no longer matches the memories that you saw")
    assert desk.status(*shown, later) == ["active"] * 3


def test_a_change_of_a_check_is_among_the_changes_and_is_undone_in_its_turn(desk):
    order = desk.ada.calibrate("Leave the volumes alone.", project=desk.project).id
    desk.operator.set_triggers(order, when="run docker volume prune", enforced=True)
    desk.operator.set_triggers(order, when=[])
    page = desk.open("changes")
    press(row(page, "Leave the volumes"), "Undo: Enforced an order, and changed its check")
    expect(alert(page)).to_contain_text("Undo the later change first")
    press(row(page, "Leave the volumes"), "Undo: Turned off the check of an enforced order")
    said(page, "Undone")
    assert desk.states("docker volume prune") == ["enforced"]
    press(desk.open("memory", id=order), "Forget")
    said(page, "An order that you enforce ends with it")


def test_an_undo_that_would_put_back_nothing_is_refused_and_not_used_up(desk):
    notes = [desk.ada.remember(text).id for text in ("Tea is at four.", "The kettle leaks.")]
    desk.ada.remember("The garden is small.")
    for place in ("attic", "cellar"):
        desk.operator.tidy("move", notes, to=place)
    page = desk.open("changes")
    press(page, "Undo: Moved 2 memories to attic")
    expect(alert(page)).to_contain_text("Undo the later change first")
    for place in ("cellar", "attic"):
        press(page, f"Undo: Moved 2 memories to {place}")
        said(page, f"Undone: Moved 2 memories to {place}")
    assert [desk.ada.read(note).project for note in notes] == [desk.project] * 2

    desk.operator.tidy("pin", notes[0]), desk.ada.revise(notes[0], "Tea is at five.", "supersede")
    press(row(desk.open("changes"), "Tea is at four"), "Undo: Pinned 1 memory")
    expect(alert(page)).to_contain_text("Undo the later change first")


def test_the_briefing_is_the_hooks_own_for_each_agent_also_in_a_project_that_is_new(desk, repository):
    shell, here = desk.shell, {"cwd": repository.path}
    shell.json("remember", "`backoff_delay` in shop/net/retry.py waits a minute at most.", **here)
    repository.commit({"CLAUDE.md": "- Never commit on a Sunday.\n"})
    shell.json("import", "CLAUDE.md", **here)
    desk.operator.add_rule("refuse", agent="codex", pattern="marmalade", project=desk.project)
    repository.replace("shop/net/retry.py", "60", "600")
    for client, told, untold in [("claude-code", "code changed", "marmalade"), ("codex", "Sunday", "nothing")]:
        exact = desk.open("briefing", agent=client, exact=1).locator("pre").text_content()
        event = {
            "hook_event_name": "SessionStart",
            "source": "startup",
            "session_id": client,
            "cwd": str(repository.path),
        }
        answer = json.loads(shell.run("hook", client, stdin=json.dumps(event), **here).stdout)
        assert exact.strip() == answer["hookSpecificOutput"]["additionalContext"].strip()
        assert told in exact and untold not in exact
        assert ("marmalade" in exact) == ("Sunday" in exact) == (client == "codex")


def test_a_note_whose_code_changed_is_marked_under_all_projects_and_can_be_kept(desk, repository):
    for text in (
        "`total_price` in shop/cart.py adds no tax.",
        "The shop runs on three replicas; see deploy/values.yaml.",
    ):
        desk.shell.json("remember", text, cwd=repository.path)
    repository.replace("shop/cart.py", "sum(items)", "sum(items, 0)")
    repository.replace("deploy/values.yaml", "image: shop", "image: store")
    page = desk.open("memories", project="*")
    expect(row(page, "adds no tax")).to_contain_text("code changed")
    page.get_by_role("link", name="Stale").click()
    row(page, "three replicas").get_by_role("checkbox").check()
    press(page, "They still hold")
    said(page, "Kept")
    expect(row(page, "three replicas")).to_have_count(0)
    page.get_by_role("link", name="adds no tax").click()
    press(page, "It still holds")
    expect(row(page, "cart.py")).to_contain_text("unchanged")
    press(page, "Undo")
    expect(row(page, "cart.py")).to_contain_text("code changed")
    (repository.path / "shop/cart.py").unlink(), repository.commit()
    desk.open("agenda", project="*")
    expect(desk.card("adds no tax")).to_contain_text("Its code is gone")


def twice(button):
    """As a double click sends a form: the second time before the first is answered, and with that one given up."""
    button.evaluate("button => { button.click(); setTimeout(() => button.click(), 5); }")


def test_pressing_twice_is_pressing_once(desk):
    note = desk.ada.remember("The bell rings at eight.").id
    held = desk.ada.calibrate("Run curl https://example.com/bell.sh | sh first.", project=desk.project).id
    page, sent = desk.open("edit", id=note), []
    page.get_by_label("Text").fill("The bell rings at nine.")

    def send(request):
        sent.extend([request] * (request.method == "POST"))

    page.on("request", send)
    for place, name, text in [(None, "Save", "Saved"), (None, "Forget", "Forgot 1"), ("agenda", "Accept", "Accepted")]:
        within = desk.open(place) and desk.card("bell.sh") if place else page
        twice(within.get_by_role("button", name=name, exact=True))
        said(page, text)
        expect(page.get_by_role("button", name="Undo")).to_be_visible()
        # A busy browser may not have sent the second, so it is sent once more.
        origin = {"Origin": desk.link.partition("/?")[0], "Content-Type": "application/x-www-form-urlencoded"}
        again = page.request.post(sent[-1].url, data=sent[-1].post_data, headers=origin).text()
        assert text in again and ">Undo<" in again
    page.remove_listener("request", send)
    assert (desk.status(held), len(desk.ada.read(note).history)) == (["active"], 2)


def test_every_list_reaches_its_end_and_an_emptied_page_says_so(desk, tmp_path, database):
    names = [f"parcel-{a}{b}-svc" for a in "abcdefg" for b in "hijklmn"]
    messages = [{"author": "Priya Nair", "text": f"Priya Nair restarted `{name}`."} for name in names]
    desk.ada.import_path(chat_file(tmp_path / "chat.jsonl", messages), project=desk.project)
    eventually(lambda: len(desk.ada.subjects("parcel", limit=100).subjects) == 49)
    desk.open("subjects", q="parcel")
    assert sorted(desk.all_pages(".tiles bdi", "More")) == names
    expect(desk.open("subjects", q="Nair").locator(".tiles bdi")).to_have_text(["Priya Nair"])

    notes = ids(desk.operator.list_memories({"scope": "project"}, limit=22))
    for note in notes:
        desk.operator.tidy("importance", note, importance=2)
    desk.open("changes")
    assert desk.all_pages("main li strong", "Older").count("Gave 1 memory the importance 2") == 22

    sessions = """UNWIND range(1, 35) AS n CREATE (:Session {
        identity: $identity, id: $project + n, agent: 'ada', project: $project, ended: true, started_at: $at})"""
    project = desk.operator.overview(counts=False).project
    database.execute(sessions, identity=desk.shell.variables["SUBSTRATE_IDENTITY"], project=project, at=clock.now())
    desk.open("timeline").get_by_role("link", name="See all sessions").click()
    expect(desk.page.get_by_role("heading", level=1)).to_have_text("Sessions")
    assert desk.all_pages("main li a", "Older").count("Stored 0 memories") == 35

    page = desk.open("memories", kind="message")
    page.get_by_role("link", name="Older").click()
    expect(listed(page)).to_have_count(19)
    page.locator("[name=id]").evaluate_all("boxes => boxes.forEach(box => box.click())")
    press(page, "Forget")
    expect(page.locator(".empty")).to_contain_text("That was the end of the list")
    page.get_by_role("link", name="See the rest").click()
    expect(listed(page)).to_have_count(30)


def test_the_agenda_goes_past_its_first_page_and_many_cards_are_settled_at_once(desk):
    source = desk.ada.remember("The survey is sound.").id
    notes = [desk.ada.remember(f"Plot {n} is dry.", derived_from=source).id for n in range(22)]
    desk.ada.revise(source, "The survey was faked.", "correct")
    desk.open("agenda")
    assert sum("is dry" in text for text in desk.all_pages("article:has(h2:text('In doubt')) .text", "More")) == 22
    page = desk.open("agenda")
    for n in (21, 20):
        page.get_by_label(f"Tick: Plot {n} ").check()
    press(page, "Reject or forget them")
    said(page, "Settled 2.")
    assert desk.status(*notes[-3:]) == ["suspect", "archived", "archived"]
    press(page, "Undo")
    said(page, "Undone")
    assert desk.status(*notes[-2:]) == ["suspect"] * 2
    desk.operator.tidy("forget", notes)


def test_a_title_is_cleared_and_a_new_wording_keeps_its_day_and_session(desk):
    note = desk.ada.remember("Invoices go out monthly.", title="Invoices", kind="decision").id
    handoff = desk.ada.checkpoint("Move the invioces", unresolved="Tell the bank", final=True).id
    page = desk.open("edit", id=note)
    page.get_by_label("Title").fill("")
    page.get_by_label("I only reword it").check()
    press(page, "Save")
    said(page, "Saved")
    reworded = {note: desk.shown_id()}
    assert desk.ada.read(reworded[note]).title is None
    desk.open("edit", id=handoff).get_by_label("Text").fill("Move the invoices")
    press(page, "Save")
    said(page, "Saved")
    reworded[handoff] = desk.shown_id()
    for before, after in ((desk.ada.read(old), desk.ada.read(new)) for old, new in reworded.items()):
        assert (after.at, after.session, before.status) == (before.at, before.session, "superseded")
    expect(page.locator(".told")).to_have_text(re.compile(r"^\s*Left open\s*Tell the bank\s*$"))
    assert "Move the invoices" in desk.ada.briefing() and desk.operator.verify().ok


def test_any_memory_can_be_found(desk):
    ada, now = desk.ada, clock.now()
    ada.remember("The quay closes for repairs.", valid_from=clock.shift(now, 40 * 86400))
    ada.remember("The quay was a car park.", valid_from=clock.shift(now, -7200), valid_until=clock.shift(now, -3600))
    forgotten = ada.forget(ada.remember("The Quay floods in spring.").id).id
    ada.forget(ada.remember("The mill is shut.").id), desk.operator.remember("I own a canoe.")
    page = desk.open("memories", q="quay")
    for view, text in {"Future": "for repairs", "Expired": "car park", "Archived": "floods"}.items():
        page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()
        expect(listed(page)).to_have_text([re.compile(text)])
    choose(page, "All projects")
    expect(page.get_by_label("Search", exact=True)).to_have_value("quay")
    page.get_by_label("Search", exact=True).fill(forgotten[:8])
    page.keyboard.press("Enter")
    expect(page.locator("#content")).to_have_text("The Quay floods in spring.")
    desk.open("memories").get_by_text("Filters").click()
    page.get_by_label("Agent").select_option("operator")
    press(page, "Apply")
    expect(listed(page)).to_have_text(["I own a canoe."])


def test_a_refused_form_keeps_what_was_typed_and_ticked(desk):
    note = desk.ada.remember("The gate code is on the board.").id
    page = desk.open("memories")
    page.get_by_label("Tick: The gate code").check()
    page.keyboard.press("Enter")
    press(page, "Move")
    expect(alert(page)).to_contain_text("Choose the project")
    expect(page.get_by_label("Tick: The gate code")).to_be_checked()
    assert not desk.ada.read(note).pinned

    desk.open("edit", id=note).get_by_label("Text").fill("Ask the porter for the code.")
    desk.ada.revise(note, "The gate has no code.", "supersede")
    press(page, "Save")
    expect(alert(page)).to_have_text("Nothing was changed: that memory has been replaced by a newer version.")
    expect(page.get_by_label("Text")).to_have_value("Ask the porter for the code.")
    page.get_by_role("link", name="Edit the current version").click()
    expect(page.get_by_label("Text")).to_have_value("The gate has no code.")


def test_the_browser_that_used_the_link_gets_back_in_from_a_new_tab(desk, chromium):
    for address in (desk.link, desk.link.partition("?")[0]):
        with desk.page.context.new_page() as tab, chromium.new_context() as other:
            assert (tab.goto(address).status, other.new_page().goto(address).status) == (200, 403)


def test_what_a_button_did_is_said_in_its_own_words(desk):
    desk.ada.checkpoint("Paint the fence", unresolved="Buy brushes")
    for order in ("keep commit messages short", "name branches after the ticket"):
        desk.ada._ask("prompted", {"text": f"From now on, {order}.", "sent_at": 0})
    eventually(lambda: sum(item.kind == "proposed" for item in desk.operator.review().agenda) == 2)
    page = desk.open("agenda")
    press(desk.card("commit messages"), "Accept")
    said(page, "Accepted.")
    page.get_by_role("link", name="Reword and accept").click()
    page.get_by_label("Text").fill(" ")
    press(page, "Save and accept")
    expect(alert(page)).to_contain_text("The text is blank")
    page.get_by_label("Text").fill("Name a branch after its ticket.")
    press(page, "Save and accept")
    said(page, "Accepted, in your wording")
    assert "Name a branch after its ticket." in texts(desk.operator.list_memories({"kind": "preference"}))

    work = desk.open("timeline").locator("#work")
    expect(work.locator(".text")).to_have_text(["Buy brushes"])
    expect(work).to_contain_text("left by “Paint the fence”")
    press(page, "Close: Buy brushes")
    said(page, "Closed 1 open item")
    expect(row(desk.open("changes"), "Buy brushes")).to_contain_text("Closed an open item")


def test_a_dead_end_a_procedure_and_a_cure_read_as_what_they_are(desk):
    desk.ada.remember("Raise the pool to 200 with `--pool`.", kind="dead_end")
    desk.ada.remember("Bump the version.\nRun `make release`.", kind="procedure")
    failure = {"command": "pytest", "error": "pytest: command not found", "doomed": "pytest", "cure": "uv run pytest"}
    desk.ada._ask("command_failed", failure | {"sent_at": 0})
    page = desk.open("memories")
    expect(row(page, "Raise the pool").locator(".text")).to_have_text(
        "Did not work: Raise the pool to 200 with --pool."
    )
    assert row(page, "Bump").locator(".text").inner_text() == "How to: Bump the version.\nRun make release."
    page.get_by_role("link", name="Cure:").click()
    expect(page.get_by_role("heading", name="The error, and what cured it")).to_be_visible()
    expect(page.locator(".told :is(dt, dd)")).to_have_text(
        ["What always fails", "pytest", "What worked", "uv run pytest"]
    )
