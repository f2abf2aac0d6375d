"""What starts a routine: slots in time, and repository events. Nothing here has an effect."""

from datetime import datetime

from routinectl.config.types import Routine
from routinectl.model import Problem


def problems(routine: Routine, now: datetime) -> list[Problem]:
    """What is wrong with a routine's triggers. Paths are relative to the routine."""
    from routinectl.triggers.lint_events import event_problems
    from routinectl.triggers.lint_timers import timer_problems

    return [*timer_problems(routine, now), *event_problems(routine)]
