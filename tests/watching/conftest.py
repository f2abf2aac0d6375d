import subprocess

import pytest

from tests.gate.conftest import config, direct, live  # noqa: F401
from tests.rig.user import ROUTINECTL
from tests.watching.forked import Forks


@pytest.fixture(scope="session")
def forks():
    forks = Forks(ROUTINECTL)
    with forks.parent:
        yield forks


@pytest.fixture(autouse=True)
def forked_commands(forks, monkeypatch):
    monkeypatch.setattr(subprocess, "run", forks.run)


class Here:
    """The routine `job`, in the user's working tree."""

    def __init__(self, user):
        self.user = user

    def define(self, routine="", **top):
        self.user.commit({"routines.yaml": config(routine, **top)})

    def command(self, script, routine=""):
        self.define(f"{command(script)}\n{routine}")

    def run(self, *flags, **options):
        return self.user.routinectl("run", "job", "--json", *flags, **options).json()


def command(script):
    return f"agent: {{engine: command, run: {script!r}}}"


@pytest.fixture
def here(user):
    return Here(user)


@pytest.fixture
def why(user):
    """Kind of cause -> its message and fix."""

    def why(what="job"):
        causes = user.routinectl("why", what, "--json", check=0).json()["causes"]
        return {cause["kind"]: f"{cause['message']} {cause['fix']}" for cause in causes}

    return why


@pytest.fixture
def rows(user):
    def rows(*flags):
        found = user.routinectl("status", "--json", *flags, check=0).json()
        return {row["name"]: row for row in found["routines"]}

    return rows
