"""What each importer reads, with no database."""

import json
import random
import zipfile
from pathlib import Path

import pytest

from substrate import SubstrateError
from substrate.imports.read import formats, rows, sources
from tests.import_samples import CHATGPT, GRAPH, SAMPLES, conversation, lines, node, parsed, turn, uid, write
from tests.support import refused

READ = {
    "chat.jsonl": ("chat", 0, [("message", "Après.")]),
    "SOUL.md": ("identity", 1, [("tattoo", "I am Wren."), ("tattoo", "I say what I doubt.")]),
    "USER.md": ("identity", 0, [("profile", "- **Name**: José"), ("preference", "- [x] Terse")]),
    "disagreements.md": (
        "identity",
        0,
        [("stance", "My view: Spaces diff better\nOutcome: We kept tabs\nIt shows: I yield on style")],
    ),
    "vault/Cake.md": ("notes", 0, [("observation", "Lemon drizzle.")]),
    "memory/MEMORY.md": ("identity", 1, []),
    "memory/feedback_db.md": ("claude-memory", 0, [("calibration", "Test on a real database.")]),
    "chatgpt/conversations.json": (
        "chatgpt",
        4,
        [
            ("message", "When is the ferry, José?"),
            ("profile", "Lives on Hydra."),
            ("message", "At noon."),
            ("profile", "I row."),
        ],
    ),
    "claude/conversations.json": (
        "claude-ai",
        1,
        [("message", "How wet is the dough?"), ("message", "Seventy percent.")],
    ),
    "claude/projects.json": ("claude-ai", 0, [("fact", "Use grams."), ("fact", "Rye is dense.")]),
    "claude/memories.json": ("claude-ai", 0, [("profile", "Bakes."), ("fact", "Opens in May.")]),
    "session.jsonl": ("claude-transcript", 5, [("message", "Which port?"), ("message", "Let me look.\n\nPort 81.")]),
    "memory.json": ("mcp-memory", 0, [("fact", "- Speaks Greek\n- Keeps bees"), ("fact", "firm")]),
    "mem0.json": ("mem0", 0, [("fact", "Likes figs.")]),
    "ai-memory.json": (
        "ai-memory",
        1,
        [("observation", "Builds take an hour."), ("reflection", "Slow builds hide faults.")],
    ),
    "agent_ledger.csv": (
        "agent-framework",
        0,
        [("mistake", "Pushed, untested\n\nWhy: Hurry"), ("observation", "Caught a typo")],
    ),
    "agent_soul.json": ("agent-framework", 1, [("calibration", "Ask before deleting.")]),
    "agent_memory.csv": ("agent-framework", 0, [("fact", "The VPN drops at noon.")]),
    "checkpoint.json": ("checkpoint", 0, [("checkpoint", "The parser")]),
}
SAVED = {
    "clean": str.encode,
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "padded": lambda text: f"\n\n{text}\n\n".encode("utf-16-le"),
    "bom": lambda text: text.encode("utf-8-sig"),
}


def one(tmp_path, name, content=None, format=None):
    return parsed(write(tmp_path, {name: SAMPLES[name] if content is None else content}) / name, format)


def said(entries):
    return [(entry.kind, entry.text) for entry in entries]


def rejections(reading):
    return {rejection.place: rejection.cause for rejection in reading.tally.rejections or ()}


@pytest.mark.parametrize("name", READ)
def test_each_format_is_known_by_its_shape_however_it_was_saved(tmp_path, name):
    for save in SAVED.values():
        entries, reading = one(tmp_path, name, save(SAMPLES[name]))
        assert (*reading.formats, reading.tally.skipped, said(entries)) == READ[name]
        assert rejections(reading) == {}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vault/Coffee.md", {"title": "Coffee: a primer", "tags": ["drink", "morning", "brewing"], "at": "2024-03-04"}),
        ("memory/2025-06-07.md", {"at": "2025-06-07"}),
        ("disagreements.md", {"at": "2025-01-05", "title": "Tabs"}),
        ("chatgpt/conversations.json", {"at": "2024-03-04", "author": "user", "thread": "Ferries"}),
        ("mem0.json", {"at": "2024-07-01", "author": "al"}),
        ("ai-memory.json", {"author": "host:oak", "importance": 8, "tags": ["ci"], "metadata": None}),
        ("agent_memory.csv", {"importance": 9, "tags": ["net", "office", "infra"], "title": "vpn"}),
        ("agent_soul.json", {"importance": 10}),
    ],
)
def test_dates_authors_and_tags_are_kept(tmp_path, name, expected):
    first = one(tmp_path, name)[0][0].model_dump()
    first["at"] = first["at"] and first["at"][:10]
    assert {field: first[field] for field in expected} == expected


