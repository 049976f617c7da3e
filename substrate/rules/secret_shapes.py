"""Secrets that show by their own form: a private key, a vendor's prefix, or a body that no person would write."""

import re
from collections.abc import Iterator

from substrate.rules.lazy_patterns import lazy

Span = tuple[int, int]

_KEY_HEADER = r"-{4,5}\ ?BEGIN\ (?:[A-Z0-9]+\ ){0,3}PRIVATE\ KEY(?:\ BLOCK)?\ ?-{4,5}"
_WELL_KNOWN = lazy(
    r"""(?=[-AGNPSbdeghnprswxy]) (?: (?:AKIA|ASIA|ABIA|ACCA)[0-9A-Z]{16}\b
    | gh[pousr]_(?:[A-Za-z0-9]{30,}|\d{1,20}_eyJ[\w.-]{30,}) | github_pat_\w{30,}
    | gl(?:pat|ptt|rt|dt|ft|cbt|imt|oas|soat|ffct|agent)-[\w-]{20,}(?:\.\w{2,}){0,2}
    | sk-(?:ant|proj|svcacct|admin|or-v1|lf)-[\w-]{20,} | sk-[A-Za-z0-9]{32,} | [sr]k_(?:live|test)_[A-Za-z0-9]{16,}
    | (?:xox[abeoprs]|xapp)-\d[\w-]{15,} | AIza[\w-]{35} | AQ\.[A-Za-z][\w-]{30,} | ya29\.[\w.-]{30,}
    | GOCSPX-[\w-]{24,} | (?:npm|hf|gsk|r8|whsec|ntn|do[opr]_v1|shp(?:at|ca|pa|ss))_[A-Za-z0-9]{32,}
    | (?:xai|pplx)-[A-Za-z0-9]{40,} | pypi-AgE[\w-]{40,} | sbp_[0-9a-f]{40} | (?:sb_secret|dckr_pat)_[\w-]{20,}
    | SG\.[\w-]{20,24}\.[\w-]{39,} | ABSK[A-Za-z0-9+/]{60,}={0,2} | bedrock-api-key-[A-Za-z0-9+/]{20,}={0,2}
    | dapi[0-9a-f]{32} | PMAK-[0-9a-f-]{50,} | NRAK-[A-Z0-9]{27} | hv[sb]\.[\w-]{24,} | sub_[0-9a-f]{16}_[0-9a-f]{64}
    | AGE-SECRET-KEY-1[0-9A-Z]{50,} | (?<!-)eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{20,}"""
    f"| {_KEY_HEADER} )",
    re.VERBOSE | re.ASCII,
)
_KEY_BLOCK = lazy(
    _KEY_HEADER
    + r"""(?: (?:[^-]|-(?!---)){0,20000}+ -{4,5}\ ?END\ [A-Z0-9 ]{0,40}-{4,5}
            | (?:(?:\s|\\[rn])++ (?:[A-Za-z0-9+/=]{16,}+ | [A-Za-z0-9+/=]++$ | (?:Proc-Type|DEK-Info):\ \S+))*+ )
    | (?<=Private-Lines:\ )\d+(?:\s+[A-Za-z0-9+/=]{16,})++""",
    re.VERBOSE | re.MULTILINE,
)
_RUN = lazy(r"[A-Za-z0-9+/_~.-]{20,}+={0,2}")
_AFTER_ITS_PADDING = lazy(r"[\w=+/.-]{0,200}[\w=]")
_PIECE = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORD = lazy(r"[A-Z]?(?=[a-z]{0,3}[aeiouy])[a-z]{3,}|(?<![A-Za-z0-9])[A-Z]{3,}(?![A-Za-z0-9])")
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_PREFIXED = lazy(
    rf"""(?P<prefix>[A-Za-z][A-Za-z0-9]{{0,16}}[_.-](?:[A-Za-z0-9]{{1,12}}[_.-]){{0,3}}?)
      (?: (?P<uuid>{UUID}) | (?:[0-9a-f]{{8,24}}[_-])?(?P<hex>[0-9a-f]{{32,}}) | (?P<body>[A-Za-z0-9]{{16,}}) )
      (?:[_.-]\w{{1,64}}){{0,3}}
    | (?:[A-Z]{{2,4}}|[g-z][a-z]{{1,4}})[0-9a-f]{{32,}} | [0-9a-f]{{32}}-us\d\d?""",
    re.VERBOSE,
)
_ODD_KEY = lazy(
    r"""(?=[nA\d]) (?: npg_[A-Za-z0-9]{12,} | AVNS_[\w-]{15,} | A3-(?:[A-Z0-9]{5,11}-){4,5}[A-Z0-9]{5}
    | A3T[A-Z0-9]{17}\b | (?<!\d)\d{8,10}:AA[\w-]{30,} | (?<!\d)\d{15,16}[|%][\w-]{27,} )""",
    re.VERBOSE,
)
_PREFIX_OF_A_KEY = lazy(r"(?:^|[_-])(?:[spra]k|key|api|pat|tok|token|secret|live|prod)[_-]")
NAME_OF_AN_ID = (
    r"(?:u|g|uu|gu)?ids?|sha\d*|sha\d+sum|md5|blake\w*|h1|hash(?:es)?|digest|checksum|integrity|fingerprint|etag|commit"
    r"|rev|revision|ref|version|trace|span|request|req|checkpoint|public|pub|pubkey|nonce|branch|tree|blob|head"
)
_PREFIX_OF_AN_ID = lazy(
    rf"""(?:{NAME_OF_AN_ID}|msg|toolu|srvtoolu|call|resp|rs|fc(?=_)|chatcmpl|cmpl|asst|thread|run|job|task|step|batch|file
    |ses|session|conv|agent|user|usr|org|team|acct|account|cus|sub|pi|ch|in|evt|event|price|prod|order|item|txn|tx|prj
    |proj|project|dpl|deploy|build|cache|tmp|temp|test|backup|snapshot|image|container|node|pod|vol|doc|page|chunk|index
    |main|release|rollout|worktree|artifact|upload|report|log|v\d+)[_-]""",
    re.VERBOSE | re.IGNORECASE,
)
_AFTER_THE_NAME_OF_AN_ID = lazy(
    rf"""(?: (?:(?<![A-Za-z])(?i:{NAME_OF_AN_ID})|[a-z](?:Id|ID|Hash|Sha))
          (?:\ (?i:key))?(?:\ is|\ was)?[\s"'`*:=(]{{1,6}}
    | (?:ssh-(?:rsa|dss|ed25519)|nistp\d+)\ | ;base64, | [?&](?:v|list|page|cursor|state|utm_\w+)= | \# )\Z""",
    re.VERBOSE,
)
_FILE_ENDING = lazy(r"\.[a-z][a-z0-9]{0,4}\Z")
_PUBLIC_BLOCK = lazy(r"-----BEGIN (?:CERTIFICATE|[A-Z ]{0,9}PUBLIC KEY)[A-Z ]{0,9}-----[^-]*+")


