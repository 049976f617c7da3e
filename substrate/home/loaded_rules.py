"""Which rule files each client loads by itself, so that their rules are not told to it again."""

import os

from substrate.home.files import read_state
from substrate.home.rule_search import real_file, rule_files_in, rule_files_of, with_imports
from substrate.model.rule_files import governed_folder, is_rule_file
from substrate.triggers.globs import in_scope

Loaded = dict[str, int | None]
"""Files, each with the number of bytes at which the client cuts it off, if it does."""

_CLAUDES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_CODEXS = ("AGENTS.override.md", "AGENTS.md")
_CODEX_BYTES = 32 << 10
_USUAL = {
    "claude-code": (*_CLAUDES, ".claude/rules/**/*.md"),
    "codex": _CODEXS,
    "gemini": ("GEMINI.md",),
    "opencode": ("AGENTS.md",),
    "cursor": ("AGENTS.md", ".cursorrules", ".cursor/rules/**/*.mdc"),
    "copilot": ("AGENTS.md", ".github/copilot-instructions.md", ".github/instructions/**/*.instructions.md"),
}
_GIT_SECONDS = 0.5


def loaded_files(client: str, checkout: str, folder: str) -> set[str]:
    """Those that it loads whole in a session that starts in `folder`, at once or when it comes to work beside them.

    They are named as in a rule's `ref`. `folder` is a full path, or one from the checkout's top.
    """
    return {file for file, cut in loaded_parts(client, checkout, folder).items() if cut is None}


def loaded_by(client: str, checkout: str | None, folder: str) -> Loaded:
    """The checkout's files, and by its full path the user's own."""
    loaded = loaded_parts(client, checkout, folder) if checkout else {}
    if own := users_rule_file(client):
        loaded[os.path.realpath(own).replace(os.sep, "/")] = None
    return {file: cut for file, cut in loaded.items() if file.isprintable()}


def loaded_parts(client: str, checkout: str, folder: str) -> Loaded:
    if client not in _USUAL:
        return {}
    upward = _folders_down_to(checkout, folder)
    if client == "codex":
        return _of_codex(checkout, upward)
    present = [path for each in upward for path in rule_files_of(checkout, each)]
    below = f"{upward[-1]}/" if upward[-1] else ""
    present += [path for path in rule_files_in(checkout, _GIT_SECONDS) if path.startswith(below)]
    paths = _named(present, _USUAL[client])
    if client == "claude-code":
        paths = _without_excluded(checkout, paths + _stand_ins(present, upward, _CLAUDES, "AGENTS.md"))
    elif client == "opencode":
        paths += _stand_ins(present, upward, ("AGENTS.md",), "CLAUDE.md", always_below=True)
    elif client == "gemini":
        folders = {*upward, *map(governed_folder, present)}
        paths = [os.path.join(each, name) for each in folders for name in _geminis_names(checkout)]
    files = [real for path in paths if (real := real_file(checkout, path))]
    if client in ("claude-code", "gemini"):
        files, _ = with_imports(checkout, files)
    return dict.fromkeys(files)


def usually_loads(client: str | None, file: str) -> bool:
    """By the name alone, for where the checkout cannot be seen."""
    return is_rule_file(file) and not governed_folder(file) and bool(_named([file], _USUAL.get(client or "", ())))


def gives_subagent_its_files(client: str | None, agent_type: object = None) -> bool:
    if client == "claude-code":
        return agent_type not in ("Explore", "Plan")
    return client in ("codex", "opencode")


def settings_folder(client: str) -> str:
    """The user's own, which holds their rule file for every project."""
    home, variable = os.path.expanduser("~"), os.environ.get
    return {
        "claude-code": variable("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"),
        "codex": variable("CODEX_HOME") or os.path.join(home, ".codex"),
        "gemini": os.path.join(variable("GEMINI_CLI_HOME") or home, ".gemini"),
        "opencode": os.path.join(variable("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "opencode"),
        "copilot": variable("COPILOT_HOME") or os.path.join(home, ".copilot"),
        "cursor": os.path.join(home, ".cursor"),
    }[client]


def users_rule_file(client: str) -> str | None:
    """The full path of the one that is in force."""
    names = {
        "claude-code": ("CLAUDE.md",),
        "codex": _CODEXS,
        "gemini": ("GEMINI.md",),
        "opencode": ("AGENTS.md",),
        "copilot": ("copilot-instructions.md",),
    }
    paths = (os.path.join(settings_folder(client), name) for name in names.get(client, ()))
    return next(filter(_size, paths), None)


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _folders_down_to(checkout: str, folder: str) -> list[str]:
    top = os.path.realpath(checkout)
    inside = os.path.realpath(os.path.join(top, folder))
    names = inside[len(top) + 1 :].split(os.sep) if inside.startswith(top + os.sep) else []
    return ["/".join(names[:n]) for n in range(len(names) + 1)]


def _named(paths: list[str], globs: tuple[str, ...]) -> list[str]:
    """The globs are meant from the folder that a file governs."""
    own_names = {path: path.removeprefix(governed_folder(path)).lstrip("/") for path in paths}
    return [path for path, name in own_names.items() if globs and in_scope(list(globs), name)]


def _stand_ins(
    present: list[str], upward: list[str], own: tuple[str, ...], other: str, *, always_below: bool = False
) -> list[str]:
    """The files called `other`, which a client reads if it finds none of its `own` from the working folder up."""
    with_own = {governed_folder(path) for path in _named(present, own)}
    others = [path for path in _named(present, (other,)) if governed_folder(path) not in with_own]
    if with_own.isdisjoint(upward):
        return others
    return [path for path in others if always_below and governed_folder(path) not in upward]


def _without_excluded(checkout: str, paths: list[str]) -> list[str]:
    files = [os.path.join(settings_folder("claude-code"), "settings.json")]
    files += [os.path.join(checkout, ".claude", name) for name in ("settings.json", "settings.local.json")]
    globs = [glob for file in files for glob in _texts(read_state(file).get("claudeMdExcludes"))]
    top = os.path.realpath(checkout).replace(os.sep, "/")
    return [path for path in paths if not (globs and in_scope(globs, f"{top}/{path}"))]


def _geminis_names(checkout: str) -> list[str]:
    for folder in (os.path.join(checkout, ".gemini"), settings_folder("gemini")):
        context = read_state(os.path.join(folder, "settings.json")).get("context")
        if isinstance(context, dict) and (names := _texts(context.get("fileName"))):
            return names
    return ["GEMINI.md"]


def _of_codex(checkout: str, upward: list[str]) -> Loaded:
    """One file of each folder from the top down, until its room is used up."""
    import tomllib

    try:
        with open(os.path.join(settings_folder("codex"), "config.toml"), "rb") as file:
            settings = tomllib.load(file)
    except (OSError, ValueError):
        settings = {}
    room = settings.get("project_doc_max_bytes")
    room = room if isinstance(room, int) else _CODEX_BYTES
    names = [*_CODEXS, *_texts(settings.get("project_doc_fallback_filenames"))]
    loaded: Loaded = {}
    for folder in upward:
        paths = (os.path.join(checkout, folder, name) for name in names)
        path = next(filter(os.path.isfile, paths), None)
        if path and room > 0:
            if real := real_file(checkout, path):
                loaded[real] = room if _size(path) > room else None
            room -= _size(path)
    return loaded


def _texts(setting: object) -> list[str]:
    values = setting if isinstance(setting, list) else [setting]
    return [value for value in values if isinstance(value, str) and value and value.isprintable()]
