from typing import IO

import click

from routinectl.cli.common import print_json, repo_option, site
from routinectl.cli.starting import finish, fire_options, make_fire


@click.command()
@fire_options
@click.option("--id", "--idempotency-key", "key", default="", help="Fires with one id start one agent.")
@click.option(
    "--manual", is_flag=True, help="Start it as GitHub's Run workflow button does: no api trigger needed."
)
@click.option("--wait", is_flag=True, help="Follow the run, and exit 0 only if it succeeds.")
@click.option(
    "--timeout", type=click.FloatRange(0), default=6 * 3600, metavar="SECONDS", help="For --wait [6 h]."
)
@repo_option
def fire(
    name: str,
    text: str | None,
    text_file: IO[bytes] | None,
    subject: str,
    ref: str,
    as_json: bool,
    key: str,
    manual: bool,
    wait: bool,
    timeout: float,
    repo: str | None,
) -> None:
    """Start a routine on GitHub Actions, and print the run's address.

    Over a cap or paused, it sends nothing and exits 75.
    """
    from routinectl.control import fire as firing
    from routinectl.errors import RoutineError
    from routinectl.triggers.fire import fire_request

    here, wanted = site(repo), make_fire("manual" if manual else "api", text, text_file, subject, ref, key)
    wanted.wire()
    ctx = here.shared()
    routine = ctx.config.routine(name)
    if routine.host == "local":
        raise RoutineError(f"{name} has `host: local`.", f"Start it on its machine: routinectl run {name}")
    request = fire_request(routine, wanted, "")
    fired = firing.fire(ctx, here.github, request, wanted)
    if fired.url:
        click.echo(fired.url, err=as_json)
    if wait and (fired.run is None or fired.run.is_open):
        finish(firing.follow(ctx, here.github, request, fired.url, timeout), as_json, fire_id=wanted.id)
    if fired.run and (wait or not fired.url):
        finish(fired.run, as_json, fire_id=wanted.id)
    if as_json:
        sent = {"id": fired.run and fired.run.id, "routine": name, "source": request.source}
        print_json(
            {
                **sent,
                "status": fired.run.status if fired.run else "sent",
                "fire_id": wanted.id,
                "url": fired.url,
            }
        )
