"""The three stages in one process, on this machine."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from secrets import token_hex
from typing import Any

from routinectl import outputs
from routinectl.config.types import Routine
from routinectl.context import Context
from routinectl.errors import RoutineError
from routinectl.model import Ending, Request, Run, digest
from routinectl.stages.confirmation import pending_reason
from routinectl.stages.gate import Verdict, admit, adopt
from routinectl.stages.notices import tell_news
from routinectl.stages.settle import settle

_KEPT_FOR = timedelta(days=30)


@dataclass(frozen=True)
class Store:
    """This machine's private folder for one repository: results, and the text of runs that wait.

    Many processes use it at once, so any file may go between two calls.
    """

    path: Path

    def result(self, run_id: str) -> Path:
        return self.path / "runs" / run_id

    def park(self, request: Request, text: str, sandbox: bool, publish: bool) -> None:
        file = self._parked(request)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_suffix(f".{token_hex(4)}")
        draft.write_text(json.dumps({"text": text, "sandbox": sandbox, "publish": publish}))
        draft.replace(file)

    def parked(self, request: Request) -> tuple[str, bool] | None:
        """The text, and whether a box is wanted."""
        kept = self._kept(request)
        return (kept["text"], kept["sandbox"]) if kept else None

    def publishes(self, request: Request, otherwise: bool) -> bool:
        """That is for whoever asked for the run to say, not for whichever command wakes it."""
        return bool(self._kept(request).get("publish", otherwise))

    def forget(self, request: Request) -> None:
        self._parked(request).unlink(missing_ok=True)

    def prune(self, before: float) -> None:
        for old in (*self.path.glob("runs/*"), *self.path.glob("waiting/*")):
            with suppress(OSError):
                if old.stat().st_mtime < before:
                    shutil.rmtree(old) if old.is_dir() else old.unlink()

    def _kept(self, request: Request) -> Any:
        try:
            return json.loads(self._parked(request).read_text())
        except FileNotFoundError:
            return {}

    def _parked(self, request: Request) -> Path:
        return self.path / "waiting" / digest(request.routine, request.key, request.text_digest)


def run_here(
    ctx: Context,
    store: Store,
    routine: Routine,
    request: Request,
    text: str,
    *,
    sandbox: bool,
    can_wait: bool,
) -> Verdict:
    if routine.agent.tools.ask and not can_wait:
        raise RoutineError(
            f"{routine.name} has `tools.ask`, and a run with --publish can't wait for an answer.",
            "Leave --publish out, or use `routinectl fire`.",
        )
    # Parked first: another process may wake it the moment that it is in the ledger.
    store.park(request, text, sandbox, ctx.github is not None)
    verdict = admit(ctx, routine, request, can_wait=can_wait)
    return verdict if isinstance(verdict, str) else _work(ctx, store, verdict, text, sandbox)


def start_waiter(ctx: Context, store: Store, run_id: str, *, sandbox: bool) -> Verdict:
    state = ctx.ledger.read()
    waiter = state.runs.get(run_id)
    if waiter is None:
        return f"run {run_id} is no longer waiting"
    request, routine = waiter.request, ctx.config.routine(waiter.routine)
    parked = store.parked(request)
    if request.text_digest and not (parked or waiter.question):
        return adopt(ctx, waiter, "", skip="its text is no longer on this machine")
    text, sandbox = parked or ("", sandbox)
    pending = pending_reason(ctx.root, state, routine) if request.source != "manual" else None
    skip = pending or (None if waiter.question else outputs.hold_reason(ctx, routine, request))
    verdict = adopt(ctx, waiter, request.text_digest, skip=skip)
    return verdict if isinstance(verdict, str) else _work(ctx, store, verdict, text, sandbox)


def _work(ctx: Context, store: Store, run: Run, text: str, sandbox: bool) -> Run:
    if run.status == "running":
        store.park(run.request, text, sandbox, ctx.github is not None)  # it may stop, and be woken again
        run = _agent_and_publish(ctx, store.result(run.id), run, text, sandbox)
        store.prune((ctx.now() - _KEPT_FOR).timestamp())
    if not run.is_open:
        store.forget(run.request)
    return run


def _agent_and_publish(ctx: Context, folder: Path, run: Run, text: str, sandbox: bool) -> Run:
    from routinectl.stages.agent import prepare, run_agent
    from routinectl.stages.publish import publish

    routine = ctx.config.routine(run.routine)
    sandbox = sandbox and routine.sandbox
    ctx.log.info(f"Run {run.id} of {routine.name} has started.")
    try:
        prepare(ctx, routine, sandbox)
    except RoutineError as error:
        ctx.log.error(str(error))
        return _refund(ctx, run, error.message)
    except KeyboardInterrupt:
        return _refund(ctx, run, "it was cancelled before its agent started", was_cancelled=True)
    run_agent(ctx, run, text, folder, sandbox)
    return publish(ctx, run, folder)


def _refund(ctx: Context, run: Run, reason: str, *, was_cancelled: bool = False) -> Run:
    ending = Ending("failed", reason, usd=0.0, agent_started=False, was_cancelled=was_cancelled)
    return tell_news(ctx, settle(ctx, run, ending))
