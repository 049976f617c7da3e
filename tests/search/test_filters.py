import pytest

from substrate.search import candidates, filters
from tests.support import chat_file, ids, refused, texts


@pytest.fixture(params=["listed", "too many to list"])
def either_way(request, monkeypatch):
    if request.param != "listed":
        monkeypatch.setattr(filters, "_FEW", 0)
        monkeypatch.setattr("substrate.tidying.listing._FEW_BY_A_FILTER", 0)


@pytest.mark.usefixtures("either_way")
def test_each_filter_finds_a_faint_match_behind_a_crowd_of_better_ones(world, ada, tmp_path):
    crowd = [{"thread": str(n), "text": f"The walrus colony, count {n}."} for n in range(90)]
    ada.import_path(chat_file(tmp_path / "crowd.jsonl", crowd))
    faint = "An arctic mammal with tusks is drawn by zoo/ice.py."
    world.agent("codex-mcp-client", session="s1").remember(faint, valid_from="2001-01-05T12:00:00Z")
    narrowings = [
        {"until": "2001-01-05"},
        {"since": "2001-01-05", "until": "2002"},
        {"agent": "Codex"},
        {"session": "s1"},
        {"file": "zoo/ice.py"},
        {"agent": "codex", "session": "s1", "file": "ice.py", "until": "yesterday", "kind": "note"},
    ]
    for narrowed in narrowings:
        assert texts(ada.recall("walrus colony", **narrowed)) == texts(ada.recall(**narrowed)) == [faint], narrowed
    for narrowed in ({"until": "2001-01-04"}, {"agent": "cod"}, {"session": "s"}, {"agent": "ada", "session": "s1"}):
        assert texts(ada.recall("walrus colony", **narrowed)) == texts(ada.recall(**narrowed)) == [], narrowed
    assert faint not in texts(ada.recall("arctic mammal with tusks", since="2001-01-06"))


@pytest.mark.usefixtures("either_way")
def test_a_filtered_listing_pages_to_its_end(ada):
    stored = [ada.remember(f"Day {day}.", valid_from=f"2020-03-0{day}").id for day in range(1, 6)]
    span = {"since": "2020-03-02", "until": "2020-03-04", "limit": 2}
    first = ada.recall(**span)
    second = ada.recall(**span, cursor=first.cursor)
    assert (ids(first) + ids(second), second.cursor) == (stored[3:0:-1], None)


def test_a_file_is_told_from_its_namesakes(ada):
    about_it = {
        ada.remember("Proxies are parsed in httpx/_utils.py.").id,
        ada.remember("Keep `_utils.py` small").id,
        ada.remember("See /home/dana/httpx/_utils.py:40").id,
        ada.checkpoint("Tidy up", files=["httpx/_utils.py"]).id,
    }
    for other in ("jinja2/_utils.py", "httpx/test_utils.py", "httpx/_utils.pyi", "the py utils of httpx"):
        ada.remember(f"This is about {other}.")
    assert set(ids(ada.recall(file="./httpx/_utils.py"))) == about_it
    for odd in ("/", "a(b[*.py", 'x" OR y\\E', "??"):
        assert ids(ada.recall(file=odd)) == []


def test_a_merged_memory_counts_for_each_of_its_authors(world, ada):
    sources = [world.agent(name).remember(f"The kiln is hot, says {name}.").id for name in ("bo", "cy")]
    merged = ada.consolidate(sources, "The kiln is hot.").id
    assert ids(ada.recall(agent="bo")) == ids(ada.recall("kiln", agent="cy")) == [merged]


def test_a_time_that_cannot_be_read_is_refused(ada):
    with refused("INVALID_ARGUMENT", "since 'soonish' is not a time"):
        ada.recall(since="soonish")


def test_a_result_names_a_project_and_an_agent_that_are_not_the_callers(world):
    here = world.agent("ada", project="httpx")
    here.remember("Tests run with scripts/test.")
    here.remember("Tests come first.", project="*")
    world.agent("bo", project="jinja2").remember("Tests run with tox.")
    for query in (None, "tests"):
        assert {r.text: (r.project, r.agent) for r in here.recall(query, project="*").results} == {
            "Tests run with scripts/test.": (None, None),
            "Tests come first.": (None, None),
            "Tests run with tox.": ("jinja2", "bo"),
        }


def test_a_tag_with_more_chunks_than_are_compared_still_gives_its_nearest(ada, monkeypatch):
    monkeypatch.setattr(candidates, "_COMPARED_OF_A_TAG", 1)
    ada.remember("The physician prescribed antibiotics.")
    for n in range(90):
        ada.remember(f"Invoice {n} was paid on time.", tags=["diary"])
    wanted = ada.remember("The physician prescribed rest for a week.", tags=["diary"]).id
    found = ada.explain("what did the doctor say?", tags=["diary"], signals=["vector"]).results
    assert found[0].id == wanted
    assert not [result for result in found if "antibiotics" in result.text]