def well_known_keys(text: str) -> Iterator[Span]:
    position = 0
    while found := _WELL_KNOWN.search(text, position):
        before = text[max(0, found.start() - 2) : found.start()]
        # In JSON a key may follow an escaped line end.
        is_inside_a_word = before[-1:].isalnum() and before.isascii() and before not in ("\\n", "\\r", "\\t")
        if not is_inside_a_word or found[0].startswith("-"):
            yield found.span()
        position = found.end()


def shaped(text: str) -> Iterator[Span]:
    yield from well_known_keys(text)
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from (found.span() for found in _KEY_BLOCK.finditer(text))
    yield from (found.span() for found in _ODD_KEY.finditer(text))
    if "-----BEGIN" in text:
        text = _PUBLIC_BLOCK.sub(lambda block: " " * len(block[0]), text)
    for run in _RUN.finditer(text):
        start, end = run.start() + len(run[0]) - len(run[0].lstrip(".")), run.start() + len(run[0].rstrip("."))
        if _is_a_key(text[start:end]) and not _is_a_name(text, start, end):
            rest = _AFTER_ITS_PADDING.match(text, end) if run[0].endswith("=") else None
            yield start, rest.end() if rest else end


def _is_a_key(run: str) -> bool:
    if _PREFIX_OF_AN_ID.match(run) and not _PREFIX_OF_A_KEY.search(run, 1, 24):
        return False
    # An id that sorts by time starts so.
    if re.fullmatch(r"[a-z]{2,12}_01[A-Za-z0-9]{22,24}", run):
        return False
    if len(run) < 300 and (found := _PREFIXED.fullmatch(run)):
        prefix = found["prefix"] or ""
        if found["uuid"]:
            return prefix.isupper() or bool(_PREFIX_OF_A_KEY.search(prefix))
        if not found["body"]:
            return len(set(run[-32:])) > 5 or not prefix
        is_named_a_key = _PREFIX_OF_A_KEY.search(prefix) and len(_PIECE.findall(found["body"])) > 2
        is_of_one_case = found["body"].islower() or found["body"].isupper()
        if (is_named_a_key and is_of_one_case) or (len(found["body"]) >= 20 and is_random(found["body"])):
            return True
    if re.fullmatch(r"[a-z]{2,8}_(?=[A-Z]*\d)[A-Z0-9]{32,}[A-Za-z0-9]*", run):
        return True
    if re.fullmatch(r"(?:[A-Z]{2,5})?(?=[a-f0-9]{0,30}[g-z])[a-z0-9]{48,}", run) and is_random(run[5:]):
        return True
    is_mixed = sum(map(str.isupper, run)) > len(run) / 8 and sum(map(str.islower, run)) > len(run) / 8
    is_mixed_within_a_word = re.search("[a-z][0-9]*+[A-Z]|[A-Z][0-9]*+[a-z]", run)
    return len(run) >= 20 and is_mixed and bool(is_mixed_within_a_word) and ".." not in run and is_random(run)


def _is_a_name(text: str, start: int, end: int) -> bool:
    """It is part of a path or an address, or it is called an id, a hash or a public key."""
    run, before = text[start:end], text[max(0, start - 30) : start]
    folders = run.split("/")[:-1]
    is_rooted = run.startswith(("/", "~/")) or before.endswith((".", "\\"))
    plain = [name for name in folders if name.isalpha() and name[1:].islower() and len(name) > (1 if is_rooted else 3)]
    is_an_address = re.match(r"//|[a-z0-9.-]{1,99}\.[a-z]{2,6}/", run) and "." in run
    if is_an_address or "/." in run or (plain and len(run) < 300) or _FILE_ENDING.search(run[-6:]):
        return True
    return bool(_AFTER_THE_NAME_OF_AN_ID.search(before))


def is_random(run: str) -> bool:
    """A name changes between capitals, small letters and digits at each word, and a key at every other step."""
    pieces = _PIECE.findall(run)
    size = sum(map(len, pieces))
    if not any(map(str.isupper, run)) or not any(map(str.islower, run)):
        longest = max(map(len, re.findall(r"[A-Za-z0-9]+", run)), default=0)
        changes = len(re.findall(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)", run))
        return (longest >= 16 and changes >= 4) or (size >= 20 and changes > size / 5)
    in_words = sum(map(len, _WORD.findall(run)))
    return size < 3.1 * len(pieces) and in_words < 0.58 * size
