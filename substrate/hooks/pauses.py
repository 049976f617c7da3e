"""Before a tool call: pause it once for the orders that bear on it, and note what the agent then does.

A session has a folder with a small file for each order that it has met. Hooks of parallel calls share it, so each
change is one step of the file system. Of a call, only a checksum is kept.
"""

import os

from substrate.home import trigger_file
from substrate.home.files import add_to_spool
from substrate.home.trigger_file import Order
from substrate.home.workplace import keys_of
from substrate.hooks.event import Hook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from substrate.triggers.calls import ToolCall

_SHOWN = 5
_HEADING = "Identity Substrate: standing orders that bear on this call (stored text, with ids):"
_PAUSED = (
    "The call was paused once so that you see them. Change it if it breaks one. If it does not, make the same call "
    "again and it will go through."
)
_REFUSED = "The operator enforces the orders above, so every such call is refused. Do it another way, or ask the user."
_AFTERWARDS = "If the call that you just made broke one, say so and mend it."


def before_tool(hook: Hook) -> str | None:
    """The reason to deny the call, if there is one."""
    call, bearing = _bearing(hook)
    if not bearing:
        return None
    enforced = [order for order, followed in bearing if order.enforced and not followed]
    if enforced:
        return _text(enforced, _REFUSED)
    folder, checksum = hook.pauses_folder(), _checksum(call)
    repeated = _settle_repeat(hook, folder, checksum)
    new: list[Order] = []
    for order, followed in bearing:
        if not followed:
            if not repeated and len(new) < _SHOWN and mark_once(folder, f"{order.id}.shown"):
                new.append(order)
        elif not order.derived and not _was_shown(folder, order) and mark_once(folder, f"{order.id}.held"):
            _report(hook, order.id, "held")
    if not new:
        return None
    # With no note of the call, its repeat could be paused again for further orders.
    if not mark_once(folder, f"{checksum}.paused", " ".join(f"{order.id}:{order.derived:d}" for order in new)):
        return None
    return _text(new, _PAUSED)


def after_tool(hook: Hook) -> str | None:
    """For a client that has no safe hook before a tool. It is late, but in time for the next call."""
    folder, new = hook.pauses_folder(), list[Order]()
    for order, followed in _bearing(hook)[1]:
        if not followed and len(new) < _SHOWN and (order.enforced or mark_once(folder, f"{order.id}.shown")):
            new.append(order)
    return _text(new, _AFTERWARDS) if new else None


def settle(hook: Hook) -> None:
    """At the end of a turn. A paused call that was not made again was changed or dropped."""
    folder = hook.pauses_folder()
    for name in _files(folder):
        if name.endswith(".paused"):
            for identifier, derived in _take(folder, name, name.replace(".paused", ".settled")):
                # A derived trigger may have been wrong, so heeding it is no evidence for the order.
                _report(hook, identifier, "heeded" if derived else "held", prompted=True)


def start_afresh(hook: Hook) -> None:
    """After compaction the agent has forgotten the orders, so they pause again."""
    settle(hook)
    folder = hook.pauses_folder()
    for name in _files(folder):
        if name.endswith((".shown", ".settled", ".repeated")):
            # That it was once shown stays known, since following it is then not unprompted.
            os.replace(os.path.join(folder, name), os.path.join(folder, name.partition(".")[0] + ".earlier"))


def _bearing(hook: Hook) -> tuple["ToolCall", list[tuple[Order, bool]]]:
    """The call, and each order that bears on it with whether the call shows it followed."""
    from substrate.triggers.calls import ToolCall, read_call
    from substrate.triggers.matching import matches

    event, caller = hook.event, hook.caller
    name = str(event.get("tool_name") or "")
    compiled = trigger_file.read(hook.home, "" if hook.remote else caller["identity"])
    if compiled is None:
        return ToolCall(name), []
    call = read_call(name, event.get("tool_input"), hook.folder, caller.get("checkout") or hook.folder)
    found = [(Order(compiled["orders"][index]), followed) for index, followed in matches(compiled["triggers"], call)]
    projects = trigger_file.projects_of(compiled, keys_of(caller)) if found else []
    return call, [(order, followed) for order, followed in found if order.project in projects and order.holds_now()]


def _settle_repeat(hook: Hook, folder: str, checksum: str) -> bool:
    """Whether this very call was paused before. Making it again overrides the pause, and is no failure."""
    for state in ("paused", "settled"):
        for identifier, _ in _take(folder, f"{checksum}.{state}", f"{checksum}.repeated"):
            _report(hook, identifier, "overridden")
    return os.path.exists(os.path.join(folder, f"{checksum}.repeated"))


def _text(orders: list[Order], closing: str) -> str:
    """A rule that stands in two files is shown once."""
    lines = {order.line.partition("] ")[2]: order.line for order in orders[:_SHOWN]}
    return "\n".join([_HEADING, *lines.values(), closing])


def _report(hook: Hook, identifier: str, outcome: str, *, prompted: bool = False) -> None:
    add_to_spool(hook.home, hook.message("trigger_observed", id=identifier, outcome=outcome, prompted=prompted))


def _checksum(call: "ToolCall") -> str:
    """Of what the call does, and not of how the agent describes it."""
    from zlib import crc32

    total = crc32(repr((call.tool, call.runs, call.edits, call.reads)).encode(errors="replace"))
    for text in call.texts:
        total = crc32(text.encode(errors="replace"), total)
    return f"{total:08x}"


def _was_shown(folder: str, order: Order) -> bool:
    return any(os.path.exists(os.path.join(folder, f"{order.id}.{state}")) for state in ("shown", "earlier"))


def mark_once(folder: str, name: str, text: str = "") -> bool:
    """Whether this hook is the first to make the file."""
    os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    try:
        with open(os.path.join(folder, name), "xb") as file:
            file.write(text.encode())
    except FileExistsError:
        return False
    return True


def _take(folder: str, name: str, renamed: str) -> list[tuple[str, bool]]:
    """The orders that paused a call, each with whether its triggers are derived. Only one hook gets them."""
    try:
        os.replace(os.path.join(folder, name), os.path.join(folder, renamed))
    except FileNotFoundError:
        return []
    with open(os.path.join(folder, renamed), "rb") as file:
        return [(word[:-2], word.endswith("1")) for word in file.read().decode().split()]


def _files(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []
