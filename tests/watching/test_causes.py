"""`why` knows a cause by how its reason begins, so each beginning is tied to the code that writes it."""

import re
from pathlib import Path

import pytest

import routinectl
from routinectl.control.site import now
from routinectl.ledger.policy import EXPIRED, LOST, SWITCH
from routinectl.ledger.state import State
from routinectl.model import Request, Run
from routinectl.views.causes import FAILED, NOT_RUN, causes
from routinectl.views.scene import Scene

CONSTANTS = {"{SWITCH}": SWITCH, "{EXPIRED}": EXPIRED}
# Kind, the module that writes the reason, and the strings there that the reason begins with.
NOT_RUN_REASONS = [
    ("paused", "ledger/policy", "paused: {SWITCH}"),
    ("paused", "ledger/policy", "paused: {pause.reason}"),
    ("off", "ledger/policy", "the routine has `enabled: false`"),
    ("off", "ledger/policy", "the routine was removed or disabled"),
    ("expired", "ledger/policy", "{EXPIRED}: {run.reason}"),
    ("superseded", "ledger/policy", "superseded by run {run.id}"),
    ("denied", "ledger/policy", "denied by {denier}"),
    ("open_pr", "outputs/hold", "caps.open_prs is "),
    ("key_rejected", "stages/agent/runner", "the provider ", "rejected the model's key"),
    ("key_missing", "stages/agent/access", "the model's key is missing"),
    ("provider_limit", "ledger/caps", "the model's provider asked to wait"),
    ("provider_limit", "stages/agent/runner", "the provider ", "reports "),
    ("queue_full", "ledger/policy", "{hold.reason}, and its queue ({queue}) is full"),
    ("queue_full", "ledger/policy", "{length} runs already need approval"),
    ("capped", "ledger/caps", "the routine's runs_per_hour"),
    ("capped", "ledger/caps", "the routine's usd_per_day"),
    ("capped", "ledger/caps", "the routine's min_gap"),
    ("capped", "ledger/caps", "the repository's runs_per_day"),
    ("capped", "ledger/caps", "runs in progress have reserved the rest of ", "the repository's usd_per_day"),
    ("busy", "ledger/caps", "run {same.id} is busy"),
    ("busy", "ledger/caps", "the routine is busy"),
    ("waiting", "views/status", "it fits now"),
    ("waiting", "ledger/policy", "it was woken"),
]
FAILED_REASONS = [
    ("lost", "ledger/policy", LOST),
    ("lost", "outputs/vetting", "the agent left no result"),
    ("lost", "stages/agent/runner", "the run was killed"),
    ("verify_failed", "stages/agent/runner", "verify failed: "),
    ("timed_out", "stages/agent/runner", "{who} timed out: `caps.timeout`"),
    ("over_budget", "stages/agent/runner", "the agent used up its budget"),
    ("connector_failed", "stages/agent/runner", "the connector {name} did not start"),
    ("failed", "stages/agent/access", "the connector {connector.name} would put secrets in the box"),
    ("secret_missing", "stages/agent/access", "the secret {name} is not set"),
    ("setup_failed", "stages/jobs", "a `setup` step failed"),
    ("precheck_failed", "stages/agent/runner", "`precheck` printed more than"),
]


@pytest.mark.parametrize(
    ("status", "table", "reasons"),
    [("skipped", NOT_RUN, NOT_RUN_REASONS), ("failed", FAILED, FAILED_REASONS)],
    ids=["not run", "failed"],
)
def test_each_beginning_is_one_that_is_written(status, table, reasons):
    scene, request = Scene("shared", State(), None, now()), Request("job", "api", "key", "a fire")
    unused = {start for _, start, _ in table}
    for kind, module, *strings in reasons:
        source = (Path(routinectl.__file__).parent / f"{module}.py").read_text()
        assert all(string in source for string in strings), f"{module} no longer writes {strings}"
        reason = re.sub(r"\{.*?\}", lambda field: CONSTANTS.get(field[0], "1"), "".join(strings))
        assert causes(scene, Run("1", request, status, reason, now()))[0].kind == kind, reason
        unused -= {start for start in unused if re.match(start, reason)}
    assert unused == set()
