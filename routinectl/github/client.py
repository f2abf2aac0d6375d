"""One repository's REST API: plain JSON in and out, bounded waits, and no write is ever sent twice."""

import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

from routinectl.errors import GitHubError

if TYPE_CHECKING:
    from github.Requester import Requester

API_VERSION = "2022-11-28"
PAGE_SIZE = 100
LONGEST_WAIT = 300  # seconds that one call may spend waiting out rate limits
_READ_RETRIES = (0.5, 2.0, 5.0)


@dataclass(frozen=True)
class GitHub:
    """A path is relative to the repository ("pulls/12"), unless it starts with a slash."""

    repository: str
    token: str = field(repr=False)
    api_url: str
    server_url: str

    @property
    def url(self) -> str:
        return f"{self.server_url}/{self.repository}"

    @property
    def git_config(self) -> dict[str, str]:
        """Lets git use the token, with this server only."""
        basic = b64encode(f"x-access-token:{self.token}".encode()).decode()
        return {f"http.{self.server_url}/.extraheader": f"Authorization: Basic {basic}"}

    @cached_property
    def about(self) -> Mapping[str, Any]:
        """The repository itself: `default_branch`, `private` and so on."""
        return dict(self.get(""))

    def get(self, path: str, **query: str | int) -> Any:
        for pause in _READ_RETRIES:
            try:
                return self._call("GET", path, query, None)
            except GitHubError as error:
                if not error.may_have_landed:
                    raise
            time.sleep(pause)
        return self._call("GET", path, query, None)

    def find(self, path: str, **query: str | int) -> Any:
        """Like `get`, with None for what is not there."""
        try:
            return self.get(path, **query)
        except GitHubError as error:
            if error.status in (404, 410):
                return None
            raise

    def pages(self, path: str, items: str = "", /, **query: str | int) -> Iterator[Any]:
        """Every item of a list, fetched as needed. `items` names the list where an object wraps it."""
        for page in count(1):
            answer = self.get(path, **query, per_page=PAGE_SIZE, page=page)
            found = answer[items] if items else answer
            yield from found
            if len(found) < PAGE_SIZE:
                return

    def send(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """A write. After an error that `may_have_landed`, look before sending it again."""
        return self._call(method, path, {}, body)

    def _call(self, method: str, path: str, query: Mapping[str, str | int], body: Any) -> Any:
        from github import GithubException
        from requests import RequestException

        url = path if path.startswith("/") else f"/repos/{self.repository}/{path}".rstrip("/")
        waited = 0.0
        while True:
            try:
                return self._requester.requestJsonAndCheck(method, url, dict(query), input=body)[1]
            except RequestException as error:
                raise GitHubError(f"GitHub did not answer {method} {url}: {error}", 0) from error
            except GithubException as error:
                wait = _rate_limit_wait(error.status, error.headers or {}, str(error.data))
                if wait is None or waited + wait > LONGEST_WAIT:
                    message = f"GitHub answered {error.status} to {method} {url}: {_explain(error.data)}"
                    raise GitHubError(message, error.status) from error
            time.sleep(wait)
            waited += wait

    @cached_property
    def _requester(self) -> "Requester":
        from github import Auth, Github

        # The defaults resend a failed POST ten times, and sleep between calls.
        return Github(
            auth=Auth.Token(self.token),
            base_url=self.api_url,
            api_version=API_VERSION,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester


def _rate_limit_wait(status: int, headers: Mapping[str, str], said: str) -> float | None:
    if status not in (403, 429):
        return None
    if "retry-after" in headers:
        return max(1.0, float(headers["retry-after"]))
    if headers.get("x-ratelimit-remaining") == "0":
        return max(1.0, float(headers.get("x-ratelimit-reset", 0)) - time.time())
    return 60.0 if "rate limit" in said.lower() else None


def _explain(answer: Any) -> str:
    if not isinstance(answer, dict):
        return str(answer or "no reason given")
    details = [
        str(error.get("message") or error) if isinstance(error, dict) else str(error)
        for error in answer.get("errors") or ()
    ]
    return "; ".join([str(answer.get("message", "no reason given")), *details])
