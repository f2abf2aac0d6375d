"""Every other command, with 200 routines and 20,000 past runs against a tenth of both."""

import json
from functools import partial

from benchmarks.ledger import fill
from benchmarks.lint import sample
from benchmarks.measure import Figure, clone, deploy, medians, stand_in, timed

COMMANDS = (
    "plan",
    "match issues event.json",
    "add new --prompt Work --dry-run",
    "fire routine-1",
    "tick",
    "pause routine-2",
    "resume routine-2",
    "doctor",
    "token create routine-1",
)


def measure():
    with stand_in() as (github, folder):
        users = []
        for routines in (200, 20):
            repo, user = clone(github, folder, f"size-{routines}")
            deploy(repo, user, sample(routines))
            fill(repo, [f"routine-{n}" for n in range(routines)], routines * 100, per_day=50)
            repo.secrets["ANTHROPIC_API_KEY"] = "made-up"
            repo.open_issue("About part4")
            user.write({"event.json": json.dumps(repo.events[-1].payload)})
            users.append(user)
        for command in COMMANDS:
            large, small = medians(*(partial(timed, _run, user, command) for user in users), rounds=3)
            yield Figure(f"`{command.split()[0]}` with 200 routines, against 20", large, small, 10)


def _run(user, command):
    # `doctor` exits 1 for what it finds.
    user.routinectl(*command.split(), check=None if command == "doctor" else 0)
