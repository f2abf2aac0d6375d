"""What every routine is doing. The terminal, `--json` and the panel all show this one object."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from routinectl.config.types import Routine
from routinectl.ledger.caps import DAY, HOUR, counts, spends
from routinectl.model import Run
from routinectl.triggers.schedule import timer
from routinectl.views import words
from routinectl.views.alarms import Alarm, alarms
from routinectl.views.scene import Place, Scene, Survey

# `off` is `enabled: false`; `disabled` is GitHub's doing. `ran`: its only time has passed.
Condition = Literal["active", "paused", "pending", "ran", "errored", "overdue", "disabled", "off"]

UNMERGED = "until it is merged into the default branch"
_LATE = timedelta(hours=1)  # past the tick that should have made up for a lost timer
_BY_ALARM: dict[str, Condition] = {
    "disabled": "disabled",
    "uncompiled": "pending",
    "overdue": "overdue",
    "silent": "overdue",
}


@dataclass(frozen=True)
class Meter:
    used: float
    cap: float


@dataclass(frozen=True)
class Usage:
    """Over the last 24 hours. Dollars include what runs in progress have reserved."""

    runs: Meter
    usd: Meter


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    ledger: Place
    state: Condition
    reason: str = ""  # for any state but `active`; an active routine may have a remark
    host: str | None = None  # None, like the next three, when the routine has errors
    triggers: tuple[str, ...] | None = None  # in words
    hour: Meter | None = None  # runs in the last hour
    day: Usage | None = None
    next_run: datetime | None = None
    last: Run | None = None  # the latest that has an outcome
    open_runs: tuple[Run, ...] = ()  # running, waiting or in need of approval, with their present reasons


@dataclass(frozen=True)
class Status:
    now: datetime
    timezone: str
    rows: tuple[Row, ...]
    usage: dict[Place, Usage]  # each ledger against the repository's caps
    attention: tuple[Alarm, ...]


def status(survey: Survey) -> Status:
    found = attention(survey)
    usage = {
        scene.place: _usage(list(scene.state.runs.values()), caps.runs_per_day, caps.usd_per_day, scene.now)
        for scene in survey.scenes
        if (caps := scene.config and scene.config.caps)
    }
    rows = tuple(row(survey, name, found) for name in survey.names)
    return Status(survey.now, survey.timezone, rows, usage, (*found, *_unanswered(rows)))


def attention(survey: Survey) -> list[Alarm]:
    """The tick's alarms, and what a tick can't report because it would not be running."""
    found = [Alarm("", "unread", message, "Run `routinectl doctor`.") for message in survey.unread]
    for scene in survey.scenes:
        if scene.config:
            raised = [*alarms(scene.config, scene.state, scene.host, scene.workflows, scene.now)]
            raised += filter(None, (_overdue(scene, routine) for routine in scene.routines.values()))
            found += (alarm for alarm in raised if not alarm.routine or survey.home(alarm.routine) is scene)
        elif scene is survey.scenes[0]:  # a working tree in mid-edit stops nothing on Actions
            found.append(Alarm("", "config", scene.config_error, ""))
    return found


def row(survey: Survey, name: str, raised: Sequence[Alarm]) -> Row:
    scene = survey.home(name)
    runs, last = scene.state.runs_of(name), scene.state.last_finished(name)
    open_runs = tuple(as_it_stands(scene, run) for run in runs if run.is_open)
    if name in scene.broken:
        return Row(name, name, scene.place, "errored", scene.broken[name], last=last, open_runs=open_runs)
    routine = scene.routines[name]
    state, reason = _condition(survey, scene, routine, [alarm for alarm in raised if alarm.routine == name])
    is_armed = state in ("active", "overdue") and routine.host == scene.host
    return Row(
        name=name,
        title=routine.title,
        ledger=scene.place,
        state=state,
        reason=reason,
        host=routine.host,
        triggers=words.triggers(routine),
        hour=Meter(sum(counts(run, HOUR, scene.now) for run in runs), routine.caps.runs_per_hour),
        day=_usage(runs, routine.caps.runs_per_day, routine.caps.usd_per_day, scene.now),
        next_run=_next_slot(routine, scene.now) if is_armed else None,
        last=last,
        open_runs=open_runs,
    )


def as_it_stands(scene: Scene, run: Run) -> Run:
    """The ledger keeps the reason that a waiter arrived with. This gives it the present one, and its end."""
    if run.status != "waiting" or run.holds_place or run.routine not in scene.routines:
        return run
    if stop := scene.policy.stop_reason(run.routine):
        return replace(run, reason=stop)
    if hold := scene.policy.hold(run):
        return replace(run, reason=hold.reason, not_before=hold.until)
    return replace(run, reason="it fits now, and the next tick starts it", not_before=None)


def _condition(survey: Survey, scene: Scene, routine: Routine, own: Sequence[Alarm]) -> tuple[Condition, str]:
    name, is_hosted = routine.name, routine.host == scene.host
    if survey.shared and routine.host == "actions" and not is_hosted:
        return "pending", UNMERGED
    if not routine.enabled:
        return "off", "it has `enabled: false`"
    if stop := scene.policy.stop_reason(name):
        return "paused", stop.removeprefix("paused: ")
    if name in scene.unconfirmed:
        return "pending", f"until `routinectl confirm {name}`"
    for kind, state in _BY_ALARM.items():
        if alarm := next((alarm for alarm in own if alarm.kind == kind), None):
            return state, alarm.message
    if not is_hosted:
        if scene.place == "shared":
            return "active", "it has `host: local`, so its runs are in the ledger of its own machine"
        return (
            "active",
            "its triggers work on Actions only; here, `run` starts it" if routine.triggers else "",
        )
    only_timers = routine.triggers and len(routine.timers) == len(routine.triggers)
    if only_timers and not _next_slot(routine, scene.now) and not _first_unserved(scene, routine):
        if scene.state.of(name).last_slot:
            return "ran", "its time has passed"
        return "off", "its time had passed before it was deployed"
    return "active", ""


def _overdue(scene: Scene, routine: Routine) -> Alarm | None:
    is_armed = routine.host == scene.host and routine.name not in scene.unconfirmed
    if not is_armed or scene.policy.stop_reason(routine.name):
        return None
    slot = _first_unserved(scene, routine)
    grace = _LATE + (scene.policy.config.tick.every if scene.place == "shared" else timedelta())
    if not slot or scene.now - slot <= grace:
        return None
    message = f"Its slot of {words.moment(slot, scene.now, scene.timezone)} was never delivered."
    tick = "routinectl tick" + (" --local" if scene.place == "local" else "")
    return Alarm(routine.name, "overdue", message, f"`{tick}` starts it now; see that a timer calls that.")


def _unanswered(rows: Sequence[Row]) -> Iterator[Alarm]:
    for line in rows:
        local = " --local" if line.ledger == "local" else ""
        for run in line.open_runs:
            if run.status == "needs_approval":
                fix = f"Answer with `{run.approve_command}{local}`, or with `deny`."
                yield Alarm(line.name, "needs_approval", f"Run {run.id} needs approval.", fix)


def _first_unserved(scene: Scene, routine: Routine) -> datetime | None:
    """The first slot since the ledger last dealt with one. It may be still to come."""
    standing, slots = scene.state.of(routine.name), []
    for clock in (timer(routine.name, trigger) for trigger in routine.timers):
        if seen := standing.seen.get(clock.id):
            slots.append(clock.next(max(seen, standing.last_slot or seen)))
    return min(filter(None, slots), default=None)


def _next_slot(routine: Routine, now: datetime) -> datetime | None:
    slots = (timer(routine.name, trigger).next(now) for trigger in routine.timers)
    return min(filter(None, slots), default=None)


def _usage(runs: Sequence[Run], most_runs: int, most_usd: float, now: datetime) -> Usage:
    usd = sum(run.usd + (run.budget if run.holds_place else 0) for run in runs if spends(run, now))
    return Usage(Meter(sum(counts(run, DAY, now) for run in runs), most_runs), Meter(round(usd, 6), most_usd))
