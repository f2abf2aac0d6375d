"""A `git pull` must not be enough to run something new on a person's machine."""

from pathlib import Path

from routinectl.config.files import read_text
from routinectl.config.types import Routine
from routinectl.ledger.state import State
from routinectl.model import digest


def fingerprint(root: Path, routine: Routine) -> str:
    files = filter(None, (routine.prompt_file, routine.agent.persona_file))
    return digest(repr(routine), *(read_text(root, file) for file in files))


def pending_reason(root: Path, state: State, routine: Routine) -> str | None:
    if routine.host != "local" or state.of(routine.name).confirmed == fingerprint(root, routine):
        return None
    return f"it is new or changed, and pending until `routinectl confirm {routine.name}`"