def test_what_only_looks_like_a_placeholder_is_kept(tmp_path):
    text = "- **Pronouns**: (she/her)\n- Stack: [Go, Rust]\n(Weekdays only.)\n- [Style](a.md): obey\nUse <!-- less"
    assert said(one(tmp_path, "USER.md", f"{text}\n- **Role:** _(optional)_\n- Name: [Your name]")[0]) == [
        ("profile", text)
    ]


def test_a_table_may_have_a_title_semicolons_and_other_spellings(tmp_path):
    table = "My ledger\n\nEntry Type;WHAT;Created At\nWin;Saved a day, twice;4 March 2024\n;;\nwin;Late;03/04/2024\n"
    entries, reading = one(tmp_path, "ledger.csv", table)
    assert [(entry.text, entry.at[:10]) for entry in entries] == [("Saved a day, twice", "2024-03-04")]
    assert "more than one day" in rejections(reading)["line 6"]


def test_a_graph_is_read_from_glued_lines_or_one_document_and_a_dangling_relation_is_named(tmp_path):
    lost = GRAPH[1] | {"to": "acme"}
    glued, reading = one(tmp_path, "a.json", lines(*GRAPH, lost).replace("\n", "", 1))
    document, _ = one(tmp_path, "b.json", json.dumps({"entities": GRAPH[::2], "relations": GRAPH[1:2]}, indent=2))
    assert said(glued) == said(document) == READ["memory.json"][2]
    assert "no entity is called 'acme'" in rejections(reading)["line 3"]


def test_a_cut_off_file_gives_what_it_has_and_names_the_rest(tmp_path):
    entries, reading = one(tmp_path, "c.json", json.dumps(CHATGPT).replace("noon", "noon \\ud83d \\udc00")[:-20])
    assert (len(entries), list(rejections(reading))) == (4, ["all after record 2"])
    entries, reading = one(tmp_path, "s.jsonl", SAMPLES["session.jsonl"][:-20])
    assert (entries[-1].text, list(rejections(reading))) == ("Let me look.", ["line 7"])


def test_twenty_rows_of_mem0_get_a_warning(tmp_path):
    for count, warned in ((20, True), (21, False)):
        _, reading = one(tmp_path, "m.json", json.dumps([{"id": n, "memory": "Hums."} for n in range(count)]))
        assert bool(reading.tally.warnings) == warned


@pytest.mark.parametrize("content", ["Just some prose.", '{"a": 1}', "[1, 2]", "a,b\n1,2\n", "", "[" * 100_000])
def test_an_unknown_shape_is_an_error(tmp_path, content):
    for name in ("x.txt", "x.json"):
        with refused("UNKNOWN_FORMAT"):
            one(tmp_path, name, content)


def test_a_named_format_overrides_the_shape(tmp_path):
    assert said(one(tmp_path, "x.txt", "Just some prose.", "notes")[0]) == [("observation", "Just some prose.")]
    assert {entry.kind for entry in one(tmp_path, "SOUL.md", format="notes")[0]} == {"observation"}
    with refused("UNKNOWN_FORMAT", "not in the format mem0"):
        one(tmp_path, "memory.json", format="mem0")


def test_a_note_of_any_length_is_kept_whole_and_front_matter_cannot_explode(tmp_path):
    body = "\n".join(f"Line {n} of a long note." for n in range(50_000))
    bomb = "\n".join(["a0: &a0 [x, x]", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60))])
    entries, _ = one(tmp_path, "long.md", f"---\n{bomb}\n---\n{body}")
    assert "\n".join(entry.text for entry in entries) == body


