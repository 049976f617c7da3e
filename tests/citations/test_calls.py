"""Citations as an agent meets them."""

import pytest

from substrate.citations.marks import marked_page
from tests.citations.repository import Repository
from tests.support import tool

FILE = "shop/net/retry.py"
CAPPED = f"backoff_delay() in {FILE} caps the wait between attempts at a minute."


@pytest.fixture
def ada(world, repository):
    return world.agent()


def marks(reply):
    return [result.model_dump(include={"code", "moved_to", "branch"}, exclude_none=True) for result in reply.results]


def stored_blind(agent, text, **arguments):
    """As a release with no citations stored it."""
    return agent._client.call("remember", {"content": text, **arguments}, agent._caller)["id"]


def test_recall_read_and_the_briefing_mark_a_note_and_change_nothing(ada, operator, repository):
    note = ada.remember(CAPPED).id
    events = operator.verify().events
    assert marks(ada.recall("wait between attempts")) == [{}]
    repository.git("mv", FILE, "shop/again.py")
    assert marks(ada.recall("wait between attempts")) == [{"code": "moved", "moved_to": "shop/again.py"}]
    assert f", code moved to shop/again.py] {CAPPED}" in ada.briefing()
    repository.replace("shop/again.py", "60", "90")
    view = ada.read(note[:8])
    assert (view.code, [(code.path, code.symbol, code.code) for code in view.cites]) == (
        "changed",
        [(FILE, "backoff_delay", "changed")],
    )
    assert (
        [r.id for r in ada.list_memories({"only": "stale"}).results],
        operator.verify().events,
        operator.verify().ok,
    ) == ([note], events, True)


def test_what_is_gone_ranks_lower_and_waits_on_the_agenda_until_it_is_kept(ada, repository):
    gone, other = ada.remember(CAPPED).id, ada.remember("The wait between attempts at payment annoys customers.").id
    query = "what caps the wait between attempts at a minute"
    assert ada.recall(query, limit=1).results[0].id == gone
    repository.replace(FILE, "backoff_delay", "pause")
    assert [result.id for result in ada.recall(query, limit=1).results] == [other]
    assert marks(ada.recall(query)) == [{}, {"code": "gone"}]
    assert [(item.id, item.kind) for item in ada.review().agenda] == [(gone, "gone")]
    ada.review(gone, "keep")
    assert (marks(ada.recall(query)), ada.review().agenda) == ([{}, {}], [])


def test_keeping_a_note_takes_its_fingerprint_again_each_time(ada, operator, repository):
    note = ada.remember(CAPPED).id
    repository.git("mv", FILE, "shop/again.py")
    for old, new in (("60", "61"), ("61", "62")):
        repository.replace("shop/again.py", old, new)
        assert ada.read(note).code == "changed"
        ada.review(note, "keep")
        assert [code.as_json() for code in ada.read(note).cites] == [
            {"path": "shop/again.py", "symbol": "backoff_delay"}
        ]
    assert operator.verify().ok


def test_a_revision_cites_the_code_as_it_is_now_and_keeps_the_files_that_were_given(ada, repository):
    note = ada.remember("Three copies run.", files=["deploy/values.yaml"]).id
    repository.replace("deploy/values.yaml", "3", "4")
    revised = ada.read(ada.revise(note, "Four copies run, for total_price().", mode="supersede").id)
    assert (ada.read(note).code, revised.code) == ("changed", None)
    assert [code.path for code in revised.cites] == ["deploy/values.yaml", "shop/cart.py"]


def test_a_file_that_is_not_there_is_warned_of_and_the_note_is_stored(ada):
    reply = ada.remember("It is planned.", files=["shop/next.py", "../elsewhere.py", "deploy"])
    assert reply.warnings[0].endswith("shop/next.py, ../elsewhere.py.")
    assert marks(ada.recall(file="shop/next.py")) == marks(ada.recall(file="deploy")) == [{}]


def test_a_files_notes_are_found_under_its_old_and_its_new_name(world, ada, repository, monkeypatch):
    note = ada.remember("`backoff_delay` caps the wait.").id
    ada.remember("total_price() adds no tax.")
    repository.git("mv", FILE, "shop/again.py")
    repository.commit()
    monkeypatch.chdir("shop")
    for file in ("shop/again.py", "again.py", str(repository.path / "shop/again.py"), FILE, "retry.py"):
        assert [result.id for result in world.agent().recall(file=file).results] == [note], file


