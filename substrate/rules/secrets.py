"""What is plainly a secret, and hiding whatever may be one."""

import re
from functools import cache
from itertools import pairwise

SECRET = re.compile(
    r"""-----BEGIN\ (?:[A-Z0-9]+\ ){0,3}PRIVATE\ KEY(?:\ BLOCK)?-----
    | \b(?:AKIA|ASIA)[0-9A-Z]{16}\b
    | \bgh[pousr]_[A-Za-z0-9]{30,} | \bgithub_pat_\w{30,} | \bglpat-[\w-]{20,}
    | \bsk-(?:ant-|proj-)[\w-]{20,} | \bsk-[A-Za-z0-9]{32,} | \b[sr]k_live_[A-Za-z0-9]{16,}
    | \bxox[abprs]-\d[\w-]{15,} | \bAIza[\w-]{35} | \b(?:npm|hf)_[A-Za-z0-9]{34,} | \bpypi-AgE[\w-]{40,}
    | \bAGE-SECRET-KEY-1[0-9A-Z]{50,} | (?<![\w-])eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{20,}""",
    re.VERBOSE,
)
HIDDEN = "[secret]"

_FLAGS = re.VERBOSE | re.IGNORECASE
_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY.*?(?:-----END [A-Z0-9 ]{0,40}-----|\Z)", re.DOTALL)
_IN_AN_ADDRESS = re.compile(r"(://[^/\s:@]{0,99}:)[^\s/]{1,200}(?=@)")
_AFTER_A_SIGN = re.compile(
    r"""( \bauthorization["']?\s{0,3}[:=]\s{0,3}["']?(?:basic|bearer|token)\ + | \bbearer\ +(?=\S{0,40}[\d_])
    | \s(?:-u|--user)[ =]["']?[^\s:]{1,99}:(?!\d+\b) | \b(?:mysql\w*|mariadb)\b[^\n]{0,80}?\s-p | \bsshpass\ -p\ ?
    | \b(?:set-)?cookie:\ [\w.-]{1,60}= | [?&](?:sig|signature|key|x-amz-signature)= ) ["']?[^\s"'`&]+""",
    _FLAGS,
)
_LABELLED = re.compile(
    r"""(?P<label>
      (?P<flag>--(?:[a-z]{1,20}-){0,2})?
      (?: (?P<chosen>pass(?:word|wd|phrase|code)|(?<=[a-z]_)(?:pass|pwd?)|\bpwd?\b)
        | secret | token | credentials? | (?-i:_KEY)
        | (?:api|access|secret|private|account|signing|encryption|master|licen[cs]e|auth)[ _-]?key(?:_base)? )
      ["'`*]{0,3}
      (?: (?P<said>(?:\ (?:for|of|to|on)(?:\ [\w.@-]{1,40}){1,4}?)?\ (?:is|was|to)(?:\ now)?:?\ +)
        | (?:\ (?:for|of)(?:\ [\w.@-]{1,40}){1,4}?)?[ \t]{0,20}(?::=|=>|[=:])\*{0,2}\s{0,20} | (?P<bare>\ ) ))
    (?P<value>"[^"\n]{1,200}" | '[^'\n]{1,200}' | `[^`\n]{1,200}` | \S+)""",
    _FLAGS,
)
# What stands where a secret would, and is none: a type, a variable, a call, or a placeholder.
_STAND_IN = re.compile(
    r"""(?:str|string|bytes|int|bool|boolean|none|null|nil|true|false|undefined|required|optional|\W*)
    | \$[A-Z_]+ | [$%]?\{.* | \$\(.* | <.*> | \[secret.* | (?:[a-z_]+\.)*[a-z_]+[(\[](?:[a-z_"')\]].*)?
    | (?:self|this|os|env|process|settings|config|request|req|args)\.[a-z_.]+""",
    _FLAGS,
)
_NAME_OF_A_VARIABLE = re.compile(r"[A-Z]+(?:_[A-Z]+)+")
_SAID_OF_A_PASSWORD = re.compile(
    r"""[a-z]{2,}(?:ed|ing|ly) | an?|the|in|on|at|not|no|now|never|always|only|too|still|also|my|our|your|its|being|be
    | wrong|right|correct|incorrect|invalid|valid|empty|blank|weak|set|reset|sent|kept|read|shown|hidden|written""",
    _FLAGS,
)
_RUN = re.compile(r"[A-Za-z0-9+/_=-]{20,}")
_NAMED_HEX = re.compile(r"(?!sha|md5|commit)(?:[a-z]{2,10}\d?[_-]){1,3}(?:[0-9a-f]{16}_)?[0-9a-f]{32,}")
_MAY_BE_A_KEY = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]{0,200}\d)[A-Za-z0-9]{12}|[A-Za-z0-9]{22}")
_LONGEST_RUN = 400


