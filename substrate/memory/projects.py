"""From the project that a call names, or stands in, to the ids that memories carry."""

from collections.abc import Iterable, Sequence

from substrate.model.caller import Caller
from substrate.model.errors import SubstrateError
from substrate.model.ids import fingerprint
from substrate.model.records import EVERYWHERE, Project


def _project(key: str, name: str) -> Project:
    return Project(id=f"p{fingerprint(key)[:15]}", key=key, name=name)


class Projects:
    def __init__(self, caller: Caller, known: Iterable[Sequence[str]]) -> None:
        self._caller = caller
        self._known = {row[0]: (row[1], row[2]) for row in known}
        self.unrecorded: dict[str, Project] = {}

    def name(self, project: str) -> str | None:
        return self._known[project][0] if project in self._known else None

    def chosen(self, argument: str | None) -> str:
        """The project that an argument names, else the caller's own, else none."""
        caller = self._caller
        name = argument or caller.project_name
        if name in (None, EVERYWHERE) or name is None:
            return EVERYWHERE
        if caller.project_key and name == caller.project_name:
            return self._noted(_project(caller.project_key, name))
        matches = [
            known
            for known, (alias, key) in self._known.items()
            if name in (known, key) or name.casefold() == alias.casefold()
        ]
        if len(matches) > 1:
            options = ", ".join(f"{match} ({self._known[match][1]})" for match in matches)
            raise SubstrateError("AMBIGUOUS_PROJECT", f"several projects are called {name!r}; pass one of {options}")
        return matches[0] if matches else self._noted(_project(f"name:{name.casefold()}", name))

    def readable(self, argument: str | None) -> list[str]:
        if (argument or self._caller.project_name) == EVERYWHERE:
            return [EVERYWHERE, *self._known]
        return list(dict.fromkeys([EVERYWHERE, self.chosen(argument)]))

    def _noted(self, project: Project) -> str:
        if project.id not in self._known:
            self.unrecorded[project.id] = project
        return project.id
