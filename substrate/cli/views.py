"""Replies as text for a person."""

from substrate.cli.frame import minute, one_line
from substrate.model.replies import LinkView, MemoryView, Recalled


def results(reply: Recalled) -> str:
    lines = []
    for result in reply.results:
        score = "" if result.score is None else f"{result.score:.2f}"
        facts = [result.id, score, result.at[:10], result.kind, result.status, one_line(result.title, 60)]
        lines += ["  ".join(filter(None, facts)), f"    {one_line(result.text, 300)}"]
        lines += [f"    {_link(link)}" for link in result.links or ()]
        if result.parts:
            lines.append("    = " + ", ".join(f"{name} {value:+.2f}" for name, value in result.parts.items()))
    if reply.cursor:
        lines.append(f"More: add --cursor {reply.cursor}")
    return "\n".join([*lines, *filter(None, [reply.note])])


def _link(link: LinkView) -> str:
    relation = one_line(link.relation)
    arrow = f"<- {link.id} {relation} this" if link.incoming else f"-> {relation} {link.id}"
    return f"{arrow}: {link.text}" if link.text else arrow


def named(heading: str, ids: list[str] | None, texts: dict[str, str] | None) -> list[str]:
    """Memories that a reply points at, each with a line of its text."""
    return [heading, *(f"  {i}  {(texts or {}).get(i, '')}" for i in ids)] if ids else []


def memory(view: MemoryView) -> str:
    facts = {
        "status": view.status + (f"; the current version is {view.successor}" if view.successor else ""),
        "standing": view.standing,
        "project": view.project or "everywhere",
        "by": f"{', '.join(view.agents)} (origin {view.origin}, event {view.event})",
        "true": f"from {minute(view.valid_from)}" + (f" until {minute(view.valid_until)}" if view.valid_until else ""),
        "recorded": view.recorded_at,
        "weight": f"importance {view.importance}, confidence {view.confidence:g}, tier {view.tier}, depth {view.depth}",
        "tags": ", ".join(view.tags),
        "quote": view.quote,
        "reason": view.reason,
    }
    for name, value in (view.details or {}).items():
        if name != "principle":
            facts[name.replace("_", " ")] = "; ".join(value) if isinstance(value, list) else str(value)
    lines = [
        f"{view.kind} {view.id}" + (f": {one_line(view.title)}" if view.title else ""),
        "",
        view.content,
        "",
    ]
    lines += [f"{name:<15}{one_line(value, 2000)}" for name, value in facts.items() if value]
    if view.links:
        lines += ["", "Links"]
        lines += [
            f"  {_link(link)}" + (f" (until {minute(link.valid_until)})" if link.valid_until else "")
            for link in view.links
        ]
        lines += [f"  and {view.links_left_out:,} more"] if view.links_left_out else []
    if len(view.history) > 1:
        lines += ["", "Versions"]
        lines += [f"  {v.id}  {minute(v.recorded_at)}  {v.status:<10}  {one_line(v.text, 70)}" for v in view.history]
    if view.evidence:
        lines += ["", "Evidence"]
        lines += [
            f"  {minute(e.recorded_at)}  {e.outcome}  {one_line(f'{e.agent}: {e.detail or str()}')}"
            for e in view.evidence
        ]
    if view.changes:
        lines += ["", "Changes"]
        lines += [f"  {minute(c.at)}  {c.status}  {one_line(c.reason or '')}".rstrip() for c in view.changes]
    return "\n".join(lines)