def test_nothing_outside_a_folder_is_read(tmp_path):
    write(
        tmp_path,
        {"out/x.md": "Outside.", "in/CLAUDE.md": "Inside.\n@../out/x.md\n", "in/a.png": "", "in/.git/b.md": "B"},
    )
    (tmp_path / "in/file.md").symlink_to(tmp_path / "out/x.md")
    (tmp_path / "in/folder").symlink_to(tmp_path / "out")
    (tmp_path / "in/AGENTS.md").symlink_to("CLAUDE.md")
    entries, reading = parsed(tmp_path / "in")
    assert said(entries) == [("fact", "Inside.")]
    assert (list(rejections(reading)), reading.unread) == (["file.md", "folder"], ["a.png"])


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_zip_reads_as_its_folder_does_and_its_names_lead_nowhere(tmp_path):
    entries, reading = parsed(zipped(tmp_path / "a.zip", SAMPLES | {"../up.md": "Up.", "/abs.md": "A.", "b.zip": ""}))
    assert sorted(said(entries)) == sorted(said(parsed(write(tmp_path / "a", SAMPLES))[0]))
    assert sorted(rejections(reading)) == ["../up.md", "/abs.md", "b.zip"]


def test_past_a_limit_comes_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "ZIP_FREE_BYTES", 1000)
    monkeypatch.setattr(rows, "RECORD_CHARACTERS", 50_000)
    with refused("TOO_LARGE", "would expand"):
        parsed(zipped(tmp_path / "bomb.zip", {"a.md": "a" * 1_000_000}))
    for value, cause in (("[" * 300 + "]" * 300, "nested over 200"), (json.dumps("a" * 99_000), "one record is over")):
        _, reading = one(tmp_path, "m.json", f'[\n{{"id": 1, "memory": "Hums."}}, {{"id": {value}}}]')
        assert cause in rejections(reading)["all after record 1"]
    monkeypatch.setattr(sources, "FILES", 1)
    with refused("TOO_LARGE", "over 1 files"):
        parsed(tmp_path)


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "shift_jis"])
def test_a_code_page_is_refused_by_name_and_never_guessed(tmp_path, encoding):
    word = {"cp1252": "José", "cp1251": "Иван", "shift_jis": "東京"}[encoding]
    with refused("UNKNOWN_FORMAT", "not UTF-8 text .the byte 0x.* after 'Ask .*save it as UTF-8"):
        one(tmp_path, "a.md", f"Ask {word} first.".encode(encoding))
    late = json.dumps([{"id": n, "memory": "Hums. " * 200} for n in range(1000)])[:-1] + f', {{"memory": "{word}"}}]'
    with refused("BAD_FILE", "save it as UTF-8"):
        one(tmp_path, "b.json", late.encode(encoding))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chat.jsonl", json.dumps({"text": "Cut \ud83d", "author": "\ud83d", "ref": "\udc00", "mood": "\ud83d"})),
        ("session.jsonl", json.dumps(turn(1, "user", "Cut \ud83d"))),
        ("graph.jsonl", json.dumps(GRAPH[2] | {"name": "\ud83d", "entityType": "Cut \ud83d"})),
        ("mem0.json", '[{"id": 1, "memory": "Cut \ud83d"}]'.encode("utf-16", "surrogatepass")),
        ("note.md", '---\nauthor: "\\ud83d"\nmood: "\\ud83d"\n---\nCut \ud83d'.encode("utf-16", "surrogatepass")),
    ],
)
def test_half_an_emoji_becomes_the_replacement_character(tmp_path, name, content):
    entries, reading = one(tmp_path, name, content)
    assert ([entry.text for entry in entries], rejections(reading)) == (["Cut \ufffd"], {})


def test_a_long_string_reaches_the_parser_in_few_reads(tmp_path, monkeypatch):
    """The parser scans the whole unfinished string at each read."""
    read, reads = rows._Bytes.read, []

    def counted(self, size):
        reads.append(size)
        assert len(reads) < 200
        return read(self, size)

    monkeypatch.setattr(rows._Bytes, "read", counted)
    with refused("UNKNOWN_FORMAT", "has the fields a"):
        one(tmp_path, "a.json", json.dumps({"a": "x" * 20_000_000}))


