import json

import pytest

from substrate.imports.read.records import read_time
from substrate.language.embedder import Embedder
from tests.import_samples import counts
from tests.support import chat_file, refused, texts

CHAT = [
    {"thread": "standup", "author": "Mira", "at": "2024-03-04T09:30:00Z", "text": "When do we ship?", "ref": "m1"},
    {"thread": "standup", "author": "José", "at": "2024-03-04T09:31:00Z", "text": "Friday, après lunch.", "ref": "m2"},
    {"thread": "lunch", "author": "Mira", "at": "2024-03-05T12:00:00Z", "text": "Noodles again.", "ref": "m1"},
]


def test_messages_keep_their_author_time_and_ref_and_bring_their_neighbours(ada, tmp_path):
    assert counts(ada.import_path(chat_file(tmp_path / "chat.jsonl", CHAT))) == (3, 3, 0, 0)
    found = {result.text: result for result in ada.recall("ship", limit=2).results}
    answer = found["Friday, après lunch."]
    assert (answer.ref, answer.at, answer.title) == ("m2", "2024-03-04T09:31:00Z", "from José")
    read = ada.read(answer.id)
    assert (read.origin, read.project, [link.relation for link in read.links]) == ("import", None, ["follows"])
    assert ada.verify().ok


def test_importing_again_adds_nothing_and_a_change_supersedes_only_itself(ada, tmp_path):
    path = chat_file(tmp_path / "chat.jsonl", CHAT)
    ada.import_path(path)
    assert counts(ada.import_path(path)) == (3, 0, 3, 0)
    assert counts(ada.import_path(chat_file(tmp_path / "moved.jsonl", CHAT))) == (3, 0, 3, 0)
    assert counts(ada.import_path(chat_file(path, [*CHAT[:2], CHAT[2] | {"text": "Soup."}]))) == (3, 1, 2, 0)
    assert texts(ada.recall()) == ["Soup.", "Friday, après lunch.", "When do we ship?"]


def test_the_same_words_twice_are_two_messages_and_so_are_the_same_refs_in_two_files(ada, tmp_path):
    path = chat_file(tmp_path / "a.jsonl", [{"text": "ok"}, {"text": "ok"}, {"text": "one", "ref": 1}])
    assert [ada.import_path(path).stored for _ in range(2)] == [3, 0]
    ada.import_path(chat_file(tmp_path / "b.jsonl", [{"text": "two", "ref": 1}]))
    assert sorted(texts(ada.recall())) == ["ok", "ok", "one", "two"]


@pytest.mark.parametrize("field", ["ref", "thread", "author"])
def test_an_id_that_a_data_frame_gave_a_point_is_the_same_id(ada, tmp_path, field):
    paths = (chat_file(tmp_path / "chat.jsonl", [{"text": "Seven.", field: number}]) for number in (7, 7.0))
    assert [ada.import_path(path).stored for path in paths] == [1, 0]


def test_a_thread_stays_one_chain_across_batches(world, ada, tmp_path):
    ada.import_path(chat_file(tmp_path / "long.jsonl", [{"thread": "t", "text": f"turn {n}"} for n in range(300)]))
    assert world.cypher(
        "MATCH (m:Note {identity: $identity}) RETURN [count(DISTINCT m.thread_id), max(m.position)]"
    ) == [[1, 299]]


def test_each_bad_line_is_named_and_the_counts_add_up(ada, tmp_path):
    good = json.dumps({"text": "Kept.", "ref": "a", "id": {"nested": [1]}, "identity": "other"})
    lines = [good, "{broken", "[1]", '{"text": " "}', '{"text": "x", "at": "03/04/2024"}', good, "[" * 100_000]
    (tmp_path / "chat.jsonl").write_text("\n".join(lines))
    reply = ada.import_path(tmp_path / "chat.jsonl")
    assert counts(reply) == (7, 1, 0, 6)
    assert [rejection.place for rejection in reply.rejections] == [f"line {n}" for n in range(2, 8)]
    assert "more than one day" in reply.rejections[3].cause
    metadata = ada.read(ada.recall().results[0].id).details["metadata"]
    assert json.loads(metadata) == {"id": {"nested": [1]}, "identity": "other"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_as_people_save_it_reads_the_same(ada, tmp_path, encoding):
    lines = [json.dumps({name.title(): value for name, value in m.items()}, ensure_ascii=False) for m in CHAT]
    (tmp_path / "chat.jsonl").write_bytes("\r\n\r\n".join(lines).encode(encoding))
    ada.import_path(tmp_path / "chat.jsonl")
    assert texts(ada.recall()) == [message["text"] for message in reversed(CHAT)]


@pytest.mark.parametrize(
    "spelling",
    [1709544600, "1709544600000", "4 March 2024 9:30 am", "2024/03/04 09:30", "Mon, 04 Mar 2024 10:30:00 +0100"],
)
def test_other_spellings_of_a_time(spelling):
    assert read_time(spelling) == "2024-03-04T09:30:00.000000Z"


def test_a_file_that_cannot_be_imported_is_an_error(ada, tmp_path):
    (tmp_path / "notes.bin").write_bytes(b"\x89PNG\r\n just bytes")
    with refused("UNKNOWN_FORMAT"):
        ada.import_path(tmp_path / "notes.bin")
    with refused("BAD_FILE"):
        ada.import_path(tmp_path / "missing.jsonl")


def test_a_broken_embedder_does_not_fail_an_import(world, ada, tmp_path):
    world.engine.embedder = Embedder("broken")
    world.engine.embedder.state = "failed"
    assert ada.import_path(chat_file(tmp_path / "chat.jsonl", CHAT)).stored == 3
    assert texts(ada.recall("noodles")) == ["Noodles again."]
