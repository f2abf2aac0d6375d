import json
from dataclasses import asdict
from typing import BinaryIO

import click

from routinectl.cli.common import find_root, json_option, print_json
from routinectl.errors import RoutineError


@click.command()
@click.argument("event")
@click.argument("payload", type=click.File("rb"))
@json_option
def match(event: str, payload: BinaryIO, as_json: bool) -> None:
    """Explain which routines an event would start, and why the others would not. Works offline.

    EVENT is GitHub's name for it, such as pull_request. PAYLOAD is its webhook: a JSON file, or -.
    """
    from routinectl.checks import load_checked
    from routinectl.log import one_line
    from routinectl.views.match import verdicts

    try:
        content = json.load(payload)
    except (ValueError, RecursionError) as error:
        raise RoutineError(f"{payload.name} is not JSON: {error}") from error
    if not isinstance(content, dict):
        raise RoutineError(f"{payload.name} is not a webhook's payload: that is a JSON object.")
    found = verdicts(load_checked(find_root()), "issue_comment" if event == "comment" else event, content)
    if as_json:
        print_json([asdict(verdict) for verdict in found])
        return
    for verdict in found:
        click.echo(
            f"{'yes' if verdict.matches else 'no '}  {verdict.routine}: {one_line(verdict.reason, 1000)}"
        )
