"""Recall in real coding sessions, asked about by their outcome: python -m benchmarks.outcomes CLONE ...

The questions are model-written and model-labelled. Their file names the repositories, and the sessions that are
stored. A session's prompts and final replies are numbered from 0, and evidence is given by those numbers.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import BM25, DATA, own_home, table, write_chat
from benchmarks.locomo import ABLATIONS
from benchmarks.published_sessions import numbered_events, open_clone, write_out
from substrate import Substrate
from substrate.home.settings import DEFAULT_EMBEDDER
from substrate.language.embedder import Embedder

_AUTHORS = {"prompt": "user", "finish": "assistant"}


class Chat(NamedTuple):
    name: str
    half: str
    messages: list[dict[str, Any]]
    questions: dict[str, set[str]]
    """From each question to the refs of its evidence."""


def load(path: Path) -> Chat:
    """A clone is known by the sessions that it holds."""
    threads: dict[str, list[dict[str, Any]]] = {}
    with open_clone(path) as clone, tempfile.TemporaryDirectory() as scratch:
        for transcript, event, _ in numbered_events(write_out(clone, Path(scratch) / "sessions")):
            if event.kind in _AUTHORS and not event.subagent and event.text.strip():
                thread = threads.setdefault(transcript.session, [])
                thread.append(
                    {
                        "thread": transcript.session,
                        "author": _AUTHORS[event.kind],
                        "at": datetime.fromtimestamp(event.at, UTC).isoformat(),
                        "text": event.text,
                        "ref": f"{transcript.session}/{len(thread)}",
                    }
                )
    repositories = json.loads((DATA / "outcome_questions.json").read_text(encoding="utf-8"))
    for name, labels in repositories.items():
        if threads.keys() >= set(labels["sessions"]):
            messages = [message for session in labels["sessions"] for message in threads[session]]
            questions = {q["question"]: {f"{q['session']}/{n}" for n in q["evidence"]} for q in labels["questions"]}
            return Chat(name, labels["half"], messages, questions)
    sys.exit(f"{path} does not hold the sessions of any of these: {', '.join(repositories)}.")


def _refs(substrate: Substrate, signals: list[str] | None, query: str) -> list[str]:
    return [result.ref or "" for result in substrate.explain(query, signals=signals).results]


def measure(chat: Chat, scratch: Path, embedder: Embedder) -> dict[str, list[float]]:
    """By method, the share of each question's evidence that is in the top 10."""
    texts, refs = ([message[field] for message in chat.messages] for field in ("text", "ref"))
    words, vectors = BM25(texts), np.array(embedder.documents(texts))

    def found(top: Callable[[str], list[str]]) -> list[float]:
        return [len(evidence & {*top(question)}) / len(evidence) for question, evidence in chat.questions.items()]

    shares = {
        "plain BM25": found(lambda query: [refs[n] for n in words.top(query, 10)]),
        "the embedder alone, on whole messages": found(
            lambda query: [refs[n] for n in np.argsort(-(vectors @ embedder.query(query)))[:10]]
        ),
    }
    with Substrate(identity=chat.name.replace("/", " ")) as substrate:
        substrate.import_path(write_chat(scratch / "chat.jsonl", chat.messages))
        for name, signals in {**ABLATIONS, "`recall`": None}.items():
            shares[name] = found(partial(_refs, substrate, signals))
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--home", type=Path, help="keep the store here, so that another run need not make it again")
    options = parser.parse_args()
    chats, embedder = [load(path) for path in options.clones], Embedder(DEFAULT_EMBEDDER)
    embedder.load()
    with own_home(options.home) as home:
        measured = [measure(chat, home.path, embedder) for chat in chats]
    columns = {chat.name: shares for chat, shares in zip(chats, measured, strict=True)}
    for half in dict.fromkeys(chat.half for chat in chats):
        members = [columns[chat.name] for chat in chats if chat.half == half]
        columns[half] = {name: [share for member in members for share in member[name]] for name in members[0]}
    table(
        ["evidence in the top 10", *columns],
        [[name, *(mean(column[name]) for column in columns.values())] for name in measured[0]],
    )
    print(f"{sum(len(c.questions) for c in chats)} questions, {sum(len(c.messages) for c in chats):,} messages.")


if __name__ == "__main__":
    main()
