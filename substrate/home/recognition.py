"""Which of the stored projects a place is. The hook and the service both ask here, so they cannot disagree.

A project is known by its keys: an address, `commit:` and a root commit, `path:` and a folder, or `name:` and a name.
"""

Known = dict[str, list[str]]
"""Each stored project, oldest first, with its keys and then a key for each of its names, the present one last."""


def recognised(known: Known, keys: list[str], name: str | None) -> list[str]:
    """The projects of a repository or a folder with these keys, the present one first. With none, its name decides.

    An address proves it. A root commit is shared by forks and by all that grew from one template, and a path by
    whatever stood there before, so each counts only where nothing speaks against it.
    """
    if not keys:
        return named(known, name) if name else []
    own = set(keys)
    addresses, own_roots, own_names = _addresses(own), roots(own), names_of(keys, name)
    touched = {project: set(theirs) for project, theirs in known.items() if not own.isdisjoint(theirs)}
    by_address = [p for p in touched if touched[p] & addresses]
    by_root = [p for p in touched if touched[p] & own_roots]
    found = [p for p in touched if not _addresses(touched[p]) and (p in by_root or not roots(touched[p]))]
    if by_address:
        found = by_address + [p for p in found if touched[p] & own_names]
    elif not found and not addresses:
        found = [p for p in touched if known[p][0] == keys[0] and own_roots]
        found = found or [p for p in by_root if len(by_root) == 1 or touched[p] & own_names][:1]
    return [project for project in touched if project in found]


def named(known: Known, name: str) -> list[str]:
    """A present name comes before an old one, and any other project before a plain folder."""
    key = name_key(name)
    ever = [project for project, keys in known.items() if name == project or name in keys or key in keys]
    ever = [project for project in ever if not _is_a_folder(known[project])] or ever
    return [project for project in ever if known[project][-1] == key] or ever


def name_key(name: str) -> str:
    return f"name:{name.casefold()}"


def names_of(keys: list[str], name: str | None) -> set[str]:
    """The keys of a place's name, and of the names of the folders that it has stood in."""
    folders = (key.replace("\\", "/").rpartition("/")[2] for key in keys if key.startswith("path:"))
    return {name_key(each) for each in (name or "", *folders)}


def is_an_address(key: str) -> bool:
    return not key.startswith(("commit:", "path:", "name:"))


def present_addresses(keys: list[str]) -> list[str]:
    """A checkout's keys start with the spellings of its origin. Addresses that it had before come after its path."""
    return keys[: next((n for n, key in enumerate(keys) if not is_an_address(key)), len(keys))]


def roots(keys: set[str]) -> set[str]:
    return {key for key in keys if key.startswith("commit:")}


def _addresses(keys: set[str]) -> set[str]:
    return set(filter(is_an_address, keys))


def _is_a_folder(keys: list[str]) -> bool:
    return keys[0].startswith("path:") and all(key.startswith(("path:", "name:")) for key in keys)
