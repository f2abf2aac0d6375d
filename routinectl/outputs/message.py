"""A message to a chat or a webhook."""

from collections.abc import Iterator
from typing import Any

from routinectl import notify
from routinectl.config.types import Routine
from routinectl.errors import RoutineError
from routinectl.model import Request
from routinectl.outputs.publication import Publication, Write, Written
from routinectl.outputs.shapes import TEXT
from routinectl.outputs.work import Work

SENT = "message:sent"  # a webhook can't be asked what it has received, so the run's links remember
_MOST_LINKS = 5


def permissions(routine: Routine) -> dict[str, str]:
    return {}


def schema(routine: Routine) -> dict[str, Any]:
    return {"message": TEXT}


def instructions(routine: Routine, request: Request) -> str:
    return "`message`: a short plain text for the team's chat. Links to what the run wrote are added."


def is_used(work: Work) -> bool:
    return "message" in work.report


def check(work: Work) -> Iterator[str]:
    return iter(())


def writes(publication: Publication) -> Iterator[Write]:
    if is_used(publication.work):
        text = publication.ctx.log.redact(publication.work.report["message"])
        yield Write("send the message", text, lambda _: _send(publication, text))


def _send(publication: Publication, text: str) -> Written:
    output = publication.work.routine.outputs.message
    assert output
    if SENT not in publication.run.links:
        url = publication.ctx.secrets.get(output.url_secret)
        if not url:
            raise RoutineError(f"The secret {output.url_secret} is not set.")
        links = list(dict.fromkeys(written.link for written in publication.written if written.link))
        links = [*links[:_MOST_LINKS], *filter(None, [publication.url])]
        notify.send(url, text, links=links, key=publication.run.id)
    return Written("sent the message", SENT)
