"""Act as a GitHub App."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from routinectl.errors import GitHubError, RoutineError
from routinectl.github.client import GitHub

if TYPE_CHECKING:
    from github.Requester import Requester

_PERMISSIONS = {"contents": "write", "pull_requests": "write"}


class _AsApp(GitHub):
    """Its token is the App's JWT, which GitHub takes only as a bearer token."""

    @cached_property
    def _requester(self) -> "Requester":
        from github import Auth

        return super()._requester.withAuth(Auth.AppAuthToken(self.token))


def as_installation(github: GitHub, client_id: str, private_key: str) -> GitHub:
    """A client that can push to, and open pull requests in, this one repository for an hour."""
    from github import Auth
    from jwt import PyJWTError

    try:
        jwt = Auth.AppAuth(client_id, private_key).create_jwt()
    except (PyJWTError, ValueError, TypeError, AttributeError):
        hint = "The secret must hold the whole .pem file, with its line breaks."
        raise RoutineError("The GitHub App's private key can't be read.", hint) from None
    app = _AsApp(github.repository, jwt, github.api_url, github.server_url)
    try:
        installation = app.get("installation")["id"]
        scope = {"repositories": [github.repository.partition("/")[2]], "permissions": _PERMISSIONS}
        token = app.send("POST", f"/app/installations/{installation}/access_tokens", scope)["token"]
    except GitHubError as error:
        hint = f"Install the App on {github.repository}, with write access to contents and pull requests."
        raise GitHubError(f"The GitHub App got no token: {error.message}", error.status, hint) from error
    return replace(github, token=token)
