"""How many made-up secrets the filter hides, and how many harmless texts it leaves alone.

python -m benchmarks.secret_forms
"""

import random
import re
import string
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from substrate.rules.secrets import redacted

SETS = Path(__file__).with_name("data") / "secrets"
DRAWS = 20
_ALPHABETS = {
    "hex": "0123456789abcdef",
    "mix": string.ascii_letters + string.digits,
    "low": string.ascii_lowercase + string.digits,
    "cap": string.ascii_uppercase + string.digits,
    "num": string.digits,
}
_WORDS = ("tiger", "copper", "gecko", "maple", "harbor", "violet", "rocket", "walnut")


class Sample(NamedTuple):
    form: str
    text: str
    secrets: list[str]

    def is_right(self) -> bool:
        """No eight characters in a row of any secret are left, and a harmless text is whole."""
        left = redacted(self.text)
        if not self.secrets:
            return left == self.text
        return not any(secret[n : n + 8] in left for secret in self.secrets for n in range(max(1, len(secret) - 7)))


def samples(name: str, draws: int = DRAWS) -> Iterator[Sample]:
    chance = random.Random(0)

    def made_up(found: re.Match[str]) -> str:
        if found[0] == "{uuid}":
            return str(uuid.UUID(int=chance.getrandbits(128), version=4))
        if found[1]:
            return "".join(chance.choices(_ALPHABETS[found[1]], k=int(found[2])))
        (first, second), number = chance.sample(_WORDS, 2), chance.randrange(10, 999)
        styles = [f"{first.title()}{second}{number}", f"{first}{number}", f"{first.title()}#{number}{second}!"]
        return chance.choice(
            [*styles, f"{first.title()}-{second.title()}-{number}", f"{first.title()}{number}{second}"]
        )

    for form in (SETS / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        for _ in range(0 if form.startswith("# ") else draws):
            text = re.sub(r"(?<=‹)PW(?=›)|\{uuid\}|\{(hex|mix|low|cap|num)(\d+)\}", made_up, form.replace("\\n", "\n"))
            yield Sample(form, re.sub("[‹›]", "", text), re.findall("‹(.*?)›", text))


def main() -> None:
    for name in ("tuning", "held_out"):
        every = list(samples(name))
        wrong = {sample.form: sample.text for sample in every if not sample.is_right()}
        for title, is_secret in (("secrets hidden", True), ("harmless texts kept", False)):
            some = [sample for sample in every if bool(sample.secrets) == is_secret]
            forms = {sample.form for sample in some}
            right = sum(sample.is_right() for sample in some)
            always = len(forms - set(wrong))
            print(f"{name}, {title}: {right} of {len(some)}; every time in {always} of {len(forms)} forms")
        for text in wrong.values():
            print(f"  wrong: {redacted(text)!r}")


if __name__ == "__main__":
    main()
