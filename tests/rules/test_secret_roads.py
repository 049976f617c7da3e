"""No road stores a secret."""

import json
import subprocess

import pytest

from tests.support import CALIBRATION, chat_file, refused, texts

PASSWORD = "Copperrocket107"
ADDRESS = f"postgres://app:{PASSWORD}@db/shop"


def everything(world):
    nodes = world.cypher("MATCH (n {identity: $identity}) RETURN properties(n)")
    links = world.cypher("MATCH ({identity: $identity})-[l]->() RETURN properties(l)")
    files = [file.read_text(errors="replace") for file in world.engine.home.path.rglob("*") if file.is_file()]
    return str([nodes, links, files]).lower()


def transcript(path, *turns):
    rows = (
        {"type": role, "uuid": f"{n:032}", "sessionId": "s" * 32, "timestamp": f"2026-03-04T09:{n:02}:00Z"}
        | {"message": {"role": role, "content": text}}
        for n, (role, text) in enumerate(turns)
    )
    return chat_file(path, rows)


def test_every_text_field_of_every_tool_has_its_secret_hidden(world, ada, operator):
    note = ada.remember(f"The shop is at {ADDRESS}.", title=f"Shop {ADDRESS}", quote=f"it is {ADDRESS}")
    assert "[secret]" in note.warnings[0]
    assert ada.read(note.id).content == "The shop is at postgres://app:[secret]@db/shop."
    other = ada.remember("The cache is warm.").id
    ada.link(note.id, other, f"uses {ADDRESS}")
    ada.forget(ada.revise(other, f"The cache: redis-cli -a {PASSWORD}", "supersede", reason=ADDRESS).id, reason=ADDRESS)
    leaky = {"when": "run psql", "containing": f"PGPASSWORD={PASSWORD}"}
    for check in (leaky, {"checks": [leaky]}):
        with refused("INVALID_ARGUMENT", "holds a secret"):
            ada.calibrate("Use the replica.", **check)
    order = ada.calibrate(
        "Use the replica.", **CALIBRATION | {"source": ADDRESS}, when="run psql", containing="PGPASSWORD="
    )
    ada.evidence(order.id, "held", detail=ADDRESS)
    ada.checkpoint(f"Move {ADDRESS}", unresolved=[f"Rotate DB_PASSWORD={PASSWORD}"], snippets=[ADDRESS])
    ada.mistake("wrong database", what_happened=f"psql {ADDRESS}", signal=ADDRESS, correction=ADDRESS)
    ada.reflect([note.id], f"All use {ADDRESS}")
    operator.send(f"The password is {PASSWORD}")
    operator.add_rule("warn", pattern=r"password=\w+", reason=ADDRESS)
    assert PASSWORD.lower() not in everything(world)
    assert r"password=\\w+" in everything(world)
    assert ada.verify().ok


@pytest.mark.parametrize(
    "key", ["AQ." + "Ab8RN6" * 8, "sk-svcacct-" + "a1B2" * 20, "gsk_" + "a1B2" * 13, f"sub_{'a1' * 8}_{'0f' * 32}"]
)
def test_the_rule_refuses_todays_keys_and_without_it_they_are_hidden(world, ada, operator, key):
    with refused("RULE_REFUSED", "Rule secrets"):
        ada.remember(f"Call it with\n{key}")
    operator.retire_rule("secrets")
    assert ada.read(ada.remember(f"Call it with {key}").id).content == "Call it with [secret]"


def test_an_imported_transcript_keeps_each_message_without_its_secret_and_is_known_again(world, ada, tmp_path):
    turns = [("user", f"connect with {ADDRESS}"), ("assistant", "I pushed with ghp_" + "a1B2" * 9)]
    file = transcript(tmp_path / "session.jsonl", *turns)
    assert ada.import_path(file).stored == 2
    assert sorted(texts(ada.recall(kind="message"))) == [
        "I pushed with [secret]",
        "connect with postgres://app:[secret]@db/shop",
    ]
    assert ada.import_path(file).stored == 0
    assert PASSWORD.lower() not in everything(world)


def test_a_rule_file_loses_the_password_in_an_address(world, operator, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "CLAUDE.md").write_text(f"# Rules\n\n- Always run migrations against {ADDRESS} first.\n")
    assert operator.import_path(tmp_path / "CLAUDE.md").stored == 1
    assert operator.import_path(tmp_path / "CLAUDE.md").stored == 0
    assert PASSWORD.lower() not in everything(world)


def test_imported_metadata_stays_json_and_keeps_its_ids(world, ada, tmp_path):
    foreign = "V1StGXR8Z5jdHi6BmyTq7Xk2"
    row = {"id": foreign, "memory": "Likes tea.", "metadata": {"password": "plum", "user_id": foreign, "port": 5432}}
    (tmp_path / "mem0.json").write_text(json.dumps([row]))
    ada.import_path(tmp_path / "mem0.json")
    ((ref, metadata),) = world.cypher("MATCH (m:Memory {identity: $identity}) RETURN [m.ref, m.metadata]")
    assert ref == foreign and json.loads(metadata)
    assert "plum" not in metadata and foreign in metadata and "5432" in metadata


def test_an_imported_reply_loses_the_sentences_that_repeat_a_private_word(ada, tmp_path):
    turns = [("user", "Move the standup <private>for my biopsy</private>"), ("assistant", "Moved. Biopsies are quick.")]
    turns += [("user", "Define a biopsy."), ("assistant", "A biopsy is a sample.")]
    ada.import_path(transcript(tmp_path / "session.jsonl", *turns))
    kept = ["A biopsy is a sample.", "Define a biopsy.", "Move the standup", "Moved."]
    assert sorted(texts(ada.recall(kind="message"))) == kept


def test_the_reply_to_a_wholly_private_prompt_is_not_imported(ada, tmp_path):
    turns = [("user", "<private>Is my biopsy result bad?</private>"), ("user", "and keep it short")]
    turns += [("assistant", "The biopsy looks benign."), ("assistant", "No biopsy is needed again.")]
    turns += [("user", "Now fix the cart."), ("assistant", "The cart is fixed.")]
    ada.import_path(transcript(tmp_path / "session.jsonl", *turns))
    assert sorted(texts(ada.recall(kind="message"))) == ["Now fix the cart.", "The cart is fixed.", "and keep it short"]
