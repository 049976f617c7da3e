"""What a read may see."""

from dataclasses import dataclass, field
from typing import Any

from substrate.model.clock import Lens
from substrate.model.ids import fingerprint
from substrate.recall.chunks import scope_term


@dataclass(frozen=True)
class Scope:
    lens: Lens
    projects: list[str]
    kinds: list[str] | None = None
    tags: list[str] = field(default_factory=list)

    def parameters(self) -> dict[str, Any]:
        return {
            "plain": self.lens.present and not self.tags,
            "as_of": self.lens.as_of,
            "known_at": self.lens.known_at,
            "projects": self.projects,
            "kinds": self.kinds,
            "tags": self.tags,
        }

    def lucene_filter(self, identity: str) -> str:
        """Clauses that must match and add nothing to the score. Few tags are needed to narrow a search."""
        groups = [
            ("project", self.projects),
            ("kind", self.kinds),
            *(("tag", [tag]) for tag in self.tags[:8]),
        ]
        return " ".join(
            f"+scope:({' '.join(scope_term(identity, facet, value) for value in values)})^0"
            for facet, values in groups
            if values
        )

    def spaces(self, identity: str, embedder: str) -> list[str]:
        return [space(identity, project, embedder) for project in self.projects]


def space(identity: str, project: str, embedder: str) -> str:
    return fingerprint(identity, project, embedder)
