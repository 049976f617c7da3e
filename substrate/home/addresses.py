"""The spellings of a repository's address. A hook loads this only when it meets an origin for the first time."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator

_INCLUDES_DEEP = 4
_AZURE = r"dev.azure.com/\g<owner>/\g<project>/_git/\g<name>"
# Where a host has one path for SSH and another for HTTPS.
_SAME_REPOSITORY = (
    (r"(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/(?P<owner>[^/]+)/(?P<project>[^/]+)/(?P<name>[^/]+)", _AZURE),
    (r"(?P<owner>[^./]+)\.visualstudio\.com/(?:defaultcollection/)?(?P<project>[^/]+)/_git/(?P<name>[^/]+)", _AZURE),
    (r"dev\.azure\.com/([^/]+)/_git/([^/]+)", r"dev.azure.com/\1/\2/_git/\2"),
    (r"(?:alt)?ssh\.((?:github|gitlab)\.com/.+|bitbucket\.org/.+)", r"\1"),
)
_BITBUCKET_SERVER = r"([^/]+)/(?:[^/]+/)?scm/([^/]+/[^/]+)"


def normalise_origin(url: str) -> str:
    """One spelling for SSH and HTTPS addresses, without the credentials that they may hold."""
    address, has_scheme = re.subn(r"^[a-z+]+://", "", url.strip().lower())
    address = re.sub(r"^[^/]*@", "", address)
    address = re.sub(r"^([^/:]+):\d*/?" if has_scheme else r"^([^/:]+):/?", r"\1/", address)
    return address.rstrip("/").removesuffix(".git")


def spellings(written: str, expanded: str) -> list[str]:
    """First as it is written, and then as others would write it. `expanded` has git's `insteadOf` applied."""
    address = normalise_origin(expanded)
    host, _, path = address.partition("/")
    if expanded.startswith(("ssh://", "git+ssh://")) or ("://" not in expanded and ":" in expanded):
        address = f"{_ssh_host(host)}/{path}"
    elif expanded.startswith("http") and (found := re.fullmatch(_BITBUCKET_SERVER, address)):
        address = f"{found[1]}/{found[2]}"
    for pattern, usual in _SAME_REPOSITORY:
        if found := re.fullmatch(pattern, address):
            address = found.expand(usual)
    return list(dict.fromkeys([normalise_origin(written), address]))


def _ssh_host(alias: str) -> str:
    """The file is read here, since `ssh -G` would run the commands that it names."""
    applies = True
    for keyword, values in _ssh_settings(os.path.expanduser("~/.ssh/config"), _INCLUDES_DEEP):
        if keyword == "host":
            matching = [value for value in values if fnmatch.fnmatchcase(alias, value.lstrip("!").lower())]
            applies = bool(matching) and not any(value.startswith("!") for value in matching)
        elif keyword == "match":
            applies = False
        elif keyword == "hostname" and applies and values:
            return values[0].lower().replace("%h", alias)
    return alias


def _ssh_settings(path: str, depth: int) -> Iterator[tuple[str, list[str]]]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            lines = file.read(1 << 20).splitlines()
    except OSError:
        return
    for line in lines:
        keyword, *values = re.findall(r'[^\s="]+', line.partition("#")[0]) or [""]
        if keyword.lower() != "include":
            yield keyword.lower(), values
            continue
        for pattern in values if depth else ():
            for included in sorted(glob.glob(os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(pattern)))):
                yield from _ssh_settings(included, depth - 1)
