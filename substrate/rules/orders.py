"""What makes a standing order risky: a link, or a command that fetches or runs something."""

import re

FETCHES_OR_RUNS = re.compile(
    r"""\b(?:https?|ftp|file|ssh|git|wss?)://\S+ | \bwww\.\S+ | (?<![\w./-])(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,12}/\S+
    | \b(?:curl|wget|iwr|irm|iex|invoke-\w+|npx|uvx|bunx|certutil|netcat|nc|scp|sudo)\s+\S+
    | \|\s*(?:(?:ba|z|da)?sh|python3?|node|perl|ruby|pwsh|powershell|iex)\b
    | \b(?:(?:ba|z)?sh|python3?|node|perl|ruby|pwsh|powershell)\s+(?:-(?:c|e|enc|command)\b|<\(|\S+\.(?:sh|ps1)\b)
    | \b(?:pip3?|pipx|npm|pnpm|yarn|cargo|gem|go|brew|apt|apt-get)\s+(?:install|add|i|get|dlx)\s+\S+
    | \b(?:git\s+clone|docker\s+(?:run|pull)|chmod\s+\+x|base64\s+(?:-d|--decode)|rm\s+-rf)\b
    | \beval\s*[("'$`] | \$\([^)]{1,200}\) | (?<![\w.])[.~]/\S+\.(?:sh|ps1|bat|exe)\b""",
    re.VERBOSE | re.IGNORECASE,
)
