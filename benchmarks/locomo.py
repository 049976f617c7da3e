"""Recall quality on LoCoMo, through import and the recall tool: python -m benchmarks.locomo locomo10.json"""

import argparse
import json
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

import anyio

from benchmarks.harness import BM25, connect, own_home, table, write_chat
from substrate import Substrate

ABLATIONS = {"vector": ["vector"], "full text": ["text"], "both": ["vector", "text"]}
_DEEP = 100


class Question(NamedTuple):
    text: str
    evidence: set[str]
    category: int


class Conversation(NamedTuple):
    name: str
    messages: list[dict[str, Any]]
    questions: list[Question]


class Ranked(NamedTuple):
    question: Question
    top: list[str]
    deep: list[str]


def load(path: Path) -> list[Conversation]:
    """A question whose evidence names no turn of its conversation is left out."""
    conversations = []
    for sample in json.loads(path.read_text(encoding="utf-8")):
        sessions = sample["conversation"]
        messages = [
            {
                "thread": name,
                "author": turn["speaker"],
                "at": datetime.strptime(sessions[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").isoformat(),
                "text": turn["text"],
                "ref": turn["dia_id"],
            }
            for name, turns in sessions.items()
            if isinstance(turns, list)
            for turn in turns
        ]
        refs = {message["ref"] for message in messages}
        questions = [
            Question(qa["question"], refs & set(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))), qa["category"])
            for qa in sample["qa"]
        ]
        conversations.append(Conversation(sample["sample_id"], messages, [q for q in questions if q.evidence]))
    return conversations


def measures(ranked: list[Ranked]) -> list[float]:
    def sessions(refs: Any) -> list[str]:
        return list(dict.fromkeys(ref.split(":")[0] for ref in refs))

    turns = [
        len(r.question.evidence & set(r.top)) / len(r.question.evidence) for r in ranked if r.question.category < 5
    ]
    found = [[s in sessions(r.deep)[:5] for s in sessions(r.question.evidence)] for r in ranked]
    return [mean(turns), mean(float(any(f)) for f in found), mean(float(all(f)) for f in found)]


def _each(conversation: Conversation, top: Callable[[str], list[str]]) -> list[Ranked]:
    return [Ranked(q, (refs := top(q.text))[:10], refs) for q in conversation.questions]


def by_bm25(conversation: Conversation) -> list[Ranked]:
    index = BM25([f"{message['author']}: {message['text']}" for message in conversation.messages])
    return _each(conversation, lambda query: [conversation.messages[n]["ref"] for n in index.top(query, _DEEP)])


def by_signals(conversation: Conversation, signals: list[str]) -> list[Ranked]:
    with Substrate(identity=conversation.name) as substrate:
        return _each(
            conversation, lambda q: [r.ref or "" for r in substrate.explain(q, limit=50, signals=signals).results]
        )


async def by_the_tool(conversation: Conversation, sizes: list[int]) -> list[Ranked]:
    ranked = []
    async with connect(SUBSTRATE_IDENTITY=conversation.name) as tools:
        for question in conversation.questions:
            top = await tools.text("recall", query=question.text)
            deep = await tools.call("recall", query=question.text, limit=50)
            sizes.append(len(top))
            ranked.append(
                Ranked(question, *([r["ref"] for r in reply["results"]] for reply in (json.loads(top), deep)))
            )
    return ranked


def by_remembering(conversation: Conversation) -> list[Ranked]:
    """As an agent would store it: each message a note, with its speaker and date, and no thread."""
    with Substrate(identity=f"{conversation.name} remembered") as substrate:
        refs = {
            substrate.remember(f"{m['author']}: {m['text']}", valid_from=m["at"]).id: m["ref"]
            for m in conversation.messages
        }
        return _each(conversation, lambda query: [refs[r.id] for r in substrate.recall(query, limit=50).results])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--no-ablation", action="store_true")
    parser.add_argument("--remember", action="store_true", help="also store each message through remember")
    options = parser.parse_args()
    conversations, sizes = load(options.path), list[int]()
    runs = {"BM25": [by_bm25(conversation) for conversation in conversations]}
    with own_home() as home:
        for conversation in conversations:
            with Substrate(identity=conversation.name) as substrate:
                substrate.import_path(write_chat(home.path / "chat.jsonl", conversation.messages))
        for name, signals in {}.items() if options.no_ablation else ABLATIONS.items():
            runs[name] = [by_signals(conversation, signals) for conversation in conversations]
        runs["both, with the graph: the recall tool"] = [anyio.run(by_the_tool, c, sizes) for c in conversations]
        if options.remember:
            runs["remembered one by one"] = [by_remembering(conversation) for conversation in conversations]
    half = len(conversations) // 2
    parts = {"all": slice(None), "tuning half": slice(half), "held-out half": slice(half, None)}
    table(
        ["method", "conversations", "evidence turns in top 10", "some session in first 5", "every session in first 5"],
        [
            [name, part, *measures([r for ranked in run[span] for r in ranked])]
            for name, run in runs.items()
            for part, span in parts.items()
        ],
    )
    print(
        f"{len(sizes)} questions. A reply of 10 messages: median {median(sizes):.0f} characters, longest {max(sizes)}."
    )


if __name__ == "__main__":
    main()
