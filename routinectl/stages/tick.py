"""One pass over everything that no event will see to. Any number may run at once: the ledger decides."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta

from routinectl import notify, wiring
from routinectl.config.types import Routine
from routinectl.context import Context
from routinectl.errors import GitHubError, RoutineError
from routinectl.github.client import GitHub
from routinectl.github.workflows import workflow_states
from routinectl.ledger import slots
from routinectl.ledger.codec import Corrupt
from routinectl.ledger.policy import Policy
from routinectl.ledger.state import State
from routinectl.model import Request, Run
from routinectl.stages.alarm_issue import show_alarms
from routinectl.stages.confirmation import pending_reason
from routinectl.stages.reconcile import missed
from routinectl.stages.settle import decide
from routinectl.views.alarms import Alarm, alarms
from routinectl.views.runs import sentence

LOOK_BACK = timedelta(days=3)
_PUBLISH_TELLS = ("paused", "key")  # kinds of alarm that `notify` heard of when the run ended


def tick_actions(ctx: Context, github: GitHub) -> None:
    try:
        state = ctx.ledger.read()
    except Corrupt as error:
        show_alarms(github, [Alarm("", "corrupt", error.message, error.hint)])
        raise
    routines = wiring.on_actions(ctx.config)
    # Slots and waiters need only git, so trouble with the API must not hold them up.
    try:
        workflows, events, trouble = workflow_states(github), _missed_events(ctx, state, routines), None
    except GitHubError as error:
        workflows, events, trouble = None, [], error
    raised = _tick(ctx, "actions", routines, events, workflows)
    if trouble:
        raise trouble
    show_alarms(github, raised)
    _ping(ctx)


def tick_local(ctx: Context) -> None:
    state, ready = ctx.ledger.read(), []
    for routine in ctx.config.routines.values():
        if routine.enabled and (pending := pending_reason(ctx.root, state, routine)):
            ctx.log.warning(f"{routine.name}: {pending}")
        elif routine.host == "local":
            ready.append(routine)
    _tick(ctx, "local", ready, [], None)
    _ping(ctx)


def start_what_is_due(policy: Policy, routines: Collection[Routine], events: Sequence[Request]) -> list[Run]:
    policy.drop_orphans()
    requests = list(events)
    for routine in routines:
        standing = policy.state.of(routine.name)
        slots.note_triggers(standing, routine, policy.now)
        requests += filter(None, [slots.due(standing, routine, policy.now)])
    return [run for request in requests if (run := policy.arrive(request, None))]


def _tick(
    ctx: Context,
    host: str,
    routines: Collection[Routine],
    events: Sequence[Request],
    workflows: Mapping[str, str] | None,
) -> list[Alarm]:
    def change(policy: Policy) -> tuple[list[Run], list[Alarm], list[Alarm]]:
        arrived = start_what_is_due(policy, routines, events)
        raised = alarms(ctx.config, policy.state, host, workflows, policy.now)
        new = [alarm for alarm in raised if alarm.id not in policy.state.alarms]
        # An alarm about a workflow stands until GitHub has been asked again.
        unchecked = policy.state.alarms if host == "actions" and workflows is None else []
        policy.state.alarms = sorted({*unchecked, *(alarm.id for alarm in raised)})
        return arrived, raised, new

    arrived, raised, new = decide(ctx, change, "Tick")
    for run in arrived:
        ctx.log.info(sentence(run))
    for alarm in raised:
        ctx.log.warning(str(alarm))
    for alarm in new:
        _notify(ctx, alarm)
    tally = f"Tick: {len(arrived)} due or missed, {len(raised)} alarms."
    ctx.log.info(tally)
    ctx.log.summary(tally)
    return raised


def _missed_events(ctx: Context, state: State, routines: Collection[Routine]) -> list[Request]:
    since = {
        routine.name: {
            trigger: max(seen, ctx.now() - LOOK_BACK)
            for trigger in routine.events
            if routine.enabled and (seen := state.of(routine.name).seen.get(slots.event_id(trigger)))
        }
        for routine in routines
    }
    return missed(ctx, {name: triggers for name, triggers in since.items() if triggers}, state.knows)


def _notify(ctx: Context, alarm: Alarm) -> None:
    routine = ctx.config.routines.get(alarm.routine)
    if routine and alarm.kind in _PUBLISH_TELLS:
        return
    concerned = [routine] if routine else ctx.config.routines.values()
    for secret in {each.notify.url_secret for each in concerned if each.notify}:
        try:
            notify.send(_secret(ctx, secret), str(alarm))
        except RoutineError as error:
            ctx.log.warning(f"An alarm was not delivered: {error}")


def _ping(ctx: Context) -> None:
    """Last, and only after a sound pass: its silence is the alarm for the tick itself."""
    import requests

    if secret := ctx.config.tick.ping_url_secret:
        try:
            requests.get(_secret(ctx, secret), timeout=20).raise_for_status()
        except RoutineError as error:
            ctx.log.warning(f"No ping was sent: {error}")
        except requests.RequestException as error:
            # Its message would hold part of the secret address.
            ctx.log.warning(f"The ping to {secret} failed: {type(error).__name__}")


def _secret(ctx: Context, name: str) -> str:
    if name not in ctx.secrets:
        raise RoutineError(f"the secret {name} is not set")
    return ctx.secrets[name]
