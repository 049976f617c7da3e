from hypothesis import given
from hypothesis import strategies as st

from substrate.language.chunks import cut
from substrate.model.records import Note
from tests.support import RUNBOOK


def note(content, title=None):
    return Note(
        kind="fact",
        content=content,
        title=title,
        at="",
        valid_from="",
        agent="a",
        agents=[],
        session="s",
        origin="agent",
    )


def test_chunks_are_cut_at_headings_and_carry_their_title_path():
    assert [chunk.text.splitlines()[0] for chunk in cut(note(RUNBOOK, "Ops"))] == [
        "Ops > Runbook > Deploying",
        "Ops > Runbook > Rolling back",
    ]


@given(
    st.lists(
        st.sampled_from(["# h\n", "```\n", "\n\n", "word " * 90, "字" * 400, "x" * 900, ". ", "\r\n"]),
        min_size=1,
        max_size=12,
    )
)
def test_chunks_hold_every_character_once_and_are_small(pieces):
    content = "".join(pieces) + "end"
    passages = [content[chunk.start : chunk.end] for chunk in cut(note(content))]
    assert "".join("".join(passages).split()) == "".join(content.split())
    assert max(len(passage.encode()) for passage in passages) <= 800