def test_the_records_between_a_long_one_and_a_fault_are_kept(tmp_path):
    memories = [{"id": n, "memory": "Hums. " * (1 if n else 100_000)} for n in range(50)]
    entries, reading = one(tmp_path, "m.json", json.dumps(memories)[:-1] + ", oops]")
    assert (len(entries), list(rejections(reading))) == (50, ["all after record 50"])


@pytest.mark.parametrize("session", ["-code-api/s1", f"elsewhere/{uid(9)}", "projects/-code-api/gone"])
def test_tool_output_beside_a_transcript_is_never_read(tmp_path, session):
    output = {
        f"{session}/tool-results/b.json": '[{"type": "text", "text": "KEY=1"}]',
        f"{session}/tool-results/c.md": "X",
    }
    files = output | {"-code-api/s1.jsonl": lines(turn(1, "user", "Hello.")), "vault/tool-results/saw.md": "It cuts."}
    for path in (write(tmp_path / "all", files), zipped(tmp_path / "all.zip", files)):
        entries, reading = parsed(path)
        assert (sorted(entry.text for entry in entries), reading.unread) == (["Hello.", "It cuts."], list(output))


def attached(prompt, **fields):
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": prompt} | fields
    return {"type": "attachment", "sessionId": "s1", "timestamp": "2025-01-02T03:04:06Z", "attachment": attachment}


def queued(operation, content, **fields):
    about = {"type": "queue-operation", "sessionId": "s1", "timestamp": "2025-01-02T03:04:07Z"}
    return about | {"operation": operation, "content": content} | fields


def absorbed(content):
    return queued("remove", content, reason="absorbed_mid_turn")


@pytest.mark.parametrize(
    ("between", "typed"),
    [
        ([attached("Use uv."), attached("Now.", commandMode="Prompt")], ["Use uv.", "Now."]),
        ([attached([{"type": "text", "text": "Use uv."}, {"type": "image"}]) | {"uuid": uid(7)}], ["Use uv."]),
        ([queued("enqueue", "Use uv."), absorbed("Use uv."), absorbed("Now.")], ["Use uv.", "Now."]),
        ([absorbed("Use uv."), attached("Use uv."), attached("Now."), absorbed("Now.")], ["Use uv.", "Now."]),
        ([queued("enqueue", "Use uv."), queued("dequeue", None), turn(3, "user", "Use uv.")], ["Use uv."]),
        ([queued("remove", "Taken back."), absorbed('<agent-message from="b">Done.</agent-message>')], []),
        (
            [
                attached("Done.", commandMode="task-notification"),
                absorbed("Hi."),
                attached("Hi.", origin={"kind": "peer"}),
            ],
            [],
        ),
    ],
)
def test_what_was_typed_during_a_turn_is_a_message_once(tmp_path, between, typed):
    transcript = [turn(1, "user", "Install it."), *between, turn(2, "assistant", "Right.")]
    entries, reading = one(tmp_path, "s.jsonl", lines(*transcript))
    spoken = [("user", text) for text in ["Install it.", *typed]]
    assert [(entry.author, entry.text) for entry in entries] == [*spoken, ("assistant", "Right.")]
    assert [entry.follows for entry in entries[1:]] == [entry.key for entry in entries[:-1]]
    assert ({entry.home for entry in entries}, len(entries) + reading.tally.skipped) == ({"api"}, len(transcript))


def test_a_block_of_an_unknown_type_gives_its_words_or_a_warning(tmp_path):
    blocks = [
        {"type": "voice_note", "text": "Buy rye."},
        {"type": "hologram"},
        {"type": "mcp_tool_result", "text": "X"},
    ]
    messages = [{"uuid": uid(n), "sender": "assistant", "content": [block]} for n, block in enumerate(blocks)]
    contents = [{"content_type": block["type"], "text": block.get("text")} for block in blocks[:2]]
    nodes = node("a", "root", "user", content=contents[0]), node("b", "a", "user", content=contents[1])
    for content in (
        json.dumps([{"uuid": uid(9), "chat_messages": messages}]),
        lines(*(turn(n, "user", [block]) for n, block in enumerate(blocks))),
        json.dumps([conversation(1, *nodes)]),
    ):
        entries, reading = one(tmp_path, "c.json", content)
        assert said(entries) == [("message", "Buy rye.")]
        assert ["'hologram'" in warning for warning in reading.tally.warnings] == [True]


