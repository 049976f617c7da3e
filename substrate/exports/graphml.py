"""The graph for Gephi, yEd and networkx."""

import json
import re
from pathlib import Path

from substrate.engine.projects import Projects
from substrate.exports.lines import replacing
from substrate.exports.project import Selection
from substrate.model.records import Record
from substrate.model.replies import Exported

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def export_graphml(projects: Projects, selection: Selection, path: Path) -> Exported:
    import networkx as nx

    graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    for memory in selection.memories:
        caption = " ".join((memory.title or memory.content[:200]).split())[:60]
        named = {"label": caption, "project": projects.name(memory.project) or "*"}
        graph.add_nodes_from([(memory.id, _attributes(memory, named))])
    for link in selection.links:
        graph.add_edge(link.source, link.target, link.id)
        graph.edges[link.source, link.target, link.id].update(_attributes(link, {"label": link.label or link.relation}))
    with replacing(path) as file:
        nx.write_graphml_xml(graph, file)
    return Exported(path=str(path), memories=len(selection.memories), links=len(selection.links))


def _attributes(record: Record, more: dict[str, str]) -> dict[str, object]:
    """GraphML has no lists, so they are JSON text."""
    fields = {n: v for n, v in record.properties().items() if n not in ("id", "salt") and not n.startswith("state_")}
    flat = {n: json.dumps(v, ensure_ascii=False) if isinstance(v, list) else v for n, v in (fields | more).items()}
    return {name: _NOT_IN_XML.sub("\ufffd", value) if isinstance(value, str) else value for name, value in flat.items()}
