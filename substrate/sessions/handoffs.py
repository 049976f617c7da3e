"""Makes a checkpoint of what the hooks saw: what was asked, what was done, what was decided and what is left."""

from collections.abc import Iterable
from typing import Any

from substrate.language.junk import says_nothing
from substrate.language.work_reports import are_one_item, finishes, shortened
from substrate.model.records import Checkpoint
from substrate.sessions.activity import Activity

_CARRIED = {"content", "decisions", "in_progress", "unresolved", "texture", "mood", "snippets", "itemised"}
_NO_TASK = "Work with no prompt seen"
_COMMIT, _TESTS = "commit ", "last test run: "
_FILES, _TOOLS, _REQUESTS, _ACCOUNTS, _COMMITS, _DECISIONS, _LEFT = 30, 5, 5, 4, 8, 6, 20
_TASK_WORDS, _REQUEST_CHARACTERS = 3, 160


def shows_work(seen: list[Activity]) -> bool:
    return any(event.kind == "tool" or event.decided or event.left for event in seen)


def adds_to(own: Checkpoint, event: Activity) -> bool:
    """What an agent wrote is better than anything made here, so only what is new is worth another version."""
    is_a_request = event.kind == "prompt" and is_telling(event.line)
    return bool(is_a_request or event.commit or event.left or set(event.files) - set(own.files))


def is_telling(prompt: str) -> bool:
    """Not "ok thanks", nor "go on"."""
    return (len(prompt.split()) >= _TASK_WORDS or not prompt.isascii()) and not says_nothing(prompt)


def from_activity(seen: list[Activity], last: Checkpoint | None) -> dict[str, Any]:
    """The fields. Activity is kept for a day, so a session that is resumed later builds on its `last` checkpoint."""
    prompts = [event.line for event in seen if event.kind == "prompt" and event.line]
    requests = list(filter(is_telling, prompts))
    fields: dict[str, Any] = {
        "files": _latest([*(last.files if last else ()), *(file for event in seen for file in event.files)], _FILES),
        "done": _done(seen, (last and last.done) or []),
        "automatic": True,
    }
    if last and not last.task_seen:
        since = [event for event in seen if event.at > last.at]
        later = [event.line for event in since if event.kind == "prompt" and is_telling(event.line)]
        fields |= last.model_dump(include=_CARRIED) | {"asked": _requests([*(last.asked or ()), *later])}
        left = _left([event for event in since if not event.captured], [])
        return fields | {"in_progress": list(dict.fromkeys([*last.in_progress, *left]))}
    earlier = [last.content] if last and last.content != _NO_TASK else []
    task = next(iter([*filter(is_telling, earlier), *requests, *earlier, *prompts]), _NO_TASK)
    decided = [*(last.decisions if last else ()), *(decision for event in seen for decision in event.decided)]
    return fields | {
        "content": task,
        "task_seen": True,
        "asked": _requests([*((last and last.asked) or ()), *(line for line in requests if line != task)]),
        "decisions": _latest(decided, _DECISIONS),
        "unresolved": _left(seen, last.unresolved if last else []),
        "itemised": all(event.captured for event in seen if event.left) and _was_itemised(last),
        "in_progress": _cut_off(seen),
    }


def _was_itemised(last: Checkpoint | None) -> bool:
    return not last or not last.unresolved or bool(last.itemised)


def _latest(texts: Iterable[str], most: int) -> list[str]:
    return list(dict.fromkeys(texts))[-most:]


def _requests(lines: list[str]) -> list[str] | None:
    return _latest((shortened(line, _REQUEST_CHARACTERS) for line in lines), _REQUESTS) or None


def _done(seen: list[Activity], earlier: list[str]) -> list[str] | None:
    """The agent's account of each turn in which it used a tool, then the commits, then the last test run."""
    accounts = [line for line in earlier if not line.startswith((_COMMIT, _TESTS))]
    commits = [line for line in earlier if line.startswith(_COMMIT)]
    tests = [line for line in earlier if line.startswith(_TESTS)]
    worked = False
    for event in seen:
        if event.kind == "reply" and event.line and worked:
            accounts.append(event.line.removeprefix("Done: ").removeprefix("Done. "))
        worked = event.kind == "tool" or (worked and event.kind == "prompt")
        if event.commit:
            commits.append(_COMMIT + event.commit)
        if event.tests:
            outcome = "outcome not seen" if event.tests == "ran" else event.tests
            tests = [f"{_TESTS}{outcome} ({event.line.partition(' ')[2].removesuffix(' (failed)')})"]
    return [*_latest(accounts, _ACCOUNTS), *_latest(commits, _COMMITS), *tests] or None


def _left(seen: list[Activity], earlier: list[str]) -> list[str]:
    left = list(earlier)
    for event in seen:
        left = [item for item in left if not finishes(event.done, item)]
        left += [item for item in event.left if not any(are_one_item(item, other) for other in left)]
    return left[-_LEFT:]


def _cut_off(seen: list[Activity]) -> list[str]:
    """The last tools of a turn that never got to its reply."""
    tools: list[str] = []
    for event in reversed(seen):
        if event.kind == "reply":
            break
        if event.kind == "tool" and event.line and event.line not in tools and len(tools) < _TOOLS:
            tools.append(event.line)
    return [f"last tools: {', '.join(reversed(tools))}"] if tools else []
