import json

import pytest

from routinectl.engines import ENGINES
from tests.rig.tools import need

# With these, each CLI calls its plain shell tool, and Gemini asks no other model which one to use.
MODELS = {"claude": "claude-sonnet-4-5", "codex": "gpt-5", "gemini": "gemini-2.5-pro"}


class Routines:
    """Defines the routine `job` in the user's repository, and runs it as they would."""

    def __init__(self, user, model):
        self.user, self.model = user, model
        self.bin = user.home / "bin"
        self.bin.mkdir()
        user.env["PATH"] = f"{self.bin}:{user.env['PATH']}"

    def command(self, script, files=None, **keys):
        self.define({"engine": "command", "run": script}, files, **keys)

    def engine(self, name, files=None, agent=None, **keys):
        """The CLI on PATH is the one that the tests installed."""
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).symlink_to(min(need(name).glob(f"node_modules/{ENGINES[name].CLI.pinned}")))
        self.user.env |= self.model.env
        url = self.model.url + ("/v1" if name == "codex" else "")
        agent = {"engine": name, "model": MODELS[name], "base_url": url, **(agent or {})}
        self.define({key: value for key, value in agent.items() if value}, files, **keys)

    def define(self, agent, files=None, top=None, **keys):
        need("bwrap")
        routine = {"prompt": "Do the task.", "agent": agent, "network": "none", **keys}
        config = {"version": 1, **(top or {}), "routines": {"job": routine}}
        self.user.commit({"routines.yaml": json.dumps(config), "README.md": "Hello\n", **(files or {})})

    def run(self, *flags, env=None):
        """The run's record. `log` is what it printed."""
        finished = self.user.routinectl("run", "job", "--json", *flags, env=env)
        self.log = finished.stderr
        print(self.log)
        self.record = finished.json()
        return self.record

    @property
    def folder(self):
        return self.user.path / ".git/routinectl/runs" / self.record["id"]

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    def file(self, name):
        """On the branch that the run made."""
        return self.user.git("show", f"{self.record['branch']}:{name}")

    def changed(self):
        return self.user.git("diff", "--name-only", "HEAD", self.record["branch"]).split()

    def kept(self, name):
        """In the bundle, which is there whatever the outcome."""
        self.user.git("fetch", "-q", self.folder / self.result["changes"][0]["bundle"], "routine-result")
        return self.user.git("show", f"FETCH_HEAD:{name}")


@pytest.fixture
def routines(user, model):
    return Routines(user, model)
