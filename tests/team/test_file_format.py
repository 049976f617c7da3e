"""A team's file as people save it, and as nobody should."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from substrate.team.file_format import SharedMemory, parse, render
from substrate.triggers.checks import Check
from tests.team.conftest import file
from tests.team.test_sharing import KEY

CLEAN = (
    '---\nkind: lesson\nwhen: run git push\non: main\nneeds: run make lint\nsince: "**/*.go"\n---\n\nLint the café.\n\n'
)
CLEAN += "**Why:** CI fails.\n"
MEANT = SharedMemory(
    "lesson",
    "Lint the café.",
    "CI fails.",
    checks=[Check(["run git push"], on=["main"], needs=["run make lint"], since=["**/*.go"])],
)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "  \n\n").encode(),
        CLEAN.replace("é", "e\u0301").encode(),
        CLEAN.replace("on: main", "on:\n\xa0-\xa0main").replace("kind: ", "kind:\xa0").encode(),
        f"\n\n{CLEAN.strip()}".encode(),
        CLEAN.replace("kind: lesson", "Kind: Lesson  # or a fact").replace("when", "WHEN").encode(),
        CLEAN.replace("on: main", "on:\n  - main").replace("**Why:**", "why:").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert parse(content) == MEANT


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Just words.", "no front matter"),
        ("---\n---\nWords.", "no fields"),
        ("---\ntitle: A\n---\nWords.", "kind is required"),
        (file("Words.", "tattoo"), "give one of lesson, dead end"),
        (file(""), "no text"),
        (file("Words.", when="run ls", unles="-l"), "unles is not a field"),
        (file("Words.", when="run ls", Enforced="true"), "each person decides"),
        (file("Words.", when="run ls", checks="[{when: run cp, enforced: true}]"), "enforced is not a field"),
        (file("Words.", project="blog"), "binds only the repository"),
        (file("Words.", when="edit /srv/blog/**"), "names files elsewhere"),
        (file("Words.", when="'write x in {src,~/blog}/**'"), "names files elsewhere"),
        (file("Words.", when="run ls\nwhen: run cp"), "gives `when` twice"),
        (file("Words.", when="run git commit", containing="#123"), "`containing` is empty"),
        (file("Words.", when="run ls", needs="run make", since="**/*.go"), "not YAML at line 5; put quotes"),
        (file("Words.", title="&a x", cues="[*a, *a]"), "not YAML at line 4"),
        (file("Words.", cues="[" * 5000), "nested too deeply"),
        (file("Words.", cues="\n" + "- " * 5000), "nested too deeply"),
        (file("Words.", when="run rm", outside="“build/**”"), "curly quotes"),
        (file("Words.", when="whenever"), "when is not taken"),
        (file("Words.", since="src/**"), "but no when"),
        (file("Words.", unless="-l"), "but no when"),
        (file("Words.", "fact", when="run ls"), "only a lesson can have a check"),
        (file("Words.", "cure"), "has an `error`"),
        (file("Words.", "cure", error="failed"), "too short"),
        (file(f"Log in with {KEY}."), "looks like a secret"),
        (file("Words.", when="run ls", containing=KEY), "looks like a secret"),
        (file("Be brief.\U000e0041"), "invisible character U\\+E0041"),
        (file("<<<<<<< HEAD\nOne.\n=======\nTwo.\n>>>>>>> theirs"), "merge conflict"),
        (file("Café.").encode("latin-1"), "not UTF-8"),
        (file("x " * 20_000), "over the limit of 32,768"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(ValueError, match=cause):
        parse(content if isinstance(content, bytes) else content.encode())


def test_a_cure_is_known_by_its_whole_error_line_or_by_the_gist_that_share_wrote():
    by_hand = parse(file("Run uv sync.", "cure", error="\"ModuleNotFoundError: No module named 'shop'\"").encode())
    assert by_hand.error == "no module named shop" and parse(render(by_hand).encode()) == by_hand


_AWKWARD = st.lists(st.sampled_from(["a", "é", " ", ":", "#", "'", '"', "-", "---", "[", "]", "no", "1", "\n", "&"]))
_PHRASE = _AWKWARD.map(lambda parts: " ".join("".join(parts).split())).filter(bool)


@given(text=_AWKWARD.map("".join).map(str.strip).filter(bool), title=_PHRASE, phrase=_PHRASE)
def test_what_is_written_reads_back_the_same(text, title, phrase):
    checks = [Check(["run git commit"], containing=[phrase]), Check(["run git tag"], unless=[f"x{phrase}", "--y"])]
    shared = SharedMemory("lesson", text, phrase, title, checks, shared_by=title)
    assert parse(render(shared).encode()) == shared


@given(st.lists(st.sampled_from(["when", "kind", "checks", ":", " ", "\n", "- ", "? ", "[", "}", "!!x ", "run", "|"])))
def test_any_front_matter_is_read_or_refused_and_nothing_else(parts):
    try:
        assert parse(f"---\nkind: lesson\n{''.join(parts)}\n---\nWords.".encode()).text == "Words."
    except ValueError as error:
        assert type(error) is ValueError
