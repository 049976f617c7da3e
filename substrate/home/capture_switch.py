"""Whether hooks capture turns: for the home, and for single projects. With nothing chosen, they do not."""

import os

from substrate.home.files import read_state, to_json, write_private


def _path(home: str) -> str:
    return os.path.join(home, "capture.json")


def home_choice(home: str) -> bool | None:
    choice = read_state(_path(home)).get("home")
    return choice if isinstance(choice, bool) else None


def project_choices(home: str) -> dict[str, bool]:
    """By the project's key."""
    choices = read_state(_path(home)).get("projects")
    return {key: on is True for key, on in choices.items()} if isinstance(choices, dict) else {}


def is_capturing(home: str, keys: list[str]) -> bool:
    """A project's own choice goes before the home's, under any of the `keys` that it has had."""
    choices = project_choices(home)
    for key in keys:
        if key in choices:
            return choices[key]
    return bool(home_choice(home))


def set_capture(home: str, *, on: bool, key: str | None = None) -> None:
    """For the project with that key, or else for the home."""
    whole, choices = home_choice(home), project_choices(home)
    if key:
        choices[key] = on
    else:
        whole = on
    write_private(_path(home), to_json({"home": whole, "projects": choices}))
