"""The memories and links that the other exports hold, in an order that depends on nothing but themselves."""

from typing import NamedTuple

from substrate.memory.engine import Call
from substrate.model.records import ABOUT_THE_AGENT, ABOUT_THE_USER, CURRENT, SUCCESSION, Link, Memory, memory_from

SHARED_KINDS = ("observation", "fact", "decision", "work", "harness", "calibration", "reflection")
_PERSONAL = {"session": "", "origin": "import"} | dict.fromkeys(
    ["quote", "reason", "imported_from", "import_key", "metadata", "pattern_id", "was_regressed", "promoted", "swings"]
)


class Selection(NamedTuple):
    memories: list[Memory]
    links: list[Link]

    def current(self) -> "Selection":
        memories = [memory for memory in self.memories if memory.status in CURRENT]
        ids = {memory.id for memory in memories}
        links = [link for link in self.links if {link.source, link.target} <= ids and link.relation not in SUCCESSION]
        return Selection(memories, links)


def select(call: Call, project: str | None) -> Selection:
    """With a project, only what a team may see of it."""
    projects = call.projects.members(call.projects.existing(project)) if project else None
    memories = [memory_from(row[0]) for row in call.graph.stream("memories_in_order", projects=projects)]
    if projects:
        kinds = {"shared": list(SHARED_KINDS), "personal": [*ABOUT_THE_USER, *ABOUT_THE_AGENT, "tattoo"]}
        private = set(call.graph.column("resting_on_the_personal", projects=projects, **kinds))
        memories = [
            memory.model_copy(update={name: value for name, value in _PERSONAL.items() if hasattr(memory, name)})
            for memory in memories
            if memory.kind in SHARED_KINDS and memory.id not in private and memory.status != "candidate"
        ]
    ids = {memory.id for memory in memories}
    rows = (row["properties"] for row in call.graph.stream("all_links"))
    links = [Link(**row) for row in rows if {row["source"], row["target"]} <= ids and row.get("status") == "active"]
    return Selection(memories, sorted(links, key=lambda link: (link.source, link.relation, link.target, link.id)))
