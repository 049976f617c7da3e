"""Hides secrets that are known to be in a store, also where their label was cut off or never stood."""

import re
from collections.abc import Iterable, Iterator

from substrate.rules.secret_shapes import Span
from substrate.rules.secret_values import is_like_a_key, is_plainly_a_password
from substrate.rules.secrets import in_small_letters, redacted, secret_spans, without

_START = 8
_LONG_WORD = re.compile(rf"\S{{{_START},}}")


class KnownSecrets:
    def __init__(self, texts: Iterable[str]) -> None:
        """A password that is an ordinary word is not looked for, since that word has other uses."""
        self._by_start: dict[str, set[str]] = {}
        for text in texts:
            for start, end in secret_spans(text):
                for word in _LONG_WORD.findall(text, start, end):
                    if is_plainly_a_password(word) or is_like_a_key(word):
                        small = in_small_letters(word)
                        self._by_start.setdefault(small[:_START], set()).add(small)

    def __bool__(self) -> bool:
        return bool(self._by_start)

    def hide(self, text: str) -> str:
        """These, and any other."""
        return redacted(self.hide_known(text))

    def hide_known(self, text: str) -> str:
        return without(text, self._spans(in_small_letters(text))) if self._by_start else text

    def _spans(self, small: str) -> Iterator[Span]:
        for word in _LONG_WORD.finditer(small):
            for start in range(word.start(), word.end() - _START + 1):
                for secret in self._by_start.get(small[start : start + _START], ()):
                    if small.startswith(secret, start):
                        yield start, start + len(secret)
                    elif cut := small[start : min(word.end(), start + len(secret))].partition("…")[0]:
                        is_cut_off = start + len(cut) == len(small) or small.startswith("…", start + len(cut))
                        if is_cut_off and secret.startswith(cut):
                            yield start, start + len(cut)
