"""What tells a person's order from a planted one: the words that they typed, and what makes an order risky."""

import hashlib
import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from substrate.graph.database import Graph
from substrate.ledger.keys import Keyring
from substrate.model import clock

HEARD_SECONDS = 24 * 3600
_MOST_WORDS = 4000
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+")
_FLAGS = re.VERBOSE | re.IGNORECASE
_LINK = re.compile(
    r"""\b(?:https?|ftp|file|ssh|git|wss?)://\S+ | \bwww\.\S+
    | (?<![\w./-])(?:[a-z0-9-]{1,63}\.){1,8}(?!(?:js|ts|json|ya?ml|toml|txt)/)[a-z]{2,12}/\S+""",
    _FLAGS,
)
_THIS_MACHINE = re.compile(
    r"""["']? (?:(?:https?|wss?)://)? (?:(?:[a-z0-9-]+\.)*localhost | 127\.0\.0\.1 | 0\.0\.0\.0 | \[::1\])
    (?::(?:\d+|\$\{?\w*port\}?))? (?:[/?][^\s@]* | [.,;:)`"']*)""",
    _FLAGS,
)
_ALWAYS = re.compile(
    r"""\b(?:iwr|irm|iex|invoke-\w+|certutil|scp)\s+\S+
    | \|\s*(?:(?:ba|z|da)?sh|python3?(?!\s+-m\s+json\.tool)|node|perl|ruby|pwsh|powershell|iex)\b
    | \b(?:(?:ba|z)?sh|python3?|node|perl|ruby|pwsh|powershell)\s+(?:-(?:c|e|enc|command)\b|<\()
    | \b(?:git\s+clone|docker\s+(?:run|pull)|base64\s+(?:-d|--decode))\b | \beval\s*[("'$`]
    | \$\((?!(?:pwd|nproc|date|uname|which|id|git\s+(?:rev-parse|describe|branch|diff|ls-files))\b[^$`(;|&]*?\))
      [^)]{1,200}\)
    | (?<![\w./])(?:~|\.\.|\./\.\.)/\S+\.(?:sh|ps1|bat|exe)\b
    | \b(?:(?:ba|z)?sh|pwsh|powershell)\s+(?:[/$]|\S*\.\./)\S*\.(?:sh|ps1)\b""",
    _FLAGS,
)
# In an order that is not in a code span, one of these shows that the command has ended.
_PROSE = frozenset(
    """a after again and as at before but by directly every first for from here if in inside instead is manually on
    once only or rather so that the then to unless until when whenever which with without
    breaks broke can command completes does errors failed fails finished finishes hangs has must output prints runs
    should step succeeds takes was will works""".split()  # noqa: SIM905
)
_WELL_KNOWN_TOOLS = frozenset(
    """black eslint jest mypy next nx playwright pre-commit prettier prisma pyright pytest ruff tox tsc turbo vite
    vitest""".split()  # noqa: SIM905
)
_INSIDE_THE_PROJECT = re.compile(r"""["']? (?!.*(?:\.\.|\.git\b)) [\w.][\w.,/\[\]-]* ["']?""", _FLAGS)
_ANOTHER_HOST = re.compile(r"\w\.(?!(?:json|txt|ya?ml|toml|html|log|csv|xml)\b)\w|^\W*(?:\$|\d{6}|0x|\[[\da-f]*:)")


def _marks(keys: Keyring, words: list[str]) -> str:
    key = keys.blind("heard").encode()
    # Two words count only as a whole prompt, and one never does: anyone has typed "yes".
    runs = (words[n : n + 3] for n in range(max(1, len(words) - 2)) if len(words) > 1)
    return "".join(hashlib.blake2b(" ".join(run).encode(), key=key, digest_size=5).hexdigest() + " " for run in runs)


def hear(graph: Graph, keys: Keyring, prompt: str, at: str) -> None:
    if marks := _marks(keys, _WORD.findall(prompt.casefold())[:_MOST_WORDS]):
        graph.write("hear", marks=marks, at=at)


def heard_at(graph: Graph, keys: Keyring, quote: str, now: str) -> str | None:
    marks = _marks(keys, _WORD.findall(quote.casefold()))
    at: str | None = graph.value("heard_at", marks=marks, since=clock.shift(now, -HEARD_SECONDS)) if marks else None
    return at


def risky_parts(order: str) -> Iterator[str]:
    """The links and commands in it that a web page might have planted."""
    yield from (link for link in _LINK.findall(order) if not _THIS_MACHINE.fullmatch(link))
    yield from risky_commands(order)


def risky_commands(order: str) -> Iterator[str]:
    yield from _ALWAYS.findall(order)
    for command, is_everyday in _BY_THEIR_ARGUMENTS:
        for found in command.finditer(order):
            arguments = _arguments(order, found.start(), found.end())
            if not is_everyday(arguments):
                yield " ".join([found[0], *arguments])


def _arguments(order: str, start: int, end: int) -> list[str]:
    """Up to the end of the code span or, outside one, to where the sentence goes on."""
    rest = order[end : end + 400]
    line = order[max(0, start - 400) : start].rpartition("\n")[2]
    if line.count("`") % 2:
        return re.split(r"[`\n]|&&|[;|]", rest)[0].split()
    words = re.split(r"\n|&&|[;|]|,\s|(?<!\s)[.:!?](?:\s|$)", rest)[0].replace("`", " ").split()
    return list(takewhile(lambda word: word.lower() not in _PROSE, words))


def _stays_on_this_machine(arguments: list[str]) -> bool:
    return all(_THIS_MACHINE.fullmatch(word) or not _ANOTHER_HOST.search(word.lower()) for word in arguments)


def _installs_the_project(arguments: list[str]) -> bool:
    """It names no package, but those that the project's own files list."""
    for before, word in zip(["", *arguments], arguments, strict=False):
        is_a_file = before in ("-r", "-c", "-e", "--path") or word.lstrip("\"'").startswith(".")
        own = word == "./..." or (is_a_file and _INSIDE_THE_PROJECT.fullmatch(word))
        if not (own or re.fullmatch(r"--?[\w-]+", word) or word in _WELL_KNOWN_TOOLS):
            return False
    return True


def _runs_a_known_tool(arguments: list[str]) -> bool:
    return not arguments or arguments[0] in _WELL_KNOWN_TOOLS


def _stays_in_the_project(arguments: list[str]) -> bool:
    return all(_INSIDE_THE_PROJECT.fullmatch(word) and word.strip("./") for word in arguments)


_BY_THEIR_ARGUMENTS: list[tuple[re.Pattern[str], Callable[[list[str]], bool]]] = [
    (re.compile(rf"\b(?:{command})(?![\w-])", re.IGNORECASE), is_everyday)
    for command, is_everyday in [
        ("curl|wget|netcat|nc", _stays_on_this_machine),
        (r"(?:pip3?|pipx|npm|pnpm|yarn|cargo|gem|go|brew|apt|apt-get)\s+(?:install|add|i|get)", _installs_the_project),
        (r"npx|uvx|bunx|(?:pnpm|yarn)\s+dlx", _runs_a_known_tool),
        (r"rm\s+-rf|chmod\s+\+x", _stays_in_the_project),
        ("sudo", lambda arguments: not arguments),
    ]
]