def test_a_note_is_labelled_with_its_branch_until_that_is_merged(ada, repository):
    repository.git("checkout", "-b", "spike")
    repository.commit({"shop/h3.py": "PORT = 443\n"})
    ada.remember("shop/h3.py holds the HTTP/3 transport.")
    assert marks(ada.recall()) == [{}]
    repository.git("checkout", "main")
    assert marks(ada.recall()) == [{"code": "gone", "branch": "spike"}]
    assert "code gone, on branch spike]" in ada.briefing()
    assert ada.review().agenda == []
    repository.git("merge", "--no-ff", "spike")
    assert marks(ada.recall()) == [{}]


def test_recall_is_as_ever_outside_a_repository_in_a_shallow_clone_detached_or_without_git(
    world, ada, repository, monkeypatch
):
    repository.git("checkout", "-b", "spike")
    repository.commit()
    note = ada.remember(CAPPED).id
    repository.git("checkout", "main")
    repository.git("clone", "--depth=1", repository.path.as_uri(), "../clone")
    Repository(repository.path.with_name("clone")).git("remote", "set-url", "origin", "https://example.com/team/shop")

    def recalled_in(folder, **options):
        monkeypatch.chdir(folder)
        reply = world.agent(**options).recall("wait between attempts")
        return [result.id for result in reply.results], marks(reply)

    assert recalled_in(repository.path.with_name("clone")) == ([note], [{}])
    assert recalled_in(repository.path.parent, project="shop") == ([note], [{}])
    repository.git("checkout", "--detach")
    assert recalled_in(repository.path) == ([note], [{}])
    repository.git("checkout", "main")
    monkeypatch.setenv("PATH", "")
    assert recalled_in(repository.path) == ([note], [{}])


def test_old_notes_get_their_fingerprints_from_the_commit_of_their_date(ada, operator, repository):
    repository.replace(FILE, "60", "90")
    repository.commit(date="2024-06-01T12:00:00Z")
    dates = {"2023-05-01": None, "2024-02-01": "changed", "2024-07-01": None}
    notes = {stored_blind(ada, f"{CAPPED} ({date})", valid_from=date): code for date, code in dates.items()}
    events = operator.verify().events
    assert {result.id: result.code for result in ada.recall().results} == notes
    assert [bool(ada.read(note).cites) for note in notes] == [False, True, True]
    assert (operator.verify().events, operator.verify().ok) == (events, True)


def test_an_old_note_on_uncommitted_work_is_not_taken_for_stale(world, ada, repository):
    repository.replace(FILE, "60", "90")
    world.wait(hours=1)
    note = stored_blind(ada, "`backoff_delay` caps the wait at 90 s.")
    assert [(result.id, result.code) for result in ada.recall(file=FILE).results] == [(note, None)]


def test_erasure_takes_citations_traces_and_what_the_home_keeps(world, ada, repository):
    notes = [ada.remember(CAPPED).id, stored_blind(ada, "total_price() adds no tax.")]
    repository.replace(FILE, "60", "90")
    assert [len(ada.read(note).cites) for note in notes] == [1, 1]
    operator = world.operator()
    for note in notes:
        operator.erase(note, confirm=True)
    assert world.cypher("MATCH (c:Citation|Trace {identity: $identity}) RETURN c") == []
    assert list(world.engine.home.path.glob("cit*/**/*.json")) == []
    assert operator.verify().ok


def test_marks_never_take_a_briefing_past_its_budget():
    page = "## Calibrations\n- [aaaaaaaa recorded] Order.\n\n"
    page += "## Notes\n- [bbbbbbbb fact] One [x], at some length.\n- [cccccccc fact] Two.\n\nLeft out: 1 note. Ask.\n"
    found = {"a" * 16: {"code": "changed"}, "b" * 16: {"code": "gone"}, "c" * 16: {"branch": "x] - [y"}}
    assert "- [cccccccc fact, on branch x__-__y] Two." in marked_page(page, found, 1000)
    tight = marked_page(page, found, len(page) + 25)
    assert len(tight) <= len(page) + 25
    assert "code changed] Order." in tight and "Two." in tight and "One" not in tight
    assert tight.endswith("Left out: 2 notes. Ask.\n")


@pytest.mark.anyio
async def test_the_mcp_server_cites_and_marks(shell, repository):
    async with shell.mcp() as client:
        await tool(client, "remember", content="Three copies run.", files="deploy/values.yaml")
        repository.replace("deploy/values.yaml", "3", "4")
        assert [result["code"] for result in (await tool(client, "recall"))["results"]] == ["changed"]
