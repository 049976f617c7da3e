"""What is plainly a secret."""

import re

SECRET = re.compile(
    r"""-----BEGIN\ (?:[A-Z0-9]+\ ){0,3}PRIVATE\ KEY(?:\ BLOCK)?-----
    | \b(?:AKIA|ASIA)[0-9A-Z]{16}\b
    | \bgh[pousr]_[A-Za-z0-9]{30,} | \bgithub_pat_\w{30,} | \bglpat-[\w-]{20,}
    | \bsk-(?:ant-|proj-)[\w-]{20,} | \bsk-[A-Za-z0-9]{32,} | \b[sr]k_live_[A-Za-z0-9]{16,}
    | \bxox[abprs]-\d[\w-]{15,} | \bAIza[\w-]{35} | \b(?:npm|hf)_[A-Za-z0-9]{34,} | \bpypi-AgE[\w-]{40,}
    | \bAGE-SECRET-KEY-1[0-9A-Z]{50,} | (?<![\w-])eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{20,}""",
    re.VERBOSE,
)

_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:-----END [A-Z0-9 ]*-----|\Z)", re.DOTALL)
_LABELLED = re.compile(
    r"(?i)((?:password|passwd|secret|token|api[_-]?key)[\"']?\s*(?:[=:]|\bis\b)\s*|bearer\s+|://[^/\s:@]{1,99}:)[^\s@]+"
)


def redacted(text: str) -> str:
    """For what hooks see. Nobody chose to store it, so this also hides what is only called a secret."""
    return _LABELLED.sub(r"\1[secret]", SECRET.sub("[secret]", _KEY_BLOCK.sub("[secret]", text)))
