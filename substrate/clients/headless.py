"""Asks the person's own client one question, under their own sign-in, with no tool, hook, server or session."""

import shutil

from substrate.clients.headless_modes import MODES
from substrate.clients.headless_modes import Said as Said
from substrate.clients.headless_process import failed, launcher

CLIENTS: tuple[str, ...] = tuple(MODES)


def is_installed(client: str) -> bool:
    return client in MODES and shutil.which(MODES[client].program) is not None


def ask(client: str, instructions: str, material: str, *, model: str | None = None, seconds: float = 180) -> Said:
    """Raises USAGE_LIMIT or LLM_FAILED."""
    if client not in MODES:
        raise failed(f"{client} cannot be asked headless; answer with `substrate debrief --next` instead")
    program, answer = MODES[client]
    try:
        with launcher(program, seconds) as launch:
            said = answer(launch, instructions, material, model)
        if not said.text.strip():
            raise failed(f"{program} gave an empty answer; try again, or name another model")
    except OSError as error:
        raise failed(f"{program} could not be run ({error}); check that it starts in a terminal") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise failed(f"{program} has settings or output of an unknown form; update it and this program") from None
    return said
