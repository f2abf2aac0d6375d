"""The stand-in as a whole: its server, repositories, tokens and records of what was asked of it."""

import itertools
import secrets
import threading
import time
from pathlib import Path

from .access import JOB_PERMISSIONS, Token
from .faults import Fault
from .repo import Repo
from .server import Server
from .state import ACTIONS_BOT, MAINTAINER, App, Refusal
from .store import stamp


class GitHub:
    """Serves on loopback while entered. Leaving raises if anything broke GitHub's API description."""

    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        self.lock = threading.RLock()
        self.repos, self.tokens, self.downloads = {}, {}, {}
        self.apps, self.faults, self.requests, self.violations, self.runs = [], [], [], [], []
        self.clock = time.time  # replace it to date records differently
        self.ids = itertools.count(1001)

    def __enter__(self):
        self.server = Server(self)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.api_url = self.url
        self.graphql_url = f"{self.url}/graphql"
        return self

    def __exit__(self, *_):
        self.server.close()
        assert not self.violations, "\n".join(["GitHub's API was misused:", *self.violations])

    def now(self):
        return stamp(self.clock())

    def create_repo(self, name, files=None, private=True, default_branch="main"):
        """With `files={}` the repository has no commit yet; with none given, just a README."""
        repo = self.repos[name.lower()] = Repo(self, name, private, default_branch)
        if files != {}:
            repo.commit(files or {"README.md": f"# {name}\n"}, "Start")
        return repo

    def token(self, repo=None, *, user=None, role=None, permissions=None, app=None):
        """A new token.

        token()                                         the maintainer, an admin everywhere
        token(repo, user="reader", role="read")         a user, made a collaborator if a role is given
        token(repo, user="writer", role="write", permissions={...})   a fine-grained personal token
        token(repo, permissions={"contents": "read"})   a job's GITHUB_TOKEN
        token(app=app)                                  an App's installation
        """
        repo = self.repos[repo.lower()] if isinstance(repo, str) else repo
        if app:
            prefix, token = "ghs", Token(f"{app.slug}[bot]", app.repos, permissions or app.permissions)
        elif permissions is not None and not user:
            assert set(permissions) <= JOB_PERMISSIONS, f"a job cannot hold {permissions}"
            prefix, token = "ghs", Token(ACTIONS_BOT, [repo.full_name], permissions)
        else:
            repos = None if permissions is None else [repo.full_name]
            prefix, token = "ghp", Token(user or MAINTAINER, repos, permissions)
            if role:
                repo.collaborators[token.login] = role
        value = f"{prefix}_{secrets.token_hex(18)}"
        self.tokens[value] = token
        return value

    def revoke(self, token):
        self.tokens.pop(token, None)

    def authenticate(self, request):
        token = self.tokens.get(request.credential) if request.credential else Token()
        if token is None:
            raise Refusal(401, "Bad credentials")
        request.login = token.login
        return token

    def install_app(self, *repos, permissions, slug="routines"):
        """An App with a new private key. Permissions are spelled as in workflows: `pull-requests`."""
        from cryptography.hazmat.primitives import serialization as pem
        from cryptography.hazmat.primitives.asymmetric import rsa

        key = rsa.generate_private_key(65537, 2048)
        text = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.TraditionalOpenSSL, pem.NoEncryption())
        number, names = next(self.ids), [repo.full_name for repo in repos]
        app = App(number, slug, f"Iv23li{number}", text.decode(), next(self.ids), names, permissions)
        self.apps.append(app)
        return app

    def fail(self, method=None, path="", **how):
        """Inject a fault, such as `fail("POST", "/pulls$", status=502, after=True)`. See `Fault`."""
        self.faults.append(fault := Fault(method, path, **how))
        return fault

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    @property
    def pushes(self):
        """Pushes tried, on any repository. `Repo.pushes` counts those that landed."""
        return sum(request.is_push for request in self.requests)

    def schedule(self, repo, file, cron=None):
        return repo.schedule(file, cron)

    def next_run(self):
        """Take the oldest queued workflow run and mark it as started."""
        with self.lock:
            run = next((run for run in self.runs if run.status == "queued"), None)
            if run:
                run.repo.start(run)
            return run
