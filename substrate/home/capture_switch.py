"""Whether hooks capture turns: for the home, and for single projects. With nothing chosen, they do not."""

import os

from substrate.home.files import read_choice, to_json, write_private


def _path(home: str) -> str:
    return os.path.join(home, "capture.json")


def _choices(home: str) -> tuple[bool | None, dict[str, bool]] | None:
    """The home's and the projects'. None if the file is damaged."""
    chosen = read_choice(_path(home), {"projects": {}})
    whole, projects = chosen.get("home"), chosen.get("projects")
    if isinstance(whole, bool | None) and isinstance(projects, dict):
        return whole, {key: on is True for key, on in projects.items()}
    return None


def damage(home: str) -> str | None:
    if _choices(home):
        return None
    return f"{_path(home)} is damaged, so no turn is captured; delete it, and choose again with `substrate capture`"


def home_choice(home: str) -> bool | None:
    choices = _choices(home)
    return choices[0] if choices else False


def project_choices(home: str) -> dict[str, bool]:
    """By the project's key."""
    choices = _choices(home)
    return choices[1] if choices else {}


def is_capturing(home: str, keys: list[str]) -> bool:
    """A project's own choice goes before the home's, under any of the `keys` that it has had."""
    choices = project_choices(home)
    for key in keys:
        if key in choices:
            return choices[key]
    return bool(home_choice(home))


def set_capture(home: str, *, on: bool, key: str | None = None) -> None:
    """For the project with that key, or else for the home."""
    if trouble := damage(home):
        from substrate.model.errors import SubstrateError

        # Writing over it would lose a project's `off`.
        raise SubstrateError("DAMAGED_FILE", trouble)
    whole, choices = home_choice(home), project_choices(home)
    if key:
        choices[key] = on
    else:
        whole = on
    write_private(_path(home), to_json({"home": whole, "projects": choices}))
