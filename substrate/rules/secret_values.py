"""What a value looks like: a stand-in for a secret, a password that a person chose, or a key that a machine made."""

import re

from substrate.rules.lazy_patterns import lazy
from substrate.rules.secret_shapes import UUID, is_random

HIDDEN = "[secret]"
QUOTED = r""" "(?:[^"\\\n]|\\.){1,500}+" | '[^'\n]{1,500}+' | `[^`\n]{1,500}+` | [“‘„«][^”’“»\n]{1,500}+[”’“»] """
_STAND_IN = lazy(
    r"""[\W_]* | \$[A-Z_][A-Z0-9_]*\W* | \$[a-z_]+ | \$\d | \$env:.* | [$%#]?\{.* | \$\(.* | %\w+% | %\(?\w*\)?[sv]
    | <.* | \[[A-Za-z _-]+\]?.* | @[a-z]+ | (?:~|\.\.?)?/[a-z.][\w.-]*(?:/[\w.*-]*)* | [a-z][a-z0-9+]*://.* | arn:.*
    | [\w.]{2,60}[a-z\d](?:Key|Token)s?(?:[A-Z][a-z]+)? | [A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)++\(.*
    | (?i: .{0,20}(?:\.\.\.|…|\*{3}|x{4}).{0,4} | .{0,20}[_-]x+ | x+ | your[a-z_ -]* | [\w -]*[_ -]here | redacted
      | placeholder | todo | tbd | n/a | str | string | text | bytes | int | number | bool | boolean | any | unknown
      | object | none | null | nil | true | false | yes | no | on | off | undefined | required | optional | empty
      | unset | enabled | disabled | secretstr | include | omit | same-origin | inherit )""",
    re.VERBOSE,
)
_NAME_OF_A_VARIABLE = lazy(r"[A-Z][A-Z0-9]{0,15}(?:_[A-Z]++(?:\d{1,2}[A-Z]*+)?)+")
_CODE = lazy(
    r"""[&*!@-]{0,2}[A-Za-z_$]++(?:\d{1,3}[A-Za-z_]*+)?
    (?: (?:(?:\??\.|::|->)[A-Za-z_]++(?:\d[A-Za-z_]++|(?:32|64|256)\b)?)++[!?]?(?:[(\[<].*)?
      | [(\[<](?:[A-Za-z_"'.&*)\]{].*|[\d:]{0,5}[)\]]?) )""",
    re.VERBOSE,
)
_TERM = lazy(
    r"""(?:argon|bcrypt|latin|sha|md|base|utf|aes|rsa|[her]s|ed|x|pbkdf|pkcs|oauth|auth|ipv|tls|https?|wpa|fido
      |u?int|float|ext|win|python|node|php|java|rfc|iso|cve|ubuntu|chacha
      |ec|s|k|v|i|e|neo|log|psycopg|sqlite|boto|gpt)
      v?[\d.-]++(?:id?|[a-z]{1,2})?(?:-[a-z0-9]++)*+(?-i:[A-Z][a-z]++)*+
    | 1password | \d++(?:[.,]\d+)*\+?-?(?:[a-z]{1,3}|(?:char|character|digit|byte|word|hour|minute|second|token)s?)
    | (?-i:[\w./@-]+\.[a-z]{1,5})(?:[:#]L?[\d:-]+)? | (?:\w+=)?\d{4}-\d\d-\d\d.* | (?-i:[A-Z]+|[a-z]+)-\d{1,5}
    | [a-z.-]+:\d+ | [\w.-]*+(?:/[\w.-]*+){2,}""",
    re.VERBOSE | re.IGNORECASE,
)


def unwrapped(text: str, start: int, end: int) -> tuple[int, int]:
    """Without the quotes around a value, or the punctuation of the sentence that holds it."""
    if end - start > 2 and text[start] in "\"'`“‘„«" and text[end - 1] in "\"'`”’“»":
        return start + 1, end - 1
    value = text[start:end]
    start += len(value) - len(value.lstrip("\"'`*(“‘"))
    value = text[start:end].rstrip(".,;:?\"'`)]}\\”’。，")
    return start, start + len(value.removesuffix("**"))


def is_stand_in(value: str) -> bool:
    """A type, a variable, a place or a placeholder."""
    return HIDDEN[:-1] in value or bool(_STAND_IN.fullmatch(value) or _NAME_OF_A_VARIABLE.fullmatch(value))


def is_code(value: str) -> bool:
    return bool(_CODE.fullmatch(value))


def is_like_a_key(value: str) -> bool:
    if len(value) < 12 or not re.fullmatch(r"[\w+/=.~:|%$!-]+", value, re.ASCII) or is_stand_in(value):
        return False
    if re.fullmatch(rf"(?:\w{{1,12}}[_:-])?{UUID}|[0-9a-fA-F]{{16,}}|[A-Z2-7]{{16,}}=*", value):
        return True
    if re.fullmatch(r"(?:[A-Z0-9]{4,6}-){3,}[A-Z0-9]{4,6}", value):
        return True
    if re.fullmatch(r"(?:[A-Z][a-z]++\d*+){3,}", value):
        return False
    is_a_path_or_time = re.search(r"\d{4}-\d\d-\d\dT|(?:^|/)[a-z]{3,}/|\.[a-z]{1,5}(?::[\d:-]+)?$", value)
    has_both_cases = value not in (value.lower(), value.upper())
    return not is_a_path_or_time and is_random(value) and (has_both_cases or any(map(str.isdigit, value)))


def is_like_a_password(value: str) -> bool:
    """Letters with digits or signs among them, and nothing that a programmer would read as something else."""
    if not 6 <= len(value) <= 200 or " " in value or "://" in value or is_stand_in(value) or is_code(value):
        return False
    if _TERM.fullmatch(value) or value.startswith("-") or sum(map(str.isalpha, value)) < 2:
        return is_like_a_key(value)
    return bool(re.search(r"\d|\w[!@#$%^&*+]+\w|[A-Z].*[#$%^&*]$", value)) or is_like_a_key(value)


def is_plainly_a_password(value: str) -> bool:
    """Not also like the name of a host, a branch or a commit."""
    is_a_name = re.fullmatch(r"[a-z0-9]++(?:[_./:=-]++[a-z0-9]++)++|[0-9a-f]{6,12}|\w+=.*", value)
    return is_like_a_password(value) and not is_a_name
