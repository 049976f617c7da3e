"""From the project that a call names, or stands in, to the ids that memories carry."""

from collections.abc import Iterable, Sequence

from substrate.model.caller import Caller
from substrate.model.errors import SubstrateError
from substrate.model.ids import fingerprint
from substrate.model.records import EVERYWHERE, Project


def _project(key: str, name: str) -> Project:
    return Project(id=f"p{fingerprint(key)[:15]}", key=key, name=name)


class Projects:
    """Merged projects are one, under the id of the one that they were merged into. Every old name still works."""

    def __init__(self, caller: Caller, known: Sequence[Sequence[str]], aliases: Iterable[Sequence[str]]) -> None:
        self._caller = caller
        self._names = {project: [name] for project, name, _ in known}
        self._keys = {project: key for project, _, key in known}
        self._into: dict[str, str] = {}
        for project, name, into in aliases:
            if name:
                self._names.setdefault(project, []).append(name)
            elif self.canonical(project) != self.canonical(into):
                self._into[self.canonical(project)] = self.canonical(into)
        self.unrecorded: dict[str, Project] = {}

    def canonical(self, project: str) -> str:
        while project in self._into:
            project = self._into[project]
        return project

    def all(self) -> list[str]:
        return [project for project in self._keys if project not in self._into]

    def members(self, project: str) -> list[str]:
        return list(dict.fromkeys([project, *(p for p in self._into if self.canonical(p) == project)]))

    def name(self, project: str) -> str | None:
        return self._names.get(self.canonical(project), [None])[-1]

    def keys(self, project: str) -> list[str]:
        return [self._keys[member] for member in self.members(project)]

    def named(self, name: str) -> list[str]:
        """A present name comes before an old one."""
        present = [p for p in self.all() if (self.name(p) or "").casefold() == name.casefold()]
        ever = (
            p
            for p, key in self._keys.items()
            if name in (p, key) or name.casefold() in map(str.casefold, self._names[p])
        )
        return present or list(dict.fromkeys(map(self.canonical, ever)))

    def chosen(self, argument: str | None) -> str:
        """The project that an argument names, else the caller's own, else none."""
        caller = self._caller
        name = argument or caller.project_name or EVERYWHERE
        if name == EVERYWHERE:
            return EVERYWHERE
        if caller.project_key and name == caller.project_name:
            return self._noted(_project(caller.project_key, name))
        matches = self.named(name)
        if len(matches) > 1:
            options = ", ".join(f"{match} ({self._keys[match]})" for match in matches)
            raise SubstrateError("AMBIGUOUS_PROJECT", f"several projects are called {name!r}; pass one of {options}")
        return matches[0] if matches else self._noted(_project(f"name:{name.casefold()}", name))

    def label(self, argument: str | None) -> str | None:
        project = self.chosen(argument)
        return None if project == EVERYWHERE else self.name(project) or argument or self._caller.project_name

    def is_unknown(self, argument: str | None) -> bool:
        """Whether an argument names neither a stored project nor the caller's own, as a typing error would."""
        return argument not in (None, EVERYWHERE, self._caller.project_name) and self.chosen(argument) not in self._keys

    def existing(self, name: str) -> str:
        if (project := self.chosen(name)) not in self._keys:
            raise SubstrateError("NOT_FOUND", f"there is no project {name!r}; `substrate project list` shows them")
        return project

    def readable(self, argument: str | None) -> list[str]:
        if (argument or self._caller.project_name) == EVERYWHERE:
            return [EVERYWHERE, *self._keys]
        return list(dict.fromkeys([EVERYWHERE, *self.members(self.chosen(argument))]))

    def _noted(self, project: Project) -> str:
        if project.id not in self._keys:
            self.unrecorded[project.id] = project
        return self.canonical(project.id)
