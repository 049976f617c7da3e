"""A repository's rule files: what they are called, where their rules apply, and which of their lines only describe."""

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from substrate.model.records import Memory

NAMES = (
    "CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md", ".cursorrules",
    ".claude/CLAUDE.md", ".github/copilot-instructions.md",
)  # fmt: skip
FOLDERS = {".claude/rules": (".md",), ".cursor/rules": (".md", ".mdc"), ".github/instructions": (".instructions.md",)}
"""Each with how the names of its rule files end."""
FILE_BYTES = 1 << 19
CLIENTS = ("claude-code", "codex", "gemini", "opencode", "cursor", "copilot")
ALL_FILES, NO_FILE = "**", "!**"
_OF_A_CLIENT = (".claude", ".cursor", ".github", ".gemini", ".codex")

# These are compiled when they are first used, since a hook loads this module.
_ORDERING = (
    r"(?i)\b(?:never|always|must|should|shall|not?|only|avoid|prefer\w*|use|keep|ask|need\w*|requir\w+|ensure|mandatory"
    r"|forbid\w*|prohibit\w*|banned|off.limits|deprecated|generated|important|critical|warning|rules?|wrong|bad"
    r"|before|after|first|when\w*|if|unless|instead|without|every|dont|cannot)\b|n['’]t\b|[❌🚫⛔⚠✗]"
)
_CODE = r"`[^`\n]+`"
_NAME = r"[*_]{0,2}(?:`[^`\n]+`|[\w.@-]*/[\w./*-]*|[\w-]+\.[a-z]{1,4})[*_]{0,2}"
_ASIDE = r"(?: \([^()\n]*\))?"
_DESCRIBING = (
    rf"(?:[^`\n]{{1,200}}:[*_]{{0,2}} )?{_CODE}(?:(?:,| or| and| /) {_CODE})*{_ASIDE}\.?",  # a listed command or file
    rf"(?:[^`\n]{{1,200}}:[*_]{{0,2}} )?{_NAME}{_ASIDE}(?: ?[:–—→][*_]{{0,2}}| --?) .+",  # a name, and what it is
    rf"[^:\n]{{1,40}}:[*_]{{0,2}} \S*[^\s.!](?: [^\sa-z`]\S*){{0,3}}{_ASIDE}",  # a label, and a word or a name
    r"[^:\n]{1,40}:[*_]{0,2} [^\s,]+(?:, [^\s,]+(?: [^\s,]+)?){1,9}(?<![.!])",  # a label, and a list of names
    r"[^:;\n]{1,80}: [^\n]*?(?:; [^:;\n]{1,40}: [^;\n]*){2,20}",  # a table's row
    r"[^.\n]{1,80}:[*_]{0,2}",  # a label that stands over other lines
)
_LONGEST_DESCRIPTION = 600


def is_rule_file(path: str) -> bool:
    """By its name, at any depth. A file that one of these imports or links to holds rules too."""
    in_a_folder = any(f"/{folder}/" in f"/{path}" and path.endswith(ends) for folder, ends in FOLDERS.items())
    return in_a_folder or f"/{path}".endswith(tuple(f"/{name}" for name in NAMES))


def client_of(agent: str) -> str | None:
    """Over MCP a client gives a longer name, such as `codex-mcp-client`."""
    return next((client for client in CLIENTS if f"{agent.casefold()}-".startswith(f"{client}-")), None)


def governed_folder(path: str) -> str:
    """`web` for both `web/AGENTS.md` and `web/.claude/rules/css.md`. The root is empty."""
    folders = path.split("/")[:-1]
    end = next((n for n, name in enumerate(folders) if name in _OF_A_CLIENT), len(folders))
    return "/".join(folders[:end])


def scope_of(memory: "Memory") -> list[str]:
    """The globs that confine a rule, each from the repository's root. `!` leaves files out, and none is everywhere."""
    if memory.kind != "instruction" or not memory.ref:
        return []
    if memory.when and memory.import_key and not memory.paths:
        # Release 0.2.0 kept a file's globs as triggers.
        return scope_of_file(memory.ref, [trigger.removeprefix("edit ").strip('"') for trigger in memory.when])
    return scope_from(memory.ref, memory.paths)


def scope_from(ref: str, paths: list[str] | None) -> list[str]:
    """A rule has `paths` only where they differ from what its file's place gives."""
    if not paths:
        return scope_of_file(ref, [])
    return [] if paths == [ALL_FILES] else list(paths)


def scope_of_file(path: str, globs: list[str]) -> list[str]:
    """From the place of a rule file and the globs of its front matter."""
    folder = governed_folder(path) if is_rule_file(path) else ""
    # Brackets in a folder's name match themselves. Braces and a leading `!` would not.
    start = re.sub(r"[{}]|^!", "?", f"{folder}/") if folder else ""
    included, excluded = set[str](), set[str]()
    for written in globs:
        glob = written.removeprefix("!")
        # To Claude Code `*.md` is the top folder's alone. Cursor and Copilot look for a bare name in every folder.
        is_bare = "/" not in glob.rstrip("/") and ".claude/rules/" not in path
        glob = f"**/{glob}" if is_bare else glob.removeprefix("./").lstrip("/")
        if glob.startswith("**") and not glob.strip("*/."):
            glob = ALL_FILES
        (excluded if written.startswith("!") else included).add(start + glob)
    if not included or start + ALL_FILES in included:
        included = {start + ALL_FILES} if start else set()
    return sorted(included) + [f"!{glob}" for glob in sorted(excluded)]


def describes(text: str, heading: str | None = None) -> bool:
    """Whether it has the form of a description. Any word that could make it an order keeps it a rule.

    Those words are English, so prose in other letters stays a rule too.
    """
    lead_in, fence, _ = re.sub("(?m)^ *~~~", "```", text).partition("```")
    prose = re.sub(_CODE, "", f"{heading or ''}\n{lead_in}")
    if re.search(_ORDERING, prose) or any(char.isalpha() and not char.isascii() for char in prose):
        return False
    if fence and not text.rstrip().endswith(("```", "~~~")):
        return False
    lines = [re.sub(r"^\s*(?:[-*+]|\d+[.)]) +", "", line).strip() for line in lead_in.split("\n") if line.strip()]
    return all(
        len(line) <= _LONGEST_DESCRIPTION and any(re.fullmatch(form, line) for form in _DESCRIBING) for line in lines
    )
