import os
import subprocess

import pytest
import requests

from tests.rig.github import GitHub


@pytest.fixture
def hub(tmp_path):
    with GitHub(tmp_path / "github") as server:
        yield server


@pytest.fixture
def app(hub):
    return hub.create_repo("acme/app", {"README.md": "one\ntwo\n"})


@pytest.fixture
def api(hub, app):
    """Call the REST API, by default as an admin. A path without a leading slash is the repository's."""
    admin = hub.token()

    def call(method, path, body=None, token=admin, status=None):
        url = hub.api_url + path if path.startswith("/") else f"{app.api_url}/{path}".rstrip("/")
        response = requests.request(method, url, json=body, headers={"Authorization": f"Bearer {token}"})
        assert response.status_code == status if status else response.ok, (response.text, hub.violations)
        return response

    return call


class Clone:
    def __init__(self, path, url):
        self.path = path
        path.mkdir()
        self.git("clone", "--depth=1", url, ".")

    def git(self, *args, check=True):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *args]
        environment = {"PATH": os.environ["PATH"], "GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(command, cwd=self.path, env=environment, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done

    def commit(self, path, content="new\n"):
        (self.path / path).parent.mkdir(parents=True, exist_ok=True)
        (self.path / path).write_text(content)
        self.git("add", path)
        self.git("commit", "-m", f"Write {path}")

    def refusal(self, *args):
        done = self.git(*args, check=False)
        assert done.returncode
        return done.stderr


@pytest.fixture
def clone(hub, app, tmp_path):
    """Clone with a job's token that has these permissions."""

    def make(**permissions):
        token = hub.token(app, permissions=permissions)
        return Clone(tmp_path / token, app.url_with(token))

    return make
