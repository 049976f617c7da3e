"""The words of a text that may be files or symbols. Whether they are is for a repository to say."""

import re

CHARACTERS = 20_000
"""So much of a text is looked at."""
_MOST = 40
_URL = re.compile(r"\b[a-z][a-z0-9+.-]{1,15}://\S+")
_CODE_SPAN = re.compile(r"`([^`\n]{1,200})`")
_PATH = re.compile(r"(?:\b[A-Za-z]:(?=\\))?[\w.@+~/\\\[\]-]+")
_EXTENSION = re.compile(r"[\w\]]\.[A-Za-z][A-Za-z0-9]{0,9}$|^\.[a-z][\w.-]+$")
_WITHOUT_AN_EXTENSION = re.compile(r"[A-Z][a-z]+file")
_NAME = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*(?:(?:\.|::|#)[A-Za-z_$][\w$]*)*", re.ASCII)
_IDENTIFIER = re.compile(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_CALLED = "function|method|class|struct|interface|trait|enum|type|constant|macro|def|func|fn"
_NAMED_AS_CODE = re.compile(rf"\b(?:{_CALLED}) (\w+)|\b(\w+)(?= (?:{_CALLED})\b| (?:is defined )?in `?[\w./-]+\.\w)")


class Mentions:
    def __init__(self, text: str) -> None:
        text = _URL.sub(" ", text[:CHARACTERS])
        spans = _CODE_SPAN.findall(text)
        words = [word.rstrip(".-") for word in _PATH.findall(text) if len(word) < 400]
        words = [word if word.count("[") == word.count("]") and word[:1] != "[" else word.strip("[]") for word in words]
        spaced = [span for span in spans if " " in span and _EXTENSION.search(span)]
        self.paths = list(dict.fromkeys(filter(_may_be_a_path, [*spaced, *words])))[:_MOST]
        self._text = text

    def symbols(self, files: list[str]) -> tuple[list[str], list[str]]:
        """Names that are written as code, and plain words that count only in a file that the text names.

        `files` are those of `paths` that turned out to be files. Parts of a name are joined with dots.
        """
        text = self._text
        for file in sorted(files, key=len, reverse=True):
            # What follows a file, as in a test's id, is a name in it.
            text = re.sub(rf"{re.escape(file)}(?:::?|#)([A-Za-z_][\w:.]*)", r"`\1`", text).replace(file, "x.x")
        spans = {span.strip() for span in _CODE_SPAN.findall(text)}
        as_code, plain = [], []
        for found in _NAME.finditer(text):
            word, before, after = found[0], text[found.start() - 1 : found.start()], text[found.end() :][:1]
            name = word.replace("::", ".").replace("#", ".")
            if len(name) > 200 or name == "x.x" or "/" in (before, after):
                continue
            if after == "(" or word in spans or _IDENTIFIER.search(name) or ("." in name and len(name) > 4):
                as_code.append(name)
            elif name[1:].isupper() or (name[0].isupper() and text[: found.start()].rstrip()[-1:] not in ".!?"):
                plain.append(name)
        plain += [first or second for first, second in _NAMED_AS_CODE.findall(text)]
        return list(dict.fromkeys(as_code))[:_MOST], list(dict.fromkeys(plain))[:_MOST]


def may_cite(text: str) -> bool:
    mentions = Mentions(text)
    return bool(mentions.paths or mentions.symbols([])[0])


def _may_be_a_path(word: str) -> bool:
    name = word.replace("\\", "/").rpartition("/")[2]
    if not any(map(str.isalpha, name)) or word in ("e.g", "i.e"):
        return False
    return name != word or bool(_EXTENSION.search(name) or _WITHOUT_AN_EXTENSION.fullmatch(name))
