"""A routine's own pull requests."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from routinectl.config.types import PullRequestOutput, Routine
from routinectl.github.client import PAGE_SIZE, GitHub
from routinectl.marks import read_marker
from routinectl.model import Request
from routinectl.outputs.work import destination


@dataclass(frozen=True)
class Proposal:
    number: int
    url: str
    title: str
    subject: str
    run: str  # the one that opened it
    branch: str
    head: str


def open_proposals(github: GitHub, routine: str) -> list[Proposal]:
    """Newest first."""
    return _own(github.pages("pulls", state="open"), routine)


def declined_proposals(github: GitHub, routine: str) -> list[Proposal]:
    """Those closed unmerged, among the hundred pull requests that were closed last."""
    closed = islice(github.pages("pulls", state="closed", sort="updated", direction="desc"), PAGE_SIZE)
    return _own((pull for pull in closed if not pull["merged_at"]), routine)


def carry_on_from(
    github: GitHub, routine: Routine, request: Request, repository: str = ""
) -> Proposal | None:
    """With `update: true`, the open pull request to start from. `github` is that repository's client."""
    output = destination(routine, request, repository)
    if not (isinstance(output, PullRequestOutput) and output.update):
        return None
    return next((p for p in open_proposals(github, routine.name) if p.subject == request.subject), None)


def _own(pulls: Iterable[Mapping[str, Any]], routine: str) -> list[Proposal]:
    return [
        Proposal(
            number=pull["number"],
            url=pull["html_url"],
            title=pull["title"],
            subject=mark.subject,
            run=mark.run,
            branch=pull["head"]["ref"],
            head=pull["head"]["sha"],
        )
        for pull in pulls
        # A stranger can copy the marker, but only into a pull request from a fork.
        if (mark := read_marker(pull["body"])) and mark.routine == routine and not is_from_fork(pull)
    ]


def is_from_fork(pull: Mapping[str, Any]) -> bool:
    return bool((pull["head"]["repo"] or {}).get("full_name") != pull["base"]["repo"]["full_name"])
