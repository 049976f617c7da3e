"""Floors on what recall finds, a little under today's figures. Both sets are model-written and model-labelled."""

import json
from statistics import mean

import pytest

from tests.support import ROOT, chat_file

# Each day is one thread. An answer often lacks the question's words, which stand in the turn before it.
CHAT = {
    "2025-01-11": """Ines: Did you end up getting a pet?
Omar: Yes, a three-legged greyhound from the shelter. We call him Tripod.
Ines: Sweet! I finally signed up for something too.
Omar: Oh, which course?
Ines: Glassblowing, on Monday evenings.
Omar: Careful with your eyebrows. How is your sister?
Ines: She moved to Tromsø and loves the dark winters.
Omar: I could never. I need sun.""",
    "2025-03-08": """Omar: I ran my first half marathon today!
Ines: Amazing, what was your time?
Omar: Two hours and four minutes, in the rain.
Ines: I only managed a walk. My knee is still sore from skiing.
Omar: What did the doctor say?
Ines: Six weeks of rest, no surgery.
Omar: Read something then. What is on your nightstand?
Ines: Middlemarch, for the third time.""",
    "2025-06-21": """Ines: I quit the bank yesterday.
Omar: Wow. What will you do instead?
Ines: Open a bicycle repair shop with my cousin.
Omar: I quit something too: coffee. It gave me headaches.
Ines: What do you drink now?
Omar: Rooibos, mostly.
Ines: We are going away before the shop opens.
Omar: Where to?
Ines: Two weeks in Slovenia, by train.""",
    "2025-10-04": """Omar: I ran again today, a trail race this time.
Ines: How did it go?
Omar: I got lost and finished last.
Ines: Ha. The shop had its hundredth customer.
Omar: How did you celebrate?
Ines: With a lemon cake, and free bells for everyone.
Omar: My daughter starts school on Monday.
Ines: Is she nervous?
Omar: Only about the lunches.""",
}
QUESTIONS = {
    "What pet does Omar have?": "greyhound",
    "Which course did Ines sign up for?": "Glassblowing",
    "Where does Ines's sister live?": "Tromsø",
    "What was Omar's half marathon time?": "Two hours",
    "What did the doctor tell Ines about her knee?": "Six weeks",
    "What book is on Ines's nightstand?": "Middlemarch",
    "What did Ines quit?": "the bank",
    "What did Omar quit?": "coffee",
    "What does Omar drink now?": "Rooibos",
    "Where did Ines go on holiday?": "Slovenia",
    "What did Omar run in October 2025?": "trail race",
    "What did Omar run in March 2025?": "half marathon",
    "How did the trail race go?": "finished last",
    "How did the shop celebrate?": "lemon cake",
    "What is Omar's daughter nervous about?": "lunches",
    "What business did Ines start?": "bicycle",
}


def reciprocal_rank(hits):
    return next((1 / place for place, hit in enumerate(hits, 1) if hit), 0)


@pytest.mark.slow
def test_long_technical_notes_are_found_better_than_by_either_signal_alone(ada):
    data = json.loads((ROOT / "benchmarks" / "data" / "technical_notes.json").read_text(encoding="utf-8"))
    names = {ada.remember(note["content"], title=note["title"]).id: note["id"] for note in data["notes"]}

    def quality(**options):
        replies = ((query, ada.explain(query["query"], **options)) for query in data["queries"])
        return mean(reciprocal_rank(names[r.id] in q["relevant"] for r in reply.results) for q, reply in replies)

    both = quality()
    assert both >= 0.745
    assert both >= max(quality(signals=["vector"]), quality(signals=["text"])) + 0.02


@pytest.fixture
def chat(ada, tmp_path):
    turns = [(day, *line.split(": ", 1)) for day, lines in CHAT.items() for line in lines.splitlines()]
    rows = [{"text": text, "author": author, "thread": day, "at": day} for day, author, text in turns]
    ada.import_path(chat_file(tmp_path / "chat.jsonl", rows))
    return ada


def test_a_chats_answers_are_found(chat):
    ranks = [reciprocal_rank(answer in r.text for r in chat.recall(q).results) for q, answer in QUESTIONS.items()]
    assert mean(ranks) >= 0.75
    assert sum(rank >= 1 / 2 for rank in ranks) >= 15
