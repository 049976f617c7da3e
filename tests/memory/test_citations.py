"""What the service keeps of citations, whatever the caller's side found."""

from substrate.memory.citations import citing

COMMIT = "c" * 40
RETRY = {"path": "src/net/retry.py", "symbol": "backoff", "digest": "1:aa", "file_digest": "bb", "commit": COMMIT}


def ask(world, operation, arguments=None, project="shop", **seen):
    caller = {"identity": world.identity, "session": "s", "project_key": f"host/{project}", "project_name": project}
    return world.agent()._client.call(operation, arguments or {}, caller | seen)


def cited(world, *ids, **options):
    return {memory["id"]: memory for memory in ask(world, "citations", {"ids": ids}, **options)["memories"]}


def test_citations_are_in_the_ledger_and_show_only_in_their_repository(world, operator):
    note = ask(world, "remember", {"content": "It doubles.", "project": "*"}, citations=[RETRY], commit=COMMIT)["id"]
    assert cited(world, note[:8])[note]["citations"] == [RETRY]
    assert cited(world, note, project="blog") == {}
    assert ask(world, "cited_files")["paths"] == [RETRY["path"]]
    assert operator.verify().ok


def test_a_note_for_another_project_takes_nothing_from_this_checkout(world):
    seen = {"citations": [RETRY], "commit": COMMIT, "branch": "spike"}
    note = ask(world, "remember", {"content": "It doubles.", "project": "blog"}, **seen)["id"]
    assert cited(world, note) == cited(world, note, project_key=None, project_name="blog") == {}


def test_files_given_without_a_checkout_are_found_by_file_and_by_folder(world):
    note = ask(world, "remember", {"content": "It doubles.", "files": ["./src/net/retry.py", "../out.py"]})["id"]
    graph, projects = world.engine.database.scoped(world.identity), world.cypher("MATCH (p:Project) RETURN p.id")
    found = [citing(graph, projects, [path]) for path in ("src/net/retry.py", "src/", "src/ne", "../out.py")]
    assert found == [[note], [note], [], []]
    assert [memory["text"] for memory in ask(world, "citations", {"paths": ["src"]})["memories"]] == ["It doubles."]


def test_a_merge_keeps_the_citations_of_its_sources(world):
    ids = [ask(world, "remember", {"content": text}, citations=[RETRY])["id"] for text in ("It doubles.", "Twice.")]
    merged = ask(world, "consolidate", {"ids": ids, "content": "The wait doubles."})["id"]
    assert cited(world, merged)[merged]["citations"] == [RETRY]


def test_traces_change_no_history_and_never_replace_what_was_taken(world, operator):
    old = ask(world, "remember", {"content": "backoff() doubles."})["id"]
    new = ask(world, "remember", {"content": "jitter() is uniform."}, citations=[])["id"]
    ask(world, "remember", {"content": "Lunch is at noon."})
    waiting, events = ask(world, "untraced"), operator.verify().events
    assert [memory["id"] for memory in waiting["memories"]] == [old]
    traces = [{"id": identifier, "citations": [RETRY]} for identifier in (old, new)]
    ask(world, "store_traces", {"traces": traces, "until": waiting["until"]})
    assert {id: memory["citations"] for id, memory in cited(world, old, new).items()} == {old: [RETRY]}
    assert ask(world, "untraced") == {"memories": []}
    assert (operator.verify().ok, operator.verify().events) == (True, events)