def redacted(text: str) -> str:
    """For what hooks see. Nobody chose to store it, so this also hides what is called a secret, or looks random."""
    text = SECRET.sub(HIDDEN, _KEY_BLOCK.sub(HIDDEN, text))
    text = _RUN.sub(lambda run: HIDDEN if len(run[0]) > _LONGEST_RUN else run[0], text)
    # The library takes longer to load than a whole hook to run, and most texts hold nothing that it could find.
    if _MAY_BE_A_KEY.search(text):
        for pattern in maintained_patterns():
            text = pattern.sub(_hide_match, text)
    text = _RUN.sub(lambda run: HIDDEN if _looks_random(run[0]) else run[0], text)
    text = _AFTER_A_SIGN.sub(rf"\1{HIDDEN}", _IN_AN_ADDRESS.sub(rf"\1{HIDDEN}", text))
    return _hide_labelled(text)


@cache
def maintained_patterns() -> list[re.Pattern[str]]:
    """Those of detect-secrets. It could also try a key at its vendor, which is never done here."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    # Private keys are hidden whole before these run, and their detector finds only the first line.
    chosen = (detector for name, detector in sorted(detectors.items()) if name != "Private Key")
    return [pattern for detector in chosen for pattern in getattr(detector, "denylist", ())]


def _hide_match(found: re.Match[str]) -> str:
    """A pattern that takes in the words around a key has the key as a group."""
    key = max(filter(None, found.groups()), key=len, default="")
    return found[0].replace(key if len(key) >= 10 else found[0].strip('"=: \t\r\n'), HIDDEN)


def _hide_labelled(text: str) -> str:
    """A value that is no secret may be the next label, so the search goes on from the label's end."""
    kept, position = [], 0
    while found := _LABELLED.search(text, position):
        kept.append(text[position : found.start("value")])
        position = found.start("value")
        if _is_a_secret(found):
            kept.append(HIDDEN)
            position = found.end()
    return "".join([*kept, text[position:]])


def _is_a_secret(found: re.Match[str]) -> bool:
    value = found["value"].rstrip(".,;:)").strip("\"'`")
    if _STAND_IN.fullmatch(value) or _NAME_OF_A_VARIABLE.fullmatch(value):
        return False
    is_a_word = bool(re.fullmatch(r"[A-Z]?[a-z]+(?:['’/-][a-z]+)*[?!]?|\d{1,3}", value))
    if found["bare"]:
        has_both = len(value) > 5 and re.search(r"\d", value) and re.search(r"[A-Za-z]{3}", value)
        return not value.startswith("-") and bool(found["flag"] or (found["chosen"] and has_both))
    if found["said"] and is_a_word and found["value"][0] not in "\"'`":
        # People choose words for passwords, but no key is one.
        return bool(found["chosen"]) and not found["said"].endswith("to ") and not _SAID_OF_A_PASSWORD.fullmatch(value)
    return True


def _looks_random(run: str) -> bool:
    """Names and paths change between capitals, small letters and digits at each word, and keys at every other step."""
    if _NAMED_HEX.fullmatch(run):
        return True
    sorts = [character.isupper() + 2 * character.isdigit() for character in run if character.isalnum()]
    if len(sorts) < 20 or 0 not in sorts or sorts.count(1) < len(sorts) / 5:
        return False
    words = sum(map(len, re.findall(r"[A-Z]?[a-z]{4,}|(?<![A-Za-z0-9])[A-Z]{3,}(?![A-Za-z0-9])", run)))
    changes = sum(first != second for first, second in pairwise(sorts))
    return changes > 0.35 * len(sorts) and words < 0.5 * len(sorts)
