"""Finds a checkout's rule files, and the files that they import with `@`. All paths are from the checkout's top."""

import json
import os
import re

from substrate.model.rule_files import FILE_BYTES, FOLDERS, NAMES, is_rule_file

IMPORT_DEPTH, IMPORTED_FILES = 4, 500
MARKDOWN = (".md", ".mdc", ".markdown", ".cursorrules")
_GIT_SECONDS = 10
_IMPORT = r"(?<![^\s*_])@((?:\\ |[^\s*`#<>])+)"
_NO_PROSE = (
    r"(?ms)^[ \t>]*(?:[-*+] |\d+[.)] )?(?P<fence>`{3,}(?=[^`\n]*$)|~{3,}).*?(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|<!--(?:(?!<!--).)*?-->"
    r"|(?<!`)(?P<ticks>`++)(?:(?!\n[ \t]*\n).){1,2000}?(?<!`)(?P=ticks)(?!`)"
)


def rule_files_in(checkout: str, seconds: float = _GIT_SECONDS) -> list[str]:
    """By their own names, so with links, and the top's first. If git does not answer, only the top's are found."""
    import subprocess

    wanted = [*(f":(glob)**/{name}" for name in NAMES), *(f":(glob)**/{folder}/**" for folder in FOLDERS)]
    command = ["git", "-C", checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *wanted]
    try:
        listed = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=seconds).stdout
    except (OSError, subprocess.TimeoutExpired):
        listed = b""
    paths = [path for path in os.fsdecode(listed).split("\0") if "node_modules" not in path.split("/")]
    # Beside those that git knows there may be local ones that it ignores.
    folders = sorted({"", *(path.partition("/.")[0] for path in map(os.path.dirname, paths) if path[:1] != ".")})
    found = [path for folder in folders for path in rule_files_of(checkout, folder)]
    found += [path for path in paths if is_rule_file(path) and real_file(checkout, path)]
    return list(dict.fromkeys(found))


def rule_files_of(checkout: str, folder: str) -> list[str]:
    """Those that govern this very folder."""
    start = f"{folder}/" if folder else ""
    paths = [start + name for name in NAMES]
    for rules in FOLDERS:
        paths += _files_below(checkout, start + rules, set())
    return [path for path in paths if is_rule_file(path) and real_file(checkout, path)]


def _files_below(checkout: str, folder: str, seen: set[str]) -> list[str]:
    """Through links too, while they stay in the checkout."""
    real = _within(checkout, folder)
    if not real or real in seen:
        return []
    seen.add(real)
    try:
        names = sorted(os.listdir(os.path.join(checkout, folder)))
    except OSError:
        return []
    paths = [f"{folder}/{name}" for name in names]
    return paths + [below for path in paths for below in _files_below(checkout, path, seen)]


def _within(checkout: str, path: str) -> str | None:
    top = os.path.join(os.path.realpath(checkout), "")
    real = os.path.realpath(os.path.join(top, path))
    return real[len(top) :].replace(os.sep, "/") if real.startswith(top) else None


def real_file(checkout: str, path: str) -> str | None:
    """Where its links lead, if that is a Markdown file in the checkout. Its rules are stored under this name."""
    real = _within(checkout, path)
    if real and real.lower().endswith(MARKDOWN) and os.path.isfile(os.path.join(checkout, real)):
        return real
    return None


def with_imports(checkout: str, files: list[str]) -> tuple[list[str], list[str]]:
    """These real files and all that they import, each once; and a sentence for each import that is not followed."""
    found, troubles, level = dict.fromkeys(files), [], files
    for depth in range(IMPORT_DEPTH + 1):
        importers, level = level, []
        for importer in importers:
            for written in imports_in(_text(os.path.join(checkout, importer))):
                path = os.path.join(os.path.dirname(importer), os.path.expanduser(written))
                real = real_file(checkout, path)
                if real in found:
                    continue
                if not real:
                    cause = _why_not(checkout, path)
                elif depth == IMPORT_DEPTH:
                    cause = f"imports go only {IMPORT_DEPTH} files deep"
                elif len(found) >= len(files) + IMPORTED_FILES:
                    cause = f"over {IMPORTED_FILES} files are imported"
                else:
                    found[real] = None
                    level.append(real)
                    continue
                if cause:
                    troubles.append(f"{importer}: @{written} was not followed, as {cause}.")
    return list(found), troubles


def _why_not(checkout: str, path: str) -> str | None:
    """Nothing for what was hardly meant as an import, such as @alice or @types/node."""
    is_markdown = path.lower().endswith(MARKDOWN)
    if not _within(checkout, path):
        return "it is outside the repository" if is_markdown else None
    if os.path.isfile(os.path.join(checkout, path)):
        return "it is not Markdown"
    return "there is no such file" if is_markdown else None


def imports_in(text: str) -> list[str]:
    """The paths as they are written. Code and comments hold none."""
    if "@" not in text:
        return []
    prose = re.sub(_NO_PROSE, "\n", text.replace("\r\n", "\n").replace("\r", "\n"))
    paths = (path.replace("\\ ", " ").rstrip(".,;:!?)_") for path in re.findall(_IMPORT, prose))
    return list(dict.fromkeys(path for path in paths if path and path.isprintable()))


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            content = file.read(FILE_BYTES)
    except OSError:
        return ""
    return content.decode(json.detect_encoding(content), "replace")
