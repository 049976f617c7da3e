"""Writes the reference pages from the code: python -m tests.references"""

import argparse

from mcp_server.tools import tools
from substrate.cli.parser import build
from tests.support import ROOT


def tools_page():
    lines = [
        "# Tools\n",
        "`briefing` answers in Markdown, and the others with one JSON object. A refusal is a tool error that starts "
        "with a code. The briefing is also the resource `substrate://briefing` and a prompt, as are the "
        "[lanes](identity.md#process-the-agenda-and-lanes). Required arguments are in bold.",
    ]
    for tool in tools():
        lines += [f"\n## {tool.name}\n\n{tool.description}\n\n| argument | type | |\n|---|---|---|"]
        for name, field in tool.input_schema["properties"].items():
            shown = f"**`{name}`**" if name in tool.input_schema.get("required", ()) else f"`{name}`"
            default = f"Default: {field['default']}." if field.get("default") else None
            remarks = " ".join(filter(None, [field.get("description"), default]))
            lines.append(f"| {shown} | {', '.join(field.get('enum', [field['type']]))} | {remarks} |")
    return "\n".join(lines) + "\n"


def commands(parser):
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    return [command for child in groups[0].choices.values() for command in commands(child)] if groups else [parser]


def cli_page():
    lines = [
        "# Command line\n",
        "Every command takes `--json`, and exits 0, 1 for a refusal or a failed check, or 2 for wrong usage. An id "
        "may be cut to its first 8 characters. `--help` explains each option.\n\n| command | |\n|---|---|",
    ]
    for command in commands(build()):
        words = [command.prog.removeprefix("substrate ")]
        for action in sorted(command._actions, key=lambda action: bool(action.option_strings)):
            if action.dest not in ("help", "json"):
                word = action.option_strings[0] if action.option_strings else action.dest.upper()
                words.append(word if action.required else f"[{word}]")
        lines.append(f"| `{' '.join(words)}` | {command.description} |")
    return "\n".join(lines) + "\n"


PAGES = {"tools.md": tools_page, "cli.md": cli_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (ROOT / "docs" / name).write_text(page(), encoding="utf-8")