def test_claudes_export_as_a_manifest_and_zips(tmp_path):
    listed = {"category": "conversations", "export_url": "https://example.org/1", "filename": "conversations-000.zip"}
    with refused("UNKNOWN_FORMAT", "manifest of a Claude.ai export.*save the ZIPs in one folder"):
        one(tmp_path, "manifest-1.json", json.dumps({"total_files": 1, "data_files": [listed]}))
    memories = {"account_uuid": uid(5), "memory_files": [{"path": "/profile.md", "content": "Bakes."}]}
    zipped(tmp_path / "conversations-000.zip", {"conversations.json": SAMPLES["claude/conversations.json"]})
    zipped(tmp_path / "projects-000.zip", {f"projects/{uid(6)}.json": SAMPLES["claude/projects.json"][1:-1]})
    zipped(tmp_path / "memories-000.zip", {f"memories/{uid(5)}.json": json.dumps(memories)})
    zipped(tmp_path / "light_metadata-000.zip", {"users.json": '[{"a": 1}]', "login_history.json": '[{"a": 1}]'})
    entries, reading = parsed(tmp_path)
    assert said(entries) == [
        *READ["claude/conversations.json"][2],
        ("profile", "Bakes."),
        *READ["claude/projects.json"][2],
    ]
    assert rejections(reading) == {}


ODD = [
    None,
    True,
    -1,
    1e308,
    10**30,
    "",
    " ",
    "\ud800",
    "\0",
    "x" * 600,
    "9999-12-31T23:59:59-12:00",
    [],
    [[]],
    {},
    {"": 1},
]
SPLICES = [*(bytes([byte]) for byte in b'"\\\n\0\xff,;|{}[]#:*&!'), b"---\n", b"[[", b"```", b"\\u", b"9" * 5000]


def reshaped(value, chance):
    if chance.random() < 0.06:
        return chance.choice(ODD)
    if isinstance(value, dict):
        return {name: reshaped(item, chance) for name, item in value.items() if chance.random() > 0.03}
    return [reshaped(item, chance) for item in value] if isinstance(value, list) else value


def damaged(name, data, chance):
    if ".json" in name and chance.random() < 0.7:
        values = data.splitlines() if data.startswith(b'{"t') else [data]
        return "\n".join(json.dumps(reshaped(json.loads(value), chance)) for value in values).encode()
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data) + 1)
        data = data[:at] + chance.choice([*SPLICES, b"", data[:at]]) + data[at + chance.choice([0, 1, 9]) :]
    return data


@pytest.mark.parametrize("name", [*SAMPLES, "all.zip"])
def test_each_parser_survives_fuzzing_with_clear_errors_only(tmp_path, name, rounds=120):
    clean = SAMPLES[name].encode() if name in SAMPLES else zipped(tmp_path / name, {"a.md": "Hi."}).read_bytes()
    chance, read = random.Random(name), 0
    for _ in range(rounds):
        try:
            entries, reading = one(tmp_path, name, damaged(name, clean, chance))
        except SubstrateError as error:
            assert error.code in ("UNKNOWN_FORMAT", "BAD_FILE", "TOO_LARGE")
            assert "; " in error.message
            continue
        read += 1
        assert len({entry.key for entry in entries}) == len(entries)
        assert all(place and cause for place, cause in rejections(reading).items())
        reading.tally.model_dump_json()
    assert read


def test_every_importer_has_its_row_in_the_table_and_its_two_functions():
    modules = [formats.importer(name) for name in formats.FORMATS]
    assert {Path(module.__file__) for module in modules} == set(Path(formats.__file__).parent.glob("[a-z]*.py"))
    assert all(callable(module.fits) and callable(module.read) for module in modules)
