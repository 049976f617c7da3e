"""Chunks carry the version of the code that made them, and the default models are pinned."""

import uuid
from importlib.metadata import version

import huggingface_hub
import pytest

from substrate.home.settings import DEFAULT_EMBEDDER
from substrate.language.embedder import Embedder
from substrate.search import indexing
from tests.support import chat_file, eventually, ids

CHUNKS = "MATCH (c:Chunk {identity: $identity}) "
UNVERSIONED = CHUNKS + "REMOVE c.made_by"
VECTORS = CHUNKS + "RETURN [c.digest, c.embedder, c.embedding, c.unseen, c.settled] ORDER BY c.digest"
GUIDE = "# Boats\nThe kayak hangs in the shed.\n\n# Music\nThe cello stands in the hall.\n\nIts bow needs new hair."


@pytest.fixture
def embedded(world, monkeypatch):
    """The texts that are put to the embedder."""
    texts, documents = [], world.engine.embedder.documents
    monkeypatch.setattr(world.engine.embedder, "documents", lambda given: texts.extend(given) or documents(given))
    return texts


def old_stems(patch):
    patch.setattr(indexing, "index_terms", lambda text: text.lower().split())


def old_cues(patch):
    patch.setattr(indexing, "read_cues", lambda _, whole: 15)


@pytest.mark.parametrize("older", [old_stems, old_cues, lambda _: None], ids=["stems", "cues", "the same"])
def test_old_chunks_are_no_alarm_and_are_remade_with_their_vectors(world, ada, older, embedded, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        older(patch)
        guide = ada.remember(GUIDE).id
        for author, text in (("Mira", "Tell Jon that the lamps arrived."), ("Jon", "Thanks.")):
            ada.import_path(chat_file(tmp_path / f"{author}.jsonl", [{"text": text, "author": author}]))
    world.cypher(UNVERSIONED)
    assert ada.verify().ok
    assert ids(ada.explain("a musical instrument", signals=["vector"]))[0] == guide
    before = world.cypher(VECTORS)
    embedded.clear()
    ada.reindex()
    assert (embedded, world.cypher(VECTORS), ada.verify().ok) == ([], before, True)
    assert world.cypher(CHUNKS + "RETURN DISTINCT c.made_by") == [indexing.MADE_BY]
    assert ids(ada.explain("hanging", signals=["text"])) == [guide]
    assert ids(ada.explain("a musical instrument", signals=["vector"]))[0] == guide
    world.cypher(CHUNKS + "SET c.terms = ' pink '")
    assert not ada.verify().ok


def test_when_boundaries_move_only_the_changed_text_is_embedded(world, ada, embedded):
    cut = indexing.cut

    def finer(memory, most=None):
        first, second = cut(memory)
        middle = memory.content.index("Its bow")
        halves = [second._replace(end=middle, text="The cello"), second._replace(start=middle, text="Its bow")]
        return [first, *halves]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexing, "cut", finer)
        guide = ada.remember(GUIDE).id
    world.cypher(CHUNKS + "SET c.made_by = 'another version'")
    assert (ada.verify().ok, ids(ada.recall("a musical instrument"))) == (True, [guide])
    embedded.clear()
    ada.reindex()
    assert ["cello" in text and "bow" in text for text in embedded] == [True]
    found = world.cypher(CHUNKS + "RETURN [c.index, c.embedding IS NOT NULL, c.unseen] ORDER BY c.index")
    assert found == [[0, True, True], [1, True, None]]
    assert (ada.verify().ok, ids(ada.explain("a musical instrument", signals=["vector"]))) == (True, [guide])


@pytest.mark.parametrize(
    "edit",
    [
        UNVERSIONED + " SET c.kind = 'tattoo'",
        UNVERSIONED + " WITH c WHERE c.index = 0 DETACH DELETE c",
        CHUNKS + "WHERE c.index = 0 REMOVE c.made_by SET c.terms = ' pink '",
    ],
)
def test_an_old_chunk_is_still_checked_in_outline(world, ada, edit):
    ada.remember(GUIDE)
    world.cypher(edit)
    assert not ada.verify().ok


def test_the_version_names_the_libraries_that_shape_a_chunk(world, ada):
    ada.remember("The walrus is grey.")
    (made_by,) = world.cypher(CHUNKS + "RETURN coalesce(c.made_by, '')")
    assert {f"{name}/{version(name)}" for name in ("pystemmer", "markdown-it-py")} <= set(made_by.split())


def test_a_service_remakes_old_chunks_unasked(fresh_shell, external, database):
    identity = f"000-{uuid.uuid4().hex}"
    shell = fresh_shell.but(**external, SUBSTRATE_EMBEDDER="off", SUBSTRATE_IDENTITY=identity)
    shell.json("remember", "The walruses are sleeping.")
    shell.json("down")
    database.execute(UNVERSIONED + " SET c.terms = ' old stems '", identity=identity)
    assert shell.json("verify")["ok"]
    eventually(lambda: "walrus" in database.execute(CHUNKS + "RETURN c.terms", identity=identity)[0])
    assert shell.json("verify")["ok"]


def test_the_default_embedder_is_fetched_at_a_commit_and_only_when_it_is_not_cached(embedder, monkeypatch, tmp_path):
    asked = []

    def download(repository, file, revision="main", **_):
        asked.append(revision)
        raise OSError("no network")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    cached, fresh = Embedder(DEFAULT_EMBEDDER), Embedder(DEFAULT_EMBEDDER)
    cached.load()
    assert (cached.ready, asked) == (True, [])
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    fresh.load()
    assert [len(revision) for revision in asked] == [40]
