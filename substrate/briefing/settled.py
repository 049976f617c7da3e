"""What earlier conversations settled about a request, in the person's own words, where no debrief has read them.

Most of a project's talk is somewhat near any request in it. So a turn counts only by how far it stands out.
"""

import re
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from substrate.briefing.sections import word
from substrate.language.embedder import Vector
from substrate.language.settling import odds_of_settling
from substrate.language.terms import clipped, flat, sentences
from substrate.model import clock
from substrate.model.ids import short
from substrate.search.candidates import Scope
from substrate.search.searcher import Finder

_CHUNKS, _PLACES, _USUAL_RANK, _MOST = 60, 12, 20, 2
_SETTLES, _A_SENTENCE_SETTLES, _SHORT, _FEWEST_WORDS = 0.4, 0.7, 600, 4
_NEAR, _STANDS_OUT, _STANDS_OUT_AT_THE_START, _SAME_MATTER = 0.38, 0.22, 0.16, 0.45
_OF_A_REPLY, _OF_A_PROCEDURE, _OF_THE_SAME_JOB = 200, 1500, 0.35
_PLAIN_SENTENCE = re.compile(r"\w\S*(?: \S+){3,60}[.!]")
_AGENTS = ("assistant", "agent", "subagent", "system", "tool", "bot", "ai", "model")


class Message(NamedTuple):
    id: str
    thread: str
    position: int
    author: str | None
    at: str
    text: str

    @property
    def is_a_persons(self) -> bool:
        return is_a_person(self.author)


def is_a_person(author: str | None) -> bool:
    """An imported chat may call its people by name."""
    return (author or "").lower() not in _AGENTS


class Exchange(NamedTuple):
    score: float
    said: Message
    words: str
    before: Message | None
    after: Message | None


@dataclass
class Talk:
    finder: Finder
    scope: Scope
    session: str

    def settled(self, vector: Vector, *, opens_a_task: bool) -> list[Exchange]:
        """Oldest first, each with what has amended it. Amid a task most prompts lean on its context, so less comes."""
        found, usual = self._exchanges(vector)
        bar = max(_NEAR, usual + (_STANDS_OUT_AT_THE_START if opens_a_task else _STANDS_OUT))
        chosen = [exchange for exchange in found if exchange.score >= bar][:_MOST]
        chosen += filter(None, map(self._amendment, list(chosen)))
        return sorted({exchange.said.id: exchange for exchange in chosen}.values(), key=lambda each: each.said.at)

    def _amendment(self, earlier: Exchange) -> Exchange | None:
        vector = self.finder.embedder.query(f"{earlier.words}\n{earlier.after.text[:400] if earlier.after else ''}")
        found, usual = self._exchanges(vector) if vector is not None else ([], 0)
        bar = max(_SAME_MATTER, usual + _STANDS_OUT)
        later = [each for each in found if each.score >= bar and each.said.at > earlier.said.at]
        return max(later, key=lambda each: each.said.at, default=None)

    def last_time(self, vector: Vector) -> Message | None:
        """The fullest reply around the earlier request that is most like this one."""
        scores, _, threads = self._around(vector)
        asked = [(scores.get(m.id, 0), m, thread) for thread in threads for m in thread if m.is_a_persons]
        score, request, thread = max(asked, key=lambda each: each[0], default=(0, None, []))
        replies = [m for m in thread if request and not m.is_a_persons and 0 < m.position - request.position < 4]
        return max(replies, key=lambda m: len(m.text), default=None) if score >= _OF_THE_SAME_JOB else None

    def _around(self, vector: Vector) -> tuple[dict[str, float], float, list[list[Message]]]:
        """How near each message is and the usual one, and the stretches of talk around the nearest."""
        hits, _ = self.finder.indexes(replace(self.scope, kinds=["message"])).by_vector(vector, _CHUNKS, 1)
        hits.sort(key=lambda hit: hit.score)
        scores = {hit.id: hit.score for hit in hits}
        places = [[hit.thread, hit.position] for hit in hits[-_PLACES:] if hit.thread and hit.score >= _OF_THE_SAME_JOB]
        asked = {"places": places, "session": self.session, **self.scope.parameters()}
        messages = self.finder.graph.typed(Message, "talk_around", **asked) if places else []
        # By chunks, since a few long messages may fill the whole list.
        usual = hits[-_USUAL_RANK].score if len(hits) >= _USUAL_RANK else 0
        return scores, usual, [list(thread) for _, thread in groupby(messages, lambda message: message.thread)]

    def _exchanges(self, vector: Vector) -> tuple[list[Exchange], float]:
        """The best first, and how near the usual message is."""
        scores, usual, threads = self._around(vector)
        found = []
        for thread in threads:
            at = {message.position: message for message in thread}
            for said in thread:
                if words := said.is_a_persons and _settling_words(said.text):
                    _, before, _, after = window = [at.get(said.position + step) for step in (-2, -1, 0, 1)]
                    near = [scores.get(message.id, 0) if message else 0 for message in window]
                    # A short answer leans on the turn before it, but must itself be about the matter.
                    found.append(Exchange((max(near) + max(near[2:])) / 2, said, words, before, after))
        return sorted(found, key=lambda exchange: -exchange.score), usual

    def line(self, exchange: Exchange) -> str:
        turns = [(exchange.before, None), (exchange.said, exchange.words), (exchange.after, None)]
        said = [f"{word(m.author or 'user')}: {words or clipped(flat(m.text), _OF_A_REPLY)}" for m, words in turns if m]
        return f"{self._lead(exchange.said)} {' / '.join(said)}"

    def line_of_steps(self, reply: Message) -> str:
        return f"{self._lead(reply)} assistant: {clipped(flat(reply.text), _OF_A_PROCEDURE)}"

    def _lead(self, message: Message) -> str:
        return f"- [{short(message.id)} message, {clock.day(message.at, self.scope.zone)}]"


def _settling_words(text: str) -> str | None:
    """A short message whole, and of a long one the sentences that may settle something."""
    text = text.strip()
    if len(text) <= _SHORT:
        is_a_statement = len(text.split()) >= _FEWEST_WORDS and not text.endswith("?")
        return flat(text) if is_a_statement and odds_of_settling(text) >= _SETTLES else None
    # Most of a long prompt is pasted, and a log's or a manual's lines are not the person's.
    statements = (each for each in sentences(text) if _PLAIN_SENTENCE.fullmatch(each))
    return (
        clipped(" … ".join(each for each in statements if odds_of_settling(each) >= _A_SENTENCE_SETTLES), _SHORT)
        or None
    )
