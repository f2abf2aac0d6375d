"""Failures that a test asks for."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus

from .messages import Response


@dataclass
class Fault:
    """Picks requests by method and path, and says what happens to them.

    `path` is a regular expression, searched for in the path; a push's path ends in /git-receive-pack.
    `writes=True` counts only pushes and REST calls that change something.
    The fault skips to the `nth` request that it picks, then strikes `times` in a row (None: for ever).
    With `after=True` the request takes effect first. `call(request)` runs at that moment;
    alone, it lets the request go on.
    """

    method: str | None = None
    path: str = ""
    writes: bool = False
    nth: int = 1
    times: int | None = 1
    after: bool = False
    status: int | None = None
    rate_limit: str | None = None  # "primary" or "secondary"
    retry_after: int = 1
    drop: bool = False
    call: Callable | None = None
    seen: int = 0
    struck: int = 0

    def strikes(self, request):
        if self.method not in (None, request.method) or not re.search(self.path, request.path):
            return False
        if self.writes and not request.is_write:
            return False
        self.seen += 1
        if self.seen < self.nth or self.struck == self.times:
            return False
        self.struck += 1
        return True

    def apply(self, request, answer):
        """The response to send, or None to hang up. `answer()` carries the request out."""
        response = answer() if self.after else None
        if self.call:
            self.call(request)
        if self.drop:
            return None
        if self.rate_limit:
            return rate_limited(self.rate_limit, self.retry_after)
        if self.status:
            return Response.error(self.status, HTTPStatus(self.status).phrase)
        return response or answer()


def rate_limited(kind, seconds):
    reset = {"x-ratelimit-limit": "1000", "x-ratelimit-reset": str(int(time.time()) + seconds)}
    message, headers = {
        "primary": ("API rate limit exceeded for installation.", {"x-ratelimit-remaining": "0", **reset}),
        "secondary": (
            "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.",
            {"retry-after": str(seconds)},
        ),
    }[kind]
    response = Response.error(403, message)
    response.headers |= headers
    return response
