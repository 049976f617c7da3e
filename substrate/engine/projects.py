"""From the project that a call names, or stands in, to the ids that memories carry."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PureWindowsPath

from substrate.model.errors import SubstrateError
from substrate.model.ids import fingerprint
from substrate.model.records import EVERYWHERE, Alias, Project
from substrate.model.requests import Caller


def project_id(key: str) -> str:
    return f"p{fingerprint(key)[:15]}"


def _project(key: str, name: str) -> Project:
    return Project(id=project_id(key), key=key, name=name)


def _addresses(keys: Iterable[str]) -> set[str]:
    return {key for key in keys if not key.startswith(("commit:", "path:", "name:"))}


def _roots(keys: Iterable[str]) -> set[str]:
    return {key for key in keys if key.startswith("commit:")}


class Projects:
    """Merged projects are one, under the id of the one that they were merged into. Every old name still works."""

    def __init__(self, caller: Caller, known: Sequence[Sequence[str]], aliases: Iterable[Sequence[str]]) -> None:
        self._caller = caller
        self._names = {project: [name] for project, name, _ in known}
        self._keys = {project: [key] for project, _, key in known}
        self._into: dict[str, str] = {}
        for project, name, into, key in aliases:
            if name:
                self._names.setdefault(project, []).append(name)
            elif key:
                self._keys.get(project, []).append(key)
            elif self.canonical(project) != self.canonical(into):
                self._into[self.canonical(project)] = self.canonical(into)
        self.unrecorded: dict[str, Project] = {}
        self._own_keys = [caller.project_key, *caller.other_keys] if caller.project_key else []
        self._own, *self._joined = self._recognised() or [""]
        self._into |= dict.fromkeys(self._joined, self._own)

    def _recognised(self) -> list[str]:
        """The stored projects that are the caller's repository, oldest first.

        An address proves it. A root commit is shared by forks and by all that grew from one template, and a path by
        whatever stood there before, so each counts only where nothing speaks against it.
        """
        own = set(self._own_keys)
        addresses, roots = _addresses(own), _roots(own)
        touched = dict.fromkeys(self.canonical(p) for p, keys in self._keys.items() if not own.isdisjoint(keys))
        keys = {project: set(self.keys(project)) for project in touched}
        by_address = [p for p in keys if keys[p] & addresses]
        by_root = [p for p in keys if keys[p] & roots]
        found = [p for p in keys if not _addresses(keys[p]) and (p in by_root or not _roots(keys[p]))]
        if by_address:
            found = by_address + [p for p in found if self._has_callers_name(p)]
        elif not found and not addresses:
            found = [p for p in keys if self._keys[p][0] == self._caller.project_key and roots]
            found = found or [p for p in by_root if len(by_root) == 1 or self._has_callers_name(p)][:1]
        return [project for project in keys if project in found]

    @cached_property
    def _callers_names(self) -> set[str]:
        folders = (PureWindowsPath(key).name for key in self._own_keys if key.startswith("path:"))
        return {name.casefold() for name in (self._caller.project_name or "", *folders)}

    def _has_callers_name(self, project: str) -> bool:
        return any(name.casefold() in self._callers_names for name in self._names.get(project, ()))

    def to_record(self, used: set[str]) -> list[Project | Alias]:
        """What a write to the `used` projects adds, so that other clones are recognised as this one was."""
        records: list[Project | Alias] = [project for project in self.unrecorded.values() if project.id in used]
        own = self.chosen(None) if self._own_keys else None
        if own and own in used:
            known = self.keys(own) if own in self._keys else [self.unrecorded[own].key]
            present = [self._own_keys[0], *(key for key in self._own_keys if key.startswith("commit:"))][:2]
            new = [key for key in dict.fromkeys(present) if key not in known and not key.startswith("path:")]
            records += [Alias(project=own, key=key) for key in new]
            records += [Alias(project=project, into=own) for project in self._joined]
        return records

    def namesake_hint(self) -> str | None:
        """Where another project may be this repository from before a change that left no trace."""
        if not self._own_keys:
            return None
        own, roots = self.chosen(None), _roots(self._own_keys)
        for project in self.all():
            theirs = _roots(self.keys(project))
            if project != own and self._has_callers_name(project) and (not theirs or theirs & roots):
                return (
                    f"Another project has this one's name ({self.keys(project)[0]}). If it is the same repository, "
                    f"`substrate project merge {own} {project}`, run here, joins their memories."
                )
        return None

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
        return list(dict.fromkeys(key for member in self.members(project) for key in self._keys.get(member, ())))

    def name_keys(self, project: str) -> list[str]:
        """The keys of callers that give only one of its names."""
        return [f"name:{name.casefold()}" for member in self.members(project) for name in self._names.get(member, ())]

    def named(self, name: str) -> list[str]:
        """A present name comes before an old one."""
        present = [p for p in self.all() if (self.name(p) or "").casefold() == name.casefold()]
        ever = (
            p
            for p, keys in self._keys.items()
            if name in (p, *keys) or name.casefold() in map(str.casefold, self._names[p])
        )
        return present or list(dict.fromkeys(map(self.canonical, ever)))

    def chosen(self, argument: str | None) -> str:
        """The project that an argument names, else the caller's own, else none."""
        caller = self._caller
        name = argument or caller.project_name or EVERYWHERE
        if name == EVERYWHERE:
            return EVERYWHERE
        if caller.project_key:
            new = _project(caller.project_key, caller.project_name or name)
            if name in (caller.project_name, new.id):
                return self._own or self._noted(new)
        matches = self.named(name)
        if len(matches) > 1:
            options = ", ".join(f"{match} ({self._keys[match][0]})" for match in matches)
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

    def is_callers(self, project: str) -> bool:
        if self._own_keys:
            return self.canonical(project) == self._own
        return self.canonical(project) in self.named(self._caller.project_name or "")

    def is_new(self) -> bool:
        """Whether nothing is stored yet for the repository that the caller stands in."""
        return bool(self._own_keys) and not self._own

    def readable(self, argument: str | None) -> list[str]:
        if (argument or self._caller.project_name) == EVERYWHERE:
            return [EVERYWHERE, *self._keys]
        return list(dict.fromkeys([EVERYWHERE, *self.members(self.chosen(argument))]))

    def _noted(self, project: Project) -> str:
        if project.id not in self._keys:
            self.unrecorded[project.id] = project
        return self.canonical(project.id)
